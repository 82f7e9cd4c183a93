/* Factorisations and systems of equations. PyTorch counts pivots from one, as LAPACK does. */
#include "../op.h"

typedef struct {
  cw_value *at[3];
} three;

static cw_value *matrices_at(op_call *call, int at) {
  cw_value *x = input_in(call, at, INEXACT & ~NARROW_FLOATS);
  REQUIRE(cw_value_rank(x) >= 2);
  return with_marks(call, &call->at[at], x);
}

static three computed(op_call *call, cw_routine routine, three from, unsigned options) {
  three results = {0};
  cw_linear_algebra(routine, from.at, options, results.at, NULL);
  valid(call, results.at[0]);
  return results;
}

static three of_first(op_call *call, cw_routine routine, unsigned options) {
  return computed(call, routine, (three){{matrices_at(call, 0)}}, options);
}

static cw_value *transposed(cw_value *x) {
  return x ? moved_axis(x, cw_value_rank(x) - 1, cw_value_rank(x) - 2) : NULL;
}

static integers batch_of(cw_value *x) { return part_of(shape_of(x), 0, cw_value_rank(x) - 2); }

static int64_t shorter_side(op_call *call, cw_value *x) {
  int64_t rows = size_of(call, x, -2), columns = size_of(call, x, -1);
  return rows < columns ? rows : columns;
}

static cw_value *identity(cw_value *like, int64_t rows, int64_t columns) {
  return cw_band_part(filled(on(like), dtype_of(like), SHAPE(rows, columns), 1), 0, 0);
}

/* In columns, as LAPACK's results are. */
static void give_matrices(op_call *call, cw_value *x) {
  order by = plain_order(cw_value_rank(valid(call, x)));
  by.is_plain = false;
  by.axes[by.rank - 2] = by.rank - 1;
  by.axes[by.rank - 1] = by.rank - 2;
  give_strided(call, x, by);
}

static void give_nothing_like(op_call *call, cw_value *x) {
  give(call, filled(call->device, dtype_of(x), SHAPE(0), 0));
}

/* Gives LAPACK's status: one more than the first place on the diagonal that is flagged, or zero. */
static void give_status(op_call *call, cw_value *flags, int checks) {
  int rank = cw_value_rank(valid(call, flags));
  cw_value *status = filled(call->device, CW_INT32, batch_of(flags), 0);
  if (shorter_side(call, flags) > 0) {
    flags = cw_diagonals(flags, &(cw_band){0}, cw_scalar_like(flags, 0));
    cw_value *first = cw_reduce(CW_REDUCE_ARGMAX, flags, 1U << (rank - 2), false);
    status = where(cw_reduce(CW_REDUCE_ANY, flags, 1U << (rank - 2), false),
                   cw_cast(plus(first, 1), CW_INT32));
  }
  if (flag(call, checks)) {
    bool has_failed = false;
    cw_value *any = cw_reduce(CW_REDUCE_ANY, flattened(status), 1, false);
    REQUIRE(step_download(call->device_index, valid(call, any), &has_failed) && !has_failed);
  }
  give(call, status);
}

/* ---- LU ---- */

static void give_factors(op_call *call, three lu) {
  give_matrices(call, lu.at[0]);
  give(call, plus(lu.at[1], 1));
}

static void factor(op_call *call) {
  REQUIRE(flag(call, 1));
  three lu = of_first(call, CW_LU, 0);
  give_factors(call, lu);
  give_status(call, with_number(CW_EQUAL, lu.at[0], 0), 2);
}

static void give_triangles(op_call *call, cw_value *lu) {
  int64_t side = shorter_side(call, lu);
  int last = cw_value_rank(lu) - 1;
  give(call, add(cw_band_part(sliced(lu, last, 0, side), -INT64_MAX, -1),
                 identity(lu, size_of(call, lu, -2), side)));
  give(call, cw_band_part(sliced(lu, last - 1, 0, side), 0, INT64_MAX));
}

static cw_value *pivots_at(op_call *call, int at, cw_value *lu) {
  cw_value *pivots = plus(input_in(call, at, DTYPE(CW_INT32)), -1);
  REQUIRE(same_shape(shape_of(pivots), joined(batch_of(lu), SHAPE(shorter_side(call, lu)))));
  int64_t rows = size_of(call, lu, -2);
  require_below(call, pivots, rows, "Pivots must be from 1 to the number of rows.");
  return clamp(pivots, 0, (double)rows - 1);
}

/* With factors that are the identity, a solution is the exchanges alone. */
static void give_permutation(op_call *call, cw_value *lu, cw_value *pivots) {
  int64_t rows = size_of(call, lu, -2), side = shorter_side(call, lu);
  int last = cw_value_rank(valid(call, pivots)) - 1;
  cw_value *own = cw_iota(call->device, CW_INT32, rows), *ones = identity(lu, rows, rows);
  pivots = cw_select(with_number(CW_LESS, own, (double)side),
                     padded(pivots, last, 0, rows - side, NULL), own);
  cw_value *all = broadcast(ones, joined(batch_of(lu), SHAPE(rows, rows)));
  give(call, transposed(computed(call, CW_SOLVE_LU, (three){{ones, all, pivots}}, 0).at[0]));
}

static void factor_apart(op_call *call) {
  REQUIRE(flag(call, 1));
  three lu = of_first(call, CW_LU, 0);
  give_permutation(call, lu.at[0], lu.at[1]);
  give_triangles(call, lu.at[0]);
}

static void unpack(op_call *call) {
  cw_value *lu = matrices_at(call, 0);
  flag(call, 3) ? give_permutation(call, lu, pivots_at(call, 1, lu)) : give_nothing_like(call, lu);
  if (flag(call, 2)) give_triangles(call, lu);
  for (int i = 0; i < 2 && !flag(call, 2); i++) give_nothing_like(call, lu);
}

/* For real, contiguous matrices, an op's gradient may expect the factors of their transposes. */
static void give_saved_factors(op_call *call, bool is_solving, const three *own) {
  cw_value *a = matrices_at(call, 0);
  order rows = plain_order(cw_value_rank(a));
  if (affirms(call, PyObject_CallFunction(torch.factors_transposes, "i", is_solving)) &&
      holds(a, FLOATS) && is_packed_in_order(&call->at[0].layout, &rows)) {
    give_factors(call, computed(call, CW_LU, (three){{transposed(a)}}, 0));
  } else {
    give_factors(call, own ? *own : of_first(call, CW_LU, 0));
  }
}

static void determinant(op_call *call) {
  three parts = of_first(call, CW_DETERMINANT, 0);
  for (int i = variant(call); i <= 2 * variant(call); i++) give(call, parts.at[i]);
  give_saved_factors(call, false, NULL);
}

/* ---- Solving ---- */

/* x a = b is a' x' = b'. */
static cw_value *solved(op_call *call, cw_routine routine, three from, unsigned options,
                        bool is_left) {
  if (is_left) return computed(call, routine, from, options).at[0];
  from.at[1] = transposed(from.at[1]);
  return transposed(computed(call, routine, from, options ^ CW_TRANSPOSED).at[0]);
}

static void solve(op_call *call) {
  three lu = of_first(call, CW_LU, 0);
  cw_value *b = with_marks(call, &call->at[1], input_like(call, 1, lu.at[0]));
  int last = cw_value_rank(lu.at[0]) - 1;
  bool is_vector =
      cw_value_rank(b) == 1 || same_shape(shape_of(b), part_of(shape_of(lu.at[0]), 0, last));
  REQUIRE(cw_value_rank(b) > 0 && (flag(call, 2) || !is_vector));
  three from = {{lu.at[0], trailed(b, is_vector), lu.at[1]}};
  cw_value *x = valid(call, solved(call, CW_SOLVE_LU, from, 0, flag(call, 2)));
  is_vector ? give(call, reshaped(x, without_axis(shape_of(x), cw_value_rank(x) - 1)))
            : give_matrices(call, x);
  give_saved_factors(call, true, &lu);
  give_status(call, with_number(CW_EQUAL, lu.at[0], 0), 3);
}

static void invert(op_call *call) {
  three lu = of_first(call, CW_LU, 0);
  int64_t side = size_of(call, lu.at[0], -1);
  three from = {{lu.at[0], identity(lu.at[0], side, side), lu.at[1]}};
  give_matrices(call, solved(call, CW_SOLVE_LU, from, 0, true));
  give_status(call, with_number(CW_EQUAL, lu.at[0], 0), 1);
}

static void solve_factored(op_call *call) {
  cw_value *lu = matrices_at(call, 0);
  three from = {{lu, matrices_at(call, 1), pivots_at(call, 2, lu)}};
  unsigned options = flag(call, 4) ? CW_TRANSPOSED | CW_CONJUGATED : 0;
  give_matrices(call, solved(call, CW_SOLVE_LU, from, options, flag(call, 3)));
}

/* The variant is the older op, which is always on the left, and also gives its matrices back. */
static void solve_triangular(op_call *call) {
  three from = {{matrices_at(call, variant(call)), matrices_at(call, !variant(call))}};
  unsigned options = (flag(call, 2) ? CW_UPPER : 0) | (flag(call, 3) ? CW_UNIT_DIAGONAL : 0) |
                     (flag(call, 4) ? CW_TRANSPOSED : 0);
  cw_value *x =
      valid(call, solved(call, CW_SOLVE_TRIANGULAR, from, options, variant(call) || flag(call, 5)));
  give_matrices(call, x);
  int64_t side = size_of(call, from.at[0], -1);
  if (variant(call))
    give_matrices(call, broadcast(from.at[0], joined(batch_of(x), SHAPE(side, side))));
}

/* ---- Cholesky ---- */

static void cholesky(op_call *call) {
  cw_value *triangle = of_first(call, CW_CHOLESKY, flag(call, 1) ? CW_UPPER : 0).at[0];
  give_matrices(call, triangle);
  give_status(call, cw_unary(CW_ISNAN, triangle), 2);
}

static void give_solved_by_halves(op_call *call, cw_value *triangle, cw_value *b, bool is_upper) {
  for (int i = 0; i < 2; i++) {
    unsigned options =
        (is_upper ? CW_UPPER : 0) | (i != is_upper ? CW_TRANSPOSED | CW_CONJUGATED : 0);
    b = solved(call, CW_SOLVE_TRIANGULAR, (three){{triangle, b}}, options, true);
  }
  give_matrices(call, b);
}

static void solve_by_halves(op_call *call) {
  give_solved_by_halves(call, matrices_at(call, 1), matrices_at(call, 0), flag(call, 2));
}

static void invert_by_halves(op_call *call) {
  cw_value *triangle = matrices_at(call, 0);
  int64_t side = size_of(call, triangle, -1);
  cw_value *zeros = cw_band_part(with_number(CW_EQUAL, triangle, 0), 0, 0);
  require_none(call, zeros,
               "cholesky_inverse: a diagonal element is zero, so there is no inverse.");
  give_solved_by_halves(call, triangle, identity(triangle, side, side), flag(call, 1));
}

/* ---- Orthogonal factors ---- */

static void qr(op_call *call) {
  bool has_q = !text_is(call, 1, "r"), is_complete = text_is(call, 1, "complete");
  REQUIRE(!has_q || is_complete || text_is(call, 1, "reduced"));
  three parts = of_first(call, CW_QR, (has_q ? CW_VECTORS : 0) | (is_complete ? CW_COMPLETE : 0));
  has_q ? give_matrices(call, parts.at[1]) : give_nothing_like(call, parts.at[0]);
  give_matrices(call, parts.at[0]);
}

static void reflectors(op_call *call) {
  three parts = of_first(call, CW_REFLECTORS, 0);
  give_matrices(call, parts.at[0]);
  give(call, parts.at[1]);
}

static void require_converged(op_call *call, cw_value *values) {
  require_none(call, cw_unary(CW_ISNAN, values),
               "The algorithm failed to converge: the matrix is ill-conditioned or not finite.");
}

static void hermitian_eigen(op_call *call) {
  bool is_upper = text_is(call, 1, "U") || text_is(call, 1, "u");
  REQUIRE(is_upper || text_is(call, 1, "L") || text_is(call, 1, "l"));
  three parts = of_first(call, CW_HERMITIAN_EIGEN,
                         (is_upper ? CW_UPPER : 0) | (flag(call, 2) ? CW_VECTORS : 0));
  give(call, parts.at[0]);
  flag(call, 2) ? give_matrices(call, parts.at[1]) : give_nothing_like(call, input(call, 0));
}

static void eigen(op_call *call) {
  three parts = of_first(call, CW_EIGEN, variant(call));
  require_converged(call, parts.at[0]);
  give(call, parts.at[0]);
  if (variant(call)) give_matrices(call, parts.at[1]);
}

static void singular(op_call *call) {
  REQUIRE(!given(call, 3));
  bool has_vectors = flag(call, 2);
  three parts =
      of_first(call, CW_SVD, (has_vectors ? CW_VECTORS : 0) | (flag(call, 1) ? CW_COMPLETE : 0));
  require_converged(call, parts.at[0]);
  has_vectors ? give_matrices(call, parts.at[1]) : give_nothing_like(call, input(call, 0));
  give(call, parts.at[0]);
  has_vectors ? give_matrices(call, conjugated(transposed(parts.at[2])))
              : give_nothing_like(call, input(call, 0));
}

#define TRIANGULAR "self B|A upper unitriangular transpose left"

const op_row linear_algebra_ops[] = {
    {"linalg_lu_factor_ex", "A pivot check_errors", factor},
    {"linalg_lu", "A pivot", factor_apart},
    {"lu_unpack", "LU_data LU_pivots unpack_data unpack_pivots", unpack},
    {"_linalg_det", "A", determinant},
    {"_linalg_slogdet", "A", determinant, 1},
    {"_linalg_solve_ex", "A B left check_errors", solve},
    {"linalg_inv_ex", "A check_errors", invert},
    {"linalg_lu_solve", "LU B pivots left adjoint", solve_factored},
    {"linalg_solve_triangular", TRIANGULAR, solve_triangular},
    {"triangular_solve", TRIANGULAR, solve_triangular, 1},
    {"linalg_cholesky_ex", "self upper check_errors", cholesky},
    {"_cholesky_solve_helper", "self A upper", solve_by_halves},
    {"cholesky_inverse", "self upper", invert_by_halves},
    {"linalg_qr", "A mode", qr},
    {"geqrf", "self", reflectors},
    {"_linalg_eigh", "A UPLO compute_v", hermitian_eigen},
    {"linalg_eig", "self", eigen, CW_VECTORS},
    {"_linalg_eigvals linalg_eigvals.out", "self", eigen},
    {"_linalg_svd", "A full_matrices compute_uv driver", singular},
    {NULL}};

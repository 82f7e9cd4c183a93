/* The way in to linear algebra: checks the operands, and turns batches into stacks and back. */
#include "ops/linear/routines.h"

#include "engine/primitives/primitives.h"

enum { MOST_OPERANDS = 3, MOST_RESULTS = 3, DTYPES = (FLOATS & ~NARROW_FLOATS) | COMPLEXES };

/* The strings have a digit for each operand or result: its axes, after those of the batch. */
static const struct {
  linear_routine *run;
  const char *operands, *results, *results_with_vectors;
  bool is_square;
} routines[CW_ROUTINE_COUNT] = {
    [CW_LU] = {linear_lu, "2", "21", "211", false},
    [CW_DETERMINANT] = {linear_determinant, "2", "000", "000", true},
    [CW_CHOLESKY] = {linear_cholesky, "2", "2", "2", true},
    [CW_REFLECTORS] = {linear_reflectors, "2", "21", "21", false},
    [CW_QR] = {linear_qr, "2", "2", "22", false},
    [CW_HERMITIAN_EIGEN] = {linear_hermitian_eigen, "2", "1", "12", true},
    [CW_EIGEN] = {linear_eigen, "2", "1", "12", true},
    [CW_SVD] = {linear_svd, "2", "1", "122", false},
    [CW_SOLVE_LU] = {linear_solve_lu, "221", "2", "2", true},
    [CW_SOLVE_TRIANGULAR] = {linear_solve_triangular, "22", "2", "2", true},
    [CW_SOLVE_BAND] = {linear_solve_band, "22", "2", "2", false},
    [CW_MODIFIED_ROTATION] = {linear_modified_rotation, "1", "1", "1", false},
};

/* An operand's shape, in two parts. A vector counts as a row. */
typedef struct {
  integers batch;
  int64_t rows, columns;
} extent;

static bool measure(cw_value *x, int axes, cw_value *first, cw_dtype dtype, extent *found) {
  integers shape = shape_of(x);
  if (!rank_is_at_least("an operand", shape, axes)) return false;
  *found = (extent){part_of(shape, 0, shape.count - axes),
                    axes == 2 ? shape.at[shape.count - 2] : 1, shape.at[shape.count - 1]};
  if (found->rows > INT32_MAX || found->columns > INT32_MAX) {
    return fail(CW_ERROR_UNSUPPORTED, "a matrix must have fewer than 2^31 rows and columns") ==
           CW_OK;
  }
  return (dtype_of(x) == dtype || refused("an operand is %s, but must be %s; cast it",
                                          cw_dtype_name(dtype_of(x)), cw_dtype_name(dtype))) &&
         (on(x) == on(first) || refused("the operands are on different devices"));
}

static bool check(cw_routine routine, cw_value *const *operands, extent *extents, integers *batch) {
  if ((unsigned)routine >= CW_ROUTINE_COUNT) return refused("%d is no cw_routine", routine);
  const char *axes = routines[routine].operands;
  if (!are_given((const void *const *)operands, (int)strlen(axes))) return false;
  cw_dtype dtype = dtype_of(operands[0]);
  if (!holds(operands[0], DTYPES)) {
    return refused(
        "linear algebra takes float32, float64, complex64 or complex128, not %s; cast it",
        cw_dtype_name(dtype));
  }
  for (int i = 0; axes[i]; i++) {
    if (!measure(operands[i], axes[i] - '0', operands[0], i == 2 ? CW_INT32 : dtype, &extents[i]))
      return false;
    int64_t size = i == 1 ? extents[i].rows : extents[i].columns;
    if (size != extents[0].columns ||
        !broadcast_shapes(&batch->count, batch->at, extents[i].batch.count, extents[i].batch.at)) {
      return refused("the shapes %s and %s make no system of equations, or do not broadcast",
                     shape_text(shape_of(operands[0])), shape_text(shape_of(operands[i])));
    }
  }
  return !routines[routine].is_square || extents[0].rows == extents[0].columns ||
         refused("the matrices must be square, but have the shape %s",
                 shape_text(shape_of(operands[0])));
}

/* A single matrix serves the whole batch from where it is. */
static stack stacked(linear_call *call, cw_value *x, extent own, integers batch) {
  integers each = SHAPE(own.rows, own.columns);
  int64_t count = volume(batch, 0, batch.count);
  bool is_single = volume(own.batch, 0, own.batch.count) == 1;
  if (!is_single) x = broadcast(reshaped(x, joined(own.batch, each)), joined(batch, each));
  stack a = stack_holding(call, reshaped(x, with_axis(each, 0, is_single ? 1 : count)));
  if (is_single && count != 1) a.between = 0;
  a.count = count;
  return a;
}

static cw_value *unstacked(cw_value *x, int axes, integers batch) {
  return reshaped(x, joined(batch, part_of(shape_of(x), 3 - axes, 3)));
}

cw_status cw_linear_algebra(cw_routine routine, cw_value *const *operands, unsigned options,
                            cw_value **results, cw_resumer resumes) {
  if (!operands || !results) return fail(CW_ERROR_ARGUMENT, "the operands and results need arrays");
  for (int i = 0; i < MOST_RESULTS; i++) results[i] = NULL;
  extent extents[MOST_OPERANDS] = {0};
  integers batch = {0};
  const char *profile =
      check(routine, operands, extents, &batch) ? cw_device_profile(on(operands[0])) : NULL;
  if (!profile) return cw_last_status();
  TRY(check_shape(batch.count, batch.at));
  bool is_cpu = teams_have_one_lane(profile);
  linear_call call = {on(operands[0]), is_cpu, options, resumes, .scope = cw_scope_open()};
  stack stacks[MOST_OPERANDS];
  for (int i = 0; routines[routine].operands[i]; i++) {
    stacks[i] = stacked(&call, operands[i], extents[i], batch);
  }
  cw_value *found[MOST_RESULTS] = {0};
  if (call.status == CW_OK) routines[routine].run(stacks, found);
  const char *axes =
      options & CW_VECTORS ? routines[routine].results_with_vectors : routines[routine].results;
  int count = (int)strlen(axes);
  for (int i = 0; i < count && call.status == CW_OK; i++)
    found[i] = unstacked(found[i], axes[i] - '0', batch);
  if (call.status == CW_OK) {
    results[0] = give(&call.scope, found[0], count - 1, found + 1, results + 1);
    if (!results[0]) call.status = cw_last_status();
  }
  abandon(&call.scope);
  for (int i = 0; i < MOST_CELLS; i++) cw_cell_release(call.cells[i]);
  return call.status;
}

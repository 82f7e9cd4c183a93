/* Products of matrices and vectors. */
#include "../op.h"

/* The variant has the ranks of the two factors. */
#define RANKS(first, second) ((first) << 2 | (second))
enum { CONJUGATES = 16, SUMS_BATCH = 32 };

static cw_value *factor(op_call *call, int at, int rank) {
  cw_value *x = input_in(call, at, NUMBERS);
  REQUIRE(rank < 0 || cw_value_rank(x) == rank);
  return holds(x, COMPLEXES) ? with_marks(call, &call->at[at], x) : x;
}

static bool is_number(op_call *call, int at, double number) {
  return call->at[at].dtype != CW_COMPLEX128 && real(call, at) == number;
}

static cw_value *scaled_by(op_call *call, int at, cw_value *x) {
  if (is_number(call, at, 1)) return x;
  x = widened(x);
  return multiply(x, converted(call, &call->at[at], dtype_of(x)));
}

static cw_value *product(op_call *call, bool is_wide) {
  int first = variant(call) >> 2 & 3, second = variant(call) & 3;
  cw_value *a = factor(call, 0, first), *b = factor(call, 1, second);
  REQUIRE(dtype_of(a) == dtype_of(b) &&
          (first < 3 || cw_value_shape(a)[0] == cw_value_shape(b)[0]));
  if (is_wide) a = widened(a);
  if (variant(call) & CONJUGATES) a = conjugated(a);
  if (second > 1) return cw_matmul(a, b, false, false);
  cw_value *rows = first == 1 ? reshaped(a, SHAPE(1, cw_value_count(a))) : a;
  return reshaped(cw_matmul(rows, trailed(b, 1), false, false), part_of(shape_of(a), 0, first - 1));
}

static void multiply_out(op_call *call) { give(call, product(call, false)); }

/* A `beta` of zero hides even NaN. A 16-bit product that is scaled or summed stays in float32,
 * since it could overflow first, or cancel afterwards. A layer's keeps to the matrix units. */
static void multiply_and_add(op_call *call) {
  bool is_hidden = is_number(call, 4, 0), sums = variant(call) & SUMS_BATCH;
  bool is_layer = !sums && is_number(call, 3, 1) && (is_hidden || is_number(call, 4, 1));
  cw_value *x = valid(call, product(call, !is_layer)), *addend = factor(call, 2, -1);
  if (sums) x = valid(call, cw_reduce(CW_REDUCE_SUM, x, 1, false));
  cw_dtype dtype = call->at[0].dtype;
  REQUIRE(dtype_of(addend) == dtype);
  addend = valid(call, broadcast(addend, shape_of(x)));
  x = scaled_by(call, 3, x);
  give(call, cw_cast(is_hidden ? x : add(x, scaled_by(call, 4, addend)), dtype));
}

static void multiply_bytes(op_call *call) {
  cw_value *a = input_in(call, 0, DTYPE(CW_INT8)), *b = input_like(call, 1, a);
  REQUIRE(cw_value_rank(a) == 2 && cw_value_rank(b) == 2);
  give(call, cw_matmul(cw_cast(a, CW_INT32), cw_cast(b, CW_INT32), false, false));
}

static void cross(op_call *call) {
  cw_value *a = input_in(call, 0, NUMBERS), *b = input_like(call, 1, a);
  int last = cw_value_rank(a) - 1, axis = axis_at(call, 2, a);
  REQUIRE(last >= 0 && cw_value_rank(b) == last + 1);
  give(call,
       moved_axis(cw_cross(moved_axis(a, axis, last), moved_axis(b, axis, last)), last, axis));
}

const op_row products_ops[] = {
    {"mm", "self mat2", multiply_out, RANKS(2, 2), IS_LAYER},
    {"bmm", "self mat2", multiply_out, RANKS(3, 3)},
    {"mv", "self vec", multiply_out, RANKS(2, 1)},
    {"dot", "self tensor", multiply_out, RANKS(1, 1)},
    {"vdot", "self other", multiply_out, RANKS(1, 1) | CONJUGATES},
    {"addmm", "mat1 mat2 self alpha beta", multiply_and_add, RANKS(2, 2), IS_LAYER},
    {"baddbmm", "batch1 batch2 self alpha beta", multiply_and_add, RANKS(3, 3)},
    {"addbmm", "batch1 batch2 self alpha beta", multiply_and_add, RANKS(3, 3) | SUMS_BATCH},
    {"_int_mm", "self mat2", multiply_bytes},
    {"linalg_cross", "self other dim", cross, 0, IS_APART},
    {"addmv", "mat vec self alpha beta", multiply_and_add, RANKS(2, 1)},
    {NULL}};

/* Gathers and scatters. */
#include "indexing.h"

void require_indices(op_call *call, const char *what, cw_value *indices, int64_t size) {
  require_below(call, indices, size, "%s {} is not in [0, %jd)", what, size);
}

cw_value *gathered(op_call *call, cw_value *x, cw_value *indices, int axis, int batch_axes) {
  cw_value *result = checked(call, cw_gather_batched(x, indices, axis, batch_axes));
  if (cw_value_count(result) > 0)
    require_indices(call, "the index", indices, cw_value_shape(x)[axis]);
  return result;
}

/* Returns `result`, whose op has checked the shapes of the others. */
static cw_value *with_points_inside(op_call *call, cw_value *result, cw_value *x,
                                    cw_value *points) {
  checked(call, result);
  if (attribute_is(call, "bad_indices_policy", "IGNORE")) return result;
  integers given = shape_of(points), shape = shape_of(x);
  int last = --given.count;
  for (int axis = 0; axis < given.at[last]; axis++)
    require_below(call, reshaped(sliced(points, last, axis, 1), given), shape.at[axis],
                  "the index {} on axis %d is not in [0, %jd)", axis, shape.at[axis]);
  return result;
}

cw_value *gathered_at(op_call *call, cw_value *x, cw_value *points) {
  return with_points_inside(call, cw_gather_at(x, points), x, points);
}

cw_value *scattered_at(op_call *call, cw_scatter_mode mode, cw_value *base, cw_value *points,
                       cw_value *updates) {
  /* For scatters, TensorFlow takes a plain vector of indices as one coordinate each. */
  if (shape_of(points).count == 1) points = trailed(points, 1);
  return with_points_inside(call, cw_scatter_at(mode, base, points, updates), base, points);
}

cw_value *input_updates(op_call *call, cw_scatter_mode *mode) {
  cw_value *updates = input(call, 2);
  *mode = variant(call) == SCATTER_SUBTRACT ? CW_SCATTER_ADD
          : variant(call) == SCATTER_DIVIDE ? CW_SCATTER_MULTIPLY
                                            : (cw_scatter_mode)variant(call);
  return variant(call) == SCATTER_SUBTRACT ? negative(updates)
         : variant(call) == SCATTER_DIVIDE ? cw_unary(CW_RECIPROCAL, updates)
                                           : updates;
}

static void gather(op_call *call) {
  cw_value *x = input(call, 0);
  cw_value *indices = input(call, 1);
  int64_t batch_axes = attribute_integer(call, "batch_dims");
  if (batch_axes < 0) batch_axes += cw_value_rank(indices);
  int64_t given = input_count(call) > 2 ? input_integer(call, 2) : 0;
  int axis = axis_within(call, given ? given : batch_axes, cw_value_rank(x));
  output(call, 0, gathered(call, x, indices, axis, (int)batch_axes));
}

static void gather_nd(op_call *call) {
  output(call, 0, gathered_at(call, input(call, 0), input(call, 1)));
}

static void scatter_into(op_call *call) {
  cw_scatter_mode mode;
  cw_value *updates = input_updates(call, &mode);
  output(call, 0, scattered_at(call, mode, input(call, 0), input(call, 1), updates));
}

static void scatter_nd(op_call *call) {
  cw_value *zeros = filled(device_of(call), output_dtype(call, 0), input_sizes(call, 2), 0);
  output(call, 0, scattered_at(call, CW_SCATTER_ADD, zeros, input(call, 0), input(call, 1)));
}

/* The Inplace ops, whose result is a new tensor like any other's. Their indices wrap. */
static void scatter_rows(op_call *call) {
  cw_scatter_mode mode;
  cw_value *updates = input_updates(call, &mode);
  integers shape = input_shape(call, 0);
  require_shape(call, "the rows", shape_of(updates),
                joined(input_shape(call, 1), part_of(shape, 1, shape.count)));
  cw_value *rows = with_number(CW_REMAINDER, input(call, 1), (double)shape.at[0]);
  output(call, 0, cw_scatter(mode, input(call, 0), rows, updates));
}

static void invert_permutation(op_call *call) {
  cw_value *order = input(call, 0);
  require_rank(call, "the permutation", shape_of(order), 1);
  int64_t count = cw_value_count(order);
  cw_value *inverse =
      cw_scatter(CW_SCATTER_REPLACE, filled(device_of(call), CW_INT64, SHAPE(count), -1), order,
                 cw_iota(device_of(call), CW_INT64, count));
  require_indices(call, "the index", order, count);
  require_below(call, inverse, count, "an index is duplicated in the input");
  output(call, 0, inverse);
}

static void one_hot(op_call *call) {
  integers given = input_shape(call, 0);
  int64_t depth = input_integer(call, 1);
  REQUIRE(call, depth >= 0, "the depth, %jd, is negative", depth);
  int axis = axis_within(call, attribute_integer(call, "axis"), given.count + 1);
  cw_value *indices = reshaped(input(call, 0), with_axis(given, axis, 1));
  cw_value *classes = positions(device_of(call), CW_INT32, with_axis(given, axis, depth), axis);
  output(call, 0,
         cw_select(equal(indices, classes), input_scalar(call, "on_value", 2),
                   input_scalar(call, "off_value", 3)));
}

const op_row indexing_ops[] = {
    {"Gather", gather, "Tparams", ALL_DTYPES},
    {"GatherNd", gather_nd, "Tparams", ALL_DTYPES},
    {"GatherV2", gather, "Tparams", ALL_DTYPES, "axis"},
    {"InplaceAdd", scatter_rows, "T", NUMBERS, NULL, CW_SCATTER_ADD},
    {"InplaceSub", scatter_rows, "T", NUMBERS, NULL, SCATTER_SUBTRACT},
    {"InplaceUpdate", scatter_rows, "T", ALL_DTYPES, NULL, CW_SCATTER_REPLACE},
    {"InvertPermutation", invert_permutation, "T", DTYPE(CW_INT32) | DTYPE(CW_INT64)},
    {"OneHot", one_hot, "T", ALL_DTYPES, "depth"},
    {"ScatterNd", scatter_nd, "T", ALL_DTYPES, "shape"},
    {"TensorScatterAdd", scatter_into, "T", ALL_DTYPES, NULL, CW_SCATTER_ADD},
    {"TensorScatterMax", scatter_into, "T", REALS, NULL, CW_SCATTER_MAX},
    {"TensorScatterMin", scatter_into, "T", REALS, NULL, CW_SCATTER_MIN},
    {"TensorScatterSub", scatter_into, "T", NUMBERS, NULL, SCATTER_SUBTRACT},
    {"TensorScatterUpdate", scatter_into, "T", ALL_DTYPES, NULL, CW_SCATTER_REPLACE},
    {NULL}};

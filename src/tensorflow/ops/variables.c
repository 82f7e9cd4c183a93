/* Dense and sparse access to variables. */
#include "indexing.h"

/* The version that a plain assignment follows: none if the shape changes. */
static cw_value *predecessor(op_call *call, cw_value *previous, cw_value *value) {
  if (!previous || same_shape(shape_of(previous), shape_of(value))) return previous;
  if (attribute_flag(call, "validate_shape") && cw_value_count(previous) > 0)
    require_shape(call, "the value", shape_of(value), shape_of(previous));
  return NULL;
}

static void assign(op_call *call) {
  cw_value *value = input(call, 1);
  cw_value *previous = read_variable_if_set(call, 0, cw_value_dtype(value));
  assign_variable(call, 0, predecessor(call, previous, value), value);
}

static void update(op_call *call) {
  cw_value *previous = read_variable(call, 0, input_dtype(call, 1));
  require_shape(call, "the update", input_shape(call, 1), shape_of(previous));
  assign_variable(call, 0, previous, cw_binary(variant(call), previous, input(call, 1)));
}

static void gather(op_call *call) {
  cw_value *x = read_variable(call, 0, output_dtype(call, 0));
  cw_value *indices = input(call, 1);
  int64_t batch_axes = attribute_integer(call, "batch_dims");
  if (batch_axes < 0) batch_axes += cw_value_rank(indices);
  int axis = axis_within(call, batch_axes, cw_value_rank(x));
  output(call, 0, gathered(call, x, indices, axis, axis));
}

static void gather_nd(op_call *call) {
  output(call, 0, gathered_at(call, read_variable(call, 0, output_dtype(call, 0)), input(call, 1)));
}

static void scatter(op_call *call) {
  cw_scatter_mode mode;
  cw_value *updates = checked(call, input_updates(call, &mode));
  cw_value *previous = read_variable(call, 0, cw_value_dtype(updates));
  integers shape = shape_of(previous);
  if (cw_value_rank(updates) > 0)
    require_shape(call, "the updates", shape_of(updates),
                  joined(input_shape(call, 1), part_of(shape, 1, shape.count)));
  cw_value *rows = taken_rows(call, input(call, 1));
  cw_value *next = checked(call, cw_scatter(mode, previous, rows, updates));
  require_indices(call, "the index", input(call, 1), shape.at[0]);
  assign_variable(call, 0, previous, next);
}

static void scatter_nd(op_call *call) {
  cw_scatter_mode mode;
  cw_value *updates = checked(call, input_updates(call, &mode));
  cw_value *previous = read_variable(call, 0, cw_value_dtype(updates));
  assign_variable(call, 0, previous, scattered_at(call, mode, previous, input(call, 1), updates));
}

/* TensorFlow's own AssignAdd and AssignSub would dereference a device address, so these rows take
 * every dtype. Plain assignments reach `assign` by way of graph.c and the shim. */
const op_row variables_ops[] = {
    {"AssignAddVariableOp", update, NULL, NUMBERS, "resource", CW_ADD},
    {"AssignSubVariableOp", update, NULL, NUMBERS, "resource", CW_SUBTRACT},
    {"ClearwingAssignVariable", assign, NULL, ALL_DTYPES, "resource"},
    {"ResourceGather", gather, "dtype", ALL_DTYPES, "resource"},
    {"ResourceGatherNd", gather_nd, "dtype", ALL_DTYPES, "resource"},
    {"ResourceScatterAdd", scatter, "dtype", REALS, "resource", CW_SCATTER_ADD},
    {"ResourceScatterDiv", scatter, "dtype", FLOATS, "resource", SCATTER_DIVIDE},
    {"ResourceScatterMax", scatter, "dtype", REALS, "resource", CW_SCATTER_MAX},
    {"ResourceScatterMin", scatter, "dtype", REALS, "resource", CW_SCATTER_MIN},
    {"ResourceScatterMul", scatter, "dtype", REALS, "resource", CW_SCATTER_MULTIPLY},
    {"ResourceScatterNdAdd", scatter_nd, "T", REALS, "ref", CW_SCATTER_ADD},
    {"ResourceScatterNdMax", scatter_nd, "T", REALS, "ref", CW_SCATTER_MAX},
    {"ResourceScatterNdMin", scatter_nd, "T", REALS, "ref", CW_SCATTER_MIN},
    {"ResourceScatterNdSub", scatter_nd, "T", REALS, "ref", SCATTER_SUBTRACT},
    {"ResourceScatterNdUpdate", scatter_nd, "T", ALL_DTYPES, "ref", CW_SCATTER_REPLACE},
    {"ResourceScatterSub", scatter, "dtype", REALS, "resource", SCATTER_SUBTRACT},
    {"ResourceScatterUpdate", scatter, "dtype", ALL_DTYPES, "resource", CW_SCATTER_REPLACE},
    {NULL}};

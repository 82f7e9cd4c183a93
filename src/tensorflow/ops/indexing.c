/* Gathers, scatters and segment sums. */
#include "indexing.h"

static cw_value *is_within(cw_value *indices, int64_t size) {
  return cw_binary(CW_LOGICAL_AND, with_number(CW_GREATER_EQUAL, indices, 0),
                   with_number(CW_LESS, indices, (double)size));
}

/* `row * size + index`, or -1 if either is out of range, so that it cannot name a neighbour. */
static cw_value *flat_index(op_call *call, cw_value *row, cw_value *index, int64_t size) {
  cw_value *wide = cw_cast(index, CW_INT64);
  return cw_select(is_within(wide, size), add(with_number(CW_MULTIPLY, row, (double)size), wide),
                   cw_scalar(device_of(call), CW_INT64, -1));
}

cw_value *gathered(op_call *call, cw_value *x, cw_value *indices, int axis, int batch_axes) {
  integers shape = shape_of(call, x);
  integers picks = shape_of(call, indices);
  if (batch_axes < 0) batch_axes += picks.count;
  REQUIRE(call, batch_axes >= 0 && batch_axes <= picks.count && batch_axes <= axis,
          "batch_dims is out of range for axis %d and indices of shape %s", axis,
          shape_text(call, picks));
  if (batch_axes == 0) return cw_gather(x, indices, axis);
  require_shape(call, "the indices' batch", part_of(picks, 0, batch_axes),
                part_of(shape, 0, batch_axes));
  /* Every row before `axis` gets its own copy of its batch's indices, into one long axis. */
  int64_t batches = product(shape, 0, batch_axes);
  int64_t between = product(shape, batch_axes, axis);
  cw_value *rows =
      reshaped(cw_iota(device_of(call), CW_INT64, batches * between), SHAPE(batches, between, 1));
  indices = reshaped(indices, SHAPE(batches, 1, product(picks, batch_axes, picks.count)));
  x = reshaped(x, SHAPE(product(shape, 0, axis + 1), product(shape, axis + 1, shape.count)));
  integers result = joined(call, part_of(shape, 0, axis), part_of(picks, batch_axes, picks.count));
  return reshaped(cw_gather(x, flat_index(call, rows, indices, shape.at[axis]), 0),
                  joined(call, result, part_of(shape, axis + 1, shape.count)));
}

typedef struct {
  cw_value *rows;    /* the tensor, with the axes that coordinates name joined in one */
  cw_value *indices; /* into those rows */
  integers picked;   /* the shape of all that is named */
} flattening;

static flattening flatten(op_call *call, cw_value *x, cw_value *coordinates) {
  integers shape = shape_of(call, x);
  integers given = shape_of(call, coordinates);
  int last = given.count - 1;
  REQUIRE(call, last >= 0 && given.at[last] <= shape.count,
          "indices of shape %s cannot index the shape %s", shape_text(call, given),
          shape_text(call, shape));
  int depth = (int)given.at[last];
  integers points = part_of(given, 0, last);
  integers row = part_of(shape, depth, shape.count);
  cw_value *indices = filled(call, CW_INT64, points, 0);
  for (int axis = 0; axis < depth; axis++)
    indices = flat_index(call, indices, reshaped(sliced(call, coordinates, last, axis, 1), points),
                         shape.at[axis]);
  return (flattening){reshaped(x, joined(call, SHAPE(product(shape, 0, depth)), row)), indices,
                      joined(call, points, row)};
}

cw_value *gathered_at(op_call *call, cw_value *x, cw_value *indices) {
  flattening flat = flatten(call, x, indices);
  return cw_gather(flat.rows, flat.indices, 0);
}

cw_value *scattered_at(op_call *call, cw_scatter_mode mode, cw_value *base, cw_value *indices,
                       cw_value *updates) {
  /* For scatters, TensorFlow takes a plain vector of indices as one coordinate each. */
  if (shape_of(call, indices).count == 1)
    indices = reshaped(indices, SHAPE(cw_value_count(indices), 1));
  flattening flat = flatten(call, base, indices);
  require_shape(call, "the updates", shape_of(call, updates), flat.picked);
  return reshaped(cw_scatter(mode, flat.rows, flat.indices, updates), shape_of(call, base));
}

static void gather(op_call *call) {
  cw_value *x = input(call, 0);
  cw_value *indices = input(call, 1);
  int64_t batch_axes = attribute_integer(call, "batch_dims");
  int64_t axis = input_count(call) > 2 ? input_integer(call, 2) : 0;
  if (axis == 0) axis = batch_axes < 0 ? batch_axes + cw_value_rank(indices) : batch_axes;
  output(call, 0,
         gathered(call, x, indices, axis_within(call, axis, cw_value_rank(x)), (int)batch_axes));
}

static void gather_nd(op_call *call) {
  output(call, 0, gathered_at(call, input(call, 0), input(call, 1)));
}

static void unsorted_segment_sum(op_call *call) {
  cw_value *data = input(call, 0);
  integers shape = shape_of(call, data);
  integers segments = input_shape(call, 1);
  REQUIRE(call,
          segments.count <= shape.count && same_shape(segments, part_of(shape, 0, segments.count)),
          "the data's shape %s does not start with the segment ids' %s", shape_text(call, shape),
          shape_text(call, segments));
  integers result = joined(call, input_sizes(call, 2), part_of(shape, segments.count, shape.count));
  output(call, 0,
         cw_scatter(CW_SCATTER_ADD, filled(call, cw_value_dtype(data), result, 0), input(call, 1),
                    data));
}

const op_row indexing_ops[] = {
    {"Gather", gather, "Tparams", ALL_DTYPES},
    {"GatherNd", gather_nd, "Tparams", ALL_DTYPES},
    {"GatherV2", gather, "Tparams", ALL_DTYPES, "axis"},
    {"UnsortedSegmentSum", unsorted_segment_sum, "T", REALS, "num_segments"},
    {NULL}};

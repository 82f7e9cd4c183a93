/* Ops that reverse, rotate or pad axes, or move blocks between space, depth and the batch. */
#include "windows.h"

static void reverse(op_call *call) {
  cw_value *x = input(call, 0);
  require_rank(call, "the axes", input_shape(call, 1), 1);
  uint32_t axes = axes_within(call, input_integers(call, 1), cw_value_rank(x), false);
  for (int axis = 0; axes >> axis; axis++)
    if (axes >> axis & 1) x = reversed(x, axis);
  output(call, 0, x);
}

static void reverse_sequences(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  int batch = axis_within(call, attribute_integer(call, "batch_dim"), shape.count);
  int time = axis_within(call, attribute_integer(call, "seq_dim"), shape.count);
  REQUIRE(call, batch != time, "batch_dim and seq_dim are both %d", batch);
  require_shape(call, "the lengths", input_shape(call, 1), SHAPE(shape.at[batch]));
  require_below(call, input(call, 1), shape.at[time] + 1, "the length {} is not from 0 to %jd",
                shape.at[time]);
  cw_value *steps = cw_iota(device_of(call), input_dtype(call, 1), shape.at[time]);
  cw_value *mirrored =
      subtract(plus(reshaped(input(call, 1), SHAPE(shape.at[batch], 1)), -1), steps);
  cw_value *sources = cw_select(with_number(CW_LESS, mirrored, 0), steps, mirrored);
  if (time < batch) time++;
  x = cw_gather_batched(moved_axis(x, batch, 0), sources, time, 1);
  output(call, 0, moved_axis(x, 0, batch));
}

static void roll(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  require_shape(call, "the shifts", input_shape(call, 1), input_shape(call, 2));
  integers shifts = input_integers(call, 1);
  integers axes = input_integers(call, 2);
  for (int i = 0; i < axes.count; i++) {
    int axis = axis_within(call, axes.at[i], shape.count);
    int64_t size = shape.at[axis], shift = size ? (shifts.at[i] % size + size) % size : 0;
    if (size) x = cw_extend(x, axis, shift, -shift, CW_BORDER_WRAP);
  }
  output(call, 0, x);
}

/* ---- Padding ---- */

/* An input with a pair of sizes for each of `count` axes. */
static integers input_pairs(op_call *call, const char *what, int index, int count) {
  require_shape(call, what, input_shape(call, index), SHAPE(count, 2));
  integers pairs = input_integers(call, index);
  for (int i = 0; i < pairs.count; i++)
    REQUIRE(call, pairs.at[i] >= 0, "%s %s are negative", what, shape_text(pairs));
  return pairs;
}

static void pad(op_call *call) {
  cw_value *x = input(call, 0);
  integers pairs = input_pairs(call, "the paddings", 1, cw_value_rank(x));
  int64_t sides[2][CW_MAX_RANK] = {{0}};
  for (int i = 0; i < pairs.count; i++) sides[i % 2][i / 2] = pairs.at[i];
  output(call, 0, cw_pad(x, sides[0], sides[1], input_count(call) > 2 ? input(call, 2) : NULL));
}

/* The variant says whether it is the gradient. */
static void mirror_pad(op_call *call) {
  cw_value *x = variant(call) ? widened(input(call, 0)) : input(call, 0);
  integers shape = input_shape(call, 0), pairs = input_pairs(call, "the paddings", 1, shape.count);
  bool reflects = attribute_is(call, "mode", "REFLECT");
  cw_border border = reflects ? CW_BORDER_REFLECT : CW_BORDER_SYMMETRIC;
  for (int axis = 0; axis < shape.count; axis++) {
    int64_t before = pairs.at[2 * axis], after = pairs.at[2 * axis + 1], size = shape.at[axis];
    if (!before && !after) continue;
    REQUIRE(call, before <= size - reflects && after <= size - reflects,
            "an axis of %jd is too short to mirror paddings of %jd and %jd", size, before, after);
    x = (variant(call) ? cw_mirror_gradient : cw_extend)(x, axis, before, after, border);
  }
  output(call, 0, x);
}

/* ---- Blocks ---- */

/* The variant says whether they go to the depth. */
static void move_blocks(op_call *call) {
  cw_value *x = input_image(call, 0, 2);
  int64_t block = attribute_integer(call, "block_size");
  output_image(call, 0, (variant(call) ? cw_space_to_depth : cw_depth_to_space)(x, block));
}

/* The ND ops take the block's shape as an input, and the others take a square's side. */
static integers input_block(op_call *call, integers shape) {
  int64_t side = attribute_integer(call, "block_size");
  integers block = side ? SHAPE(side, side) : input_sizes(call, 1);
  require_axes(call, "the input", shape, block.count + 1);
  REQUIRE(call, volume(block, 0, block.count) > 0, "the block %s is empty", shape_text(block));
  return block;
}

/* These two move one axis at a time. Its offset in the block goes to the front of the batch. */

static void space_to_batch(op_call *call) {
  cw_value *x = input(call, 0);
  integers block = input_block(call, shape_of(x));
  integers pairs = input_pairs(call, "the paddings", input_count(call) - 1, block.count);
  for (int axis = block.count; axis > 0; axis--) {
    x = padded(x, axis, pairs.at[2 * axis - 2], pairs.at[2 * axis - 1], NULL);
    integers shape = shape_of(x);
    int64_t side = block.at[axis - 1];
    REQUIRE(call, shape.at[axis] % side == 0,
            "axis %d has %jd elements when padded, which blocks of %jd do not divide", axis,
            shape.at[axis], side);
    shape.at[axis] /= side;
    x = moved_axis(reshaped(x, with_axis(shape, axis + 1, side)), axis + 1, 0);
    shape.at[0] *= side;
    x = reshaped(x, shape);
  }
  output(call, 0, x);
}

static void batch_to_space(op_call *call) {
  cw_value *x = input(call, 0);
  integers block = input_block(call, shape_of(x));
  integers pairs = input_pairs(call, "the crops", input_count(call) - 1, block.count);
  REQUIRE(call, cw_value_shape(x)[0] % volume(block, 0, block.count) == 0,
          "a batch of %jd does not divide into blocks of %s", cw_value_shape(x)[0],
          shape_text(block));
  for (int axis = 1; axis <= block.count; axis++) {
    integers shape = shape_of(x);
    int64_t side = block.at[axis - 1];
    shape.at[0] /= side;
    x = moved_axis(reshaped(x, with_axis(shape, 0, side)), 0, axis + 1);
    shape.at[axis] *= side;
    int64_t kept = shape.at[axis] - pairs.at[2 * axis - 2] - pairs.at[2 * axis - 1];
    REQUIRE(call, kept >= 0, "the crops %s exceed axis %d, which has %jd elements",
            shape_text(pairs), axis, shape.at[axis]);
    x = sliced(reshaped(x, shape), axis, pairs.at[2 * axis - 2], kept);
  }
  output(call, 0, x);
}

const op_row rearranging_ops[] = {
    {"BatchToSpace", batch_to_space, "T", ALL_DTYPES, "crops"},
    {"BatchToSpaceND", batch_to_space, "T", ALL_DTYPES, "block_shape crops"},
    {"DepthToSpace", move_blocks, "T", ALL_DTYPES},
    {"MirrorPad", mirror_pad, "T", ALL_DTYPES, "paddings"},
    {"MirrorPadGrad", mirror_pad, "T", NUMBERS, "paddings", true},
    {"Pad", pad, "T", ALL_DTYPES, "paddings"},
    {"PadV2", pad, "T", ALL_DTYPES, "paddings"},
    {"ReverseSequence", reverse_sequences, "T", ALL_DTYPES},
    {"ReverseV2", reverse, "T", ALL_DTYPES, "axis"},
    {"Roll", roll, "T", ALL_DTYPES, "shift axis"},
    {"SpaceToBatch", space_to_batch, "T", ALL_DTYPES, "paddings"},
    {"SpaceToBatchND", space_to_batch, "T", ALL_DTYPES, "block_shape paddings"},
    {"SpaceToDepth", move_blocks, "T", ALL_DTYPES, NULL, true},
    {NULL}};

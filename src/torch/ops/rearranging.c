/* Ops that join, pad, repeat or reorder, in the engine's order of the axes where that matters. */
#include "../op.h"

/* Empty vectors are passed over, whatever the rank of the rest. */
static void concatenate(op_call *call) {
  int64_t listed = list_length(call, 0);
  cw_value **parts = call->scratch = malloc(sizeof *parts * (size_t)(listed + 1));
  REQUIRE(parts && listed > 0);
  int count = 0;
  cw_dtype dtype = CW_DTYPE_COUNT;
  order strides = {0};
  for (int64_t i = 0; i < listed; i++) {
    operand part = list_item(call, 0, i);
    cw_value *x = value_of(call, &part);
    dtype = promoted_pair(dtype, part.dtype);
    if (same_shape(shape_of(x), SHAPE(0)) && (count > 0 || i + 1 < listed)) continue;
    REQUIRE(part.layout.rank > 0 && (count == 0 || part.layout.rank == strides.rank));
    if (count == 0 || !strides.is_plain) strides = format_of(&part);
    parts[count++] = x;
  }
  order by = order_of_all(count, parts);
  int axis = cw_value_count(parts[0]) || by.rank > 1 ? axis_at(call, 1, parts[0]) : 0;
  for (int i = 0; i < count; i++) parts[i] = cw_cast(arranged(parts[i], &by), dtype);
  call->may_cast = true;
  give_strided(call, restored(cw_concatenate(count, parts, arranged_axis(axis, &by)), &by),
               strides);
}

/* ---- Padding. Widths come in pairs, from the last axis back, and a negative one crops. ---- */

static integers widths_at(op_call *call, int at, cw_value *x) {
  integers widths = list(call, at);
  REQUIRE(widths.count % 2 == 0 && widths.count / 2 <= cw_value_rank(x));
  return widths;
}

static void pad_with_number(op_call *call) {
  cw_value *x = input(call, 0);
  order by = order_of(x);
  integers widths = widths_at(call, 1, x), sides[2] = {0}, start = {0};
  x = arranged(x, &by);
  integers size = shape_of(x);
  for (int i = 0; i < widths.count; i++) {
    int axis = arranged_axis(by.rank - 1 - i / 2, &by);
    int64_t cropped = widths.at[i] < 0 ? -widths.at[i] : 0;
    sides[i % 2].at[axis] = widths.at[i] + cropped;
    size.at[axis] -= cropped;
    if (i % 2 == 0) start.at[axis] = cropped;
  }
  x = cw_pad(cw_slice(x, start.at, size.at, NULL), sides[0].at, sides[1].at,
             filler(call, 2, call->at[0].dtype));
  give_strided(call, restored(x, &by), format_of(&call->at[0]));
}

/* The gradient of cw_extend. Each end's sum goes to its edge, unless the ends crop or mirror. */
static cw_value *unextended(cw_value *y, int axis, int64_t before, int64_t after,
                            cw_border border) {
  int64_t length = shape_of(y).at[axis], size = length - before - after;
  if (!y || (border != CW_BORDER_EDGE && before >= 0 && after >= 0))
    return cw_mirror_gradient(y, axis, before, after, border);
  if (before < 0 || after < 0) {
    cw_value *places = cw_extend(cw_iota(on(y), CW_INT64, size), 0, before, after, border);
    return moved_axis(
        cw_combine_segments(CW_SEGMENT_SUM, moved_axis(y, axis, 0), places, size, true), 0, axis);
  }
  cw_value *head = cw_reduce(CW_REDUCE_SUM, sliced(y, axis, 0, before), 1U << axis, true);
  cw_value *tail =
      cw_reduce(CW_REDUCE_SUM, sliced(y, axis, before + size, after), 1U << axis, true);
  return add(sliced(y, axis, before, size),
             add(padded(head, axis, 0, size - 1, NULL), padded(tail, axis, size - 1, 0, NULL)));
}

/* The variant has the border, and above it the number of axes. */
static void pad_with_border(op_call *call) {
  cw_value *x = input_in(call, 0, NUMBERS), *y = given(call, 2) ? input_like(call, 2, x) : x;
  cw_border border = variant(call) & 15;
  order by = order_of(y);
  integers widths = widths_at(call, 1, x);
  int others = cw_value_rank(x) - widths.count / 2;
  REQUIRE((others == 1 || others == 2) && by.rank == cw_value_rank(x) &&
          widths.count / 2 == variant(call) >> 4 && size_of(call, x, others - 1) > 0);
  y = arranged(y, &by);
  for (int i = 0; i < widths.count; i += 2) {
    int own = by.rank - 1 - i / 2, axis = arranged_axis(own, &by);
    int64_t before = widths.at[i], after = widths.at[i + 1], size = cw_value_shape(x)[own];
    REQUIRE(before + size + after > 0 &&
            (border == CW_BORDER_EDGE || (before < size && after < size)));
    REQUIRE(size > 0 && (!given(call, 2) || size_of(call, y, axis) == before + size + after));
    y = (given(call, 2) ? unextended : cw_extend)(y, axis, before, after, border);
  }
  give_strided(call, restored(y, &by), format_of(&call->at[0]));
}

/* The gradients of a slice and of one index. As padding, they fuse with what they are added to. */
static void unslice(op_call *call) {
  cw_value *x = input(call, 0);
  integers whole = list(call, 1);
  int axis = wrapped(call, integer(call, 2), whole.count);
  REQUIRE(whole.count > 0 && whole.count == cw_value_rank(x) + variant(call));
  if (variant(call)) x = valid(call, reshaped(x, with_axis(shape_of(x), axis, 1)));
  int64_t length = whole.at[axis], start = integer(call, 3), size = cw_value_shape(x)[axis];
  if (start < 0) start = start < -length ? 0 : start + length;
  if (start > length) start = length;
  if (size > 1 && real_or(call, 4, 1) != 1) {
    int64_t step = integer(call, 4);
    integers shape = shape_of(x);
    REQUIRE(step > 0 && step < length && shape.count < CW_MAX_RANK);
    x = padded(reshaped(x, with_axis(shape, axis + 1, 1)), axis + 1, 0, step - 1, NULL);
    shape.at[axis] *= step;
    size = shape.at[axis] - step + 1;
    x = sliced(reshaped(x, shape), axis, 0, size);
  }
  order by = order_of(x);
  x = padded(arranged(x, &by), arranged_axis(axis, &by), start, length - start - size, NULL);
  x = restored(x, &by);
  REQUIRE(same_shape(shape_of(x), whole));
  give(call, x);
}

/* ---- Reordering ---- */

static void flip(op_call *call) {
  cw_value *x = input(call, 0);
  uint32_t axes = axes_at(call, 1, x);
  for (int axis = 0; axes >> axis; axis++)
    if (axes >> axis & 1) x = reversed(x, axis);
  give_strided(call, x, order_of_layout(&call->at[0].layout));
}

static void roll(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x), shifts = list(call, 1), axes = list(call, 2);
  REQUIRE(shifts.count == (axes.count ? axes.count : 1) && (shape.count || !axes.count));
  if (!axes.count) x = flattened(x);
  for (int i = 0; i < shifts.count && cw_value_count(valid(call, x)) > 0; i++) {
    int axis = wrapped(call, axes.at[i], cw_value_rank(x));
    int64_t size = cw_value_shape(x)[axis], shift = (shifts.at[i] % size + size) % size;
    x = cw_extend(x, axis, shift, -shift, CW_BORDER_WRAP);
  }
  give(call, reshaped(x, shape));
}

static void repeat(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x), multiples = list(call, 1);
  REQUIRE(multiples.count >= shape.count);
  while (shape.count < multiples.count) shape = with_axis(shape, 0, 1);
  give(call, cw_tile(reshaped(x, shape), multiples.at));
}

static void triangle(op_call *call) {
  int64_t diagonal = integer(call, 1);
  give(call, variant(call) ? cw_band_part(input(call, 0), diagonal, INT64_MAX)
                           : cw_band_part(input(call, 0), -INT64_MAX, diagonal));
}

#define PADDING(name, border, count)                                                               \
  {                                                                                                \
    name " " name "_backward", "self padding grad_output", pad_with_border,                        \
        CW_BORDER_##border | (count) << 4                                                          \
  }

const op_row rearranging_ops[] = {
    {"cat", "tensors dim", concatenate, 0, IS_APART},
    {"constant_pad_nd", "self pad value", pad_with_number},
    PADDING("reflection_pad1d", REFLECT, 1),
    PADDING("reflection_pad2d", REFLECT, 2),
    PADDING("reflection_pad3d", REFLECT, 3),
    PADDING("replication_pad1d", EDGE, 1),
    PADDING("replication_pad2d", EDGE, 2),
    PADDING("replication_pad3d", EDGE, 3),
    {"slice_backward", "grad_output input_sizes dim start step end", unslice},
    {"select_backward", "grad_output input_sizes dim index step", unslice, 1},
    {"flip", "self dims", flip},
    {"roll", "self shifts dims", roll},
    {"repeat", "self repeats", repeat},
    {"tril", "self diagonal", triangle},
    {"triu", "self diagonal", triangle, true},
    {NULL}};

/* Ops that take parts of a tensor, or write to them. */
#include "compose.h"

/* In a cluster's loop, a list of indices may be data in part. */
static cw_value *entry_of(op_call *call, int index, int entry) {
  return checked(call, cw_cast(sliced(input(call, index), 0, entry, 1), CW_INT64));
}

/* Such a list, with zero for those entries, given as bits, that are not to be read. */
static integers input_indices(op_call *call, int index, uint64_t unread) {
  if (!input_is_on_device(call, index)) return input_integers(call, index);
  integers shape = input_shape(call, index);
  REQUIRE(call, shape.count == 1 && shape.at[0] <= CW_MAX_RANK,
          "input %d must list at most %d indices", index, CW_MAX_RANK);
  integers list = {(int)shape.at[0]};
  for (int i = 0; i < list.count; i++)
    if (!(unread >> i & 1)) list.at[i] = read_integer(call, entry_of(call, index, i));
  return list;
}

static void slice(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  integers size = input_integers(call, 2);
  uint64_t sized = 0;
  for (int axis = 0; axis < size.count; axis++) sized |= (uint64_t)(size.at[axis] != -1) << axis;
  integers start = input_indices(call, 1, sized);
  bool fits = start.count == shape.count && size.count == shape.count;
  for (int axis = 0; fits && axis < shape.count; axis++) {
    int64_t rest = shape.at[axis] - start.at[axis];
    if (size.at[axis] == -1) size.at[axis] = rest;
    fits = start.at[axis] >= 0 && size.at[axis] >= 0 && size.at[axis] <= rest;
  }
  REQUIRE(call, fits, "a slice of size %s at %s does not fit the shape %s", shape_text(size),
          shape_text(start), shape_text(shape));
  if (!input_is_on_device(call, 1)) {
    output(call, 0, cw_slice(x, start.at, size.at, NULL));
    return;
  }
  for (int axis = 0; axis < shape.count; axis++) {
    require_below(call, entry_of(call, 1, axis), shape.at[axis] - size.at[axis] + 1,
                  "a slice of size %s at {} on axis %d does not fit the shape %s", shape_text(size),
                  axis, shape_text(shape));
  }
  output(call, 0, cw_block(x, input(call, 1), size.at));
}

static void split(op_call *call) {
  cw_value *x = input(call, 1);
  int axis = axis_within(call, input_integer(call, 0), cw_value_rank(x));
  int64_t length = cw_value_shape(x)[axis];
  int count = output_count(call);
  REQUIRE(call, length % count == 0, "an axis of %jd does not split evenly in %d", length, count);
  for (int i = 0; i < count; i++)
    output(call, i, sliced(x, axis, i * (length / count), length / count));
}

static void split_unevenly(op_call *call) {
  cw_value *x = input(call, 0);
  int axis = axis_within(call, input_integer(call, 2), cw_value_rank(x));
  int64_t count = 0;
  const int64_t *sizes = input_list(call, 1, &count);
  int64_t rest = cw_value_shape(x)[axis];
  int open = 0;
  for (int i = 0; i < count; i++) {
    REQUIRE(call, sizes[i] >= -1, "a part cannot have the size %jd", sizes[i]);
    open += sizes[i] == -1;
    rest -= sizes[i] == -1 ? 0 : sizes[i];
  }
  REQUIRE(call, count == output_count(call) && (open ? open == 1 && rest >= 0 : rest == 0),
          "the sizes of the %d parts must add up to %jd, and only one may be -1",
          output_count(call), cw_value_shape(x)[axis]);
  int64_t start = 0;
  for (int i = 0; i < count; i++) {
    int64_t size = sizes[i] == -1 ? rest : sizes[i];
    output(call, i, sliced(x, axis, start, size));
    start += size;
  }
}

static void unpack(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  int axis = axis_within(call, attribute_integer(call, "axis"), shape.count);
  REQUIRE(call, shape.at[axis] == output_count(call), "axis %d of %s does not have %d elements",
          axis, shape_text(shape), output_count(call));
  integers part = without_axis(shape, axis);
  for (int i = 0; i < output_count(call); i++)
    output(call, i, reshaped(sliced(x, axis, i, 1), part));
}

/* ---- Strided slices: Python's x[...], with begin, end and strides as inputs 1 to 3 ---- */

typedef struct {
  integers start; /* these three have an entry for each axis of the whole */
  integers size;
  integers step;
  integers result;                /* the sizes, with axes added and dropped */
  cw_value *indices[CW_MAX_RANK]; /* for an axis, its one index if that is data: not in `start` */
} selection;

static void select_range(selection *self, int64_t start, int64_t size, int64_t step) {
  self->start.at[self->start.count++] = size ? start : 0;
  self->size.at[self->size.count++] = size;
  self->step.at[self->step.count++] = size > 1 ? step : 1;
}

static void select_whole_axes(selection *self, integers shape, int end) {
  while (self->size.count < end) {
    self->result.at[self->result.count++] = shape.at[self->size.count];
    select_range(self, 0, shape.at[self->size.count], 1);
  }
}

static int64_t bound(int64_t index, bool is_open, bool is_end, int64_t step, int64_t length) {
  int64_t lowest = step > 0 ? 0 : -1;
  int64_t highest = lowest + length;
  if (is_open) return is_end == (step > 0) ? highest : lowest;
  if (index < 0) index += length;
  return index < lowest ? lowest : index > highest ? highest : index;
}

static bool is_marked(const op_call *call, const char *mask, int entry) {
  return attribute_integer(call, mask) >> entry & 1;
}

static void select_entry(op_call *call, selection *self, int entry, int64_t begin, int64_t end,
                         int64_t step, int64_t length) {
  REQUIRE(call, step != 0, "stride %d is zero", entry);
  if (is_marked(call, "shrink_axis_mask", entry)) {
    REQUIRE(call, step > 0, "an index that is not a range cannot have a negative stride");
    REQUIRE(call, begin >= -length && begin < length,
            "slice index %jd of dimension %d out of bounds.", begin, self->size.count);
    if (input_is_on_device(call, 1)) {
      cw_value *index = entry_of(call, 1, entry);
      index = cw_select(with_number(CW_LESS, index, 0), plus(index, (double)length), index);
      require_below(call, index, length, "slice index {} of dimension %d out of bounds.",
                    self->size.count);
      self->indices[self->size.count] = index;
    }
    select_range(self, begin < 0 ? begin + length : begin, 1, 1);
    return;
  }
  int64_t first = bound(begin, is_marked(call, "begin_mask", entry), false, step, length);
  int64_t distance = bound(end, is_marked(call, "end_mask", entry), true, step, length) - first;
  int64_t size =
      distance && (distance > 0) == (step > 0) ? distance / step + !!(distance % step) : 0;
  self->result.at[self->result.count++] = size;
  select_range(self, first, size, step);
}

static selection select_from(op_call *call, integers shape) {
  uint64_t singles = (uint64_t)attribute_integer(call, "shrink_axis_mask");
  integers begin = input_indices(call, 1, singles);
  integers end = input_indices(call, 2, singles);
  integers step = input_integers(call, 3);
  REQUIRE(call, begin.count == end.count && begin.count == step.count && begin.count <= CW_MAX_RANK,
          "begin, end and strides must have one length, of at most %d", CW_MAX_RANK);
  int64_t ellipsis = attribute_integer(call, "ellipsis_mask");
  REQUIRE(call, !(ellipsis & (ellipsis - 1)), "a slice may have only one ellipsis");
  int indexed = 0;
  for (int i = 0; i < begin.count; i++)
    indexed += !(ellipsis >> i & 1) && !is_marked(call, "new_axis_mask", i);
  REQUIRE(call, indexed <= shape.count, "%d indices are too many for the shape %s", indexed,
          shape_text(shape));
  selection self = {0};
  for (int i = 0; i < begin.count; i++) {
    if (ellipsis >> i & 1)
      select_whole_axes(&self, shape, self.size.count + shape.count - indexed);
    else if (is_marked(call, "new_axis_mask", i))
      self.result.at[self.result.count++] = 1;
    else
      select_entry(call, &self, i, begin.at[i], end.at[i], step.at[i], shape.at[self.size.count]);
  }
  select_whole_axes(&self, shape, shape.count);
  return self;
}

static void strided_slice(op_call *call) {
  cw_value *x = input(call, 0);
  selection part = select_from(call, shape_of(x));
  for (int axis = 0; axis < part.size.count; axis++)
    if (part.indices[axis]) x = cw_gather(x, part.indices[axis], axis);
  output(call, 0, reshaped(cw_slice(x, part.start.at, part.size.at, part.step.at), part.result));
}

static cw_value *with_part(cw_value *whole, const selection *part, cw_value *value) {
  integers shape = shape_of(whole);
  cw_layout layout = cw_layout_packed(shape.count, shape.at);
  for (int axis = 0; axis < shape.count; axis++) {
    layout.offset += part->start.at[axis] * layout.strides[axis];
    layout.shape[axis] = part->size.at[axis];
    layout.strides[axis] *= part->step.at[axis];
  }
  return cw_update(whole, &layout, reshaped(broadcast(value, part->result), part->size));
}

static void strided_slice_gradient(op_call *call) {
  integers shape = input_sizes(call, 0);
  selection part = select_from(call, shape);
  cw_value *gradient = input(call, 4);
  require_shape(call, "the gradient", shape_of(gradient), part.result);
  bool is_block = true;
  integers after = shape;
  for (int axis = 0; axis < shape.count; axis++) {
    is_block &= part.step.at[axis] == 1;
    after.at[axis] -= part.start.at[axis] + part.size.at[axis];
  }
  /* A padding fuses into its readers, whereas a write is always stored. */
  output(call, 0,
         is_block ? cw_pad(reshaped(gradient, part.size), part.start.at, after.at, NULL)
                  : with_part(filled(device_of(call), output_dtype(call, 0), shape, 0), &part,
                              gradient));
}

static void strided_slice_update(op_call *call) {
  cw_value *x = input(call, 0);
  selection part = select_from(call, shape_of(x));
  output(call, 0, with_part(x, &part, input(call, 4)));
}

static void strided_slice_assign(op_call *call) {
  cw_value *x = read_variable(call, 0, attribute_dtype(call, "T"));
  selection part = select_from(call, shape_of(x));
  assign_variable(call, 0, x, with_part(x, &part, input(call, 4)));
}

static void dynamic_slice(op_call *call) {
  integers sizes = input_sizes(call, 2);
  require_rank(call, "the input", input_shape(call, 0), sizes.count);
  output(call, 0, cw_block(input(call, 0), input(call, 1), sizes.at));
}

static void dynamic_update(op_call *call) {
  output(call, 0, cw_with_block(input(call, 0), input(call, 2), input(call, 1)));
}

const op_row slices_ops[] = {
    {"ResourceStridedSliceAssign", strided_slice_assign, "T", ALL_DTYPES, "ref begin end strides"},
    {"Slice", slice, "T", ALL_DTYPES, "begin size"},
    {"Split", split, "T", ALL_DTYPES, "split_dim"},
    {"SplitV", split_unevenly, "T", ALL_DTYPES, "size_splits split_dim"},
    {"StridedSlice", strided_slice, "T", ALL_DTYPES, "begin end strides"},
    {"StridedSliceGrad", strided_slice_gradient, "T", ALL_DTYPES, "shape begin end strides"},
    {"TensorStridedSliceUpdate", strided_slice_update, "T", ALL_DTYPES, "begin end strides"},
    {"Unpack", unpack, "T", ALL_DTYPES},
    {"XlaDynamicSlice", dynamic_slice, "T", ALL_DTYPES, "size_indices"},
    {"XlaDynamicUpdateSlice", dynamic_update, "T", ALL_DTYPES, .int32_host_arguments = "indices"},
    {NULL}};

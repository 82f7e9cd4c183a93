/* Data formats, padding and output sizes for convolution and pooling. */
#include "windows.h"

#include <string.h>

static bool has_channels_first(op_call *call) {
  if (attribute_is(call, "data_format", "NCHW_VECT_C")) fall_back(call);
  return strncmp(attribute_text(call, "data_format"), "NC", 2) == 0;
}

cw_value *input_image(op_call *call, int index, int spatial) {
  cw_value *image = input(call, index);
  require_rank(call, "the image", shape_of(image), spatial + 2);
  return has_channels_first(call) ? checked(call, moved_axis(image, 1, spatial + 1)) : image;
}

void output_image(op_call *call, int index, cw_value *image) {
  int last = cw_value_rank(checked(call, image)) - 1;
  output(call, index, has_channels_first(call) ? moved_axis(image, last, 1) : image);
}

integers channels_last(op_call *call, const char *what, integers list, int spatial) {
  REQUIRE(call, list.count == spatial + 2, "%s must have %d elements, but is %s", what, spatial + 2,
          shape_text(list));
  if (!has_channels_first(call)) return list;
  int64_t channels = list.at[1];
  memmove(&list.at[1], &list.at[2], spatial * sizeof(int64_t));
  list.at[spatial + 1] = channels;
  return list;
}

static void read_steps(op_call *call, const char *what, integers list, int spatial,
                       int64_t *steps) {
  integers ordered = channels_last(call, what, list, spatial);
  if (ordered.at[0] != 1 || ordered.at[spatial + 1] != 1)
    fail(call, TF_UNIMPLEMENTED, "%s must be 1 for the batch and the channels, but are %s", what,
         shape_text(list));
  for (int axis = 0; axis < spatial; axis++) {
    steps[axis] = ordered.at[axis + 1];
    REQUIRE(call, steps[axis] > 0, "%s must be positive, but are %s", what, shape_text(list));
  }
}

static int64_t reach(const cw_window *window, int axis) {
  return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

static void pad_same(cw_window *window, integers shape) {
  for (int axis = 0; axis < window->spatial; axis++) {
    int64_t size = shape.at[axis + 1];
    int64_t stride = window->stride[axis];
    int64_t total = ((size + stride - 1) / stride - 1) * stride + reach(window, axis) - size;
    window->before[axis] = total > 0 ? total / 2 : 0;
    window->after[axis] = total > 0 ? total - total / 2 : 0;
  }
}

static void pad_explicitly(op_call *call, cw_window *window) {
  integers pairs = attribute_integers(call, "explicit_paddings");
  REQUIRE(call, pairs.count == 2 * (window->spatial + 2),
          "explicit_paddings must have a pair for each axis, but is %s", shape_text(pairs));
  int first = has_channels_first(call) ? 4 : 2;
  for (int i = 0; i < pairs.count; i++) {
    bool is_spatial = i >= first && i < first + 2 * window->spatial;
    REQUIRE(call, is_spatial ? pairs.at[i] >= 0 : pairs.at[i] == 0,
            "explicit_paddings may only widen spatial axes, but is %s", shape_text(pairs));
    if (is_spatial) (i % 2 ? window->after : window->before)[(i - first) / 2] = pairs.at[i];
  }
}

cw_window window_over(op_call *call, integers shape, integers size, integers strides) {
  cw_window window = {.spatial = size.count, .dilation = {1, 1, 1}};
  for (int axis = 0; axis < window.spatial; axis++) {
    window.size[axis] = size.at[axis];
    REQUIRE(call, size.at[axis] > 0, "the window %s is empty", shape_text(size));
  }
  read_steps(call, "strides", strides, window.spatial, window.stride);
  integers dilations = attribute_integers(call, "dilations");
  if (!dilations.count) dilations = attribute_integers(call, "rates");
  if (dilations.count) read_steps(call, "dilations", dilations, window.spatial, window.dilation);
  if (attribute_is(call, "padding", "SAME")) pad_same(&window, shape);
  if (attribute_is(call, "padding", "EXPLICIT")) pad_explicitly(call, &window);
  return window;
}

integers windowed_shape(op_call *call, integers shape, const cw_window *window) {
  integers result = shape;
  for (int axis = 0; axis < window->spatial; axis++) {
    int64_t padded = shape.at[axis + 1] + window->before[axis] + window->after[axis];
    int64_t stride = window->stride[axis];
    result.at[axis + 1] = (padded - reach(window, axis) + stride) / stride;
    REQUIRE(
        call, result.at[axis + 1] >= 0,
        "a window that spans %jd does not fit an image of shape %s: pad it, or use a larger one",
        reach(window, axis), shape_text(shape));
  }
  return result;
}

/* Dense, grouped and depthwise convolutions, and their gradients. */
#include "windows.h"

/* The variant is the number of spatial axes, with this bit for a depthwise filter. */
enum { DEPTHWISE = 4 };

typedef struct {
  cw_window window;
  integers filter; /* as the engine takes it */
  integers result;
  bool is_empty;
} convolution;

static int spatial_axes(const op_call *call) { return variant(call) & ~DEPTHWISE; }

static convolution describe(op_call *call, integers image, integers filter) {
  int spatial = spatial_axes(call);
  require_rank(call, "the filter", filter, spatial + 2);
  int64_t channels = image.at[spatial + 1];
  int64_t depth = filter.at[spatial];
  REQUIRE(call, variant(call) & DEPTHWISE ? channels == depth : depth > 0 && channels % depth == 0,
          "a filter of shape %s cannot take an input with %jd channels", shape_text(filter),
          channels);
  convolution self = {.filter = filter};
  if (variant(call) & DEPTHWISE) {
    self.filter.at[spatial] = 1;
    self.filter.at[spatial + 1] *= depth;
  }
  self.window =
      window_over(call, image, part_of(filter, 0, spatial), attribute_integers(call, "strides"));
  self.result = windowed_shape(call, image, &self.window);
  self.result.at[spatial + 1] = self.filter.at[spatial + 1];
  self.is_empty = !volume(image, 0, image.count) || !volume(self.result, 0, image.count);
  return self;
}

static cw_value *input_gradient_of(op_call *call, const convolution *self) {
  cw_value *gradient = input_image(call, 2, spatial_axes(call));
  require_shape(call, "the gradient, with its channels last,", shape_of(gradient), self->result);
  return gradient;
}

static void forward(op_call *call) {
  cw_value *x = input_image(call, 0, spatial_axes(call));
  cw_value *filter = input(call, 1);
  convolution self = describe(call, shape_of(x), shape_of(filter));
  output_image(call, 0,
               self.is_empty ? filled(device_of(call), cw_value_dtype(x), self.result, 0)
                             : cw_convolve(x, reshaped(filter, self.filter), &self.window));
}

static void input_gradient(op_call *call) {
  int spatial = spatial_axes(call);
  cw_value *filter = input(call, 1);
  integers image = input_sizes(call, 0);
  if (image.count == spatial) { /* only the spatial sizes were given */
    int64_t depth = shape_of(filter).at[spatial];
    image = joined(joined(SHAPE(input_shape(call, 2).at[0]), image), SHAPE(depth));
  } else {
    image = channels_last(call, "input_sizes", image, spatial);
  }
  convolution self = describe(call, image, shape_of(filter));
  cw_value *gradient = input_gradient_of(call, &self);
  output_image(call, 0,
               self.is_empty ? filled(device_of(call), cw_value_dtype(filter), image, 0)
                             : cw_convolve_input_gradient(image.at, reshaped(filter, self.filter),
                                                          gradient, &self.window));
}

static void filter_gradient(op_call *call) {
  cw_value *x = input_image(call, 0, spatial_axes(call));
  integers filter = input_sizes(call, 1);
  convolution self = describe(call, shape_of(x), filter);
  cw_value *gradient = input_gradient_of(call, &self);
  cw_value *result = self.is_empty
                         ? filled(device_of(call), cw_value_dtype(x), filter, 0)
                         : cw_convolve_filter_gradient(x, self.filter.at, gradient, &self.window);
  output(call, 0, reshaped(result, filter));
}

const op_row convolutions_ops[] = {
    {"Conv2D", forward, "T", FLOATS, NULL, 2},
    {"Conv2DBackpropFilter", filter_gradient, "T", FLOATS, "filter_sizes", 2},
    {"Conv2DBackpropInput", input_gradient, "T", FLOATS, "input_sizes", 2},
    {"Conv3D", forward, "T", FLOATS, NULL, 3},
    {"Conv3DBackpropFilterV2", filter_gradient, "T", FLOATS, "filter_sizes", 3},
    {"Conv3DBackpropInputV2", input_gradient, "T", FLOATS, "input_sizes", 3},
    {"DepthwiseConv2dNative", forward, "T", FLOATS, NULL, 2 | DEPTHWISE},
    {"DepthwiseConv2dNativeBackpropFilter", filter_gradient, "T", FLOATS, "filter_sizes",
     2 | DEPTHWISE},
    {"DepthwiseConv2dNativeBackpropInput", input_gradient, "T", FLOATS, "input_sizes",
     2 | DEPTHWISE},
    {NULL}};

/* Hands a convolution's geometry to sweep_cpu.cl. */
#include "kernels/conv/sweep_cpu.h"

#include "embedded.h"
#include "support/numbers.h"

static int64_t common_divisor(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/* The distance between the filter taps that one phase uses. */
static int64_t tap_step(const conv_shape *shape, int axis) {
  return shape->stride[axis] / common_divisor(shape->stride[axis], shape->dilation[axis]);
}

sweep_bounds sweep_bounds_of(const conv_shape *shape) {
  sweep_bounds bounds = {.phases = 1};
  for (int axis = 0; axis < 3; axis++) {
    int64_t stride = shape->stride[axis];
    bool is_reverse = shape->pass == CONV_INPUT_GRADIENT;
    int64_t step = is_reverse ? tap_step(shape, axis) : 1;
    bounds.phases *= is_reverse ? smaller(stride, shape->input[axis]) : 1;
    bounds.positions[axis] =
        is_reverse ? divide_up(shape->input[axis], stride) : shape->output[axis];
    bounds.taps[axis] = divide_up(shape->filter[axis], step);
    bounds.stride[axis] = is_reverse ? 1 : stride;
    bounds.dilation[axis] = shape->dilation[axis] * step / (is_reverse ? stride : 1);
  }
  return bounds;
}

int sweep_define(kernel *k, const conv_shape *shape, int widest) {
  static const char *const names[3][7] = {
      {"INPUT_Z", "OUTPUT_Z", "FILTER_Z", "STRIDE_Z", "DILATION_Z", "BEFORE_Z", "TAP_STEP_Z"},
      {"INPUT_Y", "OUTPUT_Y", "FILTER_Y", "STRIDE_Y", "DILATION_Y", "BEFORE_Y", "TAP_STEP_Y"},
      {"INPUT_X", "OUTPUT_X", "FILTER_X", "STRIDE_X", "DILATION_X", "BEFORE_X", "TAP_STEP_X"},
  };
  bool is_reverse = shape->pass == CONV_INPUT_GRADIENT;
  for (int axis = 0; axis < 3; axis++) {
    int64_t values[] = {shape->input[axis],   shape->output[axis],   shape->filter[axis],
                        shape->stride[axis],  shape->dilation[axis], shape->before[axis],
                        tap_step(shape, axis)};
    for (int i = 0; i < COUNT_OF(values); i++) kernel_number(k, names[axis][i], values[i]);
  }
  kernel_number(k, "IMAGES", shape->batch);
  kernel_number(k, "PHASES", sweep_bounds_of(shape).phases);
  kernel_define(k, "IS_INPUT_GRADIENT", is_reverse);
  kernel_define(k, "IS_FILTER_GRADIENT", shape->pass == CONV_FILTER_GRADIENT);
  kernel_include(k, source_sweep_cpu);
  const int64_t *sizes = is_reverse ? shape->output : shape->input;
  int64_t channels = is_reverse ? shape->output_channels : shape->input_channels;
  coordinates source = {.count = 4,
                        .sizes = {shape->batch * sizes[0], sizes[1], sizes[2], channels}};
  return kernel_load(k, "load_source", 0, source, widest);
}

static coordinates pixels_of(const conv_shape *shape, const int64_t *sizes, int64_t channels) {
  return (coordinates){.count = 2, .sizes = {shape->batch * product(3, sizes), channels}};
}

static coordinates output_of(const conv_shape *shape) {
  return pixels_of(shape, shape->output, shape->output_channels);
}

static coordinates filter_of(const conv_shape *shape) {
  int64_t rows = product(3, shape->filter) * (shape->input_channels / shape->groups);
  return (coordinates){.count = 2, .sizes = {rows, shape->output_channels}};
}

coordinates sweep_result(const conv_shape *shape) {
  if (shape->pass == CONV_INPUT_GRADIENT)
    return pixels_of(shape, shape->input, shape->input_channels);
  return shape->pass == CONV_FORWARD ? output_of(shape) : filter_of(shape);
}

coordinates sweep_second_operand(const conv_shape *shape) {
  return shape->pass == CONV_FILTER_GRADIENT ? output_of(shape) : filter_of(shape);
}

double sweep_flops(const conv_shape *shape) {
  return 2.0 * (double)output_of(shape).sizes[0] * (double)product(2, filter_of(shape).sizes);
}

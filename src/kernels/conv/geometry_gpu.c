/* A convolution's shape, as coordinates and kernel arguments. */
#include "kernels/conv/geometry_gpu.h"

#include <stdio.h>

#include "support/error.h"
#include "support/numbers.h"

coordinates geometry_input(const conv_shape *shape) {
  return (coordinates){2, {shape->batch * product(3, shape->input), shape->input_channels}};
}

coordinates geometry_output(const conv_shape *shape) {
  return (coordinates){2, {shape->batch * product(3, shape->output), shape->output_channels}};
}

coordinates geometry_filter(const conv_shape *shape) {
  int64_t rows = product(3, shape->filter) * (shape->input_channels / shape->groups);
  return (coordinates){2, {rows, shape->output_channels}};
}

coordinates geometry_operand(const conv_shape *shape, int operand) {
  bool to_input = shape->pass == CONV_INPUT_GRADIENT;
  bool to_filter = shape->pass == CONV_FILTER_GRADIENT;
  if (operand == 0) return to_input ? geometry_output(shape) : geometry_input(shape);
  if (operand == 1) return to_filter ? geometry_output(shape) : geometry_filter(shape);
  if (to_filter) return geometry_filter(shape);
  return to_input ? geometry_input(shape) : geometry_output(shape);
}

coordinates geometry_plane(const conv_shape *shape, int operand) {
  coordinates matrix = geometry_operand(shape, operand);
  return (coordinates){3, {1, matrix.sizes[0], matrix.sizes[1]}};
}

double geometry_flops(const conv_shape *shape) {
  return 2.0 * (double)geometry_output(shape).sizes[0] *
         (double)product(2, geometry_filter(shape).sizes);
}

bool geometry_is_volume(const conv_shape *shape) {
  return shape->input[0] * shape->output[0] * shape->filter[0] * shape->stride[0] > 1 ||
         shape->before[0] != 0;
}

cw_status geometry_check(const conv_shape *shape) {
  double pixels = (double)shape->batch;
  for (int axis = 0; axis < 3; axis++) {
    int64_t reach = (shape->output[axis] - 1) * shape->stride[axis] +
                    (shape->filter[axis] - 1) * shape->dilation[axis] + 1;
    pixels *= (double)larger(reach, shape->input[axis] + shape->before[axis]);
  }
  if (pixels <= INT32_MAX) return CW_OK;
  return fail(CW_ERROR_UNSUPPORTED,
              "a convolution's padded batch has %.0f positions, and the limit is 2^31 - 1; use a "
              "smaller batch",
              pixels);
}

void geometry_axes(kernel *k, void (*pass)(kernel *, const char *, int64_t), const char *name,
                   const int64_t *values) {
  for (int axis = 0; axis < 3; axis++) {
    char full_name[32];
    snprintf(full_name, sizeof full_name, "%s_%c", name, "ZYX"[axis]);
    pass(k, full_name, values[axis]);
  }
}

void geometry_declare(kernel *k, const conv_shape *shape) {
  kernel_define(k, "INPUT_GRADIENT", shape->pass == CONV_INPUT_GRADIENT);
  geometry_axes(k, kernel_number, "INPUT", shape->input);
  geometry_axes(k, kernel_divisor, "FILTER", shape->filter);
  geometry_axes(k, kernel_divisor, "STRIDE", shape->stride);
  geometry_axes(k, kernel_number, "DILATION", shape->dilation);
  geometry_axes(k, kernel_number, "BEFORE", shape->before);
}

/* Plans a convolution pass as an implicit batch of products, one for each group and phase. */
#include "kernels/conv/conv_cpu.h"

#include "embedded.h"
#include "kernels/conv/sweep_cpu.h"
#include "kernels/items/items.h"
#include "kernels/items/parts_cpu.h"
#include "kernels/matmul/gemm_cpu.h"
#include "support/numbers.h"

cw_status conv_cpu_plan(job *work, const conv_shape *shape) {
  static const char *const names[] = {"conv", "conv_input_gradient", "conv_filter_gradient"};
  bool is_reverse = shape->pass == CONV_INPUT_GRADIENT;
  bool is_filter = shape->pass == CONV_FILTER_GRADIENT;
  int64_t inputs = shape->input_channels / shape->groups;
  int64_t outputs = shape->output_channels / shape->groups;
  int64_t channels = is_reverse ? outputs : inputs;
  sweep_bounds bounds = sweep_bounds_of(shape);
  int64_t pixels = shape->batch * product(3, bounds.positions);
  int64_t window = product(3, bounds.taps) * channels;
  gemm_cpu_shape gemm = {
      .batch = shape->groups * bounds.phases,
      .rows = is_filter ? window : pixels,
      .columns = is_reverse ? inputs : outputs,
      .depth = is_filter ? pixels : window,
      .transpose_a = is_filter,
      .transpose_b = is_reverse,
      .result_rows = sweep_result(shape).sizes[0],
      .result_columns = sweep_result(shape).sizes[1],
      .flops = sweep_flops(shape),
  };
  int lanes = items_lanes(work);
  kernel *k = kernel_new(work, names[shape->pass]);
  gemm.a_width = sweep_define(k, shape, width_dividing(channels, lanes));
  gemm.b_width =
      kernel_load(k, "load_b", 1, sweep_second_operand(shape), width_dividing(outputs, lanes));
  kernel_number(k, "CHANNELS", channels);
  return gemm_cpu_launch(work, k, source_conv_cpu, &gemm);
}

/* Convolution: chooses the kernel's shape, and describes the GPU's to the tiled product as an
 * implicit matrix product. conv_gpu.cl explains the terms. */
#include "embedded.h"
#include "kernels/conv/conv_cpu.h"
#include "kernels/conv/geometry_gpu.h"
#include "kernels/conv/winograd_gpu.h"
#include "kernels/matmul/gemm_gpu.h"
#include "support/error.h"
#include "support/numbers.h"

typedef struct {
  const conv_shape *shape;
  const int64_t *source;
  int64_t grid[3];
  int64_t period[3];   /* between the filter taps that one phase meets */
  int64_t tap_step[3]; /* between the source positions that those taps read */
  int64_t phases, channels, depth;
} windows;

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
  while (b != 0) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static windows windows_of(const conv_shape *shape) {
  bool backward = shape->pass == CONV_INPUT_GRADIENT;
  windows w = {
      .shape = shape,
      .source = backward ? shape->output : shape->input,
      .phases = backward ? product(3, shape->stride) : 1,
      .channels = (backward ? shape->output_channels : shape->input_channels) / shape->groups,
  };
  w.depth = w.channels;
  for (int axis = 0; axis < 3; axis++) {
    int64_t stride = shape->stride[axis], dilation = shape->dilation[axis];
    int64_t common = greatest_common_divisor(stride, dilation);
    w.grid[axis] = backward ? divide_up(shape->input[axis], stride) : shape->output[axis];
    w.period[axis] = backward ? stride / common : 1;
    w.tap_step[axis] = backward ? -dilation / common : dilation;
    w.depth *= divide_up(shape->filter[axis], w.period[axis]);
  }
  return w;
}

static bool reads_padding(const conv_shape *shape) {
  if (shape->pass == CONV_INPUT_GRADIENT) return true;
  for (int axis = 0; axis < 3; axis++) {
    int64_t last = (shape->output[axis] - 1) * shape->stride[axis] +
                   (shape->filter[axis] - 1) * shape->dilation[axis] - shape->before[axis];
    if (shape->before[axis] > 0 || last >= shape->input[axis]) return true;
  }
  return false;
}

static void describe(kernel *k, const job *work, const gemm *task) {
  const windows *w = task->context;
  const conv_shape *shape = w->shape;
  bool to_filter = shape->pass == CONV_FILTER_GRADIENT;
  gemm_define_loads(k, work, task, geometry_plane(shape, 0), geometry_plane(shape, 1));
  kernel_define(k, "FILTER_GRADIENT", to_filter);
  kernel_define(k, "PHASED", w->phases > 1);
  kernel_define(k, "GROUPED", shape->groups > 1);
  kernel_define(k, "PADDED", reads_padding(shape));
  kernel_define(k, "VOLUME", geometry_is_volume(shape));
  geometry_declare(k, shape);
  geometry_axes(k, kernel_number, "SOURCE", w->source);
  geometry_axes(k, kernel_divisor, "GRID", w->grid);
  geometry_axes(k, kernel_number, "PERIOD", w->period);
  geometry_axes(k, kernel_number, "TAP_STEP", w->tap_step);
  kernel_divisor(k, "GROUPS", shape->groups);
  kernel_divisor(k, "CHANNELS", w->channels);
  kernel_number(k, "DEPTH", to_filter ? shape->batch * product(3, w->grid) : w->depth);
  kernel_include(k, source_conv_gpu);
}

static cw_status implicit_gemm_plan(job *work, const conv_shape *shape) {
  static const char *const names[] = {[CONV_FORWARD] = "conv_forward",
                                      [CONV_INPUT_GRADIENT] = "conv_input_gradient",
                                      [CONV_FILTER_GRADIENT] = "conv_filter_gradient"};
  windows w = windows_of(shape);
  bool to_filter = shape->pass == CONV_FILTER_GRADIENT;
  int64_t positions = shape->batch * product(3, w.grid);
  gemm task = {
      .name = names[shape->pass],
      .batch = w.phases * shape->groups,
      .rows = to_filter ? w.depth : positions,
      .depth = to_filter ? positions : w.depth,
      .flops = geometry_flops(shape),
      .a_along_depth = !to_filter,
      .b_along_depth = shape->pass == CONV_INPUT_GRADIENT,
      .a = job_staged_load(work, 0, geometry_plane(shape, 0), gemm_widest(work, w.channels)),
      .b = job_staged_load(work, 1, geometry_plane(shape, 1),
                           gemm_widest(work, shape->output_channels / shape->groups)),
      .a_line_words = 6 + geometry_is_volume(shape),
      .result = geometry_plane(shape, JOB_RESULT),
      .describe = describe,
      .context = &w,
  };
  if (to_filter && task.a.width == 1) task.a_line_words += 3; /* as Gen9 spills */
  task.columns = task.result.sizes[2] / shape->groups;
  task.depth_unit = w.phases > 1 ? w.channels : task.depth;
  task.result_width = job_width(work, JOB_RESULT, task.result, quads_if_whole(task.columns));
  return gemm_plan(work, &task);
}

cw_status conv_plan(job *work, const conv_shape *shape) {
  if (profile_is_cpu(job_profile(work))) return conv_cpu_plan(work, shape);
  TRY(geometry_check(shape));
  return winograd_suits(work, shape) ? winograd_plan(work, shape) : implicit_gemm_plan(work, shape);
}

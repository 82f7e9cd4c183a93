/* Winograd's F(4x4, 3x3) in four launches: each operand is transformed into scratch memory, one
 * batched product multiplies them point by point, and the result is transformed back. */
#include "kernels/conv/winograd_gpu.h"

#include "driver/driver.h"
#include "embedded.h"
#include "kernels/conv/geometry_gpu.h"
#include "kernels/matmul/gemm_gpu.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  POINTS = 36,
  TILE = 4,
  ITEMS = 128,
  MARK_VECTOR = 16, /* work-groups whose marks are read at once */
  MEMORY_SHARE = 8, /* scratch takes at most this part of the device's budget */
};

/* What a patch is: a tile with its surroundings, a tile alone, or the filter. */
typedef enum { TRANSFORM_WINDOW, TRANSFORM_TILE, TRANSFORM_FILTER } transform;

/* A tensor as a batch of images that are cut into tiles. The filter is one image and one tile. */
typedef struct {
  transform kind;
  int64_t images, size[3], margin[3], channels;
  int64_t tiled[3], tiles[3]; /* the size that the tiles cover, and their number */
  int64_t rows, columns;      /* of its matrix at each point */
  int buffer, marks;
} tensor;

static tensor tensor_of(const conv_shape *shape, int operand) {
  bool backward = shape->pass == CONV_INPUT_GRADIENT;
  if (operand == (shape->pass == CONV_FILTER_GRADIENT ? JOB_RESULT : 1))
    return (tensor){.kind = TRANSFORM_FILTER,
                    .images = 1,
                    .size = {1, 3, 3},
                    .tiled = {1, 3, 3},
                    .tiles = {1, 1, 1},
                    .channels = shape->input_channels * shape->output_channels,
                    .rows = shape->input_channels,
                    .columns = shape->output_channels};
  const int64_t *tiled = backward ? shape->input : shape->output;
  const int64_t *windowed = backward ? shape->output : shape->input;
  tensor t = {.kind = operand == 0 ? TRANSFORM_WINDOW : TRANSFORM_TILE, .images = shape->batch};
  for (int axis = 0; axis < 3; axis++) {
    t.size[axis] = operand == 0 ? windowed[axis] : tiled[axis];
    t.tiled[axis] = tiled[axis];
    t.tiles[axis] = divide_up(tiled[axis], TILE);
    if (operand == 0) t.margin[axis] = backward ? 2 - shape->before[axis] : shape->before[axis];
  }
  t.rows = t.images * product(3, t.tiles);
  t.columns = t.channels = geometry_operand(shape, operand).sizes[1];
  return t;
}

static int64_t scratch_bytes(const tensor *t) {
  return POINTS * t->rows * t->columns * (int64_t)sizeof(float);
}

static bool applies(const job *work, const conv_shape *shape) {
  return job_dtype(work) == CW_FLOAT32 && !gemm_uses_units(work) && shape->groups == 1 &&
         !geometry_is_volume(shape) && shape->filter[1] == 3 && shape->filter[2] == 3 &&
         product(3, shape->stride) == 1 && shape->dilation[1] * shape->dilation[2] == 1 &&
         shape->input_channels % 4 == 0 && shape->output_channels % 4 == 0;
}

static bool fits(const job *work, const conv_shape *shape) {
  uint64_t total = 0;
  for (int operand = JOB_RESULT; operand < 2; operand++) {
    tensor t = tensor_of(shape, operand);
    total += (uint64_t)scratch_bytes(&t);
  }
  return total <= driver_memory_budget(job_device(work)) / MEMORY_SHARE && total <= INT32_MAX &&
         total <= cw_device_describe(job_device(work))->largest_buffer_bytes;
}

/* Times are in multiply-adds. A transformed element is written once and read once, which the
 * profile prices as `winograd_cost` of them; 0 turns Winograd off. */
bool winograd_suits(const job *work, const conv_shape *shape) {
  double cost = profile_number(job_profile(work), "winograd_cost", 0);
  if (cost == 0 || !applies(work, shape) || !fits(work, shape)) return false;
  double tiles = (double)tensor_of(shape, 0).rows;
  double pairs = (double)(shape->input_channels * shape->output_channels);
  double elements = tiles * (double)(shape->input_channels + shape->output_channels) + pairs;
  return POINTS * (tiles * pairs + cost * elements) + gemm_launch_cost(work) * 3 <
         geometry_flops(shape) / 2;
}

static coordinates image_of(const tensor *t) {
  return (coordinates){2, {t->images * product(3, t->size), t->channels}};
}

static int64_t group_count(const tensor *t) { return divide_up(t->rows * t->columns, ITEMS); }

/* The tiles and the margin are those of `tiling`. */
static kernel *transform_new(job *work, const char *name, const conv_shape *shape, const tensor *t,
                             const tensor *tiling) {
  kernel *k = kernel_new(work, name);
  kernel_define(k, "TRANSFORM_WINDOW", TRANSFORM_WINDOW);
  kernel_define(k, "TRANSFORM_TILE", TRANSFORM_TILE);
  kernel_define(k, "TRANSFORM", t->kind);
  kernel_define(k, "FILTER_GRADIENT", shape->pass == CONV_FILTER_GRADIENT);
  kernel_define(k, "ITEMS", ITEMS);
  kernel_buffer(k, "POINTS", "float", t->buffer);
  kernel_number(k, "POINT_ELEMENTS", t->rows * t->columns);
  kernel_divisor(k, "CHANNELS", t->channels);
  geometry_axes(k, kernel_number, "SIZE", t->size);
  geometry_axes(k, kernel_number, "TILED", tiling->tiled);
  geometry_axes(k, kernel_divisor, "TILES", tiling->tiles);
  geometry_axes(k, kernel_number, "MARGIN", tiling->margin);
  kernel_include(k, source_winograd_gpu);
  return k;
}

/* What counts as huge: see winograd_operand_gpu.cl. Ordinary activations and gradients are small
 * and uneven, as on an image's dark background, and must not take the slow way. A filter's taps are
 * more uneven still. A filter gradient's long sums drown more of the error. */
static void define_huge(kernel *k, const conv_shape *shape, const tensor *t) {
  enum { LARGE = 256 };
  kernel_define(k, "LARGE", LARGE);
  kernel_define(k, "CONTRAST", shape->pass == CONV_FILTER_GRADIENT ? 1024 : 64);
  kernel_define(k, "LEAST_HUGE", t->kind == TRANSFORM_FILTER ? LARGE : 16);
}

static cw_status operand_plan(job *work, const conv_shape *shape, int operand, tensor *t) {
  int64_t groups = group_count(t);
  t->buffer = job_scratch(work, scratch_bytes(t));
  kernel *k = transform_new(work, operand ? "winograd_operand" : "winograd_windows", shape, t, t);
  if (shape->pass == CONV_FILTER_GRADIENT) {
    groups = round_up(groups, MARK_VECTOR);
    t->marks = job_scratch(work, groups);
    kernel_buffer(k, "MARKS", "uchar", t->marks);
  }
  kernel_load(k, "load_image", operand, image_of(t), 1);
  kernel_define(k, "TO_IMAGE", false);
  kernel_define(k, "FLIPPED", t->kind == TRANSFORM_FILTER && shape->pass == CONV_INPUT_GRADIENT);
  define_huge(k, shape, t);
  kernel_include(k, source_winograd_operand_gpu);
  return kernel_launch(
      k, &(launch_shape){.groups = {groups}, .local = {ITEMS}, .bytes = (double)scratch_bytes(t)});
}

static cw_status result_plan(job *work, const conv_shape *shape, const tensor *t,
                             const tensor *operands, int64_t splits) {
  kernel *k = transform_new(work, "winograd_result", shape, t, &operands[0]);
  kernel_store(k, "store_image", image_of(t), 1);
  kernel_load(k, "load_source", 0, geometry_operand(shape, 0), 1);
  kernel_load(k, "load_second", 1, geometry_operand(shape, 1), 1);
  kernel_define(k, "TO_IMAGE", true);
  kernel_define(k, "INPUT_GRADIENT", shape->pass == CONV_INPUT_GRADIENT);
  kernel_number(k, "SPLITS", splits);
  kernel_number(k, "SOURCE_CHANNELS", operands[0].channels);
  geometry_axes(k, kernel_number, "SOURCE", operands[0].size);
  if (shape->pass == CONV_FILTER_GRADIENT) {
    kernel_number(k, "TILE_COUNT", operands[0].rows);
    kernel_divisor(k, "SECOND_CHANNELS", operands[1].channels);
    kernel_buffer(k, "SOURCE_POINTS", "uint", operands[0].buffer);
    kernel_buffer(k, "SECOND_POINTS", "uint", operands[1].buffer);
    kernel_buffer(k, "SOURCE_MARKS", "uint4", operands[0].marks);
    kernel_buffer(k, "SECOND_MARKS", "uint4", operands[1].marks);
  }
  kernel_include(k, source_winograd_result_gpu);
  return kernel_launch(k, &(launch_shape){.groups = {group_count(t)},
                                          .local = {ITEMS},
                                          .bytes = (double)(splits * scratch_bytes(t))});
}

static void describe(kernel *k, const job *work, const gemm *task) {
  (void)work;
  const tensor *operands = task->context;
  kernel_buffer(k, "A", "scalar", operands[0].buffer);
  kernel_buffer(k, "B", "scalar", operands[1].buffer);
  kernel_number(k, "A_ROWS", operands[0].rows);
  kernel_number(k, "A_COLUMNS", operands[0].columns);
  kernel_number(k, "B_ROWS", operands[1].rows);
  kernel_number(k, "B_COLUMNS", operands[1].columns);
  kernel_number(k, "DEPTH", task->depth);
  kernel_include(k, source_scratch_operands_gpu);
  kernel_include(k, source_matmul_gpu);
}

cw_status winograd_plan(job *work, const conv_shape *shape) {
  tensor operands[2] = {tensor_of(shape, 0), tensor_of(shape, 1)};
  for (int i = 0; i < 2; i++) TRY(operand_plan(work, shape, i, &operands[i]));
  tensor result = tensor_of(shape, JOB_RESULT);
  bool to_filter = shape->pass == CONV_FILTER_GRADIENT;
  int64_t depth = to_filter ? operands[0].rows : operands[0].columns;
  gemm task = {
      .name = "winograd_product",
      .batch = POINTS,
      .rows = result.rows,
      .columns = result.columns,
      .depth = depth,
      .depth_unit = depth,
      .flops = 2.0 * POINTS * (double)(result.rows * result.columns) * (double)depth,
      .scratch_bytes = (double)(scratch_bytes(&operands[0]) + scratch_bytes(&operands[1])),
      .a_along_depth = !to_filter,
      .b_along_depth = shape->pass == CONV_INPUT_GRADIENT,
      .a = {.width = 4, .reads = 1},
      .b = {.width = 4, .reads = 1},
      .result = {3, {POINTS, result.rows, result.columns}},
      .result_width = 4,
      .describe = describe,
      .context = operands,
  };
  partials sums;
  TRY(gemm_plan_partials(work, &task, &sums));
  result.buffer = sums.buffer;
  return result_plan(work, shape, &result, operands, sums.splits);
}

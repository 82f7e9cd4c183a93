/* Plans a depthwise pass: chooses the box of positions, taps and channels that an item stages in
 * its private memory. */
#include "kernels/depthwise/depthwise_cpu.h"

#include "embedded.h"
#include "kernels/conv/sweep_cpu.h"
#include "kernels/items/items.h"
#include "kernels/items/parts_cpu.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  PIXEL_STEP = 4, /* the positions along x that are computed together */
  MOST_TAPS = 64,
  MOST_VECTORS = 12,
  MOST_WIDTH = 32,
};

/* Sizes along y and x; those along z are 1. */
typedef struct {
  int64_t positions[2], taps[2], vectors;
} box;

static int64_t staged_extent(const sweep_bounds *bounds, const box *b, int axis) {
  return (b->positions[axis] - 1) * bounds->stride[axis + 1] +
         (b->taps[axis] - 1) * bounds->dilation[axis + 1] + 1;
}

/* Planes have odd sizes, so that one pixel's vectors fall in different cache sets. */
static int64_t source_plane(const sweep_bounds *bounds, const box *b) {
  return (staged_extent(bounds, b, 0) * staged_extent(bounds, b, 1)) | 1;
}

static int64_t output_plane(const box *b) { return product(2, b->positions) | 1; }

static int64_t box_vectors(const sweep_bounds *bounds, const box *b) {
  return b->vectors * (source_plane(bounds, b) + output_plane(b) + product(2, b->taps));
}

/* The size of the fewest equal pieces of at most `most`. */
static int64_t even_piece(int64_t size, int64_t most) {
  return divide_up(size, divide_up(size, most));
}

static box choose_box(sweep_bounds *bounds, int64_t vectors, int64_t room) {
  box b = {.positions = {1, round_up(even_piece(bounds->positions[2], MOST_WIDTH), PIXEL_STEP)},
           .vectors = even_piece(vectors, MOST_VECTORS)};
  b.taps[1] = even_piece(bounds->taps[2], MOST_TAPS);
  b.taps[0] = even_piece(bounds->taps[1], MOST_TAPS / b.taps[1]);
  while (box_vectors(bounds, &b) > room) {
    if (b.vectors > 1)
      b.vectors = even_piece(vectors, b.vectors - 1);
    else if (b.taps[0] > 1)
      b.taps[0] = 1;
    else if (b.positions[1] > PIXEL_STEP)
      b.positions[1] = PIXEL_STEP;
    else if (b.taps[1] > 1)
      b.taps[1] = 1;
    else
      bounds->stride[2] = 1; /* with one tap, the kernel stages only the pixels that it reads */
  }
  while (b.positions[0] <= bounds->positions[1] && box_vectors(bounds, &b) <= room)
    b.positions[0]++;
  b.positions[0] = even_piece(bounds->positions[1], b.positions[0] - 1);
  return b;
}

static void define_box(kernel *k, const sweep_bounds *bounds, const box *b) {
  kernel_number(k, "BOX_HEIGHT", b->positions[0]);
  kernel_number(k, "BOX_WIDTH", b->positions[1]);
  kernel_number(k, "BOX_TAPS_Y", b->taps[0]);
  kernel_number(k, "BOX_TAPS_X", b->taps[1]);
  kernel_number(k, "BOX_VECTORS", b->vectors);
  kernel_number(k, "STAGED_STRIDE", bounds->stride[2]);
  kernel_number(k, "STAGED_WIDTH", staged_extent(bounds, b, 1));
  kernel_number(k, "SOURCE_PLANE", source_plane(bounds, b));
  kernel_number(k, "OUTPUT_PLANE", output_plane(b));
  kernel_number(k, "BOXES_Z", bounds->positions[0]);
  kernel_number(k, "BOXES_Y", divide_up(bounds->positions[1], b->positions[0]));
  kernel_number(k, "BOXES_X", divide_up(bounds->positions[2], b->positions[1]));
}

cw_status depthwise_cpu_plan(job *work, const conv_shape *shape) {
  static const char *const names[] = {"depthwise", "depthwise_input_gradient",
                                      "depthwise_filter_gradient"};
  int lanes = items_lanes(work);
  int64_t multiplier = shape->output_channels / shape->input_channels;
  int64_t room = items_private_scalars(work) / lanes / 2;
  coordinates space = sweep_result(shape);
  split_result result = {
      .rows = space.sizes[0], .columns = space.sizes[1], .parts = 1, .widest = lanes};
  sweep_bounds bounds = sweep_bounds_of(shape);
  box b = choose_box(&bounds, divide_up(result.columns, lanes), room);
  int64_t channel_boxes = divide_up(result.columns, b.vectors * lanes);
  int64_t boxes = shape->batch * bounds.positions[0] *
                  divide_up(bounds.positions[1], b.positions[0]) *
                  divide_up(bounds.positions[2], b.positions[1]);
  int64_t items = channel_boxes * bounds.phases * boxes;

  kernel *k = kernel_new(work, names[shape->pass]);
  if (shape->pass == CONV_FILTER_GRADIENT) {
    items = channel_boxes * bounds.taps[0] * divide_up(bounds.taps[1], b.taps[0]) *
            divide_up(bounds.taps[2], b.taps[1]);
    int64_t part_boxes = divide_up(boxes, divide_up(8LL * items_workers(work), items));
    result.parts = divide_up(boxes, part_boxes);
    items *= result.parts;
    kernel_number(k, "PART_BOXES", part_boxes);
  }
  /* With a multiplier, the channels that a vector needs are not adjacent in some operands. */
  bool gathers_second = multiplier > 1 && shape->pass == CONV_INPUT_GRADIENT;
  kernel_define(k, "SOURCE_WIDTH", sweep_define(k, shape, multiplier > 1 ? 1 : lanes));
  kernel_define(
      k, "SECOND_WIDTH",
      kernel_load(k, "load_second", 1, sweep_second_operand(shape), gathers_second ? 1 : lanes));
  kernel_define(k, "HAS_MULTIPLIER", multiplier > 1);
  kernel_define(k, "LANES", lanes);
  kernel_define(k, "ROOM", room);
  kernel_define(k, "PIXEL_STEP", PIXEL_STEP);
  kernel_define(k, "MOST_TAPS", MOST_TAPS);
  kernel_divisor(k, "MULTIPLIER", multiplier);
  kernel_number(k, "CHANNELS", result.columns);
  kernel_number(k, "CHANNEL_BOXES", channel_boxes);
  define_box(k, &bounds, &b);
  parts_define(work, k, &result);
  kernel_include(k, source_depthwise_stage_cpu);
  const char *source = shape->pass == CONV_FILTER_GRADIENT ? source_depthwise_filter_gradient_cpu
                                                           : source_depthwise_cpu;
  TRY(items_launch(work, k, source, items, sweep_flops(shape), 0));
  return parts_finish(work, &result);
}

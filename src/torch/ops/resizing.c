/* Resizing, and its gradient, which takes the original's shape. */
#include "../op.h"

enum { CENTERS = 8, FILTER_SHIFT = 4 };
enum { OUTPUT_SIZE = 1, INPUT_SIZE, ALIGNS, SCALES };

/* Sets one of the engine's two axes to a spatial axis of the op. */
static void stretch(op_call *call, cw_resizing *how, int own, int axis, int64_t before,
                    int64_t after) {
  REQUIRE(before > 0 && after > 0);
  int place = axis + ((variant(call) & SPATIAL) == 2);
  double factor = real_or(call, SCALES + place, 0);
  bool follows_factor = factor > 0 && (before != after || how->filter > CW_FILTER_BILINEAR);
  double step = how->aligns_corners ? (after > 1 ? (double)(before - 1) / (double)(after - 1) : 0)
                : follows_factor    ? 1 / factor
                                    : (double)before / (double)after;
  /* A step so small stays on the first pixel, as one of zero would. */
  how->step[own] = fmaxf((float)step, 0x1p-40F);
  how->scale[own] = 1 / how->step[own];
}

/* The engine resizes two axes. So one gets another before it, and three take two turns. */
static cw_value *resized(op_call *call, cw_value *x, integers before, integers after, int first,
                         int count) {
  cw_resizing how = {variant(call) >> FILTER_SHIFT, flag(call, ALIGNS),
                     .antialiases = true,           .scale = {1, 1},
                     .sharpness = -0.75F,           .reaches_outside = true};
  how.centers_pixels =
      how.filter == CW_FILTER_NEAREST ? variant(call) & CENTERS : !how.aligns_corners;
  bool is_backward = variant(call) & BACKWARD;
  integers shape = shape_of(x), size = SHAPE(1, 1), own = size;
  for (int i = 0; i < count; i++) {
    int axis = first + i;
    stretch(call, &how, 2 - count + i, axis, before.at[axis], after.at[axis]);
    REQUIRE(shape.at[1 + axis] == (is_backward ? after : before).at[axis]);
    own.at[2 - count + i] = shape.at[1 + axis];
    shape.at[1 + axis] = size.at[2 - count + i] = (is_backward ? before : after).at[axis];
  }
  x = reshaped(x, SHAPE(volume(shape, 0, 1 + first), own.at[0], own.at[1],
                        volume(shape, 1 + first + count, shape.count)));
  return valid(call,
               reshaped((is_backward ? cw_resize_gradient : cw_resize)(x, size.at, &how), shape));
}

static void resize(op_call *call) {
  int spatial = variant(call) & SPATIAL;
  bool is_nearest = variant(call) >> FILTER_SHIFT == CW_FILTER_NEAREST;
  cw_value *x =
      images_at(call, 0, is_nearest ? FLOATS | DTYPE(CW_UINT8) : FLOATS & ~DTYPE(CW_FLOAT64));
  integers after = list(call, OUTPUT_SIZE);
  integers before =
      given(call, INPUT_SIZE) ? list(call, INPUT_SIZE) : joined(SHAPE(0), shape_of(x));
  REQUIRE(call->at[0].layout.rank == spatial + 2 && after.count == spatial &&
          before.count >= spatial + 2);
  before = part_of(before, 2, 2 + spatial);
  cw_value *y = resized(call, x, before, after, spatial == 3, spatial > 1 ? 2 : 1);
  if (spatial == 3) y = resized(call, y, before, after, 0, 1);
  give_images(call, cw_cast(y, dtype_of(x)));
}

#define RESIZING(name, spatial, filter, options)                                                   \
  WITH_GRADIENT(                                                                                   \
      name,                                                                                        \
      "self|grad_output output_size input_size align_corners scales|scales_d scales_h scales_w",   \
      resize, (spatial) | CW_FILTER_##filter << FILTER_SHIFT | (options))

const op_row resizing_ops[] = {RESIZING("upsample_nearest1d", 1, NEAREST, 0),
                               RESIZING("upsample_nearest2d", 2, NEAREST, 0),
                               RESIZING("upsample_nearest3d", 3, NEAREST, 0),
                               RESIZING("_upsample_nearest_exact1d", 1, NEAREST, CENTERS),
                               RESIZING("_upsample_nearest_exact2d", 2, NEAREST, CENTERS),
                               RESIZING("_upsample_nearest_exact3d", 3, NEAREST, CENTERS),
                               RESIZING("upsample_linear1d", 1, BILINEAR, 0),
                               RESIZING("upsample_bilinear2d", 2, BILINEAR, 0),
                               RESIZING("upsample_trilinear3d", 3, BILINEAR, 0),
                               RESIZING("upsample_bicubic2d", 2, BICUBIC, 0),
                               RESIZING("_upsample_bilinear2d_aa", 2, TRIANGLE, 0),
                               RESIZING("_upsample_bicubic2d_aa", 2, KEYS, 0),
                               RESIZING("_upsample_lanczos2d_aa", 2, LANCZOS3, 0),
                               {NULL}};

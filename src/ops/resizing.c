/* Resizing, one axis at a time. The tables of positions and weights are composed on the device, so
 * nothing is uploaded. */
#include <float.h>
#include <math.h>

#include "ops/composing.h"

/* How one axis of `before` pixels becomes `after`. Pixel p of the result is centred on position
 * (p + centre) * scale - centre of the original. */
typedef struct {
  const cw_resizing *how;
  cw_device *device;
  int axis;
  int64_t before, after;
  float scale, centre;
} stretch;

static stretch stretch_of(const cw_resizing *how, cw_value *x, int axis, int64_t before,
                          int64_t after) {
  int64_t ends = how->aligns_corners && after > 1;
  float step = how->step[axis - 1];
  return (stretch){how,
                   on(x),
                   axis,
                   before,
                   after,
                   step > 0 ? step : (float)(before - ends) / (float)(after - ends),
                   how->centers_pixels ? 0.5F : 0};
}

static cw_value *ramp(stretch along, integers shape, int axis) {
  return positions(along.device, CW_FLOAT32, shape, axis);
}

static cw_value *pick(cw_value *image, cw_value *pixels, int axis) {
  return cw_gather(image, cw_cast(pixels, CW_INT32), axis);
}

/* A weight of zero hides even an infinite term. */
static cw_value *weighted(cw_value *terms, cw_value *weights, int later_axes) {
  weights = trailed(weights, later_axes);
  return where(with_number(CW_NOT_EQUAL, weights, 0), multiply(terms, weights));
}

/* ---- Nearest and bilinear, whose gradients gather too ---- */

/* The two original pixels behind a result, as floats, and the upper one's share. */
typedef struct {
  cw_value *lower, *upper, *share;
} neighbours;

static neighbours neighbours_of(stretch along, cw_value *pixels) {
  double last = (double)along.before - 1;
  cw_value *scaled = times(plus(pixels, along.centre), along.scale);
  if (along.how->filter == CW_FILTER_NEAREST) {
    if (along.how->aligns_corners) scaled = plus(scaled, 0.5);
    return (neighbours){.lower = clamp(cw_unary(CW_FLOOR, scaled), 0, last)};
  }
  cw_value *position = with_number(CW_SUBTRACT, scaled, along.centre);
  cw_value *below = cw_unary(CW_FLOOR, position);
  return (neighbours){clamp(below, 0, last), clamp(cw_unary(CW_CEIL, position), 0, last),
                      subtract(position, below)};
}

static cw_value *interpolated(stretch along, cw_value *image) {
  neighbours from = neighbours_of(along, cw_iota(along.device, CW_FLOAT32, along.after));
  cw_value *lower = pick(image, from.lower, along.axis);
  if (along.how->filter == CW_FILTER_NEAREST) return lower;
  cw_value *rise = subtract(pick(image, from.upper, along.axis), lower);
  return add(lower, multiply(rise, trailed(from.share, 3 - along.axis)));
}

/* For each original pixel, a run of results that includes all that it contributed to. */
static cw_value *affected_pixels(stretch along) {
  double spread = along.scale > 0 ? 1.0 / along.scale : (double)along.after;
  int margin = along.how->filter == CW_FILTER_NEAREST ? 2 : 1;
  integers shape =
      SHAPE(along.before, (int64_t)fmin(ceil(2 * spread) + margin, (double)along.after));
  cw_value *edge = times(plus(ramp(along, shape, 0), along.centre - 1), spread);
  cw_value *first = cw_unary(CW_FLOOR, with_number(CW_SUBTRACT, edge, along.centre));
  return add(clamp(first, 0, (double)(along.after - shape.at[1])), ramp(along, shape, 1));
}

static cw_value *interpolation_gradient(stretch along, cw_value *gradient) {
  cw_value *affected = affected_pixels(along), *own = ramp(along, SHAPE(along.before, 1), 0);
  neighbours from = neighbours_of(along, affected);
  cw_value *is_lower = equal(from.lower, own), *terms = pick(gradient, affected, along.axis);
  if (along.how->filter == CW_FILTER_NEAREST) {
    terms = where(trailed(is_lower, 3 - along.axis), terms);
  } else {
    cw_value *weights =
        add(where(is_lower, one_minus(from.share)), where(equal(from.upper, own), from.share));
    terms = weighted(terms, weights, 3 - along.axis);
  }
  return cw_reduce(CW_REDUCE_SUM, terms, 2U << along.axis, false);
}

/* ---- Wider filters, where each result is a weighted sum of a run of original pixels ---- */

/* Both are shaped (results, run). */
typedef struct {
  cw_value *pixels;
  cw_value *weights;
} taps;

static cw_value *normalized(cw_value *weights) {
  cw_value *total = cw_reduce(CW_REDUCE_SUM, weights, 2, true);
  return where(with_number(CW_GREATER_EQUAL, absolute(total), 1000 * FLT_MIN),
               divide(weights, total));
}

/* The coefficients start with that of the highest power. */
static cw_value *polynomial(cw_value *x, const double coefficients[4]) {
  cw_value *sum = cw_scalar_like(x, coefficients[0]);
  for (int i = 1; i < 4; i++) sum = plus(multiply(sum, x), coefficients[i]);
  return sum;
}

#define POLYNOMIAL(x, ...) polynomial(x, (double[]){__VA_ARGS__})

/* Keys's family of cubics. */
static cw_value *cubic(cw_value *distance, double a) {
  return cw_select(with_number(CW_LESS, distance, 1), POLYNOMIAL(distance, a + 2, -a - 3, 0, 1),
                   POLYNOMIAL(distance, a, -5 * a, 8 * a, -4 * a));
}

/* With no sharpness given, the weights go by steps of 1/1,024 of a pixel, as if from a table. */
static taps bicubic_taps(stretch along) {
  integers shape = SHAPE(along.after, 4);
  cw_value *point = plus(ramp(along, shape, 0), along.centre);
  point = plus(times(point, along.scale), -along.centre);
  cw_value *below = cw_unary(CW_FLOOR, point);
  cw_value *fraction = subtract(point, below), *offsets = plus(ramp(along, shape, 1), -1);
  if (along.how->sharpness != 0) {
    return (taps){add(below, offsets),
                  cubic(absolute(subtract(offsets, fraction)), along.how->sharpness)};
  }
  fraction = times(cw_unary(CW_RINT, times(fraction, 1024)), 1.0 / 1024);
  bool halves = along.how->centers_pixels;
  taps self = {add(below, offsets),
               cubic(absolute(subtract(offsets, fraction)), halves ? -0.5 : -0.75)};
  if (halves) self.weights = normalized(where(is_within(self.pixels, along.before), self.weights));
  return self;
}

static taps area_taps(stretch along) {
  integers shape = SHAPE(along.after, (int64_t)ceilf(along.scale) + 1);
  cw_value *start = times(ramp(along, shape, 0), along.scale);
  cw_value *end = times(plus(ramp(along, shape, 0), 1), along.scale);
  cw_value *pixels = add(cw_unary(CW_FLOOR, start), ramp(along, shape, 1));
  cw_value *overlap = subtract(minimum(plus(pixels, 1), end), maximum(pixels, start));
  return (taps){pixels, times(with_number(CW_MAXIMUM, overlap, 0), 1 / along.scale)};
}

/* These are functions of a distance below their radius. */

static cw_value *lanczos(cw_value *x, double radius) {
  cw_value *turn = times(x, M_PI);
  cw_value *waves = multiply(cw_unary(CW_SIN, turn), cw_unary(CW_SIN, times(turn, 1 / radius)));
  return replaced(with_number(CW_LESS_EQUAL, x, 1e-3), 1,
                  divide(times(waves, radius), square(turn)));
}

static cw_value *gaussian(cw_value *x, double radius) {
  return cw_unary(CW_EXP, times(square(x), -4.5 / (radius * radius)));
}

static cw_value *box(cw_value *x, double radius) {
  return times(one_minus(cw_unary(CW_SIGN, plus(x, -radius / 2))), 0.5);
}

static cw_value *triangle(cw_value *x, double radius) { return plus(negative(x), radius); }

static cw_value *keys(cw_value *x, double radius) { return cubic(x, -1 / radius); }

static cw_value *mitchell(cw_value *x, double radius) {
  return cw_select(with_number(CW_LESS, x, radius / 2), POLYNOMIAL(x, 7.0 / 6, -2, 0, 8.0 / 9),
                   POLYNOMIAL(x, -7.0 / 18, 2, -10.0 / 3, 16.0 / 9));
}

static const struct filter {
  float radius;
  cw_value *(*weight)(cw_value *distance, double radius);
} filters[CW_FILTER_COUNT - CW_FILTER_LANCZOS1] = {{1, lanczos},     {3, lanczos}, {5, lanczos},
                                                   {1.5F, gaussian}, {1, box},     {1, triangle},
                                                   {2, keys},        {2, mitchell}};

static taps scaled_taps(stretch along) {
  const struct filter *filter = &filters[along.how->filter - CW_FILTER_LANCZOS1];
  float step = 1 / along.how->scale[along.axis - 1];
  float width = along.how->antialiases ? fmaxf(step, 1) : 1, reach = filter->radius * width;
  integers shape = SHAPE(along.after, (int64_t)fminf(2 * ceilf(reach) + 1, (float)along.before));
  cw_value *point = times(plus(ramp(along, shape, 0), 0.5), step);
  point = plus(point, -step * along.how->translation[along.axis - 1]);
  cw_value *first = cw_unary(CW_CEIL, plus(plus(point, -reach), -0.5));
  cw_value *pixels =
      add(clamp(first, 0, (double)(along.before - shape.at[1])), ramp(along, shape, 1));
  cw_value *distance = absolute(times(subtract(plus(pixels, 0.5), point), 1 / width));
  cw_value *counts = with_number(CW_LESS, distance, filter->radius);
  if (!along.how->reaches_outside)
    counts = both(counts, equal(point, clamp(point, 0, (double)along.before)));
  return (taps){pixels, normalized(where(counts, filter->weight(distance, filter->radius)))};
}

static taps taps_of(stretch along) {
  taps self = along.how->filter == CW_FILTER_BICUBIC ? bicubic_taps(along)
              : along.how->filter == CW_FILTER_AREA  ? area_taps(along)
                                                     : scaled_taps(along);
  self.pixels = cw_cast(clamp(self.pixels, 0, (double)along.before - 1), CW_INT32);
  return self;
}

static cw_value *filtered(stretch along, cw_value *x) {
  taps from = taps_of(along);
  x = weighted(cw_gather(x, from.pixels, along.axis), from.weights, 3 - along.axis);
  return cw_reduce(CW_REDUCE_SUM, x, 2U << along.axis, false);
}

static cw_value *filter_gradient(stretch along, cw_value *x) {
  x = moved_axis(x, along.axis, 0);
  integers shape = shape_of(x);
  taps from = taps_of(along);
  cw_value *terms = weighted(reshaped(x, with_axis(shape, 1, 1)), from.weights, 3);
  shape.at[0] = along.before;
  x = cw_scatter(CW_SCATTER_ADD, filled(along.device, CW_FLOAT32, shape, 0), from.pixels, terms);
  return moved_axis(x, 0, along.axis);
}

/* ---- Both axes ---- */

static cw_value *resized(cw_value *images, const int64_t *size, const cw_resizing *how,
                         bool is_gradient) {
  COMPOSING(images, size, how);
  CHECK(rank_is("the images", shape_of(images), 4) && has_dtype("the images", images, REALS));
  CHECK(is_known("filter", how->filter, CW_FILTER_COUNT));
  REQUIRE(!(how->aligns_corners && how->centers_pixels),
          "aligned corners and centred pixels exclude each other");
  bool is_nearest = how->filter == CW_FILTER_NEAREST, is_wide = how->filter > CW_FILTER_BILINEAR;
  cw_value *x = !is_nearest ? cw_cast(images, CW_FLOAT32) : is_gradient ? widened(images) : images;
  for (int i = 0; i < 2; i++) {
    int axis = is_wide == is_gradient ? 2 - i : 1 + i;
    int64_t own = cw_value_shape(images)[axis], other = size[axis - 1];
    int64_t before = is_gradient ? other : own, after = is_gradient ? own : other;
    REQUIRE(before > 0 && after > 0, "an axis of %jd pixels cannot be resized to %jd", before,
            after);
    REQUIRE(how->filter < CW_FILTER_LANCZOS1 || how->scale[axis - 1] > 0,
            "the scale must be positive, but is %g", how->scale[axis - 1]);
    stretch along = stretch_of(how, images, axis, before, after);
    x = is_gradient ? (is_wide ? filter_gradient : interpolation_gradient)(along, x)
                    : (is_wide ? filtered : interpolated)(along, x);
  }
  return is_nearest ? GIVE_LIKE(images, x) : GIVE(x);
}

cw_value *cw_resize(cw_value *images, const int64_t size[2], const cw_resizing *how) {
  return resized(images, size, how, false);
}

cw_value *cw_resize_gradient(cw_value *gradient, const int64_t size[2], const cw_resizing *how) {
  return resized(gradient, size, how, true);
}

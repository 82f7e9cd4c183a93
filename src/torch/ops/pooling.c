/* Pooling and resizing, over the last 1 to 3 axes, which the variant counts. A gradient's arguments
 * are those of its op, and then the gradient. */
#include "../op.h"

enum { SPATIAL = 3, BACKWARD = 4, IS_EXACT = 8, IS_LINEAR = 16 };

/* An argument as (batch, spatial..., channels), with a batch of one if it has none. */
static cw_value *images_at(op_call *call, int at, uint32_t dtypes) {
  cw_value *x = input_in(call, at, dtypes);
  int spatial = variant(call) & SPATIAL, rank = cw_value_rank(x);
  REQUIRE(rank == spatial + 1 || rank == spatial + 2);
  REQUIRE(volume(shape_of(x), rank - spatial - 1, rank) > 0);
  order by = channels_last(spatial + 2);
  return valid(call, arranged(x, &by));
}

/* With the rank and the format of the first argument. */
static void give_images(op_call *call, cw_value *images) {
  order by = channels_last(cw_value_rank(valid(call, images)));
  cw_value *x = restored(images, &by);
  if (call->at[0].layout.rank == by.rank) {
    give_strided(call, x, format_of(&call->at[0]));
  } else {
    give(call, reshaped(x, without_axis(shape_of(x), 0)));
  }
}

/* ---- Windows ---- */

enum { SIZE = 1, STRIDE, PADDING, CEILING, DILATION, COUNTS_PADDING, DIVISOR, GRADIENT };

/* In ceiling mode, the last window may hang over, if it starts before the padding. */
static cw_window window_of(op_call *call, cw_value *x, integers *positions) {
  cw_window window = {.spatial = variant(call) & SPATIAL};
  integers size = list_of(call, SIZE, window.spatial),
           padding = list_of(call, PADDING, window.spatial);
  integers stride = list(call, STRIDE).count ? list_of(call, STRIDE, window.spatial) : size;
  integers dilation =
      given(call, DILATION) ? list_of(call, DILATION, window.spatial) : SHAPE(1, 1, 1);
  *positions = shape_of(x);
  for (int i = 0; i < window.spatial; i++) {
    int64_t step = stride.at[i], margin = padding.at[i], length = cw_value_shape(x)[1 + i];
    REQUIRE(size.at[i] > 0 && step > 0 && dilation.at[i] > 0 && margin >= 0);
    int64_t reach = dilation.at[i] * (size.at[i] - 1) + 1;
    int64_t room = length + 2 * margin - reach + (flag(call, CEILING) ? step - 1 : 0);
    REQUIRE(margin <= size.at[i] / 2 && room >= 0);
    int64_t last = room / step - (flag(call, CEILING) && room / step * step >= length + margin);
    int64_t over = last * step + reach - length - margin;
    positions->at[1 + i] = last + 1;
    window.size[i] = size.at[i];
    window.stride[i] = step;
    window.dilation[i] = dilation.at[i];
    window.before[i] = margin;
    window.after[i] = over > 0 ? over : 0;
  }
  return window;
}

/* The places are only computed if they are read: the gradient finds the winners again. */
static void pool_largest(op_call *call) {
  cw_value *x = images_at(call, 0, FLOATS);
  integers shape;
  cw_window window = window_of(call, x, &shape);
  if (variant(call) & BACKWARD) {
    give_images(call,
                cw_pool_gradient(CW_REDUCE_MAX, x, images_at(call, GRADIENT, FLOATS), &window));
    return;
  }
  give_images(call, cw_pool(CW_REDUCE_MAX, x, &window));
  shape = shape_of(x);
  shape.at[0] = shape.at[shape.count - 1] = 1;
  cw_value *places =
      reshaped(cw_iota(call->device, CW_INT64, volume(shape, 0, shape.count)), shape);
  cw_value *is_winner =
      cw_window_winners(cw_windows(x, &window, cw_scalar_like(x, -INFINITY)), &window);
  uint32_t window_axes = ((1U << window.spatial) - 1) << (1 + window.spatial);
  give_images(call, cw_reduce(CW_REDUCE_SUM, where(is_winner, cw_windows(places, &window, NULL)),
                              window_axes, false));
}

static cw_value *divisors(op_call *call, cw_value *x, const cw_window *window, integers shape) {
  if (given(call, DIVISOR)) {
    REQUIRE(integer(call, DIVISOR) != 0);
    return cw_scalar_like(x, real(call, DIVISOR));
  }
  cw_value *counts = cw_scalar_like(x, 1);
  for (int i = 0; i < window->spatial; i++) {
    int64_t counted = flag(call, COUNTS_PADDING) ? window->before[i] : 0;
    double size = (double)window->size[i], end = (double)(cw_value_shape(x)[1 + i] + counted);
    if (window->before[i] <= counted && window->after[i] <= counted) {
      counts = times(counts, size);
      continue;
    }
    cw_value *start = times(positions(on(x), dtype_of(x), shape, 1 + i), (double)window->stride[i]);
    start = plus(start, (double)-window->before[i]);
    counts = multiply(counts, subtract(with_number(CW_MINIMUM, plus(start, size), end),
                                       with_number(CW_MAXIMUM, start, (double)-counted)));
  }
  return counts;
}

static void pool_mean(op_call *call) {
  cw_value *x = images_at(call, 0, FLOATS), *wide = widened(x), *result = NULL;
  integers shape;
  cw_window window = window_of(call, x, &shape);
  cw_value *counts = divisors(call, valid(call, wide), &window, shape);
  if (variant(call) & BACKWARD) {
    cw_value *shares = divide(widened(images_at(call, GRADIENT, FLOATS)), counts);
    result = cw_pool_gradient(CW_REDUCE_SUM, wide, shares, &window);
  } else {
    result = divide(cw_pool(CW_REDUCE_SUM, wide, &window), counts);
  }
  give_images(call, cw_cast(result, dtype_of(x)));
}

/* ---- Adaptive means ---- */

/* Along an axis, part p of `parts` covers p * length / parts to (p + 1) * length / parts, rounded
 * outwards. This takes the parts' means, or for the gradient spreads them. */
static cw_value *adapted(cw_value *x, int axis, int64_t length, int64_t parts, bool is_backward) {
  integers shape = shape_of(x), grid = with_axis(shape, axis, parts);
  grid.at[axis + 1] = length;
  cw_value *part = positions(on(x), CW_INT64, grid, axis);
  cw_value *place = positions(on(x), CW_INT64, grid, axis + 1);
  cw_value *start = with_number(CW_FLOOR_DIVIDE, times(part, (double)length), (double)parts);
  cw_value *end = plus(times(plus(part, 1), (double)length), (double)parts - 1);
  end = with_number(CW_FLOOR_DIVIDE, end, (double)parts);
  cw_value *terms = reshaped(x, with_axis(shape, axis + is_backward, 1));
  terms = divide(terms, cw_cast(subtract(end, start), dtype_of(x)));
  terms = where(both(cw_binary(CW_LESS_EQUAL, start, place), less(place, end)), terms);
  return cw_reduce(CW_REDUCE_SUM, terms, 1U << (axis + !is_backward), false);
}

static void pool_adaptively(op_call *call) {
  cw_value *x = images_at(call, 0, FLOATS);
  bool is_backward = variant(call) & BACKWARD, divides = true;
  cw_value *y = is_backward ? images_at(call, 1, FLOATS) : x;
  cw_window window = {.spatial = variant(call) & SPATIAL};
  integers parts = is_backward ? without_axis(shape_of(y), 0) : list_of(call, 1, window.spatial);
  for (int i = 0; i < window.spatial; i++) {
    REQUIRE(parts.at[i] > 0);
    divides &= cw_value_shape(x)[1 + i] % parts.at[i] == 0;
    window.size[i] = window.stride[i] = cw_value_shape(x)[1 + i] / parts.at[i];
    window.dilation[i] = 1;
  }
  if (divides) {
    y = is_backward ? cw_pool_gradient(CW_REDUCE_MEAN, x, y, &window)
                    : cw_pool(CW_REDUCE_MEAN, x, &window);
  }
  for (int i = 0; !divides && i < window.spatial; i++)
    y = adapted(valid(call, widened(y)), 1 + i, cw_value_shape(x)[1 + i], parts.at[i], is_backward);
  give_images(call, cw_cast(y, dtype_of(x)));
}

/* ---- Resizing ---- */

enum { OUTPUT_SIZE = 1, INPUT_SIZE, ALIGNS, SCALES };

/* Positions follow the two sizes, so a scale that differs from their ratio is declined. */
static void resize(op_call *call) {
  int spatial = variant(call) & SPATIAL;
  bool is_linear = variant(call) & IS_LINEAR, is_backward = variant(call) & BACKWARD;
  cw_value *x = images_at(call, 0, is_linear ? FLOATS & ~DTYPE(CW_FLOAT64) : FLOATS);
  integers shape = shape_of(x), after = list(call, OUTPUT_SIZE);
  integers before = is_backward ? list(call, INPUT_SIZE) : joined(SHAPE(0), shape);
  REQUIRE(call->at[0].layout.rank == spatial + 2 && after.count == spatial &&
          before.count >= spatial + 2);
  before = part_of(before, 2, 2 + spatial);
  cw_resizing how = {is_linear ? CW_FILTER_BILINEAR : CW_FILTER_NEAREST, flag(call, ALIGNS)};
  how.centers_pixels = is_linear ? !how.aligns_corners : variant(call) & IS_EXACT;
  for (int i = 0; i < spatial; i++) {
    double ratio = (double)after.at[i] / (double)before.at[i];
    REQUIRE(how.aligns_corners || real_or(call, SCALES + i, ratio) == ratio);
  }
  integers size = is_backward ? before : after;
  if (spatial == 1) {
    x = reshaped(x, with_axis(shape, 1, 1));
    size = with_axis(size, 0, 1);
  }
  cw_value *y =
      cw_cast((is_backward ? cw_resize_gradient : cw_resize)(x, size.at, &how), dtype_of(x));
  give_images(call, spatial == 1 ? reshaped(y, without_axis(shape_of(y), 1)) : y);
}

#define WINDOW                                                                                     \
  "self kernel_size stride padding ceil_mode dilation count_include_pad divisor_override "         \
  "grad_output indices"
#define SIZES "self|grad_output output_size input_size align_corners scales|scales_h scales_w"
#define WITH_GRADIENT(name, arguments, function, variant)                                          \
  {name, arguments, function, variant}, {                                                          \
    name "_backward", arguments, function, (variant) | BACKWARD                                    \
  }

const op_row pooling_ops[] = {
    WITH_GRADIENT("max_pool2d_with_indices", WINDOW, pool_largest, 2),
    WITH_GRADIENT("max_pool3d_with_indices", WINDOW, pool_largest, 3),
    WITH_GRADIENT("avg_pool2d", WINDOW, pool_mean, 2),
    WITH_GRADIENT("avg_pool3d", WINDOW, pool_mean, 3),
    WITH_GRADIENT("_adaptive_avg_pool2d", "self output_size|grad_output", pool_adaptively, 2),
    WITH_GRADIENT("_adaptive_avg_pool3d", "self output_size|grad_output", pool_adaptively, 3),
    WITH_GRADIENT("upsample_nearest1d", SIZES, resize, 1),
    WITH_GRADIENT("upsample_nearest2d", SIZES, resize, 2),
    WITH_GRADIENT("_upsample_nearest_exact1d", SIZES, resize, 1 | IS_EXACT),
    WITH_GRADIENT("_upsample_nearest_exact2d", SIZES, resize, 2 | IS_EXACT),
    WITH_GRADIENT("upsample_linear1d", SIZES, resize, 1 | IS_LINEAR),
    WITH_GRADIENT("upsample_bilinear2d", SIZES, resize, 2 | IS_LINEAR),
    {NULL}};

/* Pooling and patches, over the last 1 to 3 axes. A gradient's arguments are those of its op, and
 * then the gradient. */
#include "../op.h"

cw_value *images_at(op_call *call, int at, uint32_t dtypes) {
  cw_value *x = input_in(call, at, dtypes);
  int spatial = variant(call) & SPATIAL, rank = cw_value_rank(x);
  REQUIRE(rank == spatial + 1 || rank == spatial + 2);
  REQUIRE(volume(shape_of(x), rank - spatial - 1, rank) > 0);
  order by = channels_last(spatial + 2);
  return valid(call, arranged(x, &by));
}

void give_images(op_call *call, cw_value *images) {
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

static cw_value *lowest_like(cw_value *x) {
  int bits = 8 * (int)cw_dtype_size(dtype_of(x));
  return cw_scalar_like(x, holds(x, FLOATS)            ? -INFINITY
                           : holds(x, SIGNED_INTEGERS) ? -ldexp(1, bits - 1)
                                                       : 0);
}

/* Flat places within one channel of one image. */
static cw_value *places_in(cw_value *images) {
  integers shape = shape_of(images);
  shape.at[0] = shape.at[shape.count - 1] = 1;
  return reshaped(cw_iota(on(images), CW_INT64, volume(shape, 0, shape.count)), shape);
}

/* The places are only computed if they are read: the gradient finds the winners again. */
static void pool_largest(op_call *call) {
  cw_value *x = images_at(call, 0, REALS);
  integers shape;
  cw_window window = window_of(call, x, &shape);
  if (variant(call) & BACKWARD) {
    give_images(call,
                cw_pool_gradient(CW_REDUCE_MAX, x, images_at(call, GRADIENT, FLOATS), &window));
    return;
  }
  give_images(call, cw_pool(CW_REDUCE_MAX, x, &window));
  cw_value *places = places_in(x);
  cw_value *is_winner = cw_window_winners(cw_windows(x, &window, lowest_like(x)), &window);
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

/* Part p of `parts` covers p * length / parts to (p + 1) * length / parts, rounded outwards. */
static void part_ends(cw_value *part, int64_t length, int64_t parts, cw_value *ends[2]) {
  ends[0] = times(part, (double)length);
  ends[1] = plus(ends[0], (double)(length + parts - 1));
  for (int i = 0; i < 2; i++) ends[i] = with_number(CW_FLOOR_DIVIDE, ends[i], (double)parts);
}

/* Takes the means of an axis's parts, or for the gradient spreads them. */
static cw_value *adapted(cw_value *x, int axis, int64_t length, int64_t parts, bool is_backward) {
  integers shape = shape_of(x), grid = with_axis(shape, axis, parts);
  grid.at[axis + 1] = length;
  cw_value *place = positions(on(x), CW_INT64, grid, axis + 1), *ends[2];
  part_ends(positions(on(x), CW_INT64, grid, axis), length, parts, ends);
  cw_value *terms = reshaped(x, with_axis(shape, axis + is_backward, 1));
  terms = divide(terms, cw_cast(subtract(ends[1], ends[0]), dtype_of(x)));
  terms = where(both(cw_binary(CW_LESS_EQUAL, ends[0], place), less(place, ends[1])), terms);
  return cw_reduce(CW_REDUCE_SUM, terms, 1U << (axis + !is_backward), false);
}

static void pool_adaptively(op_call *call) {
  cw_value *x = images_at(call, 0, FLOATS);
  bool is_backward = variant(call) & BACKWARD, divides = true;
  cw_value *y = is_backward ? images_at(call, 1, FLOATS) : x;
  cw_window window = {.spatial = variant(call) & SPATIAL};
  integers parts = is_backward ? without_axis(shape_of(y), 0) : list(call, 1);
  REQUIRE(parts.count == window.spatial + is_backward);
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

/* ---- Maxima of uneven windows, one axis at a time ---- */

/* The images, and the flat places that their elements came from. */
typedef struct {
  cw_value *values, *places;
} maxima;

static maxima maxima_of(cw_value *x) { return (maxima){x, broadcast(places_in(x), shape_of(x))}; }

/* `picks` lists the positions of each window along an axis, as (windows, size). */
static void keep_largest(op_call *call, maxima *self, int axis, cw_value *picks) {
  cw_value *values = valid(call, cw_gather(self->values, picks, axis));
  cw_value *winner = cw_reduce(CW_REDUCE_ARGMAX, values, 2U << axis, true);
  cw_value *is_winner =
      equal(winner, positions(call->device, CW_INT64, shape_of(values), axis + 1));
  self->values = cw_reduce(CW_REDUCE_MAX, values, 2U << axis, false);
  self->places = cw_reduce(CW_REDUCE_SUM, where(is_winner, cw_gather(self->places, picks, axis)),
                           2U << axis, false);
}

/* The parts are those of `adapted`. A short one repeats its last element. */
static void pool_largest_adaptively(op_call *call) {
  maxima self = maxima_of(images_at(call, 0, FLOATS));
  integers counts = list(call, 1);
  REQUIRE(counts.count == variant(call));
  for (int axis = counts.count; axis > 0; axis--) {
    int64_t parts = counts.at[axis - 1], length = size_of(call, self.values, axis);
    REQUIRE(parts > 0);
    integers grid = SHAPE(parts, length / parts + (length % parts ? 2 : 0));
    cw_value *ends[2];
    part_ends(positions(call->device, CW_INT64, grid, 0), length, parts, ends);
    cw_value *picks = add(ends[0], positions(call->device, CW_INT64, grid, 1));
    keep_largest(call, &self, axis, minimum(picks, plus(ends[1], -1)));
  }
  give_images(call, self.values);
  give_images(call, self.places);
}

/* Adds each of the second argument to the place in its plane that the third names. */
static void spread_to_places(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS), *gradient = input_like(call, 1, x);
  cw_value *places = input_in(call, 2, DTYPE(CW_INT64));
  integers shape = shape_of(x), grid = shape_of(gradient);
  int others = shape.count - variant(call);
  REQUIRE(others > 0 && same_shape(grid, shape_of(places)) && grid.count == shape.count &&
          same_shape(part_of(grid, 0, others), part_of(shape, 0, others)));
  cw_value *planes = cw_iota(call->device, CW_INT64, volume(shape, 0, others));
  planes = trailed(reshaped(planes, part_of(shape, 0, others)), variant(call));
  places = flat_index(planes, places, volume(shape, others, shape.count));
  give(call,
       reshaped(cw_combine_segments(CW_SEGMENT_SUM, gradient, places, cw_value_count(x), true),
                shape));
}

/* ---- Patches as columns, and back ---- */

static cw_window patches_of(op_call *call, cw_value *images, integers *grid) {
  cw_window window = {.spatial = 2};
  integers size = list(call, SIZE), stride = list(call, STRIDE), padding = list(call, PADDING),
           dilation = list(call, DILATION);
  REQUIRE(size.count == 2 && stride.count == 2 && padding.count == 2 && dilation.count == 2);
  for (int i = 0; i < 2; i++) {
    window.size[i] = size.at[i];
    window.stride[i] = stride.at[i];
    window.dilation[i] = dilation.at[i];
    window.before[i] = window.after[i] = padding.at[i];
  }
  *grid = shape_of(valid(call, cw_windows(images, &window, NULL)));
  REQUIRE(volume(*grid, 1, grid->count) > 0);
  return window;
}

static void to_columns(op_call *call) {
  cw_value *x = images_at(call, 0, BOOLEANS | INEXACT);
  integers grid;
  cw_window window = patches_of(call, x, &grid);
  integers shape = SHAPE(grid.at[0], volume(grid, 3, 6), volume(grid, 1, 3));
  give(call, reshaped(permuted(cw_windows(x, &window, NULL), SHAPE(0, 5, 3, 4, 1, 2)),
                      part_of(shape, 4 - call->at[0].layout.rank, 3)));
}

static void from_columns(op_call *call) {
  cw_value *x = input_in(call, 0, INEXACT);
  integers size = list(call, SIZE), plane = list(call, CEILING), grid;
  int rank = cw_value_rank(x);
  REQUIRE((rank == 2 || rank == 3) && size.count == 2 && plane.count == 2 &&
          volume(size, 0, 2) > 0);
  integers shape = SHAPE(rank == 3 ? size_of(call, x, 0) : 1, plane.at[0], plane.at[1],
                         size_of(call, x, -2) / volume(size, 0, 2));
  cw_window window = patches_of(call, filled(call->device, dtype_of(x), shape, 0), &grid);
  REQUIRE(size_of(call, x, -1) == volume(grid, 1, 3) && size_of(call, x, -2) == volume(grid, 3, 6));
  x = reshaped(x, joined(joined(SHAPE(grid.at[0], grid.at[5]), size), part_of(grid, 1, 3)));
  x = cw_fold_windows(permuted(x, SHAPE(0, 4, 5, 2, 3, 1)), shape.at, &window);
  x = permuted(x, SHAPE(0, 3, 1, 2));
  give(call, reshaped(x, part_of(shape_of(x), 3 - rank, 4)));
}

#define PATCHES "self kernel_size stride padding output_size dilation"
#define SPREADING "self grad_output indices kernel_size output_size"
#define WINDOW                                                                                     \
  "self kernel_size stride padding ceil_mode dilation count_include_pad divisor_override "         \
  "grad_output indices"

const op_row pooling_ops[] = {
    WITH_GRADIENT("max_pool2d_with_indices", WINDOW, pool_largest, 2),
    WITH_GRADIENT("max_pool3d_with_indices", WINDOW, pool_largest, 3),
    WITH_GRADIENT("avg_pool2d", WINDOW, pool_mean, 2),
    WITH_GRADIENT("avg_pool3d", WINDOW, pool_mean, 3),
    WITH_GRADIENT("_adaptive_avg_pool2d", "self output_size|grad_output", pool_adaptively, 2),
    WITH_GRADIENT("_adaptive_avg_pool3d", "self output_size|grad_output", pool_adaptively, 3),
    {"adaptive_avg_pool2d.out", "self output_size", pool_adaptively, 2},
    {"adaptive_avg_pool3d.out", "self output_size", pool_adaptively, 3},
    {"adaptive_max_pool2d", "self output_size", pool_largest_adaptively, 2},
    {"adaptive_max_pool3d", "self output_size", pool_largest_adaptively, 3},
    {"adaptive_max_pool2d_backward fractional_max_pool2d_backward", SPREADING, spread_to_places, 2},
    {"adaptive_max_pool3d_backward fractional_max_pool3d_backward", SPREADING, spread_to_places, 3},
    {"im2col", PATCHES, to_columns, 2},
    {"col2im", PATCHES, from_columns},
    {NULL}};

/* Gathers and scatters by several indices, and rows combined by an id. */
#include <float.h>
#include <math.h>

#include "ops/composing.h"

/* As a scatter, it shares the sort of the ids with the one that combines their rows. */
static cw_value *counts_of(cw_value *ids, int64_t count) {
  return cw_scatter(CW_SCATTER_ADD, filled(on(ids), CW_INT32, SHAPE(count), 0), ids,
                    cw_scalar(on(ids), CW_INT32, 1));
}

cw_value *cw_gather_batched(cw_value *x, cw_value *indices, int axis, int batch_axes) {
  COMPOSING(x, indices);
  integers shape = shape_of(x), picks = shape_of(indices);
  CHECK(has_axis(x, axis) && has_dtype("the indices", indices, INTEGERS));
  REQUIRE(batch_axes >= 0 && batch_axes <= picks.count && batch_axes <= axis,
          "%d batch axes are out of range for axis %d and indices of shape %s", batch_axes, axis,
          shape_text(picks));
  if (batch_axes == 0) return GIVE(cw_gather(x, indices, axis));
  CHECK(
      shape_is("the indices' batch", part_of(picks, 0, batch_axes), part_of(shape, 0, batch_axes)));
  /* Every row before `axis` gets its own copy of its batch's indices, into one long axis. */
  int64_t batches = volume(shape, 0, batch_axes), between = volume(shape, batch_axes, axis);
  cw_value *rows =
      reshaped(cw_iota(on(x), CW_INT64, batches * between), SHAPE(batches, between, 1));
  indices = reshaped(indices, SHAPE(batches, 1, volume(picks, batch_axes, picks.count)));
  x = reshaped(x, SHAPE(volume(shape, 0, axis + 1), volume(shape, axis + 1, shape.count)));
  integers result = joined(part_of(shape, 0, axis), part_of(picks, batch_axes, picks.count));
  return GIVE(reshaped(cw_gather(x, flat_index(rows, indices, shape.at[axis]), 0),
                       joined(result, part_of(shape, axis + 1, shape.count))));
}

/* Joins the axes of `*x` that the points name in one, and gives the points' indices into that. */
static cw_value *flatten(cw_value **x, cw_value *points) {
  integers shape = shape_of(*x), given = shape_of(points);
  int last = given.count - 1;
  REQUIRE(last >= 0 && given.at[last] <= shape.count,
          "indices of shape %s cannot index the shape %s", shape_text(given), shape_text(shape));
  CHECK(has_dtype("the indices", points, INTEGERS));
  int depth = (int)given.at[last];
  given.count--;
  cw_value *indices = filled(on(points), CW_INT64, given, 0);
  for (int axis = 0; axis < depth; axis++)
    indices = flat_index(indices, reshaped(sliced(points, last, axis, 1), given), shape.at[axis]);
  *x = reshaped(*x, joined(SHAPE(volume(shape, 0, depth)), part_of(shape, depth, shape.count)));
  return *x ? indices : NULL;
}

cw_value *cw_gather_at(cw_value *x, cw_value *points) {
  COMPOSING(x, points);
  cw_value *indices = flatten(&x, points);
  return GIVE(cw_gather(x, indices, 0));
}

cw_value *cw_scatter_at(cw_scatter_mode mode, cw_value *base, cw_value *points, cw_value *updates) {
  COMPOSING(base, points, updates);
  cw_value *rows = base, *indices = flatten(&rows, points);
  CHECK(indices && shape_is("the updates", shape_of(updates),
                            joined(shape_of(indices), without_axis(shape_of(rows), 0))));
  return GIVE(reshaped(cw_scatter(mode, rows, indices, updates), shape_of(base)));
}

/* ---- Segments ---- */

static double largest(cw_dtype dtype) {
  switch (dtype) {
  case CW_FLOAT16: return 65504;
  case CW_BFLOAT16: return 0x1.FEp127;
  case CW_FLOAT32: return FLT_MAX;
  default: return DBL_MAX; /* which an integer scalar takes as its dtype's limit */
  }
}

static cw_value *averaged(cw_segment_mode mode, cw_value *x, cw_value *ids) {
  if (!x || mode < CW_SEGMENT_MEAN) return x;
  cw_value *counts = with_number(CW_MAXIMUM, counts_of(ids, cw_value_shape(x)[0]), 1);
  cw_value *divisor = trailed(cw_cast(counts, dtype_of(x)), cw_value_rank(x) - 1);
  if (mode == CW_SEGMENT_ROOT_MEAN) divisor = cw_unary(CW_SQRT, divisor);
  return cw_binary(holds(x, INTEGERS) ? CW_TRUNCATE_DIVIDE : CW_DIVIDE, x, divisor);
}

cw_value *cw_combine_segments(cw_segment_mode mode, cw_value *rows, cw_value *ids, int64_t count,
                              bool are_empty_zero) {
  COMPOSING(rows, ids);
  integers shape = shape_of(rows), given = shape_of(ids);
  CHECK(is_known("segment mode", mode, CW_SEGMENT_MODE_COUNT));
  REQUIRE(given.count <= shape.count && same_shape(given, part_of(shape, 0, given.count)),
          "the data's shape %s does not start with the segment ids' %s", shape_text(shape),
          shape_text(given));
  REQUIRE(count >= 0, "the number of segments, %jd, is negative", count);
  static const cw_scatter_mode modes[] = {CW_SCATTER_ADD, CW_SCATTER_MULTIPLY, CW_SCATTER_MAX,
                                          CW_SCATTER_MIN, CW_SCATTER_ADD,      CW_SCATTER_ADD};
  double limit = are_empty_zero ? INFINITY : largest(dtype_of(rows));
  double starts[CW_SEGMENT_MODE_COUNT] = {0, 1, -limit, limit};
  cw_value *wide = widened(rows);
  integers result = joined(SHAPE(count), part_of(shape, given.count, shape.count));
  cw_value *totals =
      cw_scatter(modes[mode], filled(on(rows), dtype_of(wide), result, starts[mode]), ids, wide);
  if (totals && are_empty_zero && (mode == CW_SEGMENT_MAX || mode == CW_SEGMENT_MIN))
    totals = where(trailed(counts_of(ids, count), result.count - 1), totals);
  return GIVE_LIKE(rows, averaged(mode, totals, ids));
}

cw_value *cw_segments_gradient(cw_segment_mode mode, cw_value *gradient, cw_value *ids) {
  COMPOSING(gradient, ids);
  REQUIRE(mode == CW_SEGMENT_SUM || mode == CW_SEGMENT_MEAN || mode == CW_SEGMENT_ROOT_MEAN,
          "only sums and means of segments have this gradient");
  CHECK(rank_is_at_least("the gradient", shape_of(gradient), 1));
  return GIVE_LIKE(gradient, cw_gather(averaged(mode, widened(gradient), ids), ids, 0));
}

/* Compositions that extend or repeat axes, or move blocks between space and depth. */
#include <math.h>

#include "ops/composing.h"

static bool are_widths(int64_t before, int64_t after) {
  return (fabs((double)before) < 0x1p48 && fabs((double)after) < 0x1p48) ||
         refused("widths of %jd and %jd are too large", before, after);
}

cw_value *cw_extend(cw_value *x, int axis, int64_t before, int64_t after, cw_border border) {
  COMPOSING(x);
  CHECK(has_axis(x, axis) && is_known("border", border, CW_BORDER_CONSTANT) &&
        are_widths(before, after));
  int64_t size = cw_value_shape(x)[axis], edge = border == CW_BORDER_REFLECT && size > 1;
  REQUIRE(size > 0 && before + size + after >= 0,
          "an axis of %jd cannot be extended by %jd and %jd", size, before, after);
  cw_value *place = plus(cw_iota(on(x), CW_INT64, before + size + after), (double)-before);
  if (border == CW_BORDER_EDGE) {
    place = clamp(place, 0, (double)size - 1);
  } else if (border == CW_BORDER_WRAP && before <= size && after <= 0) {
    place = cw_select(with_number(CW_LESS, place, 0), plus(place, (double)size), place);
  } else if (border == CW_BORDER_WRAP) {
    place = with_number(CW_REMAINDER, place, (double)size);
  } else {
    /* One mirror image at each end needs no division. */
    place = before <= size - edge && after <= size - edge
                ? maximum(place, plus(negative(place), (double)edge - 1))
                : with_number(CW_REMAINDER, place, (double)(2 * (size - edge)));
    place = minimum(place, plus(negative(place), (double)(2 * size - 1 - edge)));
  }
  return GIVE(cw_gather(x, place, axis));
}

cw_value *cw_mirror_gradient(cw_value *gradient, int axis, int64_t before, int64_t after,
                             cw_border border) {
  COMPOSING(gradient);
  CHECK(has_axis(gradient, axis) && are_widths(before, after));
  int64_t size = cw_value_shape(gradient)[axis] - before - after,
          edge = border == CW_BORDER_REFLECT;
  REQUIRE((edge || border == CW_BORDER_SYMMETRIC) && before <= size - edge && after <= size - edge,
          "an axis of %jd has no one mirror image for paddings of %jd and %jd", size, before,
          after);
  cw_value *x = widened(gradient);
  cw_value *head = reversed(sliced(x, axis, 0, before), axis);
  cw_value *tail = reversed(sliced(x, axis, before + size, after), axis);
  cw_value *ends = add(padded(head, axis, edge, size - edge - before, NULL),
                       padded(tail, axis, size - edge - after, edge, NULL));
  return GIVE_LIKE(gradient, add(sliced(x, axis, before, size), ends));
}

/* Each repeated axis gets a new one before it to broadcast along, unless its size is 1. Those for
 * which there is no room are gathered. */
cw_value *cw_tile(cw_value *x, const int64_t *multiples) {
  COMPOSING(x, multiples);
  integers shape = shape_of(x), source = {0}, spread = {0};
  for (int axis = 0; axis < shape.count; axis++) {
    int64_t size = shape.at[axis], count = multiples[axis];
    REQUIRE(count >= 0 && (double)count * (double)size < 0x1p62,
            "an axis of %jd cannot be repeated %jd times", size, count);
    shape.at[axis] *= count;
    if (count != 1 && size > 1 && source.count + shape.count - axis >= CW_MAX_RANK) {
      x = count ? cw_extend(x, axis, 0, shape.at[axis] - size, CW_BORDER_WRAP)
                : sliced(x, axis, 0, 0);
      size = shape.at[axis];
    }
    bool splits = size != shape.at[axis] && size != 1;
    source = joined(source, splits ? SHAPE(1, size) : SHAPE(size));
    spread = joined(spread, splits ? SHAPE(count, size) : SHAPE(shape.at[axis]));
  }
  return GIVE(reshaped(broadcast(reshaped(x, source), spread), shape));
}

static cw_value *shuffled(cw_value *x, integers split, integers result) {
  return reshaped(permuted(reshaped(x, split), SHAPE(0, 2, 1, 3)), result);
}

cw_value *cw_space_to_depth(cw_value *images, int64_t block) {
  COMPOSING(images);
  CHECK(rank_is("the images", shape_of(images), 4));
  const int64_t *size = cw_value_shape(images);
  REQUIRE(block > 0 && block <= INT32_MAX && size[1] % block == 0 && size[2] % block == 0,
          "an image of %jd by %jd does not divide into blocks of %jd", size[1], size[2], block);
  int64_t rows = size[1] / block, columns = size[2] / block,
          depth = volume(SHAPE(block, block, size[3]), 0, 3);
  return GIVE(shuffled(images, SHAPE(size[0] * rows, block, columns, depth / block),
                       SHAPE(size[0], rows, columns, depth)));
}

cw_value *cw_depth_to_space(cw_value *images, int64_t block) {
  COMPOSING(images);
  CHECK(rank_is("the images", shape_of(images), 4));
  const int64_t *size = cw_value_shape(images);
  REQUIRE(block > 0 && block <= INT32_MAX && size[3] % (block * block) == 0,
          "%jd channels do not divide into blocks of %jd by %jd", size[3], block, block);
  int64_t depth = size[3] / block / block;
  return GIVE(shuffled(images, SHAPE(size[0] * size[1], size[2], block, block * depth),
                       SHAPE(size[0], size[1] * block, size[2] * block, depth)));
}

/* Images sampled at computed points: projective transforms, and boxes cropped to a size. Points
 * come in tensors that broadcast to (results, rows, columns). */
#include "ops/composing.h"

static cw_value *floored(cw_value *x) { return cw_unary(CW_FLOOR, x); }

/* Halves go away from zero. */
static cw_value *rounded(cw_value *x) {
  cw_value *nearly_half = cw_scalar_like(x, 0x1.FFFFFEp-2);
  return cw_unary(CW_TRUNC, add(x, cw_binary(CW_COPYSIGN, nearly_half, x)));
}

/* The number of a pixel among all the images', or -1 if it is outside. */
static cw_value *pixel_at(integers images, cw_value *image, cw_value *y, cw_value *x) {
  cw_value *row =
      flat_index(cw_cast(image, CW_INT64), clamp(y, -1, (double)images.at[1]), images.at[1]);
  cw_value *pixel = flat_index(row, clamp(x, -1, (double)images.at[2]), images.at[2]);
  return with_number(CW_MAXIMUM, pixel, -1);
}

static cw_value *over_channels(cw_value *x) { return trailed(x, 1); }

static cw_value *picked(cw_value *images, cw_value *pixels) {
  integers shape = shape_of(images);
  return cw_gather(reshaped(images, SHAPE(volume(shape, 0, 3), shape.at[3])), pixels, 0);
}

static cw_value *column_of(cw_value *table, int column) {
  return reshaped(sliced(table, 1, column, 1), SHAPE(cw_value_shape(table)[0], 1, 1));
}

static bool is_size(const int64_t *size) {
  return (size[0] > 0 && size[1] > 0) ||
         refused("the size must be two positive numbers, but is [%jd,%jd]", size[0], size[1]);
}

/* ---- Projective transforms ---- */

static cw_value *whole_times(cw_value *x, double period) {
  return cw_unary(CW_TRUNC, with_number(CW_DIVIDE, absolute(x), period));
}

/* Brings a coordinate inside an axis as the border says, with TensorFlow's arithmetic at edges. */
static cw_value *folded(cw_value *x, int64_t pixels, cw_border border) {
  double size = (double)pixels;
  if (border == CW_BORDER_CONSTANT) return x;
  cw_value *low = x, *high = x;
  if (pixels > 1 && border == CW_BORDER_SYMMETRIC) {
    cw_value *periods = times(whole_times(x, 2 * size), 2 * size);
    low = add(x, periods);
    low = cw_select(with_number(CW_LESS, low, -size), plus(low, 2 * size), plus(negative(low), -1));
    high = subtract(x, periods);
    high = cw_select(with_number(CW_LESS, high, size), high, plus(negative(high), 2 * size - 1));
  } else if (pixels > 1 && border == CW_BORDER_WRAP) {
    low = add(x, times(plus(whole_times(x, size - 1), 1), size));
    high = subtract(x, times(whole_times(x, size - 1), size));
  }
  x = cw_select(with_number(CW_LESS, x, 0), low,
                cw_select(with_number(CW_GREATER, x, size - 1), high, x));
  return clamp(x, 0, size - 1);
}

static cw_value *sampled(cw_value *images, cw_value *y, cw_value *x, cw_value *fill) {
  integers shape = shape_of(images);
  cw_value *pixel = pixel_at(shape, positions(on(images), CW_INT64, part_of(shape, 0, 3), 0), y, x);
  return cw_select(over_channels(with_number(CW_LESS, pixel, 0)), fill, picked(images, pixel));
}

static cw_value *blended(cw_value *lower, cw_value *upper, cw_value *point) {
  cw_value *below = floored(point);
  return add(multiply(over_channels(subtract(plus(below, 1), point)), cw_cast(lower, CW_FLOAT32)),
             multiply(over_channels(subtract(point, below)), cw_cast(upper, CW_FLOAT32)));
}

cw_value *cw_transform_images(cw_value *images, cw_value *matrices, const int64_t size[2],
                              bool is_nearest, cw_border border, cw_value *fill) {
  COMPOSING(images, matrices, size, fill);
  integers shape = shape_of(images), given = shape_of(matrices), grid = SHAPE(size[0], size[1]);
  CHECK(rank_is("the images", shape, 4) && has_dtype("the images", images, REALS) && is_size(size));
  CHECK(same_shape(given, SHAPE(1, 8)) || shape_is("the transforms", given, SHAPE(shape.at[0], 8)));
  CHECK(border == CW_BORDER_CONSTANT || is_known("border", border, CW_BORDER_REFLECT));
  CHECK(rank_is("the fill", shape_of(fill), 0));
  cw_value *terms[3];
  for (int i = 0; i < 3; i++) {
    cw_value *sum =
        add(multiply(column_of(matrices, 3 * i), positions(on(images), CW_FLOAT32, grid, 1)),
            multiply(column_of(matrices, 3 * i + 1), positions(on(images), CW_FLOAT32, grid, 0)));
    terms[i] = i < 2 ? add(sum, column_of(matrices, 3 * i + 2)) : plus(sum, 1);
  }
  cw_value *x = folded(divide(terms[0], terms[2]), shape.at[2], border);
  cw_value *y = folded(divide(terms[1], terms[2]), shape.at[1], border);
  fill = cw_cast(fill, dtype_of(images));
  cw_value *rows[2] = {NULL};
  for (int i = 0; i < 2 && !is_nearest; i++)
    rows[i] = blended(sampled(images, plus(floored(y), i), floored(x), fill),
                      sampled(images, plus(floored(y), i), plus(floored(x), 1), fill), x);
  cw_value *result =
      is_nearest ? sampled(images, rounded(y), rounded(x), fill) : blended(rows[0], rows[1], y);
  return GIVE_LIKE(images,
                   cw_select(over_channels(with_number(CW_EQUAL, terms[2], 0)), fill, result));
}

/* ---- Cropping boxes. Arrays of two are for rows and then columns. ---- */

typedef struct {
  integers images, grid;
  cw_value *image;
  cw_value *ends[2][2]; /* the pixels below and above each point */
  cw_value *share[2];   /* of the one above */
  cw_value *is_inside;
} crop;

static bool find_crop(crop *self, integers images, const cw_boxes *boxes, const int64_t *size) {
  int64_t count = shape_of(boxes->images).at[0];
  if (!GIVEN(boxes->corners, boxes->images) || !rank_is("the images", images, 4) ||
      !rank_is("the boxes' images", shape_of(boxes->images), 1) ||
      !shape_is("the boxes", shape_of(boxes->corners), SHAPE(count, 4)))
    return false;
  cw_device *device = on(boxes->corners);
  *self = (crop){images, SHAPE(count, size[0], size[1]), trailed(boxes->images, 2),
                 .is_inside = cw_scalar(device, CW_BOOL, 1)};
  for (int axis = 0; axis < 2; axis++) {
    double last = (double)images.at[1 + axis] - 1;
    cw_value *from = column_of(boxes->corners, axis), *to = column_of(boxes->corners, 2 + axis);
    cw_value *step =
        with_number(CW_DIVIDE, times(subtract(to, from), last), (double)size[axis] - 1);
    cw_value *along = positions(device, CW_FLOAT32, self->grid, 1 + axis);
    cw_value *point = size[axis] == 1 ? times(add(from, to), last / 2)
                                      : add(times(from, last), multiply(along, step));
    self->is_inside = both(self->is_inside, equal(point, clamp(point, 0, last)));
    self->ends[axis][0] = boxes->is_nearest ? rounded(point) : floored(point);
    self->ends[axis][1] = cw_unary(CW_CEIL, point);
    self->share[axis] = over_channels(subtract(point, floored(point)));
  }
  self->is_inside = over_channels(self->is_inside);
  return true;
}

static cw_value *corner(const crop *self, int row, int column) {
  return pixel_at(self->images, self->image, self->ends[0][row], self->ends[1][column]);
}

static cw_value *at_corner(const crop *self, cw_value *images, int row, int column) {
  return cw_cast(picked(images, corner(self, row, column)), CW_FLOAT32);
}

static cw_value *between(cw_value *a, cw_value *b, cw_value *share) {
  return add(a, multiply(subtract(b, a), share));
}

cw_value *cw_crop(cw_value *images, const cw_boxes *boxes, const int64_t size[2], double outside) {
  COMPOSING(images, boxes, size);
  crop self;
  CHECK(is_size(size) && find_crop(&self, shape_of(images), boxes, size));
  cw_value *result = at_corner(&self, images, 0, 0);
  if (!boxes->is_nearest)
    result = between(
        between(result, at_corner(&self, images, 0, 1), self.share[1]),
        between(at_corner(&self, images, 1, 0), at_corner(&self, images, 1, 1), self.share[1]),
        self.share[0]);
  return GIVE(replaced(cw_unary(CW_LOGICAL_NOT, self.is_inside), outside, result));
}

static bool find_gradient_crop(crop *self, integers images, const cw_boxes *boxes,
                               cw_value *gradient) {
  integers shape = shape_of(gradient);
  return rank_is("the gradient", shape, 4) && find_crop(self, images, boxes, shape.at + 1) &&
         shape_is("the gradient", shape, joined(self->grid, SHAPE(images.at[3])));
}

cw_value *cw_crop_images_gradient(const int64_t shape[4], const cw_boxes *boxes,
                                  cw_value *gradient) {
  COMPOSING(shape, boxes, gradient);
  crop self;
  CHECK(find_gradient_crop(&self, SHAPE(shape[0], shape[1], shape[2], shape[3]), boxes, gradient));
  cw_value *total = filled(on(gradient), CW_FLOAT32, SHAPE(volume(self.images, 0, 3), shape[3]), 0);
  for (int i = 0; i < (boxes->is_nearest ? 1 : 4); i++) {
    int sides[] = {i / 2, i % 2};
    cw_value *part = gradient;
    for (int axis = 0; axis < 2 && !boxes->is_nearest; axis++)
      part = multiply(part, sides[axis] ? self.share[axis] : one_minus(self.share[axis]));
    total = cw_scatter(CW_SCATTER_ADD, total, corner(&self, sides[0], sides[1]),
                       where(self.is_inside, part));
  }
  return GIVE(reshaped(total, self.images));
}

cw_value *cw_crop_corners_gradient(cw_value *images, const cw_boxes *boxes, cw_value *gradient) {
  COMPOSING(images, boxes, gradient);
  REQUIRE(!boxes->is_nearest, "only a bilinear crop has a gradient for its corners");
  crop self;
  CHECK(find_gradient_crop(&self, shape_of(images), boxes, gradient));
  cw_value *columns[4];
  for (int axis = 0; axis < 2; axis++) {
    cw_value *rises[2];
    for (int i = 0; i < 2; i++)
      rises[i] = subtract(at_corner(&self, images, axis ? i : 1, axis ? 1 : i),
                          at_corner(&self, images, axis ? i : 0, axis ? 0 : i));
    cw_value *slope = multiply(between(rises[0], rises[1], self.share[!axis]), gradient);
    slope = times(where(self.is_inside, slope), (double)self.images.at[1 + axis] - 1);
    int64_t steps = self.grid.at[1 + axis] - 1;
    cw_value *along = over_channels(positions(on(images), CW_FLOAT32, self.grid, 1 + axis));
    along = steps ? with_number(CW_DIVIDE, along, (double)steps) : plus(along, 0.5);
    for (int end = 0; end < 2; end++)
      columns[2 * end + axis] =
          cw_reduce(CW_REDUCE_SUM, multiply(slope, end ? along : one_minus(along)), 14, true);
  }
  return GIVE(reshaped(cw_concatenate(4, columns, 1), SHAPE(self.grid.at[0], 4)));
}

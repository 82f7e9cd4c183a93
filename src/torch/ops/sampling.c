/* Samples images at the points of a grid, and the gradients of that. Each sample is a weighted sum
 * over a small block of pixels, which has an axis for each of the image's:
 * (batch, points, block..., channels). */
#include "../op.h"

enum { IMAGES, GRID, FILTER, BORDER, ALIGNS, GRADIENT, WANTED };
enum { LINEAR, NEAREST, CUBIC };
enum { ZEROS, EDGE, REFLECTION };

/* A number, and its derivative by the grid's coordinate. */
typedef struct {
  cw_value *at, *slope;
} dual;

static dual brought_inside(op_call *call, dual x, double size) {
  if (integer(call, BORDER) == ZEROS) return x;
  if (integer(call, BORDER) == REFLECTION) {
    double low = flag(call, ALIGNS) ? 0 : -0.5, span = size - flag(call, ALIGNS);
    cw_value *from_low = plus(x.at, -low);
    cw_value *turned = with_number(CW_FMOD, absolute(from_low), fmax(2 * span, 1));
    cw_value *is_back = with_number(CW_GREATER_EQUAL, turned, span);
    cw_value *is_mirrored = cw_binary(CW_LOGICAL_XOR, is_back, with_number(CW_LESS, from_low, 0));
    x.at = plus(cw_select(is_back, plus(negative(turned), 2 * span), turned), low);
    x.slope = cw_select(is_mirrored, negative(x.slope), x.slope);
  }
  cw_value *is_inner = both(with_number(CW_GREATER, x.at, 0), with_number(CW_LESS, x.at, size - 1));
  return (dual){clamp(without_nan(x.at, 0), 0, size - 1), where(is_inner, x.slope)};
}

/* Keys's cubic with a parameter of -3/4, and its derivative. */
static dual cubic(cw_value *d) {
  cw_value *is_near = with_number(CW_LESS, d, 1), *past = plus(d, -2);
  return (dual){cw_select(is_near, plus(multiply(plus(times(d, 1.25), -2.25), square(d)), 1),
                          times(multiply(plus(d, -1), square(past)), -0.75)),
                cw_select(is_near, multiply(plus(times(d, 3.75), -4.5), d),
                          multiply(plus(times(d, -2.25), 3), past))};
}

/* Along one axis: gives the block's weights, and sets its pixels. */
static dual taps(op_call *call, cw_value *coordinate, int64_t length, integers shape, int axis,
                 cw_value **pixels) {
  double size = (double)length, scale = (size - flag(call, ALIGNS)) / 2;
  dual x = {plus(times(plus(coordinate, 1), scale), flag(call, ALIGNS) ? 0 : -0.5),
            cw_scalar_like(coordinate, scale)};
  int64_t filter = integer(call, FILTER);
  if (filter != CUBIC) x = brought_inside(call, x, size);
  if (filter == NEAREST) {
    *pixels = cw_unary(CW_RINT, x.at);
    return (dual){cw_scalar_like(x.at, 1), cw_scalar_like(x.at, 0)};
  }
  cw_value *offsets =
      plus(positions(on(coordinate), dtype_of(coordinate), shape, axis), -(filter == CUBIC));
  *pixels = add(cw_unary(CW_FLOOR, x.at), offsets);
  cw_value *distance = absolute(subtract(x.at, *pixels));
  cw_value *away = cw_select(with_number(CW_GREATER, offsets, 0), negative(x.slope), x.slope);
  if (filter == LINEAR) return (dual){one_minus(distance), negative(away)};
  *pixels = brought_inside(call, (dual){*pixels, x.slope}, size).at;
  dual weight = cubic(distance);
  return (dual){weight.at, multiply(weight.slope, away)};
}

typedef struct {
  cw_value *images, *rows; /* the second has one for each pixel */
  cw_value *places;        /* among those, negative outside the image */
  dual weights[CW_MAX_SPATIAL];
  integers shape; /* of the blocks, with one channel */
  uint32_t block_axes;
} sampling;

static sampling sampling_of(op_call *call) {
  static const int widths[] = {2, 1, 4};
  int spatial = variant(call) & SPATIAL;
  sampling self = {images_at(call, IMAGES, FLOATS), .block_axes = ((1U << spatial) - 1) << 2};
  cw_value *grid = widened(input_like(call, GRID, self.images));
  integers own = shape_of(self.images), points = shape_of(grid);
  int64_t filter = integer(call, FILTER), border = integer(call, BORDER);
  REQUIRE(call->at[IMAGES].layout.rank == spatial + 2 && points.count == spatial + 2 &&
          points.at[0] == own.at[0] && points.at[spatial + 1] == spatial);
  REQUIRE(filter >= LINEAR && filter <= (spatial == 2 ? CUBIC : NEAREST) && border >= ZEROS &&
          border <= REFLECTION);
  self.shape = SHAPE(own.at[0], volume(points, 1, spatial + 1));
  grid = reshaped(grid, joined(self.shape, SHAPE(spatial)));
  for (int i = 0; i <= spatial; i++)
    self.shape.at[self.shape.count++] = i < spatial ? widths[filter] : 1;
  self.places = positions(call->device, CW_INT64, self.shape, 0);
  for (int i = 0; i < spatial; i++) {
    cw_value *coordinate = valid(call, trailed(sliced(grid, 2, spatial - 1 - i, 1), spatial)),
             *pixels = NULL;
    self.weights[i] = taps(call, coordinate, own.at[1 + i], self.shape, 2 + i, &pixels);
    self.places = flat_index(self.places, pixels, own.at[1 + i]);
  }
  self.places = valid(call, reshaped(self.places, part_of(self.shape, 0, spatial + 2)));
  self.rows =
      reshaped(widened(self.images), SHAPE(volume(own, 0, spatial + 1), own.at[spatial + 1]));
  return self;
}

/* `x` times each axis's weights, of which those of axis `differentiated` give way to their slopes.
 */
static cw_value *weighted(const sampling *self, cw_value *x, int differentiated) {
  for (int i = 0; i < self->shape.count - 3; i++)
    x = multiply(x, i == differentiated ? self->weights[i].slope : self->weights[i].at);
  return where(trailed(with_number(CW_GREATER_EQUAL, self->places, 0), 1), x);
}

static void sample(op_call *call) {
  sampling self = sampling_of(call);
  cw_value *terms = weighted(&self, cw_gather(self.rows, self.places, 0), -1);
  integers shape = shape_of(input(call, GRID));
  shape.at[shape.count - 1] = size_of(call, self.images, -1);
  cw_value *y = reshaped(cw_reduce(CW_REDUCE_SUM, terms, self.block_axes, false), shape);
  give(call, moved_axis(cw_cast(y, dtype_of(self.images)), shape.count - 1, 1));
}

static void sample_back(op_call *call) {
  sampling self = sampling_of(call);
  int spatial = variant(call) & SPATIAL;
  integers shape = self.shape;
  for (int i = 0; i < spatial; i++) shape.at[2 + i] = 1;
  shape.at[shape.count - 1] = size_of(call, self.images, -1);
  cw_value *gradient = input_like(call, GRADIENT, self.images), *parts[CW_MAX_SPATIAL];
  REQUIRE(cw_value_rank(gradient) == spatial + 2);
  gradient = reshaped(moved_axis(widened(gradient), 1, spatial + 1), shape);
  if (list_of(call, WANTED, 2).at[0]) {
    cw_value *sums = cw_combine_segments(CW_SEGMENT_SUM, weighted(&self, gradient, -1), self.places,
                                         size_of(call, self.rows, 0), true);
    give_images(call, cw_cast(reshaped(sums, shape_of(self.images)), dtype_of(self.images)));
  } else {
    give_if(call, false, NULL);
  }
  cw_value *terms = multiply(gradient, cw_gather(self.rows, self.places, 0));
  terms = cw_reduce(CW_REDUCE_SUM, terms, 1U << (spatial + 2), true);
  for (int i = 0; i < spatial; i++)
    parts[spatial - 1 - i] =
        cw_reduce(CW_REDUCE_SUM, weighted(&self, terms, i), self.block_axes, false);
  give(call, cw_cast(reshaped(cw_concatenate(spatial, parts, 2), shape_of(input(call, GRID))),
                     dtype_of(self.images)));
}

#define SAMPLING "input grid interpolation_mode padding_mode align_corners grad_output output_mask"

const op_row sampling_ops[] = {{"grid_sampler_2d", SAMPLING, sample, 2},
                               {"grid_sampler_3d", SAMPLING, sample, 3},
                               {"grid_sampler_2d_backward", SAMPLING, sample_back, 2},
                               {"grid_sampler_3d_backward", SAMPLING, sample_back, 3},
                               {NULL}};

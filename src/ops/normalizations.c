/* Normalisations by a mean and a deviation, and by local response, with their gradients. */
#include "ops/composing.h"

/* The axes along which an operand repeats against `x`. */
static uint32_t repeating_axes(cw_value *x, cw_value *operand) {
  uint32_t axes = 0;
  for (int axis = 0; axis < cw_value_rank(x); axis++)
    axes |= (uint32_t)(cw_value_shape(operand)[axis] == 1) << axis;
  return axes;
}

static bool is_norm_of(cw_value *x, const cw_norm *norm) {
  cw_value *parts[] = {norm->mean, norm->inverse, norm->scale, norm->offset};
  for (int i = 0; i < LENGTH(parts); i++) {
    if (parts[i] && !(rank_is("each part of a norm", shape_of(parts[i]), cw_value_rank(x)) &&
                      broadcast(parts[i], shape_of(x))))
      return false;
  }
  return GIVEN(norm->inverse) && has_dtype("the input", x, FLOATS);
}

static cw_value *centred(cw_value *x, const cw_norm *norm) {
  return norm->mean ? subtract(widened(x), norm->mean) : widened(x);
}

/* The two factors are multiplied first if that is less work. */
static cw_value *scaled(cw_value *terms, const cw_norm *norm) {
  if (!terms || !norm->scale) return multiply(terms, norm->inverse);
  uint32_t shared = repeating_axes(terms, norm->scale) & repeating_axes(terms, norm->inverse);
  return shared & ~repeating_axes(terms, terms)
             ? multiply(terms, multiply(widened(norm->scale), norm->inverse))
             : multiply(multiply(terms, norm->inverse), norm->scale);
}

cw_value *cw_normalize(cw_value *x, const cw_norm *norm) {
  COMPOSING(x, norm);
  CHECK(is_norm_of(x, norm));
  cw_value *result = scaled(centred(x, norm), norm);
  return GIVE_LIKE(x, norm->offset ? add(result, norm->offset) : result);
}

static cw_value *sum_over(cw_value *x, uint32_t axes) {
  return cw_reduce(CW_REDUCE_SUM, x, axes, true);
}

/* All the sums start with those over the axes along which no factor changes. */
cw_value *cw_normalize_gradient(cw_value *x, const cw_norm *norm, cw_value *gradient,
                                bool is_training, cw_value *others[2]) {
  COMPOSING(x, norm, gradient, others);
  CHECK(GIVEN(norm->scale) && is_norm_of(x, norm) &&
        shape_is("the gradient", shape_of(gradient), shape_of(x)));
  cw_value *deviations = centred(x, norm), *inverse = norm->inverse;
  if (cw_value_count(x) == 0) inverse = broadcast(cw_scalar_like(inverse, 0), shape_of(inverse));
  uint32_t axes = repeating_axes(x, norm->inverse), even = repeating_axes(x, norm->scale);
  uint32_t shared = axes & even;
  gradient = widened(gradient);
  cw_value *level = sum_over(gradient, shared);
  cw_value *tilt = multiply(sum_over(multiply(gradient, deviations), shared), inverse);
  cw_value *sums[] = {sum_over(tilt, even), sum_over(level, even)};
  cw_norm outer = {.inverse = inverse, .scale = norm->scale};
  if (axes & ~even) {
    outer.scale = NULL;
    gradient = multiply(gradient, norm->scale);
    level = multiply(level, norm->scale);
    tilt = multiply(tilt, norm->scale);
  }
  if (is_training && cw_value_count(x) > 0) {
    double share = (double)cw_value_count(norm->inverse) / (double)cw_value_count(x);
    if (norm->mean) gradient = subtract(gradient, times(sum_over(level, axes), share));
    tilt = times(multiply(sum_over(tilt, axes), inverse), share);
    gradient = subtract(gradient, multiply(deviations, tilt));
  }
  return GIVE_WITH(cw_cast(scaled(gradient, &outer), dtype_of(x)), 2, sums, others);
}

/* ---- Batch normalisation ---- */

/* A vector with an element for each channel, so that it broadcasts against `x`. */
static cw_value *per_channel(cw_value *x, int axis, const char *what, cw_value *vector) {
  integers shape = shape_of(x);
  CHECK(vector && shape_is(what, shape_of(vector), SHAPE(shape.at[axis])));
  for (int other = 0; other < shape.count; other++)
    if (other != axis) shape.at[other] = 1;
  return reshaped(vector, shape);
}

static bool by_channels(cw_value *x, const cw_channel_norm *given, cw_norm *norm) {
  if (!GIVEN(given->mean, given->variance, given->scale) || !has_axis(x, given->axis)) return false;
  cw_value *variance = per_channel(x, given->axis, "the variance", given->variance);
  return (norm->inverse = cw_unary(CW_RSQRT, plus(variance, given->epsilon))) &&
         (norm->mean = per_channel(x, given->axis, "the mean", given->mean)) &&
         (norm->scale = per_channel(x, given->axis, "the scale", given->scale));
}

cw_value *cw_batch_norm(cw_value *x, const cw_channel_norm *norm, cw_value *offset) {
  COMPOSING(x, norm, offset);
  cw_norm parts = {0};
  CHECK(by_channels(x, norm, &parts));
  CHECK(parts.offset = per_channel(x, norm->axis, "the offset", offset));
  return GIVE(cw_normalize(x, &parts));
}

cw_value *cw_batch_norm_gradient(cw_value *x, const cw_channel_norm *norm, cw_value *gradient,
                                 bool is_training, cw_value *others[2]) {
  COMPOSING(x, norm, gradient, others);
  cw_norm parts = {0};
  CHECK(by_channels(x, norm, &parts));
  cw_value *sums[2] = {0}, *result = cw_normalize_gradient(x, &parts, gradient, is_training, sums);
  cw_value *vectors[] = {flattened(sums[0]), flattened(sums[1])};
  return GIVE_WITH(result, 2, vectors, others);
}

/* ---- Local response normalisation ---- */

/* The sum over each channel's neighbours. */
static cw_value *neighbourhood(cw_value *x, int64_t radius) {
  integers shape = shape_of(x);
  CHECK(x && rank_is_at_least("the input", shape, 1));
  REQUIRE(radius >= 0, "the radius, %jd, is negative", radius);
  int64_t channels = shape.at[shape.count - 1];
  if (radius > channels) radius = channels;
  cw_window window = {1, {2 * radius + 1}, {1}, {1}, {radius}, {radius}};
  x = reshaped(x, SHAPE(volume(shape, 0, shape.count - 1), channels, 1));
  return reshaped(cw_pool(CW_REDUCE_SUM, x, &window), shape);
}

static cw_value *energy_of(cw_value *x, const cw_local_norm *norm) {
  CHECK(has_dtype("the input", x, FLOATS));
  return plus(times(neighbourhood(square(widened(x)), norm->radius), norm->alpha), norm->bias);
}

static cw_value *damped(cw_value *x, cw_value *energy, const cw_local_norm *norm) {
  return multiply(widened(x), with_number(CW_POWER, energy, -norm->beta));
}

cw_value *cw_local_response(cw_value *x, const cw_local_norm *norm) {
  COMPOSING(x, norm);
  return GIVE_LIKE(x, damped(x, energy_of(x, norm), norm));
}

cw_value *cw_local_response_gradient(cw_value *x, const cw_local_norm *norm, cw_value *result,
                                     cw_value *gradient) {
  COMPOSING(x, norm, result, gradient);
  CHECK(shape_is("each image", shape_of(x), shape_of(gradient)) &&
        shape_is("each image", shape_of(result), shape_of(gradient)));
  cw_value *energy = energy_of(x, norm);
  cw_value *pull = neighbourhood(divide(multiply(widened(gradient), result), energy), norm->radius);
  pull = times(multiply(widened(x), pull), -2 * norm->alpha * norm->beta);
  return GIVE_LIKE(x, add(damped(gradient, energy, norm), pull));
}

/* Samplers on a Philox stream. Each takes its words as TensorFlow's CPU kernel does, so one seed
 * gives the same numbers on both. */
#include <math.h>

#include "ops/composing.h"

static bool is_stream(const cw_stream *self) {
  if (!GIVEN(self->key, self->counter)) return false;
  return (cw_value_count(self->key) == 1 && same_shape(shape_of(self->counter), SHAPE(2)) &&
          dtype_of(self->key) == CW_UINT64 && dtype_of(self->counter) == CW_UINT64) ||
         refused("a stream's key must be one uint64, and its counter two");
}

static cw_value *word_at(const cw_stream *self, cw_value *places) {
  cw_value *operands[] = {self->key, sliced(self->counter, 0, 0, 1), sliced(self->counter, 0, 1, 1),
                          places};
  for (int i = 0; i < 3; i++) operands[i] = reshaped(operands[i], (integers){0});
  return cw_elementwise(CW_PHILOX, operands);
}

cw_value *cw_random_words(const cw_stream *stream, cw_value *places) {
  COMPOSING(stream, places);
  CHECK(is_stream(stream) && has_dtype("the places", places, INTEGERS));
  return GIVE(word_at(stream, places));
}

/* Places count in numbers of one word, or in the numbers of two words that float64 draws. */
static cw_value *uniform_at(const cw_stream *self, cw_value *places, int words, cw_dtype dtype) {
  int bits = words == 2 ? 20 : 23;
  cw_value *first = words == 2 ? times(places, 2) : places;
  cw_value *high = with_number(CW_BITWISE_AND, word_at(self, first), ldexp(1, bits) - 1);
  cw_value *fraction = cw_cast(high, dtype);
  if (words == 2) {
    int more = dtype == CW_FLOAT64 ? 32 : 4; /* all that fit, so that nothing rounds up to 1 */
    cw_value *low = with_number(CW_SHIFT_RIGHT, word_at(self, plus(first, 1)), 32 - more);
    fraction = add(fraction, times(cw_cast(low, dtype), ldexp(1, -more)));
  }
  return times(fraction, ldexp(1, -bits));
}

/* Box and Muller's transform: each pair of uniform numbers gives a sine and then a cosine. */
static cw_value *normal_at(const cw_stream *self, cw_value *places, int words, cw_dtype dtype) {
  cw_value *odd = with_number(CW_BITWISE_OR, places, 1);
  cw_value *first = uniform_at(self, with_number(CW_BITWISE_XOR, odd, 1), words, dtype);
  cw_value *radius =
      cw_unary(CW_SQRT, times(cw_unary(CW_LOG, with_number(CW_MAXIMUM, first, 1e-7)), -2));
  cw_value *angle = times(uniform_at(self, odd, words, dtype), 2 * M_PI);
  return multiply(cw_select(equal(places, odd), cw_unary(CW_COS, angle), cw_unary(CW_SIN, angle)),
                  radius);
}

cw_value *cw_random_integers(const cw_stream *stream, int rank, const int64_t *shape,
                             cw_value *lowest, cw_value *end) {
  COMPOSING(stream, lowest, end);
  CHECK(is_stream(stream) && has_dtype("the end", end, INTEGERS) &&
        has_dtype("the lowest", lowest, DTYPE(dtype_of(end))));
  cw_dtype dtype = cw_dtype_size(dtype_of(end)) == 8 ? CW_UINT64 : CW_UINT32;
  REQUIRE(cw_dtype_size(dtype_of(end)) >= 4, "random integers have 32 or 64 bits");
  cw_value *bits = cw_random(CW_RANDOM_BITS, dtype, rank, shape, stream->key, stream->counter);
  cw_value *range = cw_cast(subtract(end, lowest), dtype);
  return GIVE_LIKE(end, add(cw_cast(lowest, dtype), cw_binary(CW_REMAINDER, bits, range)));
}

/* ---- Rejection sampling, with so many tries that fewer than one in 10^14 runs out ---- */

enum { TRIES = 16 };

/* Each block's worth of results has its own part of the stream, and takes the first numbers there
 * that are within two deviations. */
cw_value *cw_random_truncated_normal(const cw_stream *stream, cw_dtype dtype, int64_t count) {
  COMPOSING(stream);
  CHECK(is_stream(stream) && is_known("dtype", dtype, CW_DTYPE_COUNT));
  REQUIRE(DTYPE(dtype) & FLOATS && count >= 0 && count < INT64_MAX / 2,
          "%jd normal numbers cannot be drawn as %s", count, cw_dtype_name(dtype));
  cw_device *device = on(stream->key);
  int words = dtype == CW_FLOAT64 ? 2 : 1;
  int64_t each = 4 / words;
  integers grid = SHAPE((count + each - 1) / each, each, TRIES);
  cw_value *starts =
      times(positions(device, CW_UINT64, grid, 0), CW_WORDS_RESERVED / (words * words * 1.0));
  cw_value *tries = normal_at(stream, add(starts, positions(device, CW_UINT64, grid, 2)), words,
                              words == 2 ? CW_FLOAT64 : CW_FLOAT32);
  cw_value *is_kept = with_number(CW_LESS, absolute(tries), 2);
  cw_value *rank = cw_scan(CW_REDUCE_SUM, cw_cast(is_kept, CW_UINT8), 2);
  cw_value *is_own = both(is_kept, equal(rank, plus(positions(device, CW_UINT8, grid, 1), 1)));
  cw_value *kept = cw_reduce(CW_REDUCE_SUM, where(is_own, tries), 4, false);
  return GIVE(cw_cast(sliced(flattened(kept), 0, 0, count), dtype));
}

/* Marsaglia and Tsang's method, for `alpha` and `numbers` of one shape that ends in an axis of 1.
 * TensorFlow takes blocks of two normal and of two uniform numbers in turn, each from its end. It
 * draws no uniform number for a try that is negative, so under 1% of its results differ from these.
 */
static cw_value *gamma_at(const cw_stream *from, cw_value *alpha, cw_value *numbers) {
  CHECK(alpha);
  cw_dtype dtype = dtype_of(alpha);
  uint32_t last = 1U << (cw_value_rank(alpha) - 1);
  cw_value *start = times(numbers, CW_WORDS_RESERVED / 2.0);
  cw_value *try = cw_iota(on(alpha), CW_UINT64, TRIES);
  cw_value *is_odd = with_number(CW_BITWISE_AND, try, 1);
  cw_value *place = add(start, subtract(plus(times(try, 2), 1), times(is_odd, 3)));
  cw_value *is_small = with_number(CW_LESS, alpha, 1);
  cw_value *d = plus(add(alpha, cw_cast(is_small, dtype)), -1.0 / 3);
  cw_value *x = normal_at(from, place, 2, dtype);
  cw_value *root = plus(multiply(x, cw_unary(CW_RSQRT, times(d, 9))), 1);
  cw_value *v = multiply(square(root), root);
  cw_value *limit = add(times(square(x), 0.5), multiply(d, add(one_minus(v), cw_unary(CW_LOG, v))));
  cw_value *passes = less(cw_unary(CW_LOG, uniform_at(from, plus(place, 2), 2, dtype)), limit);
  cw_value *is_first =
      equal(cw_cast(cw_reduce(CW_REDUCE_ARGMAX, passes, last, true), CW_UINT64), try);
  cw_value *sample = multiply(d, cw_reduce(CW_REDUCE_SUM, where(is_first, v), last, true));
  cw_value *next = add(plus(place, 1), times(is_odd, 4));
  next = cw_reduce(CW_REDUCE_SUM, where(is_first, next), last, true);
  cw_value *boost =
      cw_binary(CW_POWER, uniform_at(from, next, 2, dtype), cw_unary(CW_RECIPROCAL, alpha));
  sample = cw_select(is_small, multiply(sample, boost), sample);
  cw_value *exponential =
      negative(cw_unary(CW_LOG1P, negative(uniform_at(from, plus(start, 1), 2, dtype))));
  return cw_select(with_number(CW_EQUAL, alpha, 1), exponential, sample);
}

cw_value *cw_random_gamma(const cw_stream *stream, cw_value *alpha, int64_t count) {
  COMPOSING(stream, alpha);
  CHECK(is_stream(stream) && has_dtype("alpha", alpha, FLOATS));
  integers grid = SHAPE(count, cw_value_count(alpha), 1);
  cw_value *numbers = add(times(positions(on(alpha), CW_UINT64, grid, 1), (double)count),
                          positions(on(alpha), CW_UINT64, grid, 0));
  cw_value *samples =
      gamma_at(stream, broadcast(reshaped(widened(alpha), part_of(grid, 1, 3)), grid), numbers);
  return GIVE_LIKE(alpha, reshaped(samples, joined(SHAPE(count), shape_of(alpha))));
}

/* ---- Choices ---- */

/* The running weights are integers, whose sums are exact: a class of weight 0 is never chosen. */
cw_value *cw_random_classes(const cw_stream *stream, cw_value *logits, int64_t count) {
  COMPOSING(stream, logits);
  integers shape = shape_of(logits), result = SHAPE(shape.at[0], count);
  CHECK(is_stream(stream) && rank_is("the logits", shape, 2) &&
        has_dtype("the logits", logits, FLOATS));
  REQUIRE(count >= 0 && shape.at[1] > 0, "%jd samples cannot be drawn from logits of shape %s",
          count, shape_text(shape));
  logits = widened(logits);
  cw_value *is_finite = cw_unary(CW_ISFINITE, logits);
  logits = replaced(cw_unary(CW_LOGICAL_NOT, is_finite), -INFINITY, logits);
  cw_value *odds = cw_unary(CW_EXP, subtract(logits, cw_reduce(CW_REDUCE_MAX, logits, 2, true)));
  cw_value *weights = cw_cast(times(where(is_finite, odds), 0x1p36), CW_UINT64);
  cw_value *running = cw_scan(CW_REDUCE_SUM, weights, 1);
  cw_value *total = sliced(running, 1, shape.at[1] - 1, 1);
  /* The leading 32 bits of a float64 fraction, times the total, in two halves. */
  cw_value *first =
      times(reshaped(cw_iota(on(stream->key), CW_UINT64, volume(result, 0, 2)), result), 2);
  cw_value *fraction =
      cw_cast(add(with_number(CW_SHIFT_LEFT, word_at(stream, first), 12),
                  with_number(CW_SHIFT_RIGHT, word_at(stream, plus(first, 1)), 20)),
              CW_UINT64);
  cw_value *low = multiply(with_number(CW_BITWISE_AND, total, UINT32_MAX), fraction);
  cw_value *target = add(multiply(with_number(CW_SHIFT_RIGHT, total, 32), fraction),
                         with_number(CW_SHIFT_RIGHT, low, 32));
  return GIVE(cw_search_sorted(running, target, true));
}

/* Each step i in turn swaps place i with targets[i], which is no earlier. So step i takes what the
 * latest step with the same target left there, if there was one. */
cw_value *cw_random_permutation(const cw_stream *stream, int64_t count) {
  COMPOSING(stream);
  CHECK(is_stream(stream));
  cw_value *steps = cw_iota(on(stream->key), CW_INT64, count);
  CHECK(steps);
  cw_value *words = cw_cast(word_at(stream, steps), CW_INT64);
  cw_value *targets =
      add(steps, cw_binary(CW_REMAINDER, words, plus(negative(steps), (double)count)));
  /* What a step leaves is what the last step to aim at its own place left, and so on back. */
  cw_value *none = filled(on(steps), CW_INT64, SHAPE(count), -1);
  cw_value *left =
      cw_scatter(CW_SCATTER_MAX, none, targets, replaced(equal(targets, steps), -1, steps));
  left = cw_select(with_number(CW_LESS, left, 0), steps, left);
  for (int64_t reach = 1; reach < count; reach *= 2) left = cw_gather(left, left, 0);
  cw_value *order = cw_argsort(targets, false);
  cw_value *sorted = cw_gather(targets, order, 0);
  cw_value *before = cw_gather(order, plus(steps, -1), 0);
  cw_value *follows =
      both(with_number(CW_GREATER, steps, 0), equal(cw_gather(targets, before, 0), sorted));
  return GIVE(cw_scatter(CW_SCATTER_REPLACE, none, order,
                         cw_select(follows, cw_gather(left, before, 0), sorted)));
}

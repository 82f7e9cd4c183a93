/* Pooling, gathers and random numbers, against plain loops and published vectors. */
#include <math.h>

#include "engine/values.h"
#include "support/numbers.h"

/* The input element under element `tap` of window `place`, or -1 for padding. */
static int64_t element_under(const cw_window *w, const int64_t *shape, const int64_t *pooled,
                             int64_t place, int64_t tap) {
  int64_t channels = shape[w->spatial + 1];
  int64_t element = place % channels;
  int64_t stride = channels;
  place /= channels;
  for (int i = w->spatial - 1; i >= 0; i--) {
    int64_t at =
        place % pooled[1 + i] * w->stride[i] + tap % w->size[i] * w->dilation[i] - w->before[i];
    if (at < 0 || at >= shape[1 + i]) return -1;
    element += at * stride;
    stride *= shape[1 + i];
    place /= pooled[1 + i];
    tap /= w->size[i];
  }
  return element + place * stride;
}

static void check_pool(cw_reduction reduction, const cw_window *w, int rank, const int64_t *shape) {
  /* Rounding makes ties, which go to the first. */
  cw_value *x = cw_unary(CW_RINT, with_scalar(CW_MULTIPLY, random_floats(-1, rank, shape), 4));
  const double *input = read_numbers(x);
  cw_value *pooled = cw_pool(reduction, x, w);
  assert_non_null(pooled);
  cw_value *gradient = random_floats(0, rank, cw_value_shape(pooled));
  cw_value *input_gradient = cw_pool_gradient(reduction, x, gradient, w);
  const double *incoming = read_numbers(gradient);
  double *forward = zeroed_numbers(cw_value_count(pooled));
  double *backward = zeroed_numbers(cw_value_count(x));
  for (int64_t place = 0; place < cw_value_count(pooled); place++) {
    int64_t inside[64];
    int count = 0;
    for (int64_t tap = 0; tap < product(w->spatial, w->size); tap++) {
      int64_t element = element_under(w, shape, cw_value_shape(pooled), place, tap);
      if (element < 0) continue;
      if (reduction == CW_REDUCE_MEAN || count == 0) inside[count++] = element;
      if (reduction == CW_REDUCE_MAX && input[element] > input[inside[0]]) inside[0] = element;
    }
    for (int i = 0; i < count; i++) {
      forward[place] += input[inside[i]] / count;
      backward[inside[i]] += incoming[place] / count;
    }
  }
  assert_numbers(pooled, forward, 1e-6);
  assert_numbers(input_gradient, backward, 1e-6);
}

static void pooling_and_its_gradient(void **state) {
  (void)state;
  const cw_window overlapping = {2, {3, 3}, {2, 2}, {1, 1}, {1, 0}, {1, 1}};
  check_pool(CW_REDUCE_MAX, &overlapping, SHAPE(2, 9, 8, 16));
  if (is_small_run()) return;
  check_pool(CW_REDUCE_MEAN, &overlapping, SHAPE(2, 7, 6, 3));
  check_pool(CW_REDUCE_MAX, &(cw_window){2, {2, 2}, {2, 2}, {1, 1}, {0}, {0}}, SHAPE(3, 7, 6, 8));
  check_pool(CW_REDUCE_MAX, &(cw_window){1, {3}, {2}, {2}, {1}, {2}}, SHAPE(2, 11, 5));
  check_pool(CW_REDUCE_MEAN, &(cw_window){3, {2, 3, 1}, {3, 1, 2}, {1, 1, 1}, {0}, {0}},
             SHAPE(1, 7, 5, 4, 4));
}

static void gathers_outside_the_axis_read_zero(void **state) {
  (void)state;
  cw_value *table = random_floats(5, SHAPE(2, 3, 16));
  const double *rows = read_numbers(table);
  const int64_t indices[] = {2, -1, 0, 3, INT64_MIN, INT64_C(1) << 32};
  double expected[2][6][16] = {0};
  for (int i = 0; i < 32; i++) {
    expected[i / 16][0][i % 16] = rows[i / 16 * 48 + 32 + i % 16];
    expected[i / 16][2][i % 16] = rows[i / 16 * 48 + i % 16];
  }
  cw_value *where = cw_upload(testing_device(), CW_INT64, SHAPE(3, 2), indices);
  assert_numbers(cw_gather(table, where, 1), &expected[0][0][0], 0);
}

static cw_value *draw(cw_distribution distribution, cw_dtype dtype, int64_t count, uint64_t seed) {
  cw_device *device = testing_device();
  return cw_random(distribution, dtype, 1, &count, cw_upload(device, CW_UINT64, 0, NULL, &seed),
                   cw_upload(device, CW_UINT64, SHAPE(2), (uint64_t[]){seed, seed}));
}

/* The known answers that Philox's authors publish. */
static void philox_gives_the_published_words(void **state) {
  (void)state;
  uint32_t words[8];
  assert_ok(cw_download(draw(CW_RANDOM_BITS, CW_UINT32, 8, 0), words));
  assert_memory_equal(words, ((uint32_t[]){0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}), 16);
  assert_ok(cw_download(draw(CW_RANDOM_BITS, CW_UINT32, 8, UINT64_MAX), words));
  assert_memory_equal(words, ((uint32_t[]){0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}), 16);
}

static void distributions_have_their_moments(void **state) {
  (void)state;
  for (cw_distribution d = CW_RANDOM_UNIFORM; d <= CW_RANDOM_NORMAL; d++) {
    int64_t count = is_small_run() ? 4000 : 40000;
    const double *x = read_numbers(draw(d, CW_FLOAT32, count, 42));
    double mean = 0;
    double square = 0;
    for (int64_t i = 0; i < count; i++) {
      mean += x[i] / (double)count;
      square += x[i] * x[i] / (double)count;
    }
    double bound = 5 / sqrt((double)count);
    assert_true(fabs(mean - (d == CW_RANDOM_UNIFORM ? 0.5 : 0)) < bound);
    assert_true(fabs(square - (d == CW_RANDOM_UNIFORM ? 1.0 / 3 : 1)) < bound);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(pooling_and_its_gradient), SCOPED_TEST(gathers_outside_the_axis_read_zero),
      SCOPED_TEST(philox_gives_the_published_words), SCOPED_TEST(distributions_have_their_moments)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

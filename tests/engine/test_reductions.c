/* Reductions against plain loops in double. */
#include <math.h>

#include "engine/values.h"
#include "support/numbers.h"

/* Reduces `count` numbers that lie `stride` apart. */
static double reference(cw_reduction reduction, const double *x, int64_t count, int64_t stride) {
  double sum = 0;
  double result = reduction == CW_REDUCE_PRODUCT || reduction == CW_REDUCE_ALL;
  int64_t best = 0;
  bool wants_largest = reduction == CW_REDUCE_MAX || reduction == CW_REDUCE_ARGMAX;
  for (int64_t i = 0; i < count; i++) sum += x[i * stride];
  for (int64_t i = 0; i < count; i++) {
    double element = x[i * stride];
    double leader = x[best * stride];
    if (!isnan(leader) && (isnan(element) || (wants_largest ? element > leader : element < leader)))
      best = i;
    if (reduction == CW_REDUCE_PRODUCT) result *= element;
    if (reduction == CW_REDUCE_VARIANCE)
      result += pow(element - sum / (double)count, 2) / (double)count;
    if (reduction == CW_REDUCE_ANY) result = result != 0 || element != 0;
    if (reduction == CW_REDUCE_ALL) result = result != 0 && element != 0;
  }
  if (reduction == CW_REDUCE_SUM) return sum;
  if (reduction == CW_REDUCE_MEAN) return sum / (double)count;
  if (reduction == CW_REDUCE_MAX || reduction == CW_REDUCE_MIN) return x[best * stride];
  return reduction >= CW_REDUCE_ARGMAX ? (double)best : result;
}

/* Reduces the middle axis of `x`, in each way that `reductions` has a bit for. */
static void check_middle_axis(cw_value *x, unsigned reductions, double tolerance) {
  const int64_t *shape = cw_value_shape(x);
  const double *numbers = read_numbers(x);
  cw_value *results[CW_REDUCTION_COUNT];
  for (cw_reduction r = 0; r < CW_REDUCTION_COUNT; r++) {
    results[r] = reductions >> r & 1 ? cw_reduce(r, x, 2, false) : NULL;
  }
  double *expected = zeroed_numbers(shape[0] * shape[2]);
  for (cw_reduction r = 0; r < CW_REDUCTION_COUNT; r++) {
    if (!(reductions >> r & 1)) continue;
    for (int64_t i = 0; i < shape[0] * shape[2]; i++) {
      expected[i] = reference(r, numbers + i / shape[2] * shape[1] * shape[2] + i % shape[2],
                              shape[1], shape[2]);
    }
    assert_numbers(results[r], expected, r >= CW_REDUCE_ANY ? 0 : tolerance);
  }
}

enum { TYPICAL = 1 << CW_REDUCE_MEAN | 1 << CW_REDUCE_VARIANCE | 1 << CW_REDUCE_ARGMAX };

static void every_reduction_with_ties_zeros_and_nan(void **state) {
  (void)state;
  const int64_t shapes[][3] = {{30, 16, 1}, {2, 7, 16}};
  for (int i = 0; i < (is_small_run() ? 1 : COUNT_OF(shapes)); i++) {
    cw_value *x = random_floats(0.5, 3, shapes[i]);
    cw_value *rounded = cw_unary(CW_RINT, with_scalar(CW_MULTIPLY, x, 2));
    x = cw_select(with_scalar(CW_GREATER, x, 1.45), cw_scalar_like(x, NAN), rounded);
    check_middle_axis(x, (1U << CW_REDUCTION_COUNT) - 1, 1e-6);
  }
}

static void awkward_and_long_axes(void **state) {
  (void)state;
  const int64_t shapes[][3] = {{3, 4099, 3},   {5, 33, 1},    {1, 70000, 1}, {1, 9001, 144},
                               {3, 400000, 1}, {700, 2, 272}, {4001, 48, 1}, {1, 300007, 1}};
  for (int i = 0; i < (is_small_run() ? 2 : COUNT_OF(shapes)); i++) {
    check_middle_axis(random_floats(0.5, 3, shapes[i]), TYPICAL, 2e-6);
  }
}

static void axes_that_are_not_neighbours(void **state) {
  (void)state;
  cw_value *x = random_floats(0, SHAPE(3, 5, 6, 8));
  cw_value *gathered = cw_reshape(cw_permute(x, (int[]){0, 2, 1, 3}), SHAPE(18, 40, 1));
  for (cw_reduction r = CW_REDUCE_MEAN; r <= CW_REDUCE_ARGMAX;
       r += CW_REDUCE_ARGMAX - CW_REDUCE_MEAN) {
    const double *numbers = read_numbers(gathered);
    double expected[18];
    for (int64_t i = 0; i < 18; i++) expected[i] = reference(r, numbers + i * 40, 40, 1);
    assert_numbers(cw_reduce(r, x, 2 | 8, true), expected, 1e-6);
  }
}

static void variance_is_accurate_far_from_zero(void **state) {
  (void)state;
  check_middle_axis(random_floats(1000, SHAPE(1, 5000, 16)), TYPICAL, 1e-4);
}

static void empty_axes(void **state) {
  (void)state;
  cw_value *x = random_floats(0, SHAPE(2, 0));
  assert_numbers(cw_reduce(CW_REDUCE_SUM, x, 2, false), (double[]){0, 0}, 0);
  assert_numbers(cw_reduce(CW_REDUCE_PRODUCT, x, 2, false), (double[]){1, 1}, 0);
  assert_numbers(cw_reduce(CW_REDUCE_MEAN, x, 2, false), (double[]){NAN, NAN}, 0);
  assert_int_equal(cw_value_count(cw_reduce(CW_REDUCE_MAX, x, 1, false)), 0);
  assert_null(cw_reduce(CW_REDUCE_MAX, x, 2, false));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(every_reduction_with_ties_zeros_and_nan), SCOPED_TEST(awkward_and_long_axes),
      SCOPED_TEST(axes_that_are_not_neighbours), SCOPED_TEST(variance_is_accurate_far_from_zero),
      SCOPED_TEST(empty_axes)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

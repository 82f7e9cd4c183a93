/* A launch that is cut into slices gives the same bits as a whole one, in every kernel family. */
#include "driver/device.h"
#include "engine/values.h"

static cw_value *a, *b;

static cw_value *elementwise(void) { return cw_unary(CW_NEGATIVE, a); }

static cw_value *total(void) { return cw_reduce(CW_REDUCE_SUM, a, 3, false); }

static cw_value *rows(void) { return cw_reduce(CW_REDUCE_SUM, a, 2, false); }

static cw_value *product(void) { return cw_matmul(a, b, false, false); }

static cw_value *depthwise(void) {
  cw_window window = {2, {3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  cw_layout filter = cw_layout_packed(SHAPE(3, 3, 1, 32));
  return cw_convolve(cw_reshape(a, SHAPE(8, 32, 32, 32)), cw_view(b, &filter), &window);
}

static cw_value *scan(void) { return cw_scan(CW_REDUCE_SUM, a, 1); }

static cw_value *sort(void) { return cw_argsort(a, false); }

static const double *compute(cw_value *(*make)(void), int64_t *count) {
  size_t scope = cw_scope_open();
  cw_value *result = make();
  const double *numbers = read_numbers(result);
  *count = cw_value_count(result);
  cw_scope_close(scope);
  return numbers;
}

static void slices_change_no_bit(void **state) {
  (void)state;
  cw_value *(*const makers[])(void) = {elementwise, total, rows, product, depthwise, scan, sort};
  cw_device *device = testing_device();
  double real_speed = device->seconds_per_flop;
  device->has_watchdog = true;
  a = random_floats(0, SHAPE(4096, 64));
  b = random_floats(0, SHAPE(64, 64));
  int sliced = 0;
  for (size_t i = 0; i < sizeof makers / sizeof *makers; i++) {
    int64_t count = 0;
    int64_t before = cw_counter("slices");
    device->seconds_per_flop = 1e-6;
    const double *in_slices = compute(makers[i], &count);
    sliced += cw_counter("slices") - before > 1;
    device->seconds_per_flop = real_speed;
    assert_memory_equal(in_slices, compute(makers[i], &count), sizeof(double) * (size_t)count);
  }
  /* A launch of no more groups than the device has compute units stays whole. */
  assert_true(sliced >= (cw_device_describe(device)->compute_units <= 4 ? 6 : 1));
}

int main(void) {
  const struct CMUnitTest tests[] = {SCOPED_TEST(slices_change_no_bit)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What only C can reach of Fourier transforms: bad arguments, and a VkFFT that goes wrong. */
#include <stdlib.h>

#include "ops/fourier/fourier.h"
#include "support/testing.h"

static cw_fft_shape planned;
static bool spoils;
static int runs;

static cw_vkfft *make(cw_device *device, const cw_fft_shape *shape) {
  (void)device;
  planned = *shape;
  return (cw_vkfft *)&planned;
}

static void release(cw_vkfft *plan) { (void)plan; }

static size_t bytes(const cw_vkfft *plan) { return plan ? 40 : 0; }

static cw_status run(cw_vkfft *plan, cw_cell *input, size_t input_offset, cw_cell *output,
                     cw_dtype written) {
  assert_int_equal(written, planned.dtype);
  (void)plan;
  assert_int_equal(input_offset, 0);
  runs++;
  integers shape = SHAPE(planned.outer, planned.length, planned.inner);
  cw_layout all = cw_layout_packed(3, shape.at), one = {.offset = 1709};
  lines x = lines_of(cw_cell_read(input, planned.dtype, &all), planned);
  stockham_transform(&x, false);
  cw_value *y = lines_value(&x, planned.dtype, shape);
  return cw_cell_write(output, &all, spoils ? cw_update(y, &one, cw_scalar_like(y, 0)) : y);
}

static void a_plan_that_gets_one_term_wrong_is_not_used(void **state) {
  (void)state;
  vkfft_calls = &(cw_vkfft_calls){make, release, bytes, run};
  environment_set("CLEARWING_VKFFT", "1");
  for (int turn = 0; turn < 2; turn++) {
    spoils = turn;
    runs = 0;
    size_t scope = cw_scope_open();
    cw_value *ones = filled(testing_device(), CW_COMPLEX64, SHAPE(129, 60, 17), 1);
    cw_value *total = cw_reduce(CW_REDUCE_SUM, absolute(cw_fft(ones, 1, true)), 7, false);
    float sum = 0;
    assert_ok(cw_download(total, &sum));
    assert_float_equal(sum, 129 * 17, 0.1);
    cw_fft_cache figures;
    cw_fft_plan plan;
    assert_ok(cw_fft_cache_read(testing_device(), &figures, &plan, 1));
    assert_int_equal(figures.plans, 1);
    assert_int_equal(plan.is_refused, spoils);
    assert_int_equal(runs, spoils ? 1 : 2);
    assert_ok(cw_fft_cache_clear(testing_device()));
    cw_scope_close(scope);
  }
  vkfft_calls = NULL;
  assert_int_equal(cw_counter("bytes_in_use"), 0);
}

static void assert_refused(const cw_value *result, const char *words) {
  assert_null(result);
  assert_int_equal(cw_last_status(), CW_ERROR_ARGUMENT);
  assert_non_null(strstr(cw_last_error(), words));
}

static void bad_arguments_are_named(void **state) {
  (void)state;
  size_t scope = cw_scope_open();
  cw_device *device = testing_device();
  cw_value *x = filled(device, CW_FLOAT32, SHAPE(4), 1), *z = cw_cast(x, CW_COMPLEX64);
  assert_refused(cw_fft(x, 0, false), "complex numbers");
  assert_refused(cw_fft(z, 1, false), "axis 1");
  assert_refused(cw_fft(broadcast(z, SHAPE(1 << 29, 4)), 1, false), "2^31");
  assert_refused(cw_fft_of_real(cw_cast(x, CW_FLOAT16), 0), "float32 or float64");
  assert_refused(cw_fft_of_real(sliced(x, 0, 0, 0), 0), "at least one");
  assert_refused(cw_fft_to_real(z, 0, -1), "at least one");
  assert_refused(cw_fft_to_real(z, 0, 4), "3 frequencies");
  assert_refused(cw_unit_roots(device, CW_FLOAT32, 4, 4, 0, 1), "complex dtype");
  assert_refused(cw_unit_roots(device, CW_COMPLEX64, 4, 0, 0, 1), "period");
  assert_refused(cw_unit_roots(device, CW_COMPLEX64, -4, 4, 0, 1), "count");
  assert_refused(cw_fft(NULL, 0, false), "count");
  assert_int_equal(cw_fft_cache_read(device, NULL, NULL, 0), CW_ERROR_ARGUMENT);
  assert_int_equal(cw_fft_cache_clear(NULL), CW_ERROR_ARGUMENT);
  cw_scope_close(scope);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_plan_that_gets_one_term_wrong_is_not_used),
                                     cmocka_unit_test(bad_arguments_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Bad arguments, exhausted memory and several threads. */
#include <stdlib.h>
#include <string.h>

#include "engine/values.h"

#define assert_refused(value, status, words)                                                       \
  assert_fails((value) ? CW_OK : cw_last_status(), status, words)

static void bad_arguments_name_their_cause(void **state) {
  (void)state;
  cw_value *x = random_floats(0, SHAPE(2, 3));
  cw_value *image = random_floats(0, SHAPE(1, 4, 3));
  cw_window window = {1, {2}, {1}, {1}, {0}, {0}};
  assert_refused(cw_binary(CW_ADD, x, random_floats(0, SHAPE(4))), CW_ERROR_ARGUMENT,
                 "(2, 3) and (4)");
  assert_refused(cw_unary(CW_EXP, cw_matmul(x, x, false, false)), CW_ERROR_ARGUMENT,
                 "columns must match");
  assert_refused(cw_reshape(x, SHAPE(7)), CW_ERROR_ARGUMENT, "as many elements");
  assert_refused(cw_reshape(x, 17, (int64_t[17]){0}), CW_ERROR_ARGUMENT, "number of axes");
  assert_refused(cw_broadcast(x, SHAPE(INT64_MAX, 2, 3)), CW_ERROR_MEMORY, "2^48");
  assert_refused(cw_permute(x, (int[]){0, 0}), CW_ERROR_ARGUMENT, "permutation");
  assert_refused(cw_slice(x, (int64_t[]){0, 2}, (int64_t[]){2, 2}, NULL), CW_ERROR_ARGUMENT,
                 "axis 1");
  assert_refused(cw_view(x, &(cw_layout){1, 0, {3}, {INT64_MAX}}), CW_ERROR_ARGUMENT, "strides");
  assert_refused(cw_update(x, &(cw_layout){1, 0, {3}, {0}}, cw_scalar_like(x, 1)),
                 CW_ERROR_ARGUMENT, "twice");
  assert_refused(cw_reduce(CW_REDUCE_SUM, x, 4, false), CW_ERROR_ARGUMENT, "lacks an axis");
  assert_refused(cw_gather(x, x, 0), CW_ERROR_ARGUMENT, "integers");
  assert_refused(cw_binary(CW_BITWISE_OR, x, x), CW_ERROR_UNSUPPORTED, "float32");
  assert_refused(cw_unary(CW_ADD, x), CW_ERROR_ARGUMENT, "takes 2");
  assert_refused(cw_cast(x, CW_DTYPE_COUNT), CW_ERROR_ARGUMENT, "dtype");
  assert_refused(cw_convolve(image, random_floats(0, SHAPE(2, 2, 5)), &window), CW_ERROR_ARGUMENT,
                 "channels");
  assert_refused(cw_pool_gradient(CW_REDUCE_MAX, image, image, &window), CW_ERROR_ARGUMENT,
                 "(1, 3, 3)");
}

static void a_source_past_the_limit_is_refused_unread(void **state) {
  (void)state;
  static char source[(4 << 20) + 2];
  memset(source, '?', sizeof source - 1);
  assert_refused(cw_kernel_new(testing_device(), "long", source), CW_ERROR_UNSUPPORTED, "4 MiB");
}

/* 128 MiB, where main allows 64. */
static cw_value *too_large(void) { return cw_iota(testing_device(), CW_FLOAT32, INT64_C(1) << 25); }

static void one_oversized_value_does_not_fail_other_reads(void **state) {
  (void)state;
  cw_value *large = too_large();
  assert_numbers(with_scalar(CW_ADD, cw_iota(testing_device(), CW_FLOAT32, 2), 1), (double[]){1, 2},
                 0);
  float never_written = 0;
  assert_fails(cw_download(large, &never_written), CW_ERROR_MEMORY, "CLEARWING_MEMORY_LIMIT");
  assert_ok(cw_synchronize(testing_device()));
}

static void a_failed_step_leaves_variables_as_they_were(void **state) {
  (void)state;
  cw_value *weights = cw_variable_version(NULL, cw_iota(testing_device(), CW_FLOAT32, 2));
  cw_value *steps = cw_variable_version(NULL, cw_scalar_like(weights, 0));
  cw_value *rate = cw_variable_version(NULL, cw_scalar_like(weights, 1));
  for (int attempt = 0; attempt < 3; attempt++) {
    bool fits = attempt == 1;
    rate = cw_variable_version(rate, cw_scalar_like(weights, 10 + attempt));
    steps = cw_variable_version(steps, with_scalar(CW_ADD, steps, 1));
    for (int twice = 0; twice < 2; twice++) {
      weights = cw_variable_version(weights, cw_binary(CW_ADD, weights, rate));
    }
    if (!fits) too_large();
    float seen[2];
    assert_fails(cw_download(weights, seen), fits ? CW_OK : CW_ERROR_MEMORY, "");
    assert_numbers(weights, attempt == 0 ? (double[]){0, 1} : (double[]){22, 23}, 0);
    assert_numbers(steps, (double[]){attempt > 0}, 0);
    assert_numbers(rate, (double[]){10 + attempt}, 0);
  }
}

static cw_value *integers(int32_t a, int32_t b) {
  return cw_upload(testing_device(), CW_INT32, SHAPE(2), (int32_t[]){a, b});
}

static void a_fault_is_reported_once_by_the_next_read(void **state) {
  (void)state;
  cw_value *ids = with_scalar(CW_SUBTRACT, integers(1, 4), 2);
  assert_ok(cw_require_below(integers(0, 2), 3, "right"));
  assert_ok(cw_require_below(ids, 3, "id {} is bad"));
  assert_ok(cw_require_below(ids, 2, "a later one"));
  assert_fails(cw_download(ids, (int32_t[2]){0}), CW_ERROR_FAULT, "id -1 is bad");
  assert_numbers(cw_cast(ids, CW_INT64), (double[]){-1, 2}, 0);
  assert_fails(cw_require_below(cw_scalar_like(ids, 3), 3, "{}!"), CW_ERROR_FAULT, "3!");
  cw_value *code = cw_cast(cw_reduce(CW_REDUCE_MAX, ids, 1, false), CW_UINT32);
  assert_ok(cw_require_none(code, (const char *[]){"first", "second {}", "third"}, 3));
  assert_fails(cw_synchronize(testing_device()), CW_ERROR_FAULT, "second {}");
  assert_ok(cw_synchronize(testing_device()));
}

static void a_fault_outlasts_a_failed_plan(void **state) {
  (void)state;
  cw_value *ids = with_scalar(CW_ADD, integers(1, 4), 1);
  assert_ok(cw_require_below(ids, 3, "id {} is bad"));
  too_large();
  assert_fails(cw_download(ids, (int32_t[2]){0}), CW_ERROR_FAULT, "id 5 is bad");
}

static void a_program_that_never_reads_still_hears_of_a_fault(void **state) {
  (void)state;
  cw_status status = CW_OK;
  for (int i = 0; i < 300 && status == CW_OK; i++) {
    status = cw_require_below(integers(0, i == 0 ? 9 : 1), 3, "id {} is bad");
    assert_ok(cw_flush(testing_device()));
  }
  assert_fails(status, CW_ERROR_FAULT, "id 9 is bad");
}

static bool count_up(int start) {
  float numbers[64] = {(float)start};
  for (int i = 0; i < 50; i++) {
    size_t scope = cw_scope_open();
    cw_value *next =
        with_scalar(CW_ADD, cw_upload(cw_device_get(0), CW_FLOAT32, SHAPE(64), numbers), 1);
    if (cw_download(next, numbers) != CW_OK) numbers[0] = -1000;
    cw_scope_close(scope);
  }
  return numbers[0] == (float)(start + 50);
}

static void threads_share_the_engine(void **state) {
  (void)state;
  assert_int_equal(failures_on_threads(8, count_up), 0);
}

int main(void) {
  environment_set("CLEARWING_MEMORY_LIMIT", "64M");
  const struct CMUnitTest tests[] = {SCOPED_TEST(bad_arguments_name_their_cause),
                                     SCOPED_TEST(a_source_past_the_limit_is_refused_unread),
                                     SCOPED_TEST(one_oversized_value_does_not_fail_other_reads),
                                     SCOPED_TEST(a_failed_step_leaves_variables_as_they_were),
                                     SCOPED_TEST(a_fault_is_reported_once_by_the_next_read),
                                     SCOPED_TEST(a_fault_outlasts_a_failed_plan),
                                     SCOPED_TEST(a_program_that_never_reads_still_hears_of_a_fault),
                                     SCOPED_TEST(threads_share_the_engine)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

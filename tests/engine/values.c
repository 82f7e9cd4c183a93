/* Small helpers for the engine's tests. */
#include "engine/values.h"

#include <math.h>
#include <stdlib.h>

#include "engine/ownership.h"
#include "support/arena.h"
#include "support/numbers.h"
#include "support/settings.h"

static size_t test_scope;
static arena test_memory;

int open_scope(void **state) {
  (void)state;
  test_scope = cw_scope_open();
  return 0;
}

int close_scope(void **state) {
  (void)state;
  cw_scope_close(test_scope);
  arena_release(&test_memory);
  return cw_counter("ops_pending") != 0 || cw_counter("bytes_in_use") != 0;
}

static bool is_on(const char *variable, bool otherwise) {
  assert_ok(setting_switch(variable, &otherwise));
  return otherwise;
}

bool is_fusing(void) { return is_on("CLEARWING_FUSION", true); }

bool is_small_run(void) { return is_on("CLEARWING_TEST_SMALL", false); }

cw_value *random_floats(double centre, int rank, const int64_t *shape) {
  static uint64_t state;
  int64_t count = product(rank, shape);
  float *data = ARENA_ARRAY(&test_memory, float, (size_t)count);
  for (int64_t i = 0; i < count; i++) {
    data[i] = (float)(centre - 1 + (double)(hash_mix(hash_mix(7, ++state), 0) >> 40) * 0x1p-23);
  }
  return cw_upload(testing_device(), CW_FLOAT32, rank, shape, data);
}

double *zeroed_numbers(int64_t count) { return ARENA_ARRAY(&test_memory, double, (size_t)count); }

double *read_numbers(cw_value *value) {
  if (!value) fail_msg("%s", cw_last_error());
  int64_t count = cw_value_count(value);
  cw_dtype dtype = cw_value_dtype(value);
  void *raw = zeroed_numbers(count);
  double *numbers = zeroed_numbers(count);
  assert_ok(cw_download(value, raw));
  for (int64_t i = 0; i < count; i++) {
    if (dtype == CW_FLOAT32) numbers[i] = ((float *)raw)[i];
    if (dtype == CW_INT64) numbers[i] = (double)((int64_t *)raw)[i];
    if (dtype == CW_BOOL) numbers[i] = ((uint8_t *)raw)[i];
  }
  return numbers;
}

void assert_numbers(cw_value *value, const double *expected, double tolerance) {
  const double *got = read_numbers(value);
  for (int64_t i = 0; i < cw_value_count(value); i++) {
    if (got[i] == expected[i] || (isnan(got[i]) && isnan(expected[i]))) continue;
    if (fabs(got[i] - expected[i]) <= tolerance * fmax(1, fabs(expected[i]))) continue;
    fail_msg("element %d of %d is %.9g, not %.9g", (int)i, (int)cw_value_count(value), got[i],
             expected[i]);
  }
}

cw_value *with_scalar(cw_op op, cw_value *x, double number) {
  return cw_binary(op, x, cw_scalar_like(x, number));
}

cw_value *keep_only(size_t scope, cw_value *value) {
  cw_retain(value);
  cw_scope_close(scope);
  return hand_over(value);
}

int64_t cost_of_synchronizing(const char *counter) {
  int64_t before = cw_counter(counter);
  assert_ok(cw_synchronize(testing_device()));
  return cw_counter(counter) - before;
}

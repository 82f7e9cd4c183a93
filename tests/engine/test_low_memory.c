/* Work that does not fit in memory as planned is done in place, in parts, or partly twice. */
#include <stdlib.h>

#include "clearwing_opencl.h"
#include "engine/values.h"

enum { MIB = 1 << 20, LIMIT_MIB = 32, LAYERS = 36, WIDTH = 16, BATCH = 8192 };

static cw_value *ones_filling(int64_t bytes) {
  size_t scope = cw_scope_open();
  cw_value *x = with_scalar(CW_MINIMUM, cw_iota(testing_device(), CW_FLOAT32, bytes / 4), 1);
  x = cw_retain(x);
  cw_scope_close(scope);
  assert_ok(cw_synchronize(testing_device()));
  return x;
}

static void add_one(cw_value **x) {
  size_t scope = cw_scope_open();
  cw_value *next = cw_retain(with_scalar(CW_ADD, *x, 1));
  cw_scope_close(scope);
  cw_release(*x);
  *x = next;
}

static void assert_starts_with(cw_value *x, double first, double second) {
  size_t scope = cw_scope_open();
  assert_numbers(cw_view(x, &(cw_layout){1, 0, {2}, {1}}), (double[]){first, second}, 0);
  cw_scope_close(scope);
}

static void an_array_of_most_of_the_memory_changes_in_place(void **state) {
  (void)state;
  cw_value *x = ones_filling(20 * MIB);
  for (int i = 0; i < 3; i++) add_one(&x);
  assert_starts_with(x, 3, 4);
  /* The same graph, but now the old array is still held. */
  cw_value *old = cw_retain(x);
  for (int i = 0; i < 3; i++) add_one(&x);
  assert_fails(cw_synchronize(testing_device()), CW_ERROR_MEMORY, "limit of 32 MiB");
  assert_starts_with(old, 3, 4);
  cw_release(old);
  assert_starts_with(x, 6, 7);
  cw_release(x);
}

static void results_that_cannot_work_in_place_are_made_in_turn(void **state) {
  (void)state;
  enum { ARRAYS = 3 };
  cw_value *arrays[ARRAYS];
  for (int i = 0; i < ARRAYS; i++) {
    arrays[i] = ones_filling(7 * MIB + 1024 * i);
  }
  for (int i = 0; i < ARRAYS; i++) {
    size_t scope = cw_scope_open();
    cw_value *sums = cw_retain(cw_scan(CW_REDUCE_SUM, arrays[i], 0));
    cw_scope_close(scope);
    cw_release(arrays[i]);
    arrays[i] = sums;
  }
  assert_ok(cw_synchronize(testing_device()));
  assert_int_equal(cw_counter("ops_pending"), 0);
  for (int i = 0; i < ARRAYS; i++) {
    assert_starts_with(arrays[i], 0, 1);
    cw_release(arrays[i]);
  }
}

/* A deep residual network, whose backward pass reads every activation. */
static void train(cw_value *x, cw_value **weights) {
  size_t scope = cw_scope_open();
  cw_value *inputs[LAYERS];
  cw_value *outputs[LAYERS];
  for (int i = 0; i < LAYERS; i++) {
    inputs[i] = x;
    outputs[i] = cw_matmul(x, weights[i], false, false);
    x = cw_binary(CW_ADD, x,
                  with_scalar(CW_MULTIPLY, with_scalar(CW_MAXIMUM, outputs[i], 0), 0.02));
  }
  cw_value *gradient = with_scalar(CW_MULTIPLY, x, 1.0 / BATCH);
  for (int i = LAYERS - 1; i >= 0; i--) {
    cw_value *inner = cw_select(with_scalar(CW_GREATER, outputs[i], 0),
                                with_scalar(CW_MULTIPLY, gradient, 0.02), cw_scalar_like(x, 0));
    gradient = cw_binary(CW_ADD, gradient, cw_matmul(inner, weights[i], false, true));
    cw_value *next = cw_binary(CW_SUBTRACT, weights[i], cw_matmul(inputs[i], inner, true, false));
    next = cw_retain(cw_variable_version(weights[i], next));
    cw_release(weights[i]);
    weights[i] = next;
  }
  cw_scope_close(scope);
  assert_ok(cw_synchronize(testing_device()));
}

static void a_step_that_does_not_fit_recomputes_and_learns_the_same(void **state) {
  (void)state;
  cw_value *x = random_floats(0, SHAPE(BATCH / (is_fusing() ? 2 : 4), WIDTH));
  cw_value *weights[2][LAYERS];
  for (int i = 0; i < LAYERS; i++) {
    cw_value *first = random_floats(0, SHAPE(WIDTH, WIDTH));
    for (int run = 0; run < 2; run++) weights[run][i] = cw_retain(first);
  }
  int64_t frugal_plans = cw_counter("frugal_plans");
  cw_reset_peak_bytes();
  for (int step = 0; step < 3; step++) train(x, weights[0]);
  assert_int_equal(cw_counter("frugal_plans"), frugal_plans);
  cw_value *ballast = ones_filling(LIMIT_MIB * MIB - cw_counter("peak_bytes") / 2 - 2 * MIB);
  for (int step = 0; step < 3; step++) train(x, weights[1]);
  assert_true(cw_counter("frugal_plans") > frugal_plans);
  int64_t plans = cw_counter("plans_made");
  int64_t low_memory_launches = cw_counter("launches");
  train(x, weights[1]);
  low_memory_launches = cw_counter("launches") - low_memory_launches;
  cw_release(ballast);
  int64_t launches = cw_counter("launches");
  train(x, weights[0]);
  assert_true(cw_counter("launches") - launches < low_memory_launches);
  assert_int_equal(cw_counter("plans_made"), plans);
  for (int i = 0; i < LAYERS; i++) {
    assert_numbers(weights[1][i], read_numbers(weights[0][i]), 0);
    for (int run = 0; run < 2; run++) cw_release(weights[run][i]);
  }
}

/* The uploads pile up, so the room for the cell's own copy comes with a flush. That computes the
 * bitcast, which was the last to need the bytes under it. */
static void a_cell_is_copied_across_the_flush_that_makes_room(void **state) {
  (void)state;
  enum { COUNT = MIB, BALLAST_BYTES = 13 * MIB };
  static float numbers[BALLAST_BYTES / 4] = {3, 5};
  cw_device *device = testing_device();
  const cw_layout whole = {1, 0, {COUNT}, {1}};
  assert_ok(cw_synchronize(device));
  size_t scope = cw_scope_open();
  cw_value *bytes = cw_upload(device, CW_UINT8, SHAPE(4 * COUNT), numbers);
  cw_value *floats = keep_only(scope, cw_bitcast(bytes, CW_FLOAT32));
  cw_cell *cell = cw_cell_new(device, 4 * COUNT);
  assert_ok(cw_cell_write(cell, &whole, floats));
  assert_non_null(cw_upload(device, CW_UINT8, SHAPE(BALLAST_BYTES), numbers));
  struct _cl_mem *buffer = cw_opencl_export(cell, 0, 4 * COUNT);
  assert_non_null(buffer);
  cw_opencl_release_export(cell, buffer);
  assert_starts_with(cw_cell_read(cell, CW_FLOAT32, &whole), 3, 5);
  assert_starts_with(floats, 3, 5);
  cw_cell_release(cell);
}

int main(void) {
  environment_set("CLEARWING_MEMORY_LIMIT", "32M");
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(an_array_of_most_of_the_memory_changes_in_place),
      SCOPED_TEST(results_that_cannot_work_in_place_are_made_in_turn),
      SCOPED_TEST(a_cell_is_copied_across_the_flush_that_makes_room),
      SCOPED_TEST(a_step_that_does_not_fit_recomputes_and_learns_the_same)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

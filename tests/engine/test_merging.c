/* Jobs of one program share launches, with the same bits and in no more memory. */
#include <string.h>

#include "driver/device.h"
#include "engine/values.h"

enum { MOST = 40, WIDTH = 16 };

static void assert_launches(int64_t fused, int64_t unfused) {
  assert_int_equal(cost_of_synchronizing("launches"), is_fusing() ? fused : unfused);
}

static void descend(cw_value **variable, cw_value *gradient, double rate) {
  cw_value *next = cw_binary(CW_SUBTRACT, *variable, with_scalar(CW_MULTIPLY, gradient, rate));
  next = cw_retain(cw_variable_version(*variable, next));
  cw_release(*variable);
  *variable = next;
}

static cw_value *variable_new(int64_t rows) {
  size_t scope = cw_scope_open();
  cw_value *variable = cw_retain(cw_variable_version(NULL, random_floats(0, SHAPE(rows, WIDTH))));
  cw_scope_close(scope);
  return variable;
}

/* Each variable has a size and a rate of its own. */
static void check_updates(int count, int64_t launches) {
  cw_value *variables[MOST];
  double *expected[MOST];
  cw_value *gradients[MOST];
  for (int i = 0; i < count; i++) {
    int64_t rows = i == 2 ? 9001 : 1 + 13 * i;
    variables[i] = variable_new(rows);
    gradients[i] = random_floats(0, SHAPE(rows, WIDTH));
    expected[i] = read_numbers(variables[i]);
    const double *gradient = read_numbers(gradients[i]);
    for (int64_t j = 0; j < rows * WIDTH; j++)
      expected[i][j] = (float)(expected[i][j] - (float)(gradient[j] * (i + 3)));
  }
  size_t scope = cw_scope_open();
  for (int i = 0; i < count; i++) descend(&variables[i], gradients[i], i + 3);
  cw_scope_close(scope);
  cw_reset_peak_bytes();
  int64_t in_use = cw_counter("bytes_in_use");
  assert_launches(launches, 2 * (int64_t)count);
  if (is_fusing()) assert_int_equal(cw_counter("peak_bytes"), in_use);
  for (int i = 0; i < count; i++) {
    assert_numbers(variables[i], expected[i], 0);
    cw_release(variables[i]);
  }
}

static void any_number_of_updates_takes_one_program(void **state) {
  (void)state;
  check_updates(5, 1);
  int64_t compiled = cw_counter("programs_in_memory");
  check_updates(17, 2);
  check_updates(MOST, 3);
  assert_int_equal(cw_counter("programs_in_memory"), compiled);
}

static void a_shared_launch_is_sliced(void **state) {
  (void)state;
  cw_device *device = testing_device();
  double real_speed = device->seconds_per_flop;
  int64_t before = cw_counter("slices");
  device->has_watchdog = true;
  device->seconds_per_flop = 1e-6;
  check_updates(12, 1);
  device->seconds_per_flop = real_speed;
  if (cw_device_describe(device)->compute_units <= 4)
    assert_true(cw_counter("slices") > before + 1);
}

/* Each turn reads the other's result backwards, so the turns are jobs with one program. */
static void jobs_keep_their_order(void **state) {
  (void)state;
  enum { CHAINS = 4, TURNS = 3, SIZE = 64 };
  cw_value *ends[CHAINS][TURNS];
  double *expected[CHAINS];
  for (int i = 0; i < CHAINS; i++) {
    cw_value *x = random_floats(0, SHAPE(SIZE));
    const double *start = read_numbers(x);
    expected[i] = zeroed_numbers(SIZE);
    for (int j = 0; j < SIZE; j++) expected[i][j] = 8 * start[SIZE - 1 - j];
    ends[i][0] = x;
  }
  for (int i = 0; i < CHAINS; i++) {
    cw_value *x = ends[i][0];
    for (int turn = 0; turn < TURNS; turn++) {
      size_t scope = cw_scope_open();
      x = cw_view(x, &(cw_layout){1, SIZE - 1, {SIZE}, {-1}});
      x = ends[i][turn] = keep_only(scope, with_scalar(CW_MULTIPLY, x, 2));
    }
  }
  assert_in_range(cost_of_synchronizing("launches"), TURNS, CHAINS * TURNS);
  for (int i = 0; i < CHAINS; i++) assert_numbers(ends[i][TURNS - 1], expected[i], 0);
}

/* As in a backward pass, a gradient is a temporary that only its update reads. Returns the launches
 * of the updates. */
static int64_t check_gradients_in_turn(const int64_t *rows, int count) {
  cw_value *variables[MOST];
  cw_value *columns[MOST];
  double *expected[MOST];
  cw_value *row = random_floats(0, SHAPE(2, WIDTH));
  for (int i = 0; i < count; i++) {
    variables[i] = variable_new(rows[i]);
    columns[i] = random_floats(0, SHAPE(rows[i], 2));
    expected[i] = read_numbers(variables[i]);
    size_t scope = cw_scope_open();
    const double *gradient = read_numbers(cw_matmul(columns[i], row, false, false));
    cw_scope_close(scope);
    for (int64_t j = 0; j < rows[i] * WIDTH; j++)
      expected[i][j] = (float)(expected[i][j] - gradient[j]);
  }
  size_t scope = cw_scope_open();
  for (int i = 0; i < count; i++) {
    cw_value *next = cw_binary(CW_SUBTRACT, variables[i], cw_matmul(columns[i], row, false, false));
    next = cw_retain(cw_variable_version(variables[i], next));
    cw_release(variables[i]);
    variables[i] = next;
  }
  cw_scope_close(scope);
  cw_reset_peak_bytes();
  int64_t in_use = cw_counter("bytes_in_use");
  int64_t launches = cost_of_synchronizing("launches");
  assert_int_equal(cw_counter("peak_bytes") - in_use, rows[0] * WIDTH * 4);
  for (int i = 0; i < count; i++) {
    assert_numbers(variables[i], expected[i], 0);
    cw_release(variables[i]);
  }
  return launches - count;
}

static void updates_wait_only_in_memory_that_is_spare(void **state) {
  (void)state;
  assert_int_equal(check_gradients_in_turn((int64_t[]){64, 64, 64, 64, 64, 64}, 6), 6);
  int64_t launches = check_gradients_in_turn((int64_t[]){512, 64, 64, 64, 64, 64, 64}, 7);
  assert_in_range(launches, is_fusing() ? 2 : 7, is_fusing() ? 3 : 7);
}

/* As a token's queries, keys and values are. The CPU's shape has no need of it. */
static void products_of_one_row_share_a_launch(void **state) {
  (void)state;
  enum { COUNT = 5, DEPTH = 64 };
  cw_value *x = random_floats(0, SHAPE(1, DEPTH)), *weights[COUNT], *products[COUNT];
  for (int i = 0; i < COUNT; i++) weights[i] = random_floats(0, SHAPE(DEPTH, WIDTH * (i + 1L)));
  for (int i = 0; i < COUNT; i++) products[i] = cw_matmul(x, weights[i], false, false);
  assert_launches(strncmp(cw_device_profile(testing_device()), "cpu", 3) == 0 ? COUNT : 1, COUNT);
  const double *row = read_numbers(x);
  for (int i = 0; i < COUNT; i++) {
    const double *matrix = read_numbers(weights[i]);
    int columns = WIDTH * (i + 1);
    double *expected = zeroed_numbers(columns);
    for (int at = 0; at < DEPTH * columns; at++)
      expected[at % columns] += row[at / columns] * matrix[at];
    assert_numbers(products[i], expected, 1e-5);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(a_shared_launch_is_sliced), SCOPED_TEST(any_number_of_updates_takes_one_program),
      SCOPED_TEST(jobs_keep_their_order), SCOPED_TEST(products_of_one_row_share_a_launch),
      SCOPED_TEST(updates_wait_only_in_memory_that_is_spare)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

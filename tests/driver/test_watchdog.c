/* On a card far slower than it claims to be, no submission comes near a two-second watchdog. The
 * test driver adds up each submission's length, so a busy machine cannot lengthen one. */
#include <stdlib.h>

#include "driver/pace.h"
#include "processes.h"

enum { WORDS = 2500, MILLISECOND = 1000000 };

/* Launches over `words` work-items, each of which takes a millisecond, and declares less. */
static void run_slowly(int launches, size_t words, double slowness) {
  static uint32_t numbers[WORDS];
  cw_device *device = testing_device();
  check_affine(3);
  driver_program *program = affine_program(3);
  driver_block *block = block_new(sizeof *numbers * words, BLOCK_LASTING);
  assert_ok(driver_upload(device, block, 0, numbers, block->bytes));
  environment_set("MOCK_FAULTS", "polaris item-nanoseconds=1000000");
  double flops = 1e-3 * (double)words / slowness / device->seconds_per_flop;
  uint32_t expected = 0;
  for (int i = 0; i < launches; i++, expected = 3 * expected + 1) {
    assert_ok(affine_launch(program, block, 1, flops));
  }
  assert_ok(driver_download(device, block, 0, numbers, block->bytes));
  for (size_t i = 0; i < words; i++) assert_int_equal(numbers[i], expected);
  assert_in_range(test_driver()->longest_submission, 20 * MILLISECOND, 900 * MILLISECOND);
  assert_int_equal(cw_counter("launches"), launches + 1);
}

static void run_one_long_kernel(void) { run_slowly(1, WORDS, 40); }

static void run_many_short_kernels(void) { run_slowly(64, 40, 60); }

static void a_long_kernel_is_cut_by_its_measured_speed(void **state) {
  (void)state;
  use_drivers("polaris");
  in_process(run_one_long_kernel);
}

static void batches_follow_the_measured_speed(void **state) {
  (void)state;
  use_drivers("polaris");
  in_process(run_many_short_kernels);
}

static const char counting_source[] =
    "kernel void count(global char *base, ulong offset, int turns) {\n"
    "  ((global uint *)(base + offset))[get_global_id(0)] += get_num_groups(0) + get_group_id(0);\n"
    "}\n";

/* The same kernel is first quick, and then slow because a number has grown. The host runs out
 * of time to wait, as Python's does, and still every group runs once. */
static void run_a_foreign_kernel(void) {
  enum { ITEMS = 4, GROUPS = WORDS / ITEMS, MOST_LAUNCHES = 200 };
  static uint32_t numbers[WORDS];
  cw_device *device = testing_device();
  size_t scope = cw_scope_open();
  cw_kernel *kernel = cw_kernel_new(device, "count", counting_source);
  cw_cell *cell = cw_cell_new(device, sizeof numbers);
  cw_layout whole = cw_layout_packed(1, &(int64_t){WORDS});
  assert_ok(cw_cell_write(cell, &whole, cw_upload(device, CW_UINT32, 1, whole.shape, numbers)));
  int turns = 1;
  cw_range range = {{GROUPS, 1, 1}, {ITEMS, 1, 1}};
  cw_argument arguments[] = {{.kind = CW_ARGUMENT_UPDATED, .dtype = CW_UINT32, .cell = cell},
                             {.kind = CW_ARGUMENT_BYTES, .data = &turns, .bytes = sizeof turns}};
  int launches = 0;
  for (int64_t before = -1; before != cw_counter("slices"); launches++) {
    before = cw_counter("slices");
    assert_ok(cw_kernel_launch(kernel, &range, 2, arguments));
    assert_true(launches < MOST_LAUNCHES);
  }
  assert_true(launches > 1);
  assert_ok(cw_synchronize(device));
  environment_set("MOCK_FAULTS", "polaris item-nanoseconds=1000000");
  turns = 1000;
  cw_limit_waits(0.1);
  assert_ok(cw_kernel_launch(kernel, &range, 2, arguments));
  assert_true(device->is_behind);
  cw_limit_waits(0);
  cw_kernel_release(kernel);
  assert_ok(cw_download(cw_cell_read(cell, CW_UINT32, &whole), numbers));
  for (int i = 0; i < WORDS; i++)
    assert_int_equal(numbers[i], (launches + 1) * (GROUPS + i / ITEMS));
  assert_in_range(test_driver()->longest_submission, 20 * MILLISECOND, 900 * MILLISECOND);
  cw_cell_release(cell);
  cw_scope_close(scope);
}

static void a_foreign_kernel_is_cut_when_it_may_be_long(void **state) {
  (void)state;
  use_drivers("polaris");
  in_process(run_a_foreign_kernel);
}

static void multiply_fifty_times(void) {
  enum { SIDE = 1024, PRODUCTS = 50 };
  static float numbers[SIDE][SIDE];
  for (int i = 0; i < SIDE; i++) numbers[i][(i + 1) % SIDE] = 1;
  size_t scope = cw_scope_open();
  cw_value *shift = cw_upload(testing_device(), CW_FLOAT32, 2, (int64_t[]){SIDE, SIDE}, numbers);
  cw_value *x = shift;
  for (int i = 0; i < PRODUCTS; i++) x = cw_matmul(x, shift, false, false);
  int64_t before = cw_counter("submissions");
  assert_ok(cw_download(x, numbers));
  assert_true(cw_counter("submissions") - before >= PRODUCTS / 8);
  for (int i = 0; i < SIDE * SIDE; i++) {
    assert_true(numbers[i / SIDE][i % SIDE] == (i % SIDE == (i / SIDE + PRODUCTS + 1) % SIDE));
  }
  cw_scope_close(scope);
}

static void fifty_products_are_submitted_a_few_at_a_time(void **state) {
  (void)state;
  use_drivers("");
  environment_set("CLEARWING_PROFILE", "cpu");
  in_process(multiply_fifty_times);
  environment_set("CLEARWING_PROFILE", NULL);
}

/* It reads almost no memory, so only its arithmetic shows that it is long. */
static void sum_a_large_broadcast(void) {
  enum { SIDE = 16384 };
  static float sums[SIDE];
  size_t scope = cw_scope_open();
  cw_value *x = cw_iota(testing_device(), CW_FLOAT32, SIDE);
  cw_value *is_less = cw_binary(CW_LESS, x, cw_reshape(x, 2, (int64_t[]){SIDE, 1}));
  cw_value *count = cw_retain(cw_reduce(CW_REDUCE_SUM, cw_cast(is_less, CW_FLOAT32), 2, false));
  cw_scope_close(scope);
  testing_device()->seconds_per_flop = 1e-10;
  assert_ok(cw_download(count, sums));
  for (int i = 0; i < SIDE; i++) assert_true(sums[i] == (float)i);
  assert_true(cw_counter("slices") > 1);
  cw_release(count);
}

static void a_fused_reduction_is_cut_too(void **state) {
  (void)state;
  use_drivers("polaris");
  in_process(sum_a_large_broadcast);
}

int main(void) {
  const struct CMUnitTest tests[] = {isolated_test(a_long_kernel_is_cut_by_its_measured_speed),
                                     isolated_test(batches_follow_the_measured_speed),
                                     isolated_test(a_foreign_kernel_is_cut_when_it_may_be_long),
                                     isolated_test(fifty_products_are_submitted_a_few_at_a_time),
                                     isolated_test(a_fused_reduction_is_cut_too)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

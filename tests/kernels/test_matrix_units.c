/* Products of 16-bit floats on matrix units. CTest runs it on the test driver, which emulates them;
 * by itself it needs an NVIDIA card with units for both formats. */
#include <math.h>
#include <stdio.h>

#include "engine/state.h"
#include "kernels/references.h"
#include "support/numbers.h"

static void change_profile(const char *lines) {
  engine_lock();
  cw_status status = profile_change(state_of(testing_device())->tuning, lines);
  engine_unlock();
  assert_ok(status);
}

static void the_device_has_units(void **state) {
  (void)state;
  assert_true(driver_has(testing_device(), TRAIT_HAS_FLOAT16_UNITS));
  assert_true(driver_has(testing_device(), TRAIT_HAS_BFLOAT16_UNITS));
}

/* Loads are 8, 4 and 1 wide, and each runs both ways through each operand. */
static void every_layout_and_width(void **state) {
  (void)state;
  for (int flips = 0; flips <= (TRANSPOSE_A | TRANSPOSE_B); flips += TRANSPOSE_A) {
    check_matmul(CW_FLOAT16, &(matmul_case){2, 72, 40, 136, flips});
    check_matmul(CW_BFLOAT16,
                 &(matmul_case){2, 44, 76, 68, flips | (flips == TRANSPOSE_A ? SMALL : 0)});
    check_matmul(CW_FLOAT16,
                 &(matmul_case){1, 35, 67, 77, flips | (flips == TRANSPOSE_B ? SMALL : 0)});
  }
}

static void a_split_depth(void **state) {
  (void)state;
  check_matmul(CW_BFLOAT16, &(matmul_case){1, 16, 24, 20003, TRANSPOSE_A});
}

static void a_large_second_operand(void **state) {
  (void)state;
  check_matmul(CW_FLOAT16, &(matmul_case){1, 40, 4104, 1024, TRANSPOSE_B});
}

static void convolutions_leave_out_padding(void **state) {
  (void)state;
  conv_case c = {2, 2, 16, 24, 1, {9, 8}, {3, 2}, {2, 1}, {1, 1}, {1, 1}, {1, 0}, OUTLIERS | SMALL};
  check_convolution(CW_FLOAT16, &c);
  c = (conv_case){2, 2, 9, 12, 3, {7, 8}, {3, 3}, {1, 1}, {1, 2}, {2, 1}, {1, 1}, OUTLIERS};
  check_convolution(CW_BFLOAT16, &c);
}

/* Batch norm as Keras mixes it. With a depth of 16, every sum is exact in float16. */
static void a_prologue_and_totals(void **state) {
  (void)state;
  enum { ROWS = 603, DEPTH = 16, COLUMNS = 40 };
  tensor a = tensor_random(CW_FLOAT16, 2, (int64_t[]){ROWS, DEPTH});
  tensor b = tensor_random(CW_FLOAT16, 2, (int64_t[]){DEPTH, COLUMNS});
  tensor variances = tensor_zeros(CW_FLOAT32, 1, (int64_t[]){COLUMNS});
  size_t scope = cw_scope_open();
  cw_value *left = tensor_upload(&a), *right = tensor_upload(&b);
  assert_ok(cw_synchronize(testing_device()));
  int64_t launches = cw_counter("launches");
  cw_value *y = cw_retain(cw_matmul(cw_unary(CW_ABS, left), right, false, false));
  cw_value *result = cw_reduce(CW_REDUCE_VARIANCE, cw_cast(y, CW_FLOAT32), 1, false);
  for (int column = 0; column < COLUMNS; column++) {
    double sum = 0, squares = 0;
    for (int row = 0; row < ROWS; row++) {
      double element = 0;
      for (int i = 0; i < DEPTH; i++)
        element += fabs(a.data[row * DEPTH + i]) * b.data[i * COLUMNS + column];
      sum += element;
      squares += element * element;
    }
    variances.data[column] = (squares - sum * sum / ROWS) / ROWS;
  }
  assert_result(scope, result, &variances, 1, "the variances of a product");
  assert_int_equal(cw_counter("launches") - launches, 2);
  cw_release(y);
  tensor_release(&a);
  tensor_release(&b);
  tensor_release(&variances);
}

/* Each has sizes of its own, since a plan is kept for its graph. */
static void each_tile_alone(void **state) {
  (void)state;
  const profile *tuning = state_of(testing_device())->tuning;
  for (int number = 1; number <= PROFILE_MOST_TILES; number++) {
    char lines[160];
    int n[5];
    snprintf(lines, sizeof lines, "matrix_tile_%d", number);
    if (profile_numbers(tuning, lines, n, COUNT_OF(n)) < COUNT_OF(n)) continue;
    snprintf(lines, sizeof lines, "matrix_tile_count = 1\nmatrix_tile_1 = %d %d %d %d %d 100 1",
             n[0], n[1], n[2], n[3], n[4]);
    change_profile(lines);
    check_matmul(CW_BFLOAT16, &(matmul_case){1, 136, 136, 72 + 8 * number, 0});
    check_matmul(CW_FLOAT16,
                 &(matmul_case){1, 132, 140, 68 + 8 * number, TRANSPOSE_A | TRANSPOSE_B});
  }
}

static void a_tile_that_units_cannot_take_is_refused(void **state) {
  (void)state;
  change_profile("matrix_tile_count = 1\nmatrix_tile_1 = 64 96 32  8 12  100 1");
  tensor a = tensor_random(CW_FLOAT16, 2, (int64_t[]){24, 24});
  size_t scope = cw_scope_open();
  cw_value *x = tensor_upload(&a);
  uint16_t result[24 * 24];
  assert_fails(cw_download(cw_matmul(x, x, false, false), result), CW_ERROR_ARGUMENT,
               "matrix_tile_1");
  cw_scope_close(scope);
  tensor_release(&a);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_device_has_units),
      cmocka_unit_test(every_layout_and_width),
      cmocka_unit_test(a_split_depth),
      cmocka_unit_test(a_large_second_operand),
      cmocka_unit_test(convolutions_leave_out_padding),
      cmocka_unit_test(a_prologue_and_totals),
      cmocka_unit_test(each_tile_alone),
      cmocka_unit_test(a_tile_that_units_cannot_take_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Batched matrix products against a reference. Sizes that are multiples of 16 take vector loads,
 * and odd ones scalar loads; cases of one kind share their programs. */
#include "kernels/references.h"
#include "support/numbers.h"

#define CHECK_ALL(cases)                                                                           \
  for (int i = 0; i < COUNT_OF(cases); i++) check_matmul(CW_FLOAT32, &(cases)[i])

static void test_every_transpose(void **state) {
  (void)state;
  for (int flips = 0; flips <= (TRANSPOSE_A | TRANSPOSE_B); flips += TRANSPOSE_A) {
    const matmul_case cases[] = {
        {2, 19, 21, 13, flips | SMALL},
        {3, 67, 131, 277, flips},
        {2, 48, 16, 32, flips | SMALL},
        {2, 272, 400, 528, flips},
    };
    CHECK_ALL(cases);
  }
}

static void test_thin_products(void **state) {
  (void)state;
  static const matmul_case cases[] = {
      {1, 1, 1, 1, SMALL},  {1, 1, 1, 777, SMALL},         {1, 1, 1008, 320, 0},
      {1, 1001, 1, 48, 0},  {1, 301, 1, 33, TRANSPOSE_A},  {1, 33, 35, 1, SMALL},
      {1, 3001, 24, 16, 0}, {1, 5, 1000, 64, TRANSPOSE_B}, {700, 3, 3, 3, 0},
      {1, 4097, 16, 16, 0}, {1, 37, 3, 1024, 0},
  };
  CHECK_ALL(cases);
}

/* Each block of rows, in both layouts and both ways round, with whole and with ragged vectors. */
static void test_few_rows_or_columns(void **state) {
  (void)state;
  static const matmul_case cases[] = {
      {1, 1, 208, 144, SMALL},
      {2, 3, 131, 77, TRANSPOSE_B | SMALL},
      {2, 7, 99, 70, TRANSPOSE_A | FUSED},
      {1, 8, 96, 1100, TRANSPOSE_A | TRANSPOSE_B},
      {1, 2, 9001, 36, FUSED},
      {3, 150, 2, 160, FUSED | SMALL},
      {2, 67, 5, 20000, TRANSPOSE_A | TRANSPOSE_B},
      {2, 80, 1, 17001, 0},
  };
  CHECK_ALL(cases);
  static const cw_dtype dtypes[] = {CW_INT8, CW_FLOAT16, CW_BFLOAT16, CW_FLOAT64, CW_INT64};
  for (int i = 0; i < COUNT_OF(dtypes); i++) {
    check_matmul(dtypes[i], &(matmul_case){1, 1, 160, 96, i == 0 ? SMALL : 0});
    check_matmul(dtypes[i], &(matmul_case){2, 1, 75, 96, 0});
    check_matmul(dtypes[i], &(matmul_case){1, 2, 75, 96, TRANSPOSE_B});
    check_matmul(dtypes[i], &(matmul_case){1, 7, 75, 67, 0});
  }
}

/* A GPU does these without tiles. */
static void test_small_results_in_quads(void **state) {
  (void)state;
  for (int flips = 0; flips <= (TRANSPOSE_A | TRANSPOSE_B); flips += TRANSPOSE_A) {
    const int rows = flips & TRANSPOSE_A ? 12 : 13;
    const matmul_case cases[] = {{1, rows, 12, 4, flips | SMALL},
                                 {3, rows, 20, 300, flips | SMALL},
                                 {1, 3 * rows, 12, 2052, flips | FUSED}};
    CHECK_ALL(cases);
  }
}

static void test_long_sums_with_tiny_results(void **state) {
  (void)state;
  static const matmul_case cases[] = {
      {1, 3, 5, 300001, TRANSPOSE_A},
      {1, 16, 32, 100003, TRANSPOSE_A | FUSED},
      {2, 7, 3, 2051, TRANSPOSE_B | SMALL},
  };
  CHECK_ALL(cases);
}

static void test_prologues_and_epilogues(void **state) {
  (void)state;
  static const matmul_case cases[] = {
      {1, 45, 32, 48, FUSED | SMALL},
      {1, 333, 144, 592, FUSED},
      {2, 29, 23, 301, FUSED | TRANSPOSE_A | TRANSPOSE_B},
      {3, 20, 12, 28, FUSED | SHARED_B | TRANSPOSE_A},
  };
  CHECK_ALL(cases);
}

static void test_dtypes(void **state) {
  (void)state;
  static const cw_dtype dtypes[] = {CW_FLOAT64, CW_FLOAT16, CW_BFLOAT16, CW_INT32,
                                    CW_INT64,   CW_INT8,    CW_UINT16,   CW_BOOL};
  for (int i = 0; i < COUNT_OF(dtypes); i++)
    check_matmul(dtypes[i], &(matmul_case){2, 21, 48, dtypes[i] == CW_BOOL ? 3 : 80, 0});
  check_matmul(CW_FLOAT64, &(matmul_case){1, 140, 131, 303, TRANSPOSE_A | TRANSPOSE_B | FUSED});
}

static void test_empty_sizes(void **state) {
  (void)state;
  static const matmul_case cases[] = {
      {0, 3, 4, 5, SMALL}, {2, 0, 4, 5, SMALL}, {2, 3, 0, 5, SMALL}, {2, 3, 4, 0, SMALL}};
  CHECK_ALL(cases);
}

static void test_a_split_sum_repeats_exactly(void **state) {
  (void)state;
  if (!is_selected(false)) skip();
  tensor a = tensor_random(CW_FLOAT32, 3, (int64_t[]){1, 300001, 3});
  tensor b = tensor_random(CW_FLOAT32, 3, (int64_t[]){1, 300001, 5});
  float results[4][3 * 5];
  for (int run = 0; run < COUNT_OF(results); run++) {
    size_t scope = cw_scope_open();
    cw_value *left = tensor_upload(&a);
    assert_ok(cw_download(cw_matmul(left, tensor_upload(&b), true, false), results[run]));
    cw_scope_close(scope);
    assert_memory_equal(results[run], results[0], sizeof results[0]);
  }
  tensor_release(&a);
  tensor_release(&b);
}

static void test_the_sum_of_a_batch(void **state) {
  (void)state;
  if (!is_selected(false)) skip();
  const int64_t batch = 6, rows = 19, columns = 21, depth = 13;
  for (int flips = 0; flips < 4; flips++) {
    bool flip_a = flips & 1, flip_b = flips & 2;
    size_t scope = cw_scope_open();
    tensor a = tensor_random(CW_FLOAT32, 4,
                             (int64_t[]){2, 3, flip_a ? depth : rows, flip_a ? rows : depth});
    tensor b = tensor_random(CW_FLOAT32, 4,
                             (int64_t[]){2, 3, flip_b ? columns : depth, flip_b ? depth : columns});
    tensor sum = tensor_zeros(CW_FLOAT32, 2, (int64_t[]){rows, columns});
    for (int64_t at = 0; at < sum.count * batch * depth; at++) {
      int64_t k = at % depth, n = at / depth % batch, element = at / depth / batch;
      int64_t i = element / columns, j = element % columns;
      sum.data[element] += a.data[n * rows * depth + (flip_a ? k * rows + i : i * depth + k)] *
                           b.data[n * columns * depth + (flip_b ? j * depth + k : k * columns + j)];
    }
    cw_value *products = cw_matmul(tensor_upload(&a), tensor_upload(&b), flip_a, flip_b);
    assert_result(scope, cw_reduce(CW_REDUCE_SUM, products, 1 | 2, false), &sum, batch * depth,
                  "the sum of a batch");
    tensor_release(&a);
    tensor_release(&b);
    tensor_release(&sum);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_every_transpose),
      cmocka_unit_test(test_thin_products),
      cmocka_unit_test(test_few_rows_or_columns),
      cmocka_unit_test(test_small_results_in_quads),
      cmocka_unit_test(test_long_sums_with_tiny_results),
      cmocka_unit_test(test_prologues_and_epilogues),
      cmocka_unit_test(test_dtypes),
      cmocka_unit_test(test_empty_sizes),
      cmocka_unit_test(test_the_sum_of_a_batch),
      cmocka_unit_test(test_a_split_sum_repeats_exactly),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

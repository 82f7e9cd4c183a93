/* Stable sorts against the C library's, with positions breaking its ties. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/references.h"
#include "support/numbers.h"

typedef struct {
  cw_dtype dtype;
  int64_t shape[2];
  int options;
} sort_case;

typedef struct {
  double key;
  int64_t position;
  int direction;
} entry;

static int compare(const void *left, const void *right) {
  const entry *a = left, *b = right;
  int order = (a->key > b->key) - (a->key < b->key) + !!isnan(a->key) - !!isnan(b->key);
  return order ? order * a->direction : (a->position > b->position ? 1 : -1);
}

/* Fills every byte of the keys, and leaves many ties. */
static double random_key(cw_dtype dtype, double small) {
  static const double specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 0.5, -0.5};
  if (is_float(dtype))
    return random_below(4) ? ldexp(small, (int)random_below(12))
                           : specials[random_below(COUNT_OF(specials))];
  if (dtype == CW_BOOL || random_below(2)) return small;
  double bits = (double)random_below(INT64_C(1) << 53);
  if (cw_dtype_size(dtype) < 8) return wrapped(dtype, bits);
  bits = ldexp(bits, (int)random_below(dtype == CW_UINT64 ? 12 : 11));
  return small < 0 ? -bits : bits;
}

static void check_sort(const sort_case *c, bool descending) {
  if (!is_selected(c->options & SMALL) || !is_available(c->dtype)) return;
  tensor x = tensor_random(c->dtype, 2, c->shape), positions = tensor_zeros(CW_INT64, 2, c->shape);
  for (int64_t i = 0; i < x.count; i++) x.data[i] = random_key(c->dtype, x.data[i]);
  size_t scope = cw_scope_open();
  cw_value *value = tensor_upload(&x);
  if (c->options & FUSED) value = with_prologue(&x, value);
  cw_value *in_order = cw_retain(cw_sort(value, descending));
  value = cw_argsort(value, descending);
  tensor sorted = tensor_zeros(c->dtype, 2, c->shape);
  int64_t length = c->shape[1];
  entry *row = calloc((size_t)length + 1, sizeof *row);
  assert_non_null(row);
  for (int64_t first = 0; first < x.count; first += length) {
    for (int64_t i = 0; i < length; i++)
      row[i] = (entry){x.data[first + i], i, descending ? -1 : 1};
    qsort(row, (size_t)length, sizeof *row, compare);
    for (int64_t i = 0; i < length; i++) {
      positions.data[first + i] = (double)row[i].position;
      sorted.data[first + i] = row[i].key;
    }
  }
  free(row);
  if (c->options & FUSED) value = with_epilogue(&positions, value);
  char what[96];
  snprintf(what, sizeof what, "sorting %dx%d %s, descending %d", (int)c->shape[0], (int)length,
           cw_dtype_name(c->dtype), descending);
  assert_result(scope, value, &positions, 0, what);
  assert_result(cw_scope_open(), in_order, &sorted, 0, what);
  cw_release(in_order);
  tensor_release(&sorted);
  tensor_release(&x);
  tensor_release(&positions);
}

static void check_sorts(const sort_case *cases, int count) {
  for (int i = 0; i < 2 * count; i++) check_sort(&cases[i / 2], i % 2);
}

static void test_lengths(void **state) {
  (void)state;
  static const sort_case cases[] = {
      {CW_FLOAT32, {3, 0}, SMALL},    {CW_FLOAT32, {3, 1}, SMALL},   {CW_FLOAT32, {101, 7}, SMALL},
      {CW_FLOAT32, {70, 33}, 0},      {CW_FLOAT32, {9, 257}, SMALL}, {CW_FLOAT32, {2, 2048}, 0},
      {CW_FLOAT32, {1, 4100}, SMALL}, {CW_FLOAT32, {3, 10241}, 0},   {CW_FLOAT32, {1, 300007}, 0},
  };
  check_sorts(cases, COUNT_OF(cases));
}

static void test_dtypes(void **state) {
  (void)state;
  static const sort_case cases[] = {
      {CW_INT64, {1, 40001}, 0}, {CW_FLOAT64, {3, 500}, 0}, {CW_UINT64, {3, 500}, 0},
      {CW_INT32, {3, 500}, 0},   {CW_UINT32, {3, 500}, 0},  {CW_INT16, {3, 500}, FUSED},
      {CW_INT8, {3, 500}, 0},    {CW_BOOL, {3, 500}, 0},    {CW_FLOAT16, {3, 500}, 0},
      {CW_INT8, {2, 8300}, 0},
  };
  check_sorts(cases, COUNT_OF(cases));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_lengths),
      cmocka_unit_test(test_dtypes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Scans along the middle axis of (outer, length, inner) against a reference. */
#include <math.h>
#include <stdio.h>

#include "kernels/references.h"
#include "support/numbers.h"

typedef struct {
  cw_reduction reduction;
  cw_dtype dtype;
  int64_t shape[3];
  int options;
} scan_case;

static double combine(cw_reduction reduction, double a, double b) {
  if (isnan(a) || isnan(b)) return NAN;
  switch (reduction) {
  case CW_REDUCE_SUM: return a + b;
  case CW_REDUCE_PRODUCT: return a * b;
  case CW_REDUCE_MAX: return fmax(a, b);
  default: return fmin(a, b);
  }
}

/* Keeps products from vanishing, and running extremes changing, all along a line. */
static void condition(const scan_case *c, tensor *x) {
  for (int64_t i = 0; i < x->count; i++) {
    int64_t trend = i / c->shape[2] % c->shape[1] / 4;
    if (c->reduction == CW_REDUCE_PRODUCT) x->data[i] = x->data[i] < 0 ? -1 : 1;
    if (c->dtype == CW_BOOL) continue;
    if (c->reduction == CW_REDUCE_MAX) x->data[i] = round(x->data[i]) + (double)trend - 20;
    if (c->reduction == CW_REDUCE_MIN) x->data[i] = round(x->data[i]) - (double)trend + 100;
  }
  bool is_extreme = c->reduction == CW_REDUCE_MAX || c->reduction == CW_REDUCE_MIN;
  if (is_extreme && is_float(c->dtype)) x->data[x->count * 2 / 3] = NAN;
}

static void check_scan(const scan_case *c) {
  if (!is_selected(c->options & SMALL) || !is_available(c->dtype)) return;
  tensor x = tensor_random(c->dtype, 3, c->shape);
  condition(c, &x);
  size_t scope = cw_scope_open();
  cw_value *value = tensor_upload(&x);
  if (c->options & FUSED) value = with_prologue(&x, value);
  value = cw_scan(c->reduction, value, 1);
  for (int64_t i = 0; i < x.count; i++)
    if (i / c->shape[2] % c->shape[1] > 0)
      x.data[i] = wrapped(c->dtype, combine(c->reduction, x.data[i - c->shape[2]], x.data[i]));
  if (c->options & FUSED) value = with_epilogue(&x, value);
  char what[96];
  snprintf(what, sizeof what, "scan %d of %dx%dx%d", c->reduction, (int)c->shape[0],
           (int)c->shape[1], (int)c->shape[2]);
  assert_result(scope, value, &x, c->reduction == CW_REDUCE_SUM ? c->shape[1] : 0, what);
  tensor_release(&x);
}

static void test_shapes(void **state) {
  (void)state;
  static const scan_case cases[] = {
      {CW_REDUCE_SUM, CW_INT32, {301, 7, 1}, SMALL},
      {CW_REDUCE_SUM, CW_INT32, {3, 333, 1}, SMALL},
      {CW_REDUCE_SUM, CW_INT32, {1, 20001, 1}, SMALL},
      {CW_REDUCE_SUM, CW_INT32, {1, 5000003, 1}, 0},
      {CW_REDUCE_SUM, CW_INT32, {1, 7001, 3}, SMALL},
      {CW_REDUCE_SUM, CW_INT32, {3, 50, 131}, 0},
      {CW_REDUCE_SUM, CW_INT32, {2, 0, 3}, SMALL},
      {CW_REDUCE_SUM, CW_INT32, {5, 1, 3}, SMALL},
      {CW_REDUCE_SUM, CW_FLOAT32, {1, 100000, 1}, 0},
      {CW_REDUCE_SUM, CW_FLOAT32, {1, 700, 48}, FUSED},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) check_scan(&cases[i]);
}

static void test_operations_and_dtypes(void **state) {
  (void)state;
  static const scan_case cases[] = {
      {CW_REDUCE_MAX, CW_FLOAT32, {1, 30001, 1}, 0}, {CW_REDUCE_MIN, CW_FLOAT64, {3, 40, 8}, 0},
      {CW_REDUCE_PRODUCT, CW_INT64, {3, 300, 1}, 0}, {CW_REDUCE_MAX, CW_INT8, {3, 200, 1}, 0},
      {CW_REDUCE_MIN, CW_UINT16, {3, 60, 16}, 0},    {CW_REDUCE_SUM, CW_UINT8, {2, 500, 1}, 0},
      {CW_REDUCE_MIN, CW_UINT64, {2, 30, 3}, 0},     {CW_REDUCE_MAX, CW_BOOL, {40, 5, 1}, 0},
      {CW_REDUCE_SUM, CW_FLOAT16, {2, 60, 4}, 0},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) check_scan(&cases[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_shapes),
      cmocka_unit_test(test_operations_and_dtypes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Compositions along one axis: running totals, ranks, searches and cross products. */
#include <math.h>

#include "embedded.h"
#include "ops/composing.h"
#include "ops/own_kernels.h"
#include "support/dtype.h"

static cw_value *shifted(cw_value *x, int axis, int64_t places, double fill) {
  int64_t length = shape_of(x).at[axis];
  return padded(sliced(x, axis, 0, length - places), axis, places, 0, cw_scalar_like(x, fill));
}

/* The running peak, plus a logarithm of the other terms as shares of it, so that only one sum
 * rounds at the peak's size. Each round doubles the number of terms that an element has taken in.
 */
static cw_value *running_log_sum_exp(cw_value *x, int axis) {
  cw_value *peak = cw_scan(CW_REDUCE_MAX, x, axis), *is_infinite = cw_unary(CW_ISINF, peak);
  cw_value *base = replaced(is_infinite, 0, peak);
  cw_value *others =
      cw_unary(CW_EXP, subtract(minimum(x, shifted(peak, axis, 1, -INFINITY)), base));
  for (int64_t reach = 1; reach < shape_of(x).at[axis]; reach *= 2) {
    cw_value *ratio = cw_unary(CW_EXP, subtract(shifted(peak, axis, reach, -INFINITY), base));
    others = add(others, multiply(shifted(others, axis, reach, 0), ratio));
  }
  return cw_select(is_infinite, peak, add(peak, cw_unary(CW_LOG1P, others)));
}

cw_value *cw_running(cw_reduction reduction, cw_value *x, int axis, unsigned options) {
  COMPOSING(x);
  bool is_logarithmic = options & CW_RUNNING_LOGARITHMS;
  CHECK(has_axis(x, axis) &&
        is_known("reduction", reduction, is_logarithmic ? CW_REDUCE_PRODUCT : CW_REDUCE_MAX));
  CHECK(!is_logarithmic || has_dtype("logarithms", x, FLOATS));
  cw_value *y = widened(x);
  if (cw_value_count(x) == 0) return GIVE_LIKE(x, y);
  if (options & CW_RUNNING_BACKWARD) y = reversed(y, axis);
  y = is_logarithmic ? running_log_sum_exp(y, axis) : cw_scan(reduction, y, axis);
  if (options & CW_RUNNING_EXCLUSIVE)
    y = shifted(y, axis, 1, is_logarithmic ? -INFINITY : reduction == CW_REDUCE_PRODUCT);
  return GIVE_LIKE(x, options & CW_RUNNING_BACKWARD ? reversed(y, axis) : y);
}

cw_value *cw_top_k(cw_value *x, int64_t k, cw_value **places) {
  COMPOSING(x, places);
  integers shape = shape_of(x);
  CHECK(rank_is_at_least("the input", shape, 1));
  int last = shape.count - 1;
  REQUIRE(k >= 0 && k <= shape.at[last], "k is %jd, but the input has the shape %s", k,
          shape_text(shape));
  cw_value *order = k == 1 ? cw_reduce(CW_REDUCE_ARGMAX, x, 1U << last, true)
                           : sliced(cw_argsort(x, true), last, 0, k);
  return GIVE_WITH(cw_gather_batched(x, order, last, last), 1, &order, places);
}

cw_value *cw_search_sorted(cw_value *sorted, cw_value *values, bool counts_equal) {
  COMPOSING(sorted, values);
  integers shape = shape_of(sorted), wanted = shape_of(values);
  REQUIRE(shape.count == 2 && wanted.count == 2 && shape.at[0] == wanted.at[0],
          "the sequences and the values must be matrices with as many rows, but are %s and %s",
          shape_text(shape), shape_text(wanted));
  cw_dtype dtype = dtype_widened(cw_promote(dtype_of(sorted), dtype_of(values)));
  if (dtype == CW_BOOL) dtype = CW_UINT8;
  CHECK((sorted = cw_cast(sorted, dtype)) && (values = cw_cast(values, dtype)));
  const int64_t sizes[] = {cw_value_count(values), wanted.at[1], shape.at[1], counts_equal};
  if (sizes[0] == 0 || sizes[2] == 0) return GIVE(filled(on(values), CW_INT64, wanted, 0));
  const own_kernel kernel = {on(values), "bisect", {source_bisect}, dtype, ""};
  const cw_argument found = {.kind = CW_ARGUMENT_WRITTEN, .dtype = CW_INT64};
  return GIVE(
      reshaped(own_kernel_result(&kernel, sizes[0], found, sizes[0], (cw_value *[]){sorted, values},
                                 by_value(sizes, sizeof sizes)),
               wanted));
}

cw_value *cw_cross(cw_value *a, cw_value *b) {
  COMPOSING(a, b);
  cw_value *factors[2][3], *components[3];
  for (int side = 0; side < 2; side++) {
    integers shape = shape_of(side ? b : a);
    REQUIRE(shape.count > 0 && shape.at[shape.count - 1] == 3,
            "the last axis must have 3 elements, but the shape is %s", shape_text(shape));
    for (int i = 0; i < 3; i++) factors[side][i] = sliced(side ? b : a, shape.count - 1, i, 1);
  }
  for (int i = 0; i < 3; i++) {
    int next = (i + 1) % 3, last = (i + 2) % 3;
    CHECK(components[i] = subtract(multiply(factors[0][next], factors[1][last]),
                                   multiply(factors[0][last], factors[1][next])));
  }
  return GIVE(cw_concatenate(3, components, cw_value_rank(components[0]) - 1));
}

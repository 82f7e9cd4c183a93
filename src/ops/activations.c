/* Activation functions, softmax and the cross-entropies, with their gradients. */
#include <math.h>

#include "ops/composing.h"

#define SELU_SCALE 1.0507009873554805
#define SELU_SATURATION 1.7580993408473768

static cw_value *leaky(cw_value *features, cw_value *x, double slope) {
  return cw_select(with_number(CW_GREATER, features, 0), x, times(x, slope));
}

#define GELU_SLOPE (M_2_SQRTPI * M_SQRT1_2)
#define GELU_CUBIC 0.044715

static cw_value *softplus(cw_value *x) {
  cw_value *rounding = cw_unary(CW_LOG1P, cw_unary(CW_EXP, negative(absolute(x))));
  return add(with_number(CW_MAXIMUM, x, 0), rounding);
}

static cw_value *gate_of(cw_activation activation, cw_value *x) {
  if (activation == CW_ACTIVATION_SILU) return cw_unary(CW_SIGMOID, x);
  if (activation == CW_ACTIVATION_MISH) return cw_unary(CW_TANH, softplus(x));
  if (activation == CW_ACTIVATION_HARD_SWISH) return times(clamp(plus(x, 3), 0, 6), 1.0 / 6);
  if (activation == CW_ACTIVATION_GELU)
    return times(plus(cw_unary(CW_ERF, times(x, M_SQRT1_2)), 1), 0.5);
  /* (1 + tanh u) / 2 is the sigmoid of 2 u. */
  cw_value *bend = plus(times(square(x), 2 * GELU_SLOPE * GELU_CUBIC), 2 * GELU_SLOPE);
  return cw_unary(CW_SIGMOID, multiply(x, bend));
}

/* The slope of `x` times its gate. */
static cw_value *gated_slope(cw_activation activation, cw_value *x) {
  if (activation == CW_ACTIVATION_HARD_SWISH) {
    cw_value *inner =
        replaced(with_number(CW_GREATER_EQUAL, x, 3), 1, plus(times(x, 1.0 / 3), 0.5));
    return replaced(with_number(CW_LESS_EQUAL, x, -3), 0, inner);
  }
  cw_value *gate = gate_of(activation, x), *rise = NULL;
  if (activation == CW_ACTIVATION_GELU) {
    rise = times(cw_unary(CW_EXP, times(square(x), -0.5)), GELU_SLOPE / 2);
  } else if (activation == CW_ACTIVATION_MISH) {
    rise = multiply(one_minus(square(gate)), cw_unary(CW_SIGMOID, x));
  } else {
    rise = multiply(gate, one_minus(gate));
  }
  if (activation == CW_ACTIVATION_GELU_TANH)
    rise = multiply(rise, plus(times(square(x), 6 * GELU_SLOPE * GELU_CUBIC), 2 * GELU_SLOPE));
  return add(gate, multiply(x, rise));
}

static cw_value *activated(cw_activation activation, cw_value *x, double slope) {
  if (activation == CW_ACTIVATION_RELU) return with_number(CW_MAXIMUM, x, 0);
  if (activation == CW_ACTIVATION_RELU6) return clamp(x, 0, 6);
  if (activation == CW_ACTIVATION_LEAKY_RELU) return leaky(x, x, slope);
  if (activation == CW_ACTIVATION_SIGMOID) return cw_unary(CW_SIGMOID, x);
  if (activation == CW_ACTIVATION_TANH) return cw_unary(CW_TANH, x);
  x = widened(x);
  if (activation == CW_ACTIVATION_SOFTSIGN) return divide(x, plus(absolute(x), 1));
  if (activation == CW_ACTIVATION_SOFTPLUS) return softplus(x);
  if (activation >= CW_ACTIVATION_SILU) return multiply(x, gate_of(activation, x));
  cw_value *is_below = with_number(CW_LESS, x, 0), *below = cw_unary(CW_EXPM1, x);
  if (activation == CW_ACTIVATION_ELU) return cw_select(is_below, below, x);
  return cw_select(is_below, times(below, SELU_SATURATION), times(x, SELU_SCALE));
}

cw_value *cw_activate(cw_activation activation, cw_value *x, double slope) {
  COMPOSING(x);
  CHECK(is_known("activation", activation, CW_ACTIVATION_COUNT));
  CHECK(has_dtype("the features", x, activation <= CW_ACTIVATION_RELU6 ? REALS : FLOATS));
  return GIVE_LIKE(x, activated(activation, x, slope));
}

static cw_value *passed_back(cw_activation activation, cw_value *x, cw_value *gradient,
                             double slope) {
  if (activation == CW_ACTIVATION_RELU) return where(with_number(CW_GREATER, x, 0), gradient);
  if (activation == CW_ACTIVATION_RELU6)
    return where(both(with_number(CW_GREATER, x, 0), with_number(CW_LESS, x, 6)), gradient);
  if (activation == CW_ACTIVATION_LEAKY_RELU) return leaky(x, gradient, slope);
  x = widened(x);
  gradient = widened(gradient);
  if (activation == CW_ACTIVATION_SOFTPLUS) return multiply(gradient, cw_unary(CW_SIGMOID, x));
  if (activation == CW_ACTIVATION_SOFTSIGN) return divide(gradient, square(plus(absolute(x), 1)));
  if (activation == CW_ACTIVATION_SIGMOID) return multiply(multiply(gradient, x), one_minus(x));
  if (activation == CW_ACTIVATION_TANH) return multiply(gradient, one_minus(square(x)));
  if (activation >= CW_ACTIVATION_SILU) return multiply(gradient, gated_slope(activation, x));
  bool is_scaled = activation == CW_ACTIVATION_SELU;
  cw_value *below = plus(x, is_scaled ? SELU_SATURATION : 1);
  cw_value *above = cw_scalar_like(x, is_scaled ? SELU_SCALE : 1);
  return multiply(gradient, cw_select(with_number(CW_LESS, x, 0), below, above));
}

cw_value *cw_activation_gradient(cw_activation activation, cw_value *x, cw_value *gradient,
                                 double slope) {
  COMPOSING(x, gradient);
  CHECK(is_known("activation", activation, CW_ACTIVATION_COUNT));
  CHECK(has_dtype("the features", x, FLOATS) && has_dtype("the gradient", gradient, FLOATS));
  return GIVE_LIKE(gradient, passed_back(activation, x, gradient, slope));
}

/* ---- Softmax ---- */

typedef struct {
  cw_value *shifted; /* the logits less their largest, so that no exponential overflows */
  cw_value *exponentials;
  cw_value *total;
} softmax_terms;

static softmax_terms terms_of(cw_value *logits, uint32_t axes, unsigned options) {
  cw_value *x = widened(logits);
  if (x && cw_value_count(x) > 0) {
    cw_value *peak =
        cw_reduce(CW_REDUCE_MAX, holds(x, COMPLEXES) ? cw_unary(CW_REAL, x) : x, axes, true);
    if (options & CW_SOFTMAX_FINITE_SHIFT) peak = where(cw_unary(CW_ISFINITE, peak), peak);
    x = subtract(x, peak);
  }
  cw_value *exponentials = cw_unary(CW_EXP, x);
  return (softmax_terms){x, exponentials, cw_reduce(CW_REDUCE_SUM, exponentials, axes, true)};
}

cw_value *cw_softmax(cw_value *logits, uint32_t axes, unsigned options) {
  COMPOSING(logits);
  CHECK(has_dtype("the logits", logits, FLOATS | COMPLEXES));
  softmax_terms terms = terms_of(logits, axes, options);
  return GIVE_LIKE(logits, options & CW_SOFTMAX_LOGARITHM
                               ? subtract(terms.shifted, cw_unary(CW_LOG, terms.total))
                               : divide(terms.exponentials, terms.total));
}

cw_value *cw_cross_entropy(cw_value *logits, cw_value *labels, bool is_sparse,
                           cw_value **gradient) {
  COMPOSING(logits, labels, gradient);
  CHECK(has_dtype("the logits", logits, FLOATS));
  CHECK(has_dtype("the labels", labels, is_sparse ? INTEGERS : FLOATS));
  cw_value *whole = is_sparse ? logits : add(widened(logits), widened(labels));
  integers shape = shape_of(whole);
  CHECK(whole && rank_is_at_least("the logits", shape, 1));
  int last = shape.count - 1;
  softmax_terms terms = terms_of(is_sparse ? logits : broadcast(logits, shape), 1U << last, 0);
  cw_value *logarithm = cw_unary(CW_LOG, terms.total), *loss = NULL;
  cw_value *slope = divide(terms.exponentials, terms.total);
  if (is_sparse) {
    CHECK(shape_is("the labels", shape_of(labels), part_of(shape, 0, last)));
    REQUIRE(shape.at[last] > 0, "the logits must have at least one class");
    /* Narrower labels may not be able to count the classes. */
    labels = trailed(cw_dtype_size(dtype_of(labels)) < 4 ? cw_cast(labels, CW_INT32) : labels, 1);
    cw_value *is_label = equal(labels, positions(on(logits), dtype_of(labels), shape, last));
    cw_value *is_valid = is_within(labels, shape.at[last]);
    cw_value *picked = cw_reduce(CW_REDUCE_SUM, where(is_label, terms.shifted), 1U << last, true);
    loss = reshaped(where(is_valid, subtract(logarithm, picked)), part_of(shape, 0, last));
    slope = where(is_valid, subtract(slope, cw_cast(is_label, dtype_of(slope))));
  } else {
    cw_value *surprises = subtract(logarithm, terms.shifted);
    loss = cw_reduce(CW_REDUCE_SUM, multiply(widened(labels), surprises), 1U << last, false);
    slope = subtract(slope, widened(labels));
  }
  slope = cw_cast(slope, dtype_of(logits));
  return GIVE_WITH(cw_cast(loss, dtype_of(logits)), 1, &slope, gradient);
}

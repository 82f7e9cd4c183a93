/* Elementwise ops: arithmetic, comparisons, choices and activations, with their gradients. */
#include "../op.h"
/* Python's header goes first. */
#include <float.h>

enum { BITS = BOOLEANS | INTEGERS };

/* ---- Those that are one of the engine's ---- */

#define VARIANT(op, rule) ((int)(op) << 20 | (rule))

static void direct(op_call *call) {
  cw_op op = variant(call) >> 20;
  operands x = promoted(call, cw_op_arity(op), 3, variant(call) & 0xFFFFF);
  give_elementwise(call, &x, cw_elementwise(op, x.at));
}

/* ---- Formulas of the operands a, b, c and d ---- */

#define FORMULA(name, count, sharing, rule, expression)                                            \
  static void name(op_call *call) {                                                                \
    operands x = promoted(call, count, sharing, rule);                                             \
    __attribute__((unused)) cw_value *a = x.at[0], *b = x.at[1], *c = x.at[2], *d = x.at[3];       \
    give_elementwise(call, &x, expression);                                                        \
  }

/* A plain argument, in the dtype of an operand. */
static cw_value *number(op_call *call, int at, cw_value *like) {
  REQUIRE(!holds(like, BITS) || can_cast(call->at[at].dtype, CW_INT64));
  return holds(like, INTEGERS) ? filler(call, at, dtype_of(like))
                               : converted(call, &call->at[at], dtype_of(like));
}

static cw_value *scaled_by(op_call *call, int at, cw_value *x) {
  const operand *factor = &call->at[at];
  if (!given(call, at)) return x;
  REQUIRE(factor->dtype != CW_BOOL || holds(x, BOOLEANS));
  bool is_one = factor->kind == NUMBER && factor->dtype == CW_INT64 && real(call, at) == 1;
  return is_one ? x : multiply(x, number(call, at, valid(call, x)));
}

static cw_value *difference(op_call *call, cw_value *a, cw_value *b) {
  REQUIRE(call->at[0].dtype != CW_BOOL && call->at[1].dtype != CW_BOOL);
  return subtract(a, scaled_by(call, 2, b));
}

FORMULA(sum, 2, 3, ALL_DTYPES, add(a, scaled_by(call, 2, b)))
FORMULA(minus, 2, 3, NUMBERS, difference(call, a, b))
FORMULA(minus_reversed, 2, 3, NUMBERS, difference(call, b, a))
FORMULA(add_product, 3, 7, NUMBERS, add(a, multiply(scaled_by(call, 3, b), c)))
FORMULA(add_quotient, 3, 7, INEXACT, add(a, divide(scaled_by(call, 3, b), c)))

static void divide_by(op_call *call, cw_op op) {
  operands x = promoted(call, 2, 3, op == CW_DIVIDE ? INEXACT | TO_FLOAT : REALS);
  if (holds(x.at[1], INTEGERS)) {
    REQUIRE(call->at[1].kind != NUMBER || real(call, 1) != 0);
    require_none(call, with_number(CW_EQUAL, x.at[1], 0), "ZeroDivisionError");
  }
  give_elementwise(call, &x, cw_elementwise(op, x.at));
}

static void division(op_call *call) { divide_by(call, variant(call)); }

static void rounded_division(op_call *call) {
  REQUIRE(!given(call, 2) || text_is(call, 2, "floor") || text_is(call, 2, "trunc"));
  divide_by(call, !given(call, 2)             ? CW_DIVIDE
                  : text_is(call, 2, "floor") ? CW_FLOOR_DIVIDE
                                              : CW_TRUNCATE_DIVIDE);
}

static cw_value *raised(op_call *call, cw_value *a, cw_value *b) {
  if (call->at[1].kind == NUMBER && call->at[1].dtype != CW_COMPLEX128) {
    double exponent = real(call, 1);
    REQUIRE(exponent >= 0 || holds(a, INEXACT));
    if (exponent == 0) return cw_scalar_like(a, 1);
    if (fabs(exponent) == 0.5) return cw_unary(exponent > 0 ? CW_SQRT : CW_RSQRT, a);
    if (exponent == -1 || exponent == -2)
      return cw_unary(CW_RECIPROCAL, exponent == -1 ? a : square(a));
  } else if (holds(a, SIGNED_INTEGERS)) {
    /* Only 1 and -1 have whole negative powers. */
    cw_value *vanishes =
        both(with_number(CW_LESS, b, 0), with_number(CW_NOT_EQUAL, absolute(a), 1));
    return replaced(vanishes, 0, cw_binary(CW_POWER, a, absolute(b)));
  }
  return cw_binary(CW_POWER, a, b);
}

FORMULA(power, 2, 3, NUMBERS | IN_RANGE, raised(call, a, b))

/* It starts from the nearer end, so that both ends are exact. */
static cw_value *between(op_call *call, cw_value *a, cw_value *b, cw_value *weight) {
  REQUIRE(call->at[0].dtype == call->at[1].dtype);
  cw_value *rise = subtract(b, a);
  if (call->at[2].kind == NUMBER && holds(a, FLOATS) && fabs(real(call, 2)) < 0.5)
    return add(a, multiply(weight, rise));
  return cw_select(with_number(CW_LESS, absolute(weight), 0.5), add(a, multiply(weight, rise)),
                   subtract(b, multiply(rise, one_minus(weight))));
}

FORMULA(interpolate, 3, 7, INEXACT, between(call, a, b, c))

static cw_value *bounded(op_call *call, cw_value *x, cw_value *lowest, cw_value *highest) {
  REQUIRE(lowest || highest);
  if (lowest) x = maximum(x, lowest);
  return highest ? minimum(x, highest) : x;
}

static cw_value *choice(op_call *call, cw_value *condition, cw_value *a, cw_value *b) {
  REQUIRE(holds(condition, BOOLEANS));
  return cw_select(condition, a, b);
}

static cw_value *is_nan(cw_value *x) { return cw_unary(CW_ISNAN, x); }

static cw_value *finite_only(op_call *call, cw_value *x) {
  if (!holds(x, FLOATS)) return x;
  cw_dtype dtype = dtype_of(x);
  double most = dtype == CW_FLOAT64    ? DBL_MAX
                : dtype == CW_FLOAT32  ? FLT_MAX
                : dtype == CW_BFLOAT16 ? 0x1.FEp127
                                       : 65504;
  cw_value *y = replaced(with_number(CW_EQUAL, x, INFINITY), real_or(call, 2, most), x);
  y = replaced(with_number(CW_EQUAL, x, -INFINITY), real_or(call, 3, -most), y);
  return replaced(is_nan(x), real_or(call, 1, 0), y);
}

static cw_value *rounded(op_call *call, cw_value *x) {
  double decimals = real_or(call, 1, 0), unit = pow(10, fabs(decimals));
  if (decimals == 0) return cw_unary(CW_RINT, x);
  REQUIRE(holds(x, FLOATS));
  cw_value *whole = cw_unary(CW_RINT, with_number(decimals > 0 ? CW_MULTIPLY : CW_DIVIDE, x, unit));
  return with_number(decimals > 0 ? CW_DIVIDE : CW_MULTIPLY, whole, unit);
}

static cw_value *signs(cw_value *x) {
  return holds(x, BOOLEANS) ? x : without_nan(cw_unary(CW_SIGN, x), 0);
}

static cw_value *joined_parts(op_call *call, cw_value *a, cw_value *b) {
  REQUIRE(call->at[0].dtype == call->at[1].dtype);
  call->may_cast = false;
  return cw_binary(CW_COMPLEX, a, b);
}

static cw_value *phase(cw_value *x) {
  if (holds(x, COMPLEXES)) return cw_binary(CW_ATAN2, cw_unary(CW_IMAG, x), cw_unary(CW_REAL, x));
  return cw_select(is_nan(x), x, where(with_number(CW_LESS, x, 0), cw_scalar_like(x, M_PI)));
}

static cw_value *logistic(cw_value *x) {
  return holds(x, FLOATS) ? cw_unary(CW_SIGMOID, x)
                          : cw_unary(CW_RECIPROCAL, plus(cw_unary(CW_EXP, negative(x)), 1));
}

FORMULA(make_complex, 2, 3, FLOATS & ~NARROW_FLOATS, joined_parts(call, a, b))
FORMULA(angle, 1, 1, INEXACT | TO_FLOAT, phase(a))
FORMULA(sigmoid, 1, 1, INEXACT | TO_FLOAT, logistic(a))
FORMULA(bound, 3, 7, REALS | NARROW | IN_RANGE, bounded(call, a, b, c))
FORMULA(choose, 3, 6, ALL_DTYPES | NARROW, choice(call, a, b, c))
FORMULA(extreme_number, 2, 3, ORDERED | NARROW,
        cw_select(is_nan(a), b, cw_select(is_nan(b), a, cw_binary(variant(call), a, b))))
FORMULA(make_finite, 1, 1, ORDERED | NARROW, finite_only(call, a))
FORMULA(round_off, 1, 1, REALS, rounded(call, a))
FORMULA(sign, 1, 1, (uint32_t)variant(call), signs(a))
FORMULA(fraction, 1, 1, FLOATS, subtract(a, cw_unary(CW_TRUNC, a)))
FORMULA(next_after, 2, 3, FLOATS | NARROW, cw_next_after(a, b))
FORMULA(conjugate, 1, 1, ALL_DTYPES | NARROW, conjugated(a))

static void fill_masked(op_call *call) {
  operands x = promoted(call, 2, 1, ALL_DTYPES | NARROW);
  x.strides = plain_order(x.strides.rank);
  give_elementwise(call, &x, choice(call, x.at[1], filler(call, 2, x.dtype), x.at[0]));
}

/* ---- Activations. A gradient's operands are the gradient, and then the input or result. ---- */

static cw_value *is_above(op_call *call, cw_value *x, int at) {
  return cw_binary(CW_GREATER, x, number(call, at, x));
}

/* NaN is not, so it passes a threshold. */
static cw_value *is_at_most(op_call *call, cw_value *x, int at) {
  return cw_binary(CW_LESS_EQUAL, x, number(call, at, x));
}

static cw_activation activation(op_call *call, int option) {
  if (variant(call) != CW_ACTIVATION_GELU || text_is(call, option, "none")) return variant(call);
  REQUIRE(text_is(call, option, "tanh"));
  return CW_ACTIVATION_GELU_TANH;
}

static double slope(op_call *call, int at) {
  return variant(call) == CW_ACTIVATION_LEAKY_RELU ? real(call, at) : 0;
}

static cw_value *passed_back(op_call *call, cw_value *gradient, cw_value *x) {
  REQUIRE(variant(call) != CW_ACTIVATION_LEAKY_RELU || !flag(call, 3) || real(call, 2) >= 0);
  return cw_activation_gradient(activation(call, 2), x, gradient, slope(call, 2));
}

static cw_value *is_outside(op_call *call, cw_value *x) {
  return cw_binary(CW_LOGICAL_OR, is_at_most(call, x, 2),
                   cw_binary(CW_GREATER_EQUAL, x, number(call, 3, x)));
}

static cw_value *softened(op_call *call, cw_value *x) {
  cw_value *steep = times(x, real(call, 1));
  cw_value *soft = cw_activate(CW_ACTIVATION_SOFTPLUS, steep, 0);
  return cw_select(is_above(call, steep, 2), x, with_number(CW_DIVIDE, soft, real(call, 1)));
}

static cw_value *softened_back(op_call *call, cw_value *gradient, cw_value *x) {
  cw_value *steep = times(x, real(call, 2));
  return cw_select(is_above(call, steep, 3), gradient,
                   cw_activation_gradient(CW_ACTIVATION_SOFTPLUS, steep, gradient, 0));
}

static cw_value *exponential_unit(op_call *call, cw_value *x) {
  cw_value *below = times(cw_unary(CW_EXPM1, times(x, real(call, 3))), real(call, 1));
  return times(cw_select(with_number(CW_GREATER, x, 0), x, below), real(call, 2));
}

static cw_value *exponential_unit_slope(op_call *call, cw_value *x) {
  double scale = real(call, 3), depth = real(call, 2) * scale, steepness = real(call, 4);
  REQUIRE(!flag(call, 5) || real(call, 2) >= 0);
  cw_value *below =
      flag(call, 5) ? plus(x, depth) : times(cw_unary(CW_EXP, times(x, steepness)), depth);
  return replaced(with_number(CW_GREATER, x, 0), scale, times(below, steepness));
}

static cw_value *unless_small(op_call *call, cw_value *x, int at, cw_value *otherwise) {
  return replaced(is_at_most(call, absolute(x), at), 0, otherwise);
}

static cw_value *log_sigmoid_of(cw_value *x) {
  return negative(cw_activate(CW_ACTIVATION_SOFTPLUS, negative(x), 0));
}

static void log_sigmoid(op_call *call) {
  operands x = promoted(call, 1, 1, FLOATS);
  x.strides = plain_order(x.strides.rank);
  give_elementwise(call, &x, log_sigmoid_of(x.at[0]));
  give(call, filled(call->device, x.dtype, SHAPE(0), 0));
}

FORMULA(log_sigmoid_back, 2, 3, FLOATS, multiply(a, cw_unary(CW_SIGMOID, negative(b))))
FORMULA(elu, 1, 1, FLOATS, exponential_unit(call, a))
FORMULA(elu_back, 2, 3, FLOATS, multiply(a, exponential_unit_slope(call, b)))
FORMULA(hard_shrink, 1, 1, FLOATS | NARROW, unless_small(call, a, 1, a))
FORMULA(shrink_back, 2, 3, FLOATS | NARROW, unless_small(call, b, 2, a))
FORMULA(rectify, 1, 1, REALS | NARROW, cw_activate(CW_ACTIVATION_RELU, a, 0))
FORMULA(activate, 1, 1, FLOATS, cw_activate(activation(call, 1), a, slope(call, 1)))
FORMULA(activate_back, 2, 3, FLOATS, passed_back(call, a, b))
FORMULA(threshold, 1, 1, REALS | NARROW, cw_select(is_at_most(call, a, 1), number(call, 2, a), a))
FORMULA(threshold_back, 2, 3, REALS | NARROW, replaced(is_at_most(call, b, 2), 0, a))
FORMULA(hard_tanh, 1, 1, FLOATS | SIGNED_INTEGERS | NARROW,
        bounded(call, a, number(call, 1, a), number(call, 2, a)))
FORMULA(hard_tanh_back, 2, 3, FLOATS | NARROW, replaced(is_outside(call, b), 0, a))
FORMULA(hard_sigmoid, 1, 1, FLOATS, with_number(CW_DIVIDE, clamp(plus(a, 3), 0, 6), 6))
FORMULA(hard_sigmoid_back, 2, 3, FLOATS,
        where(with_number(CW_LESS, absolute(b), 3), times(a, 1.0 / 6)))
FORMULA(softplus, 1, 1, FLOATS, softened(call, a))
FORMULA(softplus_back, 2, 3, FLOATS, softened_back(call, a, b))

#define UNARY(names, op, rule)                                                                     \
  { names, "self", direct, VARIANT(CW_##op, rule), HAS_FOREACH }
#define BINARY(names, op, rule)                                                                    \
  { names, "self other", direct, VARIANT(CW_##op, rule), HAS_FOREACH }
#define ANALYTIC(names, op) UNARY(names, op, INEXACT | TO_FLOAT)
#define REAL(names, op) UNARY(names, op, FLOATS | TO_FLOAT)
#define ACTIVATION(name, kind)                                                                     \
  {name, "self approximate|negative_slope", activate, CW_ACTIVATION_##kind}, {                     \
    name "_backward", "grad_output self approximate|negative_slope self_is_result", activate_back, \
        CW_ACTIVATION_##kind                                                                       \
  }

// clang-format off
const op_row elementwise_ops[] = {
    {"add", "self other alpha", sum, 0, HAS_FOREACH},
    {"sub", "self other alpha", minus, 0, HAS_FOREACH},
    {"rsub", "self other alpha", minus_reversed},
    BINARY("mul", MULTIPLY, ALL_DTYPES),
    {"div", "self other rounding_mode", rounded_division, 0, HAS_FOREACH},
    {"floor_divide", "self other", division, CW_FLOOR_DIVIDE},
    {"remainder", "self other", division, CW_REMAINDER},
    {"fmod", "self other", division, CW_FMOD},
    {"pow", "self exponent", power, 0, HAS_FOREACH},
    {"addcmul", "self tensor1 tensor2 value", add_product, 0, HAS_FOREACH},
    {"addcdiv", "self tensor1 tensor2 value", add_quotient, 0, HAS_FOREACH},
    {"lerp", "self end weight", interpolate, 0, HAS_FOREACH},
    BINARY("atan2", ATAN2, FLOATS | TO_FLOAT),
    BINARY("hypot", HYPOT, FLOATS),
    BINARY("copysign", COPYSIGN, FLOATS | TO_FLOAT),
    BINARY("gcd", GCD, INTEGERS),
    {"complex", "real imag", make_complex},
    {"angle", "self", angle},
    {"nextafter", "self other", next_after},

    BINARY("eq", EQUAL, ALL_DTYPES | NARROW),
    BINARY("ne", NOT_EQUAL, ALL_DTYPES | NARROW),
    BINARY("lt", LESS, ORDERED | NARROW),
    BINARY("le", LESS_EQUAL, ORDERED | NARROW),
    BINARY("gt", GREATER, ORDERED | NARROW),
    BINARY("ge", GREATER_EQUAL, ORDERED | NARROW),
    BINARY("logical_and", LOGICAL_AND, ALL_DTYPES),
    BINARY("logical_or", LOGICAL_OR, ALL_DTYPES),
    BINARY("logical_xor", LOGICAL_XOR, ALL_DTYPES),
    UNARY("logical_not", LOGICAL_NOT, ALL_DTYPES),
    BINARY("bitwise_and", BITWISE_AND, BITS),
    BINARY("bitwise_or", BITWISE_OR, BITS),
    BINARY("bitwise_xor", BITWISE_XOR, BITS),
    UNARY("bitwise_not", BITWISE_NOT, BITS),
    BINARY("bitwise_left_shift __lshift__", SHIFT_LEFT, INTEGERS),
    BINARY("bitwise_right_shift __rshift__", SHIFT_RIGHT, INTEGERS),
    UNARY("isnan", ISNAN, ALL_DTYPES),
    UNARY("isinf", ISINF, ALL_DTYPES),
    UNARY("signbit", SIGNBIT, ORDERED),

    {"maximum clamp_min", "self other|min", direct, VARIANT(CW_MAXIMUM, ORDERED | NARROW | IN_RANGE), HAS_FOREACH},
    {"minimum clamp_max", "self other|max", direct, VARIANT(CW_MINIMUM, ORDERED | NARROW | IN_RANGE), HAS_FOREACH},
    {"fmax", "self other", extreme_number, CW_MAXIMUM},
    {"fmin", "self other", extreme_number, CW_MINIMUM},
    {"clamp", "self min max", bound},
    {"where", "condition self other", choose},
    {"masked_fill", "self mask value", fill_masked},
    {"nan_to_num", "self nan posinf neginf", make_finite},

    UNARY("neg", NEGATIVE, NUMBERS | NARROW),
    UNARY("abs", ABS, NUMBERS | NARROW),
    UNARY("floor", FLOOR, REALS),
    UNARY("ceil", CEIL, REALS),
    UNARY("trunc", TRUNC, REALS),
    {"round", "self decimals", round_off, 0, HAS_FOREACH},
    {"frac", "self", fraction, 0, HAS_FOREACH},
    {"sign", "self", sign, ORDERED, HAS_FOREACH},
    {"sgn", "self", sign, ALL_DTYPES},
    {"conj_physical.out", "self", conjugate},
    ANALYTIC("reciprocal", RECIPROCAL), ANALYTIC("sqrt", SQRT), ANALYTIC("rsqrt", RSQRT),
    ANALYTIC("exp", EXP), ANALYTIC("exp2", EXP2), ANALYTIC("expm1", EXPM1),
    ANALYTIC("log", LOG), ANALYTIC("log2", LOG2), ANALYTIC("log10", LOG10), ANALYTIC("log1p", LOG1P),
    ANALYTIC("sin", SIN), ANALYTIC("cos", COS), ANALYTIC("tan", TAN),
    ANALYTIC("asin", ASIN), ANALYTIC("acos", ACOS), ANALYTIC("atan", ATAN),
    ANALYTIC("sinh", SINH), ANALYTIC("cosh", COSH), ANALYTIC("tanh", TANH),
    ANALYTIC("asinh", ASINH), ANALYTIC("acosh", ACOSH), ANALYTIC("atanh", ATANH),
    {"sigmoid", "self", sigmoid, 0, HAS_FOREACH},
    REAL("erf", ERF), REAL("erfc", ERFC), REAL("erfinv", ERFINV),
    REAL("special_erfcx", ERFCX), REAL("special_ndtri", NDTRI),
    REAL("lgamma", LGAMMA), REAL("digamma", DIGAMMA),

    {"relu", "self", rectify},
    ACTIVATION("leaky_relu", LEAKY_RELU),
    ACTIVATION("gelu", GELU),
    ACTIVATION("silu", SILU),
    ACTIVATION("hardswish", HARD_SWISH),
    ACTIVATION("mish", MISH),
    {"sigmoid_backward", "grad_output output", activate_back, CW_ACTIVATION_SIGMOID},
    {"tanh_backward", "grad_output output", activate_back, CW_ACTIVATION_TANH},
    {"elu", "self alpha scale input_scale", elu},
    {"elu_backward", "grad_output self_or_result alpha scale input_scale is_result", elu_back},
    {"hardshrink", "self lambd", hard_shrink},
    {"hardshrink_backward softshrink_backward", "grad_out|grad_output self lambd", shrink_back},
    {"log_sigmoid_forward", "self", log_sigmoid},
    {"log_sigmoid_backward", "grad_output self buffer", log_sigmoid_back},
    {"threshold", "self threshold value", threshold},
    {"threshold_backward", "grad_output self threshold", threshold_back},
    {"hardtanh", "self min_val max_val", hard_tanh},
    {"hardtanh_backward", "grad_output self min_val max_val", hard_tanh_back},
    {"hardsigmoid", "self", hard_sigmoid},
    {"hardsigmoid_backward", "grad_output self", hard_sigmoid_back},
    {"softplus", "self beta threshold", softplus},
    {"softplus_backward", "grad_output self beta threshold", softplus_back},
    {NULL}};
// clang-format on

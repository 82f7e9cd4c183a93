/* Arithmetic, comparisons, logic, casts and selection. */
#include "compose.h"

#include <math.h>

static void unary(op_call *call) { output(call, 0, cw_unary(variant(call), input(call, 0))); }

static void binary(op_call *call) {
  output(call, 0, cw_binary(variant(call), input(call, 0), input(call, 1)));
}

static bool shapes_broadcast(integers a, integers b) {
  for (int i = a.count - 1, j = b.count - 1; i >= 0 && j >= 0; i--, j--)
    if (a.at[i] != b.at[j] && a.at[i] != 1 && b.at[j] != 1) return false;
  return true;
}

static void equality(op_call *call) {
  if (attribute_flag(call, "incompatible_shape_error") ||
      shapes_broadcast(input_shape(call, 0), input_shape(call, 1)))
    binary(call);
  else
    output(call, 0, cw_scalar(device_of(call), CW_BOOL, variant(call) == CW_NOT_EQUAL));
}

static void next_after(op_call *call) {
  output(call, 0, cw_next_after(input(call, 0), input(call, 1)));
}

/* Both zeros have the same pole. */
static void digamma(op_call *call) {
  cw_value *x = input(call, 0);
  output(call, 0, replaced(with_number(CW_EQUAL, x, 0), -INFINITY, cw_unary(CW_DIGAMMA, x)));
}

static void add_n(op_call *call) {
  cw_value *sum = widened(input(call, 0));
  for (int i = 1; i < input_count(call); i++) {
    cw_value *term = input(call, i);
    require_shape(call, "each term", shape_of(term), shape_of(sum));
    sum = add(sum, widened(term));
  }
  output(call, 0, sum);
}

/* The second operand, which must not be an integer zero unless the result is empty. */
static cw_value *divisor(op_call *call) {
  cw_value *b = input(call, 1);
  if (holds(b, INTEGERS) && cw_value_count(input(call, 0)) > 0)
    require_none(call, with_number(CW_EQUAL, b, 0), "Integer division by zero");
  return b;
}

/* Integers truncate. Unlike NumPy's, a finite complex number over any infinity is zero. */
static cw_value *quotient_of(cw_value *a, cw_value *b) {
  if (holds(a, INTEGERS)) return cw_binary(CW_TRUNCATE_DIVIDE, a, b);
  if (!holds(a, COMPLEXES)) return divide(a, b);
  return replaced(both(cw_unary(CW_ISFINITE, a), cw_unary(CW_ISINF, b)), 0, divide(a, b));
}

static void quotient(op_call *call) { output(call, 0, quotient_of(input(call, 0), divisor(call))); }

/* The variant is FLOOR or TRUNC. For floats it acts on the rounded quotient, unlike NumPy's. */
static void whole_quotient(op_call *call) {
  cw_value *a = input(call, 0);
  cw_value *b = divisor(call);
  cw_op of_integers = variant(call) == CW_FLOOR ? CW_FLOOR_DIVIDE : CW_TRUNCATE_DIVIDE;
  output(call, 0,
         holds(a, FLOATS) ? cw_unary(variant(call), divide(a, b)) : cw_binary(of_integers, a, b));
}

/* A zero has the dividend's sign, where NumPy's has the divisor's. */
static void floor_remainder(op_call *call) {
  cw_value *a = input(call, 0);
  cw_value *rest = cw_binary(CW_REMAINDER, a, divisor(call));
  if (holds(a, FLOATS))
    rest = cw_select(with_number(CW_EQUAL, rest, 0), cw_binary(CW_COPYSIGN, rest, a), rest);
  output(call, 0, rest);
}

static void truncated_remainder(op_call *call) {
  output(call, 0, cw_binary(CW_FMOD, input(call, 0), divisor(call)));
}

static void power(op_call *call) {
  cw_value *base = input(call, 0);
  cw_value *exponent = input(call, 1);
  if (holds(base, SIGNED_INTEGERS) && cw_value_count(base) > 0)
    require_none(call, with_number(CW_LESS, exponent, 0),
                 "Integers to negative integer powers are not allowed");
  output(call, 0, cw_binary(CW_POWER, base, exponent));
}

/* A complex infinity over its size is NaN, where NumPy gives its direction. */
static void sign(op_call *call) {
  cw_value *x = input(call, 0);
  if (!holds(x, COMPLEXES)) {
    output(call, 0, cw_unary(CW_SIGN, x));
    return;
  }
  cw_value *size = absolute(x);
  cw_value *unit =
      cw_binary(CW_COMPLEX, divide(cw_unary(CW_REAL, x), size), divide(cw_unary(CW_IMAG, x), size));
  output(call, 0, where(with_number(CW_NOT_EQUAL, size, 0), unit));
}

static void zero_where_second_is_zero(op_call *call) {
  cw_value *a = input(call, 0);
  cw_value *b = input(call, 1);
  cw_value *result = variant(call) == CW_DIVIDE ? quotient_of(a, b) : multiply(a, b);
  output(call, 0, where(with_number(CW_NOT_EQUAL, b, 0), result));
}

/* The variant is the function of the second operand that the first multiplies. */
static void zero_where_first_is_zero(op_call *call) {
  cw_value *a = widened(input(call, 0));
  cw_value *b = widened(input(call, 1));
  cw_value *result =
      variant(call) == CW_RECIPROCAL ? divide(a, b) : multiply(a, cw_unary(variant(call), b));
  output(call, 0, cw_select(with_number(CW_EQUAL, a, 0), a, result));
}

static void nearly_equal(op_call *call) {
  require_shape(call, "the second operand", input_shape(call, 1), input_shape(call, 0));
  cw_value *distance = absolute(subtract(input(call, 0), input(call, 1)));
  output(call, 0, with_number(CW_LESS_EQUAL, distance, attribute_float(call, "tolerance")));
}

static void shift(op_call *call) {
  cw_value *x = input(call, 0);
  double most = 8 * (double)cw_dtype_size(cw_value_dtype(x)) - 1;
  output(call, 0, cw_binary(variant(call), x, clamp(input(call, 1), 0, most)));
}

static void angle(op_call *call) {
  cw_value *z = input(call, 0);
  output(call, 0, cw_binary(CW_ATAN2, cw_unary(CW_IMAG, z), cw_unary(CW_REAL, z)));
}

static void squared_difference(op_call *call) {
  output(call, 0, square(subtract(input(call, 0), input(call, 1))));
}

/* A bound that is NaN holds nothing back. */
static void clip(op_call *call) {
  cw_value *x = input(call, 0);
  cw_value *lowest = input(call, 1);
  cw_value *highest = input(call, 2);
  x = cw_select(less(highest, x), highest, x);
  output(call, 0, cw_select(less(x, lowest), lowest, x));
}

/* The gradient ops take the forward op's result, then the incoming gradient. Where that is zero, so
 * is theirs, even if the slope is infinite. */

static void output_gradient(op_call *call, cw_value *gradient) {
  output(call, 0, where(with_number(CW_NOT_EQUAL, input(call, 1), 0), gradient));
}

static void sqrt_gradient(op_call *call) {
  output_gradient(call, divide(with_number(CW_MULTIPLY, input(call, 1), 0.5), input(call, 0)));
}

static void rsqrt_gradient(op_call *call) {
  cw_value *y = widened(input(call, 0));
  cw_value *scaled = with_number(CW_MULTIPLY, multiply(widened(input(call, 1)), y), -0.5);
  output_gradient(call, multiply(scaled, square(y)));
}

static void reciprocal_gradient(op_call *call) {
  cw_value *y = widened(input(call, 0));
  output_gradient(call, multiply(negative(widened(input(call, 1))), square(y)));
}

/* As on the CPU, only a real part counts, even for bool, and 16 bits are reached through float32.
 */
static void cast(op_call *call) {
  if (attribute_flag(call, "Truncate")) fall_back(call);
  cw_value *x = input(call, 0);
  cw_dtype dtype = output_dtype(call, 0);
  if (holds(x, COMPLEXES) && !(DTYPE(dtype) & COMPLEXES)) x = cw_unary(CW_REAL, x);
  bool narrows = DTYPE(dtype) & NARROW_FLOATS && input_dtype(call, 0) != dtype;
  output(call, 0, narrows ? cw_cast(x, CW_FLOAT32) : x);
}

static void bitcast(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  int64_t from = (int64_t)cw_dtype_size(cw_value_dtype(x));
  int64_t to = (int64_t)cw_dtype_size(output_dtype(call, 0));
  if (from > to) shape = joined(shape, SHAPE(from / to));
  if (from < to) {
    REQUIRE(call, shape.count > 0 && shape.at[shape.count - 1] == to / from,
            "the last axis must have %jd elements, but the shape is %s", to / from,
            shape_text(shape));
    shape.count--;
  }
  if (from != to) x = flattened(x);
  output(call, 0, reshaped(cw_bitcast(x, output_dtype(call, 0)), shape));
}

static void select_elements(op_call *call) {
  output(call, 0, cw_select(input(call, 0), input(call, 1), input(call, 2)));
}

/* The older form does not broadcast, except that a vector of conditions picks whole rows. */
static void select_rows(op_call *call) {
  cw_value *condition = input(call, 0);
  integers given = shape_of(condition);
  integers shape = input_shape(call, 1);
  require_shape(call, "the second choice", input_shape(call, 2), shape);
  if (given.count == 1 && shape.count > 1) {
    require_shape(call, "the condition", given, SHAPE(shape.at[0]));
    condition = trailed(condition, shape.count - 1);
  } else if (given.count > 0) {
    require_shape(call, "the condition", given, shape);
  }
  output(call, 0, cw_select(condition, input(call, 1), input(call, 2)));
}

const op_row elementwise_ops[] = {
    {"Abs", unary, "T", REALS, NULL, CW_ABS},
    {"Acos", unary, "T", FLOATS, NULL, CW_ACOS},
    {"Acosh", unary, "T", FLOATS, NULL, CW_ACOSH},
    {"Add", binary, "T", NUMBERS, NULL, CW_ADD},
    {"AddN", add_n, "T", NUMBERS},
    {"AddV2", binary, "T", NUMBERS, NULL, CW_ADD},
    {"Angle", angle, "T", COMPLEXES},
    {"ApproximateEqual", nearly_equal, "T", FLOATS},
    {"Asin", unary, "T", FLOATS, NULL, CW_ASIN},
    {"Asinh", unary, "T", FLOATS, NULL, CW_ASINH},
    {"Atan", unary, "T", FLOATS, NULL, CW_ATAN},
    {"Atan2", binary, "T", FLOATS, NULL, CW_ATAN2},
    {"Atanh", unary, "T", FLOATS, NULL, CW_ATANH},
    {"Bitcast", bitcast, "T type", NUMBERS, .int32_host_arguments = "input"},
    {"BitwiseAnd", binary, "T", INTEGERS, NULL, CW_BITWISE_AND},
    {"BitwiseOr", binary, "T", INTEGERS, NULL, CW_BITWISE_OR},
    {"BitwiseXor", binary, "T", INTEGERS, NULL, CW_BITWISE_XOR},
    {"Cast", cast, "SrcT DstT", ALL_DTYPES, .int32_host_arguments = "x"},
    {"Ceil", unary, "T", FLOATS, NULL, CW_CEIL},
    {"ClipByValue", clip, "T", REALS},
    {"Complex", binary, "T", FLOATS, NULL, CW_COMPLEX},
    {"ComplexAbs", unary, "T", COMPLEXES, NULL, CW_ABS},
    {"Conj", unary, "T", COMPLEXES, NULL, CW_CONJUGATE},
    {"Cos", unary, "T", FLOATS, NULL, CW_COS},
    {"Cosh", unary, "T", FLOATS, NULL, CW_COSH},
    {"Digamma", digamma, "T", FLOATS},
    {"Div", quotient, "T", NUMBERS},
    {"DivNoNan", zero_where_second_is_zero, "T", FLOATS | COMPLEXES, NULL, CW_DIVIDE},
    {"Equal", equality, "T", ALL_DTYPES, NULL, CW_EQUAL},
    {"Erf", unary, "T", FLOATS, NULL, CW_ERF},
    {"Erfc", unary, "T", FLOATS, NULL, CW_ERFC},
    {"Erfinv", unary, "T", FLOATS, NULL, CW_ERFINV},
    {"Exp", unary, "T", FLOATS | COMPLEXES, NULL, CW_EXP},
    {"Expm1", unary, "T", FLOATS, NULL, CW_EXPM1},
    {"Floor", unary, "T", FLOATS, NULL, CW_FLOOR},
    {"FloorDiv", whole_quotient, "T", REALS, NULL, CW_FLOOR},
    {"FloorMod", floor_remainder, "T", REALS},
    {"Greater", binary, "T", REALS, NULL, CW_GREATER},
    {"GreaterEqual", binary, "T", REALS, NULL, CW_GREATER_EQUAL},
    {"Imag", unary, "T", COMPLEXES, NULL, CW_IMAG},
    {"Inv", unary, "T", FLOATS, NULL, CW_RECIPROCAL},
    {"InvGrad", reciprocal_gradient, "T", FLOATS},
    {"Invert", unary, "T", INTEGERS, NULL, CW_BITWISE_NOT},
    {"IsFinite", unary, "T", FLOATS, NULL, CW_ISFINITE},
    {"IsInf", unary, "T", FLOATS, NULL, CW_ISINF},
    {"IsNan", unary, "T", FLOATS, NULL, CW_ISNAN},
    {"LeftShift", shift, "T", INTEGERS, NULL, CW_SHIFT_LEFT},
    {"Less", binary, "T", REALS, NULL, CW_LESS},
    {"LessEqual", binary, "T", REALS, NULL, CW_LESS_EQUAL},
    {"Lgamma", unary, "T", FLOATS, NULL, CW_LGAMMA},
    {"Log", unary, "T", FLOATS | COMPLEXES, NULL, CW_LOG},
    {"Log1p", unary, "T", FLOATS, NULL, CW_LOG1P},
    {"LogicalAnd", binary, NULL, BOOLEANS, NULL, CW_LOGICAL_AND},
    {"LogicalNot", unary, NULL, BOOLEANS, NULL, CW_LOGICAL_NOT},
    {"LogicalOr", binary, NULL, BOOLEANS, NULL, CW_LOGICAL_OR},
    {"Maximum", binary, "T", REALS, NULL, CW_MAXIMUM},
    {"Minimum", binary, "T", REALS, NULL, CW_MINIMUM},
    {"Mod", truncated_remainder, "T", REALS},
    {"Mul", binary, "T", NUMBERS, NULL, CW_MULTIPLY},
    {"MulNoNan", zero_where_second_is_zero, "T", FLOATS, NULL, CW_MULTIPLY},
    {"Ndtri", unary, "T", FLOATS, NULL, CW_NDTRI},
    {"Neg", unary, "T", NUMBERS, NULL, CW_NEGATIVE},
    {"NextAfter", next_after, "T", DTYPE(CW_FLOAT32) | DTYPE(CW_FLOAT64)},
    {"NotEqual", equality, "T", ALL_DTYPES, NULL, CW_NOT_EQUAL},
    {"PopulationCount", unary, "T", INTEGERS, NULL, CW_POPCOUNT},
    {"Pow", power, "T", REALS},
    {"Real", unary, "T", COMPLEXES, NULL, CW_REAL},
    {"RealDiv", quotient, "T", NUMBERS},
    {"Reciprocal", unary, "T", FLOATS, NULL, CW_RECIPROCAL},
    {"ReciprocalGrad", reciprocal_gradient, "T", FLOATS},
    {"RightShift", shift, "T", INTEGERS, NULL, CW_SHIFT_RIGHT},
    {"Rint", unary, "T", FLOATS, NULL, CW_RINT},
    {"Round", unary, "T", REALS, NULL, CW_RINT},
    {"Rsqrt", unary, "T", FLOATS, NULL, CW_RSQRT},
    {"RsqrtGrad", rsqrt_gradient, "T", FLOATS},
    {"Select", select_rows, "T", ALL_DTYPES},
    {"SelectV2", select_elements, "T", ALL_DTYPES},
    {"Sign", sign, "T", NUMBERS},
    {"Sin", unary, "T", FLOATS, NULL, CW_SIN},
    {"Sinh", unary, "T", FLOATS, NULL, CW_SINH},
    {"Sqrt", unary, "T", FLOATS | COMPLEXES, NULL, CW_SQRT},
    {"SqrtGrad", sqrt_gradient, "T", FLOATS},
    {"Square", unary, "T", NUMBERS, NULL, CW_SQUARE},
    {"SquaredDifference", squared_difference, "T", REALS},
    {"Sub", binary, "T", NUMBERS, NULL, CW_SUBTRACT},
    {"Tan", unary, "T", FLOATS, NULL, CW_TAN},
    {"TruncateDiv", whole_quotient, "T", REALS, NULL, CW_TRUNC},
    {"TruncateMod", truncated_remainder, "T", REALS},
    {"Xdivy", zero_where_first_is_zero, "T", FLOATS, NULL, CW_RECIPROCAL},
    {"Xlog1py", zero_where_first_is_zero, "T", FLOATS, NULL, CW_LOG1P},
    {"Xlogy", zero_where_first_is_zero, "T", FLOATS, NULL, CW_LOG},
    {NULL}};

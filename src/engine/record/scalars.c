/* Values of one element that the host knows, and arithmetic on them. A scalar's two attributes hold
 * it as kernels do: integers widened to 64 bits, bool as all ones or zero, 16-bit floats as float.
 * Its code is 1 if it was computed, and 0 if it was given. */
#include <math.h>
#include <string.h>

#include "engine/record/record.h"
#include "support/dtype.h"

typedef union {
  int64_t words[2];
  int64_t integer;
  uint64_t bits;
  float single;
  double real;
} number;

static number number_of(const node *scalar) {
  return (number){.words = {scalar->op.attributes[0], scalar->op.attributes[1]}};
}

static node *scalar_of(cw_device *device, cw_dtype dtype, int rank, const int64_t *shape, number n,
                       bool computed) {
  return node_make(device,
                   &(operation){.kind = TERM_SCALAR,
                                .dtype = dtype,
                                .code = computed,
                                .rank = rank,
                                .shape = shape,
                                .attribute_count = 2,
                                .attributes = n.words},
                   NULL);
}

/* Rounds to a format with `digits` significant bits and normal exponents from `least` to `most`. */
static float round_to_format(float x, int digits, int least, int most) {
  if (x == 0 || !isfinite(x)) return x;
  int exponent = ilogbf(x);
  int last_place = (exponent < least ? least : exponent) - digits + 1;
  double rounded = ldexp(nearbyint(ldexp(x, -last_place)), last_place);
  return fabs(rounded) >= ldexp(1, most + 1) ? copysignf(INFINITY, x) : (float)rounded;
}

static number from_integer(cw_dtype dtype, uint64_t bits) {
  number n = {0};
  int unused = 64 - 8 * (int)cw_dtype_size(dtype);
  if (dtype == CW_BOOL) {
    n.integer = bits ? -1 : 0;
  } else if (dtype_class_of(dtype) == CLASS_SIGNED) {
    n.integer = (int64_t)(bits << unused) >> unused;
  } else {
    n.bits = bits << unused >> unused;
  }
  return n;
}

/* Integers saturate, so that an infinity gives a dtype's extreme. */
static number from_real(cw_dtype dtype, double x) {
  number n = {0};
  if (dtype == CW_BOOL) return from_integer(dtype, x != 0);
  if (dtype_is_integer(dtype)) {
    bool is_signed = dtype_class_of(dtype) == CLASS_SIGNED;
    int bits = 8 * (int)cw_dtype_size(dtype) - is_signed;
    uint64_t most = UINT64_MAX >> (64 - bits);
    if (x >= ldexp(1, bits)) return from_integer(dtype, most);
    if (x <= (is_signed ? -ldexp(1, bits) : 0)) return from_integer(dtype, is_signed ? ~most : 0);
    return from_integer(dtype, isnan(x) ? 0 : x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x);
  }
  if (dtype_real(dtype) == CW_FLOAT64) {
    n.real = x;
  } else if (dtype == CW_FLOAT16) {
    n.single = round_to_format((float)x, 11, -14, 15);
  } else {
    n.single = dtype == CW_BFLOAT16 ? round_to_format((float)x, 8, -126, 127) : (float)x;
  }
  return n;
}

static double to_real(cw_dtype dtype, number n) {
  switch (dtype_class_of(dtype)) {
  case CLASS_BOOL: return n.integer != 0;
  case CLASS_UNSIGNED: return (double)n.bits;
  case CLASS_SIGNED: return (double)n.integer;
  default: return dtype == CW_FLOAT64 ? n.real : n.single;
  }
}

static double real_of(const node *scalar) { return to_real(scalar->op.dtype, number_of(scalar)); }

static float half_to_float(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31);
  float fraction = (float)(bits & 1023);
  float size = exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 ? -size : size;
}

static uint64_t float_to_half(float x) {
  uint64_t sign = signbit(x) ? 0x8000 : 0;
  if (!isfinite(x)) return sign | (isnan(x) ? 0x7E00 : 0x7C00);
  int exponent = fabsf(x) < 0x1p-14F ? -14 : ilogbf(x);
  return sign | (((uint64_t)(exponent + 14) << 10) + (uint64_t)ldexpf(fabsf(x), 10 - exponent));
}

static number from_bytes(cw_dtype dtype, const void *data) {
  number n = {0};
  memcpy(&n, data, cw_dtype_size(dtype));
  if (dtype_class_of(dtype) < CLASS_FLOAT) return from_integer(dtype, n.bits);
  if (dtype == CW_FLOAT16) n.single = half_to_float(n.bits);
  if (dtype == CW_BFLOAT16) n.bits <<= 16;
  return n;
}

node *scalar_from_bytes(cw_device *device, cw_dtype dtype, int rank, const int64_t *shape,
                        const void *data) {
  return scalar_of(device, dtype, rank, shape, from_bytes(dtype, data), false);
}

static void to_bytes(cw_dtype dtype, number n, void *data) {
  if (dtype == CW_BOOL) n.bits &= 1;
  if (dtype == CW_FLOAT16) n.bits = float_to_half(n.single);
  if (dtype == CW_BFLOAT16) n.bits >>= 16;
  memcpy(data, &n, cw_dtype_size(dtype));
}

void scalar_to_bytes(const node *scalar, void *data) {
  to_bytes(scalar->op.dtype, number_of(scalar), data);
}

double element_to_real(cw_dtype dtype, const void *data) {
  return to_real(dtype, from_bytes(dtype, data));
}

void element_from_real(cw_dtype dtype, double real, void *data) {
  to_bytes(dtype, from_real(dtype, real), data);
}

node *make_scalar(cw_device *device, cw_dtype dtype, double value) {
  return scalar_of(device, dtype, 0, NULL, from_real(dtype, value), false);
}

node *make_scalar_like(const node *like, double value) {
  return like ? make_scalar(like->device, like->op.dtype, value) : NULL;
}

bool scalar_equals(const node *value, double wanted) {
  return node_is_scalar(value) && !dtype_is_complex(value->op.dtype) && real_of(value) == wanted &&
         (wanted != 0 || !signbit(real_of(value)));
}

/* `order` is negative, zero or positive, or NaN for operands that have none. */
static bool compare(cw_op op, double order, number *result) {
  bool answer = false;
  switch (op) {
  case CW_EQUAL: answer = order == 0; break;
  case CW_NOT_EQUAL: answer = order != 0; break;
  case CW_LESS: answer = order < 0; break;
  case CW_LESS_EQUAL: answer = order <= 0; break;
  case CW_GREATER: answer = order > 0; break;
  case CW_GREATER_EQUAL: answer = order >= 0; break;
  default: return false;
  }
  *result = from_integer(CW_BOOL, answer);
  return true;
}

static bool fold_reals(cw_op op, cw_dtype dtype, double a, double b, number *result) {
  double x = 0;
  switch (op) {
  case CW_ADD: x = a + b; break;
  case CW_SUBTRACT: x = a - b; break;
  case CW_MULTIPLY:
  case CW_SQUARE: x = a * b; break;
  case CW_DIVIDE: x = a / b; break;
  case CW_POWER: x = pow(a, b); break;
  case CW_MAXIMUM: x = a > b || isnan(a) ? a : b; break;
  case CW_MINIMUM: x = a < b || isnan(a) ? a : b; break;
  case CW_NEGATIVE: x = -a; break;
  case CW_ABS: x = fabs(a); break;
  case CW_SQRT: x = sqrt(a); break;
  case CW_RSQRT: x = 1 / sqrt(a); break;
  case CW_RECIPROCAL: x = 1 / a; break;
  case CW_EXP: x = exp(a); break;
  case CW_LOG: x = log(a); break;
  case CW_COS: x = cos(a); break;
  case CW_FLOOR: x = floor(a); break;
  case CW_CEIL: x = ceil(a); break;
  case CW_RINT: x = nearbyint(a); break;
  default: return compare(op, a == b ? 0 : a - b, result);
  }
  *result = from_real(dtype, x);
  return true;
}

static bool fold_integers(cw_op op, cw_dtype dtype, number a, number b, number *result) {
  bool is_signed = dtype_class_of(dtype) == CLASS_SIGNED;
  bool less = is_signed ? a.integer < b.integer : a.bits < b.bits;
  bool plain_division = a.integer >= 0 && b.integer > 0;
  uint64_t x = 0;
  switch (op) {
  case CW_ADD: x = a.bits + b.bits; break;
  case CW_SUBTRACT: x = a.bits - b.bits; break;
  case CW_MULTIPLY:
  case CW_SQUARE: x = a.bits * b.bits; break;
  case CW_NEGATIVE: x = -a.bits; break;
  case CW_MAXIMUM: x = less ? b.bits : a.bits; break;
  case CW_MINIMUM: x = less ? a.bits : b.bits; break;
  case CW_LOGICAL_AND:
  case CW_BITWISE_AND: x = a.bits & b.bits; break;
  case CW_LOGICAL_OR:
  case CW_BITWISE_OR: x = a.bits | b.bits; break;
  case CW_LOGICAL_XOR:
  case CW_BITWISE_XOR: x = a.bits ^ b.bits; break;
  case CW_LOGICAL_NOT:
  case CW_BITWISE_NOT: x = ~a.bits; break;
  case CW_FLOOR_DIVIDE:
  case CW_TRUNCATE_DIVIDE:
  case CW_REMAINDER:
  case CW_FMOD:
    if (!plain_division) return false;
    x = op == CW_REMAINDER || op == CW_FMOD ? a.bits % b.bits : a.bits / b.bits;
    break;
  default: return compare(op, less ? -1 : a.bits != b.bits, result);
  }
  *result = from_integer(dtype, x);
  return true;
}

static bool fold_cast(const node *x, cw_dtype dtype, number *result) {
  cw_dtype from = x->op.dtype;
  number n = number_of(x);
  if (dtype_is_complex(from)) return false;
  if (dtype_is_integer(from) && dtype_is_integer(dtype)) {
    *result = from_integer(dtype, n.bits);
  } else if (dtype_is_integer(from) && dtype_real(dtype) != CW_FLOAT64) {
    /* Going through double would round twice. */
    *result = from_real(dtype, from == CW_UINT64 ? (float)n.bits : (float)n.integer);
  } else if (dtype_is_integer(dtype) && fabs(real_of(x)) < 0x1p63) {
    *result = from_integer(dtype, (uint64_t)(int64_t)real_of(x));
  } else {
    *result = from_real(dtype, real_of(x));
  }
  return true;
}

static bool fold_elementwise(cw_op op, const node *a, const node *b, number *result) {
  cw_dtype dtype = a->op.dtype;
  if (dtype_is_complex(dtype)) return false;
  if (dtype_is_float(dtype)) return fold_reals(op, dtype, real_of(a), real_of(b), result);
  return fold_integers(op, dtype, number_of(a), number_of(b), result);
}

bool scalar_fold(const operation *op, node *const *operands, node **result) {
  const node *first = operands[0];
  number n = number_of(first);
  bool computed = true;
  if (op->kind == TERM_VIEW) {
    computed = first->op.code;
  } else if (op->kind == TERM_CAST) {
    if (!fold_cast(first, op->dtype, &n)) return false;
    computed = first->op.code;
  } else if (op->kind == TERM_BITCAST) {
    scalar_to_bytes(first, &n);
    n = from_bytes(op->dtype, &n);
  } else if (op->code == CW_SELECT) {
    n = number_of(operands[n.integer ? 1 : 2]);
  } else if (!fold_elementwise((cw_op)op->code, first, operands[op->input_count - 1], &n)) {
    return false;
  }
  *result = scalar_of(first->device, op->dtype, op->rank, op->shape, n, computed);
  return true;
}

/* Values of one element that the host knows. A scalar's two attributes are a `number`. Its code is
 * 1 if it was computed, and 0 if it was given. */
#include <math.h>
#include <string.h>

#include "engine/primitives/number.h"
#include "engine/primitives/primitives.h"
#include "support/dtype.h"

number number_of(const node *scalar) {
  return (number){.words = {scalar->op.attributes[0], scalar->op.attributes[1]}};
}

node *scalar_of(cw_device *device, cw_dtype dtype, int rank, const int64_t *shape, number n,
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
static float round_to_format(double x, int digits, int least, int most) {
  if (x == 0 || !isfinite(x)) return (float)x;
  int exponent = ilogb(x);
  int last_place = (exponent < least ? least : exponent) - digits + 1;
  double rounded = ldexp(nearbyint(ldexp(x, -last_place)), last_place);
  return fabs(rounded) >= ldexp(1, most + 1) ? (float)copysign(INFINITY, x) : (float)rounded;
}

number number_from_integer(cw_dtype dtype, uint64_t bits) {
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

number number_from_real(cw_dtype dtype, double x) {
  number n = {0};
  if (dtype == CW_BOOL) return number_from_integer(dtype, x != 0);
  if (dtype_is_integer(dtype)) {
    bool is_signed = dtype_class_of(dtype) == CLASS_SIGNED;
    int bits = 8 * (int)cw_dtype_size(dtype) - is_signed;
    uint64_t most = UINT64_MAX >> (64 - bits);
    if (x >= ldexp(1, bits)) return number_from_integer(dtype, most);
    if (x <= (is_signed ? -ldexp(1, bits) : 0))
      return number_from_integer(dtype, is_signed ? ~most : 0);
    return number_from_integer(dtype, isnan(x) ? 0 : x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x);
  }
  if (dtype_real(dtype) == CW_FLOAT64) {
    n.real = x;
  } else if (dtype == CW_FLOAT16) {
    n.single = round_to_format(x, 11, -14, 15);
  } else {
    n.single = dtype == CW_BFLOAT16 ? round_to_format(x, 8, -126, 127) : (float)x;
  }
  return n;
}

double number_to_real(cw_dtype dtype, number n) {
  switch (dtype_class_of(dtype)) {
  case CLASS_BOOL: return n.integer != 0;
  case CLASS_UNSIGNED: return (double)n.bits;
  case CLASS_SIGNED: return (double)n.integer;
  default: return dtype == CW_FLOAT64 ? n.real : n.single;
  }
}

static double real_of(const node *scalar) {
  return number_to_real(scalar->op.dtype, number_of(scalar));
}

/* These two give a float's bits, and take them, so that a NaN keeps its payload. */
static uint32_t half_to_single(uint32_t bits) {
  int exponent = (int)(bits >> 10 & 31);
  float fraction = (float)(bits & 1023);
  number size = {.single =
                     exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24)};
  return bits >> 15 << 31 | (exponent == 31 ? 0x7F800000 | (bits & 1023) << 13 : size.single_bits);
}

static uint32_t single_to_half(uint32_t bits) {
  uint32_t sign = bits >> 31 << 15;
  float size = fabsf((number){.single_bits = bits}.single);
  if (!isfinite(size)) return sign | 0x7C00 | (bits >> 13 & 1023);
  int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
  return sign | (((uint32_t)(exponent + 14) << 10) + (uint32_t)ldexpf(size, 10 - exponent));
}

number number_from_bytes(cw_dtype dtype, const void *data) {
  number n = {0};
  memcpy(&n, data, cw_dtype_size(dtype));
  if (dtype_class_of(dtype) < CLASS_FLOAT) return number_from_integer(dtype, n.bits);
  if (dtype == CW_FLOAT16) n.single_bits = half_to_single(n.single_bits);
  if (dtype == CW_BFLOAT16) n.bits <<= 16;
  return n;
}

node *scalar_from_bytes(cw_device *device, cw_dtype dtype, int rank, const int64_t *shape,
                        const void *data) {
  return scalar_of(device, dtype, rank, shape, number_from_bytes(dtype, data), false);
}

static void to_bytes(cw_dtype dtype, number n, void *data) {
  if (dtype == CW_BOOL) n.bits &= 1;
  if (dtype == CW_FLOAT16) n.bits = single_to_half(n.single_bits);
  if (dtype == CW_BFLOAT16) n.bits >>= 16;
  memcpy(data, &n, cw_dtype_size(dtype));
}

void scalar_to_bytes(const node *scalar, void *data) {
  to_bytes(scalar->op.dtype, number_of(scalar), data);
}

double element_to_real(cw_dtype dtype, const void *data) {
  return number_to_real(dtype, number_from_bytes(dtype, data));
}

void element_from_real(cw_dtype dtype, double real, void *data) {
  to_bytes(dtype, number_from_real(dtype, real), data);
}

node *make_scalar(cw_device *device, cw_dtype dtype, double value) {
  return scalar_of(device, dtype, 0, NULL, number_from_real(dtype, value), false);
}

node *make_scalar_like(const node *like, double value) {
  return like ? make_scalar(like->device, like->op.dtype, value) : NULL;
}

bool scalar_truth(const node *scalar) { return number_of(scalar).bits & 1; }

bool scalar_equals(const node *value, double wanted) {
  return node_is_known(value) && !dtype_is_complex(value->op.dtype) && real_of(value) == wanted &&
         (wanted != 0 || !signbit(real_of(value)));
}

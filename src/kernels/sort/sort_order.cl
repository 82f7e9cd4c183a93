/* Between elements and unsigned keys, whose low SCALAR_BITS bits sort in the wanted order. */

#define SIGN_BIT ((key)1 << (SCALAR_BITS - 1))
#define ALL_BITS (SIGN_BIT | (SIGN_BIT - 1))
#define IN_ORDER(k) (DESCENDING ? ALL_BITS - (k) : (k))
#define INTEGER_BIAS ((scalar)(-1) < 0 ? SIGN_BIT : 0)
#if SCALAR_BITS == 64
#define BITS_OF as_ulong
#define FLOAT_OF as_double
#else
#define BITS_OF as_uint
#define FLOAT_OF as_float
#endif
#define INFINITE_BITS BITS_OF((scalar)INFINITY)
#define NEGATIVE_NANS (SIGN_BIT - 1 - INFINITE_BITS)

/* Floats go by their bits, since some devices compare denormals as zero. Beside positions, the two
 * zeros tie, and so do all NaNs. Otherwise each element has a key of its own to come back from, and
 * those of the negative NaNs wrap round to the top. */
INLINE key key_of(scalar x) {
#if !SCALAR_IS_FLOAT
  return ((key)x ^ INTEGER_BIAS) & ALL_BITS;
#elif HAS_POSITIONS
  const key bits = BITS_OF(x), magnitude = bits & ~SIGN_BIT;
  if (x != x) return ALL_BITS;
  return bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
#else
  const key bits = BITS_OF(x);
  return (bits ^ (-(bits >> (SCALAR_BITS - 1)) | SIGN_BIT)) - NEGATIVE_NANS;
#endif
}

INLINE scalar element_of(key k) {
#if SCALAR_IS_FLOAT
  k += NEGATIVE_NANS;
  return FLOAT_OF(k & SIGN_BIT ? k ^ SIGN_BIT : ~k);
#else
  return (scalar)(k ^ INTEGER_BIAS);
#endif
}

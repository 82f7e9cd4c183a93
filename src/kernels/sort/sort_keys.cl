/* Turns each element into an unsigned key whose low SCALAR_BITS bits sort in the wanted order; or,
 * without MAKES_KEYS, each key back into its element. */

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
/* The two zeros tie, unless they have to be told apart again. */
#define FIRST_NEGATIVE (SIGN_BIT - !HAS_POSITIONS)

INLINE key key_of(scalar x) {
#if SCALAR_IS_FLOAT
  /* By bits, since some devices compare denormals as zero. All NaNs tie. */
  const key bits = BITS_OF(x), magnitude = bits & ~SIGN_BIT;
  if (x != x) return ALL_BITS;
  return bits & SIGN_BIT ? FIRST_NEGATIVE - magnitude : SIGN_BIT + magnitude;
#else
  return ((key)x ^ INTEGER_BIAS) & ALL_BITS;
#endif
}

INLINE scalar element_of(key k) {
#if SCALAR_IS_FLOAT
  return FLOAT_OF(k >= SIGN_BIT ? k - SIGN_BIT : SIGN_BIT | (FIRST_NEGATIVE - k));
#else
  return (scalar)(k ^ INTEGER_BIAS);
#endif
}

INLINE void run_item(PARAMETERS, int item) {
  const int row = DIVIDE(item, LENGTH), position = item - row * LENGTH;
#if MAKES_KEYS
  ((global key *)KEYS)[item] = IN_ORDER(key_of(load_x(ARGUMENTS, row, position)));
#else
  store_y(ARGUMENTS, row, position, element_of(IN_ORDER(((global key *)KEYS)[item])));
#endif
#if HAS_POSITIONS
  POSITIONS[item] = position;
#endif
}

/* Turns each element into an unsigned key whose low SCALAR_BITS bits sort in the wanted order. */

#define SIGN_BIT ((key)1 << (SCALAR_BITS - 1))
#define ALL_BITS (SIGN_BIT | (SIGN_BIT - 1))

INLINE key key_of(scalar x) {
#if SCALAR_IS_FLOAT
#if SCALAR_BITS == 64
  const key bits = as_ulong(x);
#else
  const key bits = as_uint(x);
#endif
  /* By bits, since some devices compare denormals as zero. The two zeros tie, as do all NaNs. */
  const key magnitude = bits & ~SIGN_BIT;
  if (x != x) return ALL_BITS;
  return bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
#else
  return ((key)x ^ ((scalar)(-1) < 0 ? SIGN_BIT : 0)) & ALL_BITS;
#endif
}

INLINE void run_item(PARAMETERS, int item) {
  const int row = DIVIDE(item, LENGTH), position = item - row * LENGTH;
  const key ascending = key_of(load_x(ARGUMENTS, row, position));
  ((global key *)KEYS)[item] = DESCENDING ? ALL_BITS - ascending : ascending;
  POSITIONS[item] = position;
}

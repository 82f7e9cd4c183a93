/* Box and Muller's transform of two random words, taken as TensorFlow takes them. T is float, or a
 * vector of them. near_cosine.cl comes before this. */
#define FRACTION(word) (LIKE(as_float)(((word)&0x7FFFFFU) | 0x3F800000U) - 1)

INLINE void OWN(both)(LIKE(uint) first, LIKE(uint) second, T *even, T *odd) {
  const T uniform = fmax(FRACTION(first), 1e-7f);
#if CW_UNEVEN_LANES && T_LANES == 1
  const T radius = sqrt(-2 * log((float4)uniform).s0);
#else
  const T radius = sqrt(-2 * log(uniform));
#endif
  T sine, cosine;
  const T turned = OWN(quarter_turns)(FRACTION(second) * (2 * M_PI_F), &sine, &cosine);
  const LIKE(int) quarters = LIKE(convert_int)(turned);
  const T along = (quarters & 2) == 0 ? radius : -radius;
  *even = along * ((quarters & 1) == 0 ? sine : cosine);
  *odd = along * ((quarters & 1) == 0 ? cosine : -sine);
}

/* The number at a position, from its pair of words. */
INLINE T OWN(of)(LIKE(ulong) pair, LIKE(ulong) position) {
  T even, odd;
  OWN(both)(LIKE(convert_uint)(pair), LIKE(convert_uint)(pair >> 32), &even, &odd);
  return (LIKE(convert_uint)(position) & 1U) == 0U ? even : odd;
}

#if T_LANES == 1
/* The four numbers of a block. */
INLINE float4 OWN(four)(uint4 words) {
  float a, b, c, d;
  OWN(both)(words.x, words.y, &a, &b);
  OWN(both)(words.z, words.w, &c, &d);
  return (float4)(a, b, c, d);
}
#endif

#undef FRACTION

/* Box and Muller's transform of two random words, taken as TensorFlow takes them. T is float, or a
 * vector of them. near_cosine.cl comes after this. */
#define MULTIPLY_ADD(a, b, c) mad((T)(a), (T)(b), (T)(c))
INLINE T OWN(quarter_turns)(T angle, T *sine, T *cosine);

#define FRACTION(word) (LIKE(as_float)(((word)&0x7FFFFFU) | 0x3F800000U) - 1)

/* sqrt(-2 log u), for a normal u below 1. The library's functions spend more on other cases than on
 * this one. The polynomial is a minimax fit, for u over a power of two within a third of 1. */
INLINE T OWN(radius)(T u) {
  const LIKE(int) power = (LIKE(as_int)(u) - 0x3F2AAAAB) & ~0x7FFFFF;
  const T m = LIKE(as_float)(LIKE(as_int)(u) - power) - 1;
  T sum = MULTIPLY_ADD(MULTIPLY_ADD(m, -0.280527174f, 0.307770967f), m, -0.279916137f);
  sum = MULTIPLY_ADD(MULTIPLY_ADD(sum, m, 0.328319192f), m, -0.400223374f);
  sum = MULTIPLY_ADD(MULTIPLY_ADD(sum, m, 0.500156403f), m, -0.666663945f);
  sum = MULTIPLY_ADD(MULTIPLY_ADD(sum, m, 0.999998748f) * m, m, -2 * m);
  sum = MULTIPLY_ADD(LIKE(convert_float)(power), -0x1p-22f * M_LN2_F, sum);
#if CW_UNEVEN_LANES && T_LANES == 1
  return sum * rsqrt((float4)sum).s0;
#else
  return sum * rsqrt(sum);
#endif
}

INLINE void OWN(both)(LIKE(uint) first, LIKE(uint) second, T *even, T *odd) {
  const T radius = OWN(radius)(fmax(FRACTION(first), 1e-7f));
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

/* Rounds floats to the 16-bit formats, to nearest and ties to even, for vectors of width CHOICE.
 * Neither needs an extension. */
#define FLOATS JOIN(float, CHOICE)
#define BITS JOIN(uint, CHOICE)

/* Adding a power of two whose last place is the half's makes the adder do the rounding. */
INLINE FLOATS JOIN(round_float16_, CHOICE)(FLOATS x) {
  FLOATS size = fabs(x);
  BITS exponent = JOIN(as_, BITS)(size) & 0x7F800000U;
  FLOATS ruler = JOIN(as_, FLOATS)(clamp(exponent, 0x38800000U, 0x47800000U) + 0x06800000U);
  size = (size + ruler) - ruler;
  return copysign(size > 65504.0F ? (FLOATS)INFINITY : size, x);
}

INLINE FLOATS JOIN(round_bfloat16_, CHOICE)(FLOATS x) {
  BITS bits = JOIN(as_, BITS)(x);
  BITS rounded = (bits + 0x7FFFU + (bits >> 16 & 1U)) & 0xFFFF0000U;
  return JOIN(as_, FLOATS)(x != x ? (BITS)0x7FC00000U : rounded);
}

#undef FLOATS
#undef BITS

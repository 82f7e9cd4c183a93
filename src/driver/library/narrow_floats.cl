/* The 16-bit formats, held in floats; T may be a vector. None of this needs an extension. */
#define BITS LIKE(uint)
#define BITS_OF LIKE(as_uint)
#define FLOAT_OF LIKE(as_float)

/* Where there is PTX for a format, `encode` rounds a vector into the words that memory holds, and
 * `decode` gives it back. */
#if T_LANES == 1
#define WORDS ushort
#define DEFINE_CODING(format)                                                                      \
  INLINE WORDS OWN(encode_##format)(T x) { return cw_ptx_encode_##format((float2)(x, 0)); }        \
  INLINE T OWN(decode_##format)(WORDS word) { return cw_ptx_decode_##format(word).x; }
#else
#if T_LANES == 2
#define WORDS uint
#define EACH_PAIR(X, f, x) f(x)
#elif T_LANES == 4
#define WORDS uint2
#define EACH_PAIR(X, f, x) X(f, x, 0, 01), X(f, x, 1, 23)
#elif T_LANES == 8
#define WORDS uint4
#define EACH_PAIR(X, f, x) X(f, x, 0, 01), X(f, x, 1, 23), X(f, x, 2, 45), X(f, x, 3, 67)
#else
#define WORDS uint8
#define EACH_PAIR(X, f, x)                                                                         \
  X(f, x, 0, 01), X(f, x, 1, 23), X(f, x, 2, 45), X(f, x, 3, 67), X(f, x, 4, 89), X(f, x, 5, ab),  \
      X(f, x, 6, cd), X(f, x, 7, ef)
#endif
#define OF_WORD(f, x, word, pair) f(x.s##word)
#define OF_PAIR(f, x, word, pair) f(x.s##pair)
#define DEFINE_CODING(format)                                                                      \
  INLINE WORDS OWN(encode_##format)(T x) {                                                         \
    return (WORDS)(EACH_PAIR(OF_PAIR, cw_ptx_encode_##format, x));                                 \
  }                                                                                                \
  INLINE T OWN(decode_##format)(WORDS x) {                                                         \
    return (T)(EACH_PAIR(OF_WORD, cw_ptx_decode_##format, x));                                     \
  }
#endif

/* These round to nearest, and ties to even. */
#if CW_HAS_FLOAT16_UNITS
DEFINE_CODING(float16)
INLINE T OWN(round_float16)(T x) { return OWN(decode_float16)(OWN(encode_float16)(x)); }
#else
/* Adding a power of two whose last place is the half's makes the adder do that. */
INLINE T OWN(round_float16)(T x) {
  T size = fabs(x);
  const BITS exponent = BITS_OF(size) & 0x7F800000U;
  const T ruler = FLOAT_OF(clamp(exponent, 0x38800000U, 0x47800000U) + 0x06800000U);
  size = (size + ruler) - ruler;
  return copysign(size > 65504.0F ? (T)INFINITY : size, x);
}
#endif

#if CW_HAS_BFLOAT16_UNITS
DEFINE_CODING(bfloat16)
INLINE T OWN(round_bfloat16)(T x) { return OWN(decode_bfloat16)(OWN(encode_bfloat16)(x)); }
#else
INLINE T OWN(round_bfloat16)(T x) {
  const BITS bits = BITS_OF(x), rounded = (bits + 0x7FFFU + (bits >> 16 & 1U)) & 0xFFFF0000U;
  return FLOAT_OF(x != x ? (BITS)0x7FC00000U : rounded);
}
#endif

/* The rest keep a NaN's sign and the top of its payload, and do not make it quiet, so every 16-bit
 * number comes back from a float as it was. vload_half and vstore_half promise no such thing. */
INLINE T OWN(keep_nan)(T x, T rounded, uint kept) {
  const BITS bits = BITS_OF(x), cut = bits & kept;
  const BITS shortened = (cut & 0x007FFFFFU) == 0U ? cut | 0x00400000U : cut;
  return FLOAT_OF((bits & 0x7FFFFFFFU) > 0x7F800000U ? shortened : BITS_OF(rounded));
}

INLINE T OWN(cast_float16)(T x) { return OWN(keep_nan)(x, OWN(round_float16)(x), 0xFFFFE000U); }

INLINE T OWN(cast_bfloat16)(T x) { return OWN(keep_nan)(x, OWN(round_bfloat16)(x), 0xFFFF0000U); }

INLINE T OWN(unpack_float16)(LIKE(ushort) element) {
  const BITS bits = LIKE(convert_uint)(element), size = bits & 0x7FFFU;
  const BITS normal = (size << 13) + (size >= 0x7C00U ? (BITS)0x70000000U : (BITS)0x38000000U);
  const BITS denormal = BITS_OF(FLOAT_OF(size | 0x3F000000U) - 0.5F);
  return FLOAT_OF((size < 0x0400U ? denormal : normal) | (bits ^ size) << 16);
}

/* `x` is a float16 already. */
INLINE LIKE(ushort) OWN(pack_float16)(T x) {
  const BITS bits = BITS_OF(x), size = bits & 0x7FFFFFFFU;
  const BITS normal = (size - (size >= 0x7F800000U ? (BITS)0x70000000U : (BITS)0x38000000U)) >> 13;
  const BITS denormal = BITS_OF(FLOAT_OF(size) + 0.5F) & 0x03FFU;
  return LIKE(convert_ushort)((size < 0x38800000U ? denormal : normal) | (bits ^ size) >> 16);
}

#undef BITS
#undef BITS_OF
#undef FLOAT_OF
#undef WORDS
#undef EACH_PAIR
#undef OF_WORD
#undef OF_PAIR
#undef DEFINE_CODING

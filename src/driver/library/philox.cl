/* Philox 4x32-10 (Salmon et al., 2011). T is ulong, or a vector of them. */
#define LOW(x) LIKE(convert_uint)(x)

/* Turns a counter's four words, the least first, into its block. */
INLINE void OWN(block)(T key, LIKE(uint) * a, LIKE(uint) * b, LIKE(uint) * c, LIKE(uint) * d) {
  LIKE(uint) key_low = LOW(key), key_high = LOW(key >> 32);
#pragma unroll
  for (int turn = 0; turn < 10; turn++) {
    const LIKE(uint) first = *a, second = *c;
    *a = mul_hi(second, (LIKE(uint))0xCD9E8D57U) ^ *b ^ key_low;
    *c = mul_hi(first, (LIKE(uint))0xD2511F53U) ^ *d ^ key_high;
    *b = second * 0xCD9E8D57U;
    *d = first * 0xD2511F53U;
    key_low += 0x9E3779B9U;
    key_high += 0xBB67AE85U;
  }
}

/* The block that has a word of the stream whose 128-bit counter starts at (low, high). */
#define BLOCK_AT(position)                                                                         \
  const T block = low + ((position) >> 2);                                                         \
  high += block < low ? (T)1 : (T)0;                                                               \
  LIKE(uint) a = LOW(block), b = LOW(block >> 32), c = LOW(high), d = LOW(high >> 32);             \
  OWN(block)(key, &a, &b, &c, &d)

INLINE LIKE(uint) OWN(word)(T key, T low, T high, T position) {
  BLOCK_AT(position);
  LIKE(uint) word = LOW(position) & 3U;
  return word < 2U ? (word == 0U ? a : b) : (word == 2U ? c : d);
}

/* The even word beside it or that it is, in the low half, and the next in the high half. */
INLINE T OWN(pair)(T key, T low, T high, T position) {
  BLOCK_AT(position);
  LIKE(uint) word = LOW(position) & 3U;
  return upsample(word < 2U ? b : d, word < 2U ? a : c);
}

/* All four of its words; of the first lane's, for vectors. */
INLINE uint4 OWN(words)(T key, T low, T high, T position) {
  BLOCK_AT(position);
  return (uint4)(*(uint *)&a, *(uint *)&b, *(uint *)&c, *(uint *)&d);
}

#undef BLOCK_AT
#undef LOW

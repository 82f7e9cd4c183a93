/* One word of a Philox 4x32-10 stream (Salmon et al., 2011), for vectors of width CHOICE. */
#define WORDS JOIN(uint, CHOICE)
#define PAIRS JOIN(ulong, CHOICE)
#define LOW(x) JOIN(convert_, WORDS)(x)

INLINE WORDS JOIN(philox, CHOICE)(PAIRS key, PAIRS low, PAIRS high, PAIRS position) {
  PAIRS block = low + (position >> 2);
  high += block < low ? (PAIRS)1 : (PAIRS)0;
  WORDS a = LOW(block), b = LOW(block >> 32), c = LOW(high), d = LOW(high >> 32);
  WORDS key_low = LOW(key), key_high = LOW(key >> 32);
#pragma unroll
  for (int turn = 0; turn < 10; turn++) {
    PAIRS first = JOIN(convert_, PAIRS)(a) * 0xD2511F53UL;
    PAIRS second = JOIN(convert_, PAIRS)(c) * 0xCD9E8D57UL;
    a = LOW(second >> 32) ^ b ^ key_low;
    c = LOW(first >> 32) ^ d ^ key_high;
    b = LOW(second);
    d = LOW(first);
    key_low += 0x9E3779B9U;
    key_high += 0xBB67AE85U;
  }
  WORDS word = LOW(position) & 3U;
  return word < 2U ? (word == 0U ? a : b) : (word == 2U ? c : d);
}

#undef WORDS
#undef PAIRS
#undef LOW

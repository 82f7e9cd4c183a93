/* A vector of 16 CHOICEs at any address, read as words, where a GPU's vload16 would read each byte
 * by itself. No word is read that holds none of them. */
INLINE JOIN(CHOICE, 16) JOIN(load_unaligned_, CHOICE)(global const CHOICE *place) {
  const uint past = (size_t)place % 4;
  global const uint *words = (global const uint *)(place - past);
  const uint4 low = vload4(0, words), high = (uint4)(low.yzw, words[past ? 4 : 3]);
  const uint4 own = convert_uint4(upsample(high, low) >> 8 * past), shifts = (uint4)(0, 8, 16, 24);
  const uint16 bytes =
      (uint16)(own.xxxx >> shifts, own.yyyy >> shifts, own.zzzz >> shifts, own.wwww >> shifts);
  return JOIN(JOIN(as_, CHOICE), 16)(convert_uchar16(bytes));
}

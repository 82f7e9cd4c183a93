/* Leaves a sign for each quad of columns in each run of the factors' lines: whether it has a NaN or
 * an infinity. A sweep skips no tile in a member of the batch that has one. */
INLINE void run_item(PARAMETERS, int item) {
  const int batch = item / SIGNS, sign = item - batch * SIGNS;
  const int first = sign / SIGN_COLUMNS * SIGN_LINES, column = sign % SIGN_COLUMNS * 4;
  float4 everything = 0;
#pragma unroll 4
  for (int line = first; line < first + SIGN_LINES; line++) {
#if IS_FORWARD
    everything += operand(ARGUMENTS, VALUE, batch, line, column);
#else
    everything += operand(ARGUMENTS, QUERY_FACTOR, batch, line, column) +
                  operand(ARGUMENTS, KEY_FACTOR, batch, line, column) +
                  operand(ARGUMENTS, OUTPUT_FACTOR, batch, line, column);
#endif
  }
  *SPOILT_AT(item) = is_spoilt(everything);
}

/* Adds the parts of one vector of the result, in order. */

INLINE void run_item(PARAMETERS, int item) {
  const int row = DIVIDE(item, RESULT_VECTORS), vector = item - row * RESULT_VECTORS;
  result_piece total = PART_SUM(0, row, vector);
#pragma unroll 1
  for (int part = 1; part < PARTS; part++) total += PART_SUM(part, row, vector);
  store_result(ARGUMENTS, row, vector * RESULT_WIDTH, total);
}

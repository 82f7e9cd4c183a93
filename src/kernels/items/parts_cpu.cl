/* Where a CPU-shaped kernel's sums go: see parts_cpu.h. */

typedef JOIN(scalar, RESULT_WIDTH) result_piece;

#if IS_SPLIT
#define PART_SUM(part, row, vector)                                                                \
  ((global result_piece *)                                                                         \
       PART_SUMS)[((size_t)(part)*RESULT_ROWS + (row)) * RESULT_VECTORS + (vector)]
#define STORE_PART(part, row, column, sums)                                                        \
  PART_SUM(part, row, (uint)(column) / RESULT_WIDTH) = (sums)
#else
#define STORE_PART(part, row, column, sums) store_result(ARGUMENTS, row, column, sums)
#endif

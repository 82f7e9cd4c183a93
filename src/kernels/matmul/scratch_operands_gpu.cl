/* The loads of matmul_gpu.cl, for packed operands in scratch memory. */

typedef scalar4 load_a_reads, load_b_reads;

INLINE scalar4 load_a_begin(PARAMETERS, int plane, int row, int column) {
  return *(global const scalar4 *)(A + ((plane * A_ROWS + row) * A_COLUMNS + column));
}

INLINE scalar4 load_b_begin(PARAMETERS, int plane, int row, int column) {
  return *(global const scalar4 *)(B + ((plane * B_ROWS + row) * B_COLUMNS + column));
}

INLINE scalar4 load_a_end(PARAMETERS, scalar4 value) { return value; }
INLINE scalar4 load_b_end(PARAMETERS, scalar4 value) { return value; }

/* The loads of matmul_gpu.cl, for packed operands in scratch memory. */

INLINE scalar4 load_a(PARAMETERS, int plane, int row, int column) {
  return *(global const scalar4 *)(A + ((plane * A_ROWS + row) * A_COLUMNS + column));
}

INLINE scalar4 load_b(PARAMETERS, int plane, int row, int column) {
  return *(global const scalar4 *)(B + ((plane * B_ROWS + row) * B_COLUMNS + column));
}

/* The readers of a plain batch of matrices: see gemm_panels_cpu.cl. */

typedef struct {
  int rows, depth, first_column, batch;
} product;

INLINE product product_at(PARAMETERS, int batch) { return (product){ROWS, DEPTH, 0, batch}; }

INLINE void read_a(PARAMETERS, const product *p, patch area, panels to) {
  FOR_EACH_PIECE(area, line, i, A_WIDTH) {
    *(a_piece *)place(to, line, i) =
        load_a(ARGUMENTS, p->batch, area.first_line + line, area.start + i);
  }
}

INLINE void read_b(PARAMETERS, const product *p, patch area, panels to) {
  FOR_EACH_PIECE(area, line, i, B_WIDTH) {
    *(b_piece *)place(to, line, i) =
        load_b(ARGUMENTS, p->batch, area.first_line + line, area.start + i);
  }
}

INLINE int result_row(PARAMETERS, const product *p, int row) { return p->batch * ROWS + row; }

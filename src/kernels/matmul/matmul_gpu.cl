/* Where a batched matmul's elements are, for gemm_gpu.cl. */

typedef struct {
  int depth, plane, first_column;
} problem;
typedef int cursor;

INLINE problem problem_at(PARAMETERS, int batch) { return (problem){DEPTH, batch, 0}; }
INLINE int result_row(PARAMETERS, problem p, int row) { return row; }

INLINE cursor a_line(PARAMETERS, problem p, int row) { return row; }
INLINE cursor a_step(PARAMETERS, problem p, int depth) { return depth; }
INLINE cursor b_line(PARAMETERS, problem p, int column) { return column; }
INLINE cursor b_step(PARAMETERS, problem p, int depth) { return depth; }

INLINE int4 a_site(PARAMETERS, problem p, cursor line, cursor step) {
  return (int4)(p.plane, A_ALONG_DEPTH ? line : step, A_ALONG_DEPTH ? step : line, true);
}

INLINE int3 b_site(PARAMETERS, problem p, cursor line, cursor step) {
  return (int3)(p.plane, B_ALONG_DEPTH ? line : step, B_ALONG_DEPTH ? step : line);
}

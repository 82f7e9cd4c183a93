/* The core that CPU-shaped matrix products and convolutions share. A family describes its work as
 * a batch of products and supplies the source that reads their operands: see gemm_panels_cpu.cl. */
#ifndef CW_KERNELS_GEMM_CPU_H
#define CW_KERNELS_GEMM_CPU_H

#include "kernels/kernel.h"

typedef struct {
  int64_t batch, rows, columns, depth; /* of the largest product, if they differ */
  bool transpose_a, transpose_b;       /* whether A's loads run along rows, and B's along depth */
  int a_width, b_width;                /* of those loads: at most items_lanes */
  int64_t result_rows, result_columns; /* the whole result, as a matrix */
  double flops;
} gemm_cpu_shape;

/* Adds the launches, and frees `k`, on which the family has defined what `readers` uses. */
cw_status gemm_cpu_launch(job *work, kernel *k, const char *readers, const gemm_cpu_shape *shape);

#endif

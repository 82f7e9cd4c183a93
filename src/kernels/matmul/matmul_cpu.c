/* Plans a batched matrix product on the CPU-shaped core. */
#include "kernels/matmul/matmul_cpu.h"

#include "embedded.h"
#include "kernels/items/items.h"
#include "kernels/matmul/gemm_cpu.h"

static coordinates matrices(int64_t batch, int64_t rows, int64_t columns, bool transposed) {
  return (coordinates){.count = 3,
                       .sizes = {batch, transposed ? columns : rows, transposed ? rows : columns}};
}

cw_status matmul_cpu_plan(job *work, const matmul_shape *shape) {
  gemm_cpu_shape gemm = {
      .batch = shape->batch,
      .rows = shape->rows,
      .columns = shape->columns,
      .depth = shape->depth,
      .transpose_a = shape->transpose_a,
      .transpose_b = shape->transpose_b,
      .result_rows = shape->batch * shape->rows,
      .result_columns = shape->columns,
  };
  gemm.flops = 2.0 * (double)gemm.result_rows * (double)gemm.columns * (double)gemm.depth;
  coordinates a = matrices(gemm.batch, gemm.rows, gemm.depth, gemm.transpose_a);
  coordinates b = matrices(gemm.batch, gemm.depth, gemm.columns, gemm.transpose_b);
  kernel *k = kernel_new(work, "matmul");
  gemm.a_width = kernel_load(k, "load_a", 0, a, items_lanes(work));
  gemm.b_width = kernel_load(k, "load_b", 1, b, items_lanes(work));
  kernel_number(k, "ROWS", gemm.rows);
  kernel_number(k, "DEPTH", gemm.depth);
  return gemm_cpu_launch(work, k, source_matmul_cpu, &gemm);
}

/* Plans a batched matrix product on the CPU-shaped core. */
#include "kernels/matmul/matmul_cpu.h"

#include "embedded.h"
#include "kernels/items/items.h"
#include "kernels/matmul/factors.h"
#include "kernels/matmul/gemm_cpu.h"
#include "kernels/matmul/thin_cpu.h"

cw_status matmul_cpu_plan(job *work, const matmul_shape *shape) {
  if (thin_cpu_suits(work, shape)) return thin_cpu_plan(work, shape);
  gemm_cpu_shape gemm = {
      .batch = shape->batch,
      .rows = shape->rows,
      .columns = shape->columns,
      .depth = shape->depth,
      .transpose_a = shape->transpose_a,
      .transpose_b = shape->transpose_b,
      .result_rows = shape->batch * shape->rows,
      .result_columns = shape->columns,
      .flops = 2 * matmul_products(shape),
  };
  kernel *k = kernel_new(work, "matmul");
  gemm.a_width = kernel_load(k, "load_a", 0, factor_of(shape, 0).space, items_lanes(work));
  gemm.b_width = kernel_load(k, "load_b", 1, factor_of(shape, 1).space, items_lanes(work));
  kernel_number(k, "ROWS", gemm.rows);
  kernel_number(k, "DEPTH", gemm.depth);
  return gemm_cpu_launch(work, k, source_matmul_cpu, &gemm);
}

/* Batched matmul: chooses the kernel's shape, and describes the GPU's to the tiled product. */
#include "embedded.h"
#include "kernels/families.h"
#include "kernels/matmul/direct_gpu.h"
#include "kernels/matmul/factors.h"
#include "kernels/matmul/matmul_cpu.h"

static void describe(kernel *k, const job *work, const gemm *task) {
  const matmul_shape *shape = task->context;
  gemm_define_loads(k, work, task, factor_of(shape, 0).space, factor_of(shape, 1).space);
  kernel_number(k, "DEPTH", shape->depth);
  kernel_include(k, source_matmul_gpu);
}

cw_status matmul_plan(job *work, const matmul_shape *shape) {
  if (profile_is_cpu(job_profile(work))) return matmul_cpu_plan(work, shape);
  coordinates result = {3, {shape->batch, shape->rows, shape->columns}};
  const factor a = factor_of(shape, 0), b = factor_of(shape, 1);
  const gemm task = {
      .name = "matmul",
      .batch = shape->batch,
      .rows = shape->rows,
      .columns = shape->columns,
      .depth = shape->depth,
      .depth_unit = shape->depth,
      .flops = 2 * matmul_products(shape),
      .a_along_depth = a.along_depth,
      .b_along_depth = b.along_depth,
      .a = job_staged_load(work, 0, a.space, gemm_widest(work, a.space.sizes[2])),
      .b = job_staged_load(work, 1, b.space, gemm_widest(work, b.space.sizes[2])),
      .result = result,
      .result_width = job_width(work, JOB_RESULT, result, 4),
      .describe = describe,
      .context = shape,
  };
  return direct_is_faster(work, shape, &task) ? direct_plan(work, shape, &task)
                                              : gemm_plan(work, &task);
}

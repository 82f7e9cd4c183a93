/* The tiled matrix product for GPUs, as the families that are built on it see it. */
#ifndef CW_KERNELS_GEMM_GPU_H
#define CW_KERNELS_GEMM_GPU_H

#include "kernels/matmul/partials_gpu.h"

typedef struct gemm {
  const char *name;
  int64_t batch, rows, columns, depth; /* depth is the largest of the batch's */
  int64_t depth_unit;                  /* divides every depth of the batch */
  double flops;
  bool a_along_depth, b_along_depth; /* whether an operand's memory runs along the depth */
  staged_load a, b;                  /* their widths are at most gemm_widest */
  int a_line_words;                  /* that it takes to find a line of A, beyond a matrix's */
  coordinates result;                /* planes, rows and columns */
  int result_width;                  /* 1 or 4, which the job's store grants */
  double scratch_bytes;              /* of operands that are in scratch memory */
  /* Defines the loads, and includes the source that gemm_gpu.cl asks for. */
  void (*describe)(kernel *k, const job *work, const struct gemm *task);
  const void *context;
} gemm;

cw_status gemm_plan(job *work, const gemm *task);
/* Leaves the product in scratch memory, as one or more partial sums, and stores no result. */
cw_status gemm_plan_partials(job *work, const gemm *task, partials *sums);
/* Whether the job's products run on matrix units. */
bool gemm_uses_units(const job *work);
/* The `widest` to ask of an operand whose runs of `count` elements must not be crossed. */
int gemm_widest(const job *work, int64_t count);
/* Defines the loads of the job's two operands, which lie in memory as `a` and `b`. */
void gemm_define_loads(kernel *k, const job *work, const gemm *task, coordinates a, coordinates b);
/* The multiply-adds that the device could do in the time that a launch wastes. */
double gemm_launch_cost(const job *work);

/* The `widest` to ask of a store whose runs of `count` elements must not be crossed. */
static inline int quads_if_whole(int64_t count) { return count % 4 == 0 ? 4 : 1; }

#endif

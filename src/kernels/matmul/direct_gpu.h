/* The product without tiles: for few rows or columns, and for results too small to give each of a
 * GPU's cores a tile. */
#ifndef CW_KERNELS_DIRECT_GPU_H
#define CW_KERNELS_DIRECT_GPU_H

#include "kernels/families.h"
#include "kernels/matmul/gemm_gpu.h"

/* Whether it can do the product, and should take less time than the tiled `task`. */
bool direct_is_faster(const job *work, const matmul_shape *shape, const gemm *task);
cw_status direct_plan(job *work, const matmul_shape *shape, const gemm *task);

#endif

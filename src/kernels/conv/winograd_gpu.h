/* 3x3 convolution with a quarter of the multiplications, for GPUs. */
#ifndef CW_KERNELS_WINOGRAD_GPU_H
#define CW_KERNELS_WINOGRAD_GPU_H

#include "kernels/families.h"

/* Whether it applies to the shape, should be faster, and fits in memory. */
bool winograd_suits(const job *work, const conv_shape *shape);
cw_status winograd_plan(job *work, const conv_shape *shape);

#endif

/* Matrix products, shaped for CPU runtimes. */
#ifndef CW_KERNELS_MATMUL_CPU_H
#define CW_KERNELS_MATMUL_CPU_H

#include "kernels/families.h"

cw_status matmul_cpu_plan(job *work, const matmul_shape *shape);

#endif

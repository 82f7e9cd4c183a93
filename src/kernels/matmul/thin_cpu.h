/* Products with few rows or columns, shaped for CPU runtimes. They pack nothing large. */
#ifndef CW_KERNELS_THIN_CPU_H
#define CW_KERNELS_THIN_CPU_H

#include "kernels/families.h"

bool thin_cpu_suits(const job *work, const matmul_shape *shape);
cw_status thin_cpu_plan(job *work, const matmul_shape *shape);

#endif

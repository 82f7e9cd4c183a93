/* Convolution and its gradients, shaped for CPU runtimes. */
#ifndef CW_KERNELS_CONV_CPU_H
#define CW_KERNELS_CONV_CPU_H

#include "kernels/families.h"

cw_status conv_cpu_plan(job *work, const conv_shape *shape);

#endif

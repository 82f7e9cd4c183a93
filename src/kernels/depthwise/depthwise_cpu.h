/* Depthwise convolution and its gradients, shaped for CPU runtimes. */
#ifndef CW_KERNELS_DEPTHWISE_CPU_H
#define CW_KERNELS_DEPTHWISE_CPU_H

#include "kernels/families.h"

cw_status depthwise_cpu_plan(job *work, const conv_shape *shape);

#endif

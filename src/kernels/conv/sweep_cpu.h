/* How the CPU shape sees every pass of a convolution: as a filter sweeping over a source, which is
 * the input, or the output gradient for the input gradient. That pass splits into phases, one for
 * each remainder of the input position by the stride, so that it multiplies no inserted zeros. */
#ifndef CW_KERNELS_SWEEP_CPU_H
#define CW_KERNELS_SWEEP_CPU_H

#include "kernels/families.h"

/* The most that any phase has, along each axis. */
typedef struct {
  int64_t phases;
  int64_t positions[3], taps[3], stride[3], dilation[3];
} sweep_bounds;

sweep_bounds sweep_bounds_of(const conv_shape *shape);
/* Defines `load_source` over (batch * z, y, x, channels), returning its width, and includes
 * sweep_cpu.cl. */
int sweep_define(kernel *k, const conv_shape *shape, int widest);
/* The pass's result as a matrix: pixels or filter rows by channels. */
coordinates sweep_result(const conv_shape *shape);
/* Operand 1 likewise: the filter, or the output gradient for the filter gradient. */
coordinates sweep_second_operand(const conv_shape *shape);
double sweep_flops(const conv_shape *shape);

#endif

/* What the GPU's convolution kernels, dense and depthwise, need to know of a shape. */
#ifndef CW_KERNELS_GEOMETRY_GPU_H
#define CW_KERNELS_GEOMETRY_GPU_H

#include "kernels/families.h"

/* The three tensors as matrices whose columns are channels. */
coordinates geometry_input(const conv_shape *shape);
coordinates geometry_output(const conv_shape *shape);
coordinates geometry_filter(const conv_shape *shape);
/* The pass's operand 0, operand 1 or JOB_RESULT, likewise. */
coordinates geometry_operand(const conv_shape *shape, int operand);
/* The same as a batch of one matrix. */
coordinates geometry_plane(const conv_shape *shape, int operand);
double geometry_flops(const conv_shape *shape);
/* Whether the first of the three spatial axes is in use. */
bool geometry_is_volume(const conv_shape *shape);
/* Refuses a shape whose positions do not fit the kernels' 32-bit arithmetic. */
cw_status geometry_check(const conv_shape *shape);

/* Passes three numbers as NAME_Z, NAME_Y and NAME_X, with kernel_number or kernel_divisor. */
void geometry_axes(kernel *k, void (*pass)(kernel *, const char *, int64_t), const char *name,
                   const int64_t *values);
/* Passes INPUT_*, FILTER_*, STRIDE_*, DILATION_* and BEFORE_*, and defines INPUT_GRADIENT. */
void geometry_declare(kernel *k, const conv_shape *shape);

#endif

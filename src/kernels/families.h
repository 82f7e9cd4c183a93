/* The hand-written kernel families, as the planner calls them. Each adds a job's launches to a
 * plan, in the shape that the job's profile asks for. No size is zero, and all operands and results
 * are row-major. */
#ifndef CW_KERNELS_FAMILIES_H
#define CW_KERNELS_FAMILIES_H

#include "kernels/kernel.h"

/* Operand 0 is (batch, rows, depth), or (batch, depth, rows) if transposed. Operand 1 is
 * (batch, depth, columns), or (batch, columns, depth). The result is (batch, rows, columns). The
 * job's dtype is float32, float64, int32 or int64. */
typedef struct {
  int64_t batch, rows, columns, depth;
  bool transpose_a, transpose_b;
} matmul_shape;

/* Its multiply-adds. */
static inline double matmul_products(const matmul_shape *shape) {
  return (double)(shape->batch * shape->rows * shape->columns) * (double)shape->depth;
}

/* A product with few rows, or few columns, reads each element of its other operand once. This gives
 * that operand, or -1. */
static inline int streamed_operand(const matmul_shape *shape) {
  enum { FEW = 8 };
  if (shape->rows > FEW && shape->columns > FEW) return -1;
  return shape->rows <= shape->columns;
}

cw_status matmul_plan(job *work, const matmul_shape *shape);

typedef enum {
  CONV_FORWARD,         /* operands: input, filter;          result: output */
  CONV_INPUT_GRADIENT,  /* operands: output gradient, filter; result: input gradient */
  CONV_FILTER_GRADIENT, /* operands: input, output gradient;  result: filter gradient */
} conv_pass;

/* The input is (batch, input..., input_channels), the output (batch, output..., output_channels)
 * and the filter (filter..., input_channels / groups, output_channels). There are always three
 * spatial axes, of which unused ones come first and have size 1. Output position o reads input
 * position o * stride + f * dilation - before, which is zero outside the input. The job's dtype is
 * float32 or float64. A 1x1 convolution with stride 1, one group and no padding arrives as a
 * matmul. */
typedef struct {
  conv_pass pass;
  int64_t batch, input_channels, output_channels, groups;
  int64_t input[3], output[3], filter[3], stride[3], dilation[3], before[3];
} conv_shape;

static inline bool is_depthwise(const conv_shape *shape) {
  return shape->groups > 1 && shape->groups == shape->input_channels;
}

/* For groups of several input channels, or a single group. */
cw_status conv_plan(job *work, const conv_shape *shape);
cw_status depthwise_plan(job *work, const conv_shape *shape);

/* The inclusive scan along the middle axis of (outer, length, inner): SUM, PRODUCT, MAX or MIN. */
typedef struct {
  cw_reduction reduction;
  int64_t outer, length, inner;
} scan_shape;

cw_status scan_plan(job *work, const scan_shape *shape);

/* The result is the int64 positions that stably sort each row of (rows, length). */
typedef struct {
  int64_t rows, length;
  bool descending;
  bool gives_values; /* instead of their positions; never of bool or a 16-bit float */
} sort_shape;

cw_status sort_plan(job *work, const sort_shape *shape);

/* Changes operand 0, (rows, width), in place. Operand 1 holds `count` int64 row numbers, some
 * perhaps outside the rows, of which equal ones inside are together; operand 2, int64 too, says
 * which row of operand 3, (count, width), goes with each. Updates to one row apply in that order.
 * The job's dtype is operand 3's, which is of operand 0's size: never bool or a 16-bit float. */
typedef struct {
  cw_scatter_mode mode;
  int64_t rows, width, count;
} scatter_shape;

cw_status scatter_plan(job *work, const scatter_shape *shape);

#endif

/* A matmul's operands, as the kernels without tiles see them. */
#ifndef CW_KERNELS_FACTORS_H
#define CW_KERNELS_FACTORS_H

#include "kernels/families.h"

/* A line is a row of A, or a column of B. */
typedef struct {
  int operand;
  int64_t lines;
  bool along_depth;  /* whether its memory runs along the depth */
  coordinates space; /* as it lies in memory */
} factor;

static inline factor factor_of(const matmul_shape *shape, int operand) {
  int64_t lines = operand == 0 ? shape->rows : shape->columns, depth = shape->depth;
  bool along_depth = operand == 0 ? !shape->transpose_a : shape->transpose_b;
  coordinates space = {3, {shape->batch, along_depth ? lines : depth, along_depth ? depth : lines}};
  return (factor){operand, lines, along_depth, space};
}

/* The rows, a power of two up to `most`, that a kernel takes together of so many. */
static inline int rows_together(int64_t rows, int most) {
  int together = 1;
  while (together < rows && together < most) together *= 2;
  return together;
}

#endif

/* What the routines of linear algebra are written with: stacks of matrices that change in place.
 *
 * A routine needs no clean-up and no error path. After a failure, reads give NULL and all else does
 * nothing. Its cells are released when it ends, but its values at the next launch or wait, since a
 * kernel could not overwrite one that is held. So what must last longer goes in a stack. */
#ifndef CW_OPS_LINEAR_STACKS_H
#define CW_OPS_LINEAR_STACKS_H

#include <math.h>

#include "ops/composing.h"
#include "support/dtype.h"
#include "support/numbers.h"

enum { MATRICES, ROWS, COLUMNS }; /* the axes of a stack's value */
enum { MOST_CELLS = 32 };

/* One call of cw_linear_algebra. */
typedef struct {
  cw_device *device;
  bool is_cpu;
  unsigned options;
  cw_resumer resumes;
  cw_status status;
  size_t scope;
  cw_cell *cells[MOST_CELLS];
  int64_t unflushed_work; /* multiply-adds that a team has been given since the last flush */
} linear_call;

/* A view of a cell, in elements. A stack of vectors has one row each. */
typedef struct {
  linear_call *call;
  cw_cell *cell;
  cw_dtype dtype;
  int64_t count, rows, columns;
  int64_t offset, between, down, across;
} stack;

/* Makes a call that may wait, unless the routine has failed. */
#define ATTEMPT(call, statement)                                                                   \
  for (bool is_due = (call)->status == CW_OK; is_due;)                                             \
  is_due =                                                                                         \
      ((call)->status = (statement)) == CW_ERROR_TIMEOUT && (call)->resumes && (call)->resumes()

/* ---- Making and using stacks ---- */

/* Zeros, with packed rows. */
stack stack_new(linear_call *call, cw_dtype dtype, int64_t count, int64_t rows, int64_t columns);
/* `x`, of three axes, to be read. If its rows or its columns are packed, nothing is copied. */
stack stack_holding(linear_call *call, cw_value *x);
/* A copy whose columns are packed, which is how the kernels read fastest. */
stack stack_by_columns(stack a);
/* Identity matrices, with packed columns. */
stack stack_identities(stack like, int64_t rows, int64_t columns);
/* Releases its cell before the routine ends. */
void stack_drop(stack a);

cw_value *stack_read(stack a);
/* The same, for a result: it is packed, and pins nothing else. */
cw_value *stack_result(stack a);
void stack_write(stack a, cw_value *x);
/* target -= left right */
void stack_subtract_product(stack target, cw_value *left, cw_value *right);
/* The matrices with their largest elements near 1. `scale` gets the powers of two that restore
 * them. A matrix that is not finite becomes zero, with NaN as its scale, so iterations end. */
cw_value *stack_normalized(cw_value *x, stack scale);

void linear_release_values(linear_call *call);
/* Waits for the device. After a failure, it is false. */
bool linear_any(linear_call *call, cw_value *flags);

/* ---- Views ---- */

static inline stack rows_of(stack a, int64_t first, int64_t end) {
  a.offset += first * a.down;
  a.rows = end - first;
  return a;
}

static inline stack columns_of(stack a, int64_t first, int64_t end) {
  a.offset += first * a.across;
  a.columns = end - first;
  return a;
}

static inline stack rows_from(stack a, int64_t first) { return rows_of(a, first, a.rows); }
static inline stack columns_from(stack a, int64_t first) { return columns_of(a, first, a.columns); }
static inline stack corner(stack a, int64_t at) { return rows_from(columns_from(a, at), at); }
static inline stack leading(stack a, int64_t size) {
  return rows_of(columns_of(a, 0, size), 0, size);
}

static inline stack transposed(stack a) {
  return (stack){a.call, a.cell,   a.dtype,   a.count,  a.columns,
                 a.rows, a.offset, a.between, a.across, a.down};
}

static inline stack diagonals(stack a) {
  a.across += a.down;
  return rows_of(leading(a, smaller(a.rows, a.columns)), 0, 1);
}

/* The elements of a packed stack, in another shape. */
static inline stack regrouped(stack a, int64_t count, int64_t rows, int64_t columns) {
  return (stack){a.call, a.cell, a.dtype, count, rows, columns, 0, rows * columns, columns, 1};
}

/* ---- Values of stacks ---- */

static inline cw_value *real_part(cw_value *x) {
  return holds(x, COMPLEXES) ? cw_unary(CW_REAL, x) : x;
}
static inline cw_value *flipped(cw_value *x) { return moved_axis(x, ROWS, COLUMNS); }
static inline cw_value *adjoint(cw_value *x) { return conjugated(flipped(x)); }

/* A sum is as fast as memory, which is all that a vector needs, and its terms are never stored. */
static inline cw_value *matmul(cw_value *a, cw_value *b) {
  if (shape_of(a).at[ROWS] > 1 && shape_of(b).at[COLUMNS] > 1) return cw_matmul(a, b, false, false);
  cw_value *terms = multiply(trailed(a, 1), reshaped(b, with_axis(shape_of(b), ROWS, 1)));
  return cw_reduce(CW_REDUCE_SUM, terms, 1U << COLUMNS, false);
}

/* Compares each element's row with its column. */
static inline cw_value *is_placed(stack a, cw_op op) {
  integers shape = SHAPE(1, a.rows, a.columns);
  return cw_binary(op, positions(a.call->device, CW_INT32, shape, ROWS),
                   positions(a.call->device, CW_INT32, shape, COLUMNS));
}

static inline cw_value *identities(stack a) {
  return broadcast(cw_cast(is_placed(a, CW_EQUAL), a.dtype), SHAPE(a.count, a.rows, a.columns));
}

/* Zero where that comparison is false. */
static inline cw_value *triangle(stack a, cw_op op) {
  return where(is_placed(a, op), stack_read(a));
}

/* NaN for the matrices that stack_normalized found not to be finite. */
static inline cw_value *spoiled(cw_value *x, stack scale) {
  return replaced(cw_unary(CW_ISNAN, stack_read(scale)), NAN, x);
}

/* Where a recursion halves `size`, so that its leaves are whole. */
static inline int64_t split(int64_t size, int64_t leaf) {
  return (divide_up(size, leaf) + 1) / 2 * leaf;
}

#endif

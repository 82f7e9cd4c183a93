/* Shorthand that compositions share. Like the cw_* calls, these pass NULL along. */
#ifndef CW_TENSORFLOW_COMPOSE_H
#define CW_TENSORFLOW_COMPOSE_H

#include "../op.h"

/* ---- Arithmetic ---- */

static inline cw_value *add(cw_value *a, cw_value *b) { return cw_binary(CW_ADD, a, b); }
static inline cw_value *subtract(cw_value *a, cw_value *b) { return cw_binary(CW_SUBTRACT, a, b); }
static inline cw_value *multiply(cw_value *a, cw_value *b) { return cw_binary(CW_MULTIPLY, a, b); }
static inline cw_value *divide(cw_value *a, cw_value *b) { return cw_binary(CW_DIVIDE, a, b); }
static inline cw_value *square(cw_value *x) { return cw_unary(CW_SQUARE, x); }
static inline cw_value *negative(cw_value *x) { return cw_unary(CW_NEGATIVE, x); }

/* `x op number`, with the number in the dtype of `x`. */
cw_value *with_number(cw_op op, cw_value *x, double number);
cw_value *one_minus(cw_value *x);
/* `x` where the condition holds, and zero elsewhere. */
cw_value *where(cw_value *condition, cw_value *x);
cw_value *clamp(cw_value *x, double lowest, double highest);
/* 16-bit floats as float32, so that a chain of ops rounds once; any other dtype as it is. */
cw_value *widened(cw_value *x);
bool is_float(cw_dtype dtype);

/* ---- Shapes ---- */

#define SHAPE(...)                                                                                 \
  ((integers){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

integers shape_of(op_call *call, cw_value *x);
/* A host argument that lists the sizes of a tensor. */
integers input_sizes(op_call *call, int index);
/* The product of the sizes on axes from `first` up to, but without, `end`. */
int64_t product(integers shape, int first, int end);
/* Those sizes themselves. */
integers part_of(integers shape, int first, int end);
integers joined(op_call *call, integers a, integers b);
bool same_shape(integers a, integers b);
/* "[2,3]", for messages. */
const char *shape_text(op_call *call, integers shape);
void require_shape(op_call *call, const char *what, integers shape, integers expected);
void require_rank(op_call *call, const char *what, integers shape, int rank);
/* An axis that may count from the end, checked and counted from the start. */
int axis_within(op_call *call, int64_t axis, int rank);

cw_value *reshaped(cw_value *x, integers shape);
cw_value *broadcast(cw_value *x, integers shape);
cw_value *filled(op_call *call, cw_dtype dtype, integers shape, double number);
/* `size` elements of one axis, from `start`. */
cw_value *sliced(op_call *call, cw_value *x, int axis, int64_t start, int64_t size);
cw_value *moved_axis(op_call *call, cw_value *x, int from, int to);
/* Each element's position on one axis, in a shape that broadcasts against `shape`. */
cw_value *positions(op_call *call, cw_dtype dtype, integers shape, int axis);

#endif

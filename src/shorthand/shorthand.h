/* The words that compositions are written in, by the op layer and by front ends. They stand on the
 * public API alone. Like its calls, they pass a failure's NULL along. */
#ifndef CW_SHORTHAND_SHORTHAND_H
#define CW_SHORTHAND_SHORTHAND_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "clearwing_ops.h"

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* ---- Sets of dtypes ---- */

#define DTYPE(dtype) (1U << (dtype))
enum {
  BOOLEANS = DTYPE(CW_BOOL),
  SIGNED_INTEGERS = DTYPE(CW_INT8) | DTYPE(CW_INT16) | DTYPE(CW_INT32) | DTYPE(CW_INT64),
  INTEGERS =
      SIGNED_INTEGERS | DTYPE(CW_UINT8) | DTYPE(CW_UINT16) | DTYPE(CW_UINT32) | DTYPE(CW_UINT64),
  NARROW_FLOATS = DTYPE(CW_FLOAT16) | DTYPE(CW_BFLOAT16),
  FLOATS = NARROW_FLOATS | DTYPE(CW_FLOAT32) | DTYPE(CW_FLOAT64),
  COMPLEXES = DTYPE(CW_COMPLEX64) | DTYPE(CW_COMPLEX128),
  REALS = INTEGERS | FLOATS,
  NUMBERS = REALS | COMPLEXES,
  ALL_DTYPES = BOOLEANS | NUMBERS
};

static inline bool holds(cw_value *x, uint32_t set) { return x && DTYPE(cw_value_dtype(x)) & set; }
static inline cw_dtype dtype_of(cw_value *x) { return x ? cw_value_dtype(x) : CW_FLOAT32; }
static inline cw_device *on(cw_value *x) { return x ? cw_value_device(x) : NULL; }

/* ---- Arithmetic ---- */

static inline cw_value *add(cw_value *a, cw_value *b) { return cw_binary(CW_ADD, a, b); }
static inline cw_value *subtract(cw_value *a, cw_value *b) { return cw_binary(CW_SUBTRACT, a, b); }
static inline cw_value *multiply(cw_value *a, cw_value *b) { return cw_binary(CW_MULTIPLY, a, b); }
static inline cw_value *divide(cw_value *a, cw_value *b) { return cw_binary(CW_DIVIDE, a, b); }
static inline cw_value *maximum(cw_value *a, cw_value *b) { return cw_binary(CW_MAXIMUM, a, b); }
static inline cw_value *minimum(cw_value *a, cw_value *b) { return cw_binary(CW_MINIMUM, a, b); }
static inline cw_value *equal(cw_value *a, cw_value *b) { return cw_binary(CW_EQUAL, a, b); }
static inline cw_value *less(cw_value *a, cw_value *b) { return cw_binary(CW_LESS, a, b); }
static inline cw_value *both(cw_value *a, cw_value *b) { return cw_binary(CW_LOGICAL_AND, a, b); }
static inline cw_value *absolute(cw_value *x) { return cw_unary(CW_ABS, x); }
static inline cw_value *square(cw_value *x) { return cw_unary(CW_SQUARE, x); }
static inline cw_value *negative(cw_value *x) { return cw_unary(CW_NEGATIVE, x); }
static inline cw_value *one_minus(cw_value *x) { return subtract(cw_scalar_like(x, 1), x); }

/* `x op number`, with the number in the dtype of `x`. */
static inline cw_value *with_number(cw_op op, cw_value *x, double number) {
  return cw_binary(op, x, cw_scalar_like(x, number));
}

static inline cw_value *plus(cw_value *x, double number) { return with_number(CW_ADD, x, number); }
static inline cw_value *times(cw_value *x, double n) { return with_number(CW_MULTIPLY, x, n); }

static inline cw_value *clamp(cw_value *x, double lowest, double highest) {
  return with_number(CW_MINIMUM, with_number(CW_MAXIMUM, x, lowest), highest);
}

/* `x` where the condition holds, and zero elsewhere. */
static inline cw_value *where(cw_value *condition, cw_value *x) {
  return cw_select(condition, x, cw_scalar_like(x, 0));
}

/* The number where the condition holds, and `x` elsewhere. */
static inline cw_value *replaced(cw_value *condition, double number, cw_value *x) {
  return cw_select(condition, cw_scalar_like(x, number), x);
}

/* `x` with NaN as the number, so that a search for an extreme can pass over it. */
static inline cw_value *without_nan(cw_value *x, double number) {
  return holds(x, FLOATS) ? replaced(cw_unary(CW_ISNAN, x), number, x) : x;
}

/* Whether 0 <= x < size. */
static inline cw_value *is_within(cw_value *x, int64_t size) {
  return both(with_number(CW_GREATER_EQUAL, x, 0), with_number(CW_LESS, x, (double)size));
}

/* 16-bit floats as float32, so that a chain of ops rounds once; any other dtype as it is. */
static inline cw_value *widened(cw_value *x) {
  return holds(x, NARROW_FLOATS) ? cw_cast(x, CW_FLOAT32) : x;
}

static inline cw_value *conjugated(cw_value *x) {
  return holds(x, COMPLEXES) ? cw_unary(CW_CONJUGATE, x) : x;
}

/* ---- Shapes ---- */

/* A shape, or a list of axes, sizes or paddings. */
typedef struct {
  int count;
  int64_t at[2 * CW_MAX_RANK];
} integers;

#define SHAPE(...) ((integers){LENGTH(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* NULL has no axes. */
static inline integers shape_of(cw_value *x) {
  integers shape = {x ? cw_value_rank(x) : 0, {0}};
  for (int axis = 0; axis < shape.count; axis++) shape.at[axis] = cw_value_shape(x)[axis];
  return shape;
}

/* The product of the sizes on axes from `first` up to, but without, `end`. */
static inline int64_t volume(integers shape, int first, int end) {
  uint64_t count = 1;
  for (int axis = first; axis < end; axis++) count *= (uint64_t)shape.at[axis];
  return (int64_t)count;
}

/* Those sizes themselves. */
static inline integers part_of(integers shape, int first, int end) {
  integers part = {0};
  for (int axis = first; axis < end; axis++) part.at[part.count++] = shape.at[axis];
  return part;
}

/* What does not fit is dropped: the engine refuses a shape of half that length. */
static inline integers joined(integers a, integers b) {
  for (int i = 0; i < b.count && a.count < LENGTH(a.at); i++) a.at[a.count++] = b.at[i];
  return a;
}

static inline integers with_axis(integers shape, int axis, int64_t size) {
  return joined(joined(part_of(shape, 0, axis), SHAPE(size)), part_of(shape, axis, shape.count));
}

static inline integers without_axis(integers shape, int axis) {
  return joined(part_of(shape, 0, axis), part_of(shape, axis + 1, shape.count));
}

static inline bool same_shape(integers a, integers b) {
  return a.count == b.count && memcmp(a.at, b.at, (size_t)a.count * sizeof(int64_t)) == 0;
}

/* ---- Views ---- */

static inline cw_value *reshaped(cw_value *x, integers to) {
  return cw_reshape(x, to.count, to.at);
}

static inline cw_value *flattened(cw_value *x) {
  return x ? reshaped(x, SHAPE(cw_value_count(x))) : NULL;
}

/* `x` with that many more axes of one element, after its own. */
static inline cw_value *trailed(cw_value *x, int count) {
  integers shape = shape_of(x);
  while (count-- > 0) shape = joined(shape, SHAPE(1));
  return reshaped(x, shape);
}

static inline cw_value *broadcast(cw_value *x, integers shape) {
  return cw_broadcast(x, shape.count, shape.at);
}

static inline cw_value *filled(cw_device *device, cw_dtype dtype, integers shape, double number) {
  return broadcast(cw_scalar(device, dtype, number), shape);
}

/* Each element's position on one axis, in a shape that broadcasts against `shape`. */
static inline cw_value *positions(cw_device *device, cw_dtype dtype, integers shape, int axis) {
  for (int other = 0; other < shape.count; other++)
    if (other != axis) shape.at[other] = 1;
  return reshaped(cw_iota(device, dtype, shape.at[axis]), shape);
}

/* `size` elements of one axis, from `start`. */
static inline cw_value *sliced(cw_value *x, int axis, int64_t start, int64_t size) {
  if (!x) return NULL;
  integers starts = {0}, sizes = shape_of(x);
  starts.at[axis] = start;
  sizes.at[axis] = size;
  return cw_slice(x, starts.at, sizes.at, NULL);
}

/* `x` with `fill` (NULL: zero) at the two ends of one axis. */
static inline cw_value *padded(cw_value *x, int axis, int64_t before, int64_t after,
                               cw_value *fill) {
  int64_t sides[2][CW_MAX_RANK] = {{0}};
  sides[0][axis] = before;
  sides[1][axis] = after;
  return cw_pad(x, sides[0], sides[1], fill);
}

static inline cw_value *reversed(cw_value *x, int axis) {
  if (!x || cw_value_count(x) == 0) return x;
  cw_layout layout = cw_layout_packed(cw_value_rank(x), cw_value_shape(x));
  layout.offset = (layout.shape[axis] - 1) * layout.strides[axis];
  layout.strides[axis] *= -1;
  return cw_view(x, &layout);
}

static inline cw_value *moved_axis(cw_value *x, int from, int to) {
  if (!x || from == to) return x;
  int order[CW_MAX_RANK];
  for (int axis = 0, next = 0; axis < cw_value_rank(x); axis++) {
    if (next == from) next++;
    order[axis] = axis == to ? from : next++;
  }
  return cw_permute(x, order);
}

/* Axis i of the result is axis order.at[i] of `x`. */
static inline cw_value *permuted(cw_value *x, integers order) {
  int axes[LENGTH(order.at)] = {0};
  for (int i = 0; i < order.count; i++) axes[i] = (int)order.at[i];
  return cw_permute(x, axes);
}

/* ---- Indices ---- */

/* `row * size + index`, which is negative if either is out of range, and so names no neighbour. */
static inline cw_value *flat_index(cw_value *row, cw_value *index, int64_t size) {
  cw_value *wide = cw_cast(index, CW_INT64);
  return cw_select(is_within(wide, size), add(times(row, (double)size), wide),
                   cw_scalar_like(wide, -1));
}

/* ---- Checks. One that does not pass gives false, and leaves CW_ERROR_ARGUMENT. ---- */

__attribute__((format(__printf__, 1, 2))) static inline void note_refusal(const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  cw_fail(CW_ERROR_ARGUMENT, message);
}

/* A macro, so that analysers see that it is false. */
#define refused(...) (note_refusal(__VA_ARGS__), false)

typedef struct {
  char text[2 * CW_MAX_RANK * 24];
} spelling;

static inline spelling spelled(integers shape) {
  spelling self = {"["};
  char *end = self.text + 1;
  for (int i = 0; i < shape.count; i++) end += sprintf(end, i ? ",%jd" : "%jd", shape.at[i]);
  *end = ']';
  return self;
}

/* "[2,3]", for a message. It lasts until the statement ends. */
#define shape_text(shape) (spelled(shape).text)

static inline bool shape_is(const char *what, integers shape, integers wanted) {
  return same_shape(shape, wanted) || refused("%s must have the shape %s, but has %s", what,
                                              shape_text(wanted), shape_text(shape));
}

static inline bool rank_is(const char *what, integers shape, int rank) {
  return shape.count == rank ||
         refused("%s must have %d axes, but has the shape %s", what, rank, shape_text(shape));
}

static inline bool rank_is_at_least(const char *what, integers shape, int fewest) {
  return shape.count >= fewest || refused("%s must have at least %d axes, but has the shape %s",
                                          what, fewest, shape_text(shape));
}

#endif

/* What the rows share, beside the shorthand: checks that end the op, and numbers for the host. */
#ifndef CW_TENSORFLOW_COMPOSE_H
#define CW_TENSORFLOW_COMPOSE_H

#include "../op.h"

#define require_shape(call, ...) (shape_is(__VA_ARGS__) ? (void)0 : fail_with_last_error(call))
#define require_rank(call, ...) (rank_is(__VA_ARGS__) ? (void)0 : fail_with_last_error(call))
#define require_axes(call, ...)                                                                    \
  (rank_is_at_least(__VA_ARGS__) ? (void)0 : fail_with_last_error(call))

/* An axis that may count from the end, checked and counted from the start. */
static inline int axis_within(op_call *call, int64_t axis, int rank) {
  REQUIRE(call, axis >= -rank && axis < rank, "axis %jd is out of range for %d axes", axis, rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

/* The same for a list, as a bit each. */
static inline uint32_t axes_within(op_call *call, integers list, int rank, bool may_repeat) {
  uint32_t axes = 0;
  for (int i = 0; i < list.count; i++) axes |= 1U << axis_within(call, list.at[i], rank);
  REQUIRE(call, may_repeat || __builtin_popcount(axes) == list.count, "the axes %s name one twice",
          shape_text(list));
  return axes;
}

/* An input that must have no axes. */
static inline cw_value *input_scalar(op_call *call, const char *what, int index) {
  cw_value *x = input(call, index);
  require_rank(call, what, shape_of(x), 0);
  return x;
}

/* A host argument that lists the sizes of a tensor. */
static inline integers input_sizes(op_call *call, int index) {
  integers shape = input_integers(call, index);
  REQUIRE(call, shape.count <= CW_MAX_RANK, "the shape %s has more than the device's %d axes",
          shape_text(shape), CW_MAX_RANK);
  for (int axis = 0; axis < shape.count; axis++)
    REQUIRE(call, shape.at[axis] >= 0, "the shape %s has a negative size", shape_text(shape));
  return shape;
}

/* Reading device data runs all pending work, and so splits a step. */
static inline void read_element(op_call *call, cw_value *x, cw_dtype dtype, void *element) {
  if (cw_download(reshaped(cw_cast(x, dtype), (integers){0}), element) != CW_OK)
    fail_with_last_error(call);
}

static inline int64_t read_integer(op_call *call, cw_value *x) {
  int64_t integer = 0;
  read_element(call, x, CW_INT64, &integer);
  return integer;
}

static inline double read_number(op_call *call, cw_value *x) {
  double wide = 0;
  float single = 0;
  bool is_wide = dtype_of(x) == CW_FLOAT64;
  read_element(call, x, is_wide ? CW_FLOAT64 : CW_FLOAT32, is_wide ? (void *)&wide : &single);
  return is_wide ? wide : single;
}

#endif

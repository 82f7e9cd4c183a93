/* Records reductions, scans and sorts. */
#include <inttypes.h>
#include <string.h>

#include "engine/primitives/primitives.h"
#include "engine/state.h"
#include "kernels/families.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

cw_status check_axis(const node *x, int64_t axis) {
  if (axis >= 0 && axis < x->op.rank) return CW_OK;
  return fail(CW_ERROR_ARGUMENT, "a value of shape %s has no axis %" PRId64 "; axes count from 0",
              describe(x).is, axis);
}

static bool is_op(const node *x, cw_op op) {
  return x->op.kind == TERM_ELEMENTWISE && x->op.code == (int)op;
}

/* Whether `spread` is the mean of `x` over `axes`, broadcast back to the shape of `x`. */
static bool is_mean_of(node *spread, const node *x, uint32_t axes) {
  if (spread->op.kind != TERM_VIEW || spread->op.attributes[0] != 0) return false;
  int64_t kept = 1;
  for (int axis = x->op.rank - 1; axis >= 0; axis--) {
    if (x->op.shape[axis] == 1) continue;
    if (spread->op.attributes[1 + axis] != (axes >> axis & 1 ? 0 : kept)) return false;
    if (!(axes >> axis & 1)) kept *= x->op.shape[axis];
  }
  const node *mean = spread->inputs[0];
  int64_t reduced = x->op.count / kept;
  if (!is_op(mean, CW_DIVIDE) || !scalar_equals(mean->inputs[1], (double)reduced)) return false;
  const node *sum = unshaped(mean->inputs[0]);
  return sum->op.kind == TERM_REDUCE && sum->op.code == CW_REDUCE_SUM && sum->inputs[0] == x &&
         sum->op.attributes[0] == axes;
}

/* Whether `difference` is x - mean x. Its sums are taken about the exact mean: Welford's method
 * finds that of its squares in the same pass as the mean, and its own is zero. Both or neither must
 * be, since programs such as tf.nn.moments correct the first by the second. */
static bool is_deviation(const node *difference, uint32_t axes) {
  if (!is_op(difference, CW_SUBTRACT) || !dtype_is_float(difference->op.dtype)) return false;
  const node *x = difference->inputs[0];
  return state_of(x->device)->fusion && x->op.count == difference->op.count &&
         is_mean_of(difference->inputs[1], x, axes);
}

/* Whether `axes` are the whole batch of a matrix product, as in a shared matrix's gradient. */
static bool sums_products(node *x, uint32_t axes) {
  int64_t leading = 1;
  for (int axis = 0; axes >> axis; axis++) {
    if (!(axes >> axis & 1) && x->op.shape[axis] != 1) return false;
    leading *= x->op.shape[axis];
  }
  return state_of(x->device)->fusion && is_batch_of_products(unshaped(x), leading);
}

static node *reduce_nothing(cw_reduction reduction, node *x, const cw_layout *result) {
  bool has_identity = reduction <= CW_REDUCE_PRODUCT || reduction == CW_REDUCE_VARIANCE ||
                      reduction == CW_REDUCE_ANY || reduction == CW_REDUCE_ALL;
  if (!has_identity && product(result->rank, result->shape) > 0) {
    return refuse("an empty axis of %s has no largest or smallest element", describe(x).is);
  }
  node *identity = make_scalar(x->device, reduction >= CW_REDUCE_ARGMAX ? CW_INT64 : x->op.dtype,
                               reduction == CW_REDUCE_PRODUCT || reduction == CW_REDUCE_ALL);
  return make_broadcast(identity, result->rank, result->shape);
}

/* VARIANCE gives the sum of squared deviations here. `axes` names none of size 1. */
static node *reduce(cw_reduction reduction, node *x, uint32_t axes, const cw_layout *result) {
  if (!x) return NULL;
  if (x->op.count == 0) return reduce_nothing(reduction, x, result);
  cw_dtype dtype = reduction >= CW_REDUCE_ARGMAX ? CW_INT64 : x->op.dtype;
  if (axes == 0) {
    if (reduction >= CW_REDUCE_ARGMAX) {
      return make_broadcast(make_scalar(x->device, dtype, 0), result->rank, result->shape);
    }
    if (reduction == CW_REDUCE_VARIANCE) x = make_binary(CW_SUBTRACT, x, x);
    return make_reshape(x, result->rank, result->shape);
  }
  if (reduction == CW_REDUCE_SUM && sums_products(x, axes)) {
    return make_sum_of_products(unshaped(x), result->rank, result->shape);
  }
  if (reduction == CW_REDUCE_SUM && is_op(x, CW_SQUARE) && is_deviation(x->inputs[0], axes)) {
    return reduce(CW_REDUCE_VARIANCE, x->inputs[0]->inputs[0], axes, result);
  }
  if (reduction == CW_REDUCE_SUM && is_deviation(x, axes)) {
    node *mean = x->inputs[1]->inputs[0]; /* which may be NaN */
    return make_reshape(make_binary(CW_SUBTRACT, mean, mean), result->rank, result->shape);
  }
  return node_make(x->device,
                   &(operation){.kind = TERM_REDUCE,
                                .dtype = dtype,
                                .code = (int)reduction,
                                .rank = result->rank,
                                .shape = result->shape,
                                .input_count = 1,
                                .attribute_count = 1,
                                .attributes = &(int64_t){axes}},
                   &x);
}

static cw_reduction for_bool(cw_reduction reduction) {
  if (reduction == CW_REDUCE_SUM || reduction == CW_REDUCE_MAX) return CW_REDUCE_ANY;
  return reduction == CW_REDUCE_PRODUCT || reduction == CW_REDUCE_MIN ? CW_REDUCE_ALL : reduction;
}

static bool accepts(cw_reduction reduction, cw_dtype dtype) {
  switch (reduction) {
  case CW_REDUCE_MEAN: return dtype_class_of(dtype) >= CLASS_FLOAT;
  case CW_REDUCE_VARIANCE: return dtype_is_float(dtype);
  case CW_REDUCE_MAX:
  case CW_REDUCE_MIN:
  case CW_REDUCE_ARGMAX:
  case CW_REDUCE_ARGMIN: return !dtype_is_complex(dtype);
  default: return true;
  }
}

node *make_reduce(cw_reduction reduction, node *x, uint32_t axes, bool keep_axes) {
  if (!x) return NULL;
  cw_dtype dtype = x->op.dtype;
  if (axes >> x->op.rank) return refuse("%s lacks an axis that is to be reduced", describe(x).is);
  if (!accepts(reduction, dtype)) {
    return refuse("this reduction does not take %s; cast to a real float", cw_dtype_name(dtype));
  }
  cw_layout result = {0};
  double reduced = 1;
  for (int axis = 0; axis < x->op.rank; axis++) {
    bool reduces = axes >> axis & 1;
    if (reduces) reduced *= (double)x->op.shape[axis];
    if (!reduces || keep_axes) result.shape[result.rank++] = reduces ? 1 : x->op.shape[axis];
    if (x->op.shape[axis] == 1) axes &= ~(1U << axis);
  }
  if (dtype == CW_BOOL) reduction = for_bool(reduction);
  if (reduction == CW_REDUCE_ANY || reduction == CW_REDUCE_ALL) {
    bool may_combine =
        dtype == CW_BOOL && reduced == (double)x->op.count && state_of(x->device)->fusion;
    int parts = may_combine ? stacked_reductions(reduction, x) : 0;
    if (parts)
      return make_reshape(make_reduce_stacked(reduction, x, parts), result.rank, result.shape);
    return reduce(reduction, make_cast(x, CW_BOOL), axes, &result);
  }
  /* A product sums 16-bit floats in float32 itself. */
  if (reduction == CW_REDUCE_SUM && dtype_is_narrow_float(dtype) && sums_products(x, axes))
    return reduce(reduction, x, axes, &result);
  x = make_cast(x, dtype == CW_BOOL ? CW_INT8 : dtype_widened(dtype));
  node *total = reduce(reduction == CW_REDUCE_MEAN ? CW_REDUCE_SUM : reduction, x, axes, &result);
  if (reduction == CW_REDUCE_MEAN || reduction == CW_REDUCE_VARIANCE) {
    total = make_binary(CW_DIVIDE, total, make_scalar_like(total, reduced));
  }
  return reduction >= CW_REDUCE_ARGMAX ? total : make_cast(total, dtype);
}

/* 1, 2, 3 ... along an axis of `x`. Keras makes a causal mask by summing ones. */
static node *counting_along(node *x, int64_t axis) {
  cw_layout line = {.rank = x->op.rank};
  for (int i = 0; i < line.rank; i++) line.shape[i] = i == axis ? x->op.shape[i] : 1;
  node *numbers = make_iota(x->device, x->op.dtype, x->op.shape[axis]);
  return make_reshape(make_binary(CW_ADD, numbers, make_scalar_like(x, 1)), line.rank, line.shape);
}

node *make_scan(cw_reduction reduction, node *x, int64_t axis) {
  if (!x || check_axis(x, axis) != CW_OK) return NULL;
  bool is_complex = dtype_is_complex(x->op.dtype);
  if (reduction > (is_complex ? CW_REDUCE_SUM : CW_REDUCE_MIN)) {
    return refuse("a scan is a SUM, or for real values a PRODUCT, MAX or MIN");
  }
  if (x->op.shape[axis] == 1) return x;
  if (is_complex) {
    return make_binary(CW_COMPLEX, make_scan(reduction, make_unary(CW_REAL, x), axis),
                       make_scan(reduction, make_unary(CW_IMAG, x), axis));
  }
  if (x->op.dtype == CW_BOOL) {
    reduction = for_bool(reduction) == CW_REDUCE_ANY ? CW_REDUCE_MAX : CW_REDUCE_MIN;
    return make_cast(make_scan(reduction, make_cast(x, CW_UINT8), axis), CW_BOOL);
  }
  if (reduction == CW_REDUCE_SUM && dtype_is_integer(x->op.dtype) && x->op.kind == TERM_VIEW &&
      x->op.attributes[1 + axis] == 0) {
    return make_binary(CW_MULTIPLY, x, counting_along(x, axis));
  }
  scan_shape shape;
  memset(&shape, 0, sizeof shape);
  shape.reduction = reduction;
  shape.outer = product((int)axis, x->op.shape);
  shape.length = x->op.shape[axis];
  shape.inner = product(x->op.rank - (int)axis - 1, x->op.shape + axis + 1);
  return node_make(x->device,
                   &(operation){.kind = TERM_SCAN,
                                .dtype = x->op.dtype,
                                .rank = x->op.rank,
                                .shape = x->op.shape,
                                .input_count = 1,
                                ATTRIBUTES_FROM(shape)},
                   &x);
}

static node *sort(node *x, bool descending, bool gives_values) {
  if (!x || check_axis(x, 0) != CW_OK) return NULL;
  if (dtype_is_complex(x->op.dtype))
    return refuse("complex values have no order; sort a real part");
  sort_shape shape;
  memset(&shape, 0, sizeof shape);
  shape.rows = product(x->op.rank - 1, x->op.shape);
  shape.length = x->op.shape[x->op.rank - 1];
  shape.descending = descending;
  shape.gives_values = gives_values;
  if (shape.length == 1) {
    return make_broadcast(make_scalar(x->device, CW_INT64, 0), x->op.rank, x->op.shape);
  }
  return node_make(x->device,
                   &(operation){.kind = TERM_SORT,
                                .dtype = gives_values ? x->op.dtype : CW_INT64,
                                .rank = x->op.rank,
                                .shape = x->op.shape,
                                .input_count = 1,
                                ATTRIBUTES_FROM(shape)},
                   &x);
}

node *make_argsort(node *x, bool descending) { return sort(x, descending, false); }

node *make_sort(node *x, bool descending) {
  enum { LEAST_RADIX_LENGTH = 8192 }; /* shorter rows take fewer passes by their positions */
  if (!x || check_axis(x, 0) != CW_OK) return NULL;
  cw_dtype dtype = x->op.dtype;
  int64_t length = x->op.shape[x->op.rank - 1];
  if (x->op.count == 0) return x;
  if (length >= LEAST_RADIX_LENGTH) {
    node *plain = make_cast(x, dtype == CW_BOOL ? CW_UINT8 : dtype_widened(dtype));
    return make_cast(sort(plain, descending, true), dtype);
  }
  int64_t rows = x->op.count / length;
  node *starts = make_binary(CW_MULTIPLY, make_iota(x->device, CW_INT64, rows),
                             make_scalar(x->device, CW_INT64, (double)length));
  node *places =
      make_binary(CW_ADD, make_reshape(starts, 2, (int64_t[]){rows, 1}),
                  make_argsort(make_reshape(x, 2, (int64_t[]){rows, length}), descending));
  return make_reshape(make_gather(make_reshape(x, 1, &x->op.count), places, 0), x->op.rank,
                      x->op.shape);
}

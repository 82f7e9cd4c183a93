/* Records views. A view of a view becomes one view wherever strides can express that. */
#include <inttypes.h>
#include <stdio.h>

#include "engine/primitives/primitives.h"
#include "engine/steps/step.h"
#include "support/error.h"
#include "support/numbers.h"

shape_text describe_shape(int rank, const int64_t *shape) {
  shape_text out = {"("};
  size_t length = 1;
  for (int axis = 0; axis < rank; axis++) {
    length += (size_t)snprintf(out.is + length, sizeof out.is - length, "%s%" PRId64,
                               axis ? ", " : "", shape[axis]);
  }
  out.is[length] = ')';
  return out;
}

shape_text describe(const node *value) { return describe_shape(value->op.rank, value->op.shape); }

bool has_shape(const node *value, int rank, const int64_t *shape) {
  if (value->op.rank != rank) return false;
  for (int axis = 0; axis < rank; axis++) {
    if (value->op.shape[axis] != shape[axis]) return false;
  }
  return true;
}

bool broadcast_shapes(int *rank, int64_t *shape, int other_rank, const int64_t *other) {
  int wider = (int)larger(*rank, other_rank);
  int64_t result[CW_MAX_RANK];
  for (int from_end = 1; from_end <= wider; from_end++) {
    int64_t a = from_end <= *rank ? shape[*rank - from_end] : 1;
    int64_t b = from_end <= other_rank ? other[other_rank - from_end] : 1;
    if (a != b && a != 1 && b != 1) return false;
    result[wider - from_end] = a == 1 ? b : a;
  }
  for (int axis = 0; axis < wider; axis++) shape[axis] = result[axis];
  *rank = wider;
  return true;
}

/* A rank past the limit is kept, for whoever takes the layout to refuse. */
cw_layout cw_layout_packed(int rank, const int64_t *shape) {
  cw_layout layout = {.rank = rank};
  uint64_t stride = 1;
  for (int axis = (int)smaller(rank, CW_MAX_RANK) - 1; axis >= 0; axis--) {
    layout.shape[axis] = shape[axis];
    layout.strides[axis] = (int64_t)stride;
    stride *= (uint64_t)shape[axis];
  }
  return layout;
}

cw_status check_layout(const node *x, const cw_layout *layout) {
  TRY(check_shape(layout->rank, layout->shape));
  if (product(layout->rank, layout->shape) == 0) return CW_OK;
  /* Doubles are exact for every layout that passes, and cannot overflow on one that does not. */
  double least = (double)layout->offset;
  double most = least;
  for (int axis = 0; axis < layout->rank; axis++) {
    double span = (double)layout->strides[axis] * (double)(layout->shape[axis] - 1);
    *(span < 0 ? &least : &most) += span;
  }
  if (least >= 0 && most < (double)x->op.count) return CW_OK;
  return fail(CW_ERROR_ARGUMENT,
              "a view of shape %s reaches elements %.0f to %.0f of a value that has %" PRId64
              "; check its offset and strides",
              describe_shape(layout->rank, layout->shape).is, least, most, x->op.count);
}

/* Rewrites a layout over the view `inner` as one over that view's input, one run of inner axes at a
 * time. It fails if stepping along an outer axis would carry from one run into the next. */
static bool compose(const operation *inner, cw_layout *outer) {
  cw_layout rest = *outer;
  cw_layout result = *outer;
  result.offset = inner->attributes[0];
  for (int i = 0; i < result.rank; i++) result.strides[i] = 0;
  const int64_t *strides = inner->attributes + 1;
  for (int axis = inner->rank - 1; axis >= 0;) {
    int64_t run = 1;
    int64_t stride = 0;
    for (; axis >= 0 && (run == 1 || inner->shape[axis] == 1 || strides[axis] == stride * run);
         axis--) {
      if (run == 1) stride = strides[axis];
      run *= inner->shape[axis];
    }
    int64_t least = rest.offset % run;
    int64_t most = least;
    result.offset += least * stride;
    rest.offset /= run;
    for (int i = 0; i < rest.rank; i++) {
      int64_t digit = rest.strides[i] % run;
      *(digit < 0 ? &least : &most) += digit * (rest.shape[i] - 1);
      result.strides[i] += digit * stride;
      rest.strides[i] /= run;
    }
    if (least < 0 || most >= run) return false;
  }
  *outer = result;
  return true;
}

/* The scalar that a short concatenation, such as a list of indices, has at a position; or NULL. */
static node *scalar_part(const node *x, int64_t position) {
  for (; is_part(&x->op) && x->op.count <= CW_MAX_RANK; x = x->inputs[0]) {
    if (x->op.attributes[0] == position && node_is_scalar(x->inputs[1])) return x->inputs[1];
  }
  return NULL;
}

node *make_view(node *x, const cw_layout *wanted) {
  if (!x || check_layout(x, wanted) != CW_OK) return NULL;
  cw_layout layout = *wanted;
  int64_t count = product(layout.rank, layout.shape);
  for (int axis = 0; axis < layout.rank; axis++) {
    if (layout.shape[axis] == 1) layout.strides[axis] = 0;
  }
  while (count > 0 && x->op.kind == TERM_VIEW && compose(&x->op, &layout)) x = x->inputs[0];
  node *part = count == 1 ? scalar_part(x, layout.offset) : NULL;
  if (part) return make_reshape(part, layout.rank, layout.shape);
  if (has_shape(x, layout.rank, layout.shape) &&
      is_packed(layout.rank, layout.shape, layout.strides)) {
    return x;
  }
  int64_t attributes[1 + CW_MAX_RANK] = {layout.offset};
  for (int axis = 0; axis < layout.rank; axis++) attributes[1 + axis] = layout.strides[axis];
  operation op = {.kind = TERM_VIEW,
                  .dtype = x->op.dtype,
                  .rank = layout.rank,
                  .shape = layout.shape,
                  .input_count = 1,
                  .attribute_count = 1 + layout.rank,
                  .attributes = attributes};
  node *scalar = NULL;
  if (count == 1 && node_is_scalar(x) && fold_on_host(&op, &x, &scalar)) return scalar;
  return node_make(x->device, &op, &x);
}

node *unshaped(node *x) {
  while (x->op.kind == TERM_VIEW && is_reshape(&x->op, &x->inputs[0]->op)) x = x->inputs[0];
  return x;
}

node *make_reshape(node *x, int rank, const int64_t *shape) {
  if (!x || check_shape(rank, shape) != CW_OK) return NULL;
  if (has_shape(x, rank, shape)) return x;
  if (product(rank, shape) != x->op.count) {
    return refuse("cannot reshape %s to %s; they must have as many elements", describe(x).is,
                  describe_shape(rank, shape).is);
  }
  cw_layout layout = cw_layout_packed(rank, shape);
  return make_view(x, &layout);
}

node *make_permute(node *x, const int64_t *order) {
  if (!x) return NULL;
  cw_layout own = cw_layout_packed(x->op.rank, x->op.shape);
  cw_layout layout = own;
  uint32_t used = 0;
  for (int axis = 0; axis < own.rank; axis++) {
    if (order[axis] < 0 || order[axis] >= own.rank || used >> order[axis] & 1) {
      return refuse("%s is no permutation; name each axis once",
                    describe_shape(own.rank, order).is);
    }
    used |= 1U << order[axis];
    layout.shape[axis] = own.shape[order[axis]];
    layout.strides[axis] = own.strides[order[axis]];
  }
  return make_view(x, &layout);
}

node *make_slice(node *x, const int64_t *start, const int64_t *size, const int64_t *step) {
  if (!x) return NULL;
  cw_layout layout = cw_layout_packed(x->op.rank, x->op.shape);
  for (int axis = 0; axis < layout.rank; axis++) {
    int64_t by = step && size[axis] > 1 ? step[axis] : 1;
    double last = (double)start[axis] + (double)by * ((double)size[axis] - 1);
    int64_t extent = layout.shape[axis];
    layout.shape[axis] = size[axis];
    if (size[axis] <= 0) continue;
    if (start[axis] < 0 || start[axis] >= extent || last < 0 || last >= (double)extent) {
      return refuse("a slice from %" PRId64 " to %.0f leaves axis %d of %s; keep it inside",
                    start[axis], last, axis, describe(x).is);
    }
    layout.offset += start[axis] * layout.strides[axis];
    layout.strides[axis] *= by;
  }
  return make_view(x, &layout);
}

node *make_broadcast(node *x, int rank, const int64_t *shape) {
  if (!x || check_shape(rank, shape) != CW_OK) return NULL;
  if (has_shape(x, rank, shape)) return x;
  cw_layout own = cw_layout_packed(x->op.rank, x->op.shape);
  cw_layout layout = cw_layout_packed(rank, shape);
  bool fits = own.rank <= rank;
  for (int axis = 0; fits && axis < rank; axis++) {
    int own_axis = axis - (rank - own.rank);
    bool repeats = own_axis < 0 || own.shape[own_axis] == 1;
    fits = repeats || own.shape[own_axis] == shape[axis];
    layout.strides[axis] = repeats ? 0 : own.strides[own_axis];
  }
  if (fits) return make_view(x, &layout);
  return refuse("cannot broadcast %s to %s; each axis must match or be 1", describe(x).is,
                describe_shape(rank, shape).is);
}

node *make_filled(const node *like, double number, int rank, const int64_t *shape) {
  return make_broadcast(make_scalar_like(like, number), rank, shape);
}

node *make_pad(node *x, const int64_t *before, const int64_t *after, node *fill) {
  if (!x || !fill) return NULL;
  if (fill->op.count != 1 || fill->op.dtype != x->op.dtype) {
    return refuse("padding must be one %s, not %s %s", cw_dtype_name(x->op.dtype),
                  cw_dtype_name(fill->op.dtype), describe(fill).is);
  }
  int64_t shape[CW_MAX_RANK];
  for (int axis = 0; axis < x->op.rank; axis++) {
    if (smaller(before[axis], after[axis]) < 0 ||
        larger(before[axis], after[axis]) > MAX_ELEMENTS) {
      return refuse("the padding of axis %d is negative or too large; slice to crop", axis);
    }
    shape[axis] = before[axis] + x->op.shape[axis] + after[axis];
  }
  if (has_shape(x, x->op.rank, shape)) return x;
  if (x->op.count == 0) return make_broadcast(make_reshape(fill, 0, NULL), x->op.rank, shape);
  return node_make(x->device,
                   &(operation){.kind = TERM_PAD,
                                .dtype = x->op.dtype,
                                .rank = x->op.rank,
                                .shape = shape,
                                .input_count = 2,
                                .attribute_count = x->op.rank,
                                .attributes = before},
                   (node *[]){x, fill});
}

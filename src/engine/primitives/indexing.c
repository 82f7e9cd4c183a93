/* Records writes, gathers and scatters. */
#include <string.h>

#include "engine/primitives/primitives.h"
#include "kernels/families.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

static node *update(node *base, const cw_layout *layout, node *source, bool is_part) {
  if (!base || check_layout(base, layout) != CW_OK) return NULL;
  source = make_broadcast(make_cast(source, base->op.dtype), layout->rank, layout->shape);
  if (!source) return NULL;
  if (source->op.count == 0) return base;
  if (source->op.count == base->op.count &&
      is_packed(layout->rank, layout->shape, layout->strides)) {
    return make_reshape(source, base->op.rank, base->op.shape);
  }
  int64_t attributes[1 + CW_MAX_RANK] = {layout->offset};
  for (int axis = 0; axis < layout->rank; axis++) {
    if (layout->shape[axis] == 1) continue;
    if (layout->strides[axis] == 0) {
      return refuse("a write names the same element twice along axis %d; give it a stride", axis);
    }
    attributes[1 + axis] = layout->strides[axis];
  }
  return node_make(base->device,
                   &(operation){.kind = TERM_UPDATE,
                                .code = is_part,
                                .dtype = base->op.dtype,
                                .rank = base->op.rank,
                                .shape = base->op.shape,
                                .input_count = 2,
                                .attribute_count = 1 + layout->rank,
                                .attributes = attributes},
                   (node *[]){unshaped(base), source});
}

node *make_update(node *base, const cw_layout *layout, node *source) {
  return update(base, layout, source, false);
}

node *make_part(node *whole, const cw_layout *layout, node *source) {
  return update(whole, layout, source, true);
}

node *make_empty(cw_device *device, cw_dtype dtype, int rank, const int64_t *shape) {
  return node_make_unique(
      device, &(operation){.kind = TERM_EMPTY, .dtype = dtype, .rank = rank, .shape = shape}, NULL);
}

static bool is_formula_of_bytes(const node *x) {
  while (x->op.kind == TERM_VIEW) x = x->inputs[0];
  return (x->op.kind == TERM_ELEMENTWISE || x->op.kind == TERM_CAST) &&
         (x->op.dtype == CW_INT8 || x->op.dtype == CW_UINT8);
}

/* A stack of two formulas of bytes is how 4-bit weights are unpacked. As a choice between the two,
 * it is computed inside whichever kernel reads it. */
static node *stack_bytes(node *const *parts, int64_t axis) {
  cw_layout choice = cw_layout_packed(parts[0]->op.rank, parts[0]->op.shape);
  for (int i = 0; i < choice.rank; i++) choice.shape[i] = i == axis ? 2 : 1;
  node *is_second = make_cast(make_iota(parts[0]->device, CW_INT32, 2), CW_BOOL);
  return make_select(make_reshape(is_second, choice.rank, choice.shape), parts[1], parts[0]);
}

node *make_concatenate(int count, node *const *parts, int64_t axis) {
  if (count < 1) return refuse("there is nothing to concatenate; give at least one value");
  if (check_axis(parts[0], axis) != CW_OK) return NULL;
  cw_layout whole = cw_layout_packed(parts[0]->op.rank, parts[0]->op.shape);
  cw_dtype dtype = parts[0]->op.dtype;
  int64_t length = 0;
  for (int i = 0; i < count; i++) {
    if (parts[i]->op.rank == whole.rank) whole.shape[axis] = parts[i]->op.shape[axis];
    if (!has_shape(parts[i], whole.rank, whole.shape)) {
      return refuse("cannot concatenate %s and %s along axis %d; the other axes must match",
                    describe(parts[0]).is, describe(parts[i]).is, (int)axis);
    }
    length = smaller(length + whole.shape[axis], MAX_ELEMENTS + 1);
    dtype = cw_promote(dtype, parts[i]->op.dtype);
  }
  if (count == 2 && length == 2 && whole.shape[axis] == 1 && is_formula_of_bytes(parts[0]) &&
      is_formula_of_bytes(parts[1]))
    return stack_bytes(parts, axis);
  whole.shape[axis] = length;
  node *result = make_empty(parts[0]->device, dtype, whole.rank, whole.shape);
  cw_layout place = cw_layout_packed(whole.rank, whole.shape);
  for (int i = 0; result && i < count; i++) {
    place.shape[axis] = parts[i]->op.shape[axis];
    result = make_part(result, &place, parts[i]);
    place.offset += place.shape[axis] * place.strides[axis];
  }
  return result;
}

/* The shape of `x` with one axis replaced by the shape of the indices. */
static cw_status indexed_shape(const node *x, const node *indices, int64_t axis, int *rank,
                               int64_t *shape) {
  TRY(check_axis(x, axis));
  if (!dtype_is_integer(indices->op.dtype)) {
    return fail(CW_ERROR_ARGUMENT, "indices must be integers, not %s; cast them",
                cw_dtype_name(indices->op.dtype));
  }
  *rank = 0;
  for (int i = 0; i < x->op.rank; i++) {
    for (int j = 0; i == axis && j < indices->op.rank; j++) shape[(*rank)++] = indices->op.shape[j];
    if (i != axis) shape[(*rank)++] = x->op.shape[i];
  }
  return check_shape(*rank, shape);
}

node *make_gather(node *x, node *indices, int64_t axis) {
  int rank = 0;
  int64_t shape[2 * CW_MAX_RANK];
  if (!x || !indices || indexed_shape(x, indices, axis, &rank, shape) != CW_OK) return NULL;
  if (x->op.count == 0) return make_filled(x, 0, rank, shape);
  return node_make(x->device,
                   &(operation){.kind = TERM_GATHER,
                                .dtype = x->op.dtype,
                                .code = (int)axis,
                                .rank = rank,
                                .shape = shape,
                                .input_count = 2},
                   (node *[]){x, indices});
}

/* A long sort takes a pass for each byte of its keys. Indices outside the rows become `rows`. */
static node *narrowed(node *indices, int64_t rows) {
  enum { LONG_SORT = 65536 };
  cw_dtype dtype = rows <= UINT8_MAX ? CW_UINT8 : rows <= UINT16_MAX ? CW_UINT16 : CW_UINT32;
  if (!indices || indices->op.count <= LONG_SORT || rows > UINT32_MAX ||
      cw_dtype_size(dtype) >= cw_dtype_size(indices->op.dtype)) {
    return indices;
  }
  node *limit = make_scalar(indices->device, CW_UINT64, (double)rows);
  return make_cast(make_binary(CW_MINIMUM, make_cast(indices, CW_UINT64), limit), dtype);
}

node *make_grouped_scatter(cw_scatter_mode mode, node *base, node *rows, node *order,
                           node *updates) {
  if (!base || !rows || !updates) return NULL;
  scatter_shape shape;
  memset(&shape, 0, sizeof shape);
  shape.mode = mode;
  shape.count = rows->op.count;
  shape.width = updates->op.count / shape.count;
  shape.rows = base->op.count / shape.width;
  return node_make(base->device,
                   &(operation){.kind = TERM_SCATTER,
                                .dtype = base->op.dtype,
                                .rank = base->op.rank,
                                .shape = base->op.shape,
                                .input_count = 4,
                                ATTRIBUTES_FROM(shape)},
                   (node *[]){unshaped(base), rows, order, updates});
}

/* Sorting the indices brings each row's updates together, so no atomics are needed. */
static node *scatter_rows(cw_scatter_mode mode, node *base, node *indices, node *updates) {
  if (!base) return NULL;
  indices = narrowed(make_reshape(indices, 1, &indices->op.count), base->op.shape[0]);
  node *order = make_argsort(indices, false);
  node *rows = make_cast(make_gather(indices, order, 0), CW_INT64);
  return make_grouped_scatter(mode, base, rows, order, updates);
}

node *make_scatter(cw_scatter_mode mode, node *base, node *indices, node *updates) {
  int rank = 0;
  int64_t shape[2 * CW_MAX_RANK];
  if (!base || !indices || indexed_shape(base, indices, 0, &rank, shape) != CW_OK) return NULL;
  cw_dtype dtype = base->op.dtype;
  updates = make_broadcast(make_cast(updates, dtype), rank, shape);
  if (!updates) return NULL;
  if (updates->op.count == 0 || base->op.count == 0) return base;
  if (dtype_is_complex(dtype)) {
    if (mode > CW_SCATTER_ADD) return refuse("complex values can only be replaced or added to");
    return make_binary(
        CW_COMPLEX,
        scatter_rows(mode, make_unary(CW_REAL, base), indices, make_unary(CW_REAL, updates)),
        scatter_rows(mode, make_unary(CW_IMAG, base), indices, make_unary(CW_IMAG, updates)));
  }
  /* To widen the base would be to copy it. */
  if (mode == CW_SCATTER_REPLACE && dtype_is_narrow_float(dtype))
    return scatter_rows(mode, base, indices, make_bitcast(updates, CW_UINT16));
  if (dtype == CW_BOOL && mode == CW_SCATTER_ADD) mode = CW_SCATTER_MAX;
  cw_dtype working = dtype == CW_BOOL ? CW_UINT8 : dtype_widened(dtype);
  return make_cast(
      scatter_rows(mode, make_cast(base, working), indices, make_cast(updates, working)), dtype);
}

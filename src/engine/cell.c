/* Cells: mutable, untyped slots, built on the public ops. */
#include "engine/cell.h"

#include <stdlib.h>

#include "engine/ownership.h"
#include "engine/primitives/primitives.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/wait_limit.h"

cw_cell *cw_cell_new(cw_device *device, size_t bytes) {
  cw_cell *cell = malloc(sizeof *cell);
  if (!cell) {
    fail_host_memory();
    return NULL;
  }
  *cell = (cw_cell){{{0}}, device, (int64_t)bytes, NULL, CW_UINT8, 0, nodes_step(), 0};
  return cell;
}

cw_cell *cw_cell_retain(cw_cell *cell) {
  if (cell) cell->other_owners++;
  return cell;
}

void cw_cell_release(cw_cell *cell) {
  if (!cell || cell->other_owners-- > 0) return;
  if (cell->sharers > 0) {
    /* An imported buffer's owner may now change it at any time. */
    engine_lock();
    bool is_read = cell->contents->references > 1;
    WITHOUT_WAIT_LIMIT(cell_finish_readers(cell));
    engine_unlock();
    if (is_read) WITHOUT_WAIT_LIMIT(driver_finish(cell->device));
  }
  cw_release(cell->contents);
  free(cell);
}

cw_dtype cw_cell_dtype(const cw_cell *cell) { return cell->dtype; }

size_t cw_cell_bytes(const cw_cell *cell) { return (size_t)cell->bytes; }

/* Whether the layout is the whole cell, in order. */
static bool covers(const cw_cell *cell, cw_dtype dtype, const cw_layout *layout) {
  return check_shape(layout->rank, layout->shape) == CW_OK && layout->offset == 0 &&
         product(layout->rank, layout->shape) * (int64_t)cw_dtype_size(dtype) == cell->bytes &&
         is_packed(layout->rank, layout->shape, layout->strides);
}

static bool is_shaped(const cw_value *value, const cw_layout *layout) {
  bool same = cw_value_rank(value) == layout->rank;
  for (int axis = 0; same && axis < layout->rank; axis++) {
    same = cw_value_shape(value)[axis] == layout->shape[axis];
  }
  return same;
}

/* The bytes that make whole elements of `dtype`. */
static cw_layout whole_part(const cw_cell *cell, cw_dtype dtype) {
  int64_t size = larger((int64_t)cw_dtype_size(dtype), 1);
  return cw_layout_packed(1, &(int64_t){cell->bytes - cell->bytes % size});
}

static cw_value *flat_as(cw_value *value, cw_dtype dtype) {
  return value ? cw_bitcast(cw_reshape(value, 1, &(int64_t){cw_value_count(value)}), dtype) : NULL;
}

/* That part of the contents as elements of `dtype`, in any shape. Needs an open scope. */
static cw_value *contents_as(const cw_cell *cell, cw_dtype dtype) {
  if (cell->contents && cell->dtype == dtype) return cell->contents;
  cw_layout whole = whole_part(cell, dtype);
  if (whole.shape[0] < cell->bytes)
    return cw_bitcast(cw_view(contents_as(cell, CW_UINT8), &whole), dtype);
  if (cell->contents) return flat_as(cell->contents, dtype);
  int64_t count = cell->bytes / larger((int64_t)cw_dtype_size(dtype), 1);
  return cw_broadcast(cw_scalar(cell->device, dtype, 0), 1, &count);
}

cw_value *cw_cell_read(cw_cell *cell, cw_dtype dtype, const cw_layout *layout) {
  if (driver_check_process() != CW_OK) return NULL;
  size_t scope = cw_scope_open();
  mutex_lock(&cell->lock);
  cw_value *value = contents_as(cell, dtype);
  if (value && !(covers(cell, dtype, layout) && is_shaped(value, layout)))
    value = cw_view(value, layout);
  value = cell->sharers > 0 ? shared_snapshot(value) : cw_retain(value);
  cw_scope_close(scope);
  mutex_unlock(&cell->lock);
  return hand_over(value);
}

/* Only a packed run of elements is written by itself. */
static cw_status write_shared(cw_cell *cell, const cw_layout *layout, cw_value *source) {
  cw_dtype dtype = cw_value_dtype(source);
  size_t scope = cw_scope_open();
  cw_value *old = contents_as(cell, dtype);
  cw_status status = old ? check_layout(old, layout) : cw_last_status();
  bool is_run = status == CW_OK && is_packed(layout->rank, layout->shape, layout->strides);
  cw_value *next = NULL;
  if (status == CW_OK) {
    next = cw_retain(is_run ? cw_broadcast(source, layout->rank, layout->shape)
                            : cw_update(hand_over(shared_snapshot(old)), layout, source));
  }
  cw_scope_close(scope);
  status = shared_write(cell, is_run ? (size_t)layout->offset * cw_dtype_size(dtype) : 0, next);
  cw_release(next);
  return status;
}

static cw_status write_private(cw_cell *cell, const cw_layout *layout, cw_value *source) {
  cw_dtype dtype = cw_value_dtype(source);
  size_t scope = cw_scope_open();
  cw_value *next = source;
  if (!covers(cell, dtype, layout)) {
    next = cw_update(contents_as(cell, dtype), layout, source);
    cw_layout whole = whole_part(cell, dtype);
    if (whole.shape[0] < cell->bytes) {
      dtype = CW_UINT8;
      next = cw_update(contents_as(cell, dtype), &whole, flat_as(next, dtype));
    }
  } else if (!is_shaped(source, layout)) {
    next = cw_broadcast(source, layout->rank, layout->shape);
  }
  if (cw_retain(next)) {
    cw_release(cell->contents);
    cell->contents = next;
    cell->dtype = dtype;
  }
  cw_scope_close(scope);
  return next ? CW_OK : cw_last_status();
}

cw_status cw_cell_write(cw_cell *cell, const cw_layout *layout, cw_value *source) {
  if (!source) return fail_on_null("the source");
  if (source->step != cell->step) TRY(check_outside_steps(source));
  if (cw_value_device(source) != cell->device) {
    return fail(CW_ERROR_ARGUMENT,
                "the source is on another device; download it and upload it here");
  }
  TRY(driver_check_process());
  mutex_lock(&cell->lock);
  cw_status status = (cell->sharers > 0 ? write_shared : write_private)(cell, layout, source);
  mutex_unlock(&cell->lock);
  return status;
}

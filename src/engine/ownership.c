/* The user's holds on values, scopes, and what a value says of itself. */
#include "engine/ownership.h"

#include <stdlib.h>

#include "engine/node.h"
#include "engine/observer.h"
#include "support/arena.h"
#include "support/platform/platform.h"

/* A scope is its depth, above the number of values that earlier scopes own. */
enum { DEPTH_SHIFT = 40 };

static _Thread_local struct {
  cw_value **values;
  size_t count, capacity, depth;
} scopes;

cw_value *cw_retain(cw_value *value) {
  if (!value) return NULL;
  engine_lock();
  node_retain(value)->holds++;
  engine_unlock();
  return value;
}

void node_let_go(cw_value *value) {
  if (--value->holds == 0 && engine_observer) engine_observer->let_go(value);
  node_release(value);
}

void cw_release(cw_value *value) {
  if (!value) return;
  engine_lock();
  node_let_go(value);
  engine_unlock();
}

size_t cw_scope_open(void) { return scopes.depth++ << DEPTH_SHIFT | scopes.count; }

void cw_scope_close(size_t scope) {
  size_t kept = scope & (((size_t)1 << DEPTH_SHIFT) - 1);
  scopes.depth = scope >> DEPTH_SHIFT;
  if (scopes.count <= kept) return;
  engine_lock();
  while (scopes.count > kept) node_let_go(scopes.values[--scopes.count]);
  engine_unlock();
}

cw_value *hand_over(cw_value *value) {
  if (!value || scopes.depth == 0) return value;
  if (scopes.count == scopes.capacity) {
    if (!ARRAY_GROW(scopes.values, scopes.count, scopes.capacity)) {
      cw_release(value);
      return NULL;
    }
    thread_free_at_end((void *)scopes.values);
  }
  return scopes.values[scopes.count++] = value;
}

cw_device *cw_value_device(const cw_value *value) { return value->device; }

cw_dtype cw_value_dtype(const cw_value *value) { return value->op.dtype; }

int cw_value_rank(const cw_value *value) { return value->op.rank; }

const int64_t *cw_value_shape(const cw_value *value) { return value->op.shape; }

int64_t cw_value_count(const cw_value *value) { return value->op.count; }

void cw_value_origin(const cw_value *value, cw_origin *origin) {
  engine_lock();
  node *self = node_resolve((node *)value);
  origin->layout = cw_layout_packed(self->op.rank, self->op.shape);
  if (self->op.kind == TERM_VIEW) {
    origin->layout.offset = self->op.attributes[0];
    for (int axis = 0; axis < self->op.rank; axis++)
      origin->layout.strides[axis] = self->op.attributes[1 + axis];
  }
  origin->count = under_views(self)->op.count;
  origin->is_pending = under_views(self)->pending;
  engine_unlock();
}

/* Says what a driven loop may have, and which of its values are its state. */
#include "choose.h"

construct *driver_of(const vertex *v) {
  if (v->role == BUILTIN_EXIT && v->construct && v->construct->is_driven) return v->construct;
  const domain *d = v->domain;
  while (d->owner && !d->owner->is_driven) d = d->owner->parent;
  return d->owner;
}

bool decides(const vertex *v) {
  return v->role == BUILTIN_CONDITION && v->driver && v->construct == v->driver;
}

bool carries(const vertex *v) {
  if (v->role != BUILTIN_MERGE || !v->driver || v->construct != v->driver) return false;
  const edge *e = v->edges[is_way_back(&v->edges[1])].from->edges;
  while (e->port == 0 && e->from->role == BUILTIN_PASSES) e = e->from->edges;
  return e->port != 1 || e->from->role != BUILTIN_SWITCH || e->from->edges[0].from != v;
}

static bool is_in_body(const vertex *v) {
  for (const domain *d = v->domain; d->owner && d->owner != v->driver; d = d->owner->parent)
    if (d->owner->predicate.from && decides(d->owner->predicate.from)) return true;
  return false;
}

/* A loop may be waiting for another thread to set this, and a driven one would lock that out. */
static bool reads_flag(const vertex *v) {
  if (!span_is(v->own->op, "ReadVariableOp")) return false;
  uint64_t type = type_attribute(v->own, span_of("dtype"));
  return !is_in_body(v) || dtype_from_tensorflow((int)type) == CW_BOOL;
}

/* A step works out the condition after its turn, and the last one is worked out twice. */
bool suits_driver(const vertex *v, bool has_effect) {
  construct *loop = v->driver;
  if (!loop) return true;
  if (v->own->is_placed_here && !loop->device.length) loop->device = v->own->device;
  if (v->own->is_placed_here && span_compare(loop->device, v->own->device) != 0) return false;
  if (carries(v)) return dtype_from_tensorflow(v->edges[0].type) != CW_DTYPE_COUNT;
  return !reads_flag(v) && (!has_effect || is_in_body(v));
}

/* A bit for each element of a list of indices that may vary. */
static uint64_t varying_entries(const vertex *list) {
  if (span_is(list->own->op, "ExpandDims")) return 1;
  if (!span_is(list->own->op, "Pack") || list->data_count > CW_MAX_RANK) return UINT64_MAX;
  uint64_t entries = 0;
  for (int i = 0; i < list->data_count; i++) entries |= (uint64_t)list->edges[i].from->varies << i;
  return entries;
}

bool may_vary(const vertex *v, const edge *e) {
  ptrdiff_t at = e - v->edges;
  if (!v->driver) return false;
  if (span_is(v->own->op, "Slice")) return at == 1;
  if (!span_is(v->own->op, "StridedSlice")) return decides(v);
  span single = find_attribute(v->own, span_of("shrink_axis_mask"));
  return at < 3 && !(varying_entries(e->from) & ~wire_find(single, VALUE_INTEGER).integer);
}

bool propose_driven(chooser *self) {
  for (construct *each = self->constructs; each; each = each->next)
    each->is_driven = each->frame.length && !each->is_absorbed && !each->is_irregular;
  bool has_any = false;
  for (const construct *each = self->constructs; each; each = each->next) {
    if (!each->frame.length || each->is_absorbed) continue;
    has_any = true;
    for (const domain *d = each->parent; d && d->owner; d = d->owner->parent)
      d->owner->is_driven = false;
  }
  return has_any;
}

bool withdraw_driven(chooser *self) {
  bool has_any = false;
  for (construct *each = self->constructs; each; each = each->next) {
    has_any |= each->is_driven && !each->is_absorbed;
    each->is_driven &= each->is_absorbed;
  }
  return has_any;
}

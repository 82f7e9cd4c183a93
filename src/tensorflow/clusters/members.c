/* Finds the nodes that a walk can run. All start inside, and are put out until nothing changes. */
#include "choose.h"

/* A larger constant stays a tensor of TensorFlow's, which all steps share. */
enum { MOST_CONSTANT_BYTES = 16 << 10 };

static bool is_numeric(TF_DataType type) { return dtype_from_tensorflow(type) != CW_DTYPE_COUNT; }

static bool is_stateful(const vertex *v) {
  return wire_find(v->definition, DEFINED_STATEFUL).integer;
}

/* ---- What a node allows by itself ---- */

static bool is_whole(TF_DataType type) {
  return type == TF_INT32 || type == TF_INT64 || type == TF_BOOL;
}

/* Arithmetic on shapes, and checks of them. */
static bool suits_host(const vertex *v) {
  if (span_is(v->own->op, "Assert")) return true;
  bool suits =
      v->definition.length && v->data_count && !is_stateful(v) && v->own->op.data[0] != '_';
  wire_field field;
  for (span rest = v->definition; wire_next_of(&rest, DEFINED_ATTRIBUTE, &field);)
    suits &= !span_contains(wire_find(field.bytes, DEFINED_KIND).bytes, "func");
  for (int i = 0; i < v->data_count; i++) suits &= is_whole(v->edges[i].type);
  for (int i = 0; i < v->output_count; i++)
    suits &= is_whole(output_type(v->own, v->definition, i));
  return suits;
}

static bool suits_row(const vertex *v) {
  if (!v->row || v->row->reads_data || span_contains(v->own->op, "Clearwing")) return false;
  uint32_t dtypes = registry_dtypes(v->row);
  const char *names = v->row->type_attributes;
  for (span name; next_name(&names, &name);) {
    span value = attribute_value(v->own, v->definition, name);
    if (!(dtypes & DTYPE(dtype_from_tensorflow((TF_DataType)wire_find(value, VALUE_TYPE).integer))))
      return false;
  }
  return true;
}

static bool passes_on(const vertex *v) {
  return v->role == BUILTIN_PASSES || v->role >= BUILTIN_SWITCH;
}

vertex *resource_behind(const edge *one) {
  if (one->port > 0 && one->from->role != BUILTIN_SWITCH) return NULL;
  return passes_on(one->from) ? one->from->resource : one->from;
}

/* Each variable must have a value when a cluster starts, so it must be read before it is assigned.
 */
static bool note_variables(vertex *v) {
  bool suits = true;
  for (const edge *e = v->edges; e < v->edges + v->data_count; e++) {
    if (e->type != TF_RESOURCE || is_way_back(e)) continue;
    vertex *source = resource_behind(e);
    if (passes_on(v)) {
      if (e == v->edges || is_way_back(v->edges)) v->resource = source;
      if (v->resource != source) v->resource = NULL;
      suits &= v->resource != NULL;
      continue;
    }
    uint64_t type = type_attribute(v->own, span_of("dtype"));
    if (!type) type = type_attribute(v->own, span_of("T"));
    if (!source || !v->own->is_placed_here) return false;
    if (type && suits_row(v) && type != TF_INT32 && is_numeric((TF_DataType)type) &&
        !span_is(v->own->op, "AssignVariableOp"))
      source->variable_type = (TF_DataType)type;
    suits &= source->variable_type &&
             (type == (uint64_t)source->variable_type || v->role == BUILTIN_MEASURES);
  }
  return suits;
}

/* TensorFlow leaves a loop's int32 values where they start, which is often on the CPU. */
static bool belongs_to_host(const vertex *v) {
  return v->own->is_placed_on_host && !(v->driver && passes_on(v));
}

static bool has_effect(const vertex *v) {
  return v->row && v->role == BUILTIN_COMPUTES && is_stateful(v) &&
         !span_is(v->own->op, "ReadVariableOp");
}

static void start(vertex *v, bool is_plain) {
  const node_def *own = v->own;
  bool has_variables = note_variables(v);
  if (!suits_row(v)) v->row = NULL;
  v->is_inside = has_variables && (v->row || suits_host(v)) &&
                 (own->is_placed_here || own->is_placed_on_host) && !v->is_read_by_name &&
                 !(v->domain->owner && v->domain->owner->is_irregular) &&
                 !(is_plain && v->role >= BUILTIN_LISTS) && suits_driver(v, has_effect(v));
  v->is_free = v->is_inside && v->role == BUILTIN_CONSTANT && !v->edge_count;
  if (v->is_free && own->message.length > MOST_CONSTANT_BYTES) v->is_inside = v->is_free = false;
  /* The host's own work on data moves to the device only if nothing has to come back. */
  v->feeds_only_inside =
      !v->is_free &&
      (belongs_to_host(v) || (own->has_int32_kernel && !own->carries_data && !passes_on(v)));
  v->varies = v->is_known = false;
}

/* ---- What its neighbours allow ---- */

static void change(bool *flag, bool to, bool *has_changed) {
  *has_changed |= *flag != to;
  *flag = to;
}

static void release(construct *one, bool *has_changed) {
  for (; one; one = one->parent ? one->parent->owner : NULL)
    change(&one->is_absorbed, false, has_changed);
}

static bool would_vary(const vertex *v) {
  if (!v->is_inside) {
    bool is_wire =
        (v->role == BUILTIN_ENTER || v->role == BUILTIN_SWITCH) && is_numeric(v->edges[0].type);
    return !is_wire || v->edges[0].from->varies;
  }
  if (v->role == BUILTIN_MEASURES || decides(v)) return false;
  bool varies = carries(v) || (v->row && v->role == BUILTIN_COMPUTES && is_stateful(v));
  for (const edge *e = v->edges; e < v->edges + v->data_count; e++) varies |= e->from->varies;
  return varies;
}

static bool may_stay(const vertex *v) {
  if (v->varies && (!v->row || belongs_to_host(v))) return false;
  for (const edge *e = v->edges; e < v->edges + v->data_count; e++) {
    if (e->must_be_known && e->from->varies && !may_vary(v, e)) return false;
    if (!e->from->is_inside && !is_numeric(e->type) && e->type != TF_RESOURCE) return false;
  }
  return v->role < BUILTIN_SWITCH || (v->construct && v->construct->is_absorbed);
}

static void revise(vertex *v, bool *has_changed) {
  if (would_vary(v)) change(&v->varies, true, has_changed);
  if (v->is_inside && !may_stay(v)) change(&v->is_inside, false, has_changed);
  if (!v->is_inside) {
    release(v->construct, has_changed);
    release(v->domain->owner, has_changed);
  }
  for (const edge *e = v->edges; e < v->edges + v->edge_count; e++) {
    vertex *from = e->from;
    if (!v->is_inside) release(domain_of(e)->owner, has_changed);
    if (e->port == CONTROL || from->is_free) continue;
    bool must_stay_near = !is_numeric(e->type) || (from->feeds_only_inside &&
                                                   (from->varies || from->own->is_placed_on_host));
    /* Nothing gives the number of a Merge's live input. */
    if (((!v->is_inside || v->driver != from->driver) && must_stay_near) ||
        (from->role == BUILTIN_MERGE && e->port > 0))
      change(&from->is_inside, false, has_changed);
  }
}

static bool is_int32_arithmetic(const vertex *v) {
  return v->own->has_int32_kernel && v->role == BUILTIN_COMPUTES;
}

static void demand(vertex *v, bool *has_changed) {
  if (v->is_inside && !v->varies &&
      (!v->row || belongs_to_host(v) || v->role == BUILTIN_MEASURES || is_int32_arithmetic(v)))
    change(&v->is_known, true, has_changed);
  for (const edge *e = v->edges; e < v->edges + v->data_count; e++) {
    bool is_needed =
        (v->is_inside && e->must_be_known) || (v->is_known && v->role != BUILTIN_MEASURES);
    if (is_needed && !e->from->varies) change(&e->from->is_known, true, has_changed);
  }
}

static void settle(chooser *self, void (*visit)(vertex *, bool *)) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (int i = 0; i < self->count; i++) visit(self->order[i], &has_changed);
    for (int i = self->count; i-- > 0;) visit(self->order[i], &has_changed);
  }
}

static void find_members(chooser *self, bool is_plain) {
  for (construct *each = self->constructs; each; each = each->next)
    each->is_absorbed = !each->is_irregular;
  for (const construct *each = self->constructs; each; each = each->next)
    if (each->is_driven) release(each->parent->owner, &(bool){0});
  for (vertex *v = self->vertices; v < self->vertices + self->count; v++) {
    v->variable_type = 0;
    v->driver = driver_of(v);
  }
  for (int i = 0; i < self->count; i++) start(self->order[i], is_plain);
  settle(self, revise);
}

void choose_members(chooser *self, bool is_plain) {
  for (construct *each = self->constructs; each; each = each->next) each->is_driven = false;
  find_members(self, is_plain);
  if (!is_plain && propose_driven(self)) {
    do find_members(self, false);
    while (withdraw_driven(self));
  }
  settle(self, demand);
}

bool is_private(const edge *one) {
  if (!one->from->is_inside || one->from->is_free) return false;
  return home_of(domain_of(one)) != domain_of(one) ||
         (one->port != CONTROL && !is_numeric(one->type));
}

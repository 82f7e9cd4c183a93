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

static bool is_in_table(const op_row *row, const op_row *table) {
  while (table->name && table != row) table++;
  return table == row;
}

/* Whether it may run on a side of a branch that is not taken. It must cost about a pass over its
 * data, and have no effect but on variables. To select would copy all of a tensor that it writes a
 * part of, so of such writes only those that use `taken_rows` may. */
static bool is_light(const vertex *v) {
  static const op_row *const topics[] = {
      activations_ops, elementwise_ops, indexing_ops, optimizers_ops, rearranging_ops,
      reductions_ops,  segments_ops,    shapes_ops,   slices_ops,     variables_ops};
  static const char *const words[] = {"Assert",      "Inplace", "Scatter",
                                      "SliceAssign", "Sparse",  "Update"};
  if (v->role == BUILTIN_LISTS || v->role >= BUILTIN_ENTER) return false;
  if (span_contains(v->own->op, "ResourceScatter")) return !span_contains(v->own->op, "Nd");
  for (int i = 0; i < LENGTH(words); i++)
    if (span_contains(v->own->op, words[i])) return false;
  const op_row *row = registry_find(v->own->op);
  for (int i = 0; row && i < LENGTH(topics); i++)
    if (is_in_table(row, topics[i])) return true;
  return !row;
}

static void limit_selection(const vertex *v) {
  if (v->role == BUILTIN_MERGE && v->construct && !is_numeric(v->edges[0].type))
    v->construct->may_select = false;
  if (!v->domain->owner || is_light(v)) return;
  for (const domain *d = v->domain; d && d->owner; d = d->owner->parent)
    d->owner->may_select = false;
}

static bool is_in_branch(const vertex *v) {
  return v->domain->owner && v->domain->owner->predicate.from;
}

static bool passes_on(const vertex *v) {
  return v->role == BUILTIN_PASSES || v->role >= BUILTIN_SWITCH;
}

vertex *resource_behind(const edge *one) {
  if (one->port > 0 && one->from->role != BUILTIN_SWITCH) return NULL;
  return passes_on(one->from) ? one->from->resource : one->from;
}

/* Each variable must have a value when a cluster starts, so it must be read before it is assigned,
 * or else be both read and assigned in branches. */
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
    source->may_be_unset |= span_is(v->own->op, "VarIsInitializedOp");
    if (span_is(v->own->op, "AssignVariableOp")) {
      if (source->may_be_unset) return false;
      if (is_in_branch(v) && source->branch_type) source->variable_type = source->branch_type;
    } else if (type && suits_row(v) && type != TF_INT32 && is_numeric((TF_DataType)type)) {
      source->variable_type = (TF_DataType)type;
      if (is_in_branch(v)) source->branch_type = (TF_DataType)type;
    }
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

static void start(vertex *v, flow_reach reach) {
  const node_def *own = v->own;
  bool has_variables = note_variables(v);
  if (!suits_row(v)) v->row = NULL;
  v->is_inside = has_variables && (v->row || suits_host(v)) &&
                 (own->is_placed_here || own->is_placed_on_host) && !v->is_read_by_name &&
                 !(v->domain->owner && v->domain->owner->is_irregular) &&
                 !(reach == FLOW_NONE && v->role >= BUILTIN_LISTS) &&
                 suits_driver(v, has_effect(v));
  v->is_free = v->is_inside && v->role == BUILTIN_CONSTANT && !v->edge_count;
  if (v->is_free && own->message.length > MOST_CONSTANT_BYTES) v->is_inside = v->is_free = false;
  /* The host's own work on data moves to the device only if nothing has to come back. */
  v->feeds_only_inside =
      !v->is_free &&
      (belongs_to_host(v) || (own->has_int32_kernel && !own->carries_data && !passes_on(v)));
  v->varies = v->is_known = false;
  limit_selection(v);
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
  if (v->role == BUILTIN_SWITCH) return v->edges[0].from->varies;
  bool varies = carries(v) || (v->row && v->role == BUILTIN_COMPUTES && is_stateful(v));
  if (v->role == BUILTIN_MERGE && v->construct && v->construct->predicate.from)
    varies = v->construct->predicate.from->varies;
  for (const edge *e = v->edges; e < v->edges + v->data_count; e++) varies |= e->from->varies;
  return varies;
}

/* What starts a side of a branch that TensorFlow runs. If only one of the two were left, its next
 * round of constant folding would make that its own input, and crash. */
static bool is_pivot(const vertex *v) {
  const vertex *from = v->role == BUILTIN_PASSES && v->data_count ? v->edges[0].from : NULL;
  return from && from->role == BUILTIN_SWITCH && !from->is_inside &&
         from->edges[0].from == from->edges[1].from;
}

static bool may_stay(const vertex *v) {
  if (is_pivot(v)) return false;
  if (v->varies && (!v->row || belongs_to_host(v))) return false;
  bool may_select = v->role == BUILTIN_SWITCH && v->construct && v->construct->may_select;
  for (const edge *e = v->edges; e < v->edges + v->data_count; e++) {
    if (e->must_be_known && e->from->varies && !may_select && !may_vary(v, e)) return false;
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

static void find_members(chooser *self, flow_reach reach) {
  for (construct *each = self->constructs; each; each = each->next) {
    each->is_absorbed = !each->is_irregular;
    each->may_select = reach == FLOW_ON_DATA;
  }
  for (const construct *each = self->constructs; each; each = each->next)
    if (each->is_driven) release(each->parent->owner, &(bool){0});
  for (vertex *v = self->vertices; v < self->vertices + self->count; v++) {
    v->variable_type = 0;
    v->driver = driver_of(v);
  }
  for (int i = 0; i < self->count; i++) start(self->order[i], reach);
  settle(self, revise);
}

void choose_members(chooser *self, flow_reach reach) {
  for (int i = 0; i < self->count; i++) note_variables(self->order[i]); /* for `branch_type` */
  for (construct *each = self->constructs; each; each = each->next) each->is_driven = false;
  find_members(self, reach);
  if (reach != FLOW_NONE && propose_driven(self)) {
    do find_members(self, reach);
    while (withdraw_driven(self));
  }
  settle(self, demand);
}

bool is_private(const edge *one) {
  if (!one->from->is_inside || one->from->is_free) return false;
  return home_of(domain_of(one)) != domain_of(one) ||
         (one->port != CONTROL && !is_numeric(one->type));
}

/* A graph's control flow: an order for its nodes, and when each of them runs. */
#include "choose.h"

static bool names_argument(const char *names, span argument_name) {
  for (span name; next_name(&names, &name);)
    if (span_compare(name, argument_name) == 0) return true;
  return false;
}

static bool link_inputs(chooser *self, vertex *v) {
  v->edge_count = wire_count(v->own->message, NODE_INPUT);
  edge *next = v->edges = ALLOCATE(self, edge, v->edge_count);
  wire_field field;
  for (span rest = v->own->message; next && wire_next_of(&rest, NODE_INPUT, &field);) {
    bool is_control = field.bytes.length && field.bytes.data[0] == '^';
    span input = {field.bytes.data + is_control, field.bytes.length - is_control};
    const node_def *source = producer(self->whole, input);
    if (!source) return false;
    *next = (edge){&self->vertices[source - self->whole->nodes],
                   is_control ? CONTROL : port_of(source, input)};
    if (!is_control) {
      argument taken = argument_at(v->own, v->definition, DEFINED_INPUT, v->data_count++);
      argument given = argument_at(source, next->from->definition, DEFINED_OUTPUT, next->port);
      next->type = given.type ? given.type : taken.type;
      next->must_be_known =
          v->row && next->type != TF_RESOURCE && names_argument(v->row->host_arguments, taken.name);
    }
    next++;
  }
  return next != NULL;
}

static construct *construct_new(chooser *self, domain *parent) {
  construct *fresh = ALLOCATE(self, construct, 1);
  domain *sides = ALLOCATE(self, domain, 2);
  if (!fresh || !sides) return NULL;
  *fresh = (construct){parent, {&sides[0], &sides[1]}, .next = self->constructs};
  sides[0] = sides[1] = (domain){fresh, parent ? parent->depth + 1 : 0};
  return self->constructs = fresh;
}

static bool join_loop(chooser *self, vertex *enter) {
  span name = wire_find(find_attribute(enter->own, span_of("frame_name")), VALUE_TEXT).bytes;
  construct *loop = self->constructs;
  while (loop && span_compare(loop->frame, name) != 0) loop = loop->next;
  if (!loop) loop = construct_new(self, NULL);
  if (!loop || !name.length) return false;
  loop->frame = name;
  loop->enter_count++;
  enter->construct = loop;
  enter->next_enter = loop->first_enter;
  loop->first_enter = enter;
  return true;
}

static void make_ready(chooser *self, vertex *v, int *count) {
  if (v->role != BUILTIN_ENTER) {
    self->order[(*count)++] = v;
  } else if (++v->construct->enters_ready == v->construct->enter_count) {
    for (vertex *each = v->construct->first_enter; each; each = each->next_enter)
      self->order[(*count)++] = each;
  }
}

static bool put_in_order(chooser *self) {
  int *ends = ALLOCATE(self, int, self->count + 1);
  if (!ends) return false;
  for (vertex *v = self->vertices; v < self->vertices + self->count; v++) {
    for (const edge *e = v->edges; e < v->edges + v->edge_count; e++) {
      v->waiting += !is_way_back(e);
      ends[e->from - self->vertices + 1] += !is_way_back(e);
    }
  }
  for (int i = 0; i < self->count; i++) ends[i + 1] += ends[i];
  vertex **readers = ALLOCATE(self, vertex *, ends[self->count]);
  int count = 0;
  for (vertex *v = self->vertices; readers && v < self->vertices + self->count; v++) {
    for (const edge *e = v->edges; e < v->edges + v->edge_count; e++)
      if (!is_way_back(e)) readers[ends[e->from - self->vertices]++] = v;
    if (!v->waiting) make_ready(self, v, &count);
  }
  for (int done = 0; done < count; done++) {
    ptrdiff_t at = self->order[done] - self->vertices;
    for (int i = at ? ends[at - 1] : 0; i < ends[at]; i++)
      if (--readers[i]->waiting == 0) make_ready(self, readers[i], &count);
  }
  return count == self->count;
}

/* ---- Domains ---- */

domain *domain_of(const edge *one) {
  const vertex *from = one->from;
  bool is_branch = from->role == BUILTIN_SWITCH && from->construct && one->port != CONTROL;
  return is_branch ? from->construct->sides[one->port != 0] : from->domain;
}

domain *home_of(domain *inner) {
  while (inner->owner && inner->owner->is_absorbed) inner = inner->owner->parent;
  return inner;
}

static bool encloses(const domain *outer, const domain *inner) {
  while (inner->depth > outer->depth) inner = inner->owner->parent;
  return inner == outer;
}

/* The innermost of its inputs' domains; NULL unless all the others enclose that. */
static domain *innermost(chooser *self, const vertex *v) {
  domain *found = &self->root;
  for (const edge *e = v->edges; e < v->edges + v->edge_count; e++) {
    if (is_way_back(e) || encloses(domain_of(e), found)) continue;
    if (!encloses(found, domain_of(e))) return NULL;
    found = domain_of(e);
  }
  return found;
}

static construct *branches_on(chooser *self, domain *parent, edge predicate) {
  construct *found = self->constructs;
  while (found && !(found->parent == parent && found->predicate.from == predicate.from &&
                    found->predicate.port == predicate.port))
    found = found->next;
  if (!found) found = construct_new(self, parent);
  if (found) found->predicate = predicate;
  return found;
}

static domain *place_merge(chooser *self, vertex *v) {
  if (v->data_count != 2) return NULL;
  const edge *first = &v->edges[is_way_back(&v->edges[0])];
  const edge *second = &v->edges[!is_way_back(&v->edges[0])];
  if (is_way_back(first)) return NULL;
  construct *owner = domain_of(first)->owner;
  v->construct = owner;
  if (is_way_back(second)) return first->from->role == BUILTIN_ENTER ? innermost(self, v) : NULL;
  bool are_sides =
      owner && domain_of(second)->owner == owner && domain_of(first) != domain_of(second);
  /* It waits for its controls, even for those that do not run. That is how a branch's effects end.
   */
  for (const edge *e = v->edges + 2; are_sides && e < v->edges + v->edge_count; e++)
    are_sides = domain_of(e)->owner == owner || encloses(domain_of(e), owner->parent);
  return are_sides ? owner->parent : NULL;
}

static domain *place_enter(vertex *v, domain *outer) {
  construct *loop = v->construct;
  if (!loop->parent) {
    loop->parent = outer;
    loop->sides[0]->depth = outer->depth + 1;
  }
  loop->is_irregular |= loop->parent != outer;
  return loop->sides[0];
}

/* The end of a turn, or of the loop: a side of the branch on its condition. */
static domain *place_in_loop(vertex *v, domain *inner) {
  const domain *frame = inner->owner && !inner->owner->frame.length ? inner->owner->parent : inner;
  construct *loop = frame->owner;
  if (!loop || !loop->frame.length || loop->is_irregular) return NULL;
  v->construct = loop;
  if (v->role != BUILTIN_EXIT) return inner;
  return frame != inner && inner == inner->owner->sides[0] ? loop->parent : NULL;
}

/* NULL for wiring that is not understood. */
static domain *place(chooser *self, vertex *v) {
  if (v->role == BUILTIN_MERGE) return place_merge(self, v);
  domain *inner = innermost(self, v);
  if (v->role == BUILTIN_ENTER) {
    v->construct->is_irregular |= !inner;
    return place_enter(v, inner ? inner : &self->root);
  }
  if (!inner || v->role < BUILTIN_SWITCH) return inner;
  if (v->role != BUILTIN_SWITCH) return place_in_loop(v, inner);
  v->construct = branches_on(self, inner, v->edges[1]);
  return inner;
}

/* Each such node gets a domain of its own. So does each that reads a node whose outputs may be dead
 * for reasons that are not understood. */
static bool place_apart(chooser *self, vertex *v) {
  construct *own = construct_new(self, &self->root);
  if (!own) return false;
  own->is_irregular = true;
  v->construct = NULL;
  v->domain = own->sides[0];
  return true;
}

static bool reads_other_wiring(const vertex *v) {
  static const char *const wiring[] = {"_SwitchN", "RefSwitch",      "RefMerge", "RefEnter",
                                       "RefExit",  "ControlTrigger", NULL};
  for (const edge *e = v->edges; e < v->edges + v->edge_count; e++)
    if (!e->from->row && op_is_among(e->from->own, wiring)) return true;
  return false;
}

bool trace_flow(chooser *self) {
  self->vertices = ALLOCATE(self, vertex, self->count);
  self->order = ALLOCATE(self, vertex *, self->count);
  if (self->failed) return false;
  for (int i = 0; i < self->count; i++) {
    vertex *v = &self->vertices[i];
    *v = (vertex){&self->whole->nodes[i], definition_of(self->whole->nodes[i].op), .cluster = NONE};
    v->row = cluster_row(v->own->op, &v->role);
    while (output_type(v->own, v->definition, v->output_count)) v->output_count++;
    if (v->role == BUILTIN_ENTER && !join_loop(self, v)) return false;
  }
  for (int i = 0; i < self->count; i++)
    if (!link_inputs(self, &self->vertices[i])) return false;
  if (!put_in_order(self)) return false;
  for (int i = 0; i < self->count; i++) {
    vertex *v = self->order[i];
    bool is_unclear = reads_other_wiring(v);
    if (is_unclear && v->role == BUILTIN_ENTER) return false;
    v->domain = is_unclear ? NULL : place(self, v);
    if (self->failed || (!v->domain && !place_apart(self, v))) return false;
  }
  return true;
}

/* The graph pass: writes each cluster as one node, and has the other nodes read from that. */
#include "choose.h"

#include <stdio.h>

/* In the order of the op's lists. */
typedef enum { VARIABLES, RESOURCES, KNOWN, HOST_DATA, DATA, CONTROLS, LIST_COUNT } list_kind;

/* What crosses a cluster's border at one vertex. Its last port is the control output. */
typedef struct {
  int cluster; /* that the rest was last set for, plus 1 */
  int first_slot;
  int *inputs, *results; /* for each port, its position in its list, plus 1; or 0 */
  int port_count;
  bool is_kept; /* a free constant that something outside reads */
} crossing;

typedef struct {
  vertex **members; /* in the chooser's order */
  int member_count;
  const vertex *named_after;
  int result_counts[2];
} cluster;

typedef struct {
  chooser *chosen;
  crossing *crossings;
  cluster *clusters;
  edge *borders; /* the inputs of the cluster that is being written */
  int border_count, counts[LIST_COUNT];
  vertex **sequence; /* its instructions; NULL starts a loop, and `&loop_end` ends one */
  int sequence_count;
} writer;

static vertex loop_end;

static crossing *crossing_of(const writer *self, const vertex *v) {
  return &self->crossings[v - self->chosen->vertices];
}

static list_kind list_of(const edge *e) {
  if (e->port == CONTROL) return CONTROLS;
  /* The op uploads a batch itself, which spares TensorFlow a copy on another thread. */
  bool is_on_host =
      e->from->own->is_placed_on_host || (e->type == TF_INT32 && span_is(e->from->own->op, "_Arg"));
  if (e->type != TF_RESOURCE) return e->from->is_known ? KNOWN : is_on_host ? HOST_DATA : DATA;
  const vertex *source = resource_behind(e);
  return source && source->variable_type ? VARIABLES : RESOURCES;
}

static int *position_of(const writer *self, const edge *e) {
  crossing *at = crossing_of(self, e->from);
  return &at->inputs[e->port == CONTROL ? at->port_count : e->port];
}

/* ---- Finding what crosses ---- */

static bool prepare(writer *self) {
  chooser *chosen = self->chosen;
  int edge_count = 0;
  self->crossings = ALLOCATE(chosen, crossing, chosen->count);
  self->clusters = ALLOCATE(chosen, cluster, chosen->cluster_count);
  for (vertex *v = chosen->vertices; !chosen->failed && v < chosen->vertices + chosen->count; v++) {
    edge_count += v->edge_count;
    if (v->cluster != NONE) self->clusters[v->cluster].member_count++;
    for (const edge *e = v->edges; e < v->edges + v->edge_count; e++) {
      crossing *at = crossing_of(self, e->from);
      if (e->port >= at->port_count) at->port_count = e->port + 1;
      at->is_kept |= v->cluster == NONE;
    }
  }
  self->borders = ALLOCATE(chosen, edge, edge_count);
  self->sequence = ALLOCATE(chosen, vertex *, 3 * chosen->count);
  for (int i = 0; !chosen->failed && i < chosen->cluster_count; i++) {
    self->clusters[i].members = ALLOCATE(chosen, vertex *, self->clusters[i].member_count);
    self->clusters[i].member_count = 0;
  }
  for (int i = 0; !chosen->failed && i < chosen->count; i++) {
    vertex *v = chosen->order[i];
    crossing *at = crossing_of(self, v);
    at->inputs = ALLOCATE(chosen, int, 2 * (at->port_count + 1));
    at->results = at->inputs + at->port_count + 1;
    if (v->cluster == NONE) continue;
    cluster *owner = &self->clusters[v->cluster];
    owner->members[owner->member_count++] = v;
    if (v->own->is_placed_here) owner->named_after = v;
  }
  return !chosen->failed;
}

static void find_results(const writer *self, const vertex *reader) {
  for (const edge *e = reader->edges; e < reader->edges + reader->data_count; e++) {
    if (e->from->cluster == NONE || e->from->cluster == reader->cluster) continue;
    int *position = &crossing_of(self, e->from)->results[e->port];
    if (!*position) *position = ++self->clusters[e->from->cluster].result_counts[e->from->is_known];
  }
}

static void find_inputs(writer *self, int number, const vertex *reader) {
  for (const edge *e = reader->edges; e < reader->edges + reader->edge_count; e++) {
    crossing *at = crossing_of(self, e->from);
    if (e->from->cluster == number || (e->from->is_free && e->port == CONTROL)) continue;
    if (at->cluster != number + 1) {
      at->cluster = number + 1;
      for (int port = 0; port <= at->port_count; port++) at->inputs[port] = 0;
      if (e->from->is_free) self->sequence[self->sequence_count++] = e->from;
    }
    if (e->from->is_free || *position_of(self, e)) continue;
    *position_of(self, e) = ++self->counts[list_of(e)];
    self->borders[self->border_count++] = *e;
  }
}

/* The loop of the cluster whose turns run a member, or NULL. */
static const construct *loop_around(const vertex *v) {
  if (v->role == BUILTIN_EXIT) return v->construct;
  const domain *d = v->role == BUILTIN_ENTER ? v->construct->parent : v->domain;
  while (d->owner && d->owner->is_absorbed && !d->owner->frame.length) d = d->owner->parent;
  return d->owner && d->owner->is_absorbed ? d->owner : NULL;
}

static void add_to_sequence(writer *self, const cluster *one, const construct *loop) {
  for (int i = 0; i < one->member_count; i++) {
    vertex *v = one->members[i];
    if (loop_around(v) != loop) continue;
    self->sequence[self->sequence_count++] = v;
    if (v->role != BUILTIN_ENTER || v->next_enter) continue;
    self->sequence[self->sequence_count++] = NULL;
    add_to_sequence(self, one, v->construct);
    self->sequence[self->sequence_count++] = &loop_end;
  }
}

/* ---- Writing ---- */

static void put_source(wire_writer *out, const writer *self, const edge *e) {
  char suffix[48] = "";
  const vertex *named = e->from;
  int port = e->port;
  if (named->cluster != NONE) {
    const cluster *owner = &self->clusters[named->cluster];
    if (port != CONTROL)
      port = crossing_of(self, named)->results[port] - 1 +
             (named->is_known ? owner->result_counts[0] : 0);
    named = owner->named_after;
  }
  const char *own_name = e->from->cluster != NONE ? "/" CLUSTER_OP : "";
  if (port > 0) (void)snprintf(suffix, sizeof suffix, "%s:%d", own_name, port);
  put_name(out, NODE_INPUT, port == CONTROL ? "^" : "", named->own->name,
           port > 0 ? suffix : own_name);
}

static int slot_of(const writer *self, int number, const edge *e) {
  const vertex *from = e->from;
  if (from->cluster == number || from->is_free)
    return crossing_of(self, from)->first_slot +
           (e->port == CONTROL ? from->output_count : e->port);
  int slot = *position_of(self, e) - 1;
  for (list_kind kind = 0; kind < list_of(e); kind++) slot += self->counts[kind];
  return slot;
}

static void put_instruction(wire_writer *region, const writer *self, int number, const vertex *v) {
  wire_writer out = {0};
  if (!v || v == &loop_end) {
    wire_put_integer(&out, INSTRUCTION_KIND, v ? ENDS_LOOP : STARTS_LOOP);
    wire_put_message(region, REGION_INSTRUCTION, &out);
    return;
  }
  wire_writer bare = {0};
  wire_field field;
  for (span rest = v->own->message; wire_next(&rest, &field);) {
    span key =
        field.number == NODE_ATTRIBUTE ? wire_find(field.bytes, ENTRY_KEY).bytes : span_of("_");
    if (field.number <= NODE_OP || (key.length && key.data[0] != '_'))
      wire_append(&bare, field.whole);
  }
  wire_put_message(&out, INSTRUCTION_NODE, &bare);
  for (const edge *e = v->edges; e < v->edges + v->edge_count; e++) {
    if (e->port != CONTROL || e->from->cluster == number)
      wire_put_integer(&out, e->port == CONTROL ? INSTRUCTION_CONTROL : INSTRUCTION_INPUT,
                       slot_of(self, number, e));
  }
  for (int i = 0; i < v->output_count; i++)
    wire_put_integer(&out, INSTRUCTION_OUTPUT_TYPE, output_type(v->own, v->definition, i));
  if (v->is_known && v->role == BUILTIN_COMPUTES)
    wire_put_integer(&out, INSTRUCTION_KIND, RUNS_ON_HOST);
  if (carries(v) || decides(v))
    wire_put_integer(&out, INSTRUCTION_KIND, decides(v) ? DECIDES : CARRIES);
  wire_put_message(region, REGION_INSTRUCTION, &out);
}

/* Results are in the order of their positions, which is that in which their readers were met. */
static void put_results(wire_writer *out, wire_writer *region, const writer *self, int number,
                        bool are_known) {
  const cluster *one = &self->clusters[number];
  edge *results = ALLOCATE(self->chosen, edge, one->result_counts[are_known]);
  for (int i = 0; results && i < one->member_count; i++) {
    const crossing *at = crossing_of(self, one->members[i]);
    for (int port = 0; port < at->port_count && one->members[i]->is_known == are_known; port++)
      if (at->results[port]) results[at->results[port] - 1] = (edge){one->members[i], port};
  }
  wire_writer types = {0};
  for (const edge *e = results; results && e < results + one->result_counts[are_known]; e++) {
    wire_put_integer(region, REGION_RESULT, slot_of(self, number, e));
    wire_put_integer(&types, VALUE_TYPE, output_type(e->from->own, e->from->definition, e->port));
  }
  put_bytes_attribute(out, are_known ? "Tknown_results" : "Tresults", VALUE_LIST, &types);
}

static void put_inputs(wire_writer *out, wire_writer *region, const writer *self) {
  wire_writer types[LIST_COUNT] = {0};
  for (list_kind kind = 0; kind <= CONTROLS; kind++) {
    for (const edge *e = self->borders; e < self->borders + self->border_count; e++) {
      if (list_of(e) != kind) continue;
      put_source(out, self, e);
      if (kind == VARIABLES)
        wire_put_integer(region, REGION_VARIABLE_TYPE, resource_behind(e)->variable_type);
      if (kind >= KNOWN && kind <= DATA) wire_put_integer(&types[kind], VALUE_TYPE, e->type);
    }
  }
  put_bytes_attribute(out, "Tknown", VALUE_LIST, &types[KNOWN]);
  put_bytes_attribute(out, "Thost_data", VALUE_LIST, &types[HOST_DATA]);
  put_bytes_attribute(out, "Tdata", VALUE_LIST, &types[DATA]);
  put_integer_attribute(out, "N", VALUE_INTEGER, self->counts[VARIABLES] + self->counts[RESOURCES]);
  wire_put_integer(region, REGION_RESOURCES, self->counts[VARIABLES] + self->counts[RESOURCES]);
  wire_put_integer(region, REGION_KNOWN, self->counts[KNOWN]);
}

static void put_cluster(wire_writer *graph_out, writer *self, int number) {
  const cluster *one = &self->clusters[number];
  self->border_count = self->sequence_count = 0;
  for (list_kind kind = 0; kind <= CONTROLS; kind++) self->counts[kind] = 0;
  for (int i = 0; i < one->member_count; i++) find_inputs(self, number, one->members[i]);
  add_to_sequence(self, one, NULL);
  int slot = self->border_count - self->counts[CONTROLS];
  for (int i = 0; i < self->sequence_count; i++) {
    if (!self->sequence[i] || self->sequence[i] == &loop_end) continue;
    crossing_of(self, self->sequence[i])->first_slot = slot;
    slot += self->sequence[i]->output_count + 1;
  }
  wire_writer out = {0};
  wire_writer region = {0};
  put_name(&out, NODE_NAME, "", one->named_after->own->name, "/" CLUSTER_OP);
  wire_put_bytes(&out, NODE_OP, span_of(CLUSTER_OP));
  wire_append(&out, wire_find(one->named_after->own->message, NODE_DEVICE).whole);
  put_inputs(&out, &region, self);
  wire_put_integer(&region, REGION_DATA_RESULTS, one->result_counts[0]);
  put_results(&out, &region, self, number, false);
  put_results(&out, &region, self, number, true);
  for (int i = 0; i < self->sequence_count; i++)
    put_instruction(&region, self, number, self->sequence[i]);
  put_bytes_attribute(&out, "region", VALUE_TEXT, &region);
  wire_put_message(graph_out, GRAPH_NODE, &out);
}

/* Many control inputs may have become the same one. */
static bool is_repeated(const vertex *v, const edge *e) {
  for (const edge *earlier = e;
       e->port == CONTROL && e->from->cluster != NONE && earlier-- > v->edges;)
    if (earlier->from->cluster == e->from->cluster) return true;
  return false;
}

/* A member that TensorFlow will ask for by name stays, as a mark that its cluster has run. */
static void put_other(wire_writer *graph_out, const writer *self, vertex *v) {
  wire_writer out = {0};
  wire_field field;
  for (span rest = v->own->message; wire_next(&rest, &field);) {
    bool is_kept = v->cluster == NONE ? field.number != NODE_INPUT
                                      : field.number == NODE_NAME || field.number == NODE_DEVICE;
    if (is_kept) wire_append(&out, field.whole);
  }
  if (v->cluster != NONE) {
    wire_put_bytes(&out, NODE_OP, span_of("NoOp"));
    put_source(&out, self, &(edge){v, CONTROL});
  }
  for (const edge *e = v->edges; v->cluster == NONE && e < v->edges + v->edge_count; e++)
    if (!is_repeated(v, e)) put_source(&out, self, e);
  wire_put_message(graph_out, GRAPH_NODE, &out);
}

static void put_graph(wire_writer *out, chooser *chosen) {
  writer self = {chosen};
  if (!prepare(&self)) return;
  for (int i = 0; i < chosen->count; i++) find_results(&self, &chosen->vertices[i]);
  for (vertex *v = chosen->vertices; v < chosen->vertices + chosen->count; v++) {
    bool is_gone = v->is_free ? !crossing_of(&self, v)->is_kept : v->cluster != NONE;
    if (!is_gone || v->is_preserved) put_other(out, &self, v);
  }
  for (int i = 0; i < chosen->cluster_count; i++) put_cluster(out, &self, i);
}

/* ---- The pass ---- */

static bool mark_preserved(chooser *self, const void *item) {
  TF_Status *status = tf.TF_NewStatus();
  int count = 0;
  size_t bytes = 0;
  tf.TF_GetNodesToPreserveListSize(item, &count, &bytes, status);
  char **names = ALLOCATE(self, char *, count);
  size_t *lengths = ALLOCATE(self, size_t, count);
  char *storage = ALLOCATE(self, char, bytes);
  if (succeeded(status) && !self->failed)
    tf.TF_GetNodesToPreserveList(item, names, lengths, count, storage, bytes, status);
  bool is_told = succeeded(status) && !self->failed;
  tf.TF_DeleteStatus(status);
  bool is_function = false;
  for (int i = 0; i < self->count; i++)
    is_function |= op_is_among(self->vertices[i].own, (const char *[]){"_Arg", "_Retval", NULL});
  for (int i = 0; is_told && i < count; i++) {
    const node_def *kept = producer(self->whole, (span){names[i], lengths[i]});
    if (!kept) continue;
    vertex *v = &self->vertices[kept - self->whole->nodes];
    v->is_preserved = true;
    v->is_read_by_name = !is_function && v->output_count;
  }
  return is_told;
}

static bool choose(chooser *self, const void *item) {
  if (self->count < FEWEST_OPS || !trace_flow(self) || !mark_preserved(self, item)) return false;
  for (flow_reach reach = 0; reach <= FLOW_NONE; reach++) {
    choose_members(self, reach);
    if (choose_stages(self)) return true;
  }
  return false;
}

void rewrite_clusters(wire_writer *out, const graph_def *whole, const void *item) {
  chooser self = {whole, (int)whole->count};
  if (choose(&self, item) && self.cluster_count > 0)
    put_graph(out, &self);
  else
    for (size_t i = 0; i < whole->count; i++)
      wire_put_bytes(out, GRAPH_NODE, whole->nodes[i].message);
  out->failed |= self.failed;
  chooser_release(&self);
}

/* Numbers a graph's terms again, so that each pass of attention can be one job. */
#include "engine/plan/grid.h"
#include "support/error.h"

enum { UNSEEN = -1, OPEN = -2 };

typedef struct {
  graph *g;
  int *number_of;          /* each term's new one */
  int *needs, *first_need; /* the terms that each pass reads, one pass after another */
  size_t need_count, need_capacity;
  int *marks;
} orderer;

/* What a pass computes itself is swept, or its own. */
static cw_status list_needs(orderer *o, int pass, int at) {
  const term_role *role = &o->g->roles[at];
  if (o->marks[at] == pass) return CW_OK;
  o->marks[at] = pass;
  if (role->is_swept || role->attention == pass) {
    const term *t = &o->g->terms[at];
    for (int i = 0; i < t->op->input_count; i++) TRY(list_needs(o, pass, t->inputs[i]));
    return CW_OK;
  }
  if (!ARRAY_GROW(o->needs, o->need_count, o->need_capacity)) return CW_ERROR_MEMORY;
  o->needs[o->need_count++] = at;
  return CW_OK;
}

/* What a term comes after, or -1 past the last. */
static int earlier_than(const orderer *o, int at, int which) {
  const term *t = &o->g->terms[at];
  int pass = o->g->roles[at].attention;
  int needs = pass ? o->first_need[pass] - o->first_need[pass - 1] : 0;
  if (which < needs) return o->needs[o->first_need[pass - 1] + which];
  return which - needs < t->op->input_count ? t->inputs[which - needs] : -1;
}

/* False if a pass needs one of its own results. */
static bool number_all(orderer *o, int (*stack)[2]) {
  int next = 0;
  for (int at = 0; at < o->g->count; at++) o->number_of[at] = UNSEEN;
  for (int start = 0; start < o->g->count; start++) {
    int depth = o->number_of[start] == UNSEEN;
    for (stack[0][0] = start, stack[0][1] = 0; depth > 0;) {
      int at = stack[depth - 1][0], earlier = earlier_than(o, at, stack[depth - 1][1]++);
      o->number_of[at] = earlier < 0 ? next++ : OPEN;
      if (earlier < 0) {
        depth--;
      } else if (o->number_of[earlier] == OPEN) {
        return false;
      } else if (o->number_of[earlier] == UNSEEN) {
        stack[depth][0] = earlier;
        stack[depth++][1] = 0;
      }
    }
  }
  return true;
}

static cw_status renumber(graph *g, const int *number_of) {
  term *terms = ARENA_ARRAY(&g->memory, term, (size_t)g->count);
  term_role *roles = ARENA_ARRAY(&g->memory, term_role, (size_t)g->count);
  node **nodes = ARENA_ARRAY(&g->memory, node *, (size_t)g->count);
  if (g->memory.failed) return fail_host_memory();
  for (int at = 0; at < g->count; at++) {
    int to = number_of[at];
    terms[to] = g->terms[at];
    roles[to] = g->roles[at];
    nodes[to] = g->nodes[at];
    for (int i = 0; i < terms[to].op->input_count; i++)
      terms[to].inputs[i] = number_of[terms[to].inputs[i]];
    if (roles[to].previous >= 0) roles[to].previous = number_of[roles[to].previous];
  }
  for (size_t i = 0; i < g->attention_count; i++) {
    for (placed *part = g->attentions[i].parts; part < g->attentions[i].parts + PART_COUNT; part++)
      part->term = part->term < 0 ? -1 : number_of[part->term];
  }
  g->terms = terms;
  g->roles = roles;
  g->nodes = nodes;
  return CW_OK;
}

static cw_status reorder(orderer *o, int (*stack)[2]) {
  graph *g = o->g;
  for (int pass = 1; pass <= (int)g->attention_count; pass++) {
    const placed *parts = g->attentions[pass - 1].parts;
    for (int which = 0; which < PART_COUNT; which++) {
      if (parts[which].term >= 0) TRY(list_needs(o, pass, parts[which].term));
    }
    o->first_need[pass] = (int)o->need_count;
  }
  if (number_all(o, stack)) return renumber(g, o->number_of);
  g->attention_count = 0;
  for (int at = 0; at < g->count; at++) {
    g->roles[at].is_swept = false;
    g->roles[at].attention = 0;
  }
  return CW_OK;
}

cw_status order_for_attention(graph *g) {
  size_t count = (size_t)g->count;
  orderer o = {.g = g,
               .number_of = ARENA_ARRAY(&g->memory, int, count),
               .first_need = ARENA_ARRAY(&g->memory, int, g->attention_count + 1),
               .marks = ARENA_ARRAY(&g->memory, int, count)};
  int(*stack)[2] = arena_allocate(&g->memory, count, sizeof *stack);
  cw_status status = g->memory.failed ? fail_host_memory() : reorder(&o, stack);
  free(o.needs);
  return status;
}

/* Orders a flush's nodes by structure alone. Threads deliver one step's ops in many orders, and all
 * of them must give the same key, and so the same plan. */
#include "engine/plan/graph.h"

#include <stdlib.h>

#include "support/error.h"
#include "support/numbers.h"

/* The nodes that may be hashed again to order tied roots. Running out can only cost a new plan. */
enum { TIE_BUDGET = 1 << 16 };

typedef struct {
  node *value;
  int inputs[MAX_INPUTS]; /* entries; -1 for a scalar */
  int depth, next_input, caller;
  int number; /* its term, or -1 */
  size_t uses;
  uint64_t below, above; /* hashes of what it reads, and of what reads it */
  bool wanted, is_variable, is_watched, survives, is_lent;
  const node *previous;
} entry;

typedef struct {
  entry *entries;
  int *order; /* inputs first */
  size_t count, capacity, order_count, order_capacity;
  size_t scalar_uses, numbers;
  uint64_t visit;
} walk;

cw_status fail_lost(void) {
  return fail(CW_ERROR_DRIVER,
              "this value was lost when a launch failed; load or compute it again");
}

static cw_status enter(walk *w, node *value, int caller) {
  if (value->op.kind == TERM_STORED && !value->block && !value->step) return fail_lost();
  if (!ARRAY_GROW(w->entries, w->count, w->capacity)) return CW_ERROR_MEMORY;
  value->visit = w->visit;
  value->place = (int)w->count;
  w->entries[w->count++] = (entry){.value = value, .caller = caller, .number = -1};
  w->numbers += (size_t)(value->op.rank + value->op.attribute_count);
  return CW_OK;
}

static cw_status collect(walk *w, node *start) {
  if (start->visit == w->visit) return CW_OK;
  TRY(enter(w, start, -1));
  ASSUME(w->entries);
  for (int at = start->place; at >= 0;) {
    entry *e = &w->entries[at];
    if (e->next_input == e->value->op.input_count) {
      if (!ARRAY_GROW(w->order, w->order_count, w->order_capacity)) return CW_ERROR_MEMORY;
      w->order[w->order_count++] = at;
      e->next_input = 0;
      at = e->caller;
      continue;
    }
    node *input = e->value->inputs[e->next_input];
    if (node_is_scalar(input)) {
      e->inputs[e->next_input++] = -1;
      w->scalar_uses++;
      w->numbers += (size_t)input->op.rank;
    } else if (input->visit == w->visit) {
      e->inputs[e->next_input++] = input->place;
      w->entries[input->place].uses++;
    } else {
      TRY(enter(w, input, at));
      at = input->place;
    }
  }
  return CW_OK;
}

static bool is_in(const walk *w, const node *value) { return value && value->visit == w->visit; }

static void mark_roots(walk *w, const root *roots, size_t root_count) {
  ASSUME(w->entries);
  for (size_t i = 0; i < root_count; i++) {
    entry *e = &w->entries[roots[i].value->place];
    e->wanted = true;
    e->is_variable |= roots[i].is_variable;
    e->is_watched |= roots[i].is_watched;
    if (!is_in(w, roots[i].previous)) continue;
    e->previous = roots[i].previous;
    w->entries[e->previous->place].uses++;
  }
}

/* A launch's results follow it in the pending list. All are computed with it, so it runs once. */
static cw_status collect_results(walk *w) {
  for (size_t i = 0; i < w->count; i++) {
    node *launch = w->entries[i].value;
    if (launch->op.kind != TERM_LAUNCH) continue;
    for (node *next = launch->later; next && next->inputs[1] == launch; next = next->later)
      TRY(collect(w, next));
  }
  return CW_OK;
}

/* A node that stays pending keeps its inputs. What a foreign kernel reads or makes is in memory
 * anyway, so it does not stay pending. */
static void mark_survivors(walk *w) {
  for (size_t i = w->count; i-- > 0;) {
    entry *e = &w->entries[w->order[i]];
    e->survives |= e->value->references > e->uses || e->value->is_imported;
    term_kind kind = e->value->op.kind;
    if (kind == TERM_READ) w->entries[e->inputs[0]].is_lent = true;
    e->wanted |= e->survives && e->value->pending && (e->is_lent || kind == TERM_RESULT);
    for (int j = 0; e->survives && !e->wanted && j < e->value->op.input_count; j++) {
      if (e->inputs[j] >= 0) w->entries[e->inputs[j]].survives = true;
    }
  }
}

/* With `above` filled in, this tells apart nodes that differ only in who else reads their inputs.
 */
static void hash_from_below(walk *w) {
  for (size_t i = 0; i < w->count; i++) {
    entry *e = &w->entries[w->order[i]];
    e->below = hash_mix(e->value->structure + e->above, e->wanted);
    if (e->number >= 0) {
      e->below = hash_mix(1, (uint64_t)e->number);
      continue;
    }
    for (int j = 0; j < e->value->op.input_count; j++) {
      const entry *input = e->inputs[j] < 0 ? NULL : &w->entries[e->inputs[j]];
      e->below = hash_mix(e->below, input ? input->below : 0);
      if (input && input->depth >= e->depth) e->depth = input->depth + 1;
    }
  }
}

static void hash_from_above(walk *w) {
  for (size_t i = w->count; i-- > 0;) {
    const entry *e = &w->entries[w->order[i]];
    for (int j = 0; j < e->value->op.input_count; j++) {
      if (e->inputs[j] >= 0)
        w->entries[e->inputs[j]].above += hash_mix(e->below + e->above, (uint64_t)j);
    }
  }
}

static int add_term(graph *g, node *value) {
  g->nodes[g->count] = value;
  g->terms[g->count].op = &value->op;
  g->roles[g->count].previous = -1;
  return g->count++;
}

static void number_from(walk *w, graph *g, int start) {
  w->entries[start].caller = -1;
  for (int at = w->entries[start].number < 0 ? start : -1; at >= 0;) {
    entry *e = &w->entries[at];
    int input_count = e->value->op.input_count;
    if (e->next_input < input_count) {
      int input = e->inputs[e->next_input++];
      if (input < 0 || w->entries[input].number >= 0) continue;
      w->entries[input].caller = at;
      at = input;
      continue;
    }
    int inputs[MAX_INPUTS];
    for (int j = 0; j < input_count; j++) {
      inputs[j] =
          e->inputs[j] < 0 ? add_term(g, e->value->inputs[j]) : w->entries[e->inputs[j]].number;
    }
    e->number = add_term(g, e->value);
    for (int j = 0; j < input_count; j++) g->terms[e->number].inputs[j] = inputs[j];
    at = e->caller;
  }
}

typedef struct {
  int entry, depth;
  bool is_watched;
  uint64_t hash;
} ranking;

static int deepest_first(const void *left, const void *right) {
  const ranking *a = left;
  const ranking *b = right;
  if (a->is_watched != b->is_watched) return b->is_watched - a->is_watched;
  if (a->depth != b->depth) return b->depth - a->depth;
  return (a->hash > b->hash) - (a->hash < b->hash);
}

static void number_roots(walk *w, graph *g, ranking *ranks) {
  size_t count = 0;
  for (size_t i = 0; i < w->count; i++) {
    const entry *e = &w->entries[i];
    if (e->wanted) ranks[count++] = (ranking){(int)i, e->depth, e->is_watched, e->below};
  }
  qsort(ranks, count, sizeof *ranks, deepest_first);
  int64_t passes = larger(4, TIE_BUDGET / (int64_t)(w->count + 1));
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && deepest_first(&ranks[first], &ranks[end]) == 0) end++;
    for (size_t next = first; next < end; next++) {
      size_t open = 0;
      for (size_t i = next; i < end && open < 2 && passes > 0; i++) {
        open += w->entries[ranks[i].entry].number < 0;
      }
      if (open > 1 && g->count > 0 && passes-- > 0) {
        /* Roots that look alike are told apart by the numbered nodes that they reach. */
        hash_from_below(w);
        for (size_t i = next; i < end; i++) ranks[i].hash = w->entries[ranks[i].entry].below;
        qsort(ranks + next, end - next, sizeof *ranks, deepest_first);
      }
      number_from(w, g, ranks[next].entry);
    }
  }
}

static void assign_roles(const walk *w, graph *g) {
  for (size_t i = 0; i < w->count; i++) {
    const entry *e = &w->entries[i];
    term_role *role = &g->roles[e->number];
    role->wanted = e->wanted;
    role->is_variable = e->is_variable;
    role->is_watched = e->is_watched;
    role->expiring = g->is_step ? e->value->is_replaced : !e->value->pending && !e->survives;
    if (is_write(e->value->op.kind)) g->roles[g->terms[e->number].inputs[0]].is_base = true;
    if (!e->previous) continue;
    role->previous = w->entries[e->previous->place].number;
    g->roles[role->previous].is_fallback = true;
  }
}

static void write_key(graph *g) {
  int64_t *next = g->key;
  for (int i = 0; i < g->count; i++) {
    const operation *op = g->terms[i].op;
    const term_role *role = &g->roles[i];
    bool scalar = op->kind == TERM_SCALAR;
    /* Whether a batch is still held can be a race, and matters only to what could overwrite it. */
    bool is_overwritable = role->expiring && (role->is_base || role->is_fallback);
    int64_t flags =
        role->ends_piece << 3 | role->wanted << 2 | role->is_variable << 1 | is_overwritable;
    *next++ = (int64_t)(role->previous + 1) << 32 | flags << 28 | (scalar ? 0 : op->code) << 16 |
              role->is_swept << 15 | op->rank << 10 | op->dtype << 5 | op->kind;
    for (int j = 0; j < op->rank; j++) *next++ = op->shape[j];
    for (int j = 0; !scalar && j < op->attribute_count; j++) *next++ = op->attributes[j];
    for (int j = 0; j < op->input_count; j++) *next++ = g->terms[i].inputs[j];
    g->hash = hash_mix(g->hash + g->nodes[i]->structure, (uint64_t)(next[-1] + flags));
  }
  g->key_length = (size_t)(next - g->key);
}

static cw_status lay_out(walk *w, graph *g, const root *roots, size_t root_count) {
  for (size_t i = 0; i < root_count; i++) TRY(collect(w, roots[i].value));
  TRY(collect_results(w));
  size_t count = w->count + w->scalar_uses;
  g->terms = ARENA_ARRAY(&g->memory, term, count);
  g->roles = ARENA_ARRAY(&g->memory, term_role, count);
  g->nodes = ARENA_ARRAY(&g->memory, node *, count);
  g->key = ARENA_ARRAY(&g->memory, int64_t, count + MAX_INPUTS * w->count + w->numbers);
  ranking *ranks = ARENA_ARRAY(&g->memory, ranking, w->count);
  if (g->memory.failed) return fail_host_memory();
  mark_roots(w, roots, root_count);
  mark_survivors(w);
  if (root_count > 1) {
    hash_from_below(w);
    hash_from_above(w);
    hash_from_below(w);
  }
  number_roots(w, g, ranks);
  assign_roles(w, g);
  TRY(graph_find_attention(g));
  graph_mark_repeats(g);
  write_key(g);
  return CW_OK;
}

cw_status graph_build(graph *g, const root *roots, size_t root_count) {
  static uint64_t visits;
  *g = (graph){.is_step = roots[0].value->step != 0};
  walk w = {.visit = ++visits};
  cw_status status = lay_out(&w, g, roots, root_count);
  free(w.entries);
  free(w.order);
  return status;
}

void graph_release(graph *g) {
  arena_release(&g->memory);
  free(g->attentions);
  g->attentions = NULL;
}

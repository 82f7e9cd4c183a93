/* Gathers stored terms into jobs. A term joins the job that makes what it reads, or a sibling that
 * reads the same memory, when they run over the same positions.
 *
 * Every job has a level above those of the jobs that it reads, and joining never breaks that, so
 * the jobs cannot form a cycle. */
#include <stdlib.h>
#include <string.h>

#include "engine/plan/places.h"
#include "engine/plan/planner.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  MOST_OPS = 192,
  MOST_BUFFERS = 36,
  MOST_HOISTED = 10, /* buffers in a reduction's loop: each takes four scalar registers on GCN 2 */
  MOST_REDUCTIONS = 3,
  MOST_PARTS = 12,
  MOST_COPIES = 4,      /* of a loop's results into a stack; each count of them is a program */
  EPILOGUE_MEMBERS = 3, /* a heavy kernel unrolls its epilogue many times */
  EPILOGUE_OPS = 40,
  LARGE_RESULT = 1 << 21,
  RECENT_READERS = 4,
  FARTHEST_MEMBER = 1024, /* keeps the time linear */
};

/* How a term reads one behind it: see `source`. */
typedef enum { ASKEW, ALIGNED, BY_ROWS, READINGS } reading;

typedef struct {
  int anchor; /* its reduction, matmul or the like; -1 for elementwise work alone */
  int level, ops, buffers, members, parts;
  int last_stage, reductions[MOST_STAGES];
  int first_member;
  int64_t positions;
  bool is_read, is_repeat, has_variable, has_running_mean;
} draft;

typedef struct {
  planner *p;
  draft *drafts;
  source *sources; /* of every stored term in turn */
  size_t source_count, source_capacity;
  size_t *first_source;
  int (*visited)[READINGS];
  int (*readers)[RECENT_READERS]; /* for each term, the latest groups to read it, plus one */
  bool failed;
} grouper;

static void list_source(grouper *w, int at, reading how) {
  if (ARRAY_GROW(w->sources, w->source_count, w->source_capacity)) {
    w->sources[w->source_count++] = (source){at, how == ALIGNED, how == BY_ROWS};
  } else {
    w->failed = true;
  }
}

static void collect_sources(grouper *w, int reader, int at, reading how) {
  const planner *p = w->p;
  const term *t = &p->g->terms[at];
  /* TensorFlow's uploads are bytes, and their readers are siblings like any others. */
  bool is_typed_upload =
      t->op->kind == TERM_REINTERPRET && p->g->terms[t->inputs[0]].op->kind == TERM_STORED;
  if (!(keeps_positions(p->g, at) || t->op->kind == TERM_REDUCE || is_typed_upload ||
        is_part(t->op)))
    how = how == ALIGNED && spreads_along_rows(p->g->terms, t) ? BY_ROWS : ASKEW;
  for (int i = 0; i < t->op->input_count; i++) {
    int input = t->inputs[i];
    if (w->visited[input][how] == reader + 1) continue;
    w->visited[input][how] = reader + 1;
    if (p->stored[input]) {
      bool is_whole = !is_part(p->g->terms[input].op) || (is_part(t->op) && i == 0);
      list_source(w, input, is_whole ? how : ASKEW);
    } else {
      collect_sources(w, reader, input, how);
    }
  }
}

static const operation *input_of(const graph *g, int at) {
  return g->terms[g->terms[at].inputs[0]].op;
}

static bool reduce_alike(const graph *g, int a, int b) {
  const operation *first = input_of(g, a);
  const operation *second = input_of(g, b);
  return g->terms[a].op->attributes[0] == g->terms[b].op->attributes[0] &&
         first->rank == second->rank &&
         memcmp(first->shape, second->shape, sizeof(int64_t) * (size_t)first->rank) == 0;
}

static bool is_running_mean(const operation *op) {
  return op->kind == TERM_REDUCE &&
         (op->code == CW_REDUCE_VARIANCE || op->code == CW_REDUCE_PRODUCT);
}

/* Whether the job can be a row kernel. Its stages read their sources again, so none may be a
 * variable that it overwrites. */
static bool has_stage(const planner *p, const draft *d, int at, int stage) {
  const term *terms = p->g->terms;
  int64_t length = d->anchor < 0 ? 0 : row_length_of(terms, &terms[d->anchor]);
  return length > 0 && stage < MOST_STAGES && !d->has_variable && !p->g->roles[at].is_variable &&
         stages_suit(p->options->device, d->positions / length, length,
                     d->has_running_mean || is_running_mean(terms[at].op));
}

/* Whether a kernel of the draft's kind and size has a place for the term. */
static bool has_place(const planner *p, const draft *d, int at, int stage) {
  const graph *g = p->g;
  const operation *op = g->terms[at].op;
  const footprint *f = &p->footprints[at];
  term_kind anchor = d->anchor < 0 ? TERM_ELEMENTWISE : g->terms[d->anchor].op->kind;
  if (d->anchor >= 0 && attention_of(p, d->anchor)) return false;
  if (d->is_repeat != g->roles[at].is_repeat || d->ops + f->ops > allowed(p, MOST_OPS) ||
      d->buffers + f->sources >= allowed(p, MOST_BUFFERS)) {
    return false;
  }
  if ((stage > 0 || d->last_stage > 0) && !has_stage(p, d, at, stage)) return false;
  /* It would run ahead of its loop, by as many turns as there is room for. */
  if (p->is_state[at] && d->is_read) return false;
  if (is_part(op)) {
    bool only_copies = d->parts == d->members && d->ops <= 2 * d->parts;
    if (p->has_loop && only_copies && d->parts == MOST_COPIES) return false;
    return d->anchor < 0 && d->parts < MOST_PARTS &&
           d->positions == positions_of(g->terms, &g->terms[at]);
  }
  if (op->kind == TERM_REDUCE) {
    if (anchor == TERM_REDUCE)
      return d->reductions[stage] < MOST_REDUCTIONS && reduce_alike(g, d->anchor, at);
    if (d->buffers > MOST_HOISTED && driver_has(p->options->device, TRAIT_HOISTS_READS))
      return false;
    return d->anchor < 0 && !d->parts && d->positions == input_of(g, at)->count;
  }
  if (is_heavy(anchor)) {
    /* A long function, unrolled over a large block, takes longer than a pass over memory. */
    const profile *tuning = verdicts_profile(p->options->trusted, FAMILY_MATMUL);
    if (op->count >= LARGE_RESULT && f->cost > profile_number(tuning, "epilogue_cost", f->cost))
      return false;
    return op->count == d->positions && !g->roles[at].is_variable && !f->irregular &&
           d->members < EPILOGUE_MEMBERS && d->ops + f->ops <= EPILOGUE_OPS;
  }
  if (anchor == TERM_REDUCE && op->count == g->terms[d->anchor].op->count) return true;
  return (d->anchor < 0 || anchor == TERM_REDUCE) && op->count == d->positions;
}

/* The term's stage in the job `inside`; -1 if it reads that one askew. */
static int stage_needed(const grouper *w, int at, int inside) {
  const planner *p = w->p;
  const draft *d = &w->drafts[inside];
  int stage = 0;
  for (const source *s = w->sources + w->first_source[at]; s < w->sources + w->source_count; s++) {
    if (p->group_of[s->term] != inside) continue;
    bool is_later = s->by_rows && d->anchor >= 0 &&
                    p->g->terms[s->term].op->count == p->g->terms[d->anchor].op->count &&
                    positions_of(p->g->terms, &p->g->terms[at]) == d->positions;
    if (!s->aligned && !is_later) return -1;
    stage = (int)larger(stage, p->stage_of[s->term] + is_later);
  }
  return stage;
}

/* The level just above every job but `inside` that the term reads. */
static int level_needed(const grouper *w, int at, int inside) {
  int level = 1;
  for (size_t i = w->first_source[at]; i < w->source_count; i++) {
    int from = w->p->group_of[w->sources[i].term];
    if (from >= 0 && from != inside) level = (int)larger(level, w->drafts[from].level + 1);
  }
  return level;
}

static int producer_to_join(const grouper *w, int at) {
  int best = -1;
  for (size_t i = w->first_source[at]; i < w->source_count; i++) {
    int from = w->p->group_of[w->sources[i].term];
    int stage = from < 0 ? -1 : stage_needed(w, at, from);
    if (stage < 0 || !has_place(w->p, &w->drafts[from], at, stage)) continue;
    const draft *d = &w->drafts[from];
    int level = level_needed(w, at, from);
    /* A job that nothing reads yet is free to move up. */
    if (level > d->level && d->is_read) continue;
    /* In a loop, such a job would be one more launch if the term went to a product's epilogue. */
    if (w->p->has_loop && d->anchor < 0 && !d->is_read && !is_part(w->p->g->terms[at].op))
      return from;
    if (best < 0 || d->level > w->drafts[best].level) best = from;
  }
  return best;
}

static void note_reader(int *readers, int reader) {
  for (int j = 0; j < RECENT_READERS; j++) {
    if (readers[j] == reader + 1) return;
  }
  memmove(readers + 1, readers, sizeof *readers * (RECENT_READERS - 1));
  readers[0] = reader + 1;
}

static bool can_unite(const grouper *w, const draft *a, const draft *b) {
  const draft *lower = a->level < b->level ? a : b;
  return a->anchor < 0 && b->anchor < 0 && a->positions == b->positions &&
         a->is_repeat == b->is_repeat && (a->level == b->level || !lower->is_read) &&
         a->parts + b->parts < MOST_PARTS && a->ops + b->ops <= allowed(w->p, MOST_OPS) &&
         a->buffers + b->buffers < allowed(w->p, MOST_BUFFERS);
}

/* Makes one job of those that make two of a term's sources, so that the term can join it. */
static void unite_producers(grouper *w, int at, int first, int second) {
  int *group_of = w->p->group_of;
  int kept = group_of[first], gone = group_of[second];
  if (kept < 0 || gone < 0 || kept == gone) return;
  if (w->p->has_loop && kept > gone) {
    kept = gone;
    gone = group_of[first];
  }
  draft *a = &w->drafts[kept], *b = &w->drafts[gone];
  if (!can_unite(w, a, b) || at - b->first_member > FARTHEST_MEMBER) return;
  for (int i = b->first_member; i < at; i++) {
    if (group_of[i] != gone) continue;
    group_of[i] = kept;
    for (size_t j = w->first_source[i]; j < w->first_source[i + 1]; j++)
      note_reader(w->readers[w->sources[j].term], kept);
  }
  a->level = (int)larger(a->level, b->level);
  a->first_member = (int)smaller(a->first_member, b->first_member);
  a->ops += b->ops;
  a->buffers += b->buffers;
  a->members += b->members;
  a->parts += b->parts;
  a->is_read |= b->is_read;
  a->has_variable |= b->has_variable;
  *b = (draft){.anchor = -1};
}

/* Only what nothing has read yet, since that can wait. */
static void unite_all_producers(grouper *w, int at) {
  int first = -1;
  for (size_t i = w->first_source[at]; i < w->source_count; i++) {
    int read = w->sources[i].term, from = w->p->group_of[read];
    if (from < 0 || !w->sources[i].aligned || w->drafts[from].anchor >= 0 ||
        w->drafts[from].is_read)
      continue;
    if (first < 0) first = read;
    unite_producers(w, at, first, read);
  }
}

static int sibling_to_join(const grouper *w, int at) {
  const graph *g = w->p->g;
  int level = level_needed(w, at, -1);
  for (size_t i = w->first_source[at]; i < w->source_count; i++) {
    for (int j = 0; j < RECENT_READERS; j++) {
      int sibling = w->readers[w->sources[i].term][j] - 1;
      if (sibling < 0) break;
      const draft *d = &w->drafts[sibling];
      if (d->level != level || !has_place(w->p, d, at, 0)) continue;
      if (d->anchor >= 0 && g->terms[d->anchor].op->kind != TERM_REDUCE) continue;
      bool same_input = d->anchor >= 0 && g->terms[at].op->kind == TERM_REDUCE &&
                        g->terms[d->anchor].inputs[0] == g->terms[at].inputs[0];
      if (w->sources[i].aligned || same_input) return sibling;
    }
  }
  return -1;
}

static void place(grouper *w, int at) {
  planner *p = w->p;
  const operation *op = p->g->terms[at].op;
  int chosen = -1;
  bool attends = attention_of(p, at);
  if (p->options->fusion && !attends &&
      (is_fusable(op->kind) || op->kind == TERM_REDUCE || is_part(op))) {
    const int *inputs = p->g->terms[at].inputs;
    if (is_part(op)) unite_producers(w, at, inputs[0], inputs[1]);
    if (p->has_loop) unite_all_producers(w, at);
    chosen = producer_to_join(w, at);
    if (chosen < 0) chosen = sibling_to_join(w, at);
  }
  if (chosen < 0) {
    chosen = p->group_count++;
    w->drafts[chosen] = (draft){.anchor = -1,
                                .first_member = at,
                                .is_repeat = p->g->roles[at].is_repeat,
                                .positions = positions_of(p->g->terms, &p->g->terms[at])};
  }
  draft *d = &w->drafts[chosen];
  if (attends || (d->anchor < 0 && !is_fusable(op->kind) && !is_part(op))) d->anchor = at;
  d->level = (int)larger(d->level, level_needed(w, at, chosen));
  d->ops += is_heavy(op->kind) ? 0 : p->footprints[at].ops;
  d->members++;
  d->buffers += !is_part(op);
  p->stage_of[at] = stage_needed(w, at, chosen);
  d->last_stage = (int)larger(d->last_stage, p->stage_of[at]);
  d->reductions[p->stage_of[at]] += op->kind == TERM_REDUCE;
  d->has_variable |= p->g->roles[at].is_variable;
  d->has_running_mean |= is_running_mean(op);
  d->parts += is_part(op);
  p->group_of[at] = chosen;
  for (size_t i = w->first_source[at]; i < w->source_count; i++) {
    int read = w->sources[i].term;
    if (p->group_of[read] == chosen) continue;
    if (p->group_of[read] >= 0) w->drafts[p->group_of[read]].is_read = true;
    d->buffers += w->readers[read][0] != chosen + 1;
    note_reader(w->readers[read], chosen);
  }
}

static void add_member(grouper *w, int at, int launch) {
  w->drafts[w->p->group_of[at] = w->p->group_of[launch]].members++;
}

/* A pass's first term starts its job, and brings all that the job reads. */
static void place_attention(grouper *w, int at, const attention_pass *pass) {
  const planner *p = w->p;
  const placed *end = pass->parts + PART_COUNT;
  for (const placed *part = pass->parts; part < end; part++) {
    if (part->term < 0 || part->term >= at || attention_of(p, part->term) != pass) continue;
    add_member(w, at, part->term);
    return;
  }
  for (const placed *part = pass->parts; part < end; part++) {
    if (part->term < 0 || !p->stored[part->term]) continue;
    if (attention_of(p, part->term) == pass) {
      collect_sources(w, at, part->term, ASKEW);
    } else {
      list_source(w, part->term, ASKEW);
    }
  }
  place(w, at);
}

/* A foreign kernel's job also has what it writes, and nothing else. */
static void place_stored(grouper *w, int at) {
  const term *terms = w->p->g->terms;
  if (attention_of(w->p, at)) {
    place_attention(w, at, attention_of(w->p, at));
    return;
  }
  if (terms[at].op->kind == TERM_RESULT) {
    add_member(w, at, terms[at].inputs[1]);
    return;
  }
  collect_sources(w, at, at, ALIGNED);
  place(w, at);
  if (terms[at].op->kind != TERM_LAUNCH) return;
  for (int operand = at; (operand = operand_before(&terms[operand])) >= 0;) {
    if (terms[operand].op->kind == TERM_WRITTEN) add_member(w, operand, at);
  }
}

static void add_source(group *into, source found) {
  for (int i = 0; i < into->source_count; i++) {
    if (into->sources[i].term != found.term) continue;
    into->sources[i].aligned &= found.aligned;
    return;
  }
  into->sources[into->source_count++] = found;
}

/* Each draft's `level` becomes its new number meanwhile. */
static void drop_empty_groups(grouper *w) {
  planner *p = w->p;
  int count = 0;
  for (int i = 0; i < p->group_count; i++) w->drafts[i].level = w->drafts[i].members ? count++ : -1;
  for (int at = 0; at < p->g->count; at++) {
    if (p->group_of[at] >= 0) p->group_of[at] = w->drafts[p->group_of[at]].level;
  }
  for (int i = 0; i < p->group_count; i++) {
    if (w->drafts[i].members) w->drafts[w->drafts[i].level] = w->drafts[i];
  }
  p->group_count = count;
}

static cw_status finish_groups(grouper *w) {
  planner *p = w->p;
  int *members = ARENA_ARRAY(&p->memory, int, (size_t)p->g->count);
  source *sources = ARENA_ARRAY(&p->memory, source, w->source_count);
  size_t *room = ARENA_ARRAY(&p->memory, size_t, (size_t)p->group_count);
  if (p->memory.failed) return fail_host_memory();
  drop_empty_groups(w);
  for (int at = 0; at < p->g->count; at++) {
    if (p->group_of[at] >= 0)
      room[p->group_of[at]] += w->first_source[at + 1] - w->first_source[at];
  }
  for (int i = 0; i < p->group_count; i++) {
    p->groups[i] = (group){.members = members, .sources = sources};
    members += w->drafts[i].members;
    sources += room[i];
  }
  for (int at = 0; at < p->g->count; at++) {
    if (p->group_of[at] < 0) continue;
    group *into = &p->groups[p->group_of[at]];
    into->members[into->member_count++] = at;
    into->wide |= p->footprints[at].wide;
    for (size_t i = w->first_source[at]; i < w->first_source[at + 1]; i++) {
      ASSUME(w->sources);
      if (p->group_of[w->sources[i].term] != p->group_of[at]) add_source(into, w->sources[i]);
    }
  }
  return CW_OK;
}

cw_status form_groups(planner *p) {
  size_t count = (size_t)p->g->count;
  grouper w = {.p = p,
               .drafts = ARENA_ARRAY(&p->memory, draft, count),
               .first_source = ARENA_ARRAY(&p->memory, size_t, count + 1),
               .visited = arena_allocate(&p->memory, count, sizeof *w.visited),
               .readers = arena_allocate(&p->memory, count, sizeof *w.readers)};
  p->groups = ARENA_ARRAY(&p->memory, group, count);
  p->stage_of = ARENA_ARRAY(&p->memory, int, count);
  p->group_of = ARENA_ARRAY(&p->memory, int, count);
  if (p->memory.failed) return fail_host_memory();
  for (int at = 0; at < p->g->count; at++) p->group_of[at] = -1;
  for (int at = 0; at < p->g->count; at++) {
    if (p->stored[at] && p->g->terms[at].op->kind != TERM_STORED) place_stored(&w, at);
    w.first_source[at + 1] = w.source_count;
  }
  cw_status status = w.failed ? CW_ERROR_MEMORY : finish_groups(&w);
  free(w.sources);
  return status;
}

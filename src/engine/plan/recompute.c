/* Rewrites a graph to take less memory at its peak. The jobs before the peak are cut into segments,
 * and only what crosses from one segment into another is kept for the jobs after it. They compute
 * the rest again, a segment at a time, so a training step pays for one more forward pass. */
#include <limits.h>
#include <stdlib.h>

#include "engine/plan/planner.h"
#include "support/error.h"
#include "support/numbers.h"

enum { EARLY, LATE, NEVER = INT_MAX };

/* A term's two forms: as the jobs up to the peak read it, and as the later ones do. */
typedef struct {
  int due[2], number[2]; /* the first job that needs each, and its term in the new graph */
  int last_early_reader;
  bool is_kept; /* so both are the early one */
} forms;

typedef struct {
  int due, term, form;
} place;

typedef struct {
  const graph *g;
  const plan *base;
  arena memory;
  int job_count, peak;
  int *segment_of; /* for each job up to the peak */
  int64_t small_bytes;
  forms *terms;
} rewriter;

/* `bytes` has a zero for each job, and one more. */
static void find_peak(rewriter *r, int64_t *bytes) {
  for (size_t i = 0; i < r->base->list.slot_count; i++) {
    const slot *s = &r->base->list.slots[i];
    if (!is_temporary(r->base, i)) continue;
    bytes[s->first] += s->bytes;
    bytes[s->last + 1] -= s->bytes;
  }
  for (int number = 1; number < r->job_count; number++) {
    bytes[number] += bytes[number - 1];
    if (bytes[number] > bytes[r->peak]) r->peak = number;
  }
}

/* Segments have equal shares of the memory that outlasts the peak. */
static void cut_segments(rewriter *r, int segments, int64_t *bytes) {
  int64_t total = 0;
  int64_t count = 0;
  for (size_t i = 0; i < r->base->list.slot_count; i++) {
    const slot *s = &r->base->list.slots[i];
    if (!is_temporary(r->base, i) || s->first > r->peak || s->last <= r->peak) continue;
    bytes[s->first] += s->bytes;
    total += s->bytes;
    count++;
  }
  r->small_bytes = total / (16 * count + 1);
  int64_t before = 0;
  for (int number = 0; number <= r->peak; before += bytes[number++]) {
    r->segment_of[number] = (int)smaller(before / (total / segments + 1), segments - 1);
  }
}

static bool must_keep(const rewriter *r, int at) {
  const operation *op = r->g->terms[at].op;
  const forms *f = &r->terms[at];
  int made = r->base->origins[at].job;
  if (op->kind == TERM_STORED) return true;
  if (made < 0) return false;
  if (made > r->peak || r->g->roles[at].wanted || is_write(op->kind) || r->g->roles[at].is_base ||
      r->g->roles[at].attention || op->kind == TERM_REDUCE || is_foreign(op->kind) ||
      bytes_of(op) <= r->small_bytes) {
    return true;
  }
  return r->segment_of[made] == r->segment_of[r->peak] ||
         r->segment_of[made] < r->segment_of[f->last_early_reader];
}

/* The form of a term's inputs that one of its own forms reads. */
static int form_read_by(const rewriter *r, int at, int form) {
  return r->base->origins[at].job > r->peak ? LATE : form;
}

static void find_needs(rewriter *r) {
  for (int at = 0; at < r->g->count; at++) r->terms[at] = (forms){.due = {NEVER, NEVER}};
  for (int at = r->g->count - 1; at >= 0; at--) {
    const term *t = &r->g->terms[at];
    forms *f = &r->terms[at];
    int made = r->base->origins[at].job;
    f->is_kept = must_keep(r, at);
    if (made >= 0 || f->is_kept) f->due[EARLY] = made;
    if (f->is_kept) f->due[LATE] = NEVER;
    for (int i = 0; i < t->op->input_count; i++) {
      forms *input = &r->terms[t->inputs[i]];
      int reader = made < 0 ? f->last_early_reader : made <= r->peak ? made : 0;
      input->last_early_reader = (int)larger(input->last_early_reader, reader);
      for (int form = EARLY; form <= LATE; form++) {
        int *due = &input->due[form_read_by(r, at, form)];
        *due = (int)smaller(*due, f->due[form]);
      }
    }
  }
}

static int soonest_first(const void *left, const void *right) {
  const place *a = left;
  const place *b = right;
  if (a->due != b->due) return a->due < b->due ? -1 : 1;
  return a->term != b->term ? a->term - b->term : a->form - b->form;
}

/* The scheduler follows the graph's order where nothing frees memory, so each repeat goes just
 * before the job that needs it. */
static void write_graph(const rewriter *r, place *order, graph *out, int *origin_of) {
  for (int at = 0; at < r->g->count; at++) {
    for (int form = EARLY; form <= LATE; form++) {
      int due = r->terms[at].due[form];
      if (due != NEVER) order[out->count++] = (place){due, at, form};
    }
  }
  qsort(order, (size_t)out->count, sizeof *order, soonest_first);
  for (int number = 0; number < out->count; number++) {
    int at = origin_of[number] = order[number].term;
    int form = order[number].form;
    term *t = &out->terms[number];
    *t = r->g->terms[at];
    r->terms[at].number[form] = number;
    for (int i = 0; i < t->op->input_count; i++) {
      const forms *input = &r->terms[t->inputs[i]];
      t->inputs[i] = input->number[input->is_kept ? EARLY : form_read_by(r, at, form)];
    }
    out->roles[number] = r->g->roles[at];
    out->roles[number].is_repeat = form == LATE && r->terms[at].due[EARLY] != NEVER;
  }
  for (int number = 0; number < out->count; number++) {
    int *previous = &out->roles[number].previous;
    if (*previous < 0) continue;
    const forms *f = &r->terms[*previous];
    *previous = f->is_kept ? f->number[EARLY] : -1;
  }
}

/* What a pass makes is kept, and it reads the forms that its job does. */
static bool carry_attention(const rewriter *r, graph *out) {
  const graph *g = r->g;
  if (g->attention_count == 0 || r->base->origins[g->attentions->parts[PART_SCORES].term].job >= 0)
    return true;
  out->attentions = malloc(sizeof *g->attentions * g->attention_count);
  if (!out->attentions) return false;
  out->attention_count = g->attention_count;
  for (int at = 0; at < g->count; at++) {
    int number = g->roles[at].attention - 1;
    if (number < 0) continue;
    out->attentions[number] = g->attentions[number];
    placed *parts = out->attentions[number].parts;
    for (placed *part = parts; part < parts + PART_COUNT; part++) {
      if (part->term < 0) continue;
      const forms *f = &r->terms[part->term];
      part->term = f->number[f->is_kept ? EARLY : form_read_by(r, at, EARLY)];
    }
  }
  return true;
}

cw_status graph_with_repeats(const graph *g, const plan *base, int segments, graph *out,
                             int **origin_of) {
  rewriter r = {.g = g, .base = base, .job_count = base->job_count};
  size_t jobs = (size_t)r.job_count + 1;
  size_t most = 2 * (size_t)g->count;
  int64_t *live_bytes = ARENA_ARRAY(&r.memory, int64_t, jobs);
  int64_t *made_bytes = ARENA_ARRAY(&r.memory, int64_t, jobs);
  place *order = ARENA_ARRAY(&r.memory, place, most);
  r.segment_of = ARENA_ARRAY(&r.memory, int, jobs);
  r.terms = ARENA_ARRAY(&r.memory, forms, (size_t)g->count);
  *out = (graph){0};
  out->terms = ARENA_ARRAY(&out->memory, term, most);
  out->roles = ARENA_ARRAY(&out->memory, term_role, most);
  *origin_of = ARENA_ARRAY(&out->memory, int, most);
  bool has_memory = !r.memory.failed && !out->memory.failed;
  if (has_memory) {
    find_peak(&r, live_bytes);
    cut_segments(&r, segments, made_bytes);
    find_needs(&r);
    write_graph(&r, order, out, *origin_of);
    has_memory = carry_attention(&r, out);
  }
  arena_release(&r.memory);
  return has_memory ? CW_OK : fail_host_memory();
}

/* Decides, for each term that could be computed inside its readers, whether to store it instead. */
#include <math.h>

#include "engine/plan/planner.h"
#include "kernels/families.h"
#include "kernels/fused/op_table.h"
#include "support/dtype.h"
#include "support/error.h"

enum {
  MOST_READERS = 6,
  MOST_OPS = 96, /* in one expression */
  MOST_SOURCES = 12,
  RECOMPUTED_COST = 36, /* about what a store and a load cost */
  PROLOGUE_COST = 10,   /* a heavy kernel loads each element many times */
  PROLOGUE_SOURCES = 4,
  STREAMED_SOURCES = 6,
  MOST_RECOMPUTATIONS = 8,
};

/* The places where a term would be computed if it were not stored, and how often at each. Paths
 * that meet again at one position of one kernel count once. */
typedef struct {
  int count;
  struct {
    int term;
    double times;
  } readers[MOST_READERS];
  double times;
  bool heavy;    /* a matmul or convolution loads it many times */
  bool streamed; /* a product with few rows or columns loads it once */
} demand;

typedef struct {
  planner *p;
  demand *demands;
  int *visited;
  int visit;
} chooser;

static void add_reader(demand *d, int reader, double times) {
  for (int i = 0; i < d->count; i++) {
    if (d->readers[i].term == reader) return;
  }
  d->times += times;
  if (d->count == MOST_READERS) return;
  d->readers[d->count].term = reader;
  d->readers[d->count++].times = times;
}

static bool is_contested(const demand *d) { return d->times > 1.001 || d->heavy || d->streamed; }

/* Such a cast passes its readers on, since its input is the better one to store. */
static bool widens(const graph *g, const term *t) {
  return t->op->kind == TERM_CAST && dtype_is_narrow_float(g->terms[t->inputs[0]].op->dtype) &&
         t->op->dtype == CW_FLOAT32;
}

static void pass_demand_to_input(chooser *c, int at, int which) {
  const graph *g = c->p->g;
  const term *t = &g->terms[at];
  const demand *own = &c->demands[at];
  demand *input = &c->demands[t->inputs[which]];
  bool views = is_view(t->op->kind);
  bool stored = c->p->stored[at];
  bool streams = t->op->kind == TERM_MATMUL &&
                 streamed_operand((const matmul_shape *)t->op->attributes) == which;
  input->heavy |= (is_heavy(t->op->kind) && !streams) || (views && !stored && own->heavy);
  input->streamed |= streams || (views && !stored && own->streamed);
  if (is_fusable(t->op->kind) && !keeps_positions(g, at)) {
    double growth = (double)t->op->count / (double)g->terms[t->inputs[which]].op->count;
    add_reader(input, at, (stored ? 1 : own->times) * growth);
  } else if (stored || (!views && !widens(g, t) && is_contested(own))) {
    add_reader(input, at, 1);
  } else {
    double listed = 0;
    for (int i = 0; i < own->count; i++) {
      add_reader(input, own->readers[i].term, own->readers[i].times);
      listed += own->readers[i].times;
    }
    input->times += own->times - listed;
  }
}

static void find_demands(chooser *c) {
  const graph *g = c->p->g;
  for (int at = g->count - 1; at >= 0; at--) {
    const term *t = &g->terms[at];
    c->p->stored[at] |= g->roles[at].wanted || g->roles[at].ends_piece || attention_of(c->p, at) ||
                        !(is_fusable(t->op->kind) || is_operand(t->op->kind));
    if (is_swept(c->p, at)) c->p->stored[at] = false;
    if (is_write(t->op->kind) || t->op->kind == TERM_REINTERPRET || t->op->kind == TERM_READ)
      c->p->stored[t->inputs[0]] = true;
    for (int i = 0; i < t->op->input_count; i++) pass_demand_to_input(c, at, i);
  }
}

static void add_footprint(footprint *sum, const footprint *part) {
  sum->ops += part->ops;
  sum->cost += part->cost;
  sum->sources += part->sources;
  sum->bytes += part->bytes;
  sum->irregular |= part->irregular;
  sum->wide |= part->wide;
}

/* Leaves room for the last work-group's positions past the end. */
static bool is_wide(const operation *op) { return op->count > INT32_MAX - (1 << 24); }

/* Adds up a term's own work and its inputs'. `producer` is set to a stored term that is read at the
 * same position, and that only `start` reads. */
static void measure_from(chooser *c, int start, int at, footprint *sum, int *producer) {
  const planner *p = c->p;
  const term *t = &p->g->terms[at];
  term_kind kind = t->op->kind;
  bool bounded = kind == TERM_PAD || kind == TERM_GATHER;
  int cost = kind == TERM_ELEMENTWISE ? op_table[t->op->code].cost
             : bounded                ? 6
                                      : kind == TERM_CAST;
  add_footprint(sum,
                &(footprint){.ops = 1, .cost = cost, .irregular = bounded, .wide = is_wide(t->op)});
  for (int i = 0; i < t->op->input_count; i++) {
    int input = t->inputs[i];
    if (c->visited[input] == c->visit) continue;
    c->visited[input] = c->visit;
    const operation *op = p->g->terms[input].op;
    const demand *d = &c->demands[input];
    if (p->stored[input]) {
      add_footprint(sum,
                    &(footprint){.sources = 1, .bytes = (double)bytes_of(op), .wide = is_wide(op)});
      if (keeps_positions(p->g, at) && d->count == 1 && d->readers[0].term == start)
        *producer = input;
    } else if (keeps_positions(p->g, at) && keeps_positions(p->g, input)) {
      measure_from(c, start, input, sum, producer);
    } else {
      add_footprint(sum, &p->footprints[input]);
    }
  }
}

static int measure(chooser *c, int at) {
  const graph *g = c->p->g;
  const term *t = &g->terms[at];
  footprint *result = &c->p->footprints[at];
  int producer = -1;
  *result = (footprint){0};
  c->visit++;
  measure_from(c, at, at, result, &producer);
  if (is_view(t->op->kind) || t->op->kind == TERM_GATHER) {
    result->bytes *= fmin(1, (double)t->op->count / (double)g->terms[t->inputs[0]].op->count);
  }
  return producer;
}

/* Stores inputs, the largest expression first, until the term fits a kernel. */
static int measure_within_limits(chooser *c, int at) {
  planner *p = c->p;
  const term *t = &p->g->terms[at];
  for (;;) {
    int producer = measure(c, at);
    const footprint *f = &p->footprints[at];
    if (f->ops <= allowed(p, MOST_OPS) && f->sources <= allowed(p, MOST_SOURCES)) return producer;
    int largest = -1;
    for (int i = 0; i < t->op->input_count; i++) {
      int input = t->inputs[i];
      /* Storing a broadcast would store every repeat. */
      while (!p->stored[input] && is_view(p->g->terms[input].op->kind) &&
             p->g->terms[input].op->count > p->g->terms[p->g->terms[input].inputs[0]].op->count) {
        input = p->g->terms[input].inputs[0];
      }
      if (p->stored[input] || p->footprints[input].ops < 2) continue;
      if (largest < 0 || p->footprints[input].ops > p->footprints[largest].ops) largest = input;
    }
    if (largest < 0) return producer;
    p->stored[largest] = true;
    for (int i = 0; i < t->op->input_count; i++) measure(c, t->inputs[i]);
  }
}

/* Store or recompute. */
static bool is_better_stored(const chooser *c, int at, int producer) {
  const graph *g = c->p->g;
  const operation *op = g->terms[at].op;
  const demand *d = &c->demands[at];
  const footprint *f = &c->p->footprints[at];
  if (op->kind == TERM_SCALAR) return false;
  if (is_view(op->kind)) {
    /* Heavy kernels load along the last axis. */
    int64_t stride = op->attributes[op->rank];
    return d->heavy && op->rank > 0 && stride != 0 && stride != 1;
  }
  if (!c->p->options->fusion) return true;
  if (!is_contested(d)) return false;
  if (f->cost > (d->heavy ? PROLOGUE_COST : RECOMPUTED_COST)) return true;
  if (d->heavy && (f->irregular || f->sources > PROLOGUE_SOURCES)) return true;
  if (d->streamed && f->sources > STREAMED_SOURCES) return true;
  if (f->sources == 0 || (d->streamed && !d->heavy && d->times <= 1.001)) return false;
  if (d->times > MOST_RECOMPUTATIONS) {
    /* A turn's slice of a mask is not worth a launch. */
    return !c->p->has_loop || d->heavy || f->sources > 1 || f->cost > PROLOGUE_COST;
  }
  /* Its sources' size against its own; small ones, such as a scale for each channel, are free. */
  double weight = fmax(1, f->bytes / (double)bytes_of(op) - 0.25);
  if (weight == 1 && producer >= 0 && !g->roles[producer].wanted &&
      g->terms[producer].op->kind != TERM_STORED &&
      bytes_of(op) <= bytes_of(g->terms[producer].op)) {
    return true; /* in its producer's place, at no cost */
  }
  if (d->heavy) return weight > 1;
  /* Recomputing reads the sources each time; storing reads them once, writes, and reads itself. */
  return d->times * (weight + 0.25) > weight + 1 + d->times + 0.5 && weight > 1;
}

static bool reaches(chooser *c, int at, int target) {
  if (at == target) return true;
  if (c->p->stored[at] || c->visited[at] == c->visit) return false;
  c->visited[at] = c->visit;
  const term *t = &c->p->g->terms[at];
  for (int i = 0; i < t->op->input_count; i++) {
    if (reaches(c, t->inputs[i], target)) return true;
  }
  return false;
}

/* A write happens in place, so what it takes from its own base must be set aside first. */
static void separate_from_base(chooser *c, const term *write) {
  for (int i = 1; i < write->op->input_count; i++) {
    c->visit++;
    if (reaches(c, write->inputs[i], write->inputs[0])) c->p->stored[write->inputs[i]] = true;
  }
}

cw_status choose_stored(planner *p) {
  size_t count = (size_t)p->g->count;
  chooser c = {p, ARENA_ARRAY(&p->memory, demand, count), ARENA_ARRAY(&p->memory, int, count), 0};
  p->footprints = ARENA_ARRAY(&p->memory, footprint, count);
  if (p->memory.failed) return fail_host_memory();
  find_demands(&c);
  for (int at = 0; at < p->g->count; at++) {
    const term *t = &p->g->terms[at];
    if (is_foreign(t->op->kind)) continue;
    if (is_swept(p, at) || attention_of(p, at)) {
      measure(&c, at);
      continue;
    }
    if (is_write(t->op->kind)) separate_from_base(&c, t);
    int producer = measure_within_limits(&c, at);
    p->stored[at] = p->stored[at] || is_better_stored(&c, at, producer);
  }
  return CW_OK;
}

/* Orders the jobs to keep memory low, and gives each stored term a slot: its base's or its
 * variable's own when this job is the last to read that, and otherwise a new one. */
#include <stdlib.h>

#include "engine/plan/planner.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

/* Looking at only the latest ready jobs keeps very wide graphs linear. */
enum { MOST_CANDIDATES = 256 };
enum { TINY_COUNT = 4 };
/* Working in place takes another program, which a temporary of this size is worth. */
enum { LARGE_BYTES = 64 << 20 };

typedef struct {
  planner *p;
  plan *out;
  int *readers_left;           /* for each term */
  int *waiting_for;            /* for each group, its sources that are not made yet */
  int *first_reader, *readers; /* for each term, the groups that read it */
  int *ready;
  int ready_count;
  int *ready_since;   /* for each group, the number of jobs before it could run */
  bool *is_on_demand; /* for each group: it runs only when a reader is about to */
} scheduler;

static bool needs_slot(const scheduler *s, int member) {
  return s->p->g->roles[member].wanted || s->first_reader[member + 1] > s->first_reader[member];
}

/* The term whose memory the member could take over, or -1. */
static int overwritten_by(const planner *p, const group *job_group, int member) {
  const graph *g = p->g;
  const term *t = &g->terms[member];
  int target = is_write(t->op->kind) ? t->inputs[0] : g->roles[member].previous;
  if (target < 0 || g->roles[target].wanted) return -1;
  if (g->terms[target].op->kind == TERM_STORED && !g->roles[target].expiring) return -1;
  if (is_write(t->op->kind)) {
    for (int i = 1; i < t->op->input_count; i++) {
      if (t->inputs[i] == target) return -1;
    }
    return target;
  }
  for (int i = 0; i < job_group->source_count; i++) {
    if (job_group->sources[i].term == target) return job_group->sources[i].aligned ? target : -1;
  }
  return -1;
}

typedef struct {
  bool premature; /* other jobs still need what it could overwrite */
  bool is_tiny;   /* elementwise work on a few integers, such as the seed of a dropout layer */
  double gain;    /* bytes freed, counting a share of what others also read, less bytes taken */
} merit;

static merit merit_of(const scheduler *s, int number) {
  const graph *g = s->p->g;
  const group *candidate = &s->p->groups[number];
  merit result = {.is_tiny = !s->p->has_loop};
  for (int i = 0; i < candidate->source_count; i++) {
    int read = candidate->sources[i].term;
    if (g->terms[read].op->kind == TERM_STORED || g->roles[read].wanted) continue;
    result.gain += (double)bytes_of(g->terms[read].op) / s->readers_left[read];
  }
  for (int i = 0; i < candidate->member_count; i++) {
    int member = candidate->members[i];
    int target = overwritten_by(s->p, candidate, member);
    const operation *op = g->terms[member].op;
    result.is_tiny &=
        is_fusable(op->kind) && dtype_is_integer(op->dtype) && op->count <= TINY_COUNT;
    result.premature |= target >= 0 && s->readers_left[target] > 1;
    /* Results are reserved before the first launch, whenever they are made. */
    if (needs_slot(s, member) && !g->roles[member].wanted)
      result.gain -= (double)bytes_of(g->terms[member].op);
  }
  return result;
}

/* Tiny jobs go first and in waves, so that those of one program meet and can share launches. Then
 * comes the job that frees most; if none frees any, the one that the graph's order needs first. */
static bool goes_before(const scheduler *s, int one, merit own, int other, merit rival) {
  if (own.premature != rival.premature) return rival.premature;
  if (own.is_tiny != rival.is_tiny) return own.is_tiny;
  if (own.is_tiny && s->ready_since[one] != s->ready_since[other])
    return s->ready_since[one] < s->ready_since[other];
  bool by_gain = (own.gain > 0 || rival.gain > 0) && own.gain != rival.gain;
  return by_gain ? own.gain > rival.gain : one < other;
}

static int take_best(scheduler *s) {
  int best = s->ready_count - 1;
  merit leader = merit_of(s, s->ready[best]);
  for (int i = best - 1; i >= 0 && i >= s->ready_count - MOST_CANDIDATES; i--) {
    merit m = merit_of(s, s->ready[i]);
    if (goes_before(s, s->ready[i], m, s->ready[best], leader)) {
      best = i;
      leader = m;
    }
  }
  int number = s->ready[best];
  s->ready[best] = s->ready[--s->ready_count];
  return number;
}

/* The best job, or else what is to be made for it first. */
static int take_next(scheduler *s) {
  int number = take_best(s);
  const group *best = &s->p->groups[number];
  for (int i = 0; i < best->source_count; i++) {
    int read = best->sources[i].term, maker = s->p->group_of[read];
    if (maker < 0 || s->p->job_of[read] >= 0) continue;
    s->ready[s->ready_count++] = number;
    return maker;
  }
  return number;
}

static cw_status add_slot(scheduler *s, int at, int job_number) {
  const operation *op = s->p->g->terms[at].op;
  int number = launch_list_add_slot(&s->out->list, bytes_of(op), job_number);
  if (number < 0) return CW_ERROR_MEMORY;
  s->p->slot_of[at] = number;
  s->out->placements[number] =
      (placement){.input = op->kind == TERM_STORED ? at : -1, .output = -1, .first_write = -1};
  return CW_OK;
}

/* Whether the job has read a position for the last time when it stores the member there. That holds
 * in elementwise work, and along the rows in a row kernel's last stage. */
static bool is_stored_last(const planner *p, const group *job_group, int member) {
  const term *terms = p->g->terms;
  int stage = p->stage_of[member];
  for (int i = 0; i < job_group->member_count; i++) {
    const operation *op = terms[job_group->members[i]].op;
    bool is_of_rows = op->kind == TERM_REDUCE && stage > 0 && op->count < terms[member].op->count;
    if (!(is_fusable(op->kind) || is_of_rows) || p->stage_of[job_group->members[i]] > stage)
      return false;
  }
  return true;
}

/* What the job is the last to read, and the member could overwrite. */
static int spent_source(const scheduler *s, const group *job_group, int member) {
  const graph *g = s->p->g;
  const operation *made = g->terms[member].op;
  bool saves_memory = s->p->options->saves_memory;
  bool is_worthwhile = saves_memory || (!g->roles[member].wanted && bytes_of(made) >= LARGE_BYTES);
  if (!is_worthwhile || g->roles[member].is_repeat || !is_stored_last(s->p, job_group, member))
    return -1;
  for (int i = 0; i < job_group->source_count; i++) {
    int read = job_group->sources[i].term;
    const term_role *role = &g->roles[read];
    const operation *op = g->terms[read].op;
    if (job_group->sources[i].aligned && s->readers_left[read] == 0 && !role->wanted &&
        !role->is_fallback && (op->kind != TERM_STORED || (saves_memory && role->expiring)) &&
        op->count == made->count && bytes_of(op) == bytes_of(made)) {
      return read;
    }
  }
  return -1;
}

static cw_status place_member(scheduler *s, const group *job_group, int member, int job_number) {
  planner *p = s->p;
  int target = overwritten_by(p, job_group, member);
  if (target < 0) target = spent_source(s, job_group, member);
  if (p->g->terms[member].op->kind == TERM_RESULT) {
    p->slot_of[member] = p->slot_of[p->g->terms[member].inputs[0]];
  } else if (target >= 0 && s->readers_left[target] == 0) {
    p->slot_of[member] = p->slot_of[target];
    s->readers_left[target] = -1; /* taken */
  } else {
    TRY(add_slot(s, member, job_number));
  }
  placement *where = &s->out->placements[p->slot_of[member]];
  if (where->first_write < 0) where->first_write = job_number;
  where->last_write = job_number;
  if (p->g->roles[member].wanted) where->output = member;
  if (s->is_on_demand[p->group_of[member]]) return CW_OK;
  for (int i = s->first_reader[member]; i < s->first_reader[member + 1]; i++) {
    s->ready_since[s->readers[i]] = job_number + 1;
    if (--s->waiting_for[s->readers[i]] == 0) s->ready[s->ready_count++] = s->readers[i];
  }
  return CW_OK;
}

static cw_status run_next(scheduler *s, int job_number) {
  planner *p = s->p;
  p->schedule[job_number] = take_next(s);
  const group *next = &p->groups[p->schedule[job_number]];
  for (int i = 0; i < next->source_count; i++) {
    s->readers_left[next->sources[i].term]--;
    s->out->list.slots[p->slot_of[next->sources[i].term]].last = job_number;
  }
  for (int i = 0; i < next->member_count; i++) {
    p->job_of[next->members[i]] = job_number;
    const operation *op = p->g->terms[next->members[i]].op;
    if (needs_slot(s, next->members[i]) || is_part(op) || op->kind == TERM_WRITTEN)
      TRY(place_member(s, next, next->members[i], job_number));
  }
  return CW_OK;
}

/* A foreign kernel's new memory depends on nothing, so a chain's would all be taken at the start.
 */
static void find_jobs_on_demand(scheduler *s) {
  const planner *p = s->p;
  for (const group *one = p->groups; one < p->groups + p->group_count; one++) {
    if (!is_foreign(p->g->terms[one->members[0]].op->kind)) continue;
    for (int i = 0; i < one->source_count; i++) {
      int maker = p->group_of[one->sources[i].term];
      if (maker >= 0 && p->groups[maker].source_count == 0) s->is_on_demand[maker] = true;
    }
  }
}

static cw_status list_readers(scheduler *s) {
  planner *p = s->p;
  for (int i = 0; i < p->group_count; i++) {
    for (int j = 0; j < p->groups[i].source_count; j++)
      s->first_reader[p->groups[i].sources[j].term + 1]++;
  }
  for (int at = 0; at < p->g->count; at++) s->first_reader[at + 1] += s->first_reader[at];
  s->readers = ARENA_ARRAY(&p->memory, int, (size_t)s->first_reader[p->g->count]);
  if (!s->readers) return fail_host_memory();
  for (int i = p->group_count - 1; i >= 0; i--) {
    for (int j = 0; j < p->groups[i].source_count; j++) {
      int read = p->groups[i].sources[j].term;
      s->readers[s->first_reader[read] + s->readers_left[read]++] = i;
      s->waiting_for[i] += p->group_of[read] >= 0 && !s->is_on_demand[p->group_of[read]];
    }
    if (s->waiting_for[i] == 0 && !s->is_on_demand[i]) s->ready[s->ready_count++] = i;
  }
  return CW_OK;
}

cw_status schedule_groups(planner *p, plan *out) {
  size_t count = (size_t)p->g->count;
  scheduler s = {.p = p,
                 .out = out,
                 .readers_left = ARENA_ARRAY(&p->memory, int, count),
                 .first_reader = ARENA_ARRAY(&p->memory, int, count + 1),
                 .waiting_for = ARENA_ARRAY(&p->memory, int, (size_t)p->group_count),
                 .ready = ARENA_ARRAY(&p->memory, int, (size_t)p->group_count),
                 .ready_since = ARENA_ARRAY(&p->memory, int, (size_t)p->group_count),
                 .is_on_demand = ARENA_ARRAY(&p->memory, bool, (size_t)p->group_count)};
  p->schedule = ARENA_ARRAY(&p->memory, int, (size_t)p->group_count);
  p->slot_of = ARENA_ARRAY(&p->memory, int, count);
  p->job_of = ARENA_ARRAY(&p->memory, int, count);
  out->placements = calloc(count, sizeof *out->placements);
  if (p->memory.failed || !out->placements) return fail_host_memory();
  find_jobs_on_demand(&s);
  TRY(list_readers(&s));
  for (int at = 0; at < p->g->count; at++) {
    p->slot_of[at] = p->job_of[at] = -1;
    if (p->g->terms[at].op->kind == TERM_STORED) TRY(add_slot(&s, at, 0));
  }
  for (int job_number = 0; job_number < p->group_count; job_number++) TRY(run_next(&s, job_number));
  return CW_OK;
}

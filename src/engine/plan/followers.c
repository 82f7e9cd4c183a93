/* Pairs a product with a later job that reduces its result, and whose first pass the product's
 * kernel could do: see kernels/fused/totals.h. */
#include "engine/plan/planner.h"
#include "support/error.h"
#include "support/numbers.h"

/* A heavy kernel unrolls its epilogue many times. */
enum { MOST_OPS = 32, MOST_COST = 36, MOST_SOURCES = 10 };

/* The latest of the other jobs that make what goes into this term; -1 if it reads only inputs. */
static int latest_maker(const planner *p, int number, int at, int *visited) {
  if (p->stored[at] && p->job_of[at] != number) return p->job_of[at];
  if (visited[at] == number + 1) return -1;
  visited[at] = number + 1;
  const term *t = &p->g->terms[at];
  int latest = -1;
  for (int i = 0; i < t->op->input_count; i++)
    latest = (int)larger(latest, latest_maker(p, number, t->inputs[i], visited));
  return latest;
}

/* Its first pass must be small, and store nothing. */
static bool is_light(const planner *p, const job *reduction) {
  int64_t results = job_anchor(reduction)->op->count;
  footprint sum = {0};
  for (int i = 0; i < reduction->member_count; i++) {
    int member = reduction->members[i];
    const operation *op = p->g->terms[member].op;
    const footprint *f = &p->footprints[member];
    if (op->count == results && op->kind != TERM_REDUCE) continue;
    if (f->irregular || (op->count != results && p->slot_of[member] >= 0)) return false;
    sum.ops += f->ops;
    sum.cost += f->cost;
    sum.sources += f->sources;
  }
  return sum.ops <= allowed(p, MOST_OPS) && sum.cost <= MOST_COST &&
         sum.sources <= allowed(p, MOST_SOURCES);
}

/* The job after which all that the first pass reads is there, if it reads that one's results only
 * at its own positions; or -1. */
static int leader_of(const planner *p, const job *reduction, int *visited) {
  int leader = -1;
  for (int i = 0; i < reduction->member_count; i++) {
    int member = reduction->members[i];
    if (p->g->terms[member].op->kind == TERM_REDUCE)
      leader = (int)larger(leader, latest_maker(p, reduction->number, member, visited));
  }
  const group *made = &p->groups[p->schedule[reduction->number]];
  for (const source *s = made->sources; s < made->sources + made->source_count; s++) {
    if (p->job_of[s->term] == leader && !s->aligned) return -1;
  }
  return leader;
}

cw_status find_followers(planner *p) {
  int *visited = ARENA_ARRAY(&p->memory, int, (size_t)p->g->count);
  if (!visited) return fail_host_memory();
  for (job *work = p->jobs; p->options->fusion && work < p->jobs + p->group_count; work++) {
    const term *anchor = job_anchor(work);
    if (anchor->op->kind != TERM_REDUCE || work->attention || work->stage_count > 1 ||
        !is_light(p, work))
      continue;
    int number = leader_of(p, work, visited);
    if (number < 0 || p->jobs[number].attention || p->jobs[number].follower ||
        p->jobs[number].slack)
      continue;
    const operation *result = job_anchor(&p->jobs[number])->op;
    if (is_heavy(result->kind) && result->count == p->g->terms[anchor->inputs[0]].op->count)
      p->jobs[number].follower = work;
  }
  return CW_OK;
}

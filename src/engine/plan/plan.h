/* A plan: the launches that compute a graph, and where each of their buffers lies. It holds no
 * value and no memory, so it runs again on any graph with the same key. */
#ifndef CW_ENGINE_PLAN_PLAN_H
#define CW_ENGINE_PLAN_PLAN_H

#include "engine/plan/graph.h"
#include "engine/verdicts.h"
#include "kernels/fused/job.h"

typedef struct {
  int input;                   /* the stored term whose block this is, or -1 */
  int output;                  /* the term that ends up with the block, or -1 */
  int first_write, last_write; /* jobs; the first is -1 if none writes it */
  int workspace;               /* for a slot that is neither input nor output */
  int64_t offset;
} placement;

/* Where and when a term is made; -1 if it is never in memory, or if no job makes it. */
typedef struct {
  int slot, job;
} origin;

typedef struct plan {
  launch_list list;
  int job_count;         /* those that share a launch all take the number of one of them */
  placement *placements; /* for each slot */
  origin *origins;       /* for each term */
  int64_t *workspace_bytes;
  size_t workspace_count;
  driver_program **programs; /* those that it has generated */
  size_t program_count;
  int64_t *key;
  size_t key_length, host_bytes;
  uint64_t hash;
  struct plan *low_memory; /* what has run instead when this did not fit; it has no key */
  int64_t in_use_when_refused;
} plan;

typedef struct {
  cw_device *device;
  verdicts *trusted;
  bool fusion;
  bool saves_memory; /* small results too may overwrite what they are the last to read */
} planner_options;

/* The graph's families must have their verdicts. */
cw_status plan_new(const graph *g, const planner_options *options, plan **result);
void plan_release(plan *p);

typedef struct {
  double launch_seconds; /* if not 0, a limit on waiting for the launches alone */
  bool is_alone;         /* nothing is computed but its target */
  bool is_incidental;    /* nobody asked for its values, so only a lost step is reported */
  bool did_not_fit;      /* set when the device has no memory for the plan */
  double retry_seconds;  /* if not 0, try again when a build has ended, or after this long */
} attempt;

/* Nothing waits for a compiler under the engine's lock. It gives up, having changed nothing. */
static inline cw_status attempt_later(attempt *trying, double seconds) {
  trying->retry_seconds = seconds;
  return CW_ERROR_TIMEOUT;
}

/* It launches only once it has its memory and its programs. Wanted nodes become stored. */
cw_status plan_run(const plan *p, const graph *g, cw_device *device, attempt *trying);
/* The same, but it goes on to plans that take less memory for more work. */
cw_status plan_run_within_memory(plan *p, const graph *g, const planner_options *options,
                                 attempt *trying);

enum { MOST_CACHED_PLANS = 512 };

typedef struct {
  plan *plans[MOST_CACHED_PLANS]; /* the latest used first */
  int count;
  size_t bytes;
} plan_cache;

bool plan_cache_has(const plan_cache *cache, const graph *g);
/* The plan lasts until the next call. */
cw_status plan_cache_get(plan_cache *cache, const graph *g, const planner_options *options,
                         plan **result);
void plan_cache_clear(plan_cache *cache);

#endif

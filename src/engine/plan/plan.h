/* A plan: the launches that compute a graph, and where each of their buffers lies. It holds no
 * value and no memory, so it runs again on any graph with the same key. */
#ifndef CW_ENGINE_PLAN_PLAN_H
#define CW_ENGINE_PLAN_PLAN_H

#include "engine/plan/graph.h"
#include "kernels/fused/job.h"

typedef struct {
  int input;                   /* the stored term whose block this is, or -1 */
  int output;                  /* the term that ends up with the block, or -1 */
  int first_write, last_write; /* jobs; the first is -1 if none writes it */
  int workspace;               /* for a slot that is neither input nor output */
  int64_t offset;
} placement;

typedef struct {
  launch_list list;
  placement *placements; /* for each slot */
  int64_t *workspace_bytes;
  size_t workspace_count;
  driver_program **programs; /* for each launch */
  int64_t *key;
  size_t key_length;
  uint64_t hash;
} plan;

typedef struct {
  cw_device *device;
  const profile *tuning;
  bool fusion;
} planner_options;

cw_status plan_new(const graph *g, const planner_options *options, plan **result);
void plan_release(plan *p);
/* Builds its programs and reserves its memory, and only then launches. Wanted nodes become stored.
 */
cw_status plan_run(const plan *p, const graph *g, cw_device *device);

enum { MOST_CACHED_PLANS = 512 };

typedef struct {
  plan *plans[MOST_CACHED_PLANS]; /* the latest used first */
  int count;
  size_t key_words;
} plan_cache;

/* The plan lasts until the next call. */
cw_status plan_cache_get(plan_cache *cache, const graph *g, const planner_options *options,
                         const plan **result);
void plan_cache_clear(plan_cache *cache);

#endif

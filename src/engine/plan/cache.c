/* Keeps the plans that were used last, bounded in number and in size. */
#include <stdlib.h>
#include <string.h>

#include "engine/plan/plan.h"
#include "support/error.h"

/* About 40 training steps of a large model. */
enum { MOST_KEY_WORDS = 1 << 22 };

static bool matches(const plan *p, const graph *g) {
  return p->hash == g->hash && p->key_length == g->key_length &&
         memcmp(p->key, g->key, sizeof *g->key * g->key_length) == 0;
}

static void drop_oldest(plan_cache *cache) {
  plan *oldest = cache->plans[--cache->count];
  cache->key_words -= oldest->key_length;
  plan_release(oldest);
}

cw_status plan_cache_get(plan_cache *cache, const graph *g, const planner_options *options,
                         plan **result) {
  int at = 0;
  while (at < cache->count && !matches(cache->plans[at], g)) at++;
  if (at == cache->count) {
    plan *made = NULL;
    TRY(plan_new(g, options, &made));
    made->key = malloc(sizeof *g->key * g->key_length);
    if (!made->key) {
      plan_release(made);
      return fail_host_memory();
    }
    memcpy(made->key, g->key, sizeof *g->key * g->key_length);
    made->key_length = g->key_length;
    made->hash = g->hash;
    while (cache->count == MOST_CACHED_PLANS || cache->key_words > MOST_KEY_WORDS)
      drop_oldest(cache);
    at = cache->count++;
    cache->plans[at] = made;
    cache->key_words += made->key_length;
  }
  plan *found = cache->plans[at];
  memmove(cache->plans + 1, cache->plans, sizeof(plan *) * (size_t)at);
  *result = cache->plans[0] = found;
  return CW_OK;
}

void plan_cache_clear(plan_cache *cache) {
  while (cache->count > 0) drop_oldest(cache);
}

/* Each device's caches of what transforms keep. A plan is made without the lock, since that may
 * wait for the compiler, and is counted, so that it may leave a cache while it is in use. */
#include <stdlib.h>

#include "engine/node.h"
#include "ops/fourier/fourier.h"
#include "support/error.h"
#include "support/platform/platform.h"

typedef struct {
  cw_fft_cache figures;
  fourier_plan *newest;
} cache;

/* Tables of roots are small and cheap, so they are kept apart and push out no costlier plan. */
typedef struct device_caches {
  const cw_device *device;
  cache plans, tables;
  struct device_caches *next;
} device_caches;

static device_caches *all_caches;
static mutex lock;

/* Takes the lock, unless it fails. */
static device_caches *lock_caches(const cw_device *device) {
  if (!device) return fail_on_null("the device"), NULL;
  mutex_lock(&lock);
  device_caches *found = all_caches;
  while (found && found->device != device) found = found->next;
  if (found) return found;
  if (!(found = malloc(sizeof *found))) {
    mutex_unlock(&lock);
    return fail_host_memory(), NULL;
  }
  *found = (device_caches){device,
                           {.figures = {.most_plans = 16, .most_bytes = 1 << 28}},
                           {.figures = {.most_plans = 32, .most_bytes = -1}},
                           all_caches};
  return all_caches = found;
}

static void let_go(fourier_plan *plan) {
  if (--plan->references > 0) return;
  cw_cell_release(plan->roots);
  cw_cell_release(plan->filter);
  if (plan->vkfft) vkfft_calls->release(plan->vkfft);
  free(plan);
}

void fourier_plan_release(fourier_plan *plan) {
  if (!plan) return;
  mutex_lock(&lock);
  let_go(plan);
  mutex_unlock(&lock);
}

static bool passes(int64_t amount, int64_t limit) { return limit >= 0 && amount > limit; }

static void trim(cache *self, int64_t most_plans) {
  cw_fft_cache *figures = &self->figures;
  while (self->newest &&
         (passes(figures->plans, most_plans) || passes(figures->bytes, figures->most_bytes))) {
    fourier_plan **oldest = &self->newest;
    while ((*oldest)->older) oldest = &(*oldest)->older;
    figures->plans--;
    figures->bytes -= (*oldest)->described.bytes;
    let_go(*oldest);
    *oldest = NULL;
  }
}

static fourier_plan **place_of(cache *self, cw_fft_method method, const cw_fft_shape *wanted) {
  fourier_plan **place = &self->newest;
  for (; *place; place = &(*place)->older) {
    const cw_fft_shape *shape = &(*place)->described.shape;
    if ((*place)->described.method == method && shape->outer == wanted->outer &&
        shape->length == wanted->length && shape->inner == wanted->inner &&
        shape->dtype == wanted->dtype && shape->is_inverse == wanted->is_inverse) {
      break;
    }
  }
  return place;
}

static void put_first(cache *self, fourier_plan *plan) {
  plan->references++;
  plan->older = self->newest;
  self->newest = plan;
}

fourier_plan *fourier_plan_get(cw_device *device, cw_fft_method method, cw_fft_shape shape,
                               plan_maker *make) {
  device_caches *caches = lock_caches(device);
  if (!caches) return NULL;
  cache *self = method == CW_FFT_STOCKHAM ? &caches->tables : &caches->plans;
  fourier_plan **place = place_of(self, method, &shape), *plan = *place;
  ++*(plan ? &self->figures.hits : &self->figures.misses);
  if (plan) {
    *place = plan->older;
    put_first(self, plan);
  }
  mutex_unlock(&lock);
  if (plan) return plan;

  if (!(plan = malloc(sizeof *plan))) return fail_host_memory(), NULL;
  *plan = (fourier_plan){{.method = method, .shape = shape}, .references = 1};
  /* A plan is no part of a step that is being prepared, but a constant to it. */
  uint64_t step = nodes_step();
  nodes_belong_to(0);
  size_t scope = cw_scope_open();
  cw_status status = make(device, plan);
  cw_scope_close(scope);
  nodes_belong_to(step);
  if (status != CW_OK) return fourier_plan_release(plan), NULL;
  mutex_lock(&lock);
  if (!passes(plan->described.bytes, self->figures.most_bytes) &&
      !*place_of(self, method, &shape)) {
    put_first(self, plan);
    self->figures.plans++;
    self->figures.bytes += plan->described.bytes;
    trim(self, self->figures.most_plans);
  }
  mutex_unlock(&lock);
  return plan;
}

cw_status cw_fft_cache_read(cw_device *device, cw_fft_cache *figures, cw_fft_plan *plans,
                            int64_t capacity) {
  if (!figures || (capacity > 0 && !plans)) return fail(CW_ERROR_ARGUMENT, "a result has no place");
  device_caches *caches = lock_caches(device);
  if (!caches) return cw_last_status();
  *figures = caches->plans.figures;
  for (const fourier_plan *plan = caches->plans.newest; plan && capacity-- > 0; plan = plan->older)
    *plans++ = plan->described;
  mutex_unlock(&lock);
  return CW_OK;
}

cw_status cw_fft_cache_limit(cw_device *device, int64_t most_plans, int64_t most_bytes) {
  if (most_plans < -1 || most_bytes < -1)
    return fail(CW_ERROR_ARGUMENT, "a limit of the plan cache must be 0 or more, or -1 for none");
  device_caches *caches = lock_caches(device);
  if (!caches) return cw_last_status();
  caches->plans.figures.most_plans = most_plans;
  caches->plans.figures.most_bytes = most_bytes;
  trim(&caches->plans, most_plans);
  mutex_unlock(&lock);
  return CW_OK;
}

cw_status cw_fft_cache_clear(cw_device *device) {
  device_caches *caches = lock_caches(device);
  if (!caches) return cw_last_status();
  trim(&caches->plans, 0);
  trim(&caches->tables, 0);
  caches->plans.figures.hits = caches->plans.figures.misses = 0;
  mutex_unlock(&lock);
  return CW_OK;
}

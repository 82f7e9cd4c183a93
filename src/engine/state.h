/* What the engine keeps for each device. Needs the engine's lock. */
#ifndef CW_ENGINE_STATE_H
#define CW_ENGINE_STATE_H

#include "engine/faults.h"
#include "engine/moving_views.h"
#include "engine/plan/plan.h"
#include "support/platform/platform.h"

typedef struct {
  cw_device *device;
  profile *tuning;
  verdicts trusted;
  bool fusion;
  plan_cache plans;
  view_history views;
  requirements required;
  struct step_run *waiting; /* of a prepared step, until the next flush */
  uintptr_t waiter;         /* whose flush is waiting for the compiler, if `has_waiter` */
  bool has_waiter;
  size_t left_pending;  /* nodes that the last flush did not compute */
  uint64_t left_in_use; /* bytes, after it */
  uint64_t bytes_taken; /* by reserve_block and by launches that started alone, since then */
  int launches_pending; /* those that did not */
} engine_state;

/* Reads the settings on first use. NULL if they are bad. */
engine_state *state_of(cw_device *device);

#endif

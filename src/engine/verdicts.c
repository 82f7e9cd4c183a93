/* Runs the checkers, several at a time, and caches what they find. A driver that crashes in a
 * kernel takes only the checker with it. */
#include "engine/verdicts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver/cache.h"
#include "driver/probing.h"
#include "engine/state.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/platform/platform.h"
#include "support/progress.h"
#include "support/settings.h"

cw_status verdicts_init(verdicts *all, cw_device *device, const profile *tuning) {
  bool checks = true;
  TRY(setting_switch("CLEARWING_CHECKS", &checks));
  *all = (verdicts){.device = device, .tuning = tuning};
  for (int i = 0; i < FAMILY_COUNT; i++) all->of[i].is_settled = !checks;
  return CW_OK;
}

const profile *verdicts_profile(const verdicts *all, family which) {
  return all->of[which].tuning ? all->of[which].tuning : all->tuning;
}

/* The checker's own file stands for the kernels' sources. */
static text key_of(const verdicts *all, family which) {
  text key = {0};
  text_print(&key, "verdict\n%s\n%" PRIx64 " %" PRIx64 " %" PRIx64 "\n", family_name(which),
             child_program_stamp(), probing_variables(), profile_hash(all->tuning));
  driver_identify(all->device, &key);
  return key;
}

static cw_status settle(const verdicts *all, verdict *v) {
  if (v->variant > 0 && !v->tuning) {
    TRY(profile_copy(all->tuning, &v->tuning));
    TRY(variant_apply(v->tuning, v->variant));
  }
  v->is_settled = true;
  return CW_OK;
}

static cw_status recall(verdicts *all, family which) {
  text key = key_of(all, which);
  size_t bytes = 0;
  verdict *stored = key.failed ? NULL : cache_read(key.data, &bytes);
  text_release(&key);
  const bool is_known = stored && bytes == sizeof *stored;
  if (is_known) all->of[which] = *stored;
  free(stored);
  return is_known ? settle(all, &all->of[which]) : CW_OK;
}

/* That no variant is right is not cached: the card may only have been unwell. */
static void remember(const verdicts *all, family which) {
  text key = key_of(all, which);
  if (!key.failed) cache_write(key.data, &all->of[which], sizeof all->of[which]);
  text_release(&key);
}

/* A check that cannot be made, for lack of memory or of a second context, says nothing against the
 * variant. */
static cw_status conclude(verdicts *all, family which, char finding, const char *reason) {
  verdict *v = &all->of[which];
  if (!v->problem[0]) snprintf(v->problem, sizeof v->problem, "%s", reason);
  if (finding == CHECK_RIGHT) remember(all, which);
  if (finding == CHECK_WRONG) v->variant = variant_after(all->tuning, which, v->variant);
  return finding == CHECK_WRONG && v->variant >= 0 ? CW_OK : settle(all, v);
}

static cw_status start_checker(verdicts *all, family which) {
  verdict *v = &all->of[which];
  counter_add(COUNTER_checks, 1);
  char task[32];
  snprintf(task, sizeof task, "%d %d", which, v->variant);
  if (driver_child_start(all->device, task, &v->checker) == CW_OK) return CW_OK;
  return conclude(all, which, CHECK_IMPOSSIBLE, cw_last_error());
}

static cw_status collect(verdicts *all, family which) {
  child *checker = &all->of[which].checker;
  char *answer = message_receive(checker->channel, &(size_t){0});
  bool was_killed = process_finish(checker).was_killed;
  cw_status status = answer       ? conclude(all, which, answer[0], answer + 1)
                     : was_killed ? conclude(all, which, CHECK_IMPOSSIBLE, "its check was killed")
                                  : conclude(all, which, CHECK_WRONG, "the driver crashed or hung");
  free(answer);
  return status;
}

/* Starts what checkers it can, and hears those that have ended. Gives the families that are still
 * open. */
static cw_status advance(verdicts *all, uint32_t *open) {
  int room = child_most_at_once();
  for (int i = 0; i < FAMILY_COUNT; i++) room -= *open >> i & 1 && all->of[i].checker.process;
  for (int i = 0; i < FAMILY_COUNT; i++) {
    const verdict *v = &all->of[i];
    if (*open >> i & 1 && !v->checker.process && room-- > 0) TRY(start_checker(all, i));
  }
  for (int i = 0; i < FAMILY_COUNT; i++) {
    const child *checker = &all->of[i].checker;
    if (checker->process && channel_is_ready(checker->channel)) TRY(collect(all, i));
    if (all->of[i].is_settled) *open &= ~(1U << i);
  }
  return CW_OK;
}

static cw_status tend_checkers(verdicts *all, uint32_t families, bool *are_settled) {
  uint32_t open = 0;
  for (int i = 0; i < FAMILY_COUNT; i++) {
    const verdict *v = &all->of[i];
    if (!(families >> i & 1) || v->is_settled) continue;
    if (!v->checker.process) TRY(recall(all, i));
    open |= (uint32_t)!v->is_settled << i;
  }
  if ((*are_settled = !open)) return CW_OK;
  TRY(driver_check_process());
  TRY(advance(all, &open));
  int total = __builtin_popcount(families);
  progress_show("checking the driver", total - __builtin_popcount(open), total);
  if ((*are_settled = !open)) progress_end();
  return CW_OK;
}

static cw_status fail_family(const verdicts *all, family which) {
  const cw_device_info *info = cw_device_describe(all->device);
  return fail(CW_ERROR_DRIVER,
              "the driver of %s (%s %s) gets Clearwing's check of %s wrong in every variant (%s); "
              "update it, or choose another with CLEARWING_DEVICE",
              info->name, info->platform, info->driver_version, family_name(which),
              all->of[which].problem);
}

cw_status verdicts_settle(verdicts *all, uint32_t families, bool *are_settled) {
  TRY(tend_checkers(all, families, are_settled));
  for (int i = 0; i < FAMILY_COUNT && *are_settled; i++) {
    if (families >> i & 1 && all->of[i].variant < 0) return fail_family(all, i);
  }
  return CW_OK;
}

static cw_status await_verdict(verdicts *all, int count, int index) {
  bool are_settled = false;
  for (;;) {
    TRY(tend_checkers(all, (1U << count) - 1, &are_settled));
    if (are_settled) return verdicts_settle(all, 1U << index, &are_settled);
    TRY(engine_await_builds(driver_builds_ended(), CHECKER_SECONDS));
  }
}

const cw_private_verdict *cw_private_verdict_of(cw_device *device, int index) {
  static _Thread_local cw_private_verdict described;
  int count = cw_device_describe(device)->has_float64 ? FAMILY_COUNT : FAMILY_FLOAT64;
  if (index < 0 || index >= count) return NULL;
  described = (cw_private_verdict){.family = family_name(index)};
  engine_lock();
  engine_state *state = state_of(device);
  if (!state || await_verdict(&state->trusted, count, index) != CW_OK) {
    described.problem = cw_last_error();
  } else {
    const verdict *v = &state->trusted.of[index];
    described.problem = v->problem[0] ? v->problem : NULL;
    described.variant = variant_name(v->variant);
  }
  engine_unlock();
  return &described;
}

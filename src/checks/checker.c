/* Opens the parent's device with a variant's profile, and says how the cases went. */
#include <stdlib.h>

#include "checks/checks.h"
#include "driver/discovery.h"
#include "engine/state.h"
#include "support/error.h"
#include "support/platform/platform.h"

enum { PATIENCE_SECONDS = 300 };

static cw_status open_device(process_channel channel, const char *library, int position,
                             cw_device **device) {
  static const char *const parents_settings[] = {"CLEARWING_DEVICE", "CLEARWING_DUMP_DIR",
                                                 "CLEARWING_FUSION", "CLEARWING_MEMORY_LIMIT"};
  for (size_t i = 0; i < sizeof parents_settings / sizeof *parents_settings; i++)
    environment_set(parents_settings[i], NULL);
  environment_set("CLEARWING_CHECKS", "0");
  size_t bytes = 0;
  const device_report *report = message_receive(channel, &bytes);
  if (!report || bytes != sizeof *report)
    return fail(CW_ERROR_FILE, CHILD_PROGRAM " is of another release; reinstall Clearwing");
  TRY(discovery_assume(library, position, report));
  *device = cw_device_get(0);
  return *device ? CW_OK : cw_last_status();
}

static cw_status choose_variant(cw_device *device, family which, int variant) {
  engine_state *state = state_of(device);
  if (!state) return cw_last_status();
  TRY(profile_change(state->tuning, cases_profile(which)));
  return variant_apply(state->tuning, variant);
}

bool checks_answer(process_channel channel, const char *library, int position, const char *task) {
  process_limit_life(PATIENCE_SECONDS);
  char *rest = NULL;
  family which = (family)strtol(task, &rest, 10);
  cw_device *device = NULL;
  cw_status status = open_device(channel, library, position, &device);
  if (status == CW_OK) status = choose_variant(device, which, (int)strtol(rest, NULL, 10));
  bool has_begun = status == CW_OK;
  if (has_begun) status = cases_run(device, which);
  bool is_drivers_fault = has_begun && (status == CW_ERROR_DRIVER || status == CW_ERROR_BUILD);
  text answer = {0};
  if (status == CW_OK) {
    text_print(&answer, "%c", CHECK_RIGHT);
  } else {
    text_print(&answer, "%c%s", is_drivers_fault ? CHECK_WRONG : CHECK_IMPOSSIBLE, cw_last_error());
  }
  return message_send(channel, answer.data, answer.length);
}

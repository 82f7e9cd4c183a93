/* Runs the probe program on all untested drivers at once, and keeps
 * its reports for as long as nothing that they depend on changes. */
#include "driver/probing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "driver/cache.h"
#include "driver/child.h"
#include "support/numbers.h"
#include "support/platform/platform.h"

/* A failure may pass (a busy card, a full disk), so it is believed only for a while. */
enum { FAILURE_LIFETIME_SECONDS = 600 };

typedef struct {
  char text[REPORT_TEXT_BYTES + 128];
} report_key;

/* Summed, so that the order of the variables does not matter. */
static void add_driver_variable(const char *entry, void *sum) {
  static const char *const prefixes[] = {"LD_LIBRARY_PATH=",
                                         "RUSTICL_",
                                         "MESA_",
                                         "LP_",
                                         "DRI_",
                                         "AMD_",
                                         "GPU_",
                                         "ROCR_",
                                         "HSA_",
                                         "HIP_VISIBLE",
                                         "POCL_",
                                         "NEO",
                                         "IGC_",
                                         "ZE_",
                                         "Override",
                                         "OCLGRIND_",
                                         "CL_CONFIG_",
                                         "CUDA_VISIBLE",
                                         "CUDA_DEVICE_ORDER"};
  bool matters = this_system.opencl_loader && strncasecmp(entry, "OCL_ICD_", 8) == 0;
  for (int i = 0; i < COUNT_OF(prefixes); i++) {
    matters |= strncasecmp(entry, prefixes[i], strlen(prefixes[i])) == 0;
  }
  if (matters) *(uint64_t *)sum += hash_bytes(0, entry, strlen(entry));
}

/* As they were at discovery: loading a driver can change the environment. */
static uint64_t machine, variables;

uint64_t probing_variables(void) { return variables; }

static report_key key_of(const char *library) {
  report_key key;
  snprintf(key.text, sizeof key.text, "report %d\n" CW_VERSION "\n%016" PRIx64 "\n%s",
           REPORT_VERSION, hash_mix(machine + variables, report_file_stamp(library)), library);
  return key;
}

static bool is_current(const driver_report *report) {
  if (report->file_stamp != report_file_stamp(report->file)) return false;
  bool has_failure = report->device_count == 0;
  for (int i = 0; i < report->device_count; i++) has_failure |= report->devices[i].problem[0] != 0;
  return !has_failure || llabs(time(NULL) - report->made_at) < FAILURE_LIFETIME_SECONDS;
}

static bool recall(const char *library, driver_report *report) {
  report_key key = key_of(library);
  size_t bytes = 0;
  driver_report *stored = cache_read(key.text, &bytes);
  bool found = stored && bytes == sizeof *stored && is_current(stored);
  if (found) *report = *stored;
  free(stored);
  return found;
}

static void collect(child *probe, const char *library, driver_report *report) {
  size_t bytes = 0;
  driver_report *answer = message_receive(probe->channel, &bytes);
  process_finish(probe);
  if (answer && bytes == sizeof *answer && answer->version == REPORT_VERSION) {
    report_key key = key_of(library);
    cache_write(key.text, answer, bytes);
    *report = *answer;
  } else {
    snprintf(report->problem, sizeof report->problem,
             CHILD_PROGRAM " gave no report; try again, and then reinstall Clearwing");
  }
  free(answer);
}

void probing_report_all(const vendor_list *vendors, driver_report *reports) {
  child probes[MAX_VENDORS] = {0};
  variables = 0;
  environment_list(add_driver_variable, &variables);
  machine = machine_stamp();
  for (int i = 0; i < vendors->count; i++) {
    const char *library = vendors->libraries[i];
    if (!recall(library, &reports[i]) && child_start(library, NULL, NULL, &probes[i]) != CW_OK) {
      snprintf(reports[i].problem, sizeof reports[i].problem, "%s", cw_last_error());
    }
  }
  for (int i = 0; i < vendors->count; i++) {
    if (probes[i].process) collect(&probes[i], vendors->libraries[i], &reports[i]);
  }
}

void probing_forget(const char *library) {
  report_key key = key_of(library);
  cache_remove(key.text);
}

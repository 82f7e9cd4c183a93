/* Ranks what the probe found, and picks the devices to use. */
#include "driver/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "driver/cache.h"
#include "driver/probing.h"
#include "support/error.h"
#include "support/settings.h"
#include "support/text.h"

static vendor_list vendors;
static driver_report reports[MAX_VENDORS];
static candidate candidates[MAX_VENDORS * OPENCL_MAX_DEVICES];
static int candidate_count;
static bool has_looked;

static candidate device_candidate(const char *library, const device_report *report, int position) {
  cw_device_info info = {.name = report->name,
                         .platform = report->platform,
                         .vendor = report->vendor,
                         .driver_version = report->driver_version,
                         .problem = report->problem[0] ? report->problem : NULL,
                         .kind = (cw_device_kind)report->kind,
                         .has_float64 = report->has_float64,
                         .compute_units = (int)report->compute_units,
                         .memory_bytes = report->memory_bytes,
                         .largest_buffer_bytes = report->largest_buffer_bytes};
  return (candidate){.info = info, .report = report, .library = library, .position = position};
}

static candidate empty_candidate(const char *library, const char *problem) {
  cw_device_info info = {.name = library,
                         .platform = "",
                         .vendor = "",
                         .driver_version = "",
                         .problem = problem,
                         .kind = CW_OTHER_DEVICE};
  return (candidate){.info = info, .library = library};
}

/* Lower is better. A software renderer or a translation is the last resort of its kind. */
static int rank_of(const candidate *found) {
  const cw_device_info *info = &found->info;
  bool is_last_resort = found->report && (found->report->traits &
                                          (TRAIT(IS_SOFTWARE_RENDERER) | TRAIT(IS_TRANSLATION)));
  return (info->problem ? 100 : 0) + 2 * (int)info->kind + is_last_resort;
}

static bool is_better(const candidate *a, const candidate *b) {
  if (rank_of(a) != rank_of(b)) return rank_of(a) < rank_of(b);
  /* Equal cards differ by a few megabytes, and should keep their driver's order. */
  return a->info.kind == CW_DISCRETE_GPU &&
         a->info.memory_bytes > b->info.memory_bytes + b->info.memory_bytes / 8;
}

static void insert(candidate found) {
  int place = candidate_count++;
  for (; place > 0 && is_better(&found, &candidates[place - 1]); place--) {
    candidates[place] = candidates[place - 1];
  }
  candidates[place] = found;
}

/* One file can be listed twice, as by its name and by its path. */
static bool repeats_earlier_driver(int index) {
  for (int i = 0; i < index; i++) {
    if (reports[i].file_stamp && reports[i].file_stamp == reports[index].file_stamp) return true;
  }
  return false;
}

static cw_status look(void) {
  if (has_looked) return CW_OK;
  TRY(cache_configure());
  vendors_find(&vendors);
  probing_report_all(&vendors, reports);
  for (int i = 0; i < vendors.count; i++) {
    const char *library = vendors.libraries[i];
    if (repeats_earlier_driver(i)) continue;
    if (reports[i].device_count == 0) insert(empty_candidate(library, reports[i].problem));
    for (int position = 0; position < reports[i].device_count; position++) {
      insert(device_candidate(library, &reports[i].devices[position], position));
    }
  }
  has_looked = true;
  return CW_OK;
}

cw_status discovery_assume(const char *library, int position, const device_report *report) {
  insert(device_candidate(library, report, position));
  has_looked = true;
  return cache_configure();
}

cw_status discovery_list(const candidate **list, int *count) {
  TRY(look());
  *list = candidates;
  *count = candidate_count;
  return CW_OK;
}

/* Adds what was found to the latest error. */
static cw_status append_findings(void) {
  text list = {0};
  for (int i = 0; i < candidate_count; i++) {
    const cw_device_info *info = &candidates[i].info;
    text_print(&list, "\n  %d: %s", i, info->name);
    if (*info->platform) text_print(&list, " (%s)", info->platform);
    if (info->problem) text_print(&list, ": %.300s", info->problem);
  }
  fail(CW_ERROR_NO_DEVICE, "%s Found:%s", cw_last_error(),
       candidate_count ? text_string(&list)
                       : " no driver in /etc/OpenCL/vendors or, where it is set, OCL_ICD_VENDORS.");
  text_release(&list);
  return CW_ERROR_NO_DEVICE;
}

static bool matches(int index, const char *wish, bool is_first) {
  const cw_device_info *info = &candidates[index].info;
  /* A longer number is part of a name, as in "580". */
  if (strlen(wish) <= 2 && wish[strspn(wish, "0123456789")] == '\0') {
    return strtol(wish, NULL, 10) == index;
  }
  if (strcmp(wish, "gpu") == 0) {
    bool may_be_taken = !is_first && (candidates[index].report->traits & TRAIT(IS_TRANSLATION));
    return !may_be_taken && (info->kind == CW_DISCRETE_GPU || info->kind == CW_INTEGRATED_GPU);
  }
  if (strcmp(wish, "cpu") == 0) return info->kind == CW_CPU;
  if (strcmp(wish, "pocl") == 0) wish = POCL_PLATFORM;
  return has_in_any_case(info->name, wish) || has_in_any_case(info->platform, wish);
}

/* The best usable match that is not taken yet, so that "gpu,gpu" gives two. */
static cw_status grant(const char *wish, const candidate **chosen, int *count) {
  for (int i = 0; i < candidate_count && *count < DRIVER_MAX_DEVICES; i++) {
    bool is_free = !candidates[i].info.problem;
    for (int j = 0; j < *count; j++) is_free &= chosen[j] != &candidates[i];
    if (!is_free || !matches(i, wish, *count == 0)) continue;
    chosen[(*count)++] = &candidates[i];
    return CW_OK;
  }
  fail(CW_ERROR_NO_DEVICE,
       "CLEARWING_DEVICE asks for '%s', which matches no %susable device; set it to an index, gpu, "
       "cpu or part of a name, or unset it.",
       wish, *count ? "further " : "");
  return append_findings();
}

cw_status discovery_choose(const candidate *chosen[DRIVER_MAX_DEVICES], int *count) {
  TRY(look());
  *count = 0;
  if (candidate_count == 0 || candidates[0].info.problem) {
    fail(CW_ERROR_NO_DEVICE, "there is no usable OpenCL device; %s.", this_system.driver_remedy);
    return append_findings();
  }
  char wishes[1024];
  if (setting_word("CLEARWING_DEVICE", wishes, sizeof wishes)) {
    for (char *rest = wishes; rest;) {
      const char *wish = next_listed(&rest, ',');
      if (*wish) TRY(grant(wish, chosen, count));
    }
  }
  if (*count == 0) chosen[(*count)++] = &candidates[0];
  return CW_OK;
}

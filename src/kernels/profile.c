/* Finds a device's tuning profile: a shipped one, perhaps with a file's changes on top. */
#include "kernels/profile.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/driver.h"
#include "embedded.h"
#include "kernels/profile_text.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/settings.h"

enum { FILE_VERSION = 1, CHIP_BYTES = 96 };

struct profile {
  char name[PATH_BYTES + PROFILE_WORD_BYTES + 8];
  profile_text shipped, changes;
};

typedef struct {
  const char *name, *source;
} shipped_profile;

static const shipped_profile *shipped_named(const char *name) {
  static const shipped_profile all[] = {{"cpu", profile_cpu},
                                        {"gcn", profile_gcn},
                                        {"intel", profile_intel},
                                        {"nvidia", profile_nvidia}};
  for (int i = 0; i < COUNT_OF(all); i++)
    if (strcasecmp(name, all[i].name) == 0) return &all[i];
  return NULL;
}

static const shipped_profile *shipped_for(const cw_device *device) {
  if (cw_device_describe(device)->kind == CW_CPU) return shipped_named("cpu");
  switch (driver_vendor_id(device)) {
  case VENDOR_INTEL: return shipped_named("intel");
  case VENDOR_NVIDIA: return shipped_named("nvidia");
  default: return shipped_named("gcn");
  }
}

/* The device's name up to " (", after which Mesa lists versions that change with each update. */
static void name_chip(const cw_device *device, char chip[CHIP_BYTES]) {
  int length = 0;
  for (const char *at = cw_device_describe(device)->name;
       *at && strncmp(at, " (", 2) != 0 && length < CHIP_BYTES - 1; at++) {
    if (isalnum((unsigned char)*at))
      chip[length++] = (char)tolower((unsigned char)*at);
    else if (length > 0 && chip[length - 1] != '-')
      chip[length++] = '-';
  }
  chip[length > 0 && chip[length - 1] == '-' ? length - 1 : length] = '\0';
}

/* False if the user has no folder for settings. */
static bool tuned_path(const cw_device *device, char path[PATH_BYTES]) {
  char chip[CHIP_BYTES], name[2 * CHIP_BYTES];
  name_chip(device, chip);
  snprintf(name, sizeof name, "clearwing/profiles/%s-%d-units.profile", chip,
           cw_device_describe(device)->compute_units);
  return setting_user_folder(&this_system.settings, name, path);
}

static cw_status load_shipped(profile *tuning, const shipped_profile *shipped) {
  snprintf(tuning->name, sizeof tuning->name, "%s", shipped->name);
  return profile_text_parse(&tuning->shipped, shipped->source, shipped->name);
}

static cw_status load_file(profile *tuning, const char *path) {
  TRY(profile_text_read(&tuning->changes, path));
  const profile_line *version = profile_text_find(&tuning->changes, "version");
  if (!version || version->numbers[0] != FILE_VERSION)
    return fail(CW_ERROR_FILE,
                "the profile %s lacks the line \"version = %d\", so this release cannot read it; "
                "delete it, or run `clearwing tune` again",
                path, FILE_VERSION);
  const shipped_profile *base = shipped_named(tuning->changes.base);
  if (!base)
    return fail(CW_ERROR_FILE, "the profile %s needs a line \"base = cpu\" (or gcn, intel, nvidia)",
                path);
  TRY(load_shipped(tuning, base));
  snprintf(tuning->name, sizeof tuning->name, "%s + %s", base->name, path);
  return CW_OK;
}

static cw_status load(profile *tuning, const cw_device *device) {
  char choice[PATH_BYTES];
  if (!setting_path("CLEARWING_PROFILE", choice)) {
    bool is_tuned = tuned_path(device, choice) && file_describe(choice, &(file_facts){0});
    return is_tuned ? load_file(tuning, choice) : load_shipped(tuning, shipped_for(device));
  }
  if (shipped_named(choice)) return load_shipped(tuning, shipped_named(choice));
  if (file_describe(choice, &(file_facts){0})) return load_file(tuning, choice);
  return fail(CW_ERROR_ARGUMENT,
              "CLEARWING_PROFILE is \"%s\"; use cpu, gcn, intel, nvidia or the path of a profile",
              choice);
}

cw_status profile_new(const cw_device *device, profile **result) {
  profile *tuning = calloc(1, sizeof *tuning);
  if (!tuning) return fail_host_memory();
  cw_status status = load(tuning, device);
  if (status == CW_OK)
    *result = tuning;
  else
    profile_release(tuning);
  return status;
}

cw_status profile_copy(const profile *original, profile **result) {
  *result = malloc(sizeof *original);
  if (!*result) return fail_host_memory();
  **result = *original;
  return CW_OK;
}

cw_status profile_change(profile *tuning, const char *lines) {
  return profile_text_parse(&tuning->changes, lines, tuning->name);
}

uint64_t profile_hash(const profile *tuning) {
  return hash_mix(hash_words(&tuning->shipped, sizeof tuning->shipped),
                  hash_words(&tuning->changes, sizeof tuning->changes));
}

void profile_release(profile *tuning) { free(tuning); }

const char *profile_name(const profile *tuning) { return tuning->name; }

bool profile_is_cpu(const profile *tuning) { return profile_number(tuning, "cpu_shape", 0) != 0; }

int profile_number(const profile *tuning, const char *key, int otherwise) {
  profile_numbers(tuning, key, &otherwise, 1);
  return otherwise;
}

int profile_numbers(const profile *tuning, const char *key, int *values, int capacity) {
  const profile_line *line = profile_text_find(&tuning->changes, key);
  if (!line) line = profile_text_find(&tuning->shipped, key);
  int count = line ? (int)smaller(line->count, capacity) : 0;
  for (int i = 0; i < count; i++) values[i] = line->numbers[i];
  return count;
}

const char *cw_private_profile_suited(const cw_device *device) { return shipped_for(device)->name; }

const char *cw_private_profile_text(const char *name) {
  if (shipped_named(name)) return shipped_named(name)->source;
  fail(CW_ERROR_ARGUMENT, "no shipped profile is called \"%s\"; use cpu, gcn, intel or nvidia",
       name);
  return NULL;
}

const char *cw_private_profile_path(const cw_device *device) {
  static _Thread_local char path[PATH_BYTES];
  if (tuned_path(device, path)) return path;
  fail(CW_ERROR_FILE, "there is no folder for tuned profiles; set %s or %s",
       this_system.home_variable, this_system.settings.variable);
  return NULL;
}

/* Lists vendor libraries: those in OCL_ICD_FILENAMES, and then those that OCL_ICD_VENDORS (a
 * folder, an .icd file or a library) or else the system's folder names. Where we go through the
 * system's loader, that is the only one. */
#include "driver/vendors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/platform/platform.h"
#include "support/settings.h"

#define SYSTEM_FOLDER "/etc/OpenCL/vendors"

static void add_library(vendor_list *vendors, const char *library) {
  if (!*library || vendors->count == MAX_VENDORS) return;
  for (int i = 0; i < vendors->count; i++) {
    if (strcmp(vendors->libraries[i], library) == 0) return;
  }
  snprintf(vendors->libraries[vendors->count++], REPORT_TEXT_BYTES, "%.*s", REPORT_TEXT_BYTES - 1,
           library);
}

static bool add_icd_file(vendor_list *vendors, const char *folder, const char *name) {
  char path[2 * PATH_BYTES];
  snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", name);
  FILE *file = file_open(path, false);
  if (!file) return false;
  char line[REPORT_TEXT_BYTES];
  if (fgets(line, sizeof line, file)) add_library(vendors, trimmed(line));
  fclose(file);
  return true;
}

static bool is_icd_name(const char *name) {
  const char *extension = strrchr(name, '.');
  return extension && strcasecmp(extension, ".icd") == 0;
}

typedef struct {
  vendor_list *vendors;
  const char *folder;
} listing;

static void add_listed(const char *name, void *context) {
  const listing *in = context;
  if (is_icd_name(name)) add_icd_file(in->vendors, in->folder, name);
}

static bool add_folder(vendor_list *vendors, const char *folder) {
  return folder_list(folder, add_listed, &(listing){vendors, folder});
}

void vendors_find(vendor_list *vendors) {
  char value[PATH_BYTES];
  vendors->count = 0;
  if (this_system.opencl_loader) {
    add_library(vendors, this_system.opencl_loader);
    return;
  }
  if (setting_text("OCL_ICD_FILENAMES", value, sizeof value)) {
    for (char *rest = value; rest;) add_library(vendors, next_listed(&rest, ':'));
  }
  if (!setting_text("OCL_ICD_VENDORS", value, sizeof value)) {
    add_folder(vendors, SYSTEM_FOLDER);
  } else if (!add_folder(vendors, value)) {
    bool was_read = is_icd_name(value) && (add_icd_file(vendors, "", value) ||
                                           add_icd_file(vendors, SYSTEM_FOLDER, value));
    if (!was_read) add_library(vendors, value);
  }
}

bool vendors_may_be_intel_runtime(const char *library) {
  return this_system.opencl_loader || strstr(library, "libigdrcl");
}

void vendors_request(uint32_t requests) {
  if (requests & REQUEST_WIDE_ADDRESSES) {
    setting_default("NEOReadDebugKeys", "1");
    setting_default("OverrideGpuAddressSpace", "48");
  }
  if (requests & REQUEST_FLOAT64_EMULATION) {
    setting_default("OverrideDefaultFP64Settings", "1");
    setting_default("IGC_EnableDPEmulation", "1");
  }
}

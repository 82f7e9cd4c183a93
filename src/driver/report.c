/* Describes a device from its driver's answers. */
#include "driver/report.h"

#include <stdio.h>
#include <string.h>

#include "support/numbers.h"
#include "support/platform/platform.h"
#include "support/settings.h"

static void read_name(const opencl_device *device, uint32_t property, char *name) {
  char answer[REPORT_TEXT_BYTES];
  opencl_text(device, property, answer, sizeof answer);
  snprintf(name, REPORT_NAME_BYTES, "%.*s", REPORT_NAME_BYTES - 1, trimmed(answer));
}

static cw_device_kind kind_of(const opencl_device *device, trait_set traits) {
  uint64_t type = opencl_number(device, OCL_DEVICE_TYPE);
  bool is_gpu = type & OCL_DEVICE_TYPE_GPU;
  bool is_cpu = type & OCL_DEVICE_TYPE_CPU;
  /* Simulators claim every type. */
  if (is_gpu == is_cpu) return CW_OTHER_DEVICE;
  if (is_cpu || (traits & TRAIT(IS_SOFTWARE_RENDERER))) return CW_CPU;
  return opencl_number(device, OCL_DEVICE_HOST_UNIFIED_MEMORY) ? CW_INTEGRATED_GPU
                                                               : CW_DISCRETE_GPU;
}

static trait_set ask_traits(const opencl_device *device, const device_report *report) {
  char extensions[16 * REPORT_TEXT_BYTES];
  opencl_text(device, OCL_DEVICE_EXTENSIONS, extensions, sizeof extensions);
  uint64_t capability = 0;
  if (strstr(extensions, "cl_nv_device_attribute_query")) {
    capability = 10 * opencl_number(device, OCL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                 opencl_number(device, OCL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  }
  return traits_of(&(device_identity){report->platform, report->name, extensions, report->vendor_id,
                                      opencl_number(device, OCL_DEVICE_SINGLE_FP_CONFIG),
                                      report->largest_buffer_bytes, (int)capability});
}

static void correct(device_report *report) {
  if (report->traits & TRAIT(COUNTS_SUBSLICES)) {
    report->compute_units *= 8;
    report->megahertz = 1000;
  }
  /* The largest buffer is still a quarter of what the GPU can really use. */
  if ((report->traits & TRAIT(HIDES_SHARED_MEMORY)) &&
      4 * report->largest_buffer_bytes > report->memory_bytes) {
    report->kind = CW_INTEGRATED_GPU;
    report->memory_bytes += 4 * report->largest_buffer_bytes;
  }
}

void report_describe(const opencl_device *device, device_report *report) {
  read_name(device, OCL_DEVICE_NAME, report->name);
  read_name(device, OCL_PLATFORM_NAME, report->platform);
  read_name(device, OCL_DEVICE_VENDOR, report->vendor);
  read_name(device, OCL_DRIVER_VERSION, report->driver_version);
  report->memory_bytes = opencl_number(device, OCL_DEVICE_GLOBAL_MEM_SIZE);
  report->largest_buffer_bytes = opencl_number(device, OCL_DEVICE_MAX_MEM_ALLOC_SIZE);
  report->vendor_id = (uint32_t)opencl_number(device, OCL_DEVICE_VENDOR_ID);
  report->traits = ask_traits(device, report);
  report->kind = kind_of(device, report->traits);
  report->compute_units = (uint32_t)opencl_number(device, OCL_DEVICE_MAX_COMPUTE_UNITS);
  report->megahertz = (uint32_t)opencl_number(device, OCL_DEVICE_MAX_CLOCK_FREQUENCY);
  report->vector_width = (uint32_t)opencl_number(device, OCL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  correct(report);
}

uint64_t report_file_stamp(const char *path) {
  file_facts file;
  file_describe(path, &file);
  return file.stamp;
}

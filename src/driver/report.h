/* What the probe program finds out about one vendor library. It travels through a pipe and into the
 * disk cache as plain bytes, so any change to these structures needs a new REPORT_VERSION. */
#ifndef CW_DRIVER_REPORT_H
#define CW_DRIVER_REPORT_H

#include "driver/opencl.h"
#include "driver/traits.h"

enum { REPORT_VERSION = 10, REPORT_NAME_BYTES = 256, REPORT_TEXT_BYTES = 1024 };

typedef struct {
  char name[REPORT_NAME_BYTES], platform[REPORT_NAME_BYTES];
  char vendor[REPORT_NAME_BYTES], driver_version[REPORT_NAME_BYTES];
  char problem[REPORT_TEXT_BYTES]; /* empty if the device passed its test */
  uint64_t memory_bytes, largest_buffer_bytes;
  uint32_t kind, vendor_id, compute_units, megahertz, vector_width, has_float64, shares_llvm;
  trait_set traits;
  uint32_t requests; /* that its driver needs: see vendors.h */
} device_report;

typedef struct {
  uint32_t version;
  int32_t device_count;
  int64_t made_at;                 /* seconds since 1970 */
  char file[REPORT_TEXT_BYTES];    /* where the library was found */
  uint64_t file_stamp;             /* of that file, to notice an update */
  char problem[REPORT_TEXT_BYTES]; /* why there is no device */
  device_report devices[OPENCL_MAX_DEVICES];
} driver_report;

/* Asks the driver. `problem`, `has_float64` and `shares_llvm` are left for the probe, which may
 * also add traits. */
void report_describe(const opencl_device *device, device_report *report);
/* A number that changes when the file does; 0 if there is no such file. */
uint64_t report_file_stamp(const char *path);

#endif

/* Finds the installed drivers, where an ICD loader would look for them. */
#ifndef CW_DRIVER_VENDORS_H
#define CW_DRIVER_VENDORS_H

#include "driver/report.h"

enum { MAX_VENDORS = 16 };

typedef struct {
  int count;
  char libraries[MAX_VENDORS]
                [REPORT_TEXT_BYTES]; /* as shared_library_open takes them, none twice */
} vendor_list;

void vendors_find(vendor_list *vendors);

bool vendors_may_be_intel_runtime(const char *library);

/* What Intel's runtime can be asked, before it is loaded. Neither suits every GPU, so the probe
 * finds out which a device needs. */
enum {
  /* Linux 6.7.5 and later report addresses of slightly under 48 bits, which a runtime from before
   * April 2024 answers by listing no GPU. Some GPUs do have fewer bits. */
  REQUEST_WIDE_ADDRESSES = 1,
  /* It would replace a chip's own float64 too. */
  REQUEST_FLOAT64_EMULATION = 2
};
void vendors_request(uint32_t requests);

#endif

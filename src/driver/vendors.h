/* Finds the installed drivers, where an ICD loader would look for them. */
#ifndef CW_DRIVER_VENDORS_H
#define CW_DRIVER_VENDORS_H

#include "driver/report.h"

enum { MAX_VENDORS = 16 };

typedef struct {
  int count;
  char libraries[MAX_VENDORS][REPORT_TEXT_BYTES]; /* as dlopen takes them, none twice */
} vendor_list;

void vendors_find(vendor_list *vendors);

#endif

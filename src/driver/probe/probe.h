/* The jobs of the probe program. Each answers on `channel`, and returns whether it could. */
#ifndef CW_DRIVER_PROBE_PROBE_H
#define CW_DRIVER_PROBE_PROBE_H

#include "support/platform/platform.h"

/* In place of a position, this makes the program the tester that probe_report supervises. */
#define PROBE_TESTER "tester"

bool probe_report(process_channel channel, const char *library);
bool probe_test(process_channel channel, const char *library);
bool probe_compile(process_channel channel, const char *library, int position);

#endif

/* The two jobs of the probe program. Each answers on `channel`, and returns whether it could. */
#ifndef CW_DRIVER_PROBE_PROBE_H
#define CW_DRIVER_PROBE_PROBE_H

#include <stdbool.h>

bool probe_report(int channel, const char *library);
bool probe_compile(int channel, const char *library, int position);

#endif

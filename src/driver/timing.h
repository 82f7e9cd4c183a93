/* The launches of a device that is being timed. */
#ifndef CW_DRIVER_TIMING_H
#define CW_DRIVER_TIMING_H

#include "driver/device.h"

/* Takes over the event of a launch, or of a slice that continues the last one. Runs under the
 * queue's lock. */
void timing_note(cw_device *device, const driver_launch *launch, cl_event event, bool continues);

#endif

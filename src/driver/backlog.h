/* Launches that are promised but not enqueued, because their thread's time to wait ran out in the
 * middle of a plan. They go ahead of every later command, so an interrupt loses nothing. */
#ifndef CW_DRIVER_BACKLOG_H
#define CW_DRIVER_BACKLOG_H

#include "driver/device.h"

/* Keeps a copy of a launch, of which `done` groups are enqueued. False if it cannot. */
bool backlog_add(cw_device *device, const driver_launch *launch, size_t done);

#endif

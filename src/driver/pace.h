/* How long work takes on a device. Its nominal time follows from the device's size and clock, and
 * a pace is the measured time for each nominal second. Safe from any thread. */
#ifndef CW_DRIVER_PACE_H
#define CW_DRIVER_PACE_H

#include "driver/device.h"

/* amdgpu resets a card after two seconds. The margin is for work that its estimate misjudges. */
#define BATCH_SECONDS 0.05
#define FIRST_BATCH_SECONDS 0.01
#define SLICE_SECONDS 0.1

void pace_init(cw_device *device);

static inline double pace_nominal_seconds(const cw_device *device, double flops, double bytes) {
  return device->seconds_per_flop * (flops + 20 * bytes); /* memory as slow as on any card */
}

/* Until then, batches are shorter and the host waits for each, to learn the device's pace. */
static inline bool pace_is_known(const cw_device *device) {
  return device->seconds_observed >= 2 * FIRST_BATCH_SECONDS;
}

/* Learns the device's pace from work that took at least `seconds`, which may be 0. */
void pace_observe(cw_device *device, double nominal_seconds, double seconds);

#endif

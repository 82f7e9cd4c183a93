/* How long work takes on a device. Its nominal time follows from the device's size and clock, and
 * a pace is the measured time for each nominal second. Safe from any thread. */
#ifndef CW_DRIVER_PACE_H
#define CW_DRIVER_PACE_H

#include "driver/device.h"

/* amdgpu resets a card after two seconds. The margin is for work that its estimate misjudges. */
#define BATCH_SECONDS 0.05
#define SLICE_SECONDS 0.1

void pace_init(cw_device *device);

static inline double pace_nominal_seconds(const cw_device *device, double flops, double bytes) {
  return device->seconds_per_flop * (flops + 20 * bytes); /* memory as slow as on any card */
}

static inline bool pace_has_watchdog(const cw_device *device) {
  return device->found->info.kind <= CW_INTEGRATED_GPU;
}

/* Learns the device's pace from work that took at least `seconds`. */
void pace_observe(cw_device *device, double nominal_seconds, double seconds);

#endif

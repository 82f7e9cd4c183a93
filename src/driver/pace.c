/* Estimates a device's speed, and corrects that by how long the host has to wait for it. */
#include "driver/pace.h"

#include <math.h>

#include "support/numbers.h"

/* A quarter of the peak rate. */
void pace_init(cw_device *device) {
  const device_report *report = device->found->report;
  bool is_wide = report->kind <= CW_INTEGRATED_GPU && report->vendor_id != VENDOR_INTEL;
  double lanes = (double)larger(report->compute_units, 1) * (is_wide ? 64 : 8);
  device->seconds_per_flop = 4 / (2e6 * lanes * (double)larger(report->megahertz, 500));
  device->pace = 1;
  device->has_watchdog = report->kind <= CW_INTEGRATED_GPU;
  device->seconds_observed = device->has_watchdog ? 0 : INFINITY;
}

/* One long wait may be the driver's compiler or a suspended machine, so the pace moves by bounded
 * steps. A wait is only a lower bound, so it never makes the device faster than nominal. */
void pace_observe(cw_device *device, double nominal_seconds, double seconds) {
  double pace = device->pace;
  if (!pace_is_known(device))
    device->seconds_observed = device->seconds_observed + pace * nominal_seconds;
  if (nominal_seconds <= 0 || seconds <= 0 ||
      fmax(seconds, pace * nominal_seconds) < BATCH_SECONDS / 4)
    return;
  if (seconds > pace * nominal_seconds && seconds < BATCH_SECONDS) return;
  device->pace = fmax(1, fmin(fmax(seconds / nominal_seconds, 0.75 * pace), 8 * pace));
}

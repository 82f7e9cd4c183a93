/* Times launches by the device's own clock. */
#include "driver/timing.h"

#include <stdio.h>
#include <stdlib.h>

#include "driver/program.h"
#include "driver/queue.h"
#include "support/arena.h"
#include "support/error.h"

enum { OCL_PROFILING_COMMAND_START = 0x1282, OCL_PROFILING_COMMAND_END = 0x1283 };

struct timing {
  driver_timing *launches;
  cl_event (*events)[2]; /* of each launch's first slice, and of its last if that is another */
  size_t count, launch_capacity, event_capacity;
  bool failed;
};

cw_status driver_timing_start(cw_device *device) {
  TRY(queue_enable_profiling(device));
  device->timing = calloc(1, sizeof *device->timing);
  return device->timing ? CW_OK : fail_host_memory();
}

void timing_note(cw_device *device, const driver_launch *launch, cl_event event, bool continues) {
  timing *t = device->timing;
  if (continues && t->count > 0) {
    cl_event *last = &t->events[t->count - 1][1];
    if (*last) device->opencl.cl.ReleaseEvent(*last);
    *last = event;
    return;
  }
  if (!ARRAY_GROW(t->launches, t->count, t->launch_capacity) ||
      !ARRAY_GROW(t->events, t->count, t->event_capacity)) {
    t->failed = true;
    device->opencl.cl.ReleaseEvent(event);
    return;
  }
  driver_timing *noted = &t->launches[t->count];
  *noted = (driver_timing){.flops = launch->flops, .bytes = launch->bytes};
  snprintf(noted->name, sizeof noted->name, "%s", launch->program->name);
  snprintf(noted->label, sizeof noted->label, "%s", launch->label ? launch->label : "");
  t->events[t->count][0] = event;
  t->events[t->count++][1] = NULL;
}

static cw_status read_clock(const cw_device *device, cl_event event, uint32_t which,
                            uint64_t *time) {
  return opencl_check(
      device->opencl.cl.GetEventProfilingInfo(event, which, sizeof *time, time, NULL),
      "time a kernel");
}

cw_status driver_timing_stop(cw_device *device, driver_timing **launches, size_t *count) {
  timing *t = device->timing;
  device->timing = NULL;
  cw_status status = t->failed ? fail_host_memory() : driver_finish(device);
  for (size_t i = 0; i < t->count; i++) {
    driver_timing *timed = &t->launches[i];
    cl_event first = t->events[i][0];
    cl_event last = t->events[i][1] ? t->events[i][1] : first;
    if (status == CW_OK)
      status = read_clock(device, first, OCL_PROFILING_COMMAND_START, &timed->start);
    if (status == CW_OK) status = read_clock(device, last, OCL_PROFILING_COMMAND_END, &timed->end);
    if (last != first) device->opencl.cl.ReleaseEvent(last);
    device->opencl.cl.ReleaseEvent(first);
  }
  *launches = t->launches;
  *count = t->count;
  free(t->events);
  free(t);
  return status;
}

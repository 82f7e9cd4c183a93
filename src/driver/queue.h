/* A device's in-order queue, which hands commands over in bounded batches and checks how each one
 * ended. Once a command has failed, every later call fails too: what it should have written is
 * unknown, and so is everything computed from that. */
#ifndef CW_DRIVER_QUEUE_H
#define CW_DRIVER_QUEUE_H

#include "driver/device.h"

/* Names a batch. They count up from 1, and finish in order. */
typedef uint64_t ticket;

/* Enqueues one command and returns OpenCL's code. It runs under the queue's lock. */
typedef int command_function(cw_device *device, cl_command_queue handle, const void *details,
                             cl_event *event);

typedef struct {
  command_function *enqueue;
  const void *details;
  const char *action; /* for messages: "launch a kernel" */
  double flops, bytes;
} command;

cw_status queue_new(const cw_device *device, queue **result);
/* `number` receives the ticket of the command's batch if it was enqueued, even on failure. */
cw_status queue_add(cw_device *device, const command *work, ticket *number);
/* Waits for a batch, while other threads go on enqueueing. */
cw_status queue_wait(cw_device *device, ticket number);
/* Waits, and from then on has the driver time each command. No other thread may be enqueueing. */
cw_status queue_enable_profiling(cw_device *device);
/* Neither waits. */
bool queue_has_finished(cw_device *device, ticket number);
bool queue_is_idle(cw_device *device);
/* Waits for the device to stop, whatever has failed, and reports nothing. */
void queue_drain(cw_device *device);

#endif

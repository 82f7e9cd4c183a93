/* A device's in-order queue, which hands commands over in bounded batches and checks how each one
 * ended. Once a command has failed, every later call fails too: what it should have written is
 * unknown, and so is everything computed from that. Waits end at the thread's limit on waiting. */
#ifndef CW_DRIVER_QUEUE_H
#define CW_DRIVER_QUEUE_H

#include "driver/device.h"

/* Names a batch. They count up from 1, and finish in order. */
typedef uint64_t ticket;

/* Enqueues one command and returns OpenCL's code. It runs under the queue's lock, and again if the
 * driver was short of memory. */
typedef int command_function(cw_device *device, cl_command_queue handle, const void *details,
                             cl_event *event);

typedef struct {
  command_function *enqueue;
  const void *details;
  const char *action; /* for messages: "launch a kernel" */
  double flops, bytes;
  double pace;           /* see pace.h; 0 for the device's own */
  bool is_unpredictable; /* a user's code decides how long it takes */
  bool is_awaited;       /* it ends its batch, which then needs no marker */
} command;

cw_status queue_new(const cw_device *device, queue **result);
/* `number` receives the ticket of the command's batch if it was enqueued. If it was, and this
 * fails, the device is lost. */
cw_status queue_add(cw_device *device, const command *work, ticket *number);
/* Waits for a batch, while other threads go on enqueueing. */
cw_status queue_wait(cw_device *device, ticket number);
/* These two pass the backlog by, for the launches that come out of it. */
cw_status queue_add_now(cw_device *device, const command *work, ticket *number);
cw_status queue_wait_now(cw_device *device, ticket number);
/* Waits until so little work is left that a wait for the rest need not be cut short. */
cw_status queue_approach_end(cw_device *device);
/* For when work that was promised cannot be enqueued. */
cw_status queue_lose_device(cw_device *device);
/* Waits, and from then on has the driver time each command. No other thread may be enqueueing. */
cw_status queue_enable_profiling(cw_device *device);
/* None of these waits. */
bool queue_is_lost(cw_device *device);
bool queue_has_finished(cw_device *device, ticket number);
bool queue_is_idle(cw_device *device);
/* Waits for the device to stop, whatever has failed, and reports nothing. */
void queue_drain(cw_device *device);

#endif

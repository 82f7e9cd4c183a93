/* A queue's batches of commands, from the open one to their end. Every function but batches_init
 * needs the queue's lock. */
#ifndef CW_DRIVER_BATCHES_H
#define CW_DRIVER_BATCHES_H

#include "driver/queue.h"
#include "support/platform/platform.h"

enum { BATCH_COMMANDS = 64, BATCH_SLOTS = 64 };

typedef struct {
  cl_event events[BATCH_COMMANDS]; /* the last one ends the batch */
  int event_count, command_count;
  double seconds, nominal_seconds;
  int64_t awaited_since; /* in nanoseconds, or 0 */
  bool is_unpredictable, has_callback;
} batch;

struct queue {
  mutex lock;
  cl_command_queue handle;
  /* Some drivers show a failure only in that command's event. NVIDIA's spreads it to all later
   * ones, and makes events dear, so there a batch has one, from a marker. */
  bool watches_every_command;
  bool is_profiling;
  int failure;         /* the code of the first command that failed */
  ticket oldest, open; /* those from `oldest` up to but not including `open` are in flight */
  double seconds_in_flight;
  batch batches[BATCH_SLOTS];
};

static inline batch *batch_of(queue *q, ticket number) { return &q->batches[number % BATCH_SLOTS]; }

void batches_note_failure(queue *q, int code);
/* Flushes the open batch, if it has commands. It never waits, so a slot must be free. */
void batches_submit(cw_device *device);
void batches_retire_finished(cw_device *device);
/* Whether waiting for this batch could take so long that the wait must be able to end early. */
bool batch_may_be_long(const cw_device *device, const batch *commands);
/* Waits for the oldest batch in flight, and lets go of the lock meanwhile. It may return early. */
cw_status batches_await_oldest(cw_device *device);

#endif

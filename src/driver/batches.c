/* Submits batches of commands, waits for them, and checks how each command ended. */
#include "driver/batches.h"

#include <math.h>
#include <stdatomic.h>

#include "driver/pace.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"
#include "support/wait_limit.h"

/* OpenCL has no wait with a time limit, so a callback wakes those who need one. */
static mutex wake_lock;
static condition_variable woken;
static _Atomic uint64_t wake_count;

static cl_event end_of(const batch *commands) {
  return commands->events[commands->event_count - 1];
}

void batches_note_failure(queue *q, int code) {
  if (code < 0 && q->failure == OCL_SUCCESS) q->failure = code;
}

/* OCL_COMPLETE, above that while the command is under way, and below on failure. */
static int state_of(const cw_device *device, cl_event event) {
  int state = OCL_COMPLETE;
  int code = device->opencl.cl.GetEventInfo(event, OCL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                            &state, NULL);
  if (code == OCL_SUCCESS) return state;
  batches_note_failure(device->queue, code);
  return code;
}

/* The oldest batch has ended. */
static void retire_oldest(cw_device *device) {
  queue *q = device->queue;
  batch *commands = batch_of(q, q->oldest++);
  for (int i = 0; i < commands->event_count; i++) {
    batches_note_failure(q, state_of(device, commands->events[i]));
    device->opencl.cl.ReleaseEvent(commands->events[i]);
  }
  q->seconds_in_flight -= commands->seconds;
  commands->event_count = commands->command_count = 0;
  commands->seconds = commands->nominal_seconds = 0;
  commands->awaited_since = 0;
  commands->is_unpredictable = commands->has_callback = false;
}

void batches_retire_finished(cw_device *device) {
  queue *q = device->queue;
  while (q->oldest < q->open && state_of(device, end_of(batch_of(q, q->oldest))) <= OCL_COMPLETE) {
    retire_oldest(device);
  }
}

void batches_submit(cw_device *device) {
  const opencl_functions *cl = &device->opencl.cl;
  queue *q = device->queue;
  batch *commands = batch_of(q, q->open);
  if (commands->command_count == 0) return;
  if (commands->event_count == 0) {
    int code = cl->EnqueueMarkerWithWaitList(q->handle, 0, NULL, &commands->events[0]);
    batches_note_failure(q, code);
    if (code != OCL_SUCCESS) return;
    commands->event_count = 1;
  }
  batches_note_failure(q, cl->Flush(q->handle));
  counter_add(COUNTER_submissions, 1);
  q->seconds_in_flight += commands->seconds;
  q->open++;
  batches_retire_finished(device);
}

/* On a GPU, our own kernels are cut into short slices. */
bool batch_may_be_long(const cw_device *device, const batch *commands) {
  return commands->is_unpredictable || (!device->has_watchdog && commands->seconds > SLICE_SECONDS);
}

static void wake(cl_event event, int state, void *unused) {
  (void)event, (void)state, (void)unused;
  mutex_lock(&wake_lock);
  wake_count++;
  condition_wake_all(&woken);
  mutex_unlock(&wake_lock);
}

static bool ask_for_callback(const cw_device *device, batch *commands) {
  if (!commands->has_callback) {
    commands->has_callback = device->opencl.cl.SetEventCallback(end_of(commands), OCL_COMPLETE,
                                                                wake, NULL) == OCL_SUCCESS;
  }
  return commands->has_callback;
}

/* Sleeps until some batch ends, or the thread's time is up. */
static void doze(cw_device *device, batch *commands) {
  queue *q = device->queue;
  uint64_t seen = wake_count;
  if (state_of(device, end_of(commands)) > OCL_COMPLETE) {
    mutex_unlock(&q->lock);
    mutex_lock(&wake_lock);
    while (wake_count == seen && wait_for_signal(&woken, &wake_lock, INFINITY)) {
    }
    mutex_unlock(&wake_lock);
    mutex_lock(&q->lock);
  }
  batches_retire_finished(device);
}

/* The batches before this one have ended, so the wait is no longer than its own work. */
static void block(cw_device *device, const batch *commands) {
  const opencl_functions *cl = &device->opencl.cl;
  queue *q = device->queue;
  ticket number = q->oldest;
  cl_event end = end_of(commands);
  double nominal_seconds = commands->nominal_seconds;
  bool is_telling = !commands->is_unpredictable;
  /* Without a reference of its own, another thread could free the event. */
  bool is_retained = cl->RetainEvent(end) == OCL_SUCCESS;
  if (is_retained) mutex_unlock(&q->lock);
  int64_t started = clock_nanoseconds();
  int code = cl->WaitForEvents(1, &end);
  double seconds = 1e-9 * (double)(clock_nanoseconds() - started);
  pace_observe(device, nominal_seconds, is_telling ? seconds : 0);
  if (is_retained) {
    cl->ReleaseEvent(end);
    mutex_lock(&q->lock);
  }
  if (q->oldest == number) retire_oldest(device);
  batches_note_failure(q, code);
}

/* For GPUs, whose callbacks can come late, and for Wine, which has none. It asks without pause at
 * first, and then sleeps for a 64th of the time that it has waited, so the batch's end is noticed
 * at most that much later. */
static void watch(cw_device *device, batch *commands) {
  enum { EAGER_NANOSECONDS = 5000000, LONGEST_SLEEP_NANOSECONDS = 10000000 };
  if (state_of(device, end_of(commands)) <= OCL_COMPLETE) {
    block(device, commands);
    return;
  }
  if (!commands->awaited_since) commands->awaited_since = clock_nanoseconds();
  int64_t waited = clock_nanoseconds() - commands->awaited_since;
  mutex_unlock(&device->queue->lock);
  if (waited < EAGER_NANOSECONDS) {
    thread_yield();
  } else {
    thread_sleep(smaller(waited / 64, LONGEST_SLEEP_NANOSECONDS));
  }
  mutex_lock(&device->queue->lock);
}

cw_status batches_await_oldest(cw_device *device) {
  queue *q = device->queue;
  ticket number = q->oldest;
  batch *commands = batch_of(q, number);
  if (wait_limit_check() != CW_OK) {
    batches_retire_finished(device);
    return q->oldest == number ? CW_ERROR_TIMEOUT : CW_OK;
  }
  if (!wait_is_limited() || !batch_may_be_long(device, commands)) {
    block(device, commands);
  } else if (device->has_watchdog || !ask_for_callback(device, commands)) {
    watch(device, commands);
  } else {
    doze(device, commands);
  }
  return CW_OK;
}

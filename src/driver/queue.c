/* Batches commands. rusticl starts nothing until a flush, and amdgpu resets a card whose batch runs
 * for two seconds, so a batch is flushed once its estimated time or its length reaches a bound.
 * The batches in flight are bounded too, which holds back a host that is faster than its device. */
#include "driver/queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"

enum { BATCH_COMMANDS = 64, BATCH_SLOTS = 64 };
static const double batch_seconds = 0.05;
static const double in_flight_seconds = 2;

typedef struct {
  cl_event events[BATCH_COMMANDS]; /* the last one ends the batch */
  int event_count, command_count;
  double seconds;
} batch;

struct queue {
  pthread_mutex_t lock;
  cl_command_queue handle;
  double seconds_per_flop, seconds_per_byte;
  /* Some drivers show a failure only in that command's event. NVIDIA's spreads it to all later
   * ones, and makes events dear, so there a batch has one, from a marker. */
  bool watches_every_command;
  bool is_profiling;
  int failure;         /* the code of the first command that failed */
  ticket oldest, open; /* those from `oldest` up to but not including `open` are in flight */
  double seconds_in_flight;
  batch batches[BATCH_SLOTS];
};

/* A quarter of the peak rate, and memory as slow beside that as on any card. */
static void estimate_speed(const device_report *report, queue *q) {
  bool is_wide = report->kind <= CW_INTEGRATED_GPU && report->vendor_id != VENDOR_INTEL;
  double lanes = (double)larger(report->compute_units, 1) * (is_wide ? 64 : 8);
  double peak_flops = 2e6 * lanes * (double)larger(report->megahertz, 500);
  q->seconds_per_flop = 4 / peak_flops;
  q->seconds_per_byte = 20 * q->seconds_per_flop;
}

cw_status queue_new(const cw_device *device, queue **result) {
  queue *q = calloc(1, sizeof *q);
  if (!q) return fail_host_memory();
  cw_status status = opencl_queue_new(&device->opencl, device->context, &q->handle);
  if (status != CW_OK) {
    free(q);
    return status;
  }
  pthread_mutex_init(&q->lock, NULL);
  estimate_speed(device->found->report, q);
  q->watches_every_command = driver_vendor_id(device) != VENDOR_NVIDIA;
  q->oldest = q->open = 1;
  *result = q;
  return CW_OK;
}

static batch *batch_of(queue *q, ticket number) { return &q->batches[number % BATCH_SLOTS]; }

static cl_event end_of(queue *q, ticket number) {
  const batch *commands = batch_of(q, number);
  return commands->events[commands->event_count - 1];
}

static void note_failure(queue *q, int code) {
  if (code < 0 && q->failure == OCL_SUCCESS) q->failure = code;
}

static cw_status check_health(const cw_device *device) {
  int code = device->queue->failure;
  if (code == OCL_SUCCESS) return CW_OK;
  return fail(CW_ERROR_DRIVER,
              "%s is lost: its driver failed while running work (%s, %d). Restart the program; if "
              "it happens again, look for a GPU reset in dmesg and try smaller batches",
              device->found->info.name, opencl_error_name(code), code);
}

/* OCL_COMPLETE, above that while the command is under way, and below on failure. */
static int state_of(const cw_device *device, cl_event event) {
  int state = OCL_COMPLETE;
  int code = device->opencl.cl.GetEventInfo(event, OCL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                            &state, NULL);
  return code == OCL_SUCCESS ? state : code;
}

/* The oldest batch has ended. */
static void retire_oldest(cw_device *device) {
  queue *q = device->queue;
  batch *commands = batch_of(q, q->oldest++);
  for (int i = 0; i < commands->event_count; i++) {
    note_failure(q, state_of(device, commands->events[i]));
    device->opencl.cl.ReleaseEvent(commands->events[i]);
  }
  q->seconds_in_flight -= commands->seconds;
  commands->event_count = commands->command_count = 0;
  commands->seconds = 0;
}

static void retire_finished(cw_device *device) {
  queue *q = device->queue;
  while (q->oldest < q->open && state_of(device, end_of(q, q->oldest)) <= OCL_COMPLETE) {
    retire_oldest(device);
  }
}

static bool is_overfull(const queue *q) {
  ticket count = q->open - q->oldest;
  return count == BATCH_SLOTS || (count > 2 && q->seconds_in_flight > in_flight_seconds);
}

static void submit(cw_device *device) {
  const opencl_functions *cl = &device->opencl.cl;
  queue *q = device->queue;
  batch *commands = batch_of(q, q->open);
  if (commands->command_count == 0) return;
  if (commands->event_count == 0) {
    int code = cl->EnqueueMarkerWithWaitList(q->handle, 0, NULL, &commands->events[0]);
    note_failure(q, code);
    if (code != OCL_SUCCESS) return;
    commands->event_count = 1;
  }
  note_failure(q, cl->Flush(q->handle));
  counter_add(COUNTER_submissions, 1);
  q->seconds_in_flight += commands->seconds;
  q->open++;
  retire_finished(device);
  while (is_overfull(q)) {
    cl_event end = end_of(q, q->oldest);
    int code = cl->WaitForEvents(1, &end);
    retire_oldest(device);
    note_failure(q, code);
  }
}

static cw_status add(cw_device *device, const command *work, ticket *number) {
  queue *q = device->queue;
  double seconds = work->flops * q->seconds_per_flop + work->bytes * q->seconds_per_byte;
  if (batch_of(q, q->open)->seconds + seconds > batch_seconds) submit(device);
  TRY(check_health(device));
  batch *commands = batch_of(q, q->open);
  cl_event *event = q->watches_every_command ? &commands->events[commands->event_count] : NULL;
  TRY(opencl_check(work->enqueue(device, q->handle, work->details, event), work->action));
  *number = q->open;
  commands->event_count += event != NULL;
  commands->seconds += seconds;
  if (++commands->command_count == BATCH_COMMANDS || commands->seconds > batch_seconds) {
    submit(device);
  }
  return check_health(device);
}

cw_status queue_add(cw_device *device, const command *work, ticket *number) {
  TRY(driver_check_process());
  pthread_mutex_lock(&device->queue->lock);
  cw_status status = add(device, work, number);
  pthread_mutex_unlock(&device->queue->lock);
  return status;
}

/* Called with the lock held, and lets go of it meanwhile. */
static void wait_unlocked(cw_device *device, ticket number) {
  const opencl_functions *cl = &device->opencl.cl;
  queue *q = device->queue;
  cl_event end = end_of(q, number);
  cl->RetainEvent(end);
  pthread_mutex_unlock(&q->lock);
  int code = cl->WaitForEvents(1, &end);
  cl->ReleaseEvent(end);
  pthread_mutex_lock(&q->lock);
  while (q->oldest <= number) retire_oldest(device);
  note_failure(q, code);
}

cw_status queue_wait(cw_device *device, ticket number) {
  TRY(driver_check_process());
  queue *q = device->queue;
  pthread_mutex_lock(&q->lock);
  if (number >= q->open) submit(device);
  if (number >= q->open) number = q->open - 1;
  if (number >= q->oldest) wait_unlocked(device, number);
  cw_status status = check_health(device);
  pthread_mutex_unlock(&q->lock);
  return status;
}

bool queue_has_finished(cw_device *device, ticket number) {
  queue *q = device->queue;
  pthread_mutex_lock(&q->lock);
  if (number >= q->oldest) retire_finished(device);
  bool has_finished = number < q->oldest;
  pthread_mutex_unlock(&q->lock);
  return has_finished;
}

bool queue_is_idle(cw_device *device) {
  queue *q = device->queue;
  pthread_mutex_lock(&q->lock);
  retire_finished(device);
  bool is_idle = q->oldest == q->open && batch_of(q, q->open)->command_count == 0;
  pthread_mutex_unlock(&q->lock);
  return is_idle;
}

void queue_drain(cw_device *device) { device->opencl.cl.Finish(device->queue->handle); }

cw_status driver_submit(cw_device *device) {
  TRY(driver_check_process());
  pthread_mutex_lock(&device->queue->lock);
  submit(device);
  cw_status status = check_health(device);
  pthread_mutex_unlock(&device->queue->lock);
  return status;
}

cw_status driver_finish(cw_device *device) { return queue_wait(device, UINT64_MAX); }

cw_status queue_enable_profiling(cw_device *device) {
  enum { OCL_QUEUE_PROFILING_ENABLE = 2 };
  queue *q = device->queue;
  TRY(driver_finish(device));
  if (q->is_profiling) return CW_OK;
  int code = OCL_SUCCESS;
  cl_command_queue handle = device->opencl.cl.CreateCommandQueue(device->context, device->opencl.id,
                                                                 OCL_QUEUE_PROFILING_ENABLE, &code);
  TRY(opencl_check(code, "create a queue that times kernels"));
  device->opencl.cl.ReleaseCommandQueue(q->handle);
  q->handle = handle;
  q->is_profiling = true;
  return CW_OK;
}

/* Gathers commands into batches. rusticl starts nothing until a flush, and amdgpu resets a card
 * whose batch runs for two seconds, so a batch is flushed once its estimated time or its length
 * reaches a bound. The batches in flight are bounded too, which holds back a host that is faster
 * than its device. */
#include "driver/queue.h"

#include <stdlib.h>

#include "driver/backlog.h"
#include "driver/batches.h"
#include "driver/pace.h"
#include "support/error.h"

static const double in_flight_seconds = 2;
static mutex side_lock;

cw_status queue_new(const cw_device *device, queue **result) {
  queue *q = calloc(1, sizeof *q);
  if (!q) return fail_host_memory();
  cw_status status = opencl_queue_new(&device->opencl, device->context, &q->handle);
  if (status != CW_OK) {
    free(q);
    return status;
  }
  q->watches_every_command = !driver_has(device, TRAIT_SPREADS_FAILURES);
  q->oldest = q->open = 1;
  *result = q;
  return CW_OK;
}

static cw_status check_health(const cw_device *device) {
  int code = device->queue->failure;
  if (code == OCL_SUCCESS) return CW_OK;
  return fail(CW_ERROR_DRIVER,
              "%s is lost: its driver failed while running work (%s, %d). Restart the program; if "
              "it happens again, look for a GPU reset in %s and try smaller batches",
              device->found->info.name, opencl_error_name(code), code, this_system.log_viewer);
}

/* Adding one command can submit two batches, and then a third is open. */
static bool is_overfull(const cw_device *device) {
  const queue *q = device->queue;
  ticket count = q->open - q->oldest;
  if (count > 0 && q->seconds_in_flight > FIRST_BATCH_SECONDS / 2 && !pace_is_known(device))
    return true;
  return count > BATCH_SLOTS - 3 || (count > 2 && q->seconds_in_flight > in_flight_seconds);
}

static cw_status wait_for(cw_device *device, ticket number) {
  queue *q = device->queue;
  if (number >= q->open) batches_submit(device);
  if (number >= q->open) number = q->open - 1;
  while (number >= q->oldest && !q->failure) TRY(batches_await_oldest(device));
  return check_health(device);
}

/* `code` is the driver's answer. */
static cw_status try_to_add(cw_device *device, const command *work, ticket *number, int *code) {
  queue *q = device->queue;
  while (is_overfull(device) && !q->failure) TRY(batches_await_oldest(device));
  double nominal_seconds = pace_nominal_seconds(device, work->flops, work->bytes);
  double seconds = nominal_seconds * (work->pace > 0 ? work->pace : device->pace);
  double most_seconds = pace_is_known(device) ? BATCH_SECONDS : FIRST_BATCH_SECONDS;
  if (batch_of(q, q->open)->seconds + seconds > most_seconds) batches_submit(device);
  TRY(check_health(device));
  batch *commands = batch_of(q, q->open);
  bool is_watched = q->watches_every_command || work->is_awaited;
  cl_event *event = is_watched ? &commands->events[commands->event_count] : NULL;
  *code = work->enqueue(device, q->handle, work->details, event);
  TRY(opencl_check(*code, work->action));
  *number = q->open;
  commands->event_count += event != NULL;
  commands->seconds += seconds;
  commands->nominal_seconds += nominal_seconds;
  commands->is_unpredictable |= work->is_unpredictable;
  if (++commands->command_count == BATCH_COMMANDS || commands->seconds > most_seconds ||
      work->is_awaited) {
    batches_submit(device);
  }
  return check_health(device);
}

/* A driver needs memory of its own for a command, which idle buffers and work in flight may hold.
 */
static cw_status add(cw_device *device, const command *work, ticket *number) {
  int code = OCL_SUCCESS;
  cw_status status = try_to_add(device, work, number, &code);
  if (status == CW_OK || !opencl_is_shortage(code)) return status;
  pool_shed(device);
  TRY(wait_for(device, UINT64_MAX));
  return try_to_add(device, work, number, &code);
}

static cw_status unlock_with(cw_device *device, cw_status status) {
  mutex_unlock(&device->queue->lock);
  return status;
}

cw_status queue_add_now(cw_device *device, const command *work, ticket *number) {
  TRY(driver_check_process());
  mutex_lock(&device->queue->lock);
  return unlock_with(device, add(device, work, number));
}

cw_status queue_wait_now(cw_device *device, ticket number) {
  mutex_lock(&device->queue->lock);
  return unlock_with(device, wait_for(device, number));
}

cw_status queue_add(cw_device *device, const command *work, ticket *number) {
  TRY(driver_catch_up(device));
  return queue_add_now(device, work, number);
}

cw_status queue_wait(cw_device *device, ticket number) {
  TRY(number == UINT64_MAX ? driver_catch_up(device) : driver_check_process());
  return queue_wait_now(device, number);
}

cw_status queue_approach_end(cw_device *device) {
  TRY(driver_catch_up(device));
  queue *q = device->queue;
  mutex_lock(&q->lock);
  ticket last = q->open < 2 ? 0 : q->open - 2;
  for (ticket number = q->open; number > last && number >= q->oldest; number--) {
    if (batch_may_be_long(device, batch_of(q, number))) last = number;
  }
  return unlock_with(device, wait_for(device, last));
}

cw_status queue_lose_device(cw_device *device) {
  mutex_lock(&device->queue->lock);
  batches_note_failure(device->queue, OCL_OUT_OF_RESOURCES);
  return unlock_with(device, check_health(device));
}

bool queue_is_lost(cw_device *device) {
  mutex_lock(&device->queue->lock);
  bool is_lost = device->queue->failure != OCL_SUCCESS;
  mutex_unlock(&device->queue->lock);
  return is_lost;
}

bool queue_has_finished(cw_device *device, ticket number) {
  queue *q = device->queue;
  mutex_lock(&q->lock);
  if (number >= q->oldest) batches_retire_finished(device);
  bool has_finished = number < q->oldest;
  mutex_unlock(&q->lock);
  return has_finished;
}

bool queue_is_idle(cw_device *device) {
  queue *q = device->queue;
  mutex_lock(&q->lock);
  batches_retire_finished(device);
  bool is_idle = q->oldest == q->open && batch_of(q, q->open)->command_count == 0;
  mutex_unlock(&q->lock);
  return is_idle;
}

void queue_drain(cw_device *device) {
  mutex_lock(&device->queue->lock);
  device->opencl.cl.Finish(device->queue->handle);
  mutex_unlock(&device->queue->lock);
}

cw_status driver_submit(cw_device *device) {
  TRY(driver_check_process());
  mutex_lock(&device->queue->lock);
  batches_submit(device);
  return unlock_with(device, check_health(device));
}

cw_status driver_finish(cw_device *device) { return queue_wait(device, UINT64_MAX); }

cl_command_queue side_queue_take(cw_device *device, int *code) {
  mutex_lock(&side_lock);
  if (!device->side_queue) {
    device->side_queue =
        device->opencl.cl.CreateCommandQueue(device->context, device->opencl.id, 0, code);
  }
  return device->side_queue;
}

/* Under rusticl, one refused allocation would fail all that queue's later commands. */
void side_queue_return(cw_device *device, int code) {
  if (code != OCL_SUCCESS && device->side_queue) {
    device->opencl.cl.ReleaseCommandQueue(device->side_queue);
    device->side_queue = NULL;
  }
  mutex_unlock(&side_lock);
}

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

/* Keeps launches for later, with everything that they refer to. */
#include "driver/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "driver/program.h"
#include "driver/queue.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"

typedef struct {
  list_link link;
  driver_launch launch;
  size_t done;
  driver_parameter *parameters; /* followed by their data */
  void *buffers[];              /* followed by the words and the label */
} waiting_launch;

struct backlog {
  mutex lock;
  list_link launches;
};

backlog *backlog_new(void) {
  backlog *fresh = calloc(1, sizeof *fresh);
  if (!fresh) return NULL;
  list_clear(&fresh->launches);
  return fresh;
}

static void waiting_release(cw_device *device, waiting_launch *waiting, int retained) {
  device->buffers_released++;
  for (int i = 0; i < retained; i++) device->opencl.cl.ReleaseMemObject(waiting->buffers[i]);
  driver_program_release(waiting->launch.program);
  free(waiting->parameters);
  free(waiting);
}

static driver_parameter *parameters_new(const driver_launch *launch) {
  size_t count = (size_t)launch->parameter_count;
  /* Each one's data is padded to a pointer's alignment. */
  driver_parameter *copies =
      malloc((sizeof *copies + sizeof(void *)) * count + DRIVER_ARGUMENT_BYTES);
  if (!copies) return NULL;
  char *data = (char *)(copies + count);
  for (size_t i = 0; i < count; i++) {
    copies[i] = launch->parameters[i];
    if (!copies[i].data) continue;
    copies[i].data = memcpy(data, copies[i].data, copies[i].bytes);
    data += round_up((int64_t)copies[i].bytes, sizeof(void *));
  }
  return copies;
}

bool backlog_add(cw_device *device, const driver_launch *launch, size_t done) {
  const char *label = launch->label ? launch->label : "";
  size_t buffer_bytes = sizeof(void *) * (size_t)launch->buffer_count;
  size_t word_bytes = sizeof(uint32_t) * (size_t)launch->word_count;
  waiting_launch *waiting = malloc(sizeof *waiting + buffer_bytes + word_bytes + strlen(label) + 1);
  driver_parameter *parameters = waiting && launch->parameters ? parameters_new(launch) : NULL;
  if (!waiting || (launch->parameters && !parameters)) {
    free(waiting);
    return false;
  }
  char *words = (char *)waiting->buffers + buffer_bytes;
  waiting->launch = *launch;
  waiting->launch.buffers = memcpy(waiting->buffers, launch->buffers, buffer_bytes);
  if (word_bytes) waiting->launch.words = memcpy(words, launch->words, word_bytes);
  waiting->launch.parameters = waiting->parameters = parameters;
  waiting->launch.refusal = NULL;
  waiting->launch.label = memcpy(words + word_bytes, label, strlen(label) + 1);
  waiting->done = done;
  program_retain(launch->program);
  for (int i = 0; i < launch->buffer_count; i++) {
    if (device->opencl.cl.RetainMemObject(waiting->buffers[i]) == OCL_SUCCESS) continue;
    waiting_release(device, waiting, i);
    return false;
  }
  mutex_lock(&device->backlog->lock);
  list_append(&device->backlog->launches, &waiting->link);
  device->is_behind = true;
  mutex_unlock(&device->backlog->lock);
  return true;
}

static cw_status launch_waiting(cw_device *device) {
  list_link *launches = &device->backlog->launches;
  cw_status status = CW_OK;
  for (list_link *link = launches->next, *next; link != launches; link = next) {
    waiting_launch *waiting = LIST_ITEM(link, waiting_launch, link);
    if (status == CW_OK) status = launch_in_slices(device, &waiting->launch, &waiting->done);
    if (status == CW_ERROR_TIMEOUT) return status;
    if (status != CW_OK && !queue_is_lost(device)) {
      return fail(status,
                  "a step is half done, and nothing else can run until the driver takes kernel "
                  "'%s'; try again, or restart from a checkpoint: %s",
                  waiting->launch.program->name, cw_last_error());
    }
    next = link->next;
    list_remove(link);
    waiting_release(device, waiting, waiting->launch.buffer_count);
  }
  device->is_behind = false;
  return status;
}

cw_status driver_catch_up(cw_device *device) {
  TRY(driver_check_process());
  if (!device->is_behind) return CW_OK;
  mutex_lock(&device->backlog->lock);
  cw_status status = launch_waiting(device);
  mutex_unlock(&device->backlog->lock);
  return status == CW_OK ? driver_submit(device) : status;
}

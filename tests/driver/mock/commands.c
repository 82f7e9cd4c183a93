/* The test driver's queues. As Polaris under rusticl, a queue starts nothing until it is flushed.
 * A command that fails on the device does nothing, and shows that in its event but not in clFinish.
 * As Polaris or NVIDIA, the later commands of its queue fail too. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "mock.h"

enum { MOST_QUEUES = 4096, MOST_FAILED_EVENTS = 1 << 16 };

typedef struct {
  cl_command_queue handle;
  cl_event gate; /* what its unflushed commands wait for */
  int64_t unflushed_nanoseconds;
  bool is_broken;
} queue_state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static queue_state queues[MOST_QUEUES];
static cl_event failed_events[MOST_FAILED_EVENTS]; /* retained, so that no address comes again */
static int failed_count;

/* Takes the lock. */
static queue_state *state_of(cl_command_queue queue) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < MOST_QUEUES; i++) {
    if (!queues[i].handle) queues[i].handle = queue;
    if (queues[i].handle == queue) return &queues[i];
  }
  abort();
}

static cl_int flush(cl_command_queue queue) {
  queue_state *state = state_of(queue);
  cl_event gate = state->gate;
  if (state->unflushed_nanoseconds > mock_control.longest_submission) {
    mock_control.longest_submission = state->unflushed_nanoseconds;
  }
  state->gate = NULL;
  state->unflushed_nanoseconds = 0;
  pthread_mutex_unlock(&lock);
  if (gate) {
    real->clSetUserEventStatus(gate, CL_COMPLETE);
    real->clReleaseEvent(gate);
  }
  return real->clFlush(queue);
}

static cl_int finish(cl_command_queue queue) {
  flush(queue);
  return real->clFinish(queue);
}

static cl_int release_queue(cl_command_queue queue) {
  flush(queue);
  state_of(queue)->is_broken = false;
  pthread_mutex_unlock(&lock);
  return real->clReleaseCommandQueue(queue);
}

/* Says whether the next command is to run. */
static bool admit(cl_command_queue queue) {
  queue_state *state = state_of(queue);
  if (!state->gate && has("polaris")) {
    cl_context context = NULL;
    real->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    state->gate = real->clCreateUserEvent(context, NULL);
    real->clEnqueueMarkerWithWaitList(queue, 1, &state->gate, NULL);
  }
  bool fails = ++mock_control.commands == mock_control.failing_command || state->is_broken;
  state->is_broken = fails && (has("polaris") || has("nvidia"));
  pthread_mutex_unlock(&lock);
  return !fails;
}

static cl_int fail_command(cl_command_queue queue, bool blocks, cl_event *event) {
  if (blocks) {
    finish(queue);
    return CL_OUT_OF_RESOURCES;
  }
  if (!event) return CL_SUCCESS;
  real->clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
  real->clRetainEvent(*event);
  pthread_mutex_lock(&lock);
  if (failed_count == MOST_FAILED_EVENTS) abort();
  failed_events[failed_count++] = *event;
  pthread_mutex_unlock(&lock);
  return CL_SUCCESS;
}

static bool has_failed(cl_event event) {
  pthread_mutex_lock(&lock);
  int at = failed_count - 1;
  while (at >= 0 && failed_events[at] != event) at--;
  pthread_mutex_unlock(&lock);
  return at >= 0;
}

/* A command that blocks is passed on as one that does not, because its gate may be shut. */
#define COMMAND(memory, blocks, name, ...)                                                         \
  cl_int code = (memory);                                                                          \
  if (code != CL_SUCCESS) return code;                                                             \
  if (!admit(queue)) return fail_command(queue, blocks, event);                                    \
  code = real->name(queue, __VA_ARGS__, event);                                                    \
  if (blocks) finish(queue);                                                                       \
  return code

#define WAIT_LIST cl_uint count, const cl_event *after, cl_event *event

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                          size_t bytes, void *data, WAIT_LIST) {
  COMMAND(use_buffer(buffer), blocks, clEnqueueReadBuffer, buffer, false, offset, bytes, data,
          count, after);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, const void *data, WAIT_LIST) {
  COMMAND(use_buffer(buffer), blocks, clEnqueueWriteBuffer, buffer, false, offset, bytes, data,
          count, after);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t bytes, WAIT_LIST) {
  COMMAND(use_buffer(to), false, clEnqueueCopyBuffer, from, to, from_offset, to_offset, bytes,
          count, after);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_bytes, size_t offset, size_t bytes, WAIT_LIST) {
  COMMAND(use_buffer(buffer), false, clEnqueueFillBuffer, buffer, pattern, pattern_bytes, offset,
          bytes, count, after);
}

static cl_int mark(cl_command_queue queue, WAIT_LIST) {
  COMMAND(CL_SUCCESS, false, clEnqueueMarkerWithWaitList, count, after);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                        size_t offset, size_t bytes, WAIT_LIST, cl_int *code) {
  if (blocks) flush(queue);
  return real->clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, bytes, count, after, event,
                                  code);
}

static void pause_device(void *nanoseconds) {
  int64_t length = *(const int64_t *)nanoseconds;
  nanosleep(&(struct timespec){length / 1000000000, length % 1000000000}, NULL);
}

static int64_t volume(cl_uint rank, const size_t *sizes) {
  int64_t items = 1;
  for (cl_uint axis = 0; sizes && axis < rank; axis++) items *= (int64_t)sizes[axis];
  return items;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                     const size_t *global, const size_t *local, WAIT_LIST) {
  if (has("polaris") && volume(rank, local) > 256) return CL_INVALID_WORK_GROUP_SIZE;
  if (has("wrong-answers")) return mark(queue, count, after, event);
  int64_t nanoseconds = number("item-nanoseconds", 0) * volume(rank, global);
  if (nanoseconds > 0) {
    state_of(queue)->unflushed_nanoseconds += nanoseconds;
    pthread_mutex_unlock(&lock);
    real->clEnqueueNativeKernel(queue, pause_device, &nanoseconds, sizeof nanoseconds, 0, NULL,
                                NULL, 0, NULL, NULL);
  }
  COMMAND(take_argument_failure(), false, clEnqueueNDRangeKernel, kernel, rank, offset, global,
          local, count, after);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
  bool any_failed = false;
  for (cl_uint i = 0; i < count; i++) {
    cl_command_queue queue = NULL;
    real->clGetEventInfo(events[i], CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL);
    if (queue) flush(queue);
    any_failed |= has_failed(events[i]);
  }
  cl_int code = real->clWaitForEvents(count, events);
  return any_failed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : code;
}

static cl_int event_info(cl_event event, cl_event_info name, size_t room, void *value,
                         size_t *size) {
  cl_int code = real->clGetEventInfo(event, name, room, value, size);
  if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && value && *(cl_int *)value == CL_COMPLETE &&
      has_failed(event)) {
    *(cl_int *)value = CL_OUT_OF_RESOURCES;
  }
  return code;
}

void wrap_commands(cl_icd_dispatch *table) {
  table->clFlush = flush;
  table->clFinish = finish;
  table->clReleaseCommandQueue = release_queue;
  table->clEnqueueReadBuffer = read_buffer;
  table->clEnqueueWriteBuffer = write_buffer;
  table->clEnqueueCopyBuffer = copy_buffer;
  table->clEnqueueFillBuffer = fill_buffer;
  table->clEnqueueMapBuffer = map_buffer;
  table->clEnqueueMarkerWithWaitList = mark;
  table->clEnqueueNDRangeKernel = launch;
  table->clWaitForEvents = wait_for_events;
  table->clGetEventInfo = event_info;
}

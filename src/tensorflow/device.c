/* The platform and its stream executor. Every call takes effect in the engine before it returns,
 * and the engine orders work by its data, so streams are the device and events are always done. */
#include "fetches.h"
#include "memory.h"
#include "plugin_abi.h"
#include "shim.h"
#include "support/platform/platform.h"

#include <stdlib.h>

/* TensorFlow aborts on less than it asks for, which is 256 bytes from 2.22 on. */
#define HOST_ALIGNMENT 256
#define SECONDS_BETWEEN_LOOKS 0.1

static _Thread_local bool devices_are_hidden;
/* That of this thread's latest read, if it failed. Its text is cw_last_error(). */
static _Thread_local TF_Code read_failure;

const char *cw_tensorflow_prepare(void) { return api_resolve(); }
void cw_tensorflow_hide_devices(bool hidden) { devices_are_hidden = hidden; }

int cw_tensorflow_take_failure(void) {
  TF_Code code = read_failure;
  read_failure = TF_OK;
  return (int)code;
}

int cw_tensorflow_flush(void) {
  TF_Code code = cw_device_count() ? TF_OK : code_from_engine();
  for (int i = 0; i < cw_device_count(); i++) {
    cw_status result = cw_flush(cw_device_get(i));
    if (result == CW_ERROR_TIMEOUT) return -1;
    if (result == CW_OK) continue;
    code = code_from_engine();
    cw_limit_waits(0); /* or else a later device's timeout would hide this failure */
  }
  return (int)code;
}

static int (*take_lock)(void), (*take_interrupt)(void);
static void (*give_lock)(int), (*give_interrupt)(void);

/* The plugin is not linked with any Python. */
static void find_python(void) {
  take_lock = shared_library_symbol(NULL, "PyGILState_Ensure");
  give_lock = shared_library_symbol(NULL, "PyGILState_Release");
  take_interrupt = shared_library_symbol(NULL, "PyOS_InterruptOccurred");
  give_interrupt = shared_library_symbol(NULL, "PyErr_SetInterrupt");
}

/* Notices a Ctrl-C without running its handler. This takes the GIL for a moment, so call it only on
 * a thread of Python's, with no lock held. */
static bool python_has_interrupt(void) {
  static one_time once;
  one_time_run(&once, find_python);
  if (!take_lock || !give_lock || !take_interrupt || !give_interrupt) return false;
  int state = take_lock();
  bool has_interrupt = take_interrupt();
  if (has_interrupt) give_interrupt(); /* for Python to raise when it next runs */
  give_lock(state);
  return has_interrupt;
}

static void report_copy(cw_status result, TF_Status *status) {
  if (result != CW_OK) status_from_engine(status);
}

/* Many callbacks have parameters that this device has no use for. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

/* ---- Memory ---- */

static void allocate(const abi_device *device, uint64_t bytes, int64_t space, abi_memory *memory) {
  *memory = (abi_memory){{sizeof *memory, NULL}, memory_new(device->handle, bytes), bytes, 0};
}

static void deallocate(const abi_device *device, abi_memory *memory) {
  memory_release(memory->address);
}

static void *allocate_host(const abi_device *device, uint64_t bytes) {
  return aligned_new(HOST_ALIGNMENT, (bytes / HOST_ALIGNMENT + 1) * HOST_ALIGNMENT);
}

static void deallocate_host(const abi_device *device, void *memory) { aligned_release(memory); }

static TF_Bool allocator_statistics(const abi_device *device, void *statistics) { return false; }

static TF_Bool memory_usage(const abi_device *device, int64_t *available, int64_t *total) {
  *available = *total = (int64_t)cw_device_describe(device->handle)->memory_bytes;
  return true;
}

static void download_now(const abi_device *device, void *destination, const abi_memory *source,
                         uint64_t bytes, TF_Status *status) {
  cw_status result = memory_download(destination, source->address, bytes);
  /* The shim limits its reads' waits. TensorFlow logs each failed copy, so one fails only for
   * Ctrl-C. */
  while (result == CW_ERROR_TIMEOUT && !python_has_interrupt()) {
    cw_limit_waits(SECONDS_BETWEEN_LOOKS);
    result = memory_download(destination, source->address, bytes);
  }
  if (result == CW_ERROR_FAULT && keep_fault_for_fetch()) result = CW_OK;
  read_failure = result == CW_OK || result == CW_ERROR_TIMEOUT ? TF_OK : code_from_engine();
  if (result == CW_ERROR_TIMEOUT)
    tf.TF_SetStatus(status, TF_INTERNAL, "a read from the device was interrupted");
  else
    report_copy(result, status);
}

static void upload_now(const abi_device *device, abi_memory *destination, const void *source,
                       uint64_t bytes, TF_Status *status) {
  report_copy(memory_upload(destination->address, source, bytes), status);
}

static void copy_now(const abi_device *device, abi_memory *destination, const abi_memory *source,
                     uint64_t bytes, TF_Status *status) {
  report_copy(memory_copy(destination->address, source->address, bytes), status);
}

static void download(const abi_device *device, void *stream, void *destination,
                     const abi_memory *source, uint64_t bytes, TF_Status *status) {
  download_now(device, destination, source, bytes, status);
}

static void upload(const abi_device *device, void *stream, abi_memory *destination,
                   const void *source, uint64_t bytes, TF_Status *status) {
  upload_now(device, destination, source, bytes, status);
}

static void copy(const abi_device *device, void *stream, abi_memory *destination,
                 const abi_memory *source, uint64_t bytes, TF_Status *status) {
  copy_now(device, destination, source, bytes, status);
}

static void fill_words(const abi_device *device, void *stream, abi_memory *memory, uint32_t word,
                       uint64_t bytes, TF_Status *status) {
  report_copy(memory_fill(memory->address, word, bytes), status);
}

static void fill_bytes(const abi_device *device, void *stream, abi_memory *memory, uint8_t byte,
                       uint64_t bytes, TF_Status *status) {
  fill_words(device, stream, memory, byte * 0x01010101U, bytes, status);
}

static void zero(const abi_device *device, void *stream, abi_memory *memory, uint64_t bytes,
                 TF_Status *status) {
  fill_words(device, stream, memory, 0, bytes, status);
}

/* ---- Streams, events and timers ---- */

static void create(const abi_device *device, void **made, TF_Status *status) {
  *made = (void *)device;
}

static void destroy(const abi_device *device, void *object) {}
static void act(const abi_device *device, void *object, TF_Status *status) {}
static void order(const abi_device *device, void *stream, void *object, TF_Status *status) {}
static int event_status(const abi_device *device, void *event) { return ABI_EVENT_COMPLETE; }
static uint64_t timer_nanoseconds(void *timer) { return 0; }

/* TensorFlow asks for this before every read, from any thread. A download waits for what it needs,
 * whereas flushing here would cut another thread's step in two. */
static void synchronize(const abi_device *device, TF_Status *status) {}

static TF_Bool call_host(const abi_device *device, void *stream, abi_host_function *function,
                         void *argument) {
  TF_Status *status = tf.TF_NewStatus();
  function(argument, status);
  tf.TF_DeleteStatus(status);
  return true;
}

/* ---- The platform ---- */

static void device_count(const abi_platform *platform, int *count, TF_Status *status) {
  *count = 0;
  while (!devices_are_hidden && cw_chosen_info(*count)) ++*count;
}

static void create_device(const abi_platform *platform, abi_device_request *request,
                          TF_Status *status) {
  cw_device *handle = cw_device_get(request->ordinal);
  if (!handle) {
    status_from_engine(status);
    return;
  }
  const cw_device_info *info = cw_device_describe(handle);
  *request->device = (abi_device){
      {sizeof(abi_device), NULL}, request->ordinal, handle, info->name, info->vendor, NULL};
}

/* OpenCL does not say. TensorFlow assumes the same, but logs a complaint. */
static int32_t numa_node(const abi_device *device) { return 0; }

static void create_device_functions(const abi_platform *platform,
                                    abi_device_functions_request *request, TF_Status *status) {
  request->functions->numa_node = numa_node;
}

static void create_executor(const abi_platform *platform, abi_executor_request *request,
                            TF_Status *status) {
  *request->executor = (abi_executor){.header = {sizeof(abi_executor), NULL},
                                      .allocate = allocate,
                                      .deallocate = deallocate,
                                      .allocate_host = allocate_host,
                                      .deallocate_host = deallocate_host,
                                      .allocator_statistics = allocator_statistics,
                                      .memory_usage = memory_usage,
                                      .create_stream = create,
                                      .destroy_stream = destroy,
                                      .add_stream_dependency = order,
                                      .stream_status = act,
                                      .create_event = create,
                                      .destroy_event = destroy,
                                      .event_status = event_status,
                                      .record_event = order,
                                      .wait_for_event = order,
                                      .create_timer = create,
                                      .destroy_timer = destroy,
                                      .start_timer = order,
                                      .stop_timer = order,
                                      .download = download,
                                      .upload = upload,
                                      .copy = copy,
                                      .download_now = download_now,
                                      .upload_now = upload_now,
                                      .copy_now = copy_now,
                                      .block_for_event = act,
                                      .block_for_stream = act,
                                      .synchronize = synchronize,
                                      .zero = zero,
                                      .fill_bytes = fill_bytes,
                                      .fill_words = fill_words,
                                      .call_host = call_host};
}

static void create_timer_functions(const abi_platform *platform, abi_timer_functions *functions,
                                   TF_Status *status) {
  *functions = (abi_timer_functions){{sizeof *functions, NULL}, timer_nanoseconds};
}

static void destroy_part(const abi_platform *platform, void *part) {}
static void destroy_platform(void *platform) {}

void SE_InitPlugin(abi_platform_registration *registration, TF_Status *status) {
  /* TensorFlow's allocator is off, so that the plugin sees each tensor's birth and death. */
  *registration->platform =
      (abi_platform){.header = {ABI_SIZE(abi_platform, force_memory_growth), NULL},
                     .name = "CLEARWING",
                     .type = DEVICE_TYPE,
                     .use_bfc_allocator = false};
  *registration->functions =
      (abi_platform_functions){.header = {sizeof(abi_platform_functions), NULL},
                               .device_count = device_count,
                               .create_device = create_device,
                               .destroy_device = destroy_part,
                               .create_device_functions = create_device_functions,
                               .destroy_device_functions = destroy_part,
                               .create_executor = create_executor,
                               .destroy_executor = destroy_part,
                               .create_timer_functions = create_timer_functions,
                               .destroy_timer_functions = destroy_part};
  registration->destroy_platform = destroy_platform;
  registration->destroy_functions = destroy_platform;
}

// NOLINTEND(misc-unused-parameters)

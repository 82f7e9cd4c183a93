/* Blocks as plain OpenCL buffers: filled and copied by the driver, lent out, and taken in. */
#include <stdlib.h>

#include "driver/queue.h"
#include "driver/spans.h"
#include "support/counters.h"
#include "support/error.h"

typedef struct {
  const driver_block *to, *from;
  size_t to_offset, from_offset, bytes;
  const void *pattern; /* of `bytes` bytes, when there is no `from` */
} movement;

typedef struct {
  cl_event after, *result;
} marker;

static int enqueue_movement(cw_device *device, cl_command_queue handle, const void *details,
                            cl_event *event) {
  const movement *m = details;
  const opencl_functions *cl = &device->opencl.cl;
  if (!m->from) {
    return cl->EnqueueFillBuffer(handle, m->to->buffer, m->pattern, m->bytes, m->to->offset,
                                 m->to->bytes, 0, NULL, event);
  }
  return cl->EnqueueCopyBuffer(handle, m->from->buffer, m->to->buffer,
                               m->from->offset + m->from_offset, m->to->offset + m->to_offset,
                               m->bytes, 0, NULL, event);
}

cw_status driver_fill(cw_device *device, const driver_block *block, const void *pattern,
                      size_t pattern_bytes) {
  movement fill = {.to = block, .bytes = pattern_bytes, .pattern = pattern};
  command work = {enqueue_movement, &fill, "fill memory", .bytes = (double)block->bytes};
  return queue_add(device, &work, &(ticket){0});
}

cw_status driver_copy(cw_device *device, const driver_block *to, size_t to_offset,
                      const driver_block *from, size_t from_offset, size_t bytes) {
  movement copy = {to, from, to_offset, from_offset, bytes, NULL};
  command work = {enqueue_movement, &copy, "copy memory", .bytes = 2 * (double)bytes};
  counter_add(COUNTER_bytes_written, (int64_t)bytes);
  return queue_add(device, &work, &(ticket){0});
}

static int enqueue_marker(cw_device *device, cl_command_queue handle, const void *details,
                          cl_event *event) {
  const marker *m = details;
  const opencl_functions *cl = &device->opencl.cl;
  int code = cl->EnqueueMarkerWithWaitList(handle, m->after != NULL, m->after ? &m->after : NULL,
                                           event ? event : m->result);
  if (code == OCL_SUCCESS && event && m->result) cl->RetainEvent(*m->result = *event);
  return code;
}

cw_status driver_mark(cw_device *device, void *after, void **event) {
  command work = {enqueue_marker, &(marker){after, (cl_event *)event}, "order its queues",
                  .is_unpredictable = true};
  TRY(queue_add(device, &work, &(ticket){0}));
  return driver_submit(device);
}

static size_t buffer_alignment(const cw_device *device) {
  size_t bits = opencl_number(&device->opencl, OCL_DEVICE_MEM_BASE_ADDR_ALIGN);
  return bits >= 8 ? bits / 8 : 1;
}

bool driver_may_start_buffer(const cw_device *device, size_t offset) {
  return offset % buffer_alignment(device) == 0;
}

cw_status driver_block_export(cw_device *device, const driver_block *block, size_t offset,
                              size_t bytes, void **buffer) {
  const opencl_functions *cl = &device->opencl.cl;
  size_t region[2] = {block->offset + offset, bytes};
  if (!driver_may_start_buffer(device, region[0])) {
    return fail(CW_ERROR_ARGUMENT,
                "a buffer must start at a multiple of %zu bytes on this device, not at %zu; export "
                "the whole array, or a copy",
                buffer_alignment(device), offset);
  }
  /* An imported block may be a sub-buffer, which can have none of its own. */
  cl_mem parent = NULL;
  size_t origin = 0;
  cl->GetMemObjectInfo(block->buffer, OCL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
  if (parent) cl->GetMemObjectInfo(block->buffer, OCL_MEM_OFFSET, sizeof origin, &origin, NULL);
  region[0] += origin;
  int code = OCL_SUCCESS;
  *buffer = cl->CreateSubBuffer(parent ? parent : block->buffer, 0, OCL_BUFFER_CREATE_TYPE_REGION,
                                region, &code);
  return opencl_check(code, "create a sub-buffer");
}

void driver_export_release(cw_device *device, void *buffer) {
  if (driver_check_process() == CW_OK) device->opencl.cl.ReleaseMemObject(buffer);
}

cw_status driver_block_import(cw_device *device, void *buffer, driver_block **block) {
  TRY(driver_check_process());
  const opencl_functions *cl = &device->opencl.cl;
  cl_context context = NULL;
  size_t bytes = 0;
  cl->GetMemObjectInfo(buffer, OCL_MEM_CONTEXT, sizeof context, &context, NULL);
  if (context != device->context) {
    return fail(CW_ERROR_ARGUMENT, "the buffer belongs to another context than that of %s",
                device->found->info.name);
  }
  TRY(opencl_check(cl->GetMemObjectInfo(buffer, OCL_MEM_SIZE, sizeof bytes, &bytes, NULL),
                   "describe a buffer"));
  /* Kernels read whole vectors, and a CPU's driver hands them the host's pointer as it is. */
  void *host = NULL;
  cl->GetMemObjectInfo(buffer, OCL_MEM_HOST_PTR, sizeof host, &host, NULL);
  if (!driver_may_start_buffer(device, (uintptr_t)host)) {
    return fail(CW_ERROR_ARGUMENT,
                "the host memory under the buffer must start at a multiple of %zu bytes; align it, "
                "or use CL_MEM_COPY_HOST_PTR",
                buffer_alignment(device));
  }
  span *whole = calloc(1, sizeof *whole);
  if (!whole) return fail_host_memory();
  cl->RetainMemObject(buffer);
  whole->block = (driver_block){buffer, 0, bytes};
  *block = &whole->block;
  return CW_OK;
}

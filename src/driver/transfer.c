/* Copies between the host and blocks. An upload is first copied to a staging segment, from which
 * the device takes it in its turn, so the host waits only when all segments are in flight. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "driver/queue.h"
#include "support/copying.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"
#include "support/wait_limit.h"

enum {
  SEGMENT_BYTES = 4 << 20,
  MAX_SEGMENTS = 32,
  SEGMENTS_AT_ONCE = 12,
  STAGING_ALIGNMENT = 64,
  DIRECT_BYTES = 64 << 10,
  INBOX_BYTES = 4 << 10,
  RECEIPTS_AT_ONCE = 256
};

typedef struct {
  char *memory;
  size_t used;
  ticket last_reader;
} segment;

typedef struct {
  memory_move move;
  segment *place;
  ticket earlier_reader;
} parcel;

struct driver_receipt {
  cw_device *device;
  void *memory;
  ticket batch;
  driver_receipt *next_idle;
};

struct staging {
  mutex lock;
  segment segments[MAX_SEGMENTS];
  int count;
  segment *current;
  atomic_flag is_receiving; /* set by the one download that may use the inbox */
  void *inbox;              /* pinned memory for small downloads, made at the first */
  mutex receipts_lock;
  driver_receipt *idle_receipts;
};

typedef struct {
  cl_mem buffer;
  size_t offset, bytes;
  void *host;
} copy;

staging *staging_new(void) {
  staging *area = calloc(1, sizeof *area);
  if (!area) return NULL;
  return area;
}

static int enqueue_write(cw_device *device, cl_command_queue handle, const void *details,
                         cl_event *event) {
  const copy *c = details;
  return device->opencl.cl.EnqueueWriteBuffer(handle, c->buffer, false, c->offset, c->bytes,
                                              c->host, 0, NULL, event);
}

static int enqueue_read(cw_device *device, cl_command_queue handle, const void *details,
                        cl_event *event) {
  const copy *c = details;
  return device->opencl.cl.EnqueueReadBuffer(handle, c->buffer, false, c->offset, c->bytes, c->host,
                                             0, NULL, event);
}

static command copy_command(command_function *enqueue, const copy *details) {
  return (command){.enqueue = enqueue,
                   .details = details,
                   .action = enqueue == enqueue_write ? "copy to the device" : "copy to the host",
                   .bytes = (double)details->bytes};
}

/* The driver has the caller's memory until the copy ends, so that wait cannot be cut short. */
static cw_status copy_and_wait(cw_device *device, command_function *enqueue, const copy *details) {
  if (wait_is_limited()) TRY(queue_approach_end(device));
  command work = copy_command(enqueue, details);
  work.is_awaited = true;
  ticket batch = 0;
  cw_status status;
  WITHOUT_WAIT_LIMIT({
    status = queue_add(device, &work, &batch);
    if (status == CW_OK) status = queue_wait(device, batch);
    if (status != CW_OK && batch) queue_drain(device);
  });
  return status;
}

/* A card reads pinned memory several times faster. It stays mapped as long as the process lives. */
static void *pinned_memory_new(cw_device *device, size_t bytes) {
  const opencl_functions *cl = &device->opencl.cl;
  int code = OCL_SUCCESS;
  cl_mem buffer = cl->CreateBuffer(device->context, OCL_MEM_READ_WRITE | OCL_MEM_ALLOC_HOST_PTR,
                                   bytes, NULL, &code);
  if (code != OCL_SUCCESS) return NULL;
  void *memory = NULL;
  cl_command_queue side = side_queue_take(device, &code);
  if (side)
    memory = cl->EnqueueMapBuffer(side, buffer, true, OCL_MAP_READ | OCL_MAP_WRITE, 0, bytes, 0,
                                  NULL, NULL, &code);
  side_queue_return(device, code);
  if (code == OCL_SUCCESS) return memory;
  cl->ReleaseMemObject(buffer);
  return NULL;
}

static bool has_own_memory(const cw_device *device) {
  return device->found->info.kind == CW_DISCRETE_GPU;
}

static char *staging_memory_new(cw_device *device, size_t bytes) {
  char *memory = has_own_memory(device) ? pinned_memory_new(device, bytes) : NULL;
  return memory ? memory : aligned_new(STAGING_ALIGNMENT, bytes);
}

static segment *segment_new(cw_device *device) {
  staging *area = device->staging;
  char *memory = area->count < MAX_SEGMENTS ? staging_memory_new(device, SEGMENT_BYTES) : NULL;
  if (!memory) return NULL;
  area->segments[area->count].memory = memory;
  return &area->segments[area->count++];
}

/* Makes an empty segment current: one that the device is done with, a new one, or the next due. */
static cw_status take_segment(cw_device *device, staging *area) {
  segment *next = NULL;
  TRY(driver_submit(device));
  for (int i = 0; i < area->count; i++) {
    if (!next || area->segments[i].last_reader < next->last_reader) next = &area->segments[i];
  }
  if (!next || !queue_has_finished(device, next->last_reader)) {
    segment *fresh = segment_new(device);
    if (fresh) next = fresh;
  }
  if (!next || next->last_reader == UINT64_MAX) {
    fail_host_memory();
    return CW_ERROR_MEMORY;
  }
  TRY(queue_wait(device, next->last_reader));
  next->used = 0;
  area->current = next;
  return CW_OK;
}

/* Finds room for as much of the copy as one segment takes. It is in use until it is sent. */
static cw_status reserve(cw_device *device, copy *rest, parcel *part) {
  staging *area = device->staging;
  if (!area->current || area->current->used == SEGMENT_BYTES) TRY(take_segment(device, area));
  segment *place = area->current;
  size_t bytes = (size_t)smaller((int64_t)rest->bytes, SEGMENT_BYTES - (int64_t)place->used);
  *part = (parcel){{place->memory + place->used, rest->host, bytes}, place, place->last_reader};
  place->last_reader = UINT64_MAX;
  place->used += (size_t)round_up((int64_t)bytes, STAGING_ALIGNMENT);
  rest->host = (char *)rest->host + bytes;
  rest->bytes -= bytes;
  return CW_OK;
}

/* Several segments are filled at once, so that several threads can share the work. */
static cw_status stage(cw_device *device, copy rest) {
  cw_status status = CW_OK;
  while (rest.bytes > 0 && status == CW_OK) {
    parcel parts[SEGMENTS_AT_ONCE];
    memory_move moves[SEGMENTS_AT_ONCE];
    int count = 0;
    while (count < SEGMENTS_AT_ONCE && rest.bytes > 0 && status == CW_OK) {
      status = reserve(device, &rest, &parts[count]);
      count += status == CW_OK;
    }
    for (int i = 0; i < count; i++) moves[i] = parts[i].move;
    copy_in_parallel(moves, count);
    for (const parcel *part = parts; part < parts + count; part++) {
      copy sent = {rest.buffer, rest.offset, part->move.bytes, part->move.to};
      command work = copy_command(enqueue_write, &sent);
      part->place->last_reader = part->earlier_reader;
      if (status == CW_OK) status = queue_add(device, &work, &part->place->last_reader);
      rest.offset += sent.bytes;
    }
  }
  return status;
}

static cw_status check_copy(const driver_block *block, size_t offset, size_t bytes) {
  TRY(driver_check_process());
  if (offset <= block->bytes && bytes <= block->bytes - offset) return CW_OK;
  return fail(CW_ERROR_ARGUMENT, "a copy of %zu bytes at offset %zu overruns a block of %zu", bytes,
              offset, block->bytes);
}

cw_status driver_upload(cw_device *device, const driver_block *block, size_t offset,
                        const void *data, size_t bytes) {
  TRY(check_copy(block, offset, bytes));
  copy whole = {block->buffer, block->offset + offset, bytes, (void *)data};
  cw_status status = CW_OK;
  /* With shared memory and nothing to wait for, staging would only copy everything twice. */
  if (bytes >= DIRECT_BYTES && !has_own_memory(device) && queue_is_idle(device)) {
    status = copy_and_wait(device, enqueue_write, &whole);
  } else {
    /* An upload that was cut short would start again from its first byte, perhaps for ever. */
    TRY(driver_catch_up(device));
    mutex_lock(&device->staging->lock);
    WITHOUT_WAIT_LIMIT(status = stage(device, whole));
    mutex_unlock(&device->staging->lock);
  }
  if (status == CW_OK) counter_add(COUNTER_bytes_to_device, (int64_t)bytes);
  return status;
}

/* A copy to ordinary memory takes a slower path through a card's driver, which doubles the time to
 * read one number. */
static cw_status receive_small(cw_device *device, copy wanted) {
  staging *area = device->staging;
  if (!area->inbox) area->inbox = pinned_memory_new(device, INBOX_BYTES);
  if (!area->inbox) return copy_and_wait(device, enqueue_read, &wanted);
  void *data = wanted.host;
  wanted.host = area->inbox;
  TRY(copy_and_wait(device, enqueue_read, &wanted));
  memcpy(data, area->inbox, wanted.bytes);
  return CW_OK;
}

cw_status driver_download(cw_device *device, const driver_block *block, size_t offset, void *data,
                          size_t bytes) {
  TRY(check_copy(block, offset, bytes));
  if (bytes == 0) return CW_OK;
  copy whole = {block->buffer, block->offset + offset, bytes, data};
  atomic_flag *is_receiving = &device->staging->is_receiving;
  if (bytes <= INBOX_BYTES && has_own_memory(device) && !atomic_flag_test_and_set(is_receiving)) {
    cw_status status = receive_small(device, whole);
    atomic_flag_clear(is_receiving);
    TRY(status);
  } else {
    TRY(copy_and_wait(device, enqueue_read, &whole));
  }
  counter_add(COUNTER_bytes_to_host, (int64_t)bytes);
  return CW_OK;
}

/* They last as long as the process, since a copy may still be on its way to one that is idle. */
static driver_receipt *receipts_new(cw_device *device) {
  driver_receipt *fresh = calloc(RECEIPTS_AT_ONCE, sizeof *fresh);
  char *memory =
      fresh ? staging_memory_new(device, (size_t)RECEIPTS_AT_ONCE * DRIVER_RECEIPT_BYTES) : NULL;
  if (!memory) {
    free(fresh);
    return NULL;
  }
  for (size_t i = 0; i < RECEIPTS_AT_ONCE; i++) {
    fresh[i] = (driver_receipt){device, memory + i * DRIVER_RECEIPT_BYTES, 0,
                                i + 1 < RECEIPTS_AT_ONCE ? &fresh[i + 1] : NULL};
  }
  return fresh;
}

cw_status driver_receipt_new(cw_device *device, const driver_block *block, size_t bytes,
                             driver_receipt **receipt) {
  TRY(check_copy(block, 0, bytes));
  staging *area = device->staging;
  mutex_lock(&area->receipts_lock);
  driver_receipt *taken = area->idle_receipts ? area->idle_receipts : receipts_new(device);
  if (taken) area->idle_receipts = taken->next_idle;
  mutex_unlock(&area->receipts_lock);
  if (!taken) return fail_host_memory();
  copy whole = {block->buffer, block->offset, bytes, taken->memory};
  command work = copy_command(enqueue_read, &whole);
  cw_status status = queue_add(device, &work, &taken->batch);
  if (status != CW_OK) {
    driver_receipt_release(taken);
    return status;
  }
  counter_add(COUNTER_bytes_to_host, (int64_t)bytes);
  *receipt = taken;
  return CW_OK;
}

cw_status driver_receipt_read(const driver_receipt *receipt, const void **data) {
  *data = receipt->memory;
  return queue_wait(receipt->device, receipt->batch);
}

void driver_receipt_release(driver_receipt *receipt) {
  if (device_is_forked()) return;
  staging *area = receipt->device->staging;
  mutex_lock(&area->receipts_lock);
  receipt->next_idle = area->idle_receipts;
  area->idle_receipts = receipt;
  mutex_unlock(&area->receipts_lock);
}

/* The memory pool. Small and medium blocks share chunks, each class its own, so that a long-lived
 * scalar pins no large buffer; large blocks and workspaces get a chunk each. Chunks that fall idle
 * are kept for reuse while they are recent and the pool stays near its peak use. */
#include <stdio.h>
#include <stdlib.h>

#include "driver/queue.h"
#include "driver/spans.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"

typedef enum { CLASS_SMALL, CLASS_MEDIUM, CLASS_LARGE, CLASS_WORKSPACE } size_class;
enum { SHARED_CLASSES = 2, SPARE_BYTES = 64 << 20, IDLE_SECONDS = 30 };

static const struct {
  size_t largest_block, chunk;
} shared_sizes[SHARED_CLASSES] = {{256 << 10, 2 << 20}, {8 << 20, 32 << 20}};

typedef struct chunk {
  span whole; /* its first span, which merging never frees; all of it when idle */
  size_t bytes;
  size_class category;
  int64_t idle_since;
  list_link in_idle;
} chunk;

struct pool {
  mutex lock;
  span_index free_spans[SHARED_CLASSES];
  list_link idle; /* the longest idle first */
  uint64_t reserved, idle_bytes, in_use, peak_busy;
  uint64_t retiring; /* given back, but perhaps still held by work in flight */
};

typedef struct {
  char text[24];
} size_text;

pool *pool_new(void) {
  pool *p = calloc(1, sizeof *p);
  if (!p) return NULL;
  for (int i = 0; i < SHARED_CLASSES; i++) spans_clear(&p->free_spans[i]);
  list_clear(&p->idle);
  return p;
}

static size_text readable(uint64_t bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  int unit = bytes ? (63 - __builtin_clzll(bytes)) / 10 : 0;
  size_text size;
  snprintf(size.text, sizeof size.text, "%.4g %s",
           (double)bytes / (double)(UINT64_C(1) << (10 * unit)), units[unit]);
  return size;
}

/* ---- Chunks ---- */

static chunk *longest_idle(const pool *p) {
  /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that unlinking changes the list's head */
  return list_is_empty(&p->idle) ? NULL : LIST_ITEM(p->idle.next, chunk, in_idle);
}

static chunk *wake(pool *p, chunk *idle) {
  list_remove(&idle->in_idle);
  p->idle_bytes -= idle->bytes;
  return idle;
}

static void chunk_release(cw_device *device, chunk *unused) {
  device->buffers_released++;
  device->opencl.cl.ReleaseMemObject(unused->whole.block.buffer);
  device->pool->reserved -= unused->bytes;
  device->pool->retiring += unused->bytes;
  counter_add(COUNTER_bytes_reserved, -(int64_t)unused->bytes);
  free(unused);
}

/* Gives back idle chunks until no more than `reserved` is held, or none is idle. */
static void give_back(cw_device *device, uint64_t reserved) {
  pool *p = device->pool;
  while (p->reserved > reserved && longest_idle(p)) chunk_release(device, wake(p, longest_idle(p)));
}

static void make_idle(cw_device *device, chunk *unused) {
  pool *p = device->pool;
  int64_t now = clock_nanoseconds();
  unused->idle_since = now;
  list_append(&p->idle, &unused->in_idle);
  p->idle_bytes += unused->bytes;
  while (now - longest_idle(p)->idle_since > IDLE_SECONDS * INT64_C(1000000000)) {
    chunk_release(device, wake(p, longest_idle(p)));
  }
}

static cw_status await_retiring(cw_device *device) {
  TRY(driver_finish(device));
  device->pool->retiring = 0;
  return CW_OK;
}

/* NVIDIA's driver allocates at first use, so a write is what shows whether the memory is there. */
static int buffer_new(cw_device *device, size_t bytes, cl_mem *buffer) {
  const opencl_functions *cl = &device->opencl.cl;
  const char zero = 0;
  int code = OCL_SUCCESS;
  *buffer = cl->CreateBuffer(device->context, OCL_MEM_READ_WRITE, bytes, NULL, &code);
  if (code != OCL_SUCCESS) return code;
  cl_command_queue side = side_queue_take(device, &code);
  if (side) code = cl->EnqueueWriteBuffer(side, *buffer, true, 0, 1, &zero, 0, NULL, NULL);
  side_queue_return(device, code);
  if (code != OCL_SUCCESS) cl->ReleaseMemObject(*buffer);
  return code;
}

static cw_status fail_refused(const cw_device *device, size_t bytes, int code) {
  if (!opencl_is_shortage(code) && code != OCL_INVALID_BUFFER_SIZE) {
    return opencl_check(code, "allocate memory");
  }
  return fail(CW_ERROR_MEMORY,
              "out of memory on %s: its driver refused %s (%s) with %s in use, under a limit of "
              "%s; close other programs that use the device, or use smaller batches",
              device->found->info.name, readable(bytes).text, opencl_error_name(code),
              readable(device->pool->in_use).text, readable(device->budget).text);
}

static cw_status fail_over_budget(const cw_device *device, size_t bytes) {
  const pool *p = device->pool;
  return fail(CW_ERROR_MEMORY,
              "out of memory on %s: %s more is needed, with %s in use (%s reserved) and a limit of "
              "%s; use smaller batches, or raise CLEARWING_MEMORY_LIMIT (the device has %s)",
              device->found->info.name, readable(bytes).text, readable(p->in_use).text,
              readable(p->reserved).text, readable(device->budget).text,
              readable(device->found->info.memory_bytes).text);
}

/* Gives back what keeps the pool from staying within its budget, and near its peak use. */
static void make_way(cw_device *device, size_t bytes) {
  const pool *p = device->pool;
  int64_t peak = larger((int64_t)p->peak_busy, (int64_t)(p->reserved - p->idle_bytes + bytes));
  int64_t allowed = smaller(peak + peak / 2 + SPARE_BYTES, (int64_t)device->budget);
  give_back(device, (uint64_t)larger(allowed - (int64_t)bytes, 0));
}

/* Of `wanted` bytes, or of `needed` where memory is short. */
static cw_status chunk_new(cw_device *device, size_t needed, size_t wanted, chunk **result) {
  pool *p = device->pool;
  if (p->reserved - p->idle_bytes + wanted > device->budget) wanted = needed;
  make_way(device, wanted);
  if (p->reserved + wanted > device->budget) return fail_over_budget(device, needed);
  if (p->reserved + p->retiring + wanted > device->budget) TRY(await_retiring(device));
  cl_mem buffer = NULL;
  if (buffer_new(device, wanted, &buffer) != OCL_SUCCESS) {
    give_back(device, 0);
    TRY(await_retiring(device));
    wanted = needed;
    int code = buffer_new(device, wanted, &buffer);
    if (code != OCL_SUCCESS) return fail_refused(device, needed, code);
  }
  chunk *fresh = malloc(sizeof *fresh);
  if (!fresh) {
    device->opencl.cl.ReleaseMemObject(buffer);
    return fail_host_memory();
  }
  *fresh =
      (chunk){.whole = {.block.buffer = buffer, .room = wanted, .chunk = fresh}, .bytes = wanted};
  p->reserved += wanted;
  counter_add(COUNTER_bytes_reserved, (int64_t)wanted);
  *result = fresh;
  return CW_OK;
}

/* ---- Blocks ---- */

static size_class class_of(const cw_device *device, size_t bytes, block_lifetime lifetime) {
  if (lifetime == BLOCK_WORKSPACE) return CLASS_WORKSPACE;
  for (size_class category = CLASS_SMALL; category < CLASS_LARGE && device->is_pooled; category++) {
    if (bytes <= shared_sizes[category].largest_block) return category;
  }
  return CLASS_LARGE;
}

/* A chunk to itself is rounded up by at most a sixteenth, so that nearby sizes can reuse it. */
static size_t chunk_size(const cw_device *device, size_class category, size_t room) {
  if (!device->is_pooled) return room;
  int64_t size = category < CLASS_LARGE
                     ? smaller((int64_t)shared_sizes[category].chunk, (int64_t)device->budget / 16)
                     : round_up((int64_t)room, INT64_C(1) << (59 - __builtin_clzll(room | 16)));
  size = smaller(size, (int64_t)device->found->info.largest_buffer_bytes);
  return (size_t)larger(size - size % DRIVER_ALIGNMENT, (int64_t)room);
}

/* How much of an idle chunk may go unused. A workspace soon comes back, so it may take any chunk
 * whose excess is unlikely to be missed meanwhile. */
static size_t tolerable_waste(const cw_device *device, size_class category, size_t room) {
  if (category < CLASS_LARGE) return SIZE_MAX;
  int64_t unreserved = (int64_t)(device->budget - device->pool->reserved);
  return (size_t)larger((int64_t)room / 8, category == CLASS_WORKSPACE ? unreserved / 4 : 0);
}

static chunk *reuse_chunk(cw_device *device, size_class category, size_t room) {
  pool *p = device->pool;
  size_t waste = tolerable_waste(device, category, room);
  chunk *best = NULL;
  for (list_link *link = p->idle.previous; link != &p->idle; link = link->previous) {
    chunk *idle = LIST_ITEM(link, chunk, in_idle);
    if (idle->category != category || idle->bytes < room || idle->bytes - room > waste) continue;
    if (!best || idle->bytes < best->bytes) best = idle;
  }
  return best ? wake(p, best) : NULL;
}

static cw_status find_span(cw_device *device, size_class category, size_t room, span **found) {
  pool *p = device->pool;
  *found = category < CLASS_LARGE ? spans_take(&p->free_spans[category], room) : NULL;
  if (*found) return CW_OK;
  chunk *home = reuse_chunk(device, category, room);
  cw_status status =
      home ? CW_OK : chunk_new(device, room, chunk_size(device, category, room), &home);
  if (home) {
    home->category = category;
    p->peak_busy = (uint64_t)larger((int64_t)p->peak_busy, (int64_t)(p->reserved - p->idle_bytes));
    *found = &home->whole;
  }
  /* Before failing, any gap will do. */
  for (int i = 0; i < SHARED_CLASSES && !*found && status == CW_ERROR_MEMORY; i++) {
    *found = spans_take(&p->free_spans[i], room);
  }
  return *found ? CW_OK : status;
}

cw_status driver_block_new(cw_device *device, size_t bytes, block_lifetime lifetime,
                           driver_block **block) {
  TRY(driver_check_process());
  const cw_device_info *info = &device->found->info;
  if (bytes == 0) return fail(CW_ERROR_ARGUMENT, "a block of device memory cannot be empty");
  if (bytes > info->largest_buffer_bytes) {
    return fail(
        CW_ERROR_MEMORY,
        "out of memory on %s: %s (%zu bytes) is needed in one piece, and the driver's limit "
        "for one buffer is %s; use smaller batches or arrays",
        info->name, readable(bytes).text, bytes, readable(info->largest_buffer_bytes).text);
  }
  int64_t aligned = round_up((int64_t)bytes, device->is_pooled ? DRIVER_ALIGNMENT : 1);
  size_t room = (size_t)smaller(aligned, (int64_t)info->largest_buffer_bytes);
  pool *p = device->pool;
  span *found = NULL;
  mutex_lock(&p->lock);
  cw_status status = find_span(device, class_of(device, bytes, lifetime), room, &found);
  if (found) {
    size_class category = found->chunk->category;
    if (category < CLASS_LARGE) spans_shrink(&p->free_spans[category], found, room);
    found->block.bytes = bytes;
    p->in_use += bytes;
    counter_add(COUNTER_bytes_in_use, (int64_t)bytes);
    *block = &found->block;
  }
  mutex_unlock(&p->lock);
  return status;
}

void driver_block_release(cw_device *device, driver_block *block) {
  if (!block || device_is_forked()) return;
  pool *p = device->pool;
  span *piece = (span *)block;
  chunk *home = piece->chunk;
  if (!home) {
    device->buffers_released++;
    device->opencl.cl.ReleaseMemObject(block->buffer);
    free(piece);
    return;
  }
  mutex_lock(&p->lock);
  p->in_use -= block->bytes;
  counter_add(COUNTER_bytes_in_use, -(int64_t)block->bytes);
  if (!device->is_pooled) {
    chunk_release(device, home);
  } else if (home->category >= CLASS_LARGE || spans_free(&p->free_spans[home->category], piece)) {
    make_idle(device, home);
  }
  mutex_unlock(&p->lock);
}

void pool_shed(cw_device *device) {
  if (!mutex_try_lock(&device->pool->lock)) return;
  give_back(device, 0);
  mutex_unlock(&device->pool->lock);
}

uint64_t driver_memory_in_use(cw_device *device) {
  mutex_lock(&device->pool->lock);
  uint64_t bytes = device->pool->in_use;
  mutex_unlock(&device->pool->lock);
  return bytes;
}

uint64_t cw_memory_available(cw_device *device) {
  if (device_is_forked()) return 0;
  return (uint64_t)larger((int64_t)device->budget - (int64_t)driver_memory_in_use(device), 0);
}

cw_status cw_limit_memory(cw_device *device, uint64_t bytes) {
  device->budget = bytes > 0 && bytes < device->first_budget ? bytes : device->first_budget;
  return cw_release_idle_memory(device);
}

cw_status cw_release_idle_memory(cw_device *device) {
  TRY(driver_check_process());
  mutex_lock(&device->pool->lock);
  give_back(device, 0);
  mutex_unlock(&device->pool->lock);
  return CW_OK;
}

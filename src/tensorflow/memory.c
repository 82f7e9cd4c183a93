/* Addresses, the slots that they name, and untyped copies between them and the host. */
#include "memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "support/platform/platform.h"

/* From the top, an address holds a tag that no pointer has, a slot's number, and an offset. */
#define OFFSET_BITS 38
#define SLOT_BITS 24
#define ADDRESS_TAG ((uintptr_t)1 << (OFFSET_BITS + SLOT_BITS))
#define PAGE_SLOTS 4096
/* Uploads up to this size keep their host copy, so that reading them back runs nothing. */
#define SMALL_BYTES 256

typedef struct {
  cw_device *device;
  cw_cell *cell;
  size_t bytes;
  /* An upload has no dtype until an op reads it. A small one waits here for that, so that a scalar
   * reaches the engine as one; so does one that the device could not take. */
  char *_Atomic host_copy;
  atomic_bool is_only_on_host;
  size_t next_free;
} slot;

/* Guards the free list and the host copies. Slots never move, so finding one takes no lock. */
static mutex lock;
static slot *pages[(1 << SLOT_BITS) / PAGE_SLOTS];
static size_t slots_made;
static size_t first_free = SIZE_MAX;

static slot *slot_at(size_t number) { return &pages[number / PAGE_SLOTS][number % PAGE_SLOTS]; }

static size_t number_of(const void *address) {
  return ((uintptr_t)address - ADDRESS_TAG) >> OFFSET_BITS;
}

static slot *slot_of(const void *address) { return slot_at(number_of(address)); }

static size_t offset_of(const void *address) {
  return (uintptr_t)address & (((uintptr_t)1 << OFFSET_BITS) - 1);
}

static size_t take_slot(void) {
  size_t number = first_free;
  if (number != SIZE_MAX) {
    first_free = slot_at(number)->next_free;
    return number;
  }
  if (slots_made == (size_t)1 << SLOT_BITS) return SIZE_MAX;
  slot **page = &pages[slots_made / PAGE_SLOTS];
  if (!*page) *page = calloc(PAGE_SLOTS, sizeof(slot));
  return *page ? slots_made++ : SIZE_MAX;
}

void *memory_new(cw_device *device, size_t bytes) {
  cw_cell *cell = bytes >> OFFSET_BITS ? NULL : cw_cell_new(device, bytes);
  if (!cell) return NULL;
  mutex_lock(&lock);
  size_t number = take_slot();
  mutex_unlock(&lock);
  if (number == SIZE_MAX) {
    cw_cell_release(cell);
    return NULL;
  }
  *slot_at(number) = (slot){.device = device, .cell = cell, .bytes = bytes};
  return (void *)(ADDRESS_TAG | number << OFFSET_BITS); // NOLINT(performance-no-int-to-ptr)
}

void memory_release(void *address) {
  if (!address) return;
  slot *place = slot_of(address);
  cw_cell_release(place->cell);
  free(place->host_copy);
  mutex_lock(&lock);
  place->next_free = first_free;
  first_free = number_of(address);
  mutex_unlock(&lock);
}

bool memory_is_on_device(const void *address) { return (uintptr_t)address & ADDRESS_TAG; }

static cw_layout layout_at(const void *address, cw_dtype dtype, int rank, const int64_t *shape) {
  cw_layout layout = cw_layout_packed(rank, shape);
  layout.offset = (int64_t)(offset_of(address) / cw_dtype_size(dtype));
  return layout;
}

static size_t packed_bytes(cw_dtype dtype, int rank, const int64_t *shape) {
  size_t bytes = cw_dtype_size(dtype);
  for (int axis = 0; axis < rank; axis++) bytes *= (size_t)shape[axis];
  return bytes;
}

static cw_status write_cell(cw_cell *cell, const void *address, cw_value *value) {
  if (!value) return cw_last_status();
  cw_layout layout =
      layout_at(address, cw_value_dtype(value), cw_value_rank(value), cw_value_shape(value));
  return cw_cell_write(cell, &layout, value);
}

static void drop_host_copy(slot *place) {
  free(place->host_copy);
  place->host_copy = NULL;
}

/* Gives the cell an upload that waits on the host, as a tensor of this shape if it is all of it. */
static cw_status settle(slot *place, cw_dtype dtype, int rank, const int64_t *shape) {
  if (!place->is_only_on_host) return CW_OK;
  cw_status status = CW_OK;
  mutex_lock(&lock);
  if (place->is_only_on_host) {
    if (place->bytes % cw_dtype_size(dtype)) dtype = CW_UINT8;
    int64_t count = (int64_t)(place->bytes / cw_dtype_size(dtype));
    bool is_whole = packed_bytes(dtype, rank, shape) == place->bytes;
    size_t scope = cw_scope_open();
    status = write_cell(place->cell, NULL,
                        cw_upload(place->device, dtype, is_whole ? rank : 1,
                                  is_whole ? shape : &count, place->host_copy));
    cw_scope_close(scope);
    if (status == CW_OK && place->bytes > SMALL_BYTES) drop_host_copy(place);
    place->is_only_on_host = status != CW_OK;
  }
  mutex_unlock(&lock);
  return status;
}

cw_value *memory_read(cw_device *device, const void *address, cw_dtype dtype, int rank,
                      const int64_t *shape) {
  if (!packed_bytes(dtype, rank, shape)) return cw_upload(device, dtype, rank, shape, "");
  if (!memory_is_on_device(address)) return cw_upload(device, dtype, rank, shape, address);
  slot *place = slot_of(address);
  if (settle(place, dtype, rank, shape) != CW_OK) return NULL;
  cw_layout layout = layout_at(address, dtype, rank, shape);
  return cw_cell_read(place->cell, dtype, &layout);
}

cw_status memory_write(void *address, cw_value *value) {
  if (!value) return cw_last_status();
  if (cw_value_count(value) == 0) return CW_OK;
  if (!memory_is_on_device(address)) return cw_download(value, address);
  slot *place = slot_of(address);
  if (place->host_copy) {
    cw_status status = settle(place, cw_value_dtype(value), 0, NULL);
    if (status != CW_OK) return status;
    /* A collective writes the parts of one tensor from several threads. */
    mutex_lock(&lock);
    drop_host_copy(place);
    mutex_unlock(&lock);
  }
  return write_cell(place->cell, address, value);
}

cw_cell *memory_whole_cell(const void *address, size_t bytes) {
  slot *place = memory_is_on_device(address) ? slot_of(address) : NULL;
  return place && place->bytes == bytes ? place->cell : NULL;
}

cw_status memory_cell(const void *address, cw_dtype dtype, int rank, const int64_t *shape,
                      cw_cell **cell) {
  *cell = memory_whole_cell(address, packed_bytes(dtype, rank, shape));
  return *cell ? settle(slot_of(address), dtype, rank, shape) : CW_OK;
}

cw_cell *memory_cell_to_write(void *address) {
  slot *place = slot_of(address);
  mutex_lock(&lock);
  drop_host_copy(place);
  mutex_unlock(&lock);
  return place->cell;
}

/* Replaces all that a slot holds by a copy on the host. */
static bool keep_on_host(slot *place, const void *source) {
  char *copy = malloc(place->bytes);
  if (!copy) return false;
  memcpy(copy, source, place->bytes);
  drop_host_copy(place);
  place->host_copy = copy;
  place->is_only_on_host = true;
  return true;
}

cw_status memory_upload(void *address, const void *source, size_t bytes) {
  if (bytes == 0) return CW_OK;
  if (!memory_is_on_device(address)) {
    memcpy(address, source, bytes);
    return CW_OK;
  }
  slot *place = slot_of(address);
  bool is_whole = bytes == place->bytes;
  if (is_whole && bytes <= SMALL_BYTES && keep_on_host(place, source)) return CW_OK;
  int64_t count = (int64_t)bytes;
  size_t scope = cw_scope_open();
  cw_status status = memory_write(address, cw_upload(place->device, CW_UINT8, 1, &count, source));
  cw_scope_close(scope);
  /* The op that reads it then meets the failure again, and can report it to any TensorFlow. */
  return status != CW_OK && is_whole && keep_on_host(place, source) ? CW_OK : status;
}

/* Some bytes of a slot, in the dtype that it holds if they are whole elements of that. */
static cw_value *read_untyped(const void *address, size_t bytes) {
  slot *place = slot_of(address);
  cw_dtype dtype = cw_cell_dtype(place->cell);
  if ((offset_of(address) | bytes) % cw_dtype_size(dtype)) dtype = CW_UINT8;
  int64_t count = (int64_t)(bytes / cw_dtype_size(dtype));
  return memory_read(place->device, address, dtype, 1, &count);
}

static bool read_host_copy(void *destination, const void *address, size_t bytes) {
  mutex_lock(&lock);
  slot *place = slot_of(address);
  bool is_there = place->host_copy;
  if (is_there) memcpy(destination, place->host_copy + offset_of(address), bytes);
  /* A fetched copy has now served its purpose. */
  if (!place->is_only_on_host && place->bytes > SMALL_BYTES) drop_host_copy(place);
  mutex_unlock(&lock);
  return is_there;
}

cw_status memory_download(void *destination, const void *address, size_t bytes) {
  if (bytes == 0) return CW_OK;
  if (!memory_is_on_device(address)) return memory_upload(destination, address, bytes);
  if (read_host_copy(destination, address, bytes)) return CW_OK;
  size_t scope = cw_scope_open();
  cw_status status = memory_write(destination, read_untyped(address, bytes));
  cw_scope_close(scope);
  return status;
}

cw_status memory_fetch(const void *address) {
  if (!memory_is_on_device(address) || slot_of(address)->host_copy) return CW_OK;
  slot *place = slot_of(address);
  char *copy = malloc(place->bytes);
  if (!copy) return CW_OK; /* the download itself needs no such room */
  cw_status status =
      memory_download(copy, (const char *)address - offset_of(address), place->bytes);
  mutex_lock(&lock);
  if (status == CW_OK && !place->host_copy)
    place->host_copy = copy;
  else
    free(copy);
  mutex_unlock(&lock);
  return status;
}

cw_status memory_copy(void *destination, const void *source, size_t bytes) {
  if (bytes == 0) return CW_OK;
  char small[SMALL_BYTES];
  if (bytes <= SMALL_BYTES && bytes == slot_of(destination)->bytes &&
      slot_of(source)->is_only_on_host && read_host_copy(small, source, bytes))
    return memory_upload(destination, small, bytes);
  if (slot_of(destination)->device != slot_of(source)->device) {
    void *staging = malloc(bytes);
    cw_status status = staging ? memory_download(staging, source, bytes) : CW_ERROR_MEMORY;
    if (status == CW_OK) status = memory_upload(destination, staging, bytes);
    free(staging);
    return status;
  }
  size_t scope = cw_scope_open();
  cw_value *value = read_untyped(source, bytes);
  if (value && offset_of(destination) % cw_dtype_size(cw_value_dtype(value)))
    value = cw_bitcast(value, CW_UINT8);
  cw_status status = memory_write(destination, value);
  cw_scope_close(scope);
  return status;
}

cw_status memory_fill(void *address, uint32_t pattern, size_t bytes) {
  if (bytes == 0) return CW_OK;
  slot *place = slot_of(address);
  if (pattern == 0 && bytes == place->bytes) {
    /* A new cell reads as zeros of whichever dtype its reader wants. */
    cw_cell *zeros = cw_cell_new(place->device, bytes);
    if (!zeros) return cw_last_status();
    cw_cell_release(place->cell);
    drop_host_copy(place);
    *place = (slot){.device = place->device, .cell = zeros, .bytes = bytes};
    return CW_OK;
  }
  cw_dtype dtype = (offset_of(address) | bytes) % sizeof pattern ? CW_UINT8 : CW_UINT32;
  int64_t count = (int64_t)(bytes / cw_dtype_size(dtype));
  size_t scope = cw_scope_open();
  cw_value *element = cw_upload(place->device, dtype, 0, NULL, &pattern);
  cw_status status = memory_write(address, cw_broadcast(element, 1, &count));
  cw_scope_close(scope);
  return status;
}

/* Cells whose memory is shared with a program's own OpenCL calls. Outside code changes that memory
 * unseen, so its node must never become part of a result: readers get a pending copy of it, which
 * fuses like any other op, and is computed before the memory is next handed over. */
#include "clearwing_opencl.h"
#include "engine/cell.h"
#include "engine/flush.h"
#include "engine/primitives/primitives.h"
#include "support/error.h"

cw_value *shared_snapshot(cw_value *view) {
  if (!view) return NULL;
  engine_lock();
  node *copy = make_copy(view);
  if (copy) {
    node_retain(copy)->holds++;
    copy->is_snapshot = true;
  }
  engine_unlock();
  return copy;
}

/* The memory under a snapshot's chain of views and bitcasts. */
static node *memory_under(node *value) {
  while (value->pending) value = value->inputs[0];
  return value;
}

static node *chain_over(node *memory, node *chain) {
  if (!chain->pending) return memory;
  node *input = chain_over(memory, chain->inputs[0]);
  return input ? node_make(memory->device, &chain->op, &input) : NULL;
}

/* Moves the snapshots of one memory, from `first` on, to a private copy of it. */
static cw_status detach_snapshots(node *first) {
  const node *memory = memory_under(first);
  node *copy = node_make_unique(memory->device, &memory->op, NULL);
  if (!copy) return cw_last_status();
  size_t bytes = (size_t)bytes_of(&memory->op);
  TRY(driver_block_new(memory->device, bytes, BLOCK_LASTING, &copy->block));
  TRY(driver_copy(memory->device, copy->block, 0, memory->block, 0, bytes));
  for (node *reader = first; reader; reader = reader->later) {
    if (!reader->is_snapshot || memory_under(reader) != memory) continue;
    node *chain = chain_over(copy, reader->inputs[0]);
    if (!chain) return cw_last_status();
    node *old = reader->inputs[0];
    reader->inputs[0] = node_retain(chain);
    reader->is_snapshot = false;
    node_release(old);
  }
  return CW_OK;
}

cw_status shared_detach_postponed(const cw_device *device) {
  for (node *reader = first_pending(device); reader; reader = reader->later) {
    if (reader->is_snapshot && reader->postponed) TRY(detach_snapshots(reader));
  }
  return CW_OK;
}

static cw_status copy_in(cw_cell *cell, size_t offset, cw_cell *source) {
  node *from = NULL;
  TRY(cell_storage(source, false, source->dtype, &from));
  cw_status status = cell_finish_readers(cell);
  if (status == CW_OK) {
    status = driver_copy(cell->device, cell->contents->block, offset, from->block, 0,
                         (size_t)source->bytes);
  }
  node_release(from);
  return status;
}

cw_status shared_write(cw_cell *cell, size_t offset, cw_value *source) {
  if (!source) return cw_last_status();
  if (source->op.count == 0) return CW_OK;
  cw_cell holder = {.device = cell->device,
                    .bytes = bytes_of(&source->op),
                    .contents = cw_retain(source),
                    .dtype = source->op.dtype};
  engine_lock();
  cw_status status = copy_in(cell, offset, &holder);
  engine_unlock();
  cw_release(holder.contents);
  return status;
}

/* A workspace starts its own buffer, which suits any driver's rule for sub-buffers. */
static cw_status move_to_own_buffer(node *storage) {
  driver_block *own = NULL;
  size_t bytes = storage->block->bytes;
  TRY(driver_block_new(storage->device, bytes, BLOCK_WORKSPACE, &own));
  cw_status status = driver_copy(storage->device, own, 0, storage->block, 0, bytes);
  driver_block_release(storage->device, status == CW_OK ? storage->block : own);
  if (status == CW_OK) storage->block = own;
  return status;
}

static cw_status export_range(cw_cell *cell, size_t offset, size_t bytes, void **buffer) {
  if (bytes == 0 || offset > (size_t)cell->bytes || bytes > (size_t)cell->bytes - offset) {
    return fail(CW_ERROR_ARGUMENT,
                "cannot export %zu bytes from offset %zu of %zu; a buffer is not empty, and stays "
                "inside its memory",
                bytes, offset, (size_t)cell->bytes);
  }
  if (cell->sharers == 0) {
    node *storage = NULL;
    TRY(cell_storage(cell, true, cell->dtype, &storage));
    node_release(storage);
    if (!driver_may_start_buffer(cell->device, cell->contents->block->offset)) {
      TRY(move_to_own_buffer(cell->contents));
    }
  }
  TRY(driver_block_export(cell->device, cell->contents->block, offset, bytes, buffer));
  cell->sharers++;
  return CW_OK;
}

struct _cl_mem *cw_opencl_export(cw_cell *cell, size_t offset, size_t bytes) {
  if (driver_check_process() != CW_OK) return NULL;
  void *buffer = NULL;
  mutex_lock(&cell->lock);
  engine_lock();
  export_range(cell, offset, bytes, &buffer);
  engine_unlock();
  mutex_unlock(&cell->lock);
  return buffer;
}

void cw_opencl_end_export(cw_cell *cell) {
  mutex_lock(&cell->lock);
  if (cell->sharers > 0) cell->sharers--;
  mutex_unlock(&cell->lock);
}

void cw_opencl_release_export(cw_cell *cell, struct _cl_mem *buffer) {
  driver_export_release(cell->device, buffer);
  cw_opencl_end_export(cell);
}

static cw_status adopt_block(cw_cell *cell, cw_dtype dtype, driver_block *block) {
  if (block->bytes % cw_dtype_size(dtype) != 0) {
    return fail(CW_ERROR_ARGUMENT, "a buffer of %zu bytes is no whole number of %s", block->bytes,
                cw_dtype_name(dtype));
  }
  node *storage = make_storage(cell, dtype);
  if (!storage) return cw_last_status();
  storage->block = block;
  storage->is_imported = true;
  cell_adopt(cell, storage);
  cell->sharers = 1;
  return CW_OK;
}

cw_cell *cw_opencl_import(cw_device *device, struct _cl_mem *buffer, cw_dtype dtype) {
  if (!device || !buffer || (unsigned)dtype >= CW_DTYPE_COUNT) {
    fail(CW_ERROR_ARGUMENT, "an import needs a device, a buffer and a dtype");
    return NULL;
  }
  driver_block *block = NULL;
  if (driver_block_import(device, buffer, &block) != CW_OK) return NULL;
  cw_cell *cell = cw_cell_new(device, block->bytes);
  engine_lock();
  bool is_adopted = cell && adopt_block(cell, dtype, block) == CW_OK;
  engine_unlock();
  if (is_adopted) return cell;
  driver_block_release(device, block);
  cw_cell_release(cell);
  return NULL;
}

cw_status cw_opencl_yield(cw_device *device, struct _cl_event **event) {
  TRY(cw_flush(device));
  engine_lock();
  cw_status status = shared_detach_postponed(device);
  engine_unlock();
  TRY(status);
  return driver_mark(device, NULL, (void **)event);
}

cw_status cw_opencl_resume(cw_device *device, struct _cl_event *event) {
  return driver_mark(device, event, NULL);
}

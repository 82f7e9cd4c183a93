/* A cell, as the files that read, write and lend its memory share it. Its lock is taken before the
 * engine's, and several cells are locked in order of address. */
#ifndef CW_ENGINE_CELL_H
#define CW_ENGINE_CELL_H

#include "engine/node.h"
#include "support/platform/platform.h"

struct cw_cell {
  mutex lock;
  cw_device *device;
  int64_t bytes;
  cw_value *contents; /* NULL until it is written */
  _Atomic cw_dtype dtype;
  /* Exports, and one for an import. While there are any, `contents` is stored and stays. */
  int sharers;
  uint64_t step; /* the one that was being prepared when it was made, whose values it may hold */
  _Atomic int other_owners;
};

/* Sorts pointers to cells, or structures that start with one, in the order for locking. */
static inline int compare_cells(const void *left, const void *right) {
  uintptr_t a = (uintptr_t) * (cw_cell *const *)left, b = (uintptr_t) * (cw_cell *const *)right;
  return (a > b) - (a < b);
}

/* ---- storage.c: these need the cell's lock and the engine's ---- */

/* The node that has the contents' bytes, in their order. */
node *cell_base(const cw_cell *cell);
/* Gives the stored node, retained, in whose block a cell that is not empty lies packed. If it is to
 * be written, nothing else can see that block. `dtype` is what a cell with no contents becomes. */
cw_status cell_storage(cw_cell *cell, bool is_written, cw_dtype dtype, node **storage);
/* Makes a node of the cell's size, or NULL, its contents. */
void cell_adopt(cw_cell *cell, node *contents);
/* A flat node of its own, of the cell's size. A stored one is yet to be given its block. */
node *make_flat(const cw_cell *cell, operation op, node *const *inputs);
static inline node *make_storage(const cw_cell *cell, cw_dtype dtype) {
  return make_flat(cell, (operation){.kind = TERM_STORED, .dtype = dtype}, NULL);
}
/* Computes what still has to read a shared cell's present contents. */
cw_status cell_finish_readers(const cw_cell *cell);

/* ---- sharing.c ---- */

/* A failed plan leaves its ops pending, and later flushes pass them by. This gives those that read
 * shared memory a copy of their own, before it changes. It needs the engine's lock. */
cw_status shared_detach_postponed(const cw_device *device);

/* These two need the cell's lock alone. */

/* An owned value equal to a view of a shared cell, that will not see later writes. */
cw_value *shared_snapshot(cw_value *view);
/* Puts the bytes of `source` at an offset in a shared cell. */
cw_status shared_write(cw_cell *cell, size_t offset, cw_value *source);

#endif

/* TensorFlow's device memory. An address is a handle that names a cell and an offset in it, and
 * cannot be dereferenced. Failures leave their cause in cw_last_error(). */
#ifndef CW_TENSORFLOW_MEMORY_H
#define CW_TENSORFLOW_MEMORY_H

#include "clearwing.h"

/* Takes no device memory: only values that must be stored ever do. */
void *memory_new(cw_device *device, size_t bytes);
void memory_release(void *address);
bool memory_is_on_device(const void *address);

/* The packed tensor at an address, which may be in host memory. */
cw_value *memory_read(cw_device *device, const void *address, cw_dtype dtype, int rank,
                      const int64_t *shape);
cw_status memory_write(void *address, cw_value *value);
/* The cell of the allocation, if that has just so many bytes; or NULL. */
cw_cell *memory_whole_cell(const void *address, size_t bytes);
/* Gives the cell that holds just such a tensor, which is not empty; or else NULL, with no error. */
cw_status memory_cell(const void *address, cw_dtype dtype, int rank, const int64_t *shape,
                      cw_cell **cell);
/* The cell of a whole allocation, for the caller to write. If it held anything, memory_cell has
 * been asked for it. */
cw_cell *memory_cell_to_write(void *address);

/* TensorFlow's copies, which carry no dtype. Uploads and downloads also take host addresses. */
cw_status memory_upload(void *address, const void *source, size_t bytes);
cw_status memory_download(void *destination, const void *address, size_t bytes);
cw_status memory_copy(void *destination, const void *source, size_t bytes);
cw_status memory_fill(void *address, uint32_t pattern, size_t bytes);
/* Downloads an allocation ahead of time, so that its next memory_download cannot fail. */
cw_status memory_fetch(const void *address);

#endif

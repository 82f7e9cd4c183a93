/* Clearwing for programs that also call OpenCL themselves: the native handles, and buffers that
 * both sides use with no copy. The handle types are those of <CL/cl.h>, which is not needed. */
#ifndef CLEARWING_OPENCL_H
#define CLEARWING_OPENCL_H

#include "clearwing.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_mem;
struct _cl_event;
/* NOLINTEND(bugprone-reserved-identifier) */

/* The handles are borrowed, and last as long as the process. Later releases only append fields. */
typedef struct {
  struct _cl_platform_id *platform;
  struct _cl_device_id *device;
  struct _cl_context *context;
  /* The driver's cl_icd_dispatch, so that no loader is needed. On Windows it is NULL: call
   * OpenCL.dll. */
  const void *functions;
} cw_opencl_handles;

CW_API const cw_opencl_handles *cw_opencl_describe(const cw_device *device);
/* Opens the device of cw_discovered_info(index), whether or not it is among those in use. */
CW_API cw_device *cw_opencl_open(int index);

/* ---- Shared memory ----
 *
 * A shared cell stays in one place. Writes to it are started at once, and a value read from it
 * keeps what the cell held then. Use the buffer only between cw_opencl_yield and cw_opencl_resume,
 * or between cw_synchronize and the end of your own commands. */

/* A buffer, for the caller to release, over `bytes` of the cell from `offset`, which is a multiple
 * of the device's CL_DEVICE_MEM_BASE_ADDR_ALIGN. The cell is shared until each export has been
 * ended by cw_opencl_end_export, and must outlive them. */
CW_API struct _cl_mem *cw_opencl_export(cw_cell *cell, size_t offset, size_t bytes);
CW_API void cw_opencl_end_export(cw_cell *cell);
/* Releases the buffer too, for a caller that has no OpenCL functions at hand. */
CW_API void cw_opencl_release_export(cw_cell *cell, struct _cl_mem *buffer);
/* A shared cell over the whole of a buffer of the device's context, which it retains. The buffer's
 * size is a multiple of the dtype's, and host memory that it uses is aligned as a sub-buffer is. */
CW_API cw_cell *cw_opencl_import(cw_device *device, struct _cl_mem *buffer, cw_dtype dtype);

/* Starts all pending work, and gives an event, for the caller to release, that follows it. */
CW_API cw_status cw_opencl_yield(cw_device *device, struct _cl_event **event);
/* Holds the device's later work back until an event of its context, whose queue has been flushed.
 */
CW_API cw_status cw_opencl_resume(cw_device *device, struct _cl_event *event);

#ifdef __cplusplus
}
#endif
#endif

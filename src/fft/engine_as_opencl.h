/* The objects behind the OpenCL handles that VkFFT is given. */
#ifndef CW_FFT_ENGINE_AS_OPENCL_H
#define CW_FFT_ENGINE_AS_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "clearwing.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): <CL/cl.h> names these tags. */
struct _cl_context {
  cw_device *device;
  cw_dtype dtype;
  bool is_brief;
  size_t buffer_bytes; /* of the buffers that were made in it and still exist */
};

struct _cl_mem {
  cw_cell *cell;
  size_t offset, bytes;
  cl_context context;
};
/* NOLINTEND(bugprone-reserved-identifier) */

#endif

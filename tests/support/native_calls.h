/* Calls OpenCL as a program beside Clearwing does: OPENCL(clFinish)(queue). */
#ifndef CW_TESTS_SUPPORT_NATIVE_CALLS_H
#define CW_TESTS_SUPPORT_NATIVE_CALLS_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include "clearwing_opencl.h"
#include "support/testing.h"

#define OPENCL(name)                                                                               \
  (this_system.opencl_loader                                                                       \
       ? (__typeof__(name) *)shared_library_symbol(shared_library_find(this_system.opencl_loader), \
                                                   #name)                                          \
       : ((const cl_icd_dispatch *)cw_opencl_describe(testing_device())->functions)->name)

#endif

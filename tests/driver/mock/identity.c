/* What the test driver says of itself: it is always a GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

#include <CL/cl_ext.h>

enum { ANSWER_BYTES = 8192 };

static cl_platform_id own_platform;

static cl_int give(const void *answer, size_t bytes, size_t room, void *value, size_t *size) {
  if (value && room < bytes) return CL_INVALID_VALUE;
  if (value) memcpy(value, answer, bytes);
  if (size) *size = bytes;
  return CL_SUCCESS;
}

#define GIVE(type, ...) give(&(type){__VA_ARGS__}, sizeof(type), room, value, size)
#define GIVE_TEXT(text) give(text, strlen(text) + 1, room, value, size)

/* The folder GPU_ANSWERS may have a file, named by a property's number, with another device's
 * answer. Returns its size, or 0. */
static size_t borrow(cl_uint name, char answer[ANSWER_BYTES]) {
  const char *folder = getenv("GPU_ANSWERS");
  if (!folder) return 0;
  snprintf(answer, ANSWER_BYTES, "%s/%x", folder, name);
  FILE *file = fopen(answer, "rbe");
  if (!file) return 0;
  size_t bytes = fread(answer, 1, ANSWER_BYTES, file);
  fclose(file);
  return bytes;
}

static cl_int platform_info(cl_platform_id id, cl_platform_info name, size_t room, void *value,
                            size_t *size) {
  (void)id;
  char answer[ANSWER_BYTES];
  size_t bytes = borrow(name, answer);
  if (bytes) return give(answer, bytes, room, value, size);
  if (name == CL_PLATFORM_NAME && !has("pocl")) return GIVE_TEXT("Mock");
  return real->clGetPlatformInfo(real_platform, name, room, value, size);
}

static cl_int device_ids(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *ids,
                         cl_uint *count) {
  (void)id, (void)type;
  if (has("crash-listing")) abort();
  bool is_widened = getenv("NEOReadDebugKeys") && getenv("OverrideGpuAddressSpace");
  if (has("odd-addresses") && !is_widened) return CL_DEVICE_NOT_FOUND;
  return real->clGetDeviceIDs(real_platform, CL_DEVICE_TYPE_ALL, room, ids, count);
}

static cl_int polaris_info(cl_device_id id, cl_device_info name, size_t room, void *value,
                           size_t *size) {
  typedef size_t three_sizes[3];
  switch (name) {
  case CL_DEVICE_MAX_WORK_GROUP_SIZE: return GIVE(size_t, 256);
  case CL_DEVICE_MAX_WORK_ITEM_SIZES: return GIVE(three_sizes, 256, 256, 256);
  case CL_DEVICE_LOCAL_MEM_SIZE: return GIVE(cl_ulong, 64 << 10);
  case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return GIVE(cl_uint, 1);
  case CL_DEVICE_DOUBLE_FP_CONFIG: return GIVE(cl_ulong, 0);
  case CL_DEVICE_SINGLE_FP_CONFIG: return GIVE(cl_ulong, CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN);
  case CL_DEVICE_EXTENSIONS: return GIVE_TEXT("cl_khr_byte_addressable_store");
  default: return real->clGetDeviceInfo(id, name, room, value, size);
  }
}

static cl_int device_info(cl_device_id id, cl_device_info name, size_t room, void *value,
                          size_t *size) {
  char answer[ANSWER_BYTES];
  size_t bytes = borrow(name, answer);
  if (bytes) return give(answer, bytes, room, value, size);
  int64_t capability = number("capability", 0);
  if (capability && name == CL_DEVICE_EXTENSIONS)
    return GIVE_TEXT("cl_khr_fp64 cl_nv_device_attribute_query");
  switch (name) {
  case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: return GIVE(cl_uint, (cl_uint)capability / 10);
  case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: return GIVE(cl_uint, (cl_uint)capability % 10);
  case CL_DEVICE_DOUBLE_FP_CONFIG:
    if (has("emulable") &&
        !(getenv("OverrideDefaultFP64Settings") && getenv("IGC_EnableDPEmulation")))
      return GIVE(cl_ulong, 0);
    return (has("polaris") ? polaris_info : real->clGetDeviceInfo)(id, name, room, value, size);
  case CL_DEVICE_NAME: return GIVE_TEXT(has("nvidia") ? "Mock GTX 1050" : "Mock RX 580");
  case CL_DEVICE_PLATFORM: return GIVE(cl_platform_id, own_platform);
  case CL_DEVICE_TYPE: return GIVE(cl_ulong, CL_DEVICE_TYPE_GPU);
  case CL_DEVICE_HOST_UNIFIED_MEMORY: return GIVE(cl_bool, has("integrated"));
  case CL_DEVICE_VENDOR_ID: return GIVE(cl_uint, has("nvidia") ? 0x10DE : 0x1002);
  case CL_DEVICE_GLOBAL_MEM_SIZE: return GIVE(cl_ulong, memory_bytes());
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return GIVE(cl_ulong, largest_buffer_bytes());
  default:
    if (name == CL_DEVICE_OPENCL_C_VERSION && has("clover")) return GIVE_TEXT("OpenCL C 1.1 ");
    return (has("polaris") ? polaris_info : real->clGetDeviceInfo)(id, name, room, value, size);
  }
}

static cl_int group_info(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name,
                         size_t room, void *value, size_t *size) {
  if (name == CL_KERNEL_WORK_GROUP_SIZE && has("polaris")) return GIVE(size_t, 256);
  return real->clGetKernelWorkGroupInfo(kernel, id, name, room, value, size);
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *code) {
  (void)properties;
  return real->clCreateContext(NULL, count, ids, notify, data, code);
}

void wrap_identity(cl_icd_dispatch *table, cl_platform_id platform) {
  own_platform = platform;
  table->clGetPlatformInfo = platform_info;
  table->clGetDeviceIDs = device_ids;
  table->clGetDeviceInfo = device_info;
  table->clGetKernelWorkGroupInfo = group_info;
  table->clCreateContext = create_context;
}

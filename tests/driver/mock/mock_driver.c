/* An OpenCL driver for tests. It passes calls on to PoCL, but poses as a discrete GPU and has the
 * faults that MOCK_FAULTS lists when a call is made:
 *   nvidia          has NVIDIA's vendor number
 *   pocl            keeps PoCL's platform name
 *   crash-listing, crash-building, crash-float64   aborts at that point
 *   wrong-answers   launches do nothing
 *   bad-gradients   the products in a convolution's filter gradient are 1% too large
 *   scarce          gives 40 MiB of buffers and, like NVIDIA's, refuses more only at first use
 *   failed-commands events report failure, while every call succeeds
 *   bad-binaries    refuses program binaries */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { SCARCE_BYTES = 40 << 20 };

static cl_platform_id real_platform;
static const cl_icd_dispatch *real;
static cl_icd_dispatch table;
/* Clearwing takes every function from the platform, so only that needs wrapping. */
static const cl_icd_dispatch *platform = &table;
static _Atomic size_t allocated;

static bool has(const char *fault) {
  const char *faults = getenv("MOCK_FAULTS");
  return faults && strstr(faults, fault);
}

static cl_int give(const void *answer, size_t bytes, void *value, size_t *size) {
  if (value) memcpy(value, answer, bytes);
  if (size) *size = bytes;
  return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id id, cl_platform_info name, size_t room, void *value,
                            size_t *size) {
  (void)id;
  if (name == CL_PLATFORM_NAME && !has("pocl")) return give("Mock", sizeof "Mock", value, size);
  return real->clGetPlatformInfo(real_platform, name, room, value, size);
}

static cl_int device_ids(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *ids,
                         cl_uint *count) {
  (void)id;
  if (has("crash-listing")) abort();
  return real->clGetDeviceIDs(real_platform, type, room, ids, count);
}

static cl_int device_info(cl_device_id id, cl_device_info name, size_t room, void *value,
                          size_t *size) {
  switch (name) {
  case CL_DEVICE_NAME: return give("Mock RX 580", sizeof "Mock RX 580", value, size);
  case CL_DEVICE_TYPE: return give(&(cl_ulong){CL_DEVICE_TYPE_GPU}, 8, value, size);
  case CL_DEVICE_HOST_UNIFIED_MEMORY: return give(&(cl_bool){CL_FALSE}, 4, value, size);
  case CL_DEVICE_VENDOR_ID:
    return give(&(cl_uint){has("nvidia") ? 0x10DE : 0x1002}, 4, value, size);
  case CL_DEVICE_GLOBAL_MEM_SIZE: return give(&(cl_ulong){1U << 31}, 8, value, size);
  default: return real->clGetDeviceInfo(id, name, room, value, size);
  }
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *code) {
  (void)properties;
  return real->clCreateContext(NULL, count, ids, notify, data, code);
}

static cl_program from_source(cl_context context, cl_uint count, const char **sources,
                              const size_t *lengths, cl_int *code) {
  if (has("crash-building") || (has("crash-float64") && strstr(sources[0], "double"))) abort();
  if (has("bad-gradients") && strstr(sources[0], "NAME conv_filter_gradient")) {
    const char *broken[] = {"#undef mad\n#define mad(a, b, c) ((a) * (b) * 1.01f + (c))\n",
                            sources[0]};
    return real->clCreateProgramWithSource(context, 2, broken, NULL, code);
  }
  return real->clCreateProgramWithSource(context, count, sources, lengths, code);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *ids,
                              const size_t *lengths, const unsigned char **binaries,
                              cl_int *statuses, cl_int *code) {
  *code = CL_INVALID_BINARY;
  if (has("bad-binaries")) return NULL;
  return real->clCreateProgramWithBinary(context, count, ids, lengths, binaries, statuses, code);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                            cl_int *code) {
  allocated += bytes;
  return real->clCreateBuffer(context, flags, bytes, host, code);
}

static cl_int release_buffer(cl_mem buffer) {
  size_t bytes = 0;
  real->clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
  allocated -= bytes;
  return real->clReleaseMemObject(buffer);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, const void *data, cl_uint count, const cl_event *after,
                           cl_event *event) {
  if (has("scarce") && allocated > SCARCE_BYTES) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return real->clEnqueueWriteBuffer(queue, buffer, blocks, offset, bytes, data, count, after,
                                    event);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count,
                     const cl_event *after, cl_event *event) {
  if (has("wrong-answers")) return real->clEnqueueMarkerWithWaitList(queue, count, after, event);
  return real->clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, count, after,
                                      event);
}

/* On NVIDIA a failure spreads to every later command; elsewhere only the kernel's event has it. */
static cl_int event_info(cl_event event, cl_event_info name, size_t room, void *value,
                         size_t *size) {
  cl_command_type type = 0;
  real->clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
  cl_int code = real->clGetEventInfo(event, name, room, value, size);
  if (has("failed-commands") && (has("nvidia") || type == CL_COMMAND_NDRANGE_KERNEL) &&
      name == CL_EVENT_COMMAND_EXECUTION_STATUS && *(cl_int *)value == CL_COMPLETE) {
    *(cl_int *)value = CL_OUT_OF_RESOURCES;
  }
  return code;
}

__attribute__((visibility("default"))) cl_int
clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms) {
  (void)num_entries;
  void *pocl = dlopen("libpocl.so.2", RTLD_NOW);
  if (!pocl) return CL_PLATFORM_NOT_FOUND_KHR;
  void *(*find)(const char *) = dlsym(pocl, "clGetExtensionFunctionAddress");
  cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) = find("clIcdGetPlatformIDsKHR");
  list(1, &real_platform, NULL);
  real = *(const cl_icd_dispatch **)real_platform;
  table = *real;
  table.clGetPlatformInfo = platform_info;
  table.clGetDeviceIDs = device_ids;
  table.clGetDeviceInfo = device_info;
  table.clCreateContext = create_context;
  table.clCreateProgramWithSource = from_source;
  table.clCreateProgramWithBinary = from_binary;
  table.clCreateBuffer = create_buffer;
  table.clReleaseMemObject = release_buffer;
  table.clEnqueueWriteBuffer = write_buffer;
  table.clEnqueueNDRangeKernel = launch;
  table.clGetEventInfo = event_info;
  *platforms = (cl_platform_id)&platform;
  *num_platforms = 1;
  return CL_SUCCESS;
}

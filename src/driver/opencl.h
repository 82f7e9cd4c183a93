/* The part of the OpenCL 1.2 ABI that Clearwing uses, declared here so that building needs no
 * headers and running needs no loader. A test compares it with the Khronos headers. */
#ifndef CW_DRIVER_OPENCL_H
#define CW_DRIVER_OPENCL_H

#include "clearwing.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): these tags make the types those of <CL/cl.h>. */
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
/* NOLINTEND(bugprone-reserved-identifier) */

/* Each is OCL_name here and CL_name in the specification. */
/* clang-format off */
#define OPENCL_CONSTANTS(X)                                                                        \
  X(SUCCESS, 0) X(COMPLETE, 0) X(DEVICE_TYPE_CPU, 2) X(DEVICE_TYPE_GPU, 4)                         \
  X(DEVICE_TYPE_ACCELERATOR, 8) X(PLATFORM_NAME, 0x0902) X(DEVICE_TYPE, 0x1000)                    \
  X(DEVICE_VENDOR_ID, 0x1001) X(DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                  \
  X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) X(DEVICE_MAX_CLOCK_FREQUENCY, 0x100C)                      \
  X(DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) X(DEVICE_SINGLE_FP_CONFIG, 0x101B)                          \
  X(DEVICE_GLOBAL_MEM_SIZE, 0x101F) X(DEVICE_LOCAL_MEM_SIZE, 0x1023) X(DEVICE_NAME, 0x102B)        \
  X(DEVICE_VENDOR, 0x102C) X(DRIVER_VERSION, 0x102D) X(DEVICE_DOUBLE_FP_CONFIG, 0x1032)            \
  X(DEVICE_HOST_UNIFIED_MEMORY, 0x1035) X(DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, 0x103A)                \
  X(FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 128) X(CONTEXT_PLATFORM, 0x1084) X(MEM_READ_WRITE, 1)        \
  X(MEM_ALLOC_HOST_PTR, 16) X(MEM_COPY_HOST_PTR, 32) X(MAP_READ, 1) X(MAP_WRITE, 2)                \
  X(PROGRAM_BINARY_SIZES, 0x1165) X(PROGRAM_BINARIES, 0x1166) X(PROGRAM_BUILD_LOG, 0x1183)         \
  X(DEVICE_MEM_BASE_ADDR_ALIGN, 0x1019) X(MEM_SIZE, 0x1102) X(MEM_CONTEXT, 0x1106)                 \
  X(MEM_ASSOCIATED_MEMOBJECT, 0x1107) X(MEM_OFFSET, 0x1108) X(BUFFER_CREATE_TYPE_REGION, 0x1220)   \
  X(KERNEL_NUM_ARGS, 0x1191) X(KERNEL_WORK_GROUP_SIZE, 0x11B0) X(KERNEL_LOCAL_MEM_SIZE, 0x11B2)    \
  X(KERNEL_PRIVATE_MEM_SIZE, 0x11B4) X(EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)                     \
  X(MEM_HOST_PTR, 0x1103) X(DEVICE_EXTENSIONS, 0x1030) X(FP_FMA, 32)                               \
  X(DEVICE_OPENCL_C_VERSION, 0x103D) X(DEVICE_VERSION, 0x102F)                                     \
  X(DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 0x4000) X(DEVICE_COMPUTE_CAPABILITY_MINOR_NV, 0x4001)

#define OPENCL_ERRORS(X)                                                                           \
  X(DEVICE_NOT_FOUND, -1) X(DEVICE_NOT_AVAILABLE, -2) X(COMPILER_NOT_AVAILABLE, -3)                \
  X(MEM_OBJECT_ALLOCATION_FAILURE, -4) X(OUT_OF_RESOURCES, -5) X(OUT_OF_HOST_MEMORY, -6)           \
  X(BUILD_PROGRAM_FAILURE, -11) X(MAP_FAILURE, -12)                                                \
  X(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14) X(INVALID_VALUE, -30) X(INVALID_DEVICE, -33)   \
  X(INVALID_CONTEXT, -34) X(INVALID_COMMAND_QUEUE, -36) X(INVALID_MEM_OBJECT, -38)                 \
  X(INVALID_BINARY, -42) X(INVALID_BUILD_OPTIONS, -43) X(INVALID_PROGRAM_EXECUTABLE, -45)          \
  X(INVALID_KERNEL_NAME, -46) X(INVALID_ARG_INDEX, -49) X(INVALID_ARG_VALUE, -50)                  \
  X(INVALID_ARG_SIZE, -51) X(INVALID_KERNEL_ARGS, -52) X(INVALID_WORK_GROUP_SIZE, -54)             \
  X(INVALID_WORK_ITEM_SIZE, -55) X(INVALID_OPERATION, -59) X(INVALID_BUFFER_SIZE, -61)             \
  X(INVALID_GLOBAL_WORK_SIZE, -63)
/* clang-format on */

enum {
#define OPENCL_ENUM(name, value) OCL_##name = (value),
  OPENCL_CONSTANTS(OPENCL_ENUM) OPENCL_ERRORS(OPENCL_ENUM)
#undef OPENCL_ENUM
};

/* Rows are: slot in a driver's dispatch table (cl_khr_icd), result, name, parameters. */
#define OPENCL_WAIT_LIST uint32_t, const cl_event *, cl_event *
#define OPENCL_QUERY uint32_t, size_t, void *, size_t *
/* clang-format off */
#define OPENCL_FUNCTIONS(X)                                                                        \
  X(1, int, GetPlatformInfo, cl_platform_id, OPENCL_QUERY)                                         \
  X(2, int, GetDeviceIDs, cl_platform_id, uint64_t, uint32_t, cl_device_id *, uint32_t *)          \
  X(3, int, GetDeviceInfo, cl_device_id, OPENCL_QUERY)                                             \
  X(4, cl_context, CreateContext, const intptr_t *, uint32_t, const cl_device_id *,                \
    void (*)(const char *, const void *, size_t, void *), void *, int *)                           \
  X(7, int, ReleaseContext, cl_context)                                                            \
  X(9, cl_command_queue, CreateCommandQueue, cl_context, cl_device_id, uint64_t, int *)            \
  X(11, int, ReleaseCommandQueue, cl_command_queue)                                                \
  X(14, cl_mem, CreateBuffer, cl_context, uint64_t, size_t, void *, int *)                         \
  X(17, int, RetainMemObject, cl_mem)                                                              \
  X(18, int, ReleaseMemObject, cl_mem)                                                             \
  X(20, int, GetMemObjectInfo, cl_mem, OPENCL_QUERY)                                               \
  X(26, cl_program, CreateProgramWithSource, cl_context, uint32_t, const char **, const size_t *,  \
    int *)                                                                                         \
  X(27, cl_program, CreateProgramWithBinary, cl_context, uint32_t, const cl_device_id *,           \
    const size_t *, const unsigned char **, int *, int *)                                          \
  X(29, int, ReleaseProgram, cl_program)                                                           \
  X(30, int, BuildProgram, cl_program, uint32_t, const cl_device_id *, const char *,               \
    void (*)(cl_program, void *), void *)                                                          \
  X(32, int, GetProgramInfo, cl_program, OPENCL_QUERY)                                             \
  X(33, int, GetProgramBuildInfo, cl_program, cl_device_id, OPENCL_QUERY)                          \
  X(34, cl_kernel, CreateKernel, cl_program, const char *, int *)                                  \
  X(37, int, ReleaseKernel, cl_kernel)                                                             \
  X(38, int, SetKernelArg, cl_kernel, uint32_t, size_t, const void *)                              \
  X(39, int, GetKernelInfo, cl_kernel, OPENCL_QUERY)                                               \
  X(40, int, GetKernelWorkGroupInfo, cl_kernel, cl_device_id, OPENCL_QUERY)                        \
  X(41, int, WaitForEvents, uint32_t, const cl_event *)                                            \
  X(42, int, GetEventInfo, cl_event, OPENCL_QUERY)                                                 \
  X(43, int, RetainEvent, cl_event)                                                                \
  X(44, int, ReleaseEvent, cl_event)                                                               \
  X(45, int, GetEventProfilingInfo, cl_event, OPENCL_QUERY)                                        \
  X(46, int, Flush, cl_command_queue)                                                              \
  X(47, int, Finish, cl_command_queue)                                                             \
  X(48, int, EnqueueReadBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t, void *,        \
    OPENCL_WAIT_LIST)                                                                              \
  X(49, int, EnqueueWriteBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t, const void *, \
    OPENCL_WAIT_LIST)                                                                              \
  X(50, int, EnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t,          \
    OPENCL_WAIT_LIST)                                                                              \
  X(56, void *, EnqueueMapBuffer, cl_command_queue, cl_mem, uint32_t, uint64_t, size_t, size_t,    \
    OPENCL_WAIT_LIST, int *)                                                                       \
  X(59, int, EnqueueNDRangeKernel, cl_command_queue, cl_kernel, uint32_t, const size_t *,          \
    const size_t *, const size_t *, OPENCL_WAIT_LIST)                                              \
  X(81, int, SetEventCallback, cl_event, int, void (*)(cl_event, int, void *), void *)             \
  X(82, cl_mem, CreateSubBuffer, cl_mem, uint64_t, uint32_t, const void *, int *)                  \
  X(102, int, EnqueueFillBuffer, cl_command_queue, cl_mem, const void *, size_t, size_t, size_t,   \
    OPENCL_WAIT_LIST)                                                                              \
  X(105, int, EnqueueMarkerWithWaitList, cl_command_queue, OPENCL_WAIT_LIST)
/* clang-format on */

typedef struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define OPENCL_MEMBER(slot, result, name, ...) result (*name)(__VA_ARGS__);
  OPENCL_FUNCTIONS(OPENCL_MEMBER)
#undef OPENCL_MEMBER
} opencl_functions;

/* A device, and the functions of the driver that serves it. */
typedef struct {
  opencl_functions cl;
  cl_platform_id platform;
  cl_device_id id;
  const char *build_options; /* that every program is built with */
} opencl_device;

#define POCL_PLATFORM "Portable Computing Language"
enum { OPENCL_MAX_DEVICES = 16 };

/* Whether a library that is loaded brought a shared LLVM with it; for NULL, whether the process has
 * one. */
bool opencl_shares_llvm(void *handle);
/* Fails if loading such a library now would bind it to another LLVM, and so crash it. */
cw_status opencl_check_isolation(const char *library);
/* Loads a library of vendors.h for good, and lists the devices of all its platforms. */
cw_status opencl_load(const char *library, opencl_device devices[OPENCL_MAX_DEVICES], int *count);
/* By name, and stably. Windows' loader orders devices by each program's own choice of GPU, and a
 * position has to mean the same in the probe. */
void opencl_sort(opencl_device *devices, int count);
cw_status opencl_context_new(const opencl_device *device, cl_context *context);
cw_status opencl_queue_new(const opencl_device *device, cl_context context,
                           cl_command_queue *queue);
/* A text property of the device, or its platform's name; empty if it is missing or too long. */
void opencl_text(const opencl_device *device, uint32_t property, char *answer, size_t bytes);
/* A numeric property of 32 or 64 bits; 0 if the driver does not have it. */
uint64_t opencl_number(const opencl_device *device, uint32_t property);
/* Compiles `source`. A failure quotes the compiler's log, after this heading. */
#define BUILD_LOG_HEADING " Its compiler said:\n"
cw_status opencl_compile(const opencl_device *device, cl_context context, const char *name,
                         const char *source, cl_program *program);
/* A built program's binary, for the caller to free; or NULL. */
void *opencl_binary(const opencl_device *device, cl_program program, size_t *bytes);

const char *opencl_error_name(int code);
/* Whether it is one of the ways in which drivers say that they are out of memory. */
bool opencl_is_shortage(int code);
/* CW_OK for OCL_SUCCESS, and otherwise a failure to `action` ("launch a kernel"). */
cw_status opencl_check(int code, const char *action);

#endif

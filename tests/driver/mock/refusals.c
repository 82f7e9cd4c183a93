/* Counts the calls that Clearwing makes and the references that it holds, and refuses a call. */
#include <errno.h>
#include <string.h>

#include "mock.h"

static cl_icd_dispatch inner;
static const char *_Atomic refused_function;

static bool is_refused(const char *function) {
  int64_t call = ++mock_control.calls;
  int64_t failing = mock_control.failing_call;
  if (call == failing) refused_function = function;
  return call == failing || (failing > 0 && call > failing && mock_control.keeps_failing &&
                             function == refused_function);
}

/* `gained` is the number of references that the call gives when it succeeds. */
#define CALL(name, gained, parameters, arguments)                                                  \
  static cl_int outer_##name parameters {                                                          \
    cl_int answer = is_refused(__func__) ? CL_OUT_OF_RESOURCES : inner.name arguments;             \
    if (answer == CL_SUCCESS) mock_control.references += (gained);                                 \
    return answer;                                                                                 \
  }

#define CREATION(type, name, gained, parameters, arguments)                                        \
  static type outer_##name parameters {                                                            \
    cl_int ignored = CL_SUCCESS;                                                                   \
    if (!code) code = &ignored;                                                                    \
    *code = CL_OUT_OF_RESOURCES;                                                                   \
    type made = is_refused(__func__) ? NULL : inner.name arguments;                                \
    if (made) mock_control.references += (gained);                                                 \
    return made;                                                                                   \
  }

/* Nobody can do anything about a release that fails, so it takes effect all the same. */
#define RELEASE(type, name, lost)                                                                  \
  static cl_int outer_##name(type object) {                                                        \
    cl_int answer = inner.name(object);                                                            \
    mock_control.references -= (lost);                                                             \
    return is_refused(__func__) ? CL_OUT_OF_RESOURCES : answer;                                    \
  }

#define QUERY cl_uint name, size_t room, void *value, size_t *size
#define QUERIED name, room, value, size
#define WAIT cl_uint count, const cl_event *after, cl_event *event
#define WAITED count, after, event
#define RANGE cl_command_queue queue, cl_mem buffer, cl_bool blocks
#define RANGED queue, buffer, blocks

/* clang-format off */
#define FUNCTIONS(CALL, CREATION, RELEASE)                                                         \
  CALL(clGetDeviceInfo, 0, (cl_device_id id, QUERY), (id, QUERIED))                                \
  CALL(clGetMemObjectInfo, 0, (cl_mem buffer, QUERY), (buffer, QUERIED))                           \
  CALL(clGetProgramInfo, 0, (cl_program program, QUERY), (program, QUERIED))                       \
  CALL(clGetKernelInfo, 0, (cl_kernel kernel, QUERY), (kernel, QUERIED))                           \
  CALL(clGetKernelWorkGroupInfo, 0, (cl_kernel kernel, cl_device_id id, QUERY),                    \
       (kernel, id, QUERIED))                                                                      \
  CALL(clGetEventInfo, 0, (cl_event event, QUERY), (event, QUERIED))                               \
  CALL(clRetainMemObject, 0, (cl_mem buffer), (buffer))                                            \
  CALL(clRetainEvent, 1, (cl_event event), (event))                                                \
  CALL(clBuildProgram, 0, (cl_program program, cl_uint count, const cl_device_id *ids,             \
                           const char *options, void (*notify)(cl_program, void *), void *data),   \
       (program, count, ids, options, notify, data))                                               \
  CALL(clSetKernelArg, 0, (cl_kernel kernel, cl_uint index, size_t bytes, const void *value),      \
       (kernel, index, bytes, value))                                                              \
  CALL(clWaitForEvents, 0, (cl_uint count, const cl_event *events), (count, events))               \
  CALL(clFlush, 0, (cl_command_queue queue), (queue))                                              \
  CALL(clFinish, 0, (cl_command_queue queue), (queue))                                             \
  CALL(clEnqueueReadBuffer, !!event, (RANGE, size_t offset, size_t bytes, void *data, WAIT),       \
       (RANGED, offset, bytes, data, WAITED))                                                      \
  CALL(clEnqueueWriteBuffer, !!event,                                                              \
       (RANGE, size_t offset, size_t bytes, const void *data, WAIT),                               \
       (RANGED, offset, bytes, data, WAITED))                                                      \
  CALL(clEnqueueCopyBuffer, !!event, (cl_command_queue queue, cl_mem from, cl_mem to,              \
                                      size_t from_offset, size_t to_offset, size_t bytes, WAIT),   \
       (queue, from, to, from_offset, to_offset, bytes, WAITED))                                   \
  CALL(clEnqueueFillBuffer, !!event, (cl_command_queue queue, cl_mem buffer, const void *pattern,  \
                                      size_t pattern_bytes, size_t offset, size_t bytes, WAIT),    \
       (queue, buffer, pattern, pattern_bytes, offset, bytes, WAITED))                             \
  CALL(clEnqueueMarkerWithWaitList, !!event, (cl_command_queue queue, WAIT), (queue, WAITED))      \
  CALL(clEnqueueNDRangeKernel, !!event,                                                            \
       (cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,              \
        const size_t *global, const size_t *local, WAIT),                                          \
       (queue, kernel, rank, offset, global, local, WAITED))                                       \
  CREATION(cl_context, clCreateContext, 0,                                                         \
           (const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,       \
            void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *code), \
           (properties, count, ids, notify, data, code))                                           \
  CREATION(cl_command_queue, clCreateCommandQueue, 0,                                              \
           (cl_context context, cl_device_id id, cl_ulong properties, cl_int *code),               \
           (context, id, properties, code))                                                        \
  CREATION(cl_mem, clCreateBuffer, 0,                                                              \
           (cl_context context, cl_mem_flags flags, size_t bytes, void *host, cl_int *code),       \
           (context, flags, bytes, host, code))                                                    \
  CREATION(cl_mem, clCreateSubBuffer, 0,                                                           \
           (cl_mem buffer, cl_mem_flags flags, cl_uint kind, const void *region, cl_int *code),    \
           (buffer, flags, kind, region, code))                                                    \
  CREATION(cl_program, clCreateProgramWithSource, 1,                                               \
           (cl_context context, cl_uint count, const char **sources, const size_t *lengths,        \
            cl_int *code), (context, count, sources, lengths, code))                               \
  CREATION(cl_program, clCreateProgramWithBinary, 1,                                               \
           (cl_context context, cl_uint count, const cl_device_id *ids, const size_t *lengths,     \
            const unsigned char **binaries, cl_int *statuses, cl_int *code),                       \
           (context, count, ids, lengths, binaries, statuses, code))                               \
  CREATION(cl_kernel, clCreateKernel, 1, (cl_program program, const char *name, cl_int *code),     \
           (program, name, code))                                                                  \
  CREATION(void *, clEnqueueMapBuffer, !!event,                                                    \
           (RANGE, cl_map_flags flags, size_t offset, size_t bytes, WAIT, cl_int *code),           \
           (RANGED, flags, offset, bytes, WAITED, code))                                           \
  RELEASE(cl_mem, clReleaseMemObject, 0)                                                           \
  RELEASE(cl_program, clReleaseProgram, 1)                                                         \
  RELEASE(cl_kernel, clReleaseKernel, 1)                                                           \
  RELEASE(cl_event, clReleaseEvent, 1)
/* clang-format on */

FUNCTIONS(CALL, CREATION, RELEASE)

void wrap_refusals(cl_icd_dispatch *table) {
  inner = *table;
#define INSTALL(name, ...) table->name = outer_##name;
#define INSTALL_TYPED(type, name, ...) INSTALL(name)
  FUNCTIONS(INSTALL, INSTALL_TYPED, INSTALL_TYPED)
  /* Otherwise the probe would meet the failure, and the device would be skipped. */
  if (strcmp(program_invocation_short_name, "clearwing-probe") == 0) return;
  mock_control.failing_call = number("fail-call", 0);
  mock_control.failing_command = number("fail-command", 0);
}

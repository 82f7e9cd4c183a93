/* The OpenCL calls that VkFFT makes, answered by the engine: buffers are cells, and kernels are
 * foreign kernels. So transforms share the engine's queue, pool and program cache, and nothing
 * links to libOpenCL. These definitions are hidden from the rest of the process. */
#include "engine_as_opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

enum { MOST_ARGUMENTS = 8, MOST_CONSTANT_BYTES = 128, OUTPUT_ARGUMENT = 1 };
/* What every device has. Claiming no more gives all of them the kernels that were tested. */
enum { GROUP_ITEMS = 256, LOCAL_BYTES = 32 * 1024 };

/* NOLINTBEGIN(bugprone-reserved-identifier, misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct _cl_program {
  cw_device *device;
  char *source;
  int buffer_count; /* its kernel's buffers come first, and at most one structure follows */
};

struct _cl_kernel {
  cw_kernel *built;
  int buffer_count, count;
  cw_argument arguments[MOST_ARGUMENTS];
  char constants[MOST_CONSTANT_BYTES];
};

static void *created(void *object, cl_int *code) {
  if (code) *code = object ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
  return object;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
  size_t *sizes = param_value;
  switch (param_name) {
  case CL_DEVICE_VENDOR_ID: *(cl_uint *)param_value = 0; break;
  case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: *(cl_uint *)param_value = 3; break;
  case CL_DEVICE_MAX_WORK_GROUP_SIZE: sizes[0] = GROUP_ITEMS; break;
  case CL_DEVICE_MAX_WORK_ITEM_SIZES: sizes[0] = sizes[1] = sizes[2] = GROUP_ITEMS; break;
  case CL_DEVICE_LOCAL_MEM_SIZE: *(cl_ulong *)param_value = LOCAL_BYTES; break;
  default: return CL_INVALID_VALUE;
  }
  return CL_SUCCESS;
}

/* ---- Queues. The engine has one, in order, so there is nothing to make or to wait for. ---- */

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *errcode_ret) {
  return created(context, errcode_ret);
}

cl_int clReleaseCommandQueue(cl_command_queue command_queue) { return CL_SUCCESS; }

cl_int clFinish(cl_command_queue command_queue) { return CL_SUCCESS; }

/* ---- Buffers ---- */

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr,
                            cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                            cl_event *event) {
  cw_layout layout = cw_layout_packed(1, &(int64_t){(int64_t)size});
  layout.offset = (int64_t)offset;
  size_t scope = cw_scope_open();
  cw_value *data = cw_upload(buffer->context->device, CW_UINT8, 1, layout.shape, ptr);
  cw_status status = cw_cell_write(buffer->cell, &layout, data);
  cw_scope_close(scope);
  return status == CW_OK ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

cl_int clReleaseMemObject(cl_mem memobj) {
  memobj->context->buffer_bytes -= memobj->bytes;
  cw_cell_release(memobj->cell);
  free(memobj);
  return CL_SUCCESS;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret) {
  cl_mem buffer = malloc(sizeof *buffer);
  if (!buffer) return created(NULL, errcode_ret);
  *buffer = (struct _cl_mem){cw_cell_new(context->device, size), 0, size, context};
  context->buffer_bytes += size;
  if (!buffer->cell ||
      (host_ptr && clEnqueueWriteBuffer(NULL, buffer, CL_TRUE, 0, size, host_ptr, 0, NULL, NULL))) {
    clReleaseMemObject(buffer);
    buffer = NULL;
  }
  return created(buffer, errcode_ret);
}

/* ---- Programs ---- */

/* VkFFT's butterflies use fma for its speed, and do not count on its single rounding. */
static const char quick_fma[] = "#if CW_SLOW_FMA\n#undef fma\n#define fma mad\n#endif\n";

/* Copies the source, giving each buffer of its kernel the offset that a cell comes with. Returns
 * the number of buffers, or 0 if the kernel is not as expected. */
static int add_offsets(const char *source, text *out) {
  const char *name = strstr(source, "void VkFFT_main");
  const char *next = name ? strchr(name, '(') : NULL;
  const char *body = next ? strchr(next, '{') : NULL;
  if (!body) return 0;
  text_append(out, source, ++next - source);
  char types[MOST_ARGUMENTS][32];
  char names[MOST_ARGUMENTS][32];
  int count = 0;
  for (int used = 0; count < MOST_ARGUMENTS - 1; count++, next += used) {
    const char *format = count ? ", __global %31[^*]* %31[^,)]%n" : "__global %31[^*]* %31[^,)]%n";
    if (sscanf(next, format, types[count], names[count], &used) != 2) break;
    text_print(out, "%s__global char *base_%d, ulong offset_%d", count ? ", " : "", count, count);
  }
  text_append(out, next, ++body - next);
  for (int i = 0; i < count; i++) {
    text_print(out, "\n\t__global %s *%s = (__global %s *)(base_%d + offset_%d);", types[i],
               names[i], types[i], i, i);
  }
  text_append(out, body, strlen(body));
  return count;
}

cl_int clReleaseProgram(cl_program program) {
  free(program->source);
  free(program);
  return CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret) {
  cl_program program = calloc(1, sizeof *program);
  if (!program) return created(NULL, errcode_ret);
  program->device = context->device;
  text source = {0};
  text_print(&source, "%s%s", context->is_brief ? "#define CW_IS_BRIEF\n" : "", quick_fma);
  program->buffer_count = add_offsets(strings[0], &source);
  program->source = source.data;
  if (source.failed || program->buffer_count == 0) {
    clReleaseProgram(program);
    program = NULL;
  }
  return created(program, errcode_ret);
}

/* The engine builds a program when its kernel is named. */
cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*pfn_notify)(cl_program, void *),
                      void *user_data) {
  return CL_SUCCESS;
}

/* VkFFT's own saving of binaries is off, and it reads a log only after clBuildProgram fails. */

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *device_list, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret) {
  return created(NULL, errcode_ret);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret) {
  return CL_INVALID_VALUE;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device,
                             cl_program_build_info param_name, size_t param_value_size,
                             void *param_value, size_t *param_value_size_ret) {
  return CL_INVALID_VALUE;
}

/* ---- Kernels ---- */

cl_int clReleaseKernel(cl_kernel kernel) {
  cw_kernel_release(kernel->built);
  free(kernel);
  return CL_SUCCESS;
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret) {
  cl_kernel kernel = calloc(1, sizeof *kernel);
  if (!kernel) return created(NULL, errcode_ret);
  kernel->buffer_count = program->buffer_count;
  kernel->built = cw_kernel_new(program->device, kernel_name, program->source);
  if (!kernel->built) {
    clReleaseKernel(kernel);
    kernel = NULL;
  }
  return created(kernel, errcode_ret);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value) {
  int index = (int)arg_index;
  if (index > kernel->buffer_count || arg_size > MOST_CONSTANT_BYTES) return CL_INVALID_ARG_INDEX;
  if (index >= kernel->count) kernel->count = index + 1;
  if (index == kernel->buffer_count) {
    memcpy(kernel->constants, arg_value, arg_size);
    kernel->arguments[index] =
        (cw_argument){.kind = CW_ARGUMENT_BYTES, .data = kernel->constants, .bytes = arg_size};
    return CL_SUCCESS;
  }
  /* Each kernel writes all that its successors read from its output. */
  cl_mem buffer = *(const cl_mem *)arg_value;
  kernel->arguments[index] =
      (cw_argument){.kind = index == OUTPUT_ARGUMENT ? CW_ARGUMENT_WRITTEN : CW_ARGUMENT_READ,
                    .dtype = buffer->context->dtype,
                    .cell = buffer->cell,
                    .bytes = buffer->offset};
  return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event) {
  cw_range range = {{1, 1, 1}, {1, 1, 1}};
  for (cl_uint axis = 0; axis < work_dim; axis++) {
    range.items[axis] = local_work_size[axis];
    range.groups[axis] = global_work_size[axis] / local_work_size[axis];
  }
  cw_status status = cw_kernel_launch(kernel->built, &range, kernel->count, kernel->arguments);
  return status == CW_OK ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}
/* NOLINTEND(bugprone-reserved-identifier, misc-unused-parameters) */

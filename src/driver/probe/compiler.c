/* Compiles programs for the library. PoCL compiles one program at a time in a process, so only
 * several processes can use several cores. */
#include <stdio.h>
#include <stdlib.h>

#include "driver/child.h"
#include "driver/opencl.h"
#include "driver/probe/probe.h"

/* Has PoCL put into the binary the code that it would otherwise make at the first launch. */
static void request_specialised_code(const opencl_device *device, cl_program program,
                                     const char *name) {
  int code = OCL_SUCCESS;
  size_t group[3] = {0};
  cl_kernel kernel = device->cl.CreateKernel(program, name, &code);
  if (code != OCL_SUCCESS) return;
  device->cl.GetKernelWorkGroupInfo(kernel, device->id, OCL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                    sizeof group, group, NULL);
  device->cl.ReleaseKernel(kernel);
  char variant[96];
  snprintf(variant, sizeof variant, "%zu-%zu-%zu-goffs0-smallgrid", group[0], group[1], group[2]);
  setenv("POCL_BINARY_SPECIALIZE_WG", group[0] ? variant : "", 1);
}

static bool answer(int channel, const opencl_device *device, cl_context context, const char *name,
                   const char *source) {
  cl_program program = NULL;
  void *binary = NULL;
  size_t bytes = 0;
  if (opencl_compile(device, context, name, source, &program) == CW_OK) {
    request_specialised_code(device, program, name);
    binary = opencl_binary(device, program, &bytes);
    device->cl.ReleaseProgram(program);
  }
  bool is_sent = message_send(channel, binary, binary ? bytes : 0);
  free(binary);
  return is_sent;
}

bool probe_compile(int channel, const char *library, int position) {
  static opencl_device devices[OPENCL_MAX_DEVICES];
  int count = 0;
  cl_context context = NULL;
  if (opencl_load(library, devices, &count) != CW_OK || position < 0 || position >= count ||
      opencl_context_new(&devices[position], &context) != CW_OK) {
    return false;
  }
  for (bool is_wanted = true; is_wanted;) {
    size_t bytes = 0;
    char *name = message_receive(channel, &bytes);
    char *source = name ? message_receive(channel, &bytes) : NULL;
    is_wanted = source && answer(channel, &devices[position], context, name, source);
    free(source);
    free(name);
  }
  return true;
}

/* Compiles programs for the library. PoCL compiles one program at a time in a process, so only
 * several processes can use several cores. */
#include <stdlib.h>

#include "driver/child.h"
#include "driver/opencl.h"
#include "driver/probe/probe.h"

static bool answer(process_channel channel, const opencl_device *device, cl_context context,
                   const char *name, const char *source) {
  cl_program program = NULL;
  void *binary = NULL;
  size_t bytes = 0;
  if (opencl_compile(device, context, name, source, &program) == CW_OK) {
    binary = opencl_binary(device, program, &bytes);
    device->cl.ReleaseProgram(program);
  }
  bool is_sent = message_send(channel, binary, binary ? bytes : 0);
  free(binary);
  return is_sent;
}

bool probe_compile(process_channel channel, const char *library, int position) {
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

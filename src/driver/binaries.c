/* The ways in which a program gets its kernel: from the disk cache, from source in this process, or
 * from source in a child process. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/cache.h"
#include "driver/program.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/text.h"

static text cache_key(const driver_program *program) {
  text key = {0};
  text_print(&key, "program\n");
  driver_identify(program->device, &key);
  text_print(&key, "%s\n%s", program->name, program->source);
  return key;
}

static void store_binary(const driver_program *program, const void *binary, size_t bytes) {
  text key = cache_key(program);
  if (binary && !key.failed) cache_write(key.data, binary, bytes);
  text_release(&key);
}

static void store(const driver_program *program) {
  if (!cache_is_usable()) return;
  size_t bytes = 0;
  void *binary = opencl_binary(&program->device->opencl, program->handle, &bytes);
  store_binary(program, binary, bytes);
  free(binary);
}

/* Takes over `handle`, a built program. */
static int adopt(driver_program *program, cl_program handle) {
  const opencl_functions *cl = &program->device->opencl.cl;
  int code = OCL_SUCCESS;
  program->kernel = cl->CreateKernel(handle, program->name, &code);
  if (code == OCL_SUCCESS) {
    program->handle = handle;
  } else {
    cl->ReleaseProgram(handle);
  }
  return code;
}

static bool load_binary(driver_program *program, const unsigned char *binary, size_t bytes) {
  const opencl_device *device = &program->device->opencl;
  int code = OCL_SUCCESS;
  cl_program handle = device->cl.CreateProgramWithBinary(program->device->context, 1, &device->id,
                                                         &bytes, &binary, NULL, &code);
  if (code != OCL_SUCCESS) return false;
  code = device->cl.BuildProgram(handle, 1, &device->id, device->build_options, NULL, NULL);
  if (code == OCL_SUCCESS) return adopt(program, handle) == OCL_SUCCESS;
  device->cl.ReleaseProgram(handle);
  return false;
}

bool program_load(driver_program *program) {
  text key = cache_key(program);
  size_t bytes = 0;
  unsigned char *binary = key.failed ? NULL : cache_read(key.data, &bytes);
  bool is_loaded = binary && load_binary(program, binary, bytes);
  free(binary);
  text_release(&key);
  if (is_loaded) counter_add(COUNTER_programs_loaded, 1);
  return is_loaded;
}

cw_status program_compile(driver_program *program) {
  const cw_device *device = program->device;
  cl_program handle = NULL;
  TRY(opencl_compile(&device->opencl, device->context, program->name, program->source, &handle));
  int code = adopt(program, handle);
  if (code != OCL_SUCCESS) {
    return fail(CW_ERROR_BUILD, "the driver built a program but gave no kernel '%s' from it (%s)",
                program->name, opencl_error_name(code));
  }
  counter_add(COUNTER_compiles, 1);
  store(program);
  return CW_OK;
}

/* NULL if the child has gone, and empty if it could not build the program. */
static void *request_binary(const driver_program *program, child *compiler, size_t *bytes) {
  bool is_asked =
      (compiler->process || driver_child_start(program->device, NULL, compiler) == CW_OK) &&
      message_send(compiler->channel, program->name, strlen(program->name)) &&
      message_send(compiler->channel, program->source, strlen(program->source));
  return is_asked ? message_receive(compiler->channel, bytes) : NULL;
}

cw_status program_compile_in(driver_program *program, child *compiler) {
  size_t bytes = 0;
  unsigned char *binary = request_binary(program, compiler, &bytes);
  const char *crash = binary ? NULL : process_finish(compiler).crash;
  bool is_loaded = binary && bytes > 0 && load_binary(program, binary, bytes);
  if (is_loaded) {
    counter_add(COUNTER_compiles, 1);
    store_binary(program, binary, bytes);
  }
  free(binary);
  if (crash) {
    return fail(CW_ERROR_BUILD,
                "the driver's compiler crashed on kernel '%s' (%s); update the driver, or choose "
                "another with CLEARWING_DEVICE",
                program->name, crash);
  }
  /* Compiling it here either works or gives the compiler's log. */
  return is_loaded ? CW_OK : program_compile(program);
}

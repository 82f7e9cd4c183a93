/* Builds programs on several threads, from the disk cache where it has their binaries. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver/cache.h"
#include "driver/program.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/text.h"

enum { MAX_THREADS = 8, COMPILER_STACK_BYTES = 16 << 20 };

/* One call's programs, which its threads take in turn until one fails. */
typedef struct {
  pthread_mutex_t lock;
  driver_program *const *programs;
  size_t count, next;
  cw_status status;
  char message[4096];
} build_list;

static pthread_mutex_t builds_lock = PTHREAD_MUTEX_INITIALIZER;

static text cache_key(const driver_program *program) {
  const cw_device_info *info = &program->device->found->info;
  text key = {0};
  text_print(&key, "program\n%s\n%s\n%s\n%s\n%s\n%s", info->platform, info->name,
             info->driver_version, opencl_build_options(&program->device->opencl), program->name,
             program->source);
  return key;
}

void program_store(const driver_program *program) {
  const opencl_functions *cl = &program->device->opencl.cl;
  size_t bytes = 0;
  if (!cache_is_usable()) return;
  cl->GetProgramInfo(program->handle, OCL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
  void *binary = bytes ? calloc(bytes, 1) : NULL;
  text key = cache_key(program);
  if (binary && !key.failed &&
      cl->GetProgramInfo(program->handle, OCL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) ==
          OCL_SUCCESS) {
    cache_write(key.data, binary, bytes);
  }
  text_release(&key);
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
  code = device->cl.BuildProgram(handle, 1, &device->id, opencl_build_options(device), NULL, NULL);
  if (code == OCL_SUCCESS) return adopt(program, handle) == OCL_SUCCESS;
  device->cl.ReleaseProgram(handle);
  return false;
}

static bool load(driver_program *program) {
  text key = cache_key(program);
  size_t bytes = 0;
  unsigned char *binary = key.failed ? NULL : cache_read(key.data, &bytes);
  bool is_loaded = binary && load_binary(program, binary, bytes);
  free(binary);
  text_release(&key);
  if (is_loaded) counter_add(COUNTER_programs_loaded, 1);
  return is_loaded;
}

static cw_status compile(driver_program *program) {
  const cw_device *device = program->device;
  cl_program handle = NULL;
  TRY(opencl_compile(&device->opencl, device->context, program->name, program->source, &handle));
  int code = adopt(program, handle);
  if (code != OCL_SUCCESS) {
    return fail(CW_ERROR_BUILD, "the driver built a program but gave no kernel '%s' from it (%s)",
                program->name, opencl_error_name(code));
  }
  counter_add(COUNTER_compiles, 1);
  /* A CPU runtime makes its machine code at the first launch, so that is the time to store it. */
  if (device->found->info.kind == CW_CPU) {
    program->awaits_first_launch = true;
  } else {
    program_store(program);
  }
  return CW_OK;
}

static driver_program *claim_next(build_list *list) {
  driver_program *claimed = NULL;
  pthread_mutex_lock(&list->lock);
  while (!claimed && list->status == CW_OK && list->next < list->count) {
    driver_program *program = list->programs[list->next++];
    if (program->is_claimed) continue;
    program->is_claimed = true;
    claimed = program;
  }
  pthread_mutex_unlock(&list->lock);
  return claimed;
}

static void *build_remaining(void *argument) {
  build_list *list = argument;
  for (driver_program *program = claim_next(list); program; program = claim_next(list)) {
    cw_status status = load(program) ? CW_OK : compile(program);
    program->is_built = status == CW_OK;
    if (status == CW_OK) continue;
    pthread_mutex_lock(&list->lock);
    program->is_claimed = false;
    list->status = status;
    snprintf(list->message, sizeof list->message, "%s", cw_last_error());
    pthread_mutex_unlock(&list->lock);
  }
  return NULL;
}

static int usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MAX_THREADS;
}

/* The caller only waits if it can: its own stack may be too small for a compiler. */
static void build_on_threads(build_list *list, int wanted) {
  pthread_t threads[MAX_THREADS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, COMPILER_STACK_BYTES);
  int count = 0;
  while (count < wanted &&
         pthread_create(&threads[count], &attributes, build_remaining, list) == 0) {
    count++;
  }
  pthread_attr_destroy(&attributes);
  if (count == 0) build_remaining(list);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

cw_status driver_programs_build(cw_device *device, driver_program *const *programs, size_t count) {
  (void)device;
  TRY(driver_check_process());
  int64_t missing = 0;
  for (size_t i = 0; i < count; i++) missing += !programs[i]->is_built;
  if (missing == 0) return CW_OK;
  build_list list = {.lock = PTHREAD_MUTEX_INITIALIZER, .programs = programs, .count = count};
  pthread_mutex_lock(&builds_lock);
  build_on_threads(&list, (int)smaller(smaller(missing, usable_cores()), MAX_THREADS));
  pthread_mutex_unlock(&builds_lock);
  return list.status == CW_OK ? CW_OK : fail(list.status, "%s", list.message);
}

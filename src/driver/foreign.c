/* Builds kernels that users wrote, whose parameters may be of any type. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "driver/barriers/cure.h"
#include "driver/program.h"
#include "embedded.h"
#include "support/error.h"
#include "support/platform/platform.h"
#include "support/text.h"

enum { MOST_SOURCE_BYTES = 4 << 20 };

static mutex lock;

static cw_status ask_kernel(const driver_program *program, uint32_t property, uint64_t *number) {
  const opencl_device *device = &program->device->opencl;
  return opencl_check(device->cl.GetKernelWorkGroupInfo(program->kernel, device->id, property,
                                                        sizeof *number, number, NULL),
                      "describe a kernel");
}

static cw_status ask_device(const cw_device *device, uint32_t property, uint64_t *number) {
  return opencl_check(
      device->opencl.cl.GetDeviceInfo(device->opencl.id, property, sizeof *number, number, NULL),
      "describe its device");
}

/* A launch's local arguments would count as the kernel's own memory, so that is asked only once. */
static cw_status ask_own_local_bytes(driver_program *program, uint64_t *bytes) {
  mutex_lock(&lock);
  cw_status status = program->is_measured
                         ? CW_OK
                         : ask_kernel(program, OCL_KERNEL_LOCAL_MEM_SIZE, &program->local_bytes);
  program->is_measured = status == CW_OK;
  *bytes = program->local_bytes;
  mutex_unlock(&lock);
  return status;
}

static const char *preface_for(const cw_device *device) {
  return device->has_watchdog ? source_foreign_slices : "";
}

static int64_t count_added_lines(const driver_program *program) {
  const char *end = program->own_source + strlen(preface_for(program->device));
  int64_t count = 0;
  for (const char *at = program->source; at < end; at++) count += *at == '\n';
  return count;
}

/* The log's places, "file:line:column:", are made to count from the start of the user's source.
 * A #line directive would not do: some drivers ignore it. */
static cw_status fail_with_log(const driver_program *program, const char *log) {
  int64_t added = strstr(program->own_source, "\n#line") ? 0 : count_added_lines(program);
  text shifted = {0};
  for (const char *at = log; *at;) {
    char *end = NULL;
    bool is_place = at[0] == ':' && isdigit((unsigned char)at[1]) && strncmp(at - 2, ".h", 2) != 0;
    int64_t line = is_place ? strtoll(at + 1, &end, 10) : 0;
    if (is_place && line > added && end[0] == ':' && isdigit((unsigned char)end[1])) {
      text_print(&shifted, ":%jd:", line - added);
      at = end + 1;
    } else {
      text_append(&shifted, at++, 1);
    }
  }
  fail(CW_ERROR_BUILD, "kernel '%s' does not build.%s", program->name, text_string(&shifted));
  text_release(&shifted);
  return CW_ERROR_BUILD;
}

static cw_status build_program(cw_device *device, const char *name, const char *source,
                               driver_program **program) {
  text whole = {0};
  text_print(&whole, "%s%s", preface_for(device), source);
  cw_status status = whole.failed ? fail_host_memory()
                                  : driver_program_new(device, name, text_string(&whole), program);
  text_release(&whole);
  if (!*program) return status;
  (*program)->is_brief = strstr(source, "#define CW_IS_BRIEF");
  (*program)->is_sliceable = device->has_watchdog && !(*program)->is_brief;
  (*program)->has_atomics = strstr(source, "atomic_") || strstr(source, "atom_");
  (*program)->prints = strstr(source, "printf");
  return driver_programs_build(program, 1);
}

static cw_status build_cured(cw_device *device, const char *name, const char *source,
                             driver_program **program) {
  barrier_cure *cure =
      barrier_cure_new(device, device->prelude, source, device->opencl.build_options);
  if (!cure) return cw_last_status();
  cw_status status = CW_ERROR_BUILD;
  for (const char *log = ""; status == CW_ERROR_BUILD; log = cw_last_error()) {
    const char *next = NULL;
    if (cw_private_cure_next(cure, log, &next) != CW_OK) status = cw_last_status();
    if (!next) break;
    driver_program_release(*program);
    *program = NULL;
    status = build_program(device, name, next, program);
  }
  cw_private_cure_release(cure);
  return status;
}

static cw_status build(cw_device *device, const char *name, const char *source, cw_kernel *kernel) {
  if (strnlen(source, MOST_SOURCE_BYTES + 1) > MOST_SOURCE_BYTES) {
    return fail(CW_ERROR_UNSUPPORTED,
                "the source of kernel '%s' is past the limit of 4 MiB; pass tables as arrays",
                name);
  }
  if (!(kernel->source = strdup(source))) return fail_host_memory();
  cw_status status = build_cured(device, name, source, &kernel->program);
  if (!kernel->program) return status;
  /* The fault is likely to be the source's, so the advice to change drivers goes. */
  const char *log = status == CW_ERROR_BUILD ? strstr(cw_last_error(), BUILD_LOG_HEADING) : NULL;
  if (log) return fail_with_log(kernel->program, log);
  TRY(status);
  cw_kernel_info *info = &kernel->info;
  TRY(ask_kernel(kernel->program, OCL_KERNEL_WORK_GROUP_SIZE, &info->largest_group));
  TRY(ask_kernel(kernel->program, OCL_KERNEL_PRIVATE_MEM_SIZE, &info->private_bytes));
  TRY(ask_own_local_bytes(kernel->program, &info->local_bytes));
  TRY(ask_device(device, OCL_DEVICE_MAX_WORK_GROUP_SIZE, &info->device_largest_group));
  TRY(ask_device(device, OCL_DEVICE_LOCAL_MEM_SIZE, &info->device_local_bytes));
  return opencl_check(device->opencl.cl.GetKernelInfo(kernel->program->kernel, OCL_KERNEL_NUM_ARGS,
                                                      sizeof kernel->parameter_count,
                                                      &kernel->parameter_count, NULL),
                      "describe a kernel");
}

cw_kernel *cw_kernel_new(cw_device *device, const char *name, const char *source) {
  if (!device) {
    if (cw_last_status() == CW_OK) fail(CW_ERROR_ARGUMENT, "the device is NULL; use cw_device_get");
    return NULL;
  }
  cw_kernel *kernel = calloc(1, sizeof *kernel);
  if (!kernel) {
    fail_host_memory();
  } else if (build(device, name, source, kernel) != CW_OK) {
    cw_kernel_release(kernel);
    kernel = NULL;
  }
  return kernel;
}

void cw_kernel_release(cw_kernel *kernel) {
  if (!kernel) return;
  driver_program_release(kernel->program);
  free(kernel->source);
  free(kernel);
}

const cw_kernel_info *cw_kernel_describe(const cw_kernel *kernel) { return &kernel->info; }

cw_device *driver_kernel_device(const cw_kernel *kernel) { return kernel->program->device; }

const char *driver_kernel_name(const cw_kernel *kernel) { return kernel->program->name; }

const char *driver_kernel_source(const cw_kernel *kernel) { return kernel->source; }

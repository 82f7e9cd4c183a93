/* Loads a vendor's OpenCL library directly, as an ICD loader would, and wraps the calls that both
 * the library and the probe make. */
#include "driver/opencl.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>

#include "driver/folders.h"
#include "support/error.h"

enum { MAX_PLATFORMS = 8 };

typedef int platform_lister(uint32_t, cl_platform_id *, uint32_t *);

/* True under a sanitizer or a preloaded allocator such as tcmalloc. */
static bool allocator_is_replaced(void) {
  void *libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
  if (!libc) return false;
  bool replaced = dlsym(libc, "malloc_usable_size") != dlsym(RTLD_DEFAULT, "malloc_usable_size");
  dlclose(libc);
  return replaced;
}

/* TensorFlow exports its own LLVM to the whole process, and a driver that binds to it crashes, so
 * the driver must prefer its own dependencies. That would also bind it to libc's free() while libc
 * allocates with a replacement, so there it is loaded plainly. */
static void *open_library(const char *library) {
  return dlopen(library, RTLD_NOW | (allocator_is_replaced() ? 0 : RTLD_DEEPBIND));
}

bool opencl_shares_llvm(void *handle) {
  return dlsym(handle, "_ZN4llvm11LLVMContextC1Ev") != NULL; /* llvm::LLVMContext's constructor */
}

cw_status opencl_check_isolation(const char *library) {
  if (!allocator_is_replaced() || !opencl_shares_llvm(RTLD_DEFAULT) ||
      dlopen(library, RTLD_NOW | RTLD_NOLOAD)) {
    return CW_OK;
  }
  return fail(CW_ERROR_NO_DEVICE,
              "%s cannot be kept apart from the LLVM that TensorFlow or another library has "
              "loaded, because malloc is replaced; take tcmalloc or jemalloc out of LD_PRELOAD",
              library);
}

static platform_lister *find_platform_lister(void *handle) {
  static const char name[] = "clIcdGetPlatformIDsKHR";
  void *(*find)(const char *) = dlsym(handle, "clGetExtensionFunctionAddress");
  void *lister = find ? find(name) : NULL;
  return lister ? lister : dlsym(handle, name);
}

/* Every object of an installable driver starts with a pointer to its dispatch table. */
static opencl_functions functions_of(cl_platform_id platform) {
  void *const *table = *(void *const **)platform;
#define OPENCL_SLOT(slot, result, name, ...) .name = table[slot],
  return (opencl_functions){OPENCL_FUNCTIONS(OPENCL_SLOT)};
#undef OPENCL_SLOT
}

/* Warnings are off because some drivers print them to the program's standard error. */
static const char *build_options(const opencl_device *device) {
  uint64_t abilities = opencl_number(device, OCL_DEVICE_SINGLE_FP_CONFIG);
  return abilities & OCL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
             ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
             : "-cl-std=CL1.2 -w";
}

static void list_devices(cl_platform_id platform, opencl_device *devices, int *count) {
  const uint64_t types = OCL_DEVICE_TYPE_CPU | OCL_DEVICE_TYPE_GPU | OCL_DEVICE_TYPE_ACCELERATOR;
  opencl_functions cl = functions_of(platform);
  cl_device_id ids[OPENCL_MAX_DEVICES];
  uint32_t found = 0;
  if (cl.GetDeviceIDs(platform, types, OPENCL_MAX_DEVICES, ids, &found) != OCL_SUCCESS) return;
  for (uint32_t i = 0; i < found && *count < OPENCL_MAX_DEVICES; i++) {
    opencl_device *device = &devices[(*count)++];
    *device = (opencl_device){.cl = cl, .platform = platform, .id = ids[i]};
    device->build_options = build_options(device);
  }
}

cw_status opencl_load(const char *library, opencl_device devices[OPENCL_MAX_DEVICES], int *count) {
  *count = 0;
  if (strcasestr(library, "rusticl")) {
    /* rusticl hides its GPUs, and their float64, unless it is asked for them. */
    setenv("RUSTICL_ENABLE", "radeonsi,iris", 0);
    setenv("RUSTICL_FEATURES", "fp64", 0);
  }
  if (strcasestr(library, "pocl")) {
    /* PoCL would compile each kernel again for its launch's sizes, which ours state in the source.
     */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    folders_house_pocl();
  }
  void *handle = open_library(library);
  if (!handle) return fail(CW_ERROR_NO_DEVICE, "the driver cannot be loaded: %s", dlerror());
  platform_lister *list_platforms = find_platform_lister(handle);
  if (!list_platforms) return fail(CW_ERROR_NO_DEVICE, "the library is not an OpenCL driver");
  cl_platform_id platforms[MAX_PLATFORMS];
  uint32_t found = 0;
  if (list_platforms(MAX_PLATFORMS, platforms, &found) != OCL_SUCCESS) found = 0;
  for (uint32_t i = 0; i < found && i < MAX_PLATFORMS; i++) {
    list_devices(platforms[i], devices, count);
  }
  return *count > 0 ? CW_OK : fail(CW_ERROR_NO_DEVICE, "the driver has no device");
}

cw_status opencl_context_new(const opencl_device *device, cl_context *context) {
  const intptr_t properties[] = {OCL_CONTEXT_PLATFORM, (intptr_t)device->platform, 0};
  int code = OCL_SUCCESS;
  *context = device->cl.CreateContext(properties, 1, &device->id, NULL, NULL, &code);
  return opencl_check(code, "create a context");
}

cw_status opencl_queue_new(const opencl_device *device, cl_context context,
                           cl_command_queue *queue) {
  int code = OCL_SUCCESS;
  *queue = device->cl.CreateCommandQueue(context, device->id, 0, &code);
  return opencl_check(code, "create a queue");
}

uint64_t opencl_number(const opencl_device *device, uint32_t property) {
  union {
    uint32_t narrow;
    uint64_t wide;
  } number = {.wide = 0};
  size_t size = 0;
  int code = device->cl.GetDeviceInfo(device->id, property, sizeof number, &number, &size);
  if (code != OCL_SUCCESS) return 0;
  return size == sizeof number.narrow ? number.narrow : number.wide;
}

static cw_status fail_build(const opencl_device *device, cl_program program, const char *name,
                            int code) {
  size_t size = 0;
  device->cl.GetProgramBuildInfo(program, device->id, OCL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = calloc(size + 1, 1);
  if (!log) return fail_host_memory();
  device->cl.GetProgramBuildInfo(program, device->id, OCL_PROGRAM_BUILD_LOG, size, log, NULL);
  fail(CW_ERROR_BUILD,
       "the driver could not build kernel '%s' (%s); update the driver, or choose another with "
       "CLEARWING_DEVICE.%s%.3000s",
       name, opencl_error_name(code), *log ? BUILD_LOG_HEADING : "", log);
  free(log);
  return CW_ERROR_BUILD;
}

cw_status opencl_compile(const opencl_device *device, cl_context context, const char *name,
                         const char *source, cl_program *program) {
  int code = OCL_SUCCESS;
  *program = device->cl.CreateProgramWithSource(context, 1, &source, NULL, &code);
  TRY(opencl_check(code, "create a program"));
  code = device->cl.BuildProgram(*program, 1, &device->id, device->build_options, NULL, NULL);
  if (code == OCL_SUCCESS) return CW_OK;
  cw_status status = fail_build(device, *program, name, code);
  device->cl.ReleaseProgram(*program);
  *program = NULL;
  return status;
}

void *opencl_binary(const opencl_device *device, cl_program program, size_t *bytes) {
  *bytes = 0;
  device->cl.GetProgramInfo(program, OCL_PROGRAM_BINARY_SIZES, sizeof *bytes, bytes, NULL);
  void *binary = *bytes ? calloc(*bytes, 1) : NULL;
  if (!binary) return NULL;
  int code = device->cl.GetProgramInfo(program, OCL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
  if (code == OCL_SUCCESS) return binary;
  free(binary);
  return NULL;
}

const char *opencl_error_name(int code) {
  switch (code) {
#define OPENCL_CASE(name, value)                                                                   \
  case (value): return "CL_" #name;
    OPENCL_ERRORS(OPENCL_CASE)
#undef OPENCL_CASE
  default: return "OpenCL error";
  }
}

bool opencl_is_shortage(int code) {
  return code == OCL_MEM_OBJECT_ALLOCATION_FAILURE || code == OCL_OUT_OF_RESOURCES ||
         code == OCL_OUT_OF_HOST_MEMORY;
}

cw_status opencl_check(int code, const char *action) {
  if (code == OCL_SUCCESS) return CW_OK;
  if (code == OCL_MEM_OBJECT_ALLOCATION_FAILURE || code == OCL_OUT_OF_HOST_MEMORY) {
    return fail(CW_ERROR_MEMORY,
                "the driver had no memory to %s (%s); close other programs or use smaller batches",
                action, opencl_error_name(code));
  }
  return fail(CW_ERROR_DRIVER,
              "the driver failed to %s (%s, %d); update it, or choose another with "
              "CLEARWING_DEVICE",
              action, opencl_error_name(code), code);
}

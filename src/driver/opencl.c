/* Loads a vendor's OpenCL library directly, as an ICD loader would, or else the system's loader,
 * and wraps the calls that both the library and the probe make. */
#include "driver/opencl.h"

#include <stdlib.h>
#include <string.h>

#include "driver/folders.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/settings.h"

enum { MAX_PLATFORMS = 8 };

typedef int platform_lister(uint32_t, cl_platform_id *, uint32_t *);

bool opencl_shares_llvm(void *handle) {
  /* That is llvm::LLVMContext's constructor. */
  return shared_library_symbol(handle, "_ZN4llvm11LLVMContextC1Ev") != NULL;
}

cw_status opencl_check_isolation(const char *library) {
  if (shared_libraries_can_be_isolated() || !opencl_shares_llvm(NULL) ||
      shared_library_find(library)) {
    return CW_OK;
  }
  return fail(CW_ERROR_NO_DEVICE,
              "%s cannot be kept apart from the LLVM that TensorFlow or another library has "
              "loaded, because malloc is replaced; take tcmalloc or jemalloc out of LD_PRELOAD",
              library);
}

static platform_lister *find_platform_lister(void *handle) {
  static const char name[] = "clIcdGetPlatformIDsKHR";
  if (this_system.opencl_loader) return shared_library_symbol(handle, "clGetPlatformIDs");
  void *(*find)(const char *) = shared_library_symbol(handle, "clGetExtensionFunctionAddress");
  void *lister = find ? find(name) : NULL;
  return lister ? lister : shared_library_symbol(handle, name);
}

/* Every object of an installable driver starts with a pointer to its dispatch table. A loader is
 * called by name instead. Gives the name of a function that is missing, or NULL. */
static const char *find_functions(void *handle, cl_platform_id platform, opencl_functions *cl) {
#define OPENCL_PLACE(slot, result, name, ...) {slot, "cl" #name, offsetof(opencl_functions, name)},
  static const struct {
    int slot;
    const char *name;
    size_t offset;
  } places[] = {OPENCL_FUNCTIONS(OPENCL_PLACE)};
#undef OPENCL_PLACE
  for (int i = 0; i < COUNT_OF(places); i++) {
    void *function = this_system.opencl_loader ? shared_library_symbol(handle, places[i].name)
                                               : (*(void *const **)platform)[places[i].slot];
    if (!function && this_system.opencl_loader) return places[i].name;
    memcpy((char *)cl + places[i].offset, &function, sizeof function);
  }
  return NULL;
}

/* Warnings are off because some drivers print them to the program's standard error. */
static const char *build_options(const opencl_device *device) {
  uint64_t abilities = opencl_number(device, OCL_DEVICE_SINGLE_FP_CONFIG);
  return abilities & OCL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
             ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
             : "-cl-std=CL1.2 -w";
}

static void list_devices(opencl_functions cl, cl_platform_id platform, opencl_device *devices,
                         int *count) {
  const uint64_t types = OCL_DEVICE_TYPE_CPU | OCL_DEVICE_TYPE_GPU | OCL_DEVICE_TYPE_ACCELERATOR;
  cl_device_id ids[OPENCL_MAX_DEVICES];
  uint32_t found = 0;
  if (cl.GetDeviceIDs(platform, types, OPENCL_MAX_DEVICES, ids, &found) != OCL_SUCCESS) return;
  for (uint32_t i = 0; i < found && *count < OPENCL_MAX_DEVICES; i++) {
    opencl_device *device = &devices[(*count)++];
    *device = (opencl_device){.cl = cl, .platform = platform, .id = ids[i]};
    device->build_options = build_options(device);
  }
}

static bool comes_before(const opencl_device *a, const opencl_device *b) {
  char names[2][2][256];
  for (int i = 0; i < 2; i++) {
    opencl_text(i ? b : a, OCL_PLATFORM_NAME, names[i][0], sizeof names[i][0]);
    opencl_text(i ? b : a, OCL_DEVICE_NAME, names[i][1], sizeof names[i][1]);
  }
  return memcmp(names[0], names[1], sizeof names[0]) < 0;
}

void opencl_sort(opencl_device *devices, int count) {
  for (int i = 1; i < count; i++) {
    const opencl_device next = devices[i];
    int place = i;
    for (; place > 0 && comes_before(&next, &devices[place - 1]); place--) {
      devices[place] = devices[place - 1];
    }
    devices[place] = next;
  }
}

static void prepare_environment(const char *library) {
  if (has_in_any_case(library, "rusticl")) {
    /* rusticl hides its GPUs, and their float64, unless it is asked for them. */
    setting_default("RUSTICL_ENABLE", "radeonsi,iris");
    setting_default("RUSTICL_FEATURES", "fp64");
  }
  bool is_pocl = has_in_any_case(library, "pocl");
  /* PoCL would compile each kernel again for its launch's sizes, which ours state in the source. */
  if (is_pocl || this_system.opencl_loader) setting_default("POCL_WORK_GROUP_SPECIALIZATION", "0");
  if (is_pocl) folders_house_pocl();
}

cw_status opencl_load(const char *library, opencl_device devices[OPENCL_MAX_DEVICES], int *count) {
  *count = 0;
  prepare_environment(library);
  /* TensorFlow exports its own LLVM to the whole process, and a driver that binds to it crashes. */
  void *handle = shared_library_open(library, true);
  if (!handle)
    return fail(CW_ERROR_NO_DEVICE, "the driver cannot be loaded: %s", shared_library_error());
  platform_lister *list_platforms = find_platform_lister(handle);
  if (!list_platforms) return fail(CW_ERROR_NO_DEVICE, "the library is not an OpenCL driver");
  cl_platform_id platforms[MAX_PLATFORMS];
  uint32_t found = 0;
  if (list_platforms(MAX_PLATFORMS, platforms, &found) != OCL_SUCCESS) found = 0;
  for (uint32_t i = 0; i < found && i < MAX_PLATFORMS; i++) {
    opencl_functions cl;
    const char *missing = find_functions(handle, platforms[i], &cl);
    if (missing) return fail(CW_ERROR_NO_DEVICE, "the driver is too old: it lacks %s", missing);
    list_devices(cl, platforms[i], devices, count);
  }
  if (this_system.opencl_loader) opencl_sort(devices, *count);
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

void opencl_text(const opencl_device *device, uint32_t property, char *answer, size_t bytes) {
  memset(answer, 0, bytes);
  if (property == OCL_PLATFORM_NAME) {
    device->cl.GetPlatformInfo(device->platform, property, bytes - 1, answer, NULL);
  } else {
    device->cl.GetDeviceInfo(device->id, property, bytes - 1, answer, NULL);
  }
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

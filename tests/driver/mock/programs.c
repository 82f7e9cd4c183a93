/* The test driver's compiler, which can crash, miscompile, divide roughly, or lack float64. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mock.h"
#include "ptx.h"
#include "rough.h"

#define EXACT_DIVISION "-cl-fp32-correctly-rounded-divide-sqrt"
#define ENABLE_FLOAT64 "cl_khr_fp64 : enable"

static const char without_float64[] = "#undef cl_khr_fp64\n"
                                      "#define double no_float64\n#define double2 no_float64\n"
                                      "#define double4 no_float64\n#define double8 no_float64\n"
                                      "#define double16 no_float64\n";
static const char bad_products[] = "#undef mad\n#define mad(a, b, c) ((a) * (b) * 1.01f + (c))\n";

static const char all_as_the_first[] =
    "#define get_global_id(axis) 0UL\n#define get_local_id(axis) 0UL\n"
    "#define get_group_id(axis) 0UL\n";

/* Whether the source has each of the texts in GPU_VICTIM, which commas part. */
static bool is_victim(const char *source, size_t length) {
  const char *texts = getenv("GPU_VICTIM");
  for (const char *next = texts; next; next = strchr(next, ',')) {
    next += *next == ',';
    if (!memmem(source, length, next, strcspn(next, ","))) return false;
  }
  return texts != NULL;
}

static cl_program from_source(cl_context context, cl_uint count, const char **sources,
                              const size_t *lengths, cl_int *code) {
  size_t length = lengths && lengths[0] ? lengths[0] : strlen(sources[0]);
  bool has_double = memmem(sources[0], length, "double", strlen("double"));
  bool asks_for_float64 = memmem(sources[0], length, ENABLE_FLOAT64, strlen(ENABLE_FLOAT64));
  if (has("crash-building") || (has("crash-float64") && asks_for_float64)) abort();
  if (strstr(sources[0], "#define NAME ")) sleep((unsigned)number("build-seconds", 0));
  const char *parts[] = {"", "", sources[0]};
  if (has("polaris") && has_double) parts[0] = without_float64;
  if (has("bad-gradients") && strstr(sources[0], "NAME conv_filter_gradient"))
    parts[0] = bad_products;
  if (is_victim(sources[0], length)) {
    if (has("crash-victim")) abort();
    parts[0] = all_as_the_first;
  }
  bool has_ptx = memmem(sources[0], length, "CW_LOAD_MATRICES", strlen("CW_LOAD_MATRICES"));
  if (has_ptx && !has("no-ptx")) parts[1] = emulated_ptx;
  if (count > 1) return real->clCreateProgramWithSource(context, count, sources, lengths, code);
  char *rough = has("rough") ? rough_source_new(sources[0], length) : NULL;
  if (rough) parts[2] = rough, length = strlen(rough);
  cl_program program =
      real->clCreateProgramWithSource(context, 3, parts, (size_t[]){0, 0, length}, code);
  free(rough);
  return program;
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *ids,
                              const size_t *lengths, const unsigned char **binaries,
                              cl_int *statuses, cl_int *code) {
  *code = CL_INVALID_BINARY;
  if (has("bad-binaries")) return NULL;
  return real->clCreateProgramWithBinary(context, count, ids, lengths, binaries, statuses, code);
}

/* PoCL is given the option all the same, so that its own cache serves every pose. */
static cl_int build(cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
                    void (*notify)(cl_program, void *), void *data) {
  char extended[1024];
  if ((has("polaris") || has("rusticl")) && options) {
    if (strstr(options, EXACT_DIVISION)) return CL_INVALID_BUILD_OPTIONS;
    snprintf(extended, sizeof extended, "%s " EXACT_DIVISION, options);
    options = extended;
  }
  return real->clBuildProgram(program, count, ids, options, notify, data);
}

/* Under the word `rusticl`, it says what Mesa says of its name and its arithmetic. */
static cl_icd_dispatch inner;

static cl_int platform_info(cl_platform_id id, cl_platform_info name, size_t room, void *value,
                            size_t *size) {
  if (name != CL_PLATFORM_NAME || !has("rusticl"))
    return inner.clGetPlatformInfo(id, name, room, value, size);
  char beneath[128] = "";
  inner.clGetPlatformInfo(id, name, sizeof beneath, beneath, NULL);
  size_t bytes = (size_t)snprintf(value, value ? room : 0, "rusticl on %s", beneath) + 1;
  if (size) *size = bytes;
  return value && room < bytes ? CL_INVALID_VALUE : CL_SUCCESS;
}

static cl_int device_info(cl_device_id id, cl_device_info name, size_t room, void *value,
                          size_t *size) {
  cl_int code = inner.clGetDeviceInfo(id, name, room, value, size);
  if (name == CL_DEVICE_SINGLE_FP_CONFIG && has("rusticl") && value && code == CL_SUCCESS)
    *(cl_device_fp_config *)value = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  return code;
}

void wrap_programs(cl_icd_dispatch *table) {
  inner = *table;
  table->clGetPlatformInfo = platform_info;
  table->clGetDeviceInfo = device_info;
  table->clCreateProgramWithSource = from_source;
  table->clCreateProgramWithBinary = from_binary;
  table->clBuildProgram = build;
}

/* The test driver's compiler, which can crash, miscompile, or lack float64. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

#define EXACT_DIVISION "-cl-fp32-correctly-rounded-divide-sqrt"

static const char without_float64[] = "#undef cl_khr_fp64\n"
                                      "#define double no_float64\n#define double2 no_float64\n"
                                      "#define double4 no_float64\n#define double8 no_float64\n"
                                      "#define double16 no_float64\n";
static const char bad_products[] = "#undef mad\n#define mad(a, b, c) ((a) * (b) * 1.01f + (c))\n";

static cl_program from_source(cl_context context, cl_uint count, const char **sources,
                              const size_t *lengths, cl_int *code) {
  size_t length = lengths && lengths[0] ? lengths[0] : strlen(sources[0]);
  bool has_double = memmem(sources[0], length, "double", strlen("double"));
  if (has("crash-building") || (has("crash-float64") && has_double)) abort();
  const char *parts[] = {NULL, sources[0]};
  if (has("polaris") && has_double) parts[0] = without_float64;
  if (has("bad-gradients") && strstr(sources[0], "NAME conv_filter_gradient"))
    parts[0] = bad_products;
  if (!parts[0] || count > 1)
    return real->clCreateProgramWithSource(context, count, sources, lengths, code);
  return real->clCreateProgramWithSource(context, 2, parts, (size_t[]){0, length}, code);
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
  if (has("polaris") && options) {
    if (strstr(options, EXACT_DIVISION)) return CL_INVALID_BUILD_OPTIONS;
    snprintf(extended, sizeof extended, "%s " EXACT_DIVISION, options);
    options = extended;
  }
  return real->clBuildProgram(program, count, ids, options, notify, data);
}

void wrap_programs(cl_icd_dispatch *table) {
  table->clCreateProgramWithSource = from_source;
  table->clCreateProgramWithBinary = from_binary;
  table->clBuildProgram = build;
}

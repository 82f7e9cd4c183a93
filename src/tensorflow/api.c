/* Finds TensorFlow's C functions, and translates its statuses and dtypes. */
#include "api.h"

#include <string.h>

#include "support/platform/platform.h"

tensorflow_api tf;

/* Which library holds a function differs between versions, and none is visible to the whole
 * process. */
void *api_find(const char *name) {
  static const char *const libraries[] = {
      "libtensorflow_framework.so.2", "libtensorflow_cc.so.2", "_pywrap_tensorflow_internal.so",
      "_pywrap_tensorflow_common.dll", "_pywrap_tensorflow_internal.pyd"};
  void *function = NULL;
  for (int i = 0; i < LENGTH(libraries) && !function; i++) {
    void *library = shared_library_find(libraries[i]);
    if (library) function = shared_library_symbol(library, name);
  }
  return function;
}

const char *api_resolve(void) {
#define DESCRIBE_FUNCTION(result, name, parameters) {#name, (void *)&tf.name},
  static const struct {
    const char *name;
    void *place;
  } functions[] = {TENSORFLOW_FUNCTIONS(DESCRIBE_FUNCTION)};
  for (int i = 0; i < LENGTH(functions); i++) {
    void *function = api_find(functions[i].name);
    if (!function) return functions[i].name;
    memcpy(functions[i].place, (void *)&function, sizeof function);
  }
  return NULL;
}

TF_Code code_from_engine(void) {
  switch (cw_last_status()) {
  case CW_ERROR_ARGUMENT:
  case CW_ERROR_FAULT: return TF_INVALID_ARGUMENT;
  case CW_ERROR_UNSUPPORTED: return TF_UNIMPLEMENTED;
  case CW_ERROR_MEMORY: return TF_RESOURCE_EXHAUSTED;
  default: return TF_INTERNAL;
  }
}

void status_from_engine(TF_Status *status) {
  tf.TF_SetStatus(status, code_from_engine(), cw_last_error());
}

static const TF_DataType tensorflow_types[CW_DTYPE_COUNT] = {
    [CW_BOOL] = 10,   [CW_INT8] = 6,      [CW_INT16] = 5,      [CW_INT32] = TF_INT32,
    [CW_INT64] = 9,   [CW_UINT8] = 4,     [CW_UINT16] = 17,    [CW_UINT32] = 22,
    [CW_UINT64] = 23, [CW_FLOAT16] = 19,  [CW_BFLOAT16] = 14,  [CW_FLOAT32] = 1,
    [CW_FLOAT64] = 2, [CW_COMPLEX64] = 8, [CW_COMPLEX128] = 18};

TF_DataType dtype_to_tensorflow(cw_dtype dtype) { return tensorflow_types[dtype]; }

cw_dtype dtype_from_tensorflow(TF_DataType type) {
  int dtype = 0;
  while (dtype < CW_DTYPE_COUNT && tensorflow_types[dtype] != type) dtype++;
  return (cw_dtype)dtype;
}

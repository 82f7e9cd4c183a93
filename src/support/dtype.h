/* What is known of each element type. */
#ifndef CW_SUPPORT_DTYPE_H
#define CW_SUPPORT_DTYPE_H

#include "clearwing.h"

typedef enum { CLASS_BOOL, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT, CLASS_COMPLEX } dtype_class;

dtype_class dtype_class_of(cw_dtype dtype);
/* The dtype of that class and size in bytes; the largest of the class if it has none so large. */
cw_dtype dtype_with(dtype_class wanted, size_t size);
/* The smallest float that holds every value of an integer dtype; other dtypes stay as they are. */
cw_dtype dtype_floating(cw_dtype dtype);
/* The type of a complex number's parts; other dtypes stay as they are. */
cw_dtype dtype_real(cw_dtype dtype);
/* The type that OpenCL C computes it in. */
const char *dtype_opencl_type(cw_dtype dtype);

static inline bool dtype_is_integer(cw_dtype dtype) {
  return dtype_class_of(dtype) == CLASS_SIGNED || dtype_class_of(dtype) == CLASS_UNSIGNED;
}
static inline bool dtype_is_float(cw_dtype dtype) { return dtype_class_of(dtype) == CLASS_FLOAT; }
static inline bool dtype_is_complex(cw_dtype dtype) {
  return dtype_class_of(dtype) == CLASS_COMPLEX;
}
static inline bool dtype_is_narrow_float(cw_dtype dtype) {
  return dtype == CW_FLOAT16 || dtype == CW_BFLOAT16;
}
/* The dtype that arithmetic on `dtype` is done in. */
static inline cw_dtype dtype_widened(cw_dtype dtype) {
  return dtype_is_narrow_float(dtype) ? CW_FLOAT32 : dtype;
}

#endif

/* The element types and NumPy's rules for promoting them. */
#include "support/dtype.h"

static const struct {
  const char *name;
  size_t size;
  dtype_class group;
} dtypes[CW_DTYPE_COUNT] = {
    [CW_BOOL] = {"bool", 1, CLASS_BOOL},
    [CW_INT8] = {"int8", 1, CLASS_SIGNED},
    [CW_INT16] = {"int16", 2, CLASS_SIGNED},
    [CW_INT32] = {"int32", 4, CLASS_SIGNED},
    [CW_INT64] = {"int64", 8, CLASS_SIGNED},
    [CW_UINT8] = {"uint8", 1, CLASS_UNSIGNED},
    [CW_UINT16] = {"uint16", 2, CLASS_UNSIGNED},
    [CW_UINT32] = {"uint32", 4, CLASS_UNSIGNED},
    [CW_UINT64] = {"uint64", 8, CLASS_UNSIGNED},
    [CW_FLOAT16] = {"float16", 2, CLASS_FLOAT},
    [CW_BFLOAT16] = {"bfloat16", 2, CLASS_FLOAT},
    [CW_FLOAT32] = {"float32", 4, CLASS_FLOAT},
    [CW_FLOAT64] = {"float64", 8, CLASS_FLOAT},
    [CW_COMPLEX64] = {"complex64", 8, CLASS_COMPLEX},
    [CW_COMPLEX128] = {"complex128", 16, CLASS_COMPLEX},
};

static bool is_known(cw_dtype dtype) { return (unsigned)dtype < CW_DTYPE_COUNT; }

const char *cw_dtype_name(cw_dtype dtype) { return is_known(dtype) ? dtypes[dtype].name : NULL; }

size_t cw_dtype_size(cw_dtype dtype) { return is_known(dtype) ? dtypes[dtype].size : 0; }

dtype_class dtype_class_of(cw_dtype dtype) { return dtypes[dtype].group; }

cw_dtype dtype_with(dtype_class wanted, size_t size) {
  cw_dtype found = CW_BOOL;
  for (cw_dtype dtype = CW_BOOL; dtype < CW_DTYPE_COUNT; dtype++) {
    if (dtypes[dtype].group != wanted) continue;
    found = dtype;
    if (dtypes[dtype].size >= size) break;
  }
  return found;
}

cw_dtype dtype_floating(cw_dtype dtype) {
  return dtypes[dtype].group < CLASS_FLOAT ? dtype_with(CLASS_FLOAT, 2 * dtypes[dtype].size)
                                           : dtype;
}

cw_dtype dtype_real(cw_dtype dtype) {
  return dtype_is_complex(dtype) ? dtype_with(CLASS_FLOAT, dtypes[dtype].size / 2) : dtype;
}

static cw_dtype larger_of(cw_dtype a, cw_dtype b) {
  return dtypes[a].size > dtypes[b].size ? a : b;
}

cw_dtype cw_promote(cw_dtype a, cw_dtype b) {
  if (!is_known(a) || !is_known(b)) return CW_DTYPE_COUNT;
  cw_dtype low = dtypes[a].group <= dtypes[b].group ? a : b;
  cw_dtype high = low == a ? b : a;
  if (low == high || low == CW_BOOL) return high;
  if (dtype_is_narrow_float(low) && dtype_is_narrow_float(high)) return CW_FLOAT32;
  if (dtypes[low].group == dtypes[high].group) return larger_of(low, high);
  if (dtypes[high].group == CLASS_SIGNED) {
    if (low == CW_UINT64) return CW_FLOAT64;
    return larger_of(dtype_with(CLASS_SIGNED, 2 * dtypes[low].size), high);
  }
  cw_dtype real = larger_of(dtype_floating(low), dtype_real(high));
  return dtype_is_complex(high) ? dtype_with(CLASS_COMPLEX, 2 * dtypes[real].size) : real;
}

const char *dtype_opencl_type(cw_dtype dtype) {
  static const char *const names[CW_DTYPE_COUNT] = {
      "int",   "char",  "short", "int",   "long",   "uchar",  "ushort", "uint",
      "ulong", "float", "float", "float", "double", "float2", "double2"};
  return names[dtype];
}

/* NumPy's dtypes beside the engine's, the rules for casting, and the policy on float64. */
#include <string.h>

#include "array.h"

PyObject *numpy_array_type, *numpy_scalar_type;

/* NumPy's type characters. bfloat16, from ml_dtypes, is known once a program has named it. */
static const char *const letters = sizeof(long) == 8 ? "?bhilBHILeEfdFD" : "?bhiqBHIQeEfdFD";
static PyObject *objects[CW_DTYPE_COUNT], *dtype_class;
static bool narrows;

dtype_kind kind_of(cw_dtype dtype) {
  if (dtype >= CW_COMPLEX64) return KIND_COMPLEX;
  if (dtype >= CW_FLOAT16) return KIND_FLOAT;
  return dtype == CW_BOOL ? KIND_BOOL : KIND_INTEGER;
}

bool is_unsigned(cw_dtype dtype) { return dtype >= CW_UINT8 && dtype <= CW_UINT64; }

int64_t item_size(cw_dtype dtype) { return (int64_t)cw_dtype_size(dtype); }

cw_dtype dtype_of_letter(char letter) {
  if (letter == 'q' || letter == 'Q') return letter == 'q' ? CW_INT64 : CW_UINT64;
  const char *found = strchr(letters, letter);
  return found ? (cw_dtype)(found - letters) : CW_DTYPE_COUNT;
}

char letter_of(cw_dtype dtype) { return letters[dtype]; }

PyObject *dtype_object(cw_dtype dtype) {
  if (!objects[dtype]) objects[dtype] = PyObject_CallFunction(dtype_class, "s", "bfloat16");
  return objects[dtype];
}

static bool find_dtype(PyObject *object, cw_dtype *dtype) {
  for (*dtype = 0; *dtype < CW_DTYPE_COUNT; ++*dtype) {
    if (objects[*dtype] == object) return true;
  }
  return false;
}

/* A dtype in the other byte order, a string or a record prints otherwise than by these names. */
static bool find_by_name(PyObject *object, cw_dtype *dtype) {
  PyObject *name = PyObject_Str(object);
  if (!name) return false;
  *dtype = 0;
  while (*dtype < CW_DTYPE_COUNT && PyUnicode_CompareWithASCIIString(name, cw_dtype_name(*dtype))) {
    ++*dtype;
  }
  /* Dask learns from a TypeError that there are no records. */
  PyObject *error = PyUnicode_ReadChar(name, 0) == '[' ? PyExc_TypeError : PyExc_ValueError;
  Py_DECREF(name);
  if (*dtype == CW_DTYPE_COUNT) PyErr_Format(error, "Unsupported dtype %S", object);
  return *dtype != CW_DTYPE_COUNT;
}

int parse_dtype(PyObject *object, cw_dtype *dtype) {
  if (find_dtype(object, dtype)) return true;
  PyObject *described = PyObject_CallFunctionObjArgs(dtype_class, object, NULL);
  bool found = described && (find_dtype(described, dtype) || find_by_name(described, dtype));
  Py_XDECREF(described);
  return found;
}

int parse_casting(PyObject *object, casting_rule *rule) {
  static const char *const names[] = {"no", "safe", "same_kind", "unsafe", "equiv"};
  if (object == Py_None) return true;
  for (int i = 0; PyUnicode_Check(object) && i < 5; i++) {
    *rule = (casting_rule)(i % 4);
    if (PyUnicode_CompareWithASCIIString(object, names[i]) == 0) return true;
  }
  PyErr_Format(PyExc_ValueError,
               "casting must be one of 'no', 'equiv', 'safe', 'same_kind' or 'unsafe', not %R",
               object);
  return false;
}

bool fit_to_device(int device, cw_dtype *dtype) {
  if (*dtype != CW_FLOAT64 && *dtype != CW_COMPLEX128) return true;
  if (narrows) {
    *dtype = *dtype == CW_FLOAT64 ? CW_FLOAT32 : CW_COMPLEX64;
    return true;
  }
  const cw_device *opened = device_at(device);
  if (!opened) return false;
  const cw_device_info *about = cw_device_describe(opened);
  if (!about->has_float64) {
    PyErr_Format(PyExc_TypeError,
                 "%s needs double precision, which %s lacks; ask for dtype=float32, or set "
                 "CLEARWING_FLOAT64=float32 to get it wherever a program asks for float64",
                 cw_dtype_name(*dtype), about->name);
  }
  return about->has_float64;
}

/* Signed integers are a wider kind than unsigned ones here. */
static int breadth(cw_dtype dtype) { return 2 * (int)kind_of(dtype) - is_unsigned(dtype); }

bool can_cast(cw_dtype from, cw_dtype to, casting_rule rule) {
  if (from == to || rule == CASTING_UNSAFE) return true;
  if (rule == CASTING_SAME_KIND) return breadth(from) <= breadth(to);
  return rule == CASTING_SAFE && cw_promote(from, to) == to;
}

cw_value *convert(cw_value *value, cw_dtype dtype) {
  if (!value) return raise_engine_error();
  if (cw_value_dtype(value) == dtype) return value;
  bool drops = kind_of(cw_value_dtype(value)) == KIND_COMPLEX && kind_of(dtype) != KIND_COMPLEX &&
               dtype != CW_BOOL;
  if (drops && PyErr_WarnEx(complex_warning,
                            "Casting complex values to real discards the imaginary part", 1) < 0) {
    return NULL;
  }
  return checked(cw_cast(value, dtype));
}

static PyObject *device_dtype(PyObject *Py_UNUSED(module), PyObject *object) {
  cw_dtype dtype = CW_BOOL;
  bool fits = parse_dtype(object, &dtype) && fit_to_device(current_device(), &dtype);
  return fits ? Py_XNewRef(dtype_object(dtype)) : NULL;
}

static PyObject *narrow_float64(PyObject *Py_UNUSED(module), PyObject *wanted) {
  narrows = wanted == Py_True;
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"device_dtype", device_dtype, METH_O, NULL},
    {"narrow_float64", narrow_float64, METH_O, NULL},
    {0},
};

bool dtypes_start(PyObject *module, PyObject *numpy) {
  numpy_array_type = PyObject_GetAttrString(numpy, "ndarray");
  numpy_scalar_type = PyObject_GetAttrString(numpy, "generic");
  dtype_class = PyObject_GetAttrString(numpy, "dtype");
  for (cw_dtype dtype = 0; dtype < CW_DTYPE_COUNT && !PyErr_Occurred(); dtype++) {
    if (dtype == CW_BFLOAT16) continue;
    objects[dtype] = PyObject_CallFunction(dtype_class, "s", cw_dtype_name(dtype));
  }
  return !PyErr_Occurred() && PyModule_AddFunctions(module, functions) == 0;
}

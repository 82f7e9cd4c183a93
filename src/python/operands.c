/* Tells what a Python object is as an operand, and turns it into a value. */
#include "array.h"

static int classify_numpy(PyObject *object, operand *result) {
  PyObject *shape = PyObject_GetAttrString(object, "shape");
  PyObject *dtype = shape ? PyObject_GetAttrString(object, "dtype") : NULL;
  int is_scalar = dtype ? PyTuple_Size(shape) == 0 : -1;
  if (is_scalar == 1 && !parse_dtype(dtype, &result->dtype)) {
    PyErr_Clear();
    is_scalar = 0;
  }
  Py_XDECREF(shape);
  Py_XDECREF(dtype);
  return is_scalar;
}

int classify(PyObject *object, operand *result) {
  *result = (operand){.object = object};
  if (is_array(object)) {
    result->source = (array *)object;
    result->dtype = result->source->dtype;
    return 1;
  }
  if (PyBool_Check(object)) return 1;
  /* Some of NumPy's scalars are Python's too, but none is weak. */
  if (!PyLong_CheckExact(object) && !PyFloat_CheckExact(object) &&
      (PyObject_TypeCheck(object, (PyTypeObject *)numpy_scalar_type) ||
       PyObject_TypeCheck(object, (PyTypeObject *)numpy_array_type))) {
    return classify_numpy(object, result);
  }
  result->is_weak = true;
  result->dtype = PyLong_Check(object)    ? CW_INT64
                  : PyFloat_Check(object) ? CW_FLOAT64
                                          : CW_COMPLEX128;
  return result->dtype != CW_COMPLEX128 || PyComplex_Check(object);
}

static cw_value *integer_value(PyObject *number, cw_device *device, cw_dtype dtype) {
  int overflow = 0;
  long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
  int bits = 8 * (int)item_size(dtype) - !is_unsigned(dtype);
  bool fits = !overflow && (value >= 0 || !is_unsigned(dtype)) &&
              (bits >= 63 || (value < 0 ? ~value : value) >> bits == 0);
  if (overflow > 0 && dtype == CW_UINT64) {
    value = (long long)PyLong_AsUnsignedLongLong(number);
    fits = !PyErr_Occurred();
  }
  if (fits) return checked(cw_upload(device, dtype, 0, NULL, &value));
  PyErr_Format(PyExc_OverflowError, "Python integer %S out of bounds for %s", number,
               cw_dtype_name(dtype));
  return NULL;
}

static cw_value *complex_value(PyObject *number, cw_device *device, cw_dtype dtype) {
  double parts[] = {PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)};
  float singles[] = {(float)parts[0], (float)parts[1]};
  if (PyErr_Occurred()) return NULL;
  return checked(
      cw_upload(device, dtype, 0, NULL, dtype == CW_COMPLEX64 ? (void *)singles : parts));
}

/* NumPy converts, so that a double never reaches a device that lacks them. */
static cw_value *numpy_value(PyObject *scalar, cw_device *device, cw_dtype dtype) {
  PyObject *converted = PyObject_CallMethod(scalar, "astype", "(O)", dtype_object(dtype));
  PyObject *bytes = converted ? PyObject_CallMethod(converted, "tobytes", NULL) : NULL;
  cw_value *value =
      bytes ? checked(cw_upload(device, dtype, 0, NULL, PyBytes_AsString(bytes))) : NULL;
  Py_XDECREF(converted);
  Py_XDECREF(bytes);
  return value;
}

cw_value *operand_value(const operand *given, int device, cw_dtype dtype) {
  if (given->source) return convert(array_read(given->source), dtype);
  cw_device *opened = device_at(device);
  PyObject *number = given->object;
  if (!opened) return NULL;
  if (!given->is_weak && !PyBool_Check(number)) return numpy_value(number, opened, dtype);
  if (dtype == CW_BOOL) return checked(cw_scalar(opened, dtype, PyObject_IsTrue(number)));
  if (kind_of(dtype) == KIND_COMPLEX) return complex_value(number, opened, dtype);
  if (given->dtype == CW_COMPLEX128)
    return convert(complex_value(number, opened, CW_COMPLEX128), dtype);
  if (kind_of(dtype) == KIND_INTEGER && PyLong_Check(number)) {
    return integer_value(number, opened, dtype);
  }
  double real = PyFloat_AsDouble(number);
  return real == -1 && PyErr_Occurred() ? NULL : checked(cw_scalar(opened, dtype, real));
}

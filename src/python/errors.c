/* The engine's failures as Python exceptions. */
#include "array.h"

PyObject *axis_error, *complex_warning;
static PyObject *out_of_memory_error, *compile_exception, *fault_error;

PyObject *exception_for(cw_status status) {
  switch (status) {
  case CW_ERROR_ARGUMENT: return PyExc_ValueError;
  case CW_ERROR_UNSUPPORTED: return PyExc_NotImplementedError;
  case CW_ERROR_MEMORY: return out_of_memory_error;
  case CW_ERROR_BUILD: return compile_exception;
  case CW_ERROR_FILE: return PyExc_OSError;
  case CW_ERROR_FAULT: return fault_error;
  default: return PyExc_RuntimeError;
  }
}

bool errors_start(PyObject *module, PyObject *numpy) {
  /* They moved there in NumPy 1.25, and the oldest TensorFlows come with earlier ones. */
  PyObject *exceptions = PyObject_HasAttrString(numpy, "exceptions")
                             ? PyObject_GetAttrString(numpy, "exceptions")
                             : Py_NewRef(numpy);
  if (!exceptions) return false;
  axis_error = PyObject_GetAttrString(exceptions, "AxisError");
  complex_warning = PyObject_GetAttrString(exceptions, "ComplexWarning");
  Py_DECREF(exceptions);
  out_of_memory_error =
      PyErr_NewException("clearwing.array.cuda.memory.OutOfMemoryError", PyExc_MemoryError, NULL);
  compile_exception = PyErr_NewException("clearwing.array.cuda.compiler.CompileException",
                                         PyExc_RuntimeError, NULL);
  PyObject *errors = PyImport_ImportModule("clearwing._errors");
  fault_error = errors ? PyObject_GetAttrString(errors, "CUDARuntimeError") : NULL;
  Py_XDECREF(errors);
  return axis_error && complex_warning && fault_error &&
         PyModule_AddObjectRef(module, "OutOfMemoryError", out_of_memory_error) == 0 &&
         PyModule_AddObjectRef(module, "CompileException", compile_exception) == 0;
}

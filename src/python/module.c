/* The extension module clearwing.array._core. */
#include "array.h"

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "clearwing.array._core",
    .m_doc = "The ndarray and ufunc types, and the engine's primitives on arrays.",
    .m_size = -1,
};

PyMODINIT_FUNC PyInit__core(void) {
  PyObject *numpy = PyImport_ImportModule("numpy");
  PyObject *module = numpy ? PyModule_Create(&definition) : NULL;
  bool started = module && errors_start(module, numpy) && devices_start(module) &&
                 dtypes_start(module, numpy) && array_start(module) && ufunc_start(module) &&
                 operators_start(module) && primitives_start(module) && kernel_start(module) &&
                 dlpack_start(module) && capture_start(module);
  Py_XDECREF(numpy);
  if (!started) Py_CLEAR(module);
  return module;
}

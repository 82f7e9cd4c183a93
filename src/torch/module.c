/* The extension module clearwing.torch._core. */
#include "backend.h"

torch_objects torch;

PyObject *exception_for(cw_status status) {
  return status == CW_ERROR_MEMORY  ? torch.memory_error
         : status == CW_ERROR_FAULT ? torch.fault_error
                                    : PyExc_RuntimeError;
}

/* PyTorch's ops are never captured. */
bool check_not_capturing(const char *Py_UNUSED(action)) { return true; }

static PyObject *start(PyObject *module, PyObject *arguments) {
  PyObject *exchange = NULL;
  if (!PyArg_ParseTuple(arguments, "OOOOOOOOOOOOO", &exchange, &torch.tensor_type, &torch.dtypes,
                        &torch.formats, &torch.devices, &torch.strided, &torch.memory_error,
                        &torch.fault_error, &torch.default_dtype, &torch.is_grad_enabled,
                        &torch.resize_output, &torch.draw_key, &torch.factors_transposes)) {
    return NULL;
  }
  Py_INCREF(arguments); /* which holds them for good */
  bool started = storages_start(module, exchange) && devices_start(module) && steps_start(module) &&
                 kernels_start(module) && generators_start(module) && guard_start(module);
  return started ? Py_NewRef(Py_None) : NULL;
}

static struct PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "clearwing.torch._core",
    .m_doc = "PyTorch's ops on the engine. `start` adds the rest of the module.",
    .m_size = -1,
    .m_methods = (PyMethodDef[]){{"start", start, METH_VARARGS, NULL}, {0}},
};

PyMODINIT_FUNC PyInit__core(void) { return PyModule_Create(&definition); }

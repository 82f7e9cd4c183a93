/* The `type_` method of the device guard. PyTorch calls it where any exception aborts the process.
 * One may be on its way out already, and pybind11 lets a signal's handler raise another as it looks
 * at the caller's frame. So looking the method up gives an object which, for as long as it lives,
 * keeps the exception aside and gives the thread a state that has no frame. */
#include "backend.h"

typedef struct {
  PyObject_HEAD PyObject *answer, *kind, *error, *traceback;
  PyThreadState *own, *frameless;
} keeper;

static PyTypeObject *keeper_type;

static PyObject *answer(PyObject *self, PyObject *Py_UNUSED(all), PyObject *Py_UNUSED(named)) {
  return Py_NewRef(((keeper *)self)->answer);
}

static void drop(PyObject *object) {
  keeper *self = (keeper *)object;
  if (self->frameless) {
    PyThreadState_Swap(self->own);
    PyThreadState_Clear(self->frameless);
    PyThreadState_Delete(self->frameless);
  }
  if (self->kind) PyErr_Restore(self->kind, self->error, self->traceback);
  PyObject_Free(object);
  Py_DECREF((PyObject *)keeper_type);
}

static PyObject *look_up(PyObject *device_type, PyObject *Py_UNUSED(guard)) {
  keeper *self = PyObject_New(keeper, keeper_type);
  if (!self) return NULL;
  self->answer = device_type;
  PyErr_Fetch(&self->kind, &self->error, &self->traceback);
  self->frameless = PyThreadState_New(PyInterpreterState_Get());
  if (self->frameless) self->own = PyThreadState_Swap(self->frameless);
  return (PyObject *)self;
}

/* The getter of a property that is such a method. */
static PyObject *guard_getter(PyObject *Py_UNUSED(module), PyObject *device_type) {
  static PyMethodDef getter = {"type_", look_up, METH_O, NULL};
  return PyCFunction_New(&getter, device_type);
}

bool guard_start(PyObject *module) {
  static PyMethodDef functions[] = {{"guard_getter", guard_getter, METH_O, NULL}, {0}};
  PyType_Slot slots[] = {{Py_tp_call, answer}, {Py_tp_dealloc, drop}, {0}};
  keeper_type = (PyTypeObject *)PyType_FromSpec(
      &(PyType_Spec){"clearwing.torch._core.Keeper", sizeof(keeper), 0, Py_TPFLAGS_DEFAULT, slots});
  return keeper_type && PyModule_AddFunctions(module, functions) == 0;
}

/* The devices in use, by their index, and each thread's current one. */
#include "extension.h"

static cw_device *opened[MOST_DEVICES];
static _Thread_local int current;

int current_device(void) { return current; }

cw_device *device_at(int index) {
  if (index >= 0 && index < MOST_DEVICES && opened[index]) return opened[index];
  PyThreadState *thread = PyEval_SaveThread();
  int count = cw_device_count();
  if (!end_waiting(thread, count ? CW_OK : CW_ERROR_NO_DEVICE)) return NULL;
  if (index < 0 || index >= count || index >= MOST_DEVICES) {
    PyErr_Format(PyExc_ValueError,
                 "there is no device %d, since %d are in use; CLEARWING_DEVICE can list several",
                 index, count);
    return NULL;
  }
  opened[index] = cw_device_get(index);
  return opened[index] ? opened[index] : raise_engine_error();
}

static cw_device *device_named(PyObject *index) {
  int number = 0;
  return PyArg_Parse(index, "i", &number) ? device_at(number) : NULL;
}

static PyObject *get_current(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  return PyLong_FromLong(current);
}

static PyObject *set_current(PyObject *Py_UNUSED(module), PyObject *index) {
  if (!device_named(index)) return NULL;
  current = (int)PyLong_AsLong(index);
  Py_RETURN_NONE;
}

static PyObject *handle(PyObject *Py_UNUSED(module), PyObject *index) {
  cw_device *device = device_named(index);
  return device ? PyLong_FromVoidPtr(device) : NULL;
}

static PyObject *has_float64(PyObject *Py_UNUSED(module), PyObject *index) {
  const cw_device *device = device_named(index);
  return device ? PyBool_FromLong(cw_device_describe(device)->has_float64) : NULL;
}

static PyObject *run_on(PyObject *index, cw_status (*action)(cw_device *)) {
  cw_device *device = device_named(index);
  if (!device) return NULL;
  return WAIT_FOR(action(device)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *flush(PyObject *Py_UNUSED(module), PyObject *index) {
  return run_on(index, cw_flush);
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *index) {
  return check_not_capturing("wait for the device") ? run_on(index, cw_synchronize) : NULL;
}

static PyObject *release_idle_memory(PyObject *Py_UNUSED(module), PyObject *index) {
  return run_on(index, cw_release_idle_memory);
}

static PyMethodDef functions[] = {
    {"current_device", get_current, METH_NOARGS, NULL},
    {"set_current_device", set_current, METH_O, NULL},
    {"device_handle", handle, METH_O, NULL},
    {"has_float64", has_float64, METH_O, NULL},
    {"flush", flush, METH_O, NULL},
    {"synchronize", synchronize, METH_O, NULL},
    {"release_idle_memory", release_idle_memory, METH_O, NULL},
    {0},
};

bool devices_start(PyObject *module) {
  return PyModule_AddIntMacro(module, MOST_DEVICES) == 0 &&
         PyModule_AddFunctions(module, functions) == 0;
}

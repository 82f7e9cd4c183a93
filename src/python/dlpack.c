/* DLPack capsules, in both directions. On an OpenCL device a tensor's data is a cl_mem. */
#include <stdlib.h>

#include "../extension/dlpack.h"
#include "array.h"
#include "clearwing_opencl.h"

/* A capsule points at one of the first two. */
typedef struct {
  legacy_tensor legacy;
  versioned_tensor versioned;
  array *source;
  cw_layout layout;
} exported;

/* Any thread may call this. */
static void end_export(exported *self) {
  if (!Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  if (self->legacy.described.data) {
    cw_opencl_release_export(self->source->cell, self->legacy.described.data);
  }
  Py_DECREF((PyObject *)self->source);
  PyGILState_Release(state);
  free(self);
}

static void release_legacy(legacy_tensor *self) { end_export(self->context); }

static void release_versioned(versioned_tensor *self) { end_export(self->context); }

/* A consumer renames the capsule, and then releases the tensor itself. */
static void drop_capsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor") || PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    end_export(PyCapsule_GetContext(capsule));
  }
}

static bool describe(exported *self, array *source) {
  int64_t size = item_size(source->dtype);
  self->layout = source->layout;
  for (int axis = 0; axis < self->layout.rank; axis++) {
    if (self->layout.strides[axis] % size != 0) {
      PyErr_SetString(PyExc_BufferError, "DLPack needs strides that are whole elements");
      return false;
    }
    self->layout.strides[axis] /= size;
  }
  if (!check_not_capturing("share memory by DLPack")) return false;
  void *buffer = NULL;
  if (source->cell_bytes > 0) {
    PyThreadState *thread = PyEval_SaveThread();
    buffer = cw_opencl_export(source->cell, 0, (size_t)source->cell_bytes);
    cw_status status = buffer ? cw_synchronize(device_at(source->device)) : cw_last_status();
    if (buffer && status != CW_OK) cw_opencl_release_export(source->cell, buffer);
    if (!end_waiting(thread, status)) return false;
  }
  tensor described = {buffer,
                      DLPACK_OPENCL,
                      source->device,
                      self->layout.rank,
                      code_of(source->dtype),
                      (uint8_t)(8 * size),
                      1,
                      self->layout.shape,
                      self->layout.strides,
                      (uint64_t)self->layout.offset};
  self->legacy = (legacy_tensor){described, self, release_legacy};
  self->versioned = (versioned_tensor){1, 0, self, release_versioned, 0, described};
  self->source = (array *)Py_NewRef((PyObject *)source);
  return true;
}

static PyObject *to_capsule(PyObject *Py_UNUSED(module), PyObject *arguments) {
  array *source = NULL;
  int is_versioned = false;
  int is_copy = false;
  if (!PyArg_ParseTuple(arguments, "O!pp", array_type, &source, &is_versioned, &is_copy))
    return NULL;
  exported *self = calloc(1, sizeof *self);
  if (!self) return PyErr_NoMemory();
  if (!describe(self, source)) {
    free(self);
    return NULL;
  }
  self->versioned.flags = is_copy ? 2 : 0;
  PyObject *capsule = is_versioned
                          ? PyCapsule_New(&self->versioned, "dltensor_versioned", drop_capsule)
                          : PyCapsule_New(&self->legacy, "dltensor", drop_capsule);
  if (capsule) {
    PyCapsule_SetContext(capsule, self);
  } else {
    end_export(self);
  }
  return capsule;
}

static PyObject *import_tensor(const tensor *given) {
  if (!check_not_capturing("share memory by DLPack")) return NULL;
  cw_dtype dtype = dtype_described(given);
  if (given->device_type != DLPACK_OPENCL || dtype == CW_DTYPE_COUNT) {
    return PyErr_Format(
        PyExc_BufferError,
        "the tensor has device type %d and dtype code %d; only numbers on an OpenCL "
        "device can be shared",
        given->device_type, given->code);
  }
  cw_device *device = check_rank((uint32_t)given->rank) ? device_at(given->device_id) : NULL;
  if (!device || !fit_to_device(given->device_id, &(cw_dtype){dtype})) return NULL;
  cw_layout layout = cw_layout_packed(given->rank, given->shape);
  if (!check_lengths(&layout)) return NULL;
  for (int axis = 0; axis < layout.rank; axis++) {
    layout.strides[axis] =
        (given->strides ? given->strides : layout.strides)[axis] * item_size(dtype);
  }
  layout.offset = (int64_t)given->byte_offset;
  array *result = array_new(array_type, given->device_id, dtype, &layout);
  if (!result || element_count(&layout) == 0) return (PyObject *)result;
  cw_cell_release(result->cell);
  result->cell = cw_opencl_import(device, given->data, dtype);
  result->cell_bytes = result->cell ? (int64_t)cw_cell_bytes(result->cell) : 0;
  if (!result->cell || !check_inside(&layout, dtype, result->cell_bytes)) Py_CLEAR(result);
  return result ? (PyObject *)result : raise_engine_error();
}

/* The array retains the buffer, so the producer's tensor is let go at once. */
static PyObject *from_capsule(PyObject *Py_UNUSED(module), PyObject *capsule) {
  bool is_versioned = PyCapsule_IsValid(capsule, "dltensor_versioned");
  if (!is_versioned && !PyCapsule_IsValid(capsule, "dltensor")) {
    return PyErr_Format(PyExc_ValueError,
                        "this is no DLPack capsule, or one that has been consumed");
  }
  void *pointer = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
  versioned_tensor *versioned = pointer;
  legacy_tensor *legacy = pointer;
  if (is_versioned && versioned->major != 1) {
    return PyErr_Format(PyExc_BufferError, "DLPack version %u is not known", versioned->major);
  }
  PyObject *result = NULL;
  if (is_versioned ? versioned->release == release_versioned : legacy->release == release_legacy) {
    array *source = ((exported *)PyCapsule_GetContext(capsule))->source;
    result = array_view(source, array_type, source->dtype, &source->layout);
  } else {
    result = import_tensor(is_versioned ? &versioned->described : &legacy->described);
  }
  if (!result) return NULL;
  PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor");
  if (is_versioned && versioned->release) versioned->release(versioned);
  if (!is_versioned && legacy->release) legacy->release(legacy);
  return result;
}

static PyMethodDef functions[] = {
    {"to_capsule", to_capsule, METH_VARARGS, NULL},
    {"from_capsule", from_capsule, METH_O, NULL},
    {0},
};

bool dlpack_start(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

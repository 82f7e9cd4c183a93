/* The ndarray type and its instances' lives. An array is a layout over a cell. */
#include "array.h"

#include <stdlib.h>

PyTypeObject *array_type;
composition_list compositions;

/* While a benchmark runs, results that nobody read are kept, or their work would never be done. */
static PyObject *kept_cells;

bool is_array(PyObject *object) { return PyObject_TypeCheck(object, array_type); }

array *owner_of(array *self) { return self->owner ? self->owner : self; }

static array *allocate(PyTypeObject *type, int device, cw_dtype dtype, const cw_layout *layout) {
  array *self = (array *)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->device = device;
  self->dtype = dtype;
  self->layout = *layout;
  return self;
}

/* No processor maps these addresses, so foreign code that takes one for a pointer faults. */
static void own(array *self, cw_cell *cell, int64_t bytes) {
  static uint64_t used;
  self->cell = cell;
  self->cell_bytes = bytes;
  self->address = bytes ? UINT64_C(1) << 62 | (used & UINT64_MAX >> 3) : 0;
  used += ((uint64_t)bytes + 1023) / 512 * 512;
}

array *array_new(PyTypeObject *type, int device, cw_dtype dtype, const cw_layout *layout) {
  cw_device *opened = device_at(device);
  array *self = opened ? allocate(type, device, dtype, layout) : NULL;
  if (!self) return NULL;
  int64_t bytes = element_count(layout) * item_size(dtype);
  own(self, cw_cell_new(opened, (size_t)bytes), bytes);
  self->capture = capture_number();
  if (self->cell) return self;
  Py_DECREF(self);
  return raise_engine_error();
}

PyObject *array_of(PyTypeObject *type, int device, cw_value *value) {
  if (!value) return raise_engine_error();
  cw_layout elements = cw_layout_packed(cw_value_rank(value), cw_value_shape(value));
  cw_layout layout = elements;
  pack(&layout, cw_value_dtype(value), 'C');
  array *self = array_new(type, device, cw_value_dtype(value), &layout);
  cw_cell *cell = self ? cell_of(self, true) : NULL;
  if (cell && cw_cell_write(cell, &elements, value) == CW_OK) return (PyObject *)self;
  Py_XDECREF((PyObject *)self);
  return raise_engine_error();
}

PyObject *finalized(PyObject *result, PyObject *origin) {
  if (!result || Py_TYPE(result) == array_type) return result;
  PyObject *answer = PyObject_CallMethod(result, "__array_finalize__", "(O)", origin);
  if (!answer) Py_CLEAR(result);
  Py_XDECREF(answer);
  return result;
}

static array *share(array *self, PyTypeObject *type, cw_dtype dtype, const cw_layout *layout) {
  array *view = allocate(type, self->device, dtype, layout);
  if (!view) return NULL;
  view->owner = (array *)Py_NewRef((PyObject *)owner_of(self));
  view->cell = self->cell;
  view->cell_bytes = self->cell_bytes;
  return view;
}

PyObject *array_view(array *self, PyTypeObject *type, cw_dtype dtype, const cw_layout *layout) {
  return finalized((PyObject *)share(self, type, dtype, layout), (PyObject *)self);
}

static void release_kept(PyObject *capsule) {
  cw_cell_release(PyCapsule_GetPointer(capsule, NULL));
}

static void release_cell(array *self) {
  bool keeps = kept_cells && self->cell && !self->was_read && !PyErr_Occurred();
  PyObject *capsule = keeps ? PyCapsule_New(self->cell, NULL, release_kept) : NULL;
  if (!capsule) cw_cell_release(self->cell);
  if (keeps && (!capsule || PyList_Append(kept_cells, capsule) < 0)) PyErr_Clear();
  Py_XDECREF(capsule);
}

static void deallocate(PyObject *object) {
  array *self = (array *)object;
  PyTypeObject *type = Py_TYPE(object);
  if (self->weak_references) PyObject_ClearWeakRefs(object);
  if (!self->owner) release_cell(self);
  Py_XDECREF((PyObject *)self->owner);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
  Py_DECREF(type);
}

/* A result may be larger, since it may never be stored, but an array made to be filled may not. */
static bool check_size(PyObject *module, int device, int64_t bytes) {
  const cw_device *opened = device_at(device);
  if (!opened) return false;
  const cw_device_info *about = cw_device_describe(opened);
  if ((uint64_t)bytes <= about->largest_buffer_bytes) return true;
  PyObject *error = PyObject_GetAttrString(module, "OutOfMemoryError");
  if (error) {
    PyErr_Format(error, "an array of %lld bytes is past the largest buffer of %s, %llu bytes",
                 (long long)bytes, about->name, (unsigned long long)about->largest_buffer_bytes);
  }
  Py_XDECREF(error);
  return false;
}

static PyObject *construct_over(PyTypeObject *type, array *packed, PyObject *memory,
                                PyObject *strides) {
  PyObject *placed =
      PyObject_CallFunctionObjArgs(compositions.placed, packed, memory, strides, NULL);
  Py_DECREF(packed);
  if (!placed) return NULL;
  array *found = (array *)placed;
  PyObject *result = (PyObject *)share(found, type, found->dtype, &found->layout);
  Py_DECREF(placed);
  return result;
}

static PyObject *construct(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  static char *names[] = {"shape", "dtype", "memptr", "strides", "order", NULL};
  cw_layout layout = {0};
  cw_dtype dtype = CW_FLOAT64;
  PyObject *memory = Py_None;
  PyObject *strides = Py_None;
  char order = 'C';
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&|O&OOO&:ndarray", names, parse_shape,
                                   &layout, parse_dtype, &dtype, &memory, &strides, parse_order,
                                   &order) ||
      !fit_to_device(current_device(), &dtype)) {
    return NULL;
  }
  if (order != 'C' && order != 'F') {
    return PyErr_Format(PyExc_ValueError, "only 'C' or 'F' order is permitted");
  }
  pack(&layout, dtype, order);
  bool is_plain = memory == Py_None && strides == Py_None;
  if (is_plain && !check_size(PyType_GetModule(array_type), current_device(),
                              element_count(&layout) * item_size(dtype))) {
    return NULL;
  }
  array *self = array_new(is_plain ? type : array_type, current_device(), dtype, &layout);
  PyObject *result =
      is_plain || !self ? (PyObject *)self : construct_over(type, self, memory, strides);
  return finalized(result, Py_None);
}

static Py_ssize_t length(PyObject *object) {
  const array *self = (array *)object;
  if (self->layout.rank > 0) return self->layout.shape[0];
  PyErr_SetString(PyExc_TypeError, "len() of unsized object");
  return -1;
}

static PyObject *item_at(PyObject *object, Py_ssize_t position) {
  PyObject *index = PyLong_FromSsize_t(position);
  PyObject *item = index ? array_get_item(object, index) : NULL;
  Py_XDECREF(index);
  return item;
}

static PyObject *iterate(PyObject *object) {
  if (((array *)object)->layout.rank > 0) return PySeqIter_New(object);
  return PyErr_Format(PyExc_TypeError, "iteration over a 0-d array");
}

static PyObject *wrap(PyObject *Py_UNUSED(module), PyObject *arguments) {
  unsigned long long cell = 0;
  long long bytes = 0;
  int device = 0;
  cw_dtype dtype = CW_UINT8;
  cw_layout layout = {0};
  if (!PyArg_ParseTuple(arguments, "KiLO&O&", &cell, &device, &bytes, parse_dtype, &dtype,
                        parse_shape, &layout)) {
    return NULL;
  }
  pack(&layout, dtype, 'C');
  array *self = device_at(device) ? allocate(array_type, device, dtype, &layout) : NULL;
  if (self) own(self, (cw_cell *)(uintptr_t)cell, bytes); /* NOLINT(performance-no-int-to-ptr) */
  return (PyObject *)self;
}

static PyObject *keep_unread(PyObject *Py_UNUSED(module), PyObject *list) {
  PyObject *previous = kept_cells;
  kept_cells = PyList_Check(list) ? Py_NewRef(list) : NULL;
  return previous ? previous : Py_NewRef(Py_None);
}

static PyObject *bind_compositions(PyObject *Py_UNUSED(module), PyObject *arguments) {
  composition_list given;
  if (!PyArg_ParseTuple(arguments, "OOOO", &given.gather, &given.scatter, &given.assignable,
                        &given.placed)) {
    return NULL;
  }
  Py_INCREF(arguments); /* which holds them for good */
  compositions = given;
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"bind_compositions", bind_compositions, METH_VARARGS, NULL},
    {"wrap", wrap, METH_VARARGS, NULL},
    {"keep_unread", keep_unread, METH_O, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(array, weak_references), READONLY, NULL},
    {"ndim", T_INT, offsetof(array, layout.rank), READONLY, "The number of dimensions."},
    {"_device", T_INT, offsetof(array, device), READONLY, NULL},
    {"_offset", T_LONGLONG, offsetof(array, layout.offset), READONLY, NULL},
    {"_cell", T_ULONGLONG, offsetof(array, cell), READONLY, NULL},
    {"_cell_bytes", T_LONGLONG, offsetof(array, cell_bytes), READONLY, NULL},
    {0},
};

static bool add_methods(PyMethodDef *methods) {
  for (PyMethodDef *method = methods; method->ml_name; method++) {
    PyObject *bound = PyDescr_NewMethod(array_type, method);
    bool added =
        bound && PyObject_SetAttrString((PyObject *)array_type, method->ml_name, bound) == 0;
    Py_XDECREF(bound);
    if (!added) return false;
  }
  return true;
}

bool array_start(PyObject *module) {
  PyType_Slot slots[64] = {
      {Py_tp_doc, "ndarray(shape, dtype=float, memptr=None, strides=None, order='C')\n--\n\n"
                  "An array on an OpenCL device, with the interface of CuPy's."},
      {Py_tp_new, construct},
      {Py_tp_dealloc, deallocate},
      {Py_tp_members, members},
      {Py_tp_getset, array_properties},
      {Py_tp_iter, iterate},
      {Py_tp_hash, PyObject_HashNotImplemented},
      {Py_sq_length, length},
      {Py_sq_item, item_at},
      {Py_mp_subscript, array_get_item},
      {Py_mp_ass_subscript, array_set_item},
  };
  PyType_Slot *next = slots;
  while (next->slot) next++;
  for (const PyType_Slot *slot = operator_slots; slot->slot; slot++) *next++ = *slot;
  PyType_Spec specification = {"clearwing.array.ndarray", sizeof(array), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  array_type = (PyTypeObject *)PyType_FromModuleAndSpec(module, &specification, NULL);
  return array_type && add_methods(view_methods) && add_methods(transfer_methods) &&
         PyModule_AddType(module, array_type) == 0 && PyModule_AddFunctions(module, functions) == 0;
}

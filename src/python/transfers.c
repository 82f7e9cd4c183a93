/* The methods that copy an array: to another one, or to the host. */
#include "array.h"

char settled_order(const array *self, char order) {
  if (order != 'A' && order != 'K') return order;
  if (is_contiguous(&self->layout, self->dtype, 'C')) return 'C';
  if (is_contiguous(&self->layout, self->dtype, 'F')) return 'F';
  return order == 'A' ? 'C' : 'K';
}

static cw_layout layout_of_copy(const array *self, cw_dtype dtype, char order) {
  cw_layout layout = self->layout;
  pack(&layout, dtype, order);
  if (order != 'K') return layout;
  int axes[CW_MAX_RANK];
  axes_by_stride(&self->layout, axes);
  cw_layout sorted = permuted(&layout, axes);
  pack(&sorted, dtype, 'C');
  for (int i = 0; i < layout.rank; i++) layout.strides[axes[i]] = sorted.strides[i];
  return layout;
}

PyObject *array_copy(array *self, cw_dtype dtype, char order) {
  order = settled_order(self, order);
  cw_layout layout = layout_of_copy(self, dtype, order);
  array *result = array_new(Py_TYPE((PyObject *)self), self->device, dtype, &layout);
  if (!result) return NULL;
  size_t scope = cw_scope_open();
  bool is_new_value = dtype != self->dtype || !is_contiguous(&layout, dtype, 'C');
  if (!array_write(result, (is_new_value ? array_read : array_snapshot)(self))) Py_CLEAR(result);
  cw_scope_close(scope);
  return finalized((PyObject *)result, (PyObject *)self);
}

static PyObject *copy(array *self, PyObject *arguments, PyObject *keywords) {
  static char *names[] = {"order", NULL};
  char order = 'C';
  return PyArg_ParseTupleAndKeywords(arguments, keywords, "|O&:copy", names, parse_order, &order)
             ? array_copy(self, self->dtype, order)
             : NULL;
}

static PyObject *astype(array *self, PyObject *arguments, PyObject *keywords) {
  static char *names[] = {"dtype", "order", "casting", "subok", "copy", NULL};
  cw_dtype dtype = self->dtype;
  char order = 'K';
  casting_rule casting = CASTING_UNSAFE;
  PyObject *subclass = NULL;
  int must_copy = true;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&|O&O&Op:astype", names, parse_dtype,
                                   &dtype, parse_order, &order, parse_casting, &casting, &subclass,
                                   &must_copy) ||
      !fit_to_device(self->device, &dtype)) {
    return NULL;
  }
  if (!can_cast(self->dtype, dtype, casting)) {
    return PyErr_Format(PyExc_TypeError, "Cannot cast array data from %s to %s under that rule",
                        cw_dtype_name(self->dtype), cw_dtype_name(dtype));
  }
  bool suits = !must_copy && dtype == self->dtype &&
               (order == 'K' || is_contiguous(&self->layout, dtype, settled_order(self, order)));
  return suits ? Py_NewRef((PyObject *)self) : array_copy(self, dtype, order);
}

/* To row-major memory that the caller has sized. */
static PyObject *download(array *self, PyObject *address) {
  void *data = PyLong_AsVoidPtr(address);
  if (PyErr_Occurred() || !check_not_capturing("read an array on the host")) return NULL;
  size_t scope = cw_scope_open();
  cw_value *value = array_read(self);
  bool done = value && WAIT_FOR(cw_download(value, data));
  cw_scope_close(scope);
  return done ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef transfer_methods[] = {
    {"copy", METHOD(copy), METH_VARARGS | METH_KEYWORDS,
     "copy($self, order='C')\n--\n\nReturn a copy, on the same device."},
    {"astype", METHOD(astype), METH_VARARGS | METH_KEYWORDS,
     "astype($self, dtype, order='K', casting=None, subok=None, copy=True)\n--\n\n"
     "Return the elements converted to another dtype."},
    {"_download", METHOD(download), METH_O, NULL},
    {0},
};

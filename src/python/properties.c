/* What an array says of itself. */
#include "array.h"

#define GETTER(name, result)                                                                       \
  static PyObject *name(PyObject *object, void *Py_UNUSED(context)) {                              \
    array *self = (array *)object;                                                                 \
    return result;                                                                                 \
  }

static PyObject *reversed_axes(array *self) {
  int axes[CW_MAX_RANK];
  for (int axis = 0; axis < self->layout.rank; axis++) axes[axis] = self->layout.rank - 1 - axis;
  cw_layout layout = permuted(&self->layout, axes);
  return array_view(self, Py_TYPE((PyObject *)self), self->dtype, &layout);
}

GETTER(shape, tuple_of(self->layout.rank, self->layout.shape))
GETTER(strides, tuple_of(self->layout.rank, self->layout.strides))
GETTER(dtype, Py_XNewRef(dtype_object(self->dtype)))
GETTER(size, PyLong_FromLongLong(element_count(&self->layout)))
GETTER(itemsize, PyLong_FromLongLong(item_size(self->dtype)))
GETTER(nbytes, PyLong_FromLongLong(element_count(&self->layout) * item_size(self->dtype)))
GETTER(base, Py_NewRef(self->owner ? (PyObject *)self->owner : Py_None))
GETTER(address, PyLong_FromUnsignedLongLong(owner_of(self)->address))
GETTER(c_contiguous, PyBool_FromLong(is_contiguous(&self->layout, self->dtype, 'C')))
GETTER(f_contiguous, PyBool_FromLong(is_contiguous(&self->layout, self->dtype, 'F')))
GETTER(transposed, reversed_axes(self))

static int set_shape(PyObject *object, PyObject *value, void *Py_UNUSED(context)) {
  array *self = (array *)object;
  cw_layout wanted;
  if (!parse_integers(value ? value : Py_None, &wanted)) return -1;
  array *reshaped = (array *)array_reshaped(self, &wanted, 'C', Py_None);
  if (!reshaped) return -1;
  bool in_place = reshaped->cell == self->cell;
  if (in_place) {
    self->layout = reshaped->layout;
  } else {
    PyErr_SetString(PyExc_AttributeError,
                    "Incompatible shape for in-place modification; use reshape() to make a copy");
  }
  Py_DECREF(reshaped);
  return in_place ? 0 : -1;
}

PyGetSetDef array_properties[] = {
    {"shape", shape, set_shape, "The length of each axis.", NULL},
    {"strides", strides, NULL, "The bytes between neighbours along each axis.", NULL},
    {"dtype", dtype, NULL, "The type of the elements.", NULL},
    {"size", size, NULL, "The number of elements.", NULL},
    {"itemsize", itemsize, NULL, "The bytes of one element.", NULL},
    {"nbytes", nbytes, NULL, "The bytes of all the elements.", NULL},
    {"base", base, NULL, "The array that owns the memory, or None if this one does.", NULL},
    {"T", transposed, NULL, "A view with the axes reversed.", NULL},
    {"_address", address, NULL, NULL, NULL},
    {"_c_contiguous", c_contiguous, NULL, NULL, NULL},
    {"_f_contiguous", f_contiguous, NULL, NULL, NULL},
    {0},
};

/* A kernel in OpenCL C, launched on arrays. */
#include <string.h>

#include "array.h"

enum { MOST_ARGUMENTS = 256, MOST_BYTES = 1024 };

typedef struct {
  PyObject_HEAD cw_kernel *built;
  cw_kernel_info about;
} kernel;

typedef struct {
  cw_argument arguments[MOST_ARGUMENTS + 1];
  int64_t layouts[MOST_BYTES / 8 + 2 * CW_MAX_RANK];
  int count, layout_words;
} argument_list;

static PyObject *construct(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  int index = 0;
  const char *name = NULL;
  const char *source = NULL;
  if (!PyArg_ParseTuple(arguments, "iss:Kernel", &index, &name, &source)) return NULL;
  cw_device *device = device_at(index);
  kernel *self = device ? (kernel *)PyType_GenericAlloc(type, 0) : NULL;
  if (!self) return NULL;
  if (WAIT_FOR((self->built = cw_kernel_new(device, name, source)) ? CW_OK : cw_last_status())) {
    self->about = *cw_kernel_describe(self->built);
  } else {
    Py_CLEAR(self);
  }
  return (PyObject *)self;
}

static void deallocate(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  if (((kernel *)object)->built) cw_kernel_release(((kernel *)object)->built);
  PyObject_Free(object);
  Py_DECREF(type);
}

static int parse_sizes(PyObject *object, size_t *sizes) {
  cw_layout given;
  if (!parse_shape(object, &given)) return false;
  for (int axis = 0; axis < 3; axis++)
    sizes[axis] = axis < given.rank ? (size_t)given.shape[axis] : 1;
  if (given.rank > 3) PyErr_SetString(PyExc_ValueError, "a launch has at most three dimensions");
  return given.rank <= 3;
}

static void add_array(argument_list *list, array *given, char access) {
  cw_argument *argument = &list->arguments[list->count++];
  *argument = (cw_argument){.kind = CW_ARGUMENT_UPDATED};
  if (access == 'r' || access == 'R') argument->kind = CW_ARGUMENT_READ;
  if (access == 'w') argument->kind = CW_ARGUMENT_WRITTEN;
  if (!given) return;
  owner_of(given)->was_read = true;
  argument->dtype = given->dtype;
  argument->cell =
      element_count(&given->layout) ? cell_of(given, argument->kind != CW_ARGUMENT_READ) : NULL;
  argument->bytes = (size_t)given->layout.offset;
  size_t bytes = sizeof(int64_t) * (size_t)given->layout.rank;
  if ((access != 'R' && access != 'U') || bytes == 0) return;
  int64_t *layout = list->layouts + list->layout_words;
  memcpy(layout, given->layout.shape, bytes);
  memcpy(layout + given->layout.rank, given->layout.strides, bytes);
  list->layout_words += 2 * given->layout.rank;
  list->arguments[list->count++] =
      (cw_argument){.kind = CW_ARGUMENT_BYTES, .data = layout, .bytes = 2 * bytes};
}

static bool add_argument(argument_list *list, PyObject *given, char access) {
  if (list->count >= MOST_ARGUMENTS || list->layout_words > MOST_BYTES / 8) {
    PyErr_Format(PyExc_ValueError, "a kernel takes at most %d arguments, and %d bytes of them",
                 MOST_ARGUMENTS, MOST_BYTES);
  } else if (given == Py_None || is_array(given)) {
    add_array(list, given == Py_None ? NULL : (array *)given, access);
  } else if (PyBytes_Check(given)) {
    list->arguments[list->count++] = (cw_argument){.kind = CW_ARGUMENT_BYTES,
                                                   .data = PyBytes_AsString(given),
                                                   .bytes = (size_t)PyBytes_Size(given)};
  } else {
    list->arguments[list->count++] =
        (cw_argument){.kind = CW_ARGUMENT_LOCAL, .bytes = PyLong_AsSize_t(given)};
  }
  return !PyErr_Occurred();
}

/* An array or None fills a pointer and an offset, bytes go by value, and an int sizes local memory.
 * `access` has a letter each: r, w or u for cw_argument_kind; R and U add the shape and strides. */
static PyObject *launch(kernel *self, PyObject *arguments) {
  cw_range range;
  PyObject *sequence = NULL;
  const char *access = NULL;
  Py_ssize_t count = 0;
  if (!PyArg_ParseTuple(arguments, "O&O&Os#:launch", parse_sizes, range.groups, parse_sizes,
                        range.items, &sequence, &access, &count)) {
    return NULL;
  }
  PyObject *given = PySequence_Tuple(sequence);
  if (!given) return NULL;
  argument_list list;
  list.count = list.layout_words = 0;
  bool fine = PyTuple_Size(given) == count;
  if (!fine) PyErr_SetString(PyExc_ValueError, "give one letter of access for each argument");
  for (Py_ssize_t i = 0; fine && i < count; i++) {
    fine = add_argument(&list, PyTuple_GetItem(given, i), access[i]);
  }
  fine = fine && WAIT_FOR(cw_kernel_launch(self->built, &range, list.count, list.arguments));
  Py_DECREF(given);
  return fine ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef methods[] = {{"launch", METHOD(launch), METH_VARARGS, NULL}, {0}};

#define FIGURE(name)                                                                               \
  { #name, T_ULONGLONG, offsetof(kernel, about.name), READONLY, NULL }
static PyMemberDef members[] = {
    FIGURE(largest_group),        FIGURE(local_bytes),        FIGURE(private_bytes),
    FIGURE(device_largest_group), FIGURE(device_local_bytes), {0},
};

bool kernel_start(PyObject *module) {
  PyType_Slot slots[] = {{Py_tp_new, construct},
                         {Py_tp_dealloc, deallocate},
                         {Py_tp_methods, methods},
                         {Py_tp_members, members},
                         {0}};
  PyType_Spec specification = {"clearwing.array._core.Kernel", sizeof(kernel), 0,
                               Py_TPFLAGS_DEFAULT, slots};
  PyObject *type = PyType_FromSpec(&specification);
  bool added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
  Py_XDECREF(type);
  return added;
}

/* The ufunc type: its construction, and the arguments of a call. */
#include <stdlib.h>

#include "array.h"

PyTypeObject *ufunc_type;

static bool find_op(ufunc *self, PyObject *name) {
  while (self->op < CW_OP_COUNT && PyUnicode_CompareWithASCIIString(name, cw_op_name(self->op))) {
    self->op++;
  }
  if (cw_op_arity(self->op) == self->input_count && self->output_count == 1) return true;
  PyErr_Format(PyExc_ValueError, "no op %R takes %d operands", name, self->input_count);
  return false;
}

static PyObject *construct(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  static char *names[] = {"name", "loops", "function", "doc", NULL};
  PyObject *name = NULL;
  PyObject *function = NULL;
  PyObject *doc = Py_None;
  const char *loops = NULL;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "UsO|O:ufunc", names, &name, &loops,
                                   &function, &doc)) {
    return NULL;
  }
  ufunc *self = (ufunc *)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->name = Py_NewRef(name);
  self->doc = Py_NewRef(doc);
  self->function = PyUnicode_Check(function) ? NULL : Py_NewRef(function);
  if (!parse_loops(self, loops) || (!self->function && !find_op(self, function))) Py_CLEAR(self);
  return (PyObject *)self;
}

static void deallocate(PyObject *object) {
  ufunc *self = (ufunc *)object;
  PyTypeObject *type = Py_TYPE(object);
  Py_XDECREF(self->name);
  Py_XDECREF(self->doc);
  Py_XDECREF(self->function);
  free(self->loops);
  PyObject_Free(object);
  Py_DECREF(type);
}

static bool set_array(PyObject **place, PyObject *given, const char *role) {
  if (given == Py_None) return true;
  if (*place || !is_array(given)) {
    PyErr_Format(PyExc_TypeError, "'%s' must be an array on the device, given once, not %S", role,
                 Py_TYPE(given));
    return false;
  }
  *place = given;
  return true;
}

static bool set_outputs(const ufunc *self, PyObject *given, ufunc_options *options) {
  if (!PyTuple_Check(given) && (self->output_count == 1 || given == Py_None)) {
    return set_array(options->outputs, given, "out");
  }
  if (!PyTuple_Check(given) || PyTuple_Size(given) != self->output_count) {
    PyErr_Format(PyTuple_Check(given) ? PyExc_ValueError : PyExc_TypeError,
                 "'out' must be a tuple with exactly one entry per ufunc output");
    return false;
  }
  for (int i = 0; i < self->output_count; i++) {
    if (!set_array(&options->outputs[i], PyTuple_GetItem(given, i), "out")) return false;
  }
  return true;
}

static bool is_named(PyObject *key, const char *name) {
  return PyUnicode_CompareWithASCIIString(key, name) == 0;
}

static bool set_option(const ufunc *self, PyObject *key, PyObject *value, ufunc_options *options) {
  if (is_named(key, "out")) return set_outputs(self, value, options);
  if (is_named(key, "casting")) return parse_casting(value, &options->casting);
  if (is_named(key, "where") || is_named(key, "_where")) {
    return value == Py_True || set_array(&options->where, value, "where");
  }
  if (is_named(key, "dtype")) {
    options->dtype = value == Py_None ? NULL : value;
    return true;
  }
  PyErr_Format(PyExc_TypeError, "%S() got an unexpected keyword argument %R", self->name, key);
  return false;
}

/* Objects that stand for an array say so, as CuPy has them do. `held` keeps that array alive. */
static bool take_input(PyObject *given, operand *input, PyObject **held) {
  int is_known = classify(given, input);
  if (is_known == 0 && PyObject_HasAttrString(given, "__cupy_get_ndarray__")) {
    *held = PyObject_CallMethod(given, "__cupy_get_ndarray__", NULL);
    is_known = *held ? classify(*held, input) : -1;
  }
  if (is_known == 0) {
    PyErr_Format(PyExc_TypeError, "Unsupported type %S; put it on the device with asarray()",
                 Py_TYPE(given));
  }
  return is_known > 0;
}

static PyObject *call(PyObject *object, PyObject *arguments, PyObject *keywords) {
  ufunc *self = (ufunc *)object;
  int most = self->input_count + self->output_count;
  Py_ssize_t count = PyTuple_Size(arguments);
  if (count < self->input_count || count > most) {
    return PyErr_Format(PyExc_TypeError, "%S() takes from %d to %d positional arguments, not %zd",
                        self->name, self->input_count, most, count);
  }
  operand inputs[MOST_OPERANDS];
  PyObject *held[MOST_OPERANDS] = {0};
  ufunc_options options = {.casting = CASTING_SAME_KIND};
  bool fine = true;
  for (int i = 0; fine && i < count; i++) {
    PyObject *given = PyTuple_GetItem(arguments, i);
    fine = i < self->input_count ? take_input(given, &inputs[i], &held[i])
                                 : set_array(&options.outputs[i - self->input_count], given, "out");
  }
  PyObject *key = NULL;
  PyObject *value = NULL;
  for (Py_ssize_t at = 0; fine && keywords && PyDict_Next(keywords, &at, &key, &value);) {
    fine = set_option(self, key, value, &options);
  }
  PyObject *result = fine ? ufunc_apply(self, inputs, &options) : NULL;
  for (int i = 0; i < self->input_count; i++) Py_XDECREF(held[i]);
  return result;
}

static PyObject *list_loops(PyObject *object, void *Py_UNUSED(context)) {
  const ufunc *self = (ufunc *)object;
  PyObject *list = PyList_New(0);
  for (const loop *each = self->loops; list && each < self->loops + self->loop_count; each++) {
    if (each->is_refused) continue;
    char letters[MOST_OPERANDS + 2];
    Py_ssize_t length = 0;
    for (int i = 0; i < self->input_count + self->output_count; i++) {
      if (i == self->input_count) {
        letters[length++] = '-';
        letters[length++] = '>';
      }
      letters[length++] = letter_of(each->dtypes[i]);
    }
    PyObject *text = PyUnicode_FromStringAndSize(letters, length);
    if (!text || PyList_Append(list, text) < 0) Py_CLEAR(list);
    Py_XDECREF(text);
  }
  return list;
}

static PyObject *describe(PyObject *object) {
  return PyUnicode_FromFormat("<ufunc '%S'>", ((ufunc *)object)->name);
}

static PyMemberDef members[] = {
    {"__name__", T_OBJECT, offsetof(ufunc, name), READONLY, NULL},
    {"name", T_OBJECT, offsetof(ufunc, name), READONLY, NULL},
    {"__doc__", T_OBJECT, offsetof(ufunc, doc), READONLY, NULL},
    {"nin", T_INT, offsetof(ufunc, input_count), READONLY, "The number of inputs."},
    {"nout", T_INT, offsetof(ufunc, output_count), READONLY, "The number of outputs."},
    {0},
};

static PyGetSetDef properties[] = {
    {"types", list_loops, NULL, "The loops, as NumPy's type characters.", NULL},
    {0},
};

bool ufunc_start(PyObject *module) {
  PyType_Slot slots[] = {
      {Py_tp_new, construct},
      {Py_tp_dealloc, deallocate},
      {Py_tp_call, call},
      {Py_tp_repr, describe},
      {Py_tp_members, members},
      {Py_tp_getset, properties},
      {0},
  };
  PyType_Spec specification = {"clearwing.array.ufunc", sizeof(ufunc), 0, Py_TPFLAGS_DEFAULT,
                               slots};
  ufunc_type = (PyTypeObject *)PyType_FromSpec(&specification);
  return ufunc_type && PyModule_AddType(module, ufunc_type) == 0;
}

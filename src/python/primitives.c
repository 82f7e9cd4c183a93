/* The engine's primitives and the op layer on arrays, from which the package composes the rest.
 * Each gives a new row-major array, and leaves NumPy's rules on dtypes to its caller. */
#include <stdlib.h>
#include <string.h>

#include "array.h"

static PyObject *closing(size_t scope, int device, cw_value *value) {
  PyObject *result = array_of(array_type, device, value);
  cw_scope_close(scope);
  return result;
}

/* The word's position in a list that ends with NULL, or -1 with an exception. */
static int position_of(const char *word, const char *const *words) {
  for (int i = 0; words[i]; i++) {
    if (strcmp(word, words[i]) == 0) return i;
  }
  PyErr_Format(PyExc_ValueError, "'%s' is not known here", word);
  return -1;
}

/* ---- Functions of arrays, a row each ---- */

/* A letter of a row's format says what an argument is, and which of these it sets:
 *   v  an array: value                       i  an integer: number
 *   l  a list of arrays: values, number      p  a truth: number
 *   s  a string: text                        n  an integer or several: list.rank, list.shape
 *   a  None, an axis or axes of the array before it: number, with a bit for each
 *   r, m, b  the name of a reduction, a scatter mode or a border: number
 * Those after "|" may be left out, which means zero, or all the axes. */
typedef struct {
  cw_value *value, **values;
  int64_t number;
  const char *text;
  cw_layout list;
} argument;

/* Evaluates an op that may wait, such as one that has kernels of its own to compile. */
#define AWAITED(op)                                                                                \
  __extension__({                                                                                  \
    cw_value *awaited = NULL;                                                                      \
    (void)WAIT_FOR((awaited = (op)) ? CW_OK : cw_last_status());                                   \
    awaited;                                                                                       \
  })

#define PRIMITIVES(X)                                                                              \
  X(argsort, "v|p", cw_argsort(at[0].value, at[1].number))                                         \
  X(band_part, "vii", cw_band_part(at[0].value, at[1].number, at[2].number))                       \
  X(bin_totals, "vi|v", AWAITED(cw_bin_totals(at[0].value, at[1].number, at[2].value)))            \
  X(concatenate, "li", cw_concatenate(at[0].number, at[0].values, at[1].number))                   \
  X(cross, "vv", cw_cross(at[0].value, at[1].value))                                               \
  X(einsum, "sl", cw_einsum(at[0].text, at[1].number, at[1].values, CW_EINSUM_STRETCHES))          \
  X(extend, "viiib",                                                                               \
    cw_extend(at[0].value, at[1].number, at[2].number, at[3].number, at[4].number))                \
  X(fft, "vi|p", AWAITED(cw_fft(at[0].value, at[1].number, at[2].number)))                         \
  X(fft_of_real, "vi", AWAITED(cw_fft_of_real(at[0].value, at[1].number)))                         \
  X(fft_to_real, "vii", AWAITED(cw_fft_to_real(at[0].value, at[1].number, at[2].number)))          \
  X(gather, "vv|ii", cw_gather_batched(at[0].value, at[1].value, at[2].number, at[3].number))      \
  X(matmul, "vv", cw_matmul(at[0].value, at[1].value, false, false))                               \
  X(next_after, "vv", cw_next_after(at[0].value, at[1].value))                                     \
  X(pad, "vnnv", cw_pad(at[0].value, at[1].list.shape, at[2].list.shape, at[3].value))             \
  X(reduce, "rv|ap", cw_reduce(at[0].number, at[1].value, at[2].number, at[3].number))             \
  X(scan, "rvi", cw_scan(at[0].number, at[1].value, at[2].number))                                 \
  X(scatter, "mvvv", cw_scatter(at[0].number, at[1].value, at[2].value, at[3].value))              \
  X(search_sorted, "vvp", AWAITED(cw_search_sorted(at[0].value, at[1].value, at[2].number)))       \
  X(softmax, "va|i", cw_softmax(at[0].value, at[1].number, at[2].number))                          \
  X(softplus, "v", cw_activate(CW_ACTIVATION_SOFTPLUS, at[0].value, 0))                            \
  X(sort, "v|p", cw_sort(at[0].value, at[1].number))                                               \
  X(tile, "vn", cw_copy(cw_tile(at[0].value, at[1].list.shape)))

enum { MOST_ARGUMENTS = 8 };

static cw_value *read_array(PyObject *object, array **latest) {
  if (is_array(object)) return array_read(*latest = (array *)object);
  PyErr_Format(PyExc_TypeError, "an array on the device is needed, not %R", Py_TYPE(object));
  return NULL;
}

/* It leaves an exception if it fails. */
static void read_argument(char letter, PyObject *object, array **latest, argument *self) {
  static const char *const reductions[CW_REDUCTION_COUNT + 1] = {
      "sum", "prod", "max", "min", "mean", "var", "any", "all", "argmax", "argmin"};
  static const char *const modes[CW_SCATTER_MODE_COUNT + 1] = {"replace", "sum", "prod", "max",
                                                               "min"};
  static const char *const borders[] = {"edge", "wrap", "symmetric", "reflect", NULL};
  uint32_t axes = 0;
  switch (letter) {
  case 'v': self->value = read_array(object, latest); break;
  case 'i': self->number = PyNumber_AsSsize_t(object, PyExc_OverflowError); break;
  case 'p': self->number = PyObject_IsTrue(object); break;
  case 'n': parse_integers(object, &self->list); break;
  case 'a':
    if (*latest && parse_axes(object, (*latest)->layout.rank, &axes)) self->number = axes;
    break;
  case 'l':
    self->number = PyList_Size(object);
    self->values = calloc((size_t)self->number + 2, sizeof(cw_value *));
    if (!self->values) PyErr_NoMemory();
    for (int i = 0; self->values && i < self->number && !PyErr_Occurred(); i++)
      self->values[i] = read_array(PyList_GetItem(object, i), latest);
    break;
  default:
    self->text = PyUnicode_AsUTF8AndSize(object, NULL);
    if (self->text && letter != 's')
      self->number = position_of(self->text, letter == 'r'   ? reductions
                                             : letter == 'm' ? modes
                                                             : borders);
  }
}

static PyObject *call_row(const char *format, cw_value *(*op)(const argument *at),
                          PyObject *const *given, Py_ssize_t count) {
  size_t fewest = strcspn(format, "|"), most = strlen(format) - (format[fewest] == '|');
  if ((size_t)count < fewest || (size_t)count > most)
    return PyErr_Format(PyExc_TypeError, "%zu to %zu arguments are needed", fewest, most);
  argument at[MOST_ARGUMENTS];
  memset(at, 0, most * sizeof *at);
  array *latest = NULL;
  size_t scope = cw_scope_open();
  for (size_t i = 0; i < most && !PyErr_Occurred(); i++) {
    char letter = format[i + (i >= fewest)];
    if (i < (size_t)count || letter == 'a')
      read_argument(letter, i < (size_t)count ? given[i] : Py_None, &latest, &at[i]);
  }
  cw_value *value = PyErr_Occurred() ? NULL : op(at);
  for (size_t i = 0; i < most; i++) free(at[i].values);
  return closing(scope, latest ? latest->device : 0, value);
}

#define DEFINE(name, format, call)                                                                 \
  static cw_value *name##_of(const argument *at) { return call; }                                  \
  static PyObject *name(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {   \
    return call_row(format, name##_of, given, count);                                              \
  }
PRIMITIVES(DEFINE)

/* ---- The others ---- */

static PyObject *upload(PyObject *Py_UNUSED(module), PyObject *arguments) {
  unsigned long long address = 0;
  cw_dtype dtype = CW_BOOL;
  cw_layout layout;
  int index = current_device();
  if (!PyArg_ParseTuple(arguments, "KO&O&|i", &address, parse_dtype, &dtype, parse_shape, &layout,
                        &index)) {
    return NULL;
  }
  cw_device *device = device_at(index);
  if (!device) return NULL;
  size_t scope = cw_scope_open();
  const void *data = (const void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
  cw_value *value = NULL;
  WAIT_FOR((value = cw_upload(device, dtype, layout.rank, layout.shape, data)) ? CW_OK
                                                                               : cw_last_status());
  return closing(scope, index, value);
}

static PyObject *iota(PyObject *Py_UNUSED(module), PyObject *arguments) {
  long long count = 0;
  cw_dtype dtype = CW_INT64;
  if (!PyArg_ParseTuple(arguments, "L|O&", &count, parse_dtype, &dtype) ||
      !fit_to_device(current_device(), &dtype)) {
    return NULL;
  }
  cw_device *device = device_at(current_device());
  if (!device) return NULL;
  size_t scope = cw_scope_open();
  return closing(scope, current_device(), cw_iota(device, dtype, count));
}

/* Takes a routine's number, the options and the operands, and gives a list. */
static PyObject *linear_algebra(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int routine = 0;
  unsigned options = 0;
  array *given[3] = {0};
  if (!PyArg_ParseTuple(arguments, "iIO!|O!O!", &routine, &options, array_type, given, array_type,
                        given + 1, array_type, given + 2) ||
      !given[0])
    return NULL;
  int device = given[0]->device;
  size_t scope = cw_scope_open();
  cw_value *operands[3] = {0}, *results[3] = {0};
  for (int i = 0; i < 3 && given[i]; i++) operands[i] = array_read(given[i]);
  bool is_done = !PyErr_Occurred() && WAIT_FOR(cw_linear_algebra((cw_routine)routine, operands,
                                                                 options, results, answer_signals));
  PyObject *list = is_done ? PyList_New(0) : NULL;
  for (int i = 0; list && i < 3 && results[i]; i++) {
    PyObject *result = array_of(array_type, device, results[i]);
    if (!result || PyList_Append(list, result) < 0) Py_CLEAR(list);
    Py_XDECREF(result);
  }
  cw_scope_close(scope);
  return list;
}

/* Gives a view, or None. */
static PyObject *einsum_view(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *equation = NULL;
  array *x = NULL;
  if (!PyArg_ParseTuple(arguments, "sO!", &equation, array_type, &x)) return NULL;
  cw_layout layout = x->layout;
  if (!cw_einsum_view(equation, &layout)) Py_RETURN_NONE;
  return array_view(x, Py_TYPE((PyObject *)x), x->dtype, &layout);
}

static PyObject *unit_roots(PyObject *Py_UNUSED(module), PyObject *arguments) {
  long long count = 0, period = 0, first = 0, step = 1;
  cw_dtype dtype = CW_COMPLEX64;
  int index = current_device();
  if (!PyArg_ParseTuple(arguments, "LLO&|LL", &count, &period, parse_dtype, &dtype, &first,
                        &step) ||
      !fit_to_device(index, &dtype)) {
    return NULL;
  }
  cw_device *device = device_at(index);
  if (!device) return NULL;
  size_t scope = cw_scope_open();
  return closing(scope, index, AWAITED(cw_unit_roots(device, dtype, count, period, first, step)));
}

static PyObject *philox(PyObject *Py_UNUSED(module), PyObject *arguments) {
  static const char *const names[CW_DISTRIBUTION_COUNT + 1] = {"bits", "uniform", "normal"};
  const char *name = NULL;
  cw_dtype dtype = CW_FLOAT32;
  cw_layout layout;
  unsigned long long key = 0;
  PyObject *counter = NULL;
  if (!PyArg_ParseTuple(arguments, "sO&O&KO!", &name, parse_dtype, &dtype, parse_shape, &layout,
                        &key, &PyLong_Type, &counter) ||
      !fit_to_device(current_device(), &dtype)) {
    return NULL;
  }
  int distribution = position_of(name, names);
  cw_device *device = distribution < 0 ? NULL : device_at(current_device());
  PyObject *bytes = device ? PyObject_CallMethod(counter, "to_bytes", "is", 16, "little") : NULL;
  if (!bytes) return NULL;
  size_t scope = cw_scope_open();
  /* As scalars, the halves are arguments of the kernel, and nothing is uploaded. */
  const char *data = PyBytes_AsString(bytes);
  cw_value *halves[] = {cw_upload(device, CW_UINT64, 1, &(int64_t){1}, data),
                        cw_upload(device, CW_UINT64, 1, &(int64_t){1}, data + 8)};
  Py_DECREF(bytes);
  cw_value *both = cw_select(cw_iota(device, CW_INT32, 2), halves[1], halves[0]);
  return closing(scope, current_device(),
                 cw_random((cw_distribution)distribution, dtype, layout.rank, layout.shape,
                           cw_upload(device, CW_UINT64, 0, NULL, &key), both));
}

/* Takes an array of one uint32, and a tuple of bytes. */
static PyObject *require_none(PyObject *Py_UNUSED(module), PyObject *arguments) {
  array *code = NULL;
  PyObject *given = NULL;
  if (!PyArg_ParseTuple(arguments, "O!O!", array_type, &code, &PyTuple_Type, &given)) return NULL;
  int count = (int)PyTuple_Size(given);
  const char **messages = (const char **)calloc((size_t)count + 1, sizeof *messages);
  if (!messages) return PyErr_NoMemory();
  bool fine = true;
  for (int i = 0; fine && i < count; i++) {
    messages[i] = PyBytes_AsString(PyTuple_GetItem(given, i));
    fine = messages[i] != NULL;
  }
  size_t scope = cw_scope_open();
  cw_value *value = fine ? array_read(code) : NULL;
  fine = value && WAIT_FOR(cw_require_none(value, messages, count));
  cw_scope_close(scope);
  free((void *)messages);
  return fine ? Py_NewRef(Py_None) : NULL;
}

#define LIST(name, ...) {#name, METHOD(name), METH_FASTCALL, NULL},

static PyMethodDef functions[] = {
    {"upload", upload, METH_VARARGS, NULL},
    {"iota", iota, METH_VARARGS, NULL},
    {"einsum_view", einsum_view, METH_VARARGS, NULL},
    {"unit_roots", unit_roots, METH_VARARGS, NULL},
    {"linear_algebra", linear_algebra, METH_VARARGS, NULL},
    {"philox", philox, METH_VARARGS, NULL},
    {"require_none", require_none, METH_VARARGS, NULL},
    PRIMITIVES(LIST){0},
};

bool primitives_start(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

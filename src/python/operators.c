/* Python's operators on arrays. Each is a ufunc, which the package binds by name at import. */
#include "array.h"

/* The ufunc, and the slots' name. */
#define BINARY_OPERATORS(ROW)                                                                      \
  ROW(add, add)                                                                                    \
  ROW(subtract, subtract)                                                                          \
  ROW(multiply, multiply)                                                                          \
  ROW(true_divide, true_divide)                                                                    \
  ROW(floor_divide, floor_divide)                                                                  \
  ROW(remainder, remainder)                                                                        \
  ROW(left_shift, lshift)                                                                          \
  ROW(right_shift, rshift)                                                                         \
  ROW(bitwise_and, and)                                                                            \
  ROW(bitwise_or, or)                                                                              \
  ROW(bitwise_xor, xor)
#define UNARY_OPERATORS(ROW)                                                                       \
  ROW(negative, negative) ROW(positive, positive) ROW(absolute, absolute) ROW(invert, invert)
/* The comparisons are in the order of Py_LT to Py_GE. */
#define OPERATORS(ROW)                                                                             \
  ROW(less, )                                                                                      \
  ROW(less_equal, )                                                                                \
  ROW(equal, )                                                                                     \
  ROW(not_equal, )                                                                                 \
  ROW(greater, )                                                                                   \
  ROW(greater_equal, ) ROW(power, ) ROW(divmod, ) BINARY_OPERATORS(ROW) UNARY_OPERATORS(ROW)

typedef enum {
#define NUMBER(name, slot) OPERATOR_##name,
  OPERATORS(NUMBER)
#undef NUMBER
      OPERATOR_COUNT
} operator_number;

static ufunc *bound[OPERATOR_COUNT];

/* Anything but one of NumPy's arrays may know how to do the op itself. */
static PyObject *with_stranger(ufunc *function, PyObject *a, PyObject *b, PyObject *output) {
  PyObject *other = is_array(a) ? b : a;
  if (Py_TYPE(other) != (PyTypeObject *)numpy_array_type &&
      !PyObject_HasAttrString(other, "__cupy_get_ndarray__")) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  return PyObject_CallFunctionObjArgs((PyObject *)function, a, b, output, NULL);
}

static PyObject *operate(operator_number number, PyObject *a, PyObject *b, PyObject *output) {
  operand inputs[2];
  int is_known = classify(a, &inputs[0]);
  if (is_known > 0 && b) is_known = classify(b, &inputs[1]);
  if (is_known == 0 && b) return with_stranger(bound[number], a, b, output);
  if (is_known < 0) return NULL;
  return ufunc_apply(bound[number], inputs,
                     &(ufunc_options){.outputs = {output}, .casting = CASTING_SAME_KIND});
}

#define DEFINE_BINARY(name, slot)                                                                  \
  static PyObject *do_##name(PyObject *a, PyObject *b) {                                           \
    return operate(OPERATOR_##name, a, b, NULL);                                                   \
  }                                                                                                \
  static PyObject *name##_in_place(PyObject *a, PyObject *b) {                                     \
    return operate(OPERATOR_##name, a, b, a);                                                      \
  }
#define DEFINE_UNARY(name, slot)                                                                   \
  static PyObject *do_##name(PyObject *a) { return operate(OPERATOR_##name, a, NULL, NULL); }
BINARY_OPERATORS(DEFINE_BINARY)
UNARY_OPERATORS(DEFINE_UNARY)

static PyObject *power(PyObject *a, PyObject *b, PyObject *modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return operate(OPERATOR_power, a, b, NULL);
}

static PyObject *power_in_place(PyObject *a, PyObject *b, PyObject *modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return operate(OPERATOR_power, a, b, a);
}

static PyObject *divmod(PyObject *a, PyObject *b) { return operate(OPERATOR_divmod, a, b, NULL); }

static bool is_no_number(PyObject *object) {
  return PyUnicode_Check(object) || PyBytes_Check(object) || object == Py_None ||
         (PyType_GetSlot(Py_TYPE(object), Py_tp_richcompare) ==
              PyType_GetSlot(&PyBaseObject_Type, Py_tp_richcompare) &&
          !PyObject_HasAttrString(object, "__cupy_get_ndarray__"));
}

/* Left to Python, `==` with a list or None would compare identities, and give a single False. */
static PyObject *compare(PyObject *a, PyObject *b, int comparison) {
  if (PyList_Check(b) || PyTuple_Check(b)) {
    return PyObject_CallFunctionObjArgs((PyObject *)bound[comparison], a, b, NULL);
  }
  if ((comparison == Py_EQ || comparison == Py_NE) && is_no_number(b)) {
    const array *self = (array *)a;
    size_t scope = cw_scope_open();
    cw_value *answer = cw_scalar(device_at(self->device), CW_BOOL, comparison == Py_NE);
    PyObject *result = array_of(array_type, self->device,
                                cw_broadcast(answer, self->layout.rank, self->layout.shape));
    cw_scope_close(scope);
    return result;
  }
  return operate((operator_number)comparison, a, b, NULL);
}

PyType_Slot operator_slots[] = {
    {Py_tp_richcompare, compare},
    {Py_nb_power, power},
    {Py_nb_inplace_power, power_in_place},
    {Py_nb_divmod, divmod},
#define BINARY_SLOTS(name, slot) {Py_nb_##slot, do_##name}, {Py_nb_inplace_##slot, name##_in_place},
#define UNARY_SLOT(name, slot) {Py_nb_##slot, do_##name},
    BINARY_OPERATORS(BINARY_SLOTS) UNARY_OPERATORS(UNARY_SLOT){0},
};

static PyObject *bind_operators(PyObject *Py_UNUSED(module), PyObject *ufuncs) {
#define NAME(name, slot) #name,
  static const char *const names[] = {OPERATORS(NAME)};
  for (int i = 0; i < OPERATOR_COUNT; i++) {
    PyObject *found = PyDict_GetItemString(ufuncs, names[i]);
    if (!found || Py_TYPE(found) != ufunc_type) {
      return PyErr_Format(PyExc_KeyError, "there is no ufunc %s", names[i]);
    }
    bound[i] = (ufunc *)Py_NewRef(found);
  }
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"bind_operators", bind_operators, METH_O, NULL}, {0}};

bool operators_start(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

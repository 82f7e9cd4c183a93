/* Reads an op's arguments, and takes its results. */
#include "op.h"
/* Python's header goes first. */
#include <float.h>

void use_device(op_call *call, int index) {
  if (call->device) {
    REQUIRE(index == call->device_index);
  } else {
    call->device_index = index;
    REQUIRE(call->device = device_at(index));
  }
}

/* ---- Values ---- */

cw_value *value_of(op_call *call, const operand *self) {
  REQUIRE(self->kind == ON_DEVICE);
  use_device(call, self->device);
  return valid(call, tensor_read(self));
}

cw_value *input_in(op_call *call, int at, uint32_t dtypes) {
  cw_value *x = input(call, at);
  REQUIRE(holds(x, dtypes));
  return x;
}

cw_value *input_like(op_call *call, int at, cw_value *other) {
  return input_in(call, at, DTYPE(dtype_of(other)));
}

bool affirms(op_call *call, PyObject *answer) {
  REQUIRE(answer);
  return is_yes(answer);
}

cw_value *with_marks(op_call *call, const operand *self, cw_value *value) {
  if (DTYPE(self->dtype) & COMPLEXES &&
      affirms(call, PyObject_CallMethod(self->object, "is_conj", NULL)))
    value = conjugated(value);
  if (affirms(call, PyObject_CallMethod(self->object, "is_neg", NULL))) value = negative(value);
  return valid(call, value);
}

/* It goes through Python, since the device may lack the dtype that it has on the host. */
static cw_value *number_as(op_call *call, PyObject *number, cw_dtype dtype) {
  if (PyComplex_Check(number)) {
    double parts[] = {PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)};
    float narrow[] = {(float)parts[0], (float)parts[1]};
    if (!(DTYPE(dtype) & COMPLEXES)) return NULL;
    return cw_upload(call->device, dtype, 0, NULL, dtype == CW_COMPLEX64 ? (void *)narrow : parts);
  }
  if (PyLong_Check(number) && DTYPE(dtype) & INTEGERS) {
    uint64_t bits = PyLong_AsUnsignedLongLongMask(number);
    return cw_upload(call->device, dtype, 0, NULL, &bits);
  }
  return cw_scalar(call->device, dtype, PyFloat_AsDouble(number));
}

cw_value *converted(op_call *call, const operand *self, cw_dtype dtype) {
  if (self->kind == ON_DEVICE) {
    cw_value *x = value_of(call, self);
    return self->dtype == dtype ? x : valid(call, cast_in_order(x, dtype));
  }
  REQUIRE(call->device && (self->kind == NUMBER || (self->kind == ON_HOST && !self->layout.rank)));
  PyObject *number = self->kind == NUMBER ? Py_NewRef(self->object)
                                          : PyObject_CallMethod(self->object, "item", NULL);
  REQUIRE(number);
  cw_value *value = number_as(call, number, dtype);
  Py_DECREF(number);
  REQUIRE(value);
  return value;
}

cw_value *filler(op_call *call, int at, cw_dtype dtype) {
  const operand *self = &call->at[at];
  REQUIRE(self->layout.rank == 0 &&
          (!(DTYPE(self->dtype) & COMPLEXES) || DTYPE(dtype) & COMPLEXES));
  if (self->kind == NUMBER && self->dtype != CW_COMPLEX128 && dtype != CW_BOOL) {
    double number = real(call, at);
    if (DTYPE(dtype) & INTEGERS) {
      bool is_signed = DTYPE(dtype) & SIGNED_INTEGERS;
      double end = ldexp(1, 8 * (int)cw_dtype_size(dtype) - is_signed);
      REQUIRE(number >= (is_signed ? -end : 0) &&
              (number < end || (dtype == CW_INT64 && self->dtype == CW_INT64)));
    } else if (dtype != CW_FLOAT64 && dtype != CW_COMPLEX128 && isfinite(number)) {
      REQUIRE(fabs(number) <= (dtype == CW_FLOAT16 ? 65504 : FLT_MAX));
    }
  }
  return converted(call, self, dtype);
}

cw_value *uploaded(op_call *call, const operand *self) {
  order by = order_of_layout(&self->layout);
  REQUIRE(call->device && self->kind == ON_HOST &&
          (is_packed_in_order(&self->layout, &by) || count_of(&self->layout) == 0));
  cw_layout sorted = arranged_layout(&self->layout, &by);
  PyThreadState *thread = PyEval_SaveThread();
  cw_value *value = cw_upload(call->device, self->dtype, sorted.rank, sorted.shape, self->data);
  PyEval_RestoreThread(thread);
  return valid(call, restored(value, &by));
}

/* ---- Plain arguments ---- */

static int64_t integer_of(op_call *call, PyObject *object) {
  int overflow = 0;
  REQUIRE(PyLong_Check(object));
  int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
  REQUIRE(!overflow);
  return number;
}

int64_t integer(op_call *call, int at) { return integer_of(call, call->at[at].object); }

double real(op_call *call, int at) {
  REQUIRE(call->at[at].kind == NUMBER && call->at[at].dtype != CW_COMPLEX128);
  return PyFloat_AsDouble(call->at[at].object);
}

bool text_is(const op_call *call, int at, const char *text) {
  PyObject *object = call->at[at].object;
  return PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, text) == 0;
}

int64_t list_length(op_call *call, int at) {
  REQUIRE(PyList_Check(call->at[at].object));
  return PyList_Size(call->at[at].object);
}

operand list_item(op_call *call, int at, int64_t index) {
  operand item;
  operand_parse(PyList_GetItem(call->at[at].object, index), &item);
  return item;
}

integers list(op_call *call, int at) {
  if (call->at[at].kind == NUMBER) return SHAPE(integer(call, at));
  integers items = {0};
  int64_t count = given(call, at) ? list_length(call, at) : 0;
  REQUIRE(count <= LENGTH(items.at));
  for (; items.count < count; items.count++)
    items.at[items.count] = integer_of(call, PyList_GetItem(call->at[at].object, items.count));
  return items;
}

integers list_of(op_call *call, int at, int count) {
  integers items = list(call, at);
  REQUIRE(items.count == count || items.count == 1);
  while (items.count < count) items.at[items.count++] = items.at[0];
  return items;
}

int wrapped(op_call *call, int64_t axis, int rank) {
  if (rank == 0) rank = 1;
  REQUIRE(axis >= -rank && axis < rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

uint32_t axes_at(op_call *call, int at, cw_value *x) {
  integers listed = list(call, at);
  uint32_t axes = 0;
  for (int i = 0; i < listed.count; i++) {
    uint32_t bit = 1U << wrapped(call, listed.at[i], cw_value_rank(x));
    REQUIRE(!(axes & bit));
    axes |= bit;
  }
  return cw_value_rank(x) ? axes : 0;
}

static int place_in(op_call *call, PyObject *tuple, PyObject *object) {
  for (int i = 0; i < PyTuple_Size(tuple); i++)
    if (PyTuple_GetItem(tuple, i) == object) return i;
  decline(call);
}

cw_dtype default_dtype(op_call *call) {
  PyObject *dtype = PyObject_CallNoArgs(torch.default_dtype);
  Py_XDECREF(dtype); /* which lives for good */
  return (cw_dtype)place_in(call, torch.dtypes, dtype);
}

cw_dtype dtype_or(op_call *call, int at, cw_dtype otherwise) {
  if (call->at[at].kind == OTHER)
    return (cw_dtype)place_in(call, torch.dtypes, call->at[at].object);
  if (call->out_dtype != CW_DTYPE_COUNT) return call->out_dtype;
  return otherwise == CW_DTYPE_COUNT ? default_dtype(call) : otherwise;
}

cw_dtype options_at(op_call *call, int first, cw_dtype otherwise) {
  REQUIRE(!given(call, first + 1) || call->at[first + 1].object == torch.strided);
  REQUIRE(!flag(call, first + 3));
  if (given(call, first + 2)) {
    PyObject *index = PyDict_GetItem(torch.devices, call->at[first + 2].object);
    REQUIRE(index);
    use_device(call, index == Py_None ? current_device() : (int)PyLong_AsLong(index));
  }
  REQUIRE(call->device);
  return dtype_or(call, first, otherwise);
}

order format_at(op_call *call, int at, int rank, const operand *like) {
  memory_format format = call->at[at].kind == OTHER
                             ? (memory_format)place_in(call, torch.formats, call->at[at].object)
                         : like ? PRESERVED
                                : CONTIGUOUS;
  if (format == CONTIGUOUS) return plain_order(rank);
  if (format == PRESERVED && like) return order_of_layout(&like->layout);
  REQUIRE(rank == (format == CHANNELS_LAST ? 4 : format == CHANNELS_LAST_3D ? 5 : -1));
  return channels_last(rank);
}

order format_of(const operand *self) {
  const cw_layout *layout = &self->layout;
  bool is_last = (layout->rank == 4 || layout->rank == 5) && layout->shape[1] > 1 &&
                 layout->strides[1] > 0 && layout->strides[0] >= layout->strides[2];
  for (int axis = 2; is_last && axis < layout->rank; axis++) {
    int inner = axis + 1 < layout->rank ? axis + 1 : 1;
    is_last = layout->strides[axis] >= layout->strides[inner] * layout->shape[inner];
  }
  return is_last ? channels_last(layout->rank) : plain_order(layout->rank);
}

/* ---- Results ---- */

void give_strided(op_call *call, cw_value *value, order strides) {
  valid(call, value);
  call->results[call->result_count++] = (op_result){value, strides, NULL, -1};
}

void give_object(op_call *call, PyObject *object) {
  REQUIRE(object);
  call->results[call->result_count++] = (op_result){.object = object, .stored = -1};
}

void store(op_call *call, int at, cw_value *value) {
  valid(call, value);
  call->results[call->result_count++] = (op_result){.value = value, .stored = at};
}

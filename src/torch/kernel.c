/* The Kernel type: one overload of an op, bound to its row. Calling it sorts the arguments, runs
 * the row's function, and puts the results where the overload wants them. */
#include "op.h"

typedef struct {
  PyObject_HEAD const op_row *row;
  /* The schema's names and defaults, and what takes the calls that the row declines. */
  PyObject *names, *defaults, *slow;
  /* Numbers of the schema's arguments: one for each of the row's, or -1; and those for results. */
  const signed char *places, *outputs;
  Py_ssize_t place_count, output_count;
  int argument_count, return_count;
  int is_for_each, is_in_place;
} kernel;

typedef enum { DONE, DECLINED, RAISED } outcome;

_Noreturn void decline(op_call *call) { longjmp(call->exit, 1); }

cw_value *valid(op_call *call, cw_value *value) {
  if (value) return value;
  cw_status status = cw_last_status();
  if (status != CW_OK && status != CW_ERROR_ARGUMENT && status != CW_ERROR_UNSUPPORTED)
    raise_engine_error();
  decline(call);
}

void require_below(op_call *call, cw_value *numbers, int64_t bound, const char *message) {
  if (cw_require_below(valid(call, numbers), bound, message) != CW_OK) valid(call, NULL);
}

static bool has_shape(const cw_layout *layout, cw_value *value) {
  return layout->rank == cw_value_rank(value) &&
         !memcmp(layout->shape, cw_value_shape(value), sizeof(int64_t) * (size_t)layout->rank);
}

/* An expanded tensor takes only what repeats as it does. */
static cw_value *without_repeats(op_call *call, operand *target, cw_value *value) {
  for (int axis = 0; target->held && axis < target->layout.rank; axis++) {
    if (target->layout.shape[axis] < 2 || target->layout.strides[axis] != 0) continue;
    cw_origin origin;
    cw_value_origin(value, &origin);
    REQUIRE(origin.layout.strides[axis] == 0 && !call->may_cast && !(call->row->traits & IS_APART));
    value = valid(call, sliced(value, axis, 0, target->layout.shape[axis] = 1));
  }
  return value;
}

static void resize(op_call *call, operand *target, cw_value *value) {
  PyObject *shape = PyTuple_New(cw_value_rank(value));
  for (int axis = 0; shape && axis < cw_value_rank(value); axis++)
    PyTuple_SetItem(shape, axis, PyLong_FromLongLong(cw_value_shape(value)[axis]));
  PyObject *answer = PyObject_CallFunction(torch.resize_output, "ON", target->object, shape);
  REQUIRE(answer);
  Py_DECREF(answer);
  operand_parse(target->object, target);
}

/* The value as the tensor will hold it. */
static cw_value *fitted(op_call *call, operand *target, cw_value *value, bool may_resize) {
  REQUIRE(target->kind == ON_DEVICE);
  use_device(call, target->device);
  if (dtype_of(value) != target->dtype) {
    REQUIRE(call->may_cast && can_cast(dtype_of(value), target->dtype));
    value = valid(call, cast_in_order(value, target->dtype));
  }
  if (!has_shape(&target->layout, value)) {
    REQUIRE(may_resize);
    for (int axis = 0; target->held && axis < target->layout.rank; axis++)
      REQUIRE(target->layout.shape[axis] < 2 || target->layout.strides[axis] != 0);
    resize(call, target, value);
  }
  return without_repeats(call, target, value);
}

static PyObject *new_tensor(const op_call *call, const op_result *made) {
  cw_layout layout = cw_layout_packed(cw_value_rank(made->value), cw_value_shape(made->value));
  pack_in_order(&layout, &made->strides);
  return tensor_new(call->device_index, dtype_of(made->value), &layout, made->value);
}

/* As PyTorch does, it sees an overlap only of tensors that have no gaps. Single values are
 * let through, since some of its kernels read those first. */
static void require_apart(op_call *call, const operand *target, const operand *other) {
  if (!target->held || other->held != target->held || other->layout.rank == 0) return;
  const cw_layout *a = &target->layout, *b = &other->layout;
  order own = order_of_layout(a), others = order_of_layout(b);
  bool is_same = a->offset == b->offset && count_of(a) == count_of(b);
  if ((is_same && !(call->row->traits & IS_APART)) || target->dtype != other->dtype ||
      !is_packed_in_order(a, &own) || !is_packed_in_order(b, &others) ||
      a->offset >= b->offset + count_of(b) || b->offset >= a->offset + count_of(a)) {
    return;
  }
  PyErr_SetString(PyExc_RuntimeError,
                  "unsupported operation: some elements of the input tensor and the written-to "
                  "tensor refer to a single memory location. Clone the input first.");
  decline(call);
}

static void require_all_apart(const kernel *self, op_call *call, const operand *target) {
  bool is_strict = call->row->traits & IS_APART;
  for (int i = self->is_in_place; (is_strict || call->may_cast) && i < self->place_count; i++) {
    require_apart(call, target, &call->at[i]);
    int64_t count = is_strict && PyList_Check(call->at[i].object) ? list_length(call, i) : 0;
    for (int64_t index = 0; index < count; index++) {
      operand item = list_item(call, i, index);
      require_apart(call, target, &item);
    }
  }
}

/* Leaves each result's object in it. Everything that can decline comes before the first write. */
static void deliver(const kernel *self, op_call *call, PyObject *const *arguments) {
  operand outputs[MOST_RESULTS], *targets[MOST_RESULTS] = {0};
  int missing = self->return_count;
  for (int i = 0, next = 0; i < call->result_count; i++) {
    op_result *made = &call->results[i];
    missing -= made->stored < 0;
    if (made->stored >= 0) {
      targets[i] = &call->at[made->stored];
    } else if (next < self->output_count && made->value) {
      targets[i] = &outputs[i];
      operand_parse(arguments[self->outputs[next]], targets[i]);
      for (int other = 0; other < i && targets[i]->held; other++)
        REQUIRE(!targets[other] || targets[other]->data != targets[i]->data);
      made->object = Py_NewRef(arguments[self->outputs[next++]]);
    } else if (made->value) {
      REQUIRE(made->object = new_tensor(call, made));
    }
    if (!targets[i]) continue;
    made->value = fitted(call, targets[i], made->value, made->stored < 0 && !self->is_in_place);
    if (made->stored < 0) require_all_apart(self, call, targets[i]);
  }
  REQUIRE(missing <= 0);
  for (int i = 0; i < call->result_count; i++) {
    if (!targets[i]) continue;
    if (fills_storage(targets[i])) step_note_write(targets[i], call->row->traits & IS_STATE);
    if (tensor_write(targets[i], call->results[i].value) == CW_OK) continue;
    raise_engine_error();
    decline(call);
  }
}

static void take_arguments(const kernel *self, op_call *call, PyObject *const *arguments) {
  const storage *weights = NULL;
  for (int i = 0; i < self->place_count; i++) {
    operand *one = &call->at[i];
    operand_parse(self->places[i] < 0 ? Py_None : arguments[self->places[i]], one);
    if (one->kind != ON_DEVICE) continue;
    use_device(call, one->device);
    if (one->layout.rank > 1 && DTYPE(one->dtype) & FLOATS) weights = one->held;
  }
  call->out_dtype = CW_DTYPE_COUNT;
  if (!self->is_in_place && self->output_count > 0) {
    operand output;
    operand_parse(arguments[self->outputs[0]], &output);
    REQUIRE(output.kind == ON_DEVICE);
    use_device(call, output.device);
    call->out_dtype = output.dtype;
  }
  step_note_op();
  if (call->row->traits & IS_LAYER && call->device)
    REQUIRE(step_note_layer(call->device_index, call->row, weights));
}

static PyObject *returned(const kernel *self, const op_call *call) {
  PyObject *all = self->return_count > 1 ? PyTuple_New(self->return_count) : NULL;
  for (int i = 0, next = 0; i < call->result_count && next < self->return_count; i++) {
    if (call->results[i].stored >= 0) continue;
    if (self->return_count == 1) return Py_NewRef(call->results[i].object);
    if (all) PyTuple_SetItem(all, next++, Py_NewRef(call->results[i].object));
  }
  return self->return_count > 1 ? all : Py_NewRef(Py_None);
}

static outcome attempt(const kernel *self, op_call *call, PyObject *const *arguments) {
  if (setjmp(call->exit)) return PyErr_Occurred() ? RAISED : DECLINED;
  take_arguments(self, call, arguments);
  self->row->function(call);
  deliver(self, call, arguments);
  return DONE;
}

static outcome run(const kernel *self, PyObject *const *arguments, PyObject **answer) {
  op_call call; /* most of which is never touched */
  call.row = self->row;
  call.device = NULL;
  call.result_count = 0;
  call.may_cast = false;
  call.scratch = NULL;
  size_t scope = cw_scope_open();
  outcome ended = attempt(self, &call, arguments);
  cw_scope_close(scope);
  *answer = ended == DONE ? returned(self, &call) : NULL;
  for (int i = 0; i < call.result_count; i++) Py_XDECREF(call.results[i].object);
  free(call.scratch);
  return ended;
}

/* ---- Lists of tensors ---- */

/* Gives the slow path every argument by name, and with `index` just that item of each list. */
static PyObject *run_slowly(const kernel *self, PyObject *const *arguments, Py_ssize_t index) {
  PyObject *named = PyDict_New();
  for (int i = 0; named && i < self->argument_count; i++) {
    PyObject *one = index >= 0 && PyList_Check(arguments[i])
                        ? PyList_GetSlice(arguments[i], index, index + 1)
                        : Py_NewRef(arguments[i]);
    if (!one || PyDict_SetItem(named, PyTuple_GetItem(self->names, i), one) < 0) Py_CLEAR(named);
    Py_XDECREF(one);
  }
  PyObject *answer = named ? PyObject_CallFunctionObjArgs(self->slow, named, NULL) : NULL;
  Py_XDECREF(named);
  return answer;
}

static PyObject *run_item(const kernel *self, PyObject *const *arguments, Py_ssize_t index) {
  PyObject *items[MOST_ARGUMENTS], *answer = NULL;
  for (int i = 0; i < self->argument_count; i++) {
    items[i] = !PyList_Check(arguments[i]) ? arguments[i]
               : PyList_Size(arguments[i]) ? PyList_GetItem(arguments[i], index)
                                           : Py_None;
  }
  if (run(self, items, &answer) != DECLINED) return answer;
  PyObject *one = run_slowly(self, arguments, index);
  if (!one || self->return_count == 0) return one;
  answer = PySequence_GetItem(one, 0);
  Py_DECREF(one);
  return answer;
}

/* Only an optimiser's list may be empty. */
static PyObject *run_for_each(const kernel *self, PyObject *const *arguments) {
  Py_ssize_t count = 0;
  for (int i = 0; i < self->argument_count; i++) {
    Py_ssize_t own = PyList_Check(arguments[i]) ? PyList_Size(arguments[i]) : -1;
    if (own < 0 || (own == 0 && self->row->traits & FOR_EACH)) continue;
    if (own == 0 || (count && own != count)) return run_slowly(self, arguments, -1);
    count = own;
  }
  PyObject *answers = PyList_New(count);
  for (Py_ssize_t index = 0; answers && index < count; index++) {
    PyObject *answer = run_item(self, arguments, index);
    if (!answer || PyList_SetItem(answers, index, answer) < 0) Py_CLEAR(answers);
  }
  if (!answers || self->return_count > 0) return answers;
  Py_DECREF(answers);
  Py_RETURN_NONE;
}

/* ---- The type ---- */

static PyObject *call_kernel(PyObject *object, PyObject *positional, PyObject *keywords) {
  const kernel *self = (kernel *)object;
  PyObject *arguments[MOST_ARGUMENTS], *answer = NULL;
  Py_ssize_t count = PyTuple_Size(positional);
  bool has_keywords = keywords && PyDict_Size(keywords) > 0;
  for (int i = 0; i < self->argument_count; i++) {
    arguments[i] = i < count      ? PyTuple_GetItem(positional, i)
                   : has_keywords ? PyDict_GetItem(keywords, PyTuple_GetItem(self->names, i))
                                  : NULL;
    if (!arguments[i]) arguments[i] = PyTuple_GetItem(self->defaults, i);
  }
  if (self->is_for_each) return run_for_each(self, arguments);
  return run(self, arguments, &answer) == DECLINED ? run_slowly(self, arguments, -1) : answer;
}

static PyObject *make_kernel(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(named)) {
  kernel *self = (kernel *)PyType_GenericAlloc(type, 0);
  PyObject *row = NULL;
  if (!self) return NULL;
  if (!PyArg_ParseTuple(arguments, "OO!O!Oy#y#ipp", &row, &PyTuple_Type, &self->names,
                        &PyTuple_Type, &self->defaults, &self->slow, &self->places,
                        &self->place_count, &self->outputs, &self->output_count,
                        &self->return_count, &self->is_for_each, &self->is_in_place) ||
      !(self->row = PyCapsule_GetPointer(row, NULL))) {
    Py_DECREF((PyObject *)self);
    return NULL;
  }
  self->argument_count = (int)PyTuple_Size(self->names);
  Py_INCREF(arguments); /* which holds them, as PyTorch does its kernels, for good */
  return (PyObject *)self;
}

static PyObject *list_rows(void) {
  static const op_row *const topics[] = {
#define TOPIC(name) name##_ops,
#include "ops/topics.def"
#undef TOPIC
  };
  PyObject *rows = PyList_New(0);
  for (int topic = 0; topic < LENGTH(topics); topic++) {
    for (const op_row *row = topics[topic]; rows && row->names; row++) {
      PyObject *one =
          Py_BuildValue("Nssii", PyCapsule_New((void *)row, NULL, NULL), row->names, row->arguments,
                        !!(row->traits & HAS_FOREACH), !!(row->traits & FOR_EACH));
      if (!one || PyList_Append(rows, one) < 0) Py_CLEAR(rows);
      Py_XDECREF(one);
    }
  }
  return rows;
}

bool kernels_start(PyObject *module) {
  PyType_Slot slots[] = {{Py_tp_new, make_kernel}, {Py_tp_call, call_kernel}, {0}};
  PyObject *type = PyType_FromSpec(
      &(PyType_Spec){"clearwing.torch._core.Kernel", sizeof(kernel), 0, Py_TPFLAGS_DEFAULT, slots});
  PyObject *rows = type ? list_rows() : NULL;
  bool started = rows && PyModule_AddObjectRef(module, "Kernel", type) == 0 &&
                 PyModule_AddObjectRef(module, "ROWS", rows) == 0;
  Py_XDECREF(type);
  Py_XDECREF(rows);
  return started;
}

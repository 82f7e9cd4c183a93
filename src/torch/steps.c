/* Finds the steps of an eager program, so that each is one plan, and is launched even if nothing
 * reads it. A step ends with its optimiser's update, or else where the next forward pass begins.
 *
 * What is overwritten after a backward pass is a variable: it changes in place, and only if the
 * whole step succeeds. */
#include "backend.h"

/* The ops that make a pass with no backward pass worth a plan. If autograd is recording, one may be
 * yet to come. */
enum { FEWEST_OPS = 128, FEWEST_RECORDED_OPS = 16384 };

/* A tensor that was overwritten; or, with no storage, a value that is only kept. */
typedef struct change {
  struct change *next;
  operand target;
  cw_value *value; /* what it held, and during a plan its version */
  order by;
} change;

static struct {
  change *changes;
  int until_pruning; /* changes */
  const void *first_op;
  const storage *first_weights;
} steps[MOST_DEVICES];

static int backward_passes; /* that are running */
static bool is_updating;
static int64_t op_count;

static void release_change(change *self) {
  if (self->target.held) {
    self->target.held->is_changed = false;
    storage_release(self->target.held);
  }
  cw_release(self->value);
  free(self);
}

/* Drops the changes of tensors that are gone, which would otherwise keep them. */
static void prune(int device) {
  steps[device].until_pruning = 4;
  for (change **link = &steps[device].changes, *one; (one = *link);) {
    if (one->target.held && one->target.held->references == 1) {
      *link = one->next;
      release_change(one);
    } else {
      link = &one->next;
      steps[device].until_pruning++;
    }
  }
}

static void add_change(int device, const operand *target, cw_value *value) {
  if (--steps[device].until_pruning < 0) prune(device);
  change *added = value ? malloc(sizeof *added) : NULL;
  if (!added) return;
  *added = (change){.next = steps[device].changes, .target = *target, .value = cw_retain(value)};
  steps[device].changes = added;
  if (!target->held) return;
  target->held->references++;
  target->held->is_changed = true;
}

void step_keep(int device, cw_value *value) { add_change(device, &(operand){0}, value); }

void step_note_write(const operand *target, bool is_state) {
  if (target->held->is_changed || !(is_state || (is_updating && !backward_passes))) return;
  cw_value *value = tensor_read(target);
  if (!value) return;
  cw_origin origin;
  cw_value_origin(value, &origin);
  if (!origin.is_pending || is_state ||
      is_yes(PyObject_GetAttrString(target->object, "requires_grad")))
    add_change(target->device, target, value);
}

/* Takes the device's changes, as versions of their variables. */
static change *take_versions(int device) {
  prune(device);
  change *taken = steps[device].changes;
  steps[device].changes = NULL;
  steps[device].until_pruning = 0;
  for (change *one = taken; one; one = one->next) {
    if (!one->target.held) continue;
    size_t scope = cw_scope_open();
    cw_value *next = tensor_read(&one->target), *previous = one->value;
    one->by = order_of(next);
    one->value =
        cw_retain(cw_variable_version(arranged(previous, &one->by), arranged(next, &one->by)));
    cw_release(previous);
    cw_scope_close(scope);
  }
  return taken;
}

/* After a failure, a version is what its variable was before the step. */
static void settle(change *taken, bool has_failed) {
  for (change *one; (one = taken);) {
    taken = one->next;
    size_t scope = cw_scope_open();
    if (has_failed && one->target.held && one->value)
      (void)tensor_write(&one->target, restored(one->value, &one->by));
    cw_scope_close(scope);
    release_change(one);
  }
}

/* With a value it downloads that, and with none it flushes. */
static bool launch(int device, cw_value *value, void *data) {
  cw_device *opened = device_at(device);
  if (!opened) return false;
  change *taken = take_versions(device);
  steps[device].first_op = NULL;
  is_updating = false;
  op_count = 0;
  bool is_done = WAIT_FOR(value ? cw_download(value, data) : cw_flush(opened));
  settle(taken, !is_done);
  return is_done;
}

bool step_download(int device, cw_value *value, void *data) {
  cw_origin origin;
  cw_value_origin(value, &origin);
  return origin.is_pending ? launch(device, value, data) : WAIT_FOR(cw_download(value, data));
}

void step_note_op(void) { op_count++; }

bool step_note_layer(int device, const void *op, const storage *weights) {
  if (backward_passes) return true;
  bool starts_again =
      steps[device].first_op == op && steps[device].first_weights == weights &&
      op_count >=
          (is_yes(PyObject_CallNoArgs(torch.is_grad_enabled)) ? FEWEST_RECORDED_OPS : FEWEST_OPS);
  if ((is_updating || starts_again) && !launch(device, NULL, NULL)) return false;
  if (!steps[device].first_op) {
    steps[device].first_op = op;
    steps[device].first_weights = weights;
  }
  return true;
}

static PyObject *begin_update(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  is_updating = true;
  Py_RETURN_NONE;
}

/* Calls a function, which is a backward pass. In Python, a signal could upset the count. */
static PyObject *run_backward(PyObject *Py_UNUSED(module), PyObject *function) {
  backward_passes++;
  PyObject *result = PyObject_CallNoArgs(function);
  backward_passes--;
  is_updating = true;
  return result;
}

static PyObject *end_step(PyObject *Py_UNUSED(module), PyObject *index) {
  int device = 0;
  return PyArg_Parse(index, "i", &device) && launch(device, NULL, NULL) ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef functions[] = {
    {"run_backward", run_backward, METH_O, NULL},
    {"begin_update", begin_update, METH_NOARGS, NULL},
    {"end_step", end_step, METH_O, NULL},
    {0},
};

bool steps_start(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

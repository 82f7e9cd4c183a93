/* Captures a thread's array ops as a prepared step, for cupy.cuda.Graph.
 *
 * While it lasts, each array that is touched has a shadow: a cell of the step's, which the ops use
 * in place of the array's own. An older array's shadow starts as an input of the step. */
#include <stdlib.h>

#include "array.h"

typedef struct {
  array *owner; /* a reference */
  cw_cell *shadow;
  int input; /* or -1, for an array that was made in the capture */
  bool is_written;
} touched;

typedef struct {
  cw_step *step;
  int device;
  uint64_t number;
  PyObject *places; /* of each owner in `arrays`, by its address */
  touched *arrays;
  size_t count, capacity;
  cw_cell **inputs, **outputs;
  int input_count;
} capture;

static _Thread_local capture *current;

uint64_t capture_number(void) { return current ? current->number : 0; }

static void release(capture *self) {
  for (size_t i = 0; i < self->count; i++) {
    cw_cell_release(self->arrays[i].shadow);
    Py_XDECREF((PyObject *)self->arrays[i].owner);
  }
  cw_step_release(self->step);
  Py_XDECREF(self->places);
  free(self->arrays);
  free((void *)self->inputs);
  free(self);
}

/* A whole cell as a vector. */
static cw_dtype whole(const array *owner, cw_layout *layout) {
  cw_dtype dtype = owner->cell_bytes % item_size(owner->dtype) ? CW_UINT8 : owner->dtype;
  *layout = cw_layout_packed(1, &(int64_t){owner->cell_bytes / item_size(dtype)});
  return dtype;
}

static bool start_as_input(touched *one) {
  cw_layout layout;
  cw_dtype dtype = whole(one->owner, &layout);
  size_t scope = cw_scope_open();
  cw_value *stand_in = cw_step_input(current->step, NULL, dtype, 1, layout.shape);
  if (stand_in) one->input = current->input_count++;
  bool started = cw_cell_write(one->shadow, &layout, stand_in) == CW_OK;
  cw_scope_close(scope);
  return started;
}

static touched *add(array *owner, PyObject *key) {
  if (current->count == current->capacity) {
    touched *grown = realloc(current->arrays, (2 * current->capacity + 16) * sizeof *grown);
    if (!grown) return (touched *)PyErr_NoMemory();
    current->arrays = grown;
    current->capacity = 2 * current->capacity + 16;
  }
  cw_cell *shadow = cw_cell_new(device_at(owner->device), (size_t)owner->cell_bytes);
  if (!shadow) return raise_engine_error();
  touched *one = &current->arrays[current->count++];
  *one = (touched){(array *)Py_NewRef((PyObject *)owner), shadow, -1, false};
  if (owner->capture != current->number && !start_as_input(one)) return raise_engine_error();
  PyObject *place = PyLong_FromSize_t(current->count - 1);
  bool is_listed = place && PyDict_SetItem(current->places, key, place) == 0;
  Py_XDECREF(place);
  return is_listed ? one : NULL;
}

cw_cell *cell_of(array *self, bool writes) {
  if (!current || self->cell_bytes == 0) return self->cell;
  if (self->device != current->device) {
    PyErr_SetString(PyExc_RuntimeError, "a graph can capture the work of only one device");
    return NULL;
  }
  PyObject *key = PyLong_FromVoidPtr(owner_of(self));
  if (!key) return NULL;
  PyObject *place = PyDict_GetItem(current->places, key);
  touched *one = place ? &current->arrays[PyLong_AsSize_t(place)] : add(owner_of(self), key);
  Py_DECREF(key);
  if (one) one->is_written |= writes;
  return one ? one->shadow : NULL;
}

static PyObject *begin(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  static uint64_t captures;
  cw_device *device = device_at(current_device());
  if (!device || !WAIT_FOR(cw_flush(device))) return NULL;
  capture *self = calloc(1, sizeof *self);
  if (!self) return PyErr_NoMemory();
  *self = (capture){cw_step_new(device), current_device(), ++captures, .places = PyDict_New()};
  if (self->step && self->places) {
    current = self;
    Py_RETURN_NONE;
  }
  raise_engine_error();
  release(self);
  return NULL;
}

/* The step gives each older array that was written its next value, and fills the new ones that the
 * program still has. The others were temporaries, and fuse away. */
static bool add_results(capture *self) {
  size_t outputs = 0, scope = cw_scope_open();
  bool fine = true;
  for (touched *one = self->arrays; fine && one < self->arrays + self->count; one++) {
    if (one->input >= 0) {
      self->inputs[one->input] = one->owner->cell;
    } else if (Py_REFCNT((PyObject *)one->owner) == 1) {
      Py_CLEAR(one->owner);
    } else if (one->is_written) {
      self->outputs[outputs++] = one->owner->cell;
    }
    if (!one->owner || !one->is_written) continue;
    cw_layout layout;
    cw_dtype dtype = whole(one->owner, &layout);
    fine =
        cw_step_output(self->step, cw_cell_read(one->shadow, dtype, &layout), one->input) == CW_OK;
  }
  cw_scope_close(scope);
  return fine;
}

/* An upload needs no launch, and a library may keep it for later calls outside the graph. Only a
 * value that is no part of the finished step can be written to a new cell. */
static void give_upload(const touched *one) {
  const array *owner = one->owner;
  if (!owner || one->input >= 0 || !is_contiguous(&owner->layout, owner->dtype, 'C')) return;
  cw_layout layout = cw_layout_packed(owner->layout.rank, owner->layout.shape);
  cw_cell *trial = cw_cell_new(device_at(owner->device), (size_t)owner->cell_bytes);
  size_t scope = cw_scope_open();
  cw_value *value = cw_cell_read(one->shadow, owner->dtype, &layout);
  if (trial && cw_cell_write(trial, &layout, value) == CW_OK)
    (void)cw_cell_write(owner->cell, &layout, value);
  cw_scope_close(scope);
  cw_cell_release(trial);
}

static void release_capsule(PyObject *capsule) {
  release(PyCapsule_GetPointer(capsule, "capture"));
}

static PyObject *end(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  capture *self = current;
  if (!self) return PyErr_Format(PyExc_RuntimeError, "this thread is capturing no graph");
  current = NULL;
  Py_CLEAR(self->places);
  self->inputs = (cw_cell **)calloc(self->count + 1, sizeof *self->inputs);
  if (self->inputs) self->outputs = self->inputs + self->input_count;
  PyObject *capsule = NULL;
  if (!self->inputs) {
    PyErr_NoMemory();
  } else if (add_results(self) && cw_step_finish(self->step) == CW_OK) {
    for (touched *one = self->arrays; one < self->arrays + self->count; one++) {
      give_upload(one);
      cw_cell_release(one->shadow);
      one->shadow = NULL;
    }
    capsule = PyCapsule_New(self, "capture", release_capsule);
  } else {
    raise_engine_error();
  }
  if (!capsule) release(self);
  return capsule;
}

static PyObject *launch(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const capture *self = PyCapsule_GetPointer(capsule, "capture");
  cw_device *device = self ? device_at(self->device) : NULL;
  bool started = device && WAIT_FOR(cw_step_run(self->step, self->inputs, self->outputs)) &&
                 WAIT_FOR(cw_flush(device));
  return started ? Py_NewRef(Py_None) : NULL;
}

static PyObject *is_capturing(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  return PyBool_FromLong(current != NULL);
}

/* Nothing in a graph fills an empty array, so a launch reads it as it does an older one. */
static PyObject *left_unfilled(PyObject *Py_UNUSED(module), PyObject *fresh) {
  if (is_array(fresh)) owner_of((array *)fresh)->capture = 0;
  return Py_NewRef(fresh);
}

bool check_not_capturing(const char *action) {
  if (current) PyErr_Format(PyExc_RuntimeError, "a graph that is being captured cannot %s", action);
  return !current;
}

static PyMethodDef functions[] = {
    {"begin_capture", begin, METH_NOARGS, NULL},
    {"end_capture", end, METH_NOARGS, NULL},
    {"launch_captured", launch, METH_O, NULL},
    {"left_unfilled", left_unfilled, METH_O, NULL},
    {"is_capturing", is_capturing, METH_NOARGS, NULL},
    {0},
};

bool capture_start(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

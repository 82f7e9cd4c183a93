/* What the files of PyTorch's back end share. It is a CPython extension that needs no header or
 * symbol of PyTorch's: tensors are read and made through DLPack's table of C functions.
 *
 * PyTorch owns shapes, strides, views and lifetimes. A storage's address is no pointer: it numbers
 * one of our `storage`s, which has the cell. Everything needs the interpreter's lock. */
#ifndef CW_TORCH_BACKEND_H
#define CW_TORCH_BACKEND_H

#include "../extension/extension.h"
/* Python's header goes first. */
#include "../extension/dlpack.h"
#include "../shorthand/shorthand.h"

/* What the package hands over with `start`. */
typedef struct {
  PyTypeObject *tensor_type;
  PyObject *dtypes;  /* by cw_dtype */
  PyObject *formats; /* by memory_format */
  PyObject *devices; /* the index of each of ours, or None for the current one */
  PyObject *strided, *memory_error, *fault_error;
  PyObject *default_dtype, *is_grad_enabled;
  PyObject *resize_output;      /* (tensor, shape) */
  PyObject *draw_key;           /* (generator): 64 bits from one of the CPU's */
  PyObject *factors_transposes; /* (is_solving): whether the CPU's solve, or else det, does */
} torch_objects;

extern torch_objects torch;

/* Whether Python's answer is True. It takes the reference; NULL is no, with its exception set. */
static inline bool is_yes(PyObject *answer) {
  bool is_true = answer == Py_True;
  Py_XDECREF(answer);
  return is_true;
}

/* ---- orders.c ---- */

/* Axes, from the outermost in memory to the innermost. */
typedef struct {
  int rank;
  bool is_plain; /* they are 0, 1, 2 ... */
  int axes[CW_MAX_RANK];
} order;

order plain_order(int rank);
order channels_last(int rank);
/* As PyTorch lays out the result of an elementwise op on operands with these layouts. */
order order_by_strides(int rank, int count, const cw_layout *const *layouts);
static inline order order_of_layout(const cw_layout *layout) {
  return order_by_strides(layout->rank, 1, &layout);
}
/* That in which the engine holds a value. It need not be that of its tensor's strides: after a
 * convolution, a channels-first tensor is a view of a channels-last value. */
order order_of(cw_value *x);
/* That in which to combine values elementwise. */
order order_of_all(int count, cw_value *const *values);
/* `x` with its axes in an order, and back again. One of a lower rank gains axes first. */
cw_value *arranged(cw_value *x, const order *by);
cw_value *restored(cw_value *x, const order *by);
cw_value *cast_in_order(cw_value *x, cw_dtype dtype);
int arranged_axis(int axis, const order *by);
uint32_t arranged_axes(uint32_t axes, const order *by);
cw_layout arranged_layout(const cw_layout *layout, const order *by);
/* Sets the strides, so that the axes lie in that order with no gaps. */
void pack_in_order(cw_layout *layout, const order *by);
bool is_packed_in_order(const cw_layout *layout, const order *by);
int64_t count_of(const cw_layout *layout);

/* ---- storages.c ---- */

typedef struct storage {
  versioned_tensor managed; /* which PyTorch releases, on any thread */
  _Atomic int references;
  cw_cell *cell;
  int device;
  uint64_t address;
  bool is_changed; /* by the step in hand */
  struct storage *next_free;
} storage;

typedef enum { ABSENT, NUMBER, ON_HOST, ON_DEVICE, OTHER } operand_kind;

/* An argument of an op. A number has int64, float64, complex128 or bool, and no axes. */
typedef struct {
  PyObject *object;
  operand_kind kind;
  cw_dtype dtype;
  int device;
  storage *held; /* on the device, unless it is empty */
  void *data;    /* on the host */
  cw_layout layout;
} operand;

void operand_parse(PyObject *object, operand *parsed);
/* These need an open scope. */
cw_value *tensor_read(const operand *self);
/* The value has the tensor's dtype, and broadcasts. */
cw_status tensor_write(const operand *self, cw_value *value);
bool fills_storage(const operand *self);
/* A tensor with a storage of its own, which holds `value`, or zeros for NULL. It raises. */
PyObject *tensor_new(int device, cw_dtype dtype, const cw_layout *layout, cw_value *value);
void storage_release(storage *self);
bool storages_start(PyObject *module, PyObject *exchange);

/* ---- steps.c: when pending work is launched, and what a failure undoes ---- */

/* Before an op that a model's forward pass is made of: `op` and `weights` tell it from others. It
 * launches the last step if this begins the next, and raises if that fails. */
bool step_note_layer(int device, const void *op, const storage *weights);
void step_note_op(void);
/* Before a whole tensor is overwritten. `is_state` is for running statistics. */
void step_note_write(const operand *target, bool is_state);
/* Makes a value a result of the next plan. */
void step_keep(int device, cw_value *value);
/* It raises. */
bool step_download(int device, cw_value *value, void *data);
bool steps_start(PyObject *module);

/* ---- The rest of the module ---- */

bool kernels_start(PyObject *module);
bool generators_start(PyObject *module);
bool guard_start(PyObject *module);

#endif

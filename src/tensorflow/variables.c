/* Reads and assigns variables from inside a kernel. TensorFlow 2.20 and 2.21 lack the plugin
 * functions for this, so it runs the built-in ReadVariableOp and AssignVariableOp, which only pass
 * addresses around, on the eager context that holds the variables.
 *
 * An op holds one lock from its read to its end, which makes an update atomic. */
#include "clusters/walk.h"
#include "kernel.h"
#include "memory.h"
#include "shim.h"
#include "support/platform/platform.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static TFE_Context *_Atomic eager_context;
static mutex variables_lock;

/* TF_AssignVariable, if this TensorFlow has it: the variable takes the address of an input. */
static void (*assign_input)(TF_OpKernelContext *, int variable, int value, bool validate_shape,
                            void *copy, TF_Status *);

void cw_tensorflow_set_context(TFE_Context *context) { eager_context = context; }

/* TF_MaybeLockVariableInputMutexesInOrder and its two companions, if this TensorFlow has them. */
typedef void copier(TF_OpKernelContext *, TF_Tensor *from, TF_Tensor *to);
static void (*lock_inputs)(TF_OpKernelContext *, bool locks, bool is_sparse, const int *inputs,
                           size_t count, copier *copy, void **holder, TF_Status *);
static void (*tensor_of_input)(TF_OpKernelContext *, int input, bool is_locked, bool is_variant,
                               bool is_sparse, copier *copy, TF_Tensor **tensor, TF_Status *);
static void (*unlock_inputs)(void *holder);

void variables_define_ops(TF_Status *status) {
  *(void **)&assign_input = api_find("TF_AssignVariable");
  *(void **)&lock_inputs = api_find("TF_MaybeLockVariableInputMutexesInOrder");
  *(void **)&tensor_of_input = api_find("TF_GetInputTensorFromVariable");
  *(void **)&unlock_inputs = api_find("TF_ReleaseVariableInputLockHolder");
  registry_define_op(ASSIGNING_OP, (const char *[]){"resource: resource", "value: dtype", NULL},
                     NULL, "validate_shape: bool = false", status);
}

void call_lock_variables(op_call *call) {
  if (!call->holds_variables) mutex_lock(&variables_lock);
  call->holds_variables = true;
}

void call_unlock_variables(op_call *call) {
  if (call->holds_variables) mutex_unlock(&variables_lock);
  call->holds_variables = false;
}

static TFE_Op *variable_op(op_call *call, const char *name, int index, cw_dtype dtype) {
  TFE_Context *context = eager_context;
  if (!context)
    fail(call, TF_FAILED_PRECONDITION, "variables on the OpenCL device need eager execution");
  call_lock_variables(call);
  TF_Tensor *resource = call_input_tensor(call, index);
  TFE_Op *op = call_new_eager_op(call, context, name);
  tf.TFE_OpAddInput(
      op, call_hold_handle(call, tf.TFE_NewTensorHandleFromTensor(context, resource, call->status)),
      call->status);
  call_check(call);
  tf.TFE_OpSetAttrType(op, "dtype", dtype_to_tensorflow(dtype));
  return op;
}

/* ---- Reading ---- */

/* Takes the dtype from the place. False, with the cause in call->status, if TensorFlow could not
 * read the variable. */
static bool try_finding(op_call *call, int index, tensor_place *place) {
  TFE_Op *op = variable_op(call, "ReadVariableOp", index, place->dtype);
  TFE_TensorHandle *handle = NULL;
  tf.TFE_Execute(op, &handle, &(int){1}, call->status);
  if (!succeeded(call->status)) return false;
  call_hold_handle(call, handle);
  int rank = place->shape.count = tf.TFE_TensorHandleNumDims(handle, call->status);
  REQUIRE(call, rank <= CW_MAX_RANK, "a variable has %d axes, and the device's limit is %d", rank,
          CW_MAX_RANK);
  for (int axis = 0; axis < rank; axis++)
    place->shape.at[axis] = tf.TFE_TensorHandleDim(handle, axis, call->status);
  place->address = tf.TFE_TensorHandleDevicePointer(handle, call->status);
  call_check(call);
  return true;
}

static cw_value *try_reading(op_call *call, int index, cw_dtype dtype) {
  if (call->inner) return walk_read_variable(call, index, dtype);
  tensor_place place = {.dtype = dtype};
  return try_finding(call, index, &place) ? value_at(call, &place) : NULL;
}

cw_value *read_variable(op_call *call, int index, cw_dtype dtype) {
  cw_value *value = try_reading(call, index, dtype);
  if (!value) call_end(call);
  return value;
}

cw_value *read_variable_if_set(op_call *call, int index, cw_dtype dtype) {
  cw_value *value = try_reading(call, index, dtype);
  tf.TF_SetStatus(call->status, TF_OK, "");
  return value;
}

/* ---- Finding many at once ---- */

static int compare_addresses(const void *left, const void *right) {
  void *const *a = *(void *const *const *)left;
  void *const *b = *(void *const *const *)right;
  if (*a != *b) return (uintptr_t)*a < (uintptr_t)*b ? -1 : 1;
  return (a > b) - (a < b);
}

const int *find_aliases(op_call *call, int count, void *const *addresses) {
  void *const **sorted = (void *const **)scratch(call, count * sizeof *sorted);
  for (int i = 0; i < count; i++) sorted[i] = &addresses[i];
  qsort((void *)sorted, count, sizeof *sorted, compare_addresses);
  int *firsts = scratch(call, count * sizeof *firsts);
  bool has_alias = false;
  for (int i = 0; i < count; i++) {
    bool is_alias = i > 0 && *sorted[i] && *sorted[i] == *sorted[i - 1];
    firsts[sorted[i] - addresses] =
        is_alias ? firsts[sorted[i - 1] - addresses] : (int)(sorted[i] - addresses);
    has_alias |= is_alias;
  }
  return has_alias ? firsts : NULL;
}

/* Unlike memory_copy, it gives the very value, by which a recording knows its variables. */
static cw_status copy_tensor(const TF_Tensor *from, void *to) {
  int rank = tf.TF_NumDims(from);
  cw_dtype dtype = dtype_from_tensorflow(tf.TF_TensorType(from));
  if (rank > CW_MAX_RANK || dtype == CW_DTYPE_COUNT || tf.TF_TensorByteSize(from) == 0)
    return memory_copy(to, tf.TF_TensorData(from), tf.TF_TensorByteSize(from));
  int64_t shape[CW_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) shape[axis] = tf.TF_Dim(from, axis);
  size_t scope = cw_scope_open();
  cw_status status =
      memory_write(to, memory_read(NULL, tf.TF_TensorData(from), dtype, rank, shape));
  cw_scope_close(scope);
  return status;
}

/* TensorFlow has this done for a variable that shares its memory, and leaves both tensors to it. */
static void copy_variable(TF_OpKernelContext *context, TF_Tensor *from, TF_Tensor *to) {
  if (copy_tensor(from, tf.TF_TensorData(to)) != CW_OK) {
    TF_Status *status = tf.TF_NewStatus();
    status_from_engine(status);
    tf.TF_OpKernelContext_Failure(context, status);
    tf.TF_DeleteStatus(status);
  }
  tf.TF_DeleteTensor(from);
  tf.TF_DeleteTensor(to);
}

/* Older TensorFlows would lock a variable that is given twice, twice. */
static bool may_lock(op_call *call, int count) {
  if (!lock_inputs || !tensor_of_input || !unlock_inputs || count == 0) return false;
  int held = call->holding_count;
  void **handles = (void **)scratch(call, count * sizeof *handles);
  for (int i = 0; i < count; i++) handles[i] = tf.TF_TensorData(call_input_tensor(call, i));
  bool are_distinct = !find_aliases(call, count, handles);
  call_release_to(call, held);
  return are_distinct;
}

static void find_locked(op_call *call, int index, tensor_place *place) {
  TF_Tensor *tensor = NULL;
  tensor_of_input(call->context, index, true, false, false, copy_variable, &tensor, call->status);
  cw_dtype expected = place->dtype;
  *place = place_of(call, call_hold_tensor(call, tensor));
  REQUIRE(call, place->dtype == expected, "a variable of %s is used as one of %s",
          cw_dtype_name(place->dtype), cw_dtype_name(expected));
}

bool variables_find(op_call *call, int count, tensor_place *places) {
  call_lock_variables(call);
  bool locks = may_lock(call, count);
  if (locks) {
    int *inputs = scratch(call, count * sizeof *inputs);
    for (int i = 0; i < count; i++) inputs[i] = i;
    void *holder = NULL;
    lock_inputs(call->context, true, false, inputs, count, copy_variable, &holder, call->status);
    call_hold(call, holder, unlock_inputs);
  }
  for (int i = 0, held = call->holding_count; i < count; i++) {
    if (locks) find_locked(call, i, &places[i]);
    if (!locks && !try_finding(call, i, &places[i])) call_end(call);
    call_release_to(call, held);
  }
  return locks;
}

/* ---- Assigning ---- */

static void release_address(void *address, size_t bytes, void *unused) {
  (void)bytes;
  (void)unused;
  memory_release(address);
}

/* Returns the variable's new address. */
static void *give_variable(op_call *call, int index, cw_value *value) {
  cw_dtype dtype = cw_value_dtype(checked(call, value));
  TFE_Op *op = variable_op(call, "AssignVariableOp", index, dtype);
  size_t bytes = (size_t)cw_value_count(value) * cw_dtype_size(dtype);
  void *address = bytes ? memory_new(device_of(call), bytes) : NULL;
  if (bytes && !address) fail(call, TF_RESOURCE_EXHAUSTED, "no room for %zu bytes", bytes);
  char device[64];
  (void)snprintf(device, sizeof device, "/device:" DEVICE_TYPE ":%d", call->device->ordinal);
  TFE_TensorHandle *handle = call_hold_handle(
      call, tf.TFE_NewTensorHandleFromDeviceMemory(
                eager_context, device, dtype_to_tensorflow(dtype), cw_value_shape(value),
                cw_value_rank(value), address, bytes, release_address, NULL, call->status));
  call_check_engine(call, memory_write(address, value));
  tf.TFE_OpAddInput(op, handle, call->status);
  call_check(call);
  run_eager_op(call, op, 0);
  return address;
}

void assign_variable(op_call *call, int index, cw_value *previous, cw_value *next) {
  if (call->inner)
    walk_assign_variable(call, index, checked(call, next));
  else
    give_variable(call, index, cw_variable_version(previous, checked(call, next)));
}

void variable_move(op_call *call, int index, tensor_place *place) {
  int held = call->holding_count;
  size_t scope = cw_scope_open();
  place->address = give_variable(call, index, value_at(call, place));
  cw_scope_close(scope);
  call_release_to(call, held);
}

/* ---- What later TensorFlows have built in: the variable takes the value's address ---- */

static void adopt(op_call *call) {
  assign_input(call->context, 0, 1, attribute_flag(call, "validate_shape"), NULL, call->status);
}

bool cw_tensorflow_add_assignment(const char *kernel_definition) {
  static const op_row row = {"AssignVariableOp", adopt};
  return assign_input && registry_add(&row, kernel_definition);
}

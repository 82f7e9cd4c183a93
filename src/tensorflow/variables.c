/* Reads and assigns variables from inside a kernel. TensorFlow 2.20 and 2.21 lack the plugin
 * functions for this, so it runs the built-in ReadVariableOp and AssignVariableOp, which only pass
 * addresses around, on the eager context that holds the variables.
 *
 * A read and an assignment are two steps. To keep an update atomic, an op claims the value that it
 * read, and a value stays claimed once it has a successor. An op that loses the claim reads again.
 */
#include "kernel.h"
#include "memory.h"
#include "shim.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* A successor that is this late was lost with a step that failed before assigning it. */
#define PATIENCE_SECONDS 1.0

static TFE_Context *_Atomic eager_context;
static pthread_mutex_t variables_lock = PTHREAD_MUTEX_INITIALIZER;

void cw_tensorflow_set_context(TFE_Context *context) { eager_context = context; }

static void define_op(const char *name, bool passes_value, TF_Status *status) {
  TF_OpDefinitionBuilder *builder = tf.TF_NewOpDefinitionBuilder(name);
  tf.TF_OpDefinitionBuilderAddInput(builder, "resource: resource");
  tf.TF_OpDefinitionBuilderAddInput(builder, "value: dtype");
  if (passes_value) {
    tf.TF_OpDefinitionBuilderAddInput(builder, "previous: dtype");
    tf.TF_OpDefinitionBuilderAddOutput(builder, "next: dtype");
  }
  tf.TF_OpDefinitionBuilderAddAttr(builder, "dtype: type");
  tf.TF_OpDefinitionBuilderAddAttr(builder, "validate_shape: bool = false");
  tf.TF_OpDefinitionBuilderSetIsStateful(builder, true);
  tf.TF_RegisterOpDefinition(builder, status);
}

void variables_define_ops(TF_Status *status) {
  define_op("ClearwingAssignVariable", false, status);
  define_op("ClearwingNextValue", true, status);
  define_op("ClearwingNextSum", true, status);
  define_op("ClearwingNextDifference", true, status);
}

static TFE_Op *variable_op(op_call *call, const char *name, int index, cw_dtype dtype) {
  TFE_Context *context = eager_context;
  if (!context)
    fail(call, TF_FAILED_PRECONDITION, "variables on the OpenCL device need eager execution");
  if (!call->holds_variables) {
    call_lock(call, &variables_lock);
    call->holds_variables = true;
  }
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

typedef struct {
  op_call *call;
  int index;
  const void *address;
  cw_dtype dtype;
  integers shape;
} reading;

/* False, with the cause in call->status, if TensorFlow could not read the variable. */
static bool try_reading(reading *self) {
  op_call *call = self->call;
  TFE_Op *op = variable_op(call, "ReadVariableOp", self->index, self->dtype);
  TFE_TensorHandle *handle = NULL;
  int count = 1;
  tf.TFE_Execute(op, &handle, &count, call->status);
  if (!succeeded(call->status)) return false;
  call_hold_handle(call, handle);
  int rank = tf.TFE_TensorHandleNumDims(handle, call->status);
  REQUIRE(call, rank <= CW_MAX_RANK, "a variable has %d axes, and the device's limit is %d", rank,
          CW_MAX_RANK);
  self->shape.count = rank;
  for (int axis = 0; axis < rank; axis++)
    self->shape.at[axis] = tf.TFE_TensorHandleDim(handle, axis, call->status);
  self->address = tf.TFE_TensorHandleDevicePointer(handle, call->status);
  call_check(call);
  return true;
}

static reading *reading_new(op_call *call, int index, cw_dtype dtype) {
  reading *self = scratch(call, sizeof *self);
  *self = (reading){call, index, NULL, dtype};
  return self;
}

static void release_claim(void *claimed) {
  const reading *self = claimed;
  if (!(self->call->assigned_inputs >> self->index & 1)) memory_unclaim(self->address);
}

static cw_value *claim(reading *self) {
  for (double deadline = 0; !memory_claim(self->address); usleep(50)) {
    const void *lost = self->address;
    if (!try_reading(self)) call_end(self->call);
    if (self->address != lost || deadline == 0) deadline = seconds_now() + PATIENCE_SECONDS;
    if (seconds_now() > deadline) break;
  }
  call_hold(self->call, self, release_claim);
  return checked(self->call, memory_read(device_of(self->call), self->address, self->dtype,
                                         self->shape.count, self->shape.at));
}

cw_value *read_variable(op_call *call, int index, cw_dtype dtype) {
  reading *self = reading_new(call, index, dtype);
  if (!try_reading(self)) call_end(call);
  return claim(self);
}

cw_value *read_variable_if_set(op_call *call, int index, cw_dtype dtype) {
  reading *self = reading_new(call, index, dtype);
  if (try_reading(self)) return claim(self);
  tf.TF_SetStatus(call->status, TF_OK, "");
  return NULL;
}

cw_value *read_variable_from(op_call *call, int index, int read_index) {
  reading *self = reading_new(call, index, output_dtype(call, 0));
  self->shape = input_shape(call, read_index);
  self->address = tf.TF_TensorData(call_input_tensor(call, read_index));
  return claim(self);
}

/* ---- Assigning ---- */

static void release_address(void *address, size_t bytes, void *argument) {
  (void)bytes;
  (void)argument;
  memory_release(address);
}

static TFE_TensorHandle *handle_of(op_call *call, cw_value *value) {
  cw_dtype dtype = cw_value_dtype(value);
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
  return handle;
}

void assign_variable(op_call *call, int index, cw_value *previous, cw_value *next) {
  TFE_Op *op = variable_op(call, "AssignVariableOp", index, cw_value_dtype(checked(call, next)));
  cw_value *version = checked(call, cw_variable_version(previous, next));
  tf.TFE_OpAddInput(op, handle_of(call, version), call->status);
  call_check(call);
  int count = 0;
  tf.TFE_Execute(op, NULL, &count, call->status);
  call_check(call);
  call->assigned_inputs |= 1U << index;
}

void output_variable(op_call *call, int index, cw_value *previous, cw_value *next) {
  output(call, 0, cw_variable_version(previous, checked(call, next)));
  call->assigned_inputs |= 1U << index;
}

/* ---- What later TensorFlows have built in: the variable takes the value's address ---- */

static void (*assign_address)(TF_OpKernelContext *, int variable, int value, bool validate_shape,
                              void *copy, TF_Status *);

static void adopt(op_call *call) {
  assign_address(call->context, 0, 1, attribute_flag(call, "validate_shape"), NULL, call->status);
}

bool cw_tensorflow_add_assignment(const char *kernel_definition) {
  static const op_row row = {"AssignVariableOp", adopt};
  *(void **)&assign_address = api_find("TF_AssignVariable");
  return assign_address && registry_add(&row, kernel_definition);
}

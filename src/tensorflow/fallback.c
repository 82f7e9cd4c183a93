/* Runs an op with TensorFlow's own CPU kernel, in a private eager context. Doing this in a kernel,
 * where TensorFlow would otherwise move the op silently, lets each fallback be counted or refused.
 * A kernel whose tensors are all in host memory, as in shape arithmetic, is no fallback.
 * An op on variables gets copies of them, and their new values are copied back. */
#include "kernel.h"
#include "memory.h"
#include "ops/compose.h"
#include "shim.h"
#include "support/platform/platform.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static fallback_observer *_Atomic observe;
static atomic_bool is_strict;

void cw_tensorflow_observe_fallbacks(fallback_observer *observer) { observe = observer; }
void cw_tensorflow_set_strict(bool strict) { is_strict = strict; }

typedef struct {
  int64_t bytes;
  double seconds;
} copy_cost;

TFE_Context *cpu_context(op_call *call) {
  static mutex lock;
  static TFE_Context *context;
  /* The ConfigProto {device_count {key: "GPU" value: 0}} */
  static const char config[] = "\n\x07\n\x03GPU\x10\x00";
  mutex_lock(&lock);
  if (!context) {
    TFE_ContextOptions *options = tf.TFE_NewContextOptions();
    tf.TFE_ContextOptionsSetConfig(options, config, sizeof config - 1, call->status);
    cw_tensorflow_hide_devices(true);
    context = tf.TFE_NewContext(options, call->status);
    cw_tensorflow_hide_devices(false);
    tf.TFE_DeleteContextOptions(options);
  }
  mutex_unlock(&lock);
  call_check(call);
  return context;
}

typedef struct fallback_report {
  struct fallback_report *next;
  const char *op;
  copy_cost cost;
} fallback_report;

void call_report_fallbacks(op_call *call) {
  fallback_observer *observer = observe;
  for (fallback_report *report; (report = call->reports); free(report)) {
    call->reports = report->next;
    if (observer) observer(report->op, report->cost.bytes, report->cost.seconds);
  }
}

static void set_attribute(TFE_Op *op, const attribute *from) {
  const char *name = from->name;
  switch (from->kind) {
  case ATTRIBUTE_TYPE: tf.TFE_OpSetAttrType(op, name, (TF_DataType)from->integer); break;
  case ATTRIBUTE_INTEGER: tf.TFE_OpSetAttrInt(op, name, from->integer); break;
  case ATTRIBUTE_FLOAT: tf.TFE_OpSetAttrFloat(op, name, from->number); break;
  case ATTRIBUTE_FLAG: tf.TFE_OpSetAttrBool(op, name, from->integer != 0); break;
  case ATTRIBUTE_TEXT: tf.TFE_OpSetAttrString(op, name, from->data, from->count); break;
  case ATTRIBUTE_INTEGERS: tf.TFE_OpSetAttrIntList(op, name, from->data, from->count); break;
  default: tf.TFE_OpSetAttrFloatList(op, name, from->data, from->count); break;
  }
}

static const int64_t *dimensions(op_call *call, const TF_Tensor *tensor) {
  int rank = tf.TF_NumDims(tensor);
  int64_t *shape = scratch(call, rank * sizeof *shape);
  for (int axis = 0; axis < rank; axis++) shape[axis] = tf.TF_Dim(tensor, axis);
  return shape;
}

static bool is_on_device(const TF_Tensor *tensor) {
  return tf.TF_TensorByteSize(tensor) && memory_is_on_device(tf.TF_TensorData(tensor));
}

static double seconds_now(void) { return 1e-9 * (double)clock_nanoseconds(); }

/* Returns the time, for end_crossing. */
static double start_crossing(op_call *call) {
  if (is_strict)
    fail(call, TF_UNIMPLEMENTED,
         "%s has no OpenCL kernel for these inputs, and CLEARWING_STRICT forbids running it on the "
         "CPU. Unset that, or put the op under tf.device(\"CPU\").",
         call->kernel->row->name);
  return seconds_now();
}

static void end_crossing(copy_cost *cost, size_t bytes, double start) {
  *cost = (copy_cost){cost->bytes + (int64_t)bytes, cost->seconds + seconds_now() - start};
}

/* ---- Variables ---- */

/* A variable's stand-in on the CPU, and the value that it started from. */
typedef struct {
  TFE_TensorHandle *resource;
  cw_value *previous;
} stand_in;

static TFE_Op *stand_in_op(op_call *call, const char *name, const stand_in *self) {
  TFE_Op *op = call_new_eager_op(call, cpu_context(call), name);
  tf.TFE_OpSetAttrType(op, "dtype", dtype_to_tensorflow(cw_value_dtype(self->previous)));
  if (self->resource) tf.TFE_OpAddInput(op, self->resource, call->status);
  call_check(call);
  return op;
}

/* An op does not say which dtype a variable has. It is that of one of its attributes, or else the
 * variable is a generator's state. */
static cw_value *read_any_variable(op_call *call, int index) {
  for (int i = 0; i < call->kernel->attribute_count; i++) {
    const attribute *each = &call->kernel->attributes[i];
    cw_dtype dtype = dtype_from_tensorflow((TF_DataType)each->integer);
    if (each->kind != ATTRIBUTE_TYPE || dtype == CW_DTYPE_COUNT) continue;
    cw_value *value = read_variable_if_set(call, index, dtype);
    if (value) return value;
  }
  return read_variable(call, index, CW_INT64);
}

/* Copies a value or else, as a device may lack their dtype, the bytes at a place. The op gets the
 * only reference: some kernels lose their update if a variable's memory is shared. */
static void add_copy(op_call *call, TFE_Op *op, cw_value *value, const tensor_place *place,
                     copy_cost *cost) {
  double start = start_crossing(call);
  cw_dtype dtype = place ? place->dtype : cw_value_dtype(value);
  integers shape = place ? place->shape : shape_of(value);
  size_t bytes = (size_t)volume(shape, 0, shape.count) * cw_dtype_size(dtype);
  TF_Tensor *copy = tf.TF_AllocateTensor(dtype_to_tensorflow(dtype), shape.at, shape.count, bytes);
  if (!copy) fail_for_memory(call);
  void *data = tf.TF_TensorData(copy);
  cw_status result =
      place ? memory_download(data, place->address, bytes) : memory_write(data, value);
  TFE_TensorHandle *handle =
      tf.TFE_NewTensorHandleFromTensor(cpu_context(call), copy, call->status);
  if (handle) tf.TFE_OpAddInput(op, handle, call->status);
  tf.TFE_DeleteTensorHandle(handle);
  tf.TF_DeleteTensor(copy);
  call_check_engine(call, result);
  call_check(call);
  end_crossing(cost, bytes, start);
}

static stand_in copy_variable(op_call *call, int index, copy_cost *cost) {
  /* TensorFlow's name for a variable that lasts as long as its handle. */
  static const char anonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  stand_in self = {NULL, read_any_variable(call, index)};
  TFE_Op *op = stand_in_op(call, "VarHandleOp", &self);
  tf.TFE_OpSetAttrString(op, "shared_name", anonymous, sizeof anonymous - 1);
  tf.TFE_OpSetAttrShape(op, "shape", NULL, -1, call->status);
  self.resource = run_eager_op(call, op, 1)[0];
  op = stand_in_op(call, "AssignVariableOp", &self);
  add_copy(call, op, self.previous, NULL, cost);
  run_eager_op(call, op, 0);
  return self;
}

static cw_value *new_value(op_call *call, const stand_in *self, copy_cost *cost) {
  TFE_TensorHandle *read = run_eager_op(call, stand_in_op(call, "ReadVariableOp", self), 1)[0];
  TF_Tensor *tensor = call_hold_tensor(call, tf.TFE_TensorHandleResolve(read, call->status));
  double start = start_crossing(call);
  cw_value *value =
      memory_read(device_of(call), tf.TF_TensorData(tensor), cw_value_dtype(self->previous),
                  tf.TF_NumDims(tensor), dimensions(call, tensor));
  end_crossing(cost, tf.TF_TensorByteSize(tensor), start);
  return checked(call, value);
}

/* None is assigned until all are back on the device. */
static void update_variables(op_call *call, const stand_in *variables, copy_cost *cost) {
  cw_value **next = (cw_value **)scratch(call, input_count(call) * sizeof(void *));
  for (int i = 0; i < input_count(call); i++)
    if (variables[i].resource) next[i] = new_value(call, &variables[i], cost);
  for (int i = 0; i < input_count(call); i++)
    if (next[i]) assign_variable(call, i, variables[i].previous, next[i]);
}

/* ---- Running ---- */

void add_host_input(op_call *call, TFE_Op *op, int index) {
  TFE_TensorHandle *handle = tf.TFE_NewTensorHandleFromTensor(
      cpu_context(call), call_input_tensor(call, index), call->status);
  tf.TFE_OpAddInput(op, call_hold_handle(call, handle), call->status);
  call_check(call);
}

static void copy_output(op_call *call, int index, TFE_TensorHandle *handle, copy_cost *cost) {
  TF_Tensor *result = call_hold_tensor(call, tf.TFE_TensorHandleResolve(handle, call->status));
  TF_Tensor *tensor = call_new_output(call, index, tf.TF_NumDims(result), dimensions(call, result),
                                      tf.TF_TensorByteSize(result));
  size_t bytes = tf.TF_TensorByteSize(result);
  double start = is_on_device(tensor) ? start_crossing(call) : 0;
  call_check_engine(call, memory_upload(tf.TF_TensorData(tensor), tf.TF_TensorData(result), bytes));
  if (is_on_device(tensor)) end_crossing(cost, bytes, start);
}

void fall_back(op_call *call) {
  const op_kernel *kernel = call->kernel;
  TFE_Op *op = call_new_eager_op(call, cpu_context(call), kernel->row->name);
  for (int i = 0; i < kernel->attribute_count; i++) set_attribute(op, &kernel->attributes[i]);
  copy_cost cost = {0};
  stand_in *variables = scratch(call, input_count(call) * sizeof *variables);
  for (int i = 0; i < input_count(call); i++) {
    if (input_is_variable(call, i)) {
      variables[i] = copy_variable(call, i, &cost);
      tf.TFE_OpAddInput(op, variables[i].resource, call->status);
    } else if (!input_is_on_device(call, i)) {
      add_host_input(call, op, i);
    } else if (call->inner) {
      add_copy(call, op, input(call, i), NULL, &cost);
    } else {
      tensor_place place = place_of(call, call_input_tensor(call, i));
      add_copy(call, op, NULL, &place, &cost);
    }
    call_check(call);
  }
  TFE_TensorHandle **results = run_eager_op(call, op, output_count(call));
  for (int i = 0; i < output_count(call); i++) copy_output(call, i, results[i], &cost);
  update_variables(call, variables, &cost);
  fallback_report *report = cost.bytes ? malloc(sizeof *report) : NULL;
  if (report) {
    *report = (fallback_report){call->reports, kernel->row->name, cost};
    call->reports = report;
  }
  call_end(call);
}

bool cw_tensorflow_add_fallback(const char *op, const char *kernel_definition) {
  /* Like the registration, the row lasts as long as the process. */
  static struct {
    op_row row;
    char name[];
  } * latest;
  if (!latest || strcmp(latest->name, op) != 0) {
    size_t bytes = strlen(op) + 1;
    latest = malloc(sizeof *latest + bytes);
    if (!latest) return false;
    latest->row = (op_row){memcpy(latest->name, op, bytes), fall_back};
  }
  return registry_add(&latest->row, kernel_definition);
}

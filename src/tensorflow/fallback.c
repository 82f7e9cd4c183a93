/* Runs an op with TensorFlow's own CPU kernel, in a private eager context. Doing this in a kernel,
 * where TensorFlow would otherwise move the op silently, lets each fallback be counted or refused.
 * A kernel whose tensors are all in host memory, as in shape arithmetic, is no fallback. */
#include "kernel.h"
#include "memory.h"
#include "shim.h"

#include <pthread.h>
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

static TFE_Context *cpu_context(op_call *call) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static TFE_Context *context;
  /* The ConfigProto {device_count {key: "GPU" value: 0}} */
  static const char config[] = "\n\x07\n\x03GPU\x10\x00";
  pthread_mutex_lock(&lock);
  if (!context) {
    TFE_ContextOptions *options = tf.TFE_NewContextOptions();
    tf.TFE_ContextOptionsSetConfig(options, config, sizeof config - 1, call->status);
    cw_tensorflow_hide_devices(true);
    context = tf.TFE_NewContext(options, call->status);
    cw_tensorflow_hide_devices(false);
    tf.TFE_DeleteContextOptions(options);
  }
  pthread_mutex_unlock(&lock);
  call_check(call);
  return context;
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

static void copy_tensor(op_call *call, TF_Tensor *to, const TF_Tensor *from, copy_cost *cost) {
  bool crosses = is_on_device(to) || is_on_device(from);
  if (crosses && is_strict)
    fail(call, TF_UNIMPLEMENTED,
         "%s has no OpenCL kernel for these inputs, and CLEARWING_STRICT forbids running it on the "
         "CPU. Unset that, or put the op under tf.device(\"CPU\").",
         call->kernel->row->name);
  size_t bytes = tf.TF_TensorByteSize(from);
  double start = seconds_now();
  call_check_engine(call, is_on_device(from)
                              ? memory_download(tf.TF_TensorData(to), tf.TF_TensorData(from), bytes)
                              : memory_upload(tf.TF_TensorData(to), tf.TF_TensorData(from), bytes));
  if (crosses)
    *cost = (copy_cost){cost->bytes + (int64_t)bytes, cost->seconds + seconds_now() - start};
}

static TFE_TensorHandle *host_input(op_call *call, TFE_Context *context, int index,
                                    copy_cost *cost) {
  TF_Tensor *tensor = call_input_tensor(call, index);
  if (is_on_device(tensor)) {
    TF_Tensor *copy = call_hold_tensor(
        call, tf.TF_AllocateTensor(tf.TF_TensorType(tensor), dimensions(call, tensor),
                                   tf.TF_NumDims(tensor), tf.TF_TensorByteSize(tensor)));
    copy_tensor(call, copy, tensor, cost);
    tensor = copy;
  }
  return call_hold_handle(call, tf.TFE_NewTensorHandleFromTensor(context, tensor, call->status));
}

static void copy_output(op_call *call, int index, TFE_TensorHandle *handle, copy_cost *cost) {
  TF_Tensor *result = call_hold_tensor(call, tf.TFE_TensorHandleResolve(handle, call->status));
  TF_Tensor *tensor = call_new_output(call, index, tf.TF_NumDims(result), dimensions(call, result),
                                      tf.TF_TensorByteSize(result));
  copy_tensor(call, tensor, result, cost);
}

void fall_back(op_call *call) {
  const op_kernel *kernel = call->kernel;
  TFE_Context *context = cpu_context(call);
  TFE_Op *op = call_new_eager_op(call, context, kernel->row->name);
  for (int i = 0; i < kernel->attribute_count; i++) set_attribute(op, &kernel->attributes[i]);
  copy_cost cost = {0};
  for (int i = 0; i < input_count(call); i++) {
    tf.TFE_OpAddInput(op, host_input(call, context, i, &cost), call->status);
    call_check(call);
  }
  int count = output_count(call);
  TFE_TensorHandle **results = (TFE_TensorHandle **)scratch(call, count * sizeof(void *));
  tf.TFE_Execute(op, results, &count, call->status);
  call_check(call);
  for (int i = 0; i < count; i++) call_hold_handle(call, results[i]);
  for (int i = 0; i < count; i++) copy_output(call, i, results[i], &cost);
  fallback_observer *observer = observe;
  if (cost.bytes && observer) observer(kernel->row->name, cost.bytes, cost.seconds);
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

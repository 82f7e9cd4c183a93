/* One run of an op: its inputs and outputs, its failure, and what it holds until it ends. */
#include "clusters/walk.h"
#include "kernel.h"
#include "memory.h"
#include "support/platform/platform.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Starting and ending ---- */

static void compose(op_call *call) {
  if (setjmp(call->end) == 0) call->kernel->row->compose(call);
}

void kernel_compute(void *kernel, TF_OpKernelContext *context) {
  op_call call; /* large, and on the hot path: only what is read gets set */
  call.kernel = kernel;
  call.context = context;
  call.status = tf.TF_NewStatus();
  call.device = tf.TF_GetStream(context, call.status);
  call.inner = NULL;
  call.reports = NULL;
  call.holds_variables = false;
  call.holding_count = 0;
  call.holding_capacity = INLINE_HOLDINGS;
  call.holdings = call.inline_holdings;
  size_t scope = cw_scope_open();
  if (succeeded(call.status)) compose(&call);
  cw_scope_close(scope);
  call_release_to(&call, 0);
  call_unlock_variables(&call);
  call_report_fallbacks(&call);
  if (call.holdings != call.inline_holdings) free(call.holdings);
  if (!succeeded(call.status)) tf.TF_OpKernelContext_Failure(context, call.status);
  tf.TF_DeleteStatus(call.status);
}

bool call_try(op_call *call, void (*part)(op_call *call, void *context), void *context) {
  jmp_buf end;
  memcpy(end, call->end, sizeof end);
  op_kernel *kernel = call->kernel;
  int held = call->holding_count;
  size_t scope = cw_scope_open();
  if (setjmp(call->end) == 0) part(call, context);
  cw_scope_close(scope);
  call_release_to(call, held);
  call->kernel = kernel;
  memcpy(call->end, end, sizeof end);
  return succeeded(call->status);
}

void call_end(op_call *call) { longjmp(call->end, 1); }

void call_check(op_call *call) {
  if (!succeeded(call->status)) call_end(call);
}

void fail_with_last_error(op_call *call) {
  status_from_engine(call->status);
  call_end(call);
}

void call_check_engine(op_call *call, cw_status result) {
  if (result != CW_OK) fail_with_last_error(call);
}

cw_value *checked(op_call *call, cw_value *value) {
  if (!value) fail_with_last_error(call);
  return value;
}

void fail(op_call *call, TF_Code code, const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  tf.TF_SetStatus(call->status, code, message);
  call_end(call);
}

void fail_for_memory(op_call *call) {
  fail(call, TF_RESOURCE_EXHAUSTED, "the host is out of memory");
}

void require_below(op_call *call, cw_value *numbers, int64_t bound, const char *format, ...) {
  char message[512];
  int named = snprintf(message, sizeof message, "%s: ", call->kernel->row->name);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message + named, sizeof message - (size_t)named, format, arguments);
  va_end(arguments);
  if (call->inner && call->inner->side) {
    REQUIRE(call, bound > 0, "nothing can meet a requirement in a branch");
    numbers =
        where_taken(call, numbers, filled(on(numbers), dtype_of(numbers), shape_of(numbers), 0));
  }
  call_check_engine(call, cw_require_below(numbers, bound, message));
}

int variant(const op_call *call) { return call->kernel->row->variant; }
cw_device *device_of(const op_call *call) { return call->device->handle; }

cw_value *advance(op_call *call, uint64_t amount) {
  if (call->inner && call->inner->walk->preparing) return advance_in_step(call, amount);
  uint64_t count = atomic_fetch_add(&call->kernel->count, amount);
  return cw_upload(device_of(call), CW_UINT64, 0, NULL, &count);
}

uint64_t random_seed(op_call *call) {
  uint64_t seed = call->kernel->seed;
  if (!seed && !machine_random(&seed))
    fail(call, TF_INTERNAL, "the system gave no random seed: call tf.random.set_seed");
  call->kernel->seed = seed;
  return seed;
}

/* ---- Holdings ---- */

static bool grow_holdings(op_call *call) {
  holding *grown = malloc(2 * sizeof(holding) * call->holding_capacity);
  if (!grown) return false;
  memcpy(grown, call->holdings, sizeof(holding) * call->holding_count);
  if (call->holdings != call->inline_holdings) free(call->holdings);
  call->holdings = grown;
  call->holding_capacity *= 2;
  return true;
}

void *call_hold(op_call *call, void *object, void (*release)(void *)) {
  bool has_room = call->holding_count < call->holding_capacity || grow_holdings(call);
  if (object && has_room) call->holdings[call->holding_count++] = (holding){release, object};
  if (object && !has_room) release(object);
  call_check(call);
  if (!object || !has_room) fail_for_memory(call);
  return object;
}

void call_release_to(op_call *call, int count) {
  while (call->holding_count > count) {
    const holding *last = &call->holdings[--call->holding_count];
    last->release(last->object);
  }
}

static void unlock(void *lock) { mutex_unlock(lock); }

void call_lock(op_call *call, mutex *lock) {
  mutex_lock(lock);
  call_hold(call, lock, unlock);
}

static void release_tensor(void *tensor) { tf.TF_DeleteTensor(tensor); }
static void release_handle(void *handle) { tf.TFE_DeleteTensorHandle(handle); }
static void release_eager_op(void *op) { tf.TFE_DeleteOp(op); }

TF_Tensor *call_hold_tensor(op_call *call, TF_Tensor *tensor) {
  return call_hold(call, tensor, release_tensor);
}

TFE_TensorHandle *call_hold_handle(op_call *call, TFE_TensorHandle *handle) {
  return call_hold(call, handle, release_handle);
}

TFE_Op *call_new_eager_op(op_call *call, TFE_Context *context, const char *name) {
  return call_hold(call, tf.TFE_NewOp(context, name, call->status), release_eager_op);
}

TFE_TensorHandle **run_eager_op(op_call *call, TFE_Op *op, int count) {
  TFE_TensorHandle **results =
      count ? (TFE_TensorHandle **)scratch(call, count * sizeof(void *)) : NULL;
  tf.TFE_Execute(op, results, &count, call->status);
  call_check(call);
  for (int i = 0; results && i < count; i++) call_hold_handle(call, results[i]);
  return results;
}

void *scratch(op_call *call, size_t bytes) { return call_hold(call, calloc(1, bytes + 1), free); }

/* ---- Inputs ---- */

int input_count(const op_call *call) {
  return call->inner ? call->inner->current->input_count : tf.TF_NumInputs(call->context);
}

TF_Tensor *call_input_tensor(op_call *call, int index) {
  if (call->inner) return item_tensor(call, call->inner->inputs[index]);
  TF_Tensor *tensor = NULL;
  tf.TF_GetInput(call->context, index, &tensor, call->status);
  return call_hold_tensor(call, tensor);
}

static cw_dtype engine_dtype(op_call *call, TF_DataType type) {
  cw_dtype dtype = dtype_from_tensorflow(type);
  if (dtype == CW_DTYPE_COUNT)
    fail(call, TF_UNIMPLEMENTED, "the device lacks this dtype: use tf.device(\"CPU\") for the op");
  return dtype;
}

tensor_place place_of(op_call *call, const TF_Tensor *tensor) {
  tensor_place place; /* large, and on the hot path */
  place.address = tf.TF_TensorData(tensor);
  place.dtype = engine_dtype(call, tf.TF_TensorType(tensor));
  place.shape.count = tf.TF_NumDims(tensor);
  if (place.shape.count > CW_MAX_RANK)
    fail(call, TF_UNIMPLEMENTED, "a tensor has %d axes, and the device's limit is %d",
         place.shape.count, CW_MAX_RANK);
  for (int axis = 0; axis < place.shape.count; axis++)
    place.shape.at[axis] = tf.TF_Dim(tensor, axis);
  return place;
}

cw_value *value_at(op_call *call, const tensor_place *place) {
  return checked(call, memory_read(device_of(call), place->address, place->dtype,
                                   place->shape.count, place->shape.at));
}

cw_value *input(op_call *call, int index) {
  if (call->inner) return item_value(call, call->inner->inputs[index]);
  tensor_place place = place_of(call, call_input_tensor(call, index));
  return value_at(call, &place);
}

integers input_shape(op_call *call, int index) {
  if (call->inner) return item_shape(call, call->inner->inputs[index]);
  return place_of(call, call_input_tensor(call, index)).shape;
}

cw_dtype input_dtype(op_call *call, int index) {
  cw_value *value = call->inner ? call->inner->inputs[index]->value : NULL;
  if (value) return cw_value_dtype(value);
  return engine_dtype(call, tf.TF_TensorType(call_input_tensor(call, index)));
}

bool input_is_on_device(op_call *call, int index) {
  const item *given = call->inner ? call->inner->inputs[index] : NULL;
  if (given) return !given->tensor && given->value && cw_value_count(given->value) > 0;
  return memory_is_on_device(tf.TF_TensorData(call_input_tensor(call, index)));
}

bool input_is_variable(op_call *call, int index) {
  if (call->inner) return call->inner->inputs[index]->variable;
  return tf.TF_TensorType(call_input_tensor(call, index)) == TF_RESOURCE;
}

const void *input_host_data(op_call *call, int index) {
  const void *data = tf.TF_TensorData(call_input_tensor(call, index));
  if (memory_is_on_device(data)) fail(call, TF_INTERNAL, "input %d is not in host memory", index);
  return data;
}

const int64_t *input_list(op_call *call, int index, int64_t *count) {
  TF_Tensor *tensor = call_input_tensor(call, index);
  cw_dtype dtype = engine_dtype(call, tf.TF_TensorType(tensor));
  const void *data = tf.TF_TensorData(tensor);
  *count = (int64_t)(tf.TF_TensorByteSize(tensor) / cw_dtype_size(dtype));
  if (!(DTYPE(dtype) & SIGNED_INTEGERS) || (*count && memory_is_on_device(data)))
    fail(call, TF_INTERNAL, "input %d is not a list of integers in host memory", index);
  if (dtype == CW_INT64) return data;
  int64_t *list = scratch(call, *count * sizeof *list);
  for (int64_t i = 0; i < *count; i++)
    list[i] = dtype == CW_INT32   ? ((const int32_t *)data)[i]
              : dtype == CW_INT16 ? ((const int16_t *)data)[i]
                                  : ((const int8_t *)data)[i];
  return list;
}

integers input_integers(op_call *call, int index) {
  int64_t count = 0;
  const int64_t *elements = input_list(call, index, &count);
  integers list = {(int)count};
  REQUIRE(call, count <= LENGTH(list.at), "input %d has %jd elements, and the limit is %d", index,
          count, LENGTH(list.at));
  for (int i = 0; i < list.count; i++) list.at[i] = elements[i];
  return list;
}

int64_t input_integer(op_call *call, int index) {
  int64_t count = 0;
  const int64_t *elements = input_list(call, index, &count);
  REQUIRE(call, count == 1, "input %d must be one integer, but has %jd", index, count);
  return elements[0];
}

/* ---- Outputs ---- */

int output_count(const op_call *call) {
  return call->inner ? call->inner->current->output_count : tf.TF_NumOutputs(call->context);
}

cw_dtype output_dtype(op_call *call, int index) {
  return engine_dtype(call, call->inner ? call->inner->current->output_types[index]
                                        : tf.TF_ExpectedOutputDataType(call->context, index));
}

TF_Tensor *call_new_output(op_call *call, int index, int rank, const int64_t *shape, size_t bytes) {
  if (call->inner)
    return give_tensor(
        call, index,
        tf.TF_AllocateTensor(call->inner->current->output_types[index], shape, rank, bytes));
  TF_DataType type = tf.TF_ExpectedOutputDataType(call->context, index);
  TF_Tensor *tensor =
      tf.TF_AllocateOutput(call->context, index, type, shape, rank, bytes, call->status);
  /* A collective reduction has its arithmetic done in place, and refuses to allocate. */
  if (tf.TF_GetCode(call->status) == TF_INTERNAL) {
    tensor = tf.TF_ForwardInputOrAllocateOutput(call->context, &(int){0}, 1, index, shape, rank,
                                                &(int){0}, call->status);
  }
  return call_hold_tensor(call, tensor);
}

void output(op_call *call, int index, cw_value *value) {
  cw_dtype dtype = output_dtype(call, index);
  if (cw_value_dtype(checked(call, value)) != dtype) value = checked(call, cw_cast(value, dtype));
  if (call->inner) {
    call->inner->outputs[index] = item_of_value(call, value);
    return;
  }
  size_t bytes = (size_t)cw_value_count(value) * cw_dtype_size(dtype);
  TF_Tensor *tensor =
      call_new_output(call, index, cw_value_rank(value), cw_value_shape(value), bytes);
  call_check_engine(call, memory_write(tf.TF_TensorData(tensor), value));
}

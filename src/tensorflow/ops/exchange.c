/* Ops that tell the shim a tensor's address, so that it can trade values with an array's cell.
 * They take no address, so a graph that names them can reach nothing through them. */
#include "kernel.h"
#include "memory.h"
#include "shim.h"

static void define_op(const char *name, const char *input, TF_Status *status) {
  TF_OpDefinitionBuilder *builder = tf.TF_NewOpDefinitionBuilder(name);
  tf.TF_OpDefinitionBuilderAddInput(builder, input);
  tf.TF_OpDefinitionBuilderAddOutput(builder, "tensor: dtype");
  tf.TF_OpDefinitionBuilderAddOutput(builder, "address: int64");
  tf.TF_OpDefinitionBuilderAddAttr(builder, "dtype: type");
  tf.TF_OpDefinitionBuilderSetIsStateful(builder, true);
  tf.TF_RegisterOpDefinition(builder, status);
}

void exchange_define_ops(TF_Status *status) {
  define_op("ClearwingNewTensor", "shape: int64", status);
  define_op("ClearwingLocatedCopy", "value: dtype", status);
}

static void *located_output(op_call *call, integers shape) {
  size_t bytes = cw_dtype_size(output_dtype(call, 0));
  for (int axis = 0; axis < shape.count; axis++) {
    REQUIRE(call,
            shape.at[axis] >= 0 && !__builtin_mul_overflow(bytes, shape.at[axis], &bytes) &&
                bytes <= INT64_MAX,
            "axis %d cannot have the size %ld", axis, shape.at[axis]);
  }
  void *address = tf.TF_TensorData(call_new_output(call, 0, shape.count, shape.at, bytes));
  *(int64_t *)tf.TF_TensorData(call_new_output(call, 1, 0, NULL, sizeof(int64_t))) =
      bytes ? (int64_t)address : 0;
  return address;
}

static void new_tensor(op_call *call) { located_output(call, input_integers(call, 0)); }

/* The input may be a temporary that TensorFlow made for this op; the copy outlasts it. */
static void located_copy(op_call *call) {
  cw_value *value = input(call, 0);
  call_check_engine(call, memory_write(located_output(call, input_shape(call, 0)), value));
}

cw_status cw_tensorflow_exchange(void *address, cw_cell *cell, bool to_tensor, TF_DataType type,
                                 int rank, const int64_t *shape) {
  cw_dtype dtype = dtype_from_tensorflow(type);
  cw_layout layout = cw_layout_packed(rank, shape);
  size_t scope = cw_scope_open();
  cw_status status =
      to_tensor ? memory_write(address, cw_cell_read(cell, dtype, &layout))
                : cw_cell_write(cell, &layout, memory_read(NULL, address, dtype, rank, shape));
  cw_scope_close(scope);
  return status;
}

const op_row exchange_ops[] = {
    {"ClearwingLocatedCopy", located_copy, NULL, ALL_DTYPES, "address"},
    {"ClearwingNewTensor", new_tensor, NULL, ALL_DTYPES, "shape address"},
    {NULL}};

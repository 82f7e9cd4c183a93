/* Ops that make or fill tensors. What is empty reads as zeros, and takes no memory yet. */
#include "../op.h"

static cw_layout sizes_at(op_call *call, int at) {
  integers shape = list(call, at);
  REQUIRE(shape.count <= CW_MAX_RANK);
  for (int axis = 0; axis < shape.count; axis++) REQUIRE(shape.at[axis] >= 0);
  return cw_layout_packed(shape.count, shape.at);
}

static void empty(op_call *call) {
  cw_dtype dtype = options_at(call, 1, CW_DTYPE_COUNT);
  cw_layout layout = sizes_at(call, 0);
  order strides = format_at(call, 5, layout.rank, NULL);
  pack_in_order(&layout, &strides);
  give_object(call, tensor_new(call->device_index, dtype, &layout, NULL));
}

static void empty_strided(op_call *call) {
  cw_dtype dtype = options_at(call, 2, CW_DTYPE_COUNT);
  cw_layout layout = sizes_at(call, 0), strides = sizes_at(call, 1);
  REQUIRE(strides.rank == layout.rank);
  memcpy(layout.strides, strides.shape, sizeof layout.strides);
  give_object(call, tensor_new(call->device_index, dtype, &layout, NULL));
}

static void fill(op_call *call) {
  const operand *self = &call->at[0];
  REQUIRE(self->kind == ON_DEVICE);
  cw_value *each =
      given(call, 1) ? filler(call, 1, self->dtype) : cw_scalar(call->device, self->dtype, 0);
  give_strided(call, cw_broadcast(each, self->layout.rank, self->layout.shape),
               order_of_layout(&self->layout));
}

/* Floats are worked out in float64 where there is that, as on the CPU. */
static void count_up(op_call *call) {
  bool is_whole = true;
  for (int at = 0; at < 3; at++) is_whole &= !given(call, at) || call->at[at].dtype == CW_INT64;
  cw_dtype dtype = options_at(call, 3, is_whole ? CW_INT64 : CW_DTYPE_COUNT);
  REQUIRE(DTYPE(dtype) & (is_whole ? REALS : FLOATS));
  double start = real_or(call, 0, 0), end = real(call, 1), step = real_or(call, 2, 1);
  double count = ceil((end - start) / step);
  REQUIRE((end - start) / step >= 0 && isfinite(step) && count < 0x1p48);
  REQUIRE(!is_whole || (fabs(start) < 0x1p52 && fabs(end) < 0x1p52));
  cw_dtype working = is_whole                                        ? CW_INT64
                     : cw_device_describe(call->device)->has_float64 ? CW_FLOAT64
                                                                     : CW_FLOAT32;
  cw_value *x = cw_iota(call->device, working, (int64_t)count);
  if (step != 1) x = times(x, step);
  give(call, cw_cast(given(call, 0) ? plus(x, start) : x, dtype));
}

const op_row factories_ops[] = {
    {"empty.memory_format", "size " OPTIONS " memory_format", empty},
    {"empty_strided", "size stride " OPTIONS, empty_strided},
    {"fill zero_", "self value", fill, 0, HAS_FOREACH},
    {"arange.default arange.start arange.start_step", "start end step " OPTIONS, count_up},
    {NULL}};

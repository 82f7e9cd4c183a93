/* Ops that make or fill tensors. What is empty reads as zeros, and takes no memory yet. */
#include "../op.h"

static cw_layout sizes_at(op_call *call, int at) {
  if (list_length(call, at) > CW_MAX_RANK) {
    PyErr_Format(PyExc_RuntimeError, "a tensor on an OpenCL device has at most %d axes",
                 CW_MAX_RANK);
    decline(call);
  }
  integers shape = list(call, at);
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

static void zeros(op_call *call) {
  cw_dtype dtype = options_at(call, 1, CW_DTYPE_COUNT);
  give(call, filled(call->device, dtype, list(call, 0), 0));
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
static cw_dtype widest_float(op_call *call) {
  return cw_device_describe(call->device)->has_float64 ? CW_FLOAT64 : CW_FLOAT32;
}

/* With a variant of 1, it includes the end. */
static void count_up(op_call *call) {
  bool is_whole = true;
  for (int at = 0; at < 3; at++) is_whole &= !given(call, at) || call->at[at].dtype == CW_INT64;
  cw_dtype dtype = options_at(call, 3, is_whole && !variant(call) ? CW_INT64 : CW_DTYPE_COUNT);
  double start = real_or(call, 0, 0), end = real(call, 1), step = real_or(call, 2, 1);
  bool has_fractions = start != trunc(start) || end != trunc(end) || step != trunc(step);
  REQUIRE(DTYPE(dtype) & (has_fractions ? FLOATS : REALS));
  double count = variant(call) ? floor((end - start) / step) + 1 : ceil((end - start) / step);
  REQUIRE((end - start) / step >= 0 && isfinite(step) && count < 0x1p48);
  REQUIRE(!is_whole || (fabs(start) < 0x1p52 && fabs(end) < 0x1p52));
  cw_value *x = cw_iota(call->device, is_whole ? CW_INT64 : widest_float(call), (int64_t)count);
  if (step != 1) x = times(x, step);
  give(call, cw_cast(given(call, 0) ? plus(x, start) : x, dtype));
}

/* Each half starts from its own end, so that both ends are exact. The variant takes powers. */
static void space_evenly(op_call *call) {
  cw_dtype dtype = options_at(call, 3, CW_DTYPE_COUNT);
  int64_t count = integer(call, 2), half = count > 1 ? count / 2 : 1;
  double start = real(call, 0), end = real(call, 1);
  REQUIRE(dtype != CW_BOOL && count >= 0);
  if (DTYPE(dtype) & INTEGERS && !variant(call)) start = trunc(start), end = trunc(end);
  double step = count > 1 ? (end - start) / (double)(count - 1) : 0;
  cw_value *place = cw_iota(call->device, widest_float(call), count);
  cw_value *x =
      cw_select(with_number(CW_LESS, place, (double)half), plus(times(place, step), start),
                plus(times(plus(place, (double)(1 - count)), step), end));
  if (variant(call)) x = cw_binary(CW_POWER, cw_scalar_like(x, real(call, 7)), x);
  give(call, cw_cast(x, dtype));
}

static void identity(op_call *call) {
  cw_dtype dtype = options_at(call, 2, CW_DTYPE_COUNT);
  integers shape = SHAPE(integer(call, 0), integer(call, given(call, 1)));
  give(call, cw_cast(equal(positions(call->device, CW_INT64, shape, 0),
                           positions(call->device, CW_INT64, shape, 1)),
                     dtype));
}

const op_row factories_ops[] = {
    {"empty.memory_format", "size " OPTIONS " memory_format", empty},
    {"empty_strided", "size stride " OPTIONS, empty_strided},
    {"_efficientzerotensor", "size " OPTIONS, zeros},
    {"fill zero_", "self value", fill, 0, HAS_FOREACH},
    {"arange", "start end step " OPTIONS, count_up},
    {"range", "start end step " OPTIONS, count_up, 1},
    {"linspace.default linspace.out", "start end steps " OPTIONS, space_evenly},
    {"logspace.default logspace.out", "start end steps " OPTIONS " base", space_evenly, 1},
    {"eye", "n m " OPTIONS, identity},
    {NULL}};

/* Copies: within the device, to it, and from it. The package makes the host's side plain first. */
#include "../op.h"

static cw_value *marked(op_call *call, int at, cw_dtype dtype) {
  return with_marks(call, &call->at[at], converted(call, &call->at[at], dtype));
}

static void download(op_call *call, cw_value *value, void *data) {
  REQUIRE(step_download(call->device_index, valid(call, value), data));
}

static void copy(op_call *call) {
  const operand *target = &call->at[0], *source = &call->at[1];
  bool is_cast = source->dtype != target->dtype;
  /* PyTorch warns as it drops an imaginary part. */
  REQUIRE(!is_cast || !(DTYPE(source->dtype) & COMPLEXES) || DTYPE(target->dtype) & COMPLEXES);
  REQUIRE(!is_cast || (source->kind != ON_HOST && target->kind != ON_HOST));
  cw_value *x = source->kind == NUMBER    ? converted(call, source, target->dtype)
                : source->kind == ON_HOST ? with_marks(call, source, uploaded(call, source))
                                          : marked(call, 1, target->dtype);
  x = with_marks(call, target, cw_broadcast(x, target->layout.rank, target->layout.shape));
  if (target->kind != ON_HOST) {
    give(call, x);
    return;
  }
  order by = order_of_layout(&target->layout);
  REQUIRE(is_packed_in_order(&target->layout, &by) || cw_value_count(x) == 0);
  download(call, arranged(x, &by), target->data);
  give_object(call, Py_NewRef(target->object));
}

static void clone_tensor(op_call *call) {
  cw_value *x = marked(call, 0, call->at[0].dtype);
  give_strided(call, x, format_at(call, 1, cw_value_rank(x), &call->at[0]));
}

static void convert(op_call *call) {
  const operand *source = &call->at[0];
  REQUIRE(source->kind == ON_DEVICE);
  cw_dtype dtype = options_at(call, 1, source->dtype);
  REQUIRE(!(DTYPE(source->dtype) & COMPLEXES) || DTYPE(dtype) & COMPLEXES);
  give_strided(call, converted(call, source, dtype),
               format_at(call, 5, source->layout.rank, source));
}

static void item(op_call *call) {
  cw_value *x = widened(input(call, 0));
  union {
    uint64_t bits;
    float singles[2];
    double doubles[2];
  } data = {.doubles = {0}};
  REQUIRE(x && cw_value_count(x) == 1);
  download(call, x, &data);
  cw_dtype dtype = dtype_of(x);
  bool is_single = dtype == CW_FLOAT32 || dtype == CW_COMPLEX64;
  double parts[] = {is_single ? data.singles[0] : data.doubles[0],
                    is_single ? data.singles[1] : data.doubles[1]};
  int unused = holds(x, INTEGERS) ? 64 - 8 * (int)cw_dtype_size(dtype) : 0;
  give_object(call, holds(x, FLOATS)      ? PyFloat_FromDouble(parts[0])
                    : holds(x, COMPLEXES) ? PyComplex_FromDoubles(parts[0], parts[1])
                    : holds(x, BOOLEANS)  ? PyBool_FromLong(data.bits != 0)
                    : holds(x, SIGNED_INTEGERS)
                        ? PyLong_FromLongLong((int64_t)(data.bits << unused) >> unused)
                        : PyLong_FromUnsignedLongLong(data.bits));
}

const op_row copies_ops[] = {{"copy_", "self src non_blocking", copy, 0, HAS_FOREACH},
                             {"clone", "self memory_format", clone_tensor},
                             {"_to_copy", "self " OPTIONS " memory_format non_blocking", convert},
                             {"_local_scalar_dense", "self", item},
                             {NULL}};

/* Records elementwise ops and conversions: promotion, broadcasting, and doing no work twice along
 * an axis where every operand repeats. */
#include "engine/primitives/primitives.h"
#include "engine/steps/step.h"
#include "kernels/fused/op_table.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

static node *under_broadcast_scalar(node *x) {
  return x->op.kind == TERM_VIEW && node_is_scalar(x->inputs[0]) ? x->inputs[0] : x;
}

/* Whether `x` changes along an axis, counted from its last. */
static bool varies(const node *x, int from_end) {
  int axis = x->op.rank - from_end;
  if (axis < 0 || x->op.shape[axis] == 1) return false;
  return x->op.kind != TERM_VIEW || x->op.attributes[1 + axis] != 0;
}

/* `x` broadcast to a shape in which some axes that it repeats along may have shrunk to 1. */
static node *fit(node *x, int rank, const int64_t *shape) {
  if (node_is_scalar(x) || has_shape(x, rank, shape)) return x;
  cw_layout own = cw_layout_packed(x->op.rank, x->op.shape);
  cw_layout layout = cw_layout_packed(rank, shape);
  for (int axis = 0; axis < rank; axis++) {
    layout.strides[axis] = varies(x, rank - axis) ? own.strides[axis - rank + own.rank] : 0;
  }
  return make_view(x, &layout);
}

static node *make_pointwise(operation op, node *const *operands) {
  ASSUME(op.input_count > 0);
  int64_t shape[CW_MAX_RANK];
  int rank = 0;
  for (int i = 0; i < op.input_count; i++) {
    if (!operands[i]) return NULL;
    if (!broadcast_shapes(&rank, shape, operands[i]->op.rank, operands[i]->op.shape)) {
      return refuse("%s cannot broadcast shapes %s and %s together; each axis must match or be 1",
                    cw_op_name((cw_op)op.code), describe_shape(rank, shape).is,
                    describe(operands[i]).is);
    }
  }
  int64_t distinct[CW_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) {
    distinct[axis] = smaller(shape[axis], 1);
    for (int i = 0; i < op.input_count; i++) {
      if (varies(operands[i], rank - axis)) distinct[axis] = shape[axis];
    }
  }
  op.rank = rank;
  op.shape = distinct;
  if (check_shape(rank, shape) != CW_OK) return NULL;
  node *inputs[MAX_INPUTS];
  bool on_host = product(rank, distinct) == 1;
  for (int i = 0; i < op.input_count; i++) {
    inputs[i] = fit(under_broadcast_scalar(operands[i]), rank, distinct);
    if (!inputs[i]) return NULL;
    on_host &= node_is_scalar(inputs[i]);
  }
  node *result = NULL;
  if (!on_host || !fold_on_host(&op, inputs, &result)) {
    result = node_make(operands[0]->device, &op, inputs);
  }
  return make_broadcast(result, rank, shape);
}

node *make_cast(node *x, cw_dtype dtype) {
  if (!x || x->op.dtype == dtype) return x;
  return make_pointwise((operation){.kind = TERM_CAST, .dtype = dtype, .input_count = 1}, &x);
}

node *make_copy(node *x) {
  if (!x) return NULL;
  return node_make_unique(x->device,
                          &(operation){.kind = TERM_CAST,
                                       .dtype = x->op.dtype,
                                       .rank = x->op.rank,
                                       .shape = x->op.shape,
                                       .input_count = 1},
                          &x);
}

/* Whether registers hold the dtype exactly as memory does. */
static bool has_plain_bits(cw_dtype dtype) {
  return dtype != CW_BOOL && !dtype_is_narrow_float(dtype) && !dtype_is_complex(dtype);
}

node *make_bitcast(node *x, cw_dtype dtype) {
  if (!x || x->op.dtype == dtype) return x;
  int64_t from = (int64_t)cw_dtype_size(x->op.dtype);
  int64_t to = (int64_t)cw_dtype_size(dtype);
  if (from == to && has_plain_bits(x->op.dtype) && has_plain_bits(dtype)) {
    return make_pointwise((operation){.kind = TERM_BITCAST, .dtype = dtype, .input_count = 1}, &x);
  }
  cw_layout result = cw_layout_packed(x->op.rank, x->op.shape);
  if (from != to) {
    if (result.rank == 0) result.shape[result.rank++] = 1;
    int64_t *last = &result.shape[result.rank - 1];
    if (*last * from % to != 0) {
      return refuse("the last axis of %s %s is no whole number of %s; reshape or pad it",
                    cw_dtype_name(x->op.dtype), describe(x).is, cw_dtype_name(dtype));
    }
    *last = *last * from / to;
  }
  x = unshaped(x);
  return node_make(x->device,
                   &(operation){.kind = TERM_REINTERPRET,
                                .dtype = dtype,
                                .rank = result.rank,
                                .shape = result.shape,
                                .input_count = 1},
                   &x);
}

node *make_iota(cw_device *device, cw_dtype dtype, int64_t count) {
  if (count == 1) return make_reshape(make_scalar(device, dtype, 0), 1, &count);
  bool direct = has_plain_bits(dtype);
  node *iota = node_make(
      device,
      &(operation){
          .kind = TERM_IOTA, .dtype = direct ? dtype : CW_INT64, .rank = 1, .shape = &count},
      NULL);
  return make_cast(iota, dtype);
}

static cw_dtype operand_dtype(const op_row *row, node *const *operands) {
  int first = row->rule == RULE_SELECT;
  cw_dtype dtype = operands[first]->op.dtype;
  for (int i = first + 1; i < row->arity && operands[i]; i++)
    dtype = cw_promote(dtype, operands[i]->op.dtype);
  switch (row->rule) {
  case RULE_NUMERIC:
  case RULE_COMPARE: return dtype == CW_BOOL ? CW_INT8 : dtype;
  case RULE_FLOAT: return dtype_floating(dtype);
  case RULE_QUOTIENT:
    if (dtype_class_of(dtype) >= CLASS_FLOAT) return dtype;
    return cw_device_describe(operands[0]->device)->has_float64 ? CW_FLOAT64 : CW_FLOAT32;
  case RULE_JOIN: return dtype_widened(dtype_floating(dtype));
  case RULE_LOGICAL: return CW_BOOL;
  case RULE_PHILOX:
  case RULE_DRAW: return CW_UINT64;
  default: return dtype;
  }
}

static cw_dtype result_dtype(dtype_rule rule, cw_dtype operands) {
  switch (rule) {
  case RULE_COMPARE: return CW_BOOL;
  case RULE_PART: return dtype_real(operands);
  case RULE_JOIN: return dtype_with(CLASS_COMPLEX, 2 * cw_dtype_size(operands));
  case RULE_PHILOX: return CW_UINT32;
  case RULE_DRAW: return CW_FLOAT32;
  default: return operands;
  }
}

/* Arithmetic on bool is logic. */
static cw_op for_bool(cw_op op) {
  if (op == CW_ADD || op == CW_MAXIMUM) return CW_LOGICAL_OR;
  if (op == CW_MULTIPLY || op == CW_MINIMUM) return CW_LOGICAL_AND;
  return op == CW_ABS ? CW_REAL : op;
}

/* The general power is slow, so small whole powers are
 * products. This gives the exponent if it is one of those, or else 0. 16-bit floats round too
 * coarsely for a second product. An exponent that was computed, such as a step's number, would give
 * each of the first steps a plan of its own; the kernel makes the same products. */
static int small_exponent(const node *exponent, cw_dtype dtype) {
  if (exponent->op.rank > 0 || exponent->op.code) return 0;
  for (int n = dtype_is_narrow_float(dtype) ? 2 : 4; n > 0; n--) {
    if (scalar_equals(exponent, n)) return n;
  }
  return 0;
}

static node *make_small_power(node *x, int exponent) {
  if (exponent == 1) return make_copy(x);
  node *square = make_unary(CW_SQUARE, x);
  return exponent == 2 ? square : make_binary(CW_MULTIPLY, square, exponent == 3 ? x : square);
}

node *make_elementwise(cw_op op, node *const *operands) {
  const op_row *row = &op_table[op];
  ASSUME(row->arity > (row->rule == RULE_SELECT));
  for (int i = 0; i < row->arity; i++) {
    if (!operands[i]) return NULL;
  }
  cw_dtype dtype = operand_dtype(row, operands);
  if (!op_expression(op, dtype)) {
    fail(CW_ERROR_UNSUPPORTED, "%s does not take %s; cast the operands", row->name,
         cw_dtype_name(dtype));
    return NULL;
  }
  if (dtype == CW_BOOL) op = for_bool(op);
  if (op == CW_MULTIPLY && operands[0] == operands[1]) return make_unary(CW_SQUARE, operands[0]);
  int exponent = op == CW_POWER ? small_exponent(operands[1], dtype) : 0;
  if (exponent) return make_small_power(make_cast(operands[0], dtype), exponent);
  node *cast[MAX_INPUTS] = {0};
  for (int i = 0; i < row->arity; i++) {
    cast[i] = make_cast(operands[i], row->rule == RULE_SELECT && i == 0 ? CW_BOOL : dtype);
  }
  return make_pointwise((operation){.kind = TERM_ELEMENTWISE,
                                    .code = (int)op,
                                    .dtype = result_dtype(row->rule, dtype),
                                    .input_count = row->arity},
                        cast);
}

node *make_unary(cw_op op, node *x) { return make_elementwise(op, (node *[MAX_INPUTS]){x}); }

node *make_binary(cw_op op, node *a, node *b) {
  return make_elementwise(op, (node *[MAX_INPUTS]){a, b});
}

node *make_select(node *condition, node *if_true, node *if_false) {
  return make_elementwise(CW_SELECT, (node *[MAX_INPUTS]){condition, if_true, if_false});
}

/* QR factorisations, and products with their Q, which stays a list of reflectors. */
#include <float.h>

#include "ops/linear/routines.h"

enum {
  BLOCK = 128,    /* how many reflectors reach other columns as one product */
  SMALL = 1 << 14 /* up to this many elements, a kernel reflects a matrix sooner than products */
};

/* The reflectors together take b to b - V y, where a triangular system gives y. */
static void apply_block(stack a, stack taus, stack b, bool is_adjoint) {
  stack v = transposed(stack_new(a.call, a.dtype, a.count, a.columns, a.rows));
  stack_write(v, cw_select(is_placed(a, CW_GREATER), stack_read(a), is_placed(a, CW_EQUAL)));
  cw_value *factors = stack_read(transposed(taus)), *back = adjoint(stack_read(v));
  if (is_adjoint) factors = conjugated(factors);
  stack y = stack_new(a.call, a.dtype, a.count, a.columns, b.columns);
  stack t = stack_new(a.call, a.dtype, a.count, a.columns, a.columns);
  stack_write(y, multiply(factors, matmul(back, stack_read(b))));
  stack_write(t, multiply(factors, matmul(back, stack_read(v))));
  substitute(t, y, CW_UNIT_DIAGONAL | (is_adjoint ? 0 : CW_UPPER));
  stack_subtract_product(b, stack_read(v), stack_read(y));
  stack_drop(v);
  stack_drop(y);
  stack_drop(t);
}

void apply_q(stack a, stack taus, stack b, bool is_adjoint) {
  if (b.columns == 0) return;
  if (b.rows * larger(b.columns, taus.columns) <= SMALL) {
    int64_t strip = b.call->is_cpu || b.rows <= 32 ? 1 : 8;
    LAUNCH(householder, apply_q, "RRUii", {columns_of(a, 0, taus.columns), taus, b},
           {strip, is_adjoint}, b.count * divide_up(b.columns, strip),
           2 * b.rows * taus.columns * strip, strip * strip);
    return;
  }
  int64_t blocks = divide_up(taus.columns, BLOCK);
  for (int64_t i = 0; i < blocks; i++) {
    int64_t first = (is_adjoint ? i : blocks - 1 - i) * BLOCK,
            end = smaller(first + BLOCK, taus.columns);
    apply_block(corner(columns_of(a, 0, end), first), columns_of(taus, first, end),
                rows_from(b, first), is_adjoint);
  }
}

/* Does what the kernels' make_reflector does, with the engine's ops. */
static void reflect_column(stack x, stack tau) {
  cw_value *scale = cw_reduce(CW_REDUCE_MAX, absolute(stack_read(x)), 1U << ROWS, true);
  scale = with_number(CW_MAXIMUM, scale, dtype_real(x.dtype) == CW_FLOAT64 ? DBL_MIN : FLT_MIN);
  cw_value *head = divide(stack_read(rows_of(x, 0, 1)), scale);
  cw_value *tail = divide(stack_read(rows_from(x, 1)), scale);
  cw_value *rest =
      cw_reduce(CW_REDUCE_SUM, real_part(multiply(tail, conjugated(tail))), 1U << ROWS, true);
  cw_value *length = cw_unary(CW_SQRT, add(square(absolute(head)), rest));
  cw_value *beta = negative(cw_binary(CW_COPYSIGN, length, real_part(head)));
  cw_value *stays = both(with_number(CW_EQUAL, rest, 0), equal(head, real_part(head)));
  stack_write(tau, replaced(stays, 0, divide(subtract(beta, head), beta)));
  stack_write(rows_from(x, 1), replaced(stays, 0, divide(tail, subtract(head, beta))));
  stack_write(rows_of(x, 0, 1), multiply(cw_select(stays, head, beta), scale));
}

static void factor_in_strips(stack a, stack taus) {
  held_block held = held_strip(a);
  for (int64_t first = 0; first < a.columns; first += held.columns) {
    int64_t end = smaller(first + held.columns, a.columns), width = end - first;
    stack below = rows_from(a, first), strip = columns_of(below, first, end);
    stack own = columns_of(taus, first, end);
    LAUNCH(householder_gpu, factor_strip_qr, "UU", {strip, own}, {0}, a.count,
           below.rows * width * width, MOST_LANES, held);
    LAUNCH(householder_gpu, follow_strip_qr, "RRU", {strip, own, columns_from(below, end)}, {0},
           a.count * (a.columns - end), 2 * below.rows * width, MOST_LANES, {held.rows, 1});
  }
}

static void factor_panel(stack a, stack taus) {
  bool is_tall = a.rows > cw_private_linear_limits()->tallest;
  bool has_strips = !is_tall && suits_strips(a);
  int64_t leaf = is_tall ? 1 : has_strips ? BLOCK : panel_width(a.rows);
  if (a.columns > leaf) {
    int64_t middle = has_strips ? BLOCK : split(a.columns, leaf);
    factor_panel(columns_of(a, 0, middle), columns_of(taus, 0, middle));
    apply_q(a, columns_of(taus, 0, middle), columns_from(a, middle), true);
    factor_panel(corner(a, middle), columns_from(taus, middle));
  } else if (is_tall && a.columns > 0) {
    reflect_column(a, taus);
  } else if (has_strips) {
    factor_in_strips(a, taus);
  } else {
    LAUNCH(householder, factor_qr, "UU", {a, taus}, .tasks = a.count,
           .work = a.rows * a.columns * a.columns, .width = a.rows * a.columns / 4 + 1);
  }
}

reflectors factor_qr(stack matrices) {
  stack a = stack_by_columns(matrices);
  stack taus = stack_new(a.call, a.dtype, a.count, 1, smaller(a.rows, a.columns));
  factor_panel(columns_of(a, 0, taus.columns), taus);
  apply_q(a, taus, columns_from(a, taus.columns), true);
  return (reflectors){a, taus};
}

stack form_q(reflectors q, int64_t columns) {
  stack formed = stack_identities(q.a, q.a.rows, columns);
  /* A reflector changes none of the identity's columns before its own. */
  for (int64_t first = round_up(q.taus.columns, BLOCK) - BLOCK; first >= 0; first -= BLOCK) {
    stack taus = columns_of(q.taus, first, smaller(first + BLOCK, q.taus.columns));
    apply_q(corner(q.a, first), taus, corner(formed, first), false);
  }
  return formed;
}

void linear_reflectors(const stack *operands, cw_value **results) {
  reflectors q = factor_qr(operands[0]);
  results[0] = stack_read(q.a);
  results[1] = stack_read(q.taus);
}

void linear_qr(const stack *operands, cw_value **results) {
  reflectors q = factor_qr(operands[0]);
  int64_t size = wants(q.a, CW_COMPLETE) ? q.a.rows : q.taus.columns;
  if (wants(q.a, CW_VECTORS)) results[1] = stack_result(form_q(q, size));
  results[0] = triangle(rows_of(q.a, 0, size), CW_LESS_EQUAL);
}

/* The cells of LSTM and GRU layers. The workspace that one saves for its gradient is its gates
 * before their activations, which the gradient records again. */
#include "../op.h"

static cw_value *sigmoid(cw_value *x) { return cw_unary(CW_SIGMOID, x); }
static cw_value *squashed(cw_value *x) { return cw_unary(CW_TANH, x); }

static cw_value *through_sigmoid(cw_value *y, cw_value *gradient) {
  return cw_activation_gradient(CW_ACTIVATION_SIGMOID, y, gradient, 0);
}

static cw_value *through_tanh(cw_value *y, cw_value *gradient) {
  return cw_activation_gradient(CW_ACTIVATION_TANH, y, gradient, 0);
}

static void split(op_call *call, cw_value *gates, int count, cw_value **parts) {
  REQUIRE(cw_value_rank(valid(call, gates)) == 2 && cw_value_shape(gates)[1] % count == 0);
  int64_t width = cw_value_shape(gates)[1] / count;
  for (int i = 0; i < count; i++) parts[i] = sliced(gates, 1, i * width, width);
}

/* The first two arguments are the gates from the input and the state; the last two their biases. */
static cw_value *gates_at(op_call *call, int at, cw_value *state) {
  cw_value *gates = widened(input_like(call, at, state));
  return given(call, 3 + at) ? add(gates, input_like(call, 3 + at, state)) : gates;
}

static void give_bias_gradient(op_call *call, int at, cw_value *gates) {
  give_if(call, flag(call, at), cw_reduce(CW_REDUCE_SUM, gates, 1, false));
}

static void lstm_gates(op_call *call, cw_value *all, cw_value *gates[4]) {
  split(call, all, 4, gates);
  for (int i = 0; i < 4; i++) gates[i] = (i == 2 ? squashed : sigmoid)(gates[i]);
}

static void lstm(op_call *call) {
  cw_value *cell = input_in(call, 2, FLOATS), *gates[4];
  cw_value *all = add(gates_at(call, 0, cell), gates_at(call, 1, cell));
  lstm_gates(call, all, gates);
  cw_value *next = add(multiply(gates[1], cell), multiply(gates[0], gates[2]));
  next = cw_cast(next, dtype_of(cell));
  give(call, cw_cast(multiply(gates[3], squashed(widened(next))), dtype_of(cell)));
  give(call, next);
  give(call, all);
}

static void lstm_back(op_call *call) {
  cw_value *cell = input(call, 2), *shown = squashed(widened(input(call, 3))), *gates[4];
  lstm_gates(call, input(call, 4), gates);
  cw_value *for_state = given(call, 0) ? widened(input(call, 0)) : cw_scalar_like(shown, 0);
  cw_value *for_cell = through_tanh(shown, multiply(for_state, gates[3]));
  if (given(call, 1)) for_cell = add(for_cell, input(call, 1));
  cw_value *parts[] = {through_sigmoid(gates[0], multiply(for_cell, gates[2])),
                       through_sigmoid(gates[1], multiply(for_cell, cell)),
                       through_tanh(gates[2], multiply(for_cell, gates[0])),
                       through_sigmoid(gates[3], multiply(for_state, shown))};
  cw_value *all = cw_cast(cw_concatenate(4, parts, 1), dtype_of(cell));
  give(call, all);
  give(call, cw_cast(multiply(for_cell, gates[1]), dtype_of(cell)));
  give_bias_gradient(call, 5, all);
}

/* Its workspace has the two gates, the candidate, the state's part of that, and the state. */
static void gru(op_call *call) {
  cw_value *state = input_in(call, 2, FLOATS), *own[3], *carried[3];
  split(call, gates_at(call, 0, state), 3, own);
  split(call, gates_at(call, 1, state), 3, carried);
  cw_value *reset = sigmoid(add(own[0], carried[0])), *keep = sigmoid(add(own[1], carried[1]));
  cw_value *candidate = squashed(add(own[2], multiply(reset, carried[2])));
  give(call, cw_cast(add(candidate, multiply(keep, subtract(state, candidate))), dtype_of(state)));
  give(call, cw_concatenate(5, (cw_value *[]){reset, keep, candidate, carried[2], state}, 1));
}

static void gru_back(op_call *call) {
  cw_value *saved[5], *gradient = input(call, 0), *wide = widened(gradient);
  split(call, input(call, 1), 5, saved);
  cw_value *for_candidate = through_tanh(saved[2], multiply(wide, one_minus(saved[1])));
  cw_value *parts[] = {through_sigmoid(saved[0], multiply(for_candidate, saved[3])),
                       through_sigmoid(saved[1], multiply(wide, subtract(saved[4], saved[2]))),
                       for_candidate};
  cw_value *own = cw_cast(cw_concatenate(3, parts, 1), dtype_of(gradient));
  parts[2] = multiply(for_candidate, saved[0]);
  cw_value *carried = cw_cast(cw_concatenate(3, parts, 1), dtype_of(gradient));
  give(call, own);
  give(call, carried);
  give(call, cw_cast(multiply(wide, saved[1]), dtype_of(gradient)));
  give_bias_gradient(call, 2, own);
  give_bias_gradient(call, 2, carried);
}

#define GATES "input_gates hidden_gates cx|hx input_bias hidden_bias"

const op_row recurrent_ops[] = {
    {"_thnn_fused_lstm_cell", GATES, lstm},
    {"_thnn_fused_lstm_cell_backward_impl", "grad_hy grad_cy cx cy workspace has_bias", lstm_back},
    {"_thnn_fused_gru_cell", GATES, gru},
    {"_thnn_fused_gru_cell_backward", "grad_hy workspace has_bias", gru_back},
    {NULL}};

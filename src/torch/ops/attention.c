/* Fused attention. In the place of its statistics, the forward pass saves only dropout's seeds: the
 * gradient records the same ops again, and equal ops are one. */
#include "../op.h"

enum { QUERY, KEY, VALUE, BIAS, DROPOUT, CAUSAL, SCALE, GRADIENT, OUTPUT, SEED, OFFSET };

static cw_attention attention_of(op_call *call, cw_value *const seeds[2]) {
  cw_value *query = input_in(call, QUERY, FLOATS);
  integers grid = shape_of(query);
  REQUIRE(grid.count >= 2);
  cw_attention self = {query, input_like(call, KEY, query), input_like(call, VALUE, query)};
  REQUIRE(cw_value_rank(self.key) == grid.count);
  self.scale = real_or(call, SCALE, 1 / sqrt((double)grid.at[grid.count - 1]));
  self.is_causal = flag(call, CAUSAL);
  grid.at[grid.count - 1] = cw_value_shape(self.key)[grid.count - 2];
  if (given(call, BIAS)) self.mask = input(call, BIAS);
  /* As a mask, minus infinity hides whole tiles, and a query that sees nothing gives zeros. */
  if (holds(self.mask, FLOATS)) {
    self.bias = self.mask;
    self.mask = valid(call, with_number(CW_NOT_EQUAL, self.bias, -INFINITY));
  }
  double dropout = real(call, DROPOUT);
  if (dropout > 0) {
    cw_stream stream = stream_of(seeds);
    cw_value *kept = with_number(CW_GREATER_EQUAL, uniform(&stream, CW_FLOAT32, grid), dropout);
    self.factor = valid(call, where(kept, cw_scalar(call->device, CW_FLOAT32, 1 / (1 - dropout))));
  }
  return self;
}

static void attend(op_call *call) {
  cw_value *zero = cw_scalar(on(input(call, QUERY)), CW_INT64, 0), *seeds[] = {zero, zero};
  if (real(call, DROPOUT) > 0) next_seeds(call, -1, seeds);
  cw_attention self = attention_of(call, seeds);
  give_strided(call, cw_attend(&self), order_of_layout(&call->at[QUERY].layout));
  for (int i = 0; i < 3; i++) give_if(call, false, NULL);
  for (int i = 0; i < 2; i++) give_object(call, PyLong_FromLong(0));
  for (int i = 0; i < 2; i++) give(call, seeds[i]);
  give_if(call, false, NULL);
}

static void attend_back(op_call *call) {
  cw_attention self = attention_of(call, (cw_value *[]){input(call, SEED), input(call, OFFSET)});
  cw_value *gradients[3] = {0};
  cw_value *output = valid(call, cw_attend_with_gradients(&self, input(call, GRADIENT), gradients));
  /* The planner fuses a gradient only beside its output, which an earlier read may have taken. */
  cw_origin origin;
  cw_value_origin(input(call, OUTPUT), &origin);
  if (!origin.is_pending) step_keep(call->device_index, output);
  for (int at = QUERY; at <= VALUE; at++)
    give_strided(call, gradients[at], order_of_layout(&call->at[at].layout));
  give_if(call, false, NULL);
}

#define ATTENDING "query key value attn_bias dropout_p is_causal scale "

const op_row attention_ops[] = {
    {"_scaled_dot_product_fused_attention_overrideable", ATTENDING "return_debug_mask", attend},
    {"_scaled_dot_product_fused_attention_overrideable_backward",
     ATTENDING "grad_out out philox_seed philox_offset grad_input_mask logsumexp cum_seq_q "
               "cum_seq_k max_q max_k",
     attend_back},
    {NULL}};

/* The optimisers' fused forms, and the scaling of losses, for one parameter at a time. */
#include "../op.h"

enum { WEIGHTS, GRADIENT, RATE, DECAY, MAXIMIZES, SCALE, FOUND_INFINITY, OWN };

/* It works in float32 or float64, in the order in which the engine holds the gradient. */
typedef struct {
  op_call *call;
  order by;
  cw_value *weights, *gradient, *rate;
} update;

static cw_value *state_at(const update *self, int at) {
  return widened(arranged(input_in(self->call, at, FLOATS), &self->by));
}

static cw_value *number_at(const update *self, int at) {
  return reshaped(converted(self->call, &self->call->at[at], dtype_of(self->weights)),
                  (integers){0});
}

/* A step whose gradients overflowed changes nothing. */
static void keep(const update *self, int at, cw_value *next) {
  op_call *call = self->call;
  if (given(call, FOUND_INFINITY))
    next = cw_select(with_number(CW_EQUAL, number_at(self, FOUND_INFINITY), 1), state_at(self, at),
                     next);
  store(call, at, restored(cw_cast(next, call->at[at].dtype), &self->by));
}

static update update_of(op_call *call, bool adds_decay) {
  update self = {call,
                 order_of_all(2, (cw_value *[]){input(call, WEIGHTS), input(call, GRADIENT)})};
  self.weights = valid(call, state_at(&self, WEIGHTS));
  self.gradient = state_at(&self, GRADIENT);
  self.rate = number_at(&self, RATE);
  if (given(call, SCALE))
    keep(&self, GRADIENT, self.gradient = divide(self.gradient, number_at(&self, SCALE)));
  if (flag(call, MAXIMIZES)) self.gradient = negative(self.gradient);
  if (real(call, DECAY) != 0 && adds_decay)
    self.gradient = add(self.gradient, times(self.weights, real(call, DECAY)));
  return self;
}

/* The state of a descent has the weights, and then the arguments from `first` on. */
static void descend(const update *self, cw_descent *step, int first) {
  step->gradient = self->gradient;
  for (int i = 1; i < step->state_count; i++) step->state[i] = state_at(self, first + i - 1);
  valid(self->call, cw_descend(step));
  for (int i = 0; i < step->state_count; i++)
    keep(self, i ? first + i - 1 : WEIGHTS, step->state[i]);
}

/* The variant says that the decay is decoupled. PyTorch adds epsilon after the bias correction. */
static void adam(op_call *call) {
  enum { MOMENTS = OWN, STEP = OWN + 3, BETA1, BETA2, EPSILON, AMSGRAD };
  update self = update_of(call, !variant(call));
  cw_value *betas[] = {number_at(&self, BETA1), number_at(&self, BETA2)}, *powers[2];
  for (int i = 0; i < 2; i++) powers[i] = cw_binary(CW_POWER, betas[i], number_at(&self, STEP));
  cw_value *epsilon = times(cw_unary(CW_SQRT, one_minus(powers[1])), real(call, EPSILON));
  if (variant(call))
    self.weights = multiply(self.weights, one_minus(times(self.rate, real(call, DECAY))));
  descend(&self,
          &(cw_descent){CW_OPTIMIZER_ADAM, .state_count = 3 + flag(call, AMSGRAD),
                        .scalar_count = 6, .state = {self.weights},
                        .scalars = {powers[0], powers[1], self.rate, betas[0], betas[1], epsilon}},
          MOMENTS);
}

static void adagrad(op_call *call) {
  enum { SUMS = OWN, STEP, RATE_DECAY, EPSILON };
  update self = update_of(call, true);
  cw_value *slowing = plus(times(plus(number_at(&self, STEP), -1), real(call, RATE_DECAY)), 1);
  descend(&self,
          &(cw_descent){CW_OPTIMIZER_ADAGRAD, .state_count = 2, .scalar_count = 2,
                        .state = {self.weights},
                        .scalars = {divide(self.rate, slowing), number_at(&self, EPSILON)}},
          SUMS);
}

/* Its dampening, and its first step, are not those of CW_OPTIMIZER_MOMENTUM. */
static void momentum(op_call *call) {
  enum { VELOCITY = OWN, MOMENTUM, DAMPENING, NESTEROV, IS_FIRST };
  update self = update_of(call, true);
  cw_value *direction = self.gradient;
  if (given(call, VELOCITY)) {
    if (!flag(call, IS_FIRST)) {
      direction = add(times(state_at(&self, VELOCITY), real(call, MOMENTUM)),
                      times(direction, 1 - real(call, DAMPENING)));
    }
    keep(&self, VELOCITY, direction);
    if (flag(call, NESTEROV))
      direction = add(self.gradient, times(direction, real(call, MOMENTUM)));
  }
  keep(&self, WEIGHTS, subtract(self.weights, multiply(self.rate, direction)));
}

static void unscale(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS), *found = input(call, 1);
  order by = order_of(x);
  cw_value *wide = widened(arranged(x, &by));
  cw_value *is_finite = cw_reduce(CW_REDUCE_ALL, cw_unary(CW_ISFINITE, wide), all_axes(x), false);
  cw_value *factor = reshaped(converted(call, &call->at[2], dtype_of(wide)), (integers){0});
  store(call, 0, restored(cw_cast(multiply(wide, factor), dtype_of(x)), &by));
  store(call, 1, cw_select(is_finite, found, cw_scalar_like(found, 1)));
}

static void adjust_scale(op_call *call) {
  cw_value *scale = input(call, 0), *streak = plus(input(call, 1), 1);
  cw_value *overflowed = reshaped(with_number(CW_NOT_EQUAL, input(call, 2), 0), (integers){0});
  cw_value *is_due = with_number(CW_EQUAL, streak, real(call, 5)),
           *grown = times(scale, real(call, 3));
  cw_value *grows = reshaped(both(is_due, cw_unary(CW_ISFINITE, grown)), (integers){0});
  give(call, cw_select(overflowed, times(scale, real(call, 4)), cw_select(grows, grown, scale)));
  store(call, 1, replaced(cw_binary(CW_LOGICAL_OR, overflowed, is_due), 0, streak));
}

#define SHARED "self grads lr weight_decay maximize grad_scale found_inf "
#define ADAM SHARED "exp_avgs exp_avg_sqs max_exp_avg_sqs state_steps beta1 beta2 eps amsgrad"

const op_row optimizers_ops[] = {
    {"_fused_adam_", ADAM, adam, false, FOR_EACH},
    {"_fused_adamw_", ADAM, adam, true, FOR_EACH},
    {"_fused_adagrad_", SHARED "state_sums state_steps lr_decay eps", adagrad, 0, FOR_EACH},
    {"_fused_sgd_", SHARED "momentum_buffer_list momentum dampening nesterov is_first_step",
     momentum, 0, FOR_EACH},
    {"_amp_foreach_non_finite_check_and_unscale_", "self found_inf inv_scale", unscale, 0,
     FOR_EACH},
    {"_amp_update_scale_",
     "self growth_tracker found_inf scale_growth_factor scale_backoff_factor growth_interval",
     adjust_scale},
    {NULL}};

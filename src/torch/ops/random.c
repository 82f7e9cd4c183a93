/* Random numbers and dropout. The arguments start with a tensor and a generator. */
#include "../op.h"

static cw_value *fractions(op_call *call, cw_value *like) {
  cw_stream stream = next_stream(call, 1);
  return uniform(&stream, dtype_of(like), shape_of(like));
}

static void fill_uniform(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS);
  double from = real(call, 2), to = real(call, 3);
  REQUIRE(from <= to && isfinite(to - from));
  cw_value *y = cw_cast(plus(times(fractions(call, x), to - from), from), dtype_of(x));
  give(call, replaced(with_number(CW_EQUAL, y, to), from, y));
}

static void fill_normal(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS);
  REQUIRE(real(call, 3) >= 0);
  cw_stream stream = next_stream(call, 1);
  cw_value *y = cw_random(CW_RANDOM_NORMAL, dtype_of(widened(x)), cw_value_rank(x),
                          cw_value_shape(x), stream.key, stream.counter);
  give(call, cw_cast(plus(times(y, real(call, 3)), real(call, 2)), dtype_of(x)));
}

/* Half a step keeps it from zero, which samplers divide by. */
static void fill_exponential(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS);
  REQUIRE(real(call, 2) > 0);
  cw_value *u = plus(fractions(call, x), dtype_of(x) == CW_FLOAT64 ? 0x1p-53 : 0x1p-24);
  give(call, cw_cast(times(cw_unary(CW_LOG, u), -1 / real(call, 2)), dtype_of(x)));
}

static void fill_flips(op_call *call) {
  cw_value *x = input(call, 0), *chance = NULL;
  if (call->at[2].kind == NUMBER) {
    REQUIRE(real(call, 2) >= 0 && real(call, 2) <= 1);
    chance = cw_scalar(call->device, CW_FLOAT32, real(call, 2));
  } else {
    chance = broadcast(input_in(call, 2, FLOATS), shape_of(x));
  }
  give(call, cw_cast(less(fractions(call, valid(call, broadcast(chance, shape_of(x)))), chance),
                     dtype_of(x)));
}

/* With no end given, it goes as far as the dtype holds every integer. */
static void fill_integers(op_call *call) {
  static const int digits[CW_DTYPE_COUNT] = {1, 7, 15, 31, 63, 8, 16, 32, 63, 11, 8, 24, 53};
  cw_value *x = input_in(call, 0, BOOLEANS | REALS);
  uint64_t most = (UINT64_C(1) << digits[dtype_of(x)]) - !holds(x, FLOATS);
  int64_t bounds[] = {given(call, 2) ? integer(call, 2) : 0,
                      given(call, 3) ? integer(call, 3) : (int64_t)(most + (most < INT64_MAX))};
  int64_t least = holds(x, SIGNED_INTEGERS | FLOATS) ? -(int64_t)most - 1 : 0;
  REQUIRE(bounds[0] < bounds[1] && bounds[0] >= least && bounds[1] - 1 <= (int64_t)most);
  cw_stream stream = next_stream(call, 1);
  give(call, cw_cast(cw_random_integers(&stream, cw_value_rank(x), cw_value_shape(x),
                                        cw_upload(call->device, CW_INT64, 0, NULL, &bounds[0]),
                                        cw_upload(call->device, CW_INT64, 0, NULL, &bounds[1])),
                     dtype_of(x)));
}

static void shuffle(op_call *call) {
  cw_dtype dtype = options_at(call, 2, CW_INT64);
  cw_stream stream = next_stream(call, 1);
  give(call, cw_cast(cw_random_permutation(&stream, integer(call, 0)), dtype));
}

static cw_value *kept_and_scaled(cw_value *x, cw_value *is_kept, double scale) {
  return multiply(x, where(is_kept, cw_scalar_like(x, scale)));
}

static void drop_out(op_call *call) {
  operands x = promoted(call, 1, 1, FLOATS);
  double rate = given(call, 3) && !flag(call, 3) ? 0 : real(call, 2);
  REQUIRE(rate >= 0 && rate <= 1);
  cw_value *is_kept = with_number(CW_GREATER_EQUAL, fractions(call, x.at[0]), rate);
  give_elementwise(call, &x, kept_and_scaled(x.at[0], is_kept, 1 / (1 - rate)));
  give_elementwise(call, &x, is_kept);
}

static void drop_out_back(op_call *call) {
  operands x = promoted(call, 2, 1, FLOATS);
  REQUIRE(holds(x.at[1], BOOLEANS));
  give_elementwise(call, &x, kept_and_scaled(x.at[0], x.at[1], real(call, 2)));
}

const op_row random_ops[] = {
    {"uniform_", "self generator from to", fill_uniform},
    {"normal_", "self generator mean std", fill_normal},
    {"exponential_", "self generator lambd", fill_exponential},
    {"bernoulli_", "self generator p", fill_flips},
    {"random_", "self generator from to", fill_integers},
    {"randperm.default randperm.generator", "n generator " OPTIONS, shuffle},
    {"native_dropout", "input generator p train", drop_out},
    {"native_dropout_backward", "grad_output mask scale", drop_out_back},
    {NULL}};

/* Random numbers and dropout. The arguments start with a tensor and a generator. */
#include "../op.h"
/* Python's header goes first. */
#include <float.h>

static cw_value *fractions(op_call *call, cw_value *like) {
  cw_stream stream = next_stream(call, 1);
  return uniform(&stream, dtype_of(like), shape_of(like));
}

/* Complex numbers are drawn as pairs of floats. Only the shape and the dtype count. */
static cw_value *as_parts(cw_value *x) {
  if (!holds(x, COMPLEXES)) return x;
  return filled(on(x), dtype_of(x) == CW_COMPLEX64 ? CW_FLOAT32 : CW_FLOAT64,
                joined(shape_of(x), SHAPE(2)), 0);
}

static cw_value *from_parts(cw_value *parts, cw_value *like) {
  return holds(like, COMPLEXES) ? reshaped(cw_bitcast(parts, dtype_of(like)), shape_of(like))
                                : cw_cast(parts, dtype_of(like));
}

static void fill_uniform(op_call *call) {
  cw_value *whole = input_in(call, 0, INEXACT), *x = valid(call, as_parts(whole));
  double from = real(call, 2), to = real(call, 3);
  REQUIRE(from <= to && isfinite(to - from));
  cw_value *y = cw_cast(plus(times(fractions(call, x), to - from), from), dtype_of(x));
  give(call, from_parts(replaced(with_number(CW_EQUAL, y, to), from, y), whole));
}

static void fill_normal(op_call *call) {
  cw_value *x = input_in(call, 0, INEXACT), *parts = valid(call, as_parts(x));
  REQUIRE(real(call, 3) >= 0);
  cw_stream stream = next_stream(call, 1);
  cw_value *y = cw_random(CW_RANDOM_NORMAL, dtype_of(widened(parts)), cw_value_rank(parts),
                          cw_value_shape(parts), stream.key, stream.counter);
  y = times(y, real(call, 3) * (holds(x, COMPLEXES) ? M_SQRT1_2 : 1));
  give(call, from_parts(plus(y, real(call, 2)), x));
}

/* Half a step keeps it from zero, which samplers divide by. */
static cw_value *waiting_times(op_call *call, cw_value *like) {
  cw_value *u = plus(fractions(call, like), dtype_of(like) == CW_FLOAT64 ? 0x1p-53 : 0x1p-24);
  return negative(cw_unary(CW_LOG, u));
}

static void fill_exponential(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS);
  REQUIRE(real(call, 2) > 0);
  give(call, cw_cast(times(waiting_times(call, x), 1 / real(call, 2)), dtype_of(x)));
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

static void flip_each(op_call *call) {
  cw_value *chance = input_in(call, 0, FLOATS);
  require_none(call, cw_binary(CW_NOT_EQUAL, clamp(chance, 0, 1), chance),
               "Expected p_in >= 0 && p_in <= 1 to be true, but got false.");
  give(call, cw_cast(less(fractions(call, chance), chance), dtype_or(call, 2, dtype_of(chance))));
}

/* Without replacement, the classes run a race in exponential times, and the first win. */
static void draw_classes(op_call *call) {
  cw_value *x = widened(input_in(call, 0, FLOATS)), *classes = NULL;
  int64_t count = integer(call, 2), length = size_of(call, x, -1);
  integers shape = shape_of(x);
  REQUIRE(shape.count <= 2 && count > 0 && length > 0 && (flag(call, 3) || count <= length));
  x = reshaped(x, SHAPE(cw_value_count(x) / length, length));
  cw_value *is_weight = both(cw_unary(CW_ISFINITE, x), with_number(CW_GREATER_EQUAL, x, 0));
  require_none(call, cw_unary(CW_LOGICAL_NOT, is_weight),
               "probability tensor contains either `inf`, `nan` or element < 0");
  require_none(call, cw_unary(CW_LOGICAL_NOT, cw_reduce(CW_REDUCE_ANY, x, 2, false)),
               "invalid multinomial distribution (sum of probabilities <= 0)");
  if (flag(call, 3) && count > 1) {
    cw_stream stream = next_stream(call, 1);
    classes = cw_random_classes(&stream, cw_unary(CW_LOG, x), count);
  } else {
    valid(call, cw_top_k(divide(x, waiting_times(call, valid(call, x))), count, &classes));
  }
  shape.at[shape.count - 1] = count;
  give(call, reshaped(classes, shape));
}

/* It is never zero, whose logarithm a density would take. The variant divides by each row's sum. */
static void draw_gamma(op_call *call) {
  cw_value *alpha = input_in(call, 0, FLOATS & ~NARROW_FLOATS);
  double least = dtype_of(alpha) == CW_FLOAT64 ? DBL_MIN : FLT_MIN;
  cw_stream stream = next_stream(call, 1);
  cw_value *x = reshaped(cw_random_gamma(&stream, alpha, 1), shape_of(alpha));
  x = with_number(CW_MAXIMUM, x, least);
  if (variant(call)) {
    REQUIRE(cw_value_rank(alpha) > 0);
    x = divide(x, cw_reduce(CW_REDUCE_SUM, x, 1U << (cw_value_rank(alpha) - 1), true));
    x = clamp(x, least, dtype_of(alpha) == CW_FLOAT64 ? 1 - 0x1p-53 : 1 - 0x1p-24);
  }
  give(call, x);
}

static void rectify_randomly(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS), *wide = widened(x);
  double lower = real(call, 3), upper = real(call, 4);
  REQUIRE(lower <= upper);
  cw_value *slope = flag(call, 5) ? plus(times(fractions(call, x), upper - lower), lower)
                                  : cw_scalar_like(wide, (lower + upper) / 2);
  slope = replaced(with_number(CW_GREATER, x, 0), 1, slope);
  give(call, cw_cast(multiply(wide, slope), dtype_of(x)));
  if (flag(call, 5)) store(call, 2, cw_cast(slope, dtype_of(x)));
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
  /* The draws follow the strides, since the engine's order can differ when a pass is repeated. */
  cw_value *draws =
      restored(fractions(call, arranged(restored(x.at[0], &x.by), &x.strides)), &x.strides);
  cw_value *is_kept = with_number(CW_GREATER_EQUAL, arranged(draws, &x.by), rate);
  give_elementwise(call, &x, kept_and_scaled(x.at[0], is_kept, rate < 1 ? 1 / (1 - rate) : 0));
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
    {"bernoulli.default bernoulli.out", "self generator dtype", flip_each},
    {"multinomial", "self generator num_samples replacement", draw_classes},
    {"_standard_gamma", "self generator", draw_gamma},
    {"_sample_dirichlet", "self generator", draw_gamma, true},
    {"rrelu_with_noise", "self generator noise lower upper training", rectify_randomly},
    {"random_", "self generator from to", fill_integers},
    {"randperm", "n generator " OPTIONS, shuffle},
    {"native_dropout", "input generator p train", drop_out},
    {"native_dropout_backward", "grad_output mask scale", drop_out_back},
    {NULL}};

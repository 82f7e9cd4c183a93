/* Random numbers, from the streams that TensorFlow's seeds name, so one seed gives the CPU's
 * numbers. Keys and counters stay on the device, since dropout derives them from a variable in
 * mid-step. */
#include "compose.h"

/* A random op's variant says where its stream comes from, and is the first input after those. */
enum {
  STATEFUL = 1, /* the seed is two attributes, and each run goes on from the one before */
  SEEDED = 2,   /* input 1 is a seed of two integers */
  KEYED = 4     /* inputs 1 to 3 are a key, a counter and an algorithm */
};

enum { PHILOX = 1, AUTOMATIC = 3 };

static cw_value *number_of(op_call *call, uint64_t bits) {
  return cw_upload(device_of(call), CW_UINT64, 0, NULL, &bits);
}

static cw_value *element(cw_value *x, int index) {
  return reshaped(sliced(x, 0, index, 1), (integers){0});
}

static cw_value *is_element(op_call *call, int64_t count, int index) {
  return with_number(CW_EQUAL, cw_iota(device_of(call), CW_INT32, count), index);
}

/* TensorFlow scrambles a seed by one round of Philox: the seed is the counter, under a fixed key.
 * The result's first half is the key, and its second the upper half of the counter. */
static cw_stream seeded_stream(op_call *call, int index) {
  require_shape(call, "the seed", input_shape(call, index), SHAPE(2));
  cw_stream fixed = {number_of(call, 0x02461E293EC8F720),
                     cw_cast(cw_cast(input(call, index), CW_INT64), CW_UINT64)};
  cw_device *device = device_of(call);
  cw_value *halves = cw_bitcast(cw_random_words(&fixed, cw_iota(device, CW_UINT64, 4)), CW_UINT64);
  return (cw_stream){sliced(halves, 0, 0, 1), multiply(halves, cw_iota(device, CW_UINT64, 2))};
}

static cw_stream keyed(op_call *call) {
  int64_t algorithm = input_integer(call, 3);
  if (algorithm != PHILOX && algorithm != AUTOMATIC) fall_back(call);
  require_shape(call, "the key", input_shape(call, 1), SHAPE(1));
  require_rank(call, "the counter", input_shape(call, 2), 1);
  return (cw_stream){input(call, 1), sliced(input(call, 2), 0, 0, 2)};
}

static cw_stream stateful(op_call *call, int64_t blocks) {
  uint64_t seeds[] = {attribute_integer(call, "seed"), attribute_integer(call, "seed2")};
  if (!seeds[0] && !seeds[1]) seeds[0] = random_seed(call);
  cw_value *low = advance(call, blocks);
  return (cw_stream){number_of(call, seeds[0]),
                     cw_select(is_element(call, 2, 0), low, number_of(call, seeds[1]))};
}

/* A stateful op's next run starts `blocks` blocks of four words later. */
static cw_stream stream_of(op_call *call, int64_t blocks) {
  return variant(call) == SEEDED  ? seeded_stream(call, 1)
         : variant(call) == KEYED ? keyed(call)
                                  : stateful(call, blocks);
}

/* ---- Drawing ---- */

static int64_t blocks_for(integers shape) {
  return volume(shape, 0, shape.count) * (CW_WORDS_RESERVED / 4);
}

static void draw(op_call *call, cw_distribution distribution) {
  integers shape = input_sizes(call, 0);
  cw_stream from = stream_of(call, blocks_for(shape));
  output(call, 0,
         cw_random(distribution, output_dtype(call, 0), shape.count, shape.at, from.key,
                   from.counter));
}

static void uniform(op_call *call) { draw(call, CW_RANDOM_UNIFORM); }
static void normal(op_call *call) { draw(call, CW_RANDOM_NORMAL); }
static void any_integer(op_call *call) { draw(call, CW_RANDOM_BITS); }

static void integer_in_range(op_call *call) {
  integers shape = input_sizes(call, 0);
  cw_stream from = stream_of(call, blocks_for(shape));
  cw_value *lowest = input_scalar(call, "minval", variant(call));
  cw_value *end = input_scalar(call, "maxval", variant(call) + 1);
  if (blocks_for(shape))
    require_none(call, cw_binary(CW_GREATER_EQUAL, lowest, end), "Need minval < maxval");
  output(call, 0, cw_random_integers(&from, shape.count, shape.at, lowest, end));
}

static void truncated_normal(op_call *call) {
  integers shape = input_sizes(call, 0);
  cw_stream from = stream_of(call, blocks_for(shape));
  int64_t count = volume(shape, 0, shape.count);
  output(call, 0, reshaped(cw_random_truncated_normal(&from, output_dtype(call, 0), count), shape));
}

/* The stateful op's shape leaves out that of alpha. */
static void gamma_distributed(op_call *call) {
  cw_value *alpha = input(call, input_count(call) - 1);
  integers own = shape_of(alpha);
  integers shape = input_sizes(call, 0);
  if (variant(call) == STATEFUL) shape = joined(shape, own);
  int leading = shape.count - own.count;
  REQUIRE(call, leading >= 0 && same_shape(part_of(shape, leading, shape.count), own),
          "the shape %s must end with alpha's, %s", shape_text(shape), shape_text(own));
  cw_stream from = stream_of(call, blocks_for(shape));
  output(call, 0, reshaped(cw_random_gamma(&from, alpha, volume(shape, 0, leading)), shape));
}

static void categorical(op_call *call) {
  cw_value *logits = input(call, 0);
  int64_t count = input_integer(call, 1), words = dtype_of(logits) == CW_FLOAT64 ? 2 : 1;
  require_rank(call, "the logits", shape_of(logits), 2);
  REQUIRE(call, count >= 0, "%jd samples cannot be drawn", count);
  int64_t blocks = cw_value_shape(logits)[0] * ((count + 3) / 4 * 4) * 256 * words;
  cw_stream from = variant(call) == SEEDED ? seeded_stream(call, 2) : stream_of(call, blocks);
  output(call, 0, cw_random_classes(&from, logits, count));
}

static void shuffle(op_call *call) {
  cw_value *x = input(call, 0);
  if (cw_value_count(x) > 1 && cw_value_shape(x)[0] > 1) {
    cw_stream from = stream_of(call, (cw_value_shape(x)[0] + 2) / 4);
    x = cw_gather(x, cw_random_permutation(&from, cw_value_shape(x)[0]), 0);
  }
  output(call, 0, x);
}

/* ---- Keys and counters ---- */

static void key_and_counter(op_call *call) {
  cw_stream self = seeded_stream(call, 0);
  output(call, 0, self.key);
  output(call, 1, self.counter);
  if (output_count(call) > 2) output(call, 2, cw_scalar(device_of(call), CW_INT32, PHILOX));
}

static void algorithm(op_call *call) {
  output(call, 0, cw_scalar(device_of(call), CW_INT32, PHILOX));
}

/* A tf.random.Generator's variable holds its counter and then its key. */
static void skip(op_call *call) {
  int64_t chosen = input_integer(call, 1);
  if (chosen != PHILOX && chosen != AUTOMATIC)
    fail(call, TF_UNIMPLEMENTED, "a generator on the OpenCL device must use the Philox algorithm");
  cw_value *state = read_variable(call, 0, CW_INT64);
  integers shape = shape_of(state);
  REQUIRE(call, shape.count == 1 && shape.at[0] >= 3,
          "a generator's state must be a vector of at least 3 elements, but has the shape %s",
          shape_text(shape));
  cw_value *blocks =
      times(cw_cast(input_scalar(call, "delta", 2), CW_UINT64), CW_WORDS_RESERVED / 4.0);
  cw_value *bits = cw_cast(state, CW_UINT64);
  cw_value *carry = cw_cast(less(add(element(bits, 0), blocks), blocks), CW_UINT64);
  cw_value *step = cw_select(is_element(call, shape.at[0], 0), blocks,
                             where(is_element(call, shape.at[0], 1), carry));
  if (output_count(call)) output(call, 0, sliced(state, 0, 0, 3));
  assign_variable(call, 0, state, cw_cast(add(bits, step), CW_INT64));
}

enum { SEED_DTYPES = DTYPE(CW_INT32) | DTYPE(CW_INT64) };
enum { WORDS = DTYPE(CW_INT32) | DTYPE(CW_INT64) | DTYPE(CW_UINT32) | DTYPE(CW_UINT64) };

/* A stateful op has no kernel on the host, so its int32 results are made here too. */
const op_row random_ops[] = {
    {"Multinomial", categorical, "T", FLOATS, "num_samples", STATEFUL},
    {"RandomGamma", gamma_distributed, "T", FLOATS, "shape", STATEFUL},
    {"RandomShuffle", shuffle, "T", ALL_DTYPES, NULL, STATEFUL, ""},
    {"RandomStandardNormal", normal, "dtype", FLOATS, "shape", STATEFUL},
    {"RandomUniform", uniform, "dtype", FLOATS, "shape", STATEFUL},
    {"RandomUniformInt", integer_in_range, "Tout", WORDS, "shape minval maxval", STATEFUL, ""},
    {"RngReadAndSkip", skip, NULL, DTYPE(CW_INT64), "resource alg"},
    {"RngSkip", skip, NULL, DTYPE(CW_INT64), "resource algorithm"},
    {"StatelessMultinomial", categorical, "T", FLOATS, "num_samples", SEEDED},
    {"StatelessRandomGammaV2", gamma_distributed, "dtype", FLOATS, "shape", SEEDED},
    {"StatelessRandomGammaV3", gamma_distributed, "dtype", FLOATS, "shape alg", KEYED},
    {"StatelessRandomGetAlg", algorithm, NULL, DTYPE(CW_INT32), "alg"},
    {"StatelessRandomGetKeyCounter", key_and_counter, "Tseed", SEED_DTYPES,
     .int32_host_arguments = "seed"},
    {"StatelessRandomGetKeyCounterAlg", key_and_counter, "Tseed", SEED_DTYPES, "alg",
     .int32_host_arguments = "seed"},
    {"StatelessRandomNormal", normal, "dtype", FLOATS, "shape", SEEDED},
    {"StatelessRandomNormalV2", normal, "dtype", FLOATS, "shape alg", KEYED},
    {"StatelessRandomUniform", uniform, "dtype", FLOATS, "shape", SEEDED},
    {"StatelessRandomUniformFullInt", any_integer, "dtype", WORDS, "shape", SEEDED, ""},
    {"StatelessRandomUniformFullIntV2", any_integer, "dtype", WORDS, "shape alg", KEYED, ""},
    {"StatelessRandomUniformInt", integer_in_range, "dtype", WORDS, "shape minval maxval", SEEDED,
     ""},
    {"StatelessRandomUniformIntV2", integer_in_range, "dtype", WORDS, "shape alg minval maxval",
     KEYED, ""},
    {"StatelessRandomUniformV2", uniform, "dtype", FLOATS, "shape alg", KEYED},
    {"StatelessShuffle", shuffle, "T", ALL_DTYPES, "alg", KEYED, ""},
    {"StatelessTruncatedNormal", truncated_normal, "dtype", FLOATS, "shape", SEEDED},
    {"StatelessTruncatedNormalV2", truncated_normal, "dtype", FLOATS, "shape alg", KEYED},
    {"TruncatedNormal", truncated_normal, "dtype", FLOATS, "shape", STATEFUL},
    {NULL}};

/* Stateless random numbers, equal to the CPU's. Keys and counters stay on the device, since a
 * dropout layer derives them from a variable in the middle of a step. */
#include "compose.h"

enum { PHILOX = 1, AUTOMATIC = 3 };

/* TensorFlow scrambles a seed by one round of Philox: the seed is the counter, under a fixed key.
 * The result's first half is the key, and its second the upper half of the counter. */
static void key_and_counter(op_call *call) {
  static const uint64_t fixed_key = 0x02461E293EC8F720;
  require_shape(call, "the seed", input_shape(call, 0), SHAPE(2));
  cw_device *device = device_of(call);
  cw_value *seed = cw_cast(cw_cast(input(call, 0), CW_INT64), CW_UINT64);
  cw_value *operands[] = {cw_upload(device, CW_UINT64, 0, NULL, &fixed_key),
                          sliced(call, seed, 0, 0, 1), sliced(call, seed, 0, 1, 1),
                          cw_iota(device, CW_UINT64, 4)};
  cw_value *halves = cw_bitcast(cw_elementwise(CW_PHILOX, operands), CW_UINT64);
  output(call, 0, sliced(call, halves, 0, 0, 1));
  output(call, 1, multiply(halves, cw_iota(device, CW_UINT64, 2)));
}

static void draw(op_call *call) {
  int64_t algorithm = input_integer(call, 3);
  if (algorithm != PHILOX && algorithm != AUTOMATIC) fall_back(call);
  integers shape = input_sizes(call, 0);
  require_shape(call, "the key", input_shape(call, 1), SHAPE(1));
  require_rank(call, "the counter", input_shape(call, 2), 1);
  output(call, 0,
         cw_random(variant(call), output_dtype(call, 0), shape.count, shape.at, input(call, 1),
                   sliced(call, input(call, 2), 0, 0, 2)));
}

const op_row random_ops[] = {
    {"StatelessRandomGetKeyCounter", key_and_counter, "Tseed", DTYPE(CW_INT32) | DTYPE(CW_INT64),
     .int32_host_arguments = "seed"},
    {"StatelessRandomNormalV2", draw, "dtype", FLOATS, "shape alg", CW_RANDOM_NORMAL},
    {"StatelessRandomUniformV2", draw, "dtype", FLOATS, "shape alg", CW_RANDOM_UNIFORM},
    {NULL}};

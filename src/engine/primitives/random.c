/* Random numbers as elementwise expressions over Philox words. Each distribution takes its words
 * from the stream as TensorFlow's does, so that the same key and counter give the same numbers. */
#include <math.h>

#include "engine/primitives/primitives.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

typedef struct {
  node *key, *low, *high;
} stream;

static node *with_number(cw_op op, node *x, double number) {
  return make_binary(op, x, make_scalar_like(x, number));
}

static node *word_at(const stream *s, node *position) {
  return make_elementwise(CW_PHILOX, (node *[]){s->key, s->low, s->high, position});
}

/* Words 2 * position and the one after it, as one number. */
static node *word_pair_at(const stream *s, node *position, bool high_first) {
  node *even = with_number(CW_SHIFT_LEFT, position, 1);
  node *words[] = {make_cast(word_at(s, even), CW_UINT64),
                   make_cast(word_at(s, with_number(CW_BITWISE_OR, even, 1)), CW_UINT64)};
  return make_binary(CW_BITWISE_OR, with_number(CW_SHIFT_LEFT, words[!high_first], 32),
                     words[high_first]);
}

/* The low bits become the fraction, exactly. */
static node *uniform_at(const stream *s, node *position, cw_dtype dtype) {
  int bits = dtype == CW_FLOAT64 ? 52 : dtype == CW_FLOAT32 ? 23 : dtype == CW_FLOAT16 ? 10 : 7;
  node *word = dtype == CW_FLOAT64 ? word_pair_at(s, position, true) : word_at(s, position);
  node *fraction =
      make_cast(with_number(CW_BITWISE_AND, word, ldexp(1, bits) - 1), dtype_widened(dtype));
  return make_cast(with_number(CW_MULTIPLY, fraction, ldexp(1, -bits)), dtype);
}

/* Box and Muller's transform: each pair of uniform numbers gives a sine and then a cosine. In
 * float32 it is an op, so that a kernel can make both at once. */
static node *normal_at(const stream *s, node *position, cw_dtype dtype) {
  if (dtype != CW_FLOAT64) {
    node *operands[] = {s->key, s->low, s->high, position};
    return make_cast(make_elementwise(CW_NORMAL, operands), dtype);
  }
  node *odd = with_number(CW_BITWISE_OR, position, 1);
  node *first =
      with_number(CW_MAXIMUM, uniform_at(s, with_number(CW_BITWISE_XOR, odd, 1), dtype), 1e-7);
  node *radius = make_unary(CW_SQRT, with_number(CW_MULTIPLY, make_unary(CW_LOG, first), -2));
  node *angle = with_number(CW_MULTIPLY, uniform_at(s, odd, dtype), 2 * M_PI);
  node *wave = make_select(make_binary(CW_EQUAL, position, odd), make_unary(CW_COS, angle),
                           make_unary(CW_SIN, angle));
  return make_binary(CW_MULTIPLY, wave, radius);
}

static node *element_of(node *x, int64_t offset) {
  return make_view(x, &(cw_layout){.offset = offset});
}

node *make_random(cw_distribution distribution, cw_dtype dtype, int rank, const int64_t *shape,
                  node *key, node *counter) {
  if (check_shape(rank, shape) != CW_OK) return NULL;
  if (key->op.dtype != CW_UINT64 || key->op.count != 1 || counter->op.dtype != CW_UINT64 ||
      counter->op.count != 2) {
    return refuse("a random key is one uint64, and its counter two");
  }
  bool bits = distribution == CW_RANDOM_BITS;
  if (bits ? !dtype_is_integer(dtype) || cw_dtype_size(dtype) < 4 : !dtype_is_float(dtype)) {
    return refuse("this distribution cannot give %s; draw %s and cast", cw_dtype_name(dtype),
                  bits ? "uint32" : "float32");
  }
  stream s = {element_of(key, 0), element_of(counter, 0), element_of(counter, 1)};
  node *position =
      make_reshape(make_iota(key->device, CW_UINT64, product(rank, shape)), rank, shape);
  if (distribution == CW_RANDOM_UNIFORM) return uniform_at(&s, position, dtype);
  if (distribution == CW_RANDOM_NORMAL) return normal_at(&s, position, dtype);
  return make_cast(
      cw_dtype_size(dtype) == 8 ? word_pair_at(&s, position, false) : word_at(&s, position), dtype);
}

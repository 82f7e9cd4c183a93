/* Attention and its gradients, against the definition in float64 on the host. */
#include <math.h>
#include <string.h>

#include "clearwing_ops.h"
#include "engine/values.h"

enum { QUERY, KEY, VALUE, GRADIENT, OPERANDS, BATCH = 2, HEADS = 2 };

typedef struct {
  int64_t queries, keys, depth, value_depth;
  bool is_causal, has_extras; /* a bias, a mask that hides one whole row, and a factor */
  bool shares_keys;
  int spoilt; /* the operand that has `number` in the line before its last, plus one */
  float number;
} attention_case;

typedef struct {
  const attention_case *c;
  const double *operands[OPERANDS], *bias, *mask, *factor;
  double *results[OPERANDS]; /* the three gradients, and the output */
} reference;

static double dot(const double *a, const double *b, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

static void add_times(double *sum, double factor, const double *line, int64_t count) {
  for (int64_t i = 0; i < count; i++) sum[i] += factor * line[i];
}

static void attend_row(const reference *r, int64_t row, double scale) {
  enum { MOST_KEYS = 512 };
  const attention_case *c = r->c;
  int64_t i = row % c->queries, first = row / c->queries / (c->shares_keys ? HEADS : 1) * c->keys;
  const double *query = r->operands[QUERY] + row * c->depth;
  const double *gradient = r->operands[GRADIENT] + row * c->value_depth;
  double softmax[MOST_KEYS], pulls[MOST_KEYS], factors[MOST_KEYS], total = 0, dots = 0;
  bool seen[MOST_KEYS];
  for (int64_t j = 0; j < c->keys; j++) {
    int64_t at = i * c->keys + j;
    double logit = scale * dot(query, r->operands[KEY] + (first + j) * c->depth, c->depth);
    double pull = dot(gradient, r->operands[VALUE] + (first + j) * c->value_depth, c->value_depth);
    seen[j] = (!c->is_causal || j <= i) && (!r->mask || r->mask[at]);
    factors[j] = r->factor ? r->factor[row * c->keys + j] : 1;
    total += softmax[j] = seen[j] ? exp(logit + (r->bias ? r->bias[at] : 0)) : 0;
    pulls[j] = seen[j] ? pull * factors[j] : 0;
  }
  for (int64_t j = 0; j < c->keys; j++)
    dots += pulls[j] * (softmax[j] /= isinf(total) ? NAN : total);
  for (int64_t j = 0; j < c->keys; j++) {
    double weight = seen[j] ? softmax[j] * factors[j] : 0;
    double slope = seen[j] ? scale * softmax[j] * (pulls[j] - dots) : 0;
    int64_t key = (first + j) * c->depth, value = (first + j) * c->value_depth;
    add_times(r->results[GRADIENT] + row * c->value_depth, weight, r->operands[VALUE] + value,
              c->value_depth);
    add_times(r->results[QUERY] + row * c->depth, slope, r->operands[KEY] + key, c->depth);
    add_times(r->results[KEY] + key, slope, query, c->depth);
    add_times(r->results[VALUE] + value, weight, gradient, c->value_depth);
  }
}

static cw_value *operand_of(const attention_case *c, int which) {
  bool is_keys = which == KEY || which == VALUE;
  int64_t lines = is_keys ? c->keys : c->queries, width = which < VALUE ? c->depth : c->value_depth;
  cw_value *x = random_floats(0, SHAPE(BATCH, is_keys && c->shares_keys ? 1 : HEADS, lines, width));
  if (c->spoilt != which + 1) return x;
  /* The last query sees the last key, and the first key is seen by all. */
  const cw_layout one = {.offset = (is_keys ? lines - 2 : 1) * width};
  return cw_update(x, &one, cw_scalar_like(x, c->number));
}

static void assert_same(cw_value *value, const double *expected) {
  const double *got = read_numbers(value);
  for (int64_t at = 0; at < cw_value_count(value); at++) {
    if (got[at] != expected[at] && !(isnan(got[at]) && isnan(expected[at])) &&
        !(fabs(got[at] - expected[at]) <= 1e-5 * fmax(1, fabs(got[at])) && isfinite(got[at])))
      fail_msg("element %jd is %g, not %g", at, got[at], expected[at]);
  }
}

static void check(attention_case c) {
  reference r = {.c = &c};
  cw_value *operands[OPERANDS], *results[OPERANDS];
  for (int i = 0; i < OPERANDS; i++) {
    r.operands[i] = read_numbers(operands[i] = operand_of(&c, i));
    r.results[i] = zeroed_numbers(cw_value_count(operands[i]));
  }
  cw_attention given = {operands[QUERY], operands[KEY], operands[VALUE],
                        .scale = 4 / sqrt((double)c.depth), .is_causal = c.is_causal};
  if (c.has_extras) {
    cw_value *noise = random_floats(0.5, SHAPE(c.queries, c.keys));
    cw_value *rows =
        cw_reshape(cw_iota(testing_device(), CW_INT32, c.queries), SHAPE(c.queries, 1));
    given.mask = cw_binary(CW_LOGICAL_AND, with_scalar(CW_GREATER, noise, 0),
                           with_scalar(CW_NOT_EQUAL, rows, 7));
    r.mask = read_numbers(given.mask);
    r.bias = read_numbers(given.bias = random_floats(0, SHAPE(c.queries, c.keys)));
    r.factor =
        read_numbers(given.factor = random_floats(1, SHAPE(BATCH, HEADS, c.queries, c.keys)));
  }
  assert_ok(cw_synchronize(testing_device()));
  results[GRADIENT] = cw_attend_with_gradients(&given, operands[GRADIENT], results);
  assert_non_null(results[GRADIENT]);
  int64_t launches = cost_of_synchronizing("launches");
  bool looks_for_nans =
      (c.is_causal || c.has_extras) && strncmp(cw_device_profile(testing_device()), "cpu", 3) != 0;
  if (is_fusing()) assert_int_equal(launches, 4 + 2 * (c.shares_keys + looks_for_nans));
  for (int64_t row = 0; row < c.queries * BATCH * HEADS; row++) attend_row(&r, row, given.scale);
  for (int i = 0; i < OPERANDS; i++) assert_same(results[i], r.results[i]);
}

static void causal_attention_skips_only_what_adds_nothing(void **state) {
  (void)state;
  attention_case c = {144, 144, 16, 16, .is_causal = true};
  check(c);
  for (c.spoilt = 1; c.spoilt <= OPERANDS; c.spoilt++) {
    c.number = NAN;
    check(c);
    c.number = INFINITY;
    if (!is_small_run()) check(c);
  }
}

static void any_sizes_take_masks_and_bias(void **state) {
  (void)state;
  if (is_small_run()) return;
  check((attention_case){67, 131, 5, 37, .has_extras = true, .shares_keys = true});
  check((attention_case){200, 72, 80, 128, .is_causal = true, .has_extras = true});
  check((attention_case){320, 400, 160, 24, .shares_keys = true});
}

static void bad_operands_are_refused(void **state) {
  (void)state;
  cw_value *query = random_floats(0, SHAPE(4, 3, 2)), *key = random_floats(0, SHAPE(2, 5, 2));
  const struct {
    cw_attention given;
    const char *words;
  } all[] = {{{query, random_floats(0, SHAPE(3, 5, 2)), .value = key}, "a divisor of its heads"},
             {{query, key, .value = random_floats(0, SHAPE(2, 4, 2))}, "cannot multiply"},
             {{query, key, .value = cw_cast(key, CW_FLOAT16)}, "the value must be float32"},
             {{query, key, key, .mask = query}, "the mask cannot be float32"},
             {{query, key, key, .bias = key}, "cannot broadcast"}};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
    assert_null(cw_attend(&all[i].given));
    assert_fails(cw_last_status(), CW_ERROR_ARGUMENT, all[i].words);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {SCOPED_TEST(causal_attention_skips_only_what_adds_nothing),
                                     SCOPED_TEST(any_sizes_take_masks_and_bias),
                                     SCOPED_TEST(bad_operands_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

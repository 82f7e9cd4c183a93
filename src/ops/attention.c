/* Scaled dot-product attention and its gradient, as the plain ops in which the planner finds it. */
#include <math.h>

#include "ops/composing.h"

typedef struct {
  cw_value *query, *key, *value; /* with one batch */
  cw_value *seen, *softmax, *weights, *output;
} attended;

/* (..., heads, lines, depth) as (..., heads, copies, lines, depth) */
static integers with_copies(cw_value *x, int64_t copies) {
  return with_axis(shape_of(x), cw_value_rank(x) - 2, copies);
}

static int64_t copies_of(cw_value *x, cw_value *query) {
  int heads = cw_value_rank(x) - 3;
  int64_t own = heads < 0 ? 0 : cw_value_shape(x)[heads];
  return own > 0 ? cw_value_shape(query)[heads] / own : 1;
}

static cw_value *for_each_head(const char *what, cw_value *x, cw_value *query) {
  int rank = cw_value_rank(query);
  CHECK(rank_is(what, shape_of(x), rank));
  REQUIRE(dtype_of(x) == dtype_of(query), "%s must be %s, as the query is", what,
          cw_dtype_name(dtype_of(query)));
  integers shape = shape_of(x);
  int64_t copies = copies_of(x, query);
  if (rank > 2) shape.at[rank - 3] *= copies;
  REQUIRE(same_shape(part_of(shape, 0, rank - 2), part_of(shape_of(query), 0, rank - 2)),
          "%s, %s, must have the batch of the query, %s, with a divisor of its heads", what,
          shape_text(shape_of(x)), shape_text(shape_of(query)));
  if (copies == 1) return x;
  return reshaped(broadcast(reshaped(x, with_copies(x, 1)), with_copies(x, copies)), shape);
}

static cw_value *summed_over_heads(cw_value *gradient, cw_value *x, cw_value *query) {
  int64_t copies = copies_of(x, query);
  if (copies == 1) return gradient;
  return cw_reduce(CW_REDUCE_SUM, reshaped(gradient, with_copies(x, copies)),
                   1U << (cw_value_rank(x) - 2), false);
}

static cw_value *masked(const attended *a, cw_value *x) { return a->seen ? where(a->seen, x) : x; }

static cw_value *weighed(const cw_attention *given, const attended *a, cw_value *x) {
  if (!given->factor) return masked(a, x);
  return multiply(masked(a, x), broadcast(cw_cast(given->factor, dtype_of(x)), shape_of(x)));
}

/* A 16-bit score would lose what the softmax tells apart, or overflow. */
static cw_value *wide_product(cw_value *a, cw_value *b) {
  return cw_matmul(widened(a), widened(b), false, true);
}

static cw_value *attend(const cw_attention *given, attended *a) {
  CHECK(GIVEN(given->query, given->key, given->value));
  a->query = given->query;
  CHECK(has_dtype("the query", a->query, FLOATS) &&
        rank_is_at_least("the query", shape_of(a->query), 2));
  CHECK((a->key = for_each_head("the key", given->key, a->query)));
  CHECK((a->value = for_each_head("the value", given->value, a->query)));
  cw_value *logits = times(wide_product(a->query, a->key), given->scale);
  CHECK(logits);
  integers grid = shape_of(logits);
  int last = grid.count - 1;
  if (given->bias) logits = add(logits, broadcast(cw_cast(given->bias, dtype_of(logits)), grid));
  if (given->mask) {
    CHECK(has_dtype("the mask", given->mask, BOOLEANS));
    CHECK((a->seen = broadcast(given->mask, grid)));
  }
  if (given->is_causal) {
    cw_value *earlier = cw_binary(CW_LESS_EQUAL, positions(on(logits), CW_INT32, grid, last),
                                  positions(on(logits), CW_INT32, grid, last - 1));
    CHECK((a->seen = a->seen ? both(a->seen, earlier) : earlier));
  }
  if (a->seen) logits = cw_select(a->seen, logits, cw_scalar_like(logits, -INFINITY));
  a->softmax = cw_softmax(logits, 1U << last, 0);
  a->weights = cw_cast(weighed(given, a, a->softmax), dtype_of(a->query));
  return a->output = cw_matmul(a->weights, a->value, false, false);
}

cw_value *cw_attend(const cw_attention *attention) {
  COMPOSING(attention);
  return GIVE(attend(attention, &(attended){0}));
}

cw_value *cw_attend_with_gradients(const cw_attention *attention, cw_value *gradient,
                                   cw_value *gradients[3]) {
  COMPOSING(attention, gradient, gradients);
  attended a = {0};
  CHECK(attend(attention, &a) && shape_is("the gradient", shape_of(gradient), shape_of(a.output)));
  gradient = cw_cast(gradient, dtype_of(a.output));
  cw_value *pulls = weighed(attention, &a, wide_product(gradient, a.value));
  cw_value *dots = cw_reduce(CW_REDUCE_SUM, multiply(pulls, a.softmax),
                             1U << (cw_value_rank(gradient) - 1), true);
  cw_value *slopes = masked(&a, multiply(subtract(pulls, dots), a.softmax));
  slopes = cw_cast(times(slopes, attention->scale), dtype_of(gradient));
  cw_value *all[] = {
      cw_matmul(slopes, a.key, false, false),
      summed_over_heads(cw_matmul(slopes, a.query, true, false), attention->key, a.query),
      summed_over_heads(cw_matmul(a.weights, gradient, true, false), attention->value, a.query)};
  return GIVE_WITH(a.output, 3, all, gradients);
}

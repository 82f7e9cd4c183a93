/* Einstein summation, as views around a chain of batched matrix products. */
#include <math.h>

#include "ops/composing.h"
#include "ops/equation.h"

typedef struct {
  cw_value *value;
  labels axes;
} factor;

/* `more` has no label of `all`'s, and together they come from at most two factors. */
static labels followed(labels all, labels more) {
  for (int i = 0; i < more.count; i++) all.at[all.count++] = more.at[i];
  return all;
}

static labels among(labels some, labels others) { return labels_among(&some, &others, true); }
static labels beyond(labels some, labels others) { return labels_among(&some, &others, false); }

static int64_t count_of(const equation *whole, labels axes) {
  uint64_t count = 1;
  for (int i = 0; i < axes.count; i++) count *= (uint64_t)whole->sizes[axes.at[i]];
  return (int64_t)count;
}

/* The same elements along the axes `order`. A label that `axes` has twice follows the diagonal, and
 * one that it lacks, or has only one element of, repeats. */
static cw_layout reordered(const equation *whole, const cw_layout *from, labels axes,
                           labels order) {
  cw_layout layout = {.rank = order.count, .offset = from->offset};
  for (int i = 0; i < order.count; i++) layout.shape[i] = whole->sizes[order.at[i]];
  for (int axis = 0; axis < axes.count; axis++) {
    if (from->shape[axis] == whole->sizes[axes.at[axis]])
      layout.strides[place_of_label(&order, axes.at[axis])] += from->strides[axis];
  }
  return layout;
}

static cw_layout packed(const equation *whole, labels axes) {
  int64_t shape[CW_MAX_RANK];
  for (int i = 0; i < axes.count; i++) shape[i] = whole->sizes[axes.at[i]];
  return cw_layout_packed(axes.count, shape);
}

static cw_layout layout_of(const cw_value *x) {
  return cw_layout_packed(cw_value_rank(x), cw_value_shape(x));
}

/* The factor with `kept` as its axes, summed over its others. */
static cw_value *arranged(const equation *whole, factor x, labels kept) {
  if (!x.value) return NULL;
  labels order = followed(kept, beyond(x.axes, kept));
  cw_layout own = layout_of(x.value), layout = reordered(whole, &own, x.axes, order);
  cw_value *view = cw_view(x.value, &layout);
  uint32_t summed = (1U << order.count) - (1U << kept.count);
  return summed ? cw_reduce(CW_REDUCE_SUM, view, summed, false) : view;
}

static cw_value *as_matrices(const equation *whole, factor x, labels batch, labels rows,
                             labels columns) {
  const int64_t shape[] = {count_of(whole, batch), count_of(whole, rows), count_of(whole, columns)};
  return cw_reshape(arranged(whole, x, followed(followed(batch, rows), columns)), 3, shape);
}

/* Whether the axis that runs along memory has one of these labels. */
static bool ends_in(factor x, labels some) {
  return x.axes.count > 0 && place_of_label(&some, x.axes.at[x.axes.count - 1]) >= 0;
}

/* The terms are never stored, and a sum is as fast as memory, which is all that a vector needs. */
static cw_value *sum_of_products(cw_value *left, cw_value *right, uint32_t axes) {
  return cw_cast(cw_reduce(CW_REDUCE_SUM, multiply(widened(left), right), axes, false),
                 dtype_of(left));
}

static cw_value *multiplied(const equation *whole, factor a, factor b, labels batch, labels rows,
                            labels inner, labels columns) {
  bool flips_a = ends_in(a, rows), flips_b = ends_in(b, inner);
  bool has_one_row = count_of(whole, rows) == 1, has_one_column = count_of(whole, columns) == 1;
  /* A vector lies along the other's inner axis. */
  if (has_one_row) flips_a = !flips_b;
  if (has_one_column) flips_b = !flips_a;
  cw_value *left = as_matrices(whole, a, batch, flips_a ? inner : rows, flips_a ? rows : inner);
  cw_value *right =
      as_matrices(whole, b, batch, flips_b ? columns : inner, flips_b ? inner : columns);
  if (has_one_row || has_one_column) return sum_of_products(left, right, flips_a ? 2 : 4);
  return cw_matmul(left, right, flips_a, flips_b);
}

/* `kept` has the labels of the two that the result or another factor needs. */
static factor contracted(const equation *whole, factor a, factor b, labels kept) {
  labels shared = among(a.axes, b.axes), batch = among(kept, shared), inner = beyond(shared, kept);
  labels rows = beyond(among(a.axes, kept), shared), columns = beyond(among(b.axes, kept), shared);
  factor product = {NULL, followed(followed(batch, rows), columns)};
  if (product.axes.count > CW_MAX_RANK) {
    fail(CW_ERROR_ARGUMENT, "an einsum's product would have %d axes, and the device's limit is %d",
         product.axes.count, CW_MAX_RANK);
    return product;
  }
  if (inner.count == 0) {
    a = (factor){arranged(whole, a, among(a.axes, kept)), among(a.axes, kept)};
    b = (factor){arranged(whole, b, among(b.axes, kept)), among(b.axes, kept)};
    cw_value *left = arranged(whole, a, product.axes);
    product.value = cw_binary(CW_MULTIPLY, left, arranged(whole, b, product.axes));
  } else {
    cw_layout shape = packed(whole, product.axes);
    product.value =
        cw_reshape(multiplied(whole, a, b, batch, rows, inner, columns), shape.rank, shape.shape);
  }
  return product;
}

static labels labels_of_pair(const factor *a, const factor *b) {
  return followed(among(a->axes, a->axes), beyond(b->axes, a->axes));
}

/* Replaces the two factors whose product has the fewest terms by that product. */
static void contract_cheapest(const equation *whole, factor *all, int count) {
  int first = 0, second = 1;
  double least = INFINITY;
  for (int i = 0; i < count; i++) {
    for (int j = i + 1; j < count; j++) {
      labels both = labels_of_pair(&all[i], &all[j]);
      double terms = 1;
      for (int k = 0; k < both.count; k++) terms *= (double)whole->sizes[both.at[k]];
      if (terms >= least) continue;
      least = terms;
      first = i;
      second = j;
    }
  }
  labels both = labels_of_pair(&all[first], &all[second]), kept = among(whole->result, both);
  for (int i = 0; i < count; i++) {
    if (i != first && i != second) kept = followed(kept, beyond(among(all[i].axes, both), kept));
  }
  /* The result's last axis should be the product's, so that nothing has to transpose it. */
  labels rows = beyond(all[first].axes, all[second].axes);
  bool swaps = count == 2 && ends_in((factor){NULL, whole->result}, rows);
  all[first] = contracted(whole, all[swaps ? second : first], all[swaps ? first : second], kept);
  all[second] = all[count - 1];
}

static cw_value *summed(const equation *whole, cw_value *const *operands) {
  factor all[MOST_OPERANDS] = {0};
  for (int i = 0; i < whole->count; i++) all[i] = (factor){operands[i], whole->operands[i]};
  for (int count = whole->count; count > 1; count--) {
    contract_cheapest(whole, all, count);
    for (int i = 0; i < count - 1; i++)
      if (!all[i].value) return NULL;
  }
  labels distinct = among(whole->result, whole->result);
  cw_value *value = arranged(whole, all[0], distinct);
  if (!value || distinct.count == whole->result.count) return value;
  cw_layout shape = packed(whole, whole->result);
  cw_layout diagonal = reordered(whole, &shape, whole->result, distinct);
  return cw_update(cw_broadcast(cw_scalar_like(value, 0), shape.rank, shape.shape), &diagonal,
                   value);
}

cw_value *cw_einsum(const char *text, int count, cw_value *const *operands, unsigned options) {
  REQUIRE(count >= 1 && count <= MOST_OPERANDS, "an einsum takes 1 to %d operands, not %d",
          MOST_OPERANDS, count);
  cw_layout shapes[MOST_OPERANDS];
  for (int i = 0; i < count; i++) {
    if (!operands[i]) return NULL;
    shapes[i] = layout_of(operands[i]);
  }
  equation whole;
  if (equation_read(&whole, text, count, shapes, options) != CW_OK) return NULL;
  size_t scope = cw_scope_open();
  return composed(scope, summed(&whole, operands));
}

bool cw_einsum_view(const char *text, cw_layout *layout) {
  equation whole;
  if (equation_read(&whole, text, 1, layout, 0) != CW_OK ||
      beyond(whole.operands[0], whole.result).count > 0) {
    return false;
  }
  *layout = reordered(&whole, layout, whole.operands[0], whole.result);
  return true;
}

/* Follows a product's result through elementwise ops, and views that only reorder it. */
#include "engine/plan/grid.h"

#include "kernels/families.h"
#include "support/dtype.h"
#include "support/numbers.h"

enum { FARTHEST_PRODUCT = 12 };

static bool is_op(const term *t, cw_op op) {
  return t->op->kind == TERM_ELEMENTWISE && t->op->code == (int)op;
}

static bool is_arithmetic(const operation *op) {
  return op->kind == TERM_ELEMENTWISE || op->kind == TERM_CAST;
}

static bool reorders(const graph *g, const term *t) {
  return t->op->kind == TERM_VIEW && t->op->count == g->terms[t->inputs[0]].op->count &&
         place_undone(place_of_view(t->op)).rank >= 0;
}

/* The reduction of the rows of `x` that `spread` repeats along them, and nothing else reads. */
static int reduction_in(const grid *d, int spread, int x, cw_reduction wanted) {
  const graph *g = d->g;
  const term *view = &g->terms[spread];
  if (view->op->kind != TERM_VIEW) return -1;
  int at = view->inputs[0];
  int64_t rows = g->terms[at].op->count, length = view->op->count / rows;
  bool is_one = row_length_of(g->terms, &g->terms[at]) == length &&
                g->terms[at].op->code == (int)wanted && g->terms[at].inputs[0] == x &&
                spreads_along_rows(g->terms, view);
  bool is_private = d->uses[at] == 1 && d->uses[spread] == 1;
  return is_one && is_private ? at : -1;
}

/* exp(x - max x) / sum exp(x - max x). It gives x, or -1. */
static int logits_of(grid *d, int softmax) {
  const term *terms = d->g->terms, *quotient = &terms[softmax];
  if (!is_op(quotient, CW_DIVIDE) || dtype_widened(quotient->op->dtype) != CW_FLOAT32) return -1;
  int powers = quotient->inputs[0];
  if (!is_op(&terms[powers], CW_EXP) || !is_op(&terms[terms[powers].inputs[0]], CW_SUBTRACT))
    return -1;
  const int *shifted = terms[terms[powers].inputs[0]].inputs;
  d->peak = reduction_in(d, shifted[1], shifted[0], CW_REDUCE_MAX);
  d->total = reduction_in(d, quotient->inputs[1], powers, CW_REDUCE_SUM);
  d->softmax = softmax;
  return d->peak >= 0 && d->total >= 0 ? shifted[0] : -1;
}

/* The first product that the term's elements follow from, one each. */
static placed product_above(const grid *d, placed from, int *budget) {
  const term *t = &d->g->terms[from.term];
  placed found = {.term = -1};
  if (from.place.rank < 0 || in_grid(d, from.term) || t->op->kind == TERM_SCALAR) return found;
  if (t->op->kind == TERM_MATMUL) return dtype_widened(t->op->dtype) == CW_FLOAT32 ? from : found;
  if (reorders(d->g, t)) {
    from.place = place_through(from.place, place_of_view(t->op));
  } else if (!is_arithmetic(t->op)) {
    return found;
  }
  if (--*budget < 0) return found;
  for (int i = 0; i < t->op->input_count && found.term < 0; i++)
    found = product_above(d, (placed){t->inputs[i], from.place}, budget);
  return found;
}

static bool add(grid *d, placed is, unsigned from) {
  const term_role *role = &d->g->roles[is.term];
  if (d->term_count == MOST_GRID_TERMS || is.place.rank < 0 || is_taken(role)) return false;
  d->terms[d->term_count++] = (grid_term){is, from, role->wanted};
  d->number_of[is.term] = d->term_count;
  return true;
}

static unsigned marks_of(const grid *d, const term *t) {
  if (is_op(t, CW_SELECT)) return in_grid(d, t->inputs[0]) ? MAY_LOSE_NAN : FROM_MASK;
  static const cw_op keepers[] = {CW_ADD, CW_SUBTRACT, CW_MULTIPLY, CW_DIVIDE,
                                  CW_EXP, CW_NEGATIVE, CW_SQUARE,   CW_TANH};
  bool keeps = t->op->kind != TERM_ELEMENTWISE;
  for (int i = 0; i < COUNT_OF(keepers); i++) keeps |= is_op(t, keepers[i]);
  return keeps && dtype_is_float(t->op->dtype) ? 0 : MAY_LOSE_NAN;
}

cw_layout grid_rows_of(const grid *d, int reduction) {
  cw_layout place = in_grid(d, d->g->terms[reduction].inputs[0])->is.place;
  int64_t rows = d->batch * d->queries;
  if (row_length_of(d->g->terms, &d->g->terms[reduction]) != d->keys ||
      !places_agree(place_through(place_of_run(d->keys, 1), place), place_of_run(d->keys, 1))) {
    return (cw_layout){.rank = -1};
  }
  return place_rescaled(place_through(place_of_run(rows, d->keys), place), rows, d->keys, 1);
}

/* Takes in a term that reads the grid. */
static bool follow(grid *d, int at) {
  const term *t = &d->g->terms[at];
  const grid_term *first = NULL;
  unsigned from = 0;
  bool agree = true;
  for (int i = 0; i < t->op->input_count; i++) {
    const grid_term *input = in_grid(d, t->inputs[i]);
    if (!input) continue;
    agree = agree &&
            (!first || (is_arithmetic(t->op) && places_agree(first->is.place, input->is.place)));
    first = input;
    from |= input->from;
  }
  if (!first) return true;
  placed is = {at, first->is.place};
  if (agree && reorders(d->g, t))
    return add(d, (placed){at, place_through(is.place, place_undone(place_of_view(t->op)))}, from);
  if (agree && is_arithmetic(t->op))
    return add(d, is, from | marks_of(d, t) | (at == d->softmax ? FROM_SOFTMAX : 0));
  if (agree && (t->op->kind == TERM_MATMUL ||
                (t->op->kind == TERM_REDUCE && grid_rows_of(d, at).rank >= 0))) {
    if (d->reader_count == MOST_GRID_READERS) return false;
    d->readers[d->reader_count++] = at;
    return true;
  }
  for (int i = 0; i < t->op->input_count; i++) {
    if (in_grid(d, t->inputs[i])) d->terms[d->number_of[t->inputs[i]] - 1].is_kept = true;
  }
  return true;
}

void grid_clear(grid *d) {
  while (d->term_count > 0) d->number_of[d->terms[--d->term_count].is.term] = 0;
  d->reader_count = 0;
}

static bool flood(grid *d) {
  grid_clear(d);
  int first = d->pulls.term < 0 ? d->scores.term : (int)smaller(d->scores.term, d->pulls.term);
  bool fits = add(d, d->scores, FROM_SCORES) && (d->pulls.term < 0 || add(d, d->pulls, FROM_PULLS));
  for (int at = first + 1; fits && at < d->g->count; at++) fits = follow(d, at);
  return fits;
}

/* A second product, which meets the grid after the softmax. */
static placed find_pulls(const grid *d) {
  placed found = {.term = -1};
  for (const grid_term *one = d->terms; one < d->terms + d->term_count; one++) {
    const term *t = &d->g->terms[one->is.term];
    if (one->is.term <= d->softmax || !is_arithmetic(t->op)) continue;
    for (int i = 0; i < t->op->input_count && found.term < 0; i++)
      found = product_above(d, (placed){t->inputs[i], one->is.place}, &(int){FARTHEST_PRODUCT});
  }
  return found;
}

static void mark_inputs(const grid *d, int at, bool *marks) {
  const term *t = &d->g->terms[at];
  for (int i = 0; i < t->op->input_count; i++) {
    if (in_grid(d, t->inputs[i])) marks[d->number_of[t->inputs[i]] - 1] = true;
  }
}

/* Only what follows from both products can be kept. */
static bool can_keep_inputs(const grid *d, int at) {
  const term *t = &d->g->terms[at];
  for (int i = 0; i < t->op->input_count; i++) {
    const grid_term *input = in_grid(d, t->inputs[i]);
    if (input && !(input->from & FROM_SCORES && input->from & FROM_PULLS)) return false;
  }
  return true;
}

/* Leaves out the terms that lead to none of the readers, and keeps what they come from. So biases
 * get their gradients from one stored term, however many there are and whoever shares them. */
static void prune(grid *d) {
  bool leads[MOST_GRID_TERMS] = {true, d->pulls.term >= 0}, is_left_read[MOST_GRID_TERMS] = {0};
  for (int i = 0; i < d->reader_count; i++) mark_inputs(d, d->readers[i], leads);
  for (int i = d->term_count - 1; i >= 0; i--) {
    leads[i] |= !can_keep_inputs(d, d->terms[i].is.term);
    mark_inputs(d, d->terms[i].is.term, leads[i] ? leads : is_left_read);
  }
  int count = 0;
  for (int i = 0; i < d->term_count; i++) {
    grid_term one = d->terms[i];
    one.is_kept |= is_left_read[i];
    if (leads[i]) d->terms[count++] = one;
    d->number_of[one.is.term] = leads[i] ? count : 0;
  }
  d->term_count = count;
}

bool grid_find(grid *d, int softmax) {
  int logits = logits_of(d, softmax);
  if (logits < 0) return false;
  int64_t count = d->g->terms[logits].op->count;
  placed above =
      product_above(d, (placed){logits, place_of_run(count, 1)}, &(int){FARTHEST_PRODUCT});
  if (above.term < 0) return false;
  const matmul_shape *sizes = (const matmul_shape *)d->g->terms[above.term].op->attributes;
  d->batch = sizes->batch;
  d->keys = count / d->g->terms[d->peak].op->count;
  bool keys_first = !places_agree(place_through(place_of_run(d->keys, 1), above.place),
                                  place_of_run(sizes->columns, 1));
  if (keys_first && sizes->rows != d->keys) return false;
  d->queries = keys_first ? sizes->columns : sizes->rows;
  cw_layout matrix = place_joined(place_of_run(d->queries, keys_first ? 1 : d->keys),
                                  place_of_run(d->keys, keys_first ? d->queries : 1));
  d->scores =
      (placed){above.term, place_joined(place_of_run(d->batch, d->queries * d->keys), matrix)};
  d->pulls.term = -1;
  if (!flood(d)) return false;
  d->pulls = find_pulls(d);
  if (d->pulls.term >= 0 && !flood(d)) return false;
  prune(d);
  return in_grid(d, softmax);
}

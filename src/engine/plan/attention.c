/* Finds attention in a graph, with its gradient if that is there, and describes it to the kernels.
 * Either every reader of the scores has a place in a pass, or all is left as it is. */
#include "engine/plan/grid.h"
#include "engine/primitives/primitives.h"
#include "kernels/families.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

/* Shorter sequences waste most of a tile. So do heads that several work-groups must share. */
enum { SHORTEST = 48, DEEP_HEAD = 128, PASSES = ATTENTION_BACKWARD + 1 };

/* ---- Products ---- */

/* Where the grid's three axes lie in a batch of matrices. */
typedef struct {
  cw_layout batch, lines[2]; /* of a matrix's rows, and of its columns */
  bool keys_first;
} grid_axes;

static grid_axes axes_of(const grid *d, cw_layout place, int64_t rows, int64_t columns) {
  cw_layout keys = place_through(place_of_run(d->keys, 1), place);
  cw_layout queries = place_through(place_of_run(d->queries, d->keys), place);
  cw_layout batch = place_through(place_of_run(d->batch, d->queries * d->keys), place);
  grid_axes axes = {.keys_first = place_rescaled(keys, columns, 1, 1).rank < 0};
  axes.lines[0] = place_rescaled(axes.keys_first ? keys : queries, rows, columns, 1);
  axes.lines[1] = place_rescaled(axes.keys_first ? queries : keys, columns, 1, 1);
  axes.batch = place_rescaled(batch, d->batch, rows * columns, 1);
  if (rows * columns != d->queries * d->keys) axes.batch.rank = -1;
  return axes;
}

/* A batch of matrices that have a line of `width` for each row (0) or column (1) of those. */
static placed lines_of(const grid *d, const grid_axes *axes, int side, int at, int64_t width,
                       bool lines_first) {
  int64_t count = side == axes->keys_first ? d->queries : d->keys;
  cw_layout batch = place_rescaled(axes->batch, d->batch, 1, count * width);
  cw_layout lines = place_rescaled(axes->lines[side], count, 1, lines_first ? width : 1);
  return (placed){
      at, place_joined(place_joined(batch, lines), place_of_run(width, lines_first ? 1 : count))};
}

/* The operands of a product whose result is on the grid. It gives their depth. */
static int64_t operands_of(const grid *d, placed result, placed *for_queries, placed *for_keys) {
  const term *t = &d->g->terms[result.term];
  const matmul_shape *sizes = (const matmul_shape *)t->op->attributes;
  grid_axes axes = axes_of(d, result.place, sizes->rows, sizes->columns);
  *(axes.keys_first ? for_keys : for_queries) =
      lines_of(d, &axes, 0, t->inputs[0], sizes->depth, !sizes->transpose_a);
  *(axes.keys_first ? for_queries : for_keys) =
      lines_of(d, &axes, 1, t->inputs[1], sizes->depth, sizes->transpose_b);
  return sizes->depth;
}

/* A product of a term of the grid and another. */
typedef struct {
  const grid_term *tile; /* under any views */
  placed factor, result;
  int64_t width;
  bool sums_keys;
} grid_product;

static grid_product product_of(const grid *d, int at) {
  const term *terms = d->g->terms, *t = &terms[at];
  const matmul_shape *sizes = (const matmul_shape *)t->op->attributes;
  bool is_second = !in_grid(d, t->inputs[0]);
  int64_t lines = is_second ? sizes->columns : sizes->rows;
  int summed = is_second ? sizes->transpose_b : !sizes->transpose_a;
  grid_product p = {.tile = in_grid(d, t->inputs[is_second]),
                    .width = is_second ? sizes->rows : sizes->columns};
  grid_axes axes =
      axes_of(d, p.tile->is.place, summed ? lines : sizes->depth, summed ? sizes->depth : lines);
  p.sums_keys = summed != axes.keys_first;
  p.factor = lines_of(d, &axes, summed, t->inputs[!is_second], p.width,
                      is_second ? sizes->transpose_a : !sizes->transpose_b);
  p.result = lines_of(d, &axes, !summed, at, p.width, !is_second);
  while (terms[p.tile->is.term].op->kind == TERM_VIEW)
    p.tile = in_grid(d, terms[p.tile->is.term].inputs[0]);
  return p;
}

/* ---- Terms that are proportional to the softmax ---- */

typedef struct {
  uint64_t others; /* a hash of the factors and masks from outside the grid, in any order */
  int softmaxes, pulls;
  bool is_other;
} factors;

static bool is_zero(const grid *d, int at) {
  node *value = under_views(d->g->nodes[at]);
  return node_is_known(value) && scalar_equals(value, 0);
}

static void add_factor(const grid *d, int at, uint64_t use, cw_layout place, factors *all) {
  const node *value = d->g->nodes[at];
  uint64_t hash = hash_mix(hash_mix(0, use), (uintptr_t)value);
  all->others += node_is_scalar(value) ? hash : hash_mix(hash, place_hash(place));
}

static void factorise(const grid *d, int at, factors *all) {
  const term *t = &d->g->terms[at];
  const int *inputs = t->inputs;
  cw_layout place = in_grid(d, at)->is.place;
  cw_op op = t->op->kind == TERM_ELEMENTWISE ? (cw_op)t->op->code : CW_OP_COUNT;
  if (at == d->softmax || at == d->pulls.term) {
    ++*(at == d->softmax ? &all->softmaxes : &all->pulls);
    all->is_other |= all->softmaxes > 1 || all->pulls > 1;
  } else if (t->op->kind == TERM_VIEW ||
             (t->op->kind == TERM_CAST && dtype_is_float(t->op->dtype))) {
    factorise(d, inputs[0], all);
  } else if (op == CW_MULTIPLY || (op == CW_DIVIDE && !in_grid(d, inputs[1]))) {
    for (int i = 0; i < 2 && !all->is_other; i++) {
      if (in_grid(d, inputs[i]))
        factorise(d, inputs[i], all);
      else
        add_factor(d, inputs[i], op, place, all);
    }
  } else if (op == CW_SELECT && !in_grid(d, inputs[0]) &&
             (is_zero(d, inputs[1]) || is_zero(d, inputs[2]))) {
    int kept = is_zero(d, inputs[1]) ? 2 : 1;
    add_factor(d, inputs[0], CW_OP_COUNT + (uint64_t)kept, place, all);
    factorise(d, inputs[kept], all);
  } else {
    all->is_other = true;
  }
}

/* Whether the term is the softmax, times the pulls or not, times `others`. */
static bool is_proportional(const grid *d, int at, int pulls, uint64_t *others) {
  factors all = {0};
  factorise(d, at, &all);
  *others = all.others;
  return !all.is_other && all.softmaxes == 1 && all.pulls == pulls;
}

static bool only_widens(const graph *g, const term *t) {
  return t->op->kind == TERM_CAST && t->op->dtype == CW_FLOAT32 &&
         dtype_is_narrow_float(g->terms[t->inputs[0]].op->dtype);
}

/* The same numbers, under any views and widening. */
static placed origin_of(const graph *g, placed part) {
  const term *t = &g->terms[part.term];
  if (only_widens(g, t)) return origin_of(g, (placed){t->inputs[0], part.place});
  if (t->op->kind != TERM_VIEW || place_undone(part.place).rank < 0 ||
      product(part.place.rank, part.place.shape) != t->op->count) {
    return part;
  }
  return origin_of(g, (placed){t->inputs[0], place_through(part.place, place_of_view(t->op))});
}

static bool are_same(const graph *g, placed a, placed b) {
  if (a.term < 0 || b.term < 0) return false;
  a = origin_of(g, a);
  b = origin_of(g, b);
  return a.term == b.term && places_agree(a.place, b.place);
}

/* ---- Passes ---- */

static bool take(attention_pass *pass, attention_part which, placed part) {
  bool is_free = pass->parts[which].term < 0 || pass->parts[which].term == part.term;
  pass->parts[which] = part;
  return is_free;
}

static bool take_product(const grid *d, attention_pass *passes, int at) {
  grid_product p = product_of(d, at);
  attention_pass *forward = &passes[ATTENTION_FORWARD], *backward = &passes[ATTENTION_BACKWARD];
  bool is_pulled = p.tile->from & FROM_PULLS;
  if (!(p.tile->from & FROM_SCORES)) return false;
  if (is_pulled) {
    return p.width == forward->depth && take(backward, PART_SLOPES, p.tile->is) &&
           take(backward, p.sums_keys ? PART_KEY_FACTOR : PART_QUERY_FACTOR, p.factor) &&
           take(backward, p.sums_keys ? PART_QUERY_GRADIENT : PART_KEY_GRADIENT, p.result);
  }
  attention_pass *pass = p.sums_keys ? forward : backward;
  if (forward->value_depth == 0) forward->value_depth = p.width;
  return p.width == forward->value_depth && take(pass, PART_WEIGHTS, p.tile->is) &&
         take(pass, p.sums_keys ? PART_VALUE : PART_OUTPUT_FACTOR, p.factor) &&
         take(pass, p.sums_keys ? PART_OUTPUT : PART_VALUE_GRADIENT, p.result);
}

static bool take_reader(const grid *d, attention_pass *passes, int at) {
  const term *t = &d->g->terms[at];
  if (is_taken(&d->g->roles[at]) || dtype_widened(t->op->dtype) != CW_FLOAT32) return false;
  if (t->op->kind == TERM_MATMUL) return take_product(d, passes, at);
  placed rows = {at, grid_rows_of(d, at)};
  if (at == d->peak || at == d->total)
    return take(&passes[ATTENTION_FORWARD], at == d->peak ? PART_PEAK : PART_TOTAL, rows);
  return t->op->code == CW_REDUCE_SUM && take(&passes[ATTENTION_DOTS], PART_DOT, rows) &&
         take(&passes[ATTENTION_DOTS], PART_SLOPES, in_grid(d, t->inputs[0])->is);
}

static bool has(const attention_pass *pass, attention_part which) {
  return pass->parts[which].term >= 0;
}

static unsigned sources_of(const grid *d, const attention_pass *pass, attention_part which) {
  return has(pass, which) ? in_grid(d, pass->parts[which].term)->from : 0;
}

/* The output holds the sum that the softmax's gradient needs, if both weigh the same values alike.
 */
static bool output_has_dots(const grid *d, const attention_pass *passes, uint64_t weights) {
  const attention_pass *dots = &passes[ATTENTION_DOTS];
  uint64_t others = 0;
  return is_proportional(d, dots->parts[PART_SLOPES].term, 1, &others) && others == weights &&
         are_same(d->g, passes[ATTENTION_FORWARD].parts[PART_VALUE], dots->parts[PART_VALUE]);
}

static bool take_grid(const grid *d, attention_pass *passes) {
  attention_pass *forward = &passes[ATTENTION_FORWARD], *backward = &passes[ATTENTION_BACKWARD];
  for (attention_pass *pass = passes; pass < passes + PASSES; pass++) {
    placed *parts = pass->parts;
    *pass = (attention_pass){(attention_kind)(pass - passes), .batch = d->batch,
                             .queries = d->queries, .keys = d->keys};
    for (int which = 0; which < PART_COUNT; which++) parts[which].term = -1;
    parts[PART_SCORES] = d->scores;
    pass->depth = operands_of(d, d->scores, &parts[PART_QUERY], &parts[PART_KEY]);
    if (pass == forward || d->pulls.term < 0) continue;
    parts[PART_PULLS] = d->pulls;
    forward->value_depth =
        operands_of(d, d->pulls, &parts[PART_OUTPUT_GRADIENT], &parts[PART_VALUE]);
  }
  for (int i = 0; i < d->reader_count; i++) {
    if (!take_reader(d, passes, d->readers[i])) return false;
  }
  for (const grid_term *one = d->terms; one < d->terms + d->term_count; one++) {
    bool may_keep = one->from & FROM_SCORES && one->from & FROM_PULLS;
    if (one->is_kept && !(may_keep && take(backward, PART_KEPT, one->is))) return false;
  }
  forward->parts[PART_LOGITS] = in_grid(d, d->g->terms[d->peak].inputs[0])->is;
  placed softmax = in_grid(d, d->softmax)->is;
  const int *quotient = d->g->terms[d->softmax].inputs;
  forward->parts[PART_SOFTMAX] = softmax;
  if ((sources_of(d, backward, PART_WEIGHTS) | sources_of(d, backward, PART_SLOPES)) &
      FROM_SOFTMAX) {
    backward->parts[PART_SOFTMAX] = softmax;
    backward->parts[PART_SHIFTED] = (placed){d->g->terms[quotient[0]].inputs[0], softmax.place};
    backward->parts[PART_DIVISOR] = (placed){quotient[1], softmax.place};
  }
  static const attention_part usual[][2] = {{PART_QUERY_FACTOR, PART_QUERY},
                                            {PART_KEY_FACTOR, PART_KEY},
                                            {PART_OUTPUT_FACTOR, PART_OUTPUT_GRADIENT}};
  for (int i = 0; i < COUNT_OF(usual); i++) {
    placed *factor = &backward->parts[usual[i][0]];
    if (are_same(d->g, *factor, backward->parts[usual[i][1]])) factor->term = -1;
  }
  return true;
}

static bool hides(unsigned from) { return (from & (FROM_MASK | MAY_LOSE_NAN)) == FROM_MASK; }

static bool describe_passes(const grid *d, attention_pass *passes) {
  attention_pass *forward = &passes[ATTENTION_FORWARD], *backward = &passes[ATTENTION_BACKWARD];
  uint64_t weights = 0;
  if (!take_grid(d, passes) || !has(forward, PART_OUTPUT) || !has(forward, PART_PEAK) ||
      !has(forward, PART_TOTAL) || sources_of(d, forward, PART_LOGITS) & FROM_PULLS ||
      !is_proportional(d, forward->parts[PART_WEIGHTS].term, 0, &weights) ||
      has(backward, PART_PULLS) != has(backward, PART_SLOPES) ||
      (has(&passes[ATTENTION_DOTS], PART_DOT) && !output_has_dots(d, passes, weights))) {
    return false;
  }
  forward->has_mask = hides(sources_of(d, forward, PART_LOGITS));
  backward->has_mask =
      !has(backward, PART_KEPT) && has(backward, PART_SOFTMAX) &&
      hides(sources_of(d, backward, PART_WEIGHTS) | sources_of(d, backward, PART_SLOPES));
  for (attention_pass *pass = passes; pass < passes + PASSES; pass++) {
    pass->value_depth = forward->value_depth;
    for (int which = 0; which < PART_COUNT; which++) {
      const placed *part = &pass->parts[which];
      bool reads_grid = which >= PART_QUERY && part->term >= 0 && in_grid(d, part->term);
      if (reads_grid || (part->term >= 0 && part->place.rank < 0)) return false;
    }
  }
  int64_t deepest = larger(forward->depth, forward->value_depth);
  return deepest <= ATTENTION_MOST_DEPTH &&
         smaller(d->queries, d->keys) >= (deepest > DEEP_HEAD ? 2 * deepest : SHORTEST) &&
         d->batch * larger(d->queries, d->keys) * deepest < INT32_MAX;
}

static bool is_made_by(const attention_pass *pass, attention_part which) {
  if (which == PART_OUTPUT) return pass->kind == ATTENTION_FORWARD;
  return has(pass, which) &&
         ((which >= PART_KEPT && which <= PART_DOT) || which == PART_QUERY_GRADIENT ||
          which == PART_KEY_GRADIENT || which == PART_VALUE_GRADIENT);
}

/* A product that is only read with its lines in another order, as when heads are put side by side,
 * is stored in that order. Its readers then have no divisions to make. */
static void store_as_read(const grid *d, placed *result) {
  graph *g = d->g;
  if (result->term < 0 || d->uses[result->term] != 1 || g->roles[result->term].wanted) return;
  int at = result->term + 1;
  while (at < g->count &&
         !(g->terms[at].op->kind == TERM_VIEW && g->terms[at].inputs[0] == result->term))
    at++;
  if (at == g->count || g->terms[at].op->count != g->terms[result->term].op->count) return;
  cw_layout place = place_through(result->place, place_undone(place_of_view(g->terms[at].op)));
  if (place.rank < 2 || place.strides[place.rank - 1] != 1) return;
  g->roles[result->term].is_swept = true;
  *result = (placed){at, place};
}

static cw_status keep_passes(const grid *d, attention_pass *passes) {
  graph *g = d->g;
  placed *output = &passes[ATTENTION_FORWARD].parts[PART_OUTPUT];
  store_as_read(d, output);
  passes[ATTENTION_DOTS].parts[PART_OUTPUT] = *output;
  store_as_read(d, &passes[ATTENTION_BACKWARD].parts[PART_QUERY_GRADIENT]);
  store_as_read(d, &passes[ATTENTION_BACKWARD].parts[PART_KEY_GRADIENT]);
  store_as_read(d, &passes[ATTENTION_BACKWARD].parts[PART_VALUE_GRADIENT]);
  for (int i = 0; i < d->term_count; i++)
    g->roles[d->terms[i].is.term].is_swept = !d->terms[i].is_kept;
  for (const attention_pass *pass = passes; pass < passes + PASSES; pass++) {
    bool makes = false;
    for (attention_part which = 0; which < PART_COUNT; which++) {
      if (!is_made_by(pass, which)) continue;
      g->roles[pass->parts[which].term].attention = (int)g->attention_count + 1;
      makes = true;
    }
    if (!makes) continue;
    if (!ARRAY_GROW(g->attentions, g->attention_count, g->attention_capacity))
      return CW_ERROR_MEMORY;
    g->attentions[g->attention_count++] = *pass;
  }
  return CW_OK;
}

/* Masks, and random numbers for dropout, would take as much memory as the scores. `sizes` is
 * scratch: the size of the grids that read a term, or -1 if anything else does. */
static void sweep_masks(graph *g, int64_t *sizes) {
  for (int at = g->count - 1; at >= 0; at--) {
    const term *t = &g->terms[at];
    term_role *role = &g->roles[at];
    term_kind kind = t->op->kind;
    bool is_on_grid = role->is_swept || (role->attention && is_pointwise(kind));
    bool is_plain = is_pointwise(kind) && kind <= TERM_VIEW && kind != TERM_REINTERPRET;
    if (!is_on_grid && is_plain && sizes[at] > 0 && !role->wanted)
      role->is_swept = t->op->count == sizes[at] || !dtype_is_float(t->op->dtype);
    int64_t size = is_on_grid ? t->op->count : role->is_swept ? sizes[at] : -1;
    for (int i = 0; i < t->op->input_count; i++) {
      int64_t *input = &sizes[t->inputs[i]];
      *input = *input < 0 || kind == TERM_MATMUL ? -1 : size;
    }
  }
}

cw_status graph_find_attention(graph *g) {
  int products = 0;
  bool has_peak = false;
  for (int at = 0; at < g->count; at++) {
    const operation *op = g->terms[at].op;
    products += op->kind == TERM_MATMUL;
    has_peak |= op->kind == TERM_REDUCE && op->code == CW_REDUCE_MAX;
  }
  if (products < 2 || !has_peak) return CW_OK;
  size_t count = (size_t)g->count;
  grid *d = ARENA_ARRAY(&g->memory, grid, 1);
  attention_pass *passes = ARENA_ARRAY(&g->memory, attention_pass, PASSES);
  int *numbers = ARENA_ARRAY(&g->memory, int, 2 * count);
  int64_t *sizes = ARENA_ARRAY(&g->memory, int64_t, count);
  if (g->memory.failed) return fail_host_memory();
  d->g = g;
  d->uses = numbers;
  d->number_of = numbers + count;
  for (int at = 0; at < g->count; at++) {
    d->uses[at] += g->roles[at].wanted;
    for (int i = 0; i < g->terms[at].op->input_count; i++) d->uses[g->terms[at].inputs[i]]++;
  }
  for (int at = 0; at < g->count; at++) {
    if (grid_find(d, at) && describe_passes(d, passes)) TRY(keep_passes(d, passes));
    grid_clear(d);
  }
  if (g->attention_count == 0) return CW_OK;
  sweep_masks(g, sizes);
  return order_for_attention(g);
}

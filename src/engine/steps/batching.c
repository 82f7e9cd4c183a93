/* Takes out of a step's unrolled loops what does not depend on their state. A recurrent layer's
 * products with its inputs become one product, and so do the sums that make its weights' gradients.
 */
#include <stdlib.h>
#include <string.h>

#include "engine/primitives/primitives.h"
#include "engine/steps/batcher.h"
#include "engine/steps/step.h"
#include "kernels/families.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

enum { MOST_ROUNDS = 64 };

/* ---- Families ---- */

static int compare_members(const void *left, const void *right) {
  const member *a = left, *b = right;
  if (a->family != b->family) return a->family < b->family ? -1 : 1;
  return a->order != b->order ? (a->order < b->order ? -1 : 1) : a->term - b->term;
}

void sort_members(member *members, int count) {
  qsort(members, (size_t)count, sizeof *members, compare_members);
}

int length_of_family(const member *first, const member *end) {
  const member *next = first;
  while (next < end && next->family == first->family) next++;
  return (int)(next - first);
}

uint64_t family_of_op(const batcher *b, int at) {
  const operation *op = op_at(b, at);
  bool is_product = op->kind == TERM_MATMUL && op->rank == 2 &&
                    ((const matmul_shape *)op->attributes)->batch == 1;
  bool is_sum = op->kind == TERM_REDUCE && op->code == CW_REDUCE_SUM;
  if (!(is_product || is_sum) || !dtype_is_float(op->dtype) || b->g->roles[at].wanted) return 0;
  uint64_t number = b->g->nodes[at]->structure;
  for (int i = 0; i < op->input_count; i++) {
    const operation *operand = op_at(b, input_at(b, at, i));
    if (operand->kind == TERM_SCALAR || operand->rank == CW_MAX_RANK) return 0;
    for (int axis = 0; axis < operand->rank; axis++)
      number = hash_mix(number, (uint64_t)operand->shape[axis]);
    number = hash_mix(number, (uint64_t)operand->rank);
  }
  return number | 1;
}

int64_t turn_of(const batcher *b, int operand) {
  const operation *op = op_at(b, operand);
  return ((int64_t)b->depths[operand] << 32) +
         (op->kind == TERM_VIEW ? op->attributes[0] & UINT32_MAX : 0);
}

static node *as_matrices(node *x, int64_t rows, int64_t columns, bool is_transposed) {
  if (!x) return NULL;
  int64_t count = x->op.count / (rows * columns);
  return make_reshape(
      x, 3, (int64_t[]){count, is_transposed ? columns : rows, is_transposed ? rows : columns});
}

node *products_of(const operation *like, node *a, node *b) {
  const matmul_shape *sizes = (const matmul_shape *)like->attributes;
  return make_matmul(as_matrices(a, sizes->rows, sizes->depth, sizes->transpose_a),
                     as_matrices(b, sizes->depth, sizes->columns, sizes->transpose_b),
                     sizes->transpose_a, sizes->transpose_b);
}

/* ---- Products with one matrix ---- */

static bool are_independent(const batcher *b, const member *first, int count) {
  memset(b->marks, 0, sizeof *b->marks * (size_t)b->g->count);
  for (int i = 0; i < count; i++) b->marks[first[i].term] = true;
  for (int at = 0; at < b->g->count; at++) {
    for (int i = 0; i < op_at(b, at)->input_count; i++)
      b->marks[at] |= b->marks[input_at(b, at, i)];
  }
  for (int i = 0; i < count; i++) {
    if (b->marks[input_at(b, first[i].term, 0)]) return false;
  }
  return true;
}

static cw_status batch_family(batcher *b, const member *first, int count) {
  const node *like = b->g->nodes[first->term];
  node *products = products_of(&like->op, stack_of(b, first, count, 0), like->inputs[1]);
  cw_layout place = cw_layout_packed(like->op.rank, like->op.shape);
  for (int i = 0; i < count; i++, place.offset += like->op.count) {
    if (!(b->replacements[first[i].term] = make_view(products, &place))) return cw_last_status();
  }
  b->has_changed = true;
  return CW_OK;
}

/* One family in a round, since two may each need some results of the other. */
static cw_status batch_products(batcher *b) {
  member *end = b->members;
  for (int at = 0; at < b->g->count; at++) {
    uint64_t number = op_at(b, at)->kind == TERM_MATMUL ? family_of_op(b, at) : 0;
    if (number)
      *end++ = (member){at, hash_mix(number, (uint64_t)input_at(b, at, 1)),
                        turn_of(b, input_at(b, at, 0))};
  }
  sort_members(b->members, (int)(end - b->members));
  for (const member *one = b->members; one < end; one += length_of_family(one, end)) {
    int count = length_of_family(one, end);
    if (is_worth_stacking(b, op_at(b, input_at(b, one->term, 0)), count) &&
        is_worth_stacking(b, op_at(b, one->term), count) && are_independent(b, one, count))
      return batch_family(b, one, count);
  }
  return CW_OK;
}

/* ---- Rounds ---- */

static cw_status start_round(batcher *b, arena *memory) {
  size_t count = (size_t)b->g->count;
  b->uses = ARENA_ARRAY(memory, int, count);
  b->depths = ARENA_ARRAY(memory, int, count);
  b->marks = ARENA_ARRAY(memory, int, count);
  b->members = ARENA_ARRAY(memory, member, 2 * count);
  b->parts = ARENA_ARRAY(memory, node *, count);
  b->replacements = ARENA_ARRAY(memory, node *, count);
  if (memory->failed) return fail_host_memory();
  for (int at = 0; at < b->g->count; at++) {
    TRY(node_keep(b->g->nodes[at]));
    b->g->nodes[at]->place = at;
    for (int i = 0; i < op_at(b, at)->input_count; i++) {
      b->uses[input_at(b, at, i)]++;
      b->depths[at] = (int)larger(b->depths[at], b->depths[input_at(b, at, i)] + 1);
    }
  }
  return CW_OK;
}

cw_status point_input(node **input, node *target) {
  if (!target) return cw_last_status();
  node_retain(target);
  node_release(*input);
  *input = target;
  return CW_OK;
}

static cw_status replace_inputs(const batcher *b) {
  for (int at = 0; at < b->g->count; at++) {
    for (int i = 0; i < op_at(b, at)->input_count; i++) {
      node *replacement = b->replacements[input_at(b, at, i)];
      if (replacement) TRY(point_input(&b->g->nodes[at]->inputs[i], replacement));
    }
  }
  return CW_OK;
}

typedef struct {
  cw_status (*run)(batcher *);
  bool repeats; /* while it changes something */
} graph_pass;

static cw_status run_passes(graph *g, const root *roots, size_t root_count,
                            const graph_pass *passes, int count) {
  arena memory = {0};
  batcher b = {g, .memory = &memory};
  cw_status status = CW_OK;
  for (int pass = 0, rounds = 0; pass < count && status == CW_OK; rounds++) {
    b.has_changed = false;
    status = start_round(&b, &g->memory);
    if (status == CW_OK) status = passes[pass].run(&b);
    if (status == CW_OK && b.has_changed) {
      status = replace_inputs(&b);
      graph_release(g);
      if (status == CW_OK) status = graph_build(g, roots, root_count);
    }
    pass += !passes[pass].repeats || !b.has_changed || rounds >= MOST_ROUNDS;
  }
  arena_release(&memory);
  return status;
}

cw_status batch_turns(graph *g, const root *roots, size_t root_count) {
  static const graph_pass passes[] = {{join_paddings_in_loops, false},
                                      {batch_sums, true},
                                      {batch_products, true},
                                      {restack, false}};
  return run_passes(g, roots, root_count, passes, COUNT_OF(passes));
}

cw_status rejoin(const root *roots, size_t root_count) {
  graph g;
  cw_status status = graph_build(&g, roots, root_count);
  if (status == CW_OK)
    status = run_passes(&g, roots, root_count, &(graph_pass){rejoin_pieces, true}, 1);
  graph_release(&g);
  return status;
}

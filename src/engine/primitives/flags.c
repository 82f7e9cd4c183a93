/* ALL of a stack of ALLs, as when a program asks whether every gradient is finite; or the same with
 * ANY. Tensors of like sizes are padded to one length and combined, so that they share a reduction.
 */
#include <stdlib.h>

#include "engine/primitives/primitives.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  FEWEST_TENSORS = 3,
  MOST_TOGETHER = 10, /* as many buffers as a reduction's loop has registers for */
  STAGGER = 16,
  FREE_PADDING = 1 << 21 /* elements that take about as long as a launch */
};

typedef struct {
  node *flags;
  int place; /* which settles ties, so that the graph is always the same */
} tensor;

static int smallest_first(const void *left, const void *right) {
  const tensor *a = left, *b = right;
  if (a->flags->op.count == b->flags->op.count) return a->place - b->place;
  return a->flags->op.count < b->flags->op.count ? -1 : 1;
}

/* What a part of the stack reduces, or else the part. */
static node *flags_of(cw_reduction reduction, const node *stack) {
  node *part = unshaped(stack->inputs[1]);
  bool is_whole =
      part->op.kind == TERM_REDUCE && part->op.code == (int)reduction && part->op.count == 1;
  return is_whole ? part->inputs[0] : part;
}

int stacked_reductions(cw_reduction reduction, node *stack) {
  int count = 0, reductions = 0;
  for (stack = unshaped(stack); is_part(&stack->op); stack = stack->inputs[0], count++)
    reductions += flags_of(reduction, stack)->op.count > stack->inputs[1]->op.count;
  return stack->op.kind == TERM_EMPTY && reductions >= FEWEST_TENSORS ? count : 0;
}

/* How many of the first tensors go together. */
static int group_size(const tensor *sorted, int count) {
  int64_t elements = sorted[0].flags->op.count;
  int size = 1;
  for (; size < smaller(count, MOST_TOGETHER); size++) {
    int64_t length = sorted[size].flags->op.count;
    elements += length;
    if (length * (size + 1) - elements > elements + FREE_PADDING) break;
  }
  return size;
}

/* Each is padded in its own way, even the longest, so that the program is the same at any sizes. */
static node *reduce_group(cw_reduction reduction, cw_op op, const tensor *group, int size) {
  if (size == 1)
    return make_reduce(reduction, group->flags, (1U << group->flags->op.rank) - 1, false);
  int64_t length = round_up(group[size - 1].flags->op.count, STAGGER) + STAGGER * size;
  node *neutral = make_scalar(group->flags->device, CW_BOOL, reduction == CW_REDUCE_ALL);
  node *combined = NULL;
  for (int i = 0; i < size; i++) {
    int64_t count = group[i].flags->op.count, before = STAGGER * (i + 1LL);
    node *padded = make_pad(make_reshape(group[i].flags, 1, &count), &before,
                            &(int64_t){length - before - count}, neutral);
    combined = i ? make_binary(op, combined, padded) : padded;
  }
  return make_reduce(reduction, combined, 1, false);
}

node *make_reduce_stacked(cw_reduction reduction, node *stack, int count) {
  tensor *tensors = calloc((size_t)count, sizeof *tensors);
  if (!tensors) return fail_host_memory(), NULL;
  stack = unshaped(stack);
  for (int i = count; i-- > 0; stack = stack->inputs[0])
    tensors[i] = (tensor){flags_of(reduction, stack), i};
  qsort(tensors, (size_t)count, sizeof *tensors, smallest_first);
  cw_op op = reduction == CW_REDUCE_ALL ? CW_LOGICAL_AND : CW_LOGICAL_OR;
  node *result = NULL;
  for (int first = 0, size = 0; first < count; first += size) {
    size = group_size(tensors + first, count - first);
    node *own = reduce_group(reduction, op, tensors + first, size);
    result = first ? make_binary(op, result, own) : own;
  }
  free(tensors);
  return result;
}

/* Branches in a walk. One that the host can decide runs one side. A step that is being prepared
 * cannot wait for data, so there both sides run, and the predicate selects their results and what
 * they assign. If that fails, as when the results' shapes differ, the cluster is walked on the
 * data, which downloads the predicate. */
#include "ops/compose.h"
#include "walk.h"

#include <stdlib.h>

/* 0 or 1, or else -1 if only the device will know. */
static int truth_of(op_call *call, int index) {
  if (call->inner->inputs[index]->tensor || !call->inner->walk->preparing)
    return input_is_true(call, index);
  require_rank(call, "a predicate", input_shape(call, index), 0);
  return assume_in_step(call, input(call, index));
}

static int side_new(op_call *call, cw_value *is_taken) {
  walk *self = call->inner->walk;
  int outer = call->inner->side;
  if (outer) is_taken = both(self->sides[outer].is_taken, is_taken);
  checked(call, is_taken);
  branch_side *grown = realloc(self->sides, (self->side_count + 2) * sizeof *grown);
  if (!grown) fail_for_memory(call);
  self->sides = grown;
  self->sides[++self->side_count] =
      (branch_side){cw_retain(is_taken), outer, 1 + (outer ? self->sides[outer].depth : 0)};
  return self->side_count;
}

void run_switch(op_call *call) {
  inner_op *op = call->inner;
  int truth = truth_of(call, 1);
  for (int port = 0; port < 2; port++) {
    if (truth != !port) op->outputs[port] = item_retain(op->inputs[0]);
    if (truth >= 0) continue;
    op->walk->sides_of[op->current->first_output + port] =
        side_new(call, port ? input(call, 1) : cw_unary(CW_LOGICAL_NOT, input(call, 1)));
  }
}

void merge_sides(op_call *call) {
  inner_op *op = call->inner;
  op->side = op->walk->sides_of[op->current->slots[0]];
  output(call, 0, where_taken(call, input(call, 0), input(call, 1)));
  int *own = op->walk->sides_of + op->current->first_output;
  for (int i = 0; i <= output_count(call); i++) own[i] = op->walk->sides[op->side].outer;
}

cw_value *where_taken(op_call *call, cw_value *value, cw_value *otherwise) {
  if (!call->inner || !call->inner->side) return value;
  require_shape(call, "what a branch gives", shape_of(checked(call, value)),
                shape_of(checked(call, otherwise)));
  REQUIRE(call, dtype_of(value) == dtype_of(otherwise), "a branch changes a dtype");
  return checked(call,
                 cw_select(call->inner->walk->sides[call->inner->side].is_taken, value, otherwise));
}

cw_value *taken_rows(op_call *call, cw_value *rows) {
  if (!call->inner || !call->inner->side) return rows;
  call->inner->has_masked_rows = true;
  return where_taken(call, cw_cast(rows, CW_INT64), filled(on(rows), CW_INT64, shape_of(rows), -1));
}

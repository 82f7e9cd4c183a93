/* The walks of walk.h. As in TensorFlow, both sides of a branch are visited, and an op that lacks
 * an input does not run. */
#include "walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void empty(item **slot) {
  item_release(*slot);
  *slot = NULL;
}

static void walk_release(void *object) {
  walk *self = object;
  program *code = self->code;
  for (int i = 0; i < code->slot_count + code->most_inputs + code->state_count; i++)
    empty(&self->slots[i]);
  empty(&self->condition);
  for (int i = 0; i < code->variable_count; i++) {
    cw_release(self->variables[i].first);
    cw_release(self->variables[i].latest);
  }
  for (int i = 1; i <= self->side_count; i++) cw_release(self->sides[i].is_taken);
  free(self->sides);
  for (const instruction *one = code->instructions; one < code->instructions + code->count; one++) {
    if (!one->constant) continue;
    cw_release(one->constant->value);
    one->constant->value = NULL;
  }
}

walk *walk_new(op_call *call, program *code) {
  walk *self = scratch(call, sizeof *self);
  self->code = code;
  self->variables = scratch(call, code->variable_count * sizeof *self->variables);
  int items = code->slot_count + code->most_inputs + code->state_count;
  self->slots = (item **)scratch(call, items * sizeof(item *));
  self->state = self->slots + items - code->state_count;
  self->most_turns = -1;
  self->sides_of = scratch(call, code->slot_count * sizeof(int));
  self->op = (inner_op){self, .inputs = self->slots + code->slot_count};
  return call_hold(call, self, walk_release);
}

/* Empties the slots that it is the last to read, so that a list that it alone has can be changed.
 */
static bool take_inputs(walk *self, int at) {
  const instruction *one = &self->code->instructions[at];
  int missing = self->op.side = 0;
  for (int i = 0; i < one->input_count + one->control_count; i++) {
    item *given = self->slots[one->slots[i]];
    if (i < one->input_count) self->op.inputs[i] = item_retain(given);
    int side = given ? self->sides_of[one->slots[i]] : 0;
    if (side && (!self->op.side || self->sides[side].depth > self->sides[self->op.side].depth))
      self->op.side = side;
    missing += !given && (i < one->input_count || one->role != BUILTIN_MERGE);
  }
  for (int i = 0; i < one->input_count + one->control_count; i++)
    if (self->code->last_readers[one->slots[i]] == at) empty(&self->slots[one->slots[i]]);
  return one->role == BUILTIN_MERGE ? missing < one->input_count : missing == 0;
}

static void compose(op_call *call, void *unused) {
  (void)unused;
  call->kernel = call->inner->current->kernel;
  call->kernel->row->compose(call);
}

/* Python finds the line that made a node from its name, in this form. */
static _Noreturn void blame(op_call *call, span name) {
  fail(call, tf.TF_GetCode(call->status), "%s\n\t [[{{node %.*s}}]]", tf.TF_Message(call->status),
       (int)name.length, name.data);
}

static void run_instruction(op_call *call, walk *self, int at) {
  instruction *one = &self->code->instructions[at];
  inner_op *op = &self->op;
  bool runs = take_inputs(self, at);
  op->current = one;
  op->has_masked_rows = false;
  op->outputs = self->slots + one->first_output;
  for (int i = 0; i <= one->output_count; i++) {
    empty(&op->outputs[i]);
    self->sides_of[one->first_output + i] = op->side;
  }
  call->inner = op;
  bool has_failed = runs && !call_try(call, compose, NULL);
  call->inner = NULL;
  if (has_failed) blame(call, one->source.name);
  for (int i = 0; i < one->input_count; i++) empty(&op->inputs[i]);
  const int *last_readers = self->code->last_readers + one->first_output;
  if (runs && last_readers[one->output_count] != UNREAD)
    op->outputs[one->output_count] = item_new(call);
  for (int i = 0; i < one->output_count; i++)
    if (last_readers[i] == UNREAD) empty(&op->outputs[i]);
}

static void run_from(op_call *call, walk *self, int *at) {
  const program *code = self->code;
  bool turns_again = false;
  for (int first = *at; *at < code->count; ++*at) {
    const instruction *one = &code->instructions[*at];
    if (one->kind == ENDS_LOOP && !turns_again) return;
    if (one->kind == ENDS_LOOP) {
      *at = first - 1;
    } else if (one->kind == STARTS_LOOP) {
      ++*at;
      run_from(call, self, at);
    } else {
      self->turns_again = false;
      run_instruction(call, self, *at);
      if (one->role == BUILTIN_CONDITION) turns_again = self->turns_again;
    }
  }
}

void walk_run(op_call *call, walk *self) { run_from(call, self, &(int){0}); }

/* ---- For the op that has the call ---- */

TF_Tensor *give_tensor(op_call *call, int index, TF_Tensor *tensor) {
  call->inner->outputs[index] = item_of_tensor(call, tensor);
  return tensor;
}

static const char *text_of(op_call *call, span text) {
  return memcpy(scratch(call, text.length + 1), text.data, text.length);
}

void run_on_host(op_call *call) {
  const node_def *source = &call->inner->current->source;
  TFE_Op *op = call_new_eager_op(call, cpu_context(call), text_of(call, source->op));
  wire_field field;
  for (span rest = source->message; wire_next_of(&rest, NODE_ATTRIBUTE, &field);) {
    span value = wire_find(field.bytes, ENTRY_VALUE).bytes;
    tf.TFE_OpSetAttrValueProto(op, text_of(call, wire_find(field.bytes, ENTRY_KEY).bytes),
                               value.data, value.length, call->status);
  }
  for (int i = 0; i < input_count(call); i++) add_host_input(call, op, i);
  TFE_TensorHandle **results = run_eager_op(call, op, output_count(call));
  for (int i = 0; i < output_count(call); i++)
    give_tensor(call, i, tf.TFE_TensorHandleResolve(results[i], call->status));
}

static walk_variable *variable_at(op_call *call, int index) {
  walk_variable *found = call->inner->inputs[index]->variable;
  REQUIRE(call, found, "input %d is no variable", index);
  return found;
}

cw_value *walk_read_variable(op_call *call, int index, cw_dtype dtype) {
  cw_value *value = variable_at(call, index)->latest;
  if (cw_value_dtype(value) == dtype) return value;
  tf.TF_SetStatus(call->status, TF_INVALID_ARGUMENT,
                  "a variable is read with another dtype than its own");
  return NULL;
}

void walk_assign_variable(op_call *call, int index, cw_value *next) {
  walk_variable *variable = variable_at(call, index);
  if (!call->inner->has_masked_rows) next = where_taken(call, next, variable->latest);
  cw_retain(next);
  cw_release(variable->latest);
  variable->latest = next;
}

/* Records a foreign kernel's launch as nodes: its operands, itself, and a result for each cell that
 * it writes. A launch that needs nothing pending gains nothing by waiting, so it starts at once. */
#include "engine/foreign.h"

#include <stdlib.h>

#include "engine/flush.h"
#include "engine/observer.h"
#include "engine/primitives/primitives.h"
#include "support/error.h"

static bool is_cell(const cw_argument *argument) {
  return argument->kind >= CW_ARGUMENT_READ && argument->kind <= CW_ARGUMENT_UPDATED;
}

static bool has_memory(const cw_argument *argument) {
  return is_cell(argument) && argument->cell && argument->cell->bytes > 0;
}

/* Shared memory is changed where it lies, as outside code would change it. */
static bool has_result(const kernel_operand *operand) {
  return operand->access & CW_ARGUMENT_WRITTEN && operand->cell->sharers == 0;
}

static cw_status check_argument(const cw_device *device, const cw_argument *argument, int index) {
  if (argument->kind == CW_ARGUMENT_BYTES || argument->kind == CW_ARGUMENT_LOCAL) return CW_OK;
  if (!is_cell(argument) || (unsigned)argument->dtype >= CW_DTYPE_COUNT) {
    return fail(CW_ERROR_ARGUMENT, "argument %d has an unknown kind or dtype", index);
  }
  if (argument->cell && argument->cell->device != device) {
    return fail(CW_ERROR_ARGUMENT, "argument %d is on another device than the kernel; copy it here",
                index);
  }
  if (has_memory(argument) && argument->bytes > (size_t)argument->cell->bytes) {
    return fail(CW_ERROR_ARGUMENT, "argument %d starts past the end of its memory", index);
  }
  if (has_memory(argument) && nodes_step() && argument->kind != CW_ARGUMENT_READ &&
      argument->cell->step != nodes_step()) {
    return fail(CW_ERROR_UNSUPPORTED,
                "argument %d is written in a prepared step, so it must be a cell made in that",
                index);
  }
  return CW_OK;
}

static int operand_for(kernel_call *c, const cw_argument *argument) {
  int number = 0;
  while (number < c->operand_count && c->operands[number].cell != argument->cell) number++;
  if (number == c->operand_count)
    c->operands[c->operand_count++] = (kernel_operand){argument->cell, 0, argument->dtype};
  c->operands[number].access |= argument->kind;
  return number;
}

static cw_status list_operands(kernel_call *c) {
  size_t bytes = 0;
  for (int i = 0; i < c->count; i++) {
    const cw_argument *argument = &c->arguments[i];
    TRY(check_argument(driver_kernel_device(c->kernel), argument, i));
    size_t size = argument->kind == CW_ARGUMENT_BYTES ? argument->bytes : 8;
    if (is_cell(argument)) size = 16;
    if (size == 0 || size > DRIVER_ARGUMENT_BYTES - bytes) {
      return fail(CW_ERROR_UNSUPPORTED,
                  "argument %d is empty, or takes a kernel's arguments past %d bytes; pass the "
                  "data in an array",
                  i, DRIVER_ARGUMENT_BYTES);
    }
    bytes += size;
    c->operand_of[i] = has_memory(argument) ? operand_for(c, argument) : -1;
  }
  return CW_OK;
}

/* ---- Recording ---- */

/* What the kernel finds in an operand's memory. */
static node *make_base(const kernel_operand *operand) {
  const cw_cell *cell = operand->cell;
  if (cell->contents && (operand->access & CW_ARGUMENT_READ || cell->sharers > 0)) {
    node *base = cell_base(cell);
    return node_is_scalar(base) ? make_copy(base) : base;
  }
  node *empty = make_flat(cell, (operation){.kind = TERM_EMPTY, .dtype = operand->dtype}, NULL);
  if (!empty || operand->access == CW_ARGUMENT_WRITTEN) return empty;
  return make_copy(make_filled(empty, 0, 1, empty->op.shape));
}

/* Cells that hold one value must not be one memory, if the kernel changes it. */
static node *make_operand(const kernel_operand *operand, node *earlier) {
  node *base = make_base(operand);
  for (const node *other = earlier; base && other; other = other->inputs[1]) {
    if (other->inputs[0] == base && (has_result(operand) || other->op.kind == TERM_WRITTEN))
      base = make_copy(base);
  }
  if (!base) return NULL;
  operation op = {has_result(operand) ? TERM_WRITTEN : TERM_READ, base->op.dtype,
                  .input_count = earlier ? 2 : 1};
  return make_flat(operand->cell, op, (node *[]){base, earlier});
}

typedef struct {
  driver_invocation *invocation; /* until a node owns it */
  node *launch, *results[DRIVER_MOST_OPERANDS];
} launch_nodes;

static cw_status make_nodes(const kernel_call *c, launch_nodes *made) {
  node *operands[DRIVER_MOST_OPERANDS], *last = NULL;
  for (int i = 0; i < c->operand_count; i++) {
    if (!(last = operands[i] = make_operand(&c->operands[i], last))) return cw_last_status();
  }
  const operation op = {TERM_LAUNCH, CW_UINT8, .input_count = last != NULL};
  if (!(made->launch = node_make_unique(driver_kernel_device(c->kernel), &op, &last)))
    return cw_last_status();
  made->launch->invocation = made->invocation;
  made->invocation = NULL;
  for (int i = 0; i < c->operand_count; i++) {
    if (operands[i]->op.kind != TERM_WRITTEN) continue;
    const operation result = {TERM_RESULT, operands[i]->op.dtype, .input_count = 2};
    made->results[i] =
        make_flat(c->operands[i].cell, result, (node *[]){operands[i], made->launch});
    if (!made->results[i]) return cw_last_status();
  }
  return CW_OK;
}

/* ---- Starting ---- */

/* Whether it needs no pending work, and would copy nothing that pending work has yet to read. */
static bool is_ready(const node *launch) {
  for (const node *operand = launch->inputs[0]; operand; operand = operand->inputs[1]) {
    node *base = operand->inputs[0];
    bool is_copy = base->op.kind == TERM_CAST && base->op.dtype == base->inputs[0]->op.dtype;
    if (base->op.kind == TERM_EMPTY ||
        node_is_scalar(under_views(is_copy ? base->inputs[0] : base)))
      continue;
    if (base->pending || (operand->op.kind == TERM_WRITTEN && base->references > 1)) return false;
  }
  return true;
}

/* An urgent launch that fails gives its cells back what they held. Any other stays pending. */
static cw_status record(const kernel_call *c, engine_state *state, launch_nodes *made,
                        bool is_urgent) {
  TRY(make_nodes(c, made));
  if (engine_observer) engine_observer->launching(c);
  node *target = made->launch, *replaced[DRIVER_MOST_OPERANDS] = {0};
  uint64_t bytes = 0;
  for (int i = 0; i < c->operand_count; i++) {
    cw_cell *cell = c->operands[i].cell;
    if (made->results[i]) {
      bool is_dropped = c->operands[i].access == CW_ARGUMENT_WRITTEN;
      if (is_urgent && is_dropped && cell->contents) replaced[i] = node_retain(cell->contents);
      cell_adopt(cell, target = made->results[i]);
      bytes += (uint64_t)cell->bytes;
    }
    if (engine_observer && c->operands[i].access & CW_ARGUMENT_WRITTEN)
      engine_observer->made(cell->contents);
  }
  if (target->step) return CW_OK;
  node_retain(target);
  engine_drop_temporaries();
  cw_status status = is_urgent || is_ready(made->launch) ? flush_alone(target) : CW_OK;
  state->launches_pending += target->pending;
  state->bytes_taken += target->pending ? 0 : bytes;
  for (int i = 0; i < c->operand_count; i++) {
    cw_cell *cell = c->operands[i].cell;
    if (is_urgent && status != CW_OK && made->results[i] && made->results[i]->pending) {
      node *base = made->results[i]->inputs[0]->inputs[0];
      cell_adopt(cell, c->operands[i].access == CW_ARGUMENT_WRITTEN ? replaced[i] : base);
    }
    if (replaced[i]) node_release(replaced[i]);
  }
  node_release(target);
  return is_urgent ? status : CW_OK;
}

/* A launch cannot wait if it is a trial, or if it acts on shared memory. */
static cw_status launch_in_turn(const kernel_call *c, launch_nodes *made, bool is_trial) {
  engine_state *state = state_of(driver_kernel_device(c->kernel));
  if (!state) return cw_last_status();
  bool is_urgent = is_trial;
  for (const kernel_operand *one = c->operands; one < c->operands + c->operand_count; one++) {
    if (one->cell->sharers == 0) continue;
    if (nodes_step())
      return fail(CW_ERROR_UNSUPPORTED, "a prepared step cannot use a shared cell; copy it");
    if (one->access & CW_ARGUMENT_WRITTEN) TRY(cell_finish_readers(one->cell));
    is_urgent = true;
  }
  if (!nodes_step()) TRY(flush_before_launch(state, is_urgent));
  return record(c, state, made, is_urgent);
}

/* A trial is a launch that prints, or that its driver may yet refuse. It must not join the backlog,
 * so the device first finishes its work. */
static cw_status launch_locked(const kernel_call *c, launch_nodes *made) {
  cw_device *device = driver_kernel_device(c->kernel);
  bool is_trial = !nodes_step() && !driver_invocation_may_wait(made->invocation);
  TRY(is_trial ? driver_finish(device) : driver_catch_up(device));
  engine_lock();
  cw_status status = launch_in_turn(c, made, is_trial);
  engine_unlock();
  return status;
}

cw_status cw_kernel_launch(cw_kernel *built, const cw_range *range, int count,
                           const cw_argument *arguments) {
  if (!built) return fail_on_null("the kernel");
  TRY(driver_check_process());
  kernel_call c = {built, range, count, .arguments = arguments};
  TRY(list_operands(&c));
  if (!range->groups[0] || !range->groups[1] || !range->groups[2]) return CW_OK;
  launch_nodes made = {0};
  TRY(driver_invocation_new(built, range, count, arguments, c.operand_of, &made.invocation));
  cw_cell *cells[DRIVER_MOST_OPERANDS];
  for (int i = 0; i < c.operand_count; i++) cells[i] = c.operands[i].cell;
  qsort((void *)cells, (size_t)c.operand_count, sizeof(cw_cell *), compare_cells);
  for (int i = 0; i < c.operand_count; i++) mutex_lock(&cells[i]->lock);
  cw_status status = launch_locked(&c, &made);
  for (int i = 0; i < c.operand_count; i++) mutex_unlock(&cells[i]->lock);
  driver_invocation_release(made.invocation);
  return status;
}

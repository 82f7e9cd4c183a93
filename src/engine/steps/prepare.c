/* Makes prepared steps. */
#include <stdlib.h>

#include "engine/observer.h"
#include "engine/ownership.h"
#include "engine/primitives/primitives.h"
#include "engine/steps/batcher.h"
#include "engine/steps/step.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"

static _Thread_local cw_step *in_preparation;

cw_step *step_in_preparation(void) { return in_preparation; }

static void prepare(cw_step *step) {
  in_preparation = step;
  nodes_belong_to(step ? step->number : 0);
}

static cw_status keep(node_list *list, node *value) {
  if (!value) return cw_last_status();
  if (!ARRAY_GROW(list->at, list->count, list->capacity)) return CW_ERROR_MEMORY;
  list->at[list->count++] = node_retain(value);
  return CW_OK;
}

static void release_list(node_list *list) {
  for (size_t i = 0; i < list->count; i++) node_release(list->at[i]);
  free((void *)list->at);
}

static cw_status check_start(cw_device *device) {
  if (!state_of(device)) return cw_last_status();
  if (in_preparation) return fail(CW_ERROR_ARGUMENT, "finish one step before starting another");
  if (engine_observer) return fail(CW_ERROR_UNSUPPORTED, "no step is prepared during a recording");
  return CW_OK;
}

cw_step *cw_step_new(cw_device *device) {
  static uint64_t steps;
  cw_step *step = NULL;
  engine_lock();
  if (check_start(device) == CW_OK && !(step = malloc(sizeof *step))) fail_host_memory();
  if (step) {
    *step = (cw_step){.device = device, .number = ++steps, .references = 1};
    prepare(step);
    counter_add(COUNTER_steps_in_memory, 1);
  }
  engine_unlock();
  return step;
}

void step_release(cw_step *step) {
  if (--step->references > 0) return;
  for (size_t i = 0; i < step->input_count; i++) {
    node_release(step->inputs[i].stand_in);
    if (step->inputs[i].next) node_release(step->inputs[i].next);
  }
  for (size_t i = 0; i < step->formulas.count; i++) node_release(step->formulas.at[i]->folded);
  release_list(&step->outputs);
  release_list(&step->formulas);
  release_list(&step->roots);
  requirements_release(&step->required);
  graph_release(&step->g);
  free(step->inputs);
  free(step);
  counter_add(COUNTER_steps_in_memory, -1);
}

void cw_step_release(cw_step *step) {
  if (!step) return;
  if (step == in_preparation) prepare(NULL);
  engine_lock();
  step_release(step);
  engine_unlock();
}

static cw_status check_open(const cw_step *step) {
  if (!step) return fail_on_null("the step");
  if (step == in_preparation) return CW_OK;
  return fail(CW_ERROR_ARGUMENT, "the step is finished, or another thread is preparing it");
}

static node *make_stand_in(const operation *like) {
  node *stand_in = node_make_unique(in_preparation->device, like, NULL);
  if (stand_in && stand_in->op.count > 0) stand_in->step = in_preparation->number;
  return stand_in;
}

bool fold_on_host(const operation *op, node *const *operands, node **result) {
  if (!scalar_fold(op, operands, result)) return false;
  bool varies = false;
  for (int i = 0; i < op->input_count; i++) varies |= operands[i]->step != 0;
  if (!varies || !*result) return true;
  node *formula = node_make(operands[0]->device, op, operands);
  if (formula && !formula->folded) {
    node *folded = make_stand_in(&(*result)->op);
    if (folded && keep(&in_preparation->formulas, formula) == CW_OK)
      formula->folded = node_retain(folded);
  }
  *result = formula ? formula->folded : NULL;
  return true;
}

node *cell_scalar(const cw_cell *cell, cw_dtype dtype) {
  node *contents = node_resolve(cell->contents);
  return contents && node_is_scalar(contents) && contents->op.dtype == dtype ? contents : NULL;
}

static node *add_input(cw_step *step, const cw_cell *example, operation op) {
  const node *scalar = example ? cell_scalar(example, op.dtype) : NULL;
  if (scalar && product(op.rank, op.shape) == 1) {
    op.kind = TERM_SCALAR;
    op.attribute_count = scalar->op.attribute_count;
    op.attributes = scalar->op.attributes;
  }
  node *stand_in = make_stand_in(&op);
  if (!stand_in || !ARRAY_GROW(step->inputs, step->input_count, step->input_capacity)) return NULL;
  step->inputs[step->input_count++] = (step_input){node_retain(stand_in), NULL, -1};
  node_retain(stand_in)->holds++;
  return stand_in;
}

cw_value *cw_step_input(cw_step *step, cw_cell *example, cw_dtype dtype, int rank,
                        const int64_t *shape) {
  if (check_open(step) != CW_OK || check_shape(rank, shape) != CW_OK) return NULL;
  if ((unsigned)dtype >= CW_DTYPE_COUNT) return refuse("the dtype is unknown");
  if (example) mutex_lock(&example->lock);
  engine_lock();
  node *stand_in =
      add_input(step, example,
                (operation){.kind = TERM_STORED, .dtype = dtype, .rank = rank, .shape = shape});
  engine_unlock();
  if (example) mutex_unlock(&example->lock);
  return hand_over(stand_in);
}

static int assume(cw_step *step, const node *flag) {
  if (!node_is_scalar(flag) || flag->op.dtype != CW_BOOL) return -1;
  int at = 0;
  while (at < step->assumption_count && step->assumptions[at].flag != flag) at++;
  if (flag->step == step->number && at == step->assumption_count) {
    if (at == MOST_ASSUMPTIONS) return -1;
    step->assumptions[step->assumption_count++] = (assumption){flag, scalar_truth(flag)};
  }
  return scalar_truth(flag);
}

int cw_step_assume(cw_step *step, cw_value *flag) {
  if (!flag || check_open(step) != CW_OK) return -1;
  engine_lock();
  int truth = assume(step, node_resolve(flag));
  engine_unlock();
  return truth;
}

static bool is_computed(const node *value) { return value->op.kind > TERM_SCALAR; }

static cw_status set_next(step_input *variable, node *next) {
  const operation *op = &variable->stand_in->op;
  if (variable->next || next->op.dtype != op->dtype || !has_shape(next, op->rank, op->shape))
    return fail(CW_ERROR_ARGUMENT, "a variable gets one next value, of its own dtype and shape");
  if (op->count > 0) variable->next = node_retain(next);
  return CW_OK;
}

static cw_status add_output(cw_step *step, node *value, int replaced) {
  if (value->step != step->number) TRY(check_outside_steps(value));
  if (value->pending || value->device != step->device || replaced < -1 ||
      replaced >= (int)step->input_count)
    return fail(CW_ERROR_ARGUMENT, "the value or the input is not of this step");
  return replaced >= 0 ? set_next(&step->inputs[replaced], value) : keep(&step->outputs, value);
}

cw_status cw_step_output(cw_step *step, cw_value *value, int replaced) {
  TRY(check_open(step));
  if (!value) return fail_on_null("the value");
  engine_lock();
  cw_status status = add_output(step, node_resolve(value), replaced);
  engine_unlock();
  return status;
}

/* ---- Finishing ---- */

/* The outputs, and then the inputs' next values, which may be NULL. */
static node **result_at(cw_step *step, size_t at) {
  size_t outputs = step->outputs.count;
  return at < outputs ? &step->outputs.at[at] : &step->inputs[at - outputs].next;
}

/* A pass cannot replace a root, so it is given copies of the results. A result that becomes a view
 * of some other value stays a copy, so that it does not keep all that value. */
static cw_status rejoin_results(cw_step *step, root *roots) {
  size_t count = 0, results = step->outputs.count + step->input_count;
  for (size_t i = 0; i < results; i++) {
    node *result = *result_at(step, i);
    if (result && is_computed(result) &&
        !(roots[count++] = (root){.value = make_copy(result)}).value)
      return cw_last_status();
  }
  if (count > 0) TRY(rejoin(roots, count));
  for (size_t i = 0; i < results; i++) {
    node **result = result_at(step, i);
    if (!*result || !is_computed(*result)) continue;
    node *copy = roots++->value, *made = copy->inputs[0];
    if (made != *result)
      TRY(point_input(result, unshaped(made)->op.kind == TERM_VIEW ? copy : made));
  }
  return CW_OK;
}

static bool is_root(const cw_step *step, const node *value) {
  size_t at = (size_t)value->place;
  return at < step->roots.count && step->roots.at[at] == value;
}

static cw_status keep_root(cw_step *step, node *value) {
  value->place = (int)step->roots.count;
  return keep(&step->roots, value);
}

/* Each variable needs memory of its own. */
static cw_status add_variable(cw_step *step, step_input *one, root *roots, size_t *count) {
  if (!one->next || node_is_scalar(one->next)) return CW_OK;
  if (!is_computed(one->next) || one->next->op.kind == TERM_VIEW || is_root(step, one->next))
    TRY(point_input(&one->next, make_copy(one->next)));
  one->stand_in->is_replaced = !node_is_scalar(one->stand_in);
  roots[(*count)++] = (root){one->next, true, one->stand_in, false};
  return keep_root(step, one->next);
}

static cw_status add_root(cw_step *step, node *value, root *roots, size_t *count) {
  if (!is_computed(value)) return CW_OK;
  roots[(*count)++] = (root){value, .is_watched = bytes_of(&value->op) <= DRIVER_RECEIPT_BYTES};
  return is_root(step, value) ? CW_OK : keep_root(step, value);
}

/* An output that is an input, or one with some writes, starts from that input's contents. */
static node *inherit(cw_step *step, int output) {
  node *result = unshaped(step->outputs.at[output]), *base = result;
  if (is_root(step, result)) return NULL;
  while (base->op.kind == TERM_UPDATE || base->op.kind == TERM_SCATTER) base = base->inputs[0];
  if (base->op.kind != TERM_STORED || !base->step) return NULL;
  for (step_input *one = step->inputs; one < step->inputs + step->input_count; one++) {
    if (one->stand_in != base || one->next || one->heir >= 0) continue;
    one->heir = output;
    base->is_replaced = base != result;
    return base;
  }
  return NULL;
}

static cw_status add_result(cw_step *step, int output, root *roots, size_t *count) {
  node **value = &step->outputs.at[output], *base = inherit(step, output);
  if (base && !base->is_replaced) return point_input(value, base);
  if (under_views(*value)->step && under_views(*value)->op.kind == TERM_STORED)
    TRY(point_input(value, make_copy(*value)));
  TRY(add_root(step, under_views(*value), roots, count));
  if (base) roots[*count - 1].previous = base;
  return CW_OK;
}

static cw_status lay_out(cw_step *step, root *roots) {
  size_t count = 0;
  if (state_of(step->device)->fusion) TRY(rejoin_results(step, roots));
  for (size_t i = 0; i < step->input_count; i++)
    TRY(add_variable(step, &step->inputs[i], roots, &count));
  for (size_t i = 0; i < step->outputs.count; i++) TRY(add_result(step, (int)i, roots, &count));
  for (const requirement *one = step->required.first; one; one = requirement_next(one))
    TRY(add_root(step, requirement_number(one), roots, &count));
  if (count > 0) TRY(graph_build(&step->g, roots, count));
  if (count > 0 && state_of(step->device)->fusion) TRY(batch_turns(&step->g, roots, count));
  for (size_t i = 0; i < step->input_count; i++) step->inputs[i].stand_in->place = -1;
  for (int at = 0; at < step->g.count; at++) {
    if (step->g.nodes[at]->step) step->g.nodes[at]->place = at;
  }
  return CW_OK;
}

cw_status cw_step_finish(cw_step *step) {
  TRY(check_open(step));
  root *roots =
      calloc(step->input_count + step->outputs.count + step->required.count + 1, sizeof *roots);
  if (!roots) return fail_host_memory();
  engine_lock();
  cw_status status = lay_out(step, roots);
  engine_unlock();
  prepare(NULL);
  free(roots);
  step->is_finished = status == CW_OK;
  counter_add(COUNTER_steps_prepared, step->is_finished);
  return status;
}

int cw_step_base(const cw_step *step, int output) {
  for (size_t i = 0; step && output >= 0 && i < step->input_count; i++) {
    if (step->inputs[i].heir == output) return (int)i;
  }
  return -1;
}

/* Runs prepared steps. A call binds the inputs, and leaves awaited nodes in the cells that it
 * writes. The next flush launches it, so waits for the compiler and failures come where any op's
 * do. */
#include <stdlib.h>
#include <string.h>

#include "engine/flush.h"
#include "engine/observer.h"
#include "engine/primitives/primitives.h"
#include "engine/steps/step.h"
#include "engine/variables.h"
#include "support/counters.h"
#include "support/error.h"

/* It has a reference to all that it names. */
typedef struct step_run {
  cw_step *step;
  node **inputs;  /* scalars and storage; that of a replaced one is no one else's */
  node **nexts;   /* for each input that is a variable, what its cell is given */
  node **outputs; /* what their cells are given */
  node **awaited; /* for each root */
  size_t count;
  node *all[];
} step_run;

static step_run *run_new(cw_step *step) {
  size_t count = 2 * step->input_count + step->outputs.count + step->roots.count;
  step_run *run = calloc(1, sizeof *run + count * sizeof(node *));
  if (!run) return NULL;
  step->references++;
  run->step = step;
  run->count = count;
  run->inputs = run->all;
  run->nexts = run->inputs + step->input_count;
  run->outputs = run->nexts + step->input_count;
  run->awaited = run->outputs + step->outputs.count;
  return run;
}

/* Unless it has succeeded, its variables stay as they were and its other results are lost. */
static void run_end(step_run *run, bool has_succeeded) {
  const cw_step *step = run->step;
  for (size_t i = 0; i < step->input_count; i++) {
    node *next = run->nexts[i];
    if (next && next->op.kind == TERM_VERSION) {
      has_succeeded ? (void)version_commit(next) : version_roll_back(next);
    } else if (next && next->pending && run == state_of(step->device)->waiting) {
      node_drop_receipt(next);
      node_store(next, run->inputs[i]->block);
      run->inputs[i]->block = NULL;
    }
  }
  for (size_t i = 0; i < step->roots.count; i++) {
    if (!run->awaited[i] || !run->awaited[i]->pending) continue;
    node_drop_receipt(run->awaited[i]);
    node_store(run->awaited[i], NULL);
  }
  for (size_t i = 0; i < run->count; i++) {
    if (run->all[i]) node_release(run->all[i]);
  }
  step_release(run->step);
  free(run);
}

/* ---- Scalars ---- */

static void set_number(node *stand_in, const node *scalar) {
  memcpy(stand_in->numbers + stand_in->op.rank, scalar->op.attributes,
         sizeof(int64_t) * (size_t)scalar->op.attribute_count);
}

/* Fails if, for these numbers, the host leaves a formula to the kernels, or an assumption is false.
 */
static cw_status compute_scalars(const cw_step *step, node *const *inputs) {
  bool suits = true;
  for (size_t i = 0; i < step->input_count && suits; i++) {
    if (!node_is_scalar(step->inputs[i].stand_in)) continue;
    suits = inputs[i] != NULL;
    if (suits) set_number(step->inputs[i].stand_in, inputs[i]);
  }
  for (size_t i = 0; i < step->formulas.count && suits; i++) {
    node *formula = step->formulas.at[i];
    node *result = NULL;
    suits = scalar_fold(&formula->op, formula->inputs, &result);
    if (suits && !result) return cw_last_status();
    if (suits) set_number(formula->folded, result);
  }
  for (int i = 0; i < step->assumption_count && suits; i++)
    suits = scalar_truth(step->assumptions[i].flag) == step->assumptions[i].truth;
  return suits ? CW_OK
               : fail(CW_ERROR_ARGUMENT, "the step does not suit these scalars; prepare another");
}

static node *retained(node *value) { return value ? node_retain(value) : NULL; }

bool cw_step_suits(cw_step *step, cw_cell *const *inputs) {
  node **scalars = step && step->is_finished ? calloc(step->input_count + 1, sizeof(node *)) : NULL;
  if (!scalars) return false;
  bool suits = true;
  for (size_t i = 0; i < step->input_count && suits; i++) {
    const node *stand_in = step->inputs[i].stand_in;
    if (stand_in->op.count != 1 || !inputs[i]) continue;
    mutex_lock(&inputs[i]->lock);
    engine_lock();
    scalars[i] = retained(cell_scalar(inputs[i], stand_in->op.dtype));
    engine_unlock();
    mutex_unlock(&inputs[i]->lock);
    suits = node_is_scalar(stand_in) == (scalars[i] != NULL);
  }
  engine_lock();
  suits = suits && !engine_observer && compute_scalars(step, scalars) == CW_OK;
  for (size_t i = 0; i < step->input_count; i++) {
    if (scalars[i]) node_release(scalars[i]);
  }
  engine_unlock();
  free((void *)scalars);
  return suits;
}

/* ---- Binding ---- */

static cw_status bind_inputs(step_run *run, cw_cell *const *cells, cw_cell *const *outputs) {
  const cw_step *step = run->step;
  for (size_t i = 0; i < step->input_count; i++) {
    const node *stand_in = step->inputs[i].stand_in;
    cw_cell *cell = cells[i];
    if (step->inputs[i].heir >= 0) {
      cell_adopt(outputs[step->inputs[i].heir], cell->contents);
      if (stand_in->is_replaced) cell = outputs[step->inputs[i].heir];
    }
    if (node_is_scalar(stand_in)) {
      run->inputs[i] = retained(cell_scalar(cell, stand_in->op.dtype));
    } else if (stand_in->is_replaced || stand_in->place >= 0) {
      TRY(cell_storage(cell, stand_in->is_replaced, stand_in->op.dtype, &run->inputs[i]));
    }
  }
  /* Another thread may have started a run while a flush gave up the lock. */
  if (state_of(step->device)->waiting) TRY(flush(step->device, NULL));
  return compute_scalars(step, run->inputs);
}

/* What stands for a result in this run. */
static node *instance_of(const cw_step *step, node *result) {
  operation op = result->op;
  if (op.kind == TERM_STORED) return result;
  if (op.kind == TERM_SCALAR) op.code = 1; /* so that it stands or falls with the step */
  if (op.kind != TERM_SCALAR && op.kind != TERM_VIEW) return step->g.nodes[result->place];
  node *base = op.kind == TERM_VIEW ? instance_of(step, result->inputs[0]) : NULL;
  return node_make(step->device, &op, &base);
}

static cw_status take(node **place, node *made) {
  *place = retained(made);
  return made ? CW_OK : cw_last_status();
}

static cw_status make_results(step_run *run, cw_cell *const *cells) {
  const cw_step *step = run->step;
  for (size_t i = 0; i < step->roots.count; i++) {
    const node *like = step->roots.at[i];
    operation op = {TERM_AWAITED, like->op.dtype, .rank = like->op.rank, .shape = like->op.shape};
    TRY(take(&run->awaited[i], node_make_unique(step->device, &op, NULL)));
    step->g.nodes[like->place] = run->awaited[i];
  }
  for (size_t i = 0; i < step->input_count; i++) {
    const step_input *one = &step->inputs[i];
    if (!one->next) continue;
    node *next = instance_of(step, one->next);
    if (next && !one->stand_in->is_replaced) next = make_version(cells[i]->contents, next);
    TRY(take(&run->nexts[i], next));
  }
  for (size_t i = 0; i < step->outputs.count; i++)
    TRY(take(&run->outputs[i], instance_of(step, step->outputs.at[i])));
  for (const requirement *one = step->required.first; one; one = requirement_next(one)) {
    node *number = instance_of(step, requirement_number(one));
    TRY(number ? requirement_repeat(one, number) : cw_last_status());
  }
  return CW_OK;
}

static cw_status start(cw_step *step, cw_cell *const *inputs, cw_cell *const *outputs) {
  engine_state *state = state_of(step->device);
  if (state->waiting) TRY(flush(step->device, NULL));
  step_run *run = run_new(step);
  if (!run) return fail_host_memory();
  cw_status status = bind_inputs(run, inputs, outputs);
  if (status == CW_OK) status = make_results(run, inputs);
  if (status != CW_OK) {
    run_end(run, false);
    return status;
  }
  for (size_t i = 0; i < step->input_count; i++) {
    if (run->nexts[i]) cell_adopt(inputs[i], run->nexts[i]);
  }
  for (size_t i = 0; i < step->outputs.count; i++) {
    if (run->outputs[i]->op.count > 0 && !run->outputs[i]->step)
      cell_adopt(outputs[i], run->outputs[i]);
  }
  state->waiting = run;
  counter_add(COUNTER_steps_run, 1);
  return CW_OK;
}

/* ---- Locking ---- */

typedef struct {
  cw_cell *cell;
  bool is_written;
} cell_use;

typedef struct {
  cell_use *at;
  size_t count;
} use_list;

static cw_status add_use(use_list *list, cw_cell *cell, const node *like, bool is_written) {
  if (like->op.count == 0) return CW_OK;
  if (!cell || cell->device != like->device || cell->bytes != bytes_of(&like->op) ||
      cell->sharers > 0) {
    return fail(CW_ERROR_ARGUMENT,
                "a step needs a cell of its own device, that is not shared, for %s %s",
                cw_dtype_name(like->op.dtype), describe(like).is);
  }
  list->at[list->count++] = (cell_use){cell, is_written};
  return CW_OK;
}

/* Each cell once, in the order in which they are locked. */
static cw_status list_cells(const cw_step *step, cw_cell *const *inputs, cw_cell *const *outputs,
                            use_list *list) {
  for (size_t i = 0; i < step->input_count; i++) {
    const step_input *one = &step->inputs[i];
    if (one->heir < 0 || outputs[one->heir] != inputs[i])
      TRY(add_use(list, inputs[i], one->stand_in, one->next != NULL));
  }
  for (size_t i = 0; i < step->outputs.count; i++)
    TRY(add_use(list, outputs[i], step->outputs.at[i], true));
  qsort(list->at, list->count, sizeof *list->at, compare_cells);
  size_t kept = 0;
  for (const cell_use *use = list->at; use < list->at + list->count; use++) {
    if (kept == 0 || use->cell != list->at[kept - 1].cell) {
      list->at[kept++] = *use;
    } else if (use->is_written || list->at[kept - 1].is_written) {
      return fail(CW_ERROR_ARGUMENT, "a cell that a step writes may be given to it only once");
    }
  }
  list->count = kept;
  return CW_OK;
}

cw_status cw_step_run(cw_step *step, cw_cell *const *inputs, cw_cell *const *outputs) {
  if (!step) return fail_on_null("the step");
  if (!step->is_finished || step_in_preparation())
    return fail(CW_ERROR_ARGUMENT, "finish the step that is being prepared first");
  TRY(driver_check_process());
  use_list list = {calloc(step->input_count + step->outputs.count + 1, sizeof(cell_use)), 0};
  cw_status status = list.at ? list_cells(step, inputs, outputs, &list) : fail_host_memory();
  if (status == CW_OK) {
    for (size_t i = 0; i < list.count; i++) mutex_lock(&list.at[i].cell->lock);
    engine_lock();
    status = start(step, inputs, outputs);
    for (size_t i = 0; i < list.count; i++) mutex_unlock(&list.at[i].cell->lock);
    status = faults_unlock(step->device, status);
  }
  free(list.at);
  return status;
}

/* ---- Launching ---- */

cw_status step_launch_waiting(engine_state *state, attempt *trying) {
  step_run *run = state->waiting;
  if (!run) return CW_OK;
  const cw_step *step = run->step;
  for (size_t i = 0; i < step->input_count; i++) {
    const node *stand_in = step->inputs[i].stand_in;
    if (!node_is_scalar(stand_in) && stand_in->place >= 0)
      step->g.nodes[stand_in->place] = run->inputs[i];
  }
  cw_status status = compute_scalars(step, run->inputs);
  if (status == CW_OK && step->g.count > 0) status = run_graph(state, &step->g, trying);
  if (status == CW_ERROR_TIMEOUT) return status;
  run_end(run, status == CW_OK);
  state->waiting = NULL;
  return status;
}

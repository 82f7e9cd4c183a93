/* Chooses what a flush computes, and what becomes of it all when the plan fails. */
#include "engine/flush.h"

#include <stdlib.h>

#include "engine/observer.h"
#include "engine/steps/step.h"
#include "engine/variables.h"
#include "kernels/fused/op_table.h"
#include "support/arena.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/wait_limit.h"

enum {
  MOST_PENDING_OPS = 1 << 17,
  MOST_PINNED_BYTES = 1 << 30,
  MOST_PENDING_LAUNCHES = 32, /* of foreign kernels, which the device could have begun */
  RECIPE_COST = 12,           /* the dearest expression that a held value may stay as */
  RECIPE_ELEMENTS = 16384,    /* smaller values are not worth computing twice */
};

/* In seconds: how long a call that cannot be repeated waits for the device. */
static const double MOMENT = 0.1;

typedef struct {
  root *roots;
  size_t count, capacity;
  bool failed;
} root_list;

static void add_root(root_list *list, root wanted) {
  if (!wanted.value->pending) return;
  if (ARRAY_GROW(list->roots, list->count, list->capacity)) {
    list->roots[list->count++] = wanted;
  } else {
    list->failed = true;
  }
}

/* A cheap expression over one large value that is in memory anyway, and some small ones. */
typedef struct {
  int64_t count;
  int cost, small_count;
  node *large, *small[RECIPE_COST];
} recipe;

static bool is_cheap_step(const node *value) {
  return value->op.kind == TERM_ELEMENTWISE || value->op.kind == TERM_CAST;
}

static bool extend_recipe(recipe *r, node *value) {
  r->cost += value->op.kind == TERM_ELEMENTWISE ? op_table[value->op.code].cost + 1 : 1;
  if (!is_cheap_step(value) || r->cost > RECIPE_COST) return false;
  for (int i = 0; i < value->op.input_count; i++) {
    node *input = under_views(value->inputs[i]);
    if (input->op.count * 16 <= r->count) {
      if (r->small_count == RECIPE_COST) return false;
      r->small[r->small_count++] = input;
    } else if (input->pending && is_cheap_step(input) && input == value->inputs[i]) {
      if (!extend_recipe(r, input)) return false;
    } else {
      if (input->holds == 0 || (r->large && r->large != input)) return false;
      r->large = input;
    }
  }
  return true;
}

static void add_held(root_list *list, node *held, bool allow_recipes) {
  if (held->op.kind == TERM_VERSION) {
    add_root(list, (root){held->inputs[0], true, version_fallback(held), false});
    return;
  }
  node *value = under_views(held);
  recipe r = {.count = value->op.count};
  if (allow_recipes && r.count >= RECIPE_ELEMENTS && extend_recipe(&r, value) && r.large) {
    for (int i = 0; i < r.small_count; i++) add_root(list, (root){.value = r.small[i]});
  } else {
    add_root(list, (root){.value = value});
  }
}

static cw_status check_driver(engine_state *state, const graph *g, attempt *trying) {
  uint32_t families = g->attention_count > 0 ? 1U << FAMILY_ATTENTION : 0;
  for (int at = 0; at < g->count; at++) families |= families_in(g->terms[at].op);
  bool are_settled = false;
  TRY(verdicts_settle(&state->trusted, families, &are_settled));
  return are_settled ? CW_OK : attempt_later(trying, CHECKER_SECONDS);
}

cw_status run_graph(engine_state *state, const graph *g, attempt *trying) {
  const planner_options options = {state->device, &state->trusted, state->fusion, false};
  int64_t started = clock_nanoseconds();
  plan *p = NULL;
  if (!plan_cache_has(&state->plans, g)) TRY(check_driver(state, g, trying));
  cw_status status = plan_cache_get(&state->plans, g, &options, &p);
  if (status == CW_OK) status = plan_run_within_memory(p, g, &options, trying);
  counter_add(COUNTER_plan_nanoseconds, clock_nanoseconds() - started);
  return status;
}

static cw_status compute(engine_state *state, const root *roots, size_t count, attempt *trying) {
  if (count == 0) return CW_OK;
  int64_t started = clock_nanoseconds();
  graph g;
  trying->did_not_fit = false;
  cw_status status = graph_build(&g, roots, count);
  bool has_moving_views =
      status == CW_OK && !plan_cache_has(&state->plans, &g) && views_loosen(&state->views, &g);
  if (has_moving_views) {
    graph_release(&g);
    status = graph_build(&g, roots, count);
  }
  counter_add(COUNTER_plan_nanoseconds, clock_nanoseconds() - started);
  if (status == CW_OK) status = run_graph(state, &g, trying);
  graph_release(&g);
  if (has_moving_views) views_restore(state->device);
  return status;
}

/* Launches what earlier plans left in the backlog, which counts as their time. */
static cw_status catch_up(cw_device *device) {
  int64_t started = clock_nanoseconds();
  cw_status status = driver_catch_up(device);
  counter_add(COUNTER_plan_nanoseconds, clock_nanoseconds() - started);
  return status;
}

/* For retained roots that did not fit together. A plan reserves all its results at once, whereas
 * each half's may free what the other needs. */
static cw_status compute_halves(engine_state *state, root *roots, size_t count, attempt *trying) {
  for (size_t first = 0, end = count / 2; first < count; first = end, end = count) {
    size_t pending = 0;
    for (size_t i = first; i < end; i++) {
      root next = roots[i];
      if (!next.value->pending) continue;
      roots[i] = roots[first + pending];
      roots[first + pending++] = next;
    }
    cw_status status = compute(state, roots + first, pending, trying);
    if (status != CW_OK && trying->did_not_fit && pending > 1) {
      status = compute_halves(state, roots + first, pending, trying);
    }
    TRY(status);
  }
  return CW_OK;
}

static cw_status compute_apart(engine_state *state, const root_list *list, attempt *trying) {
  for (size_t i = 0; i < list->count; i++) node_retain(list->roots[i].value);
  cw_status status = compute_halves(state, list->roots, list->count, trying);
  for (size_t i = 0; i < list->count; i++) node_release(list->roots[i].value);
  return status;
}

/* Settling a version frees nodes, but never another version, so they are visited by themselves. */
static node *next_version(node *from) {
  while (from && from->op.kind != TERM_VERSION) from = from->later;
  return from;
}

/* Says whether any variable went back. Versions whose values reached the device always stand. */
static bool settle_versions(const cw_device *device, bool succeeded) {
  bool rolled_back = false;
  for (node *version = next_version(first_pending(device)), *next; version; version = next) {
    next = next_version(version->later);
    bool stands = succeeded || version->inputs[0]->op.kind == TERM_STORED;
    if (stands) {
      version_commit(version);
    } else {
      rolled_back |= version_fallback(version) != NULL;
      version_roll_back(version);
    }
  }
  return rolled_back;
}

static cw_status compute_held(engine_state *state, node *target, attempt *trying, bool *is_alone) {
  root_list list = {0};
  bool allow_recipes = (target || trying->is_incidental) && state->fusion;
  if (target) add_root(&list, (root){.value = target});
  for (node *value = first_pending(state->device); value; value = value->later) {
    if (value->holds > 0 && !value->postponed) add_held(&list, value, allow_recipes);
  }
  cw_status status = list.failed ? CW_ERROR_MEMORY : compute(state, list.roots, list.count, trying);
  *is_alone = list.count == 1;
  bool trained = false;
  for (size_t i = 0; i < list.count; i++) trained |= list.roots[i].is_variable;
  /* A step stands or falls whole, and a reader needs only its own value. */
  if (trying->did_not_fit && list.count > 1 && !trained && !target) {
    status = compute_apart(state, &list, trying);
  }
  if (trained && status == CW_OK && engine_observer) engine_observer->trained();
  free(list.roots);
  return status;
}

/* A value that a failed plan left out may be read yet, so what was required of it is tried alone.
 */
static cw_status compute_postponed_requirements(engine_state *state, attempt *trying) {
  for (node *number; (number = faults_next_postponed(state->device));) {
    cw_status status;
    WITHOUT_WAIT_LIMIT(status = compute(state, &(root){.value = number}, 1, trying));
    if (status == CW_ERROR_TIMEOUT) return status;
    if (status != CW_OK) faults_drop(number);
  }
  return CW_OK;
}

static cw_status compute_all(engine_state *state, node *target, attempt *trying) {
  cw_device *device = state->device;
  bool is_alone = false;
  cw_status status = step_launch_waiting(state, trying);
  bool rolled_back = status != CW_OK;
  if (status == CW_OK) status = compute_held(state, target, trying, &is_alone);
  if (status == CW_ERROR_TIMEOUT) return status;
  rolled_back |= settle_versions(device, status == CW_OK);
  if (status != CW_OK) {
    /* What failed must not fail every later plan too. */
    for (node *value = first_pending(device); value; value = value->later) value->postponed = true;
    /* Unless a step was lost, the failure may belong to some other value than this reader's. */
    if (target && target->pending && !rolled_back && !is_alone)
      status = compute(state, &(root){.value = target}, 1, trying);
    if (trying->is_incidental && !rolled_back) status = CW_OK;
  }
  state->has_waiter = false;
  state->left_pending = pending_count(device);
  state->bytes_taken = 0;
  state->launches_pending = 0;
  state->left_in_use = driver_memory_in_use(device);
  return status;
}

/* A step stands or falls whole, so no part of one may be computed ahead of the rest. */
static bool is_part_of_step(const node *target, const root_list *list) {
  bool is_part = false;
  for (node *version = next_version(first_pending(target->device)); version;
       version = next_version(version->later)) {
    is_part |= version->inputs[0] == target;
  }
  graph g;
  is_part |= graph_build(&g, list->roots, list->count) != CW_OK;
  for (int at = 0; at < g.count && !is_part; at++) is_part = g.nodes[at]->op.kind == TERM_AWAITED;
  graph_release(&g);
  return is_part;
}

/* While another thread waits for the compiler, a read takes only its own value and the
 * requirements, if it can. Says whether it tried. */
static bool overtake(engine_state *state, node *target, attempt *trying, cw_status *status) {
  if (!target || !state->has_waiter || state->waiter == thread_identity() ||
      !driver_is_building()) {
    return false;
  }
  root_list list = {0};
  add_root(&list, (root){.value = target});
  for (requirement *one = state->required.unsent.first; one; one = requirement_next(one)) {
    node *number = under_views(requirement_number(one));
    if (number->op.kind != TERM_AWAITED && !number->postponed)
      add_root(&list, (root){.value = number});
  }
  bool may = !list.failed && !is_part_of_step(target, &list);
  if (may) *status = compute(state, list.roots, list.count, trying);
  free(list.roots);
  return may;
}

static cw_status try_flush(engine_state *state, node *target, attempt *trying) {
  if (!target || target->pending) {
    if (trying->is_alone) return compute(state, &(root){.value = target}, 1, trying);
    TRY(catch_up(state->device));
    cw_status status = CW_OK;
    if (!overtake(state, target, trying, &status)) status = compute_all(state, target, trying);
    TRY(status);
  }
  TRY(compute_postponed_requirements(state, trying));
  /* What cannot be sent now is tried again by the next read, which reports why. */
  (void)faults_send(state->device);
  return CW_OK;
}

static cw_status flush_within(engine_state *state, node *target, attempt terms) {
  for (;;) {
    attempt trying = terms;
    uint64_t ended = driver_builds_ended();
    bool is_building = driver_is_building();
    cw_status status = try_flush(state, target, &trying);
    if (trying.retry_seconds == 0) return status;
    if (!state->has_waiter || !is_building) state->waiter = thread_identity();
    state->has_waiter = true;
    /* A reader that has its value would not come back for the requirements. */
    if (target && !target->pending) {
      WITHOUT_WAIT_LIMIT(engine_await_builds(ended, trying.retry_seconds));
    } else {
      TRY(engine_await_builds(ended, trying.retry_seconds));
    }
  }
}

cw_status flush(cw_device *device, node *target) {
  engine_state *state = state_of(device);
  return state ? flush_within(state, target, (attempt){0}) : cw_last_status();
}

/* So much work can take hours, and an op must not keep its caller from a Ctrl-C for that long. What
 * is not launched in time joins the backlog, and later ops take that up in turn. */
cw_status flush_if_crowded(cw_device *device) {
  engine_state *state = state_of(device);
  if (pending_count(device) <= state->left_pending + MOST_PENDING_OPS) return CW_OK;
  cw_status status;
  WITH_WAIT_LIMIT(MOMENT, status = catch_up(device));
  if (status == CW_OK)
    WITHOUT_WAIT_LIMIT(status = flush_within(state, NULL, (attempt){.launch_seconds = MOMENT}));
  return status == CW_ERROR_TIMEOUT ? CW_OK : status;
}

cw_status flush_alone(node *target) {
  const attempt terms = {.launch_seconds = wait_is_limited() ? MOMENT : 0, .is_alone = true};
  cw_status status;
  WITHOUT_WAIT_LIMIT(status = flush_within(state_of(target->device), target, terms));
  return status;
}

static bool may_pin_too_much(engine_state *state) {
  uint64_t most =
      (uint64_t)smaller((int64_t)driver_memory_budget(state->device) / 2, MOST_PINNED_BYTES);
  if (state->bytes_taken <= most) return false;
  /* Much of what was taken may have been released. */
  int64_t growth = (int64_t)(driver_memory_in_use(state->device) - state->left_in_use);
  state->bytes_taken = (uint64_t)larger(growth, 0);
  return state->bytes_taken > most;
}

cw_status flush_before_launch(engine_state *state, bool is_due) {
  if (!is_due && state->launches_pending < MOST_PENDING_LAUNCHES && !may_pin_too_much(state))
    return CW_OK;
  return flush_within(state, NULL, (attempt){.is_incidental = true});
}

cw_status reserve_block(cw_device *device, size_t bytes, driver_block **block) {
  engine_state *state = state_of(device);
  if (!state) return cw_last_status();
  if (may_pin_too_much(state)) TRY(flush(device, NULL));
  cw_status status = driver_block_new(device, bytes, BLOCK_LASTING, block);
  if (status == CW_ERROR_MEMORY && pending_count(device) > state->left_pending) {
    TRY(flush(device, NULL));
    status = driver_block_new(device, bytes, BLOCK_LASTING, block);
  }
  if (status == CW_OK) state->bytes_taken += bytes;
  return status;
}

cw_status cw_flush(cw_device *device) {
  engine_lock();
  if (engine_observer) engine_observer->flushing();
  cw_status status = flush(device, NULL);
  engine_unlock();
  if (status == CW_OK) status = catch_up(device);
  return status == CW_OK ? driver_submit(device) : status;
}

cw_status cw_synchronize(cw_device *device) {
  TRY(cw_flush(device));
  requirement_list required = {0};
  engine_lock();
  cw_status status = faults_take(device, &required);
  engine_unlock();
  return faults_check(device, &required, status == CW_OK ? driver_finish(device) : status);
}

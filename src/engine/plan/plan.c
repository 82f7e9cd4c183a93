/* Makes a plan: runs the planner's passes, and has the kernels turn each job into launches. */
#include <stdlib.h>

#include "engine/plan/planner.h"
#include "support/counters.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

void plan_release(plan *p) {
  if (!p) return;
  launch_list_release(&p->list);
  plan_release(p->low_memory);
  free(p->placements);
  free(p->origins);
  free(p->workspace_bytes);
  free(p->programs);
  free(p->key);
  free(p);
}

/* A kernel family counts only its own arithmetic. Fused work can be far more, and memory does not
 * bound it: a reduction may run over a broadcast of any size. */
static void add_fused_work(const planner *p, const job *made, launch_list *list, size_t first) {
  enum { FLOAT64_SLOWNESS = 16, LOAD_OPERATIONS = 4 };
  double operations = 0;
  int slowness = 1;
  for (int i = 0; i < made->member_count; i++) {
    const term *t = &p->g->terms[made->members[i]];
    if (is_foreign(t->op->kind)) return;
    const footprint *f = &p->footprints[made->members[i]];
    const operation *input = t->op->input_count ? p->g->terms[t->inputs[0]].op : t->op;
    const operation *covered = t->op->kind == TERM_REDUCE ? input : t->op;
    if (is_write(t->op->kind)) covered = p->g->terms[t->inputs[t->op->input_count - 1]].op;
    operations += (double)covered->count * (f->cost + f->ops + LOAD_OPERATIONS * f->sources);
    if (dtype_real(input->dtype) == CW_FLOAT64) slowness = FLOAT64_SLOWNESS;
  }
  driver_launch *heaviest = NULL;
  for (size_t i = first; i < list->launch_count; i++) {
    driver_launch *launch = &list->launches[i].launch;
    launch->other_operations += (slowness - 1) * launch->flops;
    if (!heaviest ||
        launch->global[0] * launch->global[1] > heaviest->global[0] * heaviest->global[1])
      heaviest = launch;
  }
  if (heaviest) heaviest->other_operations += slowness * operations;
}

static cw_status list_jobs(planner *p, plan *out) {
  p->jobs = ARENA_ARRAY(&p->memory, job, (size_t)p->group_count);
  if (!p->jobs) return fail_host_memory();
  out->job_count = p->group_count;
  for (int number = 0; number < p->group_count; number++) {
    const group *made = &p->groups[p->schedule[number]];
    job *work = &p->jobs[number];
    *work = (job){.device = p->options->device,
                  .out = &out->list,
                  .terms = p->g->terms,
                  .slot_of = p->slot_of,
                  .job_of = p->job_of,
                  .number = number,
                  .members = made->members,
                  .member_count = made->member_count,
                  .wide = made->wide};
    work->stage_of = p->stage_of;
    for (int i = 0; i < made->member_count; i++)
      work->stage_count = (int)larger(work->stage_count, p->stage_of[made->members[i]] + 1);
    work->attention = attention_of(p, made->members[0]);
    work->tuning = verdicts_profile(
        p->options->trusted, work->attention ? FAMILY_ATTENTION : family_of(job_anchor(work)->op));
    work->slack = p->slack[job_anchor(work) - work->terms];
  }
  return CW_OK;
}

static cw_status plan_jobs(const planner *p, plan *out, bool *too_large) {
  for (job *work = p->jobs; work < p->jobs + p->group_count; work++) {
    size_t first_launch = out->list.launch_count;
    cw_status status = job_plan(work);
    *too_large = work->too_large;
    TRY(status);
    TRY(work->status);
    if (work->handed.parts == 0) add_fused_work(p, work, &out->list, first_launch);
    if (work->follower && work->follower->handed.parts > 0)
      add_fused_work(p, work->follower, &out->list, first_launch);
  }
  return CW_OK;
}

/* Slots from `first_scratch` on were added by the kernels. */
static cw_status finish(const planner *p, plan *out, size_t first_scratch) {
  placement *placements = realloc(out->placements, sizeof *placements * out->list.slot_count);
  if (placements) out->placements = placements;
  out->programs = calloc(out->list.launch_count + 1, sizeof(driver_program *));
  out->origins = malloc(sizeof *out->origins * (size_t)p->g->count);
  if (!placements || !out->programs || !out->origins) return fail_host_memory();
  for (size_t i = first_scratch; i < out->list.slot_count; i++) {
    placements[i] = (placement){.input = -1, .output = -1, .first_write = -1};
  }
  for (int at = 0; at < p->g->count; at++)
    out->origins[at] = (origin){p->slot_of[at], p->job_of[at]};
  return CW_OK;
}

static cw_status run_passes(planner *p, plan *out, bool *too_large) {
  TRY(find_loops(p));
  TRY(choose_stored(p));
  TRY(form_groups(p));
  TRY(schedule_groups(p, out));
  TRY(list_jobs(p, out));
  TRY(find_followers(p));
  size_t first_scratch = out->list.slot_count;
  TRY(plan_jobs(p, out, too_large));
  TRY(finish(p, out, first_scratch));
  TRY(pack_workspaces(p, out));
  TRY(merge_launches(p, out));
  for (size_t i = 0; i < out->list.launch_count; i++) {
    driver_program *program = out->list.launches[i].launch.program;
    if (program) out->programs[out->program_count++] = program;
  }
  return CW_OK;
}

/* Only the generator knows a kernel's arguments exactly. If they are too many, less is fused. */
cw_status plan_new(const graph *g, const planner_options *options, plan **result) {
  for (int allowance = 100;; allowance /= 2) {
    planner p = {.g = g, .options = options, .allowance = allowance};
    p.attends =
        g->attention_count > 0 && options->fusion && allowance >= 25 &&
        attention_suits(options->device, verdicts_profile(options->trusted, FAMILY_ATTENTION));
    plan *out = calloc(1, sizeof *out);
    bool too_large = false;
    cw_status status = out ? run_passes(&p, out, &too_large) : fail_host_memory();
    arena_release(&p.memory);
    if (status == CW_OK) {
      counter_add(COUNTER_plans_made, 1);
      *result = out;
      return CW_OK;
    }
    plan_release(out);
    if (!too_large || allowance == 0) return status;
  }
}

/* Sends each job to the family that runs it. */
#include "kernels/fused/job.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/families.h"
#include "support/arena.h"
#include "support/dtype.h"
#include "support/error.h"

int launch_list_add_slot(launch_list *list, int64_t bytes, int first_job) {
  if (!ARRAY_GROW(list->slots, list->slot_count, list->slot_capacity)) return -1;
  list->slots[list->slot_count] = (slot){bytes, first_job, first_job};
  return (int)list->slot_count++;
}

cw_status planned_launch_keep(planned_launch *planned) {
  driver_launch *launch = &planned->launch;
  size_t buffers = sizeof *planned->buffers * (size_t)launch->buffer_count;
  size_t scalars = sizeof *planned->scalars * (size_t)planned->scalar_count;
  size_t words = sizeof *launch->words * (size_t)launch->word_count;
  size_t label = strlen(launch->label) + 1;
  char *memory = malloc(buffers + scalars + words + label);
  if (!memory) return fail_host_memory();
  planned->buffers = memcpy(memory, planned->buffers, buffers);
  planned->scalars = memcpy(memory + buffers, planned->scalars, scalars);
  launch->words = memcpy(memory + buffers + scalars, launch->words, words);
  launch->label = memcpy(memory + buffers + scalars + words, launch->label, label);
  return CW_OK;
}

void planned_launch_release(planned_launch *planned) {
  driver_program_release(planned->launch.program);
  free(planned->buffers);
}

void launch_list_release(launch_list *list) {
  for (size_t i = 0; i < list->launch_count; i++) planned_launch_release(&list->launches[i]);
  free(list->launches);
  free(list->slots);
  *list = (launch_list){0};
}

const term *job_anchor(const job *work) {
  for (int i = 0; i < work->member_count; i++) {
    const term *member = &work->terms[work->members[i]];
    if (!is_pointwise(member->op->kind)) return member;
  }
  return &work->terms[work->members[0]];
}

void job_fail(job *work) {
  if (work->status == CW_OK) work->status = cw_last_status();
}

void job_fail_too_large(job *work) {
  if (work->status != CW_OK) return;
  work->too_large = true;
  work->status = fail(CW_ERROR_UNSUPPORTED,
                      "an op needs more arguments than one kernel can take; use fewer axes");
}

const cw_device *job_device(const job *work) { return work->device; }

const profile *job_profile(const job *work) { return work->tuning; }

int job_slack(const job *work) { return work->slack; }

cw_dtype job_operand_dtype(const job *work) {
  const term *anchor = job_anchor(work);
  return work->terms[anchor->inputs[anchor->op->kind == TERM_SCATTER ? 3 : 0]].op->dtype;
}

bool has_units_for(const cw_device *device, cw_dtype dtype) {
  if (dtype == CW_FLOAT16) return driver_has(device, TRAIT_HAS_FLOAT16_UNITS);
  return dtype == CW_BFLOAT16 && driver_has(device, TRAIT_HAS_BFLOAT16_UNITS);
}

cw_dtype job_dtype(const job *work) {
  cw_dtype dtype = job_operand_dtype(work);
  return dtype == CW_BOOL ? CW_UINT8 : dtype_widened(dtype);
}

bool job_operand_is_plain(const job *work, int operand) {
  int at = job_anchor(work)->inputs[operand];
  while (work->slot_of[at] < 0 && work->terms[at].op->kind == TERM_VIEW) {
    const operation *view = work->terms[at].op;
    if (!is_packed(view->rank, view->shape, view->attributes + 1)) return false;
    at = work->terms[at].inputs[0];
  }
  return work->slot_of[at] >= 0 && work->terms[at].op->dtype == job_dtype(work);
}

int job_scratch(job *work, int64_t bytes) {
  int number = launch_list_add_slot(work->out, bytes, work->number);
  if (number < 0) job_fail(work);
  return number;
}

int job_result_buffer(const job *work) { return work->slot_of[job_anchor(work) - work->terms]; }

/* A write starts from its base, which it shares memory with when nothing else needs that. */
static cw_status copy_bases(job *work) {
  for (int i = 0; i < work->member_count; i++) {
    const term *write = &work->terms[work->members[i]];
    if (!is_write(write->op->kind)) continue;
    int base = work->slot_of[write->inputs[0]], result = work->slot_of[work->members[i]];
    if (base != result) TRY(copy_plan(work, base, result, write->op));
  }
  return CW_OK;
}

/* The plan keeps only the operands' slots, so it serves any kernel, range and arguments. */
static cw_status foreign_plan(job *work) {
  const int *launch = work->members;
  while (work->terms[*launch].op->kind != TERM_LAUNCH) launch++;
  late_argument buffers[DRIVER_MOST_OPERANDS], *first = buffers + DRIVER_MOST_OPERANDS;
  planned_launch planned = {.launch = {.words = &(uint32_t){0}, .label = ""},
                            .scalars = &(late_argument){.source = *launch},
                            .scalar_count = 1,
                            .job = work->number};
  for (int at = *launch; (at = operand_before(&work->terms[at])) >= 0;) {
    bool is_written = work->terms[at].op->kind == TERM_WRITTEN;
    *--first = (late_argument){work->slot_of[is_written ? at : work->terms[at].inputs[0]],
                               .is_written = is_written};
    planned.launch.buffer_count++;
  }
  planned.buffers = first;
  launch_list *list = work->out;
  if (!ARRAY_GROW(list->launches, list->launch_count, list->launch_capacity))
    return CW_ERROR_MEMORY;
  TRY(planned_launch_keep(&planned));
  list->launches[list->launch_count++] = planned;
  return CW_OK;
}

cw_status job_plan(job *work) {
  if (work->attention) return attention_plan(work, work->attention);
  const term *anchor = job_anchor(work);
  union {
    matmul_shape matmul;
    conv_shape conv;
    scan_shape scan;
    sort_shape sort;
    scatter_shape scatter;
  } shape;
  if (anchor->op->kind >= TERM_SCATTER) {
    memcpy(&shape, anchor->op->attributes, sizeof(int64_t) * (size_t)anchor->op->attribute_count);
  }
  TRY(copy_bases(work));
  switch (anchor->op->kind) {
  case TERM_EMPTY: return CW_OK;
  case TERM_WRITTEN:
  case TERM_LAUNCH: return foreign_plan(work);
  case TERM_SCATTER: return scatter_plan(work, &shape.scatter);
  case TERM_REDUCE: return reduce_plan(work);
  case TERM_MATMUL: return matmul_plan(work, &shape.matmul);
  case TERM_CONV:
    return is_depthwise(&shape.conv) ? depthwise_plan(work, &shape.conv)
                                     : conv_plan(work, &shape.conv);
  case TERM_SCAN: return scan_plan(work, &shape.scan);
  case TERM_SORT: return sort_plan(work, &shape.sort);
  default: return pointwise_plan(work);
  }
}

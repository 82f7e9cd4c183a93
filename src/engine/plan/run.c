/* Runs a plan on a graph's nodes. */
#include <limits.h>
#include <string.h>

#include "engine/plan/plan.h"
#include "support/counters.h"
#include "support/error.h"

typedef struct {
  const plan *p;
  const graph *g;
  cw_device *device;
  driver_block **blocks; /* for each slot */
  driver_block **workspaces;
} run;

static cw_status reserve(run *r) {
  const plan *p = r->p;
  for (size_t i = 0; i < p->workspace_count; i++) {
    TRY(driver_block_new(r->device, (size_t)p->workspace_bytes[i], BLOCK_WORKSPACE,
                         &r->workspaces[i]));
  }
  for (size_t i = 0; i < p->list.slot_count; i++) {
    const placement *where = &p->placements[i];
    if (where->input >= 0) {
      r->blocks[i] = r->g->nodes[where->input]->block;
    } else if (where->output >= 0) {
      TRY(driver_block_new(r->device, (size_t)p->list.slots[i].bytes, BLOCK_LASTING,
                           &r->blocks[i]));
    } else {
      r->blocks[i] = r->workspaces[where->workspace];
    }
  }
  return CW_OK;
}

static cw_status enqueue(const run *r, const planned_launch *planned) {
  void *buffers[DRIVER_ARGUMENT_BYTES / 8];
  uint32_t words[DRIVER_ARGUMENT_BYTES / 4];
  driver_launch launch = planned->launch;
  launch.buffers = buffers;
  launch.words = memcpy(words, launch.words, sizeof *words * (size_t)launch.word_count);
  for (int i = 0; i < launch.buffer_count; i++) {
    const late_argument *argument = &planned->buffers[i];
    const driver_block *block = r->blocks[argument->source];
    size_t offset = block->offset + (size_t)r->p->placements[argument->source].offset;
    buffers[i] = block->buffer;
    words[argument->word] = (uint32_t)(offset / DRIVER_ALIGNMENT);
  }
  for (int i = 0; i < planned->scalar_count; i++) {
    const late_argument *argument = &planned->scalars[i];
    memcpy(&words[argument->word], r->g->nodes[argument->source]->op.attributes,
           sizeof *words * (size_t)argument->word_count);
  }
  counter_add(COUNTER_bytes_written, planned->bytes_written);
  return driver_enqueue(r->device, &launch);
}

/* Sets `jobs_done` to how many jobs were wholly launched. */
static cw_status launch_all(const run *r, int *jobs_done) {
  for (size_t i = 0; i < r->p->list.launch_count; i++) {
    *jobs_done = r->p->list.launches[i].job;
    TRY(enqueue(r, &r->p->list.launches[i]));
  }
  *jobs_done = INT_MAX;
  return driver_submit(r->device);
}

/* Gives each finished result its block, and returns the rest. An input that was overwritten gives
 * its block up; if the result that replaced it is unfinished, both are lost. */
static void settle(const run *r, int jobs_done) {
  const plan *p = r->p;
  for (size_t i = 0; i < p->list.slot_count; i++) {
    const placement *where = &p->placements[i];
    bool written = where->first_write >= 0 && where->first_write <= jobs_done;
    bool finished = where->output >= 0 && where->last_write < jobs_done;
    bool owned = r->blocks[i] && (where->input >= 0 ? written : where->output >= 0);
    if (owned && where->input >= 0) r->g->nodes[where->input]->block = NULL;
    if (owned && !finished) driver_block_release(r->device, r->blocks[i]);
    if (!owned || !finished) r->blocks[i] = NULL;
    if (r->blocks[i]) node_retain(r->g->nodes[where->output]);
  }
  /* Storing a node frees what only it read, which may include results that nobody else holds. */
  for (size_t i = 0; i < p->list.slot_count; i++) {
    if (!r->blocks[i]) continue;
    node *result = r->g->nodes[p->placements[i].output];
    node_store(result, r->blocks[i]);
    node_release(result);
  }
  for (size_t i = 0; i < p->workspace_count; i++) {
    if (r->workspaces[i]) driver_block_release(r->device, r->workspaces[i]);
  }
}

cw_status plan_run(const plan *p, const graph *g, cw_device *device) {
  arena memory = {0};
  run r = {p, g, device, ARENA_ARRAY(&memory, driver_block *, p->list.slot_count),
           ARENA_ARRAY(&memory, driver_block *, p->workspace_count)};
  cw_status status = memory.failed ? fail_host_memory() : reserve(&r);
  int jobs_done = -1;
  if (status == CW_OK) status = driver_programs_build(device, p->programs, p->list.launch_count);
  if (status == CW_OK) status = launch_all(&r, &jobs_done);
  if (!memory.failed) settle(&r, jobs_done);
  arena_release(&memory);
  counter_add(COUNTER_plans_run, 1);
  return status;
}

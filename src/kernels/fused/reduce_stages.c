/* Row kernels, as for softmax and layer norm: reductions of rows, and work that reads their results
 * along the same rows. Each stage is a reduction's pass with names of its own. */
#include "embedded.h"
#include "kernels/fused/reduction.h"
#include "kernels/items/items.h"
#include "support/error.h"
#include "support/numbers.h"

bool stages_suit(const cw_device *device, int64_t rows, int64_t length, bool has_running_mean) {
  enum { SHORT = 8192, LONGEST_MEAN = 16384, LONGEST = 1 << 18 };
  bool fills_device = rows >= cw_device_describe(device)->compute_units;
  return rows <= INT32_MAX && length <= (!fills_device      ? SHORT
                                         : has_running_mean ? LONGEST_MEAN
                                                            : LONGEST);
}

/* A statement for each reduction of some stages, which declares or sets given_N. */
static void print_reductions(kernel *k, int first_stage, int end_stage, bool is_typed,
                             const char *before, const char *between) {
  const job *work = k->work;
  for (int i = 0; i < work->member_count; i++) {
    const operation *op = work->terms[work->members[i]].op;
    int stage = work->stage_of[work->members[i]];
    if (op->kind != TERM_REDUCE || stage < first_stage || stage >= end_stage) continue;
    text_print(&k->functions, "  %s%s given_%d", before,
               is_typed ? kernel_type(k, op->dtype, 1).is : "", i);
    if (between) text_print(&k->functions, " = %sgiven_%d", between, i);
    text_print(&k->functions, ";\n");
  }
}

static void print_stage(const reduction *r, kernel *k) {
  static const char *const names[] = {"total", "state",  "older_sums",  "start",
                                      "carry", "fold",   "merge",       "accumulate",
                                      "stage", "finish", "reduce_lane", "merge_lanes"};
  text *out = &k->functions;
  int stage = r->work->stage;
  bool reduces = accumulators_bytes(r->work, 1) > 0;
  for (int i = 0; i < COUNT_OF(names); i++)
    text_print(out, "#define %s %s_%d\n", names[i], names[i], stage);
  if (reduces) accumulators_print(k, r->width, 1);
  text_print(out,
             "INLINE void accumulate(PARAMETERS, %s *running, const row_results *earlier, "
             "index_t vector, index_t at, int seen) {\n",
             reduces ? "state" : "int");
  print_reductions(k, 0, stage, true, "const ", "earlier->");
  reduction_print_body(r, k);
  if (reduces) {
    text_print(out, "INLINE void finish(PARAMETERS, const total *sum, row_results *found, "
                    "index_t c0, bool stores) {\n");
    print_reductions(k, 0, stage, true, "const ", "found->");
    accumulators_print_results(k, 1);
    print_reductions(k, stage, stage + 1, false, "found->", "");
    text_print(out, "  if (!stores) return;\n");
    function_print(r->epilogue, k);
    text_print(out, "}\n%s", source_reduce_lanes);
  }
  text_print(out, "%s", source_reduce_stage);
  for (int i = 0; i < COUNT_OF(names); i++) text_print(out, "#undef %s\n", names[i]);
}

/* The stages share their vectors' width, and so their lanes. */
static cw_status lower_stages(job *work, reduction *stages) {
  bool is_greedy = job_dtype(work) == CW_FLOAT64 && profile_number(work->tuning, "slow_float64", 0);
  int widest = is_greedy ? 1 : MAX_WIDTH;
  for (work->stage = 0; work->stage < work->stage_count;) {
    reduction *r = &stages[work->stage];
    reduction_release(r);
    TRY(reduction_lower(r, widest));
    work->stage = work->stage > 0 && r->width < widest ? 0 : work->stage + 1;
    widest = r->width;
  }
  return CW_OK;
}

static cw_status launch_stages(job *work, const reduction *stages) {
  int64_t rows = stages->kept, vectors = stages->reduced / stages->width, words = 1;
  bool is_cpu = profile_is_cpu(work->tuning);
  kernel *k = kernel_new(work, "rows");
  kernel_define(k, "STAGES", work->stage_count);
  kernel_define(k, "CARRY_STEPS", CARRY_STEPS);
  kernel_index(k, "KEPT_VECTORS", rows);
  kernel_index(k, "REDUCED_VECTORS", vectors);
  text_print(&k->functions, "#define EXCHANGE %s\ntypedef struct {\n",
             is_cpu ? "" : "local ulong2 *exchange,");
  print_reductions(k, 0, work->stage_count, true, "", NULL);
  text_print(&k->functions, "} row_results;\n");
  for (work->stage = 0; work->stage < work->stage_count; work->stage++) {
    words = larger(words, divide_up(accumulators_bytes(work, 1), 8));
    print_stage(&stages[work->stage], k);
  }
  if (is_cpu) {
    kernel_define(k, "LANES", 1);
    kernel_define(k, "UNROLL", 1);
    kernel_define(k, "MERGES_PARTS", 0);
    return items_launch(work, k, source_reduce_stages, rows, 0, 0);
  }
  coverage c = reduction_cover(stages, vectors, false);
  reduction_define_lanes(stages, k, &c, false);
  kernel_define(k, "TOTAL_WORDS", words);
  kernel_include(k, source_reduce_stages);
  return kernel_launch(k, &(launch_shape){.groups = {divide_up(rows, c.slots)}, .local = {GROUP}});
}

cw_status stages_plan(job *work) {
  reduction stages[MOST_STAGES];
  for (int i = 0; i < MOST_STAGES; i++) stages[i] = (reduction){.work = work};
  cw_status status = lower_stages(work, stages);
  if (status == CW_OK) status = launch_stages(work, stages);
  for (int i = 0; i < MOST_STAGES; i++) reduction_release(&stages[i]);
  return status;
}

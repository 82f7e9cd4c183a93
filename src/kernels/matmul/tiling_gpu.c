/* Estimates the time of a matrix product under each tile and split, and takes the least. Times are
 * counted in multiply-adds of one core at its peak. */
#include "kernels/matmul/tiling_gpu.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "driver/driver.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  TILE_NUMBERS = 7,
  MOST_ITEMS = 256,
  MOST_BLOCK_BYTES = 512, /* of the sums that one work-item keeps */
  MOST_UNROLLED_DEPTH = 32,
  MOST_WAVES = 16, /* of work-groups a core, that splitting aims for */
  TYPICAL_LENGTH = 1 << 13,
  LONGEST_SUM = 1 << 14, /* one accumulator's rounding errors grow past this */
};

/* A tile that would spill serves only if all would, and then the one that needs least. */
static const double LAST_RESORT = 1e18;

typedef struct {
  int64_t cores, most_splits;
  double launch_cost, element_cost, tile_overhead;
} cost_model;

int64_t gpu_core_count(const job *work) {
  int64_t units = cw_device_describe(job_device(work))->compute_units;
  return larger(1, units / larger(1, profile_number(job_profile(work), "units_per_core", 1)));
}

static int item_count(const tile *t) {
  return t->rows / t->item_rows * (t->columns / t->item_columns);
}

static bool divides(int part, int whole) { return part > 0 && whole > 0 && whole % part == 0; }

static bool is_valid(const tile *t) {
  return t->rows <= 1024 && t->columns <= 1024 && divides(4, t->item_rows) &&
         divides(4, t->item_columns) && divides(t->item_rows, t->rows) &&
         divides(t->item_columns, t->columns) && divides(2, t->rows / t->item_rows) &&
         divides(4, t->depth) && item_count(t) <= MOST_ITEMS && divides(t->depth, item_count(t)) &&
         t->speed > 0 && t->resident > 0;
}

static bool is_power_of_two(int n) { return (n & (n - 1)) == 0; }

/* For a valid tile: see gemm_matrix_block_gpu.cl. */
static bool suits_units(const tile *t) {
  return is_power_of_two(t->rows) && is_power_of_two(t->columns) && t->columns >= 32 &&
         t->depth >= 32 && t->rows >= 8 * t->item_rows && t->columns >= 4 * t->item_columns &&
         4 * t->depth * (t->rows + t->columns) <= LOCAL_BYTES &&
         4 * t->item_rows * t->item_columns <= MOST_BLOCK_BYTES;
}

static int64_t local_bytes(const tile *t, int skew, int64_t element_bytes) {
  return 2 * element_bytes * t->depth * (t->rows + t->columns + 2 * skew);
}

/* Shrinks a tile that was sized for 4-byte elements; false if it cannot be made to fit. */
static bool fit(tiling *plan, int64_t element_bytes) {
  tile *t = &plan->shape;
  if (local_bytes(t, 0, element_bytes) > LOCAL_BYTES && t->depth % 8 == 0) t->depth /= 2;
  plan->skew = (int)larger(1, 32 / t->depth);
  if (local_bytes(t, plan->skew, element_bytes) > LOCAL_BYTES) plan->skew = 0;
  int64_t block_bytes = element_bytes * t->item_rows * t->item_columns;
  return local_bytes(t, 0, element_bytes) <= LOCAL_BYTES &&
         block_bytes <= (element_bytes > 4 ? MOST_BLOCK_BYTES / 2 : MOST_BLOCK_BYTES);
}

static void choose_form(const job *work, tiling *plan) {
  const tile *t = &plan->shape;
  const cw_device *device = job_device(work);
  int64_t most = smaller(profile_number(job_profile(work), "unrolled_depth", 4),
                         driver_has(device, TRAIT_HOISTS_READS) ? 4 : MOST_UNROLLED_DEPTH);
  if (job_dtype(work) != CW_FLOAT32 && profile_number(job_profile(work), "slow_float64", 0))
    most = 1;
  plan->unrolled_depth = 1;
  while (plan->unrolled_depth < most && divides(2 * plan->unrolled_depth, t->depth))
    plan->unrolled_depth *= 2;
  int lanes = profile_number(job_profile(work), "subgroup_width", 0), row_quads = t->item_rows / 4;
  bool suits = (lanes == 8 || lanes == 16) && divides(lanes, t->columns / t->item_columns) &&
               divides(row_quads, lanes) && divides(lanes / row_quads, plan->unrolled_depth) &&
               job_dtype(work) == CW_FLOAT32 && driver_has(device, TRAIT_HAS_INTEL_SUBGROUPS);
  plan->subgroup = suits ? lanes : 0;
}

/* The registers that a work-item needs in the main loop, fitted to what Intel's compiler spills:
 * its sums, the quads that it has read, and what it keeps for each of its fetches. */
static int64_t registers_needed(const job *work, const gemm *task, const tiling *plan) {
  const tile *t = &plan->shape;
  int64_t a_fetches = divide_up((int64_t)t->rows * t->depth / task->a.width, plan->items);
  int64_t b_fetches = divide_up((int64_t)t->columns * t->depth / task->b.width, plan->items);
  int64_t elements = t->item_rows * t->item_columns +
                     (plan->subgroup ? 4 + t->item_columns : 2 * (t->item_rows + t->item_columns));
  /* From Vega on, LLVM adds products of integers into sums of twice their width. */
  if (!dtype_is_float(job_dtype(work))) elements += t->item_rows * t->item_columns;
  elements += a_fetches * task->a.width * task->a.reads + b_fetches * task->b.width * task->b.reads;
  return elements * (int64_t)cw_dtype_size(job_dtype(work)) / 4 +
         a_fetches * (2 + task->a_line_words + 3 * task->a.reads_late) + b_fetches * 2;
}

static int64_t tile_count(const gemm *task, const tile *t) {
  return task->batch * divide_up(task->rows, t->rows) * divide_up(task->columns, t->columns);
}

static void split(tiling *plan, const gemm *task, int64_t splits) {
  plan->split_depth = round_up(divide_up(task->depth, splits), plan->shape.depth);
  plan->splits = divide_up(task->depth, plan->split_depth);
}

static double estimate(const cost_model *model, const gemm *task, const tiling *plan) {
  const tile *t = &plan->shape;
  double groups = (double)divide_up(tile_count(task, t) * plan->splits, model->cores);
  double each = ((double)plan->split_depth + model->tile_overhead) * t->rows * t->columns;
  double time = hypot(groups, t->resident / 2.0) * each * 100 / t->speed;
  if (plan->splits == 1) return time;
  double elements = (double)(plan->splits * product(3, task->result.sizes));
  return time + model->launch_cost + elements * model->element_cost / (double)model->cores;
}

/* Tries no split, and those that give every core 1, 2, 3 ... work-groups. */
static double choose_split(const cost_model *model, const gemm *task, tiling *plan) {
  double least = INFINITY;
  tiling candidate = *plan;
  for (int waves = 0; waves <= MOST_WAVES; waves++) {
    int64_t splits = larger(waves * model->cores / tile_count(task, &plan->shape),
                            divide_up(task->depth, LONGEST_SUM));
    split(&candidate, task, smaller(splits, model->most_splits));
    double time = estimate(model, task, &candidate);
    if (time >= least) continue;
    least = candidate.time = time;
    *plan = candidate;
  }
  return least;
}

static cost_model model_of(const job *work, const gemm *task) {
  const profile *tuning = job_profile(work);
  return (cost_model){
      .cores = gpu_core_count(work),
      .most_splits = partials_most_splits(work, product(3, task->result.sizes)),
      .launch_cost = profile_number(tuning, "launch_cost", 0),
      .element_cost = profile_number(tuning, "partial_cost", 0),
      .tile_overhead = profile_number(
          tuning, gemm_uses_units(work) ? "matrix_tile_overhead" : "tile_overhead", 0),
  };
}

static cw_status choose_fastest(const job *work, const gemm *task, tiling *result) {
  const profile *tuning = job_profile(work);
  cost_model model = model_of(work, task);
  double least = INFINITY;
  bool uses_units = gemm_uses_units(work);
  int count = profile_number(tuning, uses_units ? "matrix_tile_count" : "tile_count", INT_MAX);
  for (int number = 1; number <= smaller(count, PROFILE_MOST_TILES); number++) {
    char key[32];
    int n[TILE_NUMBERS] = {0};
    snprintf(key, sizeof key, "%stile_%d", uses_units ? "matrix_" : "", number);
    if (profile_numbers(tuning, key, n, TILE_NUMBERS) == 0 || n[0] == 0) continue;
    tiling candidate = {.shape = {n[0], n[1], n[2], n[3], n[4], n[5], n[6]}};
    if (!is_valid(&candidate.shape) || (uses_units && !suits_units(&candidate.shape)))
      return fail(CW_ERROR_ARGUMENT,
                  "%s of the profile %s is not a possible tile; docs/kernels.md gives the rules",
                  key, profile_name(tuning));
    candidate.items = item_count(&candidate.shape);
    if (!uses_units && !fit(&candidate, (int64_t)cw_dtype_size(job_dtype(work)))) continue;
    choose_form(work, &candidate);
    double time = choose_split(&model, task, &candidate);
    int64_t registers = registers_needed(work, task, &candidate);
    if (registers > profile_number(tuning, "item_registers", INT_MAX))
      time += LAST_RESORT * (double)registers;
    if (time >= least) continue;
    least = time;
    *result = candidate;
  }
  if (least < INFINITY) return CW_OK;
  return fail(CW_ERROR_UNSUPPORTED, "the profile %s has no tile small enough for %s; add one",
              profile_name(tuning), cw_dtype_name(job_operand_dtype(work)));
}

/* What follows a loop's length is the rows of A as it lies in memory. The tile that is best for a
 * typical number of those serves for all, if the job's slack allows. */
cw_status tiling_choose(const job *work, const gemm *task, tiling *result) {
  TRY(choose_fastest(work, task, result));
  if (job_slack(work) == 0) return CW_OK;
  gemm typical = *task;
  if (task->a_along_depth) {
    typical.rows = typical.result.sizes[1] = TYPICAL_LENGTH;
  } else {
    typical.depth = TYPICAL_LENGTH;
  }
  tiling general = {0};
  TRY(choose_fastest(work, &typical, &general));
  cost_model model = model_of(work, task);
  double allowed = estimate(&model, task, result) + job_slack(work) * model.launch_cost;
  general.suits_any_depth = !task->a_along_depth;
  if (general.suits_any_depth || task->depth > LONGEST_SUM) {
    choose_split(&model, task, &general);
  } else {
    split(&general, task, 1);
  }
  if (estimate(&model, task, &general) <= allowed) *result = general;
  return CW_OK;
}

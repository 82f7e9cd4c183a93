/* Launches gemm_gpu.cl for a family's product. */
#include "kernels/matmul/gemm_gpu.h"

#include "embedded.h"
#include "kernels/fused/totals.h"
#include "kernels/matmul/tiling_gpu.h"
#include "support/error.h"
#include "support/numbers.h"

/* Matrix units would outrun the memory if every band of rows read a large B from it again. */
static bool takes_rows_first(const job *work, const gemm *task) {
  enum { CACHED_ELEMENTS = 1 << 22 };
  return gemm_uses_units(work) && task->columns > task->rows &&
         task->columns * task->depth > CACHED_ELEMENTS;
}

static void define_tiling(kernel *k, const job *work, const gemm *task, const tiling *plan) {
  const tile *t = &plan->shape;
  kernel_define(k, "TILE_ROWS", t->rows);
  kernel_define(k, "TILE_COLUMNS", t->columns);
  kernel_define(k, "TILE_DEPTH", t->depth);
  kernel_define(k, "ITEM_ROWS", t->item_rows);
  kernel_define(k, "ITEM_COLUMNS", t->item_columns);
  kernel_define(k, "ROWS_FIRST", takes_rows_first(work, task));
  kernel_define(k, "ROW_RUN", gemm_uses_units(work) ? 1 : 4);
  kernel_define(k, "IS_BFLOAT16", gemm_uses_units(work) && job_operand_dtype(work) == CW_BFLOAT16);
  kernel_define(k, "SUBGROUP", plan->subgroup);
  kernel_define(k, "SKEW", plan->skew);
  kernel_define(k, "INTERLEAVE", profile_number(job_profile(work), "interleave_rows", 0) ? 2 : 1);
  kernel_define(k, "UNROLLED_DEPTH", plan->unrolled_depth);
  kernel_define(k, "UNROLLED_STORES", profile_number(job_profile(work), "unrolled_stores", 0) != 0);
  kernel_define(k, "A_WIDTH", task->a.width);
  kernel_define(k, "B_WIDTH", task->b.width);
  kernel_define(k, "A_ALONG_DEPTH", task->a_along_depth);
  kernel_define(k, "B_ALONG_DEPTH", task->b_along_depth);
  kernel_define(k, "RAGGED", plan->suits_any_depth || task->depth_unit % t->depth != 0);
  kernel_divisor(k, "BATCH", task->batch);
  kernel_number(k, "ROWS", task->rows);
  kernel_number(k, "COLUMNS", task->columns);
  kernel_number(k, "SPLIT_DEPTH", plan->split_depth);
  kernel_divisor(k, "ROW_TILES", divide_up(task->rows, t->rows));
  kernel_divisor(k, "COLUMN_TILES", divide_up(task->columns, t->columns));
}

/* With few rows, a reduction of its own is one quick launch anyway, and a low tile's totals would
 * be nearly as large as itself. The product's rows must be the result's, as those of a strided
 * input gradient are not. The registers are fitted to what Intel's compiler spills. */
static bool takes_totals(job *work, const gemm *task, const tiling *plan) {
  enum { FEWEST_ROWS = 512, FEWEST_TILE_ROWS = 32, REGISTERS_BESIDE_SUMS = 48 };
  const tile *t = &plan->shape;
  const int64_t *result = task->result.sizes;
  int registers = t->item_rows * t->item_columns + REGISTERS_BESIDE_SUMS;
  if (task->rows < FEWEST_ROWS || t->rows < FEWEST_TILE_ROWS || task->result_width != 4 ||
      task->rows != result[1] || task->batch * task->columns != result[0] * result[2] ||
      registers > profile_number(job_profile(work), "item_registers", registers)) {
    return false;
  }
  int64_t fields = totals_field_count(work, task->result);
  return fields > 0 &&
         fields * plan->items * t->item_columns * (int64_t)sizeof(float) <= LOCAL_BYTES;
}

/* With no `sums`, the kernel stores the job's result. */
static cw_status launch(job *work, const gemm *task, const tiling *plan, const partials *sums) {
  const tile *t = &plan->shape;
  int64_t groups = plan->splits * task->batch * divide_up(task->rows, t->rows) *
                   divide_up(task->columns, t->columns);
  if (groups > INT32_MAX || task->depth > INT32_MAX - 4 * t->depth ||
      task->rows > INT32_MAX - t->rows || task->columns > INT32_MAX - t->columns)
    return fail(CW_ERROR_UNSUPPORTED, "this %s is too large to index; split its batch", task->name);
  double bytes = task->scratch_bytes + (sums ? partials_bytes(work, sums) : 0);
  kernel *k = kernel_new(work, task->name);
  define_tiling(k, work, task, plan);
  /* Added to the group's number, it has NVIDIA's compiler make a product up to 10% faster. */
  kernel_number(k, "OPAQUE_ZERO", 0);
  kernel_define(k, "SPLIT", sums != NULL);
  bool has_totals = !sums && takes_totals(work, task, plan);
  if (sums) {
    partials_declare(k, sums);
  } else if (has_totals) {
    kernel_number(k, "RESULT_QUADS", task->result.sizes[2] / 4);
    kernel_store_for_totals(k, "store_result", task->result,
                            task->result.sizes[0] * divide_up(task->rows, t->rows));
  } else {
    kernel_define(k, "RESULT_WIDTH",
                  kernel_store(k, "store_result", task->result, task->result_width));
  }
  task->describe(k, work, task);
  kernel_include(k, source_gemm_gpu);
  kernel_include(k, gemm_uses_units(work) ? source_gemm_matrix_block_gpu : source_gemm_block_gpu);
  kernel_include(k, source_gemm_padding_gpu);
  kernel_include(k, has_totals ? source_gemm_totals_gpu : source_gemm_store_gpu);
  kernel_include(k, source_gemm_kernel_gpu);
  return kernel_launch(
      k, &(launch_shape){
             .groups = {groups}, .local = {plan->items}, .flops = task->flops, .bytes = bytes});
}

cw_status gemm_plan(job *work, const gemm *task) {
  tiling plan;
  TRY(tiling_choose(work, task, &plan));
  if (plan.splits == 1 && !plan.suits_any_depth) return launch(work, task, &plan, NULL);
  partials sums = partials_new(work, task->result, task->result_width, plan.splits);
  TRY(launch(work, task, &plan, &sums));
  return partials_add(work, &sums);
}

cw_status gemm_plan_partials(job *work, const gemm *task, partials *sums) {
  tiling plan;
  TRY(tiling_choose(work, task, &plan));
  *sums = partials_new(work, task->result, task->result_width, plan.splits);
  return launch(work, task, &plan, sums);
}

bool gemm_uses_units(const job *work) {
  return has_units_for(job_device(work), job_operand_dtype(work)) &&
         profile_number(job_profile(work), "matrix_tile_count", 0) > 0;
}

int gemm_widest(const job *work, int64_t count) {
  return gemm_uses_units(work) && count % 8 == 0 ? 8 : quads_if_whole(count);
}

void gemm_define_loads(kernel *k, const job *work, const gemm *task, coordinates a, coordinates b) {
  bool encodes = gemm_uses_units(work);
  (encodes ? kernel_encoded_load : kernel_staged_load)(k, "load_a", 0, a, task->a.width);
  (encodes ? kernel_encoded_load : kernel_staged_load)(k, "load_b", 1, b, task->b.width);
}

double gemm_launch_cost(const job *work) {
  return (double)gpu_core_count(work) * profile_number(job_profile(work), "launch_cost", 0);
}

/* Launches gemm_gpu.cl for a family's product. */
#include "kernels/matmul/gemm_gpu.h"

#include "embedded.h"
#include "kernels/matmul/partials_gpu.h"
#include "kernels/matmul/tiling_gpu.h"
#include "support/error.h"
#include "support/numbers.h"

static void define_tiling(kernel *k, const job *work, const gemm *task, const tiling *plan) {
  const tile *t = &plan->shape;
  kernel_define(k, "TILE_ROWS", t->rows);
  kernel_define(k, "TILE_COLUMNS", t->columns);
  kernel_define(k, "TILE_DEPTH", t->depth);
  kernel_define(k, "ITEM_ROWS", t->item_rows);
  kernel_define(k, "ITEM_COLUMNS", t->item_columns);
  kernel_define(k, "READ_AHEAD", t->read_ahead);
  kernel_define(k, "SKEW", plan->skew);
  kernel_define(k, "INTERLEAVE", profile_number(job_profile(work), "interleave_rows", 0) ? 2 : 1);
  kernel_define(k, "A_ALONG_DEPTH", task->a_along_depth);
  kernel_define(k, "B_ALONG_DEPTH", task->b_along_depth);
  kernel_define(k, "RAGGED", task->depth_unit % t->depth != 0);
  kernel_define(k, "SPLIT", plan->splits > 1);
  kernel_divisor(k, "BATCH", task->batch);
  kernel_number(k, "ROWS", task->rows);
  kernel_number(k, "COLUMNS", task->columns);
  kernel_number(k, "SPLIT_DEPTH", plan->split_depth);
  kernel_divisor(k, "ROW_TILES", divide_up(task->rows, t->rows));
  kernel_divisor(k, "COLUMN_TILES", divide_up(task->columns, t->columns));
}

/* A driver's watchdog resets a card that one launch holds for seconds. */
static int64_t groups_per_launch(const job *work, const tiling *plan) {
  double limit = 1e9 * profile_number(job_profile(work), "launch_gigaflops", 50);
  if (cw_dtype_size(job_dtype(work)) > 4) limit /= 16;
  double each = 2.0 * plan->shape.rows * plan->shape.columns * (double)plan->split_depth;
  return larger((int64_t)(limit / each), gpu_core_count(work));
}

cw_status gemm_plan(job *work, const gemm *task) {
  tiling plan;
  TRY(tiling_choose(work, task, &plan));
  partials sums = {0};
  if (plan.splits > 1) sums = partials_new(work, task->result, task->result_width, plan.splits);
  int64_t groups = plan.splits * task->batch * divide_up(task->rows, plan.shape.rows) *
                   divide_up(task->columns, plan.shape.columns);
  if (groups > INT32_MAX || task->depth > INT32_MAX - 2 * plan.shape.depth ||
      task->rows > INT32_MAX - plan.shape.rows || task->columns > INT32_MAX - plan.shape.columns)
    return fail(CW_ERROR_UNSUPPORTED, "this %s is too large to index; split its batch", task->name);

  int64_t step = divide_up(groups, divide_up(groups, groups_per_launch(work, &plan)));
  for (int64_t first = 0; first < groups; first += step) {
    kernel *k = kernel_new(work, task->name);
    define_tiling(k, work, task, &plan);
    kernel_number(k, "FIRST_GROUP", first);
    if (plan.splits > 1) {
      partials_declare(k, &sums);
    } else {
      kernel_define(k, "RESULT_WIDTH", task->result_width);
      if (task->scratch_bytes == 0)
        kernel_store(k, "store_result", task->result, task->result_width);
    }
    task->describe(k, task->context);
    kernel_include(k, source_gemm_gpu);
    int64_t count = smaller(step, groups - first);
    double share = (double)count / (double)groups;
    TRY(kernel_launch(
        k, &(launch_shape){.groups = {count},
                           .local = {plan.items},
                           .flops = share * task->flops,
                           .bytes = share * (task->scratch_bytes + partials_bytes(work, &sums))}));
  }
  return plan.splits > 1 ? partials_add(work, &sums) : CW_OK;
}

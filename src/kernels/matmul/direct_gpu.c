/* Chooses and launches direct_gpu.cl. Times are counted as in tiling_gpu.c. */
#include "kernels/matmul/direct_gpu.h"

#include <math.h>

#include "embedded.h"
#include "kernels/matmul/factors.h"
#include "kernels/matmul/tiling_gpu.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  ITEMS = 256,
  FEWEST_LANES = 4, /* neighbours still read whole cache lines */
  MOST_LANES = ITEMS / 4,
  MOST_DEPTH = 1 << 16,
  MOST_BLOCKS = 1 << 20,
  TURN_PRODUCTS = 64,
  TURNS_OVERHEAD = 2,
  SHARED_FLOPS = 1 << 23, /* a larger product is long beside its launch */
};

/* With few columns it computes the transpose, so `a` is then the second operand. A work-item takes
 * a block of `rows` by `columns`, `step` depths a turn, and a work-group takes `lanes` blocks. */
typedef struct {
  factor a, b;
  int rows, columns, step, b_width, lanes, unrolled;
  int64_t blocks, splits;
} layout;

static int64_t block_count(const matmul_shape *shape, const layout *l) {
  return shape->batch * divide_up(l->a.lines, l->rows) * divide_up(l->b.lines, l->columns);
}

static double time_of(const job *work, const matmul_shape *shape, int64_t blocks, int lanes) {
  double groups = (double)divide_up(divide_up(blocks, lanes), gpu_core_count(work));
  double turns = (double)divide_up(shape->depth, 4LL * (ITEMS / lanes)) + TURNS_OVERHEAD;
  return hypot(groups, 1) * turns * ITEMS * TURN_PRODUCTS * 100 /
         profile_number(job_profile(work), "direct_speed", 0);
}

static layout small_layout(const job *work, const matmul_shape *shape) {
  layout l = {factor_of(shape, 0), factor_of(shape, 1), 4, 4, 4, 4, FEWEST_LANES, 1, .splits = 1};
  l.blocks = block_count(shape, &l);
  for (int lanes = 2 * l.lanes; lanes <= MOST_LANES; lanes *= 2) {
    if (time_of(work, shape, l.blocks, lanes) <= time_of(work, shape, l.blocks, l.lanes))
      l.lanes = lanes;
  }
  return l;
}

/* Reads of B are as wide as 16 bytes, and as many as the profile's registers hold. */
static void shape_block(job *work, const matmul_shape *shape, layout *l) {
  enum { READ_BYTES = 16, MOST_STEP = 8, TURN_BYTES = 64 };
  const factor *b = &l->b;
  int64_t size = (int64_t)cw_dtype_size(job_dtype(work)), most_sums = LOCAL_BYTES / ITEMS / size;
  l->rows = rows_together(l->a.lines, (int)most_sums / 4);
  staged_load load = job_staged_load(work, b->operand, b->space, 4);
  int64_t elements = profile_number(job_profile(work), "direct_elements", 16) * 4LL / size /
                     larger(1, load.reads + load.reads_late);
  int64_t most_step = smaller(elements / 4, most_sums / l->rows);
  int64_t widest = b->along_depth ? most_step : smaller(most_step, most_sums / 2 / l->rows);
  widest = larger(4, smaller(widest, READ_BYTES / load.element_bytes));
  l->b_width = job_width(work, b->operand, b->space, (int)widest);
  /* Lone bytes are too slow to read, so their vectors need not be aligned. */
  if (l->b_width == 1 && !b->along_depth && widest >= READ_BYTES)
    l->b_width = job_streamed_width(work, b->operand, b->space, (int)widest);
  l->columns = b->along_depth || l->b_width == 1 ? 4 : l->b_width;
  l->step = b->along_depth ? l->b_width : MOST_STEP;
  most_step = smaller(most_step, elements / l->columns);
  while (!b->along_depth && l->step > 1 && (l->step > most_step || shape->depth % l->step != 0))
    l->step = l->step > 4 ? l->step / 2 : 1;
  int64_t each = (int64_t)l->step * l->columns;
  bool has_room = each + (int64_t)l->rows * (l->step + l->columns) <= elements;
  bool reads_little = load.element_bytes == 1 && each < TURN_BYTES;
  l->unrolled = l->step == 1 ? 4 : has_room && reads_little ? 2 : 1;
}

/* Work-groups are as wide as still keeps every core busy. If they are too few even so, a long depth
 * is worth a second launch, and a short one is worth reading parts of cache lines. */
static layout thin_layout(job *work, const matmul_shape *shape, int streamed) {
  enum { GROUPS_A_CORE = 4, WIDE_LANES = 32, FEWEST_TURNS = 4, LONG_TURNS = 16, MOST_TURNS = 2048 };
  layout l = {factor_of(shape, !streamed), factor_of(shape, streamed), .lanes = FEWEST_LANES};
  shape_block(work, shape, &l);
  l.blocks = block_count(shape, &l);
  int64_t cores = gpu_core_count(work), steps = shape->depth / l.step;
  while (l.lanes < WIDE_LANES && l.blocks >= 2LL * l.lanes * GROUPS_A_CORE * cores) l.lanes *= 2;
  int64_t groups = divide_up(l.blocks, l.lanes), turns = divide_up(steps, ITEMS / l.lanes);
  bool is_long = turns >= LONG_TURNS || 2 * groups * turns > LONG_TURNS * cores;
  l.splits = divide_up(turns, MOST_TURNS);
  if (groups < cores && is_long) {
    l.splits = larger(l.splits, smaller(GROUPS_A_CORE * cores / groups, turns / FEWEST_TURNS));
  } else if (groups < cores) {
    l.lanes /= 2;
  }
  while (ITEMS / l.lanes >= 2 * steps) l.lanes *= 2;
  l.splits =
      smaller(l.splits, partials_most_splits(work, shape->batch * shape->rows * shape->columns));
  return l;
}

/* A job with slack keeps one program at every size, and so keeps to tiles. */
bool direct_is_faster(const job *work, const matmul_shape *shape, const gemm *task) {
  enum { MOST_READS = 2 };
  if (job_slack(work) > 0 || profile_number(job_profile(work), "direct_speed", 0) == 0)
    return false;
  if (streamed_operand(shape) >= 0)
    return product(3, task->result.sizes) <= INT32_MAX / 2 && shape->depth <= INT32_MAX / 2;
  bool is_in_quads = task->a.width >= 4 && task->b.width >= 4 && task->result_width == 4 &&
                     task->depth % 4 == 0 && task->a.reads + task->b.reads <= 2 * MOST_READS;
  layout l = small_layout(work, shape);
  tiling tiled;
  return is_in_quads && job_dtype(work) == CW_FLOAT32 && task->depth <= MOST_DEPTH &&
         l.blocks <= MOST_BLOCKS && tiling_choose(work, task, &tiled) == CW_OK &&
         time_of(work, shape, l.blocks, l.lanes) < tiled.time;
}

/* A's vectors are a whole step, or four of the block's rows. */
static int a_width_of(job *work, const layout *l) {
  int wanted = l->a.along_depth ? l->step : l->rows >= 4 ? 4 : 1;
  return job_width(work, l->a.operand, l->a.space, wanted) == wanted ? wanted : 1;
}

cw_status direct_plan(job *work, const matmul_shape *shape, const gemm *task) {
  int streamed = streamed_operand(shape);
  layout l = streamed < 0 ? small_layout(work, shape) : thin_layout(work, shape, streamed);
  partials sums = l.splits > 1 ? partials_new(work, task->result, 1, l.splits) : (partials){0};
  kernel *k = kernel_new(work, "direct_matmul");
  kernel_define(k, "A_WIDTH",
                kernel_load(k, "load_a", l.a.operand, l.a.space, a_width_of(work, &l)));
  kernel_define(k, "B_WIDTH",
                kernel_streamed_load(k, "load_b", l.b.operand, l.b.space, l.b_width, 0));
  kernel_define(k, "A_ALONG_DEPTH", l.a.along_depth);
  kernel_define(k, "B_ALONG_DEPTH", l.b.along_depth);
  kernel_define(k, "IS_TRANSPOSE", l.a.operand);
  kernel_define(k, "BLOCK_ROWS", l.rows);
  kernel_define(k, "BLOCK_COLUMNS", l.columns);
  kernel_define(k, "STEP", l.step);
  kernel_define(k, "UNROLL", l.unrolled);
  kernel_define(k, "ITEMS", ITEMS);
  kernel_define(k, "SPLIT", l.splits > 1);
  kernel_divisor(k, "LANES", l.lanes);
  kernel_divisor(k, "PARTS", ITEMS / l.lanes);
  kernel_number(k, "ROWS", l.a.lines);
  kernel_number(k, "COLUMNS", l.b.lines);
  kernel_number(k, "DEPTH", shape->depth);
  kernel_number(k, "SPLIT_DEPTH", round_up(divide_up(shape->depth, l.splits), l.step));
  kernel_number(k, "BLOCKS", l.blocks);
  kernel_divisor(k, "ROW_BLOCKS", divide_up(l.a.lines, l.rows));
  kernel_divisor(k, "COLUMN_BLOCKS", divide_up(l.b.lines, l.columns));
  kernel_divisor(k, "GROUPS", divide_up(l.blocks, l.lanes));
  if (l.splits > 1) {
    partials_declare(k, &sums);
  } else {
    kernel_store(k, "store_result", task->result, 1);
  }
  kernel_include(k, source_direct_gpu);
  TRY(kernel_launch(k, &(launch_shape){.groups = {divide_up(l.blocks, l.lanes) * l.splits},
                                       .local = {ITEMS},
                                       .flops = task->flops,
                                       .bytes = partials_bytes(work, &sums),
                                       .may_share = streamed >= 0 && l.splits == 1 &&
                                                    task->flops <= SHARED_FLOPS}));
  return l.splits > 1 ? partials_add(work, &sums) : CW_OK;
}

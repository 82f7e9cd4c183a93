/* Shares a thin product's columns, and if need be its depth, among a CPU's threads. */
#include "kernels/matmul/thin_cpu.h"

#include "embedded.h"
#include "kernels/items/items.h"
#include "kernels/items/parts_cpu.h"
#include "kernels/matmul/factors.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  MOST_ROWS = 8,
  SHORTEST_RUN = 64,    /* of the streamed operand's memory */
  ARRAY_SCALARS = 8192, /* in each private array, which should stay in the first cache */
  LINES_TOGETHER = 4,
  SHORTEST_PART = 1 << 12,
  LONGEST_PART = 1 << 14, /* one accumulator's rounding errors grow past this */
  MOST_PART_SCALARS = 1 << 22,
};

/* A job with slack keeps one program at every size. */
bool thin_cpu_suits(const job *work, const matmul_shape *shape) {
  int streamed = streamed_operand(shape);
  return streamed >= 0 && job_slack(work) == 0 && shape->depth <= INT32_MAX / 2 &&
         shape->batch * shape->rows * shape->columns <= INT32_MAX / 2 &&
         factor_of(shape, streamed).space.sizes[2] >= SHORTEST_RUN;
}

cw_status thin_cpu_plan(job *work, const matmul_shape *shape) {
  int streamed = streamed_operand(shape), lanes = items_lanes(work);
  const factor a = factor_of(shape, !streamed), b = factor_of(shape, streamed);
  int rows = rows_together(a.lines, MOST_ROWS);
  int64_t span = smaller(ARRAY_SCALARS, items_private_scalars(work) / 2) / rows / lanes * lanes;
  int64_t workers = divide_up(items_workers(work), shape->batch);
  int64_t ranges = round_up(divide_up(b.lines, span), workers);
  int64_t range = round_up(larger(divide_up(b.lines, ranges), SHORTEST_RUN), lanes);
  ranges = divide_up(b.lines, range);
  int64_t parts = larger(smaller(workers / ranges, shape->depth / SHORTEST_PART),
                         divide_up(shape->depth, LONGEST_PART));
  parts = smaller(parts, larger(1, MOST_PART_SCALARS / (shape->batch * a.lines * b.lines)));
  int64_t part_depth = round_up(divide_up(shape->depth, parts), lanes);
  /* One column lies in memory as one row does. */
  bool is_transpose = streamed == 0 && a.lines > 1;
  split_result result = {.rows = shape->batch * (is_transpose ? b.lines : a.lines),
                         .columns = is_transpose ? a.lines : b.lines,
                         .parts = divide_up(shape->depth, part_depth),
                         .widest = is_transpose ? 1 : lanes};
  kernel *k = kernel_new(work, "thin_matmul");
  kernel_load(k, "load_a", a.operand, a.space, 1);
  kernel_load(k, "load_one_b", b.operand, b.space, 1);
  kernel_define(k, "B_WIDTH",
                kernel_streamed_load(k, "load_b", b.operand, b.space, lanes,
                                     LINES_TOGETHER * smaller(b.space.sizes[2], 1 << 20)));
  kernel_define(k, "A_ALONG_DEPTH", a.along_depth);
  kernel_define(k, "B_ALONG_DEPTH", b.along_depth);
  kernel_define(k, "IS_TRANSPOSE", is_transpose);
  kernel_define(k, "LANES", lanes);
  kernel_define(k, "BLOCK_ROWS", rows);
  kernel_define(k, "TOGETHER", b.along_depth && rows == MOST_ROWS ? 2 : LINES_TOGETHER);
  kernel_define(k, "SPAN", larger(span, SHORTEST_RUN));
  kernel_number(k, "ROWS", a.lines);
  kernel_number(k, "COLUMNS", b.lines);
  kernel_number(k, "DEPTH", shape->depth);
  kernel_number(k, "RANGE", range);
  kernel_number(k, "RANGES", ranges);
  kernel_number(k, "PART_DEPTH", part_depth);
  parts_define(work, k, &result);
  TRY(items_launch(work, k, source_thin_cpu, shape->batch * ranges * result.parts,
                   2 * matmul_products(shape), 0));
  return parts_finish(work, &result);
}

/* Cuts a batch of products into tiles for a CPU's threads, by estimating what each cut costs. */
#include "kernels/matmul/gemm_cpu.h"

#include <math.h>

#include "embedded.h"
#include "kernels/items/items.h"
#include "kernels/items/parts_cpu.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  DEPTH_STEP = 16, /* blocks of depth start at multiples of every load's width */
  TRANSPOSED_PACK_ROWS = 64,
  MOST_PART_SCALARS = 1 << 22,
  MOST_BLOCKS = 1024, /* of depth in one part, whose rounding errors grow with them */
};

/* Costs, in vector multiply-adds. */
static const double LOAD_COST = 6, SCALAR_LOAD_COST = 2, TRANSPOSE_COST = 6, RELOAD_COST = 3,
                    TILE_COST = 500, LAUNCH_COST = 40000;

/* What is compiled in. */
typedef struct {
  int lanes, strip, band, most_depth, pool;
} structure;

/* An item computes `rows` by `columns` of one product over `part_depth`, `depth` steps at a time.
 */
typedef struct {
  int64_t rows, columns, depth, part_depth, pack_rows;
  double cost;
} tiling;

static structure structure_of(const job *work) {
  const profile *tuning = job_profile(work);
  structure s = {.lanes = items_lanes(work), .pool = items_private_scalars(work)};
  /* Two vectors a row: 8 rows suit 32 registers, and 6 suit 16. */
  s.strip = profile_number(tuning, "cpu_gemm_rows", 0);
  if (s.strip <= 0 || s.strip > 16)
    s.strip = s.lanes * cw_dtype_size(job_dtype(work)) >= 64 ? 8 : 6;
  s.band = s.strip;
  while (s.band % s.lanes || s.band < 12) s.band += s.strip;
  int64_t depth = round_up(larger(1, profile_number(tuning, "cpu_gemm_depth", 256)), DEPTH_STEP);
  /* The smallest tile must fit: a band of A, a panel of B and their sums. */
  int64_t least_sums = 2LL * s.lanes * s.band, per_step = s.band + 2LL * s.lanes;
  int64_t fitting = (s.pool / 2 / per_step - s.lanes) / DEPTH_STEP * DEPTH_STEP;
  s.most_depth = (int)larger(DEPTH_STEP, smaller(depth, fitting));
  s.pool = (int)larger(s.pool, least_sums + per_step * (s.most_depth + s.lanes));
  return s;
}

static int64_t b_scalars(const structure *s, const tiling *t) {
  return round_up(t->columns, 2LL * s->lanes) * (t->depth + 1);
}

static int64_t a_scalars(const structure *s, const tiling *t) {
  return t->pack_rows * (s->most_depth + s->lanes);
}

/* The most rows that a tile of this width and depth has room for. */
static int64_t fitting_rows(const structure *s, const tiling *t) {
  int64_t rows = (s->pool - b_scalars(s, t) - a_scalars(s, t)) / t->columns;
  if (rows < s->band) return 0;
  /* With one block of depth, sums leave as soon as they are made. */
  return t->part_depth <= t->depth ? INT32_MAX : rows / s->band * s->band;
}

static int64_t tile_count(const gemm_cpu_shape *shape, const tiling *t) {
  return shape->batch * divide_up(shape->rows, t->rows) * divide_up(shape->columns, t->columns) *
         divide_up(shape->depth, t->part_depth);
}

static double element_cost(int width) { return width == 1 ? SCALAR_LOAD_COST : LOAD_COST / width; }

static double estimate(const gemm_cpu_shape *shape, const structure *s, const tiling *t,
                       int workers) {
  double rows = (double)round_up(smaller(t->rows, shape->rows), s->strip);
  double columns = (double)t->columns, depth = (double)t->part_depth;
  double b_cost =
      element_cost(shape->b_width) + (shape->transpose_b ? TRANSPOSE_COST / s->lanes : 0);
  double tile = TILE_COST +
                rows * columns / s->lanes * depth * (1 + RELOAD_COST / (double)t->depth) +
                depth * (rows * element_cost(shape->a_width) + columns * b_cost);
  /* Threads never finish together: on average, one waits for a part of a tile. */
  double rounds = (double)divide_up(tile_count(shape, t), workers) + (workers > 1 ? 0.125 : 0);
  int64_t parts = divide_up(shape->depth, t->part_depth);
  double sums = (double)parts * (double)shape->result_rows * (double)shape->result_columns;
  return rounds * tile + (parts > 1 ? LAUNCH_COST + 2 * LOAD_COST * sums / s->lanes / workers : 0);
}

/* 1, 2, 3 ... 8, and then steps of about an eighth. */
static int64_t next_count(int64_t count) { return count + 1 + count / 8; }

/* Tries the ways to cut the rows, given the rest of `t`. */
static void try_rows(const gemm_cpu_shape *shape, const structure *s, tiling t, int workers,
                     tiling *best) {
  int64_t most = fitting_rows(s, &t);
  if (!most) return;
  int64_t least_count = divide_up(shape->rows, most);
  for (int64_t extra = 0; extra <= 8LL * workers; extra = next_count(extra)) {
    t.rows = round_up(divide_up(shape->rows, least_count + extra), s->band);
    t.cost = estimate(shape, s, &t, workers);
    if (t.cost < best->cost) *best = t;
    if (t.rows == s->band) break;
  }
}

static tiling choose_tiling(const gemm_cpu_shape *shape, const structure *s, int workers) {
  tiling best = {.cost = INFINITY}, t = {.pack_rows = s->band};
  if (shape->transpose_a && s->pool >= 4 * TRANSPOSED_PACK_ROWS * (s->most_depth + s->lanes))
    t.pack_rows = round_up(smaller(shape->rows, TRANSPOSED_PACK_ROWS), s->band);
  int64_t most = smaller(MOST_PART_SCALARS / (shape->result_rows * shape->result_columns),
                         shape->depth / s->most_depth);
  int64_t least = 1;
  while (least * MOST_BLOCKS * s->most_depth < shape->depth && 2 * least <= most) least *= 2;
  most = larger(least, smaller(most, 4LL * workers));
  for (int64_t parts = least; parts <= most; parts *= 2) {
    t.part_depth = round_up(divide_up(shape->depth, parts), DEPTH_STEP);
    t.depth = round_up(divide_up(t.part_depth, divide_up(t.part_depth, s->most_depth)), DEPTH_STEP);
    int64_t panel = 2LL * s->lanes;
    for (int64_t count = 1;; count = next_count(count)) {
      t.columns = smaller(round_up(divide_up(shape->columns, count), panel),
                          round_up(shape->columns, s->lanes));
      try_rows(shape, s, t, workers, &best);
      if (t.columns <= panel) break;
    }
  }
  return best;
}

cw_status gemm_cpu_launch(job *work, kernel *k, const char *readers, const gemm_cpu_shape *shape) {
  structure s = structure_of(work);
  tiling t = choose_tiling(shape, &s, items_workers(work));
  split_result result = {.rows = shape->result_rows,
                         .columns = shape->result_columns,
                         .parts = divide_up(shape->depth, t.part_depth),
                         .widest = width_dividing(shape->columns, s.lanes),
                         .suits_any_depth =
                             job_slack(work) > 0 && shape->transpose_a &&
                             shape->result_rows * shape->result_columns <= MOST_PART_SCALARS / 4};
  kernel_define(k, "LANES", s.lanes);
  kernel_define(k, "STRIP", s.strip);
  kernel_define(k, "BAND", s.band);
  kernel_define(k, "MOST_DEPTH", s.most_depth);
  kernel_define(k, "POOL", s.pool);
  kernel_define(k, "TRANSPOSE_A", shape->transpose_a);
  kernel_define(k, "TRANSPOSE_B", shape->transpose_b);
  kernel_define(k, "A_WIDTH", shape->a_width);
  kernel_define(k, "B_WIDTH", shape->b_width);
  kernel_number(k, "BATCH", shape->batch);
  kernel_number(k, "COLUMNS", shape->columns);
  kernel_number(k, "TILE_ROWS", t.rows);
  kernel_number(k, "TILE_COLUMNS", t.columns);
  kernel_number(k, "TILE_DEPTH", t.depth);
  kernel_number(k, "PART_DEPTH", t.part_depth);
  kernel_number(k, "PACK_ROWS", t.pack_rows);
  kernel_number(k, "ROW_TILES", divide_up(shape->rows, t.rows));
  kernel_number(k, "COLUMN_TILES", divide_up(shape->columns, t.columns));
  kernel_number(k, "A_START", b_scalars(&s, &t));
  kernel_number(k, "SUMS_START", b_scalars(&s, &t) + a_scalars(&s, &t));
  parts_define(work, k, &result);
  kernel_include(k, source_gemm_panels_cpu);
  kernel_include(k, readers);
  TRY(items_launch(work, k, source_gemm_cpu, tile_count(shape, &t), shape->flops, 0));
  return parts_finish(work, &result);
}

/* Launches attention's passes, in either shape. */
#include "kernels/attention/attention.h"

#include <math.h>
#include <string.h>

#include "embedded.h"
#include "kernels/fused/source.h"
#include "kernels/items/items.h"
#include "kernels/matmul/tiling_gpu.h"
#include "support/error.h"
#include "support/numbers.h"

enum { TILE = 64, CPU_BAND_ELEMENTS = 16384, CPU_STRIP = 16, SIGN_LINES = 16 };

typedef struct {
  job *work;
  const attention_pass *pass;
  bool is_cpu, is_roomy; /* the second: a GPU's work-item has registers to spare */
  int lanes;
  /* On a GPU: a work-item's rows; a group's runs of TILE columns; and the groups that share out a
   * result's columns, each of which computes the scores again. */
  int item_rows, runs, bands;
  int signs; /* the scratch that says where the factors are not finite, or -1 */
  kernel *k;
} builder;

bool attention_suits(const cw_device *device, const profile *tuning) {
  return profile_number(tuning, "attention_rows", 4) > 0 &&
         (!profile_is_cpu(tuning) || items_have_stacks(device));
}

static const placed *part(const builder *b, attention_part which) {
  return b->pass->parts[which].term < 0 ? NULL : &b->pass->parts[which];
}

static term_function over(const builder *b, attention_part which, const char *name) {
  const attention_pass *p = b->pass;
  term_function f = {
      name, {3, {p->batch, p->queries, p->keys}}, {"QUERIES", "KEYS"}, .lanes = b->lanes};
  f.saves_registers = which < PART_PEAK && !b->is_roomy;
  if (which < PART_PEAK) return f;
  if (which == PART_KEY || which == PART_KEY_FACTOR || which == PART_KEY_GRADIENT ||
      which == PART_VALUE || which == PART_VALUE_GRADIENT) {
    f.space.sizes[1] = p->keys;
    f.extents[0] = "KEYS";
  }
  f.space.sizes[2] = which < PART_QUERY ? 1 : which < PART_VALUE ? p->depth : p->value_depth;
  f.extents[1] = which < PART_QUERY ? "1" : which < PART_VALUE ? "DEPTH" : "VALUE_DEPTH";
  if (which < PART_QUERY) f.lanes = 1;
  return f;
}

/* These define nothing for a part that the pass lacks. */
static void define_load(const builder *b, attention_part which, const char *name) {
  term_function f = over(b, which, name);
  f.results[0] = part(b, which);
  if (f.results[0]) kernel_term_function(b->k, &f);
}

static void define_factor(const builder *b, attention_part which, const char *name,
                          const char *operand) {
  define_load(b, which, name);
  if (!part(b, which)) text_print(&b->k->definitions, "#define %s %s\n", name, operand);
}

static void define_store(const builder *b, attention_part which, const char *name) {
  term_function f = over(b, which, name);
  f.givens[0] = f.stored = part(b, which);
  if (f.stored) kernel_term_function(b->k, &f);
}

static void define_function(const builder *b, const char *name, attention_part of,
                            attention_part result) {
  term_function f = over(b, result, name);
  f.givens[0] = part(b, of);
  f.results[0] = part(b, result);
  kernel_term_function(b->k, &f);
}

/* It gives the weights and then the slopes, or only those that the pass has. */
static void define_gradients(const builder *b) {
  term_function f = over(b, PART_SLOPES, "find_gradients");
  f.givens[0] = part(b, PART_SCORES);
  f.givens[1] = part(b, PART_PULLS);
  term_function keep = f;
  f.results[0] = part(b, PART_WEIGHTS);
  f.results[f.results[0] != NULL] = part(b, PART_SLOPES);
  kernel_term_function(b->k, &f);
  if (b->pass->has_mask) {
    f.name = "find_hidden";
    f.givens[1 + (f.givens[1] != NULL)] = part(b, PART_SOFTMAX);
    memmove((void *)(f.results + 2), (const void *)f.results, 2 * sizeof(placed *));
    f.results[0] = part(b, PART_SHIFTED);
    f.results[1] = part(b, PART_DIVISOR);
    kernel_term_function(b->k, &f);
  }
  keep.name = "store_kept";
  keep.stored = part(b, PART_KEPT);
  if (keep.stored) kernel_term_function(b->k, &keep);
}

static void start(builder *b, const char *name) {
  const attention_pass *p = b->pass;
  b->k = kernel_new(b->work, name);
  kernel_define(b->k, "LANES", b->lanes);
  kernel_define(b->k, "TILE", TILE);
  kernel_number(b->k, "QUERIES", p->queries);
  kernel_number(b->k, "KEYS", p->keys);
  kernel_number(b->k, "DEPTH", p->depth);
  kernel_number(b->k, "VALUE_DEPTH", p->value_depth);
}

static void define_operands(const builder *b) {
  define_load(b, PART_QUERY, "load_query");
  define_load(b, PART_KEY, "load_key");
  define_load(b, PART_VALUE, "load_value");
  define_load(b, PART_OUTPUT_GRADIENT, "load_output_gradient");
  define_factor(b, PART_QUERY_FACTOR, "load_query_factor", "load_query");
  define_factor(b, PART_KEY_FACTOR, "load_key_factor", "load_key");
  define_factor(b, PART_OUTPUT_FACTOR, "load_output_factor", "load_output_gradient");
  kernel_define(b->k, "IS_FORWARD", b->pass->kind == ATTENTION_FORWARD);
  kernel_define(b->k, "HAS_PULLS", part(b, PART_PULLS) != NULL);
  kernel_define(b->k, "FOR_QUERY", part(b, PART_QUERY_GRADIENT) != NULL);
  kernel_define(b->k, "FOR_KEY", part(b, PART_KEY_GRADIENT) != NULL);
  kernel_define(b->k, "FOR_VALUE", part(b, PART_VALUE_GRADIENT) != NULL);
  kernel_include(b->k, source_attention_operands);
}

static int64_t sign_columns(const attention_pass *p) {
  return divide_up(larger(p->depth, p->value_depth), 4);
}

static int64_t sign_count(const attention_pass *p) {
  return divide_up(larger(p->queries, p->keys), SIGN_LINES) * sign_columns(p);
}

static void define_signs(const builder *b) {
  kernel_number(b->k, "SIGNS", sign_count(b->pass));
  kernel_buffer(b->k, "SPOILT", "int", b->signs);
}

static cw_status find_spoilt(builder *b) {
  int64_t count = b->pass->batch * sign_count(b->pass);
  b->signs = job_scratch(b->work, count * (int64_t)sizeof(int32_t));
  TRY(b->work->status);
  start(b, "attention_spoilt");
  define_operands(b);
  define_signs(b);
  kernel_define(b->k, "SIGN_LINES", SIGN_LINES);
  kernel_number(b->k, "SIGN_COLUMNS", sign_columns(b->pass));
  return items_launch(b->work, b->k, source_attention_spoilt_gpu, count, 0, 0);
}

/* The length of a line of that depth in a CPU's arrays, and in the parts of a query's gradient. */
static int64_t room_for(const builder *b, int64_t depth) {
  return round_up(depth, b->is_cpu ? 2 * b->lanes : TILE * b->runs * b->bands);
}

/* `products` counts the depths of all that a position of the grid costs. */
static cw_status launch_tiles(const builder *b, const char *const sources[2], int64_t count,
                              double products) {
  const attention_pass *p = b->pass;
  kernel *k = b->k;
  double flops = 2.0 * (double)(p->batch * p->queries * p->keys) * products;
  define_operands(b);
  kernel_define(k, "HAS_MASK", p->has_mask);
  kernel_divisor(k, "QUERY_TILES", divide_up(p->queries, TILE));
  kernel_number(k, "KEY_TILES", divide_up(p->keys, TILE));
  kernel_include(k, source_attention);
  if (b->is_cpu) {
    kernel_define(k, "STRIP", CPU_STRIP);
    kernel_define(k, "ROOM", room_for(b, p->depth));
    kernel_define(k, "VALUE_ROOM", room_for(b, p->value_depth));
    kernel_include(k, source_attention_blocks_cpu);
    return items_launch(b->work, k, sources[1], count, flops, 0);
  }
  if (b->signs >= 0) define_signs(b);
  kernel_define(k, "ITEM_ROWS", b->item_rows);
  kernel_define(k, "RUNS", b->runs);
  kernel_define(k, "SUMS_APART",
                profile_number(job_profile(b->work), "attention_sums_apart", 0) != 0);
  kernel_divisor(k, "BANDS", b->bands);
  kernel_number(k, "OPAQUE_ZERO", 0);
  kernel_include(k, source_attention_blocks_gpu);
  kernel_include(k, sources[0]);
  return kernel_launch(k, &(launch_shape){.groups = {count * b->bands},
                                          .local = {TILE / 4 * TILE / b->item_rows},
                                          .flops = flops});
}

/* Under a causal mask the last queries take longest, so they start first, in enough of the batch to
 * fill a GPU twice. No more of it than that, since groups that share keys should run together. */
static int64_t batch_at_once(const builder *b, int64_t tiles) {
  int64_t count = smaller(divide_up(6 * gpu_core_count(b->work), tiles), b->pass->batch);
  while (b->pass->batch % count != 0) count--;
  return count;
}

static cw_status forward(builder *b) {
  const attention_pass *p = b->pass;
  int64_t rows = TILE;
  start(b, "attention");
  if (b->is_cpu) {
    rows = round_up(CPU_BAND_ELEMENTS / room_for(b, larger(p->depth, p->value_depth)), CPU_STRIP);
    rows = smaller(rows, 4LL * TILE);
    kernel_define(b->k, "BAND", rows);
  }
  int64_t tiles = divide_up(p->queries, rows);
  kernel_divisor(b->k, "AT_ONCE", b->is_cpu ? 1 : batch_at_once(b, tiles));
  define_function(b, "find_logits", PART_SCORES, PART_LOGITS);
  define_function(b, "find_weights", PART_SOFTMAX, PART_WEIGHTS);
  define_store(b, PART_PEAK, "store_peak");
  define_store(b, PART_TOTAL, "store_total");
  define_store(b, PART_OUTPUT, "store_output");
  return launch_tiles(b,
                      (const char *[]){source_attention_forward_gpu, source_attention_forward_cpu},
                      p->batch * tiles, (double)(p->depth + p->value_depth));
}

static cw_status dots(builder *b) {
  const attention_pass *p = b->pass;
  start(b, "attention_dots");
  define_operands(b);
  define_load(b, PART_OUTPUT, "load_output");
  define_store(b, PART_DOT, "store_dot");
  b->lanes = 1;
  define_gradients(b);
  return items_launch(b->work, b->k, source_attention_dots, p->batch * p->queries, 0, 0);
}

/* The keys' tiles are dealt to so many groups, each of which has its own part of the queries'
 * gradient. The parts' memory is bounded by the device's size, and not by the keys. */
static int64_t choose_splits(const builder *b) {
  /* A core runs so many groups at once, and fewer take nearly as long. */
  const int64_t resident = b->is_cpu ? 1 : b->item_rows == 8 ? 3 : 2;
  const double part_cost = 0.15, idle_cost = 0.6;
  int64_t tiles = divide_up(b->pass->keys, TILE), groups = b->pass->batch * b->bands, best = 1;
  int64_t cores = b->is_cpu ? items_workers(b->work) : gpu_core_count(b->work);
  if (!part(b, PART_QUERY_GRADIENT)) return tiles;
  double least = INFINITY;
  for (int64_t splits = 1; splits <= tiles && groups * (splits - 1) < (resident + 1) * cores;
       splits++) {
    int64_t each = divide_up(groups * splits, cores);
    double time = ((double)each + idle_cost * (double)(round_up(each, resident) - each)) *
                  ((double)divide_up(tiles, splits) + part_cost);
    if (time >= least) continue;
    least = time;
    best = splits;
  }
  return best;
}

static void define_parts(const builder *b, int64_t splits, int scratch) {
  kernel_divisor(b->k, "SPLITS", splits);
  kernel_number(b->k, "PART_VECTORS", room_for(b, b->pass->depth) / b->lanes);
  kernel_number(b->k, "PART_ROWS", round_up(b->pass->queries, TILE));
  if (scratch >= 0) kernel_buffer(b->k, "PARTS", "JOIN(float, LANES)", scratch);
}

/* In each round, every split takes one tile of keys. */
static cw_status launch_rounds(builder *b, int64_t splits, int scratch, int64_t first,
                               int64_t end) {
  const attention_pass *p = b->pass;
  int depths = 1 + !!part(b, PART_QUERY_GRADIENT) + !!part(b, PART_KEY_GRADIENT);
  int value_depths = !!part(b, PART_PULLS) + !!part(b, PART_VALUE_GRADIENT);
  double share = (double)(end - first) / (double)divide_up(divide_up(p->keys, TILE), splits);
  start(b, "attention_gradient");
  kernel_define(b->k, "HAS_SLOPES", part(b, PART_SLOPES) != NULL);
  kernel_define(b->k, "HAS_KEPT", part(b, PART_KEPT) != NULL);
  kernel_number(b->k, "FIRST_ROUND", first);
  kernel_number(b->k, "END_ROUND", end);
  define_parts(b, splits, scratch);
  define_gradients(b);
  define_store(b, PART_KEY_GRADIENT, "store_key_gradient");
  define_store(b, PART_VALUE_GRADIENT, "store_value_gradient");
  return launch_tiles(
      b, (const char *[]){source_attention_backward_gpu, source_attention_backward_cpu},
      p->batch * splits, share * (double)(p->depth * depths + p->value_depth * value_depths));
}

/* No slice can cut a work-group, so a launch gives each only as many tiles as a slow GPU computes
 * well within its watchdog's time. */
static cw_status backward(builder *b) {
  const attention_pass *p = b->pass;
  bool for_query = part(b, PART_QUERY_GRADIENT);
  int64_t splits = choose_splits(b), rounds = divide_up(divide_up(p->keys, TILE), splits);
  int64_t tiles = profile_number(job_profile(b->work), "attention_tiles", 2048);
  int64_t each = b->is_cpu ? rounds : larger(1, tiles / divide_up(p->queries, TILE) / b->bands);
  int64_t elements = p->batch * splits * round_up(p->queries, TILE) * room_for(b, p->depth);
  int scratch = for_query ? job_scratch(b->work, elements * (int64_t)sizeof(float)) : -1;
  for (int64_t first = 0; first < rounds; first += each)
    TRY(launch_rounds(b, splits, scratch, first, smaller(first + each, rounds)));
  if (!for_query) return CW_OK;
  start(b, "attention_parts");
  define_parts(b, splits, scratch);
  define_store(b, PART_QUERY_GRADIENT, "store_query_gradient");
  int64_t vectors = divide_up(p->depth, b->lanes);
  kernel_divisor(b->k, "VECTORS", vectors);
  kernel_divisor(b->k, "ROWS", p->queries);
  return items_launch(b->work, b->k, source_attention_parts, p->batch * p->queries * vectors, 0,
                      (double)elements * sizeof(float));
}

cw_status attention_plan(job *work, const attention_pass *pass) {
  const profile *tuning = job_profile(work);
  builder b = {work,
               pass,
               profile_is_cpu(tuning),
               .lanes = items_widest(work),
               .item_rows = 4,
               .runs = 1,
               .bands = 1,
               .signs = -1};
  if (!b.is_cpu) {
    int64_t widest = larger(pass->value_depth, pass->kind == ATTENTION_FORWARD ? 0 : pass->depth);
    b.is_roomy = profile_number(tuning, "item_registers", 255) > 200;
    b.runs = b.is_roomy && widest > TILE ? 2 : 1;
    b.bands = (int)divide_up(widest, (int64_t)TILE * b.runs);
    if (b.runs == 1 && profile_number(tuning, "attention_rows", 4) >= 8) b.item_rows = 8;
  }
  if (pass->has_mask && !b.is_cpu) TRY(find_spoilt(&b));
  if (pass->kind == ATTENTION_FORWARD) return forward(&b);
  return pass->kind == ATTENTION_DOTS ? dots(&b) : backward(&b);
}

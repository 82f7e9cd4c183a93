/* Plans a stable sort. The operand becomes unsigned keys in the wanted order, which move with their
 * positions between two pairs of scratch buffers: by a radix sort, or in the GPU shape by a merge
 * sort where that takes fewer passes. Short rows are ranked directly. A sort that gives values
 * moves no positions, and turns its keys back. A GPU's radix sort does those conversions in its
 * first and last passes. */
#include "embedded.h"
#include "kernels/families.h"
#include "kernels/items/items.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  CPU_RANKED_LENGTH = 96,
  GPU_RANKED_LENGTH = 32,
  DIGIT_BITS = 8,
  LEAST_CHUNK = 16384,
  GROUP = 256,
  TILE = 2048,       /* the keys that a work-group holds in local memory */
  GPU_CHUNKS = 4096, /* work-groups that fill a large GPU */
};

typedef struct {
  job *work;
  int64_t rows, length;
  int key_bytes, bits;
  bool has_positions, descends;
  int keys[2], positions[2];
  int current; /* which pair holds the data */
} sorter;

static kernel *start_kernel(const sorter *s, const char *name) {
  kernel *k = kernel_new(s->work, name);
  kernel_include(k, s->key_bytes == 8 ? "typedef ulong key;\n" : "typedef uint key;\n");
  kernel_divisor(k, "LENGTH", s->length);
  kernel_define(k, "HAS_POSITIONS", s->has_positions);
  return k;
}

static kernel *start_reader(const sorter *s, const char *name) {
  kernel *k = start_kernel(s, name);
  kernel_buffer(k, "KEYS", "void", s->keys[s->current]);
  return k;
}

static void add_positions(const sorter *s, kernel *k, const char *name) {
  if (s->has_positions) kernel_buffer(k, name, "int", s->positions[s->current]);
}

/* A pass that moves the data to the other pair of buffers. */
static kernel *start_move(sorter *s, const char *name) {
  kernel *k = start_reader(s, name);
  add_positions(s, k, "POSITIONS");
  s->current = !s->current;
  kernel_buffer(k, "NEW_KEYS", "void", s->keys[s->current]);
  add_positions(s, k, "NEW_POSITIONS");
  return k;
}

static coordinates space_of(const sorter *s) {
  return (coordinates){.count = 2, .sizes = {s->rows, s->length}};
}

static void add_conversions(const sorter *s, kernel *k) {
  kernel_define(k, "SCALAR_BITS", s->bits);
  kernel_number(k, "DESCENDING", s->descends);
  kernel_include(k, source_sort_order);
}

static int64_t element_count(const sorter *s) { return s->rows * s->length; }
static double move_bytes(const sorter *s) {
  return 2.0 * (s->key_bytes + 4 * s->has_positions) * (double)element_count(s);
}

static cw_status launch_groups(const sorter *s, kernel *k, const char *source, int64_t groups) {
  kernel_define(k, "GROUP", GROUP);
  kernel_include(k, source);
  return kernel_launch(
      k, &(launch_shape){.groups = {groups}, .local = {GROUP}, .bytes = move_bytes(s)});
}

/* A GPU's work-item takes several elements, to have more loads in flight. */
static cw_status launch_conversion(const sorter *s, kernel *k) {
  int each = profile_is_cpu(job_profile(s->work)) ? 1 : 4;
  int64_t items = divide_up(element_count(s), each);
  add_conversions(s, k);
  kernel_define(k, "EACH", each);
  kernel_number(k, "SPACING", items);
  kernel_number(k, "LAST", element_count(s) - 1);
  return items_launch(s->work, k, source_sort_keys, items, 0, move_bytes(s) / 2);
}

static cw_status make_keys(const sorter *s) {
  kernel *k = start_reader(s, "sort_keys");
  kernel_load(k, "load_x", 0, space_of(s), 1);
  add_positions(s, k, "POSITIONS");
  kernel_define(k, "MAKES_KEYS", true);
  return launch_conversion(s, k);
}

static cw_status store_values(const sorter *s) {
  kernel *k = start_reader(s, "sort_values");
  kernel_store(k, "store_y", space_of(s), 1);
  kernel_define(k, "MAKES_KEYS", false);
  return launch_conversion(s, k);
}

/* Without `ranks`, the positions are already in order. */
static cw_status store_positions(const sorter *s, bool ranks) {
  kernel *k = start_reader(s, ranks ? "sort_rank" : "sort_store");
  kernel_store(k, "store_y", space_of(s), 1);
  add_positions(s, k, "POSITIONS");
  kernel_define(k, "RANKS", ranks);
  return items_launch(s->work, k, source_sort_store, element_count(s), 0, move_bytes(s) / 2);
}

static cw_status radix_sort(sorter *s) {
  int64_t wanted = s->rows >= items_workers(s->work) ? 1 : 2 * items_workers(s->work);
  int64_t chunk = smaller(s->length, larger(LEAST_CHUNK, divide_up(s->length, wanted)));
  int64_t chunks = divide_up(s->length, chunk);
  int counts = job_scratch(s->work, (chunks > 1 ? s->rows * chunks : 1) * (4 << DIGIT_BITS));
  for (int shift = 0; shift < s->bits; shift += DIGIT_BITS)
    for (int moves = chunks == 1; moves <= 1; moves++) {
      kernel *k = moves ? start_move(s, "sort_distribute") : start_reader(s, "sort_count");
      kernel_define(k, "MOVES", moves);
      kernel_define(k, "DIGITS", 1 << DIGIT_BITS);
      kernel_number(k, "SHIFT", shift);
      kernel_number(k, "CHUNK", chunk);
      kernel_number(k, "CHUNKS", chunks);
      kernel_buffer(k, "COUNTS", "int", counts);
      TRY(items_launch(s->work, k, source_sort_radix, s->rows * chunks, 0, move_bytes(s)));
    }
  return CW_OK;
}

typedef enum { COUNTING, TOTALLING, DISTRIBUTING } digit_stage;

/* The first digit's stages read the operand, and the last digit's write the result. */
static kernel *start_digit_stage(sorter *s, digit_stage stage, int shift) {
  static const char *const names[] = {"sort_count", "sort_totals", "sort_distribute"};
  bool loads = stage != TOTALLING && shift == 0;
  bool stores = stage == DISTRIBUTING && shift + DIGIT_BITS == s->bits;
  kernel *k = start_kernel(s, names[stage]);
  if (loads) {
    kernel_load(k, "load_x", 0, space_of(s), 1);
  } else if (stage != TOTALLING) {
    kernel_buffer(k, "KEYS", "void", s->keys[s->current]);
    if (stage == DISTRIBUTING) add_positions(s, k, "POSITIONS");
  }
  if (stores) {
    kernel_store(k, "store_y", space_of(s), 1);
  } else if (stage == DISTRIBUTING) {
    s->current = !s->current;
    kernel_buffer(k, "NEW_KEYS", "void", s->keys[s->current]);
    add_positions(s, k, "NEW_POSITIONS");
  }
  if (loads || stores) add_conversions(s, k);
  kernel_define(k, "STAGE", stage);
  kernel_define(k, "LOADS", loads);
  kernel_define(k, "STORES", stores);
  kernel_number(k, "OPAQUE_ZERO", 0);
  kernel_number(k, "SHIFT", shift);
  return k;
}

static cw_status radix_sort_in_groups(sorter *s) {
  bool is_doubled = s->key_bytes == 4 && profile_number(job_profile(s->work), "sort_keys", 0) >= 16;
  int tile = is_doubled ? 2 * TILE : TILE;
  int64_t chunk = round_up(divide_up(s->length, divide_up(GPU_CHUNKS, s->rows)), tile);
  int64_t chunks = divide_up(s->length, chunk);
  int counts = job_scratch(s->work, s->rows * (chunks + 1) * (4 << DIGIT_BITS));
  for (int shift = 0; shift < s->bits; shift += DIGIT_BITS)
    for (digit_stage stage = COUNTING; stage <= DISTRIBUTING; stage++) {
      kernel *k = start_digit_stage(s, stage, shift);
      kernel_define(k, "TILE", tile);
      kernel_number(k, "CHUNK", smaller(chunk, s->length));
      kernel_number(k, "CHUNKS", chunks);
      kernel_buffer(k, "COUNTS", "int", counts);
      TRY(launch_groups(s, k, source_sort_digits,
                        s->rows * (stage == TOTALLING ? 1 << DIGIT_BITS : chunks)));
    }
  return CW_OK;
}

static cw_status sort_tiles(sorter *s) {
  int run_bits = 1;
  while ((1 << run_bits) < smaller(s->length, TILE)) run_bits++;
  int64_t runs = divide_up(s->length, TILE);
  kernel *k = start_move(s, "sort_tiles");
  kernel_define(k, "TILE", TILE);
  kernel_number(k, "ROWS", s->rows);
  kernel_number(k, "RUN_BITS", run_bits);
  kernel_divisor(k, "RUNS", runs);
  return launch_groups(s, k, source_sort_tiles, divide_up(s->rows * runs, TILE >> run_bits));
}

static cw_status merge_sort(sorter *s) {
  TRY(sort_tiles(s));
  int64_t tiles = divide_up(s->length, TILE);
  if (tiles == 1) return CW_OK;
  int cuts = job_scratch(s->work, s->rows * tiles * 4);
  for (int64_t run = TILE; run < s->length; run *= 2)
    for (int moves = 0; moves <= 1; moves++) {
      kernel *k = moves ? start_move(s, "sort_merge") : start_reader(s, "sort_cut");
      kernel_define(k, "MOVES", moves);
      kernel_define(k, "TILE", TILE);
      kernel_number(k, "RUN", run);
      kernel_divisor(k, "TILES", tiles);
      kernel_buffer(k, "CUTS", "int", cuts);
      TRY(moves ? launch_groups(s, k, source_sort_merge, s->rows * tiles)
                : items_launch(s->work, k, source_sort_merge, s->rows * tiles, 0, 0));
    }
  return CW_OK;
}

cw_status sort_plan(job *work, const sort_shape *shape) {
  sorter s = {.work = work,
              .rows = shape->rows,
              .length = shape->length,
              .has_positions = !shape->gives_values,
              .descends = shape->descending};
  if (element_count(&s) > INT32_MAX)
    return fail(CW_ERROR_UNSUPPORTED,
                "cannot sort %lld elements at once: the limit is 2^31 - 1, so sort fewer rows at a "
                "time",
                (long long)element_count(&s));
  bool is_cpu = profile_is_cpu(job_profile(work));
  bool ranks = s.has_positions && s.length <= (is_cpu ? CPU_RANKED_LENGTH : GPU_RANKED_LENGTH);
  s.bits = 8 * (int)cw_dtype_size(job_dtype(work));
  s.key_bytes = s.bits == 64 ? 8 : 4;
  bool merges = s.has_positions && s.length <= (int64_t)TILE << (s.bits / DIGIT_BITS + 1);
  for (int i = 0; i < (ranks ? 1 : 2); i++) {
    s.keys[i] = job_scratch(work, element_count(&s) * s.key_bytes);
    if (s.has_positions) s.positions[i] = job_scratch(work, element_count(&s) * 4);
  }
  if (!is_cpu && !ranks && !merges) return radix_sort_in_groups(&s);
  TRY(make_keys(&s));
  if (!ranks) TRY(is_cpu ? radix_sort(&s) : merge_sort(&s));
  return s.has_positions ? store_positions(&s, ranks) : store_values(&s);
}

/* Plans a scan. With enough independent lines it is one pass. Otherwise each line is cut into
 * chunks: one pass totals them, a second scans the totals, and a third scans each chunk onward from
 * the total before it. */
#include "embedded.h"
#include "kernels/families.h"
#include "kernels/items/combine.h"
#include "kernels/items/items.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  CPU_SPAN = 64,          /* adjacent vectors that a CPU's item scans together */
  CPU_LEAST_CHUNK = 8192, /* elements */
  GPU_LEAST_CHUNK = 64,   /* steps */
  GPU_ITEMS = 1 << 17,    /* work-items that fill a large GPU */
  ROW_ELEMENTS = 8,       /* that each work-item of a row's group takes at a time */
  LONG_ROW_GROUP = 256,
  SHORT_ROW_GROUP = 32,
};

typedef enum { TOTAL_CHUNKS, SCAN_TOTALS, SCAN_CHUNKS } scan_pass;

typedef struct {
  job *work;
  scan_shape shape;
  bool is_cpu;
  int width;  /* of loads and stores, along the last axis that is not 1 */
  int chunk;  /* steps */
  int totals; /* the scratch (outer, chunks, inner), or -1 when a line is one chunk */
} scan;

/* The work-group that shares a row, or 0 where each item walks its own lines. */
static int row_group(const scan *s) {
  if (s->is_cpu || s->shape.inner > 1 || s->shape.length <= GPU_LEAST_CHUNK) return 0;
  return s->shape.length > (int64_t)LONG_ROW_GROUP * ROW_ELEMENTS / 2 ? LONG_ROW_GROUP
                                                                      : SHORT_ROW_GROUP;
}

static coordinates space_of(const scan *s) {
  return (coordinates){.count = row_group(s) ? 2 : 3,
                       .sizes = {s->shape.outer, s->shape.length, s->shape.inner}};
}

static int span_of(const scan *s) { return s->is_cpu && s->shape.inner > s->width ? CPU_SPAN : 1; }

static int64_t spans_of(const scan *s) {
  return divide_up(s->shape.inner, (int64_t)s->width * span_of(s));
}

static int64_t chunk_steps(const scan *s) {
  int64_t lines = s->shape.outer * spans_of(s), length = s->shape.length;
  int group = row_group(s);
  if (group) {
    int64_t chunks = divide_up(2 * GPU_ITEMS / group, lines);
    return round_up(divide_up(length, chunks), (int64_t)group * ROW_ELEMENTS);
  }
  if (!s->is_cpu) return larger(GPU_LEAST_CHUNK, divide_up(length, divide_up(GPU_ITEMS, lines)));
  if (lines >= items_workers(s->work)) return length;
  return larger(divide_up(CPU_LEAST_CHUNK, s->shape.inner),
                divide_up(length, 8LL * items_workers(s->work)));
}

static cw_status launch_pass(const scan *s, scan_pass pass) {
  static const char *const names[] = {"scan_total", "scan_totals", "scan"};
  int64_t chunks = divide_up(s->shape.length, s->chunk);
  int64_t count = s->shape.outer * chunks * spans_of(s);
  double flops = (double)s->shape.outer * (double)s->shape.length * (double)s->shape.inner;
  int group = row_group(s);
  kernel *k = kernel_new(s->work, names[pass]);
  if (pass != SCAN_TOTALS) kernel_load(k, "load_x", 0, space_of(s), s->width);
  if (pass == SCAN_CHUNKS) kernel_store(k, "store_y", space_of(s), s->width);
  if (s->totals >= 0) kernel_buffer(k, "TOTALS", "scalar", s->totals);
  kernel_define(k, "MAKES_TOTALS", pass == TOTAL_CHUNKS);
  kernel_define(k, "SCANS_TOTALS", pass == SCAN_TOTALS);
  kernel_define(k, "HAS_CARRY", pass == SCAN_CHUNKS && s->totals >= 0);
  kernel_define(k, "WIDTH", s->width);
  kernel_number(k, "LENGTH", s->shape.length);
  kernel_number(k, "CHUNK", s->chunk);
  kernel_divisor(k, "CHUNKS", chunks);
  combine_define(s->work, k, s->shape.reduction, group ? 1 : s->width);
  if (group) {
    kernel_define(k, "GROUP", group);
    kernel_define(k, "ELEMENTS", ROW_ELEMENTS);
    kernel_include(k, source_scan_rows);
    return kernel_launch(k, &(launch_shape){.groups = {count}, .local = {group}, .flops = flops});
  }
  kernel_define(k, "SPAN", span_of(s));
  kernel_number(k, "VECTORS", s->shape.inner / s->width);
  kernel_divisor(k, "SPANS", spans_of(s));
  return items_launch(s->work, k, source_scan_lines, count, flops, 0);
}

cw_status scan_plan(job *work, const scan_shape *shape) {
  scan s = {.work = work, .shape = *shape, .totals = -1};
  s.is_cpu = profile_is_cpu(job_profile(work));
  s.width = job_width(work, 0, space_of(&s), items_widest(work));
  s.width = job_width(work, JOB_RESULT, space_of(&s), s.width);
  s.chunk = (int)smaller(chunk_steps(&s), shape->length);
  int64_t chunks = divide_up(shape->length, s.chunk);
  if (chunks > 1) {
    int64_t size = (int64_t)cw_dtype_size(job_dtype(work));
    s.totals = job_scratch(work, shape->outer * chunks * shape->inner * size);
    scan of_totals = s;
    of_totals.shape.length = chunks;
    of_totals.chunk = (int)chunks;
    of_totals.width = shape->inner > 1 ? s.width : 1;
    TRY(launch_pass(&s, TOTAL_CHUNKS));
    TRY(launch_pass(&of_totals, SCAN_TOTALS));
  }
  return launch_pass(&s, SCAN_CHUNKS);
}

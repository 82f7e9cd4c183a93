/* Launches stockham.cl: the transforms that need no VkFFT, and no compiling for a new size. */
#include "embedded.h"
#include "ops/fourier/fourier.h"
#include "ops/own_kernels.h"
#include "support/numbers.h"

enum { FINE = 4096 /* as in stockham.cl */, GROUP = 256, LARGEST_DIRECT = 32, MOST_ARGUMENTS = 10 };

#define NUMBER(type, number) by_value(&(type){(type)(number)}, sizeof(type))

/* Replaces the lines' cell by the `count` elements that a kernel writes, which takes `own` after
 * its result and its number of work-items. With a radix, each of those writes so many elements. */
static void fill(lines *x, const char *name, int radix, int64_t count, const cw_argument *own,
                 int own_count) {
  own_kernel kernel = {x->device, name, {source_stockham}, x->shape.dtype, ""};
  if (radix) (void)snprintf(kernel.macros, sizeof kernel.macros, "#define RADIX %d\n", radix);
  cw_cell *out = cw_cell_new(x->device, (size_t)count * cw_dtype_size(kernel.dtype));
  int64_t items = radix ? count / radix : count;
  cw_argument all[MOST_ARGUMENTS] = {{.kind = CW_ARGUMENT_WRITTEN, lines_written(x), out},
                                     NUMBER(uint32_t, items)};
  memcpy(all + 2, own, (size_t)own_count * sizeof *own);
  cw_range range = {{(size_t)divide_up(items, GROUP), 1, 1}, {GROUP, 1, 1}};
  lines_replace(x, out, out && own_kernel_launch(&kernel, &range, own_count + 2, all) == CW_OK);
}

cw_cell *unit_roots(cw_device *device, cw_dtype dtype, int64_t count, int64_t period, int64_t first,
                    int64_t step, bool squares) {
  lines roots = {.device = device, .shape.dtype = dtype};
  const cw_argument arguments[] = {NUMBER(int64_t, period), NUMBER(int64_t, first),
                                   NUMBER(int64_t, step), NUMBER(uint32_t, squares)};
  fill(&roots, "unit_roots", 0, count, arguments, LENGTH(arguments));
  return roots.cell;
}

static cw_status make_tables(cw_device *device, fourier_plan *plan) {
  lines tables = {.device = device, .shape = plan->described.shape};
  int64_t length = tables.shape.length;
  int64_t count = length <= FINE ? length : FINE + divide_up(length, FINE);
  fill(&tables, "root_tables", 0, count, (cw_argument[]){NUMBER(uint32_t, length)}, 1);
  plan->roots = tables.cell;
  return plan->roots ? CW_OK : cw_last_status();
}

static fourier_plan *tables_for(lines *x, int64_t length) {
  cw_fft_shape shape = {1, length, 1, x->shape.dtype, false};
  fourier_plan *plan =
      x->cell ? fourier_plan_get(x->device, CW_FFT_STOCKHAM, shape, make_tables) : NULL;
  if (!plan) lines_replace(x, NULL, false);
  return plan;
}

static cw_argument reading(const lines *x, cw_cell *cell, size_t offset) {
  return (cw_argument){CW_ARGUMENT_READ, x->shape.dtype, cell, NULL, offset};
}

static bool has_butterfly(int64_t radix) { return radix <= 8 && radix != 6; }

/* Large transforms take the fastest passes, and small ones the fewest. */
static int next_radix(int64_t rest, bool is_large) {
  int64_t radix = 1;
  for (int64_t prime = 2; rest > 1; radix *= prime, rest /= prime) {
    while (rest % prime) prime++;
    bool fits = is_large ? has_butterfly(radix * prime) : radix * prime <= LARGEST_DIRECT;
    if (radix > 1 && !fits) break;
  }
  return (int)radix;
}

typedef union {
  float narrow[2];
  double wide[2];
} pair;

static pair pair_of(cw_dtype dtype, double x, double y) {
  return dtype == CW_COMPLEX64 ? (pair){.narrow = {(float)x, (float)y}} : (pair){.wide = {x, y}};
}

void stockham_transform(lines *x, bool is_large) {
  const cw_fft_shape shape = x->shape;
  fourier_plan *tables = tables_for(x, shape.length);
  double sign = shape.is_inverse ? -1 : 1, scale = shape.is_inverse ? 1 / (double)shape.length : 1;
  for (int64_t span = 1; tables && x->cell && span < shape.length;) {
    int radix = next_radix(shape.length / span, is_large);
    bool is_last = span * radix == shape.length, is_fast = is_large && has_butterfly(radix);
    pair read = pair_of(shape.dtype, 1, span == 1 ? sign : 1);
    pair written = is_last ? pair_of(shape.dtype, scale, sign * scale) : pair_of(shape.dtype, 1, 1);
    const cw_argument arguments[] = {reading(x, x->cell, x->offset),
                                     reading(x, tables->roots, 0),
                                     NUMBER(uint32_t, shape.length),
                                     NUMBER(uint32_t, shape.inner),
                                     NUMBER(uint32_t, span),
                                     NUMBER(uint32_t, radix),
                                     by_value(&read, cw_dtype_size(shape.dtype)),
                                     by_value(&written, cw_dtype_size(shape.dtype))};
    fill(x, is_fast ? "butterfly_pass" : "direct_pass", is_fast ? radix : 0, lines_count(x),
         arguments, LENGTH(arguments));
    span *= radix;
  }
  fourier_plan_release(tables);
}

void stockham_untangle(lines *x) {
  bool is_inverse = x->shape.is_inverse;
  int64_t half = x->shape.length - is_inverse;
  fourier_plan *tables = tables_for(x, 2 * half);
  if (!tables) return;
  const cw_argument arguments[] = {reading(x, x->cell, x->offset), reading(x, tables->roots, 0),
                                   NUMBER(uint32_t, half), NUMBER(uint32_t, is_inverse)};
  x->shape.length = half + !is_inverse;
  fill(x, "untangle", 0, lines_count(x), arguments, LENGTH(arguments));
  fourier_plan_release(tables);
}

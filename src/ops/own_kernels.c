/* A table of the kernels that are built. An entry never changes or goes, so it is read without the
 * lock. A kernel for which there is no room is found in the driver's cache at each launch. */
#include "ops/own_kernels.h"

#include <stdatomic.h>
#include <string.h>

#include "embedded.h"
#include "shorthand/shorthand.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"
#include "support/text.h"

enum { MOST_KEPT = 1024 };

static struct {
  own_kernel key;
  cw_kernel *built;
} kept[MOST_KEPT];
static atomic_int kept_count;
static mutex lock;

static cw_kernel *find(const own_kernel *wanted) {
  for (int i = kept_count - 1; i >= 0; i--) {
    const own_kernel *key = &kept[i].key;
    if (key->device == wanted->device && key->dtype == wanted->dtype &&
        key->sources[0] == wanted->sources[0] && key->sources[1] == wanted->sources[1] &&
        strcmp(key->name, wanted->name) == 0 && strcmp(key->macros, wanted->macros) == 0) {
      return kept[i].built;
    }
  }
  return NULL;
}

static bool keep(const own_kernel *key, cw_kernel *built) {
  mutex_lock(&lock);
  bool has_place = kept_count < MOST_KEPT && !find(key);
  if (has_place) {
    kept[kept_count].key = *key;
    kept[kept_count].built = built;
    kept_count++;
  }
  mutex_unlock(&lock);
  return has_place;
}

static void print_arithmetic(cw_dtype dtype, text *out) {
  bool is_double = dtype_real(dtype) == CW_FLOAT64;
  const char *real = dtype_opencl_type(dtype_real(dtype)), *word = is_double ? "ulong" : "uint";
  const char *limits = is_double ? "DBL" : "FLT";
  if (is_double) text_print(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
  text_print(
      out,
      "typedef %s real; typedef %s2 pair; typedef %s word;\n"
      "#define IS_INTEGER %d\n#define COMPLEX %d\n#define EPSILON %s_EPSILON\n#define TINY %s_MIN\n"
      "#define as_real(x) as_%s(x)\n#define as_word(x) as_%s(x)\n",
      real, real, word, dtype_is_integer(dtype), dtype_is_complex(dtype), limits, limits, real,
      word);
  if (dtype_is_complex(dtype)) {
    text_print(out, "#define PAIR_PRODUCT cw_complex_multiply_%s\n", real);
    text_print(out, "#define PAIR_QUOTIENT cw_complex_divide_%s\n", real);
  }
  text_print(out, "%s", source_scalars);
}

/* Leaves out the other kernels, since a driver compiles every kernel that it is shown. */
static void print_source(const char *source, const char *name, text *out) {
  for (const char *start; (start = strstr(source, "\nkernel "));) {
    const char *called = strstr(start, "void ") + strlen("void "), *end = strstr(start, "\n}") + 2;
    bool is_wanted = strncmp(called, name, strlen(name)) == 0 && called[strlen(name)] == '(';
    text_append(out, source, (size_t)((is_wanted ? end : start) - source));
    source = end;
  }
  text_print(out, "%s", source);
}

static cw_kernel *build(const own_kernel *kernel) {
  text whole = {0};
  text_print(&whole, "%s", kernel->macros);
  print_arithmetic(kernel->dtype, &whole);
  for (int i = 0; i < 2 && kernel->sources[i]; i++) {
    print_source(kernel->sources[i], kernel->name, &whole);
  }
  cw_kernel *built = NULL;
  if (whole.failed) {
    fail_host_memory();
  } else {
    built = cw_kernel_new(kernel->device, kernel->name, text_string(&whole));
  }
  text_release(&whole);
  return built;
}

cw_status own_kernel_launch(const own_kernel *kernel, const cw_range *range, int count,
                            const cw_argument *arguments) {
  cw_kernel *built = find(kernel);
  if (built) return cw_kernel_launch(built, range, count, arguments);
  built = build(kernel);
  if (!built) return cw_last_status();
  bool is_kept = keep(kernel, built);
  cw_status status = cw_kernel_launch(built, range, count, arguments);
  if (!is_kept) cw_kernel_release(built);
  return status;
}

cw_cell *cell_holding(cw_value *x) {
  if (!x) return NULL;
  cw_layout whole = cw_layout_packed(cw_value_rank(x), cw_value_shape(x));
  cw_cell *cell = cw_cell_new(on(x), (size_t)cw_value_count(x) * cw_dtype_size(dtype_of(x)));
  if (cell && cw_cell_write(cell, &whole, x) == CW_OK) return cell;
  cw_cell_release(cell);
  return NULL;
}

cw_value *own_kernel_result(const own_kernel *kernel, int64_t items, cw_argument result,
                            int64_t length, cw_value *const inputs[2], cw_argument sizes) {
  enum { GROUP = 256 };
  result.cell = cw_cell_new(kernel->device, (size_t)length * cw_dtype_size(result.dtype));
  cw_argument all[4] = {result};
  int count = 1;
  for (; count < 3 && inputs[count - 1] && all[count - 1].cell; count++)
    all[count] =
        (cw_argument){.kind = CW_ARGUMENT_READ, kernel->dtype, cell_holding(inputs[count - 1])};
  all[count] = sizes;
  const cw_range range = {{(size_t)divide_up(items, GROUP), 1, 1}, {GROUP, 1, 1}};
  const cw_layout whole = cw_layout_packed(1, &length);
  bool has_run = all[count - 1].cell && own_kernel_launch(kernel, &range, count + 1, all) == CW_OK;
  cw_value *value = has_run ? cw_cell_read(result.cell, result.dtype, &whole) : NULL;
  for (int i = 0; i < count; i++) cw_cell_release(all[i].cell);
  return value;
}

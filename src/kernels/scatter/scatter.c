/* Plans a scatter whose row numbers are already sorted, so that it needs no atomics. */
#include "embedded.h"
#include "kernels/families.h"
#include "kernels/items/items.h"

static const char *const operations[CW_SCATTER_MODE_COUNT] = {
    [CW_SCATTER_REPLACE] = "IS_REPLACE",  [CW_SCATTER_ADD] = "IS_SUM",
    [CW_SCATTER_MULTIPLY] = "IS_PRODUCT", [CW_SCATTER_MAX] = "IS_MAX",
    [CW_SCATTER_MIN] = "IS_MIN",
};

cw_status scatter_plan(job *work, const scatter_shape *shape) {
  kernel *k = kernel_new(work, "scatter");
  coordinates list = {.count = 1, .sizes = {shape->count}};
  coordinates updates = {.count = 2, .sizes = {shape->count, shape->width}};
  kernel_load(k, "load_row", 1, list, 1);
  kernel_load(k, "load_source", 2, list, 1);
  int width = kernel_load(k, "load_update", 3, updates, items_widest(work));
  kernel_define(k, "WIDTH", width);
  kernel_define(k, operations[shape->mode], 1);
  kernel_index(k, "ROWS", shape->rows);
  kernel_number(k, "COUNT", shape->count);
  kernel_divisor(k, "VECTORS", shape->width / width);
  kernel_buffer(k, "RESULT", "scalar", job_result_buffer(work));
  kernel_include(k, source_combine);
  double elements = (double)shape->count * (double)shape->width;
  return items_launch(work, k, source_scatter, shape->count * (shape->width / width), elements,
                      2 * elements * (double)cw_dtype_size(job_dtype(work)));
}

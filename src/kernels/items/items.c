/* Shares independent items among work-items, and sizes the CPU shape to its device. */
#include "kernels/items/items.h"

#include "driver/driver.h"
#include "embedded.h"
#include "support/numbers.h"

enum {
  GPU_GROUP = 128,
  RANGES_PER_WORKER = 32,
  MOST_GROUPS = 65534, /* PoCL compiles a kernel a second time for a larger grid */
  SMALL_PRIVATE_BYTES = 8 << 10,
};

bool items_have_stacks(const cw_device *device) {
  return cw_device_describe(device)->kind == CW_CPU && driver_native_vector_width(device) >= 4;
}

int items_workers(const job *work) {
  return (int)larger(1, cw_device_describe(job_device(work))->compute_units);
}

int items_lanes(const job *work) {
  int floats = profile_number(job_profile(work), "cpu_vector_floats", 0);
  if (floats <= 0) floats = driver_native_vector_width(job_device(work));
  int64_t lanes = floats * (int64_t)sizeof(float) / (int64_t)cw_dtype_size(job_dtype(work));
  return lanes >= 16 ? 16 : lanes >= 8 ? 8 : 4;
}

int items_widest(const job *work) {
  return profile_is_cpu(job_profile(work)) ? items_lanes(work) : 4;
}

int items_private_scalars(const job *work) {
  int64_t bytes = SMALL_PRIVATE_BYTES;
  if (items_have_stacks(job_device(work)))
    bytes = larger(bytes, 1024LL * profile_number(job_profile(work), "cpu_private_kib", 256));
  return (int)(bytes / (int64_t)cw_dtype_size(job_dtype(work)));
}

cw_status items_launch(const job *work, kernel *k, const char *source, int64_t count, double flops,
                       double bytes) {
  launch_shape shape = {.groups = {divide_up(count, GPU_GROUP)},
                        .local = {GPU_GROUP},
                        .flops = flops,
                        .bytes = bytes};
  kernel_number(k, "ITEM_COUNT", count);
  if (profile_is_cpu(job_profile(work))) {
    int64_t spacing = larger(1, profile_number(job_profile(work), "cpu_group_spacing", 1));
    int64_t ranges =
        smaller((int64_t)RANGES_PER_WORKER * items_workers(work), divide_up(MOST_GROUPS, spacing));
    int64_t range = divide_up(count, ranges);
    kernel_define(k, "GROUP_SPACING", spacing);
    kernel_number(k, "ITEM_RANGE", range);
    shape.groups[0] = divide_up(count, range) * spacing;
    shape.local[0] = 1;
  }
  kernel_include(k, source);
  kernel_include(k, source_items);
  return kernel_launch(k, &shape);
}

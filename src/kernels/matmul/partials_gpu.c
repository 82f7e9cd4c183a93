/* Scratch memory for partial sums, and the launch that adds them up. */
#include "kernels/matmul/partials_gpu.h"

#include "embedded.h"
#include "support/numbers.h"

enum {
  ITEMS = 256,
  FEWEST_LANES = 8,   /* neighbours still read whole cache lines */
  SPLITS_AN_ITEM = 8, /* fewer are not worth a work-item */
};

static int64_t element_count(const partials *sums) { return product(3, sums->result.sizes); }

int64_t partials_most_splits(const job *work, int64_t elements) {
  int64_t megabytes = smaller(profile_number(job_profile(work), "partials_megabytes", 32), 1024);
  return larger(1, megabytes * (1 << 20) / (int64_t)cw_dtype_size(job_dtype(work)) / elements);
}

double partials_bytes(const job *work, const partials *sums) {
  return (double)(sums->splits * element_count(sums)) * (double)cw_dtype_size(job_dtype(work));
}

partials partials_new(job *work, coordinates result, int width, int64_t splits) {
  partials sums = {.result = result, .width = width, .splits = splits};
  sums.buffer = job_scratch(work, (int64_t)partials_bytes(work, &sums));
  return sums;
}

void partials_declare(kernel *k, const partials *sums) {
  kernel_define(k, "RESULT_WIDTH", sums->width);
  kernel_buffer(k, "PARTIALS", "scalar", sums->buffer);
  kernel_divisor(k, "PARTIAL_ROWS", sums->result.sizes[1]);
  kernel_divisor(k, "PARTIAL_COLUMNS", sums->result.sizes[2]);
  kernel_number(k, "PARTIAL_VECTORS", element_count(sums) / sums->width);
  kernel_include(k, source_partials_gpu);
}

cw_status partials_add(job *work, const partials *sums) {
  int lanes = ITEMS;
  while (lanes > FEWEST_LANES && sums->splits > (int64_t)SPLITS_AN_ITEM * (ITEMS / lanes))
    lanes /= 2;
  kernel *k = kernel_new(work, "add_partials");
  kernel_store(k, "store_result", sums->result, sums->width);
  kernel_define(k, "ITEMS", ITEMS);
  kernel_divisor(k, "LANES", lanes);
  kernel_number(k, "PARTS", ITEMS / lanes);
  kernel_number(k, "SPLITS", sums->splits);
  partials_declare(k, sums);
  kernel_include(k, source_add_partials_gpu);
  return kernel_launch(
      k, &(launch_shape){.groups = {divide_up(element_count(sums) / sums->width, lanes)},
                         .local = {ITEMS},
                         .bytes = partials_bytes(work, sums)});
}

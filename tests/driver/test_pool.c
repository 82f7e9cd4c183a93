/* The pool hands out disjoint blocks, reuses and merges them, and keeps within its budget. */
#include <stdlib.h>

#include "processes.h"
#include "support/numbers.h"

#define MIB ((size_t)1 << 20)

static void release(driver_block *block) { driver_block_release(testing_device(), block); }

static cw_status try_block(size_t bytes) {
  driver_block *block = NULL;
  cw_status status = driver_block_new(testing_device(), bytes, BLOCK_LASTING, &block);
  if (status == CW_OK) release(block);
  return status;
}

static bool overlap(const driver_block *a, const driver_block *b) {
  return a && a != b && a->buffer == b->buffer && a->offset < b->offset + b->bytes &&
         b->offset < a->offset + a->bytes;
}

static void churn(void) {
  enum { SLOTS = 200 };
  driver_block *blocks[SLOTS] = {0};
  int64_t in_use = 0;
  uint64_t random = 1;
  for (int step = 0; step < 20000; step++) {
    random = hash_mix(random, 1);
    driver_block **slot = &blocks[random % SLOTS];
    if (*slot) in_use -= (int64_t)(*slot)->bytes;
    release(*slot);
    size_t bytes = 1 + (random >> 32) % ((size_t)2 << (random >> 16) % 24);
    *slot = block_new(bytes, BLOCK_LASTING);
    in_use += (int64_t)bytes;
    assert_int_equal((*slot)->offset % DRIVER_ALIGNMENT, 0);
    for (int i = 0; i < SLOTS; i++) assert_false(overlap(blocks[i], *slot));
    /* The driver refuses a copy that is outside the buffer. */
    if (step % 50 == 0) assert_ok(driver_upload(testing_device(), *slot, bytes - 1, "", 1));
  }
  assert_int_equal(cw_counter("bytes_in_use"), in_use);
  assert_true(cw_counter("bytes_reserved") < 2 * cw_counter("peak_bytes") + 64 * (int64_t)MIB);
  for (int i = 0; i < SLOTS; i++) release(blocks[i]);
  /* Only if every chunk merged back into one piece can all of the budget be had. */
  assert_ok(try_block(512 * MIB));
}

static void random_use_never_overlaps_and_merges_back(void **state) {
  (void)state;
  environment_set("CLEARWING_MEMORY_LIMIT", "512M");
  in_process(churn);
}

static void fit_best(void) {
  const size_t sizes[] = {8192, 256, 4096, 256, 1024, 1024, 256};
  driver_block *blocks[COUNT_OF(sizes)];
  for (int i = 0; i < COUNT_OF(sizes); i++) blocks[i] = block_new(sizes[i], BLOCK_LASTING);
  size_t tightest = blocks[2]->offset;
  size_t merged = blocks[4]->offset;
  release(blocks[2]);
  release(blocks[0]);
  release(blocks[5]);
  release(blocks[4]);
  blocks[0] = block_new(4000, BLOCK_LASTING);
  blocks[2] = block_new(2048, BLOCK_LASTING);
  blocks[4] = block_new(256, BLOCK_WORKSPACE);
  blocks[5] = block_new(MIB, BLOCK_LASTING);
  assert_int_equal(blocks[0]->offset, tightest);
  assert_int_equal(blocks[2]->offset, merged);
  assert_ptr_not_equal(blocks[4]->buffer, blocks[0]->buffer);
  assert_ptr_not_equal(blocks[5]->buffer, blocks[0]->buffer);
  for (int i = 0; i < COUNT_OF(sizes); i++) release(blocks[i]);
}

static void the_tightest_gap_is_used_and_classes_stay_apart(void **state) {
  (void)state;
  in_process(fit_best);
}

static void grow(void) {
  for (size_t size = 10; size < 200; size++) {
    release(block_new(size * MIB, BLOCK_WORKSPACE));
    assert_in_range(cw_counter("bytes_reserved"), size * MIB, (2 * size + 64) * MIB);
  }
  int64_t reserved = cw_counter("bytes_reserved");
  for (size_t size = 199; size > 10; size--) release(block_new(size * MIB, BLOCK_WORKSPACE));
  assert_int_equal(cw_counter("bytes_reserved"), reserved);
  assert_ok(cw_release_idle_memory(testing_device()));
  assert_int_equal(cw_counter("bytes_reserved"), 0);
}

static void idle_memory_is_reused_and_bounded(void **state) {
  (void)state;
  use_drivers(NULL);
  in_process(grow);
}

static void exhaust_budget(void) {
  release(block_new(60 * MIB, BLOCK_WORKSPACE));
  driver_block *blocks[64];
  for (int i = 0; i < 64; i++) blocks[i] = block_new(MIB, BLOCK_LASTING);
  assert_fails(try_block(3 * MIB), CW_ERROR_MEMORY, "3 MiB more is needed, with 64 MiB in use");
  assert_fails(try_block(1), CW_ERROR_MEMORY,
               "limit of 64 MiB; use smaller batches, or raise CLEARWING_MEMORY_LIMIT");
  release(blocks[5]);
  check_affine(3); /* in a gap of another class */
  for (int i = 0; i < 64; i++) release(i == 5 ? NULL : blocks[i]);
  uint64_t largest = cw_device_describe(testing_device())->largest_buffer_bytes;
  assert_fails(try_block(largest + 4), CW_ERROR_MEMORY, "limit for one buffer");
  assert_fails(try_block(SIZE_MAX), CW_ERROR_MEMORY, "limit for one buffer");
  assert_ok(try_block(64 * MIB));
}

static void running_out_names_the_sizes_and_does_no_harm(void **state) {
  (void)state;
  environment_set("CLEARWING_MEMORY_LIMIT", "64M");
  in_process(exhaust_budget);
}

static void exhaust_driver(void) {
  assert_ok(try_block(20 * MIB));
  assert_ok(try_block(30 * MIB)); /* only once the idle 20 are given back */
  assert_fails(try_block(50 * MIB), CW_ERROR_MEMORY, "its driver refused 50 MiB");
  check_affine(3);
}

static void a_lazy_drivers_refusal_comes_at_once(void **state) {
  (void)state;
  use_drivers("nvidia free-mib=40");
  in_process(exhaust_driver);
  use_drivers(NULL);
}

static void allocate_exactly(void) {
  driver_block *first = block_new(5, BLOCK_LASTING);
  driver_block *second = block_new(1001, BLOCK_WORKSPACE);
  assert_int_equal(cw_counter("bytes_reserved"), 1006);
  release(first);
  release(second);
  /* A new buffer often has an old one's handle, which must not pass for an argument already set. */
  for (int i = 0; i < 20; i++) check_affine(3);
  assert_int_equal(cw_counter("bytes_reserved"), 0);
}

static void with_the_pool_off_each_block_is_its_own_buffer(void **state) {
  (void)state;
  environment_set("CLEARWING_POOL", "0");
  in_process(allocate_exactly);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      isolated_test(random_use_never_overlaps_and_merges_back),
      isolated_test(the_tightest_gap_is_used_and_classes_stay_apart),
      isolated_test(running_out_names_the_sizes_and_does_no_harm),
      isolated_test(with_the_pool_off_each_block_is_its_own_buffer),
      isolated_test(idle_memory_is_reused_and_bounded),
      isolated_test(a_lazy_drivers_refusal_comes_at_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Launches and copies keep their order, and reach the device in bounded batches. */
#include <stdlib.h>
#include <string.h>

#include "driver/device.h"
#include "kernels.h"

static uint32_t read_word(const driver_block *block, size_t index) {
  uint32_t word = 0;
  assert_ok(driver_download(testing_device(), block, index * sizeof word, &word, sizeof word));
  return word;
}

static driver_block *zero_word(void) {
  const uint32_t zero = 0;
  driver_block *block = block_new(sizeof zero, BLOCK_LASTING);
  assert_ok(driver_upload(testing_device(), block, 0, &zero, sizeof zero));
  return block;
}

/* Returns the number of submissions that `count` launches made with no flush asked for. */
static int64_t run_chain(int count, double flops) {
  driver_program *program = affine_program(3);
  driver_block *block = zero_word();
  uint32_t expected = 0;
  int64_t before = cw_counter("submissions");
  for (int i = 0; i < count; i++) {
    assert_ok(affine_launch(program, block, (uint32_t)i / 2, flops));
    expected = expected * 3 + (uint32_t)i / 2;
  }
  int64_t submissions = cw_counter("submissions") - before;
  assert_int_equal(read_word(block, 0), expected);
  driver_block_release(testing_device(), block);
  driver_program_release(program);
  return submissions;
}

static void light_launches_share_submissions(void **state) {
  (void)state;
  int64_t before = cw_counter("launches");
  assert_in_range(run_chain(6400, 1), 99, 102);
  assert_int_equal(cw_counter("launches") - before, 6400);
}

static void heavy_launches_go_one_at_a_time(void **state) {
  (void)state;
  testing_device()->has_watchdog = false; /* or the first would be timed, and found to be light */
  assert_in_range(run_chain(50, 1e14), 50, 51);
}

static void an_upload_is_done_with_its_data_and_keeps_its_place(void **state) {
  (void)state;
  driver_program *program = affine_program(3);
  driver_block *block = zero_word();
  uint32_t word = 10;
  assert_ok(affine_launch(program, block, 1, 0));
  int64_t before = cw_counter("submissions");
  assert_ok(driver_upload(testing_device(), block, 0, &word, sizeof word));
  assert_int_equal(cw_counter("submissions"), before);
  word = 0;
  assert_ok(affine_launch(program, block, 2, 0));
  assert_int_equal(read_word(block, 0), 32);
  driver_block_release(testing_device(), block);
  driver_program_release(program);
}

static void uploads_larger_than_the_staging_area_arrive_whole(void **state) {
  (void)state;
  const size_t count = (35 << 20) + 3;
  const size_t bytes = count * sizeof(uint32_t);
  uint32_t *data = malloc(bytes);
  assert_non_null(data);
  for (size_t i = 0; i < count; i++) data[i] = (uint32_t)i * 2654435761U;
  driver_block *block = block_new(bytes + 12, BLOCK_LASTING);
  driver_block *pending = zero_word(); /* a busy queue makes the upload use staging */
  int64_t before = cw_counter("bytes_to_device");
  assert_ok(driver_upload(testing_device(), block, 12, data, bytes));
  assert_int_equal(cw_counter("bytes_to_device") - before, bytes);
  memset(data, 0, bytes);
  assert_ok(driver_download(testing_device(), block, 12, data, bytes));
  size_t wrong = 0;
  for (size_t i = 0; i < count; i++) wrong += data[i] != (uint32_t)i * 2654435761U;
  assert_int_equal(wrong, 0);
  driver_block_release(testing_device(), pending);
  driver_block_release(testing_device(), block);
  free(data);
}

static void bad_requests_are_refused_and_do_no_harm(void **state) {
  (void)state;
  driver_block *block = zero_word();
  uint32_t words[260] = {0};
  assert_fails(driver_upload(testing_device(), block, 1, words, 4), CW_ERROR_ARGUMENT, "overruns");
  assert_fails(driver_download(testing_device(), block, 0, words, 8), CW_ERROR_ARGUMENT,
               "overruns");
  driver_launch launch = {.program = affine_program(3),
                          .buffers = &block->buffer,
                          .words = words,
                          .buffer_count = 1,
                          .word_count = 260,
                          .global = {2, 1, 1},
                          .local = {2, 1, 1}};
  assert_fails(driver_enqueue(testing_device(), &launch), CW_ERROR_UNSUPPORTED, "1024 bytes");
  launch.word_count = 8;
  assert_fails(driver_enqueue(testing_device(), &launch), CW_ERROR_DRIVER, "kernel 'affine'");
  driver_program_release(launch.program);
  driver_block_release(testing_device(), block);
  check_affine(3);
}

enum { THREADS = 8, ROUNDS = 100 };

static bool compute_own_values(int thread) {
  uint32_t own = 1000 * (uint32_t)thread;
  cw_device *device = cw_device_get(0);
  bool is_right = true;
  for (uint32_t round = 0; round < ROUNDS && is_right; round++) {
    uint32_t factor = 3 + round % 2;
    uint32_t words[64] = {[63] = round};
    driver_program *program = affine_program(factor);
    driver_block *block = NULL;
    is_right = driver_block_new(device, sizeof words, BLOCK_LASTING, &block) == CW_OK &&
               driver_upload(device, block, 0, words, sizeof words) == CW_OK &&
               affine_launch(program, block, own, 0) == CW_OK &&
               driver_download(device, block, 0, words, sizeof words) == CW_OK && words[0] == own &&
               words[63] == round * factor + own;
    driver_block_release(device, block);
    driver_program_release(program);
  }
  return is_right;
}

static void threads_share_programs_the_pool_and_the_queue(void **state) {
  (void)state;
  assert_int_equal(failures_on_threads(THREADS, compute_own_values), 0);
  assert_int_equal(cw_counter("bytes_in_use"), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(light_launches_share_submissions),
      cmocka_unit_test(heavy_launches_go_one_at_a_time),
      cmocka_unit_test(an_upload_is_done_with_its_data_and_keeps_its_place),
      cmocka_unit_test(uploads_larger_than_the_staging_area_arrive_whole),
      cmocka_unit_test(bad_requests_are_refused_and_do_no_harm),
      cmocka_unit_test(threads_share_programs_the_pool_and_the_queue),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Forks, exits and failures on the device end in an error or in success, never a hang or a crash.
 */
#include <stdio.h>
#include <stdlib.h>

#include "processes.h"

static driver_block *block;
static driver_program *program;

static void leave_work_in_flight(void) {
  block = block_new(4 << 20, BLOCK_LASTING);
  program = affine_program(3);
  check_affine(3);
  /* So large a grid makes PoCL compile again, on its own thread. */
  for (int i = 0; i < 20; i++) assert_ok(affine_launch(program, block, 1, 0));
  assert_ok(driver_submit(testing_device()));
  assert_ok(affine_launch(program, block, 1, 0));
  thread_sleep(30000000);
}

static void exit_with_work_in_flight_is_clean(void **state) {
  (void)state;
  environment_set("POCL_CACHE_DIR", "pocl");
  for (int run = 0; run < 4; run++) {
    in_process(leave_work_in_flight);
    /* From the second run on, PoCL's compiler first wakes while the process is leaving. */
    assert_true(remove_all("pocl"));
  }
  environment_set("POCL_CACHE_DIR", NULL);
}

static cw_device *parents_device;

static void is_refused(void) {
  uint32_t word = 0;
  assert_null(cw_device_get(0));
  assert_fails(driver_download(parents_device, block, 0, &word, 4), CW_ERROR_DRIVER, "forked");
  assert_fails(driver_upload(parents_device, block, 0, &word, 4), CW_ERROR_DRIVER, "'spawn'");
  assert_fails(driver_finish(parents_device), CW_ERROR_DRIVER, "forked");
  driver_block_release(parents_device, block);
  driver_program_release(program);
}

static void computes(void) { check_affine(3); }

static void fork_twice(void) {
  assert_true(cw_discovered_count() > 0);
  in_process(computes); /* discovery alone loads no driver */
  leave_work_in_flight();
  parents_device = testing_device();
  in_process(is_refused);
  computes();
}

static void a_forked_child_gets_an_error_and_its_parent_goes_on(void **state) {
  (void)state;
  if (!processes_are_forked) skip();
  in_process(fork_twice);
}

static void lose_device(void) {
  uint32_t word = 0;
  block = block_new(sizeof word, BLOCK_LASTING);
  program = affine_program(3);
  check_affine(3);
  test_driver()->failing_command = test_driver()->commands + 1;
  assert_ok(affine_launch(program, block, 1, 0));
  assert_fails(driver_download(testing_device(), block, 0, &word, 4), CW_ERROR_DRIVER, "is lost");
  assert_fails(driver_download(testing_device(), block, 0, &word, 4), CW_ERROR_DRIVER, "is lost");
  assert_fails(affine_launch(program, block, 1, 0), CW_ERROR_DRIVER, "CL_OUT_OF_RESOURCES");
}

static void a_failure_that_only_an_event_shows_is_never_a_wrong_number(void **state) {
  (void)state;
  use_drivers("");
  in_process(lose_device);
  use_drivers("nvidia");
  environment_set("CLEARWING_CACHE_DIR", "another");
  in_process(lose_device);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      isolated_test(exit_with_work_in_flight_is_clean),
      isolated_test(a_forked_child_gets_an_error_and_its_parent_goes_on),
      isolated_test(a_failure_that_only_an_event_shows_is_never_a_wrong_number),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

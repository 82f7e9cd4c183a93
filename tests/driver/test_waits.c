/* A limit on waiting ends a wait for the device or the compiler, and loses nothing. */
#include <stdlib.h>

#include "driver/device.h"
#include "processes.h"
#include "support/native_calls.h"
#include "workloads.h"

/* The device stands still until the event is set. */
static cl_event stop_device(void) {
  cl_event gate = OPENCL(clCreateUserEvent)(testing_device()->context, NULL);
  assert_ok(cw_opencl_resume(testing_device(), gate));
  return gate;
}

static void start_device(cl_event gate) {
  OPENCL(clSetUserEventStatus)(gate, CL_COMPLETE);
  OPENCL(clReleaseEvent)(gate);
}

/* Starts the device after a few timeouts. Says whether launches were ever left for later. */
static bool run_impatiently(memory *m, statement *next) {
  cl_event gate = stop_device();
  bool was_behind = false;
  cw_status status = CW_ERROR_TIMEOUT;
  for (int tries = 0; status == CW_ERROR_TIMEOUT; tries++) {
    cw_limit_waits(1e-3);
    status = run_statement(m, next);
    was_behind |= m->device->is_behind;
    if (gate && (tries == 3 || status != CW_ERROR_TIMEOUT)) {
      start_device(gate);
      gate = NULL;
    }
  }
  cw_limit_waits(0);
  assert_ok(status);
  return was_behind;
}

static void compare_with_patient_run(const workload *work) {
  memory patient;
  memory hurried;
  int done = 0;
  testing_device()->seconds_per_flop = 1; /* so that three launches fill the queue */
  assert_ok(memory_fill(&patient, work));
  assert_ok(run_workload(&patient, work, &done));
  assert_ok(memory_fill(&hurried, work));
  bool was_behind = false;
  for (int i = 0; i < work->count; i++) {
    testing_device()->seconds_per_flop = i + 1 < work->count && work->has_variables ? 1e-12 : 1;
    was_behind |= run_impatiently(&hurried, work->statements[i]);
  }
  assert_true(was_behind);
  for (int cell = 0; cell < CELLS; cell++) {
    float numbers[2][CELL_FLOATS];
    assert_ok(memory_read(&patient, cell, numbers[0]));
    assert_ok(memory_read(&hurried, cell, numbers[1]));
    assert_memory_equal(numbers[0], numbers[1], sizeof numbers[0]);
  }
  memory_release(&patient);
  memory_release(&hurried);
}

static void compare_both(void) {
  compare_with_patient_run(&training_step);
  compare_with_patient_run(&array_program);
}

static void interrupted_work_gives_the_same_numbers(void **state) {
  (void)state;
  use_drivers(NULL);
  in_process(compare_both);
}

static cw_status build_briefly(const char *source) {
  cw_limit_waits(1e-4);
  cw_kernel *kernel = cw_kernel_new(testing_device(), "k", source);
  cw_kernel_release(kernel);
  return kernel ? CW_OK : cw_last_status();
}

static void build_impatiently(void) {
  static const char *const sources[] = {"kernel void k(global int *x) { *x = 1; }",
                                        "kernel void k(global int *x) { *x = unknown; }",
                                        "kernel void k(global int *x) { *x = 3; }"};
  for (int i = 0; i < 2; i++) {
    cw_status status = build_briefly(sources[i]);
    assert_fails(status, CW_ERROR_TIMEOUT, "call again");
    while (status == CW_ERROR_TIMEOUT) status = build_briefly(sources[i]);
    assert_fails(status, i ? CW_ERROR_BUILD : CW_OK, i ? "unknown" : "");
  }
  assert_int_equal(cw_counter("compiles"), 1);
  for (int i = 0; i < 20; i++) build_briefly(sources[2]); /* and exits while it compiles */
}

static void a_build_goes_on_between_calls(void **state) {
  (void)state;
  use_drivers(NULL);
  in_process(build_impatiently);
}

static void *launch_for_ever(void *program) {
  driver_block *block = block_new(1 << 16, BLOCK_LASTING);
  while (affine_launch(program, block, 1, 0) == CW_OK) {
  }
  return NULL;
}

static void leave_a_thread_launching(void) {
  thread_handle thread;
  check_affine(3);
  assert_true(thread_start(&thread, launch_for_ever, affine_program(3), 0));
  thread_detach(thread);
  while (cw_counter("launches") < 200) thread_sleep(1000000);
}

static void exit_is_clean_while_another_thread_launches(void **state) {
  (void)state;
  use_drivers(NULL);
  for (int run = 0; run < 5; run++) in_process(leave_a_thread_launching);
}

int main(void) {
  const struct CMUnitTest tests[] = {isolated_test(interrupted_work_gives_the_same_numbers),
                                     isolated_test(a_build_goes_on_between_calls),
                                     isolated_test(exit_is_clean_while_another_thread_launches)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The test driver has the habits that it claims, so that tests under it mean something. */
#include <unistd.h>

#include "driver/device.h"
#include "processes.h"

static int state_of(cl_event event) {
  int state = 0;
  testing_device()->opencl.cl.GetEventInfo(event, OCL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                           &state, NULL);
  return state;
}

static void act_as_polaris(void) {
  cw_device *device = testing_device();
  const opencl_functions *cl = &device->opencl.cl;
  assert_false(cw_device_describe(device)->has_float64);
  assert_int_equal(cw_device_describe(device)->largest_buffer_bytes, 64 << 20);
  assert_int_equal(opencl_number(&device->opencl, OCL_DEVICE_MAX_WORK_GROUP_SIZE), 256);
  assert_null(cw_kernel_new(device, "k", "kernel void k(global double *x) { *x = 1; }"));

  cl_command_queue handle = NULL;
  cl_event events[3];
  assert_ok(opencl_queue_new(&device->opencl, device->context, &handle));
  test_driver()->failing_command = test_driver()->commands + 2;
  for (int i = 0; i < 3; i++) cl->EnqueueMarkerWithWaitList(handle, 0, NULL, &events[i]);
  usleep(50000);
  assert_true(state_of(events[0]) > OCL_COMPLETE);
  assert_int_equal(cl->Finish(handle), OCL_SUCCESS);
  assert_int_equal(state_of(events[0]), OCL_COMPLETE);
  assert_true(state_of(events[1]) < 0 && state_of(events[2]) < 0);
}

static void polaris_waits_for_a_flush_and_hides_errors(void **state) {
  (void)state;
  use_drivers("polaris buffer-mib=64");
  in_process(act_as_polaris);
}

static void act_as_nvidia(void) {
  cw_device *device = testing_device();
  int code = OCL_SUCCESS;
  cl_mem buffer =
      device->opencl.cl.CreateBuffer(device->context, OCL_MEM_READ_WRITE, 9 << 20, NULL, &code);
  assert_int_equal(code, OCL_SUCCESS);
  assert_fails(driver_fill(device, &(driver_block){buffer, 0, 4}, "", 1), CW_ERROR_MEMORY,
               "CL_MEM_OBJECT_ALLOCATION_FAILURE");
}

static void nvidia_refuses_memory_only_at_its_first_use(void **state) {
  (void)state;
  use_drivers("nvidia free-mib=8");
  in_process(act_as_nvidia);
}

int main(void) {
  const struct CMUnitTest tests[] = {isolated_test(polaris_waits_for_a_flush_and_hides_errors),
                                     isolated_test(nvidia_refuses_memory_only_at_its_first_use)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

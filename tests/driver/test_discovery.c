/* Drivers are found, tested, ranked and chosen, and a broken one is only skipped. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "processes.h"
#include "support/numbers.h"

static const char *expected;

static cw_status open_devices(void) { return cw_device_count() > 0 ? CW_OK : cw_last_status(); }

static void finds_no_device(void) {
  assert_fails(open_devices(), CW_ERROR_NO_DEVICE, expected);
  assert_null(cw_device_get(0));
}

static void chooses_the_expected_platform(void) {
  assert_non_null(strstr(cw_device_describe(testing_device())->platform, expected));
  assert_int_equal(cw_device_count(), 1);
}

static void expect(void (*body)(void), const char *words) {
  expected = words;
  in_process(body);
}

static void no_driver_is_an_error_with_the_remedy(void **state) {
  (void)state;
  use_drivers(NULL);
  environment_set("OCL_ICD_VENDORS", ".");
  expect(finds_no_device, "pocl-opencl-icd");
  write_file("gone.icd", "libgone.so\n");
  write_file("maths.icd", "libm.so.6\n");
  write_file("empty.icd", "");
  expect(finds_no_device, "libgone.so: the driver cannot be loaded");
  expect(finds_no_device, "libm.so.6: the library is not an OpenCL driver");
}

static void lists_one_usable_device(void) {
  signal(SIGCHLD, SIG_IGN); /* as some servers have it */
  assert_int_equal(cw_discovered_count(), 1);
  assert_null(cw_discovered_info(0)->problem);
  assert_null(cw_discovered_info(1));
}

static void vendors_may_be_a_folder_a_file_or_a_list(void **state) {
  (void)state;
  use_drivers(NULL);
  mkdir("vendors", S_IRWXU);
  write_file("vendors/pocl.icd", " libpocl.so.2 \r\n");
  write_file("vendors/notes.txt", "libm.so.6\n");
  environment_set("OCL_ICD_VENDORS", "vendors");
  in_process(lists_one_usable_device);
  environment_set("OCL_ICD_VENDORS", "vendors/pocl.icd");
  in_process(lists_one_usable_device);
  environment_set("OCL_ICD_VENDORS", ".");
  environment_set("OCL_ICD_FILENAMES", ":libpocl.so.2:libpocl.so.2");
  in_process(lists_one_usable_device);
}

static void uses_both_in_the_order_given(void) {
  assert_int_equal(cw_device_count(), 2);
  assert_int_equal(cw_device_describe(cw_device_get(0))->kind, CW_CPU);
  assert_int_equal(cw_device_describe(cw_device_get(1))->kind, CW_DISCRETE_GPU);
  assert_int_equal(driver_device_index(cw_device_get(1)), 1);
  assert_int_equal(driver_memory_budget(cw_device_get(1)), (2048 - 256) << 20);
  assert_null(cw_device_get(2));
}

static void the_gpu_is_chosen_unless_another_is_named(void **state) {
  (void)state;
  const char *const cases[][2] = {{"", "Mock"},        {" GPU ", "Mock"}, {"rx 580", "Mock"},
                                  {"580", "Mock"},     {"1", "Portable"}, {"Cpu,", "Portable"},
                                  {"PoCL", "Portable"}};
  use_drivers("");
  for (int i = 0; i < COUNT_OF(cases); i++) {
    environment_set("CLEARWING_DEVICE", cases[i][0]);
    expect(chooses_the_expected_platform, cases[i][1]);
  }
  environment_set("CLEARWING_DEVICE", "cpu, 0");
  in_process(uses_both_in_the_order_given);
  environment_set("CLEARWING_DEVICE", "voodoo");
  expect(finds_no_device, "'voodoo', which matches no usable device");
  expect(finds_no_device, "0: Mock RX 580 (Mock)");
  environment_set("CLEARWING_DEVICE", "gpu,gpu");
  expect(finds_no_device, "no further usable device");
}

static void skips_the_mock_for_the_expected_reason(void) {
  assert_int_equal(cw_device_describe(testing_device())->kind, CW_CPU);
  assert_non_null(strstr(cw_discovered_info(1)->problem, expected));
}

static void a_broken_driver_is_skipped(void **state) {
  (void)state;
  const char *const cases[][3] = {{"crash-listing", "crashed while listing", "first"},
                                  {"crash-building", "crashed while running", "second"},
                                  {"clover", "too old: it has OpenCL C 1.1, and", "old"},
                                  {"wrong-answers", "wrong result", "third"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    use_drivers(cases[i][0]);
    environment_set("CLEARWING_CACHE_DIR", cases[i][2]);
    expect(skips_the_mock_for_the_expected_reason, cases[i][1]);
  }
  use_drivers("");
  expect(skips_the_mock_for_the_expected_reason, "wrong result"); /* the verdict is remembered */
  environment_set("RUSTICL_DEBUG", "changed");
  expect(chooses_the_expected_platform, "Mock"); /* until a driver's settings change */
  environment_set("RUSTICL_DEBUG", NULL);
}

static void uses_the_gpu_with_the_expected_override(void) {
  assert_int_equal(cw_device_describe(testing_device())->kind, CW_DISCRETE_GPU);
  const char *bits = getenv("OverrideGpuAddressSpace");
  assert_string_equal(bits ? bits : "none", expected);
}

static void use_mock_as_intels_runtime(const char *faults, const char *cache) {
  use_drivers(faults);
  const char *mock = getenv("OCL_ICD_FILENAMES");
  unlink("libigdrcl.so");
  assert_true(mock && symlink(mock, "libigdrcl.so") == 0);
  environment_set("OCL_ICD_FILENAMES", "./libigdrcl.so");
  environment_set("CLEARWING_CACHE_DIR", cache);
}

static void intels_addresses_are_widened_only_if_it_finds_no_gpu(void **state) {
  (void)state;
  use_drivers("odd-addresses");
  expect(skips_the_mock_for_the_expected_reason, "has no device");
  use_mock_as_intels_runtime("odd-addresses", "first");
  expect(uses_the_gpu_with_the_expected_override, "48");
  expect(uses_the_gpu_with_the_expected_override, "48"); /* from the remembered verdict */
  use_mock_as_intels_runtime("odd-addresses wrong-answers", "second");
  expect(skips_the_mock_for_the_expected_reason, "wrong result");
  use_mock_as_intels_runtime("", "third");
  expect(uses_the_gpu_with_the_expected_override, "none");
}

static void has_float64_as_expected(void) {
  assert_int_equal(cw_device_describe(testing_device())->kind, CW_DISCRETE_GPU);
  assert_string_equal(!cw_device_describe(testing_device())->has_float64 ? "none"
                      : getenv("IGC_EnableDPEmulation")                  ? "emulated"
                                                                         : "own",
                      expected);
}

static void intels_float64_is_emulated_only_if_it_has_none_and_that_works(void **state) {
  (void)state;
  use_mock_as_intels_runtime("emulable", "emulable");
  expect(has_float64_as_expected, "emulated");
  use_mock_as_intels_runtime("emulable crash-float64", "broken");
  expect(has_float64_as_expected, "none");
  use_mock_as_intels_runtime("", "native");
  expect(has_float64_as_expected, "own");
}

static void uses_the_gpu_without_float64(void) {
  assert_int_equal(cw_device_describe(testing_device())->kind, CW_DISCRETE_GPU);
  assert_false(cw_discovered_info(0)->has_float64);
  assert_true(cw_discovered_info(1)->has_float64);
}

static void broken_float64_costs_only_float64(void **state) {
  (void)state;
  use_drivers("crash-float64");
  in_process(uses_the_gpu_without_float64);
}

static void recovers_from_a_bad_setting(void) {
  environment_set("CLEARWING_MEMORY_LIMIT", "plenty");
  assert_fails(open_devices(), CW_ERROR_ARGUMENT, "CLEARWING_MEMORY_LIMIT is 'plenty'");
  environment_set("CLEARWING_MEMORY_LIMIT", "64m");
  assert_int_equal(driver_memory_budget(testing_device()), 64 << 20);
}

static void a_bad_setting_can_be_corrected(void **state) {
  (void)state;
  use_drivers(NULL);
  in_process(recovers_from_a_bad_setting);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      isolated_test(no_driver_is_an_error_with_the_remedy),
      isolated_test(vendors_may_be_a_folder_a_file_or_a_list),
      isolated_test(the_gpu_is_chosen_unless_another_is_named),
      isolated_test(a_broken_driver_is_skipped),
      isolated_test(intels_addresses_are_widened_only_if_it_finds_no_gpu),
      isolated_test(intels_float64_is_emulated_only_if_it_has_none_and_that_works),
      isolated_test(broken_float64_costs_only_float64),
      isolated_test(a_bad_setting_can_be_corrected),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Our declarations of OpenCL agree with the Khronos headers. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include "driver/opencl.h"
#include "support/testing.h"

static void constants_have_the_standard_values(void **state) {
  (void)state;
#define CHECK_CONSTANT(name, value) assert_int_equal(OCL_##name, CL_##name);
  OPENCL_CONSTANTS(CHECK_CONSTANT)
  OPENCL_ERRORS(CHECK_CONSTANT)
}

static void functions_have_the_standard_slots_and_types(void **state) {
  (void)state;
  const opencl_functions ours = {0};
#define CHECK_FUNCTION(slot, result, name, ...)                                                    \
  assert_int_equal((slot) * sizeof(void *), offsetof(cl_icd_dispatch, cl##name));                  \
  assert_true(__builtin_types_compatible_p(__typeof__(ours.name), __typeof__(&cl##name)));
  OPENCL_FUNCTIONS(CHECK_FUNCTION)
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(constants_have_the_standard_values),
      cmocka_unit_test(functions_have_the_standard_slots_and_types),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

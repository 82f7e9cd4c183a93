/* The builds of building.h. */
#include "building.h"

#include "kernels.h"

enum { PROGRAMS = 4 };

cw_status build_all(const char *extra_source) {
  driver_program *programs[PROGRAMS + 1];
  for (int i = 0; i < PROGRAMS; i++) programs[i] = affine_program(3 + (uint32_t)i);
  if (extra_source) {
    assert_ok(driver_program_new(testing_device(), "extra", extra_source, &programs[PROGRAMS]));
  } else {
    programs[PROGRAMS] = affine_program(3);
    assert_ptr_equal(programs[PROGRAMS], programs[0]);
  }
  cw_status status = driver_programs_build(programs, PROGRAMS + 1);
  for (int i = 0; i <= PROGRAMS; i++) driver_program_release(programs[i]);
  return status;
}

static void run_all(int compiles) {
  assert_ok(build_all(NULL));
  for (int i = 0; i < PROGRAMS; i++) check_affine(3 + (uint32_t)i);
  assert_int_equal(cw_counter("compiles"), compiles);
  assert_int_equal(cw_counter("programs_loaded"), PROGRAMS - compiles);
}

void compiles_all(void) { run_all(PROGRAMS); }
void compiles_nothing(void) { run_all(0); }

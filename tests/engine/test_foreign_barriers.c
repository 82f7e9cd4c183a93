/* The block sum is right through cw_kernel_new, whatever the preprocessor has to do first. */
#include <stdio.h>
#include <stdlib.h>

#include "driver/driver.h"
#include "engine/values.h"

enum { ITEMS = 256, SOURCE_BYTES = 2048 };

#define SYNC "barrier(CLK_LOCAL_MEM_FENCE);"
#define STEP "{ " SYNC " if (t % (2 * d) == 0) s[t] += s[t + d]; }"
#define SUM "for (int d = 1; d < get_local_size(0); d *= 2) " STEP
#define EACH "#define EACH(...) for (__VA_ARGS__)\n"
#define SUM_BY_EACH "EACH(int d = 1; d < get_local_size(0); d *= 2) " STEP

static cw_kernel *block_sum_new(const char *before, const char *statements) {
  char source[SOURCE_BYTES];
  snprintf(source, sizeof source,
           "%s\nkernel void k(global char *x, ulong at) {\n"
           "  local int s[256]; int t = get_local_id(0); s[t] = 1;\n  %s\n"
           "  if (t == 0) *(global float *)(x + at) = s[0];\n}\n",
           before, statements);
  return cw_kernel_new(testing_device(), "k", source);
}

static void assert_sums(const char *before, const char *statements) {
  cw_kernel *kernel = block_sum_new(before, statements);
  if (!kernel) fail_msg("%s", cw_last_error());
  cw_cell *cell = cw_cell_new(testing_device(), sizeof(float));
  const cw_argument sum = {CW_ARGUMENT_WRITTEN, CW_FLOAT32, cell, NULL, 0};
  assert_ok(cw_kernel_launch(kernel, &(cw_range){{1, 1, 1}, {ITEMS, 1, 1}}, 1, &sum));
  assert_numbers(cw_cell_read(cell, CW_FLOAT32, &(cw_layout){1, 0, {1}, {1}}), (double[]){ITEMS},
                 0);
  cw_cell_release(cell);
  cw_kernel_release(kernel);
}

static void macros_hide_no_barrier(void **state) {
  (void)state;
  assert_sums(EACH, SUM_BY_EACH);
  assert_sums("#define ADD return\n#undef ADD\n#define ADD " SUM, "ADD");
  assert_sums("void add_int(local int *s, int t) { " SUM " }\n#define ADD(T) add_##T",
              "ADD(int)(s, t);");
}

static void a_directive_may_split_a_statement(void **state) {
  (void)state;
  assert_sums("", "for (int d = 1; d < get_local_size(0);\n#ifndef NONE\nd *= 2\n#endif\n) " STEP);
}

static void conditions_see_the_drivers_own_macros(void **state) {
  (void)state;
  assert_sums("#if INT_MAX > 32767 && __OPENCL_C_VERSION__ == CL_VERSION_1_2\n"
              "#ifndef M_PI_F\n#error no pi\n#endif\n" EACH "#else\n#define EACH(...) if (0)\n"
              "#define d 1\n#endif",
              SUM_BY_EACH);
}

static void a_header_hides_no_barrier(void **state) {
  (void)state;
  const char *folder = scratch_folder_new();
  char path[PATH_BYTES + 32], line[sizeof path + 16];
  snprintf(path, sizeof path, "%s/header.h", folder);
  write_file(path, "void add(local int *s, int t) { " SUM " }\n");
  snprintf(line, sizeof line, "#include \"%s\"", path);
  assert_sums(line, "add(s, t);");
  remove_all(folder);
}

static void barriers_that_cannot_be_cured_are_refused(void **state) {
  (void)state;
  const char *before = "#if __has_builtin(__builtin_inff)\n#endif\n" EACH;
  if (!driver_has(testing_device(), TRAIT_MISPLACES_BARRIERS)) {
    assert_sums(EACH, SUM_BY_EACH);
    return;
  }
  assert_null(block_sum_new(before, SUM_BY_EACH));
  assert_fails(cw_last_status(), CW_ERROR_BUILD, "cannot preprocess");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(macros_hide_no_barrier),
      SCOPED_TEST(a_directive_may_split_a_statement),
      SCOPED_TEST(conditions_see_the_drivers_own_macros),
      SCOPED_TEST(a_header_hides_no_barrier),
      SCOPED_TEST(barriers_that_cannot_be_cured_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

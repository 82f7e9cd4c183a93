/* Runs what a profile's cost model might never choose on this device: each GPU tile alone, and the
 * CPU shape for narrower vectors and less private memory. A device reads its profile once, so each
 * variant runs in a process of its own. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/profile.h"
#include "kernels/references.h"
#include "support/settings.h"
#include "support/text.h"

enum { MOST_TILES = 32 };

static void test_products(void **state) {
  (void)state;
  check_matmul(CW_FLOAT32, &(matmul_case){2, 148, 140, 84, 0});
  check_matmul(CW_FLOAT32, &(matmul_case){2, 131, 133, 37, TRANSPOSE_A | TRANSPOSE_B});
}

static void test_convolutions(void **state) {
  (void)state;
  conv_case c = {2, 2, 40, 40, 1, {13, 12}, {3, 3}, {2, 1}, {1, 1}, {1, 1}, {1, 1}, 0};
  check_convolution(CW_FLOAT32, &c);
  c.groups = c.inputs;
  check_convolution(CW_FLOAT32, &c);
}

static void run_cpu_variant(void) {
  const struct CMUnitTest all[] = {cmocka_unit_test(test_products),
                                   cmocka_unit_test(test_convolutions)};
  assert_int_equal(cmocka_run_group_tests(all, NULL, NULL), 0);
}

static void run_gpu_variant(void) {
  const struct CMUnitTest products[] = {cmocka_unit_test(test_products)};
  assert_int_equal(cmocka_run_group_tests(products, NULL, NULL), 0);
}

static bool variant_fails(const profile *base, const char *name, const char *lines) {
  const char *folder = scratch_folder_new();
  text path = {0}, contents = {0};
  text_print(&path, "%s/variant.profile", folder);
  text_print(&contents, "version = 1\nbase = %s\n%s", profile_name(base), lines);
  write_file(text_string(&path), text_string(&contents));
  environment_set("CLEARWING_PROFILE", text_string(&path));
  text_release(&contents);
  text_release(&path);
  printf("Variant: %s\n", name);
  bool has_passed =
      body_has_passed(body_start(profile_is_cpu(base) ? run_cpu_variant : run_gpu_variant));
  remove_all(folder);
  return !has_passed;
}

static int cpu_failures(const profile *base) {
  return variant_fails(base, "AVX2", "cpu_vector_floats = 8\n") +
         variant_fails(base, "NEON, small stacks", "cpu_vector_floats = 4\ncpu_private_kib = 8\n");
}

static int gpu_failures(const profile *base) {
  int failures = 0, tried = 0;
  for (int kept = 1; kept <= MOST_TILES; kept++) {
    char key[32];
    snprintf(key, sizeof key, "tile_%d", kept);
    if (profile_number(base, key, 0) == 0) continue;
    text lines = {0};
    for (int tile = 1; tile <= MOST_TILES; tile++)
      if (tile != kept) text_print(&lines, "tile_%d = 0\n", tile);
    failures += variant_fails(base, key, text_string(&lines));
    text_release(&lines);
    tried++;
  }
  return tried ? failures : 1;
}

int main(void) {
  /* A named profile loads with no device, which the children must be the first to open. */
  profile *base = NULL;
  setting_default("CLEARWING_PROFILE", "cpu");
  if (profile_new(NULL, &base) != CW_OK) {
    fprintf(stderr, "%s\n", cw_last_error());
    return 1;
  }
  int failures = profile_is_cpu(base) ? cpu_failures(base) : gpu_failures(base);
  profile_release(base);
  return failures;
}

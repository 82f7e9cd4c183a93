/* Programs are shared, cached across processes, and rebuilt when their cache entry is damaged. */
#include <stdlib.h>
#include <string.h>

#include "building.h"
#include "driver/cache.h"
#include "processes.h"
#include "support/numbers.h"

/* Overwrites its middle, cuts off its last byte, or empties it. */
static void damage_entry(const char *name, void *way) {
  char path[PATH_BYTES];
  size_t bytes = 0;
  snprintf(path, sizeof path, "cache/v1/%s", name);
  char *entry = name[0] == '.' ? NULL : file_take_up(path, &bytes);
  if (!entry) return;
  if (*(int *)way == 0) memset(entry + bytes / 2, '!', 6);
  const size_t kept[] = {bytes, bytes - 1, 0};
  file_replace(path, &(file_part){entry, kept[*(int *)way]}, 1);
  free(entry);
}

static void a_second_process_compiles_only_what_was_damaged(void **state) {
  (void)state;
  in_process(compiles_all);
  in_process(compiles_nothing);
  for (int way = 0; way < 3; way++) {
    assert_true(folder_list("cache/v1", damage_entry, &way));
    in_process(compiles_all);
  }
  in_process(compiles_nothing);
}

static void an_unusable_or_shared_folder_means_no_cache(void **state) {
  (void)state;
  write_file("cache", "a file in the folder's place");
  in_process(compiles_all);
  environment_set("CLEARWING_CACHE_DIR", "Zoë's 模型/and more");
  in_process(compiles_all);
  in_process(compiles_nothing);
  assert_true(folder_open_to_all("Zoë's 模型/and more/v1"));
  in_process(compiles_all);
}

/* Each process writes one letter all over an entry that the others write and read too. */
static void write_and_read(char letter) {
  static char data[50000];
  memset(data, letter, sizeof data);
  assert_ok(cache_configure());
  for (int round = 0; round < 200; round++) {
    size_t bytes = 0;
    cache_write("shared", data, sizeof data);
    char *found = cache_read("shared", &bytes);
    assert_true(found && bytes == sizeof data && memcmp(found, found + 1, bytes - 1) == 0);
    free(found);
  }
}

static void write_a(void) { write_and_read('a'); }
static void write_b(void) { write_and_read('b'); }

static void processes_that_write_at_once_see_only_whole_entries(void **state) {
  (void)state;
  intptr_t other = body_start(write_a);
  in_process(write_b);
  assert_true(body_has_passed(other));
}

static void count_entry(const char *name, void *count) {
  *(int *)count += strncmp(name, "entry-", strlen("entry-")) == 0;
}

static void overfill_cache(void) {
  static const char data[10000];
  size_t bytes = 0;
  assert_ok(cache_configure());
  write_file("cache/v1/not ours", "");
  cache_write("in use", data, sizeof data);
  for (int i = 0; i < 40; i++) {
    char key[16];
    snprintf(key, sizeof key, "%d", i);
    thread_sleep(5000000); /* files' times are coarse */
    cache_write(key, data, sizeof data);
    free(cache_read("in use", &bytes));
  }
  int count = 0;
  folder_list("cache/v1", count_entry, &count);
  assert_in_range(count, 5, 10);
  assert_null(cache_read("0", &bytes));
  void *kept = cache_read("in use", &bytes);
  assert_non_null(kept);
  free(kept);
  assert_true(file_describe("cache/v1/not ours", &(file_facts){0}));
}

static void the_cache_drops_its_least_recently_used_entries(void **state) {
  (void)state;
  environment_set("CLEARWING_CACHE_LIMIT", "100K");
  in_process(overfill_cache);
}

static void make_many(void) {
  driver_program *held = affine_program(3);
  for (uint32_t factor = 4; factor < 3000; factor++) driver_program_release(affine_program(factor));
  assert_in_range(cw_counter("programs_in_memory"), 2, 1025);
  assert_ptr_equal(affine_program(3), held);
  check_affine(4);
}

static void programs_in_memory_are_bounded(void **state) {
  (void)state;
  in_process(make_many);
}

static void fail_to_build(void) {
  const char *misspelt = "kernel void extra(global int *x) { *x = misspelt; }";
  assert_fails(build_all(misspelt), CW_ERROR_BUILD, "misspelt");
  assert_fails(build_all(misspelt), CW_ERROR_BUILD, "could not build kernel 'extra'");
  assert_fails(build_all("kernel void other(global int *x) {}"), CW_ERROR_BUILD,
               "no kernel 'extra'");
  check_affine(3);
}

static void a_failed_build_quotes_the_compiler(void **state) {
  (void)state;
  in_process(fail_to_build);
}

static void a_binary_that_the_driver_refuses_is_rebuilt(void **state) {
  (void)state;
  use_drivers("");
  in_process(compiles_all);
  in_process(compiles_nothing);
  use_drivers("bad-binaries");
  in_process(compiles_all);
}

static void survive_compiler(void) {
  testing_device();
  environment_set("MOCK_FAULTS", "pocl crash-building");
  assert_fails(build_all(NULL), CW_ERROR_BUILD, "compiler crashed on kernel 'affine'");
  environment_set("MOCK_FAULTS", "pocl");
  compiles_all();
}

static void a_crash_in_a_compiling_child_is_an_error(void **state) {
  (void)state;
  if (machine_cores() == 1) skip(); /* one core compiles in no child */
  use_drivers("pocl");
  in_process(survive_compiler);
}

int main(int count, char **arguments) {
  if (count > 1) cmocka_set_test_filter(arguments[1]);
  const struct CMUnitTest tests[] = {
      isolated_test(a_second_process_compiles_only_what_was_damaged),
      isolated_test(an_unusable_or_shared_folder_means_no_cache),
      isolated_test(processes_that_write_at_once_see_only_whole_entries),
      isolated_test(the_cache_drops_its_least_recently_used_entries),
      isolated_test(programs_in_memory_are_bounded),
      isolated_test(a_failed_build_quotes_the_compiler),
      isolated_test(a_binary_that_the_driver_refuses_is_rebuilt),
      isolated_test(a_crash_in_a_compiling_child_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A full disk or a read-only home costs only the cache. */
#include <glob.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "building.h"
#include "driver/cache.h"
#include "processes.h"

static void fill_disk(void) {
  testing_device();
  assert_ok(build_all(NULL)); /* PoCL needs room for files of its own */
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
  static const char data[1000];
  size_t bytes = 0;
  cache_write("cut short", data, sizeof data);
  assert_null(cache_read("cut short", &bytes));
  glob_t halves;
  assert_int_equal(glob("cache/v1/entry-*.*", 0, NULL, &halves), GLOB_NOMATCH);
}

static void a_full_disk_leaves_no_entry_behind(void **state) {
  (void)state;
  in_process(fill_disk);
  in_process(compiles_nothing);
}

static void run_without_writing(void) {
  /* Root could write anywhere. */
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  assert_int_equal(syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){0}), 0);
  compiles_nothing();
  check_affine(99);
  assert_int_equal(cw_counter("compiles"), 1);
}

/* PoCL keeps a cache of its own beside ours, and has no device without one. */
static void a_read_only_cache_is_still_read(void **state) {
  char home[PATH_BYTES];
  snprintf(home, sizeof home, "%s/home", (const char *)*state);
  environment_set("XDG_CACHE_HOME", home);
  environment_set("TMPDIR", *state);
  environment_set("CLEARWING_CACHE_DIR", NULL);
  environment_set("POCL_CACHE_DIR", NULL);
  use_drivers(NULL);
  in_process(compiles_all);
  assert_int_equal(system("chmod -R a-w home"), 0);
  in_process(run_without_writing);
  in_process(run_without_writing);
  assert_int_equal(system("chmod -R u+w home"), 0);
  environment_set("XDG_CACHE_HOME", NULL);
  environment_set("TMPDIR", NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {isolated_test(a_full_disk_leaves_no_entry_behind),
                                     isolated_test(a_read_only_cache_is_still_read)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

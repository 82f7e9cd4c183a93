/* Runs parts of a test in processes and folders of their own. */
#include "processes.h"

#include <dlfcn.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 300 };

void set(const char *variable, const char *value) {
  assert_int_equal(value ? setenv(variable, value, 1) : unsetenv(variable), 0);
}

int enter_new_folder(void **state) {
  static char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s/clearwing-test-XXXXXX", P_tmpdir);
  *state = mkdtemp(folder);
  set("CLEARWING_CACHE_DIR", "cache");
  set("CLEARWING_CACHE_LIMIT", NULL);
  set("CLEARWING_MEMORY_LIMIT", NULL);
  set("CLEARWING_POOL", NULL);
  set("CLEARWING_DEVICE", NULL);
  return chdir(folder);
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

int leave_folder(void **state) {
  return chdir("/") || nftw(*state, remove_file, 8, FTW_DEPTH | FTW_PHYS);
}

void in_process(void (*body)(void)) {
  fflush(NULL);
  pid_t process = fork();
  if (process == 0) {
    set("CMOCKA_TEST_ABORT", "1"); /* or a failed check would go on to the next test */
    const int caught_by_cmocka[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (int i = 0; i < 4; i++) signal(caught_by_cmocka[i], SIG_DFL);
    alarm(PATIENCE_SECONDS);
    body();
    exit(EXIT_SUCCESS);
  }
  int status = -1;
  assert_int_equal(waitpid(process, &status, 0), process);
  assert_int_equal(status, 0);
}

void use_drivers(const char *faults) {
  char program[PATH_MAX];
  char mock[PATH_MAX + 32];
  assert_non_null(realpath("/proc/self/exe", program));
  snprintf(mock, sizeof mock, "%s/libmock_driver.so", dirname(program));
  set("OCL_ICD_VENDORS", "libpocl.so.2");
  set("OCL_ICD_FILENAMES", faults ? mock : NULL);
  set("MOCK_FAULTS", faults);
}

mock_controls *test_driver(void) {
  static mock_controls *controls;
  if (controls) return controls;
  void *library = dlopen(getenv("OCL_ICD_FILENAMES"), RTLD_NOW);
  assert_non_null(library);
  return controls = dlsym(library, "mock_control");
}

void write_file(const char *path, const char *contents) {
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(contents, file);
  assert_int_equal(fclose(file), 0);
}

/* Checks shared by all C tests. */
#include "support/testing.h"

#include <string.h>

#include "support/settings.h"

void check_status(cw_status got, cw_status expected, const char *words, const char *file,
                  int line) {
  if (got == expected && strstr(cw_last_error(), words)) return;
  print_error("expected status %d \"%s\", got %d: %s\n", expected, words, got,
              got == CW_OK ? "success" : cw_last_error());
  _fail(file, line);
}

cw_device *testing_device(void) {
  cw_device *device = cw_device_get(0);
  if (!device) fail_msg("%s", cw_last_error());
  return device;
}

typedef struct {
  bool (*work)(int thread);
  thread_handle thread;
  int number;
  bool has_passed;
} worker;

static void *run_worker(void *argument) {
  worker *self = argument;
  self->has_passed = self->work(self->number);
  return NULL;
}

int failures_on_threads(int count, bool (*work)(int thread)) {
  worker workers[count];
  for (int i = 0; i < count; i++) {
    workers[i] = (worker){.work = work, .number = i};
    assert_true(thread_start(&workers[i].thread, run_worker, &workers[i], 0));
  }
  int failures = 0;
  for (int i = 0; i < count; i++) {
    thread_join(workers[i].thread);
    failures += !workers[i].has_passed;
  }
  return failures;
}

const char *scratch_folder_new(void) {
  static char path[PATH_BYTES];
  char name[64];
  uint64_t number = 0;
  assert_true(machine_random(&number));
  snprintf(name, sizeof name, "clearwing-test-%jx", number);
  assert_true(folder_temporary(name, path));
  folder_make(path);
  return path;
}

static void remove_listed(const char *name, void *folder) {
  char path[PATH_BYTES];
  snprintf(path, sizeof path, "%s/%s", (const char *)folder, name);
  if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) remove_all(path);
}

bool remove_all(const char *path) {
  file_remove(path);
  return !folder_list(path, remove_listed, (void *)path) || folder_remove(path);
}

void write_file(const char *path, const char *contents) {
  FILE *file = file_open(path, true);
  assert_non_null(file);
  fputs(contents, file);
  assert_int_equal(fclose(file), 0);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker sends the library's calls here */
int __real_machine_cores(void);

/* A test that runs beside another counts half the cores. Compilers in child processes gain nothing
 * on cores that are busy, and starting one costs more than a compile. */
int __wrap_machine_cores(void) {
  bool is_paired = false;
  setting_switch("CLEARWING_TEST_PAIRED", &is_paired);
  return is_paired ? (__real_machine_cores() + 1) / 2 : __real_machine_cores();
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* systems.h on Linux. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/platform/platform.h"
#include "support/systems.h"

enum { PATIENCE_SECONDS = 300 };

const bool processes_are_forked = true;

intptr_t body_start(void (*body)(void)) {
  fflush(NULL);
  pid_t process = fork();
  if (process == 0) {
    environment_set("CMOCKA_TEST_ABORT", "1"); /* or a failed check would go on to the next test */
    const int caught_by_cmocka[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (int i = 0; i < 4; i++) signal(caught_by_cmocka[i], SIG_DFL);
    process_limit_life(PATIENCE_SECONDS);
    body();
    exit(EXIT_SUCCESS);
  }
  return process;
}

bool body_has_passed(intptr_t process) {
  int status = -1;
  return process > 0 && waitpid((pid_t)process, &status, 0) == process && status == 0;
}

bool folder_enter(const char *path) { return chdir(path) == 0; }

bool folder_remove(const char *path) { return rmdir(path) == 0; }

bool folder_open_to_all(const char *path) { return chmod(path, 0777) == 0; }

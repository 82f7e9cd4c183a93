/* clearwing-probe: runs a driver outside the user's process, to test it, to compile with it or to
 * check its kernels. driver/child.h describes the conversation. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks/checks.h"
#include "driver/probe/probe.h"
#include "support/platform/platform.h"

int main(int count, char **arguments) {
  if (count < 2 || count > 4 || arguments[1][0] == '-') {
    fputs("Clearwing runs this program itself. To see its findings: clearwing devices\n", stderr);
    return EXIT_FAILURE;
  }
  process_channel channel = process_become_child();
  if (count == 2) process_leave(probe_report(channel, arguments[1]));
  if (strcmp(arguments[2], PROBE_TESTER) == 0) process_leave(probe_test(channel, arguments[1]));
  int position = (int)strtol(arguments[2], NULL, 10);
  process_leave(count == 3 ? probe_compile(channel, arguments[1], position)
                           : checks_answer(channel, arguments[1], position, arguments[3]));
}

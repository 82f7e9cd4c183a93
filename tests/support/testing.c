/* Checks shared by all C tests. */
#include "support/testing.h"

#include <string.h>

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

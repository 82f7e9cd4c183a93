/* The report of a long wait: the only text that the library ever writes, and only on request. */
#include "support/progress.h"

#include <stdio.h>

#include "clearwing.h"
#include "support/platform/platform.h"

enum { LINE_BYTES = 128 };
static const double quiet_seconds = 2, pause_seconds = 1;

static mutex lock;
static int output = -1, drawn_length;
static bool is_redrawn;
static double wait_began, last_seen = -1e9;

void cw_report_compiles(int descriptor, bool redraws) {
  mutex_lock(&lock);
  output = descriptor;
  is_redrawn = redraws;
  mutex_unlock(&lock);
}

void progress_show(const char *task, int done, int total) {
  double now = 1e-9 * (double)clock_nanoseconds();
  mutex_lock(&lock);
  if (now - last_seen > pause_seconds) wait_began = now;
  last_seen = now;
  bool is_due = output >= 0 && now - wait_began >= quiet_seconds;
  if (is_due && is_redrawn) {
    char line[LINE_BYTES];
    drawn_length = snprintf(line, sizeof line, "\rClearwing: %s, %d of %d", task, done, total) - 1;
    descriptor_write(output, line);
  } else if (is_due) {
    descriptor_write(output,
                     "Clearwing: compiling kernels, which later runs will find in the cache\n");
    output = -1;
  }
  mutex_unlock(&lock);
}

void progress_end(void) {
  mutex_lock(&lock);
  if (drawn_length > 0) {
    char line[LINE_BYTES];
    snprintf(line, sizeof line, "\r%*s\r", drawn_length, "");
    descriptor_write(output, line);
  }
  drawn_length = 0;
  mutex_unlock(&lock);
}

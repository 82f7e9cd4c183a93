/* Starts the probe program, and carries messages: each is its length, then its bytes. */
#include "driver/child.h"

#include <stdlib.h>

#include "driver/report.h"
#include "support/error.h"
#include "support/numbers.h"

typedef struct {
  char is[2 * PATH_BYTES];
} program_path;

static program_path find_program(void) {
  char folder[PATH_BYTES];
  program_path path;
  shared_library_own_folder(folder);
  snprintf(path.is, sizeof path.is, "%s/" CHILD_PROGRAM "%s", folder, this_system.program_suffix);
  return path;
}

cw_status child_start(const char *library, const char *position, const char *task, child *started) {
  const program_path path = find_program();
  const char *problem =
      process_start((const char *[]){path.is, library, position, task, NULL}, started);
  if (!problem) return CW_OK;
  return fail(CW_ERROR_FILE, "cannot run %s (%s); keep that program beside libclearwing%s", path.is,
              problem, this_system.library_suffix);
}

uint64_t child_program_stamp(void) {
  const program_path path = find_program();
  return report_file_stamp(path.is);
}

int child_most_at_once(void) { return (int)smaller(machine_cores(), MOST_CHILDREN); }

bool message_send(process_channel channel, const void *data, size_t bytes) {
  uint32_t length = (uint32_t)bytes;
  return channel_send(channel, &length, sizeof length) && channel_send(channel, data, length);
}

void *message_receive(process_channel channel, size_t *bytes) {
  uint32_t length = 0;
  if (!channel_receive(channel, &length, sizeof length)) return NULL;
  *bytes = length;
  char *data = calloc(*bytes + 1, 1);
  if (data && channel_receive(channel, data, length)) return data;
  free(data);
  return NULL;
}

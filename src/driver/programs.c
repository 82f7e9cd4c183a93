/* A device's programs, found by their source. Those that nobody holds are kept, up to a bound, in
 * case they are asked for again. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/library.h"
#include "driver/program.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"
#include "support/settings.h"
#include "support/text.h"

enum { BUCKETS = 4096, MAX_UNUSED = 1024, LONGEST_DUMPED_NAME = 127 };

struct program_table {
  mutex lock;
  driver_program *buckets[BUCKETS];
  list_link unused; /* the longest unused first */
  int unused_count;
};

program_table *program_table_new(void) {
  program_table *table = calloc(1, sizeof *table);
  if (!table) return NULL;
  list_clear(&table->unused);
  return table;
}

/* The link that points to this program, or the empty one where it belongs. */
static driver_program **place_of(program_table *table, uint64_t hash, const char *name,
                                 const char *own_source) {
  driver_program **place = &table->buckets[hash % BUCKETS];
  while (*place && ((*place)->hash != hash || strcmp((*place)->name, name) != 0 ||
                    strcmp((*place)->own_source, own_source) != 0)) {
    place = &(*place)->next_in_bucket;
  }
  return place;
}

/* What the driver is given. The caller releases it. */
static text whole_source(const cw_device *device, const char *source) {
  text whole = {0};
  text_print(&whole, "%s%s", device->prelude,
             traits_library(device->found->report->traits, source));
  library_print(source, &whole);
  text_append(&whole, source, strlen(source));
  return whole;
}

static driver_program *allocate(cw_device *device, uint64_t hash, const char *name,
                                const char *source) {
  size_t name_bytes = strlen(name) + 1;
  text whole = whole_source(device, source);
  driver_program *program =
      whole.failed ? NULL : calloc(1, sizeof *program + name_bytes + whole.length + 1);
  if (program) program->source = memcpy(program->strings + name_bytes, whole.data, whole.length);
  text_release(&whole);
  if (!program) return NULL;
  program->device = device;
  program->hash = hash;
  program->name = memcpy(program->strings, name, name_bytes);
  program->own_source = program->source + strlen(program->source) - strlen(source);
  counter_add(COUNTER_programs_in_memory, 1);
  return program;
}

/* CLEARWING_DUMP_DIR asks for every source, to read or to attach to a bug report. */
static cw_status dump_source(const cw_device *device, uint64_t hash, const char *name,
                             const char *source) {
  char folder[PATH_BYTES];
  if (!setting_path("CLEARWING_DUMP_DIR", folder)) return CW_OK;
  text path = {0};
  /* A user's kernel may be given any name. */
  int length = (int)smaller((int64_t)strcspn(name, "/\\.:*?\"<>|"), LONGEST_DUMPED_NAME);
  text_print(&path, "%s/%.*s_%016" PRIx64 ".cl", folder, length, name, hash);
  FILE *file = file_open(text_string(&path), true);
  text whole = whole_source(device, source);
  bool written = file && !whole.failed && fputs(whole.data, file) >= 0;
  if (file && fclose(file) != 0) written = false;
  text_release(&whole);
  text_release(&path);
  return written ? CW_OK
                 : fail(CW_ERROR_FILE,
                        "cannot write to CLEARWING_DUMP_DIR (%s); create that folder", folder);
}

cw_status driver_program_new(cw_device *device, const char *kernel_name, const char *source,
                             driver_program **program) {
  TRY(driver_check_process());
  program_table *table = device->programs;
  uint64_t hash = hash_words(source, strlen(source));
  TRY(dump_source(device, hash, kernel_name, source));
  mutex_lock(&table->lock);
  driver_program **place = place_of(table, hash, kernel_name, source);
  if (!*place) {
    *place = allocate(device, hash, kernel_name, source);
  } else if ((*place)->references == 0) {
    list_remove(&(*place)->in_unused);
    table->unused_count--;
  }
  *program = *place;
  if (*program) (*program)->references++;
  mutex_unlock(&table->lock);
  return *program ? CW_OK : fail_host_memory();
}

/* The driver keeps a kernel alive for the launches that are still in flight. */
static void forget_longest_unused(program_table *table) {
  driver_program *program = LIST_ITEM(table->unused.next, driver_program, in_unused);
  list_remove(&program->in_unused);
  table->unused_count--;
  *place_of(table, program->hash, program->name, program->own_source) = program->next_in_bucket;
  if (program->is_built) {
    program->device->opencl.cl.ReleaseKernel(program->kernel);
    program->device->opencl.cl.ReleaseProgram(program->handle);
  }
  counter_add(COUNTER_programs_in_memory, -1);
  free(program->failure);
  free(program);
}

void program_retain(driver_program *program) {
  mutex_lock(&program->device->programs->lock);
  program->references++;
  mutex_unlock(&program->device->programs->lock);
}

void driver_program_release(driver_program *program) {
  if (!program || device_is_forked()) return;
  program_table *table = program->device->programs;
  mutex_lock(&table->lock);
  if (--program->references == 0) {
    list_append(&table->unused, &program->in_unused);
    if (++table->unused_count > MAX_UNUSED) forget_longest_unused(table);
  }
  mutex_unlock(&table->lock);
}

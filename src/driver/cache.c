/* The disk cache. An entry is a file named by its key's hash, holding a header, the whole key and
 * the data. The least recently used entries go when the folder outgrows its limit. */
#include "driver/cache.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/folders.h"
#include "support/arena.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"
#include "support/settings.h"

#define ENTRY_PREFIX "entry-"
#define FORMAT_FOLDER "v1"
static const char format[8] = "cwcache1";
static const uint64_t default_limit = UINT64_C(1) << 30;
enum { ENTRY_NAME_BYTES = 40, TRIMS_PER_LIMIT = 16 };

typedef struct {
  char format[sizeof format];
  uint64_t key_bytes, data_bytes, checksum;
} entry_header;

typedef struct {
  char text[PATH_BYTES + ENTRY_NAME_BYTES];
} entry_path;

static char folder[PATH_BYTES]; /* empty when there is no cache */
static uint64_t limit;
static _Atomic int64_t bytes_until_trim;

cw_status cache_configure(void) {
  limit = default_limit;
  TRY(setting_bytes("CLEARWING_CACHE_LIMIT", &limit));
  if (!folders_open_cache(FORMAT_FOLDER, folder)) folder[0] = '\0';
  return CW_OK;
}

bool cache_is_usable(void) { return folder[0] != '\0'; }

static entry_path path_named(const char *name) {
  entry_path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
  return path;
}

static entry_path path_of(const char *key) {
  char name[ENTRY_NAME_BYTES];
  snprintf(name, sizeof name, ENTRY_PREFIX "%016" PRIx64, hash_words(key, strlen(key)));
  return path_named(name);
}

static bool is_whole(const char *entry, size_t bytes, const char *key) {
  size_t key_bytes = strlen(key);
  entry_header header;
  if (bytes < sizeof header + key_bytes) return false;
  memcpy(&header, entry, sizeof header);
  return memcmp(header.format, format, sizeof format) == 0 && header.key_bytes == key_bytes &&
         header.data_bytes == bytes - sizeof header - key_bytes &&
         memcmp(entry + sizeof header, key, key_bytes) == 0 &&
         hash_words(entry + sizeof header + key_bytes, header.data_bytes) == header.checksum;
}

void *cache_read(const char *key, size_t *bytes) {
  if (!cache_is_usable()) return NULL;
  entry_path path = path_of(key);
  size_t entry_bytes = 0, start = sizeof(entry_header) + strlen(key);
  char *entry = file_take_up(path.text, &entry_bytes);
  if (entry && is_whole(entry, entry_bytes, key)) {
    *bytes = entry_bytes - start;
    return memmove(entry, entry + start, *bytes);
  }
  free(entry);
  return NULL;
}

typedef struct {
  char name[ENTRY_NAME_BYTES];
  file_facts facts;
} listed_entry;

typedef struct {
  listed_entry *entries;
  size_t count, capacity;
} listing;

static void list_entry(const char *name, void *context) {
  listing *all = context;
  if (strncmp(name, ENTRY_PREFIX, strlen(ENTRY_PREFIX)) != 0 || strlen(name) >= ENTRY_NAME_BYTES ||
      !ARRAY_GROW(all->entries, all->count, all->capacity)) {
    return;
  }
  listed_entry *entry = &all->entries[all->count++];
  entry_path path = path_named(memcpy(entry->name, name, strlen(name) + 1));
  file_describe(path.text, &entry->facts);
}

static int newest_first(const void *a, const void *b) {
  int64_t first = ((const listed_entry *)a)->facts.changed_at;
  int64_t second = ((const listed_entry *)b)->facts.changed_at;
  return (first < second) - (first > second);
}

/* Leaves room for what this process may write before it looks again. */
static void trim(void) {
  bytes_until_trim = (int64_t)(limit / TRIMS_PER_LIMIT);
  listing all = {0};
  folder_list(folder, list_entry, &all);
  if (all.count > 0) qsort(all.entries, all.count, sizeof *all.entries, newest_first);
  uint64_t total = 0;
  for (size_t i = 0; i < all.count; i++) {
    total += all.entries[i].facts.bytes;
    if (total <= limit - limit / TRIMS_PER_LIMIT) continue;
    entry_path path = path_named(all.entries[i].name);
    file_remove(path.text);
  }
  free(all.entries);
}

void cache_write(const char *key, const void *data, size_t bytes) {
  if (!cache_is_usable()) return;
  entry_header header = {
      .key_bytes = strlen(key), .data_bytes = bytes, .checksum = hash_words(data, bytes)};
  memcpy(header.format, format, sizeof format);
  const file_part parts[] = {{&header, sizeof header}, {key, header.key_bytes}, {data, bytes}};
  int64_t total = (int64_t)(sizeof header + header.key_bytes + bytes);
  entry_path path = path_of(key);
  file_replace(path.text, parts, COUNT_OF(parts));
  if (atomic_fetch_sub(&bytes_until_trim, total) < total) trim();
}

void cache_remove(const char *key) {
  entry_path path = path_of(key);
  if (cache_is_usable()) file_remove(path.text);
}

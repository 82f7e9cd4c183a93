/* The disk cache. An entry is a file named by its key's hash, holding a header, the whole key and
 * the data. The least recently used entries go when the folder outgrows its limit. */
#include "driver/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "driver/folders.h"
#include "support/error.h"
#include "support/numbers.h"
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
  char text[PATH_MAX + ENTRY_NAME_BYTES];
} entry_path;

static char folder[PATH_MAX]; /* empty when there is no cache */
static uint64_t limit;
static _Atomic int64_t bytes_until_trim;

cw_status cache_configure(void) {
  limit = default_limit;
  TRY(setting_bytes("CLEARWING_CACHE_LIMIT", &limit));
  if (!folders_open_cache(FORMAT_FOLDER, folder)) folder[0] = '\0';
  return CW_OK;
}

bool cache_is_usable(void) { return folder[0] != '\0'; }

static entry_path path_of(const char *key, const char *suffix) {
  entry_path path;
  snprintf(path.text, sizeof path.text, "%s/" ENTRY_PREFIX "%016" PRIx64 "%s", folder,
           hash_words(key, strlen(key)), suffix);
  return path;
}

static void *read_entry(int file, const char *key, size_t *bytes) {
  size_t key_bytes = strlen(key);
  entry_header header;
  struct stat status;
  if (fstat(file, &status) != 0 || status.st_uid != geteuid() ||
      read(file, &header, sizeof header) != sizeof header) {
    return NULL;
  }
  size_t rest = (size_t)status.st_size - sizeof header;
  if (memcmp(header.format, format, sizeof format) != 0 || header.key_bytes != key_bytes ||
      rest < key_bytes || header.data_bytes != rest - key_bytes) {
    return NULL;
  }
  char *data = malloc(rest);
  if (!data || read(file, data, rest) != (ssize_t)rest || memcmp(data, key, key_bytes) != 0 ||
      hash_words(data + key_bytes, header.data_bytes) != header.checksum) {
    free(data);
    return NULL;
  }
  *bytes = header.data_bytes;
  return memmove(data, data + key_bytes, header.data_bytes);
}

void *cache_read(const char *key, size_t *bytes) {
  if (!cache_is_usable()) return NULL;
  entry_path path = path_of(key, "");
  int file = open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return NULL;
  void *data = read_entry(file, key, bytes);
  if (data) futimens(file, NULL);
  close(file);
  return data;
}

typedef struct {
  const char *name;
  int64_t used_at;
  uint64_t bytes;
} listed_entry;

static int is_entry(const struct dirent *file) {
  return strncmp(file->d_name, ENTRY_PREFIX, strlen(ENTRY_PREFIX)) == 0;
}

static int newest_first(const void *a, const void *b) {
  int64_t first = ((const listed_entry *)a)->used_at;
  int64_t second = ((const listed_entry *)b)->used_at;
  return (first < second) - (first > second);
}

static void remove_oldest(int directory, struct dirent **files, int count) {
  listed_entry *entries = calloc((size_t)count + 1, sizeof *entries);
  if (!entries) return;
  for (int i = 0; i < count; i++) {
    struct stat status = {0};
    fstatat(directory, files[i]->d_name, &status, AT_SYMLINK_NOFOLLOW);
    int64_t used_at = status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
    entries[i] = (listed_entry){files[i]->d_name, used_at, (uint64_t)status.st_size};
  }
  qsort(entries, (size_t)count, sizeof *entries, newest_first);
  uint64_t total = 0;
  for (int i = 0; i < count; i++) {
    total += entries[i].bytes;
    if (total > limit - limit / TRIMS_PER_LIMIT) unlinkat(directory, entries[i].name, 0);
  }
  free(entries);
}

/* Leaves room for what this process may write before it looks again. */
static void trim(void) {
  bytes_until_trim = (int64_t)(limit / TRIMS_PER_LIMIT);
  int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory < 0) return;
  struct dirent **files = NULL;
  int count = scandir(folder, &files, is_entry, NULL);
  if (count > 0) remove_oldest(directory, files, count);
  for (int i = 0; i < count; i++) free(files[i]);
  free(files);
  close(directory);
}

void cache_write(const char *key, const void *data, size_t bytes) {
  if (!cache_is_usable()) return;
  entry_header header = {
      .key_bytes = strlen(key), .data_bytes = bytes, .checksum = hash_words(data, bytes)};
  memcpy(header.format, format, sizeof format);
  const struct iovec parts[] = {
      {&header, sizeof header}, {(void *)key, header.key_bytes}, {(void *)data, bytes}};
  ssize_t total = (ssize_t)(sizeof header + header.key_bytes + bytes);
  entry_path path = path_of(key, "");
  entry_path temporary = path_of(key, ".XXXXXX");
  int file = mkostemp(temporary.text, O_CLOEXEC);
  if (file < 0) return;
  bool written = writev(file, parts, COUNT_OF(parts)) == total;
  if (close(file) != 0 || !written || rename(temporary.text, path.text) != 0) {
    unlink(temporary.text);
  }
  if (atomic_fetch_sub(&bytes_until_trim, total) < total) trim();
}

void cache_remove(const char *key) {
  entry_path path = path_of(key, "");
  if (cache_is_usable()) unlink(path.text);
}

/* A translation's memory, strings, limits and failures. */
#include "preprocessor/translator.h"

#include <stdarg.h>
#include <stdio.h>

enum { CHUNK_BYTES = 1 << 16, MOST_BYTES = 256 << 20, MOST_STEPS = 20000000, QUOTED_BYTES = 160 };

void *allocate(translator *t, size_t bytes) {
  bytes = (bytes + 16) & ~(size_t)15;
  t->total_bytes += bytes;
  if (t->total_bytes > MOST_BYTES) exceed(t, "the translation needs more than 256 MiB");
#ifdef __SANITIZE_ADDRESS__
  size_t chunk = bytes;
#else
  size_t chunk = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
#endif
  if (bytes > t->spare_bytes) {
    t->spare = arena_allocate(&t->memory, 1, chunk);
    if (!t->spare) exceed(t, "the host is out of memory");
    t->spare_bytes = chunk;
  }
  t->spare += bytes;
  t->spare_bytes -= bytes;
  return t->spare - bytes;
}

void *grown(translator *t, void *items, int count, int *capacity, size_t size) {
  if (count < *capacity) return items;
  *capacity = 2 * count + 4;
  void *larger = allocate(t, (size_t)*capacity * size);
  return count ? memcpy(larger, items, (size_t)count * size) : larger;
}

static void append_list(translator *t, buffer *out, const char *pattern, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t needed = (size_t)vsnprintf(NULL, 0, pattern, again);
  va_end(again);
  if (out->length + needed >= out->capacity) {
    out->capacity = 2 * out->length + needed + 1;
    out->data = memcpy(allocate(t, out->capacity), contents(out), out->length);
  }
  vsnprintf(out->data + out->length, needed + 1, pattern, arguments);
  out->length += needed;
}

void append(translator *t, buffer *out, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  append_list(t, out, pattern, arguments);
  va_end(arguments);
}

const char *format(translator *t, const char *pattern, ...) {
  buffer out = {0};
  va_list arguments;
  va_start(arguments, pattern);
  append_list(t, &out, pattern, arguments);
  va_end(arguments);
  return out.data;
}

bool among(const char *sought, const char *words) {
  size_t length = strlen(sought);
  if (length == 0) return false;
  for (const char *at = strstr(words, sought); at; at = strstr(at + 1, sought)) {
    if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length])) return true;
  }
  return false;
}

const char *intern(translator *t, const char *text, size_t length) {
  uint32_t hash = 2166136261U;
  for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * 16777619U;
  word **bucket = &t->words[hash % BUCKETS];
  for (word *known = *bucket; known; known = known->next) {
    spend(t, 1);
    if (strncmp(known->text, text, length) == 0 && !known->text[length]) return known->text;
  }
  word *made = allocate(t, sizeof *made + length + 1);
  memcpy(made->text, text, length);
  made->next = *bucket;
  *bucket = made;
  return made->text;
}

static void describe_failure(translator *t, const token *place, const char *cause) {
  if (place && place->is_library && t->now.user_site) place = t->now.user_site;
  if (!place) {
    snprintf(t->message, sizeof t->message, "error: %s", cause);
    return;
  }
  const char *line = place->line_text + strspn(place->line_text, " \t");
  size_t length = strcspn(line, "\n");
  snprintf(t->message, sizeof t->message, "%.200s:%d: error: %s\n    %.*s", place->file,
           place->line, cause, length > QUOTED_BYTES ? QUOTED_BYTES : (int)length, line);
}

static void describe_list(translator *t, const token *place, const char *pattern, va_list list) {
  char cause[600];
  vsnprintf(cause, sizeof cause, pattern, list);
  describe_failure(t, place, cause);
}

void refuse_at(translator *t, const token *place, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  describe_list(t, place, pattern, arguments);
  va_end(arguments);
  longjmp(*t->on_refusal, 1);
}

void refuse(translator *t, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  describe_list(t, t->now.at, pattern, arguments);
  va_end(arguments);
  longjmp(*t->on_refusal, 1);
}

void exceed(translator *t, const char *limit) {
  describe_failure(t, t->now.at, limit);
  longjmp(*t->on_limit, 1);
}

void spend(translator *t, int64_t steps) {
  t->steps += steps;
  if (t->steps > MOST_STEPS) exceed(t, "macros and templates expand to too much code");
}

void descend(translator *t) {
  if (++t->now.depth > TRANSLATOR_NESTING) exceed(t, "the code is nested more than 200 deep");
}

/* A growing string. */
#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(text *out, size_t extra) {
  if (out->failed) return false;
  if (out->length + extra < out->capacity) return true;
  size_t capacity = 2 * (out->length + extra) + 256;
  char *data = realloc(out->data, capacity);
  if (!data) {
    out->failed = true;
    return false;
  }
  out->data = data;
  out->capacity = capacity;
  return true;
}

void text_append(text *out, const char *bytes, size_t length) {
  if (!make_room(out, length)) return;
  memcpy(out->data + out->length, bytes, length);
  out->length += length;
  out->data[out->length] = '\0';
}

void text_print(text *out, const char *format, ...) {
  for (size_t needed = 0; make_room(out, needed);) {
    va_list arguments;
    va_start(arguments, format);
    size_t room = out->capacity - out->length;
    needed = (size_t)vsnprintf(out->data + out->length, room, format, arguments);
    va_end(arguments);
    if (needed < room) {
      out->length += needed;
      return;
    }
  }
}

const char *text_string(const text *in) { return in->data ? in->data : ""; }

void text_release(text *out) {
  free(out->data);
  *out = (text){0};
}

/* A growing string. A failed allocation is remembered, so callers check once, at the end. */
#ifndef CW_SUPPORT_TEXT_H
#define CW_SUPPORT_TEXT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char *data;
  size_t length, capacity;
  bool failed;
} text;

void text_append(text *out, const char *bytes, size_t length);
void text_print(text *out, const char *format, ...) __attribute__((format(__printf__, 2, 3)));
/* Never NULL. */
const char *text_string(const text *in);
void text_release(text *out);

#endif

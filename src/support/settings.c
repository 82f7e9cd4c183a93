/* Reads the CLEARWING_* environment variables. */
#include "support/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "support/error.h"
#include "support/numbers.h"

char *trimmed(char *string) {
  while (isspace((unsigned char)*string)) string++;
  size_t length = strlen(string);
  while (length > 0 && isspace((unsigned char)string[length - 1])) string[--length] = '\0';
  return string;
}

bool setting_text(const char *variable, char *value, size_t capacity) {
  const char *start = getenv(variable);
  if (!start) return false;
  while (isspace((unsigned char)*start)) start++;
  size_t length = strnlen(start, capacity - 1);
  memcpy(value, start, length);
  value[length] = '\0';
  return *trimmed(value) != '\0';
}

bool setting_word(const char *variable, char *word, size_t capacity) {
  if (!setting_text(variable, word, capacity)) return false;
  for (; *word; word++) *word = (char)tolower((unsigned char)*word);
  return true;
}

cw_status setting_switch(const char *variable, bool *enabled) {
  static const char *const words[] = {"0", "1", "off", "on", "false", "true", "no", "yes"};
  char word[64];
  if (!setting_word(variable, word, sizeof word)) return CW_OK;
  for (int i = 0; i < COUNT_OF(words); i++) {
    if (strcmp(word, words[i]) != 0) continue;
    *enabled = i % 2 == 1;
    return CW_OK;
  }
  return fail(CW_ERROR_ARGUMENT, "%s is '%s'; set it to 1 or 0", variable, word);
}

/* Not strtod, which follows the program's locale and takes "nan" and hexadecimal. */
static const char *read_decimal(const char *cursor, double *number) {
  *number = 0;
  for (; isdigit((unsigned char)*cursor); cursor++) *number = *number * 10 + (*cursor - '0');
  if (*cursor != '.') return cursor;
  double scale = 1;
  for (cursor++; isdigit((unsigned char)*cursor); cursor++) {
    *number = *number * 10 + (*cursor - '0');
    scale *= 10;
  }
  *number /= scale;
  return cursor;
}

cw_status setting_bytes(const char *variable, uint64_t *bytes) {
  static const char units[] = "kmgt";
  char word[64];
  if (!setting_word(variable, word, sizeof word)) return CW_OK;
  double number = 0;
  const char *rest = read_decimal(word, &number);
  while (*rest == ' ') rest++;
  const char *unit = *rest ? strchr(units, *rest) : NULL;
  if (unit) {
    number *= (double)(UINT64_C(1) << (10 * (unit - units + 1)));
    rest += rest[1] == 'i' ? 2 : 1;
  }
  if (*rest == 'b') rest++;
  if (*rest || number < 1 || number > 0x1p62) {
    return fail(CW_ERROR_ARGUMENT, "%s is '%s'; set it to a size such as 512M or 1.5G", variable,
                word);
  }
  *bytes = (uint64_t)number;
  return CW_OK;
}

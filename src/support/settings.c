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

char *next_listed(char **rest, char separator) {
  char *item = *rest, *end = strchr(item, separator);
  if (end) *end++ = '\0';
  *rest = end;
  return trimmed(item);
}

bool has_in_any_case(const char *whole, const char *part) {
  size_t length = strlen(part);
  while (*whole && strncasecmp(whole, part, length) != 0) whole++;
  return *whole != '\0';
}

bool setting_text(const char *variable, char *value, size_t capacity) {
  char whole[PATH_BYTES];
  if (!environment_get(variable, whole, sizeof whole)) return false;
  snprintf(value, capacity, "%s", trimmed(whole));
  return *value != '\0';
}

static bool in_home(const char *rest, char path[PATH_BYTES]) {
  char home[PATH_BYTES];
  return setting_text(this_system.home_variable, home, sizeof home) &&
         snprintf(path, PATH_BYTES, "%s/%s", home, rest) < PATH_BYTES;
}

/* Outside a shell (a service file, a notebook) nobody has expanded a tilde, and Windows' `set`
 * keeps the quotes that are typed around a path. */
bool setting_path(const char *variable, char path[PATH_BYTES]) {
  char typed[PATH_BYTES], *start = typed;
  if (!setting_text(variable, typed, sizeof typed)) return false;
  char *last = typed + strlen(typed) - 1;
  if (*start == '"' && *last == '"' && last > start + 1) {
    start++;
    *last = '\0';
  }
  bool has_tilde = start[0] == '~' && (start[1] == '/' || start[1] == '\\');
  if (!has_tilde || !in_home(start + 2, path)) snprintf(path, PATH_BYTES, "%s", start);
  return true;
}

bool setting_user_folder(const user_folder *folder, const char *rest, char path[PATH_BYTES]) {
  char base[PATH_BYTES];
  bool is_named = setting_text(folder->variable, base, sizeof base) && path_is_absolute(base);
  return (is_named || in_home(folder->in_home, base)) &&
         snprintf(path, PATH_BYTES, "%s/%s", base, rest) < PATH_BYTES;
}

void setting_default(const char *variable, const char *value) {
  if (!environment_get(variable, (char[1]){0}, 1)) environment_set(variable, value);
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

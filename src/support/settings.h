/* The CLEARWING_* environment variables, read as people type them: spaces around a value and its
 * letter case do not matter, and an empty value counts as unset. */
#ifndef CW_SUPPORT_SETTINGS_H
#define CW_SUPPORT_SETTINGS_H

#include "clearwing.h"
#include "support/platform/platform.h"

/* Writes the trimmed, lower-case value to `word`; false when the variable is unset. */
bool setting_word(const char *variable, char *word, size_t capacity);
/* 1, on, true, yes or their opposites. Leaves `enabled` alone when the variable is unset. */
cw_status setting_switch(const char *variable, bool *enabled);
/* A positive size such as 4096, 64M or 1.5 GiB. Leaves `bytes` alone when the variable is unset. */
cw_status setting_bytes(const char *variable, uint64_t *bytes);
/* Like setting_word, but keeps the letter case. */
bool setting_text(const char *variable, char *value, size_t capacity);
/* A path, which may be in quotes or start at "~/". */
bool setting_path(const char *variable, char path[PATH_BYTES]);
/* The path `rest` in one of the user's folders; false if there is no such folder. */
bool setting_user_folder(const user_folder *folder, const char *rest, char path[PATH_BYTES]);
/* Sets a driver's variable, unless the user has. */
void setting_default(const char *variable, const char *value);

/* Cuts the white space off both ends of `string`, in place. */
char *trimmed(char *string);
/* Cuts the next item off a list, in place and trimmed. `rest` is NULL after the last. */
char *next_listed(char **rest, char separator);
bool has_in_any_case(const char *whole, const char *part);

#endif

/* The CLEARWING_* environment variables, read as people type them: spaces around a value and its
 * letter case do not matter, and an empty value counts as unset. */
#ifndef CW_SUPPORT_SETTINGS_H
#define CW_SUPPORT_SETTINGS_H

#include "clearwing.h"

/* Writes the trimmed, lower-case value to `word`; false when the variable is unset. */
bool setting_word(const char *variable, char *word, size_t capacity);
/* 1, on, true, yes or their opposites. Leaves `enabled` alone when the variable is unset. */
cw_status setting_switch(const char *variable, bool *enabled);
/* A positive size such as 4096, 64M or 1.5 GiB. Leaves `bytes` alone when the variable is unset. */
cw_status setting_bytes(const char *variable, uint64_t *bytes);
/* Like setting_word, but keeps the letter case, as a path needs. */
bool setting_text(const char *variable, char *value, size_t capacity);

/* Cuts the white space off both ends of `string`, in place. */
char *trimmed(char *string);

#endif

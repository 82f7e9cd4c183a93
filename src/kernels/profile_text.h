/* The text of a tuning profile: lines "key = numbers", and comments after #. */
#ifndef CW_KERNELS_PROFILE_TEXT_H
#define CW_KERNELS_PROFILE_TEXT_H

#include "kernels/profile.h"

enum { PROFILE_WORD_BYTES = 48, PROFILE_MOST_NUMBERS = 8, PROFILE_MOST_LINES = 256 };

typedef struct {
  char key[PROFILE_WORD_BYTES];
  int count;
  int numbers[PROFILE_MOST_NUMBERS];
} profile_line;

typedef struct {
  char base[PROFILE_WORD_BYTES]; /* from the line "base = name", or empty */
  int count;
  profile_line lines[PROFILE_MOST_LINES];
} profile_text;

/* Both add to `parsed`. `origin` names the text in errors. */
cw_status profile_text_parse(profile_text *parsed, const char *source, const char *origin);
cw_status profile_text_read(profile_text *parsed, const char *path);
/* The last line with this key, or NULL. */
const profile_line *profile_text_find(const profile_text *parsed, const char *key);

#endif

/* Parses tuning profiles. People edit them, so spacing, letter case and line ends are free. */
#include "kernels/profile_text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"

enum { MOST_FILE_BYTES = 64 * 1024 };

/* Beside tile_N and matrix_tile_N. Users' files may have any of these, so none can be removed. */
static const char *const known_keys[] = {"version",
                                         "attention_rows",
                                         "attention_sums_apart",
                                         "attention_tiles",
                                         "base",
                                         "cpu_gemm_depth",
                                         "cpu_gemm_rows",
                                         "cpu_group_spacing",
                                         "cpu_prefetch_bytes",
                                         "cpu_private_kib",
                                         "cpu_shape",
                                         "cpu_vector_floats",
                                         "depthwise_columns",
                                         "depthwise_groups",
                                         "depthwise_rows",
                                         "depthwise_span",
                                         "depthwise_strip",
                                         "direct_elements",
                                         "direct_speed",
                                         "epilogue_cost",
                                         "fused.group",
                                         "fused.pieces",
                                         "fused.stretch",
                                         "fused.width",
                                         "interleave_rows",
                                         "item_registers",
                                         "launch_cost",
                                         "matrix_tile_count",
                                         "matrix_tile_overhead",
                                         "panel_bytes",
                                         "partial_cost",
                                         "partials_megabytes",
                                         "reduce.groups_per_unit",
                                         "reduce.least_steps",
                                         "reduce.run",
                                         "reduce.slots",
                                         "reduce.stretch",
                                         "reduce.unroll",
                                         "slow_float64",
                                         "sort_keys",
                                         "subgroup_width",
                                         "tile_count",
                                         "tile_overhead",
                                         "totals_tensors",
                                         "units_per_core",
                                         "unrolled_depth",
                                         "unrolled_stores",
                                         "winograd_cost"};

static bool is_known(const char *key) {
  for (int i = 0; i < COUNT_OF(known_keys); i++)
    if (strcmp(key, known_keys[i]) == 0) return true;
  if (strncmp(key, "matrix_", strlen("matrix_")) == 0) key += strlen("matrix_");
  for (int number = 1; number <= PROFILE_MOST_TILES; number++) {
    char tile[PROFILE_WORD_BYTES];
    snprintf(tile, sizeof tile, "tile_%d", number);
    if (strcmp(key, tile) == 0) return true;
  }
  return false;
}

static const char *skip_blanks(const char *at) { return at + strspn(at, " \t"); }

static bool ends_line(const char *at) { return strchr("#\r\n", *at) != NULL; }

/* These return what follows, with its blanks skipped, or NULL if the text does not fit. */
static const char *take_word(const char *at, char word[PROFILE_WORD_BYTES]) {
  int length = 0;
  for (; isalnum((unsigned char)*at) || *at == '_' || *at == '.'; at++) {
    if (length == PROFILE_WORD_BYTES - 1) return NULL;
    word[length++] = (char)tolower((unsigned char)*at);
  }
  word[length] = '\0';
  return length > 0 ? skip_blanks(at) : NULL;
}

static const char *take_numbers(const char *at, profile_line *line) {
  while (isdigit((unsigned char)*at) && line->count < PROFILE_MOST_NUMBERS) {
    char *end = NULL;
    long long number = strtoll(at, &end, 10);
    if (number > INT32_MAX) return NULL;
    line->numbers[line->count++] = (int)number;
    at = skip_blanks(end);
  }
  return line->count > 0 ? at : NULL;
}

static bool parse_line(profile_text *parsed, const char *at) {
  profile_line *line = &parsed->lines[parsed->count];
  *line = (profile_line){0};
  at = take_word(at, line->key);
  if (!at || *at != '=') return false;
  at = skip_blanks(at + 1);
  at = strcmp(line->key, "base") == 0 ? take_word(at, parsed->base) : take_numbers(at, line);
  parsed->count += line->count > 0;
  return at && ends_line(at);
}

static cw_status add_line(profile_text *parsed, const char *at, int number, const char *origin) {
  if (parsed->count == PROFILE_MOST_LINES)
    return fail(CW_ERROR_FILE, "the profile %s has over %d settings; remove some", origin,
                PROFILE_MOST_LINES);
  const char *key = parsed->lines[parsed->count].key;
  if (!parse_line(parsed, at))
    return fail(CW_ERROR_FILE,
                "line %d of the profile %s is not \"key = whole numbers\"; correct it, or delete "
                "the file",
                number, origin);
  if (!is_known(key))
    return fail(CW_ERROR_FILE,
                "line %d of the profile %s has the unknown key \"%s\"; correct it, or remove it",
                number, origin, key);
  return CW_OK;
}

cw_status profile_text_parse(profile_text *parsed, const char *source, const char *origin) {
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  if (strncmp(source, byte_order_mark, 3) == 0) source += 3;
  for (int number = 1; *source; number++) {
    source = skip_blanks(source);
    if (!ends_line(source)) TRY(add_line(parsed, source, number, origin));
    source += strcspn(source, "\r\n");
    source += *source == '\r';
    source += *source == '\n';
  }
  return CW_OK;
}

cw_status profile_text_read(profile_text *parsed, const char *path) {
  char *source = calloc(MOST_FILE_BYTES + 2, 1);
  if (!source) return fail_host_memory();
  FILE *file = file_open(path, false);
  size_t length = file ? fread(source, 1, MOST_FILE_BYTES + 1, file) : 0;
  cw_status status = CW_OK;
  if (!file || ferror(file))
    status = fail(CW_ERROR_FILE, "cannot read the profile %s: %s", path, strerror(errno));
  else if (length > MOST_FILE_BYTES || strlen(source) != length)
    status = fail(CW_ERROR_FILE, "%s is not a profile, which is text of at most 64 KiB", path);
  else
    status = profile_text_parse(parsed, source, path);
  if (file) fclose(file);
  free(source);
  return status;
}

const profile_line *profile_text_find(const profile_text *parsed, const char *key) {
  for (int i = parsed->count - 1; i >= 0; i--)
    if (strcmp(parsed->lines[i].key, key) == 0) return &parsed->lines[i];
  return NULL;
}

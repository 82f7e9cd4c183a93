/* Chooses what the driver is given. First comes the source preprocessed and straightened, if macros
 * or headers may hide something, and again whenever the driver says that it has a macro that we did
 * not know. Then it is straightened as it stands. Last comes the user's own, for its messages. */
#include "driver/barriers/cure.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "driver/barriers/barriers.h"
#include "driver/barriers/preprocessing.h"
#include "driver/device.h"
#include "support/arena.h"
#include "support/error.h"
#include "support/text.h"

enum { MOST_ROUNDS = 32, DEVICE_TEXT_BYTES = 16 << 10 };

typedef enum { STAGE_PREPROCESSED, STAGE_STRAIGHTENED, STAGE_OWN, STAGE_OVER } stage;

struct barrier_cure {
  const char *source;
  char *straightened; /* without preprocessing; may be NULL */
  bool is_whole;
  stage next;
  int rounds;
  text drivers_macros, options_macros, offered;
  text obstacle; /* why barriers would reach the driver uncured */
  const char **folders;
  arena memory;
};

/* Takes the next word from options that it may change. As in PoCL, quotes only group. */
static char *next_word(char **options) {
  char *at = *options + strspn(*options, " \t\r\n"), *const word = at, *end = at;
  for (bool is_quoted = false; *at && (is_quoted || !isspace((unsigned char)*at)); at++) {
    is_quoted ^= *at == '"';
    if (*at != '"') *end++ = *at;
  }
  *options = at + (*at != '\0');
  *end = '\0';
  return word;
}

static void define_version(text *out, const char *name, const char *version) {
  if (isdigit((unsigned char)version[0]) && version[1] == '.' && isdigit((unsigned char)version[2]))
    text_print(out, "#define %s %c%c0\n", name, version[0], version[2]);
}

static void read_options(barrier_cure *cure, const char *options) {
  size_t length = strlen(options);
  char *rest = ARENA_ARRAY(&cure->memory, char, length + 1);
  const char **folder = cure->folders = ARENA_ARRAY(&cure->memory, const char *, (length / 2) + 3);
  if (cure->memory.failed) return;
  memcpy(rest, options, length + 1);
  *folder++ = ".";
  while (*rest) {
    const char *word = next_word(&rest);
    if (strncmp(word, "-cl-std=CL", strlen("-cl-std=CL")) == 0)
      define_version(&cure->drivers_macros, "__OPENCL_C_VERSION__", word + strlen("-cl-std=CL"));
    if (word[0] != '-' || (word[1] != 'D' && word[1] != 'I')) continue;
    const char *value = word[2] ? word + 2 : next_word(&rest), *sign = value + strcspn(value, "=");
    if (word[1] == 'I') {
      *folder++ = value;
    } else {
      text_print(&cure->options_macros, "#define %.*s %s\n", (int)(sign - value), value,
                 *sign ? sign + 1 : "1");
    }
  }
}

/* These are what conditions commonly ask about. Any other macro costs a failed build to learn. */
static void define_drivers_macros(barrier_cure *cure, const opencl_device *device) {
  char *answer = ARENA_ARRAY(&cure->memory, char, DEVICE_TEXT_BYTES);
  if (!answer) return;
  text *out = &cure->drivers_macros;
  text_print(out, "#define CL_VERSION_1_0 100\n#define CL_VERSION_1_1 110\n"
                  "#define CL_VERSION_1_2 120\n#define CL_VERSION_2_0 200\n");
  opencl_text(device, OCL_DEVICE_VERSION, answer, DEVICE_TEXT_BYTES);
  define_version(out, "__OPENCL_VERSION__", answer + strlen("OpenCL "));
  opencl_text(device, OCL_DEVICE_EXTENSIONS, answer, DEVICE_TEXT_BYTES);
  for (const char *name = next_word(&answer); *name; name = next_word(&answer))
    text_print(out, "#define %s 1\n", name);
}

/* Returns whether the log had any. */
static bool learn_drivers_macros(barrier_cure *cure, const char *log) {
  const char *at = strstr(log, ANSWERS_HEADING);
  if (!at) return false;
  at += strlen(ANSWERS_HEADING);
  for (size_t length = 0; at[length = strcspn(at, "@\n")] == '@'; at += length + 1)
    text_print(&cure->drivers_macros, "#define %.*s\n", (int)length, at);
  return true;
}

static bool has_include(const char *source) {
  for (const char *at = source; (at = strchr(at, '#')); at++) {
    if (strncmp(at + 1 + strspn(at + 1, " \t"), "include", strlen("include")) == 0) return true;
  }
  return false;
}

/* Whether the source is straightened otherwise when the options' macros are seen before it. */
static cw_status depends_on_options(const barrier_cure *cure, bool *depends) {
  const text *macros = &cure->options_macros;
  text both = {0};
  text_print(&both, "%s%s", text_string(macros), cure->source);
  char *result = NULL;
  bool is_whole = true;
  cw_status status =
      both.failed ? fail_host_memory() : barriers_straighten(both.data, &result, &is_whole);
  *depends = !is_whole || (result && cure->straightened
                               ? strcmp(result + macros->length, cure->straightened) != 0
                               : result != cure->straightened);
  free(result);
  text_release(&both);
  return status;
}

static cw_status examine(barrier_cure *cure, const cw_device *device, const char *prelude,
                         const char *options) {
  const char *source = cure->source;
  read_options(cure, options);
  TRY(barriers_straighten(source, &cure->straightened, &cure->is_whole));
  /* Pasting can spell the name of a function that waits. */
  bool may_hide =
      !cure->is_whole || has_include(source) || (strstr(source, "barrier") && strstr(source, "##"));
  if (!may_hide && cure->options_macros.length) TRY(depends_on_options(cure, &may_hide));
  cure->next = may_hide ? STAGE_PREPROCESSED : STAGE_STRAIGHTENED;
  if (may_hide) {
    define_drivers_macros(cure, &device->opencl);
    text_print(&cure->drivers_macros, "%s\n", prelude);
  }
  return cure->memory.failed || cure->options_macros.failed ? fail_host_memory() : CW_OK;
}

barrier_cure *barrier_cure_new(const cw_device *device, const char *prelude, const char *source,
                               const char *options) {
  barrier_cure *cure = calloc(1, sizeof *cure);
  if (!cure) {
    fail_host_memory();
    return NULL;
  }
  cure->source = source;
  cure->next = STAGE_OWN;
  if (!device || !driver_has(device, TRAIT_MISPLACES_BARRIERS) ||
      examine(cure, device, prelude, options) == CW_OK)
    return cure;
  cw_private_cure_release(cure);
  return NULL;
}

/* A refusal may come of a wrong presumption, so the driver is asked even then, in a source that
 * never builds. An #error would stop it before it answers. */
static cw_status offer(barrier_cure *cure, const preprocessed *made) {
  text_release(&cure->obstacle);
  if (!made->mentions_barriers) return CW_OK;
  if (!made->code) {
    if (!cure->is_whole || made->has_headers) text_print(&cure->obstacle, "%s", made->message);
    if (*made->questions)
      text_print(&cure->offered, "%s_Static_assert(0, \"\");\n", made->questions);
    return CW_OK;
  }
  char *straightened = NULL;
  TRY(barriers_straighten(made->code, &straightened, &(bool){0}));
  text_print(&cure->offered, "%s%s\n", made->questions, straightened ? straightened : made->code);
  free(straightened);
  return CW_OK;
}

static cw_status offer_preprocessed(barrier_cure *cure) {
  const unprocessed input = {text_string(&cure->drivers_macros), text_string(&cure->options_macros),
                             cure->source, cure->folders};
  preprocessed made;
  cw_status status = preprocess_opencl(&input, &made) ? offer(cure, &made) : fail_host_memory();
  preprocessed_release(&made);
  return status;
}

cw_status cw_private_cure_next(barrier_cure *cure, const char *log, const char **source) {
  *source = NULL;
  text_release(&cure->offered);
  if (cure->next == STAGE_PREPROCESSED) {
    bool has_news = cure->rounds == 0 || learn_drivers_macros(cure, log);
    if (has_news && cure->rounds++ < MOST_ROUNDS) TRY(offer_preprocessed(cure));
    if (!cure->offered.length) cure->next = STAGE_STRAIGHTENED;
  }
  if (cure->next == STAGE_STRAIGHTENED && cure->obstacle.length) {
    text_print(&cure->offered,
               "%s\n\n#error PoCL may miscompile these barriers, and Clearwing cannot preprocess "
               "the source to cure them; mend or simplify this: %s\n",
               cure->source, cure->obstacle.data);
    cure->next = STAGE_OVER;
  }
  if (cure->offered.failed || cure->obstacle.failed || cure->drivers_macros.failed)
    return fail_host_memory();
  if (cure->offered.length) {
    *source = cure->offered.data;
  } else if (cure->next == STAGE_STRAIGHTENED && cure->straightened) {
    *source = cure->straightened;
    cure->next = STAGE_OWN;
  } else if (cure->next != STAGE_OVER) {
    *source = cure->source;
    cure->next = STAGE_OVER;
  }
  return CW_OK;
}

void cw_private_cure_release(barrier_cure *cure) {
  if (!cure) return;
  free(cure->straightened);
  text_release(&cure->drivers_macros);
  text_release(&cure->options_macros);
  text_release(&cure->offered);
  text_release(&cure->obstacle);
  arena_release(&cure->memory);
  free(cure);
}

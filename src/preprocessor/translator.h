/* The state of one translation of C, with its tokens, memory, strings and failures. A failure is a
 * longjmp; all memory belongs to the translation, so nothing needs unwinding. */
#ifndef CW_PREPROCESSOR_TRANSLATOR_H
#define CW_PREPROCESSOR_TRANSLATOR_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "preprocessor/bounds.h"
#include "support/arena.h"

typedef enum {
  TOKEN_END,
  TOKEN_NAME,
  TOKEN_NUMBER,
  TOKEN_STRING,
  TOKEN_CHARACTER,
  TOKEN_SYMBOL,
  TOKEN_PRAGMA,   /* a whole line, kept for an OpenCL compiler */
  TOKEN_MACRO_END /* where the macro of this name may be expanded again */
} token_kind;

typedef struct {
  const char *text; /* interned, so equal texts are equal pointers */
  const char *file, *line_text;
  int line;
  token_kind kind;
  bool follows_space, starts_line, is_library, never_expands;
  bool is_joined; /* the first half of >> or >>=, which are split for templates' sake */
} token;

typedef struct {
  char *data;
  size_t length, capacity;
} buffer;

#define LIST(element)                                                                              \
  struct {                                                                                         \
    element *items; /* NOLINT(bugprone-macro-parentheses) */                                       \
    int count, capacity;                                                                           \
  }
typedef LIST(token) token_list;

/* What a detour to other tokens must put back. The preprocessor uses only places and the depth. */
typedef struct {
  const token *at;
  const token *user_site; /* the user's token that led into the library */
  struct scope *scope;
  struct instance *instance;
  int depth;
  bool in_angles;  /* so `>` ends the expression */
  bool is_probing; /* reading a signature that may never be called */
  bool is_dead;    /* in the branch of `?:` that a constant rules out */
} position;

enum { BUCKETS = 4096 };

typedef struct {
  const char *const *folders;   /* for #include; ends with NULL */
  const char *built_in_headers; /* whose #include does nothing, if the source is CUDA C */
  struct cuda_state *cuda;      /* of a caller that goes on to parse the tokens */
  arena memory;
  char *spare;
  size_t spare_bytes, total_bytes, source_bytes;
  int64_t steps;
  jmp_buf *on_refusal, *on_limit;
  char message[1024];

  struct word *words[BUCKETS];
  token_list tokens;
  position now;
  /* The names that conditions asked about, and that nothing had defined or undefined. */
  LIST(const char *) presumed_undefined;
  bool leaves_library_macros; /* outside conditions, to a compiler that has them too */
  bool is_opencl, in_condition;
} translator;

/* Zeroed. */
void *allocate(translator *t, size_t bytes);
#define NEW(t, kind) ((kind *)allocate(t, sizeof(kind)))
void *grown(translator *t, void *items, int count, int *capacity, size_t size);
#define PUSH(t, list, item)                                                                        \
  ((list).items = grown(t, (list).items, (list).count, &(list).capacity, sizeof *(list).items),    \
   (list).items[(list).count] = (item), (list).count++)

#define PRINTF_LIKE(index) __attribute__((format(__printf__, index, (index) + 1)))
const char *format(translator *t, const char *pattern, ...) PRINTF_LIKE(2);
void append(translator *t, buffer *out, const char *pattern, ...) PRINTF_LIKE(3);
static inline const char *contents(const buffer *in) { return in->data ? in->data : ""; }
static inline bool equal(const char *a, const char *b) { return *a == *b && strcmp(a, b) == 0; }
/* Whether `word` is one of `words`, which single spaces separate. */
bool among(const char *word, const char *words);

typedef struct word {
  struct word *next;
  struct macro *macro;
  bool is_settled; /* by an #undef, or in `presumed_undefined` */
  char text[];
} word;
const char *intern(translator *t, const char *text, size_t length);
static inline const char *interned(translator *t, const char *text) {
  return intern(t, text, strlen(text));
}
static inline word *word_of(const char *text) { return (word *)(text - offsetof(word, text)); }

/* Fails at the current token, or at `place`. */
_Noreturn void refuse(translator *t, const char *pattern, ...) PRINTF_LIKE(2);
_Noreturn void refuse_at(translator *t, const token *place, const char *pattern, ...)
    PRINTF_LIKE(3);
/* Fails to `on_limit`, where the others fail to `on_refusal`. */
_Noreturn void exceed(translator *t, const char *limit);
void spend(translator *t, int64_t steps);
void descend(translator *t);
static inline void ascend(translator *t) { t->now.depth--; }

#endif

/* From characters to preprocessed tokens, and a cursor over those. */
#ifndef CW_CUDA_TEXT_TEXT_H
#define CW_CUDA_TEXT_TEXT_H

#include "cuda/translator.h"

/* The list ends with a TOKEN_END, which its count leaves out. */
token_list lex(translator *t, const char *source, const char *file, bool is_library);
void end_list(translator *t, token_list *list, const token *place);

/* `line` is the rest of a #define. */
void define_macro(translator *t, const token *line, const token *end);
void expand_macros(translator *t, const token *first, const token *end, token_list *out);
/* Appends to t->tokens. */
void preprocess(translator *t, token_list source);
/* The tokens as they were written. */
const char *spelling(translator *t, const token *first, const token *end);

static inline bool token_is(const token *at, const char *text) { return equal(at->text, text); }
static inline bool is(const translator *t, const char *text) { return token_is(t->now.at, text); }
/* The token after the current one, or the end. */
const token *peek(const translator *t);
const token *advance(translator *t);
bool accept(translator *t, const char *text);
void expect(translator *t, const char *text);
const token *expect_name(translator *t);
_Noreturn void refuse_token(translator *t, const char *expected);
/* Moves past one token, or past a whole group in (), [] or {}. */
void skip_group(translator *t);
/* Moves from a `<` to past its `>`. */
void skip_angles(translator *t);
/* Moves to the first of `stops` that is in no group. */
void skip_to(translator *t, const char *stops);
/* Goes to read other tokens; assigning the result to t->now comes back. */
position detour(translator *t, const token *to, scope *in);

#endif

/* Moves over tokens. The cursor never passes the end of its list. */
#include "cuda/text/text.h"

const token *peek(const translator *t) { return t->now.at + (t->now.at->kind != TOKEN_END); }

const token *advance(translator *t) {
  if (t->now.at->kind == TOKEN_END) refuse(t, "the code ends too soon; is a bracket left open?");
  spend(t, 1);
  return t->now.at++;
}

bool accept(translator *t, const char *text) {
  if (!is(t, text)) return false;
  advance(t);
  return true;
}

void refuse_token(translator *t, const char *expected) {
  if (t->now.at->kind == TOKEN_END) refuse(t, "expected %s at the end of the code", expected);
  refuse(t, "expected %s before '%s'", expected, t->now.at->text);
}

void expect(translator *t, const char *text) {
  if (accept(t, text)) return;
  const token *found = t->now.at;
  /* What is missing at the end of a line belongs to that line. */
  bool follows_line = found > t->tokens.items && found < t->tokens.items + t->tokens.count &&
                      found[-1].file == found->file && found[-1].line < found->line;
  if (follows_line) refuse_at(t, found - 1, "expected '%s' after '%s'", text, found[-1].text);
  refuse_token(t, format(t, "'%s'", text));
}

const token *expect_name(translator *t) {
  if (t->now.at->kind != TOKEN_NAME) refuse_token(t, "a name");
  return advance(t);
}

void skip_group(translator *t) {
  const token *first = t->now.at;
  int open = 0;
  do {
    if (open && t->now.at->kind == TOKEN_END) {
      refuse_at(t, first, "this '%s' is never closed", first->text);
    }
    const token *at = advance(t);
    if (at->kind != TOKEN_SYMBOL) continue;
    open += (strchr("([{", *at->text) != NULL) - (strchr(")]}", *at->text) != NULL);
    if (open < 0) refuse_at(t, at, "this '%s' closes nothing", at->text);
  } while (open);
}

void skip_angles(translator *t) {
  int open = 0;
  do {
    if (is(t, ";")) refuse_token(t, "'>'");
    open += is(t, "<") - is(t, ">");
    skip_group(t);
  } while (open > 0);
}

void skip_to(translator *t, const char *stops) {
  while (!among(t->now.at->text, stops)) skip_group(t);
}

position detour(translator *t, const token *to, scope *in) {
  position before = t->now;
  descend(t);
  if (before.at && !before.at->is_library) t->now.user_site = before.at;
  t->now.at = to;
  t->now.scope = in;
  t->now.in_angles = t->now.is_dead = false;
  return before;
}

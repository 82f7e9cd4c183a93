/* Carries out the preprocessor's directives. */
#include <stdio.h>
#include <stdlib.h>

#include "preprocessor/preprocessor.h"
#include "support/platform/platform.h"

typedef struct {
  const token *start;
  bool is_live, has_been_live;
} branch;

typedef struct {
  LIST(branch) branches;
  token_list pending; /* text whose macros are not expanded yet */
  const char *file;   /* as #line has it */
  int line_shift;
} file_state;

static bool is_live(const file_state *state) {
  return !state->branches.count || state->branches.items[state->branches.count - 1].is_live;
}

static void choose_branch(translator *t, file_state *state, const token *name, const token *end) {
  if (among(name->text, "if ifdef ifndef")) {
    branch opened = {.start = name, .has_been_live = !is_live(state)};
    PUSH(t, state->branches, opened);
  }
  if (!state->branches.count) refuse(t, "#%s has no #if", name->text);
  branch *top = &state->branches.items[state->branches.count - 1];
  if (token_is(name, "endif")) {
    state->branches.count--;
    return;
  }
  top->is_live = !top->has_been_live && (token_is(name, "else") || condition_holds(t, name, end));
  top->has_been_live |= top->is_live;
}

/* NULL if there is no such file. */
static const char *read_file(translator *t, const char *path) {
  file_facts facts;
  if (!file_describe(path, &facts) || !facts.is_regular) return NULL;
  t->source_bytes += facts.bytes;
  if (t->source_bytes > TRANSLATOR_SOURCE_BYTES) exceed(t, "the code and its headers pass 1 MiB");
  char *text = allocate(t, facts.bytes + 1);
  FILE *file = file_open(path, false);
  bool is_whole = file && fread(text, 1, facts.bytes, file) == facts.bytes;
  if (file) fclose(file);
  if (!is_whole) refuse(t, "the header '%s' cannot be read", path);
  return text;
}

/* `#pragma once` is remembered as a macro whose name no code can spell. */
static word *once_mark(translator *t, const char *path) {
  return word_of(interned(t, format(t, "once %s", path)));
}

static bool include_from(translator *t, const char *folder, const char *name) {
  const char *path = path_is_absolute(name) ? name : format(t, "%s/%s", folder, name);
  char *real = allocate(t, PATH_BYTES);
  if (!path_resolve(path, real)) return false;
  if (once_mark(t, real)->macro) return true;
  const char *text = read_file(t, real);
  if (text) preprocess(t, lex(t, text, real, false));
  return text != NULL;
}

static void include(translator *t, const token *name, const token *end) {
  token_list expanded = {0};
  const token *first = name + 1;
  if (first < end && first->kind == TOKEN_NAME) {
    expand_macros(t, first, end, &expanded);
    end_list(t, &expanded, name);
    first = expanded.items;
    end = first + expanded.count;
  }
  const char *written = spelling(t, first, end);
  size_t length = strlen(written);
  if (length < 3 || !strchr("<\"", *written)) refuse(t, "#include needs <name> or \"name\"");
  const char *header = intern(t, written + 1, length - 2), *slash = strrchr(name->file, '/');
  if (!t->is_opencl &&
      among(header + (strncmp(header, "cuda/std/", 9) ? 0 : 9), t->built_in_headers))
    return;
  const char *beside = slash ? intern(t, name->file, (size_t)(slash - name->file)) : ".";
  if ((*written == '"' || path_is_absolute(header)) && include_from(t, beside, header)) return;
  for (const char *const *folder = t->folders; folder && *folder; folder++) {
    if (include_from(t, *folder, header)) return;
  }
  if (t->is_opencl) refuse_at(t, name, "the header '%s' is not in a folder given with -I", header);
  refuse_at(t, name,
            "the header '%s' is not built in, nor in a folder given with -I; Thrust, CUB, cuRAND "
            "and CUDA's other libraries are not translated",
            header);
}

static void pragma(translator *t, file_state *state, const token *name, const token *end) {
  const token *topic = name + 1;
  token made = *name;
  if (topic == end) return;
  if (token_is(topic, "once")) {
    made.text = once_mark(t, name->file)->text;
    token *line = memcpy(NEW(t, token), &made, sizeof made);
    define_macro(t, line, line + 1);
  } else if (t->is_opencl) {
    token_list words = {0};
    if (token_is(topic, "unroll")) expand_macros(t, topic, end, &words);
    made.kind = TOKEN_PRAGMA;
    made.text = interned(t, words.count ? spelling(t, words.items, words.items + words.count)
                                        : spelling(t, topic, end));
    made.never_expands = true;
    PUSH(t, state->pending, made);
  } else if (token_is(topic, "pack")) {
    refuse(t, "#pragma pack is not translated");
  } else if (token_is(topic, "unroll") && among(end->text, "for while do")) {
    made.text = interned(t, "__unroll");
    PUSH(t, state->pending, made);
    for (const token *at = topic + 1; at < end; at++) PUSH(t, state->pending, *at);
  }
}

static void set_line(translator *t, file_state *state, const token *number, const token *end) {
  if (number == end || number->kind != TOKEN_NUMBER) refuse(t, "#line needs a number");
  state->line_shift += (int)(strtoull(number->text, NULL, 10) % 1000000000) - (number->line + 1);
  if (number + 1 < end && number[1].kind == TOKEN_STRING) {
    state->file = intern(t, number[1].text + 1, strlen(number[1].text) - 2);
  }
}

static void flush_text(translator *t, file_state *state) {
  token_list text = state->pending;
  state->pending = (token_list){0};
  if (text.count) expand_macros(t, text.items, text.items + text.count, &t->tokens);
}

static void obey(translator *t, file_state *state, const token *name, const token *end) {
  if (among(name->text, "define undef include")) flush_text(t, state);
  t->now.at = name;
  if (among(name->text, "if ifdef ifndef elif else endif")) {
    choose_branch(t, state, name, end);
  } else if (!is_live(state) || token_is(name, "warning")) {
    return;
  } else if (token_is(name, "define")) {
    define_macro(t, name + 1, end);
  } else if (token_is(name, "undef")) {
    if (name + 1 == end) return;
    word_of(name[1].text)->macro = NULL;
    word_of(name[1].text)->is_settled = true;
  } else if (token_is(name, "include")) {
    include(t, name, end);
  } else if (token_is(name, "pragma")) {
    pragma(t, state, name, end);
  } else if (token_is(name, "line") || name->kind == TOKEN_NUMBER) {
    set_line(t, state, name + (name->kind != TOKEN_NUMBER), end);
  } else if (token_is(name, "error")) {
    refuse(t, "#error %s", spelling(t, name + 1, end));
  } else {
    refuse(t, "unknown directive #%s", name->text);
  }
}

void preprocess(translator *t, token_list source) {
  file_state state = {.file = source.items->file};
  descend(t);
  for (token *first = source.items, *end = first; first->kind != TOKEN_END; first = end) {
    do {
      end->file = state.file;
      end->line += state.line_shift;
    } while (!(++end)->starts_line);
    if (token_is(first, "#")) {
      if (first + 1 < end) obey(t, &state, first + 1, end);
    } else if (is_live(&state)) {
      for (const token *at = first; at < end; at++) PUSH(t, state.pending, *at);
    }
  }
  if (state.branches.count) refuse_at(t, state.branches.items->start, "this #if has no #endif");
  flush_text(t, &state);
  ascend(t);
}

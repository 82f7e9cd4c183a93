/* Carries out the preprocessor's directives. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cuda/expressions/expressions.h"

/* Headers whose usual contents the library always provides. */
static const char built_in_headers[] =
    "assert.h cassert cfloat climits cmath complex cooperative_groups.h cstddef cstdint cstdio "
    "cstdlib cuComplex.h cuda.h cuda_fp16.h cuda_runtime.h cuda_runtime_api.h cupy/atomics.cuh "
    "cupy/carray.cuh cupy/complex.cuh cupy/cuComplex_bridge.h cupy/cuda_workaround.h "
    "cupy/float16.cuh cupy/hip_workaround.cuh cupy/math_constants.h device_functions.h "
    "device_launch_parameters.h float.h inttypes.h iostream limits limits.h math.h "
    "math_constants.h math_functions.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h "
    "thrust/complex.h type_traits algorithm utility vector_functions.h vector_types.h";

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

static token as_number(translator *t, token place, bool truth) {
  place.kind = TOKEN_NUMBER;
  place.text = interned(t, truth ? "1" : "0");
  return place;
}

static bool condition_holds(translator *t, const token *name, const token *end) {
  if (among(name->text, "ifdef ifndef")) {
    if (name + 1 == end) refuse(t, "#%s needs a name", name->text);
    return (word_of(name[1].text)->macro != NULL) == token_is(name, "ifdef");
  }
  token_list plain = {0}, expanded = {0};
  for (const token *at = name + 1; at < end; at++) {
    if (!token_is(at, "defined")) {
      PUSH(t, plain, *at);
      continue;
    }
    bool has_brackets = at + 1 < end && token_is(at + 1, "(");
    at += has_brackets ? 3 : 1;
    if (at >= end) refuse(t, "'defined' needs a name");
    PUSH(t, plain, as_number(t, *at, word_of(at[-has_brackets].text)->macro != NULL));
  }
  end_list(t, &plain, name);
  expand_macros(t, plain.items, plain.items + plain.count, &expanded);
  end_list(t, &expanded, name);
  for (token *at = expanded.items; at->kind != TOKEN_END; at++) {
    if (at->kind == TOKEN_NAME) *at = as_number(t, *at, token_is(at, "true"));
  }
  position before = detour(t, expanded.items, t->library);
  t->in_directive = true;
  bool holds = parse_constant(t).integer != 0;
  if (t->now.at->kind != TOKEN_END) refuse_token(t, "the end of the condition");
  t->in_directive = false;
  t->now = before;
  return holds;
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
  struct stat facts;
  if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return NULL;
  t->source_bytes += (size_t)facts.st_size;
  if (t->source_bytes > CUDA_SOURCE_BYTES) exceed(t, "the code and its headers pass 1 MiB");
  char *text = allocate(t, (size_t)facts.st_size + 1);
  FILE *file = fopen(path, "rb");
  bool is_whole = file && fread(text, 1, (size_t)facts.st_size, file) == (size_t)facts.st_size;
  if (file) fclose(file);
  if (!is_whole) refuse(t, "the header '%s' cannot be read", path);
  return text;
}

/* `#pragma once` is remembered as a macro whose name no code can spell. */
static word *once_mark(translator *t, const char *path) {
  return word_of(interned(t, format(t, "once %s", path)));
}

static bool include_from(translator *t, const char *folder, const char *name) {
  const char *path = *name == '/' ? name : format(t, "%s/%s", folder, name);
  char *real = realpath(path, allocate(t, 4096));
  if (!real) return false;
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
  bool is_built_in = among(header + (strncmp(header, "cuda/std/", 9) ? 0 : 9), built_in_headers);
  if (is_built_in && !t->is_opencl) return;
  const char *beside = slash ? intern(t, name->file, (size_t)(slash - name->file)) : ".";
  if ((*written == '"' || *header == '/') && include_from(t, beside, header)) return;
  for (const char *const *folder = t->request->folders; folder && *folder; folder++) {
    if (include_from(t, *folder, header)) return;
  }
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
  state->line_shift += (int)(strtoul(number->text, NULL, 10) % 1000000000) - (number->line + 1);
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
    if (name + 1 < end) word_of(name[1].text)->macro = NULL;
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

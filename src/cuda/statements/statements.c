/* Reads statements, other than loops, jumps and declarations. */
#include "cuda/statements/statements.h"

/* So that the driver's messages point at the user's lines. */
static void mark_line(translator *t) {
  const token *at = t->now.at, **marked = &t->now.instance->now.marked;
  if (is(t, "{") || (*marked && (*marked)->file == at->file && (*marked)->line == at->line)) return;
  *marked = at;
  EMIT(t, "#line %d \"%.*s\"\n", at->line > 0 ? at->line : 1, (int)strcspn(at->file, "\"\\\n"),
       at->file);
}

void parse_block(translator *t) {
  scope *outer = t->now.scope;
  t->now.scope = new_scope(t, outer);
  bool has_braces = is(t, "{");
  if (!has_braces) EMIT(t, "{\n");
  parse_statement(t);
  if (!has_braces) EMIT(t, "}\n");
  t->now.scope = outer;
}

static void parse_compound(translator *t) {
  scope *outer = t->now.scope;
  t->now.scope = new_scope(t, outer);
  EMIT(t, "{\n");
  for (advance(t); !accept(t, "}");) parse_statement(t);
  EMIT(t, "}\n");
  t->now.scope = outer;
}

value parse_condition(translator *t) {
  expect(t, "(");
  if (starts_declaration(t) && peek(t)->kind == TOKEN_NAME) {
    refuse(t, "declarations in conditions are not translated");
  }
  value condition = truth(t, parse_expression(t));
  expect(t, ")");
  return condition;
}

static void skip_statement(translator *t) {
  descend(t);
  if (among(t->now.at->text, "if for while switch")) {
    bool is_if = token_is(advance(t), "if");
    accept(t, "constexpr");
    skip_group(t);
    skip_statement(t);
    if (is_if && accept(t, "else")) skip_statement(t);
  } else {
    if (!is(t, "{")) skip_to(t, ";");
    skip_group(t);
  }
  ascend(t);
}

static void parse_constant_if(translator *t) {
  value condition = parse_condition(t);
  if (!condition.is_constant) refuse(t, "the condition of 'if constexpr' is not a constant");
  (condition.integer ? parse_block : skip_statement)(t);
  if (accept(t, "else")) (condition.integer ? skip_statement : parse_block)(t);
}

static void parse_if(translator *t) {
  reading *now = &t->now.instance->now;
  advance(t);
  if (accept(t, "constexpr")) {
    parse_constant_if(t);
  } else if (is_masked(t)) {
    parse_lockstep_if(t);
  } else {
    value condition = parse_condition(t);
    now->varying_control += condition.varies;
    EMIT(t, "if (%s) ", condition.text);
    parse_block(t);
    if (accept(t, "else")) {
      EMIT(t, "else ");
      parse_block(t);
    }
    now->varying_control -= condition.varies;
  }
}

static void parse_switch(translator *t) {
  reading *now = &t->now.instance->now;
  if (is_masked(t)) refuse(t, "a switch with a barrier that some threads skip is not translated");
  enclosing here = {.outer = now->enclosing, .fact = fact_at(t, advance(t)), .is_switch = true};
  expect(t, "(");
  value selector = scalar(t, parse_expression(t));
  if (!is_integer(selector.type)) refuse(t, "a switch needs an integer");
  expect(t, ")");
  bool varies = selector.varies || here.fact->varies;
  EMIT(t, "switch (%s) ", selector.text);
  now->enclosing = &here;
  now->varying_control += varies;
  parse_block(t);
  now->varying_control -= varies;
  now->enclosing = here.outer;
}

static void parse_label(translator *t) {
  if (accept(t, "case")) {
    EMIT(t, "case %s:;\n", parse_constant(t).text);
  } else {
    const token *name = advance(t);
    EMIT(t, "%s%s:;\n", name->text, token_is(name, "default") ? "" : "_label");
  }
  expect(t, ":");
  if (!is(t, "}")) parse_statement(t);
}

static void parse_any(translator *t) {
  const token *at = t->now.at;
  if (is(t, "{")) {
    parse_compound(t);
  } else if (is(t, "if")) {
    parse_if(t);
  } else if (among(at->text, "for while do __unroll")) {
    parse_loop(t);
  } else if (is(t, "switch")) {
    parse_switch(t);
  } else if (among(at->text, "return break continue goto")) {
    parse_jump(t);
  } else if (is(t, "case") || (at->kind == TOKEN_NAME && token_is(peek(t), ":"))) {
    parse_label(t);
  } else if (accept(t, ";") || parse_naming_declaration(t)) {
    return;
  } else if (starts_declaration(t)) {
    parse_local_declaration(t);
  } else {
    value result = parse_expression(t);
    expect(t, ";");
    if (!equal(result.text, "((void)0)")) emit_guarded(t, format(t, "%s;", result.text));
  }
}

/* A statement with no barrier, among those that run in lockstep. */
static void parse_guarded(translator *t) {
  reading *now = &t->now.instance->now;
  now->guard_label = fresh_name(t, "leave");
  now->guard_is_left = false;
  EMIT(t, "if (cw_on) {\n");
  parse_any(t);
  if (now->guard_is_left) EMIT(t, "%s:;\n", now->guard_label);
  EMIT(t, "}\n");
  now->guard_label = NULL;
}

void parse_statement(translator *t) {
  const reading *now = &t->now.instance->now;
  if (t->now.at >= t->now.instance->signature->function->end) refuse_token(t, "'}'");
  descend(t);
  while (is(t, "[") && parse_attribute(t, NULL)) continue;
  fact *known = fact_at(t, t->now.at);
  int barriers = now->barriers;
  mark_line(t);
  bool has_parts = among(t->now.at->text, "{ if for while do __unroll switch");
  (is_masked(t) && has_parts && !known->synchronises ? parse_guarded : parse_any)(t);
  if (now->barriers > barriers) learn(t, &known->synchronises);
  ascend(t);
}

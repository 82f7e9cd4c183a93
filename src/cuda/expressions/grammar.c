/* Reads expressions, from the comma down to the prefix operators. */
#include "cuda/statements/statements.h"

static const char *const levels[] = {"||",    "&&",        "|",     "^",   "&",
                                     "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};

static const char *operator_ahead(const translator *t) {
  const token *at = t->now.at;
  if (at->kind != TOKEN_SYMBOL || (t->now.in_angles && *at->text == '>' && !at->text[1])) return "";
  if (at->is_joined && token_is(at + 1, ">")) return ">>";
  return at->is_joined && token_is(at + 1, ">=") ? ">>=" : at->text;
}

static void pass_operator(translator *t, const char *operation) {
  advance(t);
  if (among(operation, ">> >>=")) advance(t);
}

static int level_of(const char *operation) {
  int level = sizeof levels / sizeof *levels;
  while (level && !among(operation, levels[level - 1])) level--;
  return level;
}

/* Around an operand that runs only if `condition` says so; `step` is 1 and then -1. */
static void depend_on(translator *t, value condition, int step) {
  t->now.instance->now.conditional += step;
  t->now.instance->now.varying_control += condition.varies ? step : 0;
}

static value parse_binary(translator *t, int lowest) {
  value left = parse_unary(t);
  for (;;) {
    const char *operation = operator_ahead(t);
    int level = level_of(operation);
    if (level < lowest) return left;
    pass_operator(t, operation);
    bool is_logical = level <= 2;
    if (is_logical) depend_on(t, left, 1);
    value right = parse_binary(t, level + 1);
    if (is_logical) depend_on(t, left, -1);
    left = apply_binary(t, operation, left, right);
  }
}

static value parse_conditional(translator *t) {
  value condition = parse_binary(t, 1);
  if (!accept(t, "?")) return condition;
  condition = truth(t, condition);
  depend_on(t, condition, 1);
  bool was_dead = t->now.is_dead;
  t->now.is_dead = was_dead || (condition.is_constant && !condition.integer);
  value a = parse_expression(t);
  expect(t, ":");
  t->now.is_dead = was_dead || (condition.is_constant && condition.integer);
  value b = parse_assignment(t);
  t->now.is_dead = was_dead;
  depend_on(t, condition, -1);
  return apply_conditional(t, condition, a, b);
}

value_list parse_arguments(translator *t, const char *closing) {
  value_list items = {0};
  bool was_in_angles = t->now.in_angles;
  t->now.in_angles = false;
  advance(t);
  while (!accept(t, closing)) {
    if (is(t, ".")) refuse(t, "designated initialisers are not translated");
    value item = parse_assignment(t);
    PUSH(t, items, item);
    if (!is(t, closing) && !accept(t, ",")) expect(t, closing);
  }
  t->now.in_angles = was_in_angles;
  return items;
}

value parse_assignment(translator *t) {
  descend(t);
  value result = {.text = "{}", .type = basic_type(t, TYPE_LIST)};
  if (is(t, "{")) {
    result.items = parse_arguments(t, "}");
  } else {
    result = parse_conditional(t);
    const char *operation = operator_ahead(t);
    if (among(operation, "= += -= *= /= %= &= |= ^= <<= >>=")) {
      pass_operator(t, operation);
      result = apply_assignment(t, operation, result, parse_assignment(t));
    }
  }
  ascend(t);
  return result;
}

value parse_expression(translator *t) {
  if (is(t, "{")) refuse(t, "statements inside expressions are not translated");
  value left = parse_assignment(t);
  while (accept(t, ",")) {
    t->now.instance->now.conditional++;
    value right = rvalue(t, parse_assignment(t));
    t->now.instance->now.conditional--;
    left = derived(right.type, format(t, "(%s, %s)", left.text, right.text), left, right);
  }
  return left;
}

value parse_unevaluated(translator *t, value (*parse)(translator *)) {
  instance *outer = t->now.instance;
  t->now.instance = NEW(t, instance);
  value result = parse(t);
  t->now.instance = outer;
  return result;
}

value parse_constant(translator *t) {
  const token *first = t->now.at;
  value result = rvalue(t, parse_unevaluated(t, parse_conditional));
  if (!result.is_constant || !is_integer(result.type)) {
    refuse_at(t, first, "'%s' is not an integer constant", spelling(t, first, t->now.at));
  }
  return result;
}

typedef struct {
  const type *type;
  const token *end;
} bracketed_type;

static void read_bracketed_type(translator *t, void *argument) {
  bracketed_type *result = argument;
  advance(t);
  if (!starts_type(t)) return;
  const type *found = parse_type(t);
  if (accept(t, ")")) *result = (bracketed_type){found, t->now.at};
}

/* Reads `(type)`; NULL if that is not what comes. */
static const type *parse_bracketed_type(translator *t) {
  bracketed_type result = {0};
  if (!is(t, "(") || !attempt(t, read_bracketed_type, &result) || !result.type) return NULL;
  t->now.at = result.end;
  return result.type;
}

static value parse_measure(translator *t) {
  bool is_size = token_is(advance(t), "sizeof");
  const type *of = parse_bracketed_type(t);
  if (!of) of = parse_unevaluated(t, parse_unary).type;
  if (of->kind == TYPE_REFERENCE) of = of->target;
  return integer_value(t, integer_type(t, 64, true),
                       is_size ? size_of(t, of) : alignment_of(t, of));
}

static value parse_prefixed(translator *t) {
  const char *text = t->now.at->text;
  if (among(text, "sizeof alignof __alignof__")) return parse_measure(t);
  if (among(text, "++ -- + - ! ~ * &")) {
    advance(t);
    value operand = parse_unary(t);
    return text[1] ? apply_step(t, text, operand, false) : apply_unary(t, text, operand);
  }
  const type *target = parse_bracketed_type(t);
  if (!target) return parse_postfix(t);
  value operand = is(t, "{") ? parse_assignment(t) : parse_unary(t);
  if (target->kind == TYPE_ARRAY) refuse(t, "nothing can be cast to an array");
  value result = cast(t, operand, target);
  result.text = tight(t, result.text);
  return result;
}

value parse_unary(translator *t) {
  descend(t);
  value result = parse_prefixed(t);
  ascend(t);
  return result;
}

/* Reads a function's parameters and result, deducing a template's arguments from a call. */
#include "cuda/declarations/declarations.h"

static const type *parse_result(translator *t, const function *f) {
  if (is_constructor(f)) return record_type(t, f->owner);
  if (equal(f->symbol_name, CONVERSION)) t->now.at = f->name + 1;
  specifiers base = parse_specifiers(t);
  return parse_declarator(t, &base).type;
}

static void parse_parameters(translator *t, signature *made) {
  expect(t, "(");
  if (is(t, "void") && token_is(peek(t), ")")) advance(t);
  while (!accept(t, ")")) {
    if (is(t, "...")) refuse(t, "variadic functions and templates are not translated");
    specifiers base = parse_specifiers(t);
    parameter next = {.declared = parse_declarator(t, &base)};
    next.declared.type = decayed(t, next.declared.type);
    if (accept(t, "=")) {
      next.fallback = t->now.at;
      skip_to(t, ", )");
    }
    PUSH(t, made->parameters, next);
    if (!is(t, ")")) expect(t, ",");
  }
}

static signature *read_signature(translator *t, function *f, scope *bindings, bool is_pattern) {
  signature *made = NEW(t, signature);
  *made = (signature){.function = f, .bindings = bindings};
  position before = detour(t, f->start, bindings);
  t->now.is_probing = true;
  if (!is_pattern) made->result = parse_result(t, f);
  if (is_method(f)) {
    const type *object = qualified(t, record_type(t, f->owner), f->is_const, false);
    type reference = {.kind = TYPE_REFERENCE, .target = object, .binds_temporaries = true};
    PUSH(t, made->parameters, ((parameter){.declared.type = make_type(t, reference)}));
  }
  t->now.at = f->parameters;
  parse_parameters(t, made);
  skip_to(t, "-> ; = : {");
  /* A result of decltype(a + b) needs the parameters, and is what `auto` finds anyway. */
  if (!is_pattern && accept(t, "->") && !is(t, "decltype")) made->result = parse_type(t);
  t->now = before;
  return made;
}

static bool deduce_from(translator *t, const type *pattern, value argument, type_list *found) {
  const type *actual = argument.type;
  if (!is_dependent(pattern) || actual->kind == TYPE_LIST) return true;
  if (pattern->kind == TYPE_REFERENCE) return deduce(t, pattern->target, actual, found);
  if (actual->kind == TYPE_ARRAY) actual = pointer_to(t, actual->target, argument.space);
  /* What cannot be deduced from, such as a null for `T*`, may still convert. */
  if (pattern->kind == TYPE_POINTER && actual->kind != TYPE_POINTER) return true;
  return deduce(t, pattern, plain(t, actual), found);
}

typedef struct {
  function *function;
  type_list given;
  value_list arguments;
  signature *result;
} deduction;

static void deduce_signature(translator *t, void *argument) {
  deduction *work = argument;
  function *f = work->function;
  type_list found = work->given;
  signature *pattern =
      read_signature(t, f, bind_template(t, f->header, f->scope, &found, true), true);
  for (int i = work->given.count; i < found.count; i++) found.items[i] = NULL;
  int total = 0;
  for (int i = 0; i < pattern->parameters.count && i < work->arguments.count; i++) {
    const type *of = pattern->parameters.items[i].declared.type;
    if (!deduce_from(t, of, work->arguments.items[i], &found)) return;
    total += 16 * specificity(of);
  }
  scope *bindings = bind_template(t, f->header, f->scope, &found, false);
  work->result = read_signature(t, f, bindings, false);
  work->result->arguments = found;
  work->result->specificity = total - found.count;
}

const signature *signature_for(translator *t, function *of, type_list given, value_list arguments) {
  if (of->header && !of->is_specialisation) {
    deduction work = {of, given, arguments, NULL};
    t->message[0] = '\0';
    return attempt(t, deduce_signature, &work) ? work.result : NULL;
  }
  if (!of->signature) of->signature = read_signature(t, of, of->scope, false);
  return given.count ? NULL : of->signature;
}

static bool same_parameters(translator *t, const signature *a, const signature *b) {
  for (int i = 0; i < a->parameters.count && a->parameters.count == b->parameters.count; i++) {
    if (!same_shape(plain(t, a->parameters.items[i].declared.type),
                    plain(t, b->parameters.items[i].declared.type))) {
      return false;
    }
  }
  return a->parameters.count == b->parameters.count;
}

static bool specialises(translator *t, const function *f, const signature *general) {
  if (!token_is(f->name + 1, "<")) return true;
  position before = detour(t, f->name + 1, f->scope);
  t->now.is_probing = true;
  type_list arguments = parse_template_arguments(t), leading = general->arguments;
  t->now = before;
  if (leading.count > arguments.count) leading.count = arguments.count;
  return same_types(arguments, leading);
}

const signature *definition_of(translator *t, const signature *declared) {
  const function *f = declared->function;
  const signature *found = f->body ? declared : NULL;
  if (found && !f->header) return found;
  for (symbol *s = NULL; (s = find_in(t, f->scope, f->symbol_name, s));) {
    function *other = s->function;
    if (!other || !other->body || !other->header != !f->header) continue;
    if (found && !other->is_specialisation) continue;
    type_list given = other->is_specialisation ? (type_list){0} : declared->arguments;
    const signature *twin = signature_for(t, other, given, (value_list){0});
    if (!twin || !same_parameters(t, twin, declared)) continue;
    if (other->is_specialisation && specialises(t, other, declared)) return twin;
    if (!other->is_specialisation) found = twin;
  }
  if (!found) refuse(t, "'%s' is declared but not defined", f->name->text);
  return found;
}

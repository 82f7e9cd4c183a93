/* Binds templates' parameters, and deduces them by matching types against patterns. */
#include "cuda/expressions/expressions.h"

static const type *parse_template_argument(translator *t) {
  /* `traits<T>::value` looks like a type until T is known. */
  return starts_type(t) ? parse_type(t) : parse_number_argument(t, ", >");
}

type_list parse_template_arguments(translator *t) {
  type_list arguments = {0};
  expect(t, "<");
  descend(t);
  while (!accept(t, ">")) {
    if (arguments.count) expect(t, ",");
    const type *argument = parse_template_argument(t);
    PUSH(t, arguments, argument);
  }
  ascend(t);
  return arguments;
}

/* The result's type is NULL for a parameter that is itself a type. */
static declarator parse_template_parameter(translator *t) {
  if (is(t, "template")) refuse(t, "templates as template parameters are not translated");
  const token *first = t->now.at;
  if (accept(t, "typename") || accept(t, "class")) {
    if (is(t, "...")) refuse(t, "variadic functions and templates are not translated");
    const token *name = t->now.at->kind == TOKEN_NAME ? advance(t) : NULL;
    if (among(t->now.at->text, ", > =")) return (declarator){.name = name};
    t->now.at = first;
  }
  specifiers base = parse_specifiers(t);
  return parse_declarator(t, &base);
}

static void bind_parameter(translator *t, declarator parameter, const type *argument) {
  bool is_placeholder = argument->kind == TYPE_PARAMETER;
  if (!is_placeholder && (argument->kind == TYPE_NUMBER) != (parameter.type != NULL)) {
    refuse(t, "this template needs %s as its argument", parameter.type ? "a constant" : "a type");
  }
  if (!parameter.name) return;
  const char *name = parameter.name->text;
  if (!parameter.type || is_placeholder) {
    symbol_kind kind = parameter.type ? SYMBOL_PLACEHOLDER : SYMBOL_TYPE;
    add_symbol(t, t->now.scope, name, kind)->type = argument;
  } else {
    const type *of = is_integer(parameter.type) ? parameter.type : integer_type(t, 64, false);
    add_value(t, t->now.scope, name, integer_value(t, plain(t, of), argument->number));
  }
}

scope *bind_template(translator *t, const token *header, scope *outer, type_list *arguments,
                     bool for_deduction) {
  scope *bindings = new_scope(t, outer);
  bindings->is_generic = true;
  position before = detour(t, header + 1, bindings);
  type_list bound = {0};
  while (!accept(t, ">")) {
    if (bound.count) expect(t, ",");
    declarator parameter = parse_template_parameter(t);
    const type *argument = bound.count < arguments->count ? arguments->items[bound.count] : NULL;
    if (!argument && for_deduction) {
      argument = make_type(t, (type){.kind = TYPE_PARAMETER, .number = bound.count});
    }
    if (accept(t, "=")) {
      if (!argument) argument = parse_template_argument(t);
      while (!is(t, ",") && !is(t, ">")) (is(t, "<") ? skip_angles : skip_group)(t);
    }
    if (!argument) refuse_at(t, before.at, "a template argument is missing, or cannot be deduced");
    bind_parameter(t, parameter, argument);
    PUSH(t, bound, argument);
  }
  t->now = before;
  if (arguments->count > bound.count) refuse(t, "there are too many template arguments");
  *arguments = bound;
  return bindings;
}

static bool deduce_all(translator *t, type_list patterns, type_list actual, type_list *found) {
  descend(t);
  bool matches = patterns.count <= actual.count;
  for (int i = 0; matches && i < patterns.count; i++) {
    matches = deduce(t, patterns.items[i], actual.items[i], found);
  }
  ascend(t);
  return matches;
}

bool deduce(translator *t, const type *pattern, const type *actual, type_list *found) {
  spend(t, 1);
  if (!is_dependent(pattern)) return same_shape(pattern, actual);
  if (pattern->kind == TYPE_PARAMETER) {
    if (pattern->number < 0 || pattern->number >= found->count) return true;
    const type *element = element_of(actual);
    actual = qualified(t, plain(t, actual), element->is_const && !pattern->is_const,
                       element->is_volatile && !pattern->is_volatile);
    const type **slot = &found->items[pattern->number];
    if (!*slot) *slot = actual;
    return same_shape(*slot, actual);
  }
  if (pattern->kind != actual->kind) return false;
  if (pattern->kind == TYPE_RECORD) {
    return pattern->record->origin == actual->record->origin &&
           deduce_all(t, pattern->record->arguments, actual->record->arguments, found);
  }
  if (pattern->bound && !(actual->bound && deduce(t, pattern->bound, actual->bound, found))) {
    return false;
  }
  return deduce(t, pattern->target, actual->target, found);
}

static int specificity_within(const type *pattern, int levels) {
  if (pattern->kind == TYPE_PARAMETER || levels == 0) return 0;
  if (pattern->kind == TYPE_REFERENCE) return specificity_within(pattern->target, levels);
  int total = 1 + (pattern->target ? specificity_within(pattern->target, levels - 1) : 0);
  for (int i = 0; pattern->record && i < pattern->record->arguments.count && i < 8; i++) {
    total += specificity_within(pattern->record->arguments.items[i], levels - 1);
  }
  return total;
}

int specificity(const type *pattern) { return specificity_within(pattern, 4); }

const type *apply_template(translator *t, class_template *applied, type_list arguments) {
  scope *bindings = bind_template(t, applied->general.header, applied->scope, &arguments, false);
  if (applied->is_alias) {
    position before = detour(t, applied->general.body, bindings);
    const type *meant = parse_type(t);
    t->now = before;
    return meant;
  }
  for (int i = 0; i < applied->records.count; i++) {
    spend(t, 1);
    record *known = applied->records.items[i];
    if (same_types(known->arguments, arguments)) return record_type(t, known);
  }
  record *made = NEW(t, record);
  *made =
      (record){.name = applied->name, .outer = bindings, .origin = applied, .arguments = arguments};
  for (int i = 0; i < arguments.count; i++) made->holds_doubles |= is_double(arguments.items[i]);
  PUSH(t, applied->records, made);
  return record_type(t, made);
}

typedef struct {
  const record *record;
  const template_form *form;
  scope *bindings;
  int score;
} form_trial;

static type_list arguments_of(translator *t, const template_form *form, scope *bindings) {
  position before = detour(t, form->arguments, bindings);
  t->now.is_probing = true;
  type_list arguments = parse_template_arguments(t);
  t->now = before;
  return arguments;
}

static void try_form(translator *t, void *argument) {
  form_trial *trial = argument;
  const token *header = trial->form->header;
  scope *outer = trial->record->origin->scope;
  type_list found = {0}, actual = trial->record->arguments;
  type_list patterns = arguments_of(t, trial->form, bind_template(t, header, outer, &found, true));
  for (int i = 0; i < found.count; i++) found.items[i] = NULL;
  if (!deduce_all(t, patterns, actual, &found)) return;
  scope *bindings = bind_template(t, header, outer, &found, false);
  actual.count = patterns.count;
  if (!same_types(arguments_of(t, trial->form, bindings), actual)) return;
  trial->bindings = bindings;
  trial->score = -found.count;
  for (int i = 0; i < patterns.count; i++) trial->score += 16 * specificity(patterns.items[i]);
}

void choose_form(translator *t, record *of) {
  const class_template *origin = of->origin;
  form_trial best = {.form = &origin->general, .score = INT32_MIN};
  for (int i = 0; i < origin->specialisations.count; i++) {
    form_trial trial = {.record = of, .form = &origin->specialisations.items[i]};
    if (attempt(t, try_form, &trial) && trial.bindings && trial.score >= best.score) best = trial;
  }
  of->form = *best.form;
  of->outer = best.bindings
                  ? best.bindings
                  : bind_template(t, of->form.header, origin->scope, &of->arguments, false);
}

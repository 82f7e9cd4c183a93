/* Declares and initialises a function's variables. */
#include <inttypes.h>

#include "cuda/statements/statements.h"

bool starts_declaration(translator *t) {
  if (!starts_type(t)) return false;
  if (!find_symbol(t, t->now.scope, t->now.at->text)) return true;
  const token *first = t->now.at;
  parse_name(t);
  bool is_temporary = is(t, "{") || (is(t, "(") && !among(peek(t)->text, "* &"));
  t->now.at = first;
  return !is_temporary;
}

value parse_initialiser(translator *t, const type **declared) {
  value given;
  if (is(t, "(")) {
    value_list arguments = parse_arguments(t, ")");
    if ((*declared)->kind == TYPE_RECORD) return construct(t, *declared, arguments);
    given = (value){.text = "{}", .type = basic_type(t, TYPE_LIST), .items = arguments};
    if (arguments.count == 1) given = *arguments.items;
  } else {
    accept(t, "=");
    given = parse_assignment(t);
  }
  *declared = completed_by(t, *declared, given);
  return convert(t, given, *declared);
}

/* A loop that runs `target[i] = source`, over all of an array's innermost elements. */
static const char *each_element(translator *t, value target, const char *source) {
  const type *element = plain(t, element_of(target.type));
  return format(t, "for (int cw_i = 0; cw_i < %" PRId64 "; cw_i++) ((%s)%s)[cw_i] = %s;",
                size_of(t, target.type) / size_of(t, element),
                declaration(t, pointer_to(t, element, target.space), ""), tight(t, target.text),
                source);
}

const char *store_statement(translator *t, value target, value source) {
  if (target.type->kind != TYPE_ARRAY) return format(t, "%s = %s;", target.text, source.text);
  const type *pointer = pointer_to(t, element_of(target.type), SPACE_PRIVATE);
  const char *item = format(t, "((%s)cw_values)[cw_i]", declaration(t, pointer, ""));
  return format(t, "{ %s = %s; %s }", declaration(t, target.type, "cw_values"), source.text,
                each_element(t, target, item));
}

const char *construction_statement(translator *t, value target) {
  const type *element = element_of(target.type);
  if (element->kind != TYPE_RECORD || !complete(t, element)->has_constructors) return "";
  value made = construct(t, element, (value_list){0});
  return element == target.type ? store_statement(t, target, made)
                                : each_element(t, target, made.text);
}

/* With the address space that a pointer was found to be given later. */
static const type *with_known_space(translator *t, const type *declared, const fact *facts) {
  const type *element = element_of(declared);
  if (element->kind != TYPE_POINTER) return declared;
  return with_elements(t, declared, adopt_spaces(t, element, pointer_to(t, element, facts->space)));
}

void add_variable(translator *t, declarator declared, const char *name, fact *facts, value first) {
  facts->is_variable = true;
  facts->varies |= first.varies;
  value meaning = {.text = name, .type = declared.type, .varies = facts->varies};
  if (declared.type->kind == TYPE_REFERENCE) {
    meaning = dereference(t, meaning);
  } else {
    meaning.is_lvalue = true;
    meaning.space = SPACE_PRIVATE;
    meaning.root = facts;
    meaning.is_constant = declared.type->is_const && is_integer(declared.type) && first.is_constant;
    meaning.integer = first.integer;
  }
  add_value(t, t->now.scope, declared.name->text, meaning);
}

static void declare_local(translator *t, const specifiers *base, declarator declared) {
  int64_t alignment = base->alignment;
  while (parse_attribute(t, &alignment)) continue;
  fact *facts = fact_at(t, declared.name);
  declared.type =
      with_known_space(t, qualified(t, declared.type, base->is_constexpr, false), facts);
  if (base->is_extern || (base->is_static && !element_of(declared.type)->is_const)) {
    refuse_at(t, declared.name,
              "static variables in functions are not translated; put '%s' outside",
              declared.name->text);
  }
  if (is(t, ":")) refuse(t, "range-based for is not translated");
  bool has_initialiser = among(t->now.at->text, "= ( {");
  value first = has_initialiser ? parse_initialiser(t, &declared.type) : (value){0};
  if (declared.type->kind != TYPE_REFERENCE) size_of(t, declared.type);
  if (!has_initialiser && declared.type->kind == TYPE_REFERENCE) refuse_token(t, "an initialiser");
  const char *name = fresh_name(t, declared.name->text);
  value target = {.text = name, .type = declared.type, .space = SPACE_PRIVATE};
  /* Code reads arrays of floats as float4, which CUDA's own alignment happens to allow. */
  if (!alignment && declared.type->kind == TYPE_ARRAY && alignment_of(t, declared.type) < 16) {
    alignment = 16;
  }
  EMIT(t, "%s%s", declaration(t, declared.type, name), aligned_attribute(t, alignment));
  if (has_initialiser && !is_masked(t)) {
    EMIT(t, " = %s;\n", first.text);
  } else {
    EMIT(t, ";\n");
    emit_guarded(t, has_initialiser ? store_statement(t, target, first)
                                    : construction_statement(t, target));
    first.varies |= !has_initialiser && element_of(declared.type)->kind == TYPE_RECORD;
  }
  add_variable(t, declared, name, facts, first);
}

void parse_local_declaration(translator *t) {
  specifiers base = parse_specifiers(t);
  if (accept(t, ";")) return;
  do {
    declarator declared = parse_declarator(t, &base);
    if (!declared.name) refuse_token(t, "a name");
    const symbol *known = find_in(t, t->now.scope, declared.name->text, NULL);
    if (known && known->kind == SYMBOL_VALUE) {
      refuse_at(t, declared.name, "'%s' is already declared", declared.name->text);
    }
    bool is_opencl_local = base.pointee_space == SPACE_LOCAL && !element_of(declared.type)->target;
    if (base.is_shared || is_opencl_local) {
      while (parse_attribute(t, &base.alignment)) continue;
      declare_shared(t, &base, declared);
    } else {
      declare_local(t, &base, declared);
    }
  } while (accept(t, ","));
  expect(t, ";");
}

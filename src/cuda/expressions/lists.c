/* Lists in braces, and what a declaration leaves to its initialiser. */
#include "cuda/statements/statements.h"

typedef struct {
  value_list items;
  int next;
  value summary; /* whether any item varies or has effects */
} list_reader;

static bool is_aggregate(translator *t, const type *of) {
  return of->kind == TYPE_ARRAY || (of->kind == TYPE_RECORD && complete(t, of)->is_aggregate);
}

static const char *fill(translator *t, list_reader *reader, const type *of);

/* Inner braces may be left out, so an aggregate may take several items. */
static const char *take_element(translator *t, list_reader *reader, const type *of) {
  value item = reader->items.items[reader->next];
  bool is_whole = item.type->kind == TYPE_LIST || same_shape(plain(t, item.type), plain(t, of));
  if (!is_whole && is_aggregate(t, of)) {
    int before = reader->next;
    const char *text = fill(t, reader, of);
    if (reader->next == before) refuse(t, "'%s' has no members to initialise", type_name(t, of));
    return text;
  }
  reader->next++;
  item = convert(t, item, of);
  reader->summary = derived(NULL, NULL, reader->summary, item);
  return item.text;
}

static const char *missing_element(translator *t, const type *of, const token *initialiser,
                                   scope *in) {
  const type *element = element_of(of);
  if (initialiser) {
    position before = detour(t, initialiser, in);
    const char *text = parse_initialiser(t, &of).text;
    t->now = before;
    return text;
  }
  if (element->kind != TYPE_RECORD) return of->kind == TYPE_ARRAY ? "{0}" : "0";
  return from_list(t, (value){.type = basic_type(t, TYPE_LIST)}, of).text;
}

static const char *fill(translator *t, list_reader *reader, const type *of) {
  const record *owner = of->kind == TYPE_RECORD ? of->record : NULL;
  size_of(t, of);
  int64_t count = owner ? owner->members.count : of->bound->number;
  if (owner && owner->form.is_union && count) count = 1;
  const type *innermost = element_of(of);
  bool must_fill = innermost->kind == TYPE_RECORD && innermost->record->has_constructors;
  buffer out = {0};
  descend(t);
  for (int64_t i = 0; i < count && (reader->next < reader->items.count || must_fill); i++) {
    const member *m = owner ? &owner->members.items[i] : NULL;
    const type *element = m ? m->type : of->target;
    spend(t, 16);
    const char *text =
        reader->next < reader->items.count
            ? take_element(t, reader, element)
            : missing_element(t, element, m ? m->initialiser : NULL, owner ? owner->scope : NULL);
    append(t, &out, "%s%s", i ? ", " : "", text);
  }
  ascend(t);
  return format(t, "{%s}", out.length ? out.data : "0");
}

value from_list(translator *t, value list, const type *to) {
  value_list items = list.items;
  if (to->kind == TYPE_RECORD) {
    bool is_copy = items.count == 1 && plain(t, items.items->type) == plain(t, to);
    if (is_copy || !is_aggregate(t, to)) return construct(t, to, items);
  } else if (to->kind != TYPE_ARRAY) {
    if (items.count > 1) refuse(t, "'%s' takes one value", type_name(t, to));
    value zero = integer_value(t, integer_type(t, 32, false), 0);
    return convert(t, items.count ? *items.items : zero, to);
  }
  list_reader reader = {.items = items};
  const char *text = fill(t, &reader, to);
  if (reader.next < items.count) refuse(t, "too many values for '%s'", type_name(t, to));
  if (to->kind == TYPE_RECORD) text = format(t, "((%s)%s)", declaration(t, to, ""), text);
  return derived(to, text, reader.summary, reader.summary);
}

static const type *with_auto_replaced(translator *t, const type *declared, const type *actual) {
  if (declared->kind == TYPE_AUTO) {
    return qualified(t, actual, declared->is_const, declared->is_volatile);
  }
  if (!declared->target || !actual->target) return declared;
  type changed = *declared;
  changed.target = with_auto_replaced(t, declared->target, actual->target);
  return make_type(t, changed);
}

static const type *array_completed_by(translator *t, const type *declared, value list) {
  value first = list;
  while (first.type->kind == TYPE_LIST && first.items.count) first = *first.items.items;
  if (element_of(declared)->kind == TYPE_POINTER && first.type->kind != TYPE_LIST) {
    declared = with_elements(t, declared, completed_by(t, element_of(declared), first));
  }
  if (declared->bound) return declared;
  int count = 0;
  for (list_reader reader = {.items = list.items}; reader.next < list.items.count; count++) {
    take_element(t, &reader, declared->target);
  }
  if (!count) refuse(t, "an array needs at least one element");
  type changed = *declared;
  changed.bound = number_type(t, count);
  return make_type(t, changed);
}

const type *completed_by(translator *t, const type *declared, value initialiser) {
  const type *actual = initialiser.type;
  if (declared->kind == TYPE_ARRAY) {
    if (actual->kind != TYPE_LIST) refuse(t, "an array's values go in braces");
    return array_completed_by(t, declared, initialiser);
  }
  if (actual->kind == TYPE_LIST && initialiser.items.count == 1) {
    return completed_by(t, declared, *initialiser.items.items);
  }
  if (declared->kind == TYPE_REFERENCE) {
    declared = with_auto_replaced(t, declared, pointer_to(t, actual, SPACE_OPEN));
    bool is_direct =
        initialiser.is_lvalue && same_shape(plain(t, actual), plain(t, declared->target));
    actual = pointer_to(t, actual, is_direct ? initialiser.space : SPACE_PRIVATE);
    return adopt_spaces(t, declared, actual);
  }
  if (actual->kind == TYPE_ARRAY) actual = pointer_to(t, actual->target, initialiser.space);
  if (declared->kind == TYPE_POINTER && actual->kind == TYPE_RECORD) {
    actual = scalar(t, initialiser).type;
  }
  actual = plain(t, actual);
  return adopt_spaces(t, with_auto_replaced(t, declared, actual), actual);
}

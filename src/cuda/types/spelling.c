/* Spells types: as C++ for messages, and as OpenCL C for the output. */
#include <inttypes.h>

#include "cuda/types/types.h"

static const char *integer_name(const type *of) {
  return of->bits == 8 ? "char" : of->bits == 16 ? "short" : of->bits == 32 ? "int" : "long";
}

static const char *record_name(translator *t, const record *of) {
  buffer out = {0};
  descend(t);
  for (int i = 0; i < of->arguments.count; i++) {
    append(t, &out, "%s%s", i ? ", " : "<", type_name(t, of->arguments.items[i]));
  }
  ascend(t);
  return format(t, "%s%s%s", of->name, contents(&out), out.length ? ">" : "");
}

static const char *unqualified_name(translator *t, const type *of) {
  if (of->kind == TYPE_INTEGER && of->number < 0) {
    return of->bits == 8 ? "signed char" : of->is_unsigned ? "unsigned long long" : "long long";
  }
  switch (of->kind) {
  case TYPE_VOID: return "void";
  case TYPE_BOOL: return "bool";
  case TYPE_INTEGER: return format(t, "%s%s", of->is_unsigned ? "unsigned " : "", integer_name(of));
  case TYPE_REAL: return is_double(of) ? "double" : "float";
  case TYPE_POINTER: return format(t, "%s*", type_name(t, of->target));
  case TYPE_REFERENCE: return format(t, "%s&", type_name(t, of->target));
  case TYPE_ARRAY: return format(t, "%s[]", type_name(t, of->target));
  case TYPE_RECORD: return record_name(t, of->record);
  case TYPE_NULL: return "nullptr";
  case TYPE_STRING: return "a string";
  case TYPE_LIST: return "{...}";
  case TYPE_NUMBER: return format(t, "%" PRId64, of->number);
  default: return "auto";
  }
}

const char *type_name(translator *t, const type *of) {
  bool shows_const = of->is_const && of->kind != TYPE_POINTER;
  return format(t, "%s%s", shows_const ? "const " : "", unqualified_name(t, of));
}

const char *space_name(space where) {
  return where == SPACE_PRIVATE ? "private" : where == SPACE_LOCAL ? "local" : "global";
}

static const char *base_name(translator *t, const type *of) {
  switch (of->kind) {
  case TYPE_VOID: return "void";
  /* OpenCL's bool has no fixed size, and may not be in a kernel's arguments. */
  case TYPE_BOOL: return "uchar";
  case TYPE_INTEGER: return format(t, "%s%s", of->is_unsigned ? "u" : "", integer_name(of));
  case TYPE_REAL: return size_of(t, of) == 8 ? "double" : "float";
  case TYPE_RECORD: return (of->record->is_being_read ? of->record : complete(t, of))->output_name;
  case TYPE_STRING: refuse(t, "strings are translated only as arguments of printf");
  default: refuse(t, "'%s' cannot be stored", type_name(t, of));
  }
}

/* `const` is checked here and left out of the output, where initialisers may become assignments. */
static const char *declare_in(translator *t, const type *of, const char *inner, const char *where) {
  const char *qualifiers = format(t, "%s%s", where, of->is_volatile ? "volatile " : "");
  if (of->kind == TYPE_ARRAY) {
    size_of(t, of);
    return declare_in(t, of->target, format(t, "%s[%" PRId64 "]", inner, of->bound->number), where);
  }
  if (of->kind != TYPE_POINTER && of->kind != TYPE_REFERENCE) {
    return format(t, "%s%s%s%s", qualifiers, base_name(t, of), *inner ? " " : "", inner);
  }
  inner = format(t, of->target->kind == TYPE_ARRAY ? "(*%s%s)" : "*%s%s", qualifiers, inner);
  return declare_in(t, of->target, inner, format(t, "%s ", space_name(of->space)));
}

const char *declaration(translator *t, const type *of, const char *name) {
  return declare_in(t, of, name, "");
}

const char *declaration_in(translator *t, const type *of, const char *name, space where) {
  return declare_in(t, of, name, format(t, "%s ", space_name(where)));
}

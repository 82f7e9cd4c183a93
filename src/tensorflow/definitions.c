/* The definitions of definitions.h. */
#include "definitions.h"

#include <stdlib.h>
#include <string.h>

#include "support/platform/platform.h"

enum { DEFINED_DEFAULT = 3 };
enum {
  ARGUMENT_TYPE = 3,
  ARGUMENT_TYPE_NAME,
  ARGUMENT_COUNT,
  ARGUMENT_TYPES,
  ARGUMENT_IS_REFERENCE = 16
};
enum { REFERENCE_TYPES = 100 };

typedef struct known_op {
  struct known_op *next;
  TF_Buffer definition;
  span name;
  char text[];
} known_op;

static known_op *ask_tensorflow(span op) {
  static TF_Graph *any_graph;
  if (!any_graph) any_graph = tf.TF_NewGraph();
  known_op *fresh = calloc(1, sizeof *fresh + op.length + 1);
  if (!fresh) return NULL;
  fresh->name = (span){memcpy(fresh->text, op.data, op.length), op.length};
  TF_Status *status = tf.TF_NewStatus();
  tf.TF_GraphGetOpDef(any_graph, fresh->text, &fresh->definition, status);
  tf.TF_DeleteStatus(status);
  if (fresh->definition.data) return fresh;
  free(fresh);
  return NULL;
}

span definition_of(span op) {
  static mutex lock;
  static known_op *first;
  mutex_lock(&lock);
  known_op **link = &first;
  while (*link && span_compare((*link)->name, op) != 0) link = &(*link)->next;
  if (!*link && op.length) *link = ask_tensorflow(op);
  span found = *link ? (span){(*link)->definition.data, (*link)->definition.length} : span_of("");
  mutex_unlock(&lock);
  return found;
}

span attribute_value(const node_def *self, span definition, span name) {
  span own = find_attribute(self, name);
  if (own.data) return own;
  for (wire_field field; wire_next_of(&definition, DEFINED_ATTRIBUTE, &field);)
    if (span_compare(wire_find(field.bytes, DEFINED_NAME).bytes, name) == 0)
      return wire_find(field.bytes, DEFINED_DEFAULT).bytes;
  return span_of("");
}

/* The type of an argument's tensor with this index; or else 0, with their count taken off it. */
static int64_t type_within(const node_def *self, span definition, span defined, int *index) {
  span name = wire_find(defined, ARGUMENT_TYPES).bytes;
  int64_t type = 0;
  if (name.length) {
    span list = wire_find(attribute_value(self, definition, name), VALUE_LIST).bytes;
    for (wire_integers types = {list, {0}, VALUE_TYPE}; wire_next_integer(&types, &type);)
      if ((*index)-- == 0) return type;
    return 0;
  }
  name = wire_find(defined, ARGUMENT_COUNT).bytes;
  int count = name.length
                  ? (int)wire_find(attribute_value(self, definition, name), VALUE_INTEGER).integer
                  : 1;
  *index -= count;
  if (*index >= 0) return 0;
  name = wire_find(defined, ARGUMENT_TYPE_NAME).bytes;
  type = (int64_t)(name.length ? wire_find(attribute_value(self, definition, name), VALUE_TYPE)
                               : wire_find(defined, ARGUMENT_TYPE))
             .integer;
  return type + (wire_find(defined, ARGUMENT_IS_REFERENCE).integer ? REFERENCE_TYPES : 0);
}

argument argument_at(const node_def *self, span definition, int side, int index) {
  wire_field field;
  for (span rest = definition; index >= 0 && wire_next_of(&rest, side, &field);) {
    int64_t type = type_within(self, definition, field.bytes, &index);
    if (type) return (argument){wire_find(field.bytes, DEFINED_NAME).bytes, (TF_DataType)type};
  }
  return (argument){0};
}

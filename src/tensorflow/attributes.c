/* A node's attributes: read once, when TensorFlow builds its kernel, and looked up by name. */
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

enum { OP_DEF_ATTRIBUTE = 4, ATTRIBUTE_DEF_NAME = 1, ATTRIBUTE_DEF_TYPE = 2 };

static attribute_kind kind_named(span type) {
  static const char *const names[ATTRIBUTE_KIND_COUNT] = {
      "type", "int", "float", "bool", "string", "list(int)", "list(float)"};
  int kind = 0;
  while (kind < ATTRIBUTE_KIND_COUNT && !span_is(type, names[kind])) kind++;
  return (attribute_kind)kind;
}

/* False if memory runs out. */
static bool read_sequence(attribute *into, TF_OpKernelConstruction *from, TF_Status *status) {
  int32_t elements = 0;
  int32_t bytes = 0;
  tf.TF_OpKernelConstruction_GetAttrSize(from, into->name, &elements, &bytes, status);
  if (!succeeded(status)) return true;
  bool is_text = into->kind == ATTRIBUTE_TEXT;
  into->count = is_text ? bytes : elements;
  if (into->count < 0) into->count = 0;
  into->data = calloc((size_t)into->count + 1, is_text ? 1 : sizeof(int64_t));
  if (!into->data) return false;
  if (is_text)
    tf.TF_OpKernelConstruction_GetAttrString(from, into->name, into->data, into->count, status);
  else if (into->kind == ATTRIBUTE_INTEGERS)
    tf.TF_OpKernelConstruction_GetAttrInt64List(from, into->name, into->data, into->count, status);
  else
    tf.TF_OpKernelConstruction_GetAttrFloatList(from, into->name, into->data, into->count, status);
  return true;
}

static bool read_attribute(attribute *into, TF_OpKernelConstruction *from, TF_Status *status) {
  TF_DataType type = 0;
  TF_Bool flag = 0;
  switch (into->kind) {
  case ATTRIBUTE_TYPE:
    tf.TF_OpKernelConstruction_GetAttrType(from, into->name, &type, status);
    into->integer = type;
    return true;
  case ATTRIBUTE_FLAG:
    tf.TF_OpKernelConstruction_GetAttrBool(from, into->name, &flag, status);
    into->integer = flag;
    return true;
  case ATTRIBUTE_INTEGER:
    tf.TF_OpKernelConstruction_GetAttrInt64(from, into->name, &into->integer, status);
    return true;
  case ATTRIBUTE_FLOAT:
    tf.TF_OpKernelConstruction_GetAttrFloat(from, into->name, &into->number, status);
    return true;
  default: return read_sequence(into, from, status);
  }
}

op_kernel *kernel_new(const op_row *row, span definition, TF_OpKernelConstruction *construction) {
  size_t capacity = 0;
  wire_field field;
  for (span rest = definition; wire_next(&rest, &field);)
    capacity += field.number == OP_DEF_ATTRIBUTE;
  op_kernel *kernel = calloc(1, sizeof *kernel + capacity * sizeof(attribute));
  if (!kernel) return NULL;
  kernel->row = row;
  TF_Status *status = tf.TF_NewStatus();
  bool has_memory = true;
  while (has_memory && wire_next(&definition, &field)) {
    if (field.number != OP_DEF_ATTRIBUTE) continue;
    span name = wire_find(field.bytes, ATTRIBUTE_DEF_NAME).bytes;
    attribute next = {.kind = kind_named(wire_find(field.bytes, ATTRIBUTE_DEF_TYPE).bytes)};
    if (next.kind == ATTRIBUTE_KIND_COUNT || name.length >= sizeof next.name) continue;
    memcpy(next.name, name.data, name.length);
    has_memory = read_attribute(&next, construction, status);
    if (succeeded(status))
      kernel->attributes[kernel->attribute_count++] = next;
    else
      free(next.data);
  }
  tf.TF_DeleteStatus(status);
  if (has_memory) return kernel;
  kernel_release(kernel);
  return NULL;
}

void kernel_release(void *kernel) {
  op_kernel *self = kernel;
  for (int i = 0; self && i < self->attribute_count; i++) free(self->attributes[i].data);
  free(self);
}

static const attribute *find(const op_call *call, const char *name) {
  static const attribute absent;
  for (int i = 0; i < call->kernel->attribute_count; i++)
    if (strcmp(call->kernel->attributes[i].name, name) == 0) return &call->kernel->attributes[i];
  return &absent;
}

int64_t attribute_integer(const op_call *call, const char *name) {
  return find(call, name)->integer;
}

bool attribute_flag(const op_call *call, const char *name) { return find(call, name)->integer; }

float attribute_float(const op_call *call, const char *name) { return find(call, name)->number; }

const char *attribute_text(const op_call *call, const char *name) {
  const char *text = find(call, name)->data;
  return text ? text : "";
}

bool attribute_is(const op_call *call, const char *name, const char *text) {
  return strcmp(attribute_text(call, name), text) == 0;
}

integers attribute_integers(op_call *call, const char *name) {
  const attribute *found = find(call, name);
  integers list = {found->count};
  REQUIRE(call, list.count <= LENGTH(list.at), "%s has %d elements, and the limit is %d", name,
          list.count, LENGTH(list.at));
  if (found->data) memcpy(list.at, found->data, list.count * sizeof(int64_t));
  return list;
}

const float *attribute_floats(const op_call *call, const char *name, int *count) {
  const attribute *found = find(call, name);
  *count = found->count;
  return found->data;
}

cw_dtype attribute_dtype(op_call *call, const char *name) {
  cw_dtype dtype = dtype_from_tensorflow((TF_DataType)attribute_integer(call, name));
  if (dtype == CW_DTYPE_COUNT) fail(call, TF_UNIMPLEMENTED, "the device lacks this %s", name);
  return dtype;
}

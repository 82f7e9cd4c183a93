/* Tensor lists inside a cluster. A list is only the walk's note of its elements, and moves no data.
 */
#include "ops/compose.h"
#include "walk.h"

#include <stdlib.h>

/* A scalar stands for an unknown rank. */
static integers input_partial_shape(op_call *call, int index) {
  return input_shape(call, index).count ? input_integers(call, index) : (integers){-1};
}

static integers merged(op_call *call, integers a, integers b) {
  if (a.count < 0 || b.count < 0) return a.count < 0 ? b : a;
  bool fits = a.count == b.count;
  for (int i = 0; i < a.count && fits; i++) fits = a.at[i] < 0 || b.at[i] < 0 || a.at[i] == b.at[i];
  REQUIRE(call, fits, "a list's elements cannot have both the shapes %s and %s", shape_text(a),
          shape_text(b));
  for (int i = 0; i < a.count; i++)
    if (a.at[i] < 0) a.at[i] = b.at[i];
  return a;
}

static bool is_complete(integers shape) {
  for (int i = 0; i < shape.count; i++)
    if (shape.at[i] < 0) return false;
  return shape.count >= 0;
}

static void lengthen(op_call *call, item *list, int64_t length) {
  if ((size_t)length > list->capacity) {
    item **grown = (item **)realloc((void *)list->elements, 2 * (size_t)length * sizeof(item *));
    if (!grown) fail_for_memory(call);
    list->elements = grown;
    list->capacity = 2 * (size_t)length;
  }
  while (list->length < length) list->elements[list->length++] = NULL;
}

static item *output_list(op_call *call, integers element_shape, int64_t length) {
  REQUIRE(call, length >= 0, "a list cannot have %jd elements", length);
  item *list = call->inner->outputs[0] = item_new(call);
  list->element_dtype = attribute_dtype(call, "element_dtype");
  list->most_elements = -1;
  list->element_shape = malloc(sizeof element_shape);
  if (!list->element_shape) fail_for_memory(call);
  *list->element_shape = element_shape;
  lengthen(call, list, length);
  return list;
}

static item *any_input_list(op_call *call) {
  item *list = call->inner->inputs[0];
  REQUIRE(call, list->element_shape, "the input is no list");
  return list;
}

static item *typed_input_list(op_call *call) {
  item *list = any_input_list(call);
  REQUIRE(call, list->element_dtype == attribute_dtype(call, "element_dtype"),
          "the list holds %s, which this op does not take", cw_dtype_name(list->element_dtype));
  return list;
}

/* The input as output 0: itself if nothing else has it, or else a copy. */
static item *list_to_change(op_call *call) {
  item *list = typed_input_list(call);
  if (list->references == 1) return call->inner->outputs[0] = item_retain(list);
  item *copy = output_list(call, *list->element_shape, list->length);
  copy->most_elements = list->most_elements;
  for (int64_t i = 0; i < list->length; i++) copy->elements[i] = item_retain(list->elements[i]);
  return copy;
}

/* What an element that was never set has. */
static integers common_shape(op_call *call, const item *list, int shape_index) {
  integers shape = merged(call, *list->element_shape, input_partial_shape(call, shape_index));
  for (int64_t i = 0; i < list->length && !is_complete(shape); i++)
    if (list->elements[i]) shape = merged(call, shape, item_shape(call, list->elements[i]));
  REQUIRE(call, is_complete(shape),
          "an element of the list is not set, and its shape is not known");
  return shape;
}

static void output_element(op_call *call, int index, const item *list, int64_t at,
                           int shape_index) {
  REQUIRE(call, at >= 0 && at < list->length,
          "Trying to access element %jd in a list with %jd elements.", at, list->length);
  if (list->elements[at])
    call->inner->outputs[index] = item_retain(list->elements[at]);
  else
    output(call, index,
           filled(device_of(call), list->element_dtype, common_shape(call, list, shape_index), 0));
}

static void set_element(op_call *call, item *list, int64_t at, int index) {
  merged(call, *list->element_shape, input_shape(call, index));
  lengthen(call, list, at + 1);
  item_release(list->elements[at]);
  list->elements[at] = item_retain(call->inner->inputs[index]);
}

static void empty_list(op_call *call) {
  output_list(call, input_partial_shape(call, 0), 0)->most_elements = input_integer(call, 1);
}

static void reserve(op_call *call) {
  output_list(call, input_partial_shape(call, 0), input_integer(call, 1));
}

static void from_tensor(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  require_axes(call, "the tensor", shape, 1);
  integers row = without_axis(shape, 0);
  merged(call, input_partial_shape(call, 1), row);
  item *list = output_list(call, input_partial_shape(call, 1), shape.at[0]);
  for (int64_t i = 0; i < list->length; i++)
    list->elements[i] = item_of_value(call, reshaped(sliced(x, 0, i, 1), row));
}

static void push_back(op_call *call) {
  item *list = list_to_change(call);
  REQUIRE(call, list->most_elements < 0 || list->length < list->most_elements,
          "Tried to push item into a full list of %jd elements", list->length);
  set_element(call, list, list->length, 1);
}

static void pop_back(op_call *call) {
  item *list = list_to_change(call);
  output_element(call, 1, list, list->length - 1, 1);
  item_release(list->elements[--list->length]);
}

static void get_item(op_call *call) {
  output_element(call, 0, typed_input_list(call), input_integer(call, 1), 2);
}

static void set_item(op_call *call) {
  item *list = list_to_change(call);
  int64_t at = input_integer(call, 1);
  REQUIRE(call,
          at >= 0 && (at < list->length || attribute_flag(call, "resize_if_index_out_of_bounds")),
          "Trying to modify element %jd in a list with %jd elements.", at, list->length);
  set_element(call, list, at, 2);
}

static void stack(op_call *call) {
  const item *list = typed_input_list(call);
  int64_t expected = attribute_integer(call, "num_elements");
  REQUIRE(call, expected < 0 || expected == list->length,
          "a list of %jd elements was expected, not of %jd", expected, list->length);
  integers shape = common_shape(call, list, 1);
  cw_value **parts = (cw_value **)scratch(call, list->length * sizeof(cw_value *));
  for (int64_t i = 0; i < list->length; i++) {
    cw_value *part = list->elements[i] ? item_value(call, list->elements[i])
                                       : filled(device_of(call), list->element_dtype, shape, 0);
    require_shape(call, "each element of the list", shape_of(part), shape);
    parts[i] = checked(call, reshaped(part, with_axis(shape, 0, 1)));
  }
  output(call, 0,
         list->length ? cw_concatenate((int)list->length, parts, 0)
                      : filled(device_of(call), list->element_dtype, with_axis(shape, 0, 0), 0));
}

static void length(op_call *call) {
  output_integers(call, 0, 0, SHAPE(any_input_list(call)->length));
}

static void element_shape(op_call *call) {
  integers shape = *any_input_list(call)->element_shape;
  output_integers(call, 0, shape.count >= 0, shape.count >= 0 ? shape : SHAPE(-1));
}

#define LIST_ROW(name, compose, known)                                                             \
  { name, compose, "element_dtype", ALL_DTYPES, known, BUILTIN_LISTS }

const op_row list_ops[] = {
    LIST_ROW("EmptyTensorList", empty_list, "element_shape max_num_elements"),
    LIST_ROW("TensorListFromTensor", from_tensor, "element_shape"),
    LIST_ROW("TensorListGetItem", get_item, "index element_shape"),
    LIST_ROW("TensorListPopBack", pop_back, "element_shape"),
    LIST_ROW("TensorListPushBack", push_back, NULL),
    LIST_ROW("TensorListReserve", reserve, "element_shape num_elements"),
    LIST_ROW("TensorListSetItem", set_item, "index"),
    LIST_ROW("TensorListStack", stack, "element_shape"),
    {"TensorListElementShape", element_shape, .variant = BUILTIN_MEASURES},
    {"TensorListLength", length, .variant = BUILTIN_MEASURES},
    {NULL}};

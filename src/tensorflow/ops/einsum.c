/* Einstein summation of one or two tensors, as views around at most one matrix product. */
#include "compose.h"

#include <string.h>

/* A label is a character. The axes under an ellipsis get those from ELLIPSIS on, counted from the
 * last so that they line up as in broadcasting. */
enum { ELLIPSIS = 256, LABEL_COUNT = ELLIPSIS + CW_MAX_RANK };

typedef struct {
  cw_value *value;
  integers labels;
} operand;

static int place_of(integers labels, int64_t label) {
  for (int i = 0; i < labels.count; i++)
    if (labels.at[i] == label) return i;
  return -1;
}

static bool has(integers labels, int64_t label) { return place_of(labels, label) >= 0; }

/* Those of `labels` that are, or are not, among `others`, each once. */
static integers among(integers labels, integers others, bool are) {
  integers kept = {0};
  for (int i = 0; i < labels.count; i++)
    if (has(others, labels.at[i]) == are && !has(kept, labels.at[i]))
      kept.at[kept.count++] = labels.at[i];
  return kept;
}

static integers sizes_of(integers labels, const int64_t *sizes) {
  for (int i = 0; i < labels.count; i++) labels.at[i] = sizes[labels.at[i]];
  return labels;
}

static int64_t count_of(integers labels, const int64_t *sizes) {
  return product(sizes_of(labels, sizes), 0, labels.count);
}

/* Reads the subscripts at `*text`, and moves past them. */
static integers parse(op_call *call, const char **text, int ellipsis_axes) {
  integers labels = {0};
  for (const char *end = *text + strcspn(*text, ",-"); *text < end; ++*text) {
    if (strncmp(*text, "...", 3) != 0) {
      labels = joined(call, labels, SHAPE((unsigned char)**text));
      continue;
    }
    for (int i = ellipsis_axes - 1; i >= 0; i--) labels = joined(call, labels, SHAPE(ELLIPSIS + i));
    *text += 2;
  }
  return labels;
}

/* Notes its labels' sizes, and the most axes that an ellipsis has stood for. */
static operand read_operand(op_call *call, int index, const char **text, int64_t *sizes,
                            int *ellipsis_axes) {
  operand self = {input(call, index)};
  integers shape = shape_of(call, self.value);
  const char *start = *text;
  int unnamed = shape.count - parse(call, &start, 0).count;
  self.labels = parse(call, text, unnamed);
  REQUIRE(call, self.labels.count == shape.count, "input %d of %s cannot have the shape %s", index,
          attribute_text(call, "equation"), shape_text(call, shape));
  if (unnamed > *ellipsis_axes) *ellipsis_axes = unnamed;
  for (int axis = 0; axis < shape.count; axis++) {
    int64_t *size = &sizes[self.labels.at[axis]];
    bool broadcasts = self.labels.at[axis] >= ELLIPSIS;
    if (*size < 0 || (broadcasts && *size == 1)) *size = shape.at[axis];
    REQUIRE(call, shape.at[axis] == *size || (broadcasts && shape.at[axis] == 1),
            "axis %d of input %d of %s must have %ld elements, but the shape is %s", axis, index,
            attribute_text(call, "equation"), *size, shape_text(call, shape));
  }
  return self;
}

/* Where the elements of a packed tensor with `labels` lie, along axes in the given order. A label
 * that it has twice follows the diagonal, and one that it lacks repeats. */
static cw_layout layout_of(integers labels, integers shape, integers order, const int64_t *sizes) {
  cw_layout packed = cw_layout_packed(shape.count, shape.at);
  cw_layout layout = {order.count};
  for (int i = 0; i < order.count; i++) layout.shape[i] = sizes[order.at[i]];
  for (int axis = 0; axis < shape.count; axis++)
    if (shape.at[axis] != 1)
      layout.strides[place_of(order, labels.at[axis])] += packed.strides[axis];
  return layout;
}

/* The operand with the `kept` labels as its axes, summed over its others. */
static cw_value *arranged(op_call *call, operand self, integers kept, const int64_t *sizes) {
  integers order = joined(call, kept, among(self.labels, kept, false));
  cw_layout layout = layout_of(self.labels, shape_of(call, self.value), order, sizes);
  cw_value *view = cw_view(self.value, &layout);
  uint32_t summed = (1U << order.count) - (1U << kept.count);
  return summed ? cw_reduce(CW_REDUCE_SUM, view, summed, false) : view;
}

static cw_value *as_matrices(op_call *call, operand self, integers batch, integers rows,
                             integers columns, const int64_t *sizes) {
  cw_value *x = arranged(call, self, joined(call, joined(call, batch, rows), columns), sizes);
  return reshaped(x,
                  SHAPE(count_of(batch, sizes), count_of(rows, sizes), count_of(columns, sizes)));
}

/* Whether the axis that runs along memory has one of these labels. */
static bool ends_in(operand self, integers labels) {
  return self.labels.count > 0 && has(labels, self.labels.at[self.labels.count - 1]);
}

static operand contracted(op_call *call, operand a, operand b, integers result,
                          const int64_t *sizes) {
  integers shared = among(a.labels, b.labels, true);
  integers batch = among(result, shared, true);
  integers inner = among(shared, result, false);
  integers rows = among(among(a.labels, result, true), shared, false);
  integers columns = among(among(b.labels, result, true), shared, false);
  integers labels = joined(call, joined(call, batch, rows), columns);
  if (inner.count == 0) {
    cw_value *first = arranged(call, a, labels, sizes);
    return (operand){multiply(first, arranged(call, b, labels, sizes)), labels};
  }
  bool flips_a = ends_in(a, rows);
  bool flips_b = ends_in(b, inner);
  cw_value *left =
      as_matrices(call, a, batch, flips_a ? inner : rows, flips_a ? rows : inner, sizes);
  cw_value *right =
      as_matrices(call, b, batch, flips_b ? columns : inner, flips_b ? inner : columns, sizes);
  return (operand){reshaped(cw_matmul(left, right, flips_a, flips_b), sizes_of(labels, sizes)),
                   labels};
}

static void einsum(op_call *call) {
  const char *equation = attribute_text(call, "equation");
  const char *text = equation;
  int count = input_count(call);
  REQUIRE(call, count <= 2, "einsum takes one or two inputs, not %d", count);
  int64_t sizes[LABEL_COUNT];
  for (int label = 0; label < LABEL_COUNT; label++) sizes[label] = -1;
  operand operands[2] = {{0}};
  int ellipsis_axes = 0;
  for (int i = 0; i < count; i++) {
    operands[i] = read_operand(call, i, &text, sizes, &ellipsis_axes);
    const char *separator = i + 1 < count ? "," : "->";
    REQUIRE(call, strncmp(text, separator, strlen(separator)) == 0,
            "the equation %s does not suit %d inputs", equation, count);
    text += strlen(separator);
  }
  integers result = parse(call, &text, ellipsis_axes);
  REQUIRE(call, !*text && (!ellipsis_axes || has(result, ELLIPSIS)),
          "the result of %s needs one list of labels, with an ellipsis if the inputs use theirs",
          equation);
  for (int i = 0; i < result.count; i++)
    REQUIRE(call, sizes[result.at[i]] >= 0, "the result of %s has a label that no input has",
            equation);
  integers distinct = among(result, result, true);
  operand whole =
      count == 2 ? contracted(call, operands[0], operands[1], distinct, sizes) : operands[0];
  cw_value *value = arranged(call, whole, distinct, sizes);
  if (distinct.count < result.count) { /* a label that repeats fills a diagonal */
    integers shape = sizes_of(result, sizes);
    cw_layout diagonal = layout_of(result, shape, distinct, sizes);
    value = cw_update(filled(call, output_dtype(call, 0), shape, 0), &diagonal, value);
  }
  output(call, 0, value);
}

const op_row einsum_ops[] = {{"Einsum", einsum, "T", NUMBERS}, {NULL}};

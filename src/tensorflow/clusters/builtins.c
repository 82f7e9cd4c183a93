/* The ops that TensorFlow runs by itself on any device, as a walk runs them. */
#include "ops/compose.h"
#include "walk.h"

static void pass_on(op_call *call) {
  for (int i = 0; i < output_count(call); i++)
    call->inner->outputs[i] = item_retain(call->inner->inputs[i]);
}

bool input_is_true(op_call *call, int index) {
  require_rank(call, "a predicate", input_shape(call, index), 0);
  return *(const bool *)input_host_data(call, index);
}

static void keep(item **place, item *kept) {
  item_retain(kept);
  item_release(*place);
  *place = kept;
}

static void merge(op_call *call) {
  const inner_op *op = call->inner;
  if (op->side && op->inputs[0] && op->inputs[1]) return merge_sides(call);
  item *given = op->inputs[0] ? op->inputs[0] : op->inputs[1];
  if (op->current->kind == CARRIES) {
    item **part = &op->walk->state[op->current->state];
    if (op->walk->turns > 0 || !*part) keep(part, given);
    given = *part;
  }
  op->outputs[0] = item_retain(given);
}

static void condition(op_call *call) {
  walk *w = call->inner->walk;
  bool is_driven = call->inner->current->kind == DECIDES;
  if (is_driven && w->most_turns >= 0) {
    require_rank(call, "a predicate", input_shape(call, 0), 0);
    keep(&w->condition, call->inner->inputs[0]);
    w->turns_again = w->turns++ < w->most_turns;
    *(bool *)tf.TF_TensorData(call_new_output(call, 0, 0, NULL, sizeof(bool))) = w->turns_again;
    return;
  }
  w->turns |= is_driven;
  w->turns_again = input_is_true(call, 0);
  pass_on(call);
}

static void constant(op_call *call) {
  instruction *own = call->inner->current;
  if (!own->constant) {
    run_on_host(call);
    own->constant = call->inner->outputs[0];
  }
  call->inner->outputs[0] = item_retain(own->constant);
}

static void read_value(op_call *call) {
  output(call, 0, read_variable(call, 0, output_dtype(call, 0)));
}

/* ---- Shapes ---- */

void output_integers(op_call *call, int index, int rank, integers numbers) {
  size_t size = cw_dtype_size(output_dtype(call, index));
  void *data = tf.TF_TensorData(
      call_new_output(call, index, rank, &(int64_t){numbers.count}, size * numbers.count));
  for (int i = 0; i < numbers.count; i++) {
    REQUIRE(call, size == sizeof(int64_t) || numbers.at[i] <= INT32_MAX,
            "%jd does not fit in int32", numbers.at[i]);
    if (size == sizeof(int64_t))
      ((int64_t *)data)[i] = numbers.at[i];
    else
      ((int32_t *)data)[i] = (int32_t)numbers.at[i];
  }
}

static void shapes(op_call *call) {
  for (int i = 0; i < output_count(call); i++) output_integers(call, i, 1, input_shape(call, i));
}

static void size(op_call *call) {
  integers shape = input_shape(call, 0);
  output_integers(call, 0, 0, SHAPE(volume(shape, 0, shape.count)));
}

static void rank(op_call *call) { output_integers(call, 0, 0, SHAPE(input_shape(call, 0).count)); }

static void variable_shape(op_call *call) {
  const walk_variable *variable = call->inner->inputs[0]->variable;
  REQUIRE(call, variable, "the resource is no variable");
  output_integers(call, 0, 1, shape_of(checked(call, variable->latest)));
}

static void ensure_shape(op_call *call) {
  enum { SHAPE_AXIS = 2, SHAPE_IS_UNKNOWN, AXIS_SIZE = 1 };
  span wanted =
      wire_find(find_attribute(&call->inner->current->source, span_of("shape")), VALUE_SHAPE).bytes;
  integers shape = input_shape(call, 0);
  bool fits = true;
  int axis = 0;
  wire_field field;
  for (span rest = wanted; wire_next_of(&rest, SHAPE_AXIS, &field); axis++) {
    int64_t length = (int64_t)wire_find(field.bytes, AXIS_SIZE).integer;
    fits &= length < 0 || (axis < shape.count && shape.at[axis] == length);
  }
  REQUIRE(call, wire_find(wanted, SHAPE_IS_UNKNOWN).integer || (fits && axis == shape.count),
          "Shape of tensor %s is not compatible with expected shape", shape_text(shape));
  pass_on(call);
}

static void reshape(op_call *call) {
  registry_find(call->inner->current->source.op)->compose(call);
}

static void assign(op_call *call) { registry_find(span_of(ASSIGNING_OP))->compose(call); }

static const op_row builtin_ops[] = {
    {"AssignVariableOp", assign, "dtype", ALL_DTYPES},
    {"Const", constant, .variant = BUILTIN_CONSTANT},
    {"EnsureShape", ensure_shape, "T", ALL_DTYPES, NULL, BUILTIN_PASSES},
    {"Enter", pass_on, .variant = BUILTIN_ENTER},
    {"Exit", pass_on, .variant = BUILTIN_EXIT},
    {"ExpandDims", reshape, "T", ALL_DTYPES, "dim"},
    {"Identity", pass_on, .variant = BUILTIN_PASSES},
    {"IdentityN", pass_on, .variant = BUILTIN_PASSES},
    {"LoopCond", condition, NULL, 0, "input", BUILTIN_CONDITION},
    {"Merge", merge, .variant = BUILTIN_MERGE},
    {"NextIteration", pass_on, .variant = BUILTIN_NEXT},
    {"NoOp", pass_on, .variant = BUILTIN_PASSES},
    {"PreventGradient", pass_on, .variant = BUILTIN_PASSES},
    {"Rank", rank, "T", ALL_DTYPES, NULL, BUILTIN_MEASURES},
    {"ReadVariableOp", read_value, "dtype", ALL_DTYPES},
    {"Reshape", reshape, "T", ALL_DTYPES, "shape"},
    {"Shape", shapes, "T", ALL_DTYPES, NULL, BUILTIN_MEASURES},
    {"ShapeN", shapes, "T", ALL_DTYPES, NULL, BUILTIN_MEASURES},
    {"Size", size, "T", ALL_DTYPES, NULL, BUILTIN_MEASURES},
    {"Squeeze", reshape, "T", ALL_DTYPES},
    {"StopGradient", pass_on, .variant = BUILTIN_PASSES},
    {"Switch", run_switch, NULL, 0, "pred", BUILTIN_SWITCH},
    {"VariableShape", variable_shape, .variant = BUILTIN_MEASURES},
    {NULL}};

const op_row *cluster_row(span op, builtin_role *role) {
  const op_row *const tables[] = {builtin_ops, list_ops};
  for (int i = 0; i < LENGTH(tables); i++) {
    for (const op_row *row = tables[i]; row->name; row++) {
      *role = (builtin_role)row->variant;
      if (span_is(op, row->name)) return row;
    }
  }
  *role = BUILTIN_COMPUTES;
  return registry_find(op);
}

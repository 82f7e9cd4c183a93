/* Runs a driven loop with one step for each turn. Its state stays in cells of its own, so a turn
 * that only writes to a part of that does so in place, and the host reads only the condition. */
#include "cluster.h"
#include "ops/compose.h"

typedef struct {
  visit *call_of;
  int count;
  cw_cell **state, **next; /* owned; the condition is the last of `next` */
  bool goes_on;
} loop;

static void release_cells(void *object) {
  const loop *self = object;
  for (int i = 0; i < self->count; i++) cw_cell_release(self->state[i]);
  for (int i = 0; i <= self->count; i++) cw_cell_release(self->next[i]);
}

static cw_cell *new_cell(op_call *call, cw_dtype dtype, integers shape) {
  size_t bytes = (size_t)volume(shape, 0, shape.count) * cw_dtype_size(dtype);
  cw_cell *cell = bytes ? cw_cell_new(device_of(call), bytes) : NULL;
  if (bytes && !cell) fail_for_memory(call);
  return cell;
}

static bool is_counter(const tensor_place *place) {
  return place->dtype == CW_INT32 && place->shape.count == 0;
}

/* TensorFlow would keep it on the host, where arithmetic on it takes no launch. */
static cw_value *on_host(op_call *call, cw_value *counter) {
  return cw_scalar(device_of(call), CW_INT32, (double)read_integer(call, counter));
}

static void start(op_call *call, void *context) {
  loop *self = context;
  visit *v = self->call_of;
  cw_value **values = (cw_value **)scratch(call, v->count * sizeof(cw_value *));
  read_inputs(call, v, values);
  walk *w = start_walk(call, v, values);
  w->most_turns = 0;
  walk_run(call, w);
  for (int i = 0; i < self->count; i++) {
    cw_value *first = item_value(call, w->state[i]);
    tensor_place *place = &v->places[v->first_state + i];
    *place = (tensor_place){NULL, cw_value_dtype(first), shape_of(first)};
    self->state[i] = new_cell(call, place->dtype, place->shape);
    cw_layout whole = cw_layout_packed(place->shape.count, place->shape.at);
    if (is_counter(place)) first = on_host(call, first);
    if (self->state[i]) call_check_engine(call, cw_cell_write(self->state[i], &whole, first));
  }
  v->count += self->count;
  self->goes_on = read_integer(call, item_value(call, w->condition));
}

static void turn(op_call *call, void *context) {
  loop *self = context;
  visit *v = self->call_of;
  self->goes_on = choose_step(call, v);
  if (!self->goes_on) return;
  cw_cell **outputs = (cw_cell **)scratch(call, (self->count + 1) * sizeof(cw_cell *));
  tensor_place *places = v->places + v->first_state;
  for (int i = 0; i < self->count; i++) {
    bool is_in_place = cw_step_base(v->chosen->step, i) == v->first_state + i;
    if (!is_in_place) self->next[i] = new_cell(call, places[i].dtype, v->chosen->shapes[i]);
    outputs[i] = is_in_place ? self->state[i] : self->next[i];
  }
  outputs[self->count] = self->next[self->count];
  run_step(call, v, outputs);
  for (int i = 0; i < self->count; i++) {
    if (outputs[i] != self->state[i]) cw_cell_release(self->state[i]);
    self->state[i] = outputs[i];
    self->next[i] = NULL;
    places[i].shape = v->chosen->shapes[i];
  }
  cw_value *condition = cw_cell_read(outputs[self->count], CW_BOOL, &(cw_layout){0});
  call_check_engine(call, cw_download(condition, &self->goes_on));
}

void run_turns(op_call *call, visit *v) {
  for (int i = v->code->variable_count; i < v->count; i++) {
    if (is_counter(&v->places[i]))
      v->cells[i] = held_cell(call, on_host(call, value_at(call, &v->places[i])));
  }
  int count = v->code->state_count;
  loop *self = scratch(call, sizeof *self);
  *self = (loop){v, count, v->cells + v->first_state,
                 (cw_cell **)scratch(call, (count + 1) * sizeof(cw_cell *))};
  call_hold(call, self, release_cells);
  self->next[count] = new_cell(call, CW_BOOL, (integers){0});
  if (!call_try(call, start, self)) call_end(call);
  while (self->goes_on)
    if (!call_try(call, turn, self)) call_end(call);
}

/* The op of a cluster. It finds or prepares the step for its inputs' shapes and known tensors, and
 * runs it. What cannot be prepared is walked on the data itself, which records its ops one by one.
 */
#include "cluster.h"
#include "memory.h"
#include "ops/compose.h"
#include "shim.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PREPARATIONS = 32 };

static atomic_bool reuses_steps = true;

void cw_tensorflow_reuse_steps(bool reuses) { reuses_steps = reuses; }

typedef struct cluster {
  program *code;
  preparation *prepared[MOST_PREPARATIONS]; /* the latest used first */
  int count;
} cluster;

static void preparation_release(preparation *self) {
  cw_step_release(self->step);
  for (int i = 0; self->known_results && i < self->known_count; i++)
    item_release(self->known_results[i]);
  for (int i = 0; i < self->stream_count; i++) cw_cell_release(self->streams[i].cell);
  free(self->key.data);
  free(self->assigned);
  free((void *)self->known_results);
  free(self->shapes);
  free(self->streams);
  free(self);
}

static void cluster_release(void *object) {
  cluster *self = object;
  for (int i = 0; i < self->count; i++) preparation_release(self->prepared[i]);
  if (self->code) program_release(self->code);
  free(self);
}

static cluster *cluster_of(op_call *call) {
  op_kernel *kernel = call->kernel;
  kernel->release_state = cluster_release;
  if (!kernel->state) kernel->state = calloc(1, sizeof(cluster));
  cluster *self = kernel->state;
  if (self && !self->code)
    self->code = program_new(attribute_bytes(call, "region"), input_count(call));
  if (!self || !self->code) fail_for_memory(call);
  return self;
}

/* ---- Walking ---- */

void read_inputs(op_call *call, const visit *self, cw_value **values) {
  for (int i = 0; i < self->count; i++) {
    const tensor_place *place = &self->places[i];
    cw_layout whole = cw_layout_packed(place->shape.count, place->shape.at);
    values[i] = self->cells && self->cells[i]
                    ? checked(call, cw_cell_read(self->cells[i], place->dtype, &whole))
                    : value_at(call, place);
  }
}

walk *start_walk(op_call *call, const visit *self, cw_value **values) {
  const program *code = self->code;
  walk *w = walk_new(call, self->own->code);
  for (int i = 0; i < code->variable_count; i++)
    w->variables[i] = (walk_variable){cw_retain(values[i]), cw_retain(values[i])};
  int first_data = code->resource_count + code->known_count;
  for (int i = 0; i < code->resource_count; i++) {
    w->slots[i] = item_new(call);
    if (i < code->variable_count)
      w->slots[i]->variable = &w->variables[self->aliases ? self->aliases[i] : i];
  }
  for (int i = code->resource_count; i < first_data; i++) {
    TF_Tensor *tensor = NULL;
    tf.TF_GetInput(call->context, i, &tensor, call->status);
    w->slots[i] = item_of_tensor(call, tensor);
  }
  for (int i = first_data; i < code->input_count; i++)
    w->slots[i] = item_of_value(call, values[code->variable_count + i - first_data]);
  for (int i = self->first_state; i < self->count; i++)
    w->state[i - self->first_state] = item_of_value(call, values[i]);
  return w;
}

static item *result_of(op_call *call, const walk *w, int index) {
  item *result = w->slots[w->code->results[index]];
  if (!result) fail(call, TF_INTERNAL, "result %d of a cluster was not computed", index);
  return result;
}

static void output_known(op_call *call, int index, const item *result) {
  tf.TF_SetOutput(call->context, index, result->tensor, call->status);
  call_check(call);
}

static void walk_on_data(op_call *call, const visit *self, cw_value **values) {
  const program *code = self->code;
  walk *w = start_walk(call, self, values);
  walk_run(call, w);
  for (int i = 0; i < code->result_count; i++) {
    if (i < code->data_result_count) {
      output(call, i, item_value(call, result_of(call, w, i)));
    } else {
      item_tensor(call, result_of(call, w, i));
      output_known(call, i, result_of(call, w, i));
    }
  }
  for (int i = 0; i < code->variable_count; i++) {
    const walk_variable *v = &w->variables[i];
    bool follows = same_shape(shape_of(v->first), shape_of(v->latest));
    if (v->latest != v->first) assign_variable(call, i, follows ? v->first : NULL, v->latest);
  }
}

/* ---- Preparing ---- */

static cw_status write_place(op_call *call, cw_cell *cell, uint64_t place) {
  return cw_cell_write(cell, &(cw_layout){0},
                       cw_upload(device_of(call), CW_UINT64, 0, NULL, &place));
}

int assume_in_step(op_call *call, cw_value *flag) {
  return cw_step_assume(call->inner->walk->preparing->step, flag);
}

cw_value *advance_in_step(op_call *call, uint64_t amount) {
  preparation *self = call->inner->walk->preparing;
  stream_place *grown = realloc(self->streams, (self->stream_count + 1) * sizeof *grown);
  if (!grown) fail_for_memory(call);
  self->streams = grown;
  cw_cell *cell = cw_cell_new(device_of(call), sizeof amount);
  if (!cell) fail_for_memory(call);
  self->streams[self->stream_count++] = (stream_place){call->kernel, amount, cell};
  call_check_engine(call, write_place(call, cell, 0));
  return cw_step_input(self->step, cell, CW_UINT64, 0, NULL);
}

static void record_output(op_call *call, preparation *made, int index, item *result) {
  made->shapes[index] = item_shape(call, result);
  call_check_engine(call, cw_step_output(made->step, item_value(call, result), -1));
}

static void record_results(op_call *call, preparation *made, const walk *w) {
  const program *code = w->code;
  if (code->is_driven) {
    for (int i = 0; i < code->state_count; i++) record_output(call, made, i, w->state[i]);
    record_output(call, made, code->state_count, w->condition);
    return;
  }
  for (int i = 0; i < code->data_result_count; i++)
    record_output(call, made, i, result_of(call, w, i));
  for (int i = code->data_result_count; i < code->result_count; i++) {
    item_tensor(call, result_of(call, w, i));
    made->known_results[made->known_count++] = item_retain(result_of(call, w, i));
  }
}

static void record_step(op_call *call, void *context) {
  const visit *self = context;
  const program *code = self->code;
  preparation *made = self->chosen;
  made->step = cw_step_new(device_of(call));
  if (!made->step) fail_with_last_error(call);
  cw_value **values = (cw_value **)scratch(call, self->count * sizeof(cw_value *));
  for (int i = 0; i < self->count; i++) {
    const tensor_place *place = &self->places[i];
    values[i] = checked(call, cw_step_input(made->step, self->cells[i], place->dtype,
                                            place->shape.count, place->shape.at));
  }
  walk *w = start_walk(call, self, values);
  w->preparing = made;
  w->most_turns = 1;
  walk_run(call, w);
  for (int i = 0; i < code->variable_count; i++) {
    made->assigned[i] = w->variables[i].latest != w->variables[i].first;
    if (made->assigned[i])
      call_check_engine(call, cw_step_output(made->step, w->variables[i].latest, i));
  }
  record_results(call, made, w);
  call_check_engine(call, cw_step_finish(made->step));
}

static void move_to_front(cluster *self, int at) {
  preparation *found = self->prepared[at];
  memmove((void *)(self->prepared + 1), (void *)self->prepared, at * sizeof(preparation *));
  self->prepared[0] = found;
}

/* A failure here is met again by the walk on the data, if it is the program's. */
static void prepare(op_call *call, visit *self, span key) {
  cluster *own = self->own;
  while (own->count > (reuses_steps ? MOST_PREPARATIONS - 1 : 0))
    preparation_release(own->prepared[--own->count]);
  preparation *made = calloc(1, sizeof *made);
  if (!made) fail_for_memory(call);
  wire_append(&made->key, key);
  made->assigned = calloc(self->code->variable_count + 1, sizeof(bool));
  made->known_results = (item **)calloc(self->code->result_count + 1, sizeof(item *));
  made->shapes =
      calloc(self->code->data_result_count + self->code->state_count + 1, sizeof(integers));
  if (made->key.failed || !made->assigned || !made->known_results || !made->shapes) {
    preparation_release(made);
    fail_for_memory(call);
  }
  self->chosen = own->prepared[own->count++] = made;
  move_to_front(own, own->count - 1);
  if (call_try(call, record_step, self)) return;
  cw_step_release(made->step);
  made->step = NULL;
  /* More memory may be had later. */
  if (tf.TF_GetCode(call->status) == TF_RESOURCE_EXHAUSTED) made->key.length = 0;
  tf.TF_SetStatus(call->status, TF_OK, "");
}

/* ---- Running ---- */

static void release_cell(void *cell) { cw_cell_release(cell); }

cw_cell *held_cell(op_call *call, cw_value *contents) {
  size_t bytes =
      (size_t)cw_value_count(checked(call, contents)) * cw_dtype_size(dtype_of(contents));
  cw_cell *cell = call_hold(call, cw_cell_new(device_of(call), bytes), release_cell);
  cw_layout whole = cw_layout_packed(cw_value_rank(contents), cw_value_shape(contents));
  call_check_engine(call, cw_cell_write(cell, &whole, contents));
  return cell;
}

static cw_cell *cell_of(op_call *call, const tensor_place *place) {
  size_t bytes = (size_t)volume(place->shape, 0, place->shape.count) * cw_dtype_size(place->dtype);
  cw_cell *cell = NULL;
  if (bytes)
    call_check_engine(call, memory_cell(place->address, place->dtype, place->shape.count,
                                        place->shape.at, &cell));
  return cell || !bytes ? cell : held_cell(call, value_at(call, place));
}

static void put_shape(wire_writer *key, const integers *shape) {
  wire_put_bytes(key, 1, (span){(const char *)shape->at, shape->count * sizeof *shape->at});
}

static void release_key(void *key) { free(((wire_writer *)key)->data); }

static span key_of(op_call *call, const visit *self) {
  wire_writer *key = call_hold(call, scratch(call, sizeof *key), release_key);
  wire_put_integer(key, 1, self->count); /* so that none is empty */
  for (int i = 0; i < self->count; i++) put_shape(key, &self->places[i].shape);
  for (int i = 0; i < self->code->known_count; i++) {
    const TF_Tensor *tensor = call_input_tensor(call, self->code->resource_count + i);
    tensor_place place = place_of(call, tensor);
    put_shape(key, &place.shape);
    wire_append(key, (span){place.address, tf.TF_TensorByteSize(tensor)});
  }
  if (key->failed) fail_for_memory(call);
  return (span){key->data, key->length};
}

static cw_cell **step_inputs(op_call *call, const visit *self, const preparation *one) {
  cw_cell **cells =
      (cw_cell **)scratch(call, (self->count + one->stream_count) * sizeof(cw_cell *));
  memcpy((void *)cells, (void *)self->cells, self->count * sizeof(cw_cell *));
  for (int i = 0; i < one->stream_count; i++) cells[self->count + i] = one->streams[i].cell;
  return cells;
}

bool choose_step(op_call *call, visit *self) {
  cluster *own = self->own;
  span key = key_of(call, self);
  for (int at = 0; at < own->count && reuses_steps; at++) {
    preparation *one = own->prepared[at];
    if (span_compare(key, (span){one->key.data, one->key.length}) != 0 ||
        (one->step && !cw_step_suits(one->step, step_inputs(call, self, one))))
      continue;
    self->chosen = one;
    move_to_front(own, at);
    return one->step;
  }
  prepare(call, self, key);
  return self->chosen->step;
}

/* An output that differs from an input only by writes takes its memory, if TensorFlow has no other
 * use for that. */
static void *output_address(op_call *call, const visit *self, int index, size_t bytes) {
  const program *code = self->code;
  const integers *shape = &self->chosen->shapes[index];
  int base = cw_step_base(self->chosen->step, index);
  if (base < code->variable_count ||
      self->cells[base] != memory_whole_cell(self->places[base].address, bytes))
    return tf.TF_TensorData(call_new_output(call, index, shape->count, shape->at, bytes));
  int input = base - code->variable_count + code->resource_count + code->known_count;
  return tf.TF_TensorData(call_hold_tensor(
      call, tf.TF_ForwardInputOrAllocateOutput(call->context, &input, 1, index, shape->at,
                                               shape->count, &(int){0}, call->status)));
}

void run_step(op_call *call, const visit *self, cw_cell *const *outputs) {
  const preparation *chosen = self->chosen;
  for (int i = 0; i < self->code->variable_count; i++) {
    if (!chosen->assigned[i] || !self->cells[i]) continue;
    if (!self->owns_variables) variable_move(call, i, &self->places[i]);
    self->cells[i] = memory_cell_to_write(self->places[i].address);
  }
  for (const stream_place *one = chosen->streams; one < chosen->streams + chosen->stream_count;
       one++)
    call_check_engine(
        call, write_place(call, one->cell, atomic_fetch_add(&one->kernel->count, one->amount)));
  call_check_engine(call, cw_step_run(chosen->step, step_inputs(call, self, chosen), outputs));
}

static void run_once(op_call *call, const visit *self) {
  const program *code = self->code;
  const preparation *chosen = self->chosen;
  cw_cell **outputs = (cw_cell **)scratch(call, code->data_result_count * sizeof(cw_cell *));
  for (int i = 0; i < code->data_result_count; i++) {
    const integers *shape = &chosen->shapes[i];
    size_t bytes = (size_t)volume(*shape, 0, shape->count) * cw_dtype_size(output_dtype(call, i));
    void *address = output_address(call, self, i, bytes);
    if (bytes) outputs[i] = memory_cell_to_write(address);
  }
  for (int i = 0; i < chosen->known_count; i++)
    output_known(call, code->data_result_count + i, chosen->known_results[i]);
  run_step(call, self, outputs);
}

static void run_cluster(op_call *call) {
  call_lock_variables(call); /* which also guards the cluster */
  visit self = {cluster_of(call)};
  const program *code = self.code = self.own->code;
  int first_data = code->resource_count + code->known_count;
  self.count = self.first_state = code->variable_count + code->input_count - first_data;
  int room = self.count + code->state_count;
  self.places = scratch(call, room * sizeof *self.places);
  cw_value **values = (cw_value **)scratch(call, room * sizeof(cw_value *));
  void **addresses = (void **)scratch(call, code->variable_count * sizeof *addresses);
  for (int i = 0; i < code->variable_count; i++)
    self.places[i].dtype = dtype_from_tensorflow(code->variable_types[i]);
  int held = call->holding_count;
  for (int i = first_data; i < code->input_count; i++)
    self.places[code->variable_count + i - first_data] = place_of(call, call_input_tensor(call, i));
  call_release_to(call, held); /* TensorFlow passes on only what nothing else refers to */
  self.owns_variables = variables_find(call, code->variable_count, self.places);
  for (int i = 0; i < code->variable_count; i++) addresses[i] = self.places[i].address;
  if (!find_aliases(call, code->variable_count, addresses)) {
    self.cells = (cw_cell **)scratch(call, room * sizeof(cw_cell *));
    for (int i = 0; i < self.count; i++) self.cells[i] = cell_of(call, &self.places[i]);
    if (code->is_driven) {
      run_turns(call, &self);
    } else if (choose_step(call, &self)) {
      run_once(call, &self);
      return;
    }
  }
  read_inputs(call, &self, values);
  call_release_to(call, held);
  self.aliases = find_aliases(call, code->variable_count, addresses);
  walk_on_data(call, &self, values);
}

void clusters_define_ops(TF_Status *status) {
  static const op_row row = {CLUSTER_OP, run_cluster, NULL, ALL_DTYPES,
                             "resources known host_data known_results"};
  TF_OpDefinitionBuilder *builder = tf.TF_NewOpDefinitionBuilder(row.name);
  static const char *const inputs[] = {"resources: N * resource", "known: Tknown",
                                       "host_data: Thost_data", "data: Tdata"};
  static const char *const outputs[] = {"results: Tresults", "known_results: Tknown_results"};
  static const char *const attributes[] = {"N: int >= 0",
                                           "Tknown: list(type) >= 0",
                                           "Thost_data: list(type) >= 0",
                                           "Tdata: list(type) >= 0",
                                           "Tresults: list(type) >= 0",
                                           "Tknown_results: list(type) >= 0",
                                           "region: string"};
  for (int i = 0; i < LENGTH(inputs); i++) tf.TF_OpDefinitionBuilderAddInput(builder, inputs[i]);
  for (int i = 0; i < LENGTH(outputs); i++) tf.TF_OpDefinitionBuilderAddOutput(builder, outputs[i]);
  for (int i = 0; i < LENGTH(attributes); i++)
    tf.TF_OpDefinitionBuilderAddAttr(builder, attributes[i]);
  tf.TF_OpDefinitionBuilderSetIsStateful(builder, true);
  tf.TF_RegisterOpDefinition(builder, status);
  registry_add_row(&row);
}

/* Reads a region into instructions. */
#include "walk.h"

#include <stdlib.h>

/* Returns how many there are. */
static int read_integers(span message, int number, int *into) {
  int count = 0;
  int64_t integer = 0;
  for (wire_integers list = {message, {0}, number}; wire_next_integer(&list, &integer);)
    into[count++] = (int)integer;
  return count;
}

static bool read_instruction(program *self, instruction *one, span message) {
  static const op_row on_host = {"an op on the host", run_on_host};
  one->kind = (instruction_kind)wire_find(message, INSTRUCTION_KIND).integer;
  if (one->kind >= STARTS_LOOP) return true;
  if (one->kind == CARRIES) one->state = self->state_count++;
  self->is_driven |= one->kind == DECIDES;
  one->source = node_def_read(wire_find(message, INSTRUCTION_NODE).bytes);
  const op_row *row = cluster_row(one->source.op, &one->role);
  one->kernel = kernel_of_node(one->kind == RUNS_ON_HOST ? &on_host : row, &one->source);
  int count = wire_count(message, INSTRUCTION_INPUT) + wire_count(message, INSTRUCTION_CONTROL) +
              wire_count(message, INSTRUCTION_OUTPUT_TYPE);
  one->slots = calloc(count + 1, sizeof(int));
  if (!one->kernel || !one->slots) return false;
  one->input_count = read_integers(message, INSTRUCTION_INPUT, one->slots);
  one->control_count = read_integers(message, INSTRUCTION_CONTROL, one->slots + one->input_count);
  one->output_types = one->slots + one->input_count + one->control_count;
  one->output_count = read_integers(message, INSTRUCTION_OUTPUT_TYPE, one->output_types);
  one->first_output = self->slot_count;
  self->slot_count += one->output_count + 1;
  if (one->input_count > self->most_inputs) self->most_inputs = one->input_count;
  return true;
}

static bool is_constant_enter(const instruction *one) {
  return one->role == BUILTIN_ENTER &&
         wire_find(find_attribute(&one->source, span_of("is_constant")), VALUE_FLAG).integer;
}

/* What every turn of a loop reads stays to the end of the walk, as do the results. */
static void find_last_readers(program *self) {
  for (int slot = 0; slot < self->slot_count; slot++) self->last_readers[slot] = UNREAD;
  for (int at = 0; at < self->count; at++) {
    const instruction *one = &self->instructions[at];
    for (int i = 0; i < one->input_count + one->control_count; i++)
      self->last_readers[one->slots[i]] = at;
  }
  for (const instruction *one = self->instructions; one < self->instructions + self->count; one++) {
    for (int i = 0; i <= one->output_count && is_constant_enter(one); i++)
      self->last_readers[one->first_output + i] = self->count;
  }
  for (int i = 0; i < self->result_count; i++) self->last_readers[self->results[i]] = self->count;
}

static bool read_region(program *self, span region) {
  self->instructions = calloc(wire_count(region, REGION_INSTRUCTION) + 1, sizeof(instruction));
  self->results = calloc(wire_count(region, REGION_RESULT) + 1, sizeof(int));
  self->variable_types = calloc(wire_count(region, REGION_VARIABLE_TYPE) + 1, sizeof(int));
  if (!self->instructions || !self->results || !self->variable_types) return false;
  self->result_count = read_integers(region, REGION_RESULT, self->results);
  self->variable_count = read_integers(region, REGION_VARIABLE_TYPE, self->variable_types);
  self->data_result_count = (int)wire_find(region, REGION_DATA_RESULTS).integer;
  self->resource_count = (int)wire_find(region, REGION_RESOURCES).integer;
  self->known_count = (int)wire_find(region, REGION_KNOWN).integer;
  for (wire_field field; wire_next_of(&region, REGION_INSTRUCTION, &field);)
    if (!read_instruction(self, &self->instructions[self->count++], field.bytes)) return false;
  self->last_readers = calloc(self->slot_count, sizeof(int));
  if (self->last_readers) find_last_readers(self);
  return self->last_readers != NULL;
}

program *program_new(span region, int input_count) {
  program *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->slot_count = self->input_count = input_count;
  if (read_region(self, region)) return self;
  program_release(self);
  return NULL;
}

void program_release(program *self) {
  for (int i = 0; i < self->count; i++) {
    op_kernel_release(self->instructions[i].kernel);
    item_release(self->instructions[i].constant);
    free(self->instructions[i].slots);
  }
  free(self->instructions);
  free(self->last_readers);
  free(self->results);
  free(self->variable_types);
  free(self);
}

/* Turns terms into the steps that compute one of their elements. */
#include "kernels/fused/function.h"
#include "support/numbers.h"

static int guard(function *f, int variable, int inside, int outside) {
  return function_add(f, (step){.kind = STEP_GUARD,
                                .dtype = f->steps[inside].dtype,
                                .input_count = 3,
                                .inputs = {variable, inside, outside}});
}

static int lower_pad(function *f, const term *pad, int address) {
  const operation *input = f->work->terms[pad->inputs[0]].op;
  affine remaining = f->forms[address];
  affine inner = {0};
  int checks[CW_MAX_RANK];
  int check_count = 0;
  int64_t stride = 1;
  for (int axis = input->rank - 1; axis >= 0; axis--) {
    int64_t size = input->shape[axis];
    int64_t padded = pad->op->shape[axis];
    int64_t before = pad->op->attributes[axis];
    for (; size == padded && axis > 0 && input->shape[axis - 1] == pad->op->shape[axis - 1];
         axis--) {
      size = padded = size * input->shape[axis - 1];
    }
    affine coordinate = axis > 0 ? affine_divide(f, &remaining, padded) : remaining;
    coordinate.offset -= before;
    int64_t least = 0;
    int64_t most = 0;
    affine_range(f, &coordinate, &least, &most);
    if (size != padded && (least < 0 || most >= size)) {
      checks[check_count] = function_add(f, (step){.kind = STEP_CHECKED,
                                                   .input_count = 1,
                                                   .inputs = {function_address(f, &coordinate)},
                                                   .size = size,
                                                   .extent = size});
      coordinate = affine_of(checks[check_count++]);
    }
    affine_add(f, &inner, &coordinate, stride);
    stride *= size;
  }
  int value = function_value(f, pad->inputs[0], function_address(f, &inner));
  int fill = function_value(f, pad->inputs[1], function_address(f, &(affine){0}));
  for (int i = 0; i < check_count; i++) value = guard(f, checks[i], value, fill);
  return value;
}

static int lower_gather(function *f, const term *gather, int address) {
  const operation *table = f->work->terms[gather->inputs[0]].op;
  int axis = gather->op->code;
  int64_t size = table->shape[axis];
  int64_t inner = product(table->rank - axis - 1, table->shape + axis + 1);
  affine outer = f->forms[address];
  affine place = affine_divide(f, &outer, inner);
  affine which = outer;
  if (product(axis, table->shape) > 1) {
    which = affine_divide(f, &outer, f->work->terms[gather->inputs[1]].op->count);
    affine_add(f, &place, &outer, size * inner);
  }
  int index = function_value(f, gather->inputs[1], function_address(f, &which));
  int row = function_add(
      f,
      (step){
          .kind = STEP_LOOKUP, .input_count = 1, .inputs = {index}, .size = size, .extent = size});
  affine row_form = affine_of(row);
  affine_add(f, &place, &row_form, inner);
  int value = function_value(f, gather->inputs[0], function_address(f, &place));
  return guard(f, row, value, function_add(f, (step){.kind = STEP_ZERO, .dtype = table->dtype}));
}

static int lower_moving_view(function *f, const term *view, int address) {
  const operation *op = view->op;
  int64_t places = (f->work->terms[view->inputs[0]].op->count - view_span(op)) / op->code + 1;
  int steps = function_value(f, view->inputs[1], function_address(f, &(affine){0}));
  affine shift = affine_of(function_add(f, (step){.kind = STEP_LOOKUP,
                                                  .input_count = 1,
                                                  .inputs = {steps},
                                                  .size = places,
                                                  .extent = places}));
  int first = function_view(f, address, op->rank, op->shape, op->attributes[0], op->attributes + 1);
  affine place = f->forms[first];
  affine_add(f, &place, &shift, op->code);
  return function_value(f, view->inputs[0], function_address(f, &place));
}

static int lower(function *f, int term_number, int address) {
  const job *work = f->work;
  const term *t = &work->terms[term_number];
  const operation *op = t->op;
  step result = {.dtype = op->dtype, .input_count = 1, .inputs = {address}};
  for (int i = 0; i < f->given_count; i++) {
    if (f->givens[i] == term_number)
      return function_add(f, (step){.kind = STEP_GIVEN, .dtype = op->dtype, .code = term_number});
  }
  if (work->slot_of[term_number] >= 0 && work->job_of[term_number] != work->number) {
    result.kind = STEP_LOAD;
    result.code = work->slot_of[term_number];
    return function_add(f, result);
  }
  switch (op->kind) {
  case TERM_VIEW:
    return function_value(
        f, t->inputs[0],
        function_view(f, address, op->rank, op->shape, op->attributes[0], op->attributes + 1));
  case TERM_MOVING_VIEW: return lower_moving_view(f, t, address);
  case TERM_PAD: return lower_pad(f, t, address);
  case TERM_GATHER: return lower_gather(f, t, address);
  case TERM_IOTA: result.kind = STEP_IOTA; break;
  case TERM_REINTERPRET:
    result.kind = STEP_LOAD;
    result.code = work->slot_of[t->inputs[0]];
    break;
  case TERM_ELEMENTWISE:
  case TERM_CAST:
  case TERM_BITCAST:
    result.kind = op->kind == TERM_CAST      ? STEP_CAST
                  : op->kind == TERM_BITCAST ? STEP_BITCAST
                                             : STEP_OP;
    result.code = op->code;
    result.input_count = op->input_count;
    for (int i = 0; i < op->input_count; i++) {
      result.inputs[i] = function_value(f, t->inputs[i], address);
    }
    if (op->kind == TERM_CAST && f->steps[result.inputs[0]].dtype == op->dtype) {
      return result.inputs[0];
    }
    break;
  default:
    result = (step){.kind = op->kind == TERM_SCALAR ? STEP_SCALAR : STEP_GIVEN,
                    .dtype = op->dtype,
                    .code = term_number};
  }
  return function_add(f, result);
}

int function_value(function *f, int term_number, int address) {
  for (int i = 0; i < f->known_count; i++) {
    if (f->known[i].term == term_number && f->known[i].address == address) return f->known[i].step;
  }
  if (f->work->status != CW_OK) return 0;
  int value = lower(f, term_number, address);
  if (f->known_count == MAX_STEPS) {
    job_fail_too_large(f->work);
    return 0;
  }
  f->known[f->known_count].term = term_number;
  f->known[f->known_count].address = address;
  f->known[f->known_count++].step = value;
  return value;
}

void function_store(function *f, int slot_number, int address, int value) {
  function_keep(f, function_add(f, (step){.kind = STEP_STORE,
                                          .dtype = f->steps[value].dtype,
                                          .code = slot_number,
                                          .input_count = 2,
                                          .inputs = {address, value}}));
}

static int destination_of(function *f, const term *member, int address) {
  if (member->op->kind != TERM_UPDATE) return address;
  const operation *source = f->work->terms[member->inputs[1]].op;
  const int64_t *layout = member->op->attributes;
  return function_view(f, address, source->rank, source->shape, layout[0], layout + 1);
}

void function_store_members(function *f, int address) {
  const job *work = f->work;
  /* A member may overwrite what another reads, so every load comes before the first store. */
  for (int storing = 0; storing < 2; storing++) {
    for (int i = 0; i < work->member_count; i++) {
      int member = work->members[i];
      const term *t = &work->terms[member];
      int made = t->op->kind == TERM_UPDATE ? t->inputs[1] : member;
      if (work->stage_count > 1 && work->stage_of[member] != work->stage) continue;
      if (work->slot_of[member] < 0 || work->terms[made].op->count != f->count) continue;
      int value = function_value(f, made, address);
      if (storing) function_store(f, work->slot_of[member], destination_of(f, t, address), value);
    }
  }
}

/* Finds how many neighbouring positions a generated function can compute as one vector. A vector
 * starts at a multiple of its width, and must not straddle a division or a bounds check. */
#include "kernels/fused/function.h"
#include "kernels/fused/op_table.h"
#include "support/dtype.h"

void function_keep(function *f, int value) { f->steps[value].live = true; }

void function_mark_live(function *f) {
  for (int at = f->step_count - 1; at >= 0; at--) {
    const step *s = &f->steps[at];
    if (!s->live) continue;
    for (int i = 0; i < s->input_count; i++) function_keep(f, s->inputs[i]);
    for (int i = 0; s->kind == STEP_ADDRESS && i < f->forms[at].count; i++) {
      function_keep(f, f->forms[at].summands[i].variable);
    }
  }
}

/* A variable that changes with the lane is itself a multiple of the width in the first. One that
 * follows pairs must be the only one that changes. */
static bool place_address(const function *f, const affine *form, step *address, int width) {
  int varying = 0;
  address->aligned = form->offset % width == 0 && !f->is_ragged;
  for (int i = 0; i < form->count; i++) {
    const step *variable = &f->steps[form->summands[i].variable];
    address->lane += variable->lane * form->summands[i].factor;
    address->aligned &= variable->lane != 0 || form->summands[i].factor % width == 0;
    if (variable->growth != EVERY_LANE) address->growth = variable->growth;
    varying += variable->lane != 0;
  }
  return address->growth == EVERY_LANE || varying == 1;
}

/* Pairs serve to unpack two numbers from each byte: a load repeats it, and an iota tells which. */
static bool can_follow_pairs(const step *s, const step *address) {
  bool is_byte = s->dtype == CW_INT8 || s->dtype == CW_UINT8;
  bool repeats = s->kind == STEP_LOAD && is_byte;
  return address->lane == 1 && (address->growth == EVERY_PAIR ? repeats : s->kind == STEP_IOTA);
}

/* Some of our functions are written for scalars alone. Those of float64, and lgamma, take so many
 * registers that some GPUs have no room for several lanes of them. */
static bool has_vector_form(const function *f, const step *s) {
  cw_dtype dtype = f->steps[s->inputs[s->input_count - 1]].dtype;
  if (s->kind != STEP_OP) return true;
  /* Where lanes are uneven, fmod of several doubles can be wrong, or never end. */
  bool takes_fmod = s->code == CW_FLOOR_DIVIDE || s->code == CW_REMAINDER || s->code == CW_FMOD;
  if (dtype == CW_FLOAT64 && takes_fmod && driver_has(f->work->device, TRAIT_UNEVEN_LANES))
    return false;
  bool is_greedy = dtype == CW_FLOAT64 ? op_table[s->code].cost > 2 : s->code == CW_LGAMMA;
  if (is_greedy && profile_number(f->work->tuning, "slow_float64", 0)) return false;
  return op_takes_vectors((cw_op)s->code, dtype);
}

static bool place_step(function *f, int at, int width) {
  step *s = &f->steps[at];
  const step *first = &f->steps[s->inputs[0]];
  s->lane = 0;
  s->growth = EVERY_LANE;
  if (width == 1) return true;
  if (s->input_count > 0 && first->growth != EVERY_LANE && !can_follow_pairs(s, first))
    return false;
  bool divides = s->kind == STEP_QUOTIENT || s->kind == STEP_REMAINDER;
  if (divides && s->size == 2 && first->lane == 1 && first->aligned) {
    s->lane = 1;
    s->growth = s->kind == STEP_QUOTIENT ? EVERY_PAIR : WITHIN_PAIRS;
    return true;
  }
  switch (s->kind) {
  case STEP_COORDINATE: s->lane = at == f->lane_coordinate; return true;
  case STEP_ADDRESS: return place_address(f, &f->forms[at], s, width);
  case STEP_QUOTIENT:
  case STEP_REMAINDER:
  case STEP_CHECKED:
    s->lane = s->kind == STEP_QUOTIENT ? 0 : first->lane;
    return first->lane == 0 || (first->lane == 1 && first->aligned && s->size % width == 0);
  case STEP_LOOKUP: return first->lane == 0;
  case STEP_GIVEN: s->lane = !f->has_row_givens; break;
  case STEP_GUARD: s->lane = f->steps[s->inputs[1]].lane != 0; break;
  default:
    for (int i = 0; i < s->input_count; i++) s->lane |= f->steps[s->inputs[i]].lane != 0;
    if (s->lane && !has_vector_form(f, s)) return false;
  }
  return !dtype_is_complex(s->dtype);
}

static bool try_width(function *f, int width) {
  int64_t extent = f->steps[f->lane_coordinate].extent;
  if (f->is_ragged ? extent < width : extent % width != 0) return false;
  for (int at = 0; at < f->step_count; at++) {
    if (f->steps[at].live && !place_step(f, at, width)) return false;
  }
  return true;
}

int function_choose_width(function *f, int widest) {
  if (f->work->status != CW_OK) return 1;
  function_mark_live(f);
  function_mark_moves(f);
  f->width = MAX_WIDTH;
  while (f->width > widest || !try_width(f, f->width)) {
    if (f->width == 1) break;
    f->width = f->width > 4 ? f->width / 2 : 1;
  }
  return f->width;
}

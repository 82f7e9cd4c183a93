/* Index arithmetic for generated functions: affine forms, and their division. */
#include <stdlib.h>
#include <string.h>

#include "kernels/fused/function.h"
#include "support/error.h"
#include "support/numbers.h"

function *function_new(job *work, coordinates space) {
  function *f = malloc(sizeof *f);
  if (!f) {
    fail_host_memory();
    job_fail(work);
    return NULL;
  }
  f->work = work;
  f->count = product(space.count, space.sizes);
  f->lane_coordinate = space.count - 1;
  f->width = 1;
  f->is_ragged = f->has_row_givens = false;
  f->ahead = 0;
  f->step_count = f->known_count = f->loop_count = f->given_count = 0;
  f->forms[0] = (affine){0};
  for (int i = 0; i < space.count; i++) {
    function_add(f, (step){.kind = STEP_COORDINATE, .code = i, .extent = space.sizes[i]});
  }
  return f;
}

void function_release(function *f) { free(f); }

static int append(function *f, step wanted) {
  if (f->step_count == MAX_STEPS) {
    job_fail_too_large(f->work);
    return 0;
  }
  f->steps[f->step_count] = wanted;
  return f->step_count++;
}

int function_add(function *f, step wanted) {
  for (int i = 0; i < f->step_count; i++) {
    const step *known = &f->steps[i];
    if (known->kind == wanted.kind && known->code == wanted.code && known->dtype == wanted.dtype &&
        known->size == wanted.size &&
        memcmp(known->inputs, wanted.inputs, sizeof wanted.inputs) == 0) {
      return i;
    }
  }
  return append(f, wanted);
}

static bool same_form(const affine *a, const affine *b) {
  if (a->count != b->count || a->offset != b->offset) return false;
  for (int i = 0; i < a->count; i++) {
    if (a->summands[i].variable != b->summands[i].variable ||
        a->summands[i].factor != b->summands[i].factor) {
      return false;
    }
  }
  return true;
}

int function_address(function *f, const affine *form) {
  for (int i = 0; i < f->step_count; i++) {
    if (f->steps[i].kind == STEP_ADDRESS && same_form(&f->forms[i], form)) return i;
  }
  int address = append(f, (step){.kind = STEP_ADDRESS});
  f->forms[address] = *form;
  return address;
}

static void add_summand(function *f, affine *sum, int variable, int64_t factor) {
  if (factor == 0 || f->steps[variable].extent == 1) return;
  int at = 0;
  while (at < sum->count && sum->summands[at].variable < variable) at++;
  size_t tail = sizeof *sum->summands * (size_t)(sum->count - at);
  if (at < sum->count && sum->summands[at].variable == variable) {
    sum->summands[at].factor += factor;
    if (sum->summands[at].factor != 0) return;
    memmove(&sum->summands[at], &sum->summands[at + 1], tail - sizeof *sum->summands);
    sum->count--;
  } else if (sum->count == MAX_SUMMANDS) {
    job_fail_too_large(f->work);
  } else {
    memmove(&sum->summands[at + 1], &sum->summands[at], tail);
    sum->summands[at].variable = variable;
    sum->summands[at].factor = factor;
    sum->count++;
  }
}

affine affine_of(int variable) { return (affine){.count = 1, .summands = {{variable, 1}}}; }

void affine_add(function *f, affine *sum, const affine *addend, int64_t factor) {
  sum->offset += addend->offset * factor;
  for (int i = 0; i < addend->count; i++) {
    add_summand(f, sum, addend->summands[i].variable, addend->summands[i].factor * factor);
  }
}

int function_position(function *f, coordinates space) {
  affine position = {0};
  for (int i = 0; i < space.count; i++) {
    add_summand(f, &position, i, product(space.count - i - 1, space.sizes + i + 1));
  }
  return function_address(f, &position);
}

void affine_range(const function *f, const affine *form, int64_t *least, int64_t *most) {
  *least = *most = form->offset;
  for (int i = 0; i < form->count; i++) {
    int64_t span = form->summands[i].factor * (f->steps[form->summands[i].variable].extent - 1);
    *(span < 0 ? least : most) += span;
  }
}

/* Divides when the kernel runs, which makes two new variables. */
static void divide_late(function *f, const affine *form, int64_t divisor, int *whole, int *rest) {
  int64_t least = 0;
  int64_t most = 0;
  affine_range(f, form, &least, &most);
  int address = function_address(f, form);
  *whole = function_add(f, (step){.kind = STEP_QUOTIENT,
                                  .input_count = 1,
                                  .inputs = {address},
                                  .size = divisor,
                                  .extent = most / divisor + 1});
  *rest = function_add(f, (step){.kind = STEP_REMAINDER,
                                 .input_count = 2,
                                 .inputs = {address, *whole},
                                 .size = divisor,
                                 .extent = divisor});
}

/* Divides summand by summand, which is right if the remainders cannot add up to a carry. A negative
 * factor's remainder may be taken with either sign. */
static bool divide_apart(function *f, const affine *form, int64_t divisor, bool round_down,
                         affine *whole, affine *rest) {
  *whole = *rest = (affine){0};
  for (int i = 0; i < form->count; i++) {
    int variable = form->summands[i].variable;
    int64_t factor = form->summands[i].factor;
    int64_t period = divisor / llabs(factor);
    if (period > 1 && divisor % factor == 0 && f->steps[variable].extent > period) {
      /* Splitting this variable alone keeps the others out of the division. */
      affine alone = affine_of(variable);
      int high = 0;
      int low = 0;
      divide_late(f, &alone, period, &high, &low);
      add_summand(f, whole, high, factor < 0 ? -1 : 1);
      add_summand(f, rest, low, factor);
    } else {
      int64_t quotient = factor / divisor - (round_down && factor % divisor < 0);
      add_summand(f, whole, variable, quotient);
      add_summand(f, rest, variable, factor - quotient * divisor);
    }
  }
  int64_t least = 0;
  int64_t most = 0;
  affine_range(f, rest, &least, &most);
  rest->offset = ((form->offset + least) % divisor + divisor) % divisor - least;
  whole->offset = (form->offset - rest->offset) / divisor;
  return rest->offset + most < divisor;
}

affine affine_divide(function *f, affine *form, int64_t divisor) {
  affine whole;
  affine rest;
  if (!divide_apart(f, form, divisor, false, &whole, &rest) &&
      !divide_apart(f, form, divisor, true, &whole, &rest)) {
    int high = 0;
    int low = 0;
    divide_late(f, form, divisor, &high, &low);
    whole = rest = (affine){0};
    add_summand(f, &whole, high, 1);
    add_summand(f, &rest, low, 1);
  }
  *form = whole;
  return rest;
}

int function_view(function *f, int address, int rank, const int64_t *shape, int64_t offset,
                  const int64_t *strides) {
  affine remaining = f->forms[address];
  affine result = {.offset = offset};
  /* Axes that step evenly into each other form one run, which needs no division. */
  int64_t run = 1;
  int64_t stride = 0;
  for (int axis = rank - 1; axis >= 0; axis--) {
    if (shape[axis] == 1) continue;
    if (run > 1 && strides[axis] != stride * run) {
      affine coordinate = affine_divide(f, &remaining, run);
      affine_add(f, &result, &coordinate, stride);
      run = 1;
    }
    if (run == 1) stride = strides[axis];
    run *= shape[axis];
  }
  affine_add(f, &result, &remaining, stride);
  return function_address(f, &result);
}

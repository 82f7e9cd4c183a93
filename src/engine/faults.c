/* Faults: makes requirements on data, and reports those that do not hold. */
#include "engine/faults.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/flush.h"
#include "engine/ownership.h"
#include "engine/primitives/primitives.h"
#include "engine/steps/step.h"
#include "support/dtype.h"
#include "support/error.h"

enum { MOST_UNCHECKED = 256 };

struct requirement {
  requirement *next;
  node *number; /* held until it is sent */
  driver_receipt *receipt;
  size_t bytes, length; /* of the number, and of the messages */
  uint64_t bound;
  int code_count; /* of the messages that the number chooses from, or 0 if it goes into the one */
  char messages[];
};

static void append(requirement_list *list, requirement *one) {
  one->next = NULL;
  *(list->last ? &list->last->next : &list->first) = one;
  list->last = one;
  list->count++;
}

static requirement *take_first(requirement_list *list) {
  requirement *first = list->first;
  if (!first) return NULL;
  list->first = first->next;
  if (--list->count == 0) list->last = NULL;
  return first;
}

static requirement_list take_all(requirement_list *list) {
  requirement_list all = *list;
  *list = (requirement_list){0};
  return all;
}

static void release(requirement *one) {
  if (one->number) node_let_go(one->number);
  if (one->receipt) driver_receipt_release(one->receipt);
  free(one);
}

void requirements_release(requirement_list *list) {
  for (requirement *one; (one = take_first(list));) release(one);
}

static cw_status judge(const requirement *one, const void *data) {
  uint64_t number = 0;
  memcpy(&number, data, one->bytes);
  if (number < one->bound) return CW_OK;
  const char *message = one->messages;
  for (uint64_t i = 1; i < number && (int)i < one->code_count; i++) message += strlen(message) + 1;
  const char *place = one->code_count ? NULL : strstr(message, "{}");
  if (!place) return fail(CW_ERROR_FAULT, "%s", message);
  return fail(CW_ERROR_FAULT, "%.*s%" PRId64 "%s", (int)(place - message), message, (int64_t)number,
              place + 2);
}

cw_status faults_send(cw_device *device) {
  requirements *all = &state_of(device)->required;
  requirement_list unsent = take_all(&all->unsent);
  cw_status status = CW_OK;
  for (requirement *one; (one = take_first(&unsent));) {
    node *number = one->number;
    if (number->receipt && number->references == 1) {
      one->receipt = number->receipt;
      number->receipt = NULL;
    } else if (status == CW_OK && number->block) {
      status = driver_receipt_new(device, number->block, one->bytes, &one->receipt);
    }
    if (one->receipt) {
      node_let_go(number);
      one->number = NULL;
      append(&all->sent, one);
    } else if (number->pending || number->block) {
      append(&all->unsent, one);
    } else {
      release(one); /* it was lost, with all that depends on it */
    }
  }
  return status;
}

node *faults_next_postponed(cw_device *device) {
  requirement *one = state_of(device)->required.unsent.first;
  while (one && !(one->number->pending && one->number->postponed)) one = one->next;
  return one ? one->number : NULL;
}

void faults_drop(node *number) {
  requirement_list *kept = &state_of(number->device)->required.unsent;
  requirement_list all = take_all(kept);
  requirement_list dropped = {0};
  for (requirement *one; (one = take_first(&all));)
    append(one->number == number ? &dropped : kept, one);
  requirements_release(&dropped);
}

cw_status faults_take(cw_device *device, requirement_list *taken) {
  TRY(faults_send(device));
  *taken = take_all(&state_of(device)->required.sent);
  return CW_OK;
}

cw_status faults_check(cw_device *device, requirement_list *taken, cw_status read) {
  while (read == CW_OK && taken->first) {
    const void *data = NULL;
    read = driver_receipt_read(taken->first->receipt, &data);
    if (read == CW_OK) read = judge(taken->first, data);
    if (read == CW_OK) release(take_first(taken));
  }
  if (!taken->first) return read;
  engine_lock();
  requirements *all = &state_of(device)->required;
  for (requirement *one; (one = take_first(&all->sent));) append(taken, one);
  all->sent = take_all(taken);
  if (read == CW_ERROR_FAULT) {
    requirements_release(&all->sent);
    requirements_release(&all->unsent);
  }
  engine_unlock();
  return read;
}

/* A gather and its gradient require the same of the same indices. */
static bool is_made(const requirement_list *list, const node *number, uint64_t bound) {
  const requirement *one = list->count <= MOST_UNCHECKED ? list->first : NULL;
  while (one && !(one->number == number && one->bound <= bound)) one = one->next;
  return one != NULL;
}

/* Takes one that has all but its number, which is unsigned and has one element. */
static cw_status add(requirement *one, node *number) {
  requirement_list *list =
      number->step ? &step_in_preparation()->required : &state_of(number->device)->required.unsent;
  one->bytes = cw_dtype_size(number->op.dtype);
  if (node_is_known(number) || is_made(list, number, one->bound)) {
    uint64_t data = 0;
    if (node_is_known(number)) scalar_to_bytes(number, &data);
    cw_status status = node_is_known(number) ? judge(one, &data) : CW_OK;
    free(one);
    return status;
  }
  one->number = node_retain(number);
  number->holds++;
  append(list, one);
  return number->block ? faults_send(number->device) : CW_OK;
}

requirement *requirement_next(const requirement *one) { return one->next; }

node *requirement_number(const requirement *one) { return one->number; }

cw_status requirement_repeat(const requirement *one, node *number) {
  requirement *copy = malloc(sizeof *one + one->length);
  return copy ? add(memcpy(copy, one, sizeof *one + one->length), number) : fail_host_memory();
}

static cw_status require(node *number, uint64_t bound, const char *const *messages,
                         int code_count) {
  number = number ? unshaped(number) : NULL;
  if (number && number->step && !step_in_preparation()) return check_outside_steps(number);
  /* A plan gives a step's other numbers their own memory. */
  if (number && (number->op.kind == TERM_VIEW || (number->step && number->op.kind == TERM_STORED)))
    number = make_copy(number);
  if (!number) return cw_last_status();
  int count = code_count ? code_count : 1;
  size_t length = 0;
  for (int i = 0; i < count; i++) length += strlen(messages[i]) + 1;
  requirement *one = malloc(sizeof *one + length);
  if (!one) return fail_host_memory();
  *one = (requirement){.length = length, .bound = bound, .code_count = code_count};
  char *end = one->messages;
  for (int i = 0; i < count; i++) end += sprintf(end, "%s", messages[i]) + 1;
  return add(one, number);
}

cw_status faults_unlock(cw_device *device, cw_status status) {
  requirement_list *sent = &state_of(device)->required.sent;
  requirement_list overdue = sent->count > MOST_UNCHECKED ? take_all(sent) : (requirement_list){0};
  engine_unlock();
  cw_status checked = faults_check(device, &overdue, status);
  return checked == CW_ERROR_TIMEOUT ? status : checked;
}

/* Unsigned, a negative integer is the largest. */
static node *worst_of(node *integers) {
  node *x = unshaped(integers);
  if (x->op.kind == TERM_VIEW && node_is_scalar(x->inputs[0])) x = x->inputs[0];
  x = make_cast(x, CW_UINT64);
  if (!x || x->op.count == 1) return x;
  return make_reduce(CW_REDUCE_MAX, x, (1U << x->op.rank) - 1, false);
}

cw_status cw_require_below(cw_value *integers, int64_t bound, const char *message) {
  if (!integers) return fail_on_null("the value");
  if (bound < 0 || dtype_class_of(integers->op.dtype) >= CLASS_FLOAT)
    return fail(CW_ERROR_ARGUMENT, "a requirement takes integers, and a bound of 0 or more");
  if (integers->op.count == 0) return CW_OK;
  engine_lock();
  node *worst = worst_of(node_resolve(integers));
  return faults_unlock(integers->device, require(worst, (uint64_t)bound, &message, 0));
}

cw_status cw_require_none(cw_value *code, const char *const *messages, int count) {
  if (!code) return fail_on_null("the code");
  if (count < 1 || code->op.dtype != CW_UINT32 || code->op.count != 1)
    return fail(CW_ERROR_ARGUMENT, "a fault's code is one uint32, and needs a message");
  engine_lock();
  return faults_unlock(code->device, require(node_resolve(code), 1, messages, count));
}

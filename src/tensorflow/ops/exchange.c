/* Ops that trade values between tensors and the cells of arrays. The shim offers a cell under a
 * ticket while it runs one, so a graph that names these ops can reach no other memory. */
#include "kernel.h"
#include "shim.h"
#include "support/platform/platform.h"

#include <stdlib.h>

typedef struct offer {
  int64_t ticket;
  cw_cell *cell;
  cw_layout layout;
  struct offer *next;
} offer;

static mutex lock;
static offer *offers;
static int64_t last_ticket;

int64_t cw_tensorflow_offer(cw_cell *cell, int rank, const int64_t *shape) {
  offer *made = malloc(sizeof *made);
  if (!made) return 0;
  mutex_lock(&lock);
  *made = (offer){++last_ticket, cell, cw_layout_packed(rank, shape), offers};
  offers = made;
  mutex_unlock(&lock);
  return made->ticket;
}

static offer **link_to(int64_t ticket) {
  offer **link = &offers;
  while (*link && (*link)->ticket != ticket) link = &(*link)->next;
  return link;
}

void cw_tensorflow_withdraw(int64_t ticket) {
  mutex_lock(&lock);
  offer **link = link_to(ticket);
  offer *found = *link;
  if (found) *link = found->next;
  mutex_unlock(&lock);
  free(found);
}

/* The offer cannot be withdrawn before the op ends. */
static const offer *take_up(op_call *call) {
  int64_t ticket = input_integer(call, 0);
  call_lock(call, &lock);
  const offer *found = *link_to(ticket);
  REQUIRE(call, found, "no array is being exchanged; only clearwing.tensorflow can run this op");
  return found;
}

static void from_array(op_call *call) {
  const offer *array = take_up(call);
  output(call, 0, cw_cell_read(array->cell, output_dtype(call, 0), &array->layout));
}

static void to_array(op_call *call) {
  const offer *array = take_up(call);
  call_check_engine(call, cw_cell_write(array->cell, &array->layout, input(call, 1)));
}

void exchange_define_ops(TF_Status *status) {
  registry_define_op("ClearwingFromArray", (const char *[]){"ticket: int64", NULL}, "tensor: dtype",
                     NULL, status);
  registry_define_op("ClearwingToArray", (const char *[]){"ticket: int64", "tensor: dtype", NULL},
                     NULL, NULL, status);
}

const op_row exchange_ops[] = {{"ClearwingFromArray", from_array, NULL, ALL_DTYPES, "ticket"},
                               {"ClearwingToArray", to_array, NULL, ALL_DTYPES, "ticket"},
                               {NULL}};

/* One call of a cluster's op, as cluster.c and turns.c share it. */
#ifndef CW_TENSORFLOW_CLUSTERS_CLUSTER_H
#define CW_TENSORFLOW_CLUSTERS_CLUSTER_H

#include "walk.h"

/* A stateful op's place in its stream. */
typedef struct {
  op_kernel *kernel;
  uint64_t amount;
  cw_cell *cell;
} stream_place;

typedef struct preparation {
  wire_writer key;
  cw_step *step;  /* NULL if there can be none for this key */
  bool *assigned; /* for each variable */
  item **known_results;
  int known_count;
  integers *shapes;      /* of the step's outputs */
  stream_place *streams; /* the step's last inputs */
  int stream_count;
} preparation;

/* A step's inputs are the variables, the data, and the state of a driven loop that has started. Its
 * outputs are the results, or else that loop's next state and its condition. */
typedef struct {
  struct cluster *own;
  const program *code;
  tensor_place *places;
  int count, first_state;
  const int *aliases; /* among the variables, or NULL */
  bool owns_variables;
  cw_cell **cells; /* NULL until they are found */
  preparation *chosen;
} visit;

/* ---- cluster.c ---- */

/* `values` has room for one of each input. */
void read_inputs(op_call *call, const visit *self, cw_value **values);
walk *start_walk(op_call *call, const visit *self, cw_value **values);
/* It lasts as long as the call's present holdings. */
cw_cell *held_cell(op_call *call, cw_value *contents);
/* Finds or prepares the step, and says whether there is one. */
bool choose_step(op_call *call, visit *self);
void run_step(op_call *call, const visit *self, cw_cell *const *outputs);

/* ---- turns.c ---- */

/* Starts a driven loop, and runs its turns for as long as they can be prepared. */
void run_turns(op_call *call, visit *v);

#endif

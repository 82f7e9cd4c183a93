/* A prepared step is a graph of stand-ins, laid out once. A run puts real nodes in the places of
 * its inputs and results, and has the host compute its scalars again. Needs the engine's lock. */
#ifndef CW_ENGINE_STEPS_STEP_H
#define CW_ENGINE_STEPS_STEP_H

#include "engine/cell.h"
#include "engine/state.h"

typedef struct {
  node *stand_in; /* stored or a scalar */
  node *next;     /* a variable's next value, or NULL: a scalar, or a root of its own */
  int heir;       /* the output that is this input's contents, with or without writes; or -1 */
} step_input;

typedef struct {
  node **at;
  size_t count, capacity;
} node_list;

/* Each can double the steps that a program needs. */
enum { MOST_ASSUMPTIONS = 3 };

typedef struct {
  const node *flag; /* a scalar that an input or a formula keeps */
  bool truth;
} assumption;

/* Once it is finished, the `place` of each stand-in and root is its term, or -1. */
struct cw_step {
  cw_device *device;
  uint64_t number;
  size_t references;
  step_input *inputs;
  size_t input_count, input_capacity;
  node_list outputs;  /* scalars, constants, roots, views of those, and stand-ins with an heir */
  node_list formulas; /* ops that the host computes, operands first */
  node_list roots;
  requirement_list required;
  assumption assumptions[MOST_ASSUMPTIONS];
  int assumption_count;
  graph g;
  bool is_finished;
};

/* ---- prepare.c ---- */

/* The calling thread's, or NULL. */
cw_step *step_in_preparation(void);
void step_release(cw_step *step);
/* scalar_fold, which a step notes down if its runs can change the operands. */
bool fold_on_host(const operation *op, node *const *operands, node **result);
/* The scalar of this dtype that a cell holds, or NULL. It needs the cell's lock too. */
node *cell_scalar(const cw_cell *cell, cw_dtype dtype);

/* ---- batching.c ---- */

/* Rewrites the ops behind a step's roots, and lays their graph out again. */
cw_status batch_turns(graph *g, const root *roots, size_t root_count);
/* Rewrites the joining of a value's pieces, behind the roots, as writes to that value. */
cw_status rejoin(const root *roots, size_t root_count);

/* ---- run.c ---- */

/* Launches the run that waits, if there is one. After any failure but a timeout, it is dropped. */
cw_status step_launch_waiting(engine_state *state, attempt *trying);

#endif

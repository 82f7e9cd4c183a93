/* Values as the engine sees them: nodes of the pending graph, or stored tensors. One lock guards
 * them all, and every function here needs it held. */
#ifndef CW_ENGINE_NODE_H
#define CW_ENGINE_NODE_H

#include "driver/driver.h"
#include "kernels/fused/term.h"

/* Far past any device's memory, and small enough that sizes in bytes cannot overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 48)

typedef struct cw_value node;

struct cw_value {
  operation op;
  cw_device *device;
  node *inputs[MAX_INPUTS];
  driver_block *block;     /* when stored; NULL if it is empty, or was lost to a failed launch */
  driver_receipt *receipt; /* a download of all of it, or NULL */
  driver_invocation *invocation; /* of a TERM_LAUNCH, which owns it */
  uint64_t step;                 /* the number of the prepared step that it is part of, or 0 */
  node *folded;                  /* in a step, the scalar that the host computes this op into */
  size_t references;
  size_t holds;       /* those references that belong to the user */
  uint64_t structure; /* a hash of what a plan depends on: not the inputs, or a scalar's number */
  uint64_t identity;  /* a hash of everything, for finding its equal */
  node *next_in_bucket, *earlier, *later;
  uint64_t visit; /* the walk that last reached it, and its place in that walk */
  int place;
  int spare_list;                     /* where it goes when it dies, by its room for numbers */
  int recorded_step, recorded_number; /* for the recorder: see observer.h */
  bool is_findable;                   /* it is in a bucket, so an equal op gives this node */
  bool pending;
  bool postponed;   /* it was part of a failed plan, so only a read that needs it computes it */
  bool is_replaced; /* a step's input, which it may overwrite */
  bool is_imported; /* its block is a program's own buffer, which no plan may reuse */
  bool is_snapshot; /* a copy of shared memory, which outside code may change while it is pending */
  int64_t numbers[];
};

void engine_lock(void);
/* Also drops the references that node_make and node_make_unique kept. */
void engine_unlock(void);
/* driver_builds_await, with the lock given up meanwhile. The caller keeps its temporaries. */
cw_status engine_await_builds(uint64_t ended, double seconds);
void engine_drop_temporaries(void);

/* Returns the node equal to this one, making it if need be, alive until the engine is unlocked.
 * `op->count` is ignored. A result with no elements is stored, whatever its op. NULL on failure. */
node *node_make(cw_device *device, const operation *op, node *const *inputs);
/* The same for a node that must be its own: storage, or something to be stored apart. */
node *node_make_unique(cw_device *device, const operation *op, node *const *inputs);

/* Keeps a node alive until the engine is unlocked, as a new one is. */
cw_status node_keep(node *value);

/* Makes the calling thread's new ops part of a prepared step, in which they are not pending; or,
 * with 0, ends that. It needs no lock. */
void nodes_belong_to(uint64_t step);
/* That step, or 0. */
uint64_t nodes_step(void);
/* Fails for what is part of a step. */
cw_status check_outside_steps(const node *value);

static inline node *node_retain(node *value) {
  value->references++;
  return value;
}
void node_release(node *value);

/* Turns a pending node into a stored one, which owns `block`. */
void node_store(node *value, driver_block *block);
/* Follows a change to its op that keeps its value. */
void node_note_change(node *value);
void node_leave_pending(node *value);
void node_drop_receipt(node *value);

/* The oldest of a device's pending nodes; the rest follow through `later`. */
node *first_pending(const cw_device *device);
size_t pending_count(const cw_device *device);

static inline bool node_is_scalar(const node *value) { return value->op.kind == TERM_SCALAR; }
/* Whether it is a scalar whose number no run of a step can change. */
static inline bool node_is_known(const node *value) {
  return node_is_scalar(value) && !value->step;
}
/* What a variable's version stands for. */
static inline node *node_resolve(node *value) {
  return value && value->op.kind == TERM_VERSION ? value->inputs[0] : value;
}
static inline node *under_views(node *value) {
  while (value->op.kind == TERM_VIEW) value = value->inputs[0];
  return value;
}

/* Fails unless the shape is within the limits. */
cw_status check_shape(int64_t rank, const int64_t *shape);

#endif

/* What the passes of batch_turns share. Each round reads the graph, records the batched ops, and
 * points the old readers at them. */
#ifndef CW_ENGINE_STEPS_BATCHER_H
#define CW_ENGINE_STEPS_BATCHER_H

#include "engine/plan/graph.h"

enum { FEWEST_MEMBERS = 4, MOST_LINKS = 4 };

/* One op of a family. */
typedef struct {
  int term;
  uint64_t family;
  int64_t order;
} member;

/* All nodes that it points to are temporaries, or are retained by a round. */
typedef struct {
  const graph *g;
  int *uses, *depths, *marks;
  member *members;
  node **parts, **replacements;
  arena *memory;
  struct stack *stacks;
  bool has_loop, has_changed;
} batcher;

static inline const operation *op_at(const batcher *b, int at) { return b->g->terms[at].op; }

static inline int input_at(const batcher *b, int at, int which) {
  return b->g->terms[at].inputs[which];
}

/* ---- batching.c ---- */

/* By family, and then by order. */
void sort_members(member *members, int count);
int length_of_family(const member *first, const member *end);
/* Ops with the same number can be one op over stacks. It is 0 for one that is better left alone. */
uint64_t family_of_op(const batcher *b, int at);
/* The order of the turns: by when an operand is made, or else by where it lies. */
int64_t turn_of(const batcher *b, int operand);
node *products_of(const operation *like, node *a, node *b);
/* Replaces an input of a node. A NULL target is a failure. */
cw_status point_input(node **input, node *target);

/* ---- stacks.c ---- */

bool is_worth_stacking(const batcher *b, const operation *each, int count);
/* Stacks one operand of each member. They are written in the order in which they are made. */
node *stack_of(batcher *b, const member *members, int count, int operand);
/* Lists a short concatenation's parts, the last first. It gives 0 for anything else. */
int list_links(node *whole, node *links[MOST_LINKS]);
/* Where a view reads or a part writes, for elements in the shape of `like`. */
cw_layout place_of(const node *value, const node *like);
/* The pass for stacks that the program made. */
cw_status restack(batcher *b);

/* ---- rejoining.c: a pass ---- */

cw_status rejoin_pieces(batcher *b);

/* ---- sums.c: two passes ---- */

cw_status join_paddings_in_loops(batcher *b);
cw_status batch_sums(batcher *b);

#endif

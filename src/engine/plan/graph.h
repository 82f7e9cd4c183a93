/* The pending work of one flush, laid out in an order that depends only on its structure. */
#ifndef CW_ENGINE_PLAN_GRAPH_H
#define CW_ENGINE_PLAN_GRAPH_H

#include "engine/node.h"
#include "kernels/attention/attention.h"
#include "support/arena.h"

/* A pending node that must end up stored. */
typedef struct {
  node *value;
  bool is_variable;
  node *previous;  /* a variable's fallback, whose reference ends when the plan succeeds */
  bool is_watched; /* small and read soon, so it is computed early and downloaded at once */
} root;

typedef struct {
  bool wanted, is_variable, is_watched;
  bool expiring;    /* it is stored, and nothing can read it after this plan */
  bool is_fallback; /* it is a variable's last version */
  bool is_base;     /* of a write */
  bool is_repeat;   /* it computes an earlier term again, to save memory */
  bool ends_piece;  /* of a long chain of one formula, so it is stored */
  bool is_swept;    /* only attention reads it, and computes it tile by tile */
  int attention;    /* the number of the pass that makes it, plus one */
  int previous;     /* the term of a variable's last version, or -1 */
} term_role;

/* Each use of a scalar is a term of its own, so that no plan depends on scalars being equal,
 * but for those of a formula that repeats. */
typedef struct {
  int count;
  term *terms;
  term_role *roles;
  node **nodes;
  attention_pass *attentions;
  size_t attention_count, attention_capacity;
  int64_t *key; /* all that a plan depends on */
  size_t key_length;
  uint64_t hash;
  bool is_step; /* a prepared one, whose nodes are stand-ins but for those that a run puts there */
  arena memory;
} graph;

/* Release the graph even if this fails. */
cw_status graph_build(graph *g, const root *roots, size_t root_count);
void graph_release(graph *g);

/* attention.c and repeats.c, before the key is written. */
cw_status graph_find_attention(graph *g);
void graph_mark_repeats(graph *g);

/* Reports a read of a value whose memory a failed launch may have overwritten. */
cw_status fail_lost(void);

#endif

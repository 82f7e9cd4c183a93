/* Attention, whose scores are never in memory. Its positions form a grid of (batch, queries, keys).
 * A job computes the grid's two products tile by tile, and all else there is generated from the
 * program's own ops: masks, bias, dropout, casts and their gradients. */
#ifndef CW_KERNELS_ATTENTION_ATTENTION_H
#define CW_KERNELS_ATTENTION_ATTENTION_H

#include "kernels/fused/term_function.h"

enum { ATTENTION_MOST_DEPTH = 512 };

typedef enum {
  /* On the grid. */
  PART_SCORES,  /* QUERY times KEY */
  PART_PULLS,   /* OUTPUT_GRADIENT times VALUE */
  PART_LOGITS,  /* a function of the scores */
  PART_SHIFTED, /* those less their row's PEAK */
  PART_DIVISOR, /* the TOTAL of each row */
  PART_SOFTMAX, /* of the logits, along the keys */
  PART_WEIGHTS, /* the softmax, times what does not depend on the scores */
  PART_SLOPES,  /* a function of the scores and the pulls */
  PART_KEPT,    /* another, which is stored: the gradient of a bias */
  /* (batch, queries) */
  PART_PEAK,  /* the largest logit */
  PART_TOTAL, /* the softmax's divisor */
  PART_DOT,   /* the sum of weights times pulls, which is also that of OUTPUT times its gradient */
  /* (batch, queries or keys, depth) */
  PART_QUERY,
  PART_KEY,
  PART_QUERY_FACTOR, /* the slopes times it are KEY_GRADIENT; none if it is QUERY */
  PART_KEY_FACTOR,   /* the slopes times it are QUERY_GRADIENT; none if it is KEY */
  PART_QUERY_GRADIENT,
  PART_KEY_GRADIENT,
  /* (batch, queries or keys, value_depth) */
  PART_VALUE,
  PART_OUTPUT, /* the weights times VALUE */
  PART_OUTPUT_GRADIENT,
  PART_OUTPUT_FACTOR, /* the weights times it are VALUE_GRADIENT; none if it is the last */
  PART_VALUE_GRADIENT,
  PART_COUNT
} attention_part;

typedef enum {
  ATTENTION_FORWARD, /* makes PEAK, TOTAL and OUTPUT */
  ATTENTION_DOTS,    /* makes DOT; its SLOPES are what that sums */
  ATTENTION_BACKWARD /* makes KEPT and any of the three gradients */
} attention_kind;

typedef struct {
  attention_kind kind;
  int64_t batch, queries, keys, depth, value_depth;
  /* A mask may hide scores, and a NaN in either product shows in the parts unless it does. So what
   * they are for NaN, if not NaN, they are for any number. */
  bool has_mask;
  placed parts[PART_COUNT];
} attention_pass;

/* If not, the planner runs attention as the ops that it is made of. */
bool attention_suits(const cw_device *device, const profile *tuning);
cw_status attention_plan(job *work, const attention_pass *pass);

#endif

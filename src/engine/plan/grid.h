/* The terms that follow, element by element, from the scores of one softmax: attention's grid. */
#ifndef CW_ENGINE_PLAN_GRID_H
#define CW_ENGINE_PLAN_GRID_H

#include "engine/plan/graph.h"
#include "engine/plan/places.h"

enum { MOST_GRID_TERMS = 96, MOST_GRID_READERS = 8 };
/* What a term of the grid depends on. */
enum { FROM_SCORES = 1, FROM_PULLS = 2, FROM_MASK = 4, FROM_SOFTMAX = 8, MAY_LOSE_NAN = 16 };

typedef struct {
  placed is;
  unsigned from;
  bool is_kept; /* something else reads it, so it must be stored */
} grid_term;

typedef struct {
  graph *g;
  int *uses;
  int *number_of; /* for each term: its number in `terms`, plus one */
  int peak, total, softmax;
  int64_t batch, queries, keys;
  placed scores, pulls;
  grid_term terms[MOST_GRID_TERMS];
  int readers[MOST_GRID_READERS]; /* the products of a term of it, and the sums along its keys */
  int term_count, reader_count;
} grid;

static inline const grid_term *in_grid(const grid *d, int at) {
  return d->number_of[at] ? &d->terms[d->number_of[at] - 1] : NULL;
}

/* By an earlier softmax's passes. */
static inline bool is_taken(const term_role *role) { return role->is_swept || role->attention; }

/* ---- grid.c ---- */

/* Fills in the grid, if the term is a softmax whose logits follow from a product. */
bool grid_find(grid *d, int softmax);
void grid_clear(grid *d);
/* The places of a reduction's results, if it runs along the keys. */
cw_layout grid_rows_of(const grid *d, int reduction);

/* ---- attention_order.c ---- */

/* Puts all that a pass reads before the first term that it makes. If it cannot, it drops them all.
 */
cw_status order_for_attention(graph *g);

#endif

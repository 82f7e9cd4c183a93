/* Generated functions of any of a job's terms, for a family whose job is more than one op. */
#ifndef CW_KERNELS_FUSED_TERM_FUNCTION_H
#define CW_KERNELS_FUSED_TERM_FUNCTION_H

#include "kernels/kernel.h"

enum { MOST_GIVENS = 3, MOST_RESULTS = 4 };

/* A term, or -1 for none. Its element for a row-major position in a function's space lies where
 * the same position in `place` does. */
typedef struct {
  int term;
  cw_layout place;
} placed;

/* It takes the values of some terms, and either computes others or stores a member of the job. */
typedef struct {
  const char *name;
  coordinates space;      /* of three */
  const char *extents[2]; /* the kernel's names for the last two sizes */
  int lanes;              /* 1, 4, 8 or 16 */
  bool saves_registers;   /* lanes that cannot be one vector take turns in a loop */
  const placed *givens[MOST_GIVENS], *results[MOST_RESULTS]; /* NULL past the last */
  const placed *stored;
} term_function;

/* Defines `void name(PARAMETERS, int c0, int c1, int c2, floatN given..., floatN *result...)`, for
 * the N positions from a c2 that is a multiple of N. Past the last two sizes, results are zero and
 * nothing is stored. */
void kernel_term_function(kernel *k, const term_function *wanted);

#endif

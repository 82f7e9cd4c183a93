/* The rows of clearwing_ops.def. */
#ifndef CW_KERNELS_FUSED_OP_TABLE_H
#define CW_KERNELS_FUSED_OP_TABLE_H

#include "clearwing.h"

typedef enum {
  RULE_SAME,
  RULE_NUMERIC,
  RULE_FLOAT,
  RULE_QUOTIENT,
  RULE_COMPARE,
  RULE_LOGICAL,
  RULE_PART,
  RULE_JOIN,
  RULE_SELECT,
  RULE_PHILOX,
  RULE_DRAW
} dtype_rule;

typedef struct {
  const char *name;
  int arity;
  dtype_rule rule;
  int cost;
  const char *for_floats, *for_integers, *for_complex;
} op_row;

extern const op_row op_table[CW_OP_COUNT];

/* NULL if the op refuses operands of that dtype. */
const char *op_expression(cw_op op, cw_dtype dtype);
/* False if that expression calls a function that is written for scalars alone. */
bool op_takes_vectors(cw_op op, cw_dtype dtype);
/* Whether the op calls a function that a driver may round differently for scalars and vectors. */
bool op_can_be_uneven(cw_op op, cw_dtype dtype);

#endif

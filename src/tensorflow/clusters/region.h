/* A cluster is one op that stands for a region of a graph. The graph pass chooses regions
 * (choose.h) and writes each into an attribute, as instructions in the order in which they run. The
 * op walks them (walk.h) to prepare a step for each set of shapes, and after that only runs the
 * step.
 *
 * A loop that data ends cannot be unrolled. If all its ops can be inside, it is "driven": a cluster
 * by itself, whose op runs a step for each turn.
 *
 * What follows from constants and shapes alone is "known": the host works it out during the walk.
 * An op's inputs are resources, known tensors and data, and its outputs data and known tensors.
 * Slots number those inputs, and then each instruction's outputs and a mark that it has run. */
#ifndef CW_TENSORFLOW_CLUSTERS_REGION_H
#define CW_TENSORFLOW_CLUSTERS_REGION_H

#include "kernel.h"

/* The fields of the attribute. The first resources are variables, of the types given. */
enum {
  REGION_INSTRUCTION = 1,
  REGION_VARIABLE_TYPE,
  REGION_RESULT,
  REGION_DATA_RESULTS,
  REGION_RESOURCES,
  REGION_KNOWN
};
enum {
  INSTRUCTION_NODE = 1,
  INSTRUCTION_INPUT,
  INSTRUCTION_CONTROL,
  INSTRUCTION_OUTPUT_TYPE,
  INSTRUCTION_KIND
};

typedef enum {
  RUNS_ROW,
  RUNS_ON_HOST, /* by TensorFlow's CPU kernel */
  CARRIES,      /* a Merge whose value is part of a driven loop's state */
  DECIDES,      /* that loop's condition */
  STARTS_LOOP,  /* these two have no node */
  ENDS_LOOP
} instruction_kind;

/* The ops that TensorFlow runs itself outside clusters are rows too, whose variant is one of these.
 */
typedef enum {
  BUILTIN_COMPUTES,
  BUILTIN_PASSES,   /* its first input on, whatever that is */
  BUILTIN_MEASURES, /* its results are known, whatever its inputs */
  BUILTIN_CONSTANT,
  BUILTIN_LISTS,
  BUILTIN_SWITCH,
  BUILTIN_MERGE,
  BUILTIN_ENTER,
  BUILTIN_EXIT,
  BUILTIN_NEXT,
  BUILTIN_CONDITION
} builtin_role;

extern const op_row list_ops[];
/* The row that a walk runs for an op, or NULL. */
const op_row *cluster_row(span op, builtin_role *role);

#endif

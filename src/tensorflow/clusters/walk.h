/* Runs a region's instructions through the op table: on stand-ins, to prepare a step, or else on
 * the data itself. A failure ends the call, and what a walk has is among the call's holdings. */
#ifndef CW_TENSORFLOW_CLUSTERS_WALK_H
#define CW_TENSORFLOW_CLUSTERS_WALK_H

#include "region.h"

/* ---- items.c: what a slot holds ---- */

typedef struct {
  cw_value *first, *latest; /* both retained */
} walk_variable;

/* A tensor, on the host, on the device or both; a list; a variable; or a mere mark. */
typedef struct item {
  int references;
  TF_Tensor *tensor;
  cw_value *value;
  walk_variable *variable;
  struct item **elements; /* NULL for one that is not set */
  int64_t length, most_elements;
  size_t capacity;
  cw_dtype element_dtype;
  integers *element_shape; /* sizes, or the count, are -1 if they are not known */
} item;

item *item_new(op_call *call);
item *item_of_value(op_call *call, cw_value *value);
/* It owns the tensor. */
item *item_of_tensor(op_call *call, TF_Tensor *tensor);
static inline item *item_retain(item *self) {
  if (self) self->references++;
  return self;
}
void item_release(item *self);
/* These two last as long as the item. */
cw_value *item_value(op_call *call, item *self);
TF_Tensor *item_tensor(op_call *call, item *self);
integers item_shape(op_call *call, const item *self);

/* ---- program.c ---- */

enum { UNREAD = -1 };

typedef struct {
  instruction_kind kind;
  node_def source;
  op_kernel *kernel;
  builtin_role role;
  int *slots; /* its inputs, then its controls */
  TF_DataType *output_types;
  int input_count, control_count, output_count, first_output;
  int state;      /* if it CARRIES, the number of that part */
  item *constant; /* kept from walk to walk, on the host */
} instruction;

typedef struct {
  instruction *instructions;
  int count, slot_count, most_inputs;
  int *last_readers; /* for each slot, the instruction after which it is emptied */
  int *results;
  TF_DataType *variable_types;
  int variable_count, resource_count, known_count, input_count;
  int data_result_count, result_count;
  int state_count;
  bool is_driven;
} program;

/* It points into the region. NULL if memory runs out. */
program *program_new(span region, int input_count);
void program_release(program *self);

/* ---- walk.c ---- */

/* A side of a branch that data decides. Sides are numbered, and 0 is what surely runs. */
typedef struct {
  cw_value *is_taken; /* with all those around it; retained */
  int outer, depth;
} branch_side;

typedef struct inner_op {
  struct walk *walk;
  instruction *current;
  item **inputs, **outputs; /* a Merge's inputs may be NULL */
  int side;
  bool has_masked_rows; /* so what it assigns needs no selecting */
} inner_op;

typedef struct walk {
  program *code;
  struct preparation *preparing; /* or NULL */
  walk_variable *variables;
  item **slots;  /* NULL where nothing has run, or a branch was not taken */
  int *sides_of; /* for each slot */
  branch_side *sides;
  int side_count;
  inner_op op;
  bool turns_again;
  /* A driven loop starts from the state that is set here, if any, and leaves its last. Unless
   * `most_turns` is -1, it takes just so many, and leaves the condition that follows unread. */
  item **state, *condition;
  int turns, most_turns;
} walk;

/* The caller then fills the first slots, and the variables. */
walk *walk_new(op_call *call, program *code);
void walk_run(op_call *call, walk *self);

/* For the op that has the call. Its output owns the tensor. */
TF_Tensor *give_tensor(op_call *call, int index, TF_Tensor *tensor);
void run_on_host(op_call *call);
cw_value *walk_read_variable(op_call *call, int index, cw_dtype dtype);
void walk_assign_variable(op_call *call, int index, cw_value *next);

/* ---- branches.c ---- */

void run_switch(op_call *call);
/* A Merge of two sides that have both run. */
void merge_sides(op_call *call);
/* `value` if the op's side is taken, and else `otherwise`. */
cw_value *where_taken(op_call *call, cw_value *value, cw_value *otherwise);

/* ---- builtins.c ---- */

bool input_is_true(op_call *call, int index);
void output_integers(op_call *call, int index, int rank, integers numbers);

/* ---- cluster.c ---- */

/* cw_step_assume, for the step that is being prepared. */
int assume_in_step(op_call *call, cw_value *flag);
/* `advance`, as one more input of the step that is being prepared. */
cw_value *advance_in_step(op_call *call, uint64_t amount);

#endif

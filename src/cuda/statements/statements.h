/* Translates the body of a function.
 *
 * A body is read again until a reading finds no new fact, since a pointer's address space, and
 * whether a variable differs between threads, may show only after its first use.
 *
 * CUDA lets threads leave, or skip, a barrier that others wait at; OpenCL does not. A function in
 * which that can happen runs in lockstep: every thread goes through every statement that holds a
 * barrier, and the flag `cw_on` says whether it takes part in what lies between. */
#ifndef CW_CUDA_STATEMENTS_STATEMENTS_H
#define CW_CUDA_STATEMENTS_STATEMENTS_H

#include "cuda/declarations/declarations.h"

/* A loop or switch that is being read. */
typedef struct enclosing {
  struct enclosing *outer;
  fact *fact;
  bool is_switch;
  const char *left, *continued; /* in lockstep, the flags that `break` and `continue` set */
} enclosing;

/* The state of one reading. */
typedef struct {
  buffer body, temporaries;
  enclosing *enclosing;
  const char *guard_label; /* set inside `if (cw_on) {}` */
  const token *marked;     /* by the latest #line */
  const char *complaint;   /* stands unless a later reading resolves it */
  const token *complaint_place;
  int varying_control; /* enclosing conditions that differ between threads */
  int conditional;     /* enclosing operands that a barrier cannot be taken out of */
  int barriers, block_barriers;
  bool has_diverged, has_learned, guard_is_left;
} reading;

/* A function, for one set of argument types. */
struct instance {
  const signature *signature;
  const char *key, *name;
  const type *result;
  fact *facts; /* one for each token of the body */
  uint64_t ambients;
  bool takes_mask, in_lockstep, has_varying_goto, result_varies, can_fail, is_finished;
  reading now;
};

/* `passed` has the parameters' types, and whether each varies. */
instance *instantiate(translator *t, const signature *of, value_list passed, bool takes_mask);
fact *fact_at(translator *t, const token *place);
/* Sets a flag of a fact, and has the function read again if it was not set. */
void learn(translator *t, bool *flag);
void complain(translator *t, const char *message);
/* Declares a variable at the top of the function. */
const char *new_temporary(translator *t, const type *of);

#define EMIT(t, ...) append(t, &(t)->now.instance->now.body, __VA_ARGS__)
/* Whether all threads pass here, though only some may be taking part. */
static inline bool is_masked(const translator *t) {
  return t->now.instance->in_lockstep && !t->now.instance->now.guard_label;
}
/* Emits a statement for the threads that are taking part. */
void emit_guarded(translator *t, const char *statement);
void note_barrier(translator *t);
value barrier_value(translator *t);
/* Emits a vote, which every thread of the block must reach, and gives its result. */
const char *anyone_is_on(translator *t);

/* After a way out of the function that only some threads may take. */
void note_divergence(translator *t);

/* `arguments` are a condition, unless it is a trap, then a file, a line and a message. */
value assertion_value(translator *t, value_list arguments);
/* A call of a function that can fail, which stops the thread if it has. */
const char *checked_call(translator *t, const char *text, const type *result);
/* The same as a statement, after a call that all threads make. */
void emit_failure_check(translator *t);

void parse_statement(translator *t);
/* A statement, in a scope and braces of its own. */
void parse_block(translator *t);
/* `(expression)`, as a condition. */
value parse_condition(translator *t);
void parse_lockstep_if(translator *t);
void parse_loop(translator *t);
void parse_jump(translator *t);

bool starts_declaration(translator *t);
void parse_local_declaration(translator *t);
/* Names a parameter or variable whose output name is `name`. */
void add_variable(translator *t, declarator declared, const char *name, fact *facts, value first);
/* At `=`, `(` or `{`. May complete `declared`. */
value parse_initialiser(translator *t, const type **declared);
const char *store_statement(translator *t, value target, value source);
/* Empty if the type has no constructors. */
const char *construction_statement(translator *t, value target);

#endif

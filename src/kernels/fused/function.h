/* One generated function: straight-line code that computes a job's terms at one position.
 *
 * Terms are lowered to steps. Indices are steps too: an address is an affine form over index
 * variables, each of which runs from 0 to a known extent. A view turns one address into another,
 * and where that is not affine it makes new variables by division. Sizes decide which steps exist,
 * but are printed as arguments. */
#ifndef CW_KERNELS_FUSED_FUNCTION_H
#define CW_KERNELS_FUSED_FUNCTION_H

#include "kernels/fused/source.h"
#include "kernels/fused/term_function.h"

enum { MAX_STEPS = 1024, MAX_SUMMANDS = CW_MAX_RANK + 8, MAX_WIDTH = 16, MAX_LOOPS = 8 };

typedef struct {
  int count;
  int64_t offset;
  struct {
    int variable;
    int64_t factor;
  } summands[MAX_SUMMANDS]; /* in the order of their variables */
} affine;

/* Inputs are in brackets. */
typedef enum {
  STEP_COORDINATE, /* the function's parameter number `code` */
  STEP_QUOTIENT,   /* (address) / size */
  STEP_REMAINDER,  /* (address, its quotient) */
  STEP_CHECKED,    /* (address), or 0 where it is not below `size` */
  STEP_LOOKUP,     /* (an integer value), likewise */
  STEP_ADDRESS,
  STEP_GIVEN,  /* the result of term `code`, which the surrounding code supplies */
  STEP_SCALAR, /* term `code` */
  STEP_IOTA,   /* (address) */
  STEP_LOAD,   /* (address) in slot `code` */
  STEP_OP,     /* (operands) of the cw_op `code` */
  STEP_CAST,
  STEP_BITCAST,
  STEP_GUARD, /* (a checked or looked-up variable, its value if inside, its value if not) */
  STEP_ZERO,
  STEP_STORE /* (address, value) in slot `code` */
} step_kind;

typedef struct {
  step_kind kind;
  cw_dtype dtype;
  int code, input_count, inputs[MAX_INPUTS];
  int64_t size, extent;
  bool is_handed;  /* the code around a rolled function reads it */
  bool is_encoded; /* a load of 16-bit floats whose value is their words: see words_type */
  /* Set by function_choose_width. */
  bool live, aligned;
  bool is_moved; /* its bits come from memory or the host, and are stored with no arithmetic */
  int64_t lane;  /* an index's growth from one lane to the next; nonzero for a value that varies */
  /* Halving the lanes makes indices that grow only from one pair of lanes to the next, or only
   * within each pair. */
  enum { EVERY_LANE, EVERY_PAIR, WITHIN_PAIRS } growth;
} step;

/* The steps from `first` on, in turns of `period` steps. */
typedef struct {
  int first, period, turns;
} rolled_loop;

static inline int loop_end(const rolled_loop *loop) {
  return loop->first + loop->turns * loop->period;
}

typedef struct {
  job *work;
  int64_t count; /* positions */
  int lane_coordinate, width;
  bool has_row_givens; /* what it is given is the same in every lane */
  bool is_ragged;      /* the width need not divide the lanes' extent, so no vector is aligned */
  int64_t ahead; /* how many elements early its reads are prefetched; 0 leaves it to the profile */
  int step_count, known_count, loop_count;
  int given_count, givens[MOST_GIVENS]; /* the terms that a term function is handed */
  rolled_loop loops[MAX_LOOPS];
  step steps[MAX_STEPS];
  affine forms[MAX_STEPS]; /* of the addresses */
  struct {
    int term, address, step;
  } known[MAX_STEPS];
} function;

/* ---- address.c. Failures go to the job, and leave step 0 in place of the result. ---- */

/* Steps 0 to space.count - 1 are its coordinates. Lanes run along the last. NULL on failure. */
function *function_new(job *work, coordinates space);
void function_release(function *f);
/* Adds a step, or finds its equal. */
int function_add(function *f, step wanted);
int function_address(function *f, const affine *form);
/* The row-major address of the function's position. */
int function_position(function *f, coordinates space);
affine affine_of(int variable);
void affine_add(function *f, affine *sum, const affine *addend, int64_t factor);
void affine_range(const function *f, const affine *form, int64_t *least, int64_t *most);
/* Leaves the quotient in `form`, which is never negative, and returns the remainder. */
affine affine_divide(function *f, affine *form, int64_t divisor);
/* Takes `address` as a row-major position in a shape, and applies an offset and strides to it. */
int function_view(function *f, int address, int rank, const int64_t *shape, int64_t offset,
                  const int64_t *strides);

/* ---- lower.c ---- */

int function_value(function *f, int term_number, int address);
void function_store(function *f, int slot_number, int address, int value);
/* Computes and stores the job's members that have f->count elements and a slot. */
void function_store_members(function *f, int address);

/* ---- lanes.c ---- */

/* Marks a value as needed by the surrounding code, as stores are. */
void function_keep(function *f, int value);
/* Marks as live whatever the live steps need. */
void function_mark_live(function *f);
/* Sets and returns the widest vector that the function can work on. */
int function_choose_width(function *f, int widest);

/* ---- moves.c ---- */

/* Whether the step only passes on the bits of its input number `which`, but for a sign. */
bool step_passes_on(const function *f, const step *s, int which);
/* Sets `is_moved`. A value that the surrounding code keeps may have it set already. */
void function_mark_moves(function *f);

/* ---- rolling.c ---- */

/* Sets the loops, once the width is final. */
void function_roll(function *f);

/* ---- print.c ---- */

/* Appends the steps to the kernel's functions. Coordinates are c0, c1 ...; given_N is a
 * term function's given term N, or else the result of the job's member N. */
void function_print(const function *f, kernel *k);
/* A value's name, as a vector of the function's width. */
phrase function_operand(const function *f, kernel *k, int value);
/* Appends the expression for an op on operands of a dtype and width. */
void print_op(kernel *k, cw_op op, cw_dtype dtype, int width, const phrase *operands);
/* The type that holds a vector of 16-bit floats as memory does. */
phrase words_type(int width);
/* The call that turns a vector of 16-bit floats into those words ("encode"), or back ("decode"). */
phrase coded(const char *way, cw_dtype dtype, int width, const char *argument);
/* (0, 1, ... width - 1), in an integer type. */
phrase lane_numbers(const char *type, int width);

#endif

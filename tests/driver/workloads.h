/* A training step and an array program, written against the public API alone, as statements that
 * work on cells of floats. They report failures, and are safe in any thread. */
#ifndef CW_TESTS_DRIVER_WORKLOADS_H
#define CW_TESTS_DRIVER_WORKLOADS_H

#include "clearwing.h"

enum { CELLS = 6, CELL_FLOATS = 288, MOST_STATEMENTS = 6 };

/* The last cell is only ever read. */
typedef struct {
  cw_device *device;
  cw_cell *cells[CELLS];
  float answer; /* what the last statement reads */
} memory;

typedef cw_status statement(memory *m);

typedef struct {
  bool has_variables;
  int count;
  statement *statements[MOST_STATEMENTS];
} workload;

extern const workload training_step, array_program;

cw_status memory_fill(memory *m, const workload *work);
void memory_release(memory *m);
cw_status memory_read(const memory *m, int cell, float *numbers);
/* Each statement has a scope of its own. */
cw_status run_statement(memory *m, statement *next);
/* Sets `done` to how many statements succeeded. */
cw_status run_workload(memory *m, const workload *work, int *done);
/* A step on a batch of two square images. */
cw_status train_on_side(memory *m, int64_t side);
bool are_close(const float *a, const float *b, int count);

#endif

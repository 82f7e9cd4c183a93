/* Eigenvalues and eigenvectors of general matrices. One team does each matrix. */
#include "ops/linear/routines.h"

enum {
  MOST_BALANCING_SWEEPS = 32,
  LARGEST_ON_GPU = 2048, /* with more rows, a single step of a single team would near a watchdog */
  MOST_ITERATIONS = 300  /* as in schur.cl: a block is then given up, and its eigenvalues are NaN */
};
enum { ORDER, PLACES, INTEGER_ROWS = 4 }; /* as in schur.cl */

/* Takes the top square to Hessenberg form, and on to blocks of one or two rows. */
static void reduce(stack a) {
  int64_t size = a.columns, step_work = 4 * a.rows * size, steps = larger(TEAM_WORK / step_work, 1);
  for (int64_t first = 0; first < size - 2; first += steps) {
    int64_t end = smaller(first + steps, size - 2);
    LAUNCH(householder, reduce_to_hessenberg, "Uii", {a}, {first, end}, a.count,
           step_work * (end - first), 4 * size);
  }
  stack progress = stack_new(a.call, CW_INT32, a.count, 1, 2), done = columns_of(progress, 0, 1);
  /* A step costs its size in barriers, each worth some hundreds of multiply-adds. */
  steps = larger(TEAM_WORK / (step_work + 512 * size), 1);
  do {
    LAUNCH(schur, iterate, "UUi", {a, progress}, {steps}, a.count,
           step_work * smaller(steps, 8 * size), a.rows);
  } while (steps <= size * MOST_ITERATIONS &&
           linear_any(a.call, with_number(CW_NOT_EQUAL, stack_read(done), (double)size)));
}

/* Each matrix with its rows or columns in the order of their numbers in one row of `wholes`. */
static cw_value *in_order(cw_value *x, int axis, stack wholes, int row) {
  cw_value *order =
      reshaped(stack_read(rows_of(wholes, row, row + 1)), SHAPE(wholes.count, wholes.columns));
  return cw_gather_batched(x, order, axis, 1);
}

/* Gives a copy with its rows and columns reordered. `wholes` gets the order, and the new places. */
static stack isolated(stack given, stack wholes) {
  int64_t size = given.rows;
  LAUNCH(schur, isolate, "RU", {given, wholes}, .tasks = given.count, .work = 4 * size * size,
         .width = size);
  stack a = stack_new(given.call, given.dtype, given.count, size, size);
  stack_write(a,
              in_order(in_order(stack_read(given), COLUMNS, wholes, ORDER), ROWS, wholes, ORDER));
  return a;
}

void linear_eigen(const stack *operands, cw_value **results) {
  stack given = operands[0];
  linear_call *call = given.call;
  int64_t count = given.count, size = given.rows, work = 4 * size * size;
  cw_dtype real_dtype = dtype_real(given.dtype),
           complex_dtype = cw_promote(given.dtype, CW_COMPLEX64);
  bool has_vectors = wants(given, CW_VECTORS), was_real = given.dtype == real_dtype;
  stack vectors = stack_new(call, complex_dtype, count, size, size);
  if (count == 0 || size == 0) {
    results[0] = stack_read(rows_of(vectors, 0, 1));
    if (has_vectors) results[1] = stack_read(vectors);
    return;
  }
  if (size > LARGEST_ON_GPU && !call->is_cpu) {
    ATTEMPT(call, fail(CW_ERROR_UNSUPPORTED,
                       "on a GPU, eig takes at most %d rows, not %jd; use eigh if the matrix is "
                       "Hermitian, or else the CPU",
                       LARGEST_ON_GPU, size));
    return;
  }
  stack wholes = stack_new(call, CW_INT32, count, INTEGER_ROWS, size),
        balanced = isolated(given, wholes);
  stack balancing = stack_new(call, real_dtype, count, 1, size),
        scale = stack_new(call, real_dtype, count, 1, 1);
  int64_t sweeps = smaller(larger(TEAM_WORK / work, 1), MOST_BALANCING_SWEEPS);
  LAUNCH(schur, balance, "UUi", {balanced, balancing}, {sweeps}, count, work * sweeps, size);
  stack blocks = stack_new(call, given.dtype, count, has_vectors ? 2 * size : size, size);
  cw_value *parts[] = {stack_normalized(stack_read(balanced), scale), identities(given)};
  stack_write(blocks, has_vectors ? cw_concatenate(2, parts, ROWS) : parts[0]);
  reduce(blocks);
  stack a = stack_new(call, complex_dtype, count, blocks.rows, size);
  stack_write(a, stack_read(blocks));
  stack_drop(blocks);
  LAUNCH(schur, split_blocks, "Ui", {a}, {was_real}, count, work, size);
  if (has_vectors) {
    LAUNCH(schur, triangular_vectors, "RU", {a, vectors}, .tasks = count * size, .work = work,
           .width = size);
    stack_write(vectors, matmul(stack_read(rows_from(a, size)), stack_read(vectors)));
    LAUNCH(schur, normalize_vectors, "RURi", {a, vectors, balancing}, {was_real},
           .tasks = count * size, .work = 32 * size);
    results[1] = spoiled(in_order(stack_read(vectors), ROWS, wholes, PLACES), scale);
  }
  results[0] = multiply(stack_read(diagonals(a)), stack_read(scale));
}

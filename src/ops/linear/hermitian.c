/* Eigenvalues and eigenvectors of Hermitian matrices. */
#include "ops/linear/routines.h"

enum { LEAF = 32 };        /* the most rows in a torn leaf */
enum { SHARED_SUM = 128 }; /* from this many poles, a team finds each root of a few merges */
enum { STEP_BYTES = 32 };  /* of a row, that a task of tridiagonal_step takes, as in that kernel */
enum { REAL_NOTES = 7, INTEGER_NOTES = 5 }; /* the rows of a merge's tables, as in secular.cl */

static spectrum spectrum_new(stack like, int64_t rows) {
  return (spectrum){stack_new(like.call, dtype_real(like.dtype), like.count, 1, like.columns),
                    stack_new(like.call, like.dtype, like.count, rows, like.columns)};
}

spectrum sort_columns(spectrum unsorted, bool descends) {
  stack a = unsorted.vectors;
  spectrum sorted = spectrum_new(a, a.rows);
  LAUNCH(jacobi, sort_columns, "RRUUi", {a, unsorted.values, sorted.vectors, sorted.values},
         {descends}, .tasks = a.count * a.columns, .work = a.rows + 2 * a.columns);
  stack_drop(unsorted.values);
  stack_drop(a);
  return sorted;
}

static spectrum diagonalize(stack a, bool has_vectors) {
  spectrum found = spectrum_new(a, has_vectors ? a.rows : 0);
  LAUNCH(jacobi, diagonalize, "UUU", {a, found.vectors, found.values}, .tasks = a.count,
         .work = 48 * a.rows * a.rows * a.rows, .width = 4 * a.rows);
  stack_drop(a);
  return found;
}

/* Gives the two real bands, and leaves the reflectors in `a`. */
static stack tridiagonalize(stack a, stack taus) {
  int64_t size = a.rows;
  bool has_strips = suits_strips(a);
  stack vectors = stack_new(a.call, a.dtype, a.count, has_strips ? 4 : 2, size);
  stack bands = stack_new(a.call, dtype_real(a.dtype), a.count, 2, size);
  for (int64_t k = 0; k < size; k++) {
    if (has_strips) {
      int64_t strip = STEP_BYTES / (int64_t)cw_dtype_size(a.dtype);
      LAUNCH(householder_gpu, tridiagonal_step, "UUUUi", {a, taus, vectors, bands}, {k},
             a.count * larger(divide_up(size - k - 1, strip), 1), 4 * strip * (size - k),
             MOST_LANES, held_strip(rows_from(a, k)));
      continue;
    }
    LAUNCH(householder, tridiagonal_reflector, "UUUUi", {a, taus, vectors, bands}, {k}, a.count,
           8 * size, size);
    LAUNCH(householder, tridiagonal_product, "UUi", {a, vectors}, {k}, a.count * (size - k - 1),
           3 * size, 64);
  }
  stack_drop(vectors);
  return bands;
}

/* Joins neighbouring blocks. Their eigenvalues are overwritten, and their vectors replaced. */
static spectrum merge(spectrum blocks, stack links) {
  stack halves = blocks.vectors;
  int64_t merges = links.count, size = 2 * halves.rows, tasks = merges * size;
  stack values = regrouped(blocks.values, merges, 1, size);
  stack reals = stack_new(links.call, links.dtype, merges, REAL_NOTES, size);
  stack wholes = stack_new(links.call, CW_INT32, merges, INTEGER_NOTES, size);
  stack mixing = stack_new(links.call, links.dtype, merges, size, size);
  LAUNCH(secular, order_poles, "RUR", {reals, wholes, values}, .tasks = tasks, .work = size);
  LAUNCH(secular, deflate, "UURRR", {reals, wholes, values, halves, links}, .tasks = merges,
         .work = 32 * size);
  LAUNCH(secular, find_roots, "URU", {reals, wholes, values}, .tasks = tasks, .work = 256 * size,
         .width = size >= SHARED_SUM && tasks < 64 * size ? 64 : 1);
  LAUNCH(secular, refit_weights, "UR", {reals, wholes}, .tasks = tasks, .work = 4 * size);
  LAUNCH(secular, build_vectors, "RRU", {reals, wholes, mixing}, .tasks = tasks, .work = 16 * size);
  stack parts = regrouped(mixing, 2 * merges, size / 2, size);
  stack_write(parts, matmul(stack_read(halves), stack_read(parts)));
  stack_drop(halves);
  stack_drop(reals);
  stack_drop(wholes);
  return (spectrum){values, mixing};
}

static spectrum divide_and_conquer(stack bands) {
  int64_t count = bands.count, size = bands.columns, pieces = 1;
  stack scale = stack_new(bands.call, bands.dtype, count, 1, 1);
  stack_write(bands, stack_normalized(stack_read(bands), scale));
  while (pieces * LEAF < size) pieces *= 2;
  int64_t leaf = round_up(divide_up(size, pieces), 4); /* so that the products load whole vectors */
  stack leaves = stack_new(bands.call, bands.dtype, count * pieces, leaf, leaf);
  stack links = stack_new(bands.call, bands.dtype, count, 1, pieces);
  LAUNCH(secular, tear, "RUU", {bands, leaves, links}, .tasks = leaves.count * leaf, .work = 8);
  spectrum found = diagonalize(leaves, true);
  for (int64_t span = 1; span < pieces; span *= 2) {
    stack pairs = regrouped(links, leaves.count / (2 * span), 1, 2 * span);
    found = merge(found, columns_of(pairs, span - 1, span));
  }
  found = sort_columns((spectrum){found.values, rows_of(found.vectors, 0, size)}, false);
  stack values = stack_new(bands.call, bands.dtype, count, 1, size);
  stack_write(values, multiply(stack_read(columns_of(found.values, 0, size)), stack_read(scale)));
  return (spectrum){values, leading(found.vectors, size)};
}

spectrum decompose_hermitian(cw_value *matrices, stack like, bool has_vectors) {
  stack a = transposed(stack_new(like.call, like.dtype, like.count, like.rows, like.rows));
  stack_write(a, matrices);
  if (a.rows <= LARGEST_JACOBI) return sort_columns(diagonalize(a, has_vectors), false);
  stack taus = stack_new(a.call, a.dtype, a.count, 1, a.rows - 1);
  spectrum found = divide_and_conquer(tridiagonalize(a, taus));
  stack vectors = stack_new(a.call, a.dtype, a.count, has_vectors ? a.rows : 0, a.rows);
  stack_write(vectors, stack_result(found.vectors));
  stack_drop(found.vectors);
  if (has_vectors) apply_q(rows_from(a, 1), taus, rows_from(vectors, 1), false);
  stack_drop(a);
  return (spectrum){found.values, vectors};
}

void linear_hermitian_eigen(const stack *operands, cw_value **results) {
  stack a = operands[0], scale = stack_new(a.call, dtype_real(a.dtype), a.count, 1, 1);
  cw_value *x = stack_read(a);
  cw_value *whole =
      cw_select(is_placed(a, wants(a, CW_UPPER) ? CW_LESS_EQUAL : CW_GREATER_EQUAL), x, adjoint(x));
  if (dtype_is_complex(a.dtype)) whole = cw_select(is_placed(a, CW_EQUAL), real_part(x), whole);
  spectrum found = decompose_hermitian(stack_normalized(whole, scale), a, wants(a, CW_VECTORS));
  results[0] = multiply(stack_read(found.values), stack_read(scale));
  if (wants(a, CW_VECTORS)) results[1] = spoiled(stack_read(found.vectors), scale);
}

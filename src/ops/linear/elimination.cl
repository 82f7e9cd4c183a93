/* The leaves of LU and Cholesky factorisations, and of triangular solves. */

INLINE void exchange(matrix a, int row, int other, int column) {
  scalar held = AT(a, row, column);
  AT(a, row, column) = AT(a, other, column);
  AT(a, other, column) = held;
}

/* LU with partial pivoting of a panel that is no wider than tall, in Crout's order, which writes
 * each element once. `top` is the panel's first row in the whole matrix. A task is a matrix. */
kernel GROUP void factor_lu(TASKS, STACK(a), STACK(pivots), int top) {
  START;
  matrix a = MATRIX(a, task);
  for (int j = 0; j < a.columns; j++) {
    real best = -1;
    int row = j;
    EACH(i, j, a.rows) {
      scalar entry = AT(a, i, j) - product(row_of(a, i, 0, j), column_of(a, j, 0, j));
      AT(a, i, j) = entry;
      real size = fmin(rough_magnitude(entry), (real)INFINITY); /* so that NaN is chosen */
      if (size > best) {
        best = size;
        row = i;
      }
    }
    row = team_least(members, best == team_largest(members, best) ? row : a.rows - 1);
    if (LANE == 0) PACKED(int, pivots, task, 0)[j] = top + row;
    EACH(column, 0, a.columns) exchange(a, j, row, column);
    SYNC;
    scalar pivot = AT(a, j, j);
    if (rough_magnitude(pivot) != 0) EACH(i, j + 1, a.rows) AT(a, i, j) = over(AT(a, i, j), pivot);
    EACH(column, j + 1, a.columns) {
      AT(a, j, column) -= product(row_of(a, j, 0, j), column_of(a, column, 0, j));
    }
    SYNC;
  }
}

/* Exchanges row top + i with row pivots[i] for each i, or undoes that. A task is a column, leaving
 * out the `skipped` ones from `top`. The pivots may be a user's, so they are checked. */
kernel GROUP void exchange_rows(TASKS, STACK(a), STACK(pivots), int top, int skipped, int undoes) {
  START;
  int columns = a_layout.columns - skipped, column = cw_modulo(task, columns),
      count = pivots_layout.columns;
  matrix a = MATRIX(a, cw_divide(task, columns));
  matrix pivots = MATRIX(pivots, cw_divide(task, columns));
  if (column >= top) column += skipped;
  for (int step = 0; step < count; step++) {
    int i = undoes ? count - 1 - step : step;
    int other = *(global const int *)(pivots.base + i * pivots.across);
    if (other >= 0 && other < a.rows)
      exchange(a, top + i, other, column);
    else
      AT(a, top + i, column) = from_real(NAN);
  }
}

REDUCTION(team_product, scalar, scalars, times)
REDUCTION(team_count, int, integers, ADD)

/* Brings a number to between 1 and 2, and adds the power of two that this took to `exponent`. */
INLINE scalar fraction_of(scalar x, int *exponent) {
  int power;
  frexp(rough_magnitude(x), &power);
  *exponent += power - 1;
  return shifted(x, 1 - power);
}

/* The determinant, its sign and the logarithm of its magnitude, from an LU factorisation. The
 * exponent is kept apart, so that no partial product overflows. A task is a matrix, and has at
 * most 64 lanes. */
kernel GROUP void determinant(TASKS, STACK(a), STACK(pivots), STACK(value), STACK(phase),
                              STACK(logarithm)) {
  START;
  matrix a = MATRIX(a, task);
  scalar fraction = ONE;
  int exponent = 0;
  EACH(i, 0, a.rows) {
    scalar entry = PACKED(int, pivots, task, 0)[i] == i ? AT(a, i, i) : -AT(a, i, i);
    entry = fraction_of(entry, &exponent);
    fraction = fraction_of(times(fraction, entry), &exponent);
  }
  exponent = team_count(members, exponent);
  fraction = fraction_of(team_product(members, fraction), &exponent);
  if (LANE > 0) return;
  real size = magnitude(fraction);
  *PACKED(scalar, value, task, 0) = size == 0 ? ZERO : shifted(fraction, exponent);
  *PACKED(scalar, phase, task, 0) = size == 0                 ? ZERO
                                    : !COMPLEX && isinf(size) ? copysign(ONE, fraction)
                                                              : cw_divide(fraction, size);
  *PACKED(real, logarithm, task, 0) = log(size) + exponent * log((real)2);
}

/* The lower Cholesky factor, over the lower triangle. From the first pivot that is not positive,
 * it is NaN. A task is a matrix. */
kernel GROUP void factor_cholesky(TASKS, STACK(a)) {
  START;
  matrix a = MATRIX(a, task);
  for (int j = 0; j < a.rows; j++) {
    line done = conjugated(row_of(a, j, 0, j));
    real pivot = real_part(AT(a, j, j) - product(row_of(a, j, 0, j), done));
    pivot = pivot > 0 ? sqrt(pivot) : NAN;
    EACH(i, j + 1, a.rows)
    AT(a, i, j) = cw_divide(AT(a, i, j) - product(row_of(a, i, 0, j), done), pivot);
    SYNC;
    if (LANE == 0) AT(a, j, j) = from_real(pivot);
  }
}

/* Overwrites b with the solution of t x = b, for lower triangular t. A task is a column of b,
 * and has one lane. */
kernel GROUP void substitute(TASKS, STACK(t), STACK(b), int has_unit_diagonal, int conjugates) {
  START;
  matrix t = MATRIX(t, cw_divide(task, b_layout.columns));
  line x = column_of(MATRIX(b, cw_divide(task, b_layout.columns)),
                     cw_modulo(task, b_layout.columns), 0, t.rows);
  for (int j = 0; j < t.rows; j++) {
    line row = row_of(t, j, 0, j);
    row.is_conjugated = conjugates;
    scalar value = ITEM(x, j) - product(row, x);
    ITEM(x, j) = has_unit_diagonal ? value : over(value, item(row, j));
  }
}

/* Householder reflectors I - tau v v^H, in LAPACK's convention (v starts with 1, which is not
 * stored), and the reductions that they make: to triangular, tridiagonal and Hessenberg form. */

/* Returns the tau for x. Its beta replaces x[0], and v the rest. */
INLINE scalar make_reflector(team members, line x) {
  real scale = 0, beta;
  EACH(i, 0, x.length) scale = fmax(scale, rough_magnitude(ITEM(x, i)));
  scale = team_largest(members, scale);
  if (scale == 0) scale = 1;
  scalar head = cw_divide(ITEM(x, 0), scale), factor;
  real rest = real_part(team_sum(members, share_of_squares(x, scale, 1)));
  scalar tau = reflection(head, rest, &beta, &factor);
  if (rough_magnitude(tau) != 0) {
    EACH(i, 1, x.length) ITEM(x, i) = times(cw_divide(ITEM(x, i), scale), factor);
    if (LANE == 0) ITEM(x, 0) = from_real(beta * scale);
  }
  SYNC;
  return tau;
}

/* Reflects each column of `target`. `tail` is v without its 1. Several lanes share a column. */
INLINE void reflect(team members, line tail, scalar tau, matrix target) {
  int parts = min(LANES, 32);
  while (parts > 8 && parts * target.columns > LANES) parts /= 2;
  int part = LANE % parts;
  for (int first = 0; first < target.columns; first += LANES / parts) {
    int j = first + LANE / parts;
    bool is_active = j < target.columns && rough_magnitude(tau) != 0;
    line column = column_of(target, j, 1, target.rows);
    scalar sum = is_active ? share_of_product(conjugated(tail), column, part, parts) : ZERO;
    if (is_active && part == 0) sum += AT(target, 0, j);
#if LANES > 1
    members->scalars[LANE] = sum;
    SYNC;
    sum = ZERO;
    for (int i = 0; i < parts; i++) sum += members->scalars[LANE - part + i];
#endif
    if (is_active) subtract_share(column, times(tau, sum), tail, part, parts);
    if (is_active && part == 0) AT(target, 0, j) -= times(tau, sum);
    SYNC;
  }
}

/* QR of a panel that is no wider than tall. A task is a matrix. */
kernel GROUP void factor_qr(TASKS, STACK(a), STACK(taus)) {
  START;
  matrix a = MATRIX(a, task);
  for (int j = 0; j < a.columns; j++) {
    scalar tau = make_reflector(members, column_of(a, j, j, a.rows));
    if (LANE == 0) PACKED(scalar, taus, task, 0)[j] = tau;
    reflect(members, column_of(a, j, j + 1, a.rows), conjugate(tau), corner(a, j, j + 1));
  }
}

/* Multiplies b by the Q of a factored panel, or by its adjoint. A task is `width` columns of b. */
kernel GROUP void apply_q(TASKS, STACK(a), STACK(taus), STACK(b), int width, int is_adjoint) {
  START;
  int strips = cw_divide(b_layout.columns + width - 1, width);
  matrix a = MATRIX(a, cw_divide(task, strips));
  matrix b = corner(MATRIX(b, cw_divide(task, strips)), 0, cw_modulo(task, strips) * width);
  b.columns = min(b.columns, width);
  for (int step = 0; step < a.columns; step++) {
    int j = is_adjoint ? step : a.columns - 1 - step;
    scalar tau = PACKED(scalar, taus, cw_divide(task, strips), 0)[j];
    reflect(members, column_of(a, j, j + 1, a.rows), is_adjoint ? conjugate(tau) : tau,
            corner(b, j, 0));
  }
}

/* A Hermitian matrix with packed columns becomes tridiagonal by two launches a column. Reflecting
 * it on both sides subtracts v w^H + w v^H, where w comes from its product with v. That is done
 * during the next column's product, so each step passes over the matrix once. */
enum { PRODUCT_ROW, W_ROW };

/* Finishes the last step's w, brings column k up to date, and makes its reflector, this time with
 * the 1 stored. `bands` gets the diagonal and the one below it. A task is a matrix. */
kernel GROUP void tridiagonal_reflector(TASKS, STACK(a), STACK(taus), STACK(vectors), STACK(bands),
                                        int k) {
  START;
  matrix a = MATRIX(a, task), vectors = MATRIX(vectors, task);
  global scalar *taus = PACKED(scalar, taus, task, 0);
  int n = a.rows, length = k > 0 ? n - k : 0;
  line v = column_of(a, max(k - 1, 0), k, k + length), column = column_of(a, k, k, n);
  line p = row_of(vectors, PRODUCT_ROW, k, n), w = row_of(vectors, W_ROW, k, n);
  scalar tau = k > 0 ? taus[k - 1] : ZERO;
  scalar form = team_sum(members, share_of_product(conjugated(v), p, LANE, LANES));
  real shift = squared(tau) * real_part(form) / 2;
  scalar w_head = times(tau, ITEM(p, 0)) - from_real(shift);
  EACH(i, 0, length) {
    ITEM(w, i) = times(tau, ITEM(p, i)) - shift * ITEM(v, i);
    ITEM(column, i) -= times(ITEM(v, i), conjugate(w_head)) + ITEM(w, i);
  }
  SYNC;
  /* The last column reflects its own diagonal element, which is real, and so stays. */
  tau = make_reflector(members, column_of(a, k, min(k + 1, n - 1), n));
  if (LANE != 0) return;
  PACKED(real, bands, task, 0)[k] = real_part(ITEM(column, 0));
  if (k == n - 1) return;
  PACKED(real, bands, task, 1)[k] = real_part(ITEM(column, 1));
  ITEM(column, 1) = ONE;
  taus[k] = tau;
}

/* Applies the last step to a column after k, and multiplies it by the new v. That is a task. */
kernel GROUP void tridiagonal_product(TASKS, STACK(a), STACK(vectors), int k) {
  START;
  int n = a_layout.rows, j = k + 1 + cw_modulo(task, n - k - 1);
  long index = cw_divide(task, n - k - 1);
  matrix a = MATRIX(a, index);
  global scalar *restrict column = &AT(a, 0, j);
  global const scalar *restrict next = &AT(a, 0, k), *restrict v = &AT(a, 0, max(k - 1, 0));
  global const scalar *restrict w = PACKED(scalar, vectors, index, W_ROW); /* at first, zeros */
  scalar v_j = conjugate(v[j]), w_j = conjugate(w[j]);
  EACH(i, k + 1, n) column[i] -= times(v[i], w_j) + times(w[i], v_j);
  line updated = conjugated(packed_line(column + k + 1, n - k - 1));
  line new_v = packed_line(next + k + 1, n - k - 1);
  scalar sum = team_sum(members, share_of_product(updated, new_v, LANE, LANES));
  if (LANE == 0) PACKED(scalar, vectors, index, PRODUCT_ROW)[j] = sum;
}

/* Clears columns `first` to `end` of a square matrix below their subdiagonal, by a similarity. Any
 * further rows of `a` collect the transformation. A task is a matrix. */
kernel GROUP void reduce_to_hessenberg(TASKS, STACK(a), int first, int end) {
  START;
  matrix a = MATRIX(a, task), square = a;
  int n = square.rows = a.columns;
  for (int k = first; k < end; k++) {
    scalar tau = make_reflector(members, column_of(a, k, k + 1, n));
    line tail = column_of(a, k, k + 2, n);
    reflect(members, tail, conjugate(tau), corner(square, k + 1, k + 1));
    reflect(members, conjugated(tail), tau, transposed(corner(a, 0, k + 1)));
    EACH(i, 0, tail.length) ITEM(tail, i) = ZERO;
  }
}

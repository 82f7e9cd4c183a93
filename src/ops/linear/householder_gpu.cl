/* The reductions of householder.cl for teams that keep whole columns in registers. As in
 * elimination_gpu.cl, a held block moves along so that the current column is its first. */

/* Adds up `count` rows of parts, one from each lane, where `count` is a power of two up to FAN. The
 * results last until the team's next reduction. */
#define PART(k) parts[(k) * (LANES + 1) + LANE]
INLINE local const scalar *team_sums(team members, local const scalar *parts, int count) {
  local scalar *sums = members->scalars;
  scalar sum = ZERO;
  LOCAL_SYNC;
  parts += LANE % count * (LANES + 1) + LANE / count * count;
  for (int i = 0; i < count; i++) sum += parts[i];
  sums[LANE] = sum;
  LOCAL_SYNC;
  if (LANE < count) {
    for (int i = count; i < LANES; i += count) sum += sums[i + LANE];
    sums[LANES + LANE] = sum;
  }
  LOCAL_SYNC;
  return sums + LANES;
}

/* What factor_qr does, for a strip. One reduction gives a column's norm and its products with all
 * the later ones. A row that is finished is held as zeros. */
kernel GROUP void factor_strip_qr(TASKS, STACK(a), STACK(taus)) {
  START;
  local scalar parts[HELD_COLUMNS * (LANES + 1)], top_row[HELD_COLUMNS];
  matrix a = MATRIX(a, task);
  scalar held[HELD_ROWS][HELD_COLUMNS];
  UNROLLED(r, 0, HELD_ROWS) UNROLLED(k, 0, HELD_COLUMNS) {
    held[r][k] = HELD_ROW(r) < a.rows && k < a.columns ? AT(a, HELD_ROW(r), k) : ZERO;
  }
  for (int j = 0; j < a.columns; j++) {
    real scale = 0, beta;
    UNROLLED(r, 0, HELD_ROWS) scale = fmax(scale, rough_magnitude(held[r][0]));
    scale = team_largest(members, scale);
    if (scale == 0) scale = 1;
    if (LANE == j) UNROLLED(k, 0, HELD_COLUMNS) top_row[k] = held[0][k], held[0][k] = ZERO;
    UNROLLED(r, 0, HELD_ROWS) held[r][0] = cw_divide(held[r][0], scale);
    UNROLLED(k, 0, HELD_COLUMNS) {
      scalar sum = ZERO;
      UNROLLED(r, 0, HELD_ROWS) sum = less_product(sum, -conjugate(held[r][0]), held[r][k]);
      PART(k) = sum;
    }
    local const scalar *sums = team_sums(members, parts, HELD_COLUMNS);
    scalar factor, v[HELD_ROWS];
    scalar tau = reflection(cw_divide(top_row[0], scale), real_part(sums[0]), &beta, &factor);
    bool moves = rough_magnitude(tau) != 0;
    UNROLLED(r, 0, HELD_ROWS) {
      bool is_below = HELD_ROW(r) > j && HELD_ROW(r) < a.rows;
      v[r] = is_below ? times(held[r][0], factor) : ZERO;
      if (is_below) AT(a, HELD_ROW(r), j) = v[r];
    }
#define WEIGHT(k)                                                                                  \
  (moves ? times(conjugate(tau), top_row[k] + times(conjugate(factor), sums[k])) : ZERO)
    if (LANE == 0) PACKED(scalar, taus, task, 0)[j] = tau;
    if (j + LANE < a.columns) {
      AT(a, j, j + LANE) =
          LANE == 0 && moves ? from_real(beta * scale) : top_row[LANE] - WEIGHT(LANE);
    }
    UNROLLED(k, 1, HELD_COLUMNS) {
      scalar weight = WEIGHT(k);
      UNROLLED(r, 0, HELD_ROWS) held[r][k - 1] = less_product(held[r][k], v[r], weight);
    }
  }
}

/* Multiplies b by the adjoint of a factored strip's Q. A task is a column of b. */
kernel GROUP void follow_strip_qr(TASKS, STACK(a), STACK(taus), STACK(b)) {
  START;
  long index = cw_divide(task, b_layout.columns);
  matrix a = MATRIX(a, index);
  line column = column_of(MATRIX(b, index), cw_modulo(task, b_layout.columns), 0, a.rows);
  scalar x[HELD_ROWS], v[HELD_ROWS];
  UNROLLED(r, 0, HELD_ROWS) x[r] = HELD_ROW(r) < a.rows ? ITEM(column, HELD_ROW(r)) : ZERO;
  for (int j = 0; j < a.columns; j++) {
    scalar tau = PACKED(scalar, taus, index, 0)[j], sum = ZERO;
    UNROLLED(r, 0, HELD_ROWS) v[r] = AT(a, min(HELD_ROW(r), a.rows - 1), j);
    UNROLLED(r, 0, HELD_ROWS) {
      v[r] = HELD_ROW(r) == j ? ONE : v[r];
      if (HELD_ROW(r) >= j && HELD_ROW(r) < a.rows) sum += times(conjugate(v[r]), x[r]);
    }
    sum = team_sum(members, sum);
    UNROLLED(r, 0, HELD_ROWS) {
      if (HELD_ROW(r) >= j && rough_magnitude(tau) != 0)
        x[r] = less_product(x[r], v[r], times(conjugate(tau), sum));
    }
  }
  UNROLLED(r, 0, HELD_ROWS) if (HELD_ROW(r) < a.rows) ITEM(column, HELD_ROW(r)) = x[r];
}

/* Both tridiagonal_reflector and tridiagonal_product, so that a column takes one launch. A task is
 * STRIP columns after k, and each task makes the same reflector for itself.
 *
 * No task may write what another reads. So `vectors` has two pairs of rows, for v and for its
 * product, which steps use in turn; and v goes into its column of `a` a step late. */
#define STRIP ((int)(32 / sizeof(scalar)))
#define TOGETHER (HELD_COLUMNS / 4)
kernel GROUP void tridiagonal_step(TASKS, STACK(a), STACK(taus), STACK(vectors), STACK(bands),
                                   int k) {
  START;
  local scalar parts[STRIP * (LANES + 1)], head;
  int n = a_layout.rows, length = n - k - 1, strips = max((length + STRIP - 1) / STRIP, 1);
  int first = cw_modulo(task, strips) * STRIP;
  long index = cw_divide(task, strips);
  matrix a = corner(MATRIX(a, index), k + 1, k + 1);
  global scalar *taus = PACKED(scalar, taus, index, 0), *column = &AT(a, 0, -1);
#define VECTOR(step, row) (PACKED(scalar, vectors, index, (step) % 2 * 2 + (row)) + k + 1)
  global const scalar *last = VECTOR(k, 0), *p = VECTOR(k, 1); /* at first, zeros */
  scalar tau = k > 0 ? taus[k - 1] : ZERO, v[HELD_ROWS], w[HELD_ROWS], x[HELD_ROWS], form = ZERO;
  UNROLLED(r, 0, HELD_ROWS) {
    bool is_inside = HELD_ROW(r) < length;
    v[r] = is_inside ? last[HELD_ROW(r)] : ZERO;
    w[r] = is_inside ? p[HELD_ROW(r)] : ZERO;
    x[r] = is_inside ? column[HELD_ROW(r)] : ZERO;
  }
  UNROLLED(r, 0, HELD_ROWS) form += times(conjugate(v[r]), w[r]);
  form = team_sum(members, form);
  real shift = squared(tau) * real_part(form + p[-1]) / 2, scale = 0, beta;
  scalar w_head = times(tau, p[-1]) - from_real(shift), squares = ZERO, factor;
  UNROLLED(r, 0, HELD_ROWS) {
    w[r] = times(tau, w[r]) - shift * v[r];
    x[r] -= times(v[r], conjugate(w_head)) + w[r];
    scale = fmax(scale, rough_magnitude(x[r]));
  }
  scale = team_largest(members, scale);
  if (scale == 0) scale = 1;
  UNROLLED(r, 0, HELD_ROWS) {
    x[r] = cw_divide(x[r], scale);
    if (HELD_ROW(r) > 0) squares += from_real(squared(x[r]));
  }
  if (LANE == 0) head = x[0];
  squares = team_sum(members, squares);
  scalar next_tau = reflection(head, real_part(squares), &beta, &factor);
  UNROLLED(r, 0, HELD_ROWS) x[r] = HELD_ROW(r) == 0 ? ONE : times(x[r], factor);

  if (first == 0) {
    UNROLLED(r, 0, HELD_ROWS) {
      if (HELD_ROW(r) >= length) continue;
      VECTOR(k + 1, 0)[HELD_ROW(r)] = x[r];
      if (k > 0) AT(a, HELD_ROW(r), -2) = v[r];
    }
    if (LANE == 0) PACKED(real, bands, index, 0)[k] = real_part(column[-1]) - 2 * real_part(w_head);
    if (LANE == 0 && length > 0)
      PACKED(real, bands, index, 1)[k] = beta * scale, taus[k] = next_tau;
  }

#pragma unroll 1
  for (int done = 0; done < STRIP; done += TOGETHER) {
    scalar held[TOGETHER][HELD_ROWS], v_j[TOGETHER], w_j[TOGETHER];
    UNROLLED(c, 0, TOGETHER) {
      int j = first + done + c;
      v_j[c] = j < length ? conjugate(last[j]) : ZERO;
      w_j[c] = j < length ? conjugate(times(tau, p[j]) - shift * last[j]) : ZERO;
      global const scalar *entries = &AT(a, LANE, j);
      UNROLLED(r, 0, HELD_ROWS) {
        held[c][r] = j < length && HELD_ROW(r) < length ? entries[r * LANES] : ZERO;
      }
    }
    UNROLLED(c, 0, TOGETHER) {
      int j = first + done + c;
      global scalar *entries = &AT(a, LANE, j);
      scalar sum = ZERO;
      UNROLLED(r, 0, HELD_ROWS) {
        scalar entry = held[c][r] - (times(v[r], w_j[c]) + times(w[r], v_j[c]));
        if (j < length && HELD_ROW(r) < length) entries[r * LANES] = entry;
        sum += times(conjugate(entry), x[r]);
      }
      PART(done + c) = sum;
    }
  }
  local const scalar *sums = team_sums(members, parts, STRIP);
  if (LANE < STRIP && first + LANE < length) VECTOR(k + 1, 1)[first + LANE] = sums[LANE];
}

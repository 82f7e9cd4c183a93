/* The leaves of elimination.cl for teams that keep their matrix in registers. A loop over columns
 * stays rolled: a held block moves along by one each turn, so the current column is always its
 * first, and no index varies. */

/* Of two sizes with their rows, the larger, or else the earlier. */
INLINE pair better(pair a, pair b) { return b.x > a.x || (b.x == a.x && b.y < a.y) ? b : a; }
REDUCTION(team_best, pair, pairs, better)

/* What factor_lu does, for a strip. Rows stay with their lanes, which note their places, and are
 * exchanged in memory at the end. */
kernel GROUP void factor_strip_lu(TASKS, STACK(a), STACK(pivots), int top) {
  START;
  local scalar pivot_row[HELD_COLUMNS];
  local int origin;
  matrix a = MATRIX(a, task);
  scalar held[HELD_ROWS][HELD_COLUMNS];
  int places[HELD_ROWS];
  UNROLLED(r, 0, HELD_ROWS) {
    places[r] = HELD_ROW(r) < a.rows ? HELD_ROW(r) : -1;
    UNROLLED(k, 0, HELD_COLUMNS) {
      held[r][k] = AT(a, min(HELD_ROW(r), a.rows - 1), min(k, a.columns - 1));
    }
  }
  for (int j = 0; j < a.columns; j++) {
    pair best = (pair)(-1, j);
    UNROLLED(r, 0, HELD_ROWS) {
      real size = fmin(rough_magnitude(held[r][0]), (real)INFINITY); /* so that NaN is chosen */
      best = better(best, (pair)(places[r] >= j ? size : -2, places[r]));
    }
    best = team_best(members, best);
    int row = (int)best.y;
    UNROLLED(r, 0, HELD_ROWS) {
      if (places[r] == row) {
        UNROLLED(k, 0, HELD_COLUMNS) pivot_row[k] = held[r][k];
        origin = HELD_ROW(r);
      }
      places[r] = places[r] == row ? j : places[r] == j ? row : places[r];
    }
    LOCAL_SYNC;
    if (LANE == 0) PACKED(int, pivots, task, 0)[j] = top + row;
    if (j + LANE < a.columns) AT(a, origin, j + LANE) = pivot_row[LANE];
    scalar pivot = rough_magnitude(pivot_row[0]) != 0 ? pivot_row[0] : ONE;
    UNROLLED(r, 0, HELD_ROWS) {
      held[r][0] = over(held[r][0], pivot);
      if (places[r] > j) AT(a, HELD_ROW(r), j) = held[r][0];
    }
    UNROLLED(r, 0, HELD_ROWS) {
      scalar factor = held[r][0];
      UNROLLED(k, 1, HELD_COLUMNS) held[r][k - 1] = less_product(held[r][k], factor, pivot_row[k]);
    }
  }
  SYNC;
  UNROLLED(r, 0, HELD_ROWS) {
    if (places[r] < 0 || places[r] == HELD_ROW(r)) continue;
    UNROLLED(k, 0, HELD_COLUMNS) held[r][k] = AT(a, HELD_ROW(r), min(k, a.columns - 1));
  }
  SYNC;
  UNROLLED(r, 0, HELD_ROWS) {
    if (places[r] < 0 || places[r] == HELD_ROW(r)) continue;
    UNROLLED(k, 0, HELD_COLUMNS) if (k < a.columns) AT(a, places[r], k) = held[r][k];
  }
}

/* Brings the other columns of a panel up to the strip that starts at column `first`: exchanges
 * their rows, and eliminates in the later ones, which only a whole strip has. A task is a column.
 */
kernel GROUP void follow_strip_lu(TASKS, STACK(a), STACK(pivots), int top, int first) {
  START;
  local scalar heads[HELD_COLUMNS], triangle[HELD_COLUMNS * HELD_COLUMNS];
  local int others[HELD_COLUMNS];
  int count = pivots_layout.columns, columns = a_layout.columns - count;
  int column = cw_modulo(task, columns);
  bool is_later = column >= first;
  matrix a = MATRIX(a, cw_divide(task, columns)), strip = corner(a, 0, first);
  line x = column_of(a, is_later ? column + count : column, 0, a.rows);
  if (LANE < count) others[LANE] = PACKED(int, pivots, cw_divide(task, columns), 0)[LANE] - top;
  if (is_later && LANE < count * count)
    triangle[LANE] = AT(strip, LANE % HELD_COLUMNS, LANE / HELD_COLUMNS);
  LOCAL_SYNC;
  /* A lane takes each place that an exchange names, and traces its element back through them. */
  int place = LANE < count ? LANE : others[min(LANE - count, count - 1)], source = place;
  for (int k = count - 1; k >= 0; k--)
    source = source == k ? others[k] : source == others[k] ? k : source;
  scalar moved = LANE < 2 * count ? ITEM(x, source) : ZERO;
  SYNC;
  if (LANE < 2 * count) ITEM(x, place) = moved;
  for (int k = 0; k < (is_later ? count : 0); k++) {
    if (LANE == k) heads[k] = moved;
    LOCAL_SYNC;
    if (LANE > k && LANE < count) moved = less_product(moved, triangle[k * count + LANE], heads[k]);
  }
  SYNC;
  if (!is_later) return;
  if (LANE < count) ITEM(x, LANE) = moved;
  EACH(i, HELD_COLUMNS, a.rows) {
    scalar entry = ITEM(x, i);
    UNROLLED(k, 0, HELD_COLUMNS) entry = less_product(entry, AT(strip, i, k), heads[k]);
    ITEM(x, i) = entry;
  }
}

/* What factor_cholesky does, for up to SIDE * HELD_ROWS rows. The lanes form a square, and each
 * holds its element of every such square in the lower triangle. */
#define SIDE 16
kernel GROUP void factor_held_cholesky(TASKS, STACK(a)) {
  START;
  local scalar column[SIDE * HELD_ROWS], scaled[SIDE * HELD_ROWS];
  matrix a = MATRIX(a, task);
  int down = LANE % SIDE, across = LANE / SIDE;
  scalar held[HELD_ROWS][HELD_ROWS];
  UNROLLED(r, 0, HELD_ROWS) UNROLLED(c, 0, HELD_ROWS) {
    int i = min(r * SIDE + down, a.rows - 1);
    held[r][c] = c <= r ? AT(a, i, min(c * SIDE + across, i)) : ZERO;
  }
  SYNC;
  for (int j = 0; j < a.rows; j++) {
    if (across == j % SIDE) UNROLLED(r, 0, HELD_ROWS) column[r * SIDE + down] = held[r][0];
    LOCAL_SYNC;
    if (LANE < SIDE * HELD_ROWS) {
      int i = j - j % SIDE + LANE;
      real pivot = real_part(column[j % SIDE]);
      pivot = pivot > 0 ? sqrt(pivot) : NAN;
      scalar entry = i == j ? from_real(pivot) : cw_divide(column[LANE], pivot);
      scaled[LANE] = entry;
      if (i >= j && i < a.rows) AT(a, i, j) = entry;
    }
    LOCAL_SYNC;
    UNROLLED(r, 0, HELD_ROWS) UNROLLED(c, 0, HELD_ROWS) {
      if (c > r) continue;
      held[r][c] =
          less_product(held[r][c], scaled[r * SIDE + down], conjugate(scaled[c * SIDE + across]));
    }
    if (j % SIDE == SIDE - 1) {
      UNROLLED(r, 1, HELD_ROWS) UNROLLED(c, 1, HELD_ROWS) held[r - 1][c - 1] = held[r][c];
    }
  }
}

/* What substitute does, with a lane for each row. A task is HELD_COLUMNS columns of b. The elements
 * of t are read a turn before their use, which hides the wait for memory. */
#define TURN 4
kernel GROUP void substitute_held(TASKS, STACK(t), STACK(b), int has_unit_diagonal,
                                  int conjugates) {
  START;
  local scalar solved[2][HELD_COLUMNS];
  int strips = (b_layout.columns + HELD_COLUMNS - 1) / HELD_COLUMNS;
  matrix t = MATRIX(t, cw_divide(task, strips));
  matrix b = corner(MATRIX(b, cw_divide(task, strips)), 0, cw_modulo(task, strips) * HELD_COLUMNS);
  int i = min(LANE, t.rows - 1);
  line row = row_of(t, i, 0, i + 1);
  row.is_conjugated = conjugates;
  scalar x[HELD_COLUMNS], entries[TURN], coming[TURN];
  UNROLLED(c, 0, HELD_COLUMNS) x[c] = LANE == i && c < b.columns ? AT(b, i, c) : ZERO;
  UNROLLED(k, 0, TURN) coming[k] = item(row, min(k, i));
  for (int first = 0; first < t.rows; first += TURN) {
    UNROLLED(k, 0, TURN) entries[k] = coming[k], coming[k] = item(row, min(first + TURN + k, i));
    UNROLLED(k, 0, TURN) {
      if (LANE == first + k) {
        UNROLLED(c, 0, HELD_COLUMNS) {
          if (!has_unit_diagonal) x[c] = over(x[c], entries[k]);
          solved[k % 2][c] = x[c];
        }
      }
      LOCAL_SYNC;
      if (LANE > first + k) {
        UNROLLED(c, 0, HELD_COLUMNS) x[c] = less_product(x[c], entries[k], solved[k % 2][c]);
      }
    }
  }
  UNROLLED(c, 0, HELD_COLUMNS) if (LANE == i && c < b.columns) AT(b, i, c) = x[c];
}

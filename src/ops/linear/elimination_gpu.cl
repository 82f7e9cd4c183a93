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

/* Where the element at `place` came from, after row i was exchanged with others[i] for each i from
 * `first`, or in the opposite order. It is -1 for an element that met a negative row. */
INLINE int source_of(int place, local const int *others, int first, int count, bool is_opposite) {
  for (int step = 0; step < count; step++) {
    int k = is_opposite ? step : count - 1 - step;
    place = place == first + k ? others[k] : place == others[k] && place >= 0 ? first + k : place;
  }
  return place;
}

/* What exchange_rows does. A task is HELD_COLUMNS columns, and a lane takes each place that a run
 * of exchanges names. */
#define RUN (LANES / 2)
kernel GROUP void exchange_held_rows(TASKS, STACK(a), STACK(pivots), int top, int skipped,
                                     int undoes) {
  START;
  local int others[RUN];
  int columns = a_layout.columns - skipped, strips = (columns + HELD_COLUMNS - 1) / HELD_COLUMNS;
  int left = cw_modulo(task, strips) * HELD_COLUMNS, runs = (pivots_layout.columns + RUN - 1) / RUN;
  matrix a = MATRIX(a, cw_divide(task, strips)), pivots = MATRIX(pivots, cw_divide(task, strips));
#define COLUMN(c) (left + (c) + (left + (c) >= top ? skipped : 0))
  for (int run = 0; run < runs; run++) {
    int first = (undoes ? runs - 1 - run : run) * RUN, count = min(RUN, pivots.columns - first);
    int own = first + min(LANE % RUN, count - 1);
    int other = *(global const int *)(pivots.base + own * pivots.across);
    if (LANE < RUN) others[LANE] = other >= 0 && other < a.rows ? other : -1;
    SYNC;
    int place = LANE < RUN || others[LANE % RUN] < 0 ? top + own : other;
    int source = source_of(place, others, top + first, count, undoes);
    scalar moved[HELD_COLUMNS];
    UNROLLED(c, 0, HELD_COLUMNS) {
      moved[c] = source >= 0 && left + c < columns ? AT(a, source, COLUMN(c)) : from_real(NAN);
    }
    SYNC;
    UNROLLED(c, 0, HELD_COLUMNS) if (left + c < columns) AT(a, place, COLUMN(c)) = moved[c];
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
  int place = LANE < count ? LANE : others[min(LANE - count, count - 1)];
  int source = source_of(place, others, 0, count, false);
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

/* Writes up to SIDE * HELD_ROWS columns of a Cholesky factor into `root`. A task factors the square
 * at their top for itself, and with it BELOW * SIDE of the other rows. The lanes form a square, and
 * each holds its element of every such square that is not above the diagonal. */
#define SIDE 16
#define BELOW 2
#define TALL (HELD_ROWS + BELOW)
kernel GROUP void factor_held_cholesky(TASKS, STACK(a), STACK(root), int parts) {
  START;
  local scalar column[SIDE * TALL], scaled[SIDE * TALL];
  matrix a = MATRIX(a, cw_divide(task, parts)), root = MATRIX(root, cw_divide(task, parts));
  int down = LANE % SIDE, across = LANE / SIDE, part = cw_modulo(task, parts);
  int shift = a.columns + (part * BELOW - HELD_ROWS) * SIDE; /* from the task's other rows to a's */
  scalar held[TALL][HELD_ROWS];
  UNROLLED(r, 0, TALL) UNROLLED(c, 0, HELD_ROWS) {
    int i = min(r * SIDE + down + (r < HELD_ROWS ? 0 : shift), a.rows - 1);
    held[r][c] = c <= r ? AT(a, i, min(c * SIDE + across, min(i, a.columns - 1))) : ZERO;
  }
  bool is_below = LANE >= SIDE * HELD_ROWS;
  for (int j = 0; j < a.columns; j++) {
    if (across == j % SIDE) UNROLLED(r, 0, TALL) column[r * SIDE + down] = held[r][0];
    LOCAL_SYNC;
    if (LANE < SIDE * TALL) {
      int i = LANE + (is_below ? shift : j - j % SIDE);
      real pivot = real_part(column[j % SIDE]);
      pivot = pivot > 0 ? sqrt(pivot) : NAN;
      scalar entry = i == j ? from_real(pivot) : cw_divide(column[LANE], pivot);
      scaled[LANE] = entry;
      if (is_below ? i < a.rows : part == 0 && i >= j && i < a.columns) AT(root, i, j) = entry;
    }
    LOCAL_SYNC;
    UNROLLED(r, 0, TALL) UNROLLED(c, 0, HELD_ROWS) {
      if (c > r) continue;
      held[r][c] =
          less_product(held[r][c], scaled[r * SIDE + down], conjugate(scaled[c * SIDE + across]));
    }
    if (j % SIDE == SIDE - 1) {
      UNROLLED(r, 1, TALL) UNROLLED(c, 1, HELD_ROWS) held[r - (r < HELD_ROWS)][c - 1] = held[r][c];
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

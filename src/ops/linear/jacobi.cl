/* Jacobi's methods, for small Hermitian eigenproblems and for singular vectors. A sweep is a round
 * robin, so the pairs of a round share no index. Elements are at most about 1 in magnitude. */
#define MOST_SWEEPS 60
#define LARGEST_HERMITIAN 64

typedef struct {
  scalar sine;
  real versine; /* 1 - cosine: small angles would round the cosine to 1, and lengthen vectors */
  real shift;   /* what moves from the first diagonal element to the second */
} rotation;

/* The rotation that diagonalises [[first, between], [between^H, second]]. */
INLINE rotation find_rotation(real first, real second, scalar between) {
  real size = magnitude(between), half_gap = (second - first) / 2;
  real tangent = cw_divide(size, half_gap + copysign(hypot(half_gap, size), half_gap));
  real cosine = cw_divide(1, sqrt(1 + tangent * tangent)), sine = cosine * tangent;
  rotation turn = {cw_divide(between, size) * sine, cw_divide(sine * sine, 1 + cosine),
                   tangent * size};
  return turn;
}

INLINE void apply_rotation(global scalar *x, global scalar *y, scalar sine, real versine) {
  scalar old_x = *x, old_y = *y;
  *x = old_x - (versine * old_x + times(conjugate(sine), old_y));
  *y = old_y - (versine * old_y - times(sine, old_x));
}

INLINE int round_count(int n) { return (n - 1) | 1; }

/* The indices that meet in a slot, of which there are n / 2. */
INLINE int2 pairing(int n, int round, int slot) {
  int circle = round_count(n), distance = slot + n % 2;
  int one = (round + distance) % circle;
  int other = distance == 0 ? n - 1 : (round + circle - distance) % circle;
  return (int2)(min(one, other), max(one, other));
}

/* Gives the eigenvalues of `a`, which it destroys, in no order. `z` is zero, and gets the vectors,
 * unless it has no rows. A task is a matrix. */
kernel GROUP void diagonalize(TASKS, STACK(a), STACK(z), STACK(values)) {
  START;
  SHARED rotation turns[LARGEST_HERMITIAN / 2];
  matrix a = MATRIX(a, task), z = MATRIX(z, task);
  global real *values = PACKED(real, values, task, 0);
  int n = a.rows, is_settled = 0;
  EACH(i, 0, z.rows) AT(z, i, i) = ONE;
  EACH(i, 0, n) values[i] = real_part(AT(a, i, i));
  SYNC;
  for (int sweep = 0; sweep < MOST_SWEEPS && !is_settled; sweep++) {
    is_settled = 1;
    for (int round = 0; round < round_count(n); round++) {
      EACH(slot, 0, n / 2) {
        int2 p = pairing(n, round, slot);
        real bound = EPSILON / 2 * sqrt(fabs(values[p.x])) * sqrt(fabs(values[p.y]));
        rotation turn = {ZERO, 0, 0};
        if (rough_magnitude(AT(a, p.x, p.y)) > fmax(bound, TINY / EPSILON)) {
          turn = find_rotation(values[p.x], values[p.y], AT(a, p.x, p.y));
          is_settled = 0;
        }
        turns[slot] = turn;
        values[p.x] -= turn.shift;
        values[p.y] += turn.shift;
      }
      SYNC;
      for (int slot = LANE / 8; slot < n / 2; slot += (LANES + 7) / 8) {
        int2 p = pairing(n, round, slot);
        for (int j = LANE % 8; j < n; j += min(LANES, 8))
          apply_rotation(&AT(a, p.x, j), &AT(a, p.y, j), conjugate(turns[slot].sine),
                         turns[slot].versine);
      }
      SYNC;
      for (int slot = LANE / 8; slot < n / 2; slot += (LANES + 7) / 8) {
        int2 p = pairing(n, round, slot);
        rotation turn = turns[slot];
        for (int i = LANE % 8; i < n; i += min(LANES, 8)) {
          apply_rotation(&AT(a, i, p.x), &AT(a, i, p.y), turn.sine, turn.versine);
          if (z.rows) apply_rotation(&AT(z, i, p.x), &AT(z, i, p.y), turn.sine, turn.versine);
          /* The diagonal is in `values`, so the pair's own block is spent. */
          if (i == p.x || i == p.y) AT(a, i, p.x) = AT(a, i, p.y) = ZERO;
        }
      }
      SYNC;
    }
    is_settled = team_least(members, is_settled);
  }
}

/* One of `parts` lanes' share of two columns' squared lengths, and of their inner product. */
INLINE scalar measure(global const scalar *x, global const scalar *y, int length, int part,
                      int parts, pair *squares) {
  line one = packed_line(x, length), other = packed_line(y, length);
  *squares = (pair)(real_part(share_of_product(conjugated(one), one, part, parts)),
                    real_part(share_of_product(conjugated(other), other, part, parts)));
  return share_of_product(conjugated(one), other, part, parts);
}

/* Makes two packed columns orthogonal, and returns whether they were so already, to within the
 * rounding of an inner product of `length`. Columns far below any rounding error count as zero. */
INLINE bool orthogonalize(global scalar *restrict x, global scalar *restrict y, int rows,
                          int length, pair squares, scalar between, int part, int parts) {
  real cosine = cw_divide(magnitude(between), sqrt(squares.x) * sqrt(squares.y));
  if (!(cosine > EPSILON) || fmin(squares.x, squares.y) < pown(EPSILON, 4)) return true;
  rotation turn = find_rotation(squares.x, squares.y, between);
  for (int i = part; i < rows; i += parts) apply_rotation(x + i, y + i, turn.sine, turn.versine);
  return cosine < EPSILON * (2 + sqrt((real)length));
}

/* Rotates the packed columns of `a` until those of its top square are orthogonal. Further rows
 * collect the rotations. A task is a matrix, and a lane takes a pair. */
kernel GROUP void orthogonalize_all(TASKS, STACK(a)) {
  START;
  matrix a = MATRIX(a, task);
  int n = a.columns, is_settled = 0;
  for (int sweep = 0; sweep < MOST_SWEEPS && !is_settled; sweep++) {
    is_settled = 1;
    for (int round = 0; round < round_count(n); round++) {
      EACH(slot, 0, n / 2) {
        int2 p = pairing(n, round, slot);
        global scalar *x = &AT(a, 0, p.x), *y = &AT(a, 0, p.y);
        pair squares;
        scalar between = measure(x, y, n, 0, 1, &squares);
        is_settled &= orthogonalize(x, y, a.rows, n, squares, between, 0, 1);
      }
      SYNC;
    }
    is_settled = team_least(members, is_settled);
  }
}

/* One round of the same, for large matrices. A task is a pair, and has a flag in `unsettled`. */
kernel GROUP void orthogonalize_round(TASKS, STACK(a), STACK(unsettled), int round) {
  START;
  int n = a_layout.columns, slot = cw_modulo(task, n / 2);
  matrix a = MATRIX(a, cw_divide(task, n / 2));
  int2 p = pairing(n, round, slot);
  global scalar *x = &AT(a, 0, p.x), *y = &AT(a, 0, p.y);
  pair squares;
  scalar between = team_sum(members, measure(x, y, n, LANE, LANES, &squares));
  squares = team_sum_pairs(members, squares);
  if (orthogonalize(x, y, a.rows, n, squares, between, LANE, LANES)) return;
  if (LANE == 0) PACKED(int, unsettled, cw_divide(task, n / 2), 0)[slot] = 1;
}

/* The length of each column. A task is a column. */
kernel GROUP void column_lengths(TASKS, STACK(a), STACK(lengths)) {
  START;
  int j = cw_modulo(task, a_layout.columns);
  line x = column_of(MATRIX(a, cw_divide(task, a_layout.columns)), j, 0, a_layout.rows);
  real scale = TINY;
  for (int i = 0; i < x.length; i++) scale = fmax(scale, rough_magnitude(ITEM(x, i)));
  real length = scale * sqrt(real_part(share_of_squares(x, scale, 0)));
  PACKED(real, lengths, cw_divide(task, a_layout.columns), 0)[j] = length;
}

/* Copies keys, and the columns that go with them, in the keys' order. A task is a column. */
kernel GROUP void sort_columns(TASKS, STACK(a), STACK(keys), STACK(sorted), STACK(sorted_keys),
                               int descends) {
  START;
  int n = keys_layout.columns, j = cw_modulo(task, n);
  global const real *keys = PACKED(real, keys, cw_divide(task, n), 0);
  matrix a = MATRIX(a, cw_divide(task, n)), sorted = MATRIX(sorted, cw_divide(task, n));
  int place = sorted_place(keys, n, j);
  if (descends) { /* equal keys keep their order */
    place = n - 1 - place;
    for (int i = 0; i < n; i++) place += keys[i] == keys[j] ? (i < j) - (i > j) : 0;
  }
  PACKED(real, sorted_keys, cw_divide(task, n), 0)[place] = keys[j];
  for (int i = 0; i < a.rows; i++) AT(sorted, i, place) = AT(a, i, j);
}

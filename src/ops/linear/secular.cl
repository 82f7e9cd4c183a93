/* Cuppen's divide and conquer for a real tridiagonal matrix whose elements are at most 1, with Gu
 * and Eisenstat's weights, which keep the vectors orthogonal.
 *
 * A merge joins two solved halves. In their eigenvectors' basis the whole is diag(poles) + rho w
 * w^T. Its notes are the rows of two tables, of reals and of integers. */
enum { POLES, WEIGHTS, ORIGINS, OFFSETS, COSINES, SINES, RHO };
enum { ORDER, SOURCES, TURNED_FROM, TURNED_TO, COUNTS };
enum { KEPT, TURNS }; /* the counts */
#define REALS(row) PACKED(real, reals, merge, row)
#define INTEGERS(row) PACKED(int, integers, merge, row)
/* Starts a kernel whose task is position `j` of a merge. */
#define START_MERGE                                                                                \
  START;                                                                                           \
  int size = reals_layout.columns, j = cw_modulo(task, size);                                      \
  long merge = cw_divide(task, size)
/* Above every eigenvalue, so the padding sorts last. */
#define PADDING 4

/* Cuts the matrix into dense leaves, padded to fill them all. `links` gets the element that
 * joins each leaf to the next. A task is a row of a leaf. */
kernel GROUP void tear(TASKS, STACK(bands), STACK(leaves), STACK(links)) {
  START;
  int n = bands_layout.columns, size = leaves_layout.rows, padded = links_layout.columns * size;
  int i = cw_modulo(task, padded), row = i % size;
  global const real *diagonal = PACKED(real, bands, cw_divide(task, padded), 0);
  global const real *below = PACKED(real, bands, cw_divide(task, padded), 1);
  global real *out = PACKED(real, leaves, cw_divide(task, size), row);
  real before = i > 0 && i < n ? below[i - 1] : 0, after = i < n - 1 ? below[i] : 0;
  out[row] = i < n ? diagonal[i] : PADDING;
  if (row > 0)
    out[row - 1] = before;
  else
    out[row] -= fabs(before);
  if (row < size - 1) {
    out[row + 1] = after;
  } else {
    out[row] -= fabs(after);
    PACKED(real, links, cw_divide(task, padded), 0)[i / size] = after;
  }
}

kernel GROUP void order_poles(TASKS, STACK(reals), STACK(integers), STACK(values)) {
  START_MERGE;
  INTEGERS(ORDER)[sorted_place(PACKED(real, values, merge, 0), size, j)] = j;
}

/* Lists first the poles that take part, ascending. The others are eigenvalues already: their
 * weight is negligible, or a rotation has moved it to a close neighbour. A task is a merge. */
kernel GROUP void deflate(TASKS, STACK(reals), STACK(integers), STACK(values), STACK(halves),
                          STACK(links)) {
  START;
  long merge = task;
  int size = reals_layout.columns, middle = size / 2, kept = 0, dropped = size, turns = 0;
  global const real *values = PACKED(real, values, merge, 0);
  global const real *last_row = PACKED(real, halves, 2 * merge, middle - 1);
  global const real *first_row = PACKED(real, halves, 2 * merge + 1, 0);
  global real *poles = REALS(POLES), *weights = REALS(WEIGHTS);
  global int *order = INTEGERS(ORDER), *sources = INTEGERS(SOURCES);
  real link = *PACKED(real, links, merge, 0), rho = 2 * fabs(link);
  real reach = fmax(fabs(values[order[0]]), fabs(values[order[size - 1]]));
  real tolerance = 2 * EPSILON * fmax(fmax(fmin(reach, 1), rho), EPSILON);
  for (int step = 0; step < size; step++) {
    int source = order[step];
    real pole = values[source];
    real weight = source < middle ? last_row[source] : sign(link) * first_row[source - middle];
    weight *= sqrt((real)0.5f);
    if (!(rho * fabs(weight) > tolerance)) {
      poles[--dropped] = pole;
      sources[dropped] = source;
      continue;
    }
    if (kept > 0) {
      real joint = hypot(weights[kept - 1], weight), gap = pole - poles[kept - 1];
      real cosine = cw_divide(weight, joint), sine = cw_divide(-weights[kept - 1], joint);
      if (fabs(gap * cosine * sine) <= tolerance) {
        kept--;
        REALS(COSINES)[turns] = cosine;
        REALS(SINES)[turns] = sine;
        INTEGERS(TURNED_FROM)[turns] = sources[kept];
        INTEGERS(TURNED_TO)[turns++] = source;
        poles[--dropped] = poles[kept] + gap * sine * sine;
        sources[dropped] = sources[kept];
        pole -= gap * sine * sine;
        weight = joint;
      }
    }
    poles[kept] = pole;
    weights[kept] = weight;
    sources[kept++] = source;
  }
  *REALS(RHO) = rho;
  INTEGERS(COUNTS)[KEPT] = kept;
  INTEGERS(COUNTS)[TURNS] = turns;
}

INLINE real secular(team members, global const real *poles, global const real *weights, int count,
                    real rho, real origin, real offset) {
  real sum = 0;
  EACH(i, 0, count) sum += cw_divide(weights[i] * weights[i], poles[i] - origin - offset);
  sum = team_sum(members, sum);
  return 1 + rho * sum;
}

/* Finds the eigenvalue after pole j, as an offset from the nearer pole. Bisecting the offset's
 * bits gives it to the last place, however small it is, in a bounded number of steps. */
kernel GROUP void find_roots(TASKS, STACK(reals), STACK(integers), STACK(values)) {
  START_MERGE;
  global const real *poles = REALS(POLES), *weights = REALS(WEIGHTS);
  int kept = INTEGERS(COUNTS)[KEPT];
  real rho = *REALS(RHO), origin = poles[j], offset = 0;
  /* One sum, under no condition: PoCL's compiler crashes on barriers in a less plain shape. */
  int terms = j < kept ? kept : 0;
  real direction = 1, reach = j + 1 < kept ? (poles[j + 1] - origin) / 2 : 2 * rho;
  word low = as_word(TINY / EPSILON), high = as_word(reach);
  /* The first turn tries halfway to the next pole, to see which is nearer. */
  for (int turn = 0; turn < 8 * (int)sizeof(word); turn++) {
    bool is_open = turn > 0 && high > low + 1;
    word middle = is_open ? low + (high - low) / 2 : high;
    real value = secular(members, poles, weights, terms, rho, origin, direction * as_real(middle));
    if (turn == 0 && j + 1 < kept && value < 0) origin = poles[j + 1], direction = -1;
    bool is_past = direction * value >= 0;
    high = is_past ? middle : high;
    low = is_open && !is_past ? middle : low;
  }
  if (j < kept) offset = direction * as_real(high);
  if (LANE == 0) {
    REALS(ORIGINS)[j] = origin;
    REALS(OFFSETS)[j] = offset;
    PACKED(real, values, merge, 0)[j] = origin + offset;
  }
}

/* Replaces weight j by the one for which the computed roots are exact. */
kernel GROUP void refit_weights(TASKS, STACK(reals), STACK(integers)) {
  START_MERGE;
  global const real *poles = REALS(POLES), *origins = REALS(ORIGINS), *offsets = REALS(OFFSETS);
  int kept = INTEGERS(COUNTS)[KEPT];
  if (j >= kept) return;
  real square = 1, rho = *REALS(RHO);
  for (int i = 0; i < kept; i++)
    square *= cw_divide(origins[i] - poles[j] + offsets[i], i == j ? rho : poles[i] - poles[j]);
  REALS(WEIGHTS)[j] = copysign(sqrt(fabs(square)), REALS(WEIGHTS)[j]);
}

/* Writes eigenvector j, in the halves' basis, into `mixing`, which is zero. */
kernel GROUP void build_vectors(TASKS, STACK(reals), STACK(integers), STACK(mixing)) {
  START_MERGE;
  global const real *poles = REALS(POLES), *weights = REALS(WEIGHTS);
  global const int *sources = INTEGERS(SOURCES);
  int kept = INTEGERS(COUNTS)[KEPT];
  line x = column_of(MATRIX(mixing, merge), j, 0, size);
  if (j < kept) {
    /* No pole is nearer than the origin, so these ratios are at most 1. */
    real origin = REALS(ORIGINS)[j], offset = REALS(OFFSETS)[j], square = 0;
    for (int i = 0; i < kept; i++)
      square += squared(weights[i] * cw_divide(offset, poles[i] - origin - offset));
    real length = sqrt(square);
    for (int i = 0; i < kept; i++)
      ITEM(x, sources[i]) =
          cw_divide(weights[i] * cw_divide(offset, poles[i] - origin - offset), length);
  } else {
    ITEM(x, sources[j]) = 1;
  }
  for (int turn = INTEGERS(COUNTS)[TURNS] - 1; turn >= 0; turn--) {
    int from = INTEGERS(TURNED_FROM)[turn], to = INTEGERS(TURNED_TO)[turn];
    real cosine = REALS(COSINES)[turn], sine = REALS(SINES)[turn];
    real first = ITEM(x, from), second = ITEM(x, to);
    ITEM(x, from) = cosine * first - sine * second;
    ITEM(x, to) = sine * first + cosine * second;
  }
}

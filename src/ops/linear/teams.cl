/* How kernels share out work, and see their arrays.
 *
 * A launch is a range of tasks, and a team of LANES work-items does each. With one lane, a task is
 * a work-item and nothing waits: that suits CPUs, and many small matrices. Otherwise it is a
 * work-group. A lane sees another's writes after SYNC, which every lane must reach. */
#define TASKS long first_task, long end_task
#define EACH(i, first, end) for (int i = (first) + LANE; i < (end); i += LANES)
/* For loops over registers, whose indices must be constant. */
#define UNROLLED(i, first, end) _Pragma("unroll") for (int i = (first); i < (end); i++)
/* The row of a strip that is row `r` of a lane's held block. */
#define HELD_ROW(r) ((r)*LANES + LANE)

#if LANES == 1
#define GROUP
#define LANE 0
#define SYNC
#define SHARED private
#define START                                                                                      \
  long task = first_task + get_global_id(0);                                                       \
  if (task >= end_task) return;                                                                    \
  team members = 0
#define REDUCTION(name, type, field, COMBINE)                                                      \
  INLINE type name(team members, type value) { return value; }
typedef int team;
#else
#define GROUP __attribute__((reqd_work_group_size(LANES, 1, 1)))
#define LANE ((int)get_local_id(0))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define LOCAL_SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define SHARED local
#define START                                                                                      \
  long task = first_task + get_group_id(0);                                                        \
  local team_memory memory;                                                                        \
  team members = &memory
#define FAN 16
/* Gives every lane the result. Its two stages use separate memory, so it needs no third SYNC. */
#define REDUCTION(name, type, field, COMBINE)                                                      \
  INLINE type name(team members, type value) {                                                     \
    local type *values = members->field;                                                           \
    values[LANE] = value;                                                                          \
    SYNC;                                                                                          \
    if (LANE < FAN) {                                                                              \
      for (int i = LANE + FAN; i < LANES; i += FAN) value = COMBINE(value, values[i]);             \
      values[LANES + LANE] = value;                                                                \
    }                                                                                              \
    SYNC;                                                                                          \
    value = values[LANES];                                                                         \
    for (int i = 1; i < FAN; i++) value = COMBINE(value, values[LANES + i]);                       \
    return value;                                                                                  \
  }
typedef struct {
  scalar scalars[LANES + FAN];
  pair pairs[LANES + FAN];
  real reals[LANES + FAN];
  int integers[LANES + FAN];
} team_memory;
typedef local team_memory *team;
#endif

#define ADD(a, b) ((a) + (b))
REDUCTION(team_sum, scalar, scalars, ADD)
REDUCTION(team_sum_pairs, pair, pairs, ADD)
REDUCTION(team_largest, real, reals, fmax)
REDUCTION(team_least, int, integers, min)

/* An argument is a stack of matrices with any strides; a stack of vectors has one row each. */
typedef struct {
  long count, rows, columns, between, down, across;
} stack_layout;
#define STACK(a) global char *a##_base, ulong a##_offset, stack_layout a##_layout

typedef struct {
  global char *base;
  long down, across;
  int rows, columns;
} matrix;

typedef struct {
  global char *base;
  long step;
  int length, is_conjugated;
} line;

INLINE matrix open_matrix(global char *base, stack_layout layout, long index) {
  matrix a = {base + index * layout.between, layout.down, layout.across, (int)layout.rows,
              (int)layout.columns};
  return a;
}

#define MATRIX(a, index) open_matrix(a##_base + a##_offset, a##_layout, index)
/* Row `i` of a matrix whose rows are packed. */
#define PACKED(type, a, index, i) ((global type *)(MATRIX(a, index).base + (i)*a##_layout.down))
#define AT(a, i, j) (*(global scalar *)((a).base + (i) * (a).down + (j) * (a).across))
#define ITEM(x, i) (*(global scalar *)((x).base + (i) * (x).step))

INLINE matrix corner(matrix a, int row, int column) {
  a.base += row * a.down + column * a.across;
  a.rows -= row;
  a.columns -= column;
  return a;
}

INLINE matrix transposed(matrix a) {
  matrix b = {a.base, a.across, a.down, a.columns, a.rows};
  return b;
}

INLINE line row_of(matrix a, int row, int first, int end) {
  line x = {a.base + row * a.down + first * a.across, a.across, end - first, 0};
  return x;
}

INLINE line column_of(matrix a, int column, int first, int end) {
  return row_of(transposed(a), column, first, end);
}

INLINE line conjugated(line x) {
  x.is_conjugated = !x.is_conjugated;
  return x;
}

INLINE scalar item(line x, int i) { return x.is_conjugated ? conjugate(ITEM(x, i)) : ITEM(x, i); }

/* c - a b, in one instruction if the numbers are real. */
INLINE scalar less_product(scalar c, scalar a, scalar b) {
#if COMPLEX
  return c - times(a, b);
#else
  return mad(-a, b, c);
#endif
}

/* Kahan's summation. In a plain sum of equal terms, every rounding errs the same way. */
typedef struct {
  scalar sum, excess;
} total;

INLINE total added(total old, scalar term) {
  term -= old.excess;
  total next = {old.sum + term, (old.sum + term - old.sum) - term};
  if (!isfinite(rough_magnitude(next.excess))) next.excess = ZERO;
  return next;
}

/* One of `parts` lanes' share of the sum of x[i] y[i]. Four terms at a time hide the latency. */
INLINE scalar share_of_product(line x, line y, int part, int parts) {
  total runs = {ZERO, ZERO};
  int i = part;
  while (i + 3 * parts < x.length) {
    scalar run = ZERO;
    for (int end = min(i + 64 * parts, x.length); i + 3 * parts < end; i += 4 * parts) {
      int j = i + parts, k = j + parts, l = k + parts;
      run += (times(item(x, i), item(y, i)) + times(item(x, j), item(y, j))) +
             (times(item(x, k), item(y, k)) + times(item(x, l), item(y, l)));
    }
    runs = added(runs, run);
  }
  for (; i < x.length; i += parts) runs.sum += times(item(x, i), item(y, i));
  return runs.sum;
}

/* One lane's share of the sum of squares of x / scale, from element `first`. */
INLINE scalar share_of_squares(line x, real scale, int first) {
  total squares = {ZERO, ZERO};
  EACH(i, first, x.length)
  squares = added(squares, from_real(squared(cw_divide(ITEM(x, i), scale))));
  return squares.sum;
}

INLINE line packed_line(global const scalar *first, int length) {
  line x = {(global char *)first, sizeof(scalar), length, 0};
  return x;
}

INLINE scalar product(line x, line y) { return share_of_product(x, y, 0, 1); }

/* One lane's share of y -= factor x. A compiler cannot move these loads ahead of the stores. */
INLINE void subtract_share(line y, scalar factor, line x, int part, int parts) {
  int i = part;
  for (; i + 3 * parts < y.length; i += 4 * parts) {
    scalar next[4];
    for (int k = 0; k < 4; k++)
      next[k] = ITEM(y, i + k * parts) - times(factor, item(x, i + k * parts));
    for (int k = 0; k < 4; k++) ITEM(y, i + k * parts) = next[k];
  }
  for (; i < y.length; i += parts) ITEM(y, i) -= times(factor, item(x, i));
}

/* The tau whose Householder reflector's adjoint takes a vector to `beta` times the first axis,
 * given its first element and the rest's sum of squares. That rest times `factor` is v's. */
INLINE scalar reflection(scalar head, real rest, real *beta, scalar *factor) {
  *beta = real_part(head);
  *factor = ZERO;
  if (rest == 0 && imaginary_part(head) == 0) return ZERO;
  *beta = -copysign(sqrt(squared(head) + rest), real_part(head));
  *factor = over(ONE, head - from_real(*beta));
  return cw_divide(from_real(*beta) - head, *beta);
}

/* Where keys[i] goes in ascending order. NaN counts as infinite, so the places never collide. */
INLINE int sorted_place(global const real *keys, int count, int i) {
  real key = fmin(keys[i], (real)INFINITY);
  int place = 0;
  for (int j = 0; j < count; j++) {
    real other = fmin(keys[j], (real)INFINITY);
    place += other < key || (other == key && j < i);
  }
  return place;
}

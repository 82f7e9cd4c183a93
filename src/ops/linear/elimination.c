/* LU and Cholesky factorisations and triangular solves. Each halves its matrix until a kernel can
 * take it, so most of the work is matrix products. */
#include "ops/linear/routines.h"

enum { LEAF = 32, WIDE_LEAF = 4 * LEAF };
/* With few right-hand sides a triangular solve is mostly launches, so its leaves are larger. */
enum { FEW_COLUMNS = 16, LONG_LEAF = 512 };

int64_t panel_width(int64_t rows) {
  int64_t width = LEAF;
  while (width > 1 && rows * width * width > TEAM_WORK) width /= 2;
  return width;
}

static stack upside_down(stack a) {
  a.offset += (a.rows - 1) * a.down;
  a.down = -a.down;
  return a;
}

/* Takes an upper triangle to a lower one. */
static stack half_turned(stack a) { return transposed(upside_down(transposed(upside_down(a)))); }

static void substitute_leaf(stack t, stack b, bool has_unit_diagonal, bool conjugates) {
  if (tasks_are_alone(b.call, b.count * b.columns, b.rows)) {
    LAUNCH(elimination, substitute, "RUii", {t, b}, {has_unit_diagonal, conjugates},
           b.count * b.columns, b.rows * b.rows);
    return;
  }
  held_block held = {1, b.columns <= FEW_COLUMNS ? 1 : 4};
  LAUNCH(elimination_gpu, substitute_held, "RUii", {t, b}, {has_unit_diagonal, conjugates},
         b.count * divide_up(b.columns, held.columns), b.rows * b.rows * held.columns, b.rows,
         held);
}

void substitute(stack t, stack b, unsigned options) {
  if (b.columns == 0) return;
  if (options & CW_TRANSPOSED) {
    t = transposed(t);
    options ^= CW_TRANSPOSED | CW_UPPER;
  }
  bool is_upper = options & CW_UPPER, conjugates = options & CW_CONJUGATED;
  int64_t leaf = !b.call->is_cpu ? MOST_LANES : b.columns <= FEW_COLUMNS ? LONG_LEAF : LEAF;
  if (b.rows <= leaf) {
    substitute_leaf(is_upper ? half_turned(t) : t, is_upper ? upside_down(b) : b,
                    options & CW_UNIT_DIAGONAL, conjugates);
    return;
  }
  int64_t middle = split(b.rows, leaf);
  const stack blocks[] = {leading(t, middle), corner(t, middle)};
  const stack sides[] = {rows_of(b, 0, middle), rows_from(b, middle)};
  substitute(blocks[is_upper], sides[is_upper], options);
  cw_value *link = stack_read(is_upper ? rows_of(columns_from(t, middle), 0, middle)
                                       : columns_of(rows_from(t, middle), 0, middle));
  stack_subtract_product(sides[!is_upper], conjugates ? conjugated(link) : link,
                         stack_read(sides[is_upper]));
  substitute(blocks[!is_upper], sides[!is_upper], options);
}

/* Exchanges row top + i with row pivots[i], except in `skipped` columns from `top`. */
static void exchange_rows(stack a, stack pivots, int64_t top, int64_t skipped, bool undoes) {
  int64_t columns = a.columns - skipped;
  if (!is_worth_holding(a)) {
    LAUNCH(elimination, exchange_rows, "URiii", {a, pivots}, {top, skipped, undoes},
           .tasks = a.count * columns, .work = 4 * pivots.columns);
    return;
  }
  held_block held = {1, 8};
  LAUNCH(elimination_gpu, exchange_held_rows, "URiii", {a, pivots}, {top, skipped, undoes},
         a.count * divide_up(columns, held.columns), MOST_LANES * pivots.columns, MOST_LANES, held);
}

static void eliminate_in_strips(stack panel, stack pivots, int64_t top) {
  held_block held = held_strip(panel);
  for (int64_t first = 0; first < panel.columns; first += held.columns) {
    int64_t end = smaller(first + held.columns, panel.columns), width = end - first;
    stack own = columns_of(pivots, first, end), below = rows_from(panel, first);
    LAUNCH(elimination_gpu, factor_strip_lu, "UUi", {columns_of(below, first, end), own},
           {top + first}, panel.count, below.rows * width * width, MOST_LANES, held);
    LAUNCH(elimination_gpu, follow_strip_lu, "URii", {below, own}, {top + first, first},
           panel.count * (panel.columns - width), below.rows * width, MOST_LANES,
           {1, held.columns});
  }
}

static void eliminate(stack a, stack pivots, int64_t first, int64_t end) {
  stack panel = corner(columns_of(a, 0, end), first);
  bool has_strips = suits_strips(panel);
  int64_t width = panel.columns, leaf = has_strips ? WIDE_LEAF : panel_width(panel.rows);
  if (width <= leaf) {
    pivots = columns_of(pivots, first, end);
    if (has_strips) {
      eliminate_in_strips(panel, pivots, first);
    } else {
      LAUNCH(elimination, factor_lu, "UUi", {panel, pivots}, {first}, a.count,
             panel.rows * width * width, panel.rows);
    }
    exchange_rows(a, pivots, first, width, false);
    return;
  }
  int64_t half = split(width, leaf);
  stack link = columns_of(rows_from(panel, half), 0, half),
        right = rows_of(columns_from(panel, half), 0, half);
  eliminate(a, pivots, first, first + half);
  substitute(leading(panel, half), right, CW_UNIT_DIAGONAL);
  stack_subtract_product(corner(panel, half), stack_read(link), stack_read(right));
  eliminate(a, pivots, first + half, end);
}

/* Gives the pivots. */
static stack factor_lu(stack a) {
  int64_t size = smaller(a.rows, a.columns);
  stack pivots = stack_new(a.call, CW_INT32, a.count, 1, size);
  eliminate(a, pivots, 0, size);
  substitute(leading(a, size), rows_of(columns_from(a, size), 0, size), CW_UNIT_DIAGONAL);
  return pivots;
}

void linear_lu(const stack *operands, cw_value **results) {
  stack a = stack_by_columns(operands[0]), pivots = factor_lu(a);
  if (wants(a, CW_VECTORS)) {
    /* The kernel only moves these, so they can pass for floats. */
    stack order = stack_new(a.call, CW_FLOAT32, a.count, 1, a.rows);
    stack_write(order, cw_bitcast(cw_iota(a.call->device, CW_INT32, a.rows), CW_FLOAT32));
    exchange_rows(transposed(order), pivots, 0, 0, false);
    results[2] = cw_bitcast(stack_read(order), CW_INT32);
  }
  results[0] = stack_read(a);
  results[1] = stack_read(pivots);
}

void linear_determinant(const stack *operands, cw_value **results) {
  stack a = stack_by_columns(operands[0]), pivots = factor_lu(a), parts[3];
  for (int i = 0; i < 3; i++) {
    parts[i] = stack_new(a.call, i < 2 ? a.dtype : dtype_real(a.dtype), a.count, 1, 1);
  }
  LAUNCH(elimination, determinant, "RRUUU", {a, pivots, parts[0], parts[1], parts[2]},
         .tasks = a.count, .work = 32 * (a.rows + 1), .width = a.rows > 64 ? 64 : 1);
  for (int i = 0; i < 3; i++) results[i] = stack_read(parts[i]);
}

/* A copy to overwrite with the solution, whose memory runs the same way. */
static stack right_sides(stack b) {
  return b.down < b.across ? stack_by_columns(b) : transposed(stack_by_columns(transposed(b)));
}

void linear_solve_lu(const stack *operands, cw_value **results) {
  stack lu = operands[0], b = right_sides(operands[1]), pivots = operands[2];
  unsigned options = b.call->options & (CW_TRANSPOSED | CW_CONJUGATED);
  bool transposes = options & CW_TRANSPOSED;
  if (!transposes) exchange_rows(b, pivots, 0, 0, false);
  substitute(lu, b, options | (transposes ? CW_UPPER : CW_UNIT_DIAGONAL));
  substitute(lu, b, options | (transposes ? CW_UNIT_DIAGONAL : CW_UPPER));
  if (transposes) exchange_rows(b, pivots, 0, 0, true);
  results[0] = stack_read(b);
}

void linear_solve_triangular(const stack *operands, cw_value **results) {
  stack b = right_sides(operands[1]);
  substitute(operands[0], b, b.call->options);
  results[0] = stack_read(b);
}

/* Factors the leading columns of a matrix into `root`, which is `a` itself unless they are held. */
static void take_root(stack a, stack root) {
  enum { SIDE = 16, BELOW = 2 }; /* as in elimination_gpu.cl */
  bool is_held = root.cell != a.cell;
  int64_t width = a.columns;
  /* A whole leaf of wider numbers would not fit in registers. */
  int leaf = !a.call->is_cpu && a.dtype != CW_FLOAT32 ? WIDE_LEAF / 2 : WIDE_LEAF;
  if (width > leaf) {
    int64_t half = split(width, leaf);
    stack link = columns_of(rows_from(root, half), 0, half);
    take_root(columns_of(a, 0, half), columns_of(root, 0, half));
    stack_subtract_product(corner(a, half), stack_read(link),
                           adjoint(stack_read(rows_of(link, 0, width - half))));
    take_root(corner(a, half), corner(root, half));
  } else if (is_held) {
    int64_t parts = larger(divide_up(a.rows - width, (int64_t)BELOW * SIDE), 1);
    LAUNCH(elimination_gpu, factor_held_cholesky, "RUi", {a, root}, {parts}, a.count * parts,
           width * leaf * leaf / 2, MOST_LANES, {leaf / SIDE, leaf / SIDE});
  } else {
    LAUNCH(elimination, factor_cholesky, "U", {leading(a, width)}, {0}, a.count,
           width * width * width, width);
    substitute(leading(a, width), transposed(rows_from(a, width)), CW_CONJUGATED);
  }
}

void linear_cholesky(const stack *operands, cw_value **results) {
  bool is_upper = wants(operands[0], CW_UPPER);
  stack a = stack_by_columns(is_upper ? transposed(operands[0]) : operands[0]), root = a;
  if (is_worth_holding(a)) root = transposed(stack_new(a.call, a.dtype, a.count, a.rows, a.rows));
  take_root(a, root);
  results[0] =
      is_upper ? triangle(transposed(root), CW_LESS_EQUAL) : triangle(root, CW_GREATER_EQUAL);
}

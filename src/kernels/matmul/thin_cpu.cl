/* A product with few rows, or the transpose of one with few columns. An item takes a range of the
 * columns. For each block of depth it copies A, and streams through B a few lines together. */

typedef JOIN(scalar, B_WIDTH) piece;
typedef scalar (*rows)[SPAN];

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define ROLLED(i, start, end, step) _Pragma("unroll 1") for (int i = start; i < (end); i += step)

/* The columns and the depths of B that one pass covers. */
typedef struct {
  int plane, column, columns, depth, depths;
} patch;

#if B_ALONG_DEPTH
INLINE scalar total_of(piece vector) {
  scalar *lanes = (scalar *)&vector;
#pragma unroll
  for (int count = B_WIDTH / 2; count > 0; count /= 2)
    UNROLLED(i, count) lanes[i] += lanes[i + count];
  return lanes[0];
}

/* Columns past the edge read the last one, and their sums are never stored. */
INLINE void add_columns(PARAMETERS, patch p, int first, rows a, rows sums) {
#pragma OPENCL FP_CONTRACT ON
  const int whole = p.depths / B_WIDTH * B_WIDTH;
  piece block[TOGETHER][BLOCK_ROWS];
  UNROLLED(j, TOGETHER) UNROLLED(i, BLOCK_ROWS) block[j][i] = 0;
  ROLLED(depth, 0, whole, B_WIDTH) UNROLLED(j, TOGETHER) {
    const piece b =
        load_b(ARGUMENTS, p.plane, min(p.column + first + j, COLUMNS - 1), p.depth + depth);
    UNROLLED(i, BLOCK_ROWS) block[j][i] += *(piece *)&a[i][depth] * b;
  }
  UNROLLED(j, TOGETHER) UNROLLED(i, BLOCK_ROWS) sums[i][first + j] += total_of(block[j][i]);
  ROLLED(j, first, min(first + TOGETHER, p.columns), 1) ROLLED(depth, whole, p.depths, 1) {
    const scalar b = load_one_b(ARGUMENTS, p.plane, p.column + j, p.depth + depth);
    UNROLLED(i, BLOCK_ROWS) sums[i][j] += a[i][depth] * b;
  }
}

INLINE void add_patch(PARAMETERS, patch p, rows a, rows sums) {
  ROLLED(first, 0, p.columns, TOGETHER) add_columns(ARGUMENTS, p, first, a, sums);
}
#else
INLINE void add_depths(PARAMETERS, patch p, int first, const int count, rows a, rows sums) {
#pragma OPENCL FP_CONTRACT ON
  const int whole = p.columns / B_WIDTH * B_WIDTH;
  ROLLED(j, 0, whole, B_WIDTH) {
    piece block[BLOCK_ROWS];
    UNROLLED(i, BLOCK_ROWS) block[i] = *(piece *)&sums[i][j];
    UNROLLED(step, count) {
      const piece b = load_b(ARGUMENTS, p.plane, p.depth + first + step, p.column + j);
      UNROLLED(i, BLOCK_ROWS) block[i] += a[i][first + step] * b;
    }
    UNROLLED(i, BLOCK_ROWS) { *(piece *)&sums[i][j] = block[i]; }
  }
  ROLLED(depth, first, first + count, 1) ROLLED(j, whole, p.columns, 1) {
    const scalar b = load_one_b(ARGUMENTS, p.plane, p.depth + depth, p.column + j);
    UNROLLED(i, BLOCK_ROWS) sums[i][j] += a[i][depth] * b;
  }
}

INLINE void add_patch(PARAMETERS, patch p, rows a, rows sums) {
  const int whole = p.depths / TOGETHER * TOGETHER;
  ROLLED(first, 0, whole, TOGETHER) add_depths(ARGUMENTS, p, first, TOGETHER, a, sums);
  ROLLED(first, whole, p.depths, 1) add_depths(ARGUMENTS, p, first, 1, a, sums);
}
#endif

INLINE void run_item(PARAMETERS, int item) {
  JOIN(scalar, LANES) pool[2][BLOCK_ROWS * SPAN / LANES];
  const rows a = (rows)pool[0], sums = (rows)pool[1];
  const int column = item % RANGES * RANGE, part = item / RANGES % PARTS;
  const int end = min((part + 1) * PART_DEPTH, DEPTH);
  patch p = {item / RANGES / PARTS, column, min(RANGE, COLUMNS - column), part * PART_DEPTH};
  ROLLED(i, 0, BLOCK_ROWS, 1) ROLLED(j, 0, RANGE, B_WIDTH) * (piece *)&sums[i][j] = 0;
  for (; p.depth < end; p.depth += SPAN) {
    p.depths = min(SPAN, end - p.depth);
    ROLLED(i, 0, BLOCK_ROWS, 1) ROLLED(step, 0, p.depths, 1) {
      const int row = min(i, ROWS - 1), depth = p.depth + step;
      a[i][step] =
          load_a(ARGUMENTS, p.plane, A_ALONG_DEPTH ? row : depth, A_ALONG_DEPTH ? depth : row);
    }
    add_patch(ARGUMENTS, p, a, sums);
  }
  ROLLED(i, 0, ROWS, 1) ROLLED(j, 0, p.columns, RESULT_WIDTH) {
    STORE_PART(part, IS_TRANSPOSE ? p.plane * COLUMNS + column + j : p.plane * ROWS + i,
               IS_TRANSPOSE ? i : column + j, *(result_piece *)&sums[i][j]);
  }
}

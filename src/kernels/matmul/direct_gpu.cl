/* A product without tiles. A work-item multiplies a small block straight from memory, over its part
 * of the depth; the work-group then adds its parts in order. Lines past the edge read the last one:
 * their products are never stored. */

/* X of each lane's digit. Loops of long loads might stay rolled. */
#define EACH_1(X) X(0)
#define EACH_2(X) X(0), X(1)
#define EACH_4(X) EACH_2(X), X(2), X(3)
#define EACH_8(X) EACH_4(X), X(4), X(5), X(6), X(7)
#define EACH_16(X) EACH_8(X), X(8), X(9), X(a), X(b), X(c), X(d), X(e), X(f)
#define EACH_STEP JOIN(EACH_, STEP)
#define EACH_ROW JOIN(EACH_, BLOCK_ROWS)
#if STEP == 1
#define AT_STEP(vector, i) vector
#else
#define AT_STEP(vector, i) vector.s##i
#endif

typedef JOIN(scalar, STEP) steps;
typedef JOIN(scalar, BLOCK_COLUMNS) strip;

INLINE scalar element_of_a(PARAMETERS, int3 at, int i, int depth) {
#if A_ALONG_DEPTH && A_WIDTH > 1
  return 0; /* row_of_a reads those whole */
#elif A_WIDTH > 1
  const scalar4 quad = load_a(ARGUMENTS, at.x, depth, min(at.y + i / 4 * 4, ROWS - 4));
  return i % 4 == 0 ? quad.x : i % 4 == 1 ? quad.y : i % 4 == 2 ? quad.z : quad.w;
#else
  const int row = min(at.y + i, ROWS - 1);
  return load_a(ARGUMENTS, at.x, A_ALONG_DEPTH ? row : depth, A_ALONG_DEPTH ? depth : row);
#endif
}

INLINE steps row_of_a(PARAMETERS, int3 at, int i, int depth) {
#if A_ALONG_DEPTH && A_WIDTH > 1
  return load_a(ARGUMENTS, at.x, min(at.y + i, ROWS - 1), depth);
#else
#define A(step) element_of_a(ARGUMENTS, at, i, depth + 0x##step)
  return (steps)(EACH_STEP(A));
#endif
}

/* Where B's vectors are whole blocks, the last block is moved back inside it. */
INLINE int first_read(PARAMETERS, int column) {
  return B_ALONG_DEPTH || B_WIDTH == 1 ? column : min(column, COLUMNS - BLOCK_COLUMNS);
}

/* The block's columns at each depth of a step. */
INLINE void read_b(PARAMETERS, int3 at, int depth, strip b[STEP]) {
#if B_ALONG_DEPTH
#define LINE(j) line_##j = load_b(ARGUMENTS, at.x, min(at.z + j, COLUMNS - 1), depth)
  const steps EACH_4(LINE);
#define B(i)                                                                                       \
  b[0x##i] = (strip)(AT_STEP(line_0, i), AT_STEP(line_1, i), AT_STEP(line_2, i), AT_STEP(line_3, i))
#elif B_WIDTH > 1
#define B(i) b[0x##i] = load_b(ARGUMENTS, at.x, depth + 0x##i, first_read(ARGUMENTS, at.z))
#else
#define LONE(i, j) load_b(ARGUMENTS, at.x, depth + i, min(at.z + j, COLUMNS - 1))
#define B(i) b[i] = (strip)(LONE(i, 0), LONE(i, 1), LONE(i, 2), LONE(i, 3))
#endif
  EACH_STEP(B);
}

INLINE strip add_row(strip sum, steps row, const strip b[STEP]) {
#if SCALAR_IS_FLOAT
#define ADD(i) sum = mad((strip)AT_STEP(row, i), b[0x##i], sum)
#else
#define ADD(i) sum += AT_STEP(row, i) * b[0x##i]
#endif
  EACH_STEP(ADD);
  return sum;
}

/* The plane, first row and first column of a block. */
INLINE int3 place_of(PARAMETERS, int block) {
  const int band = DIVIDE(block, COLUMN_BLOCKS), plane = DIVIDE(band, ROW_BLOCKS);
  return (int3)(plane, BLOCK_ROWS * (band - plane * ROW_BLOCKS),
                BLOCK_COLUMNS * (block - band * COLUMN_BLOCKS));
}

/* Ends one element of the work-group's blocks. They are counted along a row of each, then down. */
INLINE void finish(PARAMETERS, local const scalar *shared, int split, int first_block, int number) {
  const int strips = number / BLOCK_COLUMNS, i = DIVIDE(strips, LANES), lane = strips - i * LANES;
  const int3 at = place_of(ARGUMENTS, first_block + lane) + (int3)(0, i, number % BLOCK_COLUMNS);
  if (first_block + lane >= BLOCKS || at.y >= ROWS || at.z >= COLUMNS) return;
  shared += (i * ITEMS + lane) * BLOCK_COLUMNS + at.z -
            first_read(ARGUMENTS, at.z - number % BLOCK_COLUMNS);
  scalar sum = 0;
#pragma unroll 8
  for (int part = 0; part < PARTS; part++) sum += shared[part * LANES * BLOCK_COLUMNS];
  const int2 place = IS_TRANSPOSE ? at.zy : at.yz;
#if SPLIT
  store_partial(ARGUMENTS, split, at.x, place.x, place.y, sum);
#else
  store_result(ARGUMENTS, at.x, place.x, place.y, sum);
#endif
}

#define LOCAL_MEMORY local strip shared[BLOCK_ROWS * ITEMS]
#ifdef IS_PIECE
INLINE void run_piece(PARAMETERS, local strip *shared) {
#else
KERNEL void NAME(PARAMETERS) {
  LOCAL_MEMORY;
#endif
  const int item = get_local_id(0), group = get_group_id(0);
  const int split = SPLIT ? DIVIDE(group, GROUPS) : 0,
            first_block = (group - split * GROUPS) * LANES;
  /* Neighbours read neighbouring memory of B. */
  const int run = B_ALONG_DEPTH ? DIVIDE(item, PARTS) : DIVIDE(item, LANES);
  const int part = B_ALONG_DEPTH ? item - run * PARTS : run;
  const int lane = B_ALONG_DEPTH ? run : item - run * LANES;
  const int3 at = place_of(ARGUMENTS, min(first_block + lane, BLOCKS - 1));
  const int begin = split * SPLIT_DEPTH, end = min(begin + SPLIT_DEPTH, DEPTH);
  strip sums[BLOCK_ROWS], b[STEP];
#define CLEAR(i) sums[i] = 0
#define ADD_ROW(i) sums[i] = add_row(sums[i], row_of_a(ARGUMENTS, at, i, depth), b)
#define SHARE(i) shared[i * ITEMS + part * LANES + lane] = sums[i]
  EACH_ROW(CLEAR);
#pragma unroll UNROLL
  for (int depth = begin + STEP * part; depth < end; depth += STEP * PARTS) {
    read_b(ARGUMENTS, at, depth, b);
    EACH_ROW(ADD_ROW);
  }
  EACH_ROW(SHARE);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int number = item; number < BLOCK_ROWS * BLOCK_COLUMNS * LANES; number += ITEMS)
    finish(ARGUMENTS, (local const scalar *)shared, split, first_block, number);
}

/* The products of attention's tiles on a GPU. A work-item has ITEM_ROWS quads of a tile, and the
 * operands pass through local memory as they lie in global memory, a slab at a time. */
#define SLAB 32
#define DEEP 16
#define ACROSS (TILE / 4)
#define DOWN (TILE / ITEM_ROWS)
#define ITEMS (ACROSS * DOWN)
#define FETCHES(depth) (TILE * (depth) / 4 / ITEMS)

/* Local memory, in quads. The block holds a tile. After it lie two slabs that run along their DEEP
 * depths, or one of SLAB lines. Odd pitches, and the order of the lines, spread readers over the
 * banks. */
#define DEEP_PITCH (DEEP / 4 + 1)
#define BLOCK_PITCH (ACROSS + 1)
#define SLAB_START (TILE * BLOCK_PITCH)
#define SECOND_SLAB_START (SLAB_START + TILE * DEEP_PITCH)
#define SHARED_QUADS (SECOND_SLAB_START + TILE * DEEP_PITCH)
INLINE uint place_of_line(uint line) { return line % 4 * (TILE / 4) + line / 4; }

/* The work-item's number, as if it changed with a loop's counter. Compilers would otherwise work
 * out every address of every product before the loop, and have no registers left. */
INLINE uint item_in(PARAMETERS, int turn) {
  return (get_local_id(0) + (turn & OPAQUE_ZERO)) % ITEMS;
}

/* Where `item` is in a tile. Neighbours form a patch in which rows alternate, as in the tiled
 * product. */
#define OWN_QUAD (item / (ITEMS / 2) * 8 + item / 2 % 8)
#define OWN_DOWN (item / 16 % (DOWN / 2) * 2 + item % 2)
#define OWN_ROW(r) (4 * (OWN_DOWN + (r) / 4 * DOWN) + (r) % 4)

/* Mesa would keep the rows in scratch memory rather than unroll a long loop. */
#define WITH(counter, number, work)                                                                \
  {                                                                                                \
    const int counter = number;                                                                    \
    work;                                                                                          \
  }
#define FOUR_ROWS(first, work)                                                                     \
  WITH(r, first, work)                                                                             \
  WITH(r, first + 1, work) WITH(r, first + 2, work) WITH(r, first + 3, work)
#if ITEM_ROWS == 8
#define EACH_ROW(work) FOUR_ROWS(0, work) FOUR_ROWS(4, work)
#else
#define EACH_ROW(work) FOUR_ROWS(0, work)
#endif
#define EACH_FETCH(depth, work)                                                                    \
  FOUR_ROWS(                                                                                       \
      0, if (r < FETCHES(depth)) { work; })
/* For long formulas, which compilers would interleave at the cost of more registers than some GPUs
 * have. Each row's is then a turn of a loop, which finds it first in every array and moves it last.
 */
#define ROW_BY_ROW for (int r = 0; r == 0 || r < ITEM_ROWS + OPAQUE_ZERO; r++)
#define MOVE_LAST(rows, first)                                                                     \
  EACH_ROW(rows[r] = r + 1 < ITEM_ROWS ? rows[(r + 1) % ITEM_ROWS] : first)

#if RUNS == 2
#define EACH_RUN(work) WITH(run, 0, work) WITH(run, 1, work)
#else
#define EACH_RUN(work) WITH(run, 0, work)
#endif

/* Lines with lines; the block times a slab; the block's transpose times a slab. */
enum { DOTS, ROWS, COLUMNS };

/* Adds four depths. */
INLINE void add_quad(const int form, float4 sums[ITEM_ROWS], local const float4 *a,
                     local const float4 *b) {
  const int pitch = form == DOTS ? TILE / 4 * DEEP_PITCH : ACROSS;
  const float4 b0 = b[0], b1 = b[pitch], b2 = b[2 * pitch], b3 = b[3 * pitch];
#define TAKE(i, lane) (form == DOTS ? (float4)(b0.lane, b1.lane, b2.lane, b3.lane) : b##i)
  const float4 d0 = TAKE(0, x), d1 = TAKE(1, y), d2 = TAKE(2, z), d3 = TAKE(3, w);
#pragma unroll
  for (int quad = 0; quad < ITEM_ROWS / 4; quad++) {
    float4 *own = sums + 4 * quad;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      if (form == COLUMNS) {
        const float4 rows = a[i * TILE / 4 * BLOCK_PITCH + quad * DOWN];
        const float4 columns = i == 0 ? d0 : i == 1 ? d1 : i == 2 ? d2 : d3;
        own[0] = mad(rows.xxxx, columns, own[0]);
        own[1] = mad(rows.yyyy, columns, own[1]);
        own[2] = mad(rows.zzzz, columns, own[2]);
        own[3] = mad(rows.wwww, columns, own[3]);
      } else {
        const float4 row =
            a[(i * TILE / 4 + quad * DOWN) * (form == DOTS ? DEEP_PITCH : BLOCK_PITCH)];
        own[i] = mad(row.wwww, d3, mad(row.zzzz, d2, mad(row.yyyy, d1, mad(row.xxxx, d0, own[i]))));
      }
    }
  }
}

/* `a` is where this work-item starts in the first operand. */
INLINE void add_slab(uint item, const int form, float4 sums[ITEM_ROWS], local const float4 *shared,
                     uint a, int depth) {
  const uint a_step = form == COLUMNS ? BLOCK_PITCH : 1, b_step = form == DOTS ? 1 : 4 * ACROSS;
  uint b = SLAB_START + OWN_QUAD * (form == DOTS ? DEEP_PITCH : 1);
  depth = min(depth, form == DOTS ? DEEP : SLAB);
  do {
    add_quad(form, sums, shared + a, shared + b);
    a += a_step;
    b += b_step;
  } while ((depth -= 4) > 0);
}

/* The dot products of two operands' lines, from `first.x` and `first.y`. */
INLINE void multiply_lines(PARAMETERS, uint item, float4 sums[ITEM_ROWS], local float4 *shared,
                           const int a, const int b, int batch, int2 first, int depth) {
  const uint quad = item % (DEEP / 4), line = item / (DEEP / 4);
  const uint lines = TILE / FETCHES(DEEP), start = place_of_line(line) * DEEP_PITCH + quad;
  EACH_ROW(sums[r] = 0)
  int done = 0;
  do {
    float4 of_a[4], of_b[4];
    EACH_FETCH(DEEP,
               of_a[r] = operand(ARGUMENTS, a, batch, first.x + line + r * lines, done + 4 * quad);
               of_b[r] = operand(ARGUMENTS, b, batch, first.y + line + r * lines, done + 4 * quad))
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_FETCH(DEEP, shared[SECOND_SLAB_START + start + r * lines / 4 * DEEP_PITCH] = of_a[r];
               shared[SLAB_START + start + r * lines / 4 * DEEP_PITCH] = of_b[r])
    barrier(CLK_LOCAL_MEM_FENCE);
    add_slab(item, DOTS, sums, shared, SECOND_SLAB_START + OWN_DOWN * DEEP_PITCH, depth - done);
  } while ((done += DEEP) < depth);
}

/* A quad of the block. To change it, a barrier must follow the last product with the block. */
#define OWN_IN_BLOCK(r) shared[(OWN_DOWN + r / 4 * DOWN + r % 4 * ACROSS) * BLOCK_PITCH + OWN_QUAD]

/* Adds the block, or its transpose, times an operand's tile at line `first.x` and column `first.y`.
 */
INLINE void multiply_block(PARAMETERS, uint item, const int form, float4 sums[ITEM_ROWS],
                           local float4 *shared, const int which, int batch, int2 first,
                           int line_count) {
  const int depth = min(TILE, line_count - first.x), column = first.y + item % ACROSS * 4;
  /* Sums that outer loops carry too would take twice the registers under Intel's compiler. */
  float4 own[ITEM_ROWS];
  EACH_ROW(own[r] = SUMS_APART ? (float4)0 : sums[r])
  int done = 0;
  do {
    float4 next[4];
    EACH_FETCH(SLAB, next[r] = operand(ARGUMENTS, which, batch,
                                       first.x + done + item / ACROSS + r * DOWN, column))
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_FETCH(SLAB, shared[SLAB_START + item + r * ITEMS] = next[r])
    barrier(CLK_LOCAL_MEM_FENCE);
    add_slab(item, form, own, shared,
             form == ROWS ? OWN_DOWN * BLOCK_PITCH + done / 4 : done / 4 * BLOCK_PITCH + OWN_DOWN,
             depth - done);
  } while ((done += SLAB) < depth);
  EACH_ROW(sums[r] = SUMS_APART ? sums[r] + own[r] : own[r])
}

/* Of this work-item's share of the signs that attention_spoilt_gpu.cl has left. */
INLINE bool has_spoilt(PARAMETERS, int batch) {
  int found = 0;
#if HAS_MASK
  for (int sign = get_local_id(0); sign < SIGNS; sign += ITEMS)
    found |= *SPOILT_AT(batch * SIGNS + sign);
#endif
  return found;
}

/* Whether any work-item says so. Each vote has a higher number, and the ballot starts at zero. */
INLINE bool anyone(local int *ballot, int *number, bool says) {
  ++*number;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (says) *ballot = *number;
  barrier(CLK_LOCAL_MEM_FENCE);
  return *ballot == *number;
}

/* Moves `turn` on to the next tile that adds anything, or to the end. The group votes first on one
 * row of each work-item, so a tile that is not hidden costs little. */
#define NEXT_TURN(turns, needs_all, row_counts)                                                    \
  {                                                                                                \
    int step = 2 * ++turn;                                                                         \
    for (bool says = !HAS_MASK; !says; step++) {                                                   \
      const uint item = item_in(ARGUMENTS, step);                                                  \
      const int next = tile_of_turn(diagonal, turn = step / 2, turns);                             \
      says = (turn == turns) | (needs_all);                                                        \
      int r = step % 2;                                                                            \
      do says |= row_counts;                                                                       \
      while (++r < step % 2 * ITEM_ROWS);                                                          \
      says = anyone(&ballot, &votes, says);                                                        \
    }                                                                                              \
  }

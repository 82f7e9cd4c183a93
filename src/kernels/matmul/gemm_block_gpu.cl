/* The tiled product's plain inner block, of multiply-adds: see gemm_gpu.cl. */

#define ROW_QUADS (ITEM_ROWS / 4)

typedef scalar4 slab_vector;

INLINE scalar element_of(slab_vector vector, int i) { return PART(vector, i); }

/* A slab is stored depth by depth. Each four depths start SKEW quads later than the last four,
 * which spreads a transposing write over the banks. */
#define SLAB_QUAD(extent, depth) ((depth) * ((extent) / 4) + (depth) / 4 * SKEW)
#define A_QUADS SLAB_QUAD(TILE_ROWS, TILE_DEPTH)
#define B_QUADS SLAB_QUAD(TILE_COLUMNS, TILE_DEPTH)

/* The element of a slab that takes a work-item's first fetch. */
INLINE uint stash_start(SLAB_SHAPE) {
  return 4 * SLAB_QUAD(extent, (uint)fetched_depth(SLAB)) + fetched_line(SLAB, 0);
}

INLINE void stash(local scalar4 *buffers, uint at, SLAB_SHAPE, bool is_b, int fetch,
                  scalar4 value) {
  local scalar *place = PLACE(scalar, at);
  place += is_even(SLAB) ? fetch * (int)lines_at_once(SLAB) * line_span(SLAB)
                         : fetched_line(SLAB, fetch) - fetched_line(SLAB, 0);
  if (width == 1) {
    *place = value.x;
  } else if (along_depth) {
    place[0] = value.x;
    place[extent] = value.y;
    place[2 * extent] = value.z;
    place[3 * extent] = value.w;
  } else {
    *(local scalar4 *)place = value;
  }
}

#if SCALAR_IS_FLOAT
#define MULTIPLY_ADD(a, b, sum) mad((scalar4)(a), b, sum)
#else
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#endif

/* Two forms follow. first_read gives the quad of a slab of A from which a work-item reads.
 * accumulate adds the products of DEPTH_STEP depths, given those quads of the first. */
#if SUBGROUP
/* The work-items of a subgroup have the same rows. Each reads one quad of them, at one of several
 * depths, and takes the rest from the others' registers, which costs Intel's GPUs nothing. */
#define DEPTH_STEP (SUBGROUP / ROW_QUADS)
#define SUBGROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(SUBGROUP)))

INLINE int2 item_corner(void) {
  const uint runs_across = ITEMS_ACROSS / SUBGROUP, run = get_sub_group_id();
  return (int2)(run % runs_across * SUBGROUP + get_sub_group_local_id(), run / runs_across);
}

INLINE uint first_read(int2 corner) {
  const uint lane = get_sub_group_local_id();
  return SLAB_QUAD(TILE_ROWS, lane / ROW_QUADS) + lane % ROW_QUADS * ITEMS_DOWN + corner.y;
}

INLINE void accumulate(scalar4 sums[COLUMN_QUADS][ITEM_ROWS], local const scalar4 *a,
                       local const scalar4 *b) {
  const scalar4 own = *a;
#pragma unroll
  for (int depth = 0; depth < DEPTH_STEP; depth++) {
#pragma unroll
    for (int j = 0; j < COLUMN_QUADS; j++) {
      const scalar4 columns = b[SLAB_QUAD(TILE_COLUMNS, depth) + j * ITEMS_ACROSS];
#pragma unroll
      for (int i = 0; i < ITEM_ROWS; i++) {
        const scalar row = intel_sub_group_shuffle(PART(own, i % 4), depth * ROW_QUADS + i / 4);
        sums[j][i] = MULTIPLY_ADD(row, columns, sums[j][i]);
      }
    }
  }
}
#else
#define DEPTH_STEP 1
#define SUBGROUP_ATTRIBUTE

/* Neighbours form a patch, so they read few distinct quads; NVIDIA serves such reads twice as fast
 * when rows alternate (INTERLEAVE 2). */
INLINE int2 item_corner(void) {
  const uint across = ITEMS_ACROSS % 8 == 0 ? 8 : ITEMS_ACROSS & -ITEMS_ACROSS;
  const uint item = get_local_id(0), run = item / (INTERLEAVE * across);
  const uint runs_down = ITEMS_DOWN / INTERLEAVE;
  return (int2)(run / runs_down * across + item / INTERLEAVE % across,
                run % runs_down * INTERLEAVE + item % INTERLEAVE);
}

INLINE uint first_read(int2 corner) { return corner.y; }

/* It starts with the quads that were read last, so that one wait serves for them all. */
INLINE void accumulate(scalar4 sums[COLUMN_QUADS][ITEM_ROWS], local const scalar4 *a,
                       local const scalar4 *b) {
  scalar4 rows[ROW_QUADS], columns[COLUMN_QUADS];
#pragma unroll
  for (int i = 0; i < ROW_QUADS; i++) rows[i] = a[i * ITEMS_DOWN];
#pragma unroll
  for (int j = 0; j < COLUMN_QUADS; j++) columns[j] = b[j * ITEMS_ACROSS];
#pragma unroll
  for (int i = ITEM_ROWS - 1; i >= 0; i--) {
    const scalar row = PART(rows[i / 4], i % 4);
#pragma unroll
    for (int j = COLUMN_QUADS - 1; j >= 0; j--)
      sums[j][i] = MULTIPLY_ADD(row, columns[j], sums[j][i]);
  }
}
#endif

INLINE uint4 first_places(int2 corner) {
  return (uint4)(stash_start(A_SLAB), 4 * A_QUADS + stash_start(B_SLAB), 4 * first_read(corner),
                 4 * (A_QUADS + corner.x)) *
         (uint)sizeof(scalar);
}

/* Intel's compiler would not unroll a loop of these. */
#define STEP(i)                                                                                    \
  if ((i) < UNROLLED_DEPTH && (i) % DEPTH_STEP == 0)                                               \
    accumulate(sums, a + SLAB_QUAD(TILE_ROWS, first) + SLAB_QUAD(TILE_ROWS, i),                    \
               b + SLAB_QUAD(TILE_COLUMNS, first) + SLAB_QUAD(TILE_COLUMNS, i));

/* A bound that the compiler cannot see keeps this loop, where Mesa would ignore a pragma (or, on a
 * `do`, refuse the program). LLVM's AMD back end needs twice the registers if this loop or the one
 * around it tests its condition first. */
INLINE void accumulate_slab(PARAMETERS, scalar4 sums[COLUMN_QUADS][ITEM_ROWS],
                            local const scalar4 *buffers, uint2 at) {
  local const scalar4 *a = PLACE(scalar4, at.x), *b = PLACE(scalar4, at.y);
  uint first = 0;
  do {
    EIGHT(STEP, 0) EIGHT(STEP, 8) EIGHT(STEP, 16) EIGHT(STEP, 24)
  } while ((first += UNROLLED_DEPTH) <
           TILE_DEPTH + (UNROLLED_DEPTH < TILE_DEPTH ? OPAQUE_ZERO : 0));
}

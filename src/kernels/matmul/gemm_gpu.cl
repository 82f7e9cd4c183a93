/* The tiled matrix product that matmul and convolution share on GPUs. A work-group computes one
 * tile of the result, and each work-item keeps a block of it in registers. Slabs of both operands,
 * TILE_DEPTH deep, pass through two local buffers: the next is fetched while this one is used.
 * This file fetches them. An inner block follows it, then an end; gemm_kernel_gpu.cl joins them.
 *
 * The family's source comes first, and says where elements are:
 *   problem, find_problem      one product of the batch: its depth, plane and first_column
 *   cursor, a_line, a_step     what a row of A, and a depth, contribute to an element's address
 *   a_site                     load_a's coordinates at a line and a step, then 0 if it is padding
 *   may_read_padding           only if PADDED: false for a line of A that surely has none
 *   b_line, b_step, b_site     the same for the columns of B, which has no padding
 *   result_row                 the row of the plane that a row of the product goes to, or -1
 * The inner block is gemm_block_gpu.cl or gemm_matrix_block_gpu.cl, and defines:
 *   slab_vector, element_of    what load_a_end and load_b_end give, and one element of that
 *   A_QUADS, B_QUADS           the size of a slab
 *   item_corner                a work-item's first quad of columns (x) and run of rows (y)
 *   first_places               the bytes at which it writes A and B, and reads them
 *   stash, accumulate_slab     write one fetch; add the products of a slab to the sums
 * No structure is copied whole: Mesa 25.0 can leave one in scratch memory, and mix up its fields.
 */

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define ITEMS (ITEMS_DOWN * ITEMS_ACROSS)
#define COLUMN_QUADS (ITEM_COLUMNS / 4)

/* How the work-items share the fetching of a slab. Each takes one depth, so that the depth's part
 * of an address is worked out once a slab, and several lines, whose parts never change. A slab's
 * vectors, like its memory, run along the depth or along the lines. */
#define SLAB_SHAPE const int extent, const int width, const bool along_depth
#define SLAB extent, width, along_depth
#define A_SLAB TILE_ROWS, A_WIDTH, A_ALONG_DEPTH
#define B_SLAB TILE_COLUMNS, B_WIDTH, B_ALONG_DEPTH
#define FETCHES(extent, width) (((extent)*TILE_DEPTH / (width) + ITEMS - 1) / ITEMS)
#define A_FETCHES FETCHES(TILE_ROWS, A_WIDTH)
#define B_FETCHES FETCHES(TILE_COLUMNS, B_WIDTH)

INLINE int depth_span(SLAB_SHAPE) { return along_depth ? width : 1; }
INLINE int line_span(SLAB_SHAPE) { return along_depth ? 1 : width; }

INLINE int fetched_depth(SLAB_SHAPE) {
  const uint item = get_local_id(0);
  return along_depth ? item % (TILE_DEPTH / width) * width : item / (ITEMS / TILE_DEPTH);
}

INLINE uint lines_at_once(SLAB_SHAPE) { return ITEMS / (TILE_DEPTH / depth_span(SLAB)); }
INLINE bool is_even(SLAB_SHAPE) { return extent / line_span(SLAB) % lines_at_once(SLAB) == 0; }

/* Spare work-items repeat a line. A branch would let the compiler move the fetch to its use. */
INLINE int fetched_line(SLAB_SHAPE, int fetch) {
  const uint item = get_local_id(0), lines = lines_at_once(SLAB);
  const uint line = (along_depth ? item / (ITEMS / lines) : item % lines) + fetch * lines;
  return (is_even(SLAB) ? line : line % (extent / line_span(SLAB))) * line_span(SLAB);
}

typedef struct {
  cursor a_lines[A_FETCHES], b_lines[B_FETCHES];
  load_a_reads a[A_FETCHES];
  load_b_reads b[B_FETCHES];
  int a_counts[A_FETCHES], b_counts;
} fetcher;

/* Lines past the edge read the last one: their products are never stored. */
INLINE int line_within(SLAB_SHAPE, int fetch, int first, int count) {
  return min(first + fetched_line(SLAB, fetch), count - line_span(SLAB));
}

/* The first call, which `aims`, finds the lines of the tile that starts at column and row `tile`.
 */
INLINE void fetch_slabs(PARAMETERS, const problem *p, fetcher *next, int depth, bool aims,
                        int2 tile) {
  const int a_depth = depth + fetched_depth(A_SLAB), b_depth = depth + fetched_depth(B_SLAB);
  const cursor a = a_step(ARGUMENTS, p, min(a_depth, max(p->depth - depth_span(A_SLAB), 0)));
  const cursor b = b_step(ARGUMENTS, p, min(b_depth, max(p->depth - depth_span(B_SLAB), 0)));
#pragma unroll
  for (int i = 0; i < A_FETCHES; i++) {
    if (aims) next->a_lines[i] = a_line(ARGUMENTS, p, line_within(A_SLAB, i, tile.y, ROWS));
    const int4 site = a_site(ARGUMENTS, p, next->a_lines[i], a);
    load_a_begin(ARGUMENTS, site.x, site.y, site.z, &next->a[i]);
    next->a_counts[i] = (!RAGGED || a_depth < p->depth) && site.w;
  }
#pragma unroll
  for (int i = 0; i < B_FETCHES; i++) {
    if (aims) next->b_lines[i] = b_line(ARGUMENTS, p, line_within(B_SLAB, i, tile.x, COLUMNS));
    const int3 site = b_site(ARGUMENTS, p, next->b_lines[i], b);
    load_b_begin(ARGUMENTS, site.x, site.y, site.z, &next->b[i]);
  }
  next->b_counts = !RAGGED || b_depth < p->depth;
}

#define PART(quad, i) ((i) == 0 ? (quad).x : (i) == 1 ? (quad).y : (i) == 2 ? (quad).z : (quad).w)
#define EIGHT(X, i) X(i) X(i + 1) X(i + 2) X(i + 3) X(i + 4) X(i + 5) X(i + 6) X(i + 7)
#define PLACE(type, offset) ((local type *)((local char *)buffers + (offset)))

/* Row `i` of the block that starts at `first_row`. Its rows come in runs of neighbours. */
INLINE int block_row(int first_row, int i) {
  return first_row + i / ROW_RUN * ROW_RUN * ITEMS_DOWN + i % ROW_RUN;
}

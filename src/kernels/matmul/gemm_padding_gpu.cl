/* Keeps a convolution's padding out of a tiled product's sums: see gemm_gpu.cl. */

#if PADDED
/* Where a slab's vector that holds an element starts, in lines and depths, and its lane. */
INLINE int3 vector_of(SLAB_SHAPE, int line, int depth) {
  const int2 lane = (int2)(line & (line_span(SLAB) - 1), depth & (depth_span(SLAB) - 1));
  return (int3)(line - lane.x, depth - lane.y, lane.x + lane.y);
}

INLINE scalar element_of_b(PARAMETERS, const problem *p, int column, int depth) {
  const int3 at = vector_of(B_SLAB, min(column, COLUMNS - 1), depth);
  const int3 site = b_site(ARGUMENTS, p, b_line(ARGUMENTS, p, at.x), b_step(ARGUMENTS, p, at.y));
  load_b_reads reads;
  load_b_begin(ARGUMENTS, site.x, site.y, site.z, &reads);
  return element_of(load_b_end(ARGUMENTS, &reads), at.z);
}

/* Sums an element again, without the padding. A true NaN ends that at once. */
INLINE scalar sum_around_padding(PARAMETERS, const problem *p, int row, int column, int2 depths) {
  const cursor line = a_line(ARGUMENTS, p, vector_of(A_SLAB, row, 0).x);
  scalar sum = may_read_padding(ARGUMENTS, p, line) ? 0 : NAN;
  for (int depth = depths.x; depth < depths.y && !isnan(sum); depth++) {
    const int3 at = vector_of(A_SLAB, row, depth);
    const int4 site = a_site(ARGUMENTS, p, line, a_step(ARGUMENTS, p, at.y));
    load_a_reads reads;
    load_a_begin(ARGUMENTS, site.x, site.y, site.z, &reads);
    const scalar factor = element_of_b(ARGUMENTS, p, column, depth);
    const slab_vector vector = load_a_end(ARGUMENTS, &reads);
    if (site.w) sum = mad(element_of(vector, at.z), factor, sum);
  }
  return sum;
}

/* The slabs hold padding as zeros, which make a false NaN of an infinity or a NaN in B. */
INLINE void mend_block(PARAMETERS, const problem *p, int first_row, int first_column, int2 depths,
                       scalar4 sums[COLUMN_QUADS][ITEM_ROWS]) {
  scalar4 all = 0;
#pragma unroll
  for (int i = 0; i < COLUMN_QUADS * ITEM_ROWS; i++) all += sums[i / ITEM_ROWS][i % ITEM_ROWS];
  if (!isnan(all.x + all.y + all.z + all.w)) return;
  /* The counter selects a sum, for it must index none. Compilers keep the sums twice if a turn can
   * pass over their update (Intel's), or if the loop tests its condition first (LLVM's for AMD). */
  int n = 0;
  do {
    const int i = n / 4 % ITEM_ROWS, row = block_row(first_row, i);
    const int column = first_column + n / (4 * ITEM_ROWS) * 4 * ITEMS_ACROSS + n % 4;
    scalar4 quad = 0;
#pragma unroll
    for (int k = 0; k < COLUMN_QUADS * ITEM_ROWS; k++)
      quad = k == n / 4 ? sums[k / ITEM_ROWS][k % ITEM_ROWS] : quad;
    if (isnan(PART(quad, n % 4)) && row < ROWS && column < COLUMNS) {
      const scalar sum = sum_around_padding(ARGUMENTS, p, row, column, depths);
      quad = (scalar4)(0, 1, 2, 3) == (scalar)(n % 4) ? (scalar4)sum : quad;
    }
#pragma unroll
    for (int k = 0; k < COLUMN_QUADS * ITEM_ROWS; k++)
      sums[k / ITEM_ROWS][k % ITEM_ROWS] = k == n / 4 ? quad : sums[k / ITEM_ROWS][k % ITEM_ROWS];
  } while (++n < ITEM_ROWS * ITEM_COLUMNS + OPAQUE_ZERO);
}
#endif

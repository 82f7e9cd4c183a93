/* The tiled product's kernel, after the parts that gemm_gpu.cl lists. */

#define SLABS_QUADS (2 * (A_QUADS + B_QUADS))
#ifdef TOTAL_FIELDS
#define FOUND_QUADS (TOTAL_FIELDS * ITEMS * COLUMN_QUADS)
#else
#define FOUND_QUADS 0
#endif

/* Padding is zero after an operand's prologue, so it is masked only here. */
INLINE void stash_slabs(PARAMETERS, local scalar4 *buffers, uint2 at, const fetcher *next) {
#pragma unroll
  for (int i = 0; i < A_FETCHES; i++) {
    const slab_vector value = load_a_end(ARGUMENTS, &next->a[i]);
    stash(buffers, at.x, A_SLAB, false, i, next->a_counts[i] ? value : (slab_vector)0);
  }
#pragma unroll
  for (int i = 0; i < B_FETCHES; i++) {
    const slab_vector value = load_b_end(ARGUMENTS, &next->b[i]);
    stash(buffers, at.y, B_SLAB, true, i, next->b_counts ? value : (slab_vector)0);
  }
}

KERNEL SUBGROUP_ATTRIBUTE void NAME(PARAMETERS) {
  local scalar4 buffers[SLABS_QUADS > FOUND_QUADS ? SLABS_QUADS : FOUND_QUADS];
  const int group = OPAQUE_ZERO + get_group_id(0);
#if ROWS_FIRST
  const int band = DIVIDE(group, ROW_TILES), layer = DIVIDE(band, COLUMN_TILES);
  const int2 tile =
      (int2)((band - layer * COLUMN_TILES) * TILE_COLUMNS, (group - band * ROW_TILES) * TILE_ROWS);
#else
  const int band = DIVIDE(group, COLUMN_TILES), layer = DIVIDE(band, ROW_TILES);
  const int2 tile =
      (int2)((group - band * COLUMN_TILES) * TILE_COLUMNS, (band - layer * ROW_TILES) * TILE_ROWS);
#endif
  const int split = SPLIT ? DIVIDE(layer, BATCH) : 0;
  problem own, *const p = &own;
  find_problem(ARGUMENTS, p, layer - split * BATCH);
  const int begin = split * SPLIT_DEPTH, end = begin + min(SPLIT_DEPTH, p->depth - begin);
  const int2 corner = item_corner();

  scalar4 sums[COLUMN_QUADS][ITEM_ROWS];
#pragma unroll
  for (int i = 0; i < COLUMN_QUADS * ITEM_ROWS; i++) sums[i / ITEM_ROWS][i % ITEM_ROWS] = 0;

  /* A fetch is stashed a whole turn of the loop later. Within one turn, compilers would save
   * registers by moving it next to its use, and then wait for memory. */
  fetcher next;
  fetch_slabs(ARGUMENTS, p, &next, begin, true, tile);
  /* Offsets that step between the buffers leave every access a constant further on; under Mesa,
   * pointers would take 64 bits. */
  uint4 at = first_places(corner);
  stash_slabs(ARGUMENTS, buffers, at.s01, &next);
  if (begin + TILE_DEPTH < end) fetch_slabs(ARGUMENTS, p, &next, begin + TILE_DEPTH, false, tile);
  barrier(CLK_LOCAL_MEM_FENCE);

  int flip = SLABS_QUADS * sizeof(scalar4) / 2, depth = begin + TILE_DEPTH;
  if (begin < end) {
    do {
      accumulate_slab(ARGUMENTS, sums, buffers, at.s23);
      at += flip;
      flip = -flip;
      stash_slabs(ARGUMENTS, buffers, at.s01, &next);
      if ((depth += TILE_DEPTH) < end) fetch_slabs(ARGUMENTS, p, &next, depth, false, tile);
      barrier(CLK_LOCAL_MEM_FENCE);
    } while (depth < end + TILE_DEPTH);
  }
  const int2 first = tile + (int2)(4, ROW_RUN) * corner;
#if PADDED
  mend_block(ARGUMENTS, p, first.y, first.x, (int2)(begin, end), sums);
#endif
#ifdef TOTAL_FIELDS
  emit_block_and_totals(ARGUMENTS, p, tile, corner, sums, buffers);
#else
  emit_block(ARGUMENTS, p, split, first.y, first.x, sums);
#endif
}

/* The tiled product's inner block for matrix units: see gemm_gpu.cl, and driver/ptx.cl for the
 * instructions. Slabs keep their 16-bit floats, and the direction that they have in memory.
 *
 * A warp is 8 work-items down and 4 across. It takes its rows 8 at a time, and its columns 16 at a
 * time, in turn with the other warps. A product gives a lane only two neighbouring columns, so B is
 * stored with the first pair of each quad in its first half, and the other pair in its second. */

#define SUBGROUP_ATTRIBUTE
#define WARPS_ACROSS (ITEMS_ACROSS / 4)
#define A_QUADS (TILE_ROWS * TILE_DEPTH / 8)
#define B_QUADS (TILE_COLUMNS * TILE_DEPTH / 8)
#if IS_BFLOAT16
#define FORMAT bfloat16
#else
#define FORMAT float16
#endif

typedef uint4 slab_vector;

INLINE scalar element_of(slab_vector vector, int i) {
  const float2 pair = JOIN(cw_ptx_decode_, FORMAT)(PART(vector, i / 2));
  return i % 2 ? pair.y : pair.x;
}

/* Each row of a slab has its runs of 16 bytes in another order, so that neither a matrix's eight
 * rows nor neighbours' fetches share a bank. */
INLINE uint slab_byte(SLAB_SHAPE, uint line, uint depth) {
  const uint row = along_depth ? line : depth, length = along_depth ? TILE_DEPTH : extent;
  const uint order = (row & 1) << 2 | (row & 2) | (row & 4) >> 2;
  return 2 * (row * length + ((along_depth ? depth : line) ^ 8 * order % length));
}

/* The byte for the sums of two lines and of two depths that share no bits, given the byte for each.
 * Most of a constant `by` costs no instruction. */
INLINE uint moved(uint at, uint by) { return (at ^ (by & 0x70)) + (by & ~0x70U); }

INLINE uint stored_line(SLAB_SHAPE, bool is_b, uint line) {
  return is_b ? line / 2 % 2 * (extent / 2) + line / 4 * 2 + line % 2 : line;
}

INLINE uint stash_start(SLAB_SHAPE, bool is_b) {
  return slab_byte(SLAB, stored_line(SLAB, is_b, fetched_line(SLAB, 0)), fetched_depth(SLAB));
}

INLINE void stash(local scalar4 *buffers, uint at, SLAB_SHAPE, bool is_b, int fetch, uint4 value) {
  const uint line = fetch * lines_at_once(SLAB) * line_span(SLAB);
  const uint first = moved(at, slab_byte(SLAB, stored_line(SLAB, is_b, line), 0));
  const uint second = moved(at, slab_byte(SLAB, stored_line(SLAB, is_b, line + 2), 0));
  const bool is_parted = is_b && !along_depth;
  if (width == 1) {
    *PLACE(ushort, first) = value.x;
  } else if (is_parted && width == 4) {
    *PLACE(uint, first) = value.x;
    *PLACE(uint, second) = value.y;
  } else if (is_parted) {
    *PLACE(uint2, first) = value.xz;
    *PLACE(uint2, second) = value.yw;
  } else if (width == 4) {
    *PLACE(uint2, first) = value.xy;
  } else {
    *PLACE(uint4, first) = value;
  }
}

INLINE int2 item_corner(void) {
  const uint warp = get_local_id(0) / 32, lane = get_local_id(0) % 32;
  return (int2)(warp % WARPS_ACROSS * 4 + lane % 4, warp / WARPS_ACROSS * 8 + lane / 4);
}

INLINE uint4 first_places(int2 corner) {
  return (uint4)(stash_start(A_SLAB, false), 16 * A_QUADS + stash_start(B_SLAB, true), 0,
                 16 * A_QUADS);
}

/* The byte of a lane's row of the matrix that starts at a line and a depth. */
INLINE uint matrix_row(SLAB_SHAPE, uint lane, uint line, uint depth) {
  return slab_byte(SLAB, line + (along_depth ? lane % 8 : 0), depth + (along_depth ? 0 : lane % 8));
}

/* A lane's row of the warp's first four matrices of A, and of B. */
INLINE uint row_of_a(uint lane) {
  const uint line = get_local_id(0) / 32 / WARPS_ACROSS * 8 + lane / 8 % 2 * ITEMS_DOWN;
  return matrix_row(A_SLAB, lane, line, lane / 16 * 8);
}

INLINE uint row_of_b(uint lane) {
  const uint line = get_local_id(0) / 32 % WARPS_ACROSS * 8 + lane / 16 * (TILE_COLUMNS / 2);
  return matrix_row(B_SLAB, lane, line, lane / 8 % 2 * 8);
}

INLINE void accumulate_slab(PARAMETERS, scalar4 sums[COLUMN_QUADS][ITEM_ROWS],
                            local const scalar4 *buffers, uint2 at) {
#pragma unroll
  for (int depth = 0; depth < TILE_DEPTH; depth += 16) {
    cw_matrix a[ITEM_ROWS / 2][4], b[COLUMN_QUADS][4];
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i += 2) {
      const uint by = slab_byte(A_SLAB, i * ITEMS_DOWN, depth);
      CW_LOAD_MATRICES(a[i / 2], lane, PLACE(ushort, moved(at.x + row_of_a(lane), by)),
                       !A_ALONG_DEPTH);
    }
#pragma unroll
    for (int j = 0; j < COLUMN_QUADS; j++) {
      const uint by = slab_byte(B_SLAB, j * WARPS_ACROSS * 8, depth);
      CW_LOAD_MATRICES(b[j], lane, PLACE(ushort, moved(at.y + row_of_b(lane), by)), !B_ALONG_DEPTH);
    }
#pragma unroll
    for (int n = 0; n < COLUMN_QUADS * ITEM_ROWS; n += 2) {
      const int i = n % ITEM_ROWS, j = n / ITEM_ROWS;
      const float4 upper = sums[j][i], lower = sums[j][i + 1];
      const float4 left =
          JOIN(cw_ptx_multiply_, FORMAT)((float4)(upper.xy, lower.xy), a[i / 2], b[j]);
      const float4 right =
          JOIN(cw_ptx_multiply_, FORMAT)((float4)(upper.zw, lower.zw), a[i / 2], b[j] + 2);
      sums[j][i] = (float4)(left.xy, right.xy);
      sums[j][i + 1] = (float4)(left.zw, right.zw);
    }
  }
}

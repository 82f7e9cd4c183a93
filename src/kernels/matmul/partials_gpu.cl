/* Partial sums: one copy of the result for each split of a long sum, in scratch memory. */

typedef JOIN(scalar, RESULT_WIDTH) partial;

INLINE void store_partial(PARAMETERS, int split, int plane, int row, int column, partial value) {
  const uint element = (plane * PARTIAL_ROWS + row) * PARTIAL_COLUMNS + column;
  ((global partial *)PARTIALS)[split * PARTIAL_VECTORS + element / RESULT_WIDTH] = value;
}

/* A work-group is `parts` runs of `lanes` work-items, and perhaps some spare ones. This gives each
 * work-item of the first run the total of its lane, added in a fixed order. All must call it. */
INLINE partial add_parts(local partial *shared, partial value, int lanes, int parts) {
  const int item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < lanes)
    for (int part = 1; part < parts; part++) value += shared[item + part * lanes];
  return value;
}

/* The end of a tiled product that also takes the totals of each column of its tile; see totals.h.
 * Each work-item adds up its own rows as it stores them. After one barrier, each takes a column.
 *
 * A work-item's moments are the sums of its elements less their first, and of those squared, and
 * then that first. They need no division, and lose little however far the mean is from zero. */

#define IS_MOMENT(field) (MOMENTS >= 0 && (field) >= MOMENTS && (field) < MOMENTS + 3)
#define TOTAL_QUADS (TOTAL_FIELDS + (MOMENTS >= 0))
/* A column of what the work-items have found, at one field and one place down the tile. */
#define FOUND(field, down) found[((field)*ITEMS_DOWN + (down)) * TILE_COLUMNS]
/* A few at a time. Mesa would unroll a loop with a plain bound, and hold every read at once. */
#define PLACES (ITEMS_DOWN % 4 == 0 ? 4 : 2)
#define FOR_EACH_PLACE(down)                                                                       \
  for (int run = 0; run < ITEMS_DOWN + OPAQUE_ZERO; run += PLACES)                                 \
    for (int i = 0, down = run; i < PLACES; i++, down++)

INLINE void emit_and_add(PARAMETERS, const problem *p, int row, int column, scalar4 quad,
                         bool is_first, scalar4 fields[TOTAL_FIELDS]) {
  scalar4 elements[TOTAL_FIELDS];
  store_result(ARGUMENTS, p->plane, row, p->first_column + column, quad, elements);
#pragma unroll
  for (int field = 0; field < TOTAL_FIELDS; field++)
    if (!IS_MOMENT(field)) fields[field] += elements[field];
#if MOMENTS >= 0
  if (is_first) fields[MOMENTS + 2] = elements[MOMENTS];
  const scalar4 near = elements[MOMENTS] - fields[MOMENTS + 2];
  fields[MOMENTS] += near;
  fields[MOMENTS + 1] = mad(near, near, fields[MOMENTS + 1]);
#endif
}

/* One quad of columns. The two loops have the reasons of emit_block's two forms. */
INLINE void emit_strip(PARAMETERS, const problem *p, int first_row, int column,
                       scalar4 sums[ITEM_ROWS], local scalar4 *found) {
  if (column >= COLUMNS) return;
  scalar4 fields[TOTAL_FIELDS];
#pragma unroll
  for (int field = 0; field < TOTAL_FIELDS; field++) fields[field] = 0;
  if (UNROLLED_STORES && block_row(first_row, ITEM_ROWS - 1) < ROWS) {
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i++)
      emit_and_add(ARGUMENTS, p, block_row(first_row, i), column, sums[i], i == 0, fields);
  } else {
    for (int i = 0; i < ITEM_ROWS + (UNROLLED_STORES ? OPAQUE_ZERO : 0); i++) {
      scalar4 quad = sums[0];
#pragma unroll
      for (int other = 1; other < ITEM_ROWS; other++) quad = i == other ? sums[other] : quad;
      if (block_row(first_row, i) < ROWS)
        emit_and_add(ARGUMENTS, p, block_row(first_row, i), column, quad, i == 0, fields);
    }
  }
#pragma unroll
  for (int field = 0; field < TOTAL_FIELDS; field++)
    found[field * ITEMS_DOWN * (TILE_COLUMNS / 4)] = fields[field];
}

#if MOMENTS >= 0
/* How many of a tile's `rows` the work-items at one place down it have. */
INLINE scalar rows_at(int down, int rows) {
  if (rows == TILE_ROWS) return ITEM_ROWS;
  int count = 0;
#pragma unroll
  for (int i = 0; i < ITEM_ROWS; i += ROW_RUN)
    count += clamp(rows - block_row(ROW_RUN * down, i), 0, ROW_RUN);
  return count;
}

/* In two passes: the mean, less the tile's first element, and the squared deviations from it. */
INLINE scalar2 merge_moments(PARAMETERS, local const scalar *found, int rows) {
#pragma OPENCL FP_CONTRACT ON
  const scalar first = FOUND(MOMENTS + 2, 0);
  scalar sum = 0, squares = 0;
  FOR_EACH_PLACE(down)
  sum += rows_at(down, rows) * (FOUND(MOMENTS + 2, down) - first) + FOUND(MOMENTS, down);
  const scalar mean = cw_divide(sum, (scalar)rows);
  FOR_EACH_PLACE(down) {
    const scalar gap = (FOUND(MOMENTS + 2, down) - first) - mean;
    squares +=
        gap * (rows_at(down, rows) * gap + 2 * FOUND(MOMENTS, down)) + FOUND(MOMENTS + 1, down);
  }
  return (scalar2)(mean, squares);
}
#endif

INLINE void store_total(PARAMETERS, local const scalar *found, int band, int column, int rows) {
  const int at = (band * RESULT_QUADS + column / 4) * 4 * TOTAL_QUADS + column % 4;
#pragma unroll
  for (int field = 0; field < TOTAL_FIELDS; field++) {
    if (IS_MOMENT(field)) continue;
    scalar sum = 0;
    FOR_EACH_PLACE(down) sum += FOUND(field, down);
    *TOTALS_AT(at + 4 * field) = sum;
  }
#if MOMENTS >= 0
  const scalar2 moments = rows == TILE_ROWS ? merge_moments(ARGUMENTS, found, TILE_ROWS)
                                            : merge_moments(ARGUMENTS, found, rows);
  *TOTALS_AT(at + 4 * MOMENTS) = moments.x;
  *TOTALS_AT(at + 4 * MOMENTS + 4) = moments.y;
  *TOTALS_AT(at + 4 * MOMENTS + 8) = FOUND(MOMENTS + 2, 0);
  *(global int *)TOTALS_AT(at + 4 * TOTAL_FIELDS) = rows;
#endif
}

/* A loop of these might stay rolled. A block is at most eight quads across. */
#define STRIP(j)                                                                                   \
  if ((j) < COLUMN_QUADS)                                                                          \
    emit_strip(ARGUMENTS, p, first.y, first.x + (j)*4 * ITEMS_ACROSS, sums[(j) % COLUMN_QUADS],    \
               own + (j)*ITEMS_ACROSS);

/* `found` is the slabs' memory, which the product's last barrier has freed. */
INLINE void emit_block_and_totals(PARAMETERS, const problem *p, int2 tile, int2 corner,
                                  scalar4 sums[COLUMN_QUADS][ITEM_ROWS], local scalar4 *found) {
  const int2 first = tile + (int2)(4, ROW_RUN) * corner;
  local scalar4 *own = found + corner.y * (TILE_COLUMNS / 4) + corner.x;
  EIGHT(STRIP, 0)
  barrier(CLK_LOCAL_MEM_FENCE);
  const int band = p->plane * ROW_TILES + (uint)tile.y / TILE_ROWS;
  for (int i = get_local_id(0); i < min(TILE_COLUMNS, COLUMNS - tile.x); i += ITEMS)
    store_total(ARGUMENTS, (local const scalar *)found + i, band, p->first_column + tile.x + i,
                min(TILE_ROWS, ROWS - tile.y));
}

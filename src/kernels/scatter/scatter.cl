/* An item is one vector of one update. Among the updates to a row, a single one acts for all. So
 * that none has too many, a launch with MAKES_BLOCKS may first combine each BLOCK of updates that
 * all go to one row. */

typedef JOIN(scalar, WIDTH) piece;

INLINE piece update_at(PARAMETERS, int update, int vector) {
  return load_update(ARGUMENTS, (int)load_source(ARGUMENTS, update), vector * WIDTH);
}

#if HAS_BLOCKS
INLINE bool starts_block(PARAMETERS, int update, long row) {
  return (update & (BLOCK - 1)) == 0 && update <= COUNT - BLOCK &&
         load_row(ARGUMENTS, update + BLOCK - 1) == row;
}
#endif

#if MAKES_BLOCKS
INLINE void run_item(PARAMETERS, int item) {
  const int block = DIVIDE(item, VECTORS), vector = item - block * VECTORS, first = block * BLOCK;
  if (!starts_block(ARGUMENTS, first, load_row(ARGUMENTS, first))) return;
  piece older = (piece)IDENTITY, total = older;
  for (int i = 0; i < BLOCK; i++) {
    const piece next = update_at(ARGUMENTS, first + i, vector);
    total = COMBINE(total, next);
    if ((i + 1) % CARRY_STEPS == 0) CARRY(older, total);
  }
  ((global piece *)BLOCKS)[item] = WHOLE(older, total);
}
#else
INLINE void run_item(PARAMETERS, int item) {
  int update = DIVIDE(item, VECTORS);
  const int vector = item - update * VECTORS;
  const long row = load_row(ARGUMENTS, update);
  if (row < 0 || row >= ROWS) return;
  global piece *target = (global piece *)RESULT + row * VECTORS + vector;
#ifdef IS_REPLACE
  if (update + 1 < COUNT && load_row(ARGUMENTS, update + 1) == row) return;
  *target = update_at(ARGUMENTS, update, vector);
#else
  if (update > 0 && load_row(ARGUMENTS, update - 1) == row) return;
  piece older = (piece)IDENTITY, total = *target;
  uint steps = 0;
  do {
    if (++steps % CARRY_STEPS == 0) CARRY(older, total);
#if HAS_BLOCKS
    if (starts_block(ARGUMENTS, update, row)) {
      const piece block = ((global piece *)BLOCKS)[update / BLOCK * VECTORS + vector];
      total = COMBINE(total, block);
      update += BLOCK - 1;
      continue;
    }
#endif
    /* A batch of padded text has thousands of updates for one row. Eight wait for memory at once.
     */
    if (!HAS_BLOCKS && steps % 8 == 0 && update < COUNT - 7 &&
        load_row(ARGUMENTS, update + 7) == row) {
#pragma unroll
      for (int i = 0; i < 8; i++) {
        const piece next = update_at(ARGUMENTS, update + i, vector);
        total = COMBINE(total, next);
      }
      update += 7;
      steps += 7;
      continue;
    }
    const piece next = update_at(ARGUMENTS, update, vector);
    total = COMBINE(total, next);
  } while (++update < COUNT && load_row(ARGUMENTS, update) == row);
  *target = WHOLE(older, total);
#endif
}
#endif

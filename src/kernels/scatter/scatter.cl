/* An item is one vector of one update. Among the updates to a row, a single one acts for all. */

typedef JOIN(scalar, WIDTH) piece;

INLINE void run_item(PARAMETERS, int item) {
  int update = DIVIDE(item, VECTORS);
  const int vector = item - update * VECTORS;
  const long row = load_row(ARGUMENTS, update);
  if (row < 0 || row >= ROWS) return;
  global piece *target = (global piece *)RESULT + row * VECTORS + vector;
#ifdef IS_REPLACE
  if (update + 1 < COUNT && load_row(ARGUMENTS, update + 1) == row) return;
  *target = load_update(ARGUMENTS, (int)load_source(ARGUMENTS, update), vector * WIDTH);
#else
  if (update > 0 && load_row(ARGUMENTS, update - 1) == row) return;
  piece total = *target;
  do {
    const piece next = load_update(ARGUMENTS, (int)load_source(ARGUMENTS, update), vector * WIDTH);
    total = COMBINE(total, next);
  } while (++update < COUNT && load_row(ARGUMENTS, update) == row);
  *target = total;
#endif
}

/* Stores the sorted positions. With RANKS the keys are still unsorted, and each one finds its place
 * by counting those of its row that go before it. */

INLINE void run_item(PARAMETERS, int item) {
  const int row = DIVIDE(item, LENGTH), position = item - row * LENGTH;
#if RANKS
  const global key *keys = (global key *)KEYS + row * LENGTH;
  const key own = keys[position];
  int rank = 0;
  for (int i = 0; i < LENGTH; i++) rank += (keys[i] < own) | ((keys[i] == own) & (i < position));
  store_y(ARGUMENTS, row, rank, (long)position);
#else
  store_y(ARGUMENTS, row, position, (long)POSITIONS[item]);
#endif
}

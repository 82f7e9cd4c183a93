/* Runs a generated body at every position, a stretch of vectors an item. */
INLINE void run_item(PARAMETERS, int item) {
  const index_t first = (index_t)item * STRETCH;
  const index_t end = min(first + STRETCH, VECTORS);
#if WIDTH > 1
#pragma unroll 1
#endif
  for (index_t vector = first; vector < end; vector++) body(ARGUMENTS, vector * WIDTH);
}

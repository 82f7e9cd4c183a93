/* Runs a generated body at every position, a stretch of vectors a work-item. */
KERNEL void NAME(PARAMETERS) {
  const index_t first = (index_t)get_group_id(0) * STRETCH;
  const index_t end = min(first + STRETCH, VECTORS);
  for (index_t vector = first; vector < end; vector++) body(ARGUMENTS, vector * WIDTH);
}

/* Runs a generated body at every position, one vector a work-item. */
KERNEL void NAME(PARAMETERS) {
  const size_t vector = get_global_id(0);
  if (vector < (size_t)VECTORS) body(ARGUMENTS, (index_t)vector * WIDTH);
}

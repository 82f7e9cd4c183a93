/* Adds up the parts of the queries' gradient, in a fixed order. */
INLINE void run_item(PARAMETERS, int item) {
  const int line = DIVIDE(item, VECTORS), vector = item - line * VECTORS;
  const int batch = DIVIDE(line, ROWS), query = line - batch * ROWS;
  JOIN(float, LANES) sum = 0;
  for (long share = (long)batch * SPLITS; share < (batch + 1L) * SPLITS; share++)
    sum += *PARTS_AT((share * PART_ROWS + query) * PART_VECTORS + vector);
  store_query_gradient(ARGUMENTS, batch, query, vector * LANES, sum);
}

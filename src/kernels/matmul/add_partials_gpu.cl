/* Adds up the partial sums of partials_gpu.cl, and stores the result. */

KERNEL void NAME(PARAMETERS) {
  local partial shared[ITEMS];
  const int part = DIVIDE((int)get_local_id(0), LANES);
  const int vector = get_group_id(0) * LANES + get_local_id(0) - part * LANES;
  global const partial *partials = (global const partial *)PARTIALS + vector;
  partial sum = 0;
  if (vector < PARTIAL_VECTORS) {
#pragma unroll 4
    for (int split = part; split < SPLITS; split += PARTS) sum += partials[split * PARTIAL_VECTORS];
  }
  sum = add_parts(shared, sum, LANES, PARTS);
  if (part > 0 || vector >= PARTIAL_VECTORS) return;
  const int element = vector * RESULT_WIDTH, line = DIVIDE(element, PARTIAL_COLUMNS);
  const int plane = DIVIDE(line, PARTIAL_ROWS);
  store_result(ARGUMENTS, plane, line - plane * PARTIAL_ROWS, element - line * PARTIAL_COLUMNS,
               sum);
}

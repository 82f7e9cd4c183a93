/* A work-group sorts the runs of 2^RUN_BITS keys that fill one tile, by a bitonic network. A run is
 * a short row, padded, or a part of a long one. Positions break ties, which makes it stable. */

/* Where a tile's slot lies in the keys, or -1 for padding. */
INLINE int element_at(PARAMETERS, int slot) {
  const int run = get_group_id(0) * (TILE >> RUN_BITS) + (slot >> RUN_BITS);
  const int row = DIVIDE(run, RUNS);
  const int position = (run - row * RUNS) * TILE + (slot & ((1 << RUN_BITS) - 1));
  return row < ROWS && position < LENGTH ? row * LENGTH + position : -1;
}

KERNEL void NAME(PARAMETERS) {
  local key keys[TILE];
  local int positions[TILE];
  const int id = get_local_id(0);
  for (int i = 0; i < TILE; i += GROUP) {
    const int element = element_at(ARGUMENTS, i + id);
    keys[i + id] = element < 0 ? ~(key)0 : ((global key *)KEYS)[element];
    positions[i + id] = element < 0 ? INT_MAX : POSITIONS[element];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  /* Each stage's first step pairs slots as in a mirror, so that every comparison ascends. */
  int stage = 1, gap = 1;
  while (stage < (1 << RUN_BITS)) {
    for (int i = 0; i < TILE / 2; i += GROUP) {
      const int low = 2 * (i + id) - ((i + id) & (gap - 1));
      const int high = low ^ (gap == stage ? 2 * gap - 1 : gap);
      const key a = keys[low], b = keys[high];
      const int at_a = positions[low], at_b = positions[high];
      if (a > b || (a == b && at_a > at_b)) {
        keys[low] = b, positions[low] = at_b;
        keys[high] = a, positions[high] = at_a;
      }
    }
    stage = gap == 1 ? 2 * stage : stage;
    gap = gap == 1 ? stage : gap / 2;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int i = 0; i < TILE; i += GROUP) {
    const int element = element_at(ARGUMENTS, i + id);
    if (element < 0) continue;
    ((global key *)NEW_KEYS)[element] = keys[i + id];
    NEW_POSITIONS[element] = positions[i + id];
  }
}

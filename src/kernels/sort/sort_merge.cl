/* Merges each pair of sorted runs of RUN keys. A first launch, without MOVES, cuts the pair where
 * each tile of the result starts; in the second, a work-group merges one tile in local memory. */

/* How many of the first `taken` merged keys come from the left run, which wins ties. */
#define DEFINE_CUT(name, space)                                                                    \
  INLINE int name(const space key *left, int left_count, int right_count, int taken) {             \
    int low = max(0, taken - right_count), high = min(taken, left_count);                          \
    while (low < high) {                                                                           \
      const int middle = low + (high - low) / 2;                                                   \
      if (left[middle] <= left[left_count + taken - 1 - middle])                                   \
        low = middle + 1;                                                                          \
      else                                                                                         \
        high = middle;                                                                             \
    }                                                                                              \
    return low;                                                                                    \
  }

typedef struct {
  int start, left_count, right_count; /* the right run follows the left */
  int taken;                          /* the merged keys before the tile */
} run_pair;

INLINE run_pair pair_of(PARAMETERS, int tile) {
  const int row = DIVIDE(tile, TILES), position = (tile - row * TILES) * TILE;
  run_pair pair;
  pair.taken = position & (2 * (uint)RUN - 1);
  const int first = position - pair.taken;
  pair.start = row * LENGTH + first;
  pair.left_count = min(RUN, LENGTH - first);
  pair.right_count = min(RUN, LENGTH - first - pair.left_count);
  return pair;
}

#if !MOVES
DEFINE_CUT(cut, global)

INLINE void run_item(PARAMETERS, int tile) {
  const run_pair pair = pair_of(ARGUMENTS, tile);
  CUTS[tile] = cut((global key *)KEYS + pair.start, pair.left_count, pair.right_count, pair.taken);
}
#else
DEFINE_CUT(cut, local)
#define EACH (TILE / GROUP)

KERNEL void NAME(PARAMETERS) {
  local key keys[TILE];
  local ushort sources[TILE];
  const int id = get_local_id(0), tile = get_group_id(0);
  const run_pair pair = pair_of(ARGUMENTS, tile);
  const int remaining = pair.left_count + pair.right_count - pair.taken;
  const int count = min(TILE, remaining);
  const int lefts = (remaining > TILE ? CUTS[tile + 1] : pair.left_count) - CUTS[tile];
  /* Slot i holds element left_origin + i if it is below `lefts`, or else right_origin + i. */
  const int left_origin = pair.start + CUTS[tile];
  const int right_origin = pair.start + pair.left_count + pair.taken - CUTS[tile] - lefts;
  for (int i = id; i < count; i += GROUP)
    keys[i] = ((global key *)KEYS)[(i < lefts ? left_origin : right_origin) + i];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int first = min(id * EACH, count), end = min(first + EACH, count);
  int left = cut(keys, lefts, count - lefts, first), right = lefts + first - left;
  for (int i = first; i < end; i++) {
    const bool takes_left = right >= count || (left < lefts && keys[left] <= keys[right]);
    sources[i] = takes_left ? left++ : right++;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = id; i < count; i += GROUP) {
    const int source = sources[i], target = pair.start + pair.taken + i;
    ((global key *)NEW_KEYS)[target] = keys[source];
    NEW_POSITIONS[target] = POSITIONS[(source < lefts ? left_origin : right_origin) + source];
  }
}
#endif

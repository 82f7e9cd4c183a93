/* The product of compressed rows and a vector on a GPU, or without WEIGHTED, the rows' plain sums.
 *
 * List each row's entries and then its end, as on Merrill and Garland's merge path. A work-group
 * takes a TILE of that list, so all have the same work and read adjacent entries, whatever the
 * rows' lengths. cut_tiles finds the first row of each; sum_tiles stores what the tile has of each
 * row that ends in it, and carries the rest; and add_carries completes the rows that span tiles.
 *
 * Stored indices are never trusted, as in products.cl. */

#define EACH (TILE / GROUP)
#define CHUNK 16
#define IN_FLIGHT 32
/* Padded, so that chunks start in different banks. */
#define SLOT(i) ((uint)(i) + (uint)(i) / CHUNK)
#define START_OF(row) clamp((long)starts[row], 0L, n.entries)

/* Counts the rows that end before each tile. Even for starts in no order, these counts ascend. */
KERNEL cut_tiles(long2 range, ARRAY(long, cuts), ARRAY(const INDEX, starts), sizes n) {
  if (ITEM >= range.y) return;
  OPEN(cuts), OPEN(starts);
  long low = 0, high = n.rows;
  while (low < high) {
    long middle = (low + high) >> 1;
    bool before = START_OF(middle + 1) + middle < ITEM * TILE;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  cuts[ITEM] = low;
}

static inline CW_INLINE T sum_between(local const T *terms, local const T *chunks, int from,
                                      int to) {
  T sum = (T)0;
  if (to - from >= 2 * CHUNK) {
    for (; from % CHUNK; from++) sum += terms[SLOT(from)];
    for (; from + CHUNK <= to; from += CHUNK) sum += chunks[from / CHUNK];
  }
  for (; from < to; from++) sum += terms[SLOT(from)];
  return sum;
}

KERNEL sum_tiles(long2 range, ARRAY(T, result), ARRAY(T, carries), ARRAY(const long, cuts),
                 ARRAY(const INDEX, starts), ARRAY(const INDEX, indices), ARRAY(const T, data),
                 ARRAY(const T, dense), sizes n) {
  local T terms[SLOT(TILE)], chunks[TILE / CHUNK];
  OPEN(result), OPEN(carries), OPEN(cuts), OPEN(starts), OPEN(indices), OPEN(data), OPEN(dense);
  int id = get_local_id(0);
  long tile = (ulong)ITEM / GROUP, first_row = cuts[tile], end_row = cuts[tile + 1];
  long first = clamp(tile * TILE - first_row, 0L, n.entries);
  int count = clamp((tile + 1) * TILE - end_row, first, min(first + TILE, n.entries)) - first;

  /* No load waits for a branch, so all of a work-item's are in flight together. */
  T own[EACH];
  if (count > 0) {
#pragma unroll
    for (int i = 0; i < EACH; i++) own[i] = (data + first)[min(i * GROUP + id, count - 1)];
#if WEIGHTED
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      long index = (indices + first)[min(i * GROUP + id, count - 1)];
      bool is_inside = (ulong)index < (ulong)n.depth;
      T factor = dense[is_inside ? index : 0];
      own[i] = is_inside ? TIMES(own[i], factor) : (T)0;
    }
#endif
#pragma unroll
    for (int i = 0; i < EACH; i++) terms[SLOT(i * GROUP + id)] = own[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < count / CHUNK) {
    T sum = (T)0;
#pragma unroll
    for (int i = 0; i < CHUNK; i++) sum += terms[id * (CHUNK + 1) + i];
    chunks[id] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (long row = first_row + id; row <= end_row && row < n.rows; row += GROUP) {
    int from = clamp((long)starts[row], first, first + count) - first;
    int to = clamp((long)starts[row + 1], first, first + count) - first;
    T sum = sum_between(terms, chunks, from, to);
    if (row < end_row)
      result[row] = sum;
    else
      carries[tile] = sum;
  }
}

/* A work-item takes the first row that ends in a tile. It adds in runs, since rounding errors grow
 * with the length of one. */
KERNEL add_carries(long2 range, ARRAY(T, result), ARRAY(const T, carries), ARRAY(const long, cuts),
                   ARRAY(const INDEX, starts), sizes n) {
  if (ITEM >= range.y) return;
  OPEN(result), OPEN(carries), OPEN(cuts), OPEN(starts);
  long row = cuts[ITEM];
  if (row == cuts[ITEM + 1]) return;
  T sum = (T)0;
  for (long tile = (ulong)(START_OF(row) + row) / TILE; tile < ITEM; tile += 512) {
    T run = (T)0;
    const global T *carry = carries + tile;
    int count = min(ITEM - tile, 512L), done = 0;
    for (; done + IN_FLIGHT <= count; done += IN_FLIGHT) {
      T few = (T)0;
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++) few += carry[done + i];
      run += few;
    }
    for (; done < count; done++) run += carry[done];
    sum += run;
  }
  result[row] += sum;
}

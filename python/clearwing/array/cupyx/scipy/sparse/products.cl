/* The product of compressed rows and a dense matrix, or without WEIGHTED, the rows' plain sums.
 *
 * A task is SPAN adjacent columns of one row of the result. On a GPU (SHARED), 2^shift work-items
 * share a task's entries, so that their loads are adjacent. A row that is far longer than the rest
 * would hold everything up, so sum_blocks first adds its whole blocks of entries in parallel.
 *
 * Stored indices are never trusted: rows are clamped to the entries, and a column outside the
 * matrix adds nothing. */

/* Declares the task's `owner`, a row or a block, its first `column`, its `width` and its `sums`. */
#define BEGIN(task)                                                                                \
  OPEN(result), OPEN(starts), OPEN(indices), OPEN(data), OPEN(dense);                              \
  long owner = n.panels == 1 ? (task) : cw_divide(task, n.panels);                                 \
  long column = ((task)-owner * n.panels) * SPAN;                                                  \
  int width = (int)min((long)SPAN, n.columns - column);                                            \
  T sums[SPAN];                                                                                    \
  _Pragma("unroll") for (int c = 0; c < SPAN; c++) sums[c] = (T)0

/* A bound that is not constant would keep the sums out of registers. */
#define STORE_SUMS                                                                                 \
  _Pragma("unroll") for (int c = 0; c < SPAN; c++) if (c < width)                                  \
      result[owner * n.columns + column + c] = sums[c]

#define ADD_ENTRIES(from, to, step)                                                                \
  add_entries(sums, width, indices, data, dense + column, n, from, to, step)

static inline CW_INLINE void add_entries(T *sums, int width, global const INDEX *indices,
                                         global const T *data, global const T *dense, sizes n,
                                         long from, long to, int step) {
  for (long k = from; k < to; k += step) {
    T value = data[k];
#if WEIGHTED
    long index = indices[k];
    if ((ulong)index >= (ulong)n.depth) continue;
    global const T *factors = dense + index * n.columns;
    if (SPAN == 1 || width == SPAN) {
#pragma unroll
      for (int c = 0; c < SPAN; c++) sums[c] += TIMES(value, factors[c]);
    } else {
#pragma unroll
      for (int c = 0; c < SPAN; c++) sums[c] += TIMES(value, factors[min(c, width - 1)]);
    }
#else
    sums[0] += value;
#endif
  }
}

KERNEL sum_blocks(long2 range, ARRAY(T, result), ARRAY(const INDEX, starts),
                  ARRAY(const INDEX, indices), ARRAY(const T, data), ARRAY(const T, dense),
                  sizes n) {
  if (ITEM >= range.y) return;
  BEGIN(ITEM);
  long first = owner * BLOCK, row = 0;
  for (long after = n.rows; after - row > 1;) {
    long middle = (row + after) / 2;
    bool before = starts[middle] <= first;
    row = before ? middle : row;
    after = before ? after : middle;
  }
  if ((ulong)starts[row + 1] - (ulong)starts[row] > (ulong)n.longest) {
    ADD_ENTRIES(first, first + BLOCK, 1);
  }
  STORE_SUMS;
}

KERNEL sum_rows(long2 range, ARRAY(T, result), ARRAY(const INDEX, starts),
                ARRAY(const INDEX, indices), ARRAY(const T, data), ARRAY(const T, dense), sizes n,
                ARRAY(const T, blocks)) {
  int lanes = SHARED ? 1 << n.shift : 1, lane = get_local_id(0) & (lanes - 1);
  BEGIN(ITEM >> n.shift);
  OPEN(blocks);
  if (ITEM < range.y) {
    long from = clamp((long)starts[owner], 0L, n.entries);
    long to = clamp((long)starts[owner + 1], from, n.entries);
    if (to - from > n.longest) {
      long first = (from + BLOCK - 1) / BLOCK;
      ADD_ENTRIES(from + lane, first * BLOCK, lanes);
      /* In runs, since rounding errors grow with the length of one. */
      for (long block = first + lane; block < to / BLOCK;) {
        T run[SPAN];
#pragma unroll
        for (int c = 0; c < SPAN; c++) run[c] = (T)0;
        for (long end = min(block + BLOCK * lanes, to / BLOCK); block < end; block += lanes) {
#pragma unroll
          for (int c = 0; c < SPAN; c++)
            run[c] += blocks[block * n.columns + column + min(c, width - 1)];
        }
#pragma unroll
        for (int c = 0; c < SPAN; c++) sums[c] += run[c];
      }
      from = to / BLOCK * BLOCK;
    }
    ADD_ENTRIES(from + lane, to, lanes);
  }
#if SHARED
  local T parts[GROUP];
  parts[get_local_id(0)] = sums[0];
  for (int apart = lanes / 2; apart > 0; apart /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < apart) parts[get_local_id(0)] += parts[get_local_id(0) + apart];
  }
  sums[0] = parts[get_local_id(0)];
#endif
  if (ITEM >= range.y || lane != 0) return;
  STORE_SUMS;
}

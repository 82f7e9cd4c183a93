/* Reduces one result's positions from `first` to `end`, of which this lane takes every LANES-th. */
INLINE void reduce_lane(PARAMETERS, total *sum, const row_results *earlier, index_t vector,
                        index_t first, index_t end) {
  state running;
  older_sums older;
  start(&running, &older);
  int seen = 0;
  for (index_t at = first; at < end; carry(&older, &running)) {
    const index_t stop = at + min((index_t)(CARRY_STEPS * LANES), end - at);
#pragma unroll UNROLL
    for (; at < stop; at += LANES) accumulate(ARGUMENTS, &running, earlier, vector, at, ++seen);
  }
  fold(sum, &running, &older, MERGES_PARTS ? 0 : seen);
}

#ifdef GROUP
/* The upper lanes hand their totals to the lower. With LANES_FIRST, LANES is twice REACH. */
INLINE void merge_lanes(PARAMETERS, total *sum, local total *exchange, int slot, int lane,
                        bool active) {
  total other;
  for (int reach = REACH; reach > 0; reach /= 2) {
    const int pair = lane & (reach - 1);
    const int place = LANES_FIRST ? slot * REACH + pair : pair * SLOTS + slot;
    if (active && lane - pair == reach) COPY(exchange[place], *sum);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (active && lane < reach && lane + reach < LANES) {
      COPY(other, exchange[place]);
      merge(sum, &other);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
#endif

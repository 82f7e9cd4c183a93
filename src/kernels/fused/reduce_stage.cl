/* One stage of a row kernel. Afterwards each of the row's lanes has its results. */
INLINE void stage(PARAMETERS, EXCHANGE row_results *found, index_t row, int slot, int lane) {
  const bool active = row < KEPT_VECTORS;
  const index_t end = active ? REDUCED_VECTORS : 0;
#ifdef COPY
  total sum;
  reduce_lane(ARGUMENTS, &sum, found, row, lane, end);
#ifdef GROUP
  local total *totals = (local total *)exchange;
  merge_lanes(ARGUMENTS, &sum, totals, slot, lane, active);
  if (lane == 0) COPY(totals[slot], sum);
  barrier(CLK_LOCAL_MEM_FENCE);
  COPY(sum, totals[slot]);
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  finish(ARGUMENTS, &sum, found, row, active && lane == 0);
#undef COPY
#else
#pragma unroll UNROLL
  for (index_t at = lane; at < end; at += LANES) accumulate(ARGUMENTS, 0, found, row, at, 0);
#endif
}

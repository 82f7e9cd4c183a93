/* Reduces with a work-group of SLOTS results by LANES work-items, over one SHARE of the reduced
 * positions. Neighbouring work-items read neighbouring memory, whichever of the two that is. */
KERNEL void NAME(PARAMETERS) {
  local total exchange[GROUP / 2];
  const int item = get_local_id(0);
#if LANES_FIRST
  const int slot = DIVIDE(item, LANES), lane = item - slot * LANES;
#else
  const int lane = DIVIDE(item, SLOTS), slot = item - lane * SLOTS;
#endif
  const index_t vector = (index_t)get_group_id(0) * SLOTS + slot;
  const bool active = slot < SLOTS && lane < LANES && vector < KEPT_VECTORS;
  const index_t first = (index_t)get_group_id(1) * SHARE;
  const index_t end = active ? first + min(SHARE, REDUCED_VECTORS - first) : 0;

  total sum;
  reduce_lane(ARGUMENTS, &sum, 0, vector, first + lane, end);
  merge_lanes(ARGUMENTS, &sum, exchange, slot, lane, active);
  if (active && lane == 0) finish(ARGUMENTS, &sum, vector, get_group_id(1));
}

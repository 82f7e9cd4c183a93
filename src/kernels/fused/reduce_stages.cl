/* A row kernel: the same lanes take a row through every stage, so it comes from memory once. */
#ifdef GROUP
KERNEL void NAME(PARAMETERS) {
  local ulong2 exchange[GROUP * TOTAL_WORDS / 2]; /* aligned for totals of complex doubles */
  const int item = get_local_id(0), slot = DIVIDE(item, LANES), lane = item - slot * LANES;
  const index_t row = (index_t)get_group_id(0) * SLOTS + slot;
#define STAGE(number) JOIN(stage_, number)(ARGUMENTS, exchange, &found, row, slot, lane)
#else
INLINE void run_item(PARAMETERS, int row) {
#define STAGE(number) JOIN(stage_, number)(ARGUMENTS, &found, row, 0, 0)
#endif
  row_results found;
  STAGE(0);
  STAGE(1);
#if STAGES > 2
  STAGE(2);
#endif
#if STAGES > 3
  STAGE(3);
#endif
}

/* The kernel that calls run_item for a work-item's share of ITEM_COUNT independent items. */

#ifdef GROUP_SPACING
/* Not inlined, because PoCL compiles a kernel's own body three times over. */
static __attribute__((noinline)) void run_items(PARAMETERS, int first, int count) {
#pragma unroll 1
  for (int item = first; item < first + count; item++) run_item(ARGUMENTS, item);
}

/* Only the last of every GROUP_SPACING groups has work. A CPU runtime deals groups to its threads
 * in batches, so that a few long groups side by side would all go to one thread. */
KERNEL void NAME(PARAMETERS) {
  const int first = get_group_id(0) / GROUP_SPACING * ITEM_RANGE;
  if (get_group_id(0) % GROUP_SPACING == GROUP_SPACING - 1)
    run_items(ARGUMENTS, first, min(ITEM_RANGE, ITEM_COUNT - first));
}
#else
KERNEL void NAME(PARAMETERS) {
  if (get_global_id(0) < ITEM_COUNT) run_item(ARGUMENTS, get_global_id(0));
}
#endif

/* The loop over a work-item's share of ITEM_COUNT independent items. */

#ifdef GROUP_SPACING
/* Only the last of every GROUP_SPACING groups has work. A CPU runtime deals groups to its threads
 * in batches, so that a few long groups side by side would all go to one thread. */
#define FIRST_ITEM ((long)(get_group_id(0) / GROUP_SPACING) * ITEM_RANGE)
#define ITEMS_HERE (get_group_id(0) % GROUP_SPACING == GROUP_SPACING - 1 ? ITEM_RANGE : 0)
#define FOR_EACH_ITEM(item)                                                                        \
  _Pragma("unroll 1") for (int item = FIRST_ITEM,                                                  \
                           end_item = min(FIRST_ITEM + ITEMS_HERE, (long)ITEM_COUNT);              \
                           item < end_item; item++)
#else
#define FOR_EACH_ITEM(item)                                                                        \
  for (int item = get_global_id(0), is_due = get_global_id(0) < ITEM_COUNT; is_due; is_due = 0)
#endif

/* Makes the kernel that follows a function, which sees its piece of a shared launch as a whole one.
 * It must have one dimension. If it has local memory, LOCAL_MEMORY declares that as `shared`. */
#define IS_PIECE
INLINE size_t item_in_launch(uint axis) { return get_global_id(axis); }
#undef get_group_id
#undef get_global_id
#define get_group_id(axis) (group_in_launch(axis) - first_group)
#define get_global_id(axis) (item_in_launch(axis) - (size_t)first_group * GROUP_ITEMS_0)
#undef KERNEL
#undef NAME
#define KERNEL INLINE
#define NAME run_piece

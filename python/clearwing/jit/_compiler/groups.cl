/* What work-items tell each other and the host. library.py says how these are copied. */

int cw_work_item(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
         get_local_id(0);
}

int cw_group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

/* What a lane of this warp has published, or this one's own number if there is no such lane. */
ulong cw_lane(local const ulong *lanes, int lane) {
  int other = (cw_work_item() & ~31) + lane;
  return lanes[lane >= 0 && lane < 32 && other < cw_group_size() ? other : cw_work_item()];
}

/* A bit for each lane of this warp that has published `wanted`. */
uint cw_match(local const ulong *lanes, ulong wanted) {
  int first = cw_work_item() & ~31;
  uint found = 0;
  for (int lane = 0; lane < 32 && first + lane < cw_group_size(); lane++)
    found |= (uint)(lanes[first + lane] == wanted) << lane;
  return found;
}

/* NVIDIA's mem_fence orders nothing between groups. */
void cw_fence(void) {
#ifdef __NV_CL_C_VERSION
  asm volatile("membar.gl;" ::: "memory");
#else
  mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

/* The first work-item to fail leaves the failure's number, and its own place. */
void cw_report(global int *failure, int number) {
  if (atomic_cmpxchg(failure, 0, number) != 0) return;
  for (int axis = 0; axis < 3; axis++) {
    failure[1 + axis] = get_local_id(axis);
    failure[4 + axis] = get_group_id(axis);
  }
}

/* Warp operations, through shared memory and barriers, for warps of 32 on any device. A barrier
 * here may be reached by only some threads: the rewriter then runs the block in lockstep. */
const int warpSize = 32;

uint __thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
uint __lane() { return __thread_rank() % 32; }

/* A store to volatile shared memory, after every lane's reads and before any lane's next. */
template <class T, class U> U __store_in_step(T *place, U value) {
  __syncwarp();
  *place = value;
  __syncwarp();
  return value;
}

/* The value that another lane passes, or zero if that lane is not here. */
template <class T> T __exchange(T value, uint lane) {
  __shared__ T slots[1024];
  uint rank = __thread_rank(), source = rank / 32 * 32 + lane;
  slots[source] = T();
  __syncwarp();
  slots[rank] = value;
  __syncwarp();
  T result = slots[source];
  __syncwarp();
  return result;
}

template <class T> T __shfl(T value, int lane, int width = 32) {
  return __exchange(value, (__lane() & -width) | (lane & (width - 1)));
}
template <class T> T __shfl_up(T value, uint distance, int width = 32) {
  return __exchange(value, __lane() - (__lane() % width >= distance ? distance : 0));
}
template <class T> T __shfl_down(T value, uint distance, int width = 32) {
  return __exchange(value, __lane() + (distance < width - __lane() % width ? distance : 0));
}
template <class T> T __shfl_xor(T value, int flip, int width = 32) {
  uint lane = __lane() ^ (flip & 31);
  return __exchange(value, lane / width > __lane() / width ? __lane() : lane);
}
#define __SYNC_FORM(name)                                                          \
  template <class T> T name##_sync(uint mask, T value, int lane, int width = 32) { \
    return name(value, lane, width);                                               \
  }
__SYNC_FORM(__shfl)
__SYNC_FORM(__shfl_up)
__SYNC_FORM(__shfl_down)
__SYNC_FORM(__shfl_xor)

/* Sums `share` over the threads that are here with the same `team`. */
uint __tally(uint team, uint share) {
  __shared__ uint totals[32];
  totals[team] = 0;
  __syncwarp();
  atomicAdd(&totals[team], share);
  __syncwarp();
  uint total = totals[team];
  __syncwarp();
  return total;
}

uint __ballot(int holds) { return __tally(__thread_rank() / 32, uint(holds != 0) << __lane()); }
int __any(int holds) { return __ballot(holds) != 0; }
int __all(int holds) { return __ballot(!holds) == 0; }
uint __activemask() { return __ballot(1); }
uint __ballot_sync(uint mask, int holds) { return __ballot(holds) & mask; }
int __any_sync(uint mask, int holds) { return __ballot_sync(mask, holds) != 0; }
int __all_sync(uint mask, int holds) { return __ballot_sync(mask, !holds) == 0; }
int __syncthreads_count(int holds) { return __tally(0, holds != 0); }
int __syncthreads_or(int holds) { return __syncthreads_count(holds) != 0; }
int __syncthreads_and(int holds) { return __syncthreads_count(!holds) == 0; }

namespace cooperative_groups {
struct thread_block {
  void sync() const { __syncthreads(); }
  uint thread_rank() const { return __thread_rank(); }
  uint size() const { return blockDim.x * blockDim.y * blockDim.z; }
  dim3 group_index() const { return blockIdx; }
  dim3 thread_index() const { return threadIdx; }
};
thread_block this_thread_block() { return {}; }
void sync(thread_block block) { __syncthreads(); }
}

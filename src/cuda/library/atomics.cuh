/* Atomics. OpenCL 1.2 has them for 32-bit integers; the rest are loops of compare-and-swap, and
 * those on 64 bits need cl_khr_int64_base_atomics. */
#define __NATIVE_ATOMIC(T, name, opencl) \
  T name(volatile T *place, T value) { return __opencl_varying<T>(opencl "($, $)", place, value); }
#define __NATIVE_ATOMICS(T, prefix)                                                 \
  __NATIVE_ATOMIC(T, atomicAdd, prefix "_add")                                      \
  __NATIVE_ATOMIC(T, atomicSub, prefix "_sub")                                      \
  __NATIVE_ATOMIC(T, atomicExch, prefix "_xchg")                                    \
  T atomicCAS(volatile T *place, T expected, T value) {                             \
    return __opencl_varying<T>(prefix "_cmpxchg($, $, $)", place, expected, value); \
  }
#define __NARROW_ATOMICS(T)                   \
  __NATIVE_ATOMICS(T, "atomic")               \
  __NATIVE_ATOMIC(T, atomicMin, "atomic_min") \
  __NATIVE_ATOMIC(T, atomicMax, "atomic_max") \
  __NATIVE_ATOMIC(T, atomicAnd, "atomic_and") \
  __NATIVE_ATOMIC(T, atomicOr, "atomic_or")   \
  __NATIVE_ATOMIC(T, atomicXor, "atomic_xor")
__NARROW_ATOMICS(int)
__NARROW_ATOMICS(uint)
__NATIVE_ATOMICS(int64_t, "atom")
__NATIVE_ATOMICS(uint64_t, "atom")

/* `update` is the new value, in terms of `old` and `value`. */
#define __LOOPED_ATOMIC(T, name, update)                            \
  T name(volatile T *place, T value) {                              \
    typedef conditional_t<sizeof(T) == 4, uint, uint64_t> bits;     \
    volatile bits *word = (volatile bits *)place;                   \
    bits seen = *word, expected;                                    \
    do {                                                            \
      expected = seen;                                              \
      T old = __bits_as<T>(expected);                               \
      seen = atomicCAS(word, expected, __bits_as<bits>(T(update))); \
    } while (seen != expected);                                     \
    return __bits_as<T>(seen);                                      \
  }
#define __ORDERING_ATOMICS(T)                    \
  __LOOPED_ATOMIC(T, atomicMin, min(old, value)) \
  __LOOPED_ATOMIC(T, atomicMax, max(old, value))
#define __WIDE_ATOMICS(T)                    \
  __ORDERING_ATOMICS(T)                      \
  __LOOPED_ATOMIC(T, atomicAnd, old & value) \
  __LOOPED_ATOMIC(T, atomicOr, old | value)  \
  __LOOPED_ATOMIC(T, atomicXor, old ^ value)
#define __REAL_ATOMICS(T)                \
  __ORDERING_ATOMICS(T)                  \
  __LOOPED_ATOMIC(T, __add, old + value) \
  __LOOPED_ATOMIC(T, atomicExch, value)
__WIDE_ATOMICS(int64_t)
__WIDE_ATOMICS(uint64_t)
__REAL_ATOMICS(float)
__REAL_ATOMICS(double)
double atomicAdd(volatile double *place, double value) { return __add(place, value); }
float atomicAdd(volatile float *place, float value) {
  if constexpr (__isGlobal(place)) {
    return __opencl_varying<float>("CW_ADD_FLOAT($, $, $)", place, value, __add(place, value));
  } else {
    return __add(place, value);
  }
}
__LOOPED_ATOMIC(uint, atomicInc, old >= value ? 0 : old + 1)
__LOOPED_ATOMIC(uint, atomicDec, old == 0 || old > value ? value : old - 1)

/* A half is updated through the aligned word that holds it. */
template <class T> T __add_to_half(T *place, T value) {
  uint shift = 8 * ((size_t)place & 2);
  volatile uint *word = (volatile uint *)((char *)place - shift / 8);
  uint seen = *word, expected;
  T old;
  do {
    expected = seen;
    old.__bits = expected >> shift;
    uint sum = T(float(old) + float(value)).__bits;
    seen = atomicCAS(word, expected, (expected & ~(0xFFFFU << shift)) | sum << shift);
  } while (seen != expected);
  return old;
}
float16 atomicAdd(float16 *place, float16 value) { return __add_to_half(place, value); }
__half atomicAdd(__half *place, __half value) { return __add_to_half(place, value); }

#define atomicAdd_block atomicAdd
#define atomicAdd_system atomicAdd
void __threadfence() { __opencl<void>("mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)"); }
void __threadfence_block() { __threadfence(); }
void __threadfence_system() { __threadfence(); }

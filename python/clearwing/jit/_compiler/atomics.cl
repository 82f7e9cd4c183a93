/* The atomic operations that OpenCL 1.2 lacks. Each returns the old value. library.py says how
 * these are copied. */

#if BYTES == 8 && !defined(cl_khr_int64_base_atomics)
#error "this device has no 64-bit atomics: use a 32-bit dtype"
#elif BYTES == 8
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
T cw_atomic_cas_SPACE_T(SPACE T *address, T expected, T value) {
  return as_T(CMPXCHG((SPACE BITS *)address, as_BITS(expected), as_BITS(value)));
}

/* Replaces the value if it is still `*old`. If not, it sets `*old` to what it has become. */
bool cw_replace_SPACE_T(SPACE T *address, T *old, T value) {
  T expected = *old;
  *old = cw_atomic_cas_SPACE_T(address, expected, value);
  return as_BITS(*old) == as_BITS(expected);
}

/* Under contention NVIDIA's own instruction is hundreds of times faster than the loop. */
T cw_atomic_add_float_SPACE_T(SPACE T *address, T value) {
  T old = 0;
#if defined(__NV_CL_C_VERSION) && IS_GLOBAL && BYTES == 4
  asm volatile("atom.global.add.f32 %0, [%1], %2;"
               : "=f"(old)
               : "l"(address), "f"(value)
               : "memory");
#else
  while (!cw_replace_SPACE_T(address, &old, old + value)) continue;
#endif
  return old;
}

T cw_atomic_sub_float_SPACE_T(SPACE T *address, T value) {
  return cw_atomic_add_float_SPACE_T(address, -value);
}

#ifndef cl_khr_int64_base_atomics
#error "this device has no 64-bit atomics: use a 32-bit dtype, or leave the old value unused"
#endif
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
T cw_atomic_add_SPACE_T(SPACE T *address, T value) { return atom_add(address, value); }

T cw_atomic_sub_SPACE_T(SPACE T *address, T value) {
  return cw_atomic_add_SPACE_T(address, -value);
}

/* A 64-bit addition whose old value nobody wants. Mesa has no 64-bit atomics, but there the sum
 * still comes out right if each addition to the low word passes on its own carry. */
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
void cw_atomic_count_SPACE_T(SPACE T *address, T value) {
#ifdef cl_khr_int64_base_atomics
  atom_add(address, value);
#else
  SPACE uint *words = (SPACE uint *)address;
  uint low = (uint)value;
  uint high = (uint)(value >> 32) + (atomic_add(words, low) > ~low);
  if (high) atomic_add(words + 1, high);
#endif
}

/* A NaN that is there stays, and one that is given is ignored. */
T cw_atomic_max_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, value > old ? value : old)) continue;
  return old;
}

T cw_atomic_min_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, value < old ? value : old)) continue;
  return old;
}

T cw_atomic_nanmax_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, fmax(old, value))) continue;
  return old;
}

T cw_atomic_nanmin_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, fmin(old, value))) continue;
  return old;
}

T cw_atomic_and_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, old & value)) continue;
  return old;
}

T cw_atomic_or_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, old | value)) continue;
  return old;
}

T cw_atomic_xor_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, old ^ value)) continue;
  return old;
}

T cw_atomic_exch_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, value)) continue;
  return old;
}

T cw_atomic_inc_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, old >= value ? 0 : old + 1)) continue;
  return old;
}

T cw_atomic_dec_SPACE_T(SPACE T *address, T value) {
  T old = 0;
  while (!cw_replace_SPACE_T(address, &old, old == 0 || old > value ? value : old - 1)) continue;
  return old;
}

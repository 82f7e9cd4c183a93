/* What every kernel starts with. Contraction is off so that fusion changes no bit. */
#pragma OPENCL FP_CONTRACT OFF
#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
/* A value's place in a pooled buffer comes in units of 256 bytes. */
#define AT(type, buffer, place) ((global type *)((buffer) + (size_t)(place)*256))
/* OpenCL's own prefetch does nothing on CPU runtimes. */
#if defined(__x86_64__) || defined(__aarch64__)
#define PREFETCH(place, ahead) __builtin_prefetch((const void *)((size_t)(place) + (ahead)), 0, 2)
#else
#define PREFETCH(place, ahead)
#endif
#define DIVIDE(n, DIVISOR) quotient(n, DIVISOR##_RECIPROCAL)

INLINE int quotient(uint n, uint2 reciprocal) {
  return (mul_hi(n, reciprocal.x) + n) >> reciprocal.y;
}

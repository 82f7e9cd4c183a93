/* Arithmetic that reads the same for real and complex numbers. own_kernels.c defines the types
 * `real`, `pair` (two reals) and `word` (a real's bits), and the macros that are used here. */
#pragma OPENCL FP_CONTRACT OFF
#define INLINE static inline CW_INLINE
#define ARRAY(a) global char *a##_base, ulong a##_offset
#define ELEMENTS(type, a) ((global type *)(a##_base + a##_offset))

#if IS_INTEGER
typedef real scalar;
#elif COMPLEX
typedef pair scalar;
INLINE scalar from_real(real x) { return (scalar)(x, 0); }
INLINE real real_part(scalar a) { return a.x; }
INLINE real imaginary_part(scalar a) { return a.y; }
INLINE scalar conjugate(scalar a) { return (scalar)(a.x, -a.y); }
INLINE real magnitude(scalar a) { return hypot(a.x, a.y); }
INLINE real rough_magnitude(scalar a) { return fabs(a.x) + fabs(a.y); }
INLINE real squared(scalar a) { return a.x * a.x + a.y * a.y; }
INLINE scalar shifted(scalar a, int bits) { return ldexp(a, (int2)(bits)); }
INLINE scalar times(scalar a, scalar b) { return PAIR_PRODUCT(a, b); }
INLINE scalar over(scalar a, scalar b) { return PAIR_QUOTIENT(a, b); }
#else
typedef real scalar;
INLINE scalar from_real(real x) { return x; }
INLINE real real_part(scalar a) { return a; }
INLINE real imaginary_part(scalar a) { return 0; }
INLINE scalar conjugate(scalar a) { return a; }
INLINE real magnitude(scalar a) { return fabs(a); }
INLINE real rough_magnitude(scalar a) { return fabs(a); }
INLINE real squared(scalar a) { return a * a; }
INLINE scalar shifted(scalar a, int bits) { return ldexp(a, bits); }
INLINE scalar times(scalar a, scalar b) { return a * b; }
INLINE scalar over(scalar a, scalar b) { return cw_divide(a, b); }
#endif

#define ZERO from_real(0)
#define ONE from_real(1)

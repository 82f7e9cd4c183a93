/* Half precision, as storage only, so that no device needs cl_khr_fp16. Arithmetic on CuPy's
 * float16 gives a float; on CUDA's __half it is rounded to a half again. */
float __widen(ushort bits) { return __opencl<float>("vload_half(0, (private half *)$)", &bits); }
template <class T> ushort __narrow(T x) {
  ushort bits;
  __opencl<void>("vstore_half_rte($, 0, (private half *)$)", x, &bits);
  return bits;
}

#define __HALF_CLASS(name)                                                                     \
  struct name {                                                                                \
    ushort __bits;                                                                             \
    name() = default;                                                                          \
    name(float x) : __bits(__narrow(x)) {}                                                     \
    name(double x) : __bits(__narrow(x)) {}                                                    \
    template <class T, class = decltype(float(T()))> name(T x) : __bits(__narrow(float(x))) {} \
    operator float() const { return __widen(__bits); }                                         \
  };
__HALF_CLASS(float16)
__HALF_CLASS(__half)
typedef __half half;

#define __HALF_OPERATOR(operation, name)                                                \
  __half operator operation(__half a, __half b) { return float(a) operation float(b); } \
  __half name(__half a, __half b) { return a operation b; }
__HALF_OPERATOR(+, __hadd)
__HALF_OPERATOR(-, __hsub)
__HALF_OPERATOR(*, __hmul)
__HALF_OPERATOR(/, __hdiv)
__half operator-(__half a) { return -float(a); }
__half __hneg(__half a) { return -a; }
__half __habs(__half a) { return fabs(a); }
__half __hfma(__half a, __half b, __half c) { return fma(a, b, c); }
__half __hmax(__half a, __half b) { return fmax(a, b); }
__half __hmin(__half a, __half b) { return fmin(a, b); }
bool __heq(__half a, __half b) { return a == b; }
bool __hne(__half a, __half b) { return a < b || a > b; }
bool __hlt(__half a, __half b) { return a < b; }
bool __hle(__half a, __half b) { return a <= b; }
bool __hgt(__half a, __half b) { return a > b; }
bool __hge(__half a, __half b) { return a >= b; }
bool __hisnan(__half a) { return isnan(a); }

#define __HALF_FUNCTION(name) __half h##name(__half x) { return name(x); }
__HALF_FUNCTION(ceil) __HALF_FUNCTION(cos) __HALF_FUNCTION(exp) __HALF_FUNCTION(exp2)
__HALF_FUNCTION(floor) __HALF_FUNCTION(log) __HALF_FUNCTION(log2) __HALF_FUNCTION(rint)
__HALF_FUNCTION(rsqrt) __HALF_FUNCTION(sin) __HALF_FUNCTION(sqrt) __HALF_FUNCTION(trunc)

__half __float2half(float x) { return x; }
__half __float2half_rn(float x) { return x; }
__half __double2half(double x) { return x; }
__half __int2half_rn(int x) { return x; }
float __half2float(__half x) { return x; }
int __half2int_rn(__half x) { return rint(x); }
int __half2int_rz(__half x) { return x; }
ushort __half_as_ushort(__half x) { return x.__bits; }
short __half_as_short(__half x) { return x.__bits; }
__half __ushort_as_half(ushort bits) {
  __half x;
  x.__bits = bits;
  return x;
}
__half __short_as_half(short bits) { return __ushort_as_half(bits); }

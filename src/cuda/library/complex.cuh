/* Complex numbers: Thrust's complex<T>, which CuPy uses, and the functions of cuComplex.h. */
template <class T> struct __align__(2 * sizeof(T)) complex {
  typedef T value_type;
  T x, y;
  complex(T real = 0, T imaginary = 0) : x(real), y(imaginary) {}
  template <class U> complex(complex<U> z) : x(z.x), y(z.y) {}
  T real() const { return x; }
  T imag() const { return y; }
  void real(T value) { x = value; }
  void imag(T value) { y = value; }
};

/* The complex type that T and a number of type U have in common. */
template <class T, class U> using __mixed = complex<decltype(T() + U())>;

template <class T> complex<T> operator+(complex<T> z) { return z; }
template <class T> complex<T> operator-(complex<T> z) { return {-z.x, -z.y}; }
template <class T, class U> __mixed<T, U> operator+(complex<T> a, complex<U> b) {
  return {a.x + b.x, a.y + b.y};
}
template <class T, class U> __mixed<T, U> operator-(complex<T> a, complex<U> b) {
  return {a.x - b.x, a.y - b.y};
}
template <class T, class U> __mixed<T, U> operator*(complex<T> a, complex<U> b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
/* Scaling by the divisor's larger part keeps the squares from overflowing. */
template <class T, class U> __mixed<T, U> operator/(complex<T> a, complex<U> divisor) {
  __mixed<T, U> b = divisor;
  if (b.x == 0 && b.y == 0) return {a.x / fabs(b.x), a.y / fabs(b.x)};
  bool is_wide = fabs(b.x) >= fabs(b.y);
  auto ratio = is_wide ? b.y / b.x : b.x / b.y;
  /* Products in statements of their own round as the arrays' division does. */
  auto x = a.x * ratio, y = a.y * ratio, part = (is_wide ? b.y : b.x) * ratio;
  auto size = (is_wide ? b.x : b.y) + part;
  return {(is_wide ? a.x + y : x + a.y) / size, (is_wide ? a.y - x : y - a.x) / size};
}
template <class T, class U> bool operator==(complex<T> a, complex<U> b) {
  return a.x == b.x && a.y == b.y;
}
template <class T, class U> bool operator!=(complex<T> a, complex<U> b) { return !(a == b); }
/* Ordered by real part first, as in NumPy. */
template <class T, class U> bool operator<(complex<T> a, complex<U> b) {
  return a.x < b.x || (a.x == b.x && a.y < b.y);
}
template <class T, class U> bool operator>(complex<T> a, complex<U> b) { return b < a; }
template <class T, class U> bool operator<=(complex<T> a, complex<U> b) { return a < b || a == b; }
template <class T, class U> bool operator>=(complex<T> a, complex<U> b) { return b <= a; }

/* With a real number on either side. */
#define __WITH_REAL(Result, operation, right, left)              \
  template <class T, class U, class = decltype(float(U()))>      \
  Result operator operation(complex<T> z, U r) { return right; } \
  template <class T, class U, class = decltype(float(U()))>      \
  Result operator operation(U r, complex<T> z) { return left; }
#define __MIXED __mixed<T, U>
__WITH_REAL(__MIXED, +, __MIXED(z.x + r, z.y), z + r)
__WITH_REAL(__MIXED, -, __MIXED(z.x - r, z.y), __MIXED(r - z.x, -z.y))
__WITH_REAL(__MIXED, *, __MIXED(z.x * r, z.y * r), z * r)
__WITH_REAL(__MIXED, /, __MIXED(z.x / r, z.y / r), __MIXED(r) / z)
__WITH_REAL(bool, ==, z.x == r && z.y == 0, z == r)
__WITH_REAL(bool, !=, !(z == r), !(z == r))

template <class T> T real(complex<T> z) { return z.x; }
template <class T> T imag(complex<T> z) { return z.y; }
template <class T> T abs(complex<T> z) { return hypot(z.x, z.y); }
template <class T> T arg(complex<T> z) { return atan2(z.y, z.x); }
template <class T> T norm(complex<T> z) { return z.x * z.x + z.y * z.y; }
template <class T> complex<T> conj(complex<T> z) { return {z.x, -z.y}; }
template <class T> complex<T> polar(T size, T angle = 0) {
  return {size * cos(angle), size * sin(angle)};
}
template <class T> bool isnan(complex<T> z) { return isnan(z.x) || isnan(z.y); }
template <class T> bool isinf(complex<T> z) { return isinf(z.x) || isinf(z.y); }
template <class T> bool isfinite(complex<T> z) { return isfinite(z.x) && isfinite(z.y); }
template <class T> complex<T> min(complex<T> a, complex<T> b) { return isnan(b) || b < a ? b : a; }
template <class T> complex<T> max(complex<T> a, complex<T> b) { return isnan(b) || a < b ? b : a; }
template <class T> complex<T> rint(complex<T> z) { return {rint(z.x), rint(z.y)}; }

template <class T> complex<T> exp(complex<T> z) {
  return z.y == 0 ? complex<T>(exp(z.x), z.y) : polar(exp(z.x), z.y);
}
template <class T> complex<T> log(complex<T> z) { return {log(abs(z)), arg(z)}; }
template <class T> complex<T> log10(complex<T> z) { return log(z) * T(M_LOG10E); }
template <class T> complex<T> sqrt(complex<T> z) {
  T major = sqrt(abs(z) / 2 + fabs(z.x) / 2), minor = major == 0 ? 0 : fabs(z.y) / (2 * major);
  return {z.x >= 0 ? major : minor, copysign(z.x >= 0 ? minor : major, z.y)};
}
template <class T, class U> __mixed<T, U> pow(complex<T> z, complex<U> power) {
  if (power == 0) return 1;
  if (z == 0) return power.x > 0 ? 0 : NAN;
  return exp(log(__mixed<T, U>(z)) * power);
}
template <class T, class U, class = decltype(float(U()))> __mixed<T, U> pow(complex<T> z, U power) {
  return pow(z, __mixed<T, U>(power));
}
template <class T, class U, class = decltype(float(U()))> __mixed<T, U> pow(U r, complex<T> power) {
  return pow(__mixed<T, U>(r), power);
}

template <class T> complex<T> __times_i(complex<T> z) { return {-z.y, z.x}; }
template <class T> complex<T> __over_i(complex<T> z) { return {z.y, -z.x}; }
template <class T> complex<T> sinh(complex<T> z) {
  return {sinh(z.x) * cos(z.y), cosh(z.x) * sin(z.y)};
}
template <class T> complex<T> cosh(complex<T> z) {
  return {cosh(z.x) * cos(z.y), sinh(z.x) * sin(z.y)};
}
/* The addition formula, which does not overflow as sinh over cosh would. */
template <class T> complex<T> tanh(complex<T> z) {
  T a = tanh(z.x), b = tan(z.y), secant = 1 / cosh(z.x), size = 1 + a * a * b * b;
  return {a * (1 + b * b) / size, b * secant * secant / size};
}
template <class T> complex<T> sin(complex<T> z) { return __over_i(sinh(__times_i(z))); }
template <class T> complex<T> cos(complex<T> z) { return cosh(__times_i(z)); }
template <class T> complex<T> tan(complex<T> z) { return __over_i(tanh(__times_i(z))); }
/* Kahan's forms of the inverses, which keep the branch cuts and small arguments right. */
template <class T> complex<T> asin(complex<T> z) {
  complex<T> a = sqrt(1 - z), b = sqrt(1 + z);
  return {atan2(z.x, a.x * b.x - a.y * b.y), asinh(a.x * b.y - a.y * b.x)};
}
template <class T> complex<T> acos(complex<T> z) {
  complex<T> a = sqrt(1 - z), b = sqrt(1 + z);
  return {2 * atan2(a.x, b.x), asinh(b.x * a.y - b.y * a.x)};
}
template <class T> complex<T> acosh(complex<T> z) {
  complex<T> a = sqrt(z - 1), b = sqrt(z + 1);
  return {asinh(a.x * b.x + a.y * b.y), 2 * atan2(a.y, b.x)};
}
template <class T> complex<T> asinh(complex<T> z) { return __over_i(asin(__times_i(z))); }
template <class T> complex<T> atanh(complex<T> z) {
  return {log1p(4 * z.x / norm(1 - z)) / 4, atan2(2 * z.y, (1 - z.x) * (1 + z.x) - z.y * z.y) / 2};
}
template <class T> complex<T> atan(complex<T> z) { return __over_i(atanh(__times_i(z))); }

typedef complex<float> cuFloatComplex, cuComplex;
typedef complex<double> cuDoubleComplex;
#define __CU_COMPLEX(T, f)                                           \
  T cuCreal##f(complex<T> z) { return z.x; }                         \
  T cuCimag##f(complex<T> z) { return z.y; }                         \
  T cuCabs##f(complex<T> z) { return abs(z); }                       \
  complex<T> cuConj##f(complex<T> z) { return conj(z); }             \
  complex<T> cuCadd##f(complex<T> a, complex<T> b) { return a + b; } \
  complex<T> cuCsub##f(complex<T> a, complex<T> b) { return a - b; } \
  complex<T> cuCmul##f(complex<T> a, complex<T> b) { return a * b; } \
  complex<T> cuCdiv##f(complex<T> a, complex<T> b) { return a / b; } \
  complex<T> cuCfma##f(complex<T> a, complex<T> b, complex<T> c) { return a * b + c; }
__CU_COMPLEX(float, f)
__CU_COMPLEX(float, )
__CU_COMPLEX(double, )
cuComplex make_cuComplex(float x, float y) { return {x, y}; }
cuComplex make_cuFloatComplex(float x, float y) { return {x, y}; }
cuDoubleComplex make_cuDoubleComplex(double x, double y) { return {x, y}; }
cuComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return z; }
cuDoubleComplex cuComplexFloatToDouble(cuComplex z) { return z; }

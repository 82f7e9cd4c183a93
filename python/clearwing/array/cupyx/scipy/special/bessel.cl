/* Bessel functions of the orders 0 and 1, from recurrences, series and quadrature alone. */

/* From here the asymptotic series reach full precision before they diverge. */
#define HANKEL_FROM BY_WIDTH(10, 22)

/* Hankel's series, with term k added into sums[k % 4]; each function signs these in its own way. */
static inline CW_INLINE void hankel_sums(int order, real reciprocal, real sums[4]) {
  real coefficient = 1, power = 1;
  sums[0] = sums[1] = sums[2] = sums[3] = 0;
#pragma unroll
  for (int k = 1; k <= BY_WIDTH(10, 24); k++) {
    coefficient *= cw_divide((real)(4 * order - (2 * k - 1) * (2 * k - 1)), 8 * k);
    power *= reciprocal;
    sums[k % 4] = mad(coefficient, power, sums[k % 4]);
  }
  sums[0] += 1;
}

/* The factor of J_(2m - 1) - J_(2m + 1) in Neumann's series for Y_1, and of -2 J_2m for Y_0. */
#define NEUMANN(m) ((m) == 0 ? 0 : cw_divide(R(1.0), (m) % 2 ? -(m) : (m)))

/* J, or Y if `second`, for positive x. Below HANKEL_FROM, Miller's backward recurrence gives every
 * J_k up to a factor, which J_0 + 2 J_2 + 2 J_4 ... = 1 fixes; Neumann's series then gives Y.
 *
 * It runs on J_k k! / (x / 2)^k, which neither overflows nor needs a division. The sums put the
 * powers back by Horner's rule. */
static inline CW_INLINE real cylinder(int order, bool second, real x) {
  if (x >= HANKEL_FROM) {
    if (isinf(x)) return NAN;
    real sums[4], c = cos(x), s = sin(x), scale = rsqrt(x);
    hankel_sums(order, scale * scale, sums);
    real p = sums[0] - sums[2], q = sums[1] - sums[3];
    real cosine = order ? s - c : s + c, sine = order ? -s - c : s - c;
    return (second ? p * sine + q * cosine : p * cosine - q * sine) * R(0.56418958354775628695) *
           scale;
  }
  real z = x * x / 4, even = 1, odd = 0, total = 1, neumann = 0;
#pragma unroll
  for (int m = BY_WIDTH(12, 28); m >= 0; m--) {
    real ratio = z * cw_divide(R(1.0), (2 * m + 1) * (2 * m + 2));
    odd = mad(-z * cw_divide(R(1.0), (2 * m + 2) * (2 * m + 3)), odd, even);
    even = mad(-ratio, even, odd);
    total = mad(m ? ratio : 2 * ratio, total, even);
    neumann = mad(ratio, neumann,
                  order ? cw_divide(NEUMANN(m + 1) - NEUMANN(m), 2 * m + 1) * odd
                        : -2 * NEUMANN(m) * even);
  }
  real first = cw_divide(order ? odd * (x / 2) : even, total);
  if (!second) return first;
  real logarithm = log(x) + (EULER - log(R(2.0)));
  if (!(x > R(1e-9))) return order ? cw_divide(-2 / PI, x) : 2 / PI * logarithm;
  real rest = order ? neumann * (x / 2) - cw_divide(even, x) : neumann;
  return 2 / PI * (cw_divide(rest, total) + logarithm * first);
}

static real bessel_j(int order, real x) {
  return (order ? copysign(R(1.0), x) : 1) * cylinder(order, false, fabs(x));
}

static real bessel_y(int order, real x) { return x >= 0 ? cylinder(order, true, fabs(x)) : NAN; }

/* Y of any integer order up to 2^16, by the upward recurrence, which is stable. */
static real bessel_yn(real order, real x) {
  if (!(fabs(order) <= 65536)) return NAN;
  int n = (int)fabs(order);
  real lower = -bessel_y(1, x), value = bessel_y(0, x);
  for (int k = 0; k < n && isfinite(value); k++) {
    real next = cw_divide(2 * k, x) * value - lower;
    lower = value;
    value = next;
  }
  return order < 0 && n % 2 ? -value : value;
}

/* I, times exp(-|x|) if `scaled`. */
static real bessel_i(int order, bool scaled, real x) {
  real size = fabs(x), value;
  if (size < HANKEL_FROM) {
    real term = value = 1;
    for (int k = 1; k < 64 && term > value * EPSILON; k++) {
      value += term *= cw_divide(x, 2 * k) * cw_divide(x, 2 * (k + order));
    }
    value *= (order ? size / 2 : 1) * (scaled ? exp(-size) : 1);
  } else {
    real sums[4];
    hankel_sums(order, cw_divide(1, size), sums);
    value = cw_divide(cw_divide(sums[0] - sums[1] + sums[2] - sums[3], sqrt(2 * PI)), sqrt(size));
    if (!scaled) value = value * exp(size / 2) * exp(size / 2);
  }
  /* Mesa's software device miscompiles copysign here. */
  return order && signbit(x) ? -value : value;
}

/* K, times exp(x) if `scaled`. Above 1 it is the trapezoid rule on the integral over all u of
 * exp(-u^2) (1 + u^2 / x)^order / sqrt(2 x + u^2), which converges geometrically. */
static real bessel_k(int order, bool scaled, real x) {
  if (!(x > 0)) return x == 0 ? INFINITY : NAN;
  real sum = 0;
  if (x > 1) {
    real step = BY_WIDTH(R(0.375), R(0.21875));
#pragma unroll
    for (int k = BY_WIDTH(12, 29); k >= 0; k--) {
      real square = k * step * k * step;
      sum += (k ? 2 : 1) * exp(-square) * (1 + cw_divide(order * square, x)) *
             rsqrt(2 + cw_divide(square, x));
    }
    return sum * step * rsqrt(x) * (scaled ? 1 : exp(-x));
  }
  real term = 1, weight = log(R(2.0)) - EULER - log(x);
  for (int k = 1; k <= BY_WIDTH(7, 11); k++) {
    sum += term * (order ? cw_divide(weight + cw_divide(R(0.5), k), k) : weight);
    term *= cw_divide(x * x, 4 * k * k);
    weight += cw_divide(R(1.0), k);
  }
  return (order ? cw_divide(1, x) - x / 2 * sum : sum) * (scaled ? exp(x) : 1);
}

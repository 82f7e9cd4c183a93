/* Special functions that OpenCL lacks, built on the driver's erf and erfc. T is no vector. */

#if IS_DOUBLE
#define R(literal) literal
#define BY_WIDTH(narrow, wide) (wide)
#else
#define R(literal) literal##f
#define BY_WIDTH(narrow, wide) (narrow)
#endif
#define PI R(3.14159265358979323846)
#define TWO_OVER_ROOT_PI R(1.1283791670955125739)

/* exp(x^2) erfc(x). */
INLINE T OWN(erfcx)(T x) {
  if (x < -30) return INFINITY;
  if (x < 6) {
    /* The square of `head` is exact, so the exponential has no rounding to magnify. */
    T head = trunc(x * 64) / 64;
    return exp(head * head) * (exp((x - head) * (x + head)) * erfc(x));
  }
  T rest = 0;
  for (int k = BY_WIDTH(8, 20); k > 0; k--) rest = cw_divide(k * R(0.5), x + rest);
  return cw_divide(TWO_OVER_ROOT_PI / 2, x + rest);
}

/* The x at which erf is y and erfc is q. Both are given, since only the smaller has all its digits.
 *
 * After Giles, it is smooth in w = -log(1 - y^2). The polynomials are least-squares fits at
 * Chebyshev's points, good to a float's last digit: of x / y up to w = 5, and from there to 702, of
 * x / sqrt(w) in 1 / sqrt(w). A double takes a step of Halley's method, which triples the digits.
 */
#define NEXT(coefficient) x = mad(x, u, (T)coefficient)
INLINE T OWN(inverse_error)(T y, T q) {
  T sign = copysign(R(1.0), y);
  y = fabs(y);
  if (!(q > 0)) return q == 0 ? sign * INFINITY : NAN;
  T w = -log(q * (1 + y)), x;
  if (w < 5) {
    T u = w - R(2.5);
    x = -8.941414e-9f;
    NEXT(2.32648e-8f), NEXT(4.6826696e-7f), NEXT(-3.463093e-6f), NEXT(-4.9730697e-6f);
    NEXT(2.1834589e-4f), NEXT(-1.2527253e-3f), NEXT(-4.1773883e-3f), NEXT(0.24664028f);
    NEXT(1.5014094f);
    x *= y;
  } else {
    T root = sqrt(w), u = cw_divide(1, root) - R(0.25);
    x = 1666.5696f;
    NEXT(-437.80746f), NEXT(-33.175674f), NEXT(20.733086f), NEXT(3.9655676f), NEXT(-4.0764003f);
    NEXT(0.781383f), NEXT(-0.86593646f), NEXT(0.55430514f), NEXT(0.080198176f);
    NEXT(-0.19819726f), NEXT(0.9599459f);
    x *= root;
  }
#if IS_DOUBLE
  if (y <= 0.5) {
    T step = (erf(x) - y) * exp(x * x) / TWO_OVER_ROOT_PI;
    x -= cw_divide(step, 1 + x * step);
  } else {
    /* This step is on log erfc, which is nearly a parabola. */
    T scaled = OWN(erfcx)(x), rate = cw_divide(TWO_OVER_ROOT_PI, scaled);
    T step = cw_divide(log(q) + x * x - log(scaled), rate);
    x -= cw_divide(step, 1 - step * (rate / 2 - x));
  }
#endif
  return sign * x;
}
#undef NEXT

INLINE T OWN(erfinv)(T y) { return OWN(inverse_error)(y, 1 - fabs(y)); }
INLINE T OWN(erfcinv)(T q) { return OWN(inverse_error)(1 - q, q < 1 ? q : 2 - q); }
INLINE T OWN(ndtri)(T p) { return 0 - OWN(erfcinv)(2 * p) / R(0.70710678118654752440); }

/* The positive root of digamma, as the nearest T and the rest. */
#define ROOT BY_WIDTH(R(0x1.762d86p0), R(0x1.762d86356be3fp0))
#define ROOT_REST BY_WIDTH(R(1.2438149938918910e-8), R(9.5499954299656977e-17))
#define STEPS 10
/* Horner's rule for the asymptotic series at v, and its divided difference between u and v. */
#define TERM(numerator, denominator)                                                               \
  value = value * v + R(numerator) / denominator;                                                  \
  slope = slope * u + value;

/* It is computed as digamma(x) - digamma(ROOT), with x - ROOT taken out of every term, so that it
 * keeps its digits near the root. */
INLINE T OWN(positive_digamma)(T x) {
  T far = x + STEPS, base = ROOT + STEPS, distance = x - ROOT - ROOT_REST;
  T u = cw_divide(1, far * far), v = cw_divide(1, base * base), value = 0, slope = 0, sum = 0;
  /* Each is a Bernoulli number over its index, from the 16th down. */
  TERM(-3617.0, 8160);
  TERM(1.0, 12);
  TERM(-691.0, 32760);
  TERM(1.0, 132);
  TERM(-1.0, 240);
  TERM(1.0, 252);
  TERM(-1.0, 120);
  TERM(1.0, 12);
  for (int k = STEPS - 1; k >= 0; k--) sum += cw_divide(cw_divide(distance, x + k), ROOT + k);
  return sum + log1p(cw_divide(distance, base)) +
         cw_divide(cw_divide(distance, far), base) *
             (R(0.5) + slope * (cw_divide(1, far) + cw_divide(1, base)));
}

INLINE T OWN(digamma)(T x) {
  if (x == 0) return cw_divide(-1, x);
  if (x == INFINITY) return x;
  if (x < 0 && x == floor(x)) return NAN;
  T positive = OWN(positive_digamma)(x > 0 ? x : 1 - x);
  return x > 0 ? positive : positive - cw_divide(PI * cospi(x), sinpi(x));
}

#undef R
#undef BY_WIDTH
#undef PI
#undef TWO_OVER_ROOT_PI
#undef ROOT
#undef ROOT_REST
#undef STEPS
#undef TERM

/* The cosine of a float within NEAR_ANGLE of zero. Like power.cl this is C too, so that the host
 * can fold a cosine schedule of learning rates. The polynomials are Cephes's. T may be a vector. */
#define NEAR_ANGLE 3.5f
/* What the host need not match may come first, and define this as mad. */
#ifndef MULTIPLY_ADD
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

/* Takes the nearest number of quarter turns off a small angle, which is not negative. Gives that
 * number, and the sine and cosine of the rest. */
INLINE T OWN(quarter_turns)(T angle, T *sine, T *cosine) {
  const T quarters = rint(angle * 0.63661977f);
  T r = MULTIPLY_ADD(quarters, -1.5703125f, angle);
  r = MULTIPLY_ADD(quarters, -7.5497899549e-8f, MULTIPLY_ADD(quarters, -4.8375129700e-4f, r));
  const T z = r * r, odd = MULTIPLY_ADD(z, -1.9515295891e-4f, 8.3321608736e-3f);
  const T even = MULTIPLY_ADD(z, 2.4433157118e-5f, -1.3887316255e-3f);
  *sine = MULTIPLY_ADD(r * z, MULTIPLY_ADD(z, odd, -1.6666654611e-1f), r);
  *cosine = 1 + MULTIPLY_ADD(z * z, MULTIPLY_ADD(z, even, 4.1666645683e-2f), z * -0.5f);
  return quarters;
}

INLINE T OWN(near_cosine)(T x) {
  T sine, cosine;
  const T quarters = OWN(quarter_turns)(fabs(x), &sine, &cosine);
  return quarters == 0 ? cosine : quarters == 1 ? -sine : -cosine;
}

#undef MULTIPLY_ADD

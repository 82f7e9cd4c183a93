/* Fourier transforms that take every size as an argument. Arrays are packed, and shaped (outer,
 * length, inner); a work-item past `count` does nothing. */
#define OPEN(a) ELEMENTS(scalar, a)
#define START                                                                                      \
  uint id = get_global_id(0);                                                                      \
  if (id >= count) return

/* exp(-2 pi i k / period). Whole quarter turns are taken out in integers, so they are exact. */
INLINE scalar unit_root(long k, long period) {
  long quarters = cw_divide(8 * k + period, 2 * period);
  real angle = cw_divide((real)(4 * k - quarters * period), (real)(2 * period));
  scalar root = (scalar)(cospi(angle), -sinpi(angle));
  if (quarters & 1) root = (scalar)(root.y, -root.x);
  return quarters & 2 ? -root : root;
}

/* Element j is the root for k = first + step j, or for its square. */
kernel void unit_roots(ARRAY(out), uint count, long period, long first, long step, uint squares) {
  START;
  long k = first + step * id;
  OPEN(out)[id] = unit_root(cw_modulo(squares ? k * k : k, period), period);
}

/* Two short tables hold the roots of a length: the first FINE, and then every FINE-th. */
#define FINE 4096

kernel void root_tables(ARRAY(out), uint count, uint length) {
  START;
  OPEN(out)[id] = unit_root(cw_modulo(id < FINE ? id : (long)(id - FINE) * FINE, length), length);
}

INLINE scalar root(global const scalar *tables, uint k) {
  return k < FINE ? tables[k] : times(tables[k % FINE], tables[FINE + k / FINE]);
}

/* A pass of Stockham's algorithm joins `radix` transforms of length `span`. `read` and `written`
 * multiply the two parts of what is read and written: an inverse conjugates at both ends. */
#define PASS                                                                                       \
  ARRAY(out), uint count, ARRAY(in), ARRAY(tables), uint length, uint inner, uint span,            \
      uint radix, pair read, pair written

/* Any radix. A work-item makes one result. */
kernel void direct_pass(PASS) {
  START;
  uint place = id / inner % length, joined = span * radix, k = place % joined;
  uint stride = length / radix * inner, step = k * (length / joined), angle = 0;
  global const scalar *in = OPEN(in) + (id - (place - place / joined * span - k % span) * inner);
  scalar sum = *in * read;
  for (uint r = 1; r < radix; r++) {
    angle += step;
    if (angle >= length) angle -= length;
    sum += times(in[r * stride] * read, root(OPEN(tables), angle));
  }
  OPEN(out)[id] = sum * written;
}

#ifdef RADIX
INLINE scalar quarter_turn(scalar a) { return (scalar)(a.y, -a.x); }

INLINE void transform_four(scalar *a, scalar *b, scalar *c, scalar *d) {
  scalar even_sum = *a + *c, even_gap = *a - *c, odd_sum = *b + *d, odd_gap = quarter_turn(*b - *d);
  *a = even_sum + odd_sum;
  *b = even_gap + odd_gap;
  *c = even_sum - odd_sum;
  *d = even_gap - odd_gap;
}

/* From x, which is destroyed, to y. `step` is the place of the radix's first root in the tables. */
INLINE void butterfly(scalar *x, scalar *y, global const scalar *tables, uint step) {
#if RADIX == 2
  y[0] = x[0] + x[1];
  y[1] = x[0] - x[1];
#elif RADIX == 4
  transform_four(x, x + 1, x + 2, x + 3);
  for (int r = 0; r < 4; r++) y[r] = x[r];
#elif RADIX == 8
  transform_four(x, x + 2, x + 4, x + 6);
  transform_four(x + 1, x + 3, x + 5, x + 7);
  x[3] = (x[3] + quarter_turn(x[3])) * sqrt((real)0.5f);
  x[5] = quarter_turn(x[5]);
  x[7] = (quarter_turn(x[7]) - x[7]) * sqrt((real)0.5f);
#pragma unroll
  for (int r = 0; r < 4; r++) {
    y[r] = x[2 * r] + x[2 * r + 1];
    y[r + 4] = x[2 * r] - x[2 * r + 1];
  }
#else /* odd, so the terms pair up */
  scalar roots[RADIX];
  y[0] = x[0];
#pragma unroll
  for (int r = 1; r <= RADIX / 2; r++) {
    roots[r] = root(tables, r * step);
    roots[RADIX - r] = conjugate(roots[r]);
    y[0] += x[r] + x[RADIX - r];
  }
  roots[0] = ONE;
#pragma unroll
  for (int q = 1; q <= RADIX / 2; q++) {
    scalar even = x[0], odd = ZERO;
#pragma unroll
    for (int r = 1; r <= RADIX / 2; r++) {
      even += (x[r] + x[RADIX - r]) * roots[q * r % RADIX].x;
      odd += (x[r] - x[RADIX - r]) * roots[q * r % RADIX].y;
    }
    y[q] = even - quarter_turn(odd);
    y[RADIX - q] = even + quarter_turn(odd);
  }
#endif
}
#endif

/* The radix is RADIX, which is 2, 4, 8 or odd. A work-item makes that many results. */
kernel void butterfly_pass(PASS) {
  START;
  uint part = length / RADIX, stride = part * inner, within = id % stride;
  uint start = (id - within) * RADIX, j = within / inner, k = j % span, step = k * (part / span);
  global const scalar *in = OPEN(in) + (start + within);
  global scalar *out = OPEN(out) + (start + within + (j - k) * (RADIX - 1) * inner);
  scalar x[RADIX], y[RADIX];
  x[0] = *in * read;
#pragma unroll
  for (uint r = 1; r < RADIX; r++)
    x[r] = times(in[r * stride] * read, root(OPEN(tables), r * step));
  butterfly(x, y, OPEN(tables), part);
#pragma unroll
  for (uint r = 0; r < RADIX; r++) out[r * span * inner] = y[r] * written;
}

/* A real row of 2 n elements is transformed as n complex ones. This takes that transform to the
 * row's own n + 1 terms; or the reverse, which ignores the two ends' imaginary parts. */
kernel void untangle(ARRAY(out), uint count, ARRAY(in), ARRAY(tables), uint n, uint is_inverse) {
  START;
  uint k = id % (n + !is_inverse);
  global const scalar *in = OPEN(in) + id / (n + !is_inverse) * (n + is_inverse);
  bool is_end = k == 0 || k == n;
  scalar a = in[is_end ? 0 : k], b = conjugate(in[is_end && !is_inverse ? 0 : n - k]);
  if (is_end && is_inverse) a.y = b.y = 0;
  scalar twiddle = root(OPEN(tables), k);
  twiddle = is_inverse ? twiddle.yx : (scalar)(twiddle.y, -twiddle.x);
  OPEN(out)[id] = (a + b) / 2 + times(twiddle, (a - b) / 2);
}

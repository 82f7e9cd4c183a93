/* A row's sum of weights times pulls, as the dot product of its output and that one's gradient. */

INLINE float sum_of(lanes x) {
#if LANES == 16
  const float4 quad = (x.lo.lo + x.lo.hi) + (x.hi.lo + x.hi.hi);
#elif LANES == 8
  const float4 quad = x.lo + x.hi;
#else
  const float4 quad = x;
#endif
  return (quad.x + quad.y) + (quad.z + quad.w);
}

#define DOT(result, load_a, a, load_b, b, depth)                                                   \
  {                                                                                                \
    lanes sum = 0, x, y;                                                                           \
    for (int column = 0; column < depth; column += LANES) {                                        \
      load_a(ARGUMENTS, batch, a, column, &x);                                                     \
      load_b(ARGUMENTS, batch, b, column, &y);                                                     \
      sum += x * y;                                                                                \
    }                                                                                              \
    result = sum_of(sum);                                                                          \
  }

INLINE void run_item(PARAMETERS, int item) {
  const int batch = item / QUERIES, query = item - batch * QUERIES;
  float dot, score, pull, slope;
  DOT(dot, load_output, query, load_output_gradient, query, VALUE_DEPTH)
  /* The two sums may differ in NaNs and infinities, so such a row takes the program's own. */
  if (!isfinite(dot)) {
    dot = 0;
    for (int key = 0; key < KEYS && !isnan(dot); key++) {
      DOT(score, load_query, query, load_key, key, DEPTH)
      DOT(pull, load_output_gradient, query, load_value, key, VALUE_DEPTH)
      find_gradients(ARGUMENTS, batch, query, key, score, pull, &slope);
      dot += slope;
    }
  }
  store_dot(ARGUMENTS, batch, query, 0, dot);
}

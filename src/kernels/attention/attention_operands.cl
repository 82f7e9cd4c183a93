/* Attention's operands by number, in both shapes. */
typedef JOIN(float, LANES) lanes;

enum { QUERY, KEY, VALUE, OUTPUT_GRADIENT, QUERY_FACTOR, KEY_FACTOR, OUTPUT_FACTOR };

INLINE lanes operand(PARAMETERS, const int which, int batch, int line, int column) {
  lanes found = 0;
  if (which == QUERY) load_query(ARGUMENTS, batch, line, column, &found);
  if (which == KEY) load_key(ARGUMENTS, batch, line, column, &found);
#if IS_FORWARD || HAS_PULLS
  if (which == VALUE) load_value(ARGUMENTS, batch, line, column, &found);
#endif
#if HAS_PULLS
  if (which == OUTPUT_GRADIENT) load_output_gradient(ARGUMENTS, batch, line, column, &found);
#endif
#if FOR_KEY
  if (which == QUERY_FACTOR) load_query_factor(ARGUMENTS, batch, line, column, &found);
#endif
#if FOR_QUERY
  if (which == KEY_FACTOR) load_key_factor(ARGUMENTS, batch, line, column, &found);
#endif
#if FOR_VALUE
  if (which == OUTPUT_FACTOR) load_output_factor(ARGUMENTS, batch, line, column, &found);
#endif
  return found;
}

/* Zero times this is not zero, so a hidden tile that holds it still counts. On a GPU it is given a
 * sum of the terms, and not of zero times each: Mesa's compiler takes such a product for zero. */
INLINE bool is_spoilt(lanes x) { return any(!(fabs(x) < INFINITY)); }

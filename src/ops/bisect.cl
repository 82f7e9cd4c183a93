/* Finds where each value belongs in its row's sorted list, in which NaN is the largest. */
#if COMPLEX
INLINE int nan_class(scalar a) { return 2 * (a.x != a.x) + (a.y != a.y); }

INLINE bool precedes(scalar a, scalar b) {
  if (nan_class(a) != nan_class(b)) return nan_class(a) < nan_class(b);
  return a.x < b.x || (!(a.x > b.x) && a.y < b.y);
}
#else
INLINE bool precedes(scalar a, scalar b) { return a < b || (b != b && a == a); }
#endif

/* `sizes` has the values in all and in a row, a list's length, and whether equal elements count. */
kernel void bisect(ARRAY(found), ARRAY(lists), ARRAY(values), long4 sizes) {
  const long at = get_global_id(0);
  if (at >= sizes.x) return;
  const scalar value = ELEMENTS(scalar, values)[at];
  global const scalar *list = ELEMENTS(scalar, lists);
  if (at >= sizes.y) list += cw_divide(at, sizes.y) * sizes.z;
  long low = 0, high = sizes.z;
  while (low < high) {
    const long middle = (low + high) / 2;
    const bool is_later = sizes.w ? !precedes(value, list[middle]) : precedes(list[middle], value);
    low = is_later ? middle + 1 : low;
    high = is_later ? high : middle;
  }
  ELEMENTS(long, found)[at] = low;
}

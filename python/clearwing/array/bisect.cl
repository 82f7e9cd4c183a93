/* Finds where each value belongs in a sorted list, in which NaN is the largest. */
#if IS_COMPLEX
static int nan_class(T a) { return 2 * (a.x != a.x) + (a.y != a.y); }

static bool precedes(T a, T b) {
  if (nan_class(a) != nan_class(b)) return nan_class(a) < nan_class(b);
  return a.x < b.x || (!(a.x > b.x) && a.y < b.y);
}
#else
static bool precedes(T a, T b) { return a < b || (b != b && a == a); }
#endif

kernel void bisect(global const char *list_buffer, ulong list_offset,
                   global const char *values_buffer, ulong values_offset, global char *found_buffer,
                   ulong found_offset, long length, long count, long after_equals) {
  global const T *list = (global const T *)(list_buffer + list_offset);
  const long at = get_global_id(0);
  if (at >= count) return;
  const T value = ((global const T *)(values_buffer + values_offset))[at];
  long low = 0, high = length;
  while (low < high) {
    const long middle = (low + high) / 2;
    const bool is_later = after_equals ? !precedes(value, list[middle]) : precedes(list[middle], value);
    low = is_later ? middle + 1 : low;
    high = is_later ? high : middle;
  }
  ((global long *)(found_buffer + found_offset))[at] = low;
}

/* Lists the positions at which a running count of a mask rises. */
kernel void compact(global const char *counts_buffer, ulong counts_offset, global char *found_buffer,
                    ulong found_offset, long length) {
  global const T *counts = (global const T *)(counts_buffer + counts_offset);
  const long at = get_global_id(0);
  if (at >= length) return;
  const T before = at ? counts[at - 1] : 0;
  if (counts[at] != before) ((global long *)(found_buffer + found_offset))[before] = at;
}

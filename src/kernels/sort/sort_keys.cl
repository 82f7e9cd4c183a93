/* Turns each element into its key; or, without MAKES_KEYS, each key back into its element. */

INLINE void run_item(PARAMETERS, int item) {
  key keys[EACH];
#pragma unroll
  for (int i = 0; i < EACH; i++) {
    const int at = min((uint)item + i * SPACING, (uint)LAST);
#if MAKES_KEYS
    const int row = DIVIDE(at, LENGTH);
    keys[i] = key_of(load_x(ARGUMENTS, row, at - row * LENGTH));
#else
    keys[i] = ((global key *)KEYS)[at];
#endif
  }
#pragma unroll
  for (int i = 0; i < EACH; i++) {
    const uint at = (uint)item + i * SPACING;
    if (at > LAST) return;
    const int row = DIVIDE(at, LENGTH), position = at - row * LENGTH;
#if MAKES_KEYS
    ((global key *)KEYS)[at] = IN_ORDER(keys[i]);
#else
    store_y(ARGUMENTS, row, position, element_of(IN_ORDER(keys[i])));
#endif
#if HAS_POSITIONS
    POSITIONS[at] = position;
#endif
  }
}

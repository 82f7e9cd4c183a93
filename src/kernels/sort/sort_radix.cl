/* One digit of a radix sort, least significant first. An item is a chunk of a row. Rows of several
 * chunks have their digits counted by a launch without MOVES first. */

#define DIGIT(k) ((int)((k) >> SHIFT) & (DIGITS - 1))

INLINE void run_item(PARAMETERS, int item) {
  const global key *keys = (global key *)KEYS;
  const int row = item / CHUNKS, chunk = item - row * CHUNKS;
  const int start = row * LENGTH + chunk * CHUNK;
  const int end = start + min(CHUNK, LENGTH - chunk * CHUNK);
  int slots[DIGITS];
  if (!MOVES || CHUNKS == 1) {
    for (int digit = 0; digit < DIGITS; digit++) slots[digit] = 0;
    for (int i = start; i < end; i++) slots[DIGIT(keys[i])]++;
  }
#if MOVES
  int next = row * LENGTH;
  for (int digit = 0; digit < DIGITS; digit++)
    for (int other = 0; other < CHUNKS; other++) {
      const int count =
          CHUNKS == 1 ? slots[digit] : COUNTS[(row * CHUNKS + other) * DIGITS + digit];
      if (other == chunk) slots[digit] = next;
      next += count;
    }
  for (int i = start; i < end; i++) {
    const key moved = keys[i];
    const int slot = slots[DIGIT(moved)]++;
    ((global key *)NEW_KEYS)[slot] = moved;
#if HAS_POSITIONS
    NEW_POSITIONS[slot] = POSITIONS[i];
#endif
  }
#else
  for (int digit = 0; digit < DIGITS; digit++) COUNTS[item * DIGITS + digit] = slots[digit];
#endif
}

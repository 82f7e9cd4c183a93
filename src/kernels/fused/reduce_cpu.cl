/* Reduces with one item for SLOTS results, over one SHARE of the reduced positions. It visits
 * all its results every RUN positions, so that it reads memory in a few forward streams. */
INLINE void run_item(PARAMETERS, int item) {
  const int part = item / SLOT_GROUPS;
  state running[MOST_SLOTS];
  older_sums older[MOST_SLOTS];
  const index_t first_vector = (index_t)(item % SLOT_GROUPS) * SLOTS;
  const int slots = min((index_t)SLOTS, KEPT_VECTORS - first_vector);
  const index_t first = (index_t)part * SHARE;
  const int length = min(SHARE, REDUCED_VECTORS - first);

  for (int done = 0; done < length; done += RUN) {
    const int end = min(done + RUN, length);
#pragma unroll 1
    for (int slot = 0; slot < slots; slot++) {
      state current;
      if (done == 0)
        start(&current, &older[slot]);
      else
        COPY(current, running[slot]);
      for (int at = done;;) {
        const int stop = min((at | (CARRY_STEPS - 1)) + 1, end);
#pragma unroll 1
        do accumulate(ARGUMENTS, &current, 0, first_vector + slot, first + at, at + 1);
        while (++at < stop);
        if (at & (CARRY_STEPS - 1)) break;
        carry(&older[slot], &current);
        if (at == end) break;
      }
      if (end < length) {
        COPY(running[slot], current);
      } else {
        total sum;
        fold(&sum, &current, &older[slot], length);
        finish(ARGUMENTS, &sum, first_vector + slot, part);
      }
    }
  }
}

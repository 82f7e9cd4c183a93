/* The vote that ends a loop which a whole group goes round while any of its work-items is on. Each
 * turn has a number, of the type T, and a barrier of the caller's between `stay` and `anyone`.
 * Successive turns use the two slots alternately, so they need no other. Nor need the slots be
 * cleared: what was left in one can only add a turn in which nobody is on. */
INLINE void OWN(stay)(volatile local T *slots, T turn, bool is_on) {
  if (is_on) slots[turn & 1] = turn;
}

INLINE bool OWN(anyone)(volatile local T *slots, T turn) { return slots[turn & 1] == turn; }

/* For a caller that keeps no count, a number that uses the first slot alone. It takes a barrier
 * before `stay` too. */
INLINE T OWN(next)(volatile local T *slots) { return (*slots | 1) + 1; }

/* Walks outwards from each peak of a signal of T. A walk steps over a whole block of BLOCK samples
 * where the block's `lows` and `highs` show that it would not stop there. */

/* Whether a walk that has come to `i` is about to cross a whole block, on its way to `limit`. */
static bool starts_block(long i, long limit, int step) {
  return (i & (BLOCK - 1)) == (step > 0 ? 0 : BLOCK - 1) && (limit - i) * step >= BLOCK;
}

/* An item is one side of a peak. It finds the nearest of the lowest samples before a higher one. */
KERNEL find_bases(long2 range, ARRAY(long, bases), ARRAY(const T, x), ARRAY(const T, lows),
                  ARRAY(const T, highs), ARRAY(const long, peaks), ARRAY(const long, limits)) {
  long item = ITEM;
  if (item >= range.y) return;
  OPEN(bases), OPEN(x), OPEN(lows), OPEN(highs), OPEN(peaks), OPEN(limits);
  int step = item & 1 ? 1 : -1;
  long base = peaks[item >> 1], limit = limits[item];
  T top = x[base], lowest = top;
  for (long i = base; (limit - i) * step >= 0 && x[i] <= top;) {
    bool leaps = starts_block(i, limit, step) && highs[i / BLOCK] <= top;
    T low = leaps ? lows[i / BLOCK] : x[i];
    if (low < lowest) lowest = low, base = i;
    i += leaps ? BLOCK * step : step;
  }
  while (x[base] > lowest) base += step;
  bases[item] = base;
}

/* The same items find the first sample that is not above a peak's level, or else its base. */
KERNEL find_crossings(long2 range, ARRAY(long, crossings), ARRAY(const T, x), ARRAY(const T, lows),
                      ARRAY(const T, levels), ARRAY(const long, peaks), ARRAY(const long, bases)) {
  long item = ITEM;
  if (item >= range.y) return;
  OPEN(crossings), OPEN(x), OPEN(lows), OPEN(levels), OPEN(peaks), OPEN(bases);
  int step = item & 1 ? 1 : -1;
  long i = peaks[item >> 1], limit = bases[item];
  T level = levels[item >> 1];
  while (i != limit && level < x[i]) {
    i += starts_block(i, limit, step) && level < lows[i / BLOCK] ? BLOCK * step : step;
  }
  crossings[item] = i;
}

/* The order is that of _peaks.py. */
enum { OPEN_QUESTION, KEPT, DROPPED };

/* A peak is dropped if one that is kept is too near, and kept once all the higher ones that are
 * near have been dropped. An item takes `run` of the peaks in `queue`. Verdicts are final, so the
 * order of the items changes only how many of them a launch reaches. */
KERNEL thin(long2 range, ARRAY(volatile int, verdicts), ARRAY(const long, peaks),
            ARRAY(const long, ranks), ARRAY(const long, queue), long count, long distance,
            long run) {
  if (ITEM >= range.y) return;
  OPEN(verdicts), OPEN(peaks), OPEN(ranks), OPEN(queue);
  for (long turn = 0; turn < run; turn++) {
    long own = queue[ITEM * run + turn];
    if (verdicts[own] != OPEN_QUESTION) continue;
    int verdict = KEPT;
    for (int step = -1; step <= 1; step += 2) {
      for (long k = own + step; verdict != DROPPED && k >= 0 && k < count; k += step) {
        if ((peaks[k] - peaks[own]) * step >= distance) break;
        int theirs = ranks[k] > ranks[own] ? verdicts[k] : DROPPED;
        if (theirs != DROPPED) verdict = theirs == KEPT ? DROPPED : OPEN_QUESTION;
      }
    }
    verdicts[own] = verdict;
  }
}

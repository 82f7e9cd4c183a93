/* Every filter: a weighted sum, an extreme or a rank of the taps around each element.
 *
 * A work-item takes RUN consecutive elements of the flat array, as one vector. Only the AXES axes
 * that are filtered matter. A row of `taps` is a tap's offset along each, and then its flat one. */

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define VECTOR JOIN(WORK, RUN)
#define COUNTS JOIN(int, RUN)

typedef struct {
  long stride[AXES], length[AXES], lowest[AXES], highest[AXES], mode[AXES];
  long elements, taps, option;
} geometry;

/* Whether every tap of every element of the run lies inside the array. */
static bool is_interior(const geometry *g, INDEX first) {
  bool interior = first + RUN <= g->elements;
#pragma unroll
  for (int axis = 0; axis < AXES; axis++) {
    INDEX stride = g->stride[axis], line = cw_divide(first, stride),
          at = cw_modulo(line, (INDEX)g->length[axis]);
    INDEX last = at + cw_divide(first + RUN - 1, stride) - line;
    interior &= at + g->lowest[axis] >= 0 && last + g->highest[axis] < g->length[axis];
  }
  return interior;
}

static VECTOR near_edge(const geometry *g, global const SOURCE *source, global const INDEX *tap,
                        INDEX first, INDEX places[RUN][AXES], WORK fill) {
  WORK values[RUN];
#pragma unroll 4
  for (int r = 0; r < RUN; r++) {
    INDEX flat = min(first + r, (INDEX)g->elements - 1);
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
      INDEX place = extended(places[r][axis] + tap[axis], g->length[axis], g->mode[axis]);
      inside &= place >= 0;
      flat += (place - places[r][axis]) * (INDEX)g->stride[axis];
    }
    values[r] = inside ? (WORK)source[flat] : fill;
  }
  return JOIN(vload, RUN)(0, values);
}

#define INNER_TAP(t)                                                                               \
  JOIN(convert_, VECTOR)(JOIN(vload, RUN)(0, source + (first + taps[(t) * (AXES + 1) + AXES])))
#define OUTER_TAP(t) near_edge(&g, source, taps + (t) * (AXES + 1), first, places, fill)
#define TAP(t) (interior ? INNER_TAP(t) : OUTER_TAP(t))

KERNEL filter(long2 range, ARRAY(WORK, result), ARRAY(const SOURCE, source),
              ARRAY(const INDEX, taps), ARRAY(const WORK, weights), geometry g, WORK fill,
              WORK divisor) {
  if (ITEM >= range.y) return;
  OPEN(result), OPEN(source), OPEN(taps), OPEN(weights);
  INDEX first = ITEM * RUN, places[RUN][AXES];
  int count = g.taps;
  bool interior = is_interior(&g, first);
  if (!interior) {
#pragma unroll 4
    for (int r = 0; r < RUN; r++) {
      INDEX flat = min(first + r, (INDEX)g.elements - 1);
#pragma unroll
      for (int axis = 0; axis < AXES; axis++) {
        places[r][axis] = cw_modulo(cw_divide(flat, (INDEX)g.stride[axis]), (INDEX)g.length[axis]);
      }
    }
  }

#if defined(SUM)
  /* With the option, a weight of zero hides even a NaN. */
  VECTOR value = 0;
  for (int t = 0; t < count; t++) {
    if (!g.option || weights[t] != 0) value += TAP(t) * weights[t];
  }
  if (divisor != 1) value = cw_divide(value, divisor);
#elif defined(PAIRED)
  /* The weights are even (option 1) or odd (-1) about the middle one. Adding in SciPy's order
   * matters when the result is then cut to an integer. */
  VECTOR value = TAP(count / 2) * weights[count / 2];
  for (int t = 0; t < count / 2; t++) {
    value += (TAP(t) + (WORK)g.option * TAP(count - 1 - t)) * weights[t];
  }
#elif defined(EXTREME)
  /* The largest if the option is set, or else the smallest, after adding any weights. */
  VECTOR value = 0;
  for (int t = 0; t < count; t++) {
    VECTOR x = TAP(t);
    if (weights) x += weights[t];
    value = t == 0 ? x : ((g.option ? x > value : x < value) | (x != x)) ? x : value;
  }
#elif defined(NETWORK)
  /* The integer of rank PLACE among a few TAPS, which are read once and sorted in registers. The
   * compiler drops the comparisons that cannot reach that place. */
  VECTOR held[TAPS], value = 0;
#pragma unroll
  for (int t = 0; t < TAPS; t++) held[t] = 0;
  if (interior) {
#pragma unroll
    for (int t = 0; t < TAPS; t++) held[t] = INNER_TAP(t);
  } else {
    /* This long way of reading stays rolled, so the taps move along to keep each index constant. */
    for (int t = 0; t < count; t++) {
#pragma unroll
      for (int k = 1; k < TAPS; k++) held[k - 1] = held[k];
      held[TAPS - 1] = OUTER_TAP(t);
    }
  }
#define ORDER(a, b) value = min(held[a], held[b]), held[b] = max(held[a], held[b]), held[a] = value;
  COMPARISONS
  value = held[PLACE];
#else
  /* The integer whose rank is the option. It lies from `value` to `high`. Each pass counts the taps
   * up to the midpoint, and moves one bound in to the nearest tap on the right side of it. That
   * needs no storage, takes about log2(count) passes, and never takes more than WORK has bits. */
  VECTOR value = (WORK)LEAST, high = (WORK)MOST;
  for (int pass = 0; pass < 8 * sizeof(WORK) && any(value < high); pass++) {
    VECTOR middle = hadd(value, high), below = value, above = high, least = high, most = value;
    COUNTS reached = 0;
    for (int t = 0; t < count; t++) {
      VECTOR x = TAP(t);
      reached -= JOIN(convert_, COUNTS)(x <= middle);
      below = x <= middle ? max(below, x) : below;
      above = x <= middle ? above : min(above, x);
      least = min(least, x);
      most = max(most, x);
    }
    JOIN(MASK, RUN) lower = JOIN(convert_, JOIN(MASK, RUN))(reached > (int)g.option);
    value = lower ? max(value, least) : above;
    high = lower ? below : min(high, most);
  }
#endif

  if (first + RUN <= g.elements) {
    JOIN(vstore, RUN)(value, 0, result + first);
    return;
  }
  WORK values[RUN];
  JOIN(vstore, RUN)(value, 0, values);
#pragma unroll
  for (int r = 0; r < RUN; r++) {
    if (first + r < g.elements) result[first + r] = values[r];
  }
}

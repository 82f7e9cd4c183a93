/* Filters along the middle axis of an array (outer, length, inner) of T, which may be COMPLEX. */

static T times(T a, T b) {
#if COMPLEX
  return (T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
#else
  return a * b;
#endif
}

#ifdef UPFIRDN

typedef struct {
  long length, inner, results, taps, up, down, first;
} geometry;

/* A work-item takes one result, and only those taps that meet a sample. */
KERNEL upfirdn(long2 range, ARRAY(T, result), ARRAY(const T, source), ARRAY(const T, taps),
               geometry g) {
  if (ITEM >= range.y) return;
  OPEN(result), OPEN(source), OPEN(taps);
  INDEX item = ITEM, inner = g.inner, up = g.up, count = g.taps;
  INDEX row = cw_divide(item, inner), outer = cw_divide(row, (INDEX)g.results);
  INDEX time = (INDEX)g.first + (row - outer * (INDEX)g.results) * (INDEX)g.down;
  INDEX sample = min((INDEX)cw_divide(time, up), (INDEX)g.length - 1);
  source += outer * (INDEX)g.length * inner + (item - row * inner);
  T sum = 0;
  for (INDEX tap = time - sample * up; tap < count && sample >= 0; tap += up, sample--) {
    sum += times(taps[tap], source[sample * inner]);
  }
  result[item] = sum;
}

#else

/* A work-item takes one chunk of one line, from `begin` on and before `end`. */
typedef struct {
  long length, inner, lines, chunks, chunk, warm_up, begin, end, sections, order;
} geometry;

typedef struct {
  long line, chunk, origin, first, last;
} task;

static task task_of(const geometry *g, long item) {
  long chunk = cw_divide(item, g->lines), line = item - chunk * g->lines;
  long outer = cw_divide(line, g->inner), first = g->begin + chunk * g->chunk;
  long origin = outer * g->length * g->inner + (line - outer * g->inner);
  return (task){line, chunk, origin, first, min(first + g->chunk, g->end)};
}

/* Fills the chunks that follow a NaN or an infinity, which their warm-up may not have met. */
KERNEL spoil(long2 range, ARRAY(T, result), ARRAY(T, finals), ARRAY(const int, first_spoiled),
             geometry g) {
  if (ITEM >= range.y) return;
  OPEN(result), OPEN(finals), OPEN(first_spoiled);
  task t = task_of(&g, ITEM);
  if (t.chunk <= first_spoiled[t.line]) return;
  for (long i = t.first; i < t.last; i++) result[t.origin + i * g.inner] = (T)NAN;
  long states = t.last == g.end ? g.sections * g.order * (1 + HISTORY) : 0;
  for (long k = 0; k < states; k++) finals[t.line * states + k] = (T)NAN;
}

/* With SECTIONS and ORDER, the state and the coefficients are in registers. Otherwise they stay in
 * memory, and a line is one chunk. */
#if SECTIONS
#define SPACE private
#define UNROLLED _Pragma("unroll")
#define SECTION_COUNT SECTIONS
#define DELAYS ORDER
#else
#define SPACE global
#define UNROLLED
#define SECTION_COUNT sections
#define DELAYS order
#endif

#define WIDTH (DELAYS * (1 + HISTORY))

/* One sample through all the sections, each of which has b0 to bn, and then a1 to an. With HISTORY
 * a state is the last inputs and then the last outputs, oldest first. Otherwise it is that of the
 * transposed direct form II. */
static T advance(T x, SPACE T *state, SPACE const T *weights, int sections, int order) {
  UNROLLED for (int s = 0; s < SECTION_COUNT; s++) {
    SPACE const T *b = weights + s * (2 * DELAYS + 1), *a = b + DELAYS;
    SPACE T *z = state + s * WIDTH;
#if HISTORY
    T y = times(b[0], x);
    UNROLLED for (int k = DELAYS; k > 0; k--) {
      y += times(b[k], z[DELAYS - k]) - times(a[k], z[WIDTH - k]);
    }
    UNROLLED for (int k = 1; k < WIDTH; k++) z[k - 1] = z[k];
    z[DELAYS - 1] = x, z[WIDTH - 1] = y;
#else
    T y = z[0] + times(b[0], x);
    UNROLLED for (int k = 1; k < DELAYS; k++) z[k - 1] = z[k] + times(b[k], x) - times(a[k], y);
    z[DELAYS - 1] = times(b[DELAYS], x) - times(a[DELAYS], y);
#endif
    x = y;
  }
  return x;
}

/* Samples are loaded and stored RUN at a time, so that a line uses whole sectors of memory. */
#define RUN 8

/* A later chunk starts from rest, `warm_up` samples early: by then the filter has forgotten. */
KERNEL recur(long2 range, ARRAY(T, result), ARRAY(T, finals), ARRAY(const T, source),
             ARRAY(const T, initials), ARRAY(const T, coefficients), geometry g) {
  if (ITEM >= range.y) return;
  OPEN(result), OPEN(finals), OPEN(source), OPEN(initials), OPEN(coefficients);
  task t = task_of(&g, ITEM);
  int sections = g.sections, order = g.order;
  long inner = g.inner, first_state = t.line * sections * WIDTH;
#if SECTIONS
  T state[SECTIONS * WIDTH], weights[SECTIONS * (2 * ORDER + 1)];
  UNROLLED for (int k = 0; k < SECTIONS * (2 * ORDER + 1); k++) weights[k] = coefficients[k];
#else
  global T *state = finals + first_state;
  global const T *weights = coefficients;
#endif
  long i = max(t.first - g.warm_up, g.begin);
  UNROLLED for (int k = 0; k < SECTION_COUNT * WIDTH; k++) {
    state[k] = i == g.begin ? initials[first_state + k] : (T)0;
  }
  source += t.origin, result += t.origin;
  /* A chunk and a warm-up are whole runs. */
  for (; i + RUN <= t.last; i += RUN) {
    T run[RUN];
#pragma unroll
    for (int r = 0; r < RUN; r++) run[r] = source[(i + r) * inner];
#pragma unroll
    for (int r = 0; r < RUN; r++) run[r] = advance(run[r], state, weights, sections, order);
    if (i < t.first) continue;
#pragma unroll
    for (int r = 0; r < RUN; r++) result[(i + r) * inner] = run[r];
  }
  for (; i < t.last; i++) {
    result[i * inner] = advance(source[i * inner], state, weights, sections, order);
  }
#if SECTIONS
  if (t.last < g.end) return;
  UNROLLED for (int k = 0; k < SECTIONS * WIDTH; k++) finals[first_state + k] = state[k];
#endif
}

#endif

/* Delaunay's triangulation, in which each point finds its own triangles by gift wrapping.
 *
 * Points are distinct, sorted by x, and have whole coordinates up to 2^29. So every test is exact,
 * and all the points agree. Of four on one circle, the last counts as lifted a little. */

#define POINT(i) vload2(i, points)

/* Twice the area, which is positive if the corners go anticlockwise. */
static long area(int2 a, int2 b, int2 c) {
  return (long)(b.x - a.x) * (c.y - a.y) - (long)(b.y - a.y) * (c.x - a.x);
}

static long squared(int2 a, int2 b) {
  return (long)(a.x - b.x) * (a.x - b.x) + (long)(a.y - b.y) * (a.y - b.y);
}

/* Whether d is in the circle through a, b and c, which go anticlockwise. The determinant is added
 * up in three digits of 30 bits. */
static bool is_in_circle(global const int *points, int a, int b, int c, int d) {
  int corners[] = {a, b, c}, last = max(max(a, b), max(c, d));
  long digits[] = {0, 0, 0}, tie = -1, mask = (1 << 30) - 1;
#pragma unroll
  for (int i = 0; i < 3; i++) {
    long height = squared(POINT(corners[i]), POINT(d));
    long share = area(POINT(corners[(i + 1) % 3]), POINT(corners[(i + 2) % 3]), POINT(d));
    digits[0] += (height & mask) * (share & mask);
    digits[1] += (height & mask) * (share >> 30) + (height >> 30) * (share & mask);
    digits[2] += (height >> 30) * (share >> 30);
    if (corners[i] == last) tie = share;
  }
  digits[1] += digits[0] >> 30;
  digits[2] += digits[1] >> 30;
  return digits[2] ? digits[2] > 0 : (digits[0] | digits[1]) & mask ? true : tie > 0;
}

static int nearest(global const int *points, int count, int p) {
  int best = -1;
  long least = LONG_MAX;
  for (int step = -1; step <= 1; step += 2) {
    for (int d = p + step; d >= 0 && d < count; d += step) {
      long across = POINT(d).x - POINT(p).x, away = squared(POINT(d), POINT(p));
      if (across * across >= least) break;
      if (away < least) least = away, best = d;
    }
  }
  return best;
}

/* The third corner of the triangle on the left of the edge from a to b, or -1. A better one would
 * be in the circle so far, so the search spreads no further than that is wide. */
static int apex(global const int *points, int count, int a, int b, int *steps) {
  int best = -1;
  float reach = INFINITY;
  for (int away = 1, open = 3; open; away++, ++*steps) {
    for (int side = 0; side < 2; side++) {
      int d = side ? a + away : a - away;
      if (d < 0 || d >= count || abs(POINT(d).x - POINT(a).x) > reach) open &= ~(1 << side);
      long size = open >> side & 1 ? area(POINT(a), POINT(b), POINT(d)) : 0;
      if (size <= 0 || (best >= 0 && !is_in_circle(points, a, b, best, d))) continue;
      best = d;
      reach = 1.01f * sqrt((float)squared(POINT(a), POINT(b))) / size *
              sqrt((float)squared(POINT(a), POINT(d))) * sqrt((float)squared(POINT(b), POINT(d)));
    }
  }
  return best;
}

/* A triangle belongs to its first point. With no `starts`, this only counts each point's.
 *
 * A point may have all the others as neighbours, so it stops after `most_steps`, and keeps its
 * place for the next launch: its state, the neighbour that it has reached, and the triangles so
 * far. */
enum { UNSTARTED, FORWARD, BACKWARD, FINISHED };

KERNEL wrap(long2 range, ARRAY(int, places), ARRAY(int, found), ARRAY(const int, points),
            ARRAY(const long, starts), long count, long most_steps) {
  if (ITEM >= range.y) return;
  OPEN(places), OPEN(found), OPEN(points), OPEN(starts);
  int p = ITEM, state = places[3 * ITEM], q = places[3 * ITEM + 1], made = places[3 * ITEM + 2];
  if (state == FINISHED) return;
  int first = nearest(points, count, p), steps = 0;
  if (state == UNSTARTED) state = FORWARD, q = first;
  while (state != FINISHED && steps < most_steps) {
    bool is_backward = state == BACKWARD;
    int r = apex(points, count, is_backward ? q : p, is_backward ? p : q, &steps);
    if (p < q && p < r) {
      if (starts) vstore3(is_backward ? (int3)(p, r, q) : (int3)(p, q, r), starts[p] + made, found);
      made++;
    }
    /* On the hull, the rest are the other way round. */
    state = r == first ? FINISHED : state + (r < 0);
    q = r < 0 ? first : r;
  }
  vstore3((int3)(state, q, made), ITEM, places);
}

/* From a triangle to the one that has a query, or to -1. Rounding to whole numbers may have put a
 * query just outside the hull. */
static long walk(global const int *points, global const int *corners, global const int *neighbors,
                 long at, int2 query) {
  for (long from = -1; at >= 0 && at != from;) {
    from = at;
    for (int k = 0; k < 3 && at == from; k++) {
      int2 a = POINT(corners[3 * at + (k + 1) % 3]), b = POINT(corners[3 * at + (k + 2) % 3]);
      int next = neighbors[3 * at + k];
      long slack = next < 0 ? (long)abs(a.x - b.x) + abs(a.y - b.y) : 0;
      if (area(a, b, query) < -slack) at = next;
    }
  }
  return at;
}

/* Starts from the triangle in `found`. Rounding makes flat triangles along the hull's straight
 * edges, which say nothing of the points between their corners, so a query in one is moved towards
 * the `centre` until it has left them. */
KERNEL locate(long2 range, ARRAY(int, found), ARRAY(const int, points), ARRAY(const int, corners),
              ARRAY(const int, neighbors), ARRAY(const uchar, are_flat), ARRAY(const int, queries),
              ARRAY(const int, centre)) {
  if (ITEM >= range.y) return;
  OPEN(found), OPEN(points), OPEN(corners), OPEN(neighbors), OPEN(are_flat), OPEN(queries);
  OPEN(centre);
  int2 query = vload2(ITEM, queries), inwards = vload2(0, centre) - query;
  long own = walk(points, corners, neighbors, found[ITEM], query), at = own;
  for (int shift = 27; shift >= 12 && at >= 0 && are_flat[at]; shift--) {
    at = walk(points, corners, neighbors, at, query + (inwards >> shift));
  }
  found[ITEM] = at < 0 || are_flat[at] ? own : at;
}

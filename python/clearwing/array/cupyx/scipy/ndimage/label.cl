/* Connected components by union and find. `parents` is a forest in which every element points to
 * itself or to an earlier one, and the background holds -1. Parents only ever fall, so each loop
 * ends, a stale read still gives an ancestor, and a component's root is its first element. */

static int root(volatile global int *parents, int element) {
  for (int parent = parents[element]; parent != element; parent = parents[element]) {
    int next = parents[parent];
    if (next != parent) atomic_min(parents + element, next);
    element = next;
  }
  return element;
}

typedef struct {
  long length[AXES], neighbours;
} geometry;

/* Joins each element to its earlier neighbours, whose offsets are the rows of `taps`. */
KERNEL join(long2 range, ARRAY(volatile int, parents), ARRAY(const int, taps), geometry g) {
  if (ITEM >= range.y) return;
  OPEN(parents), OPEN(taps);
  int i = ITEM, place[AXES];
  if (parents[i] < 0) return;
#pragma unroll
  for (int axis = AXES - 1, rest = i; axis >= 0; rest /= (int)g.length[axis], axis--) {
    place[axis] = rest % (int)g.length[axis];
  }
  for (int n = 0; n < g.neighbours; n++, taps += AXES) {
    long other = 0;
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
      int at = place[axis] + taps[axis];
      inside &= at >= 0 && at < g.length[axis];
      other = other * g.length[axis] + at;
    }
    if (!inside || parents[other] < 0) continue;
    for (int a = root(parents, i), b = root(parents, other); a != b;) {
      /* If the later one was no longer a root, its old parent is left to join. */
      int early = min(a, b), late = max(a, b), old = atomic_min(parents + late, early);
      a = early;
      b = old == late ? early : root(parents, old);
    }
  }
}

KERNEL flatten(long2 range, ARRAY(volatile int, parents)) {
  if (ITEM >= range.y) return;
  OPEN(parents);
  if (parents[ITEM] >= 0) atomic_min(parents + ITEM, root(parents, ITEM));
}

/* One axis of an exact Euclidean distance transform, as Maurer, Qi and Raghavan do it.
 *
 * A work-item takes a column of `costs`, the squared distances along the earlier axes. For each row
 * it finds the row whose cost, plus the squared distance to it, is least. Those parabolas' lower
 * envelope is built as a stack of rows in `hull`. */
KERNEL nearest_rows(long2 range, ARRAY(int, nearest), ARRAY(int, hull), ARRAY(const real, costs),
                    long rows, long columns, real spacing) {
  long column = ITEM;
  if (column >= range.y) return;
  OPEN(nearest), OPEN(hull), OPEN(costs);
  nearest += column, hull += column, costs += column;
  long count = 0;
  for (long w = 0; w < rows; w++) {
    real cost = costs[w * columns];
    if (isinf(cost)) continue;
    for (; count >= 2; count--) {
      long u = hull[(count - 2) * columns], v = hull[(count - 1) * columns];
      real a = (v - u) * spacing, b = (w - v) * spacing, middle = costs[v * columns];
      if (b * (middle - costs[u * columns]) + a * (middle - cost) <= a * b * (a + b)) break;
    }
    hull[count++ * columns] = w;
  }
  long best = count ? hull[0] : 0;
  for (long row = 0, next = 1; row < rows; row++) {
    for (; next < count; next++) {
      long other = hull[next * columns];
      real here = (best - row) * spacing, there = (other - row) * spacing;
      if (costs[best * columns] + here * here <= costs[other * columns] + there * there) break;
      best = other;
    }
    nearest[row * columns] = best;
  }
}

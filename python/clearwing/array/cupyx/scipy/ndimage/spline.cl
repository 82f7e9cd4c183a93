/* Evaluates a B-spline of ORDER, whose coefficients have AXES axes, at a point for each result.
 * The points are given, or with RESULT_AXES, are an affine map of the result's own position.
 * Along the axes whose bits are set in CARRIED, each result reads only its own position. */

#define IS_CARRIED(axis) (CARRIED >> (axis) & 1)

typedef struct {
  long length[AXES], mode, padding, results, result_length[RESULT_AXES + 1];
} geometry;

/* Folds a coordinate into the line. In SciPy's modes "wrap" and "constant", the line ends at the
 * middles of its outer elements. */
static PLACE folded(PLACE x, PLACE length, int mode) {
  PLACE last = length - 1;
  if (x >= 0 && x <= last) return x;
  if (mode == GRID_CONSTANT || mode == NEAREST) return clamp(x, (PLACE)-8, last + 8);
  if (last == 0) return 0;
  if (mode == WRAP) return x < 0 ? fmod(x, last) + last : fmod(x, last);
  if (mode == GRID_WRAP) return x < 0 ? fmod(x, length) + length : fmod(x, length);
  PLACE edge = mode == REFLECT ? (PLACE)0.5f : 0, span = last + 2 * edge;
  x = fmod(fabs(x + edge), 2 * span);
  return (x > span ? 2 * span - x : x) - edge;
}

KERNEL interpolate(long2 range, ARRAY(WORK, result), ARRAY(const SOURCE, source),
                   ARRAY(const PLACE, points), geometry g, WORK fill) {
  long i = ITEM;
  if (i >= range.y) return;
  OPEN(result), OPEN(source), OPEN(points);
  INDEX position[RESULT_AXES + 1], rest = i;
#pragma unroll
  for (int axis = RESULT_AXES - 1; axis >= 0; axis--) {
    position[axis] = cw_modulo(rest, (INDEX)g.result_length[axis]);
    rest = cw_divide(rest, (INDEX)g.result_length[axis]);
  }

  /* The llvmpipe of Mesa 22.3 crashes if a loop that it does not unroll indexes an argument. */
  INDEX length[AXES];
  for (int axis = 0; axis < AXES; axis++) length[axis] = g.length[axis];
  int tap_mode = g.mode == WRAP || g.mode == CONSTANT ? MIRROR : g.mode, count = 1;
  INDEX places[AXES][ORDER + 1];
  WORK weights[AXES][ORDER + 1];
#pragma unroll
  for (int axis = 0; axis < AXES; axis++) {
    if (IS_CARRIED(axis)) continue;
    global const PLACE *row = points + axis * (RESULT_AXES + 1);
    PLACE x = RESULT_AXES ? row[RESULT_AXES] : points[axis * g.results + i];
#pragma unroll
    for (int k = 0; k < RESULT_AXES; k++) x += position[k] * row[k];
    if (!isfinite(x) || (g.mode == CONSTANT && (x < 0 || x > length[axis] - 1))) {
      result[i] = fill;
      return;
    }
    x = folded(x + g.padding, length[axis], g.mode) + (ORDER % 2 ? 0 : 0.5f);
    /* Cox and de Boor's recurrence, on knots one apart. */
    WORK t = x - floor(x), *w = weights[axis];
    w[0] = 1;
#pragma unroll
    for (int degree = 1; degree <= ORDER; degree++) {
      WORK carried = 0;
#pragma unroll
      for (int k = 0; k < degree; k++) {
        WORK part = w[k] * cw_divide((WORK)1, degree);
        w[k] = carried + (k + 1 - t) * part;
        carried = (t + (degree - 1 - k)) * part;
      }
      w[degree] = carried;
    }
#pragma unroll
    for (int k = 0; k <= ORDER; k++) {
      places[axis][k] = extended((INDEX)floor(x) - ORDER / 2 + k, length[axis], tap_mode);
    }
    count *= ORDER + 1;
  }

  WORK sum = 0;
#pragma unroll 16
  for (int tap = 0; tap < count; tap++) {
    WORK weight = 1;
    INDEX flat = 0;
    bool inside = true;
#pragma unroll
    for (int axis = 0, digits = tap; axis < AXES; axis++) {
      if (IS_CARRIED(axis)) {
        flat = flat * length[axis] + position[axis];
        continue;
      }
      INDEX place = places[axis][digits % (ORDER + 1)];
      inside &= place >= 0;
      flat = flat * length[axis] + place;
      weight *= weights[axis][digits % (ORDER + 1)];
      digits /= ORDER + 1;
    }
    sum += weight * (inside ? (WORK)source[flat] : fill);
  }
  result[i] = sum;
}

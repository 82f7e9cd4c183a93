/* Non-max suppression, by the rules of linear/teams.cl. A task is a list of scores. */

/* The two least coordinates, and then the two greatest. */
INLINE float4 box_at(global const float *boxes, int index) {
  const float4 box = vload4(index, boxes);
  return (float4)(fmin(box.xy, box.zw), fmax(box.xy, box.zw));
}

INLINE float area_of(float2 least, float2 most) {
  const float2 sides = fmax(most - least, 0.0f);
  return sides.x * sides.y;
}

INLINE float overlap_of(float4 a, float4 b) {
  const float shared = area_of(fmax(a.xy, b.xy), fmin(a.zw, b.zw));
  return shared > 0 ? cw_divide(shared, area_of(a.xy, a.zw) + area_of(b.xy, b.zw) - shared) : 0;
}

/* Each round lowers the `left` scores for the box that was chosen last, and chooses the next. A box
 * that is out has NaN there. A negative score rises as it is scaled, but keeps its rank.
 *
 * `sizes` has the boxes in a list, the lists that share them, and the places in a result. `rounds`
 * has the first and the end. `limits` has the overlap, the score, and the Gaussian's factor. */
kernel GROUP void suppress(TASKS, ARRAY(found), ARRAY(kept), ARRAY(left), ARRAY(scores),
                           ARRAY(boxes), long4 sizes, int2 rounds, float4 limits) {
  START;
  const int count = sizes.x;
  global int *found = ELEMENTS(int, found) + task * sizes.z;
  global float *kept = ELEMENTS(float, kept) + task * sizes.z;
  global float *left = ELEMENTS(float, left) + task * count;
  global const float *scores = ELEMENTS(float, scores) + task * count;
  global const float *boxes = ELEMENTS(float, boxes) + cw_divide(task, sizes.y) * count * 4;
  int chosen = rounds.x > 0 ? found[rounds.x - 1] : 0;
  for (int round = rounds.x; round < rounds.y && chosen >= 0; round++) {
    const float4 last = box_at(boxes, chosen);
    float best = -INFINITY;
    int own = count;
    EACH(i, 0, count) {
      float score = left[i];
      if (isnan(score)) continue;
      if (round > 0) {
        const float overlap = overlap_of(box_at(boxes, i), last);
        if (limits.z < 0 && overlap > 0) score *= exp(limits.z * overlap * overlap);
        if (i == chosen || (limits.z == 0 && overlap > limits.x) || !(score > limits.y))
          score = NAN;
        left[i] = score;
      }
      const float rank = score < 0 ? scores[i] : score;
      if (rank > best) {
        best = rank;
        own = i;
      }
    }
    chosen = team_least(members, best == team_largest(members, best) ? own : count);
    if (chosen == count) chosen = -1;
    if (chosen == own) {
      found[round] = own;
      kept[round] = left[own];
    }
  }
}

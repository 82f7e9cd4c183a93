/* Non-max suppression. A team of work-items goes through a list once for each box that it keeps. */
#include <math.h>

#include "ops/linear/teams.h"
#include "ops/own_kernels.h"

/* A launch gives so many visits of a box to each of so many teams, far from any watchdog. */
enum { VISITS = 1 << 22, TEAMS = 64, LANES = 256 };
enum { FOUND, KEPT, LEFT, SCORES, BOXES, CELLS };

static bool launch_rounds(cw_device *device, cw_cell *const *cells, integers shape, int64_t places,
                          const cw_suppression *how) {
  int64_t first = 0, tasks = shape.at[0] * shape.at[1];
  const int64_t sizes[4] = {shape.at[2], shape.at[1], places};
  const float limits[4] = {(float)how->overlap, (float)how->least_score,
                           how->softness > 0 ? -0.5F / (float)how->softness : 0};
  int32_t rounds[2] = {0};
  cw_argument arguments[CELLS + 5] = {
      by_value(&first, sizeof first), by_value(&tasks, sizeof tasks),
      [CELLS + 2] = by_value(sizes, sizeof sizes), by_value(rounds, sizeof rounds),
      by_value(limits, sizeof limits)};
  for (int i = 0; i < CELLS; i++) {
    if (!cells[i]) return false;
    arguments[2 + i] = (cw_argument){.kind = i < SCORES ? CW_ARGUMENT_UPDATED : CW_ARGUMENT_READ,
                                     i == FOUND ? CW_INT32 : CW_FLOAT32,
                                     cells[i]};
  }
  const char *profile = cw_device_profile(device);
  if (!profile) return false;
  int lanes = teams_have_one_lane(profile) ? 1 : LANES;
  own_kernel kernel = {device, "suppress", {source_teams, source_suppression}, CW_FLOAT32, ""};
  (void)snprintf(kernel.macros, sizeof kernel.macros, "#define LANES %d\n", lanes);
  const cw_range range = {{(size_t)tasks, 1, 1}, {(size_t)lanes, 1, 1}};
  int64_t each = larger(VISITS / shape.at[2] / divide_up(tasks, TEAMS), 1);
  for (; rounds[0] < places; rounds[0] = rounds[1]) {
    rounds[1] = (int32_t)smaller(rounds[0] + each, places);
    if (own_kernel_launch(&kernel, &range, LENGTH(arguments), arguments) != CW_OK) return false;
  }
  return true;
}

cw_value *cw_suppress(cw_value *boxes, cw_value *scores, const cw_suppression *how,
                      cw_value **kept) {
  COMPOSING(boxes, scores, how, kept);
  integers shape = shape_of(scores);
  uint32_t dtypes = FLOATS & ~DTYPE(CW_FLOAT64);
  CHECK(has_dtype("the boxes", boxes, dtypes) && has_dtype("the scores", scores, dtypes));
  CHECK(rank_is("the scores", shape, 3) &&
        shape_is("the boxes", shape_of(boxes), SHAPE(shape.at[0], shape.at[2], 4)));
  REQUIRE(on(boxes) == on(scores), "the boxes and the scores are on different devices");
  REQUIRE(shape.at[2] <= INT32_MAX - LANES, "a list of %jd boxes is too long", shape.at[2]);
  REQUIRE(how->most >= 0, "the number of boxes to keep is negative: %jd", how->most);
  REQUIRE(how->overlap >= 0 && how->overlap <= 1,
          "the overlap's threshold must be in [0, 1], not %g", how->overlap);
  REQUIRE(how->softness >= 0, "the softness must not be negative, but is %g", how->softness);
  integers result = SHAPE(shape.at[0], shape.at[1], smaller(how->most, shape.at[2]));
  cw_value *wide = widened(scores);
  cw_value *values[CELLS] = {
      filled(on(scores), CW_INT32, result, -1), filled(on(scores), CW_FLOAT32, result, 0),
      cw_select(with_number(CW_GREATER, wide, how->least_score), wide, cw_scalar_like(wide, NAN)),
      wide, widened(boxes)};
  if (volume(result, 0, 3) > 0) {
    cw_cell *cells[CELLS];
    for (int i = 0; i < CELLS; i++) cells[i] = cell_holding(values[i]);
    bool has_run = launch_rounds(on(scores), cells, shape, result.at[2], how);
    const cw_layout whole = cw_layout_packed(result.count, result.at);
    for (int i = FOUND; i <= KEPT; i++)
      values[i] = has_run ? cw_cell_read(cells[i], dtype_of(values[i]), &whole) : NULL;
    for (int i = 0; i < CELLS; i++) cw_cell_release(cells[i]);
  }
  cw_value *others[] = {cw_cast(values[KEPT], dtype_of(scores))};
  return GIVE_WITH(values[FOUND], 1, others, kept);
}

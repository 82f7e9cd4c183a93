/* Bands and diagonals of matrices. */
#include "ops/composing.h"

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t within(int64_t n, int64_t low, int64_t high) {
  return n < low ? low : least(n, high);
}

static integers matrix_of(cw_value *x) {
  return part_of(shape_of(x), cw_value_rank(x) - 2, cw_value_rank(x));
}

/* Positions in a matrix or its packed band, in 32 bits where any of their sums and products fit. */
static cw_value *places(cw_value *x, integers shape, int axis) {
  integers matrix = matrix_of(x);
  double side = (double)matrix.at[0] + (double)matrix.at[1];
  bool fits = side * (double)(least(matrix.at[0], matrix.at[1]) + 2) < 0x1p31;
  return positions(on(x), fits ? CW_INT32 : CW_INT64, shape, axis);
}

/* Which diagonal each element of a matrix lies on. */
static cw_value *diagonal_numbers(cw_value *x) {
  return subtract(places(x, matrix_of(x), 1), places(x, matrix_of(x), 0));
}

cw_value *cw_band_part(cw_value *x, int64_t lowest, int64_t highest) {
  COMPOSING(x);
  CHECK(rank_is_at_least("the matrices", shape_of(x), 2));
  integers matrix = matrix_of(x);
  lowest = within(lowest, -matrix.at[0], matrix.at[1]);
  highest = within(highest, -matrix.at[0], matrix.at[1]);
  cw_value *from_lowest = plus(diagonal_numbers(x), (double)-lowest);
  return GIVE(where(is_within(from_lowest, highest - lowest + 1), x));
}

/* Gives the shape of one matrix's packed diagonals. */
static bool fit_band(cw_value *x, const cw_band *band, integers *packed) {
  if (!rank_is_at_least("the matrices", shape_of(x), 2)) return false;
  integers matrix = matrix_of(x);
  if (band->lowest > band->highest || (band->lowest <= -matrix.at[0] && band->lowest != 0) ||
      (band->highest >= matrix.at[1] && band->highest != 0))
    return refused("a matrix of shape %s lacks the diagonals %jd to %jd", shape_text(matrix),
                   band->lowest, band->highest);
  int64_t longest =
      least(matrix.at[0] + least(band->highest, 0), matrix.at[1] + least(-band->lowest, 0));
  int64_t count = band->highest - band->lowest + 1;
  *packed = count == 1 ? SHAPE(longest) : SHAPE(count, longest);
  return true;
}

/* How much padding comes before each of these diagonals in its packed row. */
static cw_value *indents(cw_value *x, const cw_band *band, int64_t longest, cw_value *numbers) {
  integers matrix = matrix_of(x);
  cw_value *length =
      minimum(plus(with_number(CW_MINIMUM, numbers, 0), (double)matrix.at[0]),
              plus(negative(with_number(CW_MAXIMUM, numbers, 0)), (double)matrix.at[1]));
  cw_value *spare = plus(negative(length), (double)longest);
  return cw_select(with_number(CW_GREATER, numbers, 0), times(spare, band->are_upper_at_end),
                   times(spare, band->are_lower_at_end));
}

/* Picks from the last `axes` axes of `x`, taken as one. */
static cw_value *picked(cw_value *x, int axes, cw_value *indices) {
  integers shape = shape_of(x);
  int batch = shape.count - axes;
  integers flat = joined(part_of(shape, 0, batch), SHAPE(volume(shape, batch, shape.count)));
  return cw_gather(reshaped(x, flat), indices, batch);
}

cw_value *cw_diagonals(cw_value *x, const cw_band *band, cw_value *padding) {
  COMPOSING(x, band, padding);
  integers packed = {0};
  CHECK(fit_band(x, band, &packed) && rank_is("the padding", shape_of(padding), 0));
  integers matrix = matrix_of(x);
  cw_value *along = places(x, packed, packed.count - 1);
  cw_value *numbers = cw_scalar_like(along, (double)band->highest);
  if (packed.count == 2) {
    numbers = subtract(numbers, places(x, packed, 0));
    along = subtract(along, indents(x, band, packed.at[1], numbers));
  }
  cw_value *row = subtract(along, with_number(CW_MINIMUM, numbers, 0));
  cw_value *column = add(row, numbers);
  cw_value *exists = both(is_within(row, matrix.at[0]), is_within(column, matrix.at[1]));
  cw_value *index = add(times(cw_cast(row, CW_INT64), (double)matrix.at[1]), column);
  return GIVE(cw_select(exists, picked(x, 2, index), padding));
}

cw_value *cw_with_diagonals(cw_value *x, const cw_band *band, cw_value *diagonals) {
  COMPOSING(x, band, diagonals);
  integers packed = {0}, batch = part_of(shape_of(x), 0, cw_value_rank(x) - 2);
  CHECK(fit_band(x, band, &packed) &&
        shape_is("the diagonals", shape_of(diagonals), joined(batch, packed)));
  int64_t longest = packed.at[packed.count - 1];
  cw_value *numbers = diagonal_numbers(x), *row = plus(negative(numbers), (double)band->highest);
  cw_value *along = minimum(places(x, matrix_of(x), 0), places(x, matrix_of(x), 1));
  cw_value *index = add(times(row, (double)longest), along);
  if (packed.count == 2) index = add(index, indents(x, band, longest, numbers));
  return GIVE(cw_select(is_within(row, band->highest - band->lowest + 1),
                        picked(diagonals, packed.count, index), x));
}

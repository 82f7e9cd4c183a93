/* Reads and writes a block of a value, at a place that is data. So one plan serves every place. */
#include "ops/composing.h"

/* The axes after the last one that the block does not span make a row. This gives the numbers of
 * the block's rows, and sets `table` to the shape of `x` as rows. */
static cw_value *rows_of(cw_value *x, cw_value *starts, integers block, integers *table) {
  integers whole = shape_of(x);
  bool fits = block.count == whole.count;
  for (int axis = 0; fits && axis < whole.count; axis++)
    fits = block.at[axis] >= 0 && block.at[axis] <= whole.at[axis];
  REQUIRE(fits, "a block of the shape %s does not fit in %s", shape_text(block), shape_text(whole));
  CHECK(has_dtype("the starts", starts, INTEGERS));
  CHECK(shape_is("the starts", shape_of(starts), SHAPE(whole.count)));
  int axes = whole.count;
  while (axes > 0 && block.at[axes - 1] == whole.at[axes - 1]) axes--;
  *table = SHAPE(volume(whole, 0, axes), volume(whole, axes, whole.count));
  cw_value *rows = cw_scalar(on(x), CW_INT64, 0);
  for (int axis = 0; axis < axes; axis++) {
    cw_value *place = positions(on(x), CW_INT64, part_of(block, 0, axes), axis);
    double room = (double)(whole.at[axis] - block.at[axis]);
    if (room > 0) place = add(place, clamp(cw_cast(sliced(starts, 0, axis, 1), CW_INT64), 0, room));
    rows = add(times(rows, (double)whole.at[axis]), place);
  }
  return flattened(rows);
}

cw_value *cw_block(cw_value *x, cw_value *starts, const int64_t *sizes) {
  COMPOSING(x, starts);
  REQUIRE(sizes || cw_value_rank(x) == 0, "the block's sizes are NULL");
  integers block = shape_of(x), table;
  for (int axis = 0; axis < block.count; axis++) block.at[axis] = sizes[axis];
  cw_value *rows = rows_of(x, starts, block, &table);
  CHECK(rows);
  return GIVE(reshaped(cw_gather(reshaped(x, table), rows, 0), block));
}

cw_value *cw_with_block(cw_value *x, cw_value *starts, cw_value *block) {
  COMPOSING(x, starts, block);
  integers table;
  cw_value *rows = rows_of(x, starts, shape_of(block), &table);
  CHECK(rows);
  block = cw_cast(block, dtype_of(x));
  if (!block || same_shape(shape_of(block), shape_of(x))) return GIVE(block);
  block = reshaped(block, SHAPE(cw_value_count(rows), table.at[1]));
  return GIVE(
      reshaped(cw_scatter(CW_SCATTER_REPLACE, reshaped(x, table), rows, block), shape_of(x)));
}

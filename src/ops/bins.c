/* Counts, or sums weights, in bins. */
#include "embedded.h"
#include "ops/composing.h"
#include "ops/own_kernels.h"
#include "support/numbers.h"

#define MOST_IDS (INT64_C(1) << 31) /* for one launch, whose counts have 32 bits */
enum { MOST_ITEMS = 1 << 18, RUN = 256 };

static cw_value *tally(cw_value *ids, int64_t bins) {
  cw_value *total = filled(on(ids), CW_INT64, SHAPE(bins), 0);
  const own_kernel kernel = {on(ids), "tally", {source_tally}, dtype_of(ids), ""};
  const cw_argument counts = {.kind = CW_ARGUMENT_UPDATED, .dtype = CW_UINT32};
  for (int64_t left = bins ? cw_value_count(ids) : 0; total && left > 0; left -= MOST_IDS) {
    const int64_t sizes[] = {smaller(left, MOST_IDS), bins};
    cw_value *const part[2] = {sliced(ids, 0, left - sizes[0], sizes[0])};
    CHECK(part[0]);
    total = add(total, own_kernel_result(&kernel, smaller(left, MOST_ITEMS), counts, bins, part,
                                         by_value(sizes, sizeof sizes)));
  }
  return total;
}

cw_value *cw_bin_totals(cw_value *ids, int64_t bins, cw_value *weights) {
  COMPOSING(ids);
  CHECK(has_dtype("the ids", ids, INTEGERS | DTYPE(CW_BOOL)));
  REQUIRE(bins >= 0, "the number of bins, %jd, is negative", bins);
  CHECK(!weights || shape_is("the weights", shape_of(weights), shape_of(ids)));
  CHECK(ids = flattened(dtype_of(ids) == CW_BOOL ? cw_cast(ids, CW_UINT8) : ids));
  if (!weights) return GIVE(tally(ids, bins));
  /* One work-item adds up each place, so a crowded bin is dealt out among several. */
  int64_t count = cw_value_count(ids), shares = larger(count / RUN / larger(bins, 1), 1);
  cw_value *share = with_number(CW_REMAINDER, cw_iota(on(ids), CW_INT64, count), (double)shares);
  cw_value *first = times(clamp(cw_cast(ids, CW_INT64), -1, (double)bins), (double)shares);
  cw_value *terms = widened(flattened(weights));
  cw_value *sums =
      cw_scatter(CW_SCATTER_ADD, filled(on(ids), dtype_of(terms), SHAPE(bins * shares), 0),
                 add(first, share), terms);
  return GIVE_LIKE(weights,
                   cw_reduce(CW_REDUCE_SUM, reshaped(sums, SHAPE(bins, shares)), 2, false));
}

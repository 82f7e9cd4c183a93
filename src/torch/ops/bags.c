/* Sums, means and maxima of runs of a table's rows, and their gradients. */
#include "../op.h"

enum { SUM, MEAN, MAX };
enum { TABLE, IDS, OFFSETS, MODE, WEIGHTS, PADDING, BY_FREQUENCY, OWN };

/* The bag of each id, or -1 for padding. */
static cw_value *unless_padding(op_call *call, cw_value *ids, cw_value *bags) {
  return replaced(with_number(CW_EQUAL, ids, real(call, PADDING)), -1, bags);
}

static cw_value *ids_at(op_call *call, int at) {
  cw_value *ids = input_in(call, at, INDICES);
  REQUIRE(cw_value_rank(ids) == 1);
  return cw_cast(ids, CW_INT64);
}

static cw_value *weighted(op_call *call, cw_value *rows) {
  if (!given(call, WEIGHTS)) return rows;
  cw_value *weights = input_like(call, WEIGHTS, rows);
  REQUIRE(integer(call, MODE) == SUM &&
          same_shape(shape_of(weights), SHAPE(size_of(call, rows, 0))));
  return multiply(rows, trailed(weights, 1));
}

static cw_value *as_row(cw_value *x) { return x ? reshaped(x, SHAPE(1, cw_value_count(x))) : NULL; }

/* The id of the first row of each bag that has its largest element, by columns. */
static cw_value *winners(cw_value *rows, cw_value *largest, cw_value *ids, cw_value *bags) {
  double none = (double)cw_value_count(ids);
  cw_value *places = replaced(cw_binary(CW_NOT_EQUAL, rows, cw_gather(largest, bags, 0)), none,
                              positions(on(ids), CW_INT64, shape_of(rows), 0));
  places =
      cw_scatter(CW_SCATTER_MIN, filled(on(ids), CW_INT64, shape_of(largest), none), bags, places);
  return cw_gather(ids, places, 0);
}

static void pool(op_call *call) {
  static const cw_segment_mode modes[] = {CW_SEGMENT_SUM, CW_SEGMENT_MEAN, CW_SEGMENT_MAX};
  cw_value *table = input_in(call, TABLE, FLOATS), *ids = ids_at(call, IDS);
  cw_value *offsets = ids_at(call, OFFSETS);
  int64_t mode = integer(call, MODE), count = size_of(call, offsets, 0) - flag(call, OWN);
  int64_t length = size_of(call, ids, 0);
  REQUIRE(cw_value_rank(table) == 2 && mode >= SUM && mode <= MAX && count >= 0);
  require_below(call, ids, size_of(call, table, 0), "embedding_bag: index {} is out of range");
  require_below(call, offsets, length + 1, "embedding_bag: offset {} is out of range");
  if (count > 0)
    require_below(call, sliced(offsets, 0, 0, 1), 1, "offsets[0] has to be 0, but is {}");
  cw_value *own = as_row(cw_iota(call->device, CW_INT64, length));
  cw_value *all = plus(flattened(cw_search_sorted(as_row(offsets), own, true)), -1);
  cw_value *bags = valid(call, unless_padding(call, ids, all));
  cw_value *rows = valid(call, weighted(call, cw_gather(table, ids, 0)));
  cw_value *result = valid(call, cw_combine_segments(modes[mode], rows, bags, count, true));
  cw_value *sizes = cw_combine_segments(
      CW_SEGMENT_SUM, filled(call->device, CW_INT64, SHAPE(length), 1), bags, count, true);
  cw_dtype dtype = promoted_pair(call->at[IDS].dtype, call->at[OFFSETS].dtype);
  give(call, result);
  give(call, cw_cast(all, dtype));
  give(call, cw_cast(sizes, dtype));
  give(call, cw_cast(mode == MAX ? winners(rows, result, ids, bags) : sizes, dtype));
}

enum { GRADIENT = TABLE, BAGS = OWN, SIZES, WINNERS, ROWS, IS_SPARSE };

static void pool_back(op_call *call) {
  cw_value *gradient = input_in(call, GRADIENT, FLOATS), *ids = ids_at(call, IDS);
  cw_value *sizes = trailed(ids_at(call, SIZES), 1);
  int64_t count = integer(call, ROWS), width = size_of(call, gradient, 1);
  REQUIRE(!flag(call, IS_SPARSE));
  if (integer(call, MODE) == MAX) {
    cw_value *places = flat_index(cw_cast(input(call, WINNERS), CW_INT64),
                                  cw_iota(call->device, CW_INT64, width), width);
    gradient = where(with_number(CW_GREATER, sizes, 0), gradient);
    give(call, reshaped(cw_combine_segments(CW_SEGMENT_SUM, gradient, places, count * width, true),
                        SHAPE(count, width)));
    return;
  }
  if (integer(call, MODE) == MEAN)
    gradient = divide(gradient, cw_cast(with_number(CW_MAXIMUM, sizes, 1), dtype_of(gradient)));
  cw_value *rows = weighted(call, valid(call, cw_gather(gradient, ids_at(call, BAGS), 0)));
  give(call, cw_combine_segments(flag(call, BY_FREQUENCY) ? CW_SEGMENT_MEAN : CW_SEGMENT_SUM, rows,
                                 unless_padding(call, ids, ids), count, true));
}

static void weights_back(op_call *call) {
  cw_value *gradient = input_in(call, GRADIENT, FLOATS), *ids = ids_at(call, IDS);
  cw_value *bags = unless_padding(call, ids, ids_at(call, BAGS));
  cw_value *rows = cw_gather(input_like(call, WEIGHTS, gradient), ids, 0);
  give(call, cw_reduce(CW_REDUCE_SUM, multiply(rows, cw_gather(gradient, bags, 0)), 2, false));
}

#define BAG " indices offsets mode per_sample_weights|weight padding_idx scale_grad_by_freq "

const op_row bags_ops[] = {
    {"_embedding_bag _embedding_bag_forward_only", "weight" BAG "include_last_offset sparse", pool,
     0, IS_LAYER},
    {"_embedding_bag_backward _embedding_bag_dense_backward",
     "grad" BAG "offset2bag bag_size maximum_indices num_weights sparse", pool_back},
    {"_embedding_bag_per_sample_weights_backward", "grad" BAG "offset2bag", weights_back},
    {NULL}};

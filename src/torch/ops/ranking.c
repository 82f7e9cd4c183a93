/* Ops that order, search or count elements. Among equals, the earliest comes first. */
#include "../op.h"

/* Gives the first `count` of an axis in order, and their places. */
static void give_sorted(op_call *call, cw_value *x, int axis, int64_t count, bool descending) {
  int last = cw_value_rank(x) - 1;
  cw_value *rows = last < 0 ? flattened(x) : moved_axis(x, axis, last), *parts[2] = {0};
  int inner = last < 0 ? 0 : last;
  REQUIRE(count >= 0 && count <= shape_of(rows).at[inner]);
  if (descending) {
    parts[0] = cw_top_k(rows, count, &parts[1]);
  } else {
    parts[1] = sliced(cw_argsort(rows, false), inner, 0, count);
    parts[0] = cw_gather_batched(rows, parts[1], inner, inner);
  }
  for (int i = 0; i < 2; i++)
    give(call, last < 0 ? reshaped(parts[i], (integers){0}) : moved_axis(parts[i], last, axis));
}

static void sort(op_call *call) {
  cw_value *x = input_in(call, 0, ORDERED);
  int axis = axis_at(call, 1, x);
  give_sorted(call, x, axis, cw_value_rank(x) ? cw_value_shape(x)[axis] : 1, flag(call, 2));
}

static void top(op_call *call) {
  cw_value *x = input_in(call, 0, REALS);
  give_sorted(call, x, axis_at(call, 1, x), integer(call, 3), flag(call, 2));
}

/* ---- One element of each row, by its rank ---- */

enum { KTH, MEDIAN, MEDIAN_OF_NUMBERS, MODE };

static cw_value *running_largest(cw_value *x) { return cw_scan(CW_REDUCE_MAX, x, 1); }

/* In sorted rows, the end of the first of the longest runs. */
static cw_value *rank_of_mode(cw_value *sorted) {
  cw_value *place = positions(on(sorted), CW_INT64, shape_of(sorted), 1);
  cw_value *starts = cw_binary(CW_NOT_EQUAL, sorted, cw_extend(sorted, 1, 1, -1, CW_BORDER_EDGE));
  return cw_reduce(CW_REDUCE_ARGMAX, subtract(place, running_largest(where(starts, place))), 2,
                   true);
}

/* NaN sorts last, and the first of them is the median of any row that has one. */
static cw_value *rank_of_median(op_call *call, cw_value *rows) {
  cw_value *is_number = cw_cast(equal(rows, rows), CW_INT64);
  cw_value *count = cw_reduce(CW_REDUCE_SUM, is_number, 2, true);
  cw_value *middle = with_number(CW_TRUNCATE_DIVIDE, plus(count, -1), 2);
  if (variant(call) == MEDIAN_OF_NUMBERS) return middle;
  return cw_select(with_number(CW_LESS, count, (double)size_of(call, rows, 1)), count, middle);
}

/* With no axis, it takes all the elements, and has no place to give. */
static void pick(op_call *call) {
  cw_value *x = input_in(call, 0, variant(call) == MODE ? ORDERED : REALS);
  if (!given(call, 1)) x = valid(call, flattened(x));
  int axis = given(call, 1) ? axis_at(call, 1, x) : 0;
  integers shape = shape_of(at_least_vector(x)), others = without_axis(shape, axis);
  int64_t length = shape.at[axis], count = volume(others, 0, others.count);
  REQUIRE(length > 0);
  cw_value *rows =
      reshaped(moved_axis(at_least_vector(x), axis, others.count), SHAPE(count, length));
  cw_value *sorter = valid(call, cw_argsort(rows, false)), *rank = NULL;
  if (variant(call) == KTH) {
    REQUIRE(integer(call, 3) >= 1 && integer(call, 3) <= length);
    rank = filled(call->device, CW_INT64, SHAPE(count, 1), real(call, 3) - 1);
  } else {
    rank = variant(call) == MODE ? rank_of_mode(valid(call, cw_gather_batched(rows, sorter, 1, 1)))
                                 : rank_of_median(call, rows);
  }
  cw_value *places = cw_gather_batched(sorter, rank, 1, 1);
  if (flag(call, 2) && cw_value_rank(x) > 0) others = with_axis(others, axis, 1);
  give(call, reshaped(cw_gather_batched(rows, places, 1, 1), others));
  if (given(call, 1)) give(call, reshaped(places, others));
}

/* Here the latest of equals counts. */
static void running_extreme(op_call *call) {
  cw_value *given_value = input_in(call, 0, ORDERED), *x = at_least_vector(given_value);
  int axis = axis_at(call, 1, given_value);
  cw_value *extremes = cw_scan(variant(call), x, axis);
  cw_value *is_latest = cw_binary(CW_LOGICAL_OR, equal(x, extremes), cw_unary(CW_ISNAN, x));
  cw_value *places = where(is_latest, positions(call->device, CW_INT64, shape_of(x), axis));
  give(call, reshaped(extremes, shape_of(given_value)));
  give(call, reshaped(cw_scan(CW_REDUCE_MAX, places, axis), shape_of(given_value)));
}

/* ---- Searching and counting ---- */

/* The variant says that there is one sequence only. */
static void search(op_call *call) {
  enum { SORTED, VALUES, NARROWS, RIGHT, SIDE, SORTER };
  cw_value *sorted = input_in(call, SORTED, REALS);
  int64_t length = size_of(call, sorted, -1);
  int last = cw_value_rank(sorted) - 1;
  cw_dtype dtype = common_dtype(call, 2, 3);
  cw_value *values = converted(call, &call->at[VALUES], dtype);
  integers shape = shape_of(values), batch = part_of(shape_of(sorted), 0, last);
  REQUIRE(DTYPE(dtype) & REALS);
  REQUIRE(last == 0 || (!variant(call) && shape.count == last + 1 &&
                        same_shape(batch, part_of(shape, 0, last))));
  bool is_right = flag(call, RIGHT) || text_is(call, SIDE, "right");
  REQUIRE(!given(call, SIDE) || text_is(call, SIDE, is_right ? "right" : "left"));
  if (given(call, SORTER)) {
    cw_value *sorter = input_in(call, SORTER, DTYPE(CW_INT64));
    REQUIRE(same_shape(shape_of(sorter), shape_of(sorted)));
    require_below(call, sorter, length, "torch.searchsorted(): sorter index out of range");
    sorted = cw_gather_batched(sorted, sorter, last, last);
  }
  int64_t rows = volume(batch, 0, last);
  cw_value *found =
      cw_search_sorted(reshaped(cw_cast(sorted, dtype), SHAPE(rows, length)),
                       reshaped(values, SHAPE(rows, volume(shape, last, shape.count))), is_right);
  give(call, cw_cast(reshaped(found, shape), flag(call, NARROWS) ? CW_INT32 : CW_INT64));
}

static int64_t read_integer(op_call *call, cw_value *x) {
  int64_t number = 0;
  REQUIRE(step_download(call->device_index, valid(call, cw_cast(x, CW_INT64)), &number));
  return number;
}

/* The size of its result is data, so it waits for the device. */
static void count_in_bins(op_call *call) {
  cw_value *ids = input_in(call, 0, INTEGERS), *weights = given(call, 1) ? input(call, 1) : NULL;
  int64_t bins = integer(call, 2);
  REQUIRE(cw_value_rank(ids) == 1 && bins >= 0 && !holds(weights, COMPLEXES));
  if (cw_value_count(ids) == 0) {
    give(call, filled(call->device, CW_INT64, SHAPE(bins), 0));
    return;
  }
  REQUIRE(read_integer(call, cw_reduce(CW_REDUCE_MIN, ids, 1, false)) >= 0);
  int64_t most = read_integer(call, cw_reduce(CW_REDUCE_MAX, ids, 1, false));
  REQUIRE(most < INT64_MAX);
  if (weights && dtype_of(weights) != CW_FLOAT32)
    weights = valid(call, cw_cast(weights, CW_FLOAT64));
  give(call, cw_bin_totals(ids, most < bins ? bins : most + 1, weights));
}

/* Each number, as often as it says. It waits for the device unless it is told the total. */
static void repeat_numbers(op_call *call) {
  cw_value *repeats = input_in(call, 0, INDICES), *wide = cw_cast(repeats, CW_INT64);
  REQUIRE(cw_value_rank(repeats) == 1);
  require_none(call, with_number(CW_LESS, wide, 0), "repeats can not be negative");
  cw_value *sum = cw_reduce(CW_REDUCE_SUM, wide, 1, false);
  int64_t total = given(call, 1) ? integer(call, 1) : read_integer(call, sum);
  if (given(call, 1)) {
    require_none(call, with_number(CW_NOT_EQUAL, sum, (double)total),
                 "allocated size does not match required size");
  }
  cw_value *ends = reshaped(cw_scan(CW_REDUCE_SUM, wide, 0), SHAPE(1, cw_value_count(repeats)));
  cw_value *places = reshaped(cw_iota(call->device, CW_INT64, total), SHAPE(1, total));
  give(call, cw_cast(flattened(cw_search_sorted(ends, places, true)), dtype_of(repeats)));
}

static void are_equal(op_call *call) {
  cw_value *a = input(call, 0), *b = input(call, 1);
  bool is_alike = same_shape(shape_of(a), shape_of(b));
  if (is_alike) {
    operands x = promoted(call, 2, 3, ALL_DTYPES | NARROW);
    is_alike =
        read_integer(call, cw_reduce(CW_REDUCE_ALL, flattened(equal(x.at[0], x.at[1])), 1, false));
  }
  give_object(call, PyBool_FromLong(is_alike));
}

#define PICKING "self dim keepdim k"

const op_row ranking_ops[] = {
    {"sort", "self dim descending stable", sort},
    {"topk", "self dim largest k sorted", top},
    {"kthvalue", PICKING, pick, KTH, IS_APART},
    {"median", PICKING, pick, MEDIAN},
    {"nanmedian", PICKING, pick, MEDIAN_OF_NUMBERS},
    {"mode", PICKING, pick, MODE},
    {"cummax", "self dim", running_extreme, CW_REDUCE_MAX},
    {"cummin", "self dim", running_extreme, CW_REDUCE_MIN},
    {"searchsorted", "sorted_sequence self out_int32 right side sorter", search},
    {"bucketize", "boundaries self out_int32 right side sorter", search, true},
    {"bincount", "self weights minlength", count_in_bins},
    {"repeat_interleave", "repeats output_size", repeat_numbers},
    {"equal", "self other", are_equal},
    {NULL}};

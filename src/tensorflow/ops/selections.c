/* Ops whose results' shapes depend on data. They read just those sizes, which runs pending work. */
#include "indexing.h"

static int64_t count_true(op_call *call, cw_value *flags) {
  return read_integer(call, cw_reduce(CW_REDUCE_SUM, cw_cast(flags, CW_INT64), 1, false));
}

/* The number of true flags before each one that is true. */
static cw_value *ranks_of(cw_value *flags) {
  return plus(cw_scan(CW_REDUCE_SUM, cw_cast(flags, CW_INT64), 0), -1);
}

/* The positions of a vector's true flags, in order. */
static cw_value *true_positions(op_call *call, cw_value *flags) {
  return sliced(cw_argsort(cw_cast(flags, CW_UINT8), true), 0, 0, count_true(call, flags));
}

/* Flat positions as coordinates, which lie along `axis` of the result. */
static cw_value *unravelled(op_call *call, cw_value *flat, integers shape, int axis) {
  cw_layout layout = cw_layout_packed(shape.count, shape.at);
  integers along = axis ? SHAPE(shape.count) : SHAPE(shape.count, 1);
  cw_value *strides = cw_upload(device_of(call), CW_INT64, along.count, along.at, layout.strides);
  cw_value *sizes = cw_upload(device_of(call), CW_INT64, along.count, along.at, shape.at);
  flat = reshaped(flat, with_axis(shape_of(flat), axis, 1));
  return cw_binary(CW_REMAINDER, cw_binary(CW_TRUNCATE_DIVIDE, flat, strides), sizes);
}

static void where_true(op_call *call) {
  cw_value *x = input(call, 0);
  cw_value *found = true_positions(call, flattened(cw_cast(x, CW_BOOL)));
  output(call, 0, unravelled(call, found, shape_of(x), 1));
}

static void unravel(op_call *call) {
  integers given = input_shape(call, 0);
  integers shape = input_sizes(call, 1);
  REQUIRE(call, given.count <= 1 && volume(shape, 0, shape.count) > 0,
          "indices of shape %s cannot be unravelled in the shape %s", shape_text(given),
          shape_text(shape));
  output(call, 0,
         reshaped(unravelled(call, flattened(input(call, 0)), shape, 0),
                  joined(SHAPE(shape.count), given)));
}

/* The distinct elements come in the order of their first appearance. */
static void unique(op_call *call) {
  cw_value *x = input(call, 0);
  if (input_count(call) > 1 && cw_value_rank(x) > 1) fall_back(call);
  require_rank(call, "the input", shape_of(x), 1);
  integers all = shape_of(x);
  cw_value *steps = cw_iota(device_of(call), CW_INT64, all.at[0]);
  cw_value *order = cw_argsort(x, false);
  cw_value *sorted = cw_gather(x, order, 0);
  cw_value *repeats = equal(sorted, cw_gather(sorted, plus(steps, -1), 0));
  cw_value *run_starts = cw_scan(CW_REDUCE_MAX, replaced(repeats, 0, steps), 0);
  cw_value *firsts = cw_scatter(CW_SCATTER_REPLACE, filled(device_of(call), CW_INT64, all, 0),
                                order, cw_gather(order, run_starts, 0));
  cw_value *is_first = equal(firsts, steps);
  cw_value *ids = cw_gather(ranks_of(is_first), firsts, 0);
  cw_value *distinct = cw_gather(x, true_positions(call, is_first), 0);
  output(call, 0, distinct);
  output(call, 1, ids);
  if (output_count(call) > 2)
    output(call, 2,
           cw_scatter(CW_SCATTER_ADD, filled(device_of(call), CW_INT64, shape_of(distinct), 0), ids,
                      cw_scalar(device_of(call), CW_INT64, 1)));
}

/* The ids of these two are host arguments. */

static void partition(op_call *call) {
  integers shape = input_shape(call, 0);
  integers given = input_shape(call, 1);
  REQUIRE(call, given.count <= shape.count && same_shape(given, part_of(shape, 0, given.count)),
          "the data's shape %s does not start with the partitions' %s", shape_text(shape),
          shape_text(given));
  int64_t count = 0;
  const int64_t *ids = input_list(call, 1, &count);
  int64_t *sizes = scratch(call, output_count(call) * sizeof *sizes);
  for (int64_t i = 0; i < count; i++) {
    REQUIRE(call, ids[i] >= 0 && ids[i] < output_count(call), "partition %jd is not in [0, %d)",
            ids[i], output_count(call));
    sizes[ids[i]]++;
  }
  cw_value *rows =
      reshaped(input(call, 0), joined(SHAPE(count), part_of(shape, given.count, shape.count)));
  cw_value *order = cw_argsort(flattened(input(call, 1)), false);
  int64_t start = 0;
  for (int i = 0; i < output_count(call); start += sizes[i++])
    output(call, i, cw_gather(rows, sliced(order, 0, start, sizes[i]), 0));
}

static void stitch(op_call *call) {
  int parts = input_count(call) / 2;
  int64_t rows = 0;
  for (int part = 0; part < parts; part++) {
    int64_t count = 0;
    const int64_t *ids = input_list(call, part, &count);
    for (int64_t i = 0; i < count; i++) {
      REQUIRE(call, ids[i] >= 0, "the index %jd is negative", ids[i]);
      if (ids[i] >= rows) rows = ids[i] + 1;
    }
  }
  integers first = input_shape(call, parts);
  integers row = part_of(first, input_shape(call, 0).count, first.count);
  cw_value *whole = filled(device_of(call), output_dtype(call, 0), joined(SHAPE(rows), row), 0);
  for (int part = 0; part < parts; part++) {
    require_shape(call, "a part's data", input_shape(call, parts + part),
                  joined(input_shape(call, part), row));
    whole = cw_scatter(CW_SCATTER_REPLACE, whole, input(call, part), input(call, parts + part));
  }
  output(call, 0, whole);
}

static void check_numerics(op_call *call) {
  cw_value *x = input(call, 0);
  cw_value *faults = add(
      times(cw_cast(cw_reduce(CW_REDUCE_ANY, flattened(cw_unary(CW_ISNAN, x)), 1, false), CW_INT32),
            2),
      cw_cast(cw_reduce(CW_REDUCE_ANY, flattened(cw_unary(CW_ISINF, x)), 1, false), CW_INT32));
  static const char *const names[] = {"", "Inf", "NaN", "Inf and NaN"};
  int64_t found = read_integer(call, faults);
  REQUIRE(call, !found, "%s : Tensor had %s values", attribute_text(call, "message"), names[found]);
  output(call, 0, x);
}

const op_row selections_ops[] = {
    {"CheckNumerics", check_numerics, "T", FLOATS, .reads_data = true},
    {"DynamicPartition", partition, "T", ALL_DTYPES, "partitions"},
    {"DynamicStitch", stitch, "T", ALL_DTYPES, "indices"},
    {"UniqueV2", unique, "T", REALS, "axis", .reads_data = true},
    {"UniqueWithCounts", unique, "T", REALS, .reads_data = true},
    {"UniqueWithCountsV2", unique, "T", REALS, "axis", .reads_data = true},
    {"UnravelIndex", unravel, "Tidx", DTYPE(CW_INT64), "dims"},
    {"Where", where_true, "T", ALL_DTYPES, .reads_data = true},
    {NULL}};

/* Ops that combine rows by an id: segment reductions, histograms and sparse tensors' products. */
#include "indexing.h"

/* Rows with a negative id are left out. */
static void unsorted(op_call *call) {
  int64_t count = input_integer(call, 2);
  cw_value *ids = input(call, 1);
  output(call, 0, cw_combine_segments(variant(call), input(call, 0), ids, count, false));
  if (count > 0) require_indices(call, "the segment id", with_number(CW_MAXIMUM, ids, 0), count);
}

/* Sorted ids are a host argument, since the last gives the result's shape. */
static int64_t count_sorted(op_call *call, int index) {
  require_rank(call, "the segment ids", input_shape(call, index), 1);
  int64_t count = 0;
  const int64_t *ids = input_list(call, index, &count);
  for (int64_t i = 0; i < count; i++)
    REQUIRE(call, ids[i] >= (i ? ids[i - 1] : 0) && ids[i] < INT64_MAX,
            "segment ids must be sorted and not negative, but id %jd is %jd", i, ids[i]);
  return count ? ids[count - 1] + 1 : 0;
}

static void sorted(op_call *call) {
  int64_t count = count_sorted(call, 1);
  output(call, 0, cw_combine_segments(variant(call), input(call, 0), input(call, 1), count, true));
}

/* ---- The same over chosen rows ---- */

static void sparse(op_call *call) {
  int64_t count = input_count(call) > 3 ? input_integer(call, 3) : count_sorted(call, 2);
  require_rank(call, "the indices", input_shape(call, 1), 1);
  cw_value *rows = gathered(call, input(call, 0), input(call, 1), 0, 0);
  output(call, 0, cw_combine_segments(variant(call), rows, input(call, 2), count, true));
  if (input_count(call) > 3) require_indices(call, "the segment id", input(call, 2), count);
}

static void sparse_gradient(op_call *call) {
  cw_value *gradient = widened(input(call, 0));
  cw_value *ids = input(call, 2);
  integers shape = shape_of(gradient);
  require_shape(call, "the segment ids", shape_of(ids), input_shape(call, 1));
  cw_value *shares = checked(call, cw_segments_gradient(variant(call), gradient, ids));
  require_indices(call, "the segment id", ids, shape.at[0]);
  shape.at[0] = input_integer(call, 3);
  require_indices(call, "the index", input(call, 1), shape.at[0]);
  output(call, 0,
         cw_scatter(CW_SCATTER_ADD, filled(device_of(call), cw_value_dtype(gradient), shape, 0),
                    input(call, 1), shares));
}

/* ---- Histograms ---- */

/* DenseBincount counts each row of a matrix by itself. */
static void count_bins(op_call *call) {
  cw_value *ids = input(call, 0);
  integers shape = shape_of(ids);
  int64_t size = input_integer(call, 1);
  REQUIRE(call, size >= 0, "the size, %jd, is negative", size);
  require_below(call, ids, INT64_MAX, "the input must be non-negative, but holds {}");
  bool is_binary = attribute_flag(call, "binary_output");
  cw_value *weights = input(call, 2);
  if (cw_value_count(weights)) require_shape(call, "the weights", shape_of(weights), shape);
  if (is_binary || !cw_value_count(weights)) weights = NULL;
  integers result = SHAPE(size);
  if (variant(call) && shape.count > 1) {
    require_rank(call, "the input", shape, 2);
    result = SHAPE(shape.at[0], size);
    ids = flat_index(positions(device_of(call), CW_INT64, shape, 0), ids, size);
  }
  cw_value *totals = cw_bin_totals(ids, volume(result, 0, result.count), weights);
  output(call, 0, reshaped(is_binary ? with_number(CW_MINIMUM, totals, 1) : totals, result));
}

static void histogram(op_call *call) {
  require_shape(call, "the range", input_shape(call, 1), SHAPE(2));
  cw_value *range = input(call, 1);
  double lowest = read_number(call, sliced(range, 0, 0, 1));
  double highest = read_number(call, sliced(range, 0, 1, 1));
  int64_t count = input_integer(call, 2);
  REQUIRE(call, lowest < highest && count > 0, "%jd bins cannot cover the range from %g to %g",
          count, lowest, highest);
  /* In float32, a value on the edge of a bin may fall on the other side than the CPU's. */
  cw_dtype dtype = cw_device_describe(device_of(call))->has_float64 ? CW_FLOAT64 : CW_FLOAT32;
  cw_value *place = with_number(CW_DIVIDE, plus(cw_cast(input(call, 0), dtype), -lowest),
                                (highest - lowest) / (double)count);
  output(call, 0,
         cw_bin_totals(cw_cast(clamp(place, 0, (double)count - 1), CW_INT32), count, NULL));
}

/* ---- Sparse tensors, given as indices, values and a shape ---- */

static void require_sorted(op_call *call, cw_value *points, integers shape) {
  int64_t count = cw_value_shape(points)[0];
  if (count < 2) return;
  cw_value *places = filled(device_of(call), CW_INT64, SHAPE(count, 1), 0);
  for (int axis = 0; axis < shape.count; axis++)
    places = flat_index(places, sliced(points, 1, axis, 1), shape.at[axis]);
  require_none(
      call,
      cw_binary(CW_GREATER_EQUAL, sliced(places, 0, 0, count - 1), sliced(places, 0, 1, count - 1)),
      "the indices are out of order or repeated; use tf.sparse.reorder");
}

static void sparse_to_dense(op_call *call) {
  cw_value *indices = input(call, 0);
  integers given = shape_of(indices);
  integers shape = input_sizes(call, 1);
  int64_t count = given.count ? given.at[0] : 1;
  cw_value *base = broadcast(input_scalar(call, "the default", 3), shape);
  cw_value *points = reshaped(indices, SHAPE(count, shape.count));
  output(call, 0,
         scattered_at(call, CW_SCATTER_REPLACE, base, points,
                      broadcast(input(call, 2), SHAPE(count))));
  if (attribute_flag(call, "validate_indices")) require_sorted(call, points, shape);
}

static void sparse_plus_dense(op_call *call) {
  require_shape(call, "the dense term", input_shape(call, 3), input_sizes(call, 2));
  output(call, 0,
         scattered_at(call, CW_SCATTER_ADD, input(call, 3), input(call, 0), input(call, 1)));
}

static void sparse_times_dense(op_call *call) {
  cw_value *values = widened(input(call, 1));
  cw_value *dense = widened(input(call, 3));
  int64_t count = cw_value_count(checked(call, values));
  integers shape = input_sizes(call, 2);
  require_rank(call, "the sparse matrix", shape, 2);
  require_rank(call, "the dense matrix", shape_of(dense), 2);
  require_shape(call, "the indices", input_shape(call, 0), SHAPE(count, 2));
  int flips = attribute_flag(call, "adjoint_a");
  if (attribute_flag(call, "adjoint_b")) dense = moved_axis(dense, 0, 1);
  integers other = shape_of(dense);
  REQUIRE(call, shape.at[!flips] == other.at[0],
          "the sparse matrix has %jd columns, but the dense one %jd rows", shape.at[!flips],
          other.at[0]);
  cw_value *rows = reshaped(sliced(input(call, 0), 1, flips, 1), SHAPE(count));
  cw_value *columns = reshaped(sliced(input(call, 0), 1, !flips, 1), SHAPE(count));
  require_indices(call, "the row", rows, shape.at[flips]);
  require_indices(call, "the column", columns, other.at[0]);
  cw_value *terms = multiply(cw_gather(dense, columns, 0), reshaped(values, SHAPE(count, 1)));
  cw_value *zeros =
      filled(device_of(call), cw_value_dtype(values), SHAPE(shape.at[flips], other.at[1]), 0);
  output(call, 0, cw_scatter(CW_SCATTER_ADD, zeros, rows, terms));
}

const op_row segments_ops[] = {
    {"Bincount", count_bins, "T", REALS, "size", false, ""},
    {"DenseBincount", count_bins, "T", REALS, "size", true, ""},
    {"HistogramFixedWidth", histogram, "T", REALS, "value_range nbins"},
    {"SegmentMax", sorted, "T", REALS, "segment_ids", CW_SEGMENT_MAX},
    {"SegmentMean", sorted, "T", REALS, "segment_ids", CW_SEGMENT_MEAN},
    {"SegmentMin", sorted, "T", REALS, "segment_ids", CW_SEGMENT_MIN},
    {"SegmentProd", sorted, "T", REALS, "segment_ids", CW_SEGMENT_PRODUCT},
    {"SegmentSum", sorted, "T", NUMBERS, "segment_ids", CW_SEGMENT_SUM},
    {"SparseSegmentMean", sparse, "T", FLOATS, "segment_ids", CW_SEGMENT_MEAN},
    {"SparseSegmentMeanGrad", sparse_gradient, "T", FLOATS, "output_dim0", CW_SEGMENT_MEAN},
    {"SparseSegmentMeanWithNumSegments", sparse, "T", FLOATS, "num_segments", CW_SEGMENT_MEAN},
    {"SparseSegmentSqrtN", sparse, "T", FLOATS, "segment_ids", CW_SEGMENT_ROOT_MEAN},
    {"SparseSegmentSqrtNGrad", sparse_gradient, "T", FLOATS, "output_dim0", CW_SEGMENT_ROOT_MEAN},
    {"SparseSegmentSqrtNWithNumSegments", sparse, "T", FLOATS, "num_segments",
     CW_SEGMENT_ROOT_MEAN},
    {"SparseSegmentSum", sparse, "T", REALS, "segment_ids", CW_SEGMENT_SUM},
    {"SparseSegmentSumGrad", sparse_gradient, "T", FLOATS, "output_dim0", CW_SEGMENT_SUM},
    {"SparseSegmentSumWithNumSegments", sparse, "T", REALS, "num_segments", CW_SEGMENT_SUM},
    {"SparseTensorDenseAdd", sparse_plus_dense, "T", NUMBERS, "a_shape"},
    {"SparseTensorDenseMatMul", sparse_times_dense, "T", REALS, "a_shape"},
    {"SparseToDense", sparse_to_dense, "T", ALL_DTYPES, "output_shape"},
    {"UnsortedSegmentMax", unsorted, "T", REALS, "num_segments", CW_SEGMENT_MAX},
    {"UnsortedSegmentMin", unsorted, "T", REALS, "num_segments", CW_SEGMENT_MIN},
    {"UnsortedSegmentProd", unsorted, "T", REALS, "num_segments", CW_SEGMENT_PRODUCT},
    {"UnsortedSegmentSum", unsorted, "T", NUMBERS, "num_segments", CW_SEGMENT_SUM},
    {NULL}};

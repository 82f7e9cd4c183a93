/* Ops that rank elements, or search sorted ones. tf.sort and tf.argsort arrive as TopKV2. */
#include "compose.h"

static cw_value *along_last_axis(cw_value *x, cw_value *indices) {
  return cw_gather_batched(x, indices, cw_value_rank(x) - 1, cw_value_rank(x) - 1);
}

static void top_k(op_call *call) {
  int64_t k = input_count(call) > 1 ? input_integer(call, 1) : attribute_integer(call, "k");
  cw_value *places = NULL;
  output(call, 0, cw_top_k(input(call, 0), k, &places));
  output(call, 1, places);
}

static void nth_element(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  require_axes(call, "the input", shape, 1);
  int last = shape.count - 1;
  int64_t n = input_integer(call, 1);
  REQUIRE(call, n >= 0 && n < shape.at[last], "n is %jd, but the input has the shape %s", n,
          shape_text(shape));
  cw_value *place = sliced(cw_argsort(x, attribute_flag(call, "reverse")), last, n, 1);
  output(call, 0, reshaped(along_last_axis(x, place), part_of(shape, 0, last)));
}

/* A row with a score that is not finite, or a target outside the classes, has no hit. */
static void in_top_k(op_call *call) {
  cw_value *scores = input(call, 0);
  cw_value *targets = input(call, 1);
  integers shape = shape_of(scores);
  require_rank(call, "the predictions", shape, 2);
  require_shape(call, "the targets", shape_of(targets), SHAPE(shape.at[0]));
  int64_t k = input_count(call) > 2 ? input_integer(call, 2) : attribute_integer(call, "k");
  cw_value *own = along_last_axis(scores, reshaped(targets, SHAPE(shape.at[0], 1)));
  cw_value *better = cw_reduce(CW_REDUCE_SUM, cw_cast(less(own, scores), CW_INT32), 2, false);
  cw_value *is_finite = cw_reduce(CW_REDUCE_ALL, cw_unary(CW_ISFINITE, scores), 2, false);
  output(call, 0, both(both(is_finite, is_within(targets, shape.at[1])), is_within(better, k)));
}

/* The variant says whether equal elements count. As on the CPU, nothing is less than NaN. */
static void bound(op_call *call) {
  cw_value *values = input(call, 1),
           *found = cw_search_sorted(input(call, 0), values, variant(call));
  bool moves_nan = !variant(call) && holds(values, FLOATS);
  output(call, 0, moves_nan ? replaced(cw_unary(CW_ISNAN, values), 0, found) : found);
}

static void bucketize(op_call *call) {
  cw_value *x = input(call, 0);
  int count = 0;
  const float *edges = attribute_floats(call, "boundaries", &count);
  for (int i = 1; i < count; i++)
    REQUIRE(call, edges[i - 1] <= edges[i], "the boundaries must be sorted");
  cw_value *sorted = cw_upload(device_of(call), CW_FLOAT32, 2, SHAPE(1, count).at, edges);
  cw_value *row = reshaped(x, SHAPE(1, cw_value_count(x)));
  if (!holds(x, FLOATS)) row = cw_cast(row, CW_FLOAT32);
  output(call, 0, reshaped(cw_search_sorted(sorted, row, true), shape_of(x)));
}

const op_row sorting_ops[] = {{"Bucketize", bucketize, "T", REALS},
                              {"InTopK", in_top_k, NULL, DTYPE(CW_FLOAT32)},
                              {"InTopKV2", in_top_k, NULL, DTYPE(CW_FLOAT32), "k"},
                              {"LowerBound", bound, "T", REALS},
                              {"NthElement", nth_element, "T", REALS, "n"},
                              {"TopK", top_k, "T", REALS},
                              {"TopKV2", top_k, "T", REALS, "k"},
                              {"UpperBound", bound, "T", REALS, NULL, true},
                              {NULL}};

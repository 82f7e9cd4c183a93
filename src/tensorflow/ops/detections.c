/* Non-max suppression. */
#include <float.h>
#include <math.h>

#include "compose.h"

static double input_limit(op_call *call, const char *what, int index) {
  return read_number(call, input_scalar(call, what, index));
}

static int64_t input_most(op_call *call, const char *what, int index) {
  require_rank(call, what, input_shape(call, index), 0);
  return input_integer(call, index);
}

static cw_value *count_found(cw_value *found) {
  cw_value *is_box = cw_cast(with_number(CW_GREATER_EQUAL, found, 0), CW_INT32);
  return cw_reduce(CW_REDUCE_SUM, is_box, 2, false);
}

/* Cut, or padded with zeros, on axis 1. */
static cw_value *of_length(op_call *call, cw_value *x, int64_t length) {
  int64_t own = cw_value_shape(checked(call, x))[1];
  return own < length ? padded(x, 1, 0, length - own, NULL) : sliced(x, 1, 0, length);
}

/* The variant is the op's version. Each has one more input or output than the last. */
static void suppress(op_call *call) {
  cw_value *boxes = input(call, 0), *scores = input(call, 1), *kept = NULL;
  require_rank(call, "the scores", shape_of(scores), 1);
  int64_t count = cw_value_count(scores);
  require_shape(call, "the boxes", shape_of(boxes), SHAPE(count, 4));
  int version = variant(call);
  double lowest = dtype_of(scores) == CW_FLOAT16 ? -65504 : -FLT_MAX;
  cw_suppression how = {input_most(call, "max_output_size", 2),
                        version < 2 ? attribute_float(call, "iou_threshold")
                                    : input_limit(call, "iou_threshold", 3),
                        version < 3 ? lowest : input_limit(call, "score_threshold", 4),
                        version < 5 ? 0 : input_limit(call, "soft_nms_sigma", 5)};
  cw_value *found = checked(call, cw_suppress(reshaped(boxes, SHAPE(1, count, 4)),
                                              reshaped(scores, SHAPE(1, 1, count)), &how, &kept));
  integers row = SHAPE(1, cw_value_count(found));
  found = reshaped(found, row);
  cw_value *valid = reshaped(count_found(found), (integers){0});
  int64_t length =
      attribute_flag(call, "pad_to_max_output_size") ? how.most : read_integer(call, valid);
  output(call, 0, flattened(of_length(call, with_number(CW_MAXIMUM, found, 0), length)));
  if (version == 5) output(call, 1, flattened(of_length(call, reshaped(kept, row), length)));
  if (version >= 4) output(call, output_count(call) - 1, valid);
}

/* Each class of each image by itself, and then the best of an image's classes together. */
static void suppress_by_class(op_call *call) {
  cw_value *boxes = input(call, 0), *scores = input(call, 1), *kept = NULL;
  require_rank(call, "the scores", shape_of(scores), 3);
  require_rank(call, "the boxes", shape_of(boxes), 4);
  const int64_t *sizes = cw_value_shape(scores);
  int64_t images = sizes[0], count = sizes[1], classes = sizes[2];
  int64_t sets = cw_value_shape(boxes)[2] == 1 ? 1 : classes;
  require_shape(call, "the boxes", shape_of(boxes), SHAPE(images, count, sets, 4));
  cw_suppression how = {input_most(call, "max_output_size_per_class", 2),
                        input_limit(call, "iou_threshold", 4),
                        input_limit(call, "score_threshold", 5)};
  int64_t length = input_most(call, "max_total_size", 3);
  REQUIRE(call, how.most > 0 && length > 0,
          "max_output_size_per_class and max_total_size must be positive, not %jd and %jd",
          how.most, length);
  if (attribute_flag(call, "pad_per_class") && how.most * classes < length)
    length = how.most * classes;

  boxes = reshaped(moved_axis(boxes, 1, 2), SHAPE(images * sets, count, 4));
  scores = reshaped(moved_axis(scores, 1, 2), SHAPE(images * sets, sets == 1 ? classes : 1, count));
  cw_value *found = checked(call, cw_suppress(boxes, scores, &how, &kept)), *order = NULL;
  int64_t each = cw_value_shape(found)[2];
  integers all = SHAPE(images, classes * each);
  found = reshaped(found, all);
  kept = replaced(with_number(CW_LESS, found, 0), -INFINITY, reshaped(kept, all));
  kept = cw_top_k(kept, length < all.at[1] ? length : all.at[1], &order);
  found = cw_gather_batched(found, order, 1, 1);

  cw_value *is_box = with_number(CW_GREATER_EQUAL, found, 0);
  cw_value *class = with_number(CW_TRUNCATE_DIVIDE, order, (double)each);
  cw_value *place = sets == 1 ? found : flat_index(class, found, count);
  boxes = cw_gather_batched(reshaped(boxes, SHAPE(images, sets * count, 4)), place, 1, 1);
  if (attribute_flag(call, "clip_boxes")) boxes = clamp(boxes, 0, 1);
  output(call, 0, of_length(call, boxes, length));
  output(call, 1, of_length(call, where(is_box, kept), length));
  output(call, 2, of_length(call, where(is_box, class), length));
  output(call, 3, count_found(found));
}

#define LIMITS "max_output_size iou_threshold score_threshold"
enum { SINGLE = DTYPE(CW_FLOAT32), HALF_OR_SINGLE = DTYPE(CW_FLOAT16) | SINGLE };

const op_row detections_ops[] = {
    {"CombinedNonMaxSuppression", suppress_by_class, NULL, SINGLE,
     "max_output_size_per_class max_total_size iou_threshold score_threshold"},
    {"NonMaxSuppression", suppress, NULL, SINGLE, "max_output_size", 1, .reads_data = true},
    {"NonMaxSuppressionV2", suppress, "T", HALF_OR_SINGLE, "max_output_size iou_threshold", 2,
     .reads_data = true},
    {"NonMaxSuppressionV3", suppress, "T", HALF_OR_SINGLE, LIMITS, 3, .reads_data = true},
    {"NonMaxSuppressionV4", suppress, "T", HALF_OR_SINGLE, LIMITS, 4, .reads_data = true},
    {"NonMaxSuppressionV5", suppress, "T", HALF_OR_SINGLE, LIMITS " soft_nms_sigma", 5,
     .reads_data = true},
    {NULL}};

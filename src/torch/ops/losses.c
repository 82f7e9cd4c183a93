/* The negative log-likelihood and the squared error, with their gradients. */
#include "../op.h"

enum { NO_REDUCTION, MEAN, SUM };
enum { INPUT, TARGET, REDUCTION, GRADIENT, WEIGHT, IGNORED, TOTAL_WEIGHT };

static cw_value *sum_of(cw_value *x) {
  return x ? cw_reduce(CW_REDUCE_SUM, x, all_axes(x), false) : NULL;
}

/* Classes are picked by comparing, not by a gather, so that the loss joins softmax's row kernel. */
static void likelihood(op_call *call) {
  cw_value *x = input_in(call, INPUT, FLOATS), *weights = optional_like(call, WEIGHT, x);
  cw_value *labels = cw_cast(input_in(call, TARGET, DTYPE(CW_INT64) | DTYPE(CW_UINT8)), CW_INT64);
  integers shape = shape_of(x), each = shape;
  int classes = shape.count > 1;
  REQUIRE(variant(call) ? shape.count == 4 : shape.count == 1 || shape.count == 2);
  REQUIRE(same_shape(shape_of(labels), without_axis(shape, classes)) && shape.at[classes] > 0);
  REQUIRE(!weights || same_shape(shape_of(weights), SHAPE(shape.at[classes])));
  each.at[classes] = 1;
  order by = order_of(x);
  labels = arranged(reshaped(labels, each), &by);
  cw_value *counts = cw_binary(CW_NOT_EQUAL, labels, converted(call, &call->at[IGNORED], CW_INT64));
  cw_value *wide = widened(arranged(x, &by));
  cw_value *weight = weights ? cw_gather(widened(weights), labels, 0) : cw_scalar_like(wide, 1);
  weight = where(counts, weight);
  cw_value *is_label = equal(labels, arranged(positions(on(x), CW_INT64, shape, classes), &by));
  int64_t reduction = integer(call, REDUCTION);
  if (given(call, GRADIENT)) {
    cw_value *gradient = widened(input_like(call, GRADIENT, x));
    gradient = reduction == NO_REDUCTION ? arranged(reshaped(gradient, each), &by)
                                         : reshaped(gradient, (integers){0});
    if (reduction == MEAN) gradient = divide(gradient, widened(input(call, TOTAL_WEIGHT)));
    cw_value *slope = where(counts, negative(multiply(weight, gradient)));
    give(call, restored(cw_cast(where(is_label, slope), dtype_of(x)), &by));
    return;
  }
  require_below(call, where(counts, labels), shape.at[classes], "Target {} is out of bounds.");
  cw_value *picked =
      cw_reduce(CW_REDUCE_SUM, where(is_label, wide), 1U << arranged_axis(classes, &by), true);
  cw_value *losses = where(counts, negative(multiply(picked, weight))), *total = sum_of(weight);
  if (reduction == NO_REDUCTION) {
    losses = reshaped(restored(losses, &by), without_axis(shape, classes));
    if (classes) total = cw_scalar_like(total, 0);
  } else {
    losses = reduction == MEAN ? divide(sum_of(losses), total) : sum_of(losses);
  }
  give(call, cw_cast(losses, dtype_of(x)));
  give(call, cw_cast(total, dtype_of(x)));
}

static void squared_error(op_call *call) {
  operands x = promoted(call, 2, 3, FLOATS);
  cw_value *errors = valid(call, square(subtract(x.at[0], x.at[1])));
  if (integer(call, REDUCTION) == NO_REDUCTION) {
    give_elementwise(call, &x, errors);
    return;
  }
  double count = integer(call, REDUCTION) == MEAN ? (double)cw_value_count(errors) : 1;
  give(call, cw_cast(with_number(CW_DIVIDE, sum_of(errors), count), x.dtype));
}

static void squared_error_back(op_call *call) {
  operands x = promoted(call, 3, 7, FLOATS);
  double count = integer(call, 3) == MEAN ? (double)count_of(&call->at[0].layout) : 1;
  give_elementwise(call, &x, multiply(times(subtract(x.at[0], x.at[1]), 2 / count), x.at[2]));
}

#define LABELLED "self target reduction grad_output weight ignore_index total_weight"

const op_row losses_ops[] = {
    {"nll_loss_forward nll_loss_backward", LABELLED, likelihood},
    {"nll_loss2d_forward nll_loss2d_backward", LABELLED, likelihood, true},
    {"mse_loss", "self target reduction", squared_error},
    {"mse_loss_backward", "self target grad_output reduction", squared_error_back},
    {NULL}};

/* Convolutions. The engine's are channels-last, so a result is a view of such a value, and the ops
 * that follow keep to its order. No image is ever copied to another. */
#include "../op.h"

enum {
  INPUT,
  WEIGHT,
  BIAS,
  STRIDE,
  PADDING,
  DILATION,
  TRANSPOSED,
  EXTRA,
  GROUPS,
  GRADIENT,
  WANTED
};

/* A transposed convolution is the input gradient of a plain one, with the same filter. `wide` is
 * the shape of that one's input, and `narrow` of its output. */
typedef struct {
  cw_value *x, *filter;
  cw_window window;
  order images, filters, strides;
  integers wide, narrow;
} convolution;

/* (outputs, inputs, spatial...) as (spatial..., inputs, outputs) */
static order filter_order(int rank) {
  order self = {.rank = rank};
  for (int i = 0; i < rank; i++) self.axes[i] = i < rank - 2 ? i + 2 : rank - 1 - i;
  return self;
}

/* Weights that are in memory move to the engine's order for good, and their updates keep to it. */
static cw_value *settled(op_call *call, cw_value *filter, const order *by) {
  cw_origin origin;
  cw_value_origin(valid(call, filter), &origin);
  if (origin.is_pending || origin.count != cw_value_count(filter) ||
      !fills_storage(&call->at[WEIGHT]) || order_of_layout(&origin.layout).is_plain) {
    return filter;
  }
  filter = cw_copy(filter);
  if (tensor_write(&call->at[WEIGHT], restored(filter, by)) != CW_OK) valid(call, NULL);
  return filter;
}

static convolution convolution_of(op_call *call) {
  cw_value *x = input_in(call, INPUT, FLOATS), *weight = input_like(call, WEIGHT, x);
  int rank = cw_value_rank(x), spatial = rank - 2;
  REQUIRE(spatial >= 1 && spatial <= CW_MAX_SPATIAL && cw_value_rank(weight) == rank &&
          cw_value_count(weight) > 0);
  convolution self = {
      .window = {spatial}, .images = channels_last(rank), .filters = filter_order(rank)};
  self.strides = format_of(&call->at[INPUT]);
  if (self.strides.is_plain) self.strides = format_of(&call->at[WEIGHT]);
  self.x = valid(call, arranged(x, &self.images));
  self.filter = settled(call, arranged(weight, &self.filters), &self.filters);
  self.wide = self.narrow = shape_of(self.x);
  integers stride = list_of(call, STRIDE, spatial), padding = list_of(call, PADDING, spatial);
  integers dilation = list_of(call, DILATION, spatial), sizes = shape_of(weight);
  bool is_transposed = flag(call, TRANSPOSED);
  int64_t groups = integer(call, GROUPS), channels = self.wide.at[rank - 1];
  REQUIRE(groups > 0 && sizes.at[0] % groups == 0);
  self.wide.at[rank - 1] = sizes.at[1] * groups;
  self.narrow.at[rank - 1] = sizes.at[0];
  REQUIRE(channels == (is_transposed ? self.narrow : self.wide).at[rank - 1]);
  for (int i = 0; i < spatial; i++) {
    int64_t step = stride.at[i], reach = dilation.at[i] * (sizes.at[2 + i] - 1) + 1;
    int64_t *wide = &self.wide.at[1 + i], margin = 2 * padding.at[i] - reach;
    REQUIRE(step > 0 && dilation.at[i] > 0 && padding.at[i] >= 0 && *wide > 0);
    if (is_transposed) {
      int64_t extra = list_of(call, EXTRA, spatial).at[i];
      REQUIRE(extra >= 0 && (extra < step || extra < dilation.at[i]));
      *wide = (*wide - 1) * step - margin + extra;
    }
    REQUIRE(*wide > 0 && *wide + margin >= 0);
    self.narrow.at[1 + i] = (*wide + margin) / step + 1;
    self.window.stride[i] = step;
    self.window.dilation[i] = dilation.at[i];
    self.window.before[i] = self.window.after[i] = padding.at[i];
  }
  return self;
}

/* Enough output padding makes room for more positions than a transposed input has. */
static cw_value *as_narrow(const convolution *self) {
  integers before = {0}, after = shape_of(self->x);
  for (int axis = 0; axis < after.count; axis++)
    after.at[axis] = self->narrow.at[axis] - after.at[axis];
  return cw_pad(self->x, before.at, after.at, NULL);
}

static void convolve(op_call *call) {
  convolution self = convolution_of(call);
  cw_value *y = flag(call, TRANSPOSED) ? cw_convolve_input_gradient(self.wide.at, self.filter,
                                                                    as_narrow(&self), &self.window)
                                       : cw_convolve(self.x, self.filter, &self.window);
  cw_value *bias = optional_like(call, BIAS, self.x);
  REQUIRE(!bias || same_shape(shape_of(bias), SHAPE(shape_of(y).at[self.wide.count - 1])));
  give_strided(call, restored(bias ? add(y, bias) : y, &self.images), self.strides);
}

static void convolve_back(op_call *call) {
  convolution self = convolution_of(call);
  cw_value *gradient = arranged(input_like(call, GRADIENT, self.x), &self.images);
  integers wanted = list_of(call, WANTED, 3), own = shape_of(self.x), start = {0};
  bool is_transposed = flag(call, TRANSPOSED);
  if (wanted.at[0]) {
    cw_value *x =
        is_transposed
            ? cw_slice(cw_convolve(gradient, self.filter, &self.window), start.at, own.at, NULL)
            : cw_convolve_input_gradient(own.at, self.filter, gradient, &self.window);
    give_strided(call, restored(x, &self.images), self.strides);
  } else {
    give_if(call, false, NULL);
  }
  if (wanted.at[1]) {
    cw_value *filter =
        cw_convolve_filter_gradient(is_transposed ? gradient : self.x, cw_value_shape(self.filter),
                                    is_transposed ? as_narrow(&self) : gradient, &self.window);
    give_strided(call, restored(filter, &self.filters), order_of_layout(&call->at[WEIGHT].layout));
  } else {
    give_if(call, false, NULL);
  }
  give_if(call, wanted.at[2],
          wanted.at[2] ? cw_reduce(CW_REDUCE_SUM, gradient, (1U << (own.count - 1)) - 1, false)
                       : NULL);
}

#define SLIDING " stride padding dilation transposed output_padding groups"

const op_row convolutions_ops[] = {{"convolution.default convolution_overrideable.default",
                                    "input weight bias" SLIDING, convolve, 0, IS_LAYER},
                                   {"convolution_backward.default",
                                    "input weight bias_sizes" SLIDING " grad_output output_mask",
                                    convolve_back},
                                   {NULL}};

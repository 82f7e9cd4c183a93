/* Batch, layer, group and RMS norms. Each is cw_normalize, with its vectors in another shape. */
#include "../op.h"

enum { INPUT, WEIGHT, BIAS, EPSILON, GRADIENT, MEAN, INVERSE, WANTED, OWN };

/* An input as it is normalised: reshaped to `shape`, and then arranged. */
typedef struct {
  integers shape;
  order by;
  uint32_t axes, weighted; /* of `shape`: those of the statistics, and those that weights have */
  integers statistics;     /* the shape in which they are given */
  cw_value *x;
} form;

/* One view, where reshaping and then arranging would make two. */
static cw_value *laid_out(op_call *call, cw_value *x, integers shape, const order *by) {
  REQUIRE(cw_value_count(x) == volume(shape, 0, shape.count));
  cw_layout packed = cw_layout_packed(shape.count, shape.at), layout = arranged_layout(&packed, by);
  return valid(call, cw_view(x, &layout));
}

static cw_value *in_form(op_call *call, const form *self, int at) {
  return laid_out(call, input_in(call, at, FLOATS), self->shape, &self->by);
}

/* An argument that has the elements of some of the axes, or NULL. */
static cw_value *along(op_call *call, const form *self, int at, uint32_t axes) {
  if (!given(call, at)) return NULL;
  integers shape = self->shape;
  for (int axis = 0; axis < shape.count; axis++)
    if (!(axes >> axis & 1)) shape.at[axis] = 1;
  cw_value *x = input_in(call, at, DTYPE(dtype_of(self->x)) | DTYPE(dtype_of(widened(self->x))));
  return valid(call, widened(laid_out(call, x, shape, &self->by)));
}

static form form_of(op_call *call, integers shape, uint32_t axes, uint32_t weighted) {
  form self = {.shape = shape, .axes = axes, .weighted = weighted};
  self.by = order_of(valid(call, reshaped(input(call, INPUT), shape)));
  self.x = in_form(call, &self, INPUT);
  return self;
}

static cw_value *out_of_form(const form *self, cw_value *x, integers shape) {
  bool is_along_one_axis = false;
  for (int axis = 0; x && axis < cw_value_rank(x); axis++)
    is_along_one_axis |= cw_value_shape(x)[axis] == cw_value_count(x);
  return reshaped(is_along_one_axis ? x : restored(x, &self->by), shape);
}

static integers sizes_of(const operand *self) {
  integers shape = {self->layout.rank, {0}};
  memcpy(shape.at, self->layout.shape, sizeof(int64_t) * (size_t)shape.count);
  return shape;
}

static cw_value *over_axes(const form *self, cw_reduction how, cw_value *x) {
  return cw_reduce(how, x, arranged_axes(self->axes, &self->by), true);
}

static cw_value *inverse_of(op_call *call, cw_value *variance) {
  return valid(call, cw_unary(CW_RSQRT, plus(variance, real(call, EPSILON))));
}

/* Gives the result, and the statistics unless they have no shape. */
static void give_normalized(op_call *call, const form *self, cw_value *mean, cw_value *inverse) {
  const cw_norm norm = {mean, inverse, along(call, self, WEIGHT, self->weighted),
                        along(call, self, BIAS, self->weighted)};
  const operand *x = &call->at[INPUT];
  give_strided(call, out_of_form(self, cw_normalize(self->x, &norm), sizes_of(x)),
               self->weighted & 2 && variant(call) ? format_of(x) : plain_order(x->layout.rank));
  if (self->statistics.count == 0) return;
  if (mean) give(call, out_of_form(self, mean, self->statistics));
  give(call, out_of_form(self, inverse, self->statistics));
}

typedef struct {
  cw_value *mean, *variance;
} moments;

static moments normalize_by_moments(op_call *call, const form *self) {
  cw_value *x = widened(self->x), *mean = valid(call, over_axes(self, CW_REDUCE_MEAN, x));
  moments found = {mean, over_axes(self, CW_REDUCE_VARIANCE, x)};
  give_normalized(call, self, mean, inverse_of(call, found.variance));
  return found;
}

static void normalize(op_call *call, const form *self) { normalize_by_moments(call, self); }

/* Gives the gradients that are wanted, of the input, the weight and perhaps the bias. */
static void give_gradients(op_call *call, const form *self, cw_norm norm, bool is_training) {
  integers shape = self->shape, vector = {0}, wanted = list(call, WANTED);
  for (int axis = 0; axis < shape.count; axis++) {
    if (self->weighted >> axis & 1) vector.at[vector.count++] = shape.at[axis];
    if (!(self->weighted >> axis & 1)) shape.at[axis] = 1;
  }
  if (variant(call)) vector = SHAPE(volume(vector, 0, vector.count));
  norm.scale = along(call, self, WEIGHT, self->weighted);
  if (!norm.scale)
    norm.scale = arranged(broadcast(cw_scalar_like(norm.inverse, 1), shape), &self->by);
  cw_value *sums[2] = {0};
  cw_value *x =
      cw_normalize_gradient(self->x, &norm, in_form(call, self, GRADIENT), is_training, sums);
  const operand *given_input = &call->at[INPUT];
  if (wanted.at[0]) {
    give_strided(call, out_of_form(self, x, sizes_of(given_input)),
                 variant(call) ? format_of(given_input) : plain_order(given_input->layout.rank));
  } else {
    give_if(call, false, NULL);
  }
  cw_dtype dtype = call->at[given(call, WEIGHT) ? WEIGHT : given(call, BIAS) ? BIAS : INPUT].dtype;
  for (int i = 1; i < wanted.count; i++)
    give_if(call, wanted.at[i], out_of_form(self, cw_cast(sums[i - 1], dtype), vector));
}

static void normalize_back(op_call *call, const form *self) {
  give_gradients(
      call, self,
      (cw_norm){along(call, self, MEAN, ~self->axes), along(call, self, INVERSE, ~self->axes)},
      true);
}

/* ---- By channels. The variant is 1. ---- */

enum { TRAINING = OWN, RUNNING_MEAN, RUNNING_VARIANCE, MOMENTUM };

static form batch_form(op_call *call) {
  integers shape = shape_of(input(call, INPUT));
  REQUIRE(shape.count >= 2 && volume(shape, 0, shape.count) > 0);
  REQUIRE(flag(call, TRAINING) || (given(call, RUNNING_MEAN) && given(call, RUNNING_VARIANCE)));
  return form_of(call, shape, (1U << shape.count) - 3, 2);
}

static void follow(op_call *call, const form *self, int at, cw_value *sample) {
  if (!given(call, at)) return;
  double momentum = real(call, MOMENTUM);
  cw_value *next = add(times(along(call, self, at, 2), 1 - momentum), times(sample, momentum));
  store(call, at, reshaped(cw_cast(next, call->at[at].dtype), sizes_of(&call->at[at])));
}

static void batch_norm(op_call *call) {
  form self = batch_form(call);
  if (!flag(call, TRAINING)) {
    give_normalized(call, &self, along(call, &self, RUNNING_MEAN, 2),
                    inverse_of(call, along(call, &self, RUNNING_VARIANCE, 2)));
    for (int i = 0; i < 2; i++) give(call, filled(call->device, dtype_of(self.x), SHAPE(0), 0));
    return;
  }
  self.statistics = SHAPE(self.shape.at[1]);
  moments found = normalize_by_moments(call, &self);
  double count = (double)cw_value_count(self.x) / (double)self.shape.at[1];
  follow(call, &self, RUNNING_MEAN, found.mean);
  follow(call, &self, RUNNING_VARIANCE, times(found.variance, count / (count - 1)));
}

static void batch_norm_back(op_call *call) {
  form self = batch_form(call);
  if (flag(call, TRAINING)) {
    REQUIRE(given(call, MEAN) && given(call, INVERSE));
    normalize_back(call, &self);
    return;
  }
  cw_value *inverse = inverse_of(call, along(call, &self, RUNNING_VARIANCE, 2));
  give_gradients(call, &self, (cw_norm){along(call, &self, RUNNING_MEAN, 2), inverse}, false);
}

enum { GROUPS = OWN, BATCH, CHANNELS, PIXELS };

/* (batch, groups, channels of a group, pixels) */
static form group_form(op_call *call) {
  int64_t groups = integer(call, GROUPS), channels = integer(call, CHANNELS);
  REQUIRE(groups > 0 && channels % groups == 0);
  integers shape = SHAPE(integer(call, BATCH), groups, channels / groups, integer(call, PIXELS));
  form self = form_of(call, shape, 12, 6);
  self.statistics = part_of(shape, 0, 2);
  return self;
}

static void group_norm(op_call *call) {
  form self = group_form(call);
  (given(call, GRADIENT) ? normalize_back : normalize)(call, &self);
}

/* ---- Over the last axes ---- */

static form layer_form(op_call *call) {
  integers shape = shape_of(input(call, INPUT)), last = list(call, OWN);
  int first = shape.count - last.count;
  REQUIRE(last.count > 0 && first >= 0 && same_shape(last, part_of(shape, first, shape.count)));
  for (int at = WEIGHT; at <= BIAS; at++)
    REQUIRE(!given(call, at) || same_shape(sizes_of(&call->at[at]), last));
  uint32_t axes = (1U << shape.count) - (1U << first);
  form self = form_of(call, shape, axes, axes);
  self.statistics = shape;
  for (int axis = first; axis < shape.count; axis++) self.statistics.at[axis] = 1;
  return self;
}

static void layer_norm(op_call *call) {
  form self = layer_form(call);
  (given(call, GRADIENT) ? normalize_back : normalize)(call, &self);
}

static void rms_norm(op_call *call) {
  form self = layer_form(call);
  cw_value *power = over_axes(&self, CW_REDUCE_MEAN, square(widened(self.x)));
  double usual = dtype_of(power) == CW_FLOAT64 ? 0x1p-52 : 0x1p-23;
  give_normalized(call, &self, NULL,
                  valid(call, cw_unary(CW_RSQRT, plus(power, real_or(call, EPSILON, usual)))));
}

#define SHARED "input weight bias eps grad_out mean|save_mean rstd|save_invstd output_mask "
#define BY_BATCH SHARED "training|train running_mean running_var momentum"

const op_row normalizations_ops[] = {
    {"native_batch_norm _native_batch_norm_legit", BY_BATCH, batch_norm, 1, IS_STATE},
    {"native_batch_norm_backward", BY_BATCH, batch_norm_back, 1},
    {"native_group_norm native_group_norm_backward", SHARED "group N C HxW", group_norm, 1},
    {"native_layer_norm native_layer_norm_backward _fused_rms_norm_backward",
     SHARED "normalized_shape", layer_norm},
    {"_fused_rms_norm.default", SHARED "normalized_shape", rms_norm},
    {NULL}};

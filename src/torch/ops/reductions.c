/* Reductions, running totals and softmax. They work in the engine's order of the axes. */
#include "../op.h"

/* An empty list names them all. */
static uint32_t axes_or_all(op_call *call, int at, cw_value *x) {
  return list(call, at).count ? axes_at(call, at, x) : all_axes(x);
}

static cw_value *dropped(cw_value *x, uint32_t axes) {
  integers shape = shape_of(x), kept = {0};
  for (int axis = 0; axis < shape.count; axis++)
    if (!(axes >> axis & 1)) kept.at[kept.count++] = shape.at[axis];
  return reshaped(x, kept);
}

/* The arguments start with the tensor, its axes, and whether to keep them. */
typedef struct {
  cw_value *x; /* arranged */
  order by;
  uint32_t axes, given_axes;
  int64_t count; /* of the elements in each result */
} reduction;

static reduction reduction_over(cw_value *x, uint32_t axes, order by) {
  reduction self = {arranged(x, &by), by, arranged_axes(axes, &by), axes, 1};
  for (int axis = 0; axis < by.rank; axis++)
    if (axes >> axis & 1) self.count *= cw_value_shape(x)[axis];
  return self;
}

static reduction reduction_of(op_call *call, uint32_t dtypes) {
  cw_value *x = input_in(call, 0, dtypes);
  return reduction_over(x, axes_or_all(call, 1, x), order_of(x));
}

static cw_value *reduced(const reduction *self, cw_reduction how, cw_value *x) {
  return cw_reduce(how, x, self->axes, true);
}

static void give_reduced(op_call *call, const reduction *self, cw_value *x) {
  x = restored(x, &self->by);
  give(call, flag(call, 2) ? x : dropped(x, self->given_axes));
}

static cw_dtype total_dtype(op_call *call, int at, cw_value *x) {
  return dtype_or(call, at, holds(x, BOOLEANS | INTEGERS) ? CW_INT64 : dtype_of(x));
}

static void total(op_call *call) {
  reduction self = reduction_of(call, ALL_DTYPES);
  give_reduced(call, &self,
               reduced(&self, variant(call), cw_cast(self.x, total_dtype(call, 3, self.x))));
}

static void total_of_numbers(op_call *call) {
  reduction self = reduction_of(call, BOOLEANS | REALS);
  cw_value *x = cw_cast(without_nan(self.x, 0), total_dtype(call, 3, self.x));
  give_reduced(call, &self, reduced(&self, CW_REDUCE_SUM, x));
}

static void mean(op_call *call) {
  reduction self = reduction_of(call, ALL_DTYPES);
  cw_value *x = cw_cast(self.x, dtype_or(call, 3, dtype_of(self.x)));
  give_reduced(call, &self, reduced(&self, CW_REDUCE_MEAN, x));
}

static void extreme(op_call *call) {
  reduction self = reduction_of(call, BOOLEANS | REALS);
  REQUIRE(self.count > 0);
  give_reduced(call, &self, reduced(&self, variant(call), self.x));
}

static void both_extremes(op_call *call) {
  reduction self = reduction_of(call, BOOLEANS | REALS);
  REQUIRE(self.count > 0);
  give_reduced(call, &self, reduced(&self, CW_REDUCE_MIN, self.x));
  give_reduced(call, &self, reduced(&self, CW_REDUCE_MAX, self.x));
}

static void place_of_extreme(op_call *call) {
  cw_value *x = input_in(call, 0, REALS);
  order by = given(call, 1) ? order_of(x) : plain_order(cw_value_rank(x));
  reduction self = reduction_over(x, axes_or_all(call, 1, x), by);
  REQUIRE(self.count > 0);
  give_reduced(call, &self, reduced(&self, variant(call), self.x));
}

static void extreme_and_place(op_call *call) {
  reduction self = reduction_of(call, BOOLEANS | REALS);
  REQUIRE(self.count > 0);
  give_reduced(call, &self, reduced(&self, variant(call), self.x));
  cw_reduction place = variant(call) == CW_REDUCE_MAX ? CW_REDUCE_ARGMAX : CW_REDUCE_ARGMIN;
  give_reduced(call, &self, reduced(&self, place, self.x));
}

/* Here an empty list names no axis. */
static void truth(op_call *call) {
  cw_value *x = input(call, 0);
  reduction self =
      reduction_over(x, given(call, 1) ? axes_at(call, 1, x) : all_axes(x), order_of(x));
  cw_dtype dtype = dtype_of(x) == CW_UINT8 ? CW_UINT8 : CW_BOOL;
  give_reduced(call, &self, cw_cast(reduced(&self, variant(call), self.x), dtype));
}

static void assertion(op_call *call) {
  cw_value *x = input(call, 0);
  const char *message = given(call, 1) ? PyUnicode_AsUTF8AndSize(call->at[1].object, NULL)
                                       : "Expected Tensor with single nonzero value, but got zero";
  REQUIRE(message && cw_value_count(x) == 1);
  require_none(call, cw_unary(CW_LOGICAL_NOT, x), message);
}

enum { ROOT = 1, WITH_MEAN = 2 };

static void spread(op_call *call) {
  reduction self = reduction_of(call, INEXACT);
  double freedom = (double)self.count - real_or(call, 3, 1);
  cw_value *x = widened(self.x);
  cw_value *result = holds(x, FLOATS)
                         ? reduced(&self, CW_REDUCE_VARIANCE, x)
                         : add(reduced(&self, CW_REDUCE_VARIANCE, cw_unary(CW_REAL, x)),
                               reduced(&self, CW_REDUCE_VARIANCE, cw_unary(CW_IMAG, x)));
  if (freedom != (double)self.count) result = times(result, (double)self.count / fmax(freedom, 0));
  if (variant(call) & ROOT) result = cw_unary(CW_SQRT, result);
  give_reduced(call, &self, holds(x, FLOATS) ? cw_cast(result, dtype_of(self.x)) : result);
  if (variant(call) & WITH_MEAN) give_reduced(call, &self, reduced(&self, CW_REDUCE_MEAN, self.x));
}

static void give_norm(op_call *call, const reduction *self, double power, int dtype_at) {
  cw_dtype dtype = dtype_of(self->x);
  if (given(call, dtype_at)) dtype = dtype_or(call, dtype_at, dtype);
  REQUIRE(promoted_pair(dtype, dtype_of(self->x)) == dtype &&
          !(DTYPE(dtype) & COMPLEXES) == !holds(self->x, COMPLEXES));
  REQUIRE(self->count > 0 || (power >= 0 && isfinite(power)));
  cw_value *x = widened(cw_cast(self->x, dtype)), *result = NULL;
  if (power != 2 || holds(x, COMPLEXES)) x = absolute(x);
  if (isinf(power)) {
    result = reduced(self, power > 0 ? CW_REDUCE_MAX : CW_REDUCE_MIN, x);
  } else if (power == 0) {
    result = reduced(self, CW_REDUCE_SUM, cw_cast(with_number(CW_NOT_EQUAL, x, 0), dtype_of(x)));
  } else {
    result = reduced(self, CW_REDUCE_SUM, power == 1 ? x : with_number(CW_POWER, x, power));
    if (power != 1)
      result = power == 2 ? cw_unary(CW_SQRT, result) : with_number(CW_POWER, result, 1 / power);
  }
  give_reduced(call, self, DTYPE(dtype) & NARROW_FLOATS ? cw_cast(result, dtype) : result);
}

static void norm(op_call *call) {
  reduction self = reduction_of(call, FLOATS | COMPLEXES);
  give_norm(call, &self, real_or(call, 4, 2), 3);
}

/* ---- Along one axis ---- */

static void running(op_call *call) {
  cw_value *x = input(call, 0);
  int axis = axis_at(call, 1, x);
  x = valid(call, cw_cast(x, total_dtype(call, 2, x)));
  unsigned options = variant(call) < 0 ? CW_RUNNING_LOGARITHMS : 0;
  cw_reduction how = options ? CW_REDUCE_SUM : variant(call);
  REQUIRE(!options || holds(x, FLOATS));
  give(call, cw_value_rank(x) ? cw_running(how, x, axis, options) : x);
}

enum { SAFE = 4 };

static void softmax(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS);
  reduction self = reduction_over(x, axes_at(call, 1, x), order_of(x));
  x = cw_cast(self.x, flag(call, 2) ? CW_FLOAT32 : dtype_or(call, 3, dtype_of(x)));
  cw_value *result = cw_softmax(x, self.axes, variant(call) & CW_SOFTMAX_LOGARITHM);
  if (variant(call) == SAFE && self.count > 0) {
    cw_value *peak = reduced(&self, CW_REDUCE_MAX, widened(x));
    result = replaced(with_number(CW_EQUAL, peak, -INFINITY), 0, result);
  }
  give(call, restored(result, &self.by));
}

static void softmax_back(op_call *call) {
  cw_value *y = input_in(call, 0, FLOATS), *gradient = input_like(call, 2, y);
  REQUIRE(same_shape(shape_of(y), shape_of(gradient)));
  reduction self = reduction_over(y, axes_at(call, 1, y), order_of(y));
  y = widened(self.x);
  gradient = widened(arranged(gradient, &self.by));
  cw_value *result =
      variant(call)
          ? subtract(gradient,
                     multiply(cw_unary(CW_EXP, y), reduced(&self, CW_REDUCE_SUM, gradient)))
          : multiply(subtract(gradient, reduced(&self, CW_REDUCE_SUM, multiply(gradient, y))), y);
  give(call, restored(cw_cast(result, dtype_or(call, 3, dtype_of(self.x))), &self.by));
}

#define REDUCING "self dim keepdim"

const op_row reductions_ops[] = {
    {"sum", REDUCING " dtype", total, CW_REDUCE_SUM},
    {"prod", REDUCING " dtype", total, CW_REDUCE_PRODUCT},
    {"nansum", REDUCING " dtype", total_of_numbers},
    {"aminmax", REDUCING, both_extremes},
    {"mean", REDUCING " dtype", mean},
    {"amax max.default max.unary_out", REDUCING, extreme, CW_REDUCE_MAX},
    {"amin min.default min.unary_out", REDUCING, extreme, CW_REDUCE_MIN},
    {"argmax", REDUCING, place_of_extreme, CW_REDUCE_ARGMAX},
    {"argmin", REDUCING, place_of_extreme, CW_REDUCE_ARGMIN},
    {"max.dim max.dim_max", REDUCING, extreme_and_place, CW_REDUCE_MAX},
    {"min.dim min.dim_min", REDUCING, extreme_and_place, CW_REDUCE_MIN},
    {"any", REDUCING, truth, CW_REDUCE_ANY},
    {"all", REDUCING, truth, CW_REDUCE_ALL},
    {"_assert_async", "self assert_msg", assertion},
    {"var", REDUCING " correction", spread},
    {"std", REDUCING " correction", spread, ROOT},
    {"var_mean", REDUCING " correction", spread, WITH_MEAN},
    {"std_mean", REDUCING " correction", spread, ROOT | WITH_MEAN},
    {"linalg_vector_norm norm", REDUCING " dtype ord|p", norm},
    {"_foreach_norm.Scalar", REDUCING " dtype ord", norm, 0, FOR_EACH},
    {"cumsum", "self dim dtype", running, CW_REDUCE_SUM},
    {"cumprod", "self dim dtype", running, CW_REDUCE_PRODUCT},
    {"_logcumsumexp", "self dim dtype", running, -1},
    {"_softmax", "self dim half_to_float dtype", softmax},
    {"_safe_softmax", "self dim half_to_float dtype", softmax, SAFE},
    {"_log_softmax", "self dim half_to_float dtype", softmax, CW_SOFTMAX_LOGARITHM},
    {"_softmax_backward_data", "output dim grad_output input_dtype", softmax_back},
    {"_log_softmax_backward_data", "output dim grad_output input_dtype", softmax_back, true},
    {NULL}};

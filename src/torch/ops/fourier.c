/* Fourier transforms over several axes. A real signal's axis is the last that is listed. */
#include "../op.h"

enum { AXES = 1, NORMALIZATION, OWN };

static integers listed_axes(op_call *call, cw_value *x) {
  integers axes = list(call, AXES);
  REQUIRE(axes_at(call, AXES, x) || axes.count == 0);
  for (int i = 0; i < axes.count; i++) axes.at[i] = wrapped(call, axes.at[i], cw_value_rank(x));
  return axes;
}

static cw_value *transformed(cw_value *x, integers axes, int count, bool is_inverse) {
  for (int i = 0; i < count; i++) x = cw_fft(x, (int)axes.at[i], is_inverse);
  return x;
}

/* The normalisation is the power, in halves, of the signal's size to divide by. */
static void give_normalized(op_call *call, cw_value *x, cw_value *signal, integers axes,
                            bool is_inverse) {
  double size = 1, power = is_inverse - real(call, NORMALIZATION) / 2;
  for (int i = 0; i < axes.count; i++) size *= (double)size_of(call, signal, (int)axes.at[i]);
  give(call, power == 0 ? x : times(x, pow(size, power)));
}

static void of_complex(op_call *call) {
  cw_value *x = with_marks(call, &call->at[0], input_in(call, 0, COMPLEXES));
  integers axes = listed_axes(call, x);
  bool is_inverse = !flag(call, OWN);
  give_normalized(call, transformed(x, axes, axes.count, is_inverse), x, axes, is_inverse);
}

static void of_real(op_call *call) {
  cw_value *x = input_in(call, 0, FLOATS & ~NARROW_FLOATS);
  integers axes = listed_axes(call, x);
  REQUIRE(axes.count > 0);
  bool is_one_sided = flag(call, OWN);
  cw_value *y = is_one_sided ? cw_fft_of_real(x, (int)axes.at[axes.count - 1])
                             : cw_cast(x, cw_promote(dtype_of(x), CW_COMPLEX64));
  give_normalized(call, transformed(y, axes, axes.count - is_one_sided, false), x, axes, false);
}

static void to_real(op_call *call) {
  cw_value *x = with_marks(call, &call->at[0], input_in(call, 0, COMPLEXES));
  integers axes = listed_axes(call, x);
  REQUIRE(axes.count > 0);
  int last = (int)axes.at[axes.count - 1];
  int64_t length = integer(call, OWN);
  x = transformed(sliced(x, last, 0, length / 2 + 1), axes, axes.count - 1, true);
  x = cw_fft_to_real(x, last, length);
  give_normalized(call, x, x, axes, true);
}

const op_row fourier_ops[] = {{"_fft_c2c", "self dim normalization forward", of_complex},
                              {"_fft_r2c", "self dim normalization onesided", of_real},
                              {"_fft_c2r", "self dim normalization last_dim_size", to_real},
                              {NULL}};

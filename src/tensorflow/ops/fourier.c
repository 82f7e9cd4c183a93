/* Fourier transforms. A row's variant is the number of last axes that it transforms, negated for an
 * inverse. */
#include "compose.h"

#include <stdlib.h>

static int first_axis(op_call *call) {
  integers shape = input_shape(call, 0);
  require_axes(call, "the input", shape, abs(variant(call)));
  return shape.count - abs(variant(call));
}

/* Transforms the row's axes of a complex value, up to `end`. */
static cw_value *transformed(op_call *call, cw_value *x, int end) {
  for (int axis = first_axis(call); axis < end; axis++) x = cw_fft(x, axis, variant(call) < 0);
  return x;
}

static void complex_transform(op_call *call) {
  output(call, 0, transformed(call, input(call, 0), input_shape(call, 0).count));
}

/* The input cut to fft_length. A real signal's spectrum keeps half of its last axis. */
static cw_value *input_cropped(op_call *call, int64_t *last_length) {
  int first = first_axis(call);
  require_shape(call, "fft_length", input_shape(call, 1), SHAPE(abs(variant(call))));
  integers lengths = input_sizes(call, 1);
  cw_value *x = input(call, 0);
  *last_length = lengths.at[lengths.count - 1];
  if (cw_value_count(x) == 0 || volume(lengths, 0, lengths.count) == 0) fall_back(call);
  if (variant(call) < 0) lengths.at[lengths.count - 1] = *last_length / 2 + 1;
  for (int i = 0; i < lengths.count; i++) {
    REQUIRE(call, shape_of(x).at[first + i] >= lengths.at[i],
            "axis %d of the input must have at least %jd elements", first + i, lengths.at[i]);
    x = sliced(x, first + i, 0, lengths.at[i]);
  }
  return checked(call, x);
}

static void from_real(op_call *call) {
  int64_t length = 0;
  cw_dtype real = output_dtype(call, 0) == CW_COMPLEX128 ? CW_FLOAT64 : CW_FLOAT32;
  cw_value *x = cw_cast(input_cropped(call, &length), real);
  int last = input_shape(call, 0).count - 1;
  output(call, 0, transformed(call, cw_fft_of_real(x, last), last));
}

static void to_real(op_call *call) {
  int64_t length = 0;
  cw_value *x = input_cropped(call, &length);
  int last = cw_value_rank(x) - 1;
  output(call, 0, cw_fft_to_real(transformed(call, x, last), last, length));
}

const op_row fourier_ops[] = {{"FFT", complex_transform, "Tcomplex", COMPLEXES, NULL, 1},
                              {"FFT2D", complex_transform, "Tcomplex", COMPLEXES, NULL, 2},
                              {"FFT3D", complex_transform, "Tcomplex", COMPLEXES, NULL, 3},
                              {"IFFT", complex_transform, "Tcomplex", COMPLEXES, NULL, -1},
                              {"IFFT2D", complex_transform, "Tcomplex", COMPLEXES, NULL, -2},
                              {"IFFT3D", complex_transform, "Tcomplex", COMPLEXES, NULL, -3},
                              {"IRFFT", to_real, "Tcomplex", COMPLEXES, "fft_length", -1},
                              {"IRFFT2D", to_real, "Tcomplex", COMPLEXES, "fft_length", -2},
                              {"IRFFT3D", to_real, "Tcomplex", COMPLEXES, "fft_length", -3},
                              {"RFFT", from_real, "Tcomplex", COMPLEXES, "fft_length", 1},
                              {"RFFT2D", from_real, "Tcomplex", COMPLEXES, "fft_length", 2},
                              {"RFFT3D", from_real, "Tcomplex", COMPLEXES, "fft_length", 3},
                              {NULL}};

/* Complex Fourier transforms along one axis of a cell, with kernels that VkFFT generates. Python
 * loads this library through ctypes; it is no part of the public API. */
#ifndef CW_FFT_FFT_H
#define CW_FFT_FFT_H

#include "clearwing.h"

typedef struct cw_fft_plan cw_fft_plan;

/* The middle axis of a packed array shaped (outer, length, inner). */
typedef struct {
  int64_t outer, length, inner;
  cw_dtype dtype;
  bool is_inverse;
  bool divides; /* an inverse, by its length */
} cw_fft_shape;

/* NULL if VkFFT or the device refuses the shape. */
CW_API cw_fft_plan *cw_fft_plan_new(cw_device *device, const cw_fft_shape *shape);
CW_API void cw_fft_plan_release(cw_fft_plan *plan);
/* The device memory that the plan keeps between runs. */
CW_API size_t cw_fft_plan_bytes(const cw_fft_plan *plan);
/* Overwrites the whole of `output`, which is not `input`. One thread at a time may run a plan. */
CW_API cw_status cw_fft_plan_run(cw_fft_plan *plan, cw_cell *input, size_t input_offset,
                                 cw_cell *output);

#endif

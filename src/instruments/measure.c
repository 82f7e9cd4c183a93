/* Kernel timings, and the device's ceilings to hold them against. */
#include <math.h>
#include <stdlib.h>

#include "instruments/instruments.h"
#include "support/error.h"
#include "support/numbers.h"

enum { REPEATS = 6 };

cw_status cw_private_timing_start(cw_device *device) { return driver_timing_start(device); }

cw_status cw_private_timing_stop(cw_device *device, const driver_timing **launches, size_t *count) {
  static driver_timing *latest;
  free(latest);
  cw_status status = driver_timing_stop(device, &latest, count);
  *launches = latest;
  return status;
}

/* A stored square matrix of varied numbers. Needs an open scope. */
static cw_value *square_matrix(cw_device *device, int64_t side) {
  cw_value *x = cw_unary(CW_SIN, cw_iota(device, CW_FLOAT32, side * side));
  x = cw_reshape(x, 2, (int64_t[]){side, side});
  return x && cw_synchronize(device) == CW_OK ? x : NULL;
}

/* The least device time, over some tries, that negating `x` or multiplying it by itself takes. */
static cw_status best_seconds(cw_value *x, bool multiplies, double *seconds) {
  if (!x) return cw_last_status();
  cw_device *device = cw_value_device(x);
  *seconds = INFINITY;
  for (int i = 0; i < REPEATS; i++) {
    TRY(cw_private_timing_start(device));
    size_t scope = cw_scope_open();
    cw_value *result = multiplies ? cw_matmul(x, x, false, false) : cw_unary(CW_NEGATIVE, x);
    cw_status status = result ? cw_synchronize(device) : cw_last_status();
    cw_scope_close(scope);
    const driver_timing *launches = NULL;
    size_t count = 0;
    TRY(cw_private_timing_stop(device, &launches, &count));
    TRY(status);
    *seconds = fmin(*seconds, 1e-9 * (double)(launches[count - 1].end - launches[0].start));
  }
  return CW_OK;
}

cw_status cw_private_measure_ceilings(cw_device *device, double *bytes_per_second,
                                      double *flops_per_second) {
  const cw_device_info *info = cw_device_describe(device);
  int64_t room =
      smaller((int64_t)driver_memory_budget(device) / 4, (int64_t)info->largest_buffer_bytes);
  int64_t side = 8192;
  while (side > 64 && 4 * side * side > room) side /= 2;
  double copy_seconds = 0;
  double product_seconds = 0;
  size_t scope = cw_scope_open();
  cw_status status = best_seconds(square_matrix(device, side), false, &copy_seconds);
  *bytes_per_second = 8 * pow((double)side, 2) / copy_seconds;
  cw_scope_close(scope);
  side = smaller(side, info->kind == CW_DISCRETE_GPU ? 4096 : 1024);
  scope = cw_scope_open();
  if (status == CW_OK) status = best_seconds(square_matrix(device, side), true, &product_seconds);
  *flops_per_second = 2 * pow((double)side, 3) / product_seconds;
  cw_scope_close(scope);
  return status;
}

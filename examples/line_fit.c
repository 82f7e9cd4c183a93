/* Fits y = w0 + w1 x by gradient descent, with nothing but the public C API.
 *
 *   make build && cmake --build build --target example_line_fit && build/example_line_fit */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "clearwing.h"

enum { POINTS = 1000, STEPS = 200 };
static const float true_weights[2] = {0.5F, -3.0F};

/* Returns weights - rate * x' (x weights - y) / POINTS. An op that is given NULL returns NULL, so
 * the caller's one check covers them all. */
static cw_value *descend(cw_value *weights, cw_value *x, cw_value *y) {
  size_t scope = cw_scope_open();
  cw_value *error = cw_binary(CW_SUBTRACT, cw_matmul(x, weights, false, false), y);
  cw_value *gradient = cw_matmul(x, error, true, false);
  cw_value *step = cw_binary(CW_MULTIPLY, gradient, cw_scalar_like(weights, 0.5 / POINTS));
  cw_value *next = cw_retain(cw_binary(CW_SUBTRACT, weights, step));
  cw_scope_close(scope);
  return next;
}

static cw_status fit(cw_device *device, float fitted[2]) {
  static float inputs[POINTS][2];
  static float targets[POINTS];
  for (int i = 0; i < POINTS; i++) {
    inputs[i][0] = 1;
    inputs[i][1] = 2.0F * (float)i / POINTS - 1;
    targets[i] = true_weights[0] + true_weights[1] * inputs[i][1];
  }
  cw_value *x = cw_upload(device, CW_FLOAT32, 2, (int64_t[]){POINTS, 2}, inputs);
  cw_value *y = cw_upload(device, CW_FLOAT32, 2, (int64_t[]){POINTS, 1}, targets);
  cw_value *weights = cw_upload(device, CW_FLOAT32, 2, (int64_t[]){2, 1}, (float[]){0, 0});
  for (int step = 0; step < STEPS; step++) {
    cw_value *next = descend(weights, x, y);
    cw_release(weights);
    weights = next;
  }
  /* So far the ops were only recorded. This plans and runs them. */
  cw_status status = cw_download(weights, fitted);
  cw_release(weights);
  cw_release(y);
  cw_release(x);
  return status;
}

int main(void) {
  float fitted[2];
  cw_device *device = cw_device_get(0);
  if (!device || fit(device, fitted) != CW_OK) {
    fprintf(stderr, "line_fit: %s\n", cw_last_error());
    return EXIT_FAILURE;
  }
  printf("y = %.4f %+.4f x, from %lld launches on %s\n", fitted[0], fitted[1],
         (long long)cw_counter("launches"), cw_device_describe(device)->name);
  float miss = fabsf(fitted[0] - true_weights[0]) + fabsf(fitted[1] - true_weights[1]);
  return miss < 1e-3F ? EXIT_SUCCESS : EXIT_FAILURE;
}

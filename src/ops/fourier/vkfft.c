/* VkFFT's plans, through the optional library of src/fft/. */
#include <float.h>

#include "ops/composing.h"
#include "ops/fourier/fourier.h"
#include "support/platform/platform.h"
#include "support/settings.h"

enum { MOST_ROUNDINGS = 1000 };

const cw_vkfft_calls *vkfft_calls;

/* It lies beside libclearwing and calls that, so a program that is linked statically goes without.
 */
static void load(void) {
  char folder[PATH_BYTES], path[2 * PATH_BYTES];
  if (!shared_library_own_folder(folder)) return;
  snprintf(path, sizeof path, "%s/libclearwing_fft%s", folder, this_system.library_suffix);
  void *library = shared_library_open(path, false);
  if (library) vkfft_calls = shared_library_symbol(library, "cw_vkfft_exports");
}

static void run(cw_vkfft *vkfft, lines *x) {
  cw_cell *out = cw_cell_new(x->device, (size_t)lines_count(x) * cw_dtype_size(x->shape.dtype));
  lines_replace(x, out,
                x->cell && out &&
                    vkfft_calls->run(vkfft, x->cell, x->offset, out, lines_written(x)) == CW_OK);
}

/* Recovers each line's second element from `y`, which takes all of the line's terms. */
static cw_status is_transform_of(cw_value *y, cw_value *x, bool is_inverse, bool *is_right) {
  if (!x || !y) return cw_last_status();
  int64_t length = cw_value_shape(x)[1];
  cw_value *roots = trailed(cw_unit_roots(on(x), dtype_of(x), length, length, 0, 1), 1);
  cw_value *sums =
      cw_reduce(CW_REDUCE_SUM, multiply(y, is_inverse ? roots : conjugated(roots)), 1U << 1, true);
  cw_value *errors =
      subtract(is_inverse ? sums : times(sums, 1 / (double)length), sliced(x, 1, 1, 1));
  double bound = MOST_ROUNDINGS * (dtype_of(x) == CW_COMPLEX64 ? FLT_EPSILON : DBL_EPSILON);
  cw_value *worst = cw_reduce(CW_REDUCE_MAX, flattened(absolute(errors)), 1, false);
  return cw_download(with_number(CW_LESS, worst, bound), is_right);
}

/* Each shape has kernels of its own, so this run on noise is the only test that most ever get. */
static cw_status make_plan(cw_device *device, fourier_plan *plan) {
  const cw_fft_shape *shape = &plan->described.shape;
  plan->described.is_refused = true;
  if (!(plan->vkfft = vkfft_calls->make(device, shape))) return CW_OK;
  int64_t sizes[] = {shape->outer, shape->length, 2 * shape->inner};
  cw_value *noise =
      cw_random(CW_RANDOM_NORMAL, dtype_real(shape->dtype), 3, sizes,
                cw_scalar(device, CW_UINT64, 0), filled(device, CW_UINT64, SHAPE(2), 0));
  noise = cw_bitcast(noise, shape->dtype);
  if (!noise) return cw_last_status();
  lines trial = lines_of(noise, *shape);
  run(plan->vkfft, &trial);
  bool is_right = false;
  TRY(is_transform_of(lines_value(&trial, shape->dtype, shape_of(noise)), noise, shape->is_inverse,
                      &is_right));
  plan->described.is_refused = !is_right;
  if (is_right) {
    plan->described.bytes = (int64_t)vkfft_calls->bytes(plan->vkfft);
  } else {
    vkfft_calls->release(plan->vkfft);
    plan->vkfft = NULL;
  }
  return CW_OK;
}

/* Its kernels are shaped for GPUs. A tuned profile's name starts with that of its base. */
static bool is_wanted(lines *x) {
  static one_time once;
  const char *profile = cw_device_profile(x->device);
  bool wanted = profile && strncmp(profile, "cpu", 3) != 0;
  if (!profile || setting_switch("CLEARWING_VKFFT", &wanted) != CW_OK)
    lines_replace(x, NULL, false);
  if (!x->cell || !wanted) return false;
  one_time_run(&once, load);
  return vkfft_calls != NULL;
}

bool vkfft_transform(lines *x) {
  if (!is_wanted(x)) return false;
  fourier_plan *plan = fourier_plan_get(x->device, CW_FFT_VKFFT, x->shape, make_plan);
  bool is_refused = plan && !plan->vkfft;
  if (!plan) lines_replace(x, NULL, false);
  if (plan && !is_refused) run(plan->vkfft, x);
  fourier_plan_release(plan);
  return !is_refused;
}

/* VkFFT's plans. This is the one file that includes VkFFT, which is slow to compile. */
#include "engine_as_opencl.h"
#include "fft.h"

#include <locale.h>
#include <stdio.h>

/* VkFFT would switch the whole process's locale to print numbers, and restore it from a name that
 * has been freed. The thread's locale is switched here instead. */
#define setlocale(category, name) NULL
#define VKFFT_BACKEND 3
#include <vkFFT.h>

struct cw_fft_plan {
  VkFFTApplication application;
  bool is_inverse;
  /* VkFFT keeps the addresses of these. */
  struct _cl_context context;
  struct _cl_mem input, output;
  cl_context context_handle;
  cl_mem input_handle, output_handle;
  cl_device_id device_handle;
  cl_command_queue queue_handle;
  uint64_t bytes;
};

static VkFFTConfiguration configure(cw_fft_plan *plan, const cw_fft_shape *shape) {
  bool is_strided = shape->inner > 1;
  return (VkFFTConfiguration){
      .FFTdim = is_strided ? 2 : 1,
      .size = {is_strided ? shape->inner : shape->length, is_strided ? shape->length : 1, 1},
      .omitDimension = {is_strided},
      .numberBatches = shape->outer,
      .device = &plan->device_handle,
      .context = &plan->context_handle,
      .buffer = &plan->output_handle,
      .bufferSize = &plan->bytes,
      .isInputFormatted = 1,
      .inputBuffer = &plan->input_handle,
      .inputBufferSize = &plan->bytes,
      .doublePrecision = shape->dtype == CW_COMPLEX128,
      .useLUT = 1, /* or else it calls native_sin, whose error has no bound */
      .normalize = shape->divides,
      .makeForwardPlanOnly = !shape->is_inverse,
      .makeInversePlanOnly = shape->is_inverse,
  };
}

static cl_mem scratch_of(const cw_fft_plan *plan) {
  const VkFFTConfiguration *configuration = &plan->application.configuration;
  return configuration->allocateTempBuffer ? configuration->tempBuffer[0] : NULL;
}

/* A new cell takes no memory until it is written. */
static void empty_scratch(cw_fft_plan *plan) {
  cl_mem scratch = scratch_of(plan);
  cw_cell *empty = scratch ? cw_cell_new(plan->context.device, scratch->bytes) : NULL;
  if (!empty) return;
  cw_cell_release(scratch->cell);
  scratch->cell = empty;
}

cw_fft_plan *cw_fft_plan_new(cw_device *device, const cw_fft_shape *shape) {
  cw_fft_plan *plan = calloc(1, sizeof *plan);
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  VkFFTResult result = VKFFT_ERROR_MALLOC_FAILED;
  if (plan && plain) {
    plan->is_inverse = shape->is_inverse;
    plan->bytes = shape->outer * shape->length * shape->inner * cw_dtype_size(shape->dtype);
    plan->context = (struct _cl_context){.device = device, .dtype = shape->dtype};
    plan->input.context = plan->output.context = plan->context_handle = &plan->context;
    plan->input_handle = &plan->input;
    plan->output_handle = &plan->output;
    locale_t previous = uselocale(plain);
    result = initializeVkFFT(&plan->application, configure(plan, shape));
    uselocale(previous);
  }
  if (plain) freelocale(plain);
  if (result == VKFFT_SUCCESS) return plan;
  free(plan); /* VkFFT has released its own part */
  return NULL;
}

void cw_fft_plan_release(cw_fft_plan *plan) {
  deleteVkFFT(&plan->application);
  free(plan);
}

size_t cw_fft_plan_bytes(const cw_fft_plan *plan) {
  return plan->context.buffer_bytes - (scratch_of(plan) ? scratch_of(plan)->bytes : 0);
}

cw_status cw_fft_plan_run(cw_fft_plan *plan, cw_cell *input, size_t input_offset, cw_cell *output) {
  plan->input.cell = input;
  plan->input.offset = input_offset;
  plan->output.cell = output;
  VkFFTLaunchParams launch = {.commandQueue = &plan->queue_handle};
  VkFFTResult result = VkFFTAppend(&plan->application, plan->is_inverse ? 1 : -1, &launch);
  empty_scratch(plan);
  return result == VKFFT_SUCCESS ? CW_OK : CW_ERROR_DRIVER;
}

/* VkFFT's plans. This is the one file that includes VkFFT, which is slow to compile. */
#include "engine_as_opencl.h"
#include "fft.h"
#include "support/platform/platform.h"

#include <locale.h>
#include <stdio.h>

/* VkFFT would switch the whole process's locale to print numbers, and restore it from a name that
 * has been freed. The thread's locale is switched here instead. */
#define setlocale(category, name) NULL
#define VKFFT_BACKEND 3
#include <vkFFT.h>

/* The slowest GPU takes some milliseconds over a pass of so many, unless it emulates float64. */
enum { BRIEF_BYTES = 32 << 20 };

struct cw_vkfft {
  VkFFTApplication application;
  bool is_inverse;
  mutex running;
  /* VkFFT keeps the addresses of these. */
  struct _cl_context context;
  struct _cl_mem input, output;
  cl_context context_handle;
  cl_mem input_handle, output_handle;
  cl_device_id device_handle;
  cl_command_queue queue_handle;
  uint64_t bytes;
};

static VkFFTConfiguration configure(cw_vkfft *plan, const cw_fft_shape *shape) {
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
      .normalize = shape->is_inverse,
      .makeForwardPlanOnly = !shape->is_inverse,
      .makeInversePlanOnly = shape->is_inverse,
  };
}

static cl_mem scratch_of(const cw_vkfft *plan) {
  const VkFFTConfiguration *configuration = &plan->application.configuration;
  return configuration->allocateTempBuffer ? configuration->tempBuffer[0] : NULL;
}

static void replace_cell(cl_mem buffer, cw_cell *cell) {
  cw_cell_release(buffer->cell);
  buffer->cell = cell;
}

typedef struct {
  cw_vkfft *plan;
  const cw_fft_shape *shape;
  VkFFTResult result;
} planning;

static void initialize(void *task) {
  planning *p = task;
  p->result = initializeVkFFT(&p->plan->application, configure(p->plan, p->shape));
}

static cw_vkfft *make(cw_device *device, const cw_fft_shape *shape) {
  cw_vkfft *plan = calloc(1, sizeof *plan);
  if (!plan) return NULL;
  plan->is_inverse = shape->is_inverse;
  plan->bytes = shape->outer * shape->length * shape->inner * cw_dtype_size(shape->dtype);
  bool is_brief = shape->dtype == CW_COMPLEX64 && plan->bytes <= BRIEF_BYTES;
  plan->context =
      (struct _cl_context){.device = device, .dtype = shape->dtype, .is_brief = is_brief};
  plan->input.context = plan->output.context = plan->context_handle = &plan->context;
  plan->input_handle = &plan->input;
  plan->output_handle = &plan->output;
  planning task = {.plan = plan, .shape = shape};
  if (thread_in_plain_locale(initialize, &task) && task.result == VKFFT_SUCCESS) return plan;
  free(plan); /* VkFFT has released its own part */
  return NULL;
}

static void release(cw_vkfft *plan) {
  deleteVkFFT(&plan->application);
  free(plan);
}

static size_t bytes(const cw_vkfft *plan) {
  return plan->context.buffer_bytes - (scratch_of(plan) ? scratch_of(plan)->bytes : 0);
}

static cw_status run(cw_vkfft *plan, cw_cell *input, size_t input_offset, cw_cell *output,
                     cw_dtype written) {
  mutex_lock(&plan->running);
  /* Each run has scratch of its own, which a prepared step may keep, and an idle plan does not. */
  cl_mem scratch = scratch_of(plan);
  if (scratch) replace_cell(scratch, cw_cell_new(plan->context.device, scratch->bytes));
  plan->input.cell = input;
  plan->input.offset = input_offset;
  plan->output.cell = output;
  plan->context.dtype = written;
  VkFFTLaunchParams launch = {.commandQueue = &plan->queue_handle};
  bool has_run =
      (!scratch || scratch->cell) &&
      VkFFTAppend(&plan->application, plan->is_inverse ? 1 : -1, &launch) == VKFFT_SUCCESS;
  if (scratch) replace_cell(scratch, NULL);
  mutex_unlock(&plan->running);
  return has_run ? CW_OK : CW_ERROR_DRIVER;
}

CW_API const cw_vkfft_calls cw_vkfft_exports = {make, release, bytes, run};

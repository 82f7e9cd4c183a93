/* Tests each device of one driver. The driver runs in a child, so a crash or a hang costs only that
 * device. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "driver/child.h"
#include "driver/probe/probe.h"
#include "driver/report.h"
#include "driver/vendors.h"
#include "support/error.h"
#include "support/platform/platform.h"
#include "support/settings.h"
#include "support/text.h"

enum { PATIENCE_SECONDS = 60, TEST_WORDS = 8, NEEDED_GROUP = 256, NEEDED_LOCAL_BYTES = 32768 };

/* The tester is given this, and sends it back before each step, so it is known where one died. */
typedef struct {
  driver_report report;
  uint32_t requests;
  int next_device;
  bool testing_float64;
} progress;

/* Adds 1 to `misses` for each whole quotient or root that is not exact. The numbers come from
 * memory, so that the compiler cannot work them out. */
#define COUNT_MISSES(T)                                                                            \
  "  int misses = 0;\n"                                                                            \
  "  for (int k = words[i] + 1; k < 1024; k += 8) {\n"                                             \
  "    " #T " x = k;\n"                                                                            \
  "    misses += (cw_divide(x, x) != 1) + (cw_divide(7 * x, x) != 7) + (sqrt(x * x) != x);\n"      \
  "  }\n"

/* Each kernel turns word i, which starts as i, into 3 * (7 - i) + 1. */
// clang-format off
static const char basic_test[] =
    "kernel void test(global long *words) {\n"
    "  local float shared[8];\n"
    "  int i = get_local_id(0);\n"
    COUNT_MISSES(float)
    "  shared[i] = words[i];\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  words[i] = (long)rint(exp(log(mad(shared[7 - i], 3.0f, 1.0f)))) + misses;\n"
    "}\n";
static const char float64_test[] =
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "kernel void test(global long *words) {\n"
    "  int i = get_local_id(0);\n"
    COUNT_MISSES(double)
    "  double x = 2.0 + (3 * (7 - words[i]) + 1) * 1e-12;\n"
    "  x = exp(log(cw_divide(sqrt(x * x * 9.0), 3.0)));\n"
    "  words[i] = (long)rint((x - 2.0) * 1e12) + misses;\n"
    "}\n";

static const char ptx_test[] =
    "kernel void test(global long *words) {\n"
    "  const int i = get_global_id(0);\n"
    "  const float2 x = (float2)(3 * (7 - words[i]), 1.0001f);\n"
    "  float2 y = cw_ptx_decode_float16(cw_ptx_encode_float16(x));\n"
    "#if CW_HAS_BFLOAT16_UNITS\n"
    "  y = cw_ptx_decode_bfloat16(cw_ptx_encode_bfloat16(y));\n"
    "#endif\n"
    "  words[i] = y.x + (y.y == 1);\n"
    "}\n";
// clang-format on

static cw_status compile_test(const opencl_device *device, cl_context context, trait_set traits,
                              const char *source, cl_program *program) {
  char *prelude = traits_prelude_new(traits);
  if (!prelude) return fail_host_memory();
  text whole = {0};
  text_print(&whole, "%s%s%s", prelude, traits_library(traits, source), source);
  cw_status status = whole.failed ? fail_host_memory()
                                  : opencl_compile(device, context, "test", whole.data, program);
  text_release(&whole);
  free(prelude);
  return status;
}

/* Nothing is released: the process is about to end. */
static cw_status run_test(const opencl_device *device, trait_set traits, const char *source,
                          bool *is_right) {
  const opencl_functions *cl = &device->cl;
  const size_t size = TEST_WORDS;
  int64_t words[TEST_WORDS] = {0, 1, 2, 3, 4, 5, 6, 7};
  cl_context context = NULL;
  cl_command_queue queue = NULL;
  cl_program program = NULL;
  int code = OCL_SUCCESS;
  TRY(opencl_context_new(device, &context));
  TRY(opencl_queue_new(device, context, &queue));
  TRY(compile_test(device, context, traits, source, &program));
  cl_kernel kernel = cl->CreateKernel(program, "test", &code);
  TRY(opencl_check(code, "create a kernel"));
  cl_mem buffer = cl->CreateBuffer(context, OCL_MEM_READ_WRITE | OCL_MEM_COPY_HOST_PTR,
                                   sizeof words, words, &code);
  TRY(opencl_check(code, "create a buffer"));
  TRY(opencl_check(cl->SetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "set an argument"));
  code = cl->EnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL);
  TRY(opencl_check(code, "launch a kernel"));
  code = cl->EnqueueReadBuffer(queue, buffer, true, 0, sizeof words, words, 0, NULL, NULL);
  TRY(opencl_check(code, "read a buffer"));
  *is_right = true;
  for (int i = 0; i < TEST_WORDS; i++) *is_right &= words[i] == 3 * (7 - i) + 1;
  return CW_OK;
}

/* The table of traits may not know that this driver's arithmetic is `rough`, so after a wrong
 * result it is tried with the cures. */
static cw_status test_arithmetic(const opencl_device *device, const char *source, trait_set rough,
                                 trait_set *traits) {
  bool is_right = false;
  TRY(run_test(device, *traits, source, &is_right));
  if (!is_right && !(*traits & rough)) {
    TRY(run_test(device, *traits | rough, source, &is_right));
    if (is_right) *traits |= rough;
  }
  return is_right ? CW_OK
                  : fail(CW_ERROR_DRIVER, "a test kernel gave a wrong result; update the driver");
}

/* Every kernel of 16-bit floats would use the PTX, so a driver that refuses it gets none. */
static void test_ptx(const opencl_device *device, trait_set *traits) {
  bool is_right = false;
  if (*traits & PTX_TRAITS && (run_test(device, *traits, ptx_test, &is_right) || !is_right))
    *traits &= ~PTX_TRAITS;
}

static cw_status check_limits(const opencl_device *device) {
  char language[REPORT_TEXT_BYTES];
  opencl_text(device, OCL_DEVICE_OPENCL_C_VERSION, language, sizeof language);
  if (strstr(language, "OpenCL C 1.0") || strstr(language, "OpenCL C 1.1")) {
    return fail(CW_ERROR_UNSUPPORTED, "its driver is too old: it has %s, and 1.2 is needed",
                trimmed(language));
  }
  if (opencl_number(device, OCL_DEVICE_MAX_WORK_GROUP_SIZE) >= NEEDED_GROUP &&
      opencl_number(device, OCL_DEVICE_LOCAL_MEM_SIZE) >= NEEDED_LOCAL_BYTES) {
    return CW_OK;
  }
  return fail(CW_ERROR_UNSUPPORTED, "it lacks groups of 256 work-items or 32 KiB of local memory");
}

static void keep_error(char *problem) {
  snprintf(problem, REPORT_TEXT_BYTES, "%s", cw_last_error());
}

static void note_file(const char *library, driver_report *report) {
  char path[PATH_BYTES];
  void *handle = shared_library_find(library);
  if (!handle || !shared_library_path(handle, path)) return;
  snprintf(report->file, sizeof report->file, "%.*s", REPORT_TEXT_BYTES - 1, path);
  report->file_stamp = report_file_stamp(report->file);
  for (int i = 0; i < OPENCL_MAX_DEVICES; i++) {
    report->devices[i].shares_llvm = opencl_shares_llvm(handle);
  }
}

static bool receive_progress(process_channel channel, progress *state) {
  size_t bytes = 0;
  progress *latest = message_receive(channel, &bytes);
  bool is_whole = latest && bytes == sizeof *latest;
  if (is_whole) *state = *latest;
  free(latest);
  return is_whole;
}

bool probe_test(process_channel channel, const char *library) {
  static opencl_device devices[OPENCL_MAX_DEVICES];
  static progress state;
  if (!receive_progress(channel, &state)) return false;
  driver_report *report = &state.report;
  int count = 0;
  vendors_request(state.requests);
  process_limit_life(PATIENCE_SECONDS);
  if (opencl_load(library, devices, &count) != CW_OK) keep_error(report->problem);
  note_file(library, report);
  for (int i = state.next_device; i < count; i++) report_describe(&devices[i], &report->devices[i]);
  report->device_count = count;
  for (; message_send(channel, &state, sizeof state) && state.next_device < count;
       state.next_device++) {
    const opencl_device *device = &devices[state.next_device];
    device_report *verdict = &report->devices[state.next_device];
    process_limit_life(PATIENCE_SECONDS);
    test_ptx(device, &verdict->traits);
    if (check_limits(device) != CW_OK ||
        test_arithmetic(device, basic_test, TRAIT(ROUGH_FLOAT32), &verdict->traits) != CW_OK) {
      keep_error(verdict->problem);
    } else if (opencl_number(device, OCL_DEVICE_DOUBLE_FP_CONFIG)) {
      state.testing_float64 = true;
      message_send(channel, &state, sizeof state);
      verdict->has_float64 =
          test_arithmetic(device, float64_test, TRAIT(ROUGH_FLOAT64), &verdict->traits) == CW_OK;
      state.testing_float64 = false;
    }
  }
  return true;
}

static void describe_death(process_ending ending, const char *task, char *problem) {
  snprintf(problem, REPORT_TEXT_BYTES, "the driver crashed while %s (%s); update or remove it",
           task, ending.crash ? ending.crash : "it ended the process");
}

/* Returns whether there are devices left to test. */
static bool supervise(const char *library, progress *state) {
  driver_report *report = &state->report;
  child tester;
  if (child_start(library, PROBE_TESTER, NULL, &tester) != CW_OK) process_leave(false);
  message_send(tester.channel, state, sizeof *state);
  while (receive_progress(tester.channel, state)) {
  }
  process_ending ending = process_finish(&tester);
  if (state->next_device < report->device_count) {
    device_report *verdict = &report->devices[state->next_device++];
    if (!state->testing_float64) describe_death(ending, "running a test kernel", verdict->problem);
    state->testing_float64 = false;
  } else if (report->device_count == 0 && !report->problem[0]) {
    describe_death(ending, "listing its devices", report->problem);
  }
  return state->next_device < report->device_count;
}

static void test_all(const char *library, uint32_t requests, progress *state) {
  *state = (progress){.report = {.version = REPORT_VERSION, .made_at = time(NULL)},
                      .requests = requests};
  while (supervise(library, state)) {
  }
  for (int i = 0; i < OPENCL_MAX_DEVICES; i++) state->report.devices[i].requests = requests;
}

/* The emulation is kept for each device that lacked float64, and passes its tests with it. */
static void try_float64_emulation(const char *library, progress *state, driver_report *report) {
  bool is_tried = false;
  for (int i = 0; i < report->device_count; i++) {
    device_report *device = &report->devices[i];
    bool is_intels = device->vendor_id == VENDOR_INTEL && !(device->traits & TRAIT(IS_TRANSLATION));
    if (device->has_float64 || device->problem[0] || (this_system.opencl_loader && !is_intels))
      continue;
    if (!is_tried) test_all(library, device->requests | REQUEST_FLOAT64_EMULATION, state);
    is_tried = true;
    if (state->report.devices[i].has_float64) *device = state->report.devices[i];
  }
}

/* A loader starts all its drivers when the first device is opened. */
static void share_requests(driver_report *report) {
  uint32_t requests = 0;
  for (int i = 0; i < report->device_count; i++) requests |= report->devices[i].requests;
  for (int i = 0; i < report->device_count; i++) report->devices[i].requests = requests;
}

bool probe_report(process_channel channel, const char *library) {
  static driver_report report;
  static progress state;
  bool is_intel = vendors_may_be_intel_runtime(library);
  test_all(library, 0, &state);
  if (is_intel && state.report.device_count == 0) test_all(library, REQUEST_WIDE_ADDRESSES, &state);
  report = state.report;
  if (is_intel) try_float64_emulation(library, &state, &report);
  if (this_system.opencl_loader) share_requests(&report);
  return message_send(channel, &report, sizeof report);
}

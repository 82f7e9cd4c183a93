/* Foreign kernels, and cells that are shared with a program's own OpenCL calls. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include "clearwing_opencl.h"
#include "engine/values.h"

enum { COUNT = 4 };

static const char source[] =
    "kernel void add(global char *to, ulong to_at, global char *from, ulong from_at, float more,\n"
    "                local float *scratch) {\n"
    "  size_t i = get_global_id(0);\n"
    "  scratch[i] = from ? ((global float *)(from + from_at))[i] : -1;\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  ((global float *)(to + to_at))[i] = scratch[i] + more;\n"
    "}\n";

static const cw_layout whole = {1, 0, {COUNT}, {1}};

static cw_cell *cell_of(cw_value *contents) {
  cw_cell *cell = cw_cell_new(testing_device(), COUNT * sizeof(float));
  if (contents) assert_ok(cw_cell_write(cell, &whole, contents));
  return cell;
}

/* A cell that alone holds 1, 2, 3, 4. */
static cw_cell *counting_cell(void) {
  size_t scope = cw_scope_open();
  cw_cell *cell =
      cell_of(cw_upload(testing_device(), CW_FLOAT32, SHAPE(COUNT), (float[]){1, 2, 3, 4}));
  cw_scope_close(scope);
  return cell;
}

/* `cell` times ten, with nothing else held. */
static cw_value *tenfold(cw_cell *cell) {
  size_t scope = cw_scope_open();
  return keep_only(scope, with_scalar(CW_MULTIPLY, cw_cell_read(cell, CW_FLOAT32, &whole), 10));
}

static void assert_cell(cw_cell *cell, const double *expected) {
  size_t scope = cw_scope_open();
  assert_numbers(cw_cell_read(cell, CW_FLOAT32, &whole), expected, 0);
  cw_scope_close(scope);
}

static cw_status add_part(cw_argument_kind access, cw_cell *to, size_t first, size_t count,
                          cw_cell *from, float more) {
  cw_kernel *kernel = cw_kernel_new(testing_device(), "add", source);
  const cw_argument arguments[] = {
      {access, CW_FLOAT32, to, NULL, first * sizeof(float)},
      {CW_ARGUMENT_READ, CW_FLOAT32, from, NULL, 0},
      {.kind = CW_ARGUMENT_BYTES, .data = &more, .bytes = sizeof more},
      {.kind = CW_ARGUMENT_LOCAL, .bytes = COUNT * sizeof(float)},
  };
  cw_status status = cw_kernel_launch(kernel, &(cw_range){{1, 1, 1}, {count, 1, 1}}, 4, arguments);
  cw_kernel_release(kernel);
  return status;
}

static void add(cw_argument_kind access, cw_cell *to, cw_cell *from, float more) {
  assert_ok(add_part(access, to, 0, COUNT, from, more));
}

static void a_kernel_reads_whatever_a_cell_holds(void **state) {
  (void)state;
  cw_value *ramp = cw_iota(testing_device(), CW_FLOAT32, COUNT);
  const struct {
    cw_value *contents;
    double expected[COUNT];
  } cases[] = {
      {NULL, {1, 1, 1, 1}},
      {cw_scalar_like(ramp, 5), {6, 6, 6, 6}},
      {ramp, {1, 2, 3, 4}},
      {cw_view(ramp, &(cw_layout){1, 3, {COUNT}, {-1}}), {4, 3, 2, 1}},
      {cw_variable_version(NULL, with_scalar(CW_MULTIPLY, ramp, 10)), {1, 11, 21, 31}},
  };
  cw_cell *result = cell_of(NULL);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    cw_cell *from = cell_of(cases[i].contents);
    add(CW_ARGUMENT_WRITTEN, result, from, 1);
    assert_cell(result, cases[i].expected);
    cw_cell_release(from);
  }
  assert_ok(add_part(CW_ARGUMENT_UPDATED, result, 1, 2, NULL, 0));
  assert_cell(result, (double[]){1, -1, -1, 31});
  cw_cell_release(result);
}

static void earlier_readers_and_copies_keep_their_numbers(void **state) {
  (void)state;
  for (cw_argument_kind access = CW_ARGUMENT_WRITTEN; access <= CW_ARGUMENT_UPDATED; access++) {
    cw_cell *cell = counting_cell();
    cw_value *pending = tenfold(cell);
    add(access, cell, NULL, 8);
    size_t scope = cw_scope_open();
    cw_cell *twin = cell_of(cw_cell_read(cell, CW_FLOAT32, &whole));
    cw_scope_close(scope);
    add(access, cell, twin, 1);
    assert_numbers(pending, (double[]){10, 20, 30, 40}, 0);
    assert_cell(twin, (double[]){7, 7, 7, 7});
    assert_cell(cell, (double[]){8, 8, 8, 8});
    cw_cell_release(twin);
    cw_cell_release(cell);
  }
}

static void repeated_launches_work_in_place(void **state) {
  (void)state;
  cw_cell *cell = counting_cell();
  add(CW_ARGUMENT_WRITTEN, cell, cell, 1);
  cw_reset_peak_bytes();
  int64_t launches = cw_counter("launches");
  int64_t plans = cw_counter("plans_run");
  for (int i = 0; i < 100; i++) add(CW_ARGUMENT_UPDATED, cell, cell, 1);
  assert_int_equal(cw_counter("launches") - launches, 100);
  assert_int_equal(cw_counter("plans_run"), plans);
  assert_int_equal(cw_counter("peak_bytes"), COUNT * sizeof(float));
  assert_cell(cell, (double[]){102, 103, 104, 105});
  cw_cell_release(cell);
}

static void mistakes_name_their_cause_and_lose_nothing(void **state) {
  (void)state;
  cw_device *device = testing_device();
  assert_null(cw_kernel_new(device, "k", "kernel void k(global int *p) { *p = missing; }"));
  assert_fails(cw_last_status(), CW_ERROR_BUILD, "missing");
  cw_cell *cell = counting_cell();
  cw_value *held = cw_cell_read(cell, CW_FLOAT32, &whole);
  assert_fails(add_part(CW_ARGUMENT_WRITTEN, cell, 0, 1 << 20, NULL, 0), CW_ERROR_ARGUMENT,
               "1048576 work-items");
  assert_fails(add_part(CW_ARGUMENT_WRITTEN, cell, 5, 1, NULL, 0), CW_ERROR_ARGUMENT,
               "past the end");
  cw_kernel *kernel = cw_kernel_new(device, "add", source);
  const cw_range one = {{1, 1, 1}, {1, 1, 1}};
  cw_argument arguments[] = {{CW_ARGUMENT_WRITTEN, CW_FLOAT32, cell, NULL, 0},
                             {.kind = CW_ARGUMENT_READ},
                             {.kind = CW_ARGUMENT_BYTES, .data = source, .bytes = 4},
                             {.kind = CW_ARGUMENT_LOCAL, .bytes = 1 << 30}};
  assert_fails(cw_kernel_launch(kernel, &one, 3, arguments), CW_ERROR_ARGUMENT, "6 parameters");
  assert_fails(cw_kernel_launch(kernel, &one, 4, arguments), CW_ERROR_UNSUPPORTED, "local");
  arguments[2].bytes = 1000;
  assert_fails(cw_kernel_launch(kernel, &one, 4, arguments), CW_ERROR_UNSUPPORTED, "1024 bytes");
  assert_ptr_equal(cw_cell_read(cell, CW_FLOAT32, &whole), held);
  cw_kernel_release(kernel);
  cw_cell_release(cell);
}

/* Reads the buffer and then fills it with a number, from a queue of the test's own. */
static void swap_outside(cl_mem buffer, const float *expected, float number) {
  const cw_opencl_handles *handles = cw_opencl_describe(testing_device());
  const cl_icd_dispatch *cl = handles->functions;
  cl_command_queue queue = cl->clCreateCommandQueue(handles->context, handles->device, 0, NULL);
  cl_event ready = NULL;
  cl_event done = NULL;
  float seen[COUNT] = {0};
  assert_ok(cw_opencl_yield(testing_device(), &ready));
  assert_int_equal(
      cl->clEnqueueReadBuffer(queue, buffer, true, 0, sizeof seen, seen, 1, &ready, NULL), 0);
  assert_memory_equal(seen, expected, sizeof seen);
  assert_int_equal(cl->clEnqueueFillBuffer(queue, buffer, &number, sizeof number, 0, sizeof seen, 0,
                                           NULL, &done),
                   0);
  cl->clFlush(queue);
  assert_ok(cw_opencl_resume(testing_device(), done));
  assert_ok(cw_synchronize(testing_device()));
  cl->clReleaseEvent(ready);
  cl->clReleaseEvent(done);
  cl->clReleaseCommandQueue(queue);
}

static void share_both_ways(cw_cell *cell, cl_mem buffer) {
  cw_value *before = cw_cell_read(cell, CW_FLOAT32, &whole);
  swap_outside(buffer, (float[]){1, 2, 3, 4}, 5);
  cw_value *between = tenfold(cell);
  assert_ok(cw_cell_write(cell, &(cw_layout){1, 1, {2}, {1}}, cw_scalar_like(before, 6)));
  assert_ok(cw_cell_write(cell, &(cw_layout){1, 0, {2}, {2}}, cw_scalar_like(before, 7)));
  add(CW_ARGUMENT_UPDATED, cell, cell, 1);
  swap_outside(buffer, (float[]){8, 7, 8, 6}, 9);
  assert_numbers(before, (double[]){1, 2, 3, 4}, 0);
  assert_numbers(between, (double[]){50, 50, 50, 50}, 0);
  assert_cell(cell, (double[]){9, 9, 9, 9});
}

static void an_exported_cell_and_its_buffer_are_one_memory(void **state) {
  (void)state;
  const cl_icd_dispatch *cl = cw_opencl_describe(testing_device())->functions;
  cw_cell *cell = counting_cell();
  assert_null(cw_opencl_export(cell, 4, 4));
  assert_fails(cw_last_status(), CW_ERROR_ARGUMENT, "multiple of");
  assert_null(cw_opencl_export(cell, 0, 17));
  assert_fails(cw_last_status(), CW_ERROR_ARGUMENT, "17 bytes");
  cl_mem buffer = cw_opencl_export(cell, 0, COUNT * sizeof(float));
  share_both_ways(cell, buffer);
  cl->clReleaseMemObject(buffer);
  cw_opencl_end_export(cell);
  cw_cell_release(cell);
}

static void an_imported_buffer_is_shared_and_never_reused(void **state) {
  (void)state;
  const cw_opencl_handles *handles = cw_opencl_describe(testing_device());
  const cl_icd_dispatch *cl = handles->functions;
  cl_mem buffer = cl->clCreateBuffer(handles->context, CL_MEM_COPY_HOST_PTR, COUNT * sizeof(float),
                                     (float[]){1, 2, 3, 4}, NULL);
  cw_cell *cell = cw_opencl_import(testing_device(), buffer, CW_FLOAT32);
  share_both_ways(cell, buffer);
  cw_value *last = tenfold(cell);
  cw_cell_release(cell);
  swap_outside(buffer, (float[]){9, 9, 9, 9}, 0);
  assert_numbers(last, (double[]){90, 90, 90, 90}, 0);
  cl->clReleaseMemObject(buffer);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(a_kernel_reads_whatever_a_cell_holds),
      SCOPED_TEST(earlier_readers_and_copies_keep_their_numbers),
      SCOPED_TEST(repeated_launches_work_in_place),
      SCOPED_TEST(mistakes_name_their_cause_and_lose_nothing),
      SCOPED_TEST(an_exported_cell_and_its_buffer_are_one_memory),
      SCOPED_TEST(an_imported_buffer_is_shared_and_never_reused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

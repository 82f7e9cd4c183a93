/* Foreign kernels, and cells that are shared with a program's own OpenCL calls. */
#include "engine/values.h"
#include "support/native_calls.h"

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
  int64_t plans = cw_counter("plans_made");
  for (int i = 0; i < 100; i++) add(CW_ARGUMENT_UPDATED, cell, cell, 1);
  assert_int_equal(cw_counter("launches") - launches, 100);
  assert_int_equal(cw_counter("plans_made"), plans);
  assert_int_equal(cw_counter("peak_bytes"), COUNT * sizeof(float));
  assert_cell(cell, (double[]){102, 103, 104, 105});
  cw_cell_release(cell);
}

static void scale(cw_cell *to, cw_cell *from, double factor) {
  size_t scope = cw_scope_open();
  cw_value *x = cw_cell_read(from, CW_FLOAT32, &whole);
  assert_ok(cw_cell_write(to, &whole, factor == 1 ? x : with_scalar(CW_MULTIPLY, x, factor)));
  cw_scope_close(scope);
}

static void launches_are_planned_with_the_ops_around_them(void **state) {
  (void)state;
  cw_cell *cell = counting_cell(), *spare = cell_of(NULL);
  add(CW_ARGUMENT_UPDATED, cell, cell, 1);
  int64_t launches = cw_counter("launches");
  scale(cell, cell, 2);
  add(CW_ARGUMENT_WRITTEN, spare, cell, 1);
  cw_cell_release(spare);
  add(CW_ARGUMENT_UPDATED, cell, cell, 1);
  add(CW_ARGUMENT_UPDATED, cell, cell, 2);
  scale(cell, cell, 10);
  assert_int_equal(cost_of_synchronizing("plans_run"), 1);
  assert_int_equal(cw_counter("launches") - launches, 4);
  assert_cell(cell, (double[]){70, 90, 110, 130});
  cw_cell_release(cell);
}

static void a_chain_of_launches_reuses_its_memory(void **state) {
  (void)state;
  enum { BYTES = 1 << 16 };
  for (cw_argument_kind access = CW_ARGUMENT_WRITTEN; access <= CW_ARGUMENT_UPDATED; access++) {
    cw_cell *cell = counting_cell();
    add(access, cell, cell, 0);
    scale(cell, cell, 2);
    cw_reset_peak_bytes();
    for (int i = 0; i < 10; i++) {
      cw_cell *next = cw_cell_new(testing_device(), BYTES);
      add(access, next, cell, 1);
      cw_cell_release(cell);
      cell = next;
    }
    assert_cell(cell, (double[]){12, 14, 16, 18});
    assert_in_range(cw_counter("peak_bytes"), BYTES, 4 * BYTES - 1); /* with the last one's own */
    cw_cell_release(cell);
  }
}

static void any_mix_of_launches_and_ops_keeps_its_order(void **state) {
  (void)state;
  enum { CELLS = 4, MOVES = 2000 };
  cw_cell *cells[CELLS];
  double model[CELLS][COUNT] = {{0}};
  for (int i = 0; i < CELLS; i++) cells[i] = cell_of(NULL);
  uint32_t seed = 1;
  for (int move = 0; move < MOVES; move++) {
    seed = seed * 1664525 + 1013904223;
    uint32_t to = seed >> 30, from = seed >> 28 & 3, kind = seed >> 24 & 15, count = COUNT;
    double factor = kind == 0 ? 1 : kind < 3 ? -1 : 0;
    if (kind == 15) {
      assert_cell(cells[to], model[to]);
      continue;
    }
    if (factor != 0) {
      scale(cells[to], cells[from], factor);
    } else if (kind < 8) {
      add(CW_ARGUMENT_WRITTEN, cells[to], cells[from], (float)kind);
    } else {
      count = 1 + kind % 3;
      assert_ok(add_part(CW_ARGUMENT_UPDATED, cells[to], 0, count, cells[from], (float)kind));
    }
    for (uint32_t i = 0; i < count; i++)
      model[to][i] = factor != 0 ? factor * model[from][i] : model[from][i] + kind;
  }
  for (int i = 0; i < CELLS; i++) {
    assert_cell(cells[i], model[i]);
    cw_cell_release(cells[i]);
  }
}

static void a_launch_can_be_part_of_a_prepared_step(void **state) {
  (void)state;
  cw_cell *variable = counting_cell();
  size_t scope = cw_scope_open();
  cw_step *step = cw_step_new(testing_device());
  cw_cell *own = cell_of(cw_step_input(step, variable, CW_FLOAT32, SHAPE(COUNT)));
  assert_fails(add_part(CW_ARGUMENT_UPDATED, variable, 0, COUNT, own, 1), CW_ERROR_UNSUPPORTED,
               "prepared step");
  add(CW_ARGUMENT_UPDATED, own, own, 1);
  scale(own, own, 2);
  assert_ok(cw_step_output(step, cw_cell_read(own, CW_FLOAT32, &whole), 0));
  assert_ok(cw_step_finish(step));
  cw_scope_close(scope);
  assert_fails(add_part(CW_ARGUMENT_UPDATED, variable, 0, COUNT, own, 1), CW_ERROR_UNSUPPORTED,
               "stands in");
  for (int run = 0; run < 3; run++) assert_ok(cw_step_run(step, &variable, NULL));
  assert_cell(variable, (double[]){22, 30, 38, 46});
  cw_step_release(step);
  cw_cell_release(own);
  cw_cell_release(variable);
}

static void a_launch_that_the_driver_refuses_changes_no_cell(void **state) {
  (void)state;
  cw_kernel *kernel = cw_kernel_new(testing_device(), "add", source);
  for (cw_argument_kind access = CW_ARGUMENT_WRITTEN; access <= CW_ARGUMENT_UPDATED; access++) {
    cw_cell *cell = counting_cell();
    const cw_argument arguments[] = {{access, CW_FLOAT32, cell, NULL, 0},
                                     {.kind = CW_ARGUMENT_READ},
                                     {.kind = CW_ARGUMENT_BYTES, .data = source, .bytes = 2},
                                     {.kind = CW_ARGUMENT_LOCAL, .bytes = 16}};
    assert_fails(cw_kernel_launch(kernel, &(cw_range){{1, 1, 1}, {1, 1, 1}}, 4, arguments),
                 CW_ERROR_ARGUMENT, "parameter 4");
    assert_cell(cell, (double[]){1, 2, 3, 4});
    cw_cell_release(cell);
  }
  cw_kernel_release(kernel);
}

static void a_launch_does_not_fail_for_a_value_that_it_does_not_need(void **state) {
  (void)state;
  cw_value *huge = cw_iota(testing_device(), CW_FLOAT32, INT64_C(1) << 37);
  cw_cell *cell = counting_cell();
  scale(cell, cell, 2);
  for (int i = 0; i < 100; i++) add(CW_ARGUMENT_UPDATED, cell, cell, 1);
  assert_cell(cell, (double[]){102, 104, 106, 108});
  assert_fails(cw_download(huge, &(float){0}), CW_ERROR_MEMORY, "memory");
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
  cl_command_queue queue = OPENCL(clCreateCommandQueue)(handles->context, handles->device, 0, NULL);
  cl_event ready = NULL;
  cl_event done = NULL;
  float seen[COUNT] = {0};
  assert_ok(cw_opencl_yield(testing_device(), &ready));
  assert_int_equal(
      OPENCL(clEnqueueReadBuffer)(queue, buffer, true, 0, sizeof seen, seen, 1, &ready, NULL), 0);
  assert_memory_equal(seen, expected, sizeof seen);
  assert_int_equal(OPENCL(clEnqueueFillBuffer)(queue, buffer, &number, sizeof number, 0,
                                               sizeof seen, 0, NULL, &done),
                   0);
  OPENCL(clFlush)(queue);
  assert_ok(cw_opencl_resume(testing_device(), done));
  assert_ok(cw_synchronize(testing_device()));
  OPENCL(clReleaseEvent)(ready);
  OPENCL(clReleaseEvent)(done);
  OPENCL(clReleaseCommandQueue)(queue);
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
  cw_cell *cell = counting_cell();
  assert_null(cw_opencl_export(cell, 4, 4));
  assert_fails(cw_last_status(), CW_ERROR_ARGUMENT, "multiple of");
  assert_null(cw_opencl_export(cell, 0, 17));
  assert_fails(cw_last_status(), CW_ERROR_ARGUMENT, "17 bytes");
  cl_mem buffer = cw_opencl_export(cell, 0, COUNT * sizeof(float));
  share_both_ways(cell, buffer);
  OPENCL(clReleaseMemObject)(buffer);
  cw_opencl_end_export(cell);
  cw_cell_release(cell);
}

static void an_imported_buffer_is_shared_and_never_reused(void **state) {
  (void)state;
  const cw_opencl_handles *handles = cw_opencl_describe(testing_device());
  cl_mem buffer = OPENCL(clCreateBuffer)(handles->context, CL_MEM_COPY_HOST_PTR,
                                         COUNT * sizeof(float), (float[]){1, 2, 3, 4}, NULL);
  cw_cell *cell = cw_opencl_import(testing_device(), buffer, CW_FLOAT32);
  share_both_ways(cell, buffer);
  cw_value *last = tenfold(cell);
  cw_cell_release(cell);
  swap_outside(buffer, (float[]){9, 9, 9, 9}, 0);
  assert_numbers(last, (double[]){90, 90, 90, 90}, 0);
  OPENCL(clReleaseMemObject)(buffer);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(a_kernel_reads_whatever_a_cell_holds),
      SCOPED_TEST(earlier_readers_and_copies_keep_their_numbers),
      SCOPED_TEST(repeated_launches_work_in_place),
      SCOPED_TEST(launches_are_planned_with_the_ops_around_them),
      SCOPED_TEST(a_chain_of_launches_reuses_its_memory),
      SCOPED_TEST(any_mix_of_launches_and_ops_keeps_its_order),
      SCOPED_TEST(a_launch_can_be_part_of_a_prepared_step),
      SCOPED_TEST(a_launch_that_the_driver_refuses_changes_no_cell),
      SCOPED_TEST(a_launch_does_not_fail_for_a_value_that_it_does_not_need),
      SCOPED_TEST(mistakes_name_their_cause_and_lose_nothing),
      SCOPED_TEST(an_exported_cell_and_its_buffer_are_one_memory),
      SCOPED_TEST(an_imported_buffer_is_shared_and_never_reused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

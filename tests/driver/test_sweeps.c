/* Fails each host allocation, each driver call and each command of a program in turn. Afterwards
 * nothing is wrong and nothing has leaked, and new work runs or says that the device is lost. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/batches.h"
#include "engine/state.h"
#include "processes.h"
#include "workloads.h"

typedef enum { ALLOCATION, ALLOCATIONS_FROM, CALL, CALLS_FROM, COMMAND, FAULT_COUNT } fault;

static const char *const fault_names[] = {"allocation", "allocations from", "call", "calls from",
                                          "command"};

/* ---- Faults. The linker sends this program's allocations here. ---- */

static _Atomic int64_t allocations, first_refused = -1, last_refused = -1;

static bool is_refused(void) {
  int64_t number = ++allocations;
  return number >= first_refused && number <= last_refused;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define WRAP(name, parameters, arguments)                                                          \
  void *__real_##name parameters;                                                                  \
  void *__wrap_##name parameters { return is_refused() ? NULL : __real_##name arguments; }
WRAP(malloc, (size_t bytes), (bytes))
WRAP(calloc, (size_t count, size_t bytes), (count, bytes))
WRAP(realloc, (void *old, size_t bytes), (old, bytes))
WRAP(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
/* NOLINTEND(bugprone-reserved-identifier) */

static void arm(fault kind, int64_t position) {
  mock_controls *driver = test_driver();
  if (kind <= ALLOCATIONS_FROM) {
    first_refused = allocations + position;
    last_refused = kind == ALLOCATION ? first_refused : INT64_MAX;
  }
  driver->keeps_failing = kind == CALLS_FROM;
  if (kind == CALL || kind == CALLS_FROM) driver->failing_call = driver->calls + position;
  if (kind == COMMAND) driver->failing_command = driver->commands + position;
}

/* Says whether the fault was reached. */
static bool disarm(fault kind) {
  mock_controls *driver = test_driver();
  bool was_reached = kind <= ALLOCATIONS_FROM ? allocations >= first_refused
                     : kind == COMMAND        ? driver->commands >= driver->failing_command
                                              : driver->calls >= driver->failing_call;
  last_refused = driver->failing_call = driver->failing_command = 0;
  return was_reached;
}

/* A process never gets a lost device back. This saves starting hundreds of them. */
static void revive(cw_device *device) {
  queue *lost = device->queue;
  queue_drain(device);
  queue_is_idle(device);
  device->opencl.cl.ReleaseCommandQueue(lost->handle);
  assert_ok(queue_new(device, &device->queue));
  free(lost);
}

/* ---- Sweeps ---- */

static const workload *work;
/* Each cell after each number of statements. */
static float expected[MOST_STATEMENTS + 1][CELLS][CELL_FLOATS];
static float expected_answer;

static void note_expected(void) {
  memory m;
  assert_ok(memory_fill(&m, work));
  for (int done = 0; done <= work->count; done++) {
    if (done > 0) assert_ok(run_statement(&m, work->statements[done - 1]));
    for (int cell = 0; cell < CELLS; cell++) assert_ok(memory_read(&m, cell, expected[done][cell]));
  }
  expected_answer = m.answer;
  memory_release(&m);
}

/* An array holds what the statements that succeeded made of it, and the variables what one and the
 * same number of them did, up to the one that failed. Only a refused launch can take an array that
 * was being written. */
static const char *find_damage(const memory *m, fault kind, int done) {
  bool is_ruled_out[MOST_STATEMENTS + 1] = {false};
  for (int cell = 0; cell < CELLS; cell++) {
    float numbers[CELL_FLOATS];
    if (memory_read(m, cell, numbers) != CW_OK) {
      if (work->has_variables || cell == CELLS - 1 || kind != CALLS_FROM) return cw_last_error();
      continue;
    }
    bool may_go_back = work->has_variables && done < work->count;
    bool is_right = false;
    for (int count = may_go_back ? 0 : done; count <= done + may_go_back; count++) {
      /* With no memory on the host, a statement may have recorded only some of its ops. */
      if (kind < CALL) is_ruled_out[count] = false;
      is_ruled_out[count] |= !are_close(numbers, expected[count][cell], CELL_FLOATS);
      is_right |= !is_ruled_out[count];
    }
    if (!is_right) return "a cell has wrong numbers, or those of another step";
  }
  return NULL;
}

static void check_new_work(void) {
  memory m;
  int done = 0;
  assert_ok(memory_fill(&m, work));
  assert_ok(run_workload(&m, work, &done));
  assert_true(are_close(&m.answer, &expected_answer, 1));
  memory_release(&m);
}

typedef struct {
  int faults, errors, losses;
} tally;

static void try_fault(fault kind, int64_t position, tally *seen) {
  cw_device *device = testing_device();
  memory m;
  int done = 0;
  plan_cache_clear(&state_of(device)->plans);
  assert_ok(memory_fill(&m, work));
  assert_ok(cw_synchronize(device));
  arm(kind, position);
  cw_status status = run_workload(&m, work, &done);
  seen->faults += disarm(kind);
  seen->errors += status != CW_OK;
  const char *damage = NULL;
  if (status == CW_OK && !are_close(&m.answer, &expected_answer, 1)) damage = "a wrong answer";
  if (status != CW_OK && (status != cw_last_status() || !*cw_last_error())) damage = "no message";
  if (kind <= ALLOCATIONS_FROM && status != CW_OK && status != CW_ERROR_MEMORY)
    damage = cw_last_error();
  if (driver_finish(device) == CW_OK) {
    if (!damage) damage = find_damage(&m, kind, done);
  } else {
    assert_true(kind >= CALL);
    assert_fails(memory_read(&m, 0, (float[CELL_FLOATS]){0}), CW_ERROR_DRIVER, "lost");
    assert_fails(cw_synchronize(device), CW_ERROR_DRIVER, "is lost");
    seen->losses++;
    revive(device);
  }
  if (damage) fail_msg("after failing %s %d: %s", fault_names[kind], (int)position, damage);
  memory_release(&m);
  check_new_work();
  assert_ok(cw_release_idle_memory(device));
  assert_int_equal(cw_counter("ops_pending"), 0);
  assert_int_equal(test_driver()->buffer_bytes, 0);
  /* Each built program has a kernel, and no event is left. */
  assert_int_equal(test_driver()->references,
                   2 * (cw_counter("compiles") + cw_counter("programs_loaded")));
}

static void sweep_workload(const workload *chosen) {
  work = chosen;
  note_expected();
  check_new_work();
  for (fault kind = 0; kind < FAULT_COUNT; kind++) {
    tally seen = {0};
    for (int position = 1; seen.faults == position - 1; position++)
      try_fault(kind, position, &seen);
    print_message("%s: %d faults gave %d errors, and lost the device %d times\n", fault_names[kind],
                  seen.faults, seen.errors, seen.losses);
    assert_true(seen.errors >= 5);
  }
}

static void sweep_both(void) {
  sweep_workload(&training_step);
  sweep_workload(&array_program);
}

static void every_fault_as_polaris(void **state) {
  (void)state;
  use_drivers("polaris");
  in_process(sweep_both);
}

static void every_fault_as_nvidia(void **state) {
  (void)state;
  use_drivers("nvidia");
  environment_set("CLEARWING_PROFILE", "gcn"); /* so that PoCL's cache has its kernels */
  in_process(sweep_both);
}

/* ---- Starting: discovery, opening the device, and loading a kernel from the cache ---- */

static int64_t starting_position;
static bool is_call; /* or an allocation */

static cw_status start(void) {
  float numbers[2] = {0};
  size_t scope = cw_scope_open();
  cw_device *device = cw_device_get(0);
  cw_value *x = device ? cw_upload(device, CW_FLOAT32, 1, (int64_t[]){2}, (float[]){1, 2}) : NULL;
  cw_status status = cw_download(cw_unary(CW_NEGATIVE, x), numbers);
  cw_scope_close(scope);
  assert_true(status != CW_OK || (numbers[0] == -1 && numbers[1] == -2));
  return status;
}

static void start_with_fault(void) {
  first_refused = last_refused = is_call ? -1 : allocations + starting_position;
  start();
  bool was_reached =
      is_call ? test_driver()->calls >= starting_position : allocations >= last_refused;
  disarm(CALL);
  if (start() != CW_OK) assert_fails(cw_last_status(), CW_ERROR_DRIVER, is_call ? "is lost" : "?");
  if (was_reached) write_file("reached", "");
}

static void every_fault_while_starting(void **state) {
  (void)state;
  use_drivers("polaris");
  environment_set("OCL_ICD_VENDORS", getenv("OCL_ICD_FILENAMES"));
  in_process(start_with_fault);
  for (int pass = 0; pass < 2; pass++) {
    is_call = pass == 1;
    starting_position = 0;
    do {
      char faults[64];
      snprintf(faults, sizeof faults, "polaris %s=%d", is_call ? "fail-call" : "none",
               (int)++starting_position);
      environment_set("MOCK_FAULTS", faults);
      remove("reached");
      in_process(start_with_fault);
    } while (remove("reached") == 0);
    print_message("%d faults\n", (int)starting_position - 1);
    assert_true(starting_position > 20);
  }
}

int main(int count, char **arguments) {
  if (count > 1) cmocka_set_test_filter(arguments[1]);
  const struct CMUnitTest tests[] = {isolated_test(every_fault_as_polaris),
                                     isolated_test(every_fault_as_nvidia),
                                     isolated_test(every_fault_while_starting)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

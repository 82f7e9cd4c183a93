/* Eight threads train, run array programs and share a cell, all at once. CI runs this under
 * ThreadSanitizer. */

#include "processes.h"
#include "workloads.h"

enum { THREADS = 8, ROUNDS = 60 };

static const workload *const workloads[] = {&training_step, &array_program};
static float answers[2];
static cw_cell *tallies;

static bool run_once(const workload *work, float *answer) {
  memory m;
  int done = 0;
  bool is_done = memory_fill(&m, work) == CW_OK && run_workload(&m, work, &done) == CW_OK;
  *answer = m.answer;
  memory_release(&m);
  return is_done;
}

/* Each thread has its own element of the shared cell. */
static cw_status count_round(int64_t thread) {
  cw_layout own = {.offset = thread};
  size_t scope = cw_scope_open();
  cw_value *count = cw_cell_read(tallies, CW_FLOAT32, &own);
  cw_status status =
      cw_cell_write(tallies, &own, cw_binary(CW_ADD, count, cw_scalar_like(count, 1)));
  cw_scope_close(scope);
  return status;
}

static bool work_in_rounds(int thread) {
  cw_device *device = cw_device_get(0);
  for (int round = 0; round < ROUNDS; round++) {
    int which = (thread + round) % 2;
    float answer = 0;
    cw_status status = CW_OK;
    if (!run_once(workloads[which], &answer) || !are_close(&answer, &answers[which], 1) ||
        count_round(thread) != CW_OK) {
      return false;
    }
    do {
      cw_limit_waits(thread % 2 ? 1e-4 : 0);
      status = cw_synchronize(device);
    } while (status == CW_ERROR_TIMEOUT);
    cw_limit_waits(0);
    /* Otherwise the locks of the calls before would order this one, and hide a race in it. */
    thread_sleep(1000000);
    if (status != CW_OK || cw_release_idle_memory(device) != CW_OK) return false;
  }
  return true;
}

static void run_threads(void) {
  for (int i = 0; i < 2; i++) assert_true(run_once(workloads[i], &answers[i]));
  tallies = cw_cell_new(testing_device(), THREADS * sizeof(float));
  assert_int_equal(failures_on_threads(THREADS, work_in_rounds), 0);
  float counts[THREADS];
  cw_value *all = cw_cell_read(tallies, CW_FLOAT32, &(cw_layout){1, 0, {THREADS}, {1}});
  assert_ok(cw_download(all, counts));
  for (int i = 0; i < THREADS; i++) assert_true(counts[i] == ROUNDS);
  cw_release(all);
  cw_cell_release(tallies);
  assert_int_equal(cw_counter("bytes_in_use"), 0);
  assert_int_equal(cw_counter("ops_pending"), 0);
}

/* Each flush cuts the other threads' steps somewhere new, which would fuse into ever new kernels.
 */
static void eight_threads_get_their_own_answers(void **state) {
  (void)state;
  environment_set("CLEARWING_FUSION", "0");
  use_drivers(NULL);
  in_process(run_threads);
}

int main(void) {
  const struct CMUnitTest tests[] = {isolated_test(eight_threads_get_their_own_answers)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

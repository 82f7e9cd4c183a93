/* Memory levels off in long runs, and grows in proportion with a graph. With CLEARWING_TEST_LONG=1
 * the runs have their full length, and planning time is compared too. */
#include <malloc.h>
#include <stdlib.h>

#include "engine/state.h"
#include "processes.h"
#include "support/numbers.h"
#include "support/settings.h"
#include "workloads.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

static bool is_long;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): a sanitizer has its own heap */
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

static int64_t host_bytes(void) {
  if (__sanitizer_get_current_allocated_bytes) {
    return (int64_t)__sanitizer_get_current_allocated_bytes();
  }
  struct mallinfo2 heap = mallinfo2();
  return (int64_t)(heap.uordblks + heap.hblkhd);
}

typedef struct {
  int64_t host, device, compiles;
} usage;

static usage usage_now(const char *when) {
  assert_ok(cw_synchronize(testing_device()));
  usage now = {host_bytes(), cw_counter("bytes_reserved"), cw_counter("compiles")};
  print_message("%s: %d KiB on the host, %d KiB on the device, %d plans, %d kernels\n", when,
                (int)(now.host / KIB), (int)(now.device / KIB), (int)cw_counter("plans_made"),
                (int)now.compiles);
  return now;
}

static void assert_level(usage early, usage late, int64_t host_slack) {
  assert_true(late.host <= early.host + host_slack);
  assert_true(late.device <= early.device);
  assert_int_equal(late.compiles, early.compiles);
}

static void train_for_long(void) {
  const int steps = 20000;
  memory m;
  usage early = {0};
  assert_ok(memory_fill(&m, &training_step));
  for (int step = 0, done = 0; step < steps; step++) {
    assert_ok(run_workload(&m, &training_step, &done));
    if (step == steps / 10) early = usage_now("after a tenth of the steps");
  }
  assert_level(early, usage_now("after all"), 32 * KIB);
  memory_release(&m);
}

static void train_on_sizes(memory *m, int first, int count) {
  for (int i = 0; i < count; i++) {
    size_t scope = cw_scope_open();
    assert_ok(train_on_side(m, first + 4 * (i * 37 % count)));
    cw_scope_close(scope);
    assert_ok(cw_synchronize(m->device));
  }
}

static void train_on_many_sizes(void) {
  int sizes = is_long ? 200 : 50;
  memory m;
  assert_ok(memory_fill(&m, &training_step));
  train_on_sizes(&m, 32, sizes);
  usage early = usage_now("after every size");
  assert_true(early.device <= cw_counter("peak_bytes") * 3 / 2 + 66 * MIB);
  assert_true(early.compiles <= 40);
  train_on_sizes(&m, 32, sizes);
  assert_level(early, usage_now("after every size again"), 32 * KIB);
  memory_release(&m);
}

/* Four ops: a row is read, changed and written to the next. */
static void step_row(cw_cell *rows, int64_t step) {
  enum { ROWS = 8, WIDTH = 16 };
  cw_layout from = {1, step % ROWS * WIDTH, {WIDTH}, {1}};
  cw_layout to = {1, (step + 1) % ROWS * WIDTH, {WIDTH}, {1}};
  size_t scope = cw_scope_open();
  cw_value *row = cw_cell_read(rows, CW_INT32, &from);
  row = cw_binary(CW_SUBTRACT, cw_scalar_like(row, 1), cw_unary(CW_NEGATIVE, row));
  assert_ok(cw_cell_write(rows, &to, row));
  cw_scope_close(scope);
}

static void leave_ops_unread(void) {
  enum { OPS_PER_FLUSH = 1 << 17 };
  int64_t steps = (is_long ? 8 : 4) * OPS_PER_FLUSH / 4;
  int64_t most[2] = {0};
  cw_cell *rows = cw_cell_new(testing_device(), sizeof(int32_t[8][16]));
  for (int64_t step = 0; step < steps; step++) {
    step_row(rows, step);
    int64_t *peak = &most[step >= steps * 3 / 4];
    if (step % 1024 == 0) *peak = larger(*peak, host_bytes());
  }
  print_message("at most %d MiB on the host, and %d in the last quarter; %d KiB on the device\n",
                (int)(most[0] / MIB), (int)(most[1] / MIB), (int)(cw_counter("peak_bytes") / KIB));
  assert_true(most[1] <= most[0] + most[0] / 8);
  assert_true(cw_counter("peak_bytes") < MIB);
  int32_t count = 0;
  cw_value *first = cw_cell_read(rows, CW_INT32, &(cw_layout){0});
  assert_ok(cw_download(first, &count));
  assert_int_equal(count, steps);
  cw_release(first);
  cw_cell_release(rows);
}

typedef struct {
  double device, host, seconds;
} cost;

/* A recurrent layer, and a backward pass that reads all its states and adds up a gradient. */
static cost cost_of_sequence(int length) {
  cw_device *device = testing_device();
  cw_value **states = calloc((size_t)length + 1, sizeof(cw_value *));
  plan_cache_clear(&state_of(device)->plans);
  int64_t host = host_bytes();
  int64_t nanoseconds = cw_counter("plan_nanoseconds");
  cw_reset_peak_bytes();
  size_t scope = cw_scope_open();
  static const float zeros[16][16];
  cw_value *weights = cw_upload(device, CW_FLOAT32, 2, (int64_t[]){16, 16}, zeros);
  states[0] = weights;
  for (int i = 0; i < length; i++) {
    states[i + 1] = cw_unary(CW_TANH, cw_matmul(states[i], weights, false, false));
  }
  cw_value *back = states[length];
  cw_value *gradient = weights;
  for (int i = length - 1; i >= 0; i--) {
    gradient = cw_binary(CW_ADD, gradient, cw_matmul(states[i], back, true, false));
    back = cw_binary(CW_MULTIPLY, cw_matmul(back, weights, false, true), states[i]);
  }
  cw_retain(gradient);
  cw_scope_close(scope);
  assert_ok(cw_synchronize(device));
  cw_release(gradient);
  free(states);
  cost spent = {(double)cw_counter("peak_bytes"), (double)(host_bytes() - host),
                1e-9 * (double)(cw_counter("plan_nanoseconds") - nanoseconds)};
  print_message("%d steps: %.0f KiB on the device, %.0f KiB on the host, %.3f s\n", length,
                spent.device / KIB, spent.host / KIB, spent.seconds);
  return spent;
}

/* A ResNet's step has about 10,000 ops, as do 1,600 steps of this. */
static void grow_tenfold(void) {
  int usual = is_long ? 1600 : 400;
  for (int length = usual; length <= 10 * usual; length *= 10)
    cost_of_sequence(length); /* compiles */
  cost small = cost_of_sequence(usual);
  cost large = cost_of_sequence(10 * usual);
  assert_true(large.device <= 11 * small.device);
  assert_true(large.host <= 20 * small.host); /* arrays grow by doubling */
  assert_true(!is_long || large.seconds <= 20 * small.seconds);
}

#define RUN(name, body)                                                                            \
  static void name(void **state) {                                                                 \
    (void)state;                                                                                   \
    use_drivers(NULL);                                                                             \
    in_process(body);                                                                              \
  }

RUN(memory_levels_off_over_many_steps, train_for_long)
RUN(memory_levels_off_over_many_image_sizes, train_on_many_sizes)
RUN(memory_levels_off_over_unread_ops, leave_ops_unread)
RUN(costs_grow_in_proportion_with_the_graph, grow_tenfold)

int main(int count, char **arguments) {
  if (count > 1) cmocka_set_test_filter(arguments[1]);
  if (setting_switch("CLEARWING_TEST_LONG", &is_long) != CW_OK) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {isolated_test(memory_levels_off_over_many_steps),
                                     isolated_test(memory_levels_off_over_many_image_sizes),
                                     isolated_test(memory_levels_off_over_unread_ops),
                                     isolated_test(costs_grow_in_proportion_with_the_graph)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

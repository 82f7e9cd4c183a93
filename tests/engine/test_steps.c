/* Prepared steps give what their ops give one by one, in fewer launches where turns repeat. */
#include "engine/values.h"

enum { ROWS = 4, WIDTH = 16, MOST_TURNS = 12, PARTS = 4 };

static cw_cell *cell_new(cw_value *contents) {
  cw_cell *cell = cw_cell_new(testing_device(), sizeof(float) * (size_t)cw_value_count(contents));
  cw_layout whole = cw_layout_packed(cw_value_rank(contents), cw_value_shape(contents));
  assert_int_equal(cw_cell_write(cell, &whole, contents), CW_OK);
  return cell;
}

static cw_value *contents_of(cw_cell *cell) {
  cw_layout flat = cw_layout_packed(SHAPE((int64_t)(cw_cell_bytes(cell) / sizeof(float))));
  return cw_cell_read(cell, CW_FLOAT32, &flat);
}

static cw_value *input_like(cw_step *step, cw_cell *cell, const cw_value *like) {
  return cw_step_input(step, cell, CW_FLOAT32, cw_value_rank(like), cw_value_shape(like));
}

static void release_cells(cw_cell **cells, int count) {
  for (int i = 0; i < count; i++) cw_cell_release(cells[i]);
}

static void a_run_computes_its_scalars_again(void **state) {
  (void)state;
  cw_value *start = random_floats(0, SHAPE(WIDTH)), *one = cw_scalar_like(start, 1);
  double *expected = read_numbers(start), *original = read_numbers(start);
  cw_cell *cells[] = {cell_new(start), cell_new(one)};
  cw_step *step = cw_step_new(testing_device());
  cw_value *weights = input_like(step, cells[0], start), *count = input_like(step, cells[1], one);
  cw_value *rate = with_scalar(CW_MULTIPLY, count, 0.5);
  assert_int_equal(cw_step_output(step, cw_binary(CW_ADD, weights, rate), 0), CW_OK);
  assert_int_equal(cw_step_output(step, with_scalar(CW_ADD, count, 1), 1), CW_OK);
  assert_int_equal(cw_step_finish(step), CW_OK);
  for (int run = 1; run <= 4; run++) {
    assert_true(cw_step_suits(step, cells));
    assert_int_equal(cw_step_run(step, cells, NULL), CW_OK);
    int64_t launches = cost_of_synchronizing("launches");
    if (run > 1) assert_int_equal(launches, 1);
    for (int i = 0; i < WIDTH; i++) expected[i] = (float)(expected[i] + 0.5 * run);
  }
  assert_numbers(contents_of(cells[0]), expected, 0);
  assert_numbers(contents_of(cells[1]), (double[]){5}, 0);
  assert_numbers(start, original, 0);
  cw_step_release(step);
  release_cells(cells, 2);
}

static void misuse_is_refused(void **state) {
  (void)state;
  cw_value *x = random_floats(0, SHAPE(WIDTH));
  cw_cell *cells[] = {cell_new(x), cell_new(random_floats(0, SHAPE(ROWS)))};
  cw_step *step = cw_step_new(testing_device());
  assert_null(cw_step_new(testing_device()));
  cw_value *doubled = with_scalar(CW_MULTIPLY, input_like(step, cells[0], x), 2);
  float data[WIDTH];
  assert_int_equal(cw_download(doubled, data), CW_ERROR_UNSUPPORTED);
  assert_int_equal(cw_step_output(step, cw_cast(doubled, CW_INT32), 0), CW_ERROR_ARGUMENT);
  assert_int_equal(cw_step_output(step, doubled, -1), CW_OK);
  assert_int_equal(cw_step_run(step, cells, cells), CW_ERROR_ARGUMENT);
  assert_int_equal(cw_step_finish(step), CW_OK);
  assert_null(cw_unary(CW_EXP, doubled));
  assert_int_equal(cw_step_run(step, cells, cells), CW_ERROR_ARGUMENT);
  assert_int_equal(cw_step_run(step, cells, cells + 1), CW_ERROR_ARGUMENT);
  cw_step_release(step);
  release_cells(cells, 2);
}

/* A recurrent layer, and a sum over its turns such as its gradient has. */
static void recur(cw_value *const *given, int turns, cw_value **results) {
  cw_value *sequence = given[0], *states[MOST_TURNS];
  cw_value *state = cw_broadcast(cw_scalar_like(sequence, 0), SHAPE(ROWS, WIDTH));
  cw_value *sum = cw_scalar_like(sequence, 0);
  for (int turn = 0; turn < turns; turn++) {
    cw_value *x = cw_slice(sequence, (int64_t[]){0, turn, 0}, (int64_t[]){ROWS, 1, WIDTH}, NULL);
    x = cw_reshape(x, SHAPE(ROWS, WIDTH));
    cw_value *carried = turn ? cw_matmul(state, given[2], false, false) : state;
    state = cw_unary(CW_TANH, cw_binary(CW_ADD, cw_matmul(x, given[1], false, false), carried));
    sum = cw_binary(CW_ADD, sum, cw_matmul(x, state, true, false));
    states[turn] = state;
  }
  results[0] = sum;
  results[1] = cw_unary(CW_NEGATIVE, cw_concatenate(turns, states, 0));
}

static int64_t launches_of_turns(int turns) {
  size_t scope = cw_scope_open();
  cw_value *given[] = {random_floats(0, SHAPE(ROWS, turns, WIDTH)),
                       random_floats(0, SHAPE(WIDTH, WIDTH)),
                       random_floats(0, SHAPE(WIDTH, WIDTH))};
  cw_value *plain[2], *stand_ins[3], *results[2];
  recur(given, turns, plain);
  const double *expected[] = {read_numbers(plain[0]), read_numbers(plain[1])};
  cw_cell *inputs[3], *outputs[] = {cell_new(plain[0]), cell_new(plain[1])};
  for (int i = 0; i < 3; i++) inputs[i] = cell_new(given[i]);
  assert_int_equal(cw_synchronize(testing_device()), CW_OK);
  cw_step *step = cw_step_new(testing_device());
  for (int i = 0; i < 3; i++) stand_ins[i] = input_like(step, inputs[i], given[i]);
  recur(stand_ins, turns, results);
  for (int i = 0; i < 2; i++) assert_int_equal(cw_step_output(step, results[i], -1), CW_OK);
  assert_int_equal(cw_step_finish(step), CW_OK);
  assert_int_equal(cw_step_run(step, inputs, outputs), CW_OK);
  int64_t launches = cost_of_synchronizing("launches");
  for (int i = 0; i < 2; i++) assert_numbers(contents_of(outputs[i]), expected[i], 1e-4);
  cw_step_release(step);
  release_cells(inputs, 3);
  release_cells(outputs, 2);
  cw_scope_close(scope);
  return launches;
}

static void a_turn_does_only_what_depends_on_the_state(void **state) {
  (void)state;
  int64_t more = launches_of_turns(MOST_TURNS) - launches_of_turns(MOST_TURNS / 2);
  if (is_fusing()) assert_in_range(more, MOST_TURNS / 2, MOST_TURNS);
}

static void parts_of_a_concatenation_share_a_launch(void **state) {
  (void)state;
  cw_value *x = random_floats(0, SHAPE(ROWS, WIDTH));
  const double *given = read_numbers(x);
  size_t scope = cw_scope_open();
  cw_value *parts[PARTS];
  for (int i = 0; i < PARTS; i++) parts[i] = with_scalar(CW_MULTIPLY, x, 1 << i);
  cw_value *whole = keep_only(scope, cw_concatenate(PARTS, parts, 1));
  assert_int_equal(cost_of_synchronizing("launches"), is_fusing() ? 1 : 2 * PARTS);
  double *expected = zeroed_numbers(cw_value_count(whole));
  for (int at = 0; at < cw_value_count(whole); at++)
    expected[at] = given[at / (PARTS * WIDTH) * WIDTH + at % WIDTH] * (1 << at / WIDTH % PARTS);
  assert_numbers(whole, expected, 0);
}

/* Its second half is given a row at a place that is data, and at one outside it. */
static void pieces_of_an_input_are_written_in_its_memory(void **state) {
  (void)state;
  cw_value *x = random_floats(0, SHAPE(2 * ROWS, WIDTH));
  double *expected = read_numbers(x), *original = read_numbers(x);
  cw_value *places = cw_upload(testing_device(), CW_INT32, SHAPE(3), (int32_t[]){-1, 1, ROWS});
  cw_cell *cells[] = {cell_new(x), cell_new(x)};
  cw_step *step = cw_step_new(testing_device());
  cw_value *whole = input_like(step, cells[0], x), *halves[2];
  for (int64_t i = 0; i < 2; i++)
    halves[i] = cw_slice(whole, (int64_t[]){i * ROWS, 0}, (int64_t[]){ROWS, WIDTH}, NULL);
  halves[1] = cw_scatter(CW_SCATTER_ADD, halves[1], places, cw_scalar_like(x, 1));
  assert_int_equal(cw_step_output(step, cw_concatenate(2, halves, 0), -1), CW_OK);
  assert_int_equal(cw_step_finish(step), CW_OK);
  assert_int_equal(cw_step_base(step, 0), is_fusing() ? 0 : -1);
  assert_int_equal(cw_step_run(step, cells, cells + 1), CW_OK);
  assert_int_equal(cw_synchronize(testing_device()), CW_OK);
  if (is_fusing()) {
    assert_int_equal(cw_step_run(step, cells + 1, cells + 1), CW_OK);
    assert_in_range(cost_of_synchronizing("bytes_written"), 1, sizeof(float) * 2 * ROWS * WIDTH);
  }
  for (double *one = expected + (ptrdiff_t)(ROWS + 1) * WIDTH, *end = one + WIDTH; one < end; one++)
    *one += 1 + is_fusing();
  assert_numbers(contents_of(cells[1]), expected, 1e-6);
  assert_numbers(contents_of(cells[0]), original, 0);
  cw_step_release(step);
  release_cells(cells, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {SCOPED_TEST(a_run_computes_its_scalars_again),
                                     SCOPED_TEST(misuse_is_refused),
                                     SCOPED_TEST(a_turn_does_only_what_depends_on_the_state),
                                     SCOPED_TEST(parts_of_a_concatenation_share_a_launch),
                                     SCOPED_TEST(pieces_of_an_input_are_written_in_its_memory)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

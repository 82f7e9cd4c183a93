/* The programs that the sweeps, the threads and the long runs share. */
#include "workloads.h"

#include <math.h>
#include <stddef.h>

enum { FILTER, FILTER_MOMENTUM, SCALE, TABLE, STEPS, CONSTANT = CELLS - 1 };
enum { MATRIX, PRODUCT, SORTED, OUTPUT };
enum { ROWS = 18, COLUMNS = 16, CHANNELS = 4, FEATURES = 8 };

#define DIMENSIONS(...)                                                                            \
  sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]) { __VA_ARGS__ }

static const cw_layout whole = {2, 0, {ROWS, COLUMNS}, {COLUMNS, 1}};

static cw_value *get(const memory *m, int cell) {
  return cw_cell_read(m->cells[cell], CW_FLOAT32, &whole);
}

static cw_value *as_whole(cw_value *x) { return cw_reshape(x, 2, whole.shape); }

static cw_value *plus(cw_value *a, cw_value *b) { return cw_binary(CW_ADD, a, b); }

static cw_value *times(cw_value *a, cw_value *b) { return cw_binary(CW_MULTIPLY, a, b); }

static cw_value *scaled(cw_value *x, double factor) { return times(x, cw_scalar_like(x, factor)); }

static cw_status assign(const memory *m, int cell, cw_value *next) {
  cw_value *previous = get(m, cell);
  return cw_cell_write(m->cells[cell], &whole,
                       previous ? cw_variable_version(previous, next) : NULL);
}

/* ---- Training ---- */

cw_status train_on_side(memory *m, int64_t side) {
  static const cw_window window = {2, {3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  static const float pixels[] = {0.5F, -1, 0.25F, 1, -0.5F, 0.75F, 0, -0.25F};
  const int64_t filter_shape[] = {3, 3, CHANNELS, FEATURES};
  cw_value *colours = cw_upload(m->device, CW_FLOAT32, DIMENSIONS(2, 1, 1, CHANNELS), pixels);
  cw_value *waves = cw_unary(CW_SIN, cw_iota(m->device, CW_FLOAT32, side * side));
  cw_value *x = plus(cw_reshape(waves, DIMENSIONS(side, side, 1)), colours);
  cw_value *y = cw_convolve(x, cw_reshape(get(m, FILTER), 4, filter_shape), &window);
  cw_value *centred = plus(y, scaled(cw_reduce(CW_REDUCE_MEAN, y, 7, false), -1));
  cw_value *error = cw_unary(CW_TANH, centred);
  cw_value *loss = cw_reduce(CW_REDUCE_MEAN, times(error, error), 15, false);
  cw_value *gradient = as_whole(cw_convolve_filter_gradient(
      x, filter_shape, scaled(error, 0.5 / (double)(side * side)), &window));
  cw_value *momentum = plus(scaled(get(m, FILTER_MOMENTUM), 0.5), gradient);
  cw_status status = assign(m, FILTER_MOMENTUM, momentum);
  if (!status) status = assign(m, FILTER, plus(get(m, FILTER), scaled(momentum, -0.01)));
  if (!status) status = assign(m, SCALE, plus(scaled(get(m, SCALE), 0.5), loss));
  if (!status) status = assign(m, STEPS, plus(get(m, STEPS), cw_scalar_like(loss, 1)));
  return status;
}

static cw_status train(memory *m) { return train_on_side(m, 6); }

static cw_status update_rows(memory *m) {
  cw_value *rows = cw_upload(m->device, CW_INT32, DIMENSIONS(3), (int32_t[]){1, 7, 1});
  cw_value *row = cw_view(get(m, CONSTANT), &(cw_layout){1, 0, {COLUMNS}, {1}});
  return assign(m, TABLE, cw_scatter(CW_SCATTER_ADD, get(m, TABLE), rows, row));
}

static cw_status read_first(memory *m, int cell) {
  return cw_download(cw_cell_read(m->cells[cell], CW_FLOAT32, &(cw_layout){0}), &m->answer);
}

static cw_status read_scale(memory *m) { return read_first(m, SCALE); }

const workload training_step = {true, 4, {train, update_rows, update_rows, read_scale}};

/* ---- Arrays ---- */

static cw_status write_column(memory *m) {
  cw_value *row = cw_cell_read(m->cells[CONSTANT], CW_FLOAT32, &(cw_layout){1, 3, {ROWS}, {1}});
  return cw_cell_write(m->cells[MATRIX], &(cw_layout){1, 2, {ROWS}, {COLUMNS}}, scaled(row, 3));
}

static cw_status multiply(memory *m) {
  cw_value *square =
      cw_view(get(m, CONSTANT), &(cw_layout){2, 0, {COLUMNS, COLUMNS}, {COLUMNS, 1}});
  return cw_cell_write(m->cells[PRODUCT], &whole, cw_matmul(get(m, MATRIX), square, false, true));
}

static cw_status run_own_kernel(memory *m) {
  static const char source[] =
      "kernel void twice(global float *to, ulong t, global float *from, ulong f) {\n"
      "  to[t / 4 + get_global_id(0)] += 2 * from[f / 4 + get_global_id(0)];\n}\n";
  cw_kernel *kernel = cw_kernel_new(m->device, "twice", source);
  const cw_argument arguments[] = {{CW_ARGUMENT_UPDATED, CW_FLOAT32, m->cells[OUTPUT], NULL, 0},
                                   {CW_ARGUMENT_READ, CW_FLOAT32, m->cells[PRODUCT], NULL, 0}};
  cw_status status =
      cw_kernel_launch(kernel, &(cw_range){{ROWS, 1, 1}, {COLUMNS, 1, 1}}, 2, arguments);
  cw_kernel_release(kernel);
  return status;
}

static cw_status sort_and_scan(memory *m) {
  cw_value *order = cw_argsort(cw_reshape(get(m, CONSTANT), DIMENSIONS(CELL_FLOATS)), false);
  cw_value *sorted = cw_gather(cw_reshape(get(m, OUTPUT), DIMENSIONS(CELL_FLOATS)), order, 0);
  return cw_cell_write(m->cells[SORTED], &whole, cw_scan(CW_REDUCE_MAX, as_whole(sorted), 1));
}

static cw_status read_sorted(memory *m) { return read_first(m, SORTED); }

const workload array_program = {
    false, 6, {write_column, multiply, run_own_kernel, write_column, sort_and_scan, read_sorted}};

/* ---- Running them ---- */

cw_status memory_fill(memory *m, const workload *work) {
  *m = (memory){.device = cw_device_get(0)};
  cw_status status = m->device ? CW_OK : cw_last_status();
  size_t scope = cw_scope_open();
  for (int cell = 0; cell < CELLS && status == CW_OK; cell++) {
    float numbers[CELL_FLOATS];
    for (int i = 0; i < CELL_FLOATS; i++) numbers[i] = 0.25F * sinf((float)(7 * i + cell));
    cw_value *value = cw_upload(m->device, CW_FLOAT32, 2, whole.shape, numbers);
    if (work->has_variables) value = cw_variable_version(NULL, value);
    m->cells[cell] = cw_cell_new(m->device, sizeof numbers);
    status = m->cells[cell] ? cw_cell_write(m->cells[cell], &whole, value) : cw_last_status();
  }
  cw_scope_close(scope);
  return status;
}

void memory_release(memory *m) {
  for (int cell = 0; cell < CELLS; cell++) cw_cell_release(m->cells[cell]);
}

cw_status memory_read(const memory *m, int cell, float *numbers) {
  size_t scope = cw_scope_open();
  cw_status status = cw_download(get(m, cell), numbers);
  cw_scope_close(scope);
  return status;
}

cw_status run_statement(memory *m, statement *next) {
  size_t scope = cw_scope_open();
  cw_status status = next(m);
  cw_scope_close(scope);
  return status;
}

cw_status run_workload(memory *m, const workload *work, int *done) {
  for (*done = 0; *done < work->count; ++*done) {
    cw_status status = run_statement(m, work->statements[*done]);
    if (status != CW_OK) return status;
  }
  return CW_OK;
}

bool are_close(const float *a, const float *b, int count) {
  for (int i = 0; i < count; i++) {
    if (!(fabsf(a[i] - b[i]) <= 1e-5F * fmaxf(1, fabsf(b[i])))) return false;
  }
  return true;
}

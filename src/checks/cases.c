/* A small case of each kernel family, beside the host's own answer. Each kernel costs a compile, so
 * there are few. Nothing is released: the process is about to end. */
#include <math.h>
#include <stdlib.h>

#include "checks/checks.h"
#include "clearwing_ops.h"
#include "kernels/kernel.h"
#include "support/error.h"
#include "support/numbers.h"

enum { MOST_ELEMENTS = 1 << 17 };

#define SHAPE(...) COUNT_OF(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})

static cw_device *device;
static cw_dtype operands = CW_FLOAT32;
static double expected[MOST_ELEMENTS];

/* Element `at` of operand number `operand`: a 64th, from -1 to 1, that every float holds exactly.
 */
static double element(int operand, int64_t at) {
  return (double)(hash_mix(hash_mix(0, (uint64_t)operand), (uint64_t)at) % 129) / 64 - 1;
}

static cw_value *operand_of(int operand, int rank, const int64_t *shape) {
  static float data[MOST_ELEMENTS];
  for (int64_t at = 0; at < product(rank, shape); at++) data[at] = (float)element(operand, at);
  return cw_cast(cw_upload(device, CW_FLOAT32, rank, shape, data), operands);
}

static int32_t index_at(int64_t at, int limit) { return (int32_t)(at * at % limit); }

static cw_value *indices(int64_t count, int limit) {
  static int32_t data[MOST_ELEMENTS];
  for (int64_t at = 0; at < count; at++) data[at] = index_at(at, limit);
  return cw_upload(device, CW_INT32, 1, &count, data);
}

/* `tolerance` is a share of the largest of `expected`, which this leaves zeroed. */
static cw_status compare(const char *what, cw_value *value, double tolerance) {
  static union {
    float singles[MOST_ELEMENTS];
    double doubles[MOST_ELEMENTS];
    int64_t positions[MOST_ELEMENTS];
  } got;
  if (operands != CW_FLOAT32) {
    value = cw_cast(value, CW_FLOAT32);
    tolerance += operands == CW_FLOAT16 ? 0x1p-10 : 0x1p-7;
  }
  TRY(cw_download(value, &got));
  cw_dtype dtype = cw_value_dtype(value);
  double largest = 0;
  for (int64_t at = 0; at < cw_value_count(value); at++)
    largest = fmax(largest, fabs(expected[at]));
  for (int64_t at = 0; at < cw_value_count(value); expected[at++] = 0) {
    double number = dtype == CW_FLOAT32   ? got.singles[at]
                    : dtype == CW_FLOAT64 ? got.doubles[at]
                                          : (double)got.positions[at];
    if (!(fabs(number - expected[at]) <= tolerance * largest))
      return fail(CW_ERROR_DRIVER, "%s had %.10g for %.10g", what, number, expected[at]);
  }
  return CW_OK;
}

/* The formula has several sizes at once, so that they share a launch. */
static cw_status check_elementwise(void) {
  enum { ROWS = 37, COLUMNS = 48, TAKEN = 50, SIZES = 4 };
  cw_value *results[SIZES];
  for (int i = 0; i < SIZES; i++) {
    cw_value *rows = cw_gather(operand_of(i, SHAPE(ROWS, COLUMNS)), indices(TAKEN + i, ROWS), 0);
    cw_value *padded = cw_pad(rows, (int64_t[]){1, 0}, (int64_t[]){0, 0}, NULL);
    cw_value *scale = operand_of(SIZES, SHAPE(COLUMNS));
    results[i] = cw_unary(CW_TANH, cw_binary(CW_MULTIPLY, cw_unary(CW_EXP, padded), scale));
  }
  for (int i = 0; i < SIZES; i++) {
    for (int at = 0; at < (TAKEN + i + 1) * COLUMNS; at++) {
      int row = at / COLUMNS, column = at % COLUMNS;
      double x = row == 0 ? 0 : element(i, index_at(row - 1, ROWS) * COLUMNS + column);
      expected[at] = tanh(exp(x) * element(SIZES, column));
    }
    TRY(compare("a formula", results[i], 1e-5));
  }
  return CW_OK;
}

/* A row kernel of three stages, as for a softmax, whose last group is not full. */
static cw_status check_rows(void) {
  enum { ROWS = 37, COLUMNS = 200 };
  for (int row = 0; row < ROWS * COLUMNS; row += COLUMNS) {
    double peak = -1, total = 0;
    for (int at = row; at < row + COLUMNS; at++) peak = fmax(peak, element(0, at));
    for (int at = row; at < row + COLUMNS; at++) total += expected[at] = element(0, at) - peak;
    for (int at = row; at < row + COLUMNS; at++) expected[at] *= total;
  }
  cw_value *x = operand_of(0, SHAPE(ROWS, COLUMNS));
  x = cw_binary(CW_SUBTRACT, x, cw_reduce(CW_REDUCE_MAX, x, 2, true));
  x = cw_binary(CW_MULTIPLY, x, cw_reduce(CW_REDUCE_SUM, x, 2, true));
  return compare("a formula of rows", x, 1e-6);
}

static cw_status check_reduction(void) {
  enum { ROWS = 8191, COLUMNS = 16 };
  cw_value *x = operand_of(0, SHAPE(ROWS, COLUMNS));
  cw_value *moments = cw_binary(CW_ADD, cw_reduce(CW_REDUCE_SUM, x, 1, false),
                                cw_reduce(CW_REDUCE_VARIANCE, x, 1, false));
  for (int column = 0; column < COLUMNS; column++) {
    double sum = 0, squares = 0;
    for (int at = column; at < ROWS * COLUMNS; at += COLUMNS) {
      sum += element(0, at);
      squares += element(0, at) * element(0, at);
    }
    expected[column] = sum + (squares - sum * sum / ROWS) / ROWS;
  }
  TRY(compare("a sum and a variance in two stages", moments, 1e-6));
  for (int row = 0; row < COLUMNS * 4; row++) {
    for (int at = 1; at < 512; at++) {
      if (element(1, row * 512 + at) > element(1, row * 512 + (int)expected[row]))
        expected[row] = at;
    }
  }
  cw_value *rows = operand_of(1, SHAPE(4LL * COLUMNS, 512));
  TRY(compare("the place of a row's maximum", cw_reduce(CW_REDUCE_ARGMAX, rows, 2, false), 0));
  return check_rows();
}

static cw_status check_product(int64_t rows, int64_t depth, int64_t columns, bool flips) {
  cw_value *a = cw_unary(CW_ABS, operand_of(0, SHAPE(flips ? depth : rows, flips ? rows : depth)));
  cw_value *products = cw_matmul(a, operand_of(1, SHAPE(depth, columns)), flips, false);
  for (int at = 0; at < rows * columns; at++) {
    expected[at] = element(2, at % columns);
    for (int i = 0; i < depth; i++)
      expected[at] += fabs(element(0, flips ? i * rows + at / columns : at / columns * depth + i)) *
                      element(1, i * columns + at % columns);
  }
  return compare("a product", cw_binary(CW_ADD, products, operand_of(2, SHAPE(columns))), 1e-5);
}

/* Whether the device has matrix units for the dtype, which later operands then have. */
static bool switch_to(cw_dtype narrow) {
  operands = narrow;
  return has_units_for(device, narrow);
}

/* A GPU takes the first in tiles, since its depth is odd. The second has few rows. */
static cw_status check_matmul(void) {
  TRY(check_product(136, 45, 132, true));
  TRY(check_product(6, 300, 68, false));
  if (switch_to(CW_FLOAT16)) TRY(check_product(136, 45, 136, true));
  return switch_to(CW_BFLOAT16) ? check_product(136, 72, 132, false) : CW_OK;
}

/* A 3x3 convolution joins three tensors. Each pass computes one of them from the other two. */
typedef enum { INPUT, FILTER, OUTPUT } role;
enum { IMAGES = 2, SIDE = 12, CHANNELS = 16 };

static void add_tap(role result, int inputs, int input_pixel, int tap, int output_pixel) {
  for (int i = 0; i < inputs * CHANNELS; i++) {
    int output = i % CHANNELS, input = inputs == 1 ? output : i / CHANNELS;
    const int at[] = {input_pixel * CHANNELS + input, tap * inputs * CHANNELS + i,
                      output_pixel * CHANNELS + output};
    int first = ((int)result + 1) % 3, second = ((int)result + 2) % 3;
    expected[at[result]] += element(first, at[first]) * element(second, at[second]);
  }
}

/* A filter has `inputs` channels: all of them, or one. */
static cw_status check_pass(role result, int stride, int inputs) {
  int side = (SIDE - 1) / stride + 1;
  for (int at = 0; at < IMAGES * side * side * 9; at++) {
    int pixel = at / 9, image = pixel / side / side;
    int y = pixel / side % side * stride + at % 9 / 3 - 1, x = pixel % side * stride + at % 3 - 1;
    if (y >= 0 && y < SIDE && x >= 0 && x < SIDE)
      add_tap(result, inputs, (image * SIDE + y) * SIDE + x, at % 9, pixel);
  }
  const cw_window window = {2, {3, 3}, {stride, stride}, {1, 1}, {1, 1}, {1, 1}};
  cw_value *x = operand_of(INPUT, SHAPE(IMAGES, SIDE, SIDE, CHANNELS));
  cw_value *filter = operand_of(FILTER, SHAPE(3, 3, inputs, CHANNELS));
  cw_value *y = operand_of(OUTPUT, SHAPE(IMAGES, side, side, CHANNELS));
  if (!x || !filter) return cw_last_status();
  if (result == OUTPUT) return compare("an output", cw_convolve(x, filter, &window), 1e-4);
  if (result == INPUT)
    return compare("an input's gradient",
                   cw_convolve_input_gradient(cw_value_shape(x), filter, y, &window), 1e-4);
  return compare("a filter's gradient",
                 cw_convolve_filter_gradient(x, cw_value_shape(filter), y, &window), 1e-4);
}

static cw_status check_passes(int inputs) {
  for (role result = INPUT; result <= OUTPUT; result++) TRY(check_pass(result, 2, inputs));
  return CW_OK;
}

static cw_status check_convolution(void) {
  TRY(check_passes(CHANNELS));
  TRY(check_pass(OUTPUT, 1, CHANNELS));
  return switch_to(CW_FLOAT16) ? check_passes(CHANNELS) : CW_OK;
}

static cw_status check_scan(void) {
  enum { LENGTH = 40000 };
  for (int at = 0; at < LENGTH; at++) expected[at] = (at ? expected[at - 1] : 0) + element(0, at);
  return compare("a running sum", cw_scan(CW_REDUCE_SUM, operand_of(0, SHAPE(LENGTH)), 0), 0);
}

/* A GPU merges the first, and sorts the second by its digits. */
static cw_status check_sort(void) {
  for (int gives_values = 0; gives_values < 2; gives_values++) {
    int length = gives_values ? 9000 : 5000, next = 0;
    for (int rank = -64; rank <= 64; rank++) {
      for (int at = 0; at < length; at++) {
        if (element(0, at) * 64 == rank) expected[next++] = gives_values ? element(0, at) : at;
      }
    }
    TRY(compare("a row", (gives_values ? cw_sort : cw_argsort)(operand_of(0, SHAPE(length)), false),
                0));
  }
  return CW_OK;
}

static cw_status check_scatter(void) {
  enum { ROWS = 11, COLUMNS = 16, COUNT = 30 };
  for (int at = 0; at < ROWS * COLUMNS; at++) expected[at] = element(0, at);
  for (int at = 0; at < COUNT * COLUMNS; at++)
    expected[index_at(at / COLUMNS, ROWS) * COLUMNS + at % COLUMNS] += element(1, at);
  return compare("a sum of rows",
                 cw_scatter(CW_SCATTER_ADD, operand_of(0, SHAPE(ROWS, COLUMNS)),
                            indices(COUNT, ROWS), operand_of(1, SHAPE(COUNT, COLUMNS))),
                 0);
}

/* It is causal, and has two tiles each way. The output and the three gradients are added up. */
static cw_status check_attention(void) {
  enum { LENGTH = 80, DEPTH = 16, QUERY = 0, KEY, VALUE, GRADIENT };
  const double scale = 0.25;
  for (int row = 0; row < LENGTH * DEPTH; row += DEPTH) {
    double weights[LENGTH], pulls[LENGTH], total = 0, dot = 0;
    for (int key = 0; key * DEPTH <= row; key++) {
      double score = pulls[key] = 0;
      for (int d = 0; d < DEPTH; d++) {
        score += element(QUERY, row + d) * element(KEY, key * DEPTH + d);
        pulls[key] += element(GRADIENT, row + d) * element(VALUE, key * DEPTH + d);
      }
      total += weights[key] = exp(scale * score);
      dot += weights[key] * pulls[key];
    }
    for (int at = 0; at < row + DEPTH; at++) {
      int own = row + at % DEPTH;
      double weight = weights[at / DEPTH] / total;
      double slope = scale * weight * (pulls[at / DEPTH] - dot / total);
      expected[own] += weight * element(VALUE, at) + slope * element(KEY, at);
      expected[at] += weight * element(GRADIENT, own) + slope * element(QUERY, own);
    }
  }
  cw_value *all[4], *gradients[3] = {0};
  for (int i = 0; i < 4; i++) all[i] = operand_of(i, SHAPE(LENGTH, DEPTH));
  const cw_attention causal = {all[QUERY], all[KEY], all[VALUE], .scale = scale, .is_causal = true};
  cw_value *sum = cw_attend_with_gradients(&causal, all[GRADIENT], gradients);
  for (int i = 0; i < 3; i++) sum = cw_binary(CW_ADD, sum, gradients[i]);
  return compare("an output and its gradients", sum, 1e-5);
}

static cw_status check_division(void) {
  enum { COUNT = 10000 };
  static float multiples[COUNT], divisors[COUNT];
  for (int at = 0; at < COUNT; at++) {
    expected[at] = at % 2 ? 1 : 1 + at % 97;
    divisors[at] = (float)(at + 1);
    multiples[at] = (float)expected[at] * divisors[at];
  }
  cw_value *a = cw_upload(device, CW_FLOAT32, SHAPE(COUNT), multiples);
  cw_value *b = cw_upload(device, CW_FLOAT32, SHAPE(COUNT), divisors);
  return compare("a whole quotient", cw_binary(CW_DIVIDE, a, b), 0);
}

static cw_status check_float64(void) {
  enum { COUNT = 256 };
  for (int at = 0; at < COUNT; at++) {
    double power = exp(element(0, at));
    expected[at] = log(sqrt(power) + power) / power;
  }
  cw_value *power = cw_unary(CW_EXP, cw_cast(operand_of(0, SHAPE(COUNT)), CW_FLOAT64));
  cw_value *logarithm = cw_unary(CW_LOG, cw_binary(CW_ADD, cw_unary(CW_SQRT, power), power));
  return compare("a formula", cw_binary(CW_DIVIDE, logarithm, power), 1e-14);
}

const char *cases_profile(family which) {
  if (which == FAMILY_MATMUL) return "tile_count = 1";
  return which == FAMILY_CONVOLUTION ? "winograd_cost = 1\nlaunch_cost = 0" : "";
}

cw_status cases_run(cw_device *checked, family which) {
  device = checked;
  switch (which) {
  case FAMILY_ELEMENTWISE: return check_elementwise();
  case FAMILY_REDUCTION: return check_reduction();
  case FAMILY_MATMUL: return check_matmul();
  case FAMILY_CONVOLUTION: return check_convolution();
  case FAMILY_DEPTHWISE: return check_passes(1);
  case FAMILY_SCAN: return check_scan();
  case FAMILY_SORT: return check_sort();
  case FAMILY_SCATTER: return check_scatter();
  case FAMILY_ATTENTION: return check_attention();
  case FAMILY_DIVISION: return check_division();
  default: return check_float64();
  }
}

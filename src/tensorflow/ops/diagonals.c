/* Bands and diagonals of matrices. */
#include "compose.h"

static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

static void band_part(op_call *call) {
  integers shape = input_shape(call, 0);
  require_axes(call, "the matrices", shape, 2);
  integers matrix = part_of(shape, shape.count - 2, shape.count);
  int64_t reach[2];
  for (int side = 0; side < 2; side++) {
    reach[side] = input_integer(call, 1 + side);
    REQUIRE(call, reach[side] <= matrix.at[side], "a matrix of shape %s lacks %jd %s diagonals",
            shape_text(matrix), reach[side], side ? "upper" : "lower");
    if (reach[side] < 0) reach[side] = matrix.at[side];
  }
  output(call, 0, cw_band_part(input(call, 0), -reach[0], reach[1]));
}

/* The first versions of the ops have no input for the range. */
static cw_band band_from(op_call *call, int index) {
  integers range = index < input_count(call) ? input_integers(call, index) : SHAPE(0);
  REQUIRE(call, (range.count == 1 || range.count == 2) && range.at[0] <= range.at[range.count - 1],
          "k must be one diagonal, or the lowest and the highest, but is %s", shape_text(range));
  const char *align = attribute_text(call, "align");
  return (cw_band){range.at[0], range.at[range.count - 1], strstr(align, "RIGHT_"),
                   strstr(align, "_RIGHT")};
}

static cw_value *input_padding(op_call *call, int index) {
  return index < input_count(call) ? input_scalar(call, "the padding", index)
                                   : cw_scalar(device_of(call), output_dtype(call, 0), 0);
}

static void diagonals_of(op_call *call) {
  cw_band band = band_from(call, 1);
  output(call, 0, cw_diagonals(input(call, 0), &band, input_padding(call, 2)));
}

static void set_diagonals(op_call *call) {
  cw_band band = band_from(call, 2);
  output(call, 0, cw_with_diagonals(input(call, 0), &band, input(call, 1)));
}

static void from_diagonals(op_call *call) {
  integers shape = input_shape(call, 0), matrix = SHAPE(-1, -1);
  cw_band band = band_from(call, 1);
  int axes = band.lowest == band.highest ? 1 : 2;
  require_axes(call, "the diagonals", shape, axes);
  int64_t length = shape.at[shape.count - 1];
  integers smallest = SHAPE(length + most(-band.highest, 0), length + most(band.lowest, 0));
  if (input_count(call) > 1) matrix = SHAPE(input_integer(call, 2), input_integer(call, 3));
  if (matrix.at[0] == -1 && matrix.at[1] == -1)
    matrix.at[0] = matrix.at[1] = most(smallest.at[0], smallest.at[1]);
  for (int side = 0; side < 2; side++)
    if (matrix.at[side] == -1) matrix.at[side] = smallest.at[side];
  cw_value *base =
      broadcast(input_padding(call, 4), joined(part_of(shape, 0, shape.count - axes), matrix));
  output(call, 0, cw_with_diagonals(base, &band, input(call, 0)));
}

/* ---- The diagonal of a tensor whose shape is another's twice over ---- */

static void from_tensor_diagonal(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  require_axes(call, "the diagonal", shape, 1);
  integers matrix = SHAPE(cw_value_count(x), cw_value_count(x));
  cw_value *numbers =
      subtract(positions(on(x), CW_INT32, matrix, 1), positions(on(x), CW_INT32, matrix, 0));
  output(call, 0,
         reshaped(where(with_number(CW_EQUAL, numbers, 0), flattened(x)), joined(shape, shape)));
}

static void tensor_diagonal(op_call *call) {
  cw_value *x = input(call, 0);
  integers shape = shape_of(x);
  integers half = part_of(shape, 0, shape.count / 2);
  require_shape(call, "the input", shape, joined(half, half));
  int64_t count = volume(half, 0, half.count);
  output(call, 0, reshaped(cw_view(x, &(cw_layout){1, 0, {count}, {count + 1}}), half));
}

const op_row diagonals_ops[] = {
    {"Diag", from_tensor_diagonal, "T", NUMBERS},
    {"DiagPart", tensor_diagonal, "T", NUMBERS},
    {"MatrixBandPart", band_part, "T", ALL_DTYPES, "num_lower num_upper"},
    {"MatrixDiag", from_diagonals, "T", ALL_DTYPES},
    {"MatrixDiagPart", diagonals_of, "T", ALL_DTYPES},
    {"MatrixDiagPartV2", diagonals_of, "T", ALL_DTYPES, "k"},
    {"MatrixDiagPartV3", diagonals_of, "T", ALL_DTYPES, "k"},
    {"MatrixDiagV2", from_diagonals, "T", ALL_DTYPES, "k num_rows num_cols"},
    {"MatrixDiagV3", from_diagonals, "T", ALL_DTYPES, "k num_rows num_cols"},
    {"MatrixSetDiag", set_diagonals, "T", ALL_DTYPES},
    {"MatrixSetDiagV2", set_diagonals, "T", ALL_DTYPES, "k"},
    {"MatrixSetDiagV3", set_diagonals, "T", ALL_DTYPES, "k"},
    {NULL}};

/* Matrix products. */
#include "compose.h"

static void matmul(op_call *call) {
  cw_value *a = input(call, 0);
  cw_value *b = input(call, 1);
  require_rank(call, "the first matrix", shape_of(call, a), 2);
  require_rank(call, "the second matrix", shape_of(call, b), 2);
  output(call, 0,
         cw_matmul(a, b, attribute_flag(call, "transpose_a"), attribute_flag(call, "transpose_b")));
}

static void batch_matmul(op_call *call) {
  cw_dtype dtype = output_dtype(call, 0);
  output(call, 0,
         cw_matmul(cw_cast(input(call, 0), dtype), cw_cast(input(call, 1), dtype),
                   attribute_flag(call, "adj_x"), attribute_flag(call, "adj_y")));
}

const op_row matrices_ops[] = {{"BatchMatMul", batch_matmul, "T", FLOATS},
                               {"BatchMatMulV2", batch_matmul, "T", FLOATS},
                               {"BatchMatMulV3", batch_matmul, "Ta Tb Tout", FLOATS},
                               {"MatMul", matmul, "T", FLOATS},
                               {NULL}};

/* Searching, which the ops on sorted data share with sampling. */
#ifndef CW_TENSORFLOW_SORTING_H
#define CW_TENSORFLOW_SORTING_H

#include "compose.h"

/* For each of `values` (rows, count), how many of its row of `sorted` (rows, length) satisfy
 * `element comparison value`, as int64. The comparison is CW_LESS or CW_LESS_EQUAL. */
cw_value *searched(op_call *call, cw_value *sorted, cw_value *values, cw_op comparison);

#endif

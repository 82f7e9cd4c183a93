/* Builds, keeps and launches the kernels that compositions have of their own. */
#ifndef CW_OPS_OWN_KERNELS_H
#define CW_OPS_OWN_KERNELS_H

#include "clearwing.h"

/* One kernel of an embedded source, in which each kernel starts a line with "kernel " and ends with
 * a line "}". It is given scalars.cl, and EPSILON, TINY, as_real and as_word. */
typedef struct {
  cw_device *device;
  const char *name;       /* a literal */
  const char *sources[2]; /* embedded, and so known by their addresses; the second may be NULL */
  cw_dtype dtype;         /* of `scalar`: any but bool and the 16-bit floats */
  char macros[128];       /* lines such as "#define LANES 64\n" */
} own_kernel;

static inline cw_argument by_value(const void *data, size_t bytes) {
  return (cw_argument){.kind = CW_ARGUMENT_BYTES, .data = data, .bytes = bytes};
}

/* As cw_kernel_launch, but the first launch also waits for the compiler. */
cw_status own_kernel_launch(const own_kernel *kernel, const cw_range *range, int count,
                            const cw_argument *arguments);
/* The `length` elements of a flat result, whose argument needs only its kind and dtype. The kernel
 * takes that, one or two inputs of its own dtype, and the sizes. It runs in whole groups. */
cw_value *own_kernel_result(const own_kernel *kernel, int64_t items, cw_argument result,
                            int64_t length, cw_value *const inputs[2], cw_argument sizes);
/* A new cell with a value's elements, packed. NULL on failure. */
cw_cell *cell_holding(cw_value *x);

#endif

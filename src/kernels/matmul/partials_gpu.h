/* Long sums without atomics: work-groups write partial results to scratch memory, and a second
 * launch adds them in a fixed order and runs the job's epilogue. */
#ifndef CW_KERNELS_PARTIALS_GPU_H
#define CW_KERNELS_PARTIALS_GPU_H

#include "kernels/kernel.h"

typedef struct {
  coordinates result; /* planes, rows and columns */
  int width;          /* 1 or 4, which the job's store grants */
  int64_t splits;
  int buffer;
} partials;

/* The most splits, at least 1, that scratch memory is allowed for a result of this many elements.
 */
int64_t partials_most_splits(const job *work, int64_t elements);
partials partials_new(job *work, coordinates result, int width, int64_t splits);
double partials_bytes(const job *work, const partials *sums);
/* Gives a kernel RESULT_WIDTH and the functions of partials_gpu.cl. */
void partials_declare(kernel *k, const partials *sums);
cw_status partials_add(job *work, const partials *sums);

#endif

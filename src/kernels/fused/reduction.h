/* What the kernels of reduce.c and reduce_stages.c share. */
#ifndef CW_KERNELS_FUSED_REDUCTION_H
#define CW_KERNELS_FUSED_REDUCTION_H

#include "kernels/fused/accumulators.h"

enum { GROUP = 256, CARRY_STEPS = 16 };

/* Of the job's present stage. */
typedef struct {
  job *work;
  function *body, *epilogue;
  int elements[MAX_BUFFERS]; /* for each member that reduces, the step that it accumulates */
  bool along_rows;           /* the innermost axis is reduced, so vectors run along it */
  int64_t kept, reduced;
  int width, total_width;
} reduction;

/* How one launch covers `reduced_vectors` positions for each of its results. */
typedef struct {
  int64_t reduced_vectors, parts, share, slots, lanes;
  bool lanes_first;
} coverage;

/* Always release the functions. */
cw_status reduction_lower(reduction *r, int widest);
void reduction_release(reduction *r);
coverage reduction_cover(const reduction *r, int64_t reduced_vectors, bool second);
/* The statements of `accumulate` in a first pass. */
void reduction_print_body(const reduction *r, kernel *k);
/* What reduce_lanes.cl needs on a GPU. */
void reduction_define_lanes(const reduction *r, kernel *k, const coverage *c, bool second);

cw_status stages_plan(job *work);

#endif

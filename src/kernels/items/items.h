/* Launches whose items are independent, in either shape. The source defines
 * run_item(PARAMETERS, int item). A GPU's work-item gets one item, and a CPU runtime's a range of
 * them. */
#ifndef CW_KERNELS_ITEMS_H
#define CW_KERNELS_ITEMS_H

#include "kernels/kernel.h"

/* The threads that a CPU-shaped launch should keep busy. */
int items_workers(const job *work);
/* The job's scalars in one vector register of the CPU shape: 4, 8 or 16. */
int items_lanes(const job *work);
/* The widest load or store that suits the job's profile. */
int items_widest(const job *work);
/* False where the cpu profile was forced on a device that keeps private arrays for thousands of
 * threads at once. */
bool items_have_stacks(const cw_device *device);
/* The scalars that a CPU-shaped kernel may keep in private arrays. */
int items_private_scalars(const job *work);

/* Includes `source` and launches it over `count` items. */
cw_status items_launch(const job *work, kernel *k, const char *source, int64_t count, double flops,
                       double bytes);

#endif

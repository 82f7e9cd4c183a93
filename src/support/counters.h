/* The process-wide counters behind cw_counter. Safe from any thread. */
#ifndef CW_SUPPORT_COUNTERS_H
#define CW_SUPPORT_COUNTERS_H

#include "support/platform/platform.h"

#define COUNTERS(X)                                                                                \
  X(launches)                                                                                      \
  X(slices)          /* parts that long launches were cut into */                                  \
  X(submissions)     /* batches of launches handed to the device */                                \
  X(compiles)        /* programs built from source */                                              \
  X(programs_loaded) /* programs taken from the disk cache */                                      \
  X(checks)          /* of a kernel family in one variant */                                       \
  X(programs_in_memory)                                                                            \
  X(bytes_to_device)                                                                               \
  X(bytes_to_host)                                                                                 \
  X(bytes_written) /* by kernels and copies */                                                     \
  X(bytes_in_use)                                                                                  \
  X(peak_bytes)                                                                                    \
  X(bytes_reserved) /* taken from the driver, in use or cached */                                  \
  X(ops_recorded)                                                                                  \
  X(ops_pending)                                                                                   \
  X(plans_made)                                                                                    \
  X(frugal_plans) /* slower plans, taken because the usual one did not fit in memory */            \
  X(plans_run)                                                                                     \
  X(steps_prepared)                                                                                \
  X(steps_in_memory)                                                                               \
  X(steps_run)                                                                                     \
  X(wait_nanoseconds) /* host time spent waiting for downloads */                                  \
  X(plan_nanoseconds) /* host time spent planning and launching */

typedef enum {
#define COUNTER_ENUM(name) COUNTER_##name,
  COUNTERS(COUNTER_ENUM)
#undef COUNTER_ENUM
      COUNTER_COUNT
} counter;

/* Adding to bytes_in_use also keeps peak_bytes. */
void counter_add(counter which, int64_t amount);
/* Quicker, for a counter that changes only under one lock. */
void counter_add_alone(counter which, int64_t amount);

#endif

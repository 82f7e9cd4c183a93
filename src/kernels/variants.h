/* The kernels in families, each of which has plainer and slower variants to fall back on if a
 * driver miscompiles it. A variant is a change to the profile. */
#ifndef CW_KERNELS_VARIANTS_H
#define CW_KERNELS_VARIANTS_H

#include "kernels/fused/term.h"
#include "kernels/profile.h"

/* The last two are arithmetic that any kernel may contain, and have no variants. */
#define FAMILIES(X)                                                                                \
  X(ELEMENTWISE, "elementwise ops")                                                                \
  X(REDUCTION, "reductions")                                                                       \
  X(MATMUL, "matrix product")                                                                      \
  X(CONVOLUTION, "convolution")                                                                    \
  X(DEPTHWISE, "depthwise convolution")                                                            \
  X(SCAN, "scan")                                                                                  \
  X(SORT, "sort")                                                                                  \
  X(SCATTER, "scatter")                                                                            \
  X(ATTENTION, "attention")                                                                        \
  X(DIVISION, "division")                                                                          \
  X(FLOAT64, "float64")

typedef enum {
#define FAMILY_ENUM(name, title) FAMILY_##name,
  FAMILIES(FAMILY_ENUM)
#undef FAMILY_ENUM
      FAMILY_COUNT
} family;

const char *family_name(family which);
/* The family of the kernel that an op is the anchor of. */
family family_of(const operation *op);
/* A bit for each family that the op's result depends on. */
uint32_t families_in(const operation *op);

/* Variant 0 is the profile as it is. This gives the family's next, or -1 after its last. */
int variant_after(const profile *tuning, family which, int variant);
/* How it differs, for people; NULL for variant 0. */
const char *variant_name(int variant);
cw_status variant_apply(profile *tuning, int variant);

#endif

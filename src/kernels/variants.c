/* The table of variants, from the fastest to the plainest. */
#include "kernels/variants.h"

#include "embedded.h"
#include "kernels/families.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

#define IN(name) (1U << FAMILY_##name)

enum { WITHOUT_UNITS = 1 };

static const struct {
  const char *name;
  uint32_t families;
  const char *lines[2]; /* for a profile of the GPU shape, and of the CPU's; NULL if it has none */
} variants[] = {
    {NULL, 0, {"", ""}},
    [WITHOUT_UNITS] = {"without matrix units",
                       IN(MATMUL) | IN(CONVOLUTION),
                       {"matrix_tile_count = 0"}},
    {"without Winograd's method", IN(CONVOLUTION), {"winograd_cost = 0"}},
    {"without vectors",
     IN(ELEMENTWISE) | IN(REDUCTION),
     {"fused.width = 1\nfused.pieces = 1", "fused.width = 1\nfused.pieces = 1"}},
    {"in small blocks",
     IN(MATMUL) | IN(CONVOLUTION) | IN(DEPTHWISE),
     {"tile_1 = 64 64 8  4 4  50 3\ntile_count = 1\nsubgroup_width = 0\nunrolled_depth = 1\n"
      "winograd_cost = 0\ndepthwise_rows = 1\ndepthwise_columns = 1\ndepthwise_strip = 1\n"
      "totals_tensors = 0\ndirect_speed = 0\nmatrix_tile_count = 0",
      "cpu_vector_floats = 4\ncpu_gemm_rows = 4"}},
    {"in the kernels for another kind of device", IN(ATTENTION) - 1, {profile_cpu, profile_gcn}},
    {"as separate ops", IN(ATTENTION), {"attention_rows = 0", "attention_rows = 0"}},
};

const char *family_name(family which) {
#define FAMILY_TITLE(name, title) title,
  return (const char *[]){FAMILIES(FAMILY_TITLE)}[which];
#undef FAMILY_TITLE
}

family family_of(const operation *op) {
  switch (op->kind) {
  case TERM_REDUCE: return FAMILY_REDUCTION;
  case TERM_MATMUL: return FAMILY_MATMUL;
  case TERM_CONV:
    return is_depthwise((const conv_shape *)op->attributes) ? FAMILY_DEPTHWISE : FAMILY_CONVOLUTION;
  case TERM_SCAN: return FAMILY_SCAN;
  case TERM_SORT: return FAMILY_SORT;
  case TERM_SCATTER: return FAMILY_SCATTER;
  default: return FAMILY_ELEMENTWISE;
  }
}

uint32_t families_in(const operation *op) {
  bool divides = op->kind == TERM_ELEMENTWISE &&
                 (op->code == CW_RECIPROCAL || (op->code >= CW_DIVIDE && op->code <= CW_FMOD));
  return 1U << family_of(op) | (divides ? IN(DIVISION) : 0) |
         (dtype_real(op->dtype) == CW_FLOAT64 ? IN(FLOAT64) : 0);
}

int variant_after(const profile *tuning, family which, int variant) {
  while (++variant < COUNT_OF(variants)) {
    if (variant == WITHOUT_UNITS && profile_number(tuning, "matrix_tile_count", 0) == 0) continue;
    if (variants[variant].families >> which & 1 && variants[variant].lines[profile_is_cpu(tuning)])
      return variant;
  }
  return -1;
}

const char *variant_name(int variant) { return variants[variant].name; }

cw_status variant_apply(profile *tuning, int variant) {
  return profile_change(tuning, variants[variant].lines[profile_is_cpu(tuning)]);
}

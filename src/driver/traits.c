/* The table of drivers. docs/devices.md says which of its rows have been run. */
#include "driver/traits.h"

#include <string.h>

#include "driver/opencl.h"
#include "embedded.h"
#include "support/numbers.h"
#include "support/text.h"

/* A row applies to a device that matches each field that it gives; texts match in part. */
typedef struct {
  const char *platform, *name, *not_name, *extension;
  uint32_t vendor_id;
  int least_capability;
  uint64_t lacks; /* one of the device's abilities with floats */
  trait_set traits;
} row;

static const row rows[] = {
    {.lacks = OCL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, .traits = TRAIT(ROUGH_FLOAT32)},
    {.extension = "cl_intel_subgroups", .traits = TRAIT(HAS_INTEL_SUBGROUPS)},
    {.platform = POCL_PLATFORM,
     .traits = TRAIT(COMPILES_IN_TURN) | TRAIT(UNEVEN_LANES) | TRAIT(MISPLACES_BARRIERS)},
    {.platform = "Graphics", .vendor_id = VENDOR_INTEL, .traits = TRAIT(NARROW_ADDRESSES)},
    {.platform = "Oclgrind", .traits = TRAIT(IS_SIMULATOR)},
    {.vendor_id = VENDOR_AMD, .not_name = "ACO", .traits = TRAIT(HOISTS_READS)},
    {.vendor_id = VENDOR_NVIDIA, .traits = TRAIT(SPREADS_FAILURES)},
    /* The GTX 16 series takes the instructions, but has no units to run them. */
    {.least_capability = 75, .not_name = "GTX 16", .traits = TRAIT(HAS_FLOAT16_UNITS)},
    {.least_capability = 80, .traits = TRAIT(HAS_BFLOAT16_UNITS)},

    {.platform = "rusticl", .traits = TRAIT(NARROW_ADDRESSES)},
    {.platform = "rusticl", .lacks = OCL_FP_FMA, .traits = TRAIT(SLOW_FMA)},
    {.platform = "rusticl",
     .vendor_id = VENDOR_AMD,
     .traits = TRAIT(INLINES_UNASKED) | TRAIT(ROUGH_FLOAT64) | TRAIT(SLOW_LONG_DIVISION) |
               TRAIT(HIDES_SHARED_MEMORY)},
    {.platform = "rusticl",
     .vendor_id = VENDOR_INTEL,
     .traits = TRAIT(INLINES_UNASKED) | TRAIT(ROUGH_FLOAT64) | TRAIT(SLOW_LONG_DIVISION) |
               TRAIT(COUNTS_SUBSLICES)},
    /* Not INLINES_UNASKED: it alone keeps real calls, and Mesa 25.0's corrupt their caller. */
    {.name = "llvmpipe", .traits = TRAIT(IS_SOFTWARE_RENDERER)},

    {.platform = "OpenCLOn12", .traits = TRAIT(IS_TRANSLATION)},
    {.name = "Microsoft Basic Render", .traits = TRAIT(IS_SOFTWARE_RENDERER)},
};

typedef struct {
  const char *source;
  trait_set for_any;
} cure;

#define ROUGH (TRAIT(ROUGH_FLOAT32) | TRAIT(ROUGH_FLOAT64))

/* Each may use those before it. */
static const cure cures[] = {
    {source_cure_tools, ROUGH | TRAIT(SLOW_LONG_DIVISION) | TRAIT(SLOW_FMA)},
    {source_quotients, ROUGH | TRAIT(SLOW_LONG_DIVISION)},
    {source_square_roots, ROUGH},
    {source_fma, TRAIT(ROUGH_FLOAT64) | TRAIT(SLOW_FMA)},
    {source_ptx, PTX_TRAITS},
};

static bool has_part(const char *whole, const char *part) { return !part || strstr(whole, part); }

trait_set traits_of(const device_identity *device) {
  trait_set traits = 0;
  for (const row *r = rows; r < rows + COUNT_OF(rows); r++) {
    if (has_part(device->platform, r->platform) && has_part(device->name, r->name) &&
        !(r->not_name && strstr(device->name, r->not_name)) &&
        has_part(device->extensions, r->extension) && !(device->single_fp_config & r->lacks) &&
        device->capability >= r->least_capability &&
        (!r->vendor_id || r->vendor_id == device->vendor_id)) {
      traits |= r->traits;
    }
  }
  if (device->largest_buffer_bytes > UINT64_C(1) << 32) traits &= ~TRAIT(NARROW_ADDRESSES);
  return traits;
}

char *traits_prelude_new(trait_set traits) {
  text prelude = {0};
#define DEFINE_TRAIT(name)                                                                         \
  text_print(&prelude, "#define CW_" #name " %d\n", (traits & TRAIT(name)) != 0);
  COMPILER_TRAITS(DEFINE_TRAIT)
  DEFINE_TRAIT(IS_SIMULATOR) /* for library/atomics.cl */
#undef DEFINE_TRAIT
  text_print(&prelude, "%s", source_every_program);
  for (const cure *c = cures; c < cures + COUNT_OF(cures); c++) {
    if (traits & c->for_any) text_print(&prelude, "%s", c->source);
  }
  if (prelude.failed) text_release(&prelude);
  return prelude.data;
}

const char *traits_library(trait_set traits, const char *source) {
  bool is_needed = (traits & TRAIT(ROUGH_FLOAT64)) &&
                   (strstr(source, "double") || strstr(source, "cl_khr_fp64"));
  return is_needed ? source_float64_functions : "";
}

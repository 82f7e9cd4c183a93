/* What each driver needs that the OpenCL specification does not say, as data. No other code asks
 * which driver it has: it asks for a trait. */
#ifndef CW_DRIVER_TRAITS_H
#define CW_DRIVER_TRAITS_H

#include <stdint.h>

enum { VENDOR_AMD = 0x1002, VENDOR_INTEL = 0x8086, VENDOR_NVIDIA = 0x10DE };

/* Traits of the compiler. Every program sees each as the macro CW_NAME, which is 0 or 1. */
#define COMPILER_TRAITS(X)                                                                         \
  /* It inlines every function, and keeps structures in scratch memory if it is also told to. */   \
  X(INLINES_UNASKED)                                                                               \
  /* Its buffers are under 4 GiB, and an offset of 32 bits saves instructions at every access. */  \
  X(NARROW_ADDRESSES)                                                                              \
  /* It starts all the reads of a straight run of code first, whatever registers that takes. */    \
  X(HOISTS_READS)                                                                                  \
  /* Quotients and square roots of that type are not correctly rounded. */                         \
  X(ROUGH_FLOAT32)                                                                                 \
  X(ROUGH_FLOAT64)                                                                                 \
  /* These take hundreds of instructions: fma of floats, and the division of 64-bit integers. */   \
  X(SLOW_FMA)                                                                                      \
  X(SLOW_LONG_DIVISION)                                                                            \
  /* Its functions of scalars and of vectors round differently, and lanes can affect each other.   \
   */                                                                                              \
  X(UNEVEN_LANES)                                                                                  \
  X(HAS_INTEL_SUBGROUPS)                                                                           \
  /* The PTX of ptx.cl reaches matrix units for that type, and instructions that convert it. */    \
  X(HAS_FLOAT16_UNITS)                                                                             \
  X(HAS_BFLOAT16_UNITS)

#define RUNTIME_TRAITS(X)                                                                          \
  /* It holds one lock around its compiler, so only several processes use several cores. */        \
  X(COMPILES_IN_TURN)                                                                              \
  /* Its loops over work-items go wrong around barriers in branches and loops; see barriers/. */   \
  X(MISPLACES_BARRIERS)                                                                            \
  /* It works only inside a call, on one thread, and is gone before the exit handlers run. */      \
  X(IS_SIMULATOR)                                                                                  \
  /* A failed command fails all later ones, so one event speaks for a batch. */                    \
  X(SPREADS_FAILURES)                                                                              \
  /* A graphics driver on the processor, which may pose as a GPU and is slower than PoCL. */       \
  X(IS_SOFTWARE_RENDERER)                                                                          \
  /* It lies over a graphics interface, and lists cards again that their own drivers run better.   \
   */                                                                                              \
  X(IS_TRANSLATION)                                                                                \
  /* Its compute units are groups of eight execution units, and its clock is made up. */           \
  X(COUNTS_SUBSLICES)                                                                              \
  /* It may call an integrated GPU discrete, with only the memory that the firmware set aside. */  \
  X(HIDES_SHARED_MEMORY)

typedef enum {
#define TRAIT_ENUM(name) TRAIT_##name,
  COMPILER_TRAITS(TRAIT_ENUM) RUNTIME_TRAITS(TRAIT_ENUM)
#undef TRAIT_ENUM
} trait;

typedef uint32_t trait_set;

#define TRAIT(name) ((trait_set)1 << TRAIT_##name)
#define PTX_TRAITS (TRAIT(HAS_FLOAT16_UNITS) | TRAIT(HAS_BFLOAT16_UNITS))

/* What a driver says of a device. */
typedef struct {
  const char *platform, *name, *extensions;
  uint32_t vendor_id;
  uint64_t single_fp_config, largest_buffer_bytes;
  int capability; /* NVIDIA's compute capability, as 75 for 7.5; otherwise 0 */
} device_identity;

trait_set traits_of(const device_identity *device);
/* What goes before every program's source, for the caller to free; NULL without host memory. */
char *traits_prelude_new(trait_set traits);
/* What goes between the prelude and this source. It is too long to give to every program. */
const char *traits_library(trait_set traits, const char *source);

#endif

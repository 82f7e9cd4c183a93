/* The generator's side of a kernel under construction: its text and its arguments. */
#ifndef CW_KERNELS_FUSED_SOURCE_H
#define CW_KERNELS_FUSED_SOURCE_H

#include "kernels/fused/job.h"
#include "support/text.h"

enum {
  MAX_WORDS = DRIVER_ARGUMENT_BYTES / 4,
  MAX_BUFFERS = DRIVER_ARGUMENT_BYTES / 12,
  MAX_LIBRARIES = 32
};

/* A short piece of OpenCL C, passed by value. */
typedef struct {
  char is[128];
} phrase;

phrase phrase_of(const char *format, ...) __attribute__((format(__printf__, 1, 2)));

struct kernel {
  job *work;
  phrase name;
  text definitions, libraries, functions, body;
  uint32_t words[MAX_WORDS];
  late_argument buffers[MAX_BUFFERS], scalars[MAX_WORDS];
  int64_t bytes_loaded[MAX_BUFFERS], bytes_stored[MAX_BUFFERS];
  int word_count, buffer_count, scalar_count;
  uint64_t included[MAX_LIBRARIES];
  int included_count;
  bool uses_double;
};

/* Whether every driver accepts so many arguments for one kernel. */
bool arguments_fit(int buffer_count, int word_count);

/* Each of these adds an argument, and returns the expression that reads it. */
phrase kernel_index_argument(kernel *k, int64_t value);
phrase kernel_scalar_argument(kernel *k, int scalar_term);
/* The expression `dividend` / `divisor`, for a dividend that is an index. */
phrase kernel_quotient(kernel *k, const char *dividend, int64_t divisor);
/* A `global type *` to an element of a slot, of which the launch reads or writes `bytes`. */
phrase kernel_element(kernel *k, int slot_number, const char *type, const char *index, bool writes,
                      int64_t bytes);
/* Includes `source` once for each `choice`, with the macro CHOICE set to that. */
void kernel_library(kernel *k, const char *source, const char *choice);

/* How a dtype is spelled in registers, where bool is an int mask and 16-bit floats are float. */
phrase kernel_type(kernel *k, cw_dtype dtype, int width);
/* What follows a vector type's or function's name: nothing for a width of 1. */
phrase width_suffix(int width);

#endif

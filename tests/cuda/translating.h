/* Runs the rewriter for its tests. */
#ifndef CW_TESTS_CUDA_TRANSLATING_H
#define CW_TESTS_CUDA_TRANSLATING_H

#include "cuda/cuda.h"
#include "support/testing.h"
#include "support/text.h"

/* Translates the kernel `k`, and checks that the result is whole: code, or else a message, which
 * must contain `words`. */
cuda_status translate_checked(const char *source, cuda_double doubles, const char *words);

#endif

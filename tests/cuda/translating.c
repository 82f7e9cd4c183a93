/* Runs the rewriter for its tests. */
#include "cuda/translating.h"

#include <string.h>

cuda_status translate_checked(const char *source, cuda_double doubles, const char *words) {
  cuda_request request = {.source = source, .entry = "k", .attribute = "", .doubles = doubles};
  cuda_result result;
  cuda_status status = cuda_translate(&request, &result);
  assert_int_not_equal(status, CUDA_NO_MEMORY);
  if (status == CUDA_TRANSLATED) {
    assert_int_equal(*result.report, '{');
    assert_null(strstr(result.source, "(null)"));
  } else if (status == CUDA_REFUSED && !strstr(result.report, words)) {
    fail_msg("'%s' is not in: %s\nfor:\n%.4000s", words, result.report, source);
  }
  cuda_result_release(&result);
  return status;
}

/* Rewrites one kernel of CUDA C, or of OpenCL C, as OpenCL C 1.2 that cw_kernel_launch can run.
 * Private to the Python package, which reaches it through ctypes. */
#ifndef CW_CUDA_CUDA_H
#define CW_CUDA_CUDA_H

#include "clearwing.h"

typedef enum { CUDA_DOUBLE_NATIVE, CUDA_DOUBLE_REFUSED, CUDA_DOUBLE_AS_FLOAT } cuda_double;

typedef struct {
  const char *source;
  /* A kernel, such as `scale<float, 4>`, or a variable. If empty, the kernels are only listed. */
  const char *entry;
  const char *attribute;      /* put before the kernel's name */
  const char *const *folders; /* for #include; ends with NULL */
  cuda_double doubles;
} cuda_request;

typedef enum { CUDA_TRANSLATED, CUDA_REFUSED, CUDA_NO_SUCH_ENTRY, CUDA_NO_MEMORY } cuda_status;

/* `report` is a message on failure, and otherwise JSON:
 *   name        of the kernel in `source`
 *   parameters  each with name, kind, bytes (of what a pointer points at) and writes
 *   variables   that follow the parameters as arrays, each with key, bytes, writes, and the name of
 *               a kernel that initialises it
 *   faults      the messages of assertions. If there are any, an array of one uint32 follows the
 *               variables, into which a thread that fails one writes 1 + its number.
 *   dynamic     whether a last parameter takes the dynamic shared memory
 *   narrowed    whether arithmetic on doubles is done in float
 *   kernels     the names of those that are not templates, if `entry` was empty */
typedef struct {
  char *source, *report;
} cuda_result;

CW_API cuda_status cuda_translate(const cuda_request *request, cuda_result *result);
CW_API void cuda_result_release(cuda_result *result);

#endif

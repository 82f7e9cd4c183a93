/* How a kernel family turns one job into launches.
 *
 * A job is one op with the elementwise work that the planner fused into it. The family's .cl file
 * never sees the operands' buffers: it calls generated functions that load an operand (running its
 * prologue) and store the result (running the epilogue), so it serves every dtype and layout.
 *
 *   kernel *k = kernel_new(job, "copy");
 *   int width = kernel_load(k, "load_x", 0, (coordinates){.count = 2, .sizes = {rows, columns}},
 * 4);
 *   ...
 *   kernel_number(k, "ROWS", rows);
 *   kernel_include(k, source_copy);
 *   return kernel_launch(k, &shape);
 *
 *   KERNEL void NAME(PARAMETERS) { ... store_y(ARGUMENTS, row, column, load_x(ARGUMENTS, row,
 * column)); }
 *
 * Each source starts with these definitions:
 *   KERNEL, NAME            `kernel` with its reqd_work_group_size, and the kernel's name
 *   PARAMETERS, ARGUMENTS   the kernel's parameter list, and the same as a call's arguments
 *   INLINE                  goes before helper functions
 *   scalar, scalar1 ... scalar16   the job's arithmetic type, and vectors of it
 *   SCALAR_IS_FLOAT         1 for float and double, 0 for integers
 *   JOIN(a, b)              pastes two expanded tokens, as in JOIN(scalar, WIDTH)
 *   DIVIDE(n, DIVISOR)      n / DIVISOR for 0 <= n < 2^31, after kernel_divisor
 * FP_CONTRACT is off, so that fusion changes no bit: hot loops call mad, or turn it on in their
 * block.
 *
 * Failures are remembered, and kernel_launch reports them. */
#ifndef CW_KERNELS_KERNEL_H
#define CW_KERNELS_KERNEL_H

#include "clearwing.h"
#include "kernels/profile.h"

typedef struct job job;
typedef struct kernel kernel;

const cw_device *job_device(const job *work);
const profile *job_profile(const job *work);
/* The launches' worth of time that the job may lose to a program that suits any size. */
int job_slack(const job *work);
/* The dtype of `scalar`: float32 for the 16-bit floats and uint8 for bool; never complex. */
cw_dtype job_dtype(const job *work);
/* The operands' dtype, before that widening. */
cw_dtype job_operand_dtype(const job *work);
/* Whether the dtype is a 16-bit float that the device has matrix units for. */
bool has_units_for(const cw_device *device, cw_dtype dtype);
/* Whether loading the operand is one read of packed memory, with no prologue or conversion. */
bool job_operand_is_plain(const job *work, int operand);
/* Device memory that lasts through the job's launches, and is not cleared. Returns its number. */
int job_scratch(job *work, int64_t bytes);

/* The int coordinates that a generated function takes: an operand seen as a row-major array of
 * these sizes, whose product is its element count. Each size is below 2^31. */
typedef struct {
  int count;
  int64_t sizes[4];
} coordinates;

/* Starts a launch; it lives until kernel_launch. `name` is an identifier, shown in profiles. */
kernel *kernel_new(job *work, const char *name);

/* Defines `scalarW function(PARAMETERS, int c0, ...)`, which gives the W elements that start at a
 * position and run along the last coordinate. W, the return value, is 1 or a power of two from 4
 * to `widest` that divides the last size; where a wider one was refused any narrower is granted.
 * The position must be inside the sizes, and its last coordinate a multiple of W. A kernel may
 * define several for one operand. An operand of integers that is not of the job's dtype (a
 * scatter's indices) is loaded as its own type. */
int kernel_load(kernel *k, const char *function, int operand, coordinates space, int widest);
/* kernel_load for one pass over a large operand, which a CPU asks for `ahead` elements early. Where
 * W does not divide the last size, a vector may start anywhere, but must lie inside it. */
int kernel_streamed_load(kernel *k, const char *function, int operand, coordinates space,
                         int widest, int64_t ahead);
/* kernel_load in two stages, so that other work can hide the wait for memory. It defines the type
 * `NAME_reads`; `NAME_begin`, which takes the same arguments and a `NAME_reads *`, and only starts
 * the reads; and `scalarW NAME_end(PARAMETERS, const NAME_reads *)`, which runs the prologue. */
int kernel_staged_load(kernel *k, const char *name, int operand, coordinates space, int widest);
/* The same for an operand that the device has matrix units for, and a `widest` of at most 8.
 * `NAME_end` gives a uint4, which starts with the elements as memory would hold them. */
int kernel_encoded_load(kernel *k, const char *name, int operand, coordinates space, int widest);
/* Defines `void function(PARAMETERS, int c0, ..., scalarW result)` on the same terms. The job must
 * store each element of its result exactly once, and cannot read it back. A result that is not of
 * the job's dtype (a sort's positions) is passed as its own type. */
int kernel_store(kernel *k, const char *function, coordinates space, int widest);
/* What kernel_load (or kernel_store, for operand JOB_RESULT) would return, defining nothing. */
enum { JOB_RESULT = -1 };
int job_width(job *work, int operand, coordinates space, int widest);
int job_streamed_width(job *work, int operand, coordinates space, int widest);
/* The same for kernel_staged_load, with the reads that its first stage starts. */
typedef struct {
  int width, reads;
  int element_bytes; /* of the largest element that those read, and at least 1 */
  bool reads_late;   /* its second stage reads too */
} staged_load;
staged_load job_staged_load(job *work, int operand, coordinates space, int widest);
/* For jobs that change their first operand in place (scatter): the number, for kernel_buffer, of
 * the packed result, which starts as a copy of that operand. Such a job has no kernel_store. */
int job_result_buffer(const job *work);

/* Structure: `#define name value`. Each distinct set of these costs a compile. */
void kernel_define(kernel *k, const char *name, int64_t value);
/* Sizes: `name` is an int expression that reads an argument, wherever PARAMETERS are in scope. */
void kernel_number(kernel *k, const char *name, int64_t value);
/* The same for a size that may be past 2^31, when an operand's element count is too. */
void kernel_index(kernel *k, const char *name, int64_t value);
/* As kernel_number, for a positive number that DIVIDE may also divide by. */
void kernel_divisor(kernel *k, const char *name, int64_t value);
/* `name` is a `global type *` to a scratch buffer, aligned to 256 bytes. In a hot loop, write
 * name_AT(i) for name + i. */
void kernel_buffer(kernel *k, const char *name, const char *type, int buffer);
/* Appends source. The build embeds each NAME.cl as `source_NAME`, declared in "embedded.h". */
void kernel_include(kernel *k, const char *source);

typedef struct {
  int64_t groups[3]; /* work-groups along each dimension; 0 counts as 1 */
  int local[3];      /* likewise; at most 256 work-items in all */
  double flops;      /* useful arithmetic */
  double bytes;      /* traffic to scratch; operands and results are counted for you */
  bool may_share;    /* it is its job's only launch, and can be a piece: see fused/pieces.h */
} launch_shape;

/* Adds the launch to the plan, after the job's earlier ones, and frees `k`. */
cw_status kernel_launch(kernel *k, const launch_shape *shape);

#endif

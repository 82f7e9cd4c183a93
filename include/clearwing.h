/* Clearwing's public C API: lazy tensors on OpenCL devices.
 *
 * Ops are recorded, not run. Reading a value plans all pending work that is still held as one
 * graph, and runs it as fused kernels. Every function may be called from any thread.
 *
 * Errors. A function that fails returns NULL or a status other than CW_OK, and leaves the cause
 * in cw_last_error(). An op given a NULL value returns NULL and leaves the error as it is, so a
 * whole expression needs one check.
 *
 * Ownership. Arguments are borrowed. A returned value belongs to the calling thread's innermost
 * scope (cw_scope_open); with no scope open it belongs to the caller, who must cw_release it. */
#ifndef CLEARWING_H
#define CLEARWING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if !defined(CW_API) && defined(__GNUC__)
#define CW_API __attribute__((visibility("default")))
#elif !defined(CW_API)
#define CW_API
#endif
#define CW_MAX_RANK 16
#define CW_MAX_SPATIAL 3

/* ---- Errors ---- */

typedef enum {
  CW_OK,
  CW_ERROR_ARGUMENT,    /* a bad shape, axis, dtype or setting */
  CW_ERROR_UNSUPPORTED, /* valid, but past what this device or Clearwing can do */
  CW_ERROR_NO_DEVICE,
  CW_ERROR_MEMORY, /* on the device or the host */
  CW_ERROR_BUILD,  /* the driver refused a kernel */
  CW_ERROR_DRIVER,
  CW_ERROR_FILE,
  CW_ERROR_TIMEOUT, /* see cw_limit_waits */
  CW_ERROR_FAULT    /* work on the device met data that it cannot take: see cw_require_below */
} cw_status;

/* The calling thread's latest failure. The text lasts until that thread fails again. */
CW_API cw_status cw_last_status(void);
CW_API const char *cw_last_error(void);
CW_API const char *cw_version(void);

/* ---- Devices ---- */

typedef struct cw_device cw_device;

typedef enum { CW_DISCRETE_GPU, CW_INTEGRATED_GPU, CW_CPU, CW_OTHER_DEVICE } cw_device_kind;

/* The library owns these, and later releases only append fields. */
typedef struct {
  const char *name;
  const char *platform;
  const char *vendor;
  const char *driver_version;
  const char *problem; /* why it cannot be used, or NULL */
  cw_device_kind kind;
  bool has_float64;
  int compute_units;
  uint64_t memory_bytes;
  uint64_t largest_buffer_bytes;
} cw_device_info;

/* Everything that discovery found, usable or not, best first. */
CW_API int cw_discovered_count(void);
CW_API const cw_device_info *cw_discovered_info(int index);

/* The devices in use: those that CLEARWING_DEVICE names, or else the best one. The count is 0,
 * with an error, when there is none. Devices live as long as the process. */
CW_API int cw_device_count(void);
CW_API cw_device *cw_device_get(int index);
CW_API const cw_device_info *cw_device_describe(const cw_device *device);
/* Settles which devices will be in use, and describes one; NULL past the last, or with an error if
 * there is none. It loads no driver, so the process may still fork workers that use them. */
CW_API const cw_device_info *cw_chosen_info(int index);
/* The name of the tuning profile that the device runs with; NULL on failure. */
CW_API const char *cw_device_profile(cw_device *device);

/* Starts all pending work whose results are still held; cw_synchronize also waits for it. */
CW_API cw_status cw_flush(cw_device *device);
CW_API cw_status cw_synchronize(cw_device *device);
/* Lets the calling thread wait for devices and compilers for about this long in all, from its next
 * wait on; 0 lifts the limit. A call that would wait longer fails with CW_ERROR_TIMEOUT. That loses
 * nothing: the program can answer a signal, set the limit again and repeat the call. */
CW_API void cw_limit_waits(double seconds);
/* From now on, a wait of over two seconds for the compiler is reported on this file descriptor: as
 * a count that is redrawn and then erased, or else as one line, once. -1 turns that off again. */
CW_API void cw_report_compiles(int descriptor, bool redraws);
/* Gives the memory that is only kept for reuse back to the driver. */
CW_API cw_status cw_release_idle_memory(cw_device *device);
/* Lowers the most memory that is taken on the device; 0 restores the limit that it opened with. */
CW_API cw_status cw_limit_memory(cw_device *device, uint64_t bytes);
/* That limit, less what holds values now. Pending work is not counted, nor are other programs. */
CW_API uint64_t cw_memory_available(cw_device *device);

/* Counters, summed over the devices: "launches", "compiles", "bytes_in_use" and so on.
 * cw_counter_name lists them, giving NULL past the last. An unknown name reads -1. */
CW_API const char *cw_counter_name(int index);
CW_API int64_t cw_counter(const char *name);
/* Sets "peak_bytes" back to "bytes_in_use". */
CW_API void cw_reset_peak_bytes(void);

/* ---- Element types ---- */

/* The 16-bit floats are storage: each op computes in float32 and rounds its result. */
typedef enum {
  CW_BOOL,
  CW_INT8,
  CW_INT16,
  CW_INT32,
  CW_INT64,
  CW_UINT8,
  CW_UINT16,
  CW_UINT32,
  CW_UINT64,
  CW_FLOAT16,
  CW_BFLOAT16,
  CW_FLOAT32,
  CW_FLOAT64,
  CW_COMPLEX64,
  CW_COMPLEX128,
  CW_DTYPE_COUNT
} cw_dtype;

CW_API const char *cw_dtype_name(cw_dtype dtype);
CW_API size_t cw_dtype_size(cw_dtype dtype);
/* NumPy's promote_types. bfloat16 promotes as float16 does, and the two together give float32. */
CW_API cw_dtype cw_promote(cw_dtype a, cw_dtype b);

/* ---- Values: immutable tensors, in row-major order ---- */

typedef struct cw_value cw_value;

CW_API cw_value *cw_retain(cw_value *value);
CW_API void cw_release(cw_value *value);

/* Closing a scope releases the values returned to this thread since it was opened. */
CW_API size_t cw_scope_open(void);
CW_API void cw_scope_close(size_t scope);

CW_API cw_device *cw_value_device(const cw_value *value);
CW_API cw_dtype cw_value_dtype(const cw_value *value);
CW_API int cw_value_rank(const cw_value *value);
CW_API const int64_t *cw_value_shape(const cw_value *value);
CW_API int64_t cw_value_count(const cw_value *value);

/* Copies `data` before returning. A value of one element stays on the host, as does exact
 * arithmetic on such values: kernels take them as arguments, and reading them runs nothing. */
CW_API cw_value *cw_upload(cw_device *device, cw_dtype dtype, int rank, const int64_t *shape,
                           const void *data);
CW_API cw_value *cw_scalar(cw_device *device, cw_dtype dtype, double number);
/* A scalar with the device and dtype of `like`. */
CW_API cw_value *cw_scalar_like(const cw_value *like, double number);
/* 0, 1, ... count - 1. */
CW_API cw_value *cw_iota(cw_device *device, cw_dtype dtype, int64_t count);

/* Computes the value if need be, waits, and copies all its elements to `data`. Failures of
 * recorded work (memory, a kernel's build) are reported here and by cw_flush. */
CW_API cw_status cw_download(cw_value *value, void *data);
/* Whether cw_download would answer from the host, with no device work. */
CW_API bool cw_value_is_on_host(const cw_value *value);

/* Marks `next` as the version of a variable that follows `previous` (NULL for its first), and
 * returns a value equal to it. It is always stored, over `previous` if nothing else holds that.
 * If the plan that computes it fails, the returned value turns into the variable's last computed
 * version, so that a failed step loses no model. */
CW_API cw_value *cw_variable_version(cw_value *previous, cw_value *next);

/* ---- Faults: errors that only the data shows ---- */

/* Requires each of the integers to be from 0 to bound - 1, without waiting for them. If one is not,
 * the first download or cw_synchronize after they are computed fails with CW_ERROR_FAULT and this
 * message, in which "{}" stands for that integer. The work itself goes on, the device stays usable,
 * and all other requirements made until then are dropped. A scalar on the host fails at once. */
CW_API cw_status cw_require_below(cw_value *integers, int64_t bound, const char *message);
/* The same for a code that a foreign kernel wrote: one uint32, which is zero, or else one more than
 * the number of the message to fail with. */
CW_API cw_status cw_require_none(cw_value *code, const char *const *messages, int count);

/* ---- Elementwise ops: see clearwing_ops.def ---- */

typedef enum {
#define CW_OP(NAME, ...) CW_##NAME,
#include "clearwing_ops.def"
#undef CW_OP
  CW_OP_COUNT
} cw_op;

CW_API const char *cw_op_name(cw_op op);
CW_API int cw_op_arity(cw_op op);

/* Operands broadcast and promote as in NumPy. `operands` holds cw_op_arity(op) values. */
CW_API cw_value *cw_elementwise(cw_op op, cw_value *const *operands);
CW_API cw_value *cw_unary(cw_op op, cw_value *x);
CW_API cw_value *cw_binary(cw_op op, cw_value *a, cw_value *b);
CW_API cw_value *cw_select(cw_value *condition, cw_value *if_true, cw_value *if_false);
/* A float is rounded once, or else cut to an integer. NaN, and what int32 or int64 cannot hold,
 * becomes that dtype's least number; uint32 wraps round from int64, and the narrower from int32. */
CW_API cw_value *cw_cast(cw_value *x, cw_dtype dtype);
/* The same bytes as another dtype. If the sizes differ, the last axis grows or shrinks. */
CW_API cw_value *cw_bitcast(cw_value *x, cw_dtype dtype);

/* ---- Views: none of these moves data ---- */

/* Element (i, j, ...) is element offset + i * strides[0] + j * strides[1] ... of a flat value. */
typedef struct {
  int rank;
  int64_t offset;
  int64_t shape[CW_MAX_RANK];
  int64_t strides[CW_MAX_RANK];
} cw_layout;

/* The row-major layout of a shape, at offset 0. */
CW_API cw_layout cw_layout_packed(int rank, const int64_t *shape);

/* What a value is a view of; itself, if it is no view. A front end can work in that order. */
typedef struct {
  cw_layout layout; /* of the value in it */
  int64_t count;    /* its elements */
  bool is_pending;  /* it is yet to be computed */
} cw_origin;

CW_API void cw_value_origin(const cw_value *value, cw_origin *origin);

/* Any layout that stays inside `x`, taken as flat. Strides may be zero or negative. */
CW_API cw_value *cw_view(cw_value *x, const cw_layout *layout);
CW_API cw_value *cw_reshape(cw_value *x, int rank, const int64_t *shape);
/* Axis i of the result is axis order[i] of `x`. */
CW_API cw_value *cw_permute(cw_value *x, const int *order);
/* On each axis, size[i] elements from start[i], step[i] apart. A NULL `step` means ones. */
CW_API cw_value *cw_slice(cw_value *x, const int64_t *start, const int64_t *size,
                          const int64_t *step);
CW_API cw_value *cw_broadcast(cw_value *x, int rank, const int64_t *shape);
/* `fill` has one element and the dtype of `x`; NULL means zero. */
CW_API cw_value *cw_pad(cw_value *x, const int64_t *before, const int64_t *after, cw_value *fill);

/* ---- Writes ---- */

/* The same elements, as a value with memory of its own: a view that is kept pins all that it views.
 */
CW_API cw_value *cw_copy(cw_value *x);
/* `base` with `source`, broadcast to the layout's shape, written there. The layout names no
 * element twice. Only the written elements move if nothing else holds or reads `base`. */
CW_API cw_value *cw_update(cw_value *base, const cw_layout *layout, cw_value *source);
CW_API cw_value *cw_concatenate(int count, cw_value *const *parts, int axis);

/* A cell is a mutable, untyped slot of `bytes` bytes that holds one value at a time. Layouts count
 * in elements of the dtype being read or written. Bytes that were never written read as zero. */
typedef struct cw_cell cw_cell;

CW_API cw_cell *cw_cell_new(cw_device *device, size_t bytes);
/* It is freed when it has been released once more than retained. */
CW_API cw_cell *cw_cell_retain(cw_cell *cell);
CW_API void cw_cell_release(cw_cell *cell);
/* Reading a whole cell as it was written gives the very value that was written. */
CW_API cw_value *cw_cell_read(cw_cell *cell, cw_dtype dtype, const cw_layout *layout);
CW_API cw_status cw_cell_write(cw_cell *cell, const cw_layout *layout, cw_value *source);
/* The dtype of what the cell holds, so that untyped copies can keep it; CW_UINT8 when new. */
CW_API cw_dtype cw_cell_dtype(const cw_cell *cell);
CW_API size_t cw_cell_bytes(const cw_cell *cell);

/* ---- Prepared steps: ops that are recorded and planned once, and then only run ---- */

typedef struct cw_step cw_step;

/* From here to cw_step_finish, the calling thread's ops make up the step. Their results are
 * stand-ins, which cannot be downloaded or used outside it. Other operands must be computed
 * already, and become its constants. A cell that is made meanwhile may hold stand-ins. A step may
 * have 131,072 ops. */
CW_API cw_step *cw_step_new(cw_device *device);
CW_API void cw_step_release(cw_step *step);
/* Adds an input, and returns its stand-in. If `example` holds a scalar on the host, arithmetic on
 * it is done there, again for each run. */
CW_API cw_value *cw_step_input(cw_step *step, cw_cell *example, cw_dtype dtype, int rank,
                               const int64_t *shape);
/* Adds an output. Or, unless `replaced` is -1, it gives the input of that number, a variable, its
 * next value: in place, and only if the whole step succeeds. */
CW_API cw_status cw_step_output(cw_step *step, cw_value *value, int replaced);
/* Gives the truth of a bool of one element, as 0 or 1, if the host works it out. The step then
 * suits only the scalars that give the same. -1 if it is left to a kernel, or the step has assumed
 * three others already. */
CW_API int cw_step_assume(cw_step *step, cw_value *flag);
CW_API cw_status cw_step_finish(cw_step *step);
/* The input of a finished step from which an output differs only by writes, or -1. A run may be
 * given one cell for both, and then writes in place. */
CW_API int cw_step_base(const cw_step *step, int output);
/* Whether the host has the scalars that the step needs, and can do its arithmetic on them. */
CW_API bool cw_step_suits(cw_step *step, cw_cell *const *inputs);
/* Has the effect of the step's ops, on one cell for each input and each output; NULL for an empty
 * one. Like them, it is launched by the next flush or read, which reports a failure. The outputs
 * are lost then. An output of up to 64 bytes can be read before the rest of the step has run. */
CW_API cw_status cw_step_run(cw_step *step, cw_cell *const *inputs, cw_cell *const *outputs);

/* ---- Reductions, scans and sorts ---- */

/* Results keep the operand's dtype, except that ANY and ALL give bool, ARGMAX and ARGMIN give
 * int64 (the first such position, counted row-major over the reduced axes), and MEAN and VARIANCE
 * (biased) need floats. MAX and MIN propagate NaN. */
typedef enum {
  CW_REDUCE_SUM,
  CW_REDUCE_PRODUCT,
  CW_REDUCE_MAX,
  CW_REDUCE_MIN,
  CW_REDUCE_MEAN,
  CW_REDUCE_VARIANCE,
  CW_REDUCE_ANY,
  CW_REDUCE_ALL,
  CW_REDUCE_ARGMAX,
  CW_REDUCE_ARGMIN,
  CW_REDUCTION_COUNT
} cw_reduction;

/* Bit i of `axes` reduces axis i. */
CW_API cw_value *cw_reduce(cw_reduction reduction, cw_value *x, uint32_t axes, bool keep_axes);
/* The inclusive running SUM, PRODUCT, MAX or MIN along an axis. */
CW_API cw_value *cw_scan(cw_reduction reduction, cw_value *x, int axis);
/* The int64 positions that sort the last axis. It is stable, and NaN counts as the largest. */
CW_API cw_value *cw_argsort(cw_value *x, bool descending);
/* The elements in that order, but that in a long row the zeros and the NaNs go by their bits. */
CW_API cw_value *cw_sort(cw_value *x, bool descending);

/* ---- Indexing. An index outside its axis reads zero and writes nothing. ---- */

/* The result has the shape of `x` with `axis` replaced by the shape of the integer `indices`. */
CW_API cw_value *cw_gather(cw_value *x, cw_value *indices, int axis);

typedef enum {
  CW_SCATTER_REPLACE,
  CW_SCATTER_ADD,
  CW_SCATTER_MULTIPLY,
  CW_SCATTER_MAX,
  CW_SCATTER_MIN,
  CW_SCATTER_MODE_COUNT
} cw_scatter_mode;

/* `base` with row indices[i] combined with updates[i], in the order of i. `updates` broadcasts to
 * the shape of `indices` followed by the shape of a row of `base`. Over 255 updates to one row may
 * be combined in blocks, which rounds less, and always the same way. */
CW_API cw_value *cw_scatter(cw_scatter_mode mode, cw_value *base, cw_value *indices,
                            cw_value *updates);

/* ---- Matrix products, convolution and pooling ---- */

/* Multiplies the last two axes; the others broadcast. */
CW_API cw_value *cw_matmul(cw_value *a, cw_value *b, bool transpose_a, bool transpose_b);

/* How a window slides over the 1 to 3 spatial axes of a value shaped (batch, spatial..., channels).
 * Convolutions take `size` from their filter. */
typedef struct {
  int spatial;
  int64_t size[CW_MAX_SPATIAL];
  int64_t stride[CW_MAX_SPATIAL];
  int64_t dilation[CW_MAX_SPATIAL];
  int64_t before[CW_MAX_SPATIAL];
  int64_t after[CW_MAX_SPATIAL];
} cw_window;

/* The filter is (spatial..., input channels / groups, output channels), which gives the number of
 * groups. A depthwise filter (spatial..., channels, multiplier) is the same data reshaped to
 * (spatial..., 1, channels * multiplier). */
CW_API cw_value *cw_convolve(cw_value *x, cw_value *filter, const cw_window *window);
CW_API cw_value *cw_convolve_input_gradient(const int64_t *input_shape, cw_value *filter,
                                            cw_value *gradient, const cw_window *window);
CW_API cw_value *cw_convolve_filter_gradient(cw_value *x, const int64_t *filter_shape,
                                             cw_value *gradient, const cw_window *window);

/* The view (batch, positions..., window..., channels) of `x` padded with `fill` (NULL: zero). */
CW_API cw_value *cw_windows(cw_value *x, const cw_window *window, cw_value *fill);
/* Its transpose: sums each element of `windows` into its place in a value of `shape`. */
CW_API cw_value *cw_fold_windows(cw_value *windows, const int64_t *shape, const cw_window *window);
/* True at the first largest element of each of `windows`, whose padding must be the lowest value of
 * their dtype. Padding never wins. */
CW_API cw_value *cw_window_winners(cw_value *windows, const cw_window *window);
/* MAX, MEAN or SUM over each window; padding takes no part. The gradient of MAX goes to the first
 * largest element of a window; for the others `x` gives only its shape. */
CW_API cw_value *cw_pool(cw_reduction reduction, cw_value *x, const cw_window *window);
CW_API cw_value *cw_pool_gradient(cw_reduction reduction, cw_value *x, cw_value *gradient,
                                  const cw_window *window);

/* ---- Random numbers: Philox 4x32-10, equal to TensorFlow's stateless ops ---- */

typedef enum {
  CW_RANDOM_BITS,    /* an integer dtype of 32 or 64 bits */
  CW_RANDOM_UNIFORM, /* a float dtype, in [0, 1) */
  CW_RANDOM_NORMAL,
  CW_DISTRIBUTION_COUNT
} cw_distribution;

/* `key` is one uint64, and `counter` two, the low half first. */
CW_API cw_value *cw_random(cw_distribution distribution, cw_dtype dtype, int rank,
                           const int64_t *shape, cw_value *key, cw_value *counter);

/* ---- Foreign kernels: a program's own OpenCL C, run on cells ---- */

typedef struct cw_kernel cw_kernel;

/* The library owns these, and later releases only append fields. */
typedef struct {
  uint64_t largest_group; /* the work-items that the driver promises for this kernel */
  uint64_t local_bytes, private_bytes;
  uint64_t device_largest_group, device_local_bytes;
} cw_kernel_info;

/* Builds one kernel function of OpenCL C 1.2 source, or takes it from the cache. The source may
 * have 4 MiB. */
CW_API cw_kernel *cw_kernel_new(cw_device *device, const char *name, const char *source);
CW_API void cw_kernel_release(cw_kernel *kernel);
CW_API const cw_kernel_info *cw_kernel_describe(const cw_kernel *kernel);

/* A cell fills two parameters: a `global` pointer, and a `ulong` count of bytes to add to it. A
 * cell that is NULL or empty gives a null pointer and zero. */
typedef enum {
  CW_ARGUMENT_BYTES,   /* `bytes` bytes from `data`, by value */
  CW_ARGUMENT_READ,    /* `cell`, from its byte number `bytes` */
  CW_ARGUMENT_WRITTEN, /* the same; what the kernel does not write in the cell becomes undefined */
  CW_ARGUMENT_UPDATED, /* the same, read and written */
  CW_ARGUMENT_LOCAL    /* a `local` pointer to `bytes` bytes */
} cw_argument_kind;

typedef struct {
  cw_argument_kind kind;
  cw_dtype dtype; /* of a cell's elements */
  cw_cell *cell;
  const void *data;
  size_t bytes;
} cw_argument;

/* On each axis, the number of work-groups and of work-items in each. Unused axes have ones. */
typedef struct {
  size_t groups[3], items[3];
} cw_range;

/* Records a launch, which like any op has run by the time that a cell it writes is read. Values
 * that were read from the cells earlier do not change. The arguments may take 1,024 bytes, a cell
 * 16. The first launch with a shape of group runs at once, so this reports what the driver refuses;
 * so does each launch of a kernel that prints. On a GPU, a launch that may be long runs as slices
 * of its groups. In a prepared step, the cells that it writes must have been made in that step. */
CW_API cw_status cw_kernel_launch(cw_kernel *kernel, const cw_range *range, int count,
                                  const cw_argument *arguments);

#ifdef __cplusplus
}
#endif
#endif

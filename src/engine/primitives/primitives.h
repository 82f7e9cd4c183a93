/* The ops, as they are recorded: each checks its arguments, simplifies, and returns a node that
 * lives until the engine is unlocked. NULL is a failure, and a NULL operand gives NULL. The public
 * functions of the same names say what they compute. */
#ifndef CW_ENGINE_PRIMITIVES_PRIMITIVES_H
#define CW_ENGINE_PRIMITIVES_PRIMITIVES_H

#include "engine/node.h"

/* Fails with CW_ERROR_ARGUMENT, and returns NULL. */
#define refuse(...) (fail(CW_ERROR_ARGUMENT, __VA_ARGS__), (node *)NULL)

/* A shape as people write it, such as (2, 3). */
typedef struct {
  char is[CW_MAX_RANK * 24];
} shape_text;
shape_text describe_shape(int rank, const int64_t *shape);
shape_text describe(const node *value);
bool has_shape(const node *value, int rank, const int64_t *shape);

/* ---- scalars.c ---- */

/* `data` is one element as it lies in memory. */
node *scalar_from_bytes(cw_device *device, cw_dtype dtype, int rank, const int64_t *shape,
                        const void *data);
void scalar_to_bytes(const node *scalar, void *data);
/* One element in memory, of a dtype that is not complex, to and from a double. */
double element_to_real(cw_dtype dtype, const void *data);
void element_from_real(cw_dtype dtype, double real, void *data);
node *make_scalar(cw_device *device, cw_dtype dtype, double value);
node *make_scalar_like(const node *like, double value);
/* Of a bool. A stand-in has that of the latest run. */
bool scalar_truth(const node *scalar);
/* Whether it is a real scalar equal to `number`, and not negative zero. */
bool scalar_equals(const node *value, double number);

/* ---- folding.c ---- */

/* Computes an op of scalars on the host. False, with no error, for ops that are left to kernels. */
bool scalar_fold(const operation *op, node *const *operands, node **result);

/* ---- elementwise.c ---- */

node *make_elementwise(cw_op op, node *const *operands);
node *make_unary(cw_op op, node *x);
node *make_binary(cw_op op, node *a, node *b);
node *make_select(node *condition, node *if_true, node *if_false);
node *make_cast(node *x, cw_dtype dtype);
node *make_bitcast(node *x, cw_dtype dtype);
/* A packed value of its own, equal to `x`. */
node *make_copy(node *x);
node *make_iota(cw_device *device, cw_dtype dtype, int64_t count);

/* ---- views.c ---- */

/* Fails unless the layout stays inside `x`. */
cw_status check_layout(const node *x, const cw_layout *layout);
/* Widens `shape` so that another broadcasts to it; false if they do not fit together. */
bool broadcast_shapes(int *rank, int64_t *shape, int other_rank, const int64_t *other);
node *make_view(node *x, const cw_layout *wanted);
node *make_reshape(node *x, int rank, const int64_t *shape);
node *make_permute(node *x, const int64_t *order);
node *make_slice(node *x, const int64_t *start, const int64_t *size, const int64_t *step);
node *make_broadcast(node *x, int rank, const int64_t *shape);
node *make_filled(const node *like, double number, int rank, const int64_t *shape);
node *make_pad(node *x, const int64_t *before, const int64_t *after, node *fill);
/* The node under any reshapes. */
node *unshaped(node *x);

/* ---- indexing.c ---- */

node *make_update(node *base, const cw_layout *layout, node *source);
/* These two build a concatenation, whose parts must cover each element once. */
node *make_empty(cw_device *device, cw_dtype dtype, int rank, const int64_t *shape);
node *make_part(node *whole, const cw_layout *layout, node *source);
node *make_concatenate(int count, node *const *parts, int64_t axis);
node *make_gather(node *x, node *indices, int64_t axis);
node *make_scatter(cw_scatter_mode mode, node *base, node *indices, node *updates);
/* One whose operands are as scatter_plan takes them. */
node *make_grouped_scatter(cw_scatter_mode mode, node *base, node *rows, node *order,
                           node *updates);

/* ---- reductions.c ---- */

node *make_reduce(cw_reduction reduction, node *x, uint32_t axes, bool keep_axes);
node *make_scan(cw_reduction reduction, node *x, int64_t axis);
node *make_argsort(node *x, bool descending);
node *make_sort(node *x, bool descending);
/* Fails unless `x` has that axis. */
cw_status check_axis(const node *x, int64_t axis);

/* ---- flags.c ---- */

/* The number of parts in a concatenation of bools, if several are whole reductions of this kind,
 * ALL or ANY; otherwise 0. */
int stacked_reductions(cw_reduction reduction, node *stack);
/* That reduction of all its elements, with no axes. */
node *make_reduce_stacked(cw_reduction reduction, node *stack, int count);

/* ---- products.c ---- */

node *make_matmul(node *a, node *b, bool transpose_a, bool transpose_b);
bool is_batch_of_products(const node *x, int64_t count);
/* The sum of such a batch, as one deeper product. */
node *make_sum_of_products(node *products, int rank, const int64_t *shape);
node *make_convolve(node *x, node *filter, const cw_window *window);
node *make_input_gradient(const int64_t *input_shape, node *filter, node *gradient,
                          const cw_window *window);
node *make_filter_gradient(node *x, const int64_t *filter_shape, node *gradient,
                           const cw_window *window);

/* ---- windows.c ---- */

/* Checks the window against a value's shape, and gives its positions on each spatial axis. */
cw_status window_positions(const cw_window *window, int rank, const int64_t *shape,
                           int64_t *positions);
node *make_windows(node *x, const cw_window *window, node *fill);
node *make_fold_windows(node *windows, const int64_t *shape, const cw_window *window);
node *make_window_winners(node *windows, const cw_window *window);
node *make_pool(cw_reduction reduction, node *x, const cw_window *window);
node *make_pool_gradient(cw_reduction reduction, node *x, node *gradient, const cw_window *window);

/* ---- random.c ---- */

node *make_random(cw_distribution distribution, cw_dtype dtype, int rank, const int64_t *shape,
                  node *key, node *counter);

/* A family's shape struct, as attributes. Its padding must have been zeroed. */
#define ATTRIBUTES_FROM(shape)                                                                     \
  .attribute_count = sizeof(shape) / sizeof(int64_t), .attributes = (const int64_t *)&(shape)

#endif

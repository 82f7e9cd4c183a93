/* Records matrix products and convolutions, in the forms that the kernel families take. */
#include <string.h>

#include "engine/primitives/primitives.h"
#include "kernels/families.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

/* Kernels take operands as flat, so only the result needs its shape. */
static node *multiply(node *a, node *b, matmul_shape sizes, int rank, const int64_t *shape) {
  if (!a || !b) return NULL;
  if (sizes.depth == 0) return make_filled(a, 0, rank, shape);
  matmul_shape padded;
  memset(&padded, 0, sizeof padded);
  padded.batch = sizes.batch;
  padded.rows = sizes.rows;
  padded.columns = sizes.columns;
  padded.depth = sizes.depth;
  padded.transpose_a = sizes.transpose_a;
  padded.transpose_b = sizes.transpose_b;
  return node_make(a->device,
                   &(operation){.kind = TERM_MATMUL,
                                .dtype = a->op.dtype,
                                .rank = rank,
                                .shape = shape,
                                .input_count = 2,
                                ATTRIBUTES_FROM(padded)},
                   (node *[]){a, b});
}

/* Whether an expression's elements come through a view whose last axis strides. */
static bool reads_across(const node *x) {
  while (is_pointwise(x->op.kind) && x->op.input_count > 0) {
    if (x->op.kind == TERM_VIEW && x->op.rank > 0 && x->op.attributes[x->op.rank] > 1) return true;
    x = x->inputs[x->op.kind == TERM_ELEMENTWISE && x->op.code == CW_SELECT];
  }
  return false;
}

/* Undoes a view that swaps the last two axes, so that loads run along memory, unless it undoes
 * another itself. */
static node *along_memory(node *x, bool *transposed) {
  int rank = x ? x->op.rank : 0;
  if (!x || x->op.kind != TERM_VIEW) return x;
  const int64_t *strides = x->op.attributes + 1;
  if (strides[rank - 1] <= 1 || strides[rank - 2] != 1 || reads_across(x->inputs[0])) return x;
  int64_t order[CW_MAX_RANK];
  for (int axis = 0; axis < rank; axis++)
    order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
  *transposed = !*transposed;
  return make_permute(x, order);
}

static node *with_batch(node *x, int batch_rank, const int64_t *batch_shape) {
  if (!x) return NULL;
  cw_layout full = cw_layout_packed(batch_rank, batch_shape);
  full.shape[batch_rank] = x->op.shape[x->op.rank - 2];
  full.shape[batch_rank + 1] = x->op.shape[x->op.rank - 1];
  return make_broadcast(x, batch_rank + 2, full.shape);
}

static node *complex_matmul(node *a, node *b, bool transpose_a, bool transpose_b) {
  node *parts[2][2];
  for (int i = 0; i < 4; i++) {
    parts[i / 2][i % 2] =
        make_matmul(make_unary(i / 2 ? CW_IMAG : CW_REAL, a),
                    make_unary(i % 2 ? CW_IMAG : CW_REAL, b), transpose_a, transpose_b);
  }
  return make_binary(CW_COMPLEX, make_binary(CW_SUBTRACT, parts[0][0], parts[1][1]),
                     make_binary(CW_ADD, parts[0][1], parts[1][0]));
}

node *make_matmul(node *a, node *b, bool transpose_a, bool transpose_b) {
  if (!a || !b) return NULL;
  int rank = 0;
  int64_t shape[CW_MAX_RANK];
  if (a->op.rank < 2 || b->op.rank < 2 ||
      a->op.shape[a->op.rank - 1 - transpose_a] != b->op.shape[b->op.rank - 2 + transpose_b] ||
      !broadcast_shapes(&rank, shape, a->op.rank - 2, a->op.shape) ||
      !broadcast_shapes(&rank, shape, b->op.rank - 2, b->op.shape)) {
    return refuse(
        "cannot multiply matrices of shapes %s%s and %s%s; the first's columns must match "
        "the second's rows, and the leading axes must broadcast",
        describe(a).is, transpose_a ? " transposed" : "", describe(b).is,
        transpose_b ? " transposed" : "");
  }
  cw_dtype dtype = cw_promote(a->op.dtype, b->op.dtype);
  if (dtype_is_complex(dtype)) {
    return complex_matmul(make_cast(a, dtype), make_cast(b, dtype), transpose_a, transpose_b);
  }
  matmul_shape sizes = {.rows = a->op.shape[a->op.rank - 2 + transpose_a],
                        .columns = b->op.shape[b->op.rank - 1 - transpose_b],
                        .depth = a->op.shape[a->op.rank - 1 - transpose_a],
                        .transpose_a = transpose_a,
                        .transpose_b = transpose_b};
  shape[rank] = sizes.rows;
  shape[rank + 1] = sizes.columns;
  if (check_shape(rank + 2, shape) != CW_OK) return NULL;
  sizes.batch = product(rank, shape);
  bool shares_b = product(b->op.rank - 2, b->op.shape) == 1;
  a = along_memory(a, &sizes.transpose_a);
  b = along_memory(b, &sizes.transpose_b);
  if (shares_b && !sizes.transpose_a) {
    sizes.rows *= sizes.batch;
    sizes.batch = 1;
  } else {
    a = with_batch(a, rank, shape);
    b = with_batch(b, rank, shape);
  }
  cw_dtype working = dtype_is_float(dtype) ? dtype : cw_dtype_size(dtype) > 4 ? CW_INT64 : CW_INT32;
  return make_cast(multiply(make_cast(a, working), make_cast(b, working), sizes, rank + 2, shape),
                   dtype);
}

/* Joins the batch of a flat operand to its depth, which is its outer axis if `depth_first`. */
static node *deepened(node *x, const matmul_shape *sizes, int64_t lines, bool depth_first) {
  if (depth_first) return x;
  x = make_reshape(x, 3, (int64_t[]){sizes->batch, lines, sizes->depth});
  return make_permute(x, (int64_t[]){1, 0, 2});
}

bool is_batch_of_products(const node *x, int64_t count) {
  return x->op.kind == TERM_MATMUL && ((const matmul_shape *)x->op.attributes)->batch == count;
}

node *make_sum_of_products(node *products, int rank, const int64_t *shape) {
  matmul_shape sizes = *(const matmul_shape *)products->op.attributes;
  node *a = deepened(products->inputs[0], &sizes, sizes.rows, sizes.transpose_a);
  node *b = deepened(products->inputs[1], &sizes, sizes.columns, !sizes.transpose_b);
  sizes.depth *= sizes.batch;
  sizes.batch = 1;
  return multiply(a, b, sizes, rank, shape);
}

/* The three tensors of a convolution, whichever of them is being computed. */
typedef struct {
  int rank;
  const int64_t *input, *filter;
  int64_t output[CW_MAX_SPATIAL + 2];
  conv_shape sizes;
} convolution;

static cw_status measure(convolution *c, conv_pass pass, cw_window window) {
  int spatial = window.spatial;
  TRY(check_shape(c->rank, c->input));
  TRY(check_shape(c->rank, c->filter));
  for (int i = 0; i < spatial && i < CW_MAX_SPATIAL; i++) window.size[i] = c->filter[i];
  TRY(window_positions(&window, c->rank, c->input, c->output + 1));
  int64_t channels = c->input[spatial + 1];
  int64_t each = c->filter[spatial];
  int64_t groups = each > 0 ? larger(channels / each, 1) : 1;
  if (groups * each != channels || c->filter[spatial + 1] % groups != 0) {
    return fail(
        CW_ERROR_ARGUMENT,
        "a filter of shape %s does not fit an input of shape %s; its input channels must divide "
        "the input's into groups, and the groups must divide its output channels",
        describe_shape(c->rank, c->filter).is, describe_shape(c->rank, c->input).is);
  }
  conv_shape *sizes = memset(&c->sizes, 0, sizeof c->sizes);
  sizes->pass = pass;
  sizes->batch = c->output[0] = c->input[0];
  sizes->input_channels = channels;
  sizes->output_channels = c->output[spatial + 1] = c->filter[spatial + 1];
  sizes->groups = groups;
  for (int to = 0; to < 3; to++) {
    int from = to - (3 - spatial);
    sizes->input[to] = from < 0 ? 1 : c->input[1 + from];
    sizes->output[to] = from < 0 ? 1 : c->output[1 + from];
    sizes->filter[to] = from < 0 ? 1 : window.size[from];
    sizes->stride[to] = from < 0 ? 1 : window.stride[from];
    sizes->dilation[to] = from < 0 || window.size[from] == 1 ? 1 : window.dilation[from];
    sizes->before[to] = from < 0 ? 0 : window.before[from];
  }
  return CW_OK;
}

static bool is_matmul(const conv_shape *sizes) {
  for (int i = 0; i < 3; i++) {
    if (sizes->filter[i] != 1 || sizes->stride[i] != 1 || sizes->output[i] != sizes->input[i])
      return false;
  }
  return sizes->groups == 1;
}

static matmul_shape as_matmul(const conv_shape *sizes) {
  int64_t pixels = sizes->batch * product(3, sizes->input);
  int64_t in = sizes->input_channels;
  int64_t out = sizes->output_channels;
  if (sizes->pass == CONV_FORWARD) return (matmul_shape){1, pixels, out, in, false, false};
  if (sizes->pass == CONV_INPUT_GRADIENT) return (matmul_shape){1, pixels, in, out, false, true};
  return (matmul_shape){1, in, out, pixels, true, false};
}

static node *convolve(convolution *c, conv_pass pass, node *a, node *b, const cw_window *window) {
  cw_dtype dtype = cw_promote(a->op.dtype, b->op.dtype);
  if (a->op.rank != c->rank || b->op.rank != c->rank || !dtype_is_float(dtype)) {
    return refuse("a convolution over %d spatial axes takes floats of rank %d, not %s %s and %s %s",
                  window->spatial, c->rank, cw_dtype_name(a->op.dtype), describe(a).is,
                  cw_dtype_name(b->op.dtype), describe(b).is);
  }
  if (measure(c, pass, *window) != CW_OK) return NULL;
  const node *gradient = pass == CONV_INPUT_GRADIENT ? a : b;
  if (pass != CONV_FORWARD && !has_shape(gradient, c->rank, c->output)) {
    return refuse("the gradient has shape %s, but the convolution's output has %s; they must match",
                  describe(gradient).is, describe_shape(c->rank, c->output).is);
  }
  const int64_t *shape = pass == CONV_FORWARD          ? c->output
                         : pass == CONV_INPUT_GRADIENT ? c->input
                                                       : c->filter;
  a = make_cast(a, dtype);
  b = make_cast(b, dtype);
  if (!a || !b) return NULL;
  if (a->op.count == 0 || b->op.count == 0) return make_filled(a, 0, c->rank, shape);
  if (is_matmul(&c->sizes)) return multiply(a, b, as_matmul(&c->sizes), c->rank, shape);
  return node_make(a->device,
                   &(operation){.kind = TERM_CONV,
                                .dtype = dtype,
                                .rank = c->rank,
                                .shape = shape,
                                .input_count = 2,
                                ATTRIBUTES_FROM(c->sizes)},
                   (node *[]){a, b});
}

/* Zero padding of the spatial axes is the convolution's own. */
static node *absorb_padding(node *x, cw_window *window) {
  int last = window->spatial + 1;
  if (x->op.kind != TERM_PAD || x->op.rank != last + 1 || !scalar_equals(x->inputs[1], 0)) return x;
  node *inner = x->inputs[0];
  if (inner->op.shape[0] != x->op.shape[0] || inner->op.shape[last] != x->op.shape[last]) return x;
  for (int i = 0; i < window->spatial; i++) {
    window->before[i] += x->op.attributes[1 + i];
    window->after[i] += x->op.shape[1 + i] - inner->op.shape[1 + i] - x->op.attributes[1 + i];
  }
  return inner;
}

node *make_convolve(node *x, node *filter, const cw_window *window) {
  cw_window widened = *window;
  x = absorb_padding(x, &widened);
  convolution c = {.rank = window->spatial + 2, .input = x->op.shape, .filter = filter->op.shape};
  return convolve(&c, CONV_FORWARD, x, filter, &widened);
}

node *make_input_gradient(const int64_t *input_shape, node *filter, node *gradient,
                          const cw_window *window) {
  convolution c = {.rank = window->spatial + 2, .input = input_shape, .filter = filter->op.shape};
  return convolve(&c, CONV_INPUT_GRADIENT, gradient, filter, window);
}

node *make_filter_gradient(node *x, const int64_t *filter_shape, node *gradient,
                           const cw_window *window) {
  cw_window widened = *window;
  x = absorb_padding(x, &widened);
  convolution c = {.rank = window->spatial + 2, .input = x->op.shape, .filter = filter_shape};
  return convolve(&c, CONV_FILTER_GRADIENT, x, gradient, &widened);
}

/* Compositions of the ops in clearwing.h, which follow its rules on errors and ownership. They may
 * be part of a prepared step, and those that need no kernel of their own fuse with their
 * neighbours. */
#ifndef CLEARWING_OPS_H
#define CLEARWING_OPS_H

#include "clearwing.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For a program's own compositions: makes this the calling thread's latest failure. Gives NULL. */
CW_API cw_value *cw_fail(cw_status status, const char *message);

/* ---- Einstein summation ---- */

typedef enum {
  CW_EINSUM_STRETCHES = 1,      /* an axis of one element broadcasts, as under an ellipsis */
  CW_EINSUM_FILLS_DIAGONALS = 2 /* the result may repeat a label, and is zero elsewhere */
} cw_einsum_option;

/* The sum of products that an equation such as "...ij,jk->...ik" describes, for up to 64 operands
 * of one dtype. With no arrow, the result has the ellipsis and then the labels that occur once, in
 * the order of their characters. The cheapest pair is multiplied first. */
CW_API cw_value *cw_einsum(const char *equation, int count, cw_value *const *operands,
                           unsigned options);
/* Whether the equation is valid for one operand with this layout, and sums nothing. If so, it
 * changes the layout to the result's. */
CW_API bool cw_einsum_view(const char *equation, cw_layout *layout);

/* ---- Fourier transforms, along one axis of any length, of fewer than 2^31 elements ---- */

/* These launch kernels of their own. Once one has begun, it ignores cw_limit_waits. */

/* Takes complex numbers. An inverse divides by the length. */
CW_API cw_value *cw_fft(cw_value *x, int axis, bool is_inverse);
/* The length / 2 + 1 frequencies of float32 or float64 numbers that are not conjugates of others.
 */
CW_API cw_value *cw_fft_of_real(cw_value *x, int axis);
/* Its inverse. It ignores the imaginary parts that a real signal's transform cannot have. */
CW_API cw_value *cw_fft_to_real(cw_value *x, int axis, int64_t length);
/* exp(-2 pi i k / period), for `count` of k = first, first + step ... Quarter turns are exact. */
CW_API cw_value *cw_unit_roots(cw_device *device, cw_dtype dtype, int64_t count, int64_t period,
                               int64_t first, int64_t step);

/* The middle axis of a value shaped (outer, length, inner). */
typedef struct {
  int64_t outer, length, inner;
  cw_dtype dtype;
  bool is_inverse;
} cw_fft_shape;

typedef enum { CW_FFT_STOCKHAM, CW_FFT_BLUESTEIN, CW_FFT_VKFFT } cw_fft_method;

/* What Bluestein's method keeps for a length, or VkFFT for a shape. Stockham's needs no plan. */
typedef struct {
  cw_fft_method method;
  cw_fft_shape shape;
  int64_t bytes;
  bool is_refused; /* VkFFT cannot do it or got it wrong, so another method has the shape */
} cw_fft_plan;

/* Each device keeps the plans that it used last. A limit of -1 is none. */
typedef struct {
  int64_t most_plans, most_bytes, plans, bytes, hits, misses;
} cw_fft_cache;

/* Gives the figures, and up to `capacity` of the plans, the latest first. */
CW_API cw_status cw_fft_cache_read(cw_device *device, cw_fft_cache *figures, cw_fft_plan *plans,
                                   int64_t capacity);
CW_API cw_status cw_fft_cache_limit(cw_device *device, int64_t most_plans, int64_t most_bytes);
/* Drops every plan, and resets the hits and misses. */
CW_API cw_status cw_fft_cache_clear(cw_device *device);

/* ---- Linear algebra ---- */

/* Each routine's operands, and its results. Those in brackets need CW_VECTORS. */
typedef enum {
  /* a: L and U in one matrix, by partial pivoting; the int32 row that each row was exchanged with;
   * [the int32 row of `a` that each row of L U is] */
  CW_LU,
  CW_DETERMINANT,      /* a: the determinant, its sign, the logarithm of its magnitude */
  CW_CHOLESKY,         /* a: the triangular factor, with NaN from the first pivot that fails */
  CW_REFLECTORS,       /* a: R over Householder's reflectors, and their taus, as LAPACK has them */
  CW_QR,               /* a: R, [Q] */
  CW_HERMITIAN_EIGEN,  /* a: the ascending eigenvalues, [their vectors as columns] */
  CW_EIGEN,            /* a: the complex eigenvalues, in no order, [unit vectors as columns] */
  CW_SVD,              /* a: the descending singular values, [U, V] */
  CW_SOLVE_LU,         /* CW_LU's first result, b, its second: the x with a x = b */
  CW_SOLVE_TRIANGULAR, /* a, b: x */
  CW_SOLVE_BAND, /* a, b: x. Column i of `a` is row i of a lower band, ending with the diagonal. */
  CW_MODIFIED_ROTATION, /* BLAS's rotmg, of (d1, d2, x1, y1): those, and the five parameters */
  CW_ROUTINE_COUNT
} cw_routine;

typedef enum {
  CW_VECTORS = 1,
  CW_COMPLETE = 2,      /* Q, U and V are square */
  CW_UPPER = 4,         /* where one triangle of `a` is read, it is the upper */
  CW_UNIT_DIAGONAL = 8, /* CW_SOLVE_TRIANGULAR takes ones for the diagonal */
  CW_TRANSPOSED = 16,   /* it and CW_SOLVE_LU take the transpose of `a` */
  CW_CONJUGATED = 32    /* the same, for its conjugate */
} cw_linear_option;

/* Called when a wait times out. It may answer a signal and renew cw_limit_waits, and says whether
 * to go on. */
typedef bool (*cw_resumer)(void);

/* Runs a routine on the last axes of float32, float64, complex64 or complex128 operands, whose
 * other axes broadcast. It sets all three `results`, with NULL past the routine's last. A matrix
 * that it cannot take, such as a singular one, spoils only its own results, with NaN or infinity.
 *
 * CW_SVD past 64 singular values and CW_EIGEN past 7 rows wait for the device, so cannot be in a
 * prepared step; such an SVD fails if it does not converge. A call that timed out would have to
 * start again. So it first asks `resumes`, unless that is NULL. */
CW_API cw_status cw_linear_algebra(cw_routine routine, cw_value *const *operands, unsigned options,
                                   cw_value **results, cw_resumer resumes);

/* ---- Activations and losses ----
 *
 * Here and below, 16-bit floats are computed in float32 and rounded once, except by cw_descend and
 * cw_cross, which round each op. A function that gives further values through a pointer sets them
 * only if it succeeds. */

typedef enum {
  CW_ACTIVATION_RELU,
  CW_ACTIVATION_RELU6,
  CW_ACTIVATION_LEAKY_RELU, /* only this has a `slope`, below zero */
  CW_ACTIVATION_SOFTPLUS,
  CW_ACTIVATION_SOFTSIGN,
  CW_ACTIVATION_ELU, /* for this and the next three, the gradient takes the result for `x` */
  CW_ACTIVATION_SELU,
  CW_ACTIVATION_SIGMOID,
  CW_ACTIVATION_TANH,
  CW_ACTIVATION_SILU, /* from here on, `x` times a gate between 0 and 1 */
  CW_ACTIVATION_GELU,
  CW_ACTIVATION_GELU_TANH,
  CW_ACTIVATION_HARD_SWISH,
  CW_ACTIVATION_MISH,
  CW_ACTIVATION_COUNT
} cw_activation;

CW_API cw_value *cw_activate(cw_activation activation, cw_value *x, double slope);
CW_API cw_value *cw_activation_gradient(cw_activation activation, cw_value *x, cw_value *gradient,
                                        double slope);

typedef enum {
  CW_SOFTMAX_LOGARITHM = 1,
  CW_SOFTMAX_FINITE_SHIFT = 2 /* an infinite logit does not make the others' results NaN */
} cw_softmax_option;

/* Bit i of `axes` normalises over axis i. */
CW_API cw_value *cw_softmax(cw_value *logits, uint32_t axes, unsigned options);
/* The loss over the last axis, and its gradient for the logits. Sparse labels are classes' numbers,
 * and one that is no class gives zeros. The others are probabilities, and broadcast. */
CW_API cw_value *cw_cross_entropy(cw_value *logits, cw_value *labels, bool is_sparse,
                                  cw_value **gradient);

/* ---- Attention ---- */

/* Any leading axes are the batch, of which the last is the heads. The key and the value may have a
 * divisor of the query's heads, and neighbouring queries then share theirs. */
typedef struct {
  cw_value *query;  /* (..., queries, depth) */
  cw_value *key;    /* (..., keys, depth) */
  cw_value *value;  /* (..., keys, value depth) */
  cw_value *bias;   /* NULL, or added to the scaled scores, (..., queries, keys); it broadcasts */
  cw_value *mask;   /* NULL, or bool in the same shape. A query that sees no key gives zeros. */
  cw_value *factor; /* NULL, or what the weights are multiplied by, as in dropout */
  double scale;
  bool is_causal; /* query i sees no key after key i */
} cw_attention;

/* softmax(scale * query * key' + bias) * value. Its scores are [never
 * stored](kernels.md#attention).
 */
CW_API cw_value *cw_attend(const cw_attention *attention);
/* The same, and the gradients of its query, key and value. */
CW_API cw_value *cw_attend_with_gradients(const cw_attention *attention, cw_value *gradient,
                                          cw_value *gradients[3]);

/* ---- Normalisation ---- */

/* The values have the rank of `x`, and broadcast against it. All but `inverse` may be NULL. */
typedef struct {
  cw_value *mean, *inverse; /* the second is one over the deviation */
  cw_value *scale, *offset;
} cw_norm;

/* (x - mean) * inverse * scale + offset: layer, group and RMS norms, among others. */
CW_API cw_value *cw_normalize(cw_value *x, const cw_norm *norm);
/* The gradient for `x`, and in `others` those for the scale and the offset, in the scale's shape.
 * It needs a scale. In training, the mean and the deviation are those of `x`, and so take part. */
CW_API cw_value *cw_normalize_gradient(cw_value *x, const cw_norm *norm, cw_value *gradient,
                                       bool is_training, cw_value *others[2]);

/* The vectors have an element for each channel, and `axis` is that of the channels. */
typedef struct {
  int axis;
  cw_value *mean, *variance, *scale;
  double epsilon;
} cw_channel_norm;

CW_API cw_value *cw_batch_norm(cw_value *x, const cw_channel_norm *norm, cw_value *offset);
/* As cw_normalize_gradient, with vectors in `others`. */
CW_API cw_value *cw_batch_norm_gradient(cw_value *x, const cw_channel_norm *norm,
                                        cw_value *gradient, bool is_training, cw_value *others[2]);

/* x / (bias + alpha * sum) ^ beta, with the sum of the squares within `radius` on the last axis. */
typedef struct {
  int64_t radius;
  double bias, alpha, beta;
} cw_local_norm;

CW_API cw_value *cw_local_response(cw_value *x, const cw_local_norm *norm);
CW_API cw_value *cw_local_response_gradient(cw_value *x, const cw_local_norm *norm,
                                            cw_value *result, cw_value *gradient);

/* ---- Optimisers ---- */

/* Each lists its state after the weights, and then its scalars. Those in brackets are optional. */
typedef enum {
  CW_OPTIMIZER_DESCENT,          /* none; rate */
  CW_OPTIMIZER_PROXIMAL_DESCENT, /* none; rate, L1, L2 */
  CW_OPTIMIZER_MOMENTUM,         /* velocity; rate, momentum */
  CW_OPTIMIZER_SCALED_MOMENTUM,  /* the same, but the velocity includes the rate */
  CW_OPTIMIZER_ADAM,    /* two moments, [largest second]; betas' powers, rate, betas, epsilon */
  CW_OPTIMIZER_ADAMAX,  /* moment, norm; the first beta's power, rate, betas, epsilon */
  CW_OPTIMIZER_RMSPROP, /* [mean], mean square, velocity; rate, decay, momentum, epsilon */
  CW_OPTIMIZER_ADAGRAD, /* sum of squares; rate, [epsilon] */
  CW_OPTIMIZER_PROXIMAL_ADAGRAD, /* sum of squares; rate, L1, L2 */
  CW_OPTIMIZER_ADADELTA, /* mean squares of gradients and of changes; rate, decay, epsilon */
  CW_OPTIMIZER_FTRL, /* sum of squares, linear term; rate, L1, L2, [shrinkage], the rate's power */
  CW_OPTIMIZER_COUNT
} cw_optimizer;

typedef struct {
  cw_optimizer optimizer;
  bool is_nesterov;   /* for the momenta and Adam */
  bool keeps_sums;    /* Adagrad leaves its state alone */
  bool scales_linear; /* FTRL's linear term includes the rate */
  int state_count, scalar_count;
  cw_value *state[4], *scalars[6], *gradient; /* the weights are the first of the state */
} cw_descent;

/* Replaces each value of the state by its next, and returns the first of them. */
CW_API cw_value *cw_descend(cw_descent *step);

/* ---- Rearranging ---- */

/* What lies beyond the ends of an axis that holds a b c. */
typedef enum {
  CW_BORDER_EDGE,      /* a a | a b c | c c */
  CW_BORDER_WRAP,      /* b c | a b c | a b */
  CW_BORDER_SYMMETRIC, /* b a | a b c | c b */
  CW_BORDER_REFLECT,   /* c b | a b c | b a */
  CW_BORDER_CONSTANT   /* a given value: for cw_transform_images, as cw_pad does it otherwise */
} cw_border;

/* `x` with more of one axis at its ends. A negative width takes some away, so widths of n and -n
 * with CW_BORDER_WRAP roll the axis. */
CW_API cw_value *cw_extend(cw_value *x, int axis, int64_t before, int64_t after, cw_border border);
/* Its gradient, where each end has at most one mirror image. */
CW_API cw_value *cw_mirror_gradient(cw_value *gradient, int axis, int64_t before, int64_t after,
                                    cw_border border);
/* `multiples` has a number of repeats for each axis. */
CW_API cw_value *cw_tile(cw_value *x, const int64_t *multiples);
/* Moves square blocks of an image's pixels into its channels, and back. */
CW_API cw_value *cw_space_to_depth(cw_value *images, int64_t block);
CW_API cw_value *cw_depth_to_space(cw_value *images, int64_t block);

/* ---- Diagonals of the last two axes. The main one is 0, and those above it are positive. ---- */

/* Packed, a band has a row for each diagonal, the highest first, and no such axis for just one. A
 * short diagonal lies at the start of its row, unless those on its side lie at the end. */
typedef struct {
  int64_t lowest, highest;
  bool are_upper_at_end, are_lower_at_end;
} cw_band;

/* `x` with zeros outside these diagonals, which it need not have. */
CW_API cw_value *cw_band_part(cw_value *x, int64_t lowest, int64_t highest);
CW_API cw_value *cw_diagonals(cw_value *x, const cw_band *band, cw_value *padding);
CW_API cw_value *cw_with_diagonals(cw_value *x, const cw_band *band, cw_value *diagonals);

/* ---- More indexing. An index outside its axis reads zero and writes nothing. ---- */

/* cw_gather, where the first `batch_axes` axes of `x` and of `indices` pair off. */
CW_API cw_value *cw_gather_batched(cw_value *x, cw_value *indices, int axis, int batch_axes);
/* The last axis of `points` holds coordinates on the first axes of the other operand. */
CW_API cw_value *cw_gather_at(cw_value *x, cw_value *points);
CW_API cw_value *cw_scatter_at(cw_scatter_mode mode, cw_value *base, cw_value *points,
                               cw_value *updates);

typedef enum {
  CW_SEGMENT_SUM,
  CW_SEGMENT_PRODUCT,
  CW_SEGMENT_MAX,
  CW_SEGMENT_MIN,
  CW_SEGMENT_MEAN,
  CW_SEGMENT_ROOT_MEAN, /* the sum over the square root of the count */
  CW_SEGMENT_MODE_COUNT
} cw_segment_mode;

/* Combines the rows that have the same id into `count` rows. The extremes of no rows are zero, or
 * else the ends of the dtype's finite range. */
CW_API cw_value *cw_combine_segments(cw_segment_mode mode, cw_value *rows, cw_value *ids,
                                     int64_t count, bool are_empty_zero);
/* The gradient of a sum or a mean. */
CW_API cw_value *cw_segments_gradient(cw_segment_mode mode, cw_value *gradient, cw_value *ids);

/* A block whose place is data: `starts` has an integer for each axis. One that would put the block
 * outside `x` is moved in. */
CW_API cw_value *cw_block(cw_value *x, cw_value *starts, const int64_t *sizes);
CW_API cw_value *cw_with_block(cw_value *x, cw_value *starts, cw_value *block);

/* ---- Along an axis ---- */

typedef enum {
  CW_RUNNING_EXCLUSIVE = 1, /* each element leaves itself out */
  CW_RUNNING_BACKWARD = 2,
  CW_RUNNING_LOGARITHMS = 4 /* the terms of a sum and its results are logarithms */
} cw_running_option;

/* A running SUM or PRODUCT. */
CW_API cw_value *cw_running(cw_reduction reduction, cw_value *x, int axis, unsigned options);
/* The `k` largest elements of the last axis, the largest first, and their int64 positions. */
CW_API cw_value *cw_top_k(cw_value *x, int64_t k, cw_value **places);
/* For each of `values` (rows, count), how many of its row of `sorted` (rows, length) are less, or
 * with `counts_equal` no greater, as int64. NaN is the largest. It launches a kernel of its own. */
CW_API cw_value *cw_search_sorted(cw_value *sorted, cw_value *values, bool counts_equal);
/* How often each number below `bins` occurs among all the ids, as int64, for which it launches a
 * kernel of its own. Unless `weights` is NULL, the sums of those instead. */
CW_API cw_value *cw_bin_totals(cw_value *ids, int64_t bins, cw_value *weights);
/* The cross products of vectors of three elements on the last axis. The others broadcast. */
CW_API cw_value *cw_cross(cw_value *a, cw_value *b);

/* ---- Images, shaped (batch, rows, columns, channels). A size is rows and then columns. ---- */

typedef enum {
  CW_COLOR_TO_HSV,
  CW_COLOR_FROM_HSV,
  CW_COLOR_HUE, /* by an amount in turns; the next two take a factor */
  CW_COLOR_SATURATION,
  CW_COLOR_CONTRAST,
  CW_COLOR_CHANGE_COUNT
} cw_color_change;

/* The channels are red, green and blue, and the batch has any axes. Conversions take no amount. */
CW_API cw_value *cw_change_colors(cw_color_change change, cw_value *images, cw_value *amount);

typedef enum {
  CW_FILTER_NEAREST,
  CW_FILTER_BILINEAR,
  CW_FILTER_BICUBIC,
  CW_FILTER_AREA,
  CW_FILTER_LANCZOS1, /* from here on, they take a scale and a translation, and may antialias */
  CW_FILTER_LANCZOS3,
  CW_FILTER_LANCZOS5,
  CW_FILTER_GAUSSIAN,
  CW_FILTER_BOX,
  CW_FILTER_TRIANGLE,
  CW_FILTER_KEYS,
  CW_FILTER_MITCHELL,
  CW_FILTER_COUNT
} cw_filter;

typedef struct {
  cw_filter filter;
  bool aligns_corners, centers_pixels; /* at most one; with neither, the first pixels align */
  bool antialiases;
  float scale[2], translation[2];
  /* Unless they are zero: for the first four filters, how many of the original's pixels apart the
   * result's are; and Keys's parameter for CW_FILTER_BICUBIC, which then repeats the edges. */
  float step[2], sharpness;
  bool
      reaches_outside; /* a pixel that a scale puts beyond the original is filtered, and not zero */
} cw_resizing;

/* These give float32, except with CW_FILTER_NEAREST. The gradient takes the original's size. */
CW_API cw_value *cw_resize(cw_value *images, const int64_t size[2], const cw_resizing *how);
CW_API cw_value *cw_resize_gradient(cw_value *gradient, const int64_t size[2],
                                    const cw_resizing *how);
/* `matrices` has eight float32 for each image, or for all: a projective transform from the result's
 * columns and rows to the image's, without its last 1. Any border but CW_BORDER_REFLECT will do. */
CW_API cw_value *cw_transform_images(cw_value *images, cw_value *matrices, const int64_t size[2],
                                     bool is_nearest, cw_border border, cw_value *fill);

/* Each box has four float32 fractions of its image (top, left, bottom, right), and its number. */
typedef struct {
  cw_value *corners, *images;
  bool is_nearest; /* or else bilinear, as the gradient for the corners needs */
} cw_boxes;

/* Each box, resized, in float32; and the gradients for the images and for the corners. */
CW_API cw_value *cw_crop(cw_value *images, const cw_boxes *boxes, const int64_t size[2],
                         double outside);
CW_API cw_value *cw_crop_images_gradient(const int64_t shape[4], const cw_boxes *boxes,
                                         cw_value *gradient);
CW_API cw_value *cw_crop_corners_gradient(cw_value *images, const cw_boxes *boxes,
                                          cw_value *gradient);

typedef struct {
  int64_t most;       /* boxes to keep */
  double overlap;     /* a box goes if its intersection over union with a kept one is above this */
  double least_score; /* or if its score is not above this */
  double
      softness; /* unless it is 0, an overlap x scales a score by exp(-x^2 / 2 softness) instead */
} cw_suppression;

/* Non-max suppression of boxes (sets, count, 4), given by opposite corners, for each list of scores
 * (sets, lists, count). The result is (sets, lists, at most `most`): the int32 numbers of the boxes
 * kept, the best first and the earliest among equals, and then -1. `kept` gets their scores, and
 * then 0. */
CW_API cw_value *cw_suppress(cw_value *boxes, cw_value *scores, const cw_suppression *how,
                             cw_value **kept);

/* Greyscale dilation by a filter (rows, columns, channels) of the window's size. NaN never wins. */
CW_API cw_value *cw_dilate(cw_value *images, cw_value *filter, const cw_window *window);
CW_API cw_value *cw_dilation_gradient(cw_value *images, cw_value *filter, const cw_window *window,
                                      cw_value *gradient, bool is_for_filter);
/* The element of `others`, which has their shape, where each window of the images is largest. */
CW_API cw_value *cw_at_window_maxima(cw_value *images, const cw_window *window, cw_value *others);

/* ---- Samplers. They take a stream's words as TensorFlow's CPU kernels do. ---- */

/* As for cw_random. */
typedef struct {
  cw_value *key, *counter;
} cw_stream;

/* The words that are set aside for a number that may take several tries. */
#define CW_WORDS_RESERVED 1024

/* The uint32 words at these places, which count from the start of the stream. */
CW_API cw_value *cw_random_words(const cw_stream *stream, cw_value *places);
/* From `lowest` up to, but without, `end`, which are integers of 32 or 64 bits. */
CW_API cw_value *cw_random_integers(const cw_stream *stream, int rank, const int64_t *shape,
                                    cw_value *lowest, cw_value *end);
/* A vector of normal numbers that are within two deviations. */
CW_API cw_value *cw_random_truncated_normal(const cw_stream *stream, cw_dtype dtype, int64_t count);
/* The result has an axis of `count` samples before those of `alpha`. */
CW_API cw_value *cw_random_gamma(const cw_stream *stream, cw_value *alpha, int64_t count);
/* `count` int64 classes for each row of a matrix. A logit that is not finite is never chosen. */
CW_API cw_value *cw_random_classes(const cw_stream *stream, cw_value *logits, int64_t count);
/* The int64 numbers below `count`, shuffled. It takes a word for each. */
CW_API cw_value *cw_random_permutation(const cw_stream *stream, int64_t count);

/* ---- Floats ---- */

/* The float that is next to `x` in the direction of `target`. They have one dtype. */
CW_API cw_value *cw_next_after(cw_value *x, cw_value *target);

#ifdef __cplusplus
}
#endif
#endif

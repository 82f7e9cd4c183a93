/* Fourier transforms along one axis: the choice of algorithm, Bluestein's, and real numbers. */
#include "engine/flush.h"
#include "engine/observer.h"
#include "ops/composing.h"
#include "ops/fourier/fourier.h"
#include "ops/own_kernels.h"
#include "support/wait_limit.h"

/* From this many elements, a transform is worth compiling kernels for. */
enum { LARGE = 1 << 17 };
/* The largest prime factor that is summed directly, in small and large transforms; and the largest
 * that VkFFT has a butterfly for. */
enum { SMALL_PRIME = 251, LARGE_PRIME = 61, VKFFT_PRIME = 13 };
#define MOST_ELEMENTS (INT64_C(1) << 31)

/* ---- Between values and lines ---- */

/* A run of a value's elements, such as one item of a batch, is read where it lies. But not
 * in a recording, which knows only the values that the program still holds. */
static cw_value *around(cw_value *x, size_t alignment, size_t *offset) {
  engine_lock();
  const operation *op = &x->op;
  bool is_run = !engine_observer && op->kind == TERM_VIEW &&
                is_packed(op->rank, op->shape, op->attributes + 1);
  size_t bytes = is_run ? (size_t)op->attributes[0] * cw_dtype_size(op->dtype) : 0;
  cw_value *whole = is_run && bytes % alignment == 0 ? x->inputs[0] : x;
  *offset = whole == x ? 0 : bytes;
  node_retain(whole)->holds++;
  engine_unlock();
  return hand_over(whole);
}

lines lines_of(cw_value *x, cw_fft_shape shape) {
  lines self = {.device = on(x), .shape = shape};
  if (x) self.cell = cell_holding(around(x, cw_dtype_size(shape.dtype), &self.offset));
  return self;
}

static cw_value *contents(cw_cell *cell, size_t offset, cw_dtype dtype, integers shape) {
  cw_layout layout = cw_layout_packed(shape.count, shape.at);
  layout.offset = (int64_t)(offset / cw_dtype_size(dtype));
  return cell ? cw_cell_read(cell, dtype, &layout) : NULL;
}

cw_value *lines_value(lines *x, cw_dtype dtype, integers shape) {
  cw_value *value = contents(x->cell, x->offset, dtype, shape);
  lines_replace(x, NULL, false);
  return value;
}

/* Launches the work that makes `x`, or what `x` is a view of. */
static cw_status compute(cw_value *x) {
  if (!x) return cw_last_status();
  engine_lock();
  node *base = under_views(x);
  cw_status status = base->pending ? flush(base->device, base) : CW_OK;
  engine_unlock();
  return status == CW_OK ? driver_catch_up(on(x)) : status;
}

/* ---- Complex lines ---- */

static void transform(lines *x);

static cw_value *along_axis(cw_value *x, int axis, bool is_inverse) {
  if (!x || cw_value_count(x) == 0 || cw_value_shape(x)[axis] == 1) return x;
  integers shape = shape_of(x);
  lines self =
      lines_of(x, (cw_fft_shape){volume(shape, 0, axis), shape.at[axis],
                                 volume(shape, axis + 1, shape.count), dtype_of(x), is_inverse});
  transform(&self);
  return lines_value(&self, dtype_of(x), shape);
}

/* Bluestein's transform of any length is a convolution with a chirp, padded to a power of two. */
static int64_t padded_length(int64_t length) {
  return INT64_C(1) << (64 - __builtin_clzll((uint64_t)(2 * length - 2)));
}

static cw_value *chirp_of(const fourier_plan *kept) {
  const cw_fft_shape *shape = &kept->described.shape;
  cw_value *chirp = contents(kept->roots, 0, shape->dtype, SHAPE(shape->length, 1));
  return shape->is_inverse ? conjugated(chirp) : chirp;
}

static cw_status make_chirp(cw_device *device, fourier_plan *kept) {
  cw_dtype dtype = kept->described.shape.dtype;
  int64_t length = kept->described.shape.length, whole = padded_length(length);
  kept->roots = unit_roots(device, dtype, length, 2 * length, 0, 1, true);
  cw_value *back = conjugated(chirp_of(kept)),
           *mirror = reversed(sliced(back, 0, 1, length - 1), 0);
  cw_value *wrapped =
      add(padded(back, 0, 0, whole - length, NULL), padded(mirror, 0, whole - length + 1, 0, NULL));
  lines filter = lines_of(wrapped, (cw_fft_shape){1, whole, 1, dtype, false});
  transform(&filter);
  kept->filter = filter.cell;
  kept->described.bytes = (length + whole) * (int64_t)cw_dtype_size(dtype);
  return compute(contents(kept->filter, 0, dtype, SHAPE(whole)));
}

static void bluestein_transform(lines *x) {
  const cw_fft_shape shape = x->shape, line = {1, shape.length, 1, shape.dtype, shape.is_inverse};
  fourier_plan *kept = fourier_plan_get(x->device, CW_FFT_BLUESTEIN, line, make_chirp);
  if (!kept) return lines_replace(x, NULL, false);
  int64_t whole = padded_length(shape.length);
  size_t scope = cw_scope_open();
  cw_value *chirp = chirp_of(kept),
           *filter = contents(kept->filter, 0, shape.dtype, SHAPE(whole, 1));
  cw_value *y =
      multiply(lines_value(x, shape.dtype, SHAPE(shape.outer, shape.length, shape.inner)), chirp);
  y = along_axis(padded(y, 1, 0, whole - shape.length, NULL), 1, false);
  y = along_axis(multiply(y, filter), 1, true);
  y = multiply(sliced(y, 1, 0, shape.length), chirp);
  *x = lines_of(shape.is_inverse ? times(y, 1 / (double)shape.length) : y, shape);
  cw_scope_close(scope);
  fourier_plan_release(kept);
}

static bool has_no_factor_above(int64_t number, int64_t bound) {
  for (int64_t factor = 2; factor <= bound && number > 1; factor++)
    while (number % factor == 0) number /= factor;
  return number == 1;
}

static bool is_within_limit(int64_t count) {
  return count < MOST_ELEMENTS ||
         refused("a transform takes fewer than 2^31 elements, not %jd; split it", count);
}

static void transform(lines *x) {
  if (!x->cell || x->shape.length == 1) return;
  if (!is_within_limit(lines_count(x))) return lines_replace(x, NULL, false);
  int64_t length = x->shape.length;
  bool is_large = lines_count(x) >= LARGE;
  bool suits_vkfft = is_large && (x->shape.inner == 1 || has_no_factor_above(length, VKFFT_PRIME));
  if (suits_vkfft && vkfft_transform(x)) return;
  if (has_no_factor_above(length, is_large ? LARGE_PRIME : SMALL_PRIME)) {
    stockham_transform(x, is_large);
  } else {
    bluestein_transform(x);
  }
}

/* ---- Real lines. One of even length is transformed as half as many complex numbers. ---- */

static cw_value *from_real(cw_value *x, int axis) {
  cw_dtype dtype = cw_promote(dtype_of(x), CW_COMPLEX64);
  int64_t length = cw_value_shape(x)[axis], half = length / 2;
  if (length % 2 || cw_value_count(x) == 0)
    return sliced(along_axis(cw_cast(x, dtype), axis, false), axis, 0, half + 1);
  int last = cw_value_rank(x) - 1;
  lines rows = lines_of(moved_axis(x, axis, last),
                        (cw_fft_shape){cw_value_count(x) / length, half, 1, dtype, false});
  transform(&rows);
  stockham_untangle(&rows);
  integers shape = joined(without_axis(shape_of(x), axis), SHAPE(half + 1));
  return moved_axis(lines_value(&rows, dtype, shape), last, axis);
}

static cw_value *to_real(cw_value *x, int axis, int64_t length) {
  int64_t half = length / 2;
  if (length % 2 || cw_value_count(x) == 0) {
    cw_value *mirror = conjugated(reversed(sliced(x, axis, 1, (length - 1) / 2), axis));
    cw_value *whole = cw_concatenate(2, (cw_value *[]){x, mirror}, axis);
    return cw_unary(CW_REAL, along_axis(whole, axis, true));
  }
  int last = cw_value_rank(x) - 1;
  lines rows = lines_of(moved_axis(x, axis, last), (cw_fft_shape){cw_value_count(x) / (half + 1),
                                                                  half + 1, 1, dtype_of(x), true});
  stockham_untangle(&rows);
  rows.ends_real = true;
  transform(&rows);
  integers shape = joined(without_axis(shape_of(x), axis), SHAPE(length));
  return moved_axis(lines_value(&rows, dtype_real(dtype_of(x)), shape), last, axis);
}

/* ---- The public functions ---- */

/* A repeated call would launch the first passes again, and might never get further. So only the
 * wait for earlier work, which comes first, may time out. */
#define UNINTERRUPTED(x, result)                                                                   \
  __extension__({                                                                                  \
    cw_value *made = NULL;                                                                         \
    if (nodes_step() || !wait_is_limited() || compute(x) == CW_OK)                                 \
      WITHOUT_WAIT_LIMIT(made = (result));                                                         \
    made;                                                                                          \
  })

static bool can_take(cw_value *x, int axis, bool is_complex) {
  uint32_t dtypes = is_complex ? COMPLEXES : FLOATS & ~NARROW_FLOATS;
  if (!holds(x, dtypes)) {
    return refused("this transform takes %s, not %s; cast it",
                   is_complex ? "complex numbers" : "float32 or float64",
                   cw_dtype_name(dtype_of(x)));
  }
  return has_axis(x, axis) && is_within_limit(cw_value_count(x) / (is_complex ? 1 : 2));
}

cw_value *cw_fft(cw_value *x, int axis, bool is_inverse) {
  COMPOSING(x);
  CHECK(can_take(x, axis, true));
  return GIVE(UNINTERRUPTED(x, along_axis(x, axis, is_inverse)));
}

cw_value *cw_fft_of_real(cw_value *x, int axis) {
  COMPOSING(x);
  CHECK(can_take(x, axis, false));
  REQUIRE(cw_value_shape(x)[axis] > 0, "a real transform needs at least one element on its axis");
  return GIVE(UNINTERRUPTED(x, from_real(x, axis)));
}

cw_value *cw_fft_to_real(cw_value *x, int axis, int64_t length) {
  COMPOSING(x);
  CHECK(can_take(x, axis, true));
  REQUIRE(length > 0, "a real transform needs a length of at least one, not %jd", length);
  REQUIRE(cw_value_shape(x)[axis] == length / 2 + 1,
          "%jd real numbers come from %jd frequencies, not %jd; cut or pad the axis", length,
          length / 2 + 1, cw_value_shape(x)[axis]);
  return GIVE(UNINTERRUPTED(x, to_real(x, axis, length)));
}

cw_value *cw_unit_roots(cw_device *device, cw_dtype dtype, int64_t count, int64_t period,
                        int64_t first, int64_t step) {
  if (!device) return fail_on_null("the device"), NULL;
  REQUIRE(dtype == CW_COMPLEX64 || dtype == CW_COMPLEX128, "roots of unity need a complex dtype");
  REQUIRE((uint64_t)(count | first | step) < MOST_ELEMENTS && period > 0 && period <= MAX_ELEMENTS,
          "roots of unity need a count, first and step from 0 to 2^31 - 1, and a period from 1 to "
          "2^48");
  size_t scope = cw_scope_open();
  lines roots = {0};
  if (cw_scalar(device, dtype, 0)) /* which a device without float64 may refuse */
    roots.cell = unit_roots(device, dtype, count, period, first, step, false);
  return composed(scope, lines_value(&roots, dtype, SHAPE(count)));
}

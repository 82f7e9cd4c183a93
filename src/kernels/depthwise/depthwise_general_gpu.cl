/* The forward pass and input gradient of any depthwise convolution. A work-item computes one
 * vector of channels at one position; with a multiplier, WIDTH is 1. */

typedef JOIN(scalar, WIDTH) channels;

/* Along one axis, the source position that a tap joins to a result position, or -1. */
INLINE int source_position(int result, int reach, int stride, int size) {
  int position = result * stride + reach;
  if (INPUT_GRADIENT) position = (result - reach) % stride == 0 ? (result - reach) / stride : -1;
  return (uint)position < (uint)size ? position : -1;
}

#define SOURCE_POSITION(result, tap, axis)                                                         \
  source_position(result, (tap)*DILATION_##axis - BEFORE_##axis, STRIDED ? STRIDE_##axis : 1,      \
                  SOURCE_##axis)

INLINE channels add_tap(PARAMETERS, channels sum, int pixel, int tap, int channel) {
#if INPUT_GRADIENT
  for (int i = channel * MULTIPLIER; i < (channel + 1) * MULTIPLIER; i++)
    sum = mad(load_source(ARGUMENTS, pixel, i), load_filter(ARGUMENTS, tap, i), sum);
  return sum;
#else
  return mad(load_source(ARGUMENTS, pixel, DIVIDE(channel, MULTIPLIER)),
             load_filter(ARGUMENTS, tap, channel), sum);
#endif
}

KERNEL void NAME(PARAMETERS) {
  const int item = get_global_id(0), pixel = DIVIDE(item, VECTORS);
  const int row = DIVIDE(pixel, RESULT_X), slice = DIVIDE(row, RESULT_Y);
  const int image = DIVIDE(slice, RESULT_Z), channel = (item - pixel * VECTORS) * WIDTH;
  if (image >= IMAGES) return;
  channels sum = 0;
  for (int tap_z = 0; tap_z < FILTER_Z; tap_z++) {
    const int z = SOURCE_POSITION(slice - image * RESULT_Z, tap_z, Z);
    for (int tap_y = 0; z >= 0 && tap_y < FILTER_Y; tap_y++) {
      const int y = SOURCE_POSITION(row - slice * RESULT_Y, tap_y, Y);
      for (int tap_x = 0; y >= 0 && tap_x < FILTER_X; tap_x++) {
        const int x = SOURCE_POSITION(pixel - row * RESULT_X, tap_x, X);
        if (x < 0) continue;
        sum = add_tap(ARGUMENTS, sum, ((image * SOURCE_Z + z) * SOURCE_Y + y) * SOURCE_X + x,
                      (tap_z * FILTER_Y + tap_y) * FILTER_X + tap_x, channel);
      }
    }
  }
  store_result(ARGUMENTS, pixel, channel, sum);
}

/* TensorFlow's attributes for sliding windows, turned into the engine's. The engine keeps channels
 * last, so an op whose data_format has them first permutes its inputs and outputs. */
#ifndef CW_TENSORFLOW_WINDOWS_H
#define CW_TENSORFLOW_WINDOWS_H

#include "compose.h"

/* An input with `spatial` + 2 axes, and an output, converted from and to the op's data_format. */
cw_value *input_image(op_call *call, int index, int spatial);
void output_image(op_call *call, int index, cw_value *image);
/* A list with an entry for each axis in the op's data_format, reordered to put channels last. */
integers channels_last(op_call *call, const char *what, integers list, int spatial);

/* The window of `size` (one entry a spatial axis) that slides over an image of `shape` (channels
 * last) by `strides` (in the op's data_format), under the op's padding and dilations. */
cw_window window_over(op_call *call, integers shape, integers size, integers strides);
/* The image's shape with each spatial size replaced by the number of the window's positions. */
integers windowed_shape(op_call *call, integers shape, const cw_window *window);

#endif

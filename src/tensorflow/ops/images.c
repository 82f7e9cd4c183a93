/* Colours, resizing, projective transforms and cropped boxes. */
#include "indexing.h"

#include <string.h>

static void change_colors(op_call *call) {
  cw_value *amount = input_count(call) > 1 ? input(call, 1) : NULL;
  output(call, 0, cw_change_colors(variant(call), input(call, 0), amount));
}

static integers input_size(op_call *call, int index) {
  integers size = input_integers(call, index);
  REQUIRE(call, size.count == 2, "the size must have 2 elements, but is %s", shape_text(size));
  return size;
}

/* The variant is the filter, or CW_FILTER_COUNT if an attribute names it. */
static cw_resizing resizing_of(op_call *call) {
  static const char *const names[] = {"lanczos1", "lanczos3", "lanczos5",  "gaussian",
                                      "box",      "triangle", "keyscubic", "mitchellcubic"};
  cw_resizing how = {variant(call), attribute_flag(call, "align_corners"),
                     attribute_flag(call, "half_pixel_centers"), attribute_flag(call, "antialias")};
  REQUIRE(call, !(how.aligns_corners && how.centers_pixels),
          "align_corners and half_pixel_centers exclude each other");
  if (how.filter != CW_FILTER_COUNT) return how;
  const char *name = attribute_text(call, "kernel_type");
  for (int i = 0; i < LENGTH(names); i++)
    if (strcasecmp(names[i], name) == 0) how.filter = CW_FILTER_LANCZOS1 + i;
  REQUIRE(call, how.filter != CW_FILTER_COUNT, "there is no filter called %s", name);
  require_shape(call, "the scale", input_shape(call, 2), SHAPE(2));
  require_shape(call, "the translation", input_shape(call, 3), SHAPE(2));
  memcpy(how.scale, input_host_data(call, 2), sizeof how.scale);
  memcpy(how.translation, input_host_data(call, 3), sizeof how.translation);
  return how;
}

static void resize(op_call *call) {
  cw_resizing how = resizing_of(call);
  output(call, 0, cw_resize(input(call, 0), input_size(call, 1).at, &how));
}

/* Input 1 is the original images, or for the nearest pixel their size. */
static void resize_gradient(op_call *call) {
  cw_resizing how = resizing_of(call);
  bool has_size = how.filter == CW_FILTER_NEAREST;
  if (!has_size) require_rank(call, "the original", input_shape(call, 1), 4);
  integers size = has_size ? input_size(call, 1) : part_of(input_shape(call, 1), 1, 3);
  output(call, 0, cw_resize_gradient(input(call, 0), size.at, &how));
}

static void transform(op_call *call) {
  cw_border border = attribute_is(call, "fill_mode", "CONSTANT")  ? CW_BORDER_CONSTANT
                     : attribute_is(call, "fill_mode", "REFLECT") ? CW_BORDER_SYMMETRIC
                     : attribute_is(call, "fill_mode", "WRAP")    ? CW_BORDER_WRAP
                                                                  : CW_BORDER_EDGE;
  cw_value *fill =
      input_count(call) > 3 ? input(call, 3) : cw_scalar(device_of(call), CW_FLOAT32, 0);
  output(call, 0,
         cw_transform_images(input(call, 0), input(call, 1), input_size(call, 2).at,
                             attribute_is(call, "interpolation", "NEAREST"), border, fill));
}

/* The boxes are input `first`, and their images' numbers the next. */
static cw_boxes input_boxes(op_call *call, int first, integers images) {
  cw_boxes boxes = {input(call, first), input(call, first + 1),
                    attribute_is(call, "method", "nearest")};
  require_rank(call, "the images", images, 4);
  require_indices(call, "the box index", boxes.images, images.at[0]);
  return boxes;
}

static void crop_and_resize(op_call *call) {
  cw_boxes boxes = input_boxes(call, 1, input_shape(call, 0));
  double outside = attribute_float(call, "extrapolation_value");
  output(call, 0, cw_crop(input(call, 0), &boxes, input_size(call, 3).at, outside));
}

static void crop_image_gradient(op_call *call) {
  integers images = input_sizes(call, 3);
  cw_boxes boxes = input_boxes(call, 1, images);
  output(call, 0, cw_crop_images_gradient(images.at, &boxes, input(call, 0)));
}

static void crop_boxes_gradient(op_call *call) {
  cw_boxes boxes = input_boxes(call, 2, input_shape(call, 1));
  output(call, 0, cw_crop_corners_gradient(input(call, 1), &boxes, input(call, 0)));
}

const op_row images_ops[] = {
    {"AdjustContrastv2", change_colors, "T", FLOATS, NULL, CW_COLOR_CONTRAST},
    {"AdjustHue", change_colors, "T", FLOATS, NULL, CW_COLOR_HUE},
    {"AdjustSaturation", change_colors, "T", FLOATS, NULL, CW_COLOR_SATURATION},
    {"CropAndResize", crop_and_resize, "T", REALS, "crop_size"},
    {"CropAndResizeGradBoxes", crop_boxes_gradient, "T", REALS},
    {"CropAndResizeGradImage", crop_image_gradient, "T", FLOATS, "image_size"},
    {"HSVToRGB", change_colors, "T", FLOATS, NULL, CW_COLOR_FROM_HSV},
    {"ImageProjectiveTransformV2", transform, "dtype", REALS, "output_shape"},
    {"ImageProjectiveTransformV3", transform, "dtype", REALS, "output_shape"},
    {"RGBToHSV", change_colors, "T", FLOATS, NULL, CW_COLOR_TO_HSV},
    {"ResizeArea", resize, "T", REALS, "size", CW_FILTER_AREA},
    {"ResizeBicubic", resize, "T", REALS, "size", CW_FILTER_BICUBIC},
    {"ResizeBicubicGrad", resize_gradient, "T", FLOATS, NULL, CW_FILTER_BICUBIC},
    {"ResizeBilinear", resize, "T", REALS, "size", CW_FILTER_BILINEAR},
    {"ResizeBilinearGrad", resize_gradient, "T", FLOATS, NULL, CW_FILTER_BILINEAR},
    {"ResizeNearestNeighbor", resize, "T", REALS, "size", CW_FILTER_NEAREST},
    {"ResizeNearestNeighborGrad", resize_gradient, "T", FLOATS, "size", CW_FILTER_NEAREST},
    {"ScaleAndTranslate", resize, "T", REALS, "size scale translation", CW_FILTER_COUNT},
    {"ScaleAndTranslateGrad", resize_gradient, "T", FLOATS, "scale translation", CW_FILTER_COUNT},
    {NULL}};

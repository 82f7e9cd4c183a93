/* DLPack's structures, as its version 1 lays them out. */
#ifndef CW_EXTENSION_DLPACK_H
#define CW_EXTENSION_DLPACK_H

#include "clearwing.h"

enum { DLPACK_CPU = 1, DLPACK_OPENCL = 4, DLPACK_EXTENSION = 12 };

typedef struct {
  void *data;
  int32_t device_type, device_id, rank;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} tensor;

typedef struct legacy_tensor {
  tensor described;
  void *context;
  void (*release)(struct legacy_tensor *);
} legacy_tensor;

typedef struct versioned_tensor {
  uint32_t major, minor;
  void *context;
  void (*release)(struct versioned_tensor *);
  uint64_t flags;
  tensor described;
} versioned_tensor;

static inline uint8_t code_of(cw_dtype dtype) {
  static const uint8_t codes[CW_DTYPE_COUNT] = {6, 0, 0, 0, 0, 1, 1, 1, 1, 2, 4, 2, 2, 5, 5};
  return codes[dtype];
}

/* CW_DTYPE_COUNT if we lack it. */
static inline cw_dtype dtype_described(const tensor *given) {
  cw_dtype dtype = given->lanes == 1 ? 0 : CW_DTYPE_COUNT;
  while (dtype < CW_DTYPE_COUNT &&
         (code_of(dtype) != given->code || 8 * cw_dtype_size(dtype) != given->bits)) {
    dtype++;
  }
  return dtype;
}

#endif

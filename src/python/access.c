/* Reads an array's elements from its cell as a value, and writes a value to them. */
#include "array.h"

/* Fails if some element does not start on a multiple of `size` bytes. */
static bool in_units(const array *self, int64_t offset, int64_t size, cw_layout *layout) {
  bool is_empty = element_count(&self->layout) == 0;
  int64_t rest = self->cell_bytes | (is_empty ? 0 : offset);
  int shift = __builtin_ctzll((uint64_t)size);
  layout->rank = self->layout.rank;
  layout->offset = is_empty ? 0 : offset >> shift;
  for (int axis = 0; axis < layout->rank; axis++) {
    layout->shape[axis] = self->layout.shape[axis];
    layout->strides[axis] = self->layout.strides[axis] >> shift;
    if (layout->shape[axis] > 1) rest |= self->layout.strides[axis];
  }
  return (rest & (size - 1)) == 0;
}

/* With one more axis, for the bytes of an element. */
static bool in_bytes(const array *self, cw_layout *layout) {
  *layout = self->layout;
  return add_axis(layout, item_size(self->dtype), 1);
}

/* Taking a part of complex numbers fuses, where reading their memory as floats would not. */
static bool is_complex_part(const array *self, const cw_cell *cell, cw_layout *layout) {
  cw_dtype whole = cw_cell_dtype(cell);
  int64_t size = item_size(self->dtype);
  return kind_of(whole) == KIND_COMPLEX && kind_of(self->dtype) == KIND_FLOAT &&
         item_size(whole) == 2 * size &&
         in_units(self, self->layout.offset & ~size, 2 * size, layout);
}

cw_value *array_read(array *self) {
  cw_layout layout;
  cw_cell *cell = cell_of(self, false);
  if (!cell) return NULL;
  owner_of(self)->was_read = true;
  if (is_complex_part(self, cell, &layout)) {
    return checked(cw_unary(self->layout.offset & item_size(self->dtype) ? CW_IMAG : CW_REAL,
                            cw_cell_read(cell, cw_cell_dtype(cell), &layout)));
  }
  if (in_units(self, self->layout.offset, item_size(self->dtype), &layout)) {
    return checked(cw_cell_read(cell, self->dtype, &layout));
  }
  if (!in_bytes(self, &layout)) return NULL;
  cw_value *bytes = cw_copy(cw_cell_read(cell, CW_UINT8, &layout));
  return checked(cw_reshape(cw_bitcast(bytes, self->dtype), self->layout.rank, self->layout.shape));
}

static bool fills_cell(const array *self) {
  return element_count(&self->layout) * item_size(self->dtype) == self->cell_bytes;
}

cw_value *array_snapshot(array *self) {
  cw_value *value = array_read(self);
  bool is_whole = fills_cell(self) && is_contiguous(&self->layout, self->dtype, 'C');
  return !value || is_whole ? value : checked(cw_copy(value));
}

/* NumPy lets a source have leading axes of size one that its destination lacks. */
static cw_value *spread(cw_value *value, const cw_layout *layout) {
  int rank = cw_value_rank(value);
  const int64_t *shape = cw_value_shape(value);
  for (; rank > layout->rank && *shape == 1; rank--) shape++;
  if (rank != cw_value_rank(value)) value = cw_reshape(value, rank, shape);
  return checked(cw_broadcast(value, layout->rank, layout->shape));
}

bool array_write(array *self, cw_value *value) {
  value = convert(value, self->dtype);
  value = value ? spread(value, &self->layout) : NULL;
  if (!value || cw_value_count(value) == 0) return value;
  cw_layout layout;
  if (!in_units(self, self->layout.offset, item_size(self->dtype), &layout)) {
    if (!in_bytes(self, &layout)) return false;
    value = cw_reshape(cw_bitcast(value, CW_UINT8), layout.rank, layout.shape);
  } else if (!is_contiguous(&self->layout, self->dtype, 'C')) {
    /* In memory's order, a write that fills the cell is seen to, and the others are coalesced. */
    int axes[CW_MAX_RANK];
    axes_by_stride(&layout, axes);
    layout = permuted(&layout, axes);
    value = cw_permute(value, axes);
    if (fills_cell(self)) value = cw_copy(value);
  }
  owner_of(self)->was_read = false;
  cw_cell *cell = cell_of(self, true);
  if (cell && cw_cell_write(cell, &layout, value) == CW_OK) return true;
  raise_engine_error();
  return false;
}

/* Orders of axes: those of tensors' strides, and those in which the engine holds their values. */
#include "backend.h"

order plain_order(int rank) {
  order self = {.rank = rank, .is_plain = true};
  for (int axis = 0; axis < rank; axis++) self.axes[axis] = axis;
  return self;
}

order channels_last(int rank) {
  order self = plain_order(rank);
  for (int axis = 1; axis < rank; axis++) self.axes[axis] = axis + 1 < rank ? axis + 1 : 1;
  self.is_plain = rank < 3;
  return self;
}

/* 1 if the first layout that tells two axes apart has `a` inside `b`; -1 if outside; else 0. */
static int compare_axes(int rank, int count, const cw_layout *const *layouts, int a, int b) {
  for (int i = 0; i < count; i++) {
    const cw_layout *one = layouts[i];
    int own_a = a - rank + one->rank, own_b = b - rank + one->rank;
    if (own_a < 0 || own_b < 0 || one->shape[own_a] == 1 || one->shape[own_b] == 1) continue;
    int64_t first = llabs(one->strides[own_a]), second = llabs(one->strides[own_b]);
    if (first && second && first != second) return first < second ? 1 : -1;
  }
  return 0;
}

/* An insertion sort, in which an axis that nothing places stays where it is. */
order order_by_strides(int rank, int count, const cw_layout *const *layouts) {
  order self = plain_order(rank);
  for (int next = 1; next < rank; next++) {
    for (int at = next, before = next - 1; before >= 0; before--) {
      int moving = self.axes[at];
      int verdict = compare_axes(rank, count, layouts, self.axes[before], moving);
      if (verdict < 0) break;
      if (verdict == 0) continue;
      self.axes[at] = self.axes[before];
      self.axes[at = before] = moving;
      self.is_plain = false;
    }
  }
  return self;
}

order order_of(cw_value *x) {
  if (!x || cw_value_rank(x) < 2) return plain_order(x ? cw_value_rank(x) : 0);
  cw_origin origin;
  cw_value_origin(x, &origin);
  return order_of_layout(&origin.layout);
}

static int innermost(cw_value *x, const order *by) {
  int at = by->rank - 1;
  while (at > 0 && cw_value_shape(x)[by->axes[at]] == 1) at--;
  return by->axes[at];
}

/* Of the largest operands, one that has another innermost axis leads, so that what convolutions
 * gave stays channels-last. Otherwise the first does. */
order order_of_all(int count, cw_value *const *values) {
  int rank = 0;
  int64_t most = 0;
  for (int i = 0; i < count; i++) {
    if (values[i] && cw_value_rank(values[i]) > rank) rank = cw_value_rank(values[i]);
    if (values[i] && cw_value_count(values[i]) > most) most = cw_value_count(values[i]);
  }
  order plain = plain_order(rank), chosen = plain;
  for (int i = count - 1; i >= 0 && rank > 1; i--) {
    if (!values[i] || cw_value_rank(values[i]) < rank || cw_value_count(values[i]) < most) continue;
    chosen = order_of(values[i]);
    if (innermost(values[i], &chosen) != innermost(values[i], &plain)) break;
  }
  return chosen;
}

cw_value *arranged(cw_value *x, const order *by) {
  if (!x || by->is_plain || cw_value_rank(x) == 0) return x;
  cw_layout own = cw_layout_packed(cw_value_rank(x), cw_value_shape(x)),
            layout = {.rank = by->rank};
  for (int i = 0; i < by->rank; i++) {
    int axis = by->axes[i] - by->rank + own.rank;
    layout.shape[i] = axis < 0 ? 1 : own.shape[axis];
    layout.strides[i] = axis < 0 ? 0 : own.strides[axis];
  }
  return cw_view(x, &layout);
}

cw_value *restored(cw_value *x, const order *by) {
  if (!x || by->is_plain) return x;
  int axes[CW_MAX_RANK];
  for (int i = 0; i < by->rank; i++) axes[by->axes[i]] = i;
  return cw_permute(x, axes);
}

cw_value *cast_in_order(cw_value *x, cw_dtype dtype) {
  order by = order_of(x);
  return restored(cw_cast(arranged(x, &by), dtype), &by);
}

int arranged_axis(int axis, const order *by) {
  int at = 0;
  while (at < by->rank - 1 && by->axes[at] != axis) at++;
  return at;
}

uint32_t arranged_axes(uint32_t axes, const order *by) {
  uint32_t moved = 0;
  for (int i = 0; i < by->rank; i++) moved |= (axes >> by->axes[i] & 1) << i;
  return moved;
}

cw_layout arranged_layout(const cw_layout *layout, const order *by) {
  cw_layout result = {.rank = layout->rank, .offset = layout->offset};
  for (int i = 0; i < layout->rank; i++) {
    result.shape[i] = layout->shape[by->axes[i]];
    result.strides[i] = layout->strides[by->axes[i]];
  }
  return result;
}

void pack_in_order(cw_layout *layout, const order *by) {
  uint64_t stride = 1;
  for (int i = layout->rank - 1; i >= 0; i--) {
    int64_t size = layout->shape[by->axes[i]];
    layout->strides[by->axes[i]] = (int64_t)stride;
    stride *= (uint64_t)(size > 0 ? size : 1);
  }
}

bool is_packed_in_order(const cw_layout *layout, const order *by) {
  int64_t stride = 1;
  for (int i = layout->rank - 1; i >= 0; i--) {
    int axis = by->axes[i];
    if (layout->shape[axis] != 1 && layout->strides[axis] != stride) return false;
    stride *= layout->shape[axis];
  }
  return true;
}

int64_t count_of(const cw_layout *layout) {
  uint64_t count = 1;
  for (int axis = 0; axis < layout->rank; axis++) count *= (uint64_t)layout->shape[axis];
  return (int64_t)count;
}

/* PyTorch's rules for the dtype and the strides of an elementwise op's result. */
#include "op.h"

#define NONE CW_DTYPE_COUNT

/* Bool, integer, float and complex are 0 to 3. */
static int category(cw_dtype dtype) {
  return dtype == CW_BOOL ? 0 : DTYPE(dtype) & INTEGERS ? 1 : DTYPE(dtype) & FLOATS ? 2 : 3;
}

bool can_cast(cw_dtype from, cw_dtype to) { return category(from) <= category(to); }

/* As NumPy's, but that an integer never widens a float. */
cw_dtype promoted_pair(cw_dtype a, cw_dtype b) {
  if (a == NONE || a == b) return b;
  if (category(a) > category(b)) return promoted_pair(b, a);
  return category(a) < 2 && category(b) >= 2 ? b : cw_promote(a, b);
}

/* A lesser operand, which is a number or has no axes, counts only if it is of a higher category. */
static cw_dtype with_lesser(cw_dtype dtype, cw_dtype lesser) {
  if (dtype == NONE || lesser == NONE) return dtype == NONE ? lesser : dtype;
  if (category(lesser) <= category(dtype)) return dtype;
  return category(dtype) == 2 ? cw_promote(dtype, CW_COMPLEX64) : lesser;
}

cw_dtype common_dtype(op_call *call, int count, unsigned sharing) {
  cw_dtype with_axes = NONE, without = NONE, numbers = NONE;
  for (int i = 0; i < count; i++) {
    const operand *one = &call->at[i];
    if (!(sharing >> i & 1) || one->kind == ABSENT) continue;
    REQUIRE(one->kind != OTHER);
    cw_dtype *group = one->kind == NUMBER ? &numbers : one->layout.rank ? &with_axes : &without;
    bool is_rare = (DTYPE(one->dtype) | DTYPE(*group)) &
                   (DTYPE(CW_UINT16) | DTYPE(CW_UINT32) | DTYPE(CW_UINT64));
    REQUIRE(!is_rare || *group == NONE || *group == one->dtype);
    *group = promoted_pair(*group, one->dtype);
  }
  cw_dtype tensors = with_lesser(with_axes, without);
  if (numbers != NONE && category(numbers) >= 2 && (tensors == NONE || category(tensors) < 2)) {
    cw_dtype usual = default_dtype(call);
    numbers = category(numbers) == 2 ? usual : cw_promote(usual, CW_COMPLEX64);
  }
  return with_lesser(with_axes, with_lesser(without, numbers));
}

operands promoted(op_call *call, int count, unsigned sharing, uint32_t rule) {
  operands self = {.dtype = common_dtype(call, count, sharing)};
  REQUIRE(self.dtype != NONE);
  if (rule & TO_FLOAT && category(self.dtype) < 2) self.dtype = default_dtype(call);
  REQUIRE(DTYPE(self.dtype) & rule);
  bool widens = DTYPE(self.dtype) & NARROW_FLOATS && !(rule & NARROW);
  const cw_layout *layouts[LENGTH(self.at)];
  for (int i = 0; i < count; i++) {
    const operand *one = &call->at[i];
    layouts[i] = &one->layout;
    if (one->kind == ABSENT) continue;
    if (rule & IN_RANGE && one->kind == NUMBER && DTYPE(self.dtype) & INTEGERS)
      filler(call, i, self.dtype);
    self.at[i] = one->kind == ON_DEVICE || !(sharing >> i & 1)
                     ? input(call, i)
                     : converted(call, one, widens ? CW_FLOAT32 : self.dtype);
  }
  self.by = order_of_all(count, self.at);
  self.strides = order_by_strides(self.by.rank, count, layouts);
  for (int i = 0; i < count; i++) {
    if (call->at[i].kind != ON_DEVICE) continue;
    cw_value *x = arranged(self.at[i], &self.by);
    if (sharing >> i & 1 && dtype_of(x) != self.dtype) x = cw_cast(x, self.dtype);
    self.at[i] = valid(call, sharing >> i & 1 && widens ? widened(x) : x);
  }
  call->may_cast = true;
  return self;
}

void give_elementwise(op_call *call, const operands *from, cw_value *value) {
  if (holds(value, FLOATS) && DTYPE(from->dtype) & NARROW_FLOATS)
    value = cw_cast(value, from->dtype);
  /* A formula may leave an operand out, but the result has the shape of them all. */
  integers shape = shape_of(valid(call, value));
  bool grows = false;
  for (int i = 0; i < LENGTH(from->at); i++) {
    int rank = from->at[i] ? cw_value_rank(from->at[i]) : 0;
    for (; shape.count < rank; grows = true) shape = with_axis(shape, 0, 1);
    for (int axis = 0; axis < rank; axis++) {
      int64_t size = cw_value_shape(from->at[i])[axis],
              *whole = &shape.at[shape.count - rank + axis];
      if (size == *whole || size == 1) continue;
      REQUIRE(*whole == 1);
      *whole = size;
      grows = true;
    }
  }
  give_strided(call, restored(grows ? broadcast(value, shape) : value, &from->by), from->strides);
}

/* Gathers and scatters. An index that is out of range fails the next read, as it does on CUDA. */
#include "../op.h"

static cw_value *checked_indices(op_call *call, cw_value *indices, int axis, int64_t size,
                                 bool wraps) {
  REQUIRE(holds(indices, INDICES) && (size > 0 || cw_value_count(indices) == 0));
  indices = cw_cast(indices, CW_INT64);
  if (wraps) {
    cw_value *from_end = plus(indices, (double)size);
    indices = cw_select(is_within(from_end, size), from_end, indices);
  }
  char message[96];
  (void)snprintf(message, sizeof message,
                 "index {} is out of bounds for dimension %d with size %lld", axis,
                 (long long)size);
  require_below(call, indices, size, message);
  return indices;
}

/* ---- Whole slices along one axis ---- */

static void embed(op_call *call) {
  cw_value *table = input(call, 0);
  REQUIRE(cw_value_rank(table) == 2);
  give(call,
       cw_gather(table, checked_indices(call, input(call, 1), 0, cw_value_shape(table)[0], false),
                 0));
}

static void embed_back(op_call *call) {
  cw_value *gradient = input_in(call, 0, FLOATS), *ids = input_in(call, 1, INDICES);
  int64_t rows = integer(call, 2), padding = integer(call, 3);
  if (padding >= 0) ids = replaced(with_number(CW_EQUAL, ids, (double)padding), -1, ids);
  give(call, cw_combine_segments(flag(call, 4) ? CW_SEGMENT_MEAN : CW_SEGMENT_SUM, gradient, ids,
                                 rows, true));
}

/* The arguments start with a tensor, an axis and a vector of indices. */
static cw_value *slice_indices(op_call *call, cw_value *x, int axis, bool wraps) {
  cw_value *indices = input(call, 2);
  REQUIRE(cw_value_rank(indices) <= 1);
  return checked_indices(call, flattened(indices), axis, shape_of(at_least_vector(x)).at[axis],
                         wraps);
}

static void select_slices(op_call *call) {
  cw_value *x = input(call, 0);
  int axis = axis_at(call, 1, x);
  cw_value *indices = slice_indices(call, x, axis, false);
  order by = order_of(x);
  give(call, cw_value_rank(x) == 0
                 ? reshaped(cw_gather(flattened(x), indices, 0), (integers){0})
                 : restored(cw_gather(arranged(x, &by), indices, arranged_axis(axis, &by)), &by));
}

static cw_scatter_mode scatter_mode(op_call *call, int at) {
  static const char *const names[] = {"add", "multiply", "amax", "amin", "sum", "prod"};
  if (!given(call, at)) return variant(call);
  if (text_is(call, at, "mean")) return CW_SCATTER_ADD;
  for (int i = 0; i < LENGTH(names); i++)
    if (text_is(call, at, names[i])) return CW_SCATTER_ADD + i % 4;
  decline(call);
}

/* The arguments from `reduce` on are how to combine, and whether a row's old value takes part. */
static cw_value *combined(op_call *call, int reduce, cw_value *base, cw_value *places,
                          cw_value *updates) {
  cw_scatter_mode mode = scatter_mode(call, reduce);
  bool starts_afresh = given(call, reduce + 1) && !flag(call, reduce + 1);
  if (starts_afresh) {
    /* An extreme may start from any of its terms. */
    cw_value *start =
        mode >= CW_SCATTER_MAX ? updates : cw_scalar_like(base, mode == CW_SCATTER_MULTIPLY);
    base = cw_scatter(CW_SCATTER_REPLACE, base, places, start);
  }
  base = valid(call, cw_scatter(mode, base, places, updates));
  if (!text_is(call, reduce, "mean")) return base;
  REQUIRE(!holds(base, BOOLEANS));
  cw_value *counts = filled(call->device, CW_INT32, SHAPE(size_of(call, base, 0)), !starts_afresh);
  counts = cw_scatter(CW_SCATTER_ADD, counts, places, cw_scalar_like(counts, 1));
  counts = trailed(with_number(CW_MAXIMUM, counts, 1), cw_value_rank(base) - 1);
  return cw_binary(holds(base, INTEGERS) ? CW_FLOOR_DIVIDE : CW_DIVIDE, base,
                   cw_cast(counts, dtype_of(base)));
}

static void write_slices(op_call *call) {
  cw_value *x = input(call, 0), *updates = NULL;
  int axis = axis_at(call, 1, x);
  cw_value *indices = slice_indices(call, x, axis, given(call, 5));
  integers shape = shape_of(at_least_vector(x));
  shape.at[axis] = cw_value_count(indices);
  if (given(call, 5)) {
    updates = filler(call, 5, dtype_of(x));
  } else {
    updates = at_least_vector(input_like(call, 3, x));
    REQUIRE(same_shape(shape_of(updates), shape));
    updates = moved_axis(updates, axis, 0);
  }
  if (given(call, 4)) updates = multiply(updates, converted(call, &call->at[4], dtype_of(x)));
  cw_value *rows = combined(call, 6, moved_axis(at_least_vector(x), axis, 0), indices, updates);
  give_strided(call, reshaped(moved_axis(rows, 0, axis), shape_of(x)),
               given(call, 5) ? order_of_layout(&call->at[0].layout)
                              : plain_order(cw_value_rank(x)));
}

/* ---- Single elements along one axis ---- */

/* The flat places in `x` that the third argument names. */
static cw_value *element_places(op_call *call, cw_value *x) {
  int axis = axis_at(call, 1, x);
  cw_value *indices = at_least_vector(input(call, 2));
  integers shape = shape_of(at_least_vector(x)), picks = shape_of(indices);
  if (cw_value_count(indices) == 0) return valid(call, cw_cast(indices, CW_INT64));
  REQUIRE(picks.count == shape.count);
  indices = checked_indices(call, indices, axis, shape.at[axis], false);
  cw_value *places = times(indices, (double)volume(shape, axis + 1, shape.count));
  for (int other = 0; other < shape.count; other++) {
    if (other == axis) continue;
    REQUIRE(picks.at[other] <= shape.at[other]);
    if (picks.at[other] == 1) continue;
    cw_value *own = positions(call->device, CW_INT64, picks, other);
    places = add(places, times(own, (double)volume(shape, other + 1, shape.count)));
  }
  return valid(call, places);
}

static void gather(op_call *call) {
  cw_value *x = input(call, 0);
  give(call,
       reshaped(cw_gather(flattened(x), element_places(call, x), 0), shape_of(input(call, 2))));
}

static void scatter(op_call *call) {
  enum { SOURCE = 3, VALUE, REDUCE };
  cw_value *x = input(call, 0), *places = element_places(call, x);
  integers start = {0}, picks = shape_of(places);
  cw_value *updates = given(call, VALUE) ? filler(call, VALUE, dtype_of(x))
                                         : at_least_vector(input_like(call, SOURCE, x));
  if (cw_value_count(places) == 0) {
    give(call, x);
    return;
  }
  if (given(call, SOURCE)) {
    REQUIRE(cw_value_rank(updates) == picks.count);
    updates = cw_slice(updates, start.at, picks.at, NULL);
  }
  give(call, reshaped(combined(call, REDUCE, flattened(x), places, updates), shape_of(x)));
}

/* ---- The elements in a row, whatever the shape ---- */

static cw_value *flat_places(op_call *call, cw_value *x) {
  return checked_indices(call, input_in(call, 1, DTYPE(CW_INT64)), 0, cw_value_count(x), true);
}

static void take_flat(op_call *call) {
  cw_value *x = input(call, 0);
  give(call, cw_gather(flattened(x), flat_places(call, x), 0));
}

static void put_flat(op_call *call) {
  cw_value *x = input(call, 0), *updates = flattened(input_like(call, 2, x));
  REQUIRE(cw_value_count(input(call, 1)) == size_of(call, updates, 0));
  give(call, reshaped(cw_scatter(flag(call, 3) ? CW_SCATTER_ADD : CW_SCATTER_REPLACE, flattened(x),
                                 flattened(flat_places(call, x)), updates),
                      shape_of(x)));
}

static void scatter_masked(op_call *call) {
  cw_value *x = input(call, 0), *source = flattened(input_like(call, 2, x));
  cw_value *mask = cw_select(input_in(call, 1, BOOLEANS), cw_scalar(on(x), CW_INT64, 1),
                             filled(on(x), CW_INT64, shape_of(x), 0));
  cw_value *counts = cw_scan(CW_REDUCE_SUM, flattened(mask), 0);
  require_below(call, counts, size_of(call, source, 0) + 1,
                "Number of elements of source < number of ones in mask");
  cw_value *taken = reshaped(cw_gather(source, plus(counts, -1), 0), shape_of(mask));
  give(call, cw_select(input(call, 1), taken, x));
}

/* ---- Indexing by tensors. The package turns masks into integers. ---- */

/* The indexed axes of `x` are brought together and joined, at `axis`, and `places` indexes that. */
typedef struct {
  cw_value *x, *places;
  int axis;
  integers order, shape; /* of the axes, before they are joined */
} indexed;

static cw_value *index_at(op_call *call, int64_t number) {
  operand index = list_item(call, 1, number);
  return index.kind == ABSENT    ? NULL
         : index.kind == ON_HOST ? uploaded(call, &index)
                                 : value_of(call, &index);
}

/* Indexed axes that are neighbours stay where they are, and others go first. */
static indexed indexed_by(op_call *call, cw_value *x) {
  integers shape = shape_of(x), picked = {0}, rest = {0};
  int64_t count = list_length(call, 1), joint = 1;
  REQUIRE(count <= shape.count);
  indexed self = {0};
  for (int axis = 0; axis < shape.count; axis++) {
    cw_value *index = axis < count ? index_at(call, axis) : NULL;
    *(index ? &picked : &rest) = joined(index ? picked : rest, SHAPE(axis));
    if (!index) continue;
    index = checked_indices(call, index, axis, shape.at[axis], true);
    self.places = self.places ? valid(call, flat_index(self.places, index, shape.at[axis])) : index;
    joint *= shape.at[axis];
  }
  REQUIRE(picked.count > 0);
  if (picked.at[picked.count - 1] - picked.at[0] < picked.count) self.axis = (int)picked.at[0];
  self.order =
      joined(joined(part_of(rest, 0, self.axis), picked), part_of(rest, self.axis, rest.count));
  x = permuted(x, self.order);
  self.shape = shape_of(x);
  integers after = part_of(self.shape, self.axis + picked.count, shape.count);
  self.x = valid(
      call, reshaped(x, joined(joined(part_of(self.shape, 0, self.axis), SHAPE(joint)), after)));
  return self;
}

static void take(op_call *call) {
  indexed self = indexed_by(call, input(call, 0));
  give(call, cw_gather(self.x, self.places, self.axis));
}

/* One value under one mask needs no list of places. */
static bool put_masked(op_call *call, cw_value *x, cw_value *values) {
  cw_value *mask = list_length(call, 1) == 1 ? index_at(call, 0) : NULL;
  if (!holds(mask, BOOLEANS) || cw_value_count(values) != 1) return false;
  int rank = cw_value_rank(mask);
  REQUIRE(rank <= cw_value_rank(x) && same_shape(shape_of(mask), part_of(shape_of(x), 0, rank)));
  values = reshaped(values, (integers){0});
  give(call, cw_select(trailed(mask, cw_value_rank(x) - rank),
                       flag(call, 3) ? add(x, values) : values, x));
  return true;
}

static void put(op_call *call) {
  cw_value *x = input(call, 0);
  REQUIRE(call->at[2].dtype == dtype_of(x));
  cw_value *values = converted(call, &call->at[2], dtype_of(x));
  if (put_masked(call, x, values)) return;
  indexed self = indexed_by(call, x);
  integers shape = shape_of(self.x), picks = shape_of(self.places);
  integers before = part_of(shape, 0, self.axis),
           after = part_of(shape, self.axis + 1, shape.count);
  values = broadcast(values, joined(joined(before, picks), after));
  values = reshaped(values, joined(joined(before, SHAPE(cw_value_count(self.places))), after));
  cw_value *rows = cw_scatter(flag(call, 3) ? CW_SCATTER_ADD : CW_SCATTER_REPLACE,
                              moved_axis(self.x, self.axis, 0), flattened(self.places),
                              moved_axis(values, self.axis, 0));
  integers back = self.order;
  for (int i = 0; i < back.count; i++) back.at[self.order.at[i]] = i;
  give_strided(call, permuted(reshaped(moved_axis(rows, 0, self.axis), self.shape), back),
               order_of_layout(&call->at[0].layout));
}

#define SLICES "self dim index source alpha value reduce include_self"
#define ELEMENTS "self dim index src value reduce include_self"

const op_row indexing_ops[] = {
    {"embedding", "weight indices padding_idx scale_grad_by_freq sparse", embed, 0, IS_LAYER},
    {"embedding_dense_backward", "grad_output indices num_weights padding_idx scale_grad_by_freq",
     embed_back},
    {"index_select", "self dim index", select_slices, 0, IS_APART},
    {"index_add index_reduce", SLICES, write_slices, CW_SCATTER_ADD, IS_APART},
    {"index_copy index_fill", SLICES, write_slices, CW_SCATTER_REPLACE, IS_APART},
    {"gather", "self dim index sparse_grad", gather, 0, IS_APART},
    {"scatter scatter_reduce", ELEMENTS, scatter, CW_SCATTER_REPLACE, IS_APART},
    {"scatter_add", ELEMENTS, scatter, CW_SCATTER_ADD, IS_APART},
    {"take", "self index", take_flat, 0, IS_APART},
    {"put", "self index source accumulate", put_flat, 0, IS_APART},
    {"masked_scatter", "self mask source", scatter_masked},
    {"index _unsafe_index", "self indices", take},
    {"index_put _index_put_impl_", "self indices values accumulate unsafe", put},
    {NULL}};

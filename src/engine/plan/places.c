/* Composes and inverts layouts. Each result has no axis of one element, and no two that could be
 * one, so equal maps are equal layouts. */
#include "engine/plan/places.h"

#include "support/numbers.h"

static const cw_layout NOWHERE = {.rank = -1};

static void append(cw_layout *map, int64_t size, int64_t stride) {
  int last = map->rank - 1;
  if (size == 1 || map->rank < 0) return;
  if (last >= 0 && map->strides[last] == size * stride) {
    map->shape[last] *= size;
    map->strides[last] = stride;
  } else if (map->rank == CW_MAX_RANK) {
    *map = NOWHERE;
  } else {
    map->shape[map->rank] = size;
    map->strides[map->rank++] = stride;
  }
}

cw_layout place_of_view(const operation *view) {
  cw_layout map = {.offset = view->attributes[0]};
  for (int axis = 0; axis < view->rank; axis++)
    append(&map, view->shape[axis], view->attributes[1 + axis]);
  return map;
}

cw_layout place_of_run(int64_t count, int64_t stride) {
  cw_layout map = {0};
  append(&map, count, stride);
  return map;
}

static int64_t weight_of(const cw_layout *map, int axis) {
  return product(map->rank - axis - 1, map->shape + axis + 1);
}

cw_layout place_undone(cw_layout map) {
  if (map.rank < 0 || map.offset != 0) return NOWHERE;
  cw_layout result = {0};
  for (int64_t left = product(map.rank, map.shape); left > 1;) {
    int axis = 0;
    while (axis < map.rank && map.strides[axis] * map.shape[axis] != left) axis++;
    if (axis == map.rank) return NOWHERE;
    append(&result, map.shape[axis], weight_of(&map, axis));
    left = map.strides[axis];
  }
  return result;
}

/* Each axis of the first is cut where the second's axes meet. */
cw_layout place_through(cw_layout first, cw_layout second) {
  if (first.rank < 0 || second.rank < 0) return NOWHERE;
  cw_layout result = {.offset = second.offset};
  for (int i = 0; i < first.rank; i++) {
    int64_t least = first.strides[i], most = least * first.shape[i];
    for (int axis = 0; axis < second.rank; axis++) {
      int64_t weight = weight_of(&second, axis), span = weight * second.shape[axis];
      int64_t low = larger(least, weight), high = smaller(most, span);
      if (low >= high) continue;
      if (low % least || low % weight || high % low || most % high || span % high) return NOWHERE;
      append(&result, high / low, second.strides[axis] * (low / weight));
    }
  }
  return result;
}

cw_layout place_joined(cw_layout outer, cw_layout inner) {
  if (inner.rank < 0) return NOWHERE;
  for (int axis = 0; axis < inner.rank; axis++)
    append(&outer, inner.shape[axis], inner.strides[axis]);
  return outer;
}

cw_layout place_rescaled(cw_layout map, int64_t extent, int64_t from, int64_t to) {
  for (int axis = 0; axis < map.rank; axis++) {
    if (map.strides[axis] % from || map.strides[axis] * map.shape[axis] > extent * from)
      return NOWHERE;
    map.strides[axis] = map.strides[axis] / from * to;
  }
  return map;
}

uint64_t place_hash(cw_layout map) {
  uint64_t hash = hash_mix(0, (uint64_t)map.offset);
  for (int axis = 0; axis < map.rank; axis++)
    hash = hash_mix(hash_mix(hash, (uint64_t)map.shape[axis]), (uint64_t)map.strides[axis]);
  return hash;
}

bool places_agree(cw_layout a, cw_layout b) {
  size_t bytes = sizeof(int64_t) * (size_t)larger(a.rank, 0);
  return a.rank >= 0 && a.rank == b.rank && a.offset == b.offset &&
         memcmp(a.shape, b.shape, bytes) == 0 && memcmp(a.strides, b.strides, bytes) == 0;
}

int64_t row_length_of(const term *terms, const term *t) {
  if (t->op->kind != TERM_REDUCE) return 0;
  const operation *input = terms[t->inputs[0]].op;
  int first = __builtin_ctzll((uint64_t)t->op->attributes[0]);
  int64_t length = product(input->rank - first, input->shape + first);
  return t->op->count * length == input->count ? length : 0;
}

bool spreads_along_rows(const term *terms, const term *t) {
  if (t->op->kind != TERM_VIEW || t->op->rank == 0 || t->op->attributes[t->op->rank] != 0)
    return false;
  int64_t rows = terms[t->inputs[0]].op->count;
  return t->op->count > rows &&
         places_agree(place_of_view(t->op),
                      place_joined(place_of_run(rows, 1), place_of_run(t->op->count / rows, 0)));
}

/* Free spans lie in bins by size, with a bit for each bin that has any, so that finding, splitting
 * and merging take constant time. */
#include "driver/spans.h"

#include <stdlib.h>

enum { BIN_BITS = 3, SEARCH_DEPTH = 16 };

static int bin_of(size_t room) {
  size_t units = room / DRIVER_ALIGNMENT;
  if (units < (1 << BIN_BITS)) return (int)units;
  int shift = 63 - __builtin_clzll(units) - BIN_BITS;
  return (shift << BIN_BITS) + (int)(units >> shift);
}

void spans_clear(span_index *index) {
  *index = (span_index){0};
  for (int i = 0; i < SPAN_BINS; i++) list_clear(&index->bins[i]);
}

static void enter(span_index *index, span *piece) {
  int bin = bin_of(piece->room);
  piece->is_free = true;
  list_append(&index->bins[bin], &piece->in_bin);
  index->occupied[bin / 64] |= UINT64_C(1) << (bin % 64);
}

static void withdraw(span_index *index, span *piece) {
  int bin = bin_of(piece->room);
  piece->is_free = false;
  list_remove(&piece->in_bin);
  if (list_is_empty(&index->bins[bin])) index->occupied[bin / 64] &= ~(UINT64_C(1) << (bin % 64));
}

/* The first occupied bin from `bin` on, or SPAN_BINS. */
static int next_occupied(const span_index *index, int bin) {
  for (; bin < SPAN_BINS; bin = (bin / 64 + 1) * 64) {
    uint64_t bits = index->occupied[bin / 64] >> (bin % 64);
    if (bits) return bin + __builtin_ctzll(bits);
  }
  return SPAN_BINS;
}

/* Among the latest arrivals, whose memory is the likeliest to be in a cache. */
static span *best_in(const list_link *bin, size_t room) {
  span *best = NULL;
  list_link *link = bin->previous;
  for (int i = 0; i < SEARCH_DEPTH && link != bin; i++, link = link->previous) {
    span *piece = LIST_ITEM(link, span, in_bin);
    if (piece->room == room) return piece;
    if (piece->room > room && (!best || piece->room < best->room)) best = piece;
  }
  return best;
}

span *spans_take(span_index *index, size_t room) {
  for (int bin = next_occupied(index, bin_of(room)); bin < SPAN_BINS;
       bin = next_occupied(index, bin + 1)) {
    span *best = best_in(&index->bins[bin], room);
    if (!best) continue;
    withdraw(index, best);
    return best;
  }
  return NULL;
}

void spans_shrink(span_index *index, span *taken, size_t room) {
  span *rest = taken->room > room ? malloc(sizeof *rest) : NULL;
  if (!rest) return; /* short of host memory, the span just stays larger than it need be */
  *rest = (span){.block = {.buffer = taken->block.buffer, .offset = taken->block.offset + room},
                 .room = taken->room - room,
                 .chunk = taken->chunk,
                 .before = taken,
                 .after = taken->after};
  if (rest->after) rest->after->before = rest;
  taken->after = rest;
  taken->room = room;
  enter(index, rest);
}

static void absorb_next(span *piece) {
  span *next = piece->after;
  piece->room += next->room;
  piece->after = next->after;
  if (piece->after) piece->after->before = piece;
  free(next);
}

span *spans_free(span_index *index, span *taken) {
  if (taken->after && taken->after->is_free) {
    withdraw(index, taken->after);
    absorb_next(taken);
  }
  if (taken->before && taken->before->is_free) {
    taken = taken->before;
    withdraw(index, taken);
    absorb_next(taken);
  }
  if (!taken->before && !taken->after) return taken;
  enter(index, taken);
  return NULL;
}

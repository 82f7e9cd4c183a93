/* Divides chunks of memory into spans: best fit, with free neighbours merged. It only keeps the
 * books, and knows nothing of OpenCL. */
#ifndef CW_DRIVER_SPANS_H
#define CW_DRIVER_SPANS_H

#include "driver/driver.h"
#include "driver/list.h"

typedef struct span {
  driver_block block; /* first, so that a block is its span; `bytes` is what was asked for */
  size_t room;
  struct chunk *chunk;         /* NULL for an imported buffer */
  struct span *before, *after; /* its neighbours in the chunk */
  bool is_free;
  list_link in_bin;
} span;

/* Eight bins to each doubling of size, for spans of up to 2^26 bytes. */
enum { SPAN_BINS = 192 };

typedef struct {
  uint64_t occupied[SPAN_BINS / 64];
  list_link bins[SPAN_BINS];
} span_index;

void spans_clear(span_index *index);
/* Takes the smallest free span with this much room out of the index; or NULL. */
span *spans_take(span_index *index, size_t room);
/* Frees what a taken span has beyond `room`, a multiple of DRIVER_ALIGNMENT. */
void spans_shrink(span_index *index, span *taken, size_t room);
/* Frees a span. If its whole chunk is then free, returns that as one span and leaves it out of the
 * index. */
span *spans_free(span_index *index, span *taken);

#endif

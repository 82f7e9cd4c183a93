/* Layouts as maps, from a row-major position in their shape to the place that their strides give.
 * A result with a negative rank means that no layout is the answer, and it passes through all. */
#ifndef CW_ENGINE_PLAN_PLACES_H
#define CW_ENGINE_PLAN_PLACES_H

#include "kernels/fused/term.h"

/* A view's map to its input. */
cw_layout place_of_view(const operation *view);
/* `count` positions, `stride` apart. */
cw_layout place_of_run(int64_t count, int64_t stride);
/* The inverse of a map that only reorders its positions. */
cw_layout place_undone(cw_layout map);
/* `first`, and then `second`. The first must reorder its positions, or be some axes of one that
 * does. */
cw_layout place_through(cw_layout first, cw_layout second);
/* The axes of one, and then those of the other. */
cw_layout place_joined(cw_layout outer, cw_layout inner);
/* The same along one axis of an array, whose stride was `from` and is `to`. It must stay inside the
 * axis's `extent`. */
cw_layout place_rescaled(cw_layout map, int64_t extent, int64_t from, int64_t to);
/* Equal maps have equal hashes. */
uint64_t place_hash(cw_layout map);
bool places_agree(cw_layout a, cw_layout b);

/* The length of the runs of neighbours that a term reduces, or 0 if it does something else. */
int64_t row_length_of(const term *terms, const term *t);
/* Whether the term is a view that repeats each element of its input, as such a row. */
bool spreads_along_rows(const term *terms, const term *t);

#endif

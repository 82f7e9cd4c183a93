/* Host memory that is all freed at once. A failed allocation is remembered, so a caller can make
 * several and check once. */
#ifndef CW_SUPPORT_ARENA_H
#define CW_SUPPORT_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  struct arena_piece *latest;
  bool failed;
} arena;

/* Zeroed; NULL on failure. */
void *arena_allocate(arena *memory, size_t count, size_t size);
void arena_release(arena *memory);
#define ARENA_ARRAY(memory, type, count) ((type *)arena_allocate(memory, count, sizeof(type)))

/* Makes room for one more element in a malloc'ed array; false, with an error, on failure. */
bool array_grow(void *array_pointer, size_t count, size_t *capacity, size_t size);
#define ARRAY_GROW(array, count, capacity)                                                         \
  (((array) && (size_t)(count) < (capacity)) ||                                                    \
   array_grow(&(array), count, &(capacity), sizeof *(array)))

#endif

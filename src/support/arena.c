/* Host memory that is all freed at once, and growing arrays. */
#include "support/arena.h"

#include <stdlib.h>
#include <string.h>

#include "support/error.h"

struct arena_piece {
  struct arena_piece *earlier;
  max_align_t data[];
};

void *arena_allocate(arena *memory, size_t count, size_t size) {
  struct arena_piece *piece = calloc(1, sizeof *piece + count * size);
  if (!piece) {
    memory->failed = true;
    return NULL;
  }
  piece->earlier = memory->latest;
  memory->latest = piece;
  return piece->data;
}

void arena_release(arena *memory) {
  while (memory->latest) {
    struct arena_piece *piece = memory->latest;
    memory->latest = piece->earlier;
    free(piece);
  }
}

bool array_grow(void *array_pointer, size_t count, size_t *capacity, size_t size) {
  void *array = NULL;
  memcpy(&array, array_pointer, sizeof array);
  size_t wanted = 2 * count + 16;
  array = realloc(array, wanted * size);
  if (!array) {
    fail_host_memory();
    return false;
  }
  memcpy(array_pointer, &array, sizeof array);
  *capacity = wanted;
  return true;
}

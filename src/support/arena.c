/* Host memory that is all freed at once, and growing arrays. */
#include "support/arena.h"

#include <stdlib.h>
#include <string.h>

#include "support/error.h"

/* Small arrays share a piece that is small enough for malloc's quickest path. Under
 * AddressSanitizer each has its own, so that an overrun shows. */
#ifdef __SANITIZE_ADDRESS__
enum { SHARED_BYTES = 0 };
#else
enum { SHARED_BYTES = 992 };
#endif

struct arena_piece {
  struct arena_piece *earlier;
  size_t bytes_left;
  max_align_t data[];
};

void *arena_allocate(arena *memory, size_t count, size_t size) {
  size_t unit = _Alignof(max_align_t), bytes = count * size,
         room = (bytes + unit - 1) / unit * unit;
  struct arena_piece *piece = memory->latest;
  bool is_small = room <= SHARED_BYTES;
  if (!piece || !is_small || piece->bytes_left < room) {
    piece = is_small ? malloc(sizeof *piece + SHARED_BYTES) : calloc(1, sizeof *piece + bytes);
    if (!piece) {
      memory->failed = true;
      return NULL;
    }
    piece->earlier = memory->latest;
    piece->bytes_left = is_small ? SHARED_BYTES : 0;
    memory->latest = piece;
  }
  return is_small ? memset((char *)piece->data + (piece->bytes_left -= room), 0, bytes)
                  : piece->data;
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
  size_t wanted = 2 * count + 8;
  array = realloc(array, wanted * size);
  if (!array) {
    fail_host_memory();
    return false;
  }
  memcpy(array_pointer, &array, sizeof array);
  *capacity = wanted;
  return true;
}

/* The copies of copying.h. */
#include "support/copying.h"

#include <stdatomic.h>
#include <string.h>

#include "support/numbers.h"
#include "support/platform/platform.h"

enum { PIECE_BYTES = 256 << 10, BYTES_FOR_A_THREAD = 1 << 20, MOST_THREADS = 8 };

typedef struct {
  const memory_move *moves;
  int count;
  atomic_size_t pieces_taken;
} task;

static void *copy_pieces(void *shared) {
  task *work = shared;
  size_t piece = work->pieces_taken++, first = 0;
  for (const memory_move *move = work->moves; move < work->moves + work->count; move++) {
    size_t end = first + (size_t)divide_up((int64_t)move->bytes, PIECE_BYTES);
    for (; piece < end; piece = work->pieces_taken++) {
      size_t at = (piece - first) * PIECE_BYTES;
      memcpy(move->to + at, move->from + at,
             (size_t)smaller((int64_t)(move->bytes - at), PIECE_BYTES));
    }
    first = end;
  }
  return NULL;
}

/* Half of the processors are left to whatever makes the next batch. */
static int threads_for(int64_t bytes) {
  if (bytes / BYTES_FOR_A_THREAD < 2) return 1;
  return (int)smaller(smaller(bytes / BYTES_FOR_A_THREAD, MOST_THREADS), machine_cores() / 2);
}

void copy_in_parallel(const memory_move *moves, int count) {
  task work = {moves, count, 0};
  int64_t bytes = 0;
  for (int i = 0; i < count; i++) bytes += (int64_t)moves[i].bytes;
  thread_handle helpers[MOST_THREADS];
  int started = 0;
  for (int wanted = threads_for(bytes) - 1; started < wanted; started++) {
    if (!thread_start(&helpers[started], copy_pieces, &work, 0)) break;
  }
  copy_pieces(&work);
  while (started > 0) thread_join(helpers[--started]);
}

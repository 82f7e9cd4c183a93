/* Lays out the arguments of a shared launch, in its source and in its plan. */
#include "kernels/fused/pieces.h"

#include "support/error.h"
#include "support/numbers.h"

static int words_in_all(int room, int word_count) {
  return room * word_count + (int)round_up(room, 4);
}

int pieces_room(int buffer_count, int word_count) {
  int room = MOST_PIECES;
  while (room > 1 && !arguments_fit(room * buffer_count, words_in_all(room, word_count))) room--;
  return room;
}

static phrase first_group_of(int piece) { return phrase_of("first%d.s%d", piece / 4, piece % 4); }

static const char *buffer_type(const kernel *k, int buffer) {
  return k->buffers[buffer].is_written ? "global char *" : "global const char *";
}

static void print_parameters(const kernel *k, int room, text *out) {
  for (int piece = 0; piece < room; piece++) {
    text_print(out, "\n   ");
    for (int i = 0; i < k->buffer_count; i++)
      text_print(out, " %sb%d_%d,", buffer_type(k, i), i, piece);
  }
  for (int piece = 0; piece < room; piece++) {
    text_print(out, "\n   ");
    for (int i = 0; i < k->word_count / 4; i++) text_print(out, " uint4 w%d_%d,", i, piece);
  }
  text_print(out, "\n   ");
  for (int i = 0; 4 * i < room; i++) text_print(out, "%s uint4 first%d", i ? "," : "", i);
}

/* An array of the arguments, indexed by the piece, would be in scratch memory. */
static void print_choice(const kernel *k, int room, text *out) {
  for (int i = 0; i < k->buffer_count; i++) text_print(out, "  %sb%d;\n", buffer_type(k, i), i);
  for (int i = 0; i < k->word_count / 4; i++) text_print(out, "  uint4 w%d;\n", i);
  text_print(out, "  uint first_group;\n  switch (piece) {\n");
  for (int piece = 0; piece < room; piece++) {
    text_print(out, "  %s:", piece + 1 < room ? phrase_of("case %d", piece).is : "default");
    for (int i = 0; i < k->buffer_count; i++) text_print(out, " b%d = b%d_%d;", i, i, piece);
    for (int i = 0; i < k->word_count / 4; i++) text_print(out, " w%d = w%d_%d;", i, i, piece);
    text_print(out, " first_group = %s; break;\n", first_group_of(piece).is);
  }
  text_print(out, "  }\n");
}

void pieces_print_kernel(const kernel *k, text *out) {
  int room = pieces_room(k->buffer_count, k->word_count);
  text_print(out, "kernel __attribute__((reqd_work_group_size(GROUP_ITEMS_0, 1, 1))) void %s(",
             k->name.is);
  print_parameters(k, room, out);
  text_print(out, ") {\n  const uint group = group_in_launch(0);\n  int piece = 0;\n");
  for (int piece = 1; piece < room; piece++)
    text_print(out, "  piece += group >= %s;\n", first_group_of(piece).is);
  print_choice(k, room, out);
  text_print(out, "#ifdef LOCAL_MEMORY\n  LOCAL_MEMORY;\n  run_piece(ARGUMENTS, shared);\n#else\n"
                  "  run_piece(ARGUMENTS);\n#endif\n}\n");
}

static void copy_moved(late_argument *to, const late_argument *from, int count, int first_word) {
  for (int i = 0; i < count; i++) {
    to[i] = from[i];
    to[i].word += first_word;
  }
}

cw_status pieces_join(const planned_launch *const *pieces, int count, planned_launch *whole) {
  const driver_launch *like = &pieces[0]->launch;
  int room = pieces_room(like->buffer_count, like->word_count);
  late_argument buffers[MAX_BUFFERS], scalars[MAX_WORDS];
  uint32_t words[MAX_WORDS] = {0};
  phrase label = count > 1 ? phrase_of("%s and %d more", like->label, count - 1)
                           : phrase_of("%s", like->label);
  *whole = (planned_launch){.buffers = buffers,
                            .scalars = scalars,
                            .launch = {.words = words,
                                       .buffer_count = room * like->buffer_count,
                                       .word_count = words_in_all(room, like->word_count),
                                       .global = {0, 1, 1},
                                       .local = {like->local[0], 1, 1},
                                       .label = label.is}};
  /* A place with no piece has the first one's buffers, and no groups. */
  for (int i = 0; i < room; i++) {
    const planned_launch *piece = pieces[i < count ? i : 0];
    int first_word = i * like->word_count, first_buffer = i * like->buffer_count;
    copy_moved(&buffers[first_buffer], piece->buffers, like->buffer_count, first_word);
    words[room * like->word_count + i] = (uint32_t)(whole->launch.global[0] / like->local[0]);
    if (i >= count) continue;
    memcpy(&words[first_word], piece->launch.words, sizeof *words * (size_t)like->word_count);
    copy_moved(&scalars[whole->scalar_count], piece->scalars, piece->scalar_count, first_word);
    whole->scalar_count += piece->scalar_count;
    whole->bytes_written += piece->bytes_written;
    whole->launch.global[0] += piece->launch.global[0];
    whole->launch.flops += piece->launch.flops;
    whole->launch.bytes += piece->launch.bytes;
    whole->launch.other_operations += piece->launch.other_operations;
  }
  return planned_launch_keep(whole);
}

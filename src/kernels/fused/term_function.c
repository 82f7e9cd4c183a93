/* Prints a term function for the widest vectors that it allows, and one that calls that for
 * each piece of the lanes. */
#include "kernels/fused/term_function.h"

#include "kernels/fused/function.h"

static int address_of(function *f, const term_function *wanted, const placed *part) {
  const cw_layout *place = &part->place;
  return function_view(f, function_position(f, wanted->space), place->rank, place->shape,
                       place->offset, place->strides);
}

static void print_heading(kernel *k, const term_function *wanted, const char *ending, int width) {
  text *out = &k->functions;
  phrase type = kernel_type(k, CW_FLOAT32, width);
  text_print(out, "INLINE void %s%s(PARAMETERS, index_t c0, index_t c1, index_t c2", wanted->name,
             ending);
  for (int i = 0; i < MOST_GIVENS && wanted->givens[i]; i++)
    text_print(out, ", %s given_%d", type.is, i);
  for (int i = 0; i < MOST_RESULTS && wanted->results[i]; i++)
    text_print(out, ", %s *result_%d", type.is, i);
  text_print(out, ") {\n");
}

static int print_piece_function(kernel *k, const term_function *wanted) {
  function *f = function_new(k->work, wanted->space);
  if (!f) return 1;
  int values[MOST_RESULTS], count = 0;
  for (; f->given_count < MOST_GIVENS && wanted->givens[f->given_count]; f->given_count++)
    f->givens[f->given_count] = wanted->givens[f->given_count]->term;
  for (; count < MOST_RESULTS && wanted->results[count]; count++) {
    const placed *result = wanted->results[count];
    values[count] = function_value(f, result->term, address_of(f, wanted, result));
    function_keep(f, values[count]);
  }
  if (wanted->stored && k->work->slot_of[wanted->stored->term] >= 0) {
    int address = address_of(f, wanted, wanted->stored), member = wanted->stored->term;
    function_store(f, k->work->slot_of[member], address, function_value(f, member, address));
  }
  int width = function_choose_width(f, wanted->lanes);
  print_heading(k, wanted, "_piece", width);
  function_print(f, k);
  for (int i = 0; i < count; i++)
    text_print(&k->functions, "  *result_%d = %s;\n", i, function_operand(f, k, values[i]).is);
  text_print(&k->functions, "}\n\n");
  function_release(f);
  return width;
}

/* A GPU can index no vector, so its pieces come first in turn, and their results go last. */
static phrase piece_of(const char *vector, int width, int lanes) {
  if (width == lanes) return phrase_of("%s", vector);
  if (lanes == 4) return phrase_of("(%s).x", vector);
  return phrase_of("((float%s *)&%s)[piece]", width_suffix(width).is, vector);
}

static void print_call(kernel *k, const term_function *wanted, int width, const char *piece) {
  text *out = &k->functions;
  const char *const *extents = wanted->extents;
  text_print(out, "  {\n    const int at = c2 + %s * %d;\n", piece, width);
  text_print(out, "    const bool inside = (c1 < %s) & (at < %s);\n", extents[0], extents[1]);
  for (int i = 0; i < MOST_RESULTS && wanted->results[i]; i++)
    text_print(out, "    float%s found_%d;\n", width_suffix(width).is, i);
  text_print(out, "    %s%s_piece(ARGUMENTS, c0, min((int)c1, %s - 1), min(at, %s - %d)",
             wanted->stored ? "if (inside) " : "", wanted->name, extents[0], extents[1], width);
  for (int i = 0; i < MOST_GIVENS && wanted->givens[i]; i++)
    text_print(out, ", %s", piece_of(phrase_of("given_%d", i).is, width, wanted->lanes).is);
  for (int i = 0; i < MOST_RESULTS && wanted->results[i]; i++) text_print(out, ", &found_%d", i);
  text_print(out, ");\n");
  for (int i = 0; i < MOST_RESULTS && wanted->results[i]; i++) {
    text_print(out, "    %s = inside ? found_%d : (float%s)0;\n",
               piece_of(phrase_of("*result_%d", i).is, width, wanted->lanes).is, i,
               width_suffix(width).is);
  }
  bool turns = width < wanted->lanes && wanted->lanes == 4;
  for (int i = 0; turns && i < MOST_GIVENS && wanted->givens[i]; i++)
    text_print(out, "    given_%d = given_%d.yzwx;\n", i, i);
  for (int i = 0; turns && i < MOST_RESULTS && wanted->results[i]; i++)
    text_print(out, "    *result_%d = (*result_%d).yzwx;\n", i, i);
  text_print(out, "  }\n");
}

void kernel_term_function(kernel *k, const term_function *wanted) {
  int width = print_piece_function(k, wanted), pieces = wanted->lanes / width;
  print_heading(k, wanted, "", wanted->lanes);
  for (int i = 0; i < MOST_RESULTS && wanted->results[i]; i++)
    text_print(&k->functions, "  *result_%d = 0;\n", i);
  if (pieces > 1 && (wanted->lanes > 4 || wanted->saves_registers)) {
    text_print(&k->functions, "  for (int piece = 0; piece == 0 || piece < %s; piece++)\n",
               kernel_index_argument(k, pieces).is);
    print_call(k, wanted, width, "piece");
  } else {
    for (int i = 0; i < pieces; i++) print_call(k, wanted, width, phrase_of("%d", i).is);
  }
  text_print(&k->functions, "}\n\n");
}

/* Finds the shared functions that a program calls. */
#include "driver/library.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "embedded.h"
#include "support/numbers.h"

static const struct {
  const char *prefix, *source, *sequel;
} families[] = {
    {"cw_atomic_global_", "#define IS_GLOBAL 1\n", source_atomics},
    {"cw_atomic_local_", "#define IS_GLOBAL 0\n", source_atomics},
    {"cw_complex_", source_complex_functions, source_analytic_functions},
    {"cw_even_", source_near_cosine, source_even_functions},
    {"cw_float_", source_float_functions, ""},
    {"cw_integer_", source_integer_functions, ""},
    {"cw_narrow_", source_narrow_floats, ""},
    {"cw_normal_", source_normal, source_near_cosine},
    {"cw_odd_", source_odd_floats, ""},
    {"cw_philox_", source_philox, ""},
    {"cw_power_", source_power, ""},
    {"cw_python_", source_python_numbers, ""},
    {"cw_special_", source_special_functions, ""},
    {"cw_turn_", source_turns, ""},
    {"cw_warp_", source_warps, ""},
};

static const char *const types[] = {"float",  "double", "char", "uchar", "short",
                                    "ushort", "int",    "uint", "long",  "ulong"};
static const char *const widths[] = {"", "2", "4", "8", "16"};
enum { VARIANTS = COUNT_OF(types) * COUNT_OF(widths) };

/* The number of the type and width that end a name, or -1. */
static int variant_of(const char *name) {
  const char *end = name;
  for (; isalnum((unsigned char)*end) || *end == '_'; end++) {
    if (*end == '_') name = end + 1;
  }
  for (int variant = 0; variant < VARIANTS; variant++) {
    char spelled[16];
    int length = snprintf(spelled, sizeof spelled, "%s%s", types[variant / COUNT_OF(widths)],
                          widths[variant % COUNT_OF(widths)]);
    if (length == end - name && strncmp(spelled, name, (size_t)length) == 0) return variant;
  }
  return -1;
}

static void print_family(int family, int variant, text *out) {
  const char *type = types[variant / COUNT_OF(widths)];
  const char *width = widths[variant % COUNT_OF(widths)];
  bool is_double = strcmp(type, "double") == 0;
  text_print(out,
             "#pragma OPENCL FP_CONTRACT OFF\n"
             "#define INLINE static inline CW_INLINE\n"
             "#define T %s%s\n"
             "#define PAIR %s2\n"
             "#define OWN(name) %s##name##_%s%s\n"
             "#define LIKE(type) type%s%s\n"
             "#define IS_DOUBLE %d\n#define IS_FLOAT %d\n#define T_LANES %s\n"
             "%s%s"
             "#undef INLINE\n#undef T\n#undef PAIR\n#undef OWN\n#undef LIKE\n#undef IS_DOUBLE\n"
             "#undef IS_FLOAT\n#undef T_LANES\n#pragma OPENCL FP_CONTRACT DEFAULT\n\n",
             type, width, type, families[family].prefix, type, width, *width ? "##" : "", width,
             is_double, is_double || strcmp(type, "float") == 0, *width ? width : "1",
             families[family].source, families[family].sequel);
}

void library_print(const char *source, text *out) {
  for (int family = 0; family < COUNT_OF(families); family++) {
    bool is_printed[VARIANTS] = {0};
    for (const char *at = source; (at = strstr(at, families[family].prefix)); at++) {
      int variant = variant_of(at);
      if (variant < 0 || is_printed[variant]) continue;
      is_printed[variant] = true;
      print_family(family, variant, out);
    }
  }
}

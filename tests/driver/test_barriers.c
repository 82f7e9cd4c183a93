/* The cure for barriers keeps a source's lines, and survives any text. */
#include <stdlib.h>
#include <string.h>

#include "driver/barriers/barriers.h"
#include "support/testing.h"

static const char sample[] =
    "#define SYNC barrier(CLK_LOCAL_MEM_FENCE) /* a\n comment */\n"
    "#define EACH(i, n) \\\n for (int i = 0; i < (n); i++)\n"
    "float sum(local float (*s)[4], int t);\n"
    "float sum(local float (*s)[4], int t) { if (t) return 0; SYNC; return s[0][t]; }\n"
    "kernel __attribute__((a(1))) void k(global float *x) {\n"
    "  local float s[4][4], one; // a comment\n"
    "again: EACH(j,\n 4) { if (sum(s, j)) break; else continue; }\n"
    "#pragma unroll\n"
    "  do { switch (x[0]) { case 1: SYNC; break; default: printf(\"}\"); } } while (x[1]);\n"
    "#if A\n  if (x[2]) goto again;\n#endif\n"
    "}\n";

static int lines_of(const char *source) {
  int count = 0;
  for (; *source; source++) count += *source == '\n';
  return count;
}

static bool is_cured(const char *source) {
  char *cured = NULL;
  assert_ok(barriers_straighten(source, &cured, &(bool){0}));
  bool has_changed = cured != NULL;
  free(cured);
  return has_changed;
}

static void every_line_stays(void **state) {
  (void)state;
  char *cured = NULL;
  bool is_whole = false;
  assert_ok(barriers_straighten(sample, &cured, &is_whole));
  assert_true(is_whole);
  assert_non_null(cured);
  assert_null(strstr(cured, "goto again"));
  assert_int_equal(lines_of(cured), lines_of(sample));
  free(cured);
  assert_false(is_cured("kernel void k(global int *x) { for (;;) x[0]++; /* no barrier */ }"));
}

static void damaged_sources_are_survived(void **state) {
  (void)state;
  static const size_t gaps[] = {1, 2, 3, 5, 8, 13, 34, sizeof sample};
  for (size_t start = 0; start < sizeof sample; start++) {
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++) {
      char *damaged = strdup(sample);
      size_t rest = start + gaps[i] < sizeof sample ? start + gaps[i] : sizeof sample - 1;
      memmove(damaged + start, damaged + rest, sizeof sample - rest);
      is_cured(damaged);
      free(damaged);
    }
  }
}

static void deep_nesting_is_survived(void **state) {
  (void)state;
  enum { DEPTH = 20000 };
  static char source[2 * DEPTH + 64] = "kernel void k(void) ";
  char *end = (char *)memset(source + strlen(source), '{', DEPTH) + DEPTH;
  memset(end + sprintf(end, "barrier(1);"), '}', DEPTH);
  is_cured(source);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_line_stays),
                                     cmocka_unit_test(damaged_sources_are_survived),
                                     cmocka_unit_test(deep_nesting_is_survived)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

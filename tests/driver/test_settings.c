/* Settings are read as people type them, and nonsense is refused by name. */
#include "processes.h"
#include "support/numbers.h"
#include "support/settings.h"

static void sizes_take_the_usual_spellings(void **state) {
  (void)state;
  const struct {
    const char *text;
    uint64_t bytes;
  } cases[] = {{"4096", 4096}, {"64M", 64 << 20}, {" 64 mb\r\n", 64 << 20},  {"1.5GiB", 3 << 29},
               {"2k", 2048},   {".5G", 1 << 29},  {"1T", UINT64_C(1) << 40}, {"100B", 100},
               {"  ", 7}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    uint64_t bytes = 7;
    environment_set("SIZE", cases[i].text);
    assert_ok(setting_bytes("SIZE", &bytes));
    assert_int_equal(bytes, cases[i].bytes);
  }
}

static void bad_sizes_are_refused(void **state) {
  (void)state;
  const char *const cases[] = {"0",   "-1G", "G",   "lots", "1,5G",
                               "1e9", "nan", "2GG", "50%",  "99999999999T"};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    uint64_t bytes = 7;
    environment_set("SIZE", cases[i]);
    assert_fails(setting_bytes("SIZE", &bytes), CW_ERROR_ARGUMENT, "SIZE is");
    assert_int_equal(bytes, 7);
  }
}

static void switches_take_words_in_any_case(void **state) {
  (void)state;
  const char *const cases[] = {" OFF ", "On", "0", "1\n", "False", "TRUE", "no", "Yes"};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    bool enabled = i % 2 == 0;
    environment_set("SWITCH", cases[i]);
    assert_ok(setting_switch("SWITCH", &enabled));
    assert_int_equal(enabled, i % 2);
  }
  environment_set("SWITCH", "maybe");
  assert_fails(setting_switch("SWITCH", &(bool){true}), CW_ERROR_ARGUMENT, "SWITCH is 'maybe'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sizes_take_the_usual_spellings),
      cmocka_unit_test(bad_sizes_are_refused),
      cmocka_unit_test(switches_take_words_in_any_case),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

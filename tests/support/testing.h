/* What every C test includes: cmocka, and checks that show Clearwing's own error message. */
#ifndef CW_TESTS_SUPPORT_TESTING_H
#define CW_TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "clearwing.h"
#include "support/platform/platform.h"
#include "support/systems.h"

/* cmocka's macro would hide the library's function of that name; tests use fail_msg. */
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

#define assert_ok(call) check_status((call), CW_OK, "", __FILE__, __LINE__)
/* The call must fail with `status`, and a message that contains `words`. */
#define assert_fails(call, status, words) check_status((call), status, words, __FILE__, __LINE__)

void check_status(cw_status got, cw_status expected, const char *words, const char *file, int line);
/* The first device in use; the test fails if there is none. */
cw_device *testing_device(void);

#define in_process(body) assert_true(body_has_passed(body_start(body)))
/* Runs `work` on that many threads at once, each with its number, and counts those that return
 * false. cmocka's checks work only on the main thread. */
int failures_on_threads(int count, bool (*work)(int thread));

/* A new, empty folder among the temporary files. The path lasts until the next call. */
const char *scratch_folder_new(void);
/* Removes a file, or a folder with all that it holds. */
bool remove_all(const char *path);
void write_file(const char *path, const char *contents);

#endif

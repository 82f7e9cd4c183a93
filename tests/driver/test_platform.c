/* The platform layer does the same on each system. */
#include <stdlib.h>
#include <string.h>

#include "driver/cache.h"
#include "driver/child.h"
#include "processes.h"
#include "support/settings.h"

enum { MILLISECOND = 1000000, LARGE_BYTES = 3 << 20 };

static int act_as_child(const char *role) {
  process_channel channel = process_become_child();
  puts("This must not reach the channel.");
  fflush(stdout);
  if (strcmp(role, "crash") == 0) abort();
  if (strcmp(role, "hang") == 0) {
    process_limit_life(1000);
    process_limit_life(1);
    for (;;) thread_sleep(MILLISECOND);
  }
  size_t bytes = 0;
  for (char *data; (data = message_receive(channel, &bytes)); free(data)) {
    message_send(channel, data, bytes);
  }
  process_leave(true);
}

static child start_self(const char *role) {
  char folder[PATH_BYTES], program[2 * PATH_BYTES];
  child started;
  assert_false(shared_library_own_folder(folder));
  snprintf(program, sizeof program, "%s/test_driver_platform%s", folder,
           this_system.program_suffix);
  assert_null(process_start((const char *[]){program, role, NULL}, &started));
  return started;
}

static void a_child_answers_until_it_is_hung_up_on(void **state) {
  (void)state;
  static char sent[LARGE_BYTES];
  for (int i = 0; i < LARGE_BYTES; i++) sent[i] = (char)(i % 251);
  child echo = start_self("echo, in two words"), other = start_self("echo");
  assert_false(channel_is_ready(echo.channel));
  assert_true(message_send(echo.channel, sent, sizeof sent));
  while (!channel_is_ready(echo.channel)) thread_sleep(MILLISECOND);
  size_t bytes = 0;
  char *answer = message_receive(echo.channel, &bytes);
  assert_int_equal(bytes, sizeof sent);
  assert_memory_equal(answer, sent, sizeof sent);
  free(answer);
  assert_null(process_finish(&echo).crash); /* the younger child does not hold its channel open */
  assert_null(process_finish(&other).crash);
}

static const char *crash_of(const char *role) {
  child doomed = start_self(role);
  assert_null(message_receive(doomed.channel, &(size_t){0}));
  assert_true(channel_is_ready(doomed.channel));
  assert_false(message_send(doomed.channel, "late", 4));
  return process_finish(&doomed).crash;
}

static void a_crash_a_hang_and_a_missing_program_are_told_apart(void **state) {
  (void)state;
  assert_true(has_in_any_case(crash_of("crash"), "aborted"));
  assert_string_equal(crash_of("hang"), "no answer in time");
  child missing;
  assert_non_null(process_start((const char *[]){"no such program", NULL}, &missing));
  assert_int_equal(missing.process, 0);
}

static void the_cache_may_lie_deep_and_in_any_alphabet(void **state) {
  char path[PATH_BYTES], entries[2 * PATH_BYTES];
  int length = snprintf(path, sizeof path, "%s", (const char *)*state);
  for (int i = 0; i < 30; i++) length += sprintf(path + length, "/Zoë's 模型 %d", i);
  environment_set("CLEARWING_CACHE_DIR", NULL);
  environment_set(this_system.caches.variable, path);
  assert_ok(cache_configure());
  cache_write("key", "data", 4);
  size_t bytes = 0;
  char *found = cache_read("key", &bytes);
  assert_true(found && bytes == 4 && memcmp(found, "data", 4) == 0);
  free(found);
  snprintf(entries, sizeof entries, "%s/clearwing/v1", path);
  assert_true(folder_is_private(entries));
  assert_true(folder_room(entries) > 0);
}

static void a_path_may_be_quoted_or_start_at_home(void **state) {
  (void)state;
  const char *const cases[][2] = {{" \"C:\\My 模型\" ", "C:\\My 模型"},
                                  {"~/a b", "/home/zoë/a b"},
                                  {"\"~\\a\"", "/home/zoë/a"},
                                  {"~a", "~a"},
                                  {"\"", "\""}};
  environment_set(this_system.home_variable, "/home/zoë");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char path[PATH_BYTES];
    environment_set("PLACE", cases[i][0]);
    assert_true(setting_path("PLACE", path));
    assert_string_equal(path, cases[i][1]);
  }
}

static void writes_to_a_closed_descriptor(void) { descriptor_write(99, "lost"); }

static void a_closed_descriptor_does_no_harm(void **state) {
  (void)state;
  in_process(writes_to_a_closed_descriptor);
}

static void a_wait_ends_when_its_time_is_up(void **state) {
  (void)state;
  mutex lock = {0};
  condition_variable never = {0};
  mutex_lock(&lock);
  assert_false(mutex_try_lock(&lock));
  int64_t start = clock_nanoseconds();
  assert_false(condition_wait(&never, &lock, 50LL * MILLISECOND));
  assert_true(clock_nanoseconds() - start >= 30LL * MILLISECOND); /* Windows counts in ticks */
  mutex_unlock(&lock);
}

int main(int count, char **arguments) {
  if (count > 1) return act_as_child(arguments[1]);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_child_answers_until_it_is_hung_up_on),
      cmocka_unit_test(a_crash_a_hang_and_a_missing_program_are_told_apart),
      isolated_test(the_cache_may_lie_deep_and_in_any_alphabet),
      cmocka_unit_test(a_path_may_be_quoted_or_start_at_home),
      cmocka_unit_test(a_closed_descriptor_does_no_harm),
      cmocka_unit_test(a_wait_ends_when_its_time_is_up),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

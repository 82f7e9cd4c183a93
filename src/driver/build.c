/* Builds programs on threads of their own: first all that the disk cache has, then the rest,
 * several at a time. Each request has its own threads, so a slow one holds up no other. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "driver/program.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/progress.h"
#include "support/wait_limit.h"

/* A caller's own stack may be too small for a compiler. */
enum { COMPILER_STACK_BYTES = 16 << 20 };

typedef enum { FROM_CACHE, FROM_SOURCE, FROM_CHILD } build_route;

/* The programs that one call has claimed. Its threads take them in turn, until one fails. */
typedef struct {
  build_route route;
  _Atomic size_t next;
  _Atomic bool has_failed;
  uint64_t stops_before;
  size_t count;
  driver_program *programs[]; /* retained */
} request;

static mutex lock;
static condition_variable request_ended;
static _Atomic uint64_t requests_begun, requests_ended, stops;
/* Since the last time that no request was open. */
static _Atomic int compiles_wanted, compiles_done;
static _Atomic int helper_count;

static cw_status build(driver_program *program, build_route route, child *compiler) {
  static mutex simulator;
  bool takes_turns = driver_has(program->device, TRAIT_IS_SIMULATOR);
  if (takes_turns) mutex_lock(&simulator);
  cw_status status = CW_OK;
  if (route == FROM_CACHE) {
    program->is_built = program_load(program);
  } else {
    status = route == FROM_CHILD ? program_compile_in(program, compiler) : program_compile(program);
    program->is_built = status == CW_OK;
    compiles_done++;
  }
  if (takes_turns) mutex_unlock(&simulator);
  return status;
}

static void *build_remaining(void *argument) {
  request *r = argument;
  child compiler = {0};
  for (size_t at; !r->has_failed && r->stops_before == stops && (at = r->next++) < r->count;) {
    driver_program *program = r->programs[at];
    cw_status status = program->is_built ? CW_OK : build(program, r->route, &compiler);
    if (status == CW_OK) continue;
    program->failure_status = status;
    program->failure = strdup(cw_last_error());
    r->has_failed = true;
  }
  process_finish(&compiler);
  return NULL;
}

/* All requests share one allowance of helpers. */
static void run_pass(request *r, build_route route, int64_t threads) {
  thread_handle helpers[MOST_CHILDREN];
  int count = 0;
  r->route = route;
  r->next = 0;
  while (count + 1 < threads && helper_count + 1 < child_most_at_once() &&
         thread_start(&helpers[count], build_remaining, r, COMPILER_STACK_BYTES)) {
    count++;
    helper_count++;
  }
  build_remaining(r);
  for (; count > 0; helper_count--) thread_join(helpers[--count]);
}

static void *serve(void *argument) {
  request *r = argument;
  run_pass(r, FROM_CACHE, smaller((int64_t)r->count, MOST_CHILDREN));
  int left = 0;
  for (size_t i = 0; i < r->count; i++) left += !r->programs[i]->is_built;
  compiles_wanted += left;
  /* Starting a child costs half a compile, so it takes two children with two each to gain. */
  bool in_children = driver_has(r->programs[0]->device, TRAIT_COMPILES_IN_TURN) && left >= 4 &&
                     child_most_at_once() > 1;
  run_pass(r, in_children ? FROM_CHILD : FROM_SOURCE,
           smaller(in_children ? left / 2 : left, MOST_CHILDREN));
  mutex_lock(&lock);
  for (size_t i = 0; i < r->count; i++) {
    r->programs[i]->is_claimed = false;
    driver_program_release(r->programs[i]);
  }
  free(r);
  if (++requests_ended == requests_begun) compiles_wanted = compiles_done = 0;
  condition_wake_all(&request_ended);
  mutex_unlock(&lock);
  return NULL;
}

/* A failure waits in its program until a caller hears of it. The next call builds it again. */
static cw_status take_failures(driver_program *const *programs, size_t count) {
  cw_status status = CW_OK;
  for (size_t i = 0; i < count; i++) {
    driver_program *program = programs[i];
    if (program->is_claimed || program->failure_status == CW_OK) continue;
    status = program->failure ? fail(program->failure_status, "%s", program->failure)
                              : fail_host_memory();
    free(program->failure);
    program->failure = NULL;
    program->failure_status = CW_OK;
  }
  return status;
}

/* Gives NULL if other requests have all that are not built. */
static cw_status claim(driver_program *const *programs, size_t count, request **claimed) {
  TRY(driver_check_process()); /* it may have begun to exit, and be past builds_stop */
  TRY(take_failures(programs, count));
  request *r = calloc(1, sizeof *r + sizeof *programs * count);
  if (!r) return fail_host_memory();
  for (size_t i = 0; i < count; i++) {
    if (programs[i]->is_built || programs[i]->is_claimed) continue;
    programs[i]->is_claimed = true;
    program_retain(r->programs[r->count++] = programs[i]);
  }
  r->stops_before = stops;
  requests_begun += r->count > 0;
  if (r->count > 0) {
    *claimed = r;
  } else {
    free(r);
  }
  return CW_OK;
}

cw_status driver_programs_request(driver_program *const *programs, size_t count, bool *are_built) {
  TRY(driver_check_process());
  size_t built = 0;
  while (built < count && programs[built]->is_built) built++;
  if ((*are_built = built == count)) return CW_OK;
  request *r = NULL;
  mutex_lock(&lock);
  cw_status status = claim(programs, count, &r);
  mutex_unlock(&lock);
  thread_handle thread;
  if (r && thread_start(&thread, serve, r, COMPILER_STACK_BYTES)) {
    thread_detach(thread);
  } else if (r) {
    serve(r);
  }
  return status;
}

uint64_t driver_builds_ended(void) { return requests_ended; }

bool driver_is_building(void) { return requests_ended < requests_begun; }

cw_status driver_builds_await(uint64_t ended, double seconds) {
  cw_status status = CW_OK;
  mutex_lock(&lock);
  while (requests_ended == ended && seconds > 0 && (status = wait_limit_check()) == CW_OK) {
    if (wait_for_signal(&request_ended, &lock, fmin(seconds, PROGRESS_SECONDS))) continue;
    seconds -= PROGRESS_SECONDS;
    if (compiles_wanted) progress_show("compiling kernels", compiles_done, compiles_wanted);
  }
  if (requests_ended != ended) progress_end();
  mutex_unlock(&lock);
  return status;
}

cw_status driver_programs_build(driver_program *const *programs, size_t count) {
  for (bool are_built = false;;) {
    uint64_t ended = requests_ended;
    TRY(driver_programs_request(programs, count, &are_built));
    if (are_built) return CW_OK;
    TRY(driver_builds_await(ended, INFINITY));
  }
}

void builds_stop(void) {
  mutex_lock(&lock);
  stops++;
  while (driver_is_building()) condition_wait(&request_ended, &lock, -1);
  mutex_unlock(&lock);
}

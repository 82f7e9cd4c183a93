/* The calling thread's limit on waiting, which cw_limit_waits sets. Only wait_limit.c knows it:
 * other code waits through these functions. Its clock starts at the first wait, so a call that
 * never waits never reads the time. */
#ifndef CW_SUPPORT_WAIT_LIMIT_H
#define CW_SUPPORT_WAIT_LIMIT_H

#include "clearwing.h"
#include "support/platform/platform.h"

typedef struct {
  double seconds;   /* 0 for no limit */
  int64_t deadline; /* on clock_nanoseconds' clock; 0 until the first wait */
} wait_limit;

wait_limit wait_limit_exchange(wait_limit next);

/* Runs a statement, which must not return, under a limit of its own. */
#define WITH_WAIT_LIMIT(limit, ...)                                                                \
  do {                                                                                             \
    wait_limit outer_limit = wait_limit_exchange((wait_limit){(limit), 0});                        \
    __VA_ARGS__;                                                                                   \
    wait_limit_exchange(outer_limit);                                                              \
  } while (0)
#define WITHOUT_WAIT_LIMIT(...) WITH_WAIT_LIMIT(0, __VA_ARGS__)

bool wait_is_limited(void);
/* Fails with CW_ERROR_TIMEOUT once the limit has passed. */
cw_status wait_limit_check(void);
/* Waits for the signal, but not past the limit, nor for over `seconds`. Says whether it came. */
bool wait_for_signal(condition_variable *signal, mutex *lock, double seconds);

#endif

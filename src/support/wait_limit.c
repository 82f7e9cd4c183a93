/* The calling thread's limit on waiting. */
#include "support/wait_limit.h"

#include <math.h>

#include "support/error.h"
#include "support/numbers.h"

enum { BILLION = 1000000000, LONGEST_SECONDS = 1 << 30 };

static _Thread_local wait_limit current;

void cw_limit_waits(double seconds) { current = (wait_limit){seconds > 0 ? seconds : 0, 0}; }

wait_limit wait_limit_exchange(wait_limit next) {
  wait_limit earlier = current;
  current = next;
  return earlier;
}

bool wait_is_limited(void) { return current.seconds > 0; }

static int64_t nanoseconds_left(void) {
  int64_t now = clock_nanoseconds();
  if (!current.deadline) {
    current.deadline = now + (int64_t)ceil(fmin(current.seconds, LONGEST_SECONDS) * BILLION);
  }
  return larger(current.deadline - now, 0);
}

cw_status wait_limit_check(void) {
  if (!wait_is_limited() || nanoseconds_left() > 0) return CW_OK;
  return fail(CW_ERROR_TIMEOUT, "the work is not done yet; renew cw_limit_waits and call again");
}

bool wait_for_signal(condition_variable *signal, mutex *lock, double seconds) {
  int64_t most = (int64_t)(fmin(seconds, LONGEST_SECONDS) * BILLION);
  return condition_wait(signal, lock, wait_is_limited() ? smaller(nanoseconds_left(), most) : most);
}

/* The process-wide counters behind cw_counter. */
#include "support/counters.h"

#include <stdatomic.h>
#include <string.h>

#include "clearwing.h"

#define COUNTER_NAME(name) #name,
static const char *const names[] = {COUNTERS(COUNTER_NAME)};
static _Atomic int64_t values[COUNTER_COUNT];

void counter_add(counter which, int64_t amount) {
  int64_t now = atomic_fetch_add(&values[which], amount) + amount;
  if (which != COUNTER_bytes_in_use) return;
  int64_t peak = values[COUNTER_peak_bytes];
  while (now > peak && !atomic_compare_exchange_weak(&values[COUNTER_peak_bytes], &peak, now)) {
  }
}

void counter_add_alone(counter which, int64_t amount) {
  int64_t before = atomic_load_explicit(&values[which], memory_order_relaxed);
  atomic_store_explicit(&values[which], before + amount, memory_order_relaxed);
}

const char *cw_counter_name(int index) {
  return index >= 0 && index < COUNTER_COUNT ? names[index] : NULL;
}

int64_t cw_counter(const char *name) {
  for (int i = 0; i < COUNTER_COUNT; i++) {
    if (strcmp(name, names[i]) == 0) return values[i];
  }
  return -1;
}

void cw_reset_peak_bytes(void) { values[COUNTER_peak_bytes] = values[COUNTER_bytes_in_use]; }

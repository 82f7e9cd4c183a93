/* Small helpers for the engine's tests, which run inside one scope each. */
#ifndef CW_TESTS_ENGINE_VALUES_H
#define CW_TESTS_ENGINE_VALUES_H

#include "support/testing.h"

#define SHAPE(...)                                                                                 \
  sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]) { __VA_ARGS__ }
#define SCOPED_TEST(test) cmocka_unit_test_setup_teardown(test, open_scope, close_scope)

int open_scope(void **state);
/* Also checks that the test left nothing pending and no device memory in use. */
int close_scope(void **state);

bool is_fusing(void);
/* CLEARWING_TEST_SMALL=1 keeps only small cases, for slow drivers and simulators. */
bool is_small_run(void);

/* Seeded float32 numbers in [centre - 1, centre + 1). */
cw_value *random_floats(double centre, int rank, const int64_t *shape);
/* The elements of a float32, int64 or bool value. They last until the test ends. */
double *read_numbers(cw_value *value);
double *zeroed_numbers(int64_t count);
void assert_numbers(cw_value *value, const double *expected, double tolerance);

cw_value *with_scalar(cw_op op, cw_value *x, double number);
/* Closes `scope`, and keeps `value` in the one around it. */
cw_value *keep_only(size_t scope, cw_value *value);
/* How much a counter grows while everything that is held is computed. */
int64_t cost_of_synchronizing(const char *counter);

#endif

/* A few small programs, built together, for the tests of the cache. */
#ifndef CW_TESTS_DRIVER_BUILDING_H
#define CW_TESTS_DRIVER_BUILDING_H

#include "clearwing.h"

/* With a source, also its kernel "extra". */
cw_status build_all(const char *extra_source);
/* Each builds and runs them, and checks how many were compiled in this process. */
void compiles_all(void);
void compiles_nothing(void);

#endif

/* Devices open once in a process, so tests of settings and start-up each take a process of their
 * own. The test program itself must then never touch a device. */
#ifndef CW_TESTS_DRIVER_PROCESSES_H
#define CW_TESTS_DRIVER_PROCESSES_H

#include "kernels.h"
#include "mock/control.h"

/* A test with an empty folder as its working directory, an empty cache in "cache" there, and none
 * of the settings that other tests change. */
#define isolated_test(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, leave_folder)
int enter_new_folder(void **state);
int leave_folder(void **state);

/* Makes PoCL the only system driver, and adds the mock one with these faults unless NULL. Where
 * the system's loader chooses the drivers there is no mock one, and a test of it ends here. */
void use_drivers(const char *faults);
/* The controls of the mock driver, after use_drivers. */
mock_controls *test_driver(void);

#endif

/* What a test in the same process can set in the test driver, and read from it. */
#ifndef CW_TESTS_DRIVER_MOCK_CONTROL_H
#define CW_TESTS_DRIVER_MOCK_CONTROL_H

#include <stdbool.h>
#include <stdint.h>

/* The driver exports one of these as `mock_control`. Calls and commands count from 1. */
typedef struct {
  _Atomic int64_t calls, commands;
  _Atomic int64_t failing_call;       /* it is refused */
  _Atomic bool keeps_failing;         /* and so are later calls of the same function */
  _Atomic int64_t failing_command;    /* it is accepted, and fails on the device */
  _Atomic int64_t references;         /* held on events, programs and kernels */
  _Atomic int64_t buffer_bytes;       /* of device memory */
  _Atomic int64_t longest_submission; /* in nanoseconds, as `item-nanoseconds` adds them up */
} mock_controls;

#endif

/* A program, as the files that keep, build and launch it share it. */
#ifndef CW_DRIVER_PROGRAM_H
#define CW_DRIVER_PROGRAM_H

#include "driver/child.h"
#include "driver/device.h"
#include "driver/list.h"

enum { MAX_BUFFERS = DRIVER_ARGUMENT_BYTES / 8, MAX_WORDS = DRIVER_ARGUMENT_BYTES / 4 };

/* What the kernel's arguments were last set to, since setting one costs more than comparing it. */
typedef struct {
  uint64_t buffers_released; /* the device's count at that time */
  int buffer_count, word_count;
  void *buffers[MAX_BUFFERS];
  uint32_t words[MAX_WORDS];
} bound_arguments;

struct driver_program {
  cw_device *device;
  const char *name;
  const char *source, *own_source; /* with the device's prelude, and without */

  /* Under the table's lock. */
  uint64_t hash;
  int references;
  driver_program *next_in_bucket;
  list_link in_unused;

  /* The claiming request's until `is_built`, and constant after. */
  _Atomic bool is_built;
  cl_program handle;
  cl_kernel kernel;

  /* Under the lock of builds, but that the claiming request sets the failure. */
  bool is_claimed;
  char *failure; /* of a build, until a caller has been told */
  cw_status failure_status;

  _Atomic double pace; /* see pace.h; 0 until a slice has been timed */
  _Atomic int trials;

  bound_arguments bound; /* under the queue's lock */

  /* For foreign kernels, under their own lock. */
  bool is_measured;
  uint64_t local_bytes;
  /* The last two sets of arguments for which `pace` was measured, and the earlier one's own. */
  uint32_t paced_words[2][MAX_WORDS];
  _Atomic double earlier_pace;
  _Atomic uint64_t accepted[16]; /* hashes of the kinds of launch that the driver has taken */
  /* Constant, since they follow from the source. */
  _Atomic bool is_brief, is_sliceable, has_atomics, prints;
  char strings[];
};

struct cw_kernel {
  driver_program *program;
  cw_kernel_info info;
  uint32_t parameter_count;
  char *source;
};

void program_retain(driver_program *program);

/* Three ways to give a program its kernel. `compiler` is started if it is not running. */
bool program_load(driver_program *program);
cw_status program_compile(driver_program *program);
cw_status program_compile_in(driver_program *program, child *compiler);

/* Why the driver did not take a launch: its code, and the parameter at fault or -1. */
typedef struct refusal {
  int code, parameter;
} refusal;

/* A command_function for a driver_launch, whose arguments it sets first. */
int launch_kernel(cw_device *device, cl_command_queue handle, const void *details, cl_event *event);
/* Enqueues a launch, or keeps in the backlog what has to be finished and cannot be enqueued now. */
cw_status launch_or_keep(cw_device *device, const driver_launch *launch);
/* Whether it is expected to take longer than one slice, or its pace is not known. */
bool launch_may_be_long(const cw_device *device, const driver_launch *launch);
/* Enqueues what is left of a launch, ahead of the backlog. `done` counts the groups enqueued. */
cw_status launch_in_slices(cw_device *device, const driver_launch *launch, size_t *done);

#endif

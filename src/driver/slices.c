/* Cuts a long launch into slices of work-groups, so that none comes near a GPU's watchdog. An
 * estimate can be far out for one kernel, so a program's first long slices are timed. A foreign
 * kernel has no estimate, and its groups may differ widely, so all its slices are. */
#include <math.h>

#include "driver/pace.h"
#include "driver/program.h"
#include "driver/queue.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/wait_limit.h"

/* The first trial may also time the driver's compiler. */
enum { TRIALS = 2 };
/* A foreign launch is cut at least so often, in case its later groups are the slow ones. */
enum { FEWEST_FOREIGN_SLICES = 16 };
/* The most that any card runs at once on a compute unit. */
enum { RESIDENT_ITEMS = 2560 };
static const double trial_seconds = 0.02;

static size_t groups_along(const driver_launch *launch, int axis) {
  return (size_t)larger((int64_t)launch->global[axis], 1) /
         (size_t)larger((int64_t)launch->local[axis], 1);
}

static int longest_axis(const driver_launch *launch) {
  int longest = 0;
  for (int axis = 1; axis < 3; axis++) {
    if (groups_along(launch, axis) > groups_along(launch, longest)) longest = axis;
  }
  return longest;
}

/* `launch` does `share` of the work that it declares. */
static cw_status enqueue(cw_device *device, const driver_launch *launch, double share) {
  command work = {.enqueue = launch_kernel,
                  .details = launch,
                  .action = "launch it",
                  .flops = share * (launch->flops + launch->other_operations),
                  .bytes = share * launch->bytes,
                  .pace = launch->program->pace,
                  .is_unpredictable = launch->parameters != NULL};
  return queue_add_now(device, &work, &(ticket){0});
}

/* The queue was empty before the slice that was just added. */
static cw_status time_slice(cw_device *device, int64_t started, double *seconds) {
  cw_status status;
  WITHOUT_WAIT_LIMIT(status = queue_wait_now(device, UINT64_MAX));
  *seconds = 1e-9 * (double)(clock_nanoseconds() - started);
  return status;
}

/* The length of a slice that gives every compute unit a group. Groups that use atomics may be
 * waiting for each other, so as many as could run at once stay together. */
static int64_t round_length(const cw_device *device, const driver_launch *launch, int axis) {
  size_t across = groups_along(launch, (axis + 1) % 3) * groups_along(launch, (axis + 2) % 3);
  int64_t groups = larger(device->found->info.compute_units, 1);
  if (launch->program->has_atomics) {
    groups *= divide_up(RESIDENT_ITEMS,
                        (int64_t)(launch->local[0] * launch->local[1] * launch->local[2]));
  }
  return divide_up(groups, (int64_t)across);
}

/* Equal slices within `most` each, in whole rounds of the device's compute units. */
static size_t slice_length(const cw_device *device, const driver_launch *launch, int axis,
                           size_t left, double most) {
  if (most >= (double)left) return left;
  int64_t round = round_length(device, launch, axis);
  int64_t length = (int64_t)((double)left / ceil((double)left / most));
  return (size_t)smaller(round_up(larger(length, 1), round), (int64_t)left);
}

static cw_status enqueue_slice(cw_device *device, const driver_launch *launch, int axis,
                               size_t length, size_t *done) {
  size_t groups = groups_along(launch, axis);
  size_t items = (size_t)larger((int64_t)launch->local[axis], 1);
  driver_launch slice = *launch;
  slice.global[axis] = length * items;
  slice.continues = *done > 0;
  if (launch->parameters) { /* see foreign_slices.cl */
    slice.offset[0] = *done;
    slice.offset[1] = groups;
    slice.offset[2] = (size_t)axis + 1;
  } else {
    slice.offset[axis] = *done * items;
  }
  TRY(enqueue(device, &slice, (double)length / (double)groups));
  *done += length;
  counter_add(COUNTER_slices, 1);
  return CW_OK;
}

static cw_status launch_slices(cw_device *device, const driver_launch *launch, size_t *done,
                               double nominal_seconds) {
  driver_program *program = launch->program;
  int axis = longest_axis(launch);
  size_t groups = groups_along(launch, axis);
  double each = nominal_seconds / (double)groups;
  while (*done < groups) {
    bool is_trial = program->trials < TRIALS;
    if (is_trial) TRY(queue_wait_now(device, UINT64_MAX));
    double pace = program->pace > 0 ? program->pace : device->pace;
    double most = (program->pace > 0 ? SLICE_SECONDS : trial_seconds) / (each * pace);
    size_t length = slice_length(device, launch, axis, groups - *done, most);
    /* A last slice of a few groups would say little of the kernel's speed. */
    is_trial &= (double)length > most / 16;
    int64_t started = clock_nanoseconds();
    TRY(enqueue_slice(device, launch, axis, length, done));
    if (!is_trial) continue;
    double seconds = 0;
    TRY(time_slice(device, started, &seconds));
    program->pace = seconds / (each * (double)length);
    program->trials++;
  }
  return CW_OK;
}

/* Slices start at one round, and double while they are short. The pace becomes that of them all. */
static cw_status launch_foreign_slices(cw_device *device, const driver_launch *launch, size_t *done,
                                       double nominal_seconds) {
  int axis = longest_axis(launch);
  size_t groups = groups_along(launch, axis), first = *done;
  int64_t round = round_length(device, launch, axis), length = round;
  double total_seconds = 0;
  while (*done < groups) {
    TRY(queue_wait_now(device, UINT64_MAX));
    if (*done > first) TRY(wait_limit_check());
    int64_t started = clock_nanoseconds();
    double seconds = 0;
    TRY(enqueue_slice(device, launch, axis, (size_t)smaller(length, (int64_t)(groups - *done)),
                      done));
    TRY(time_slice(device, started, &seconds));
    total_seconds += seconds;
    double most = fmin((double)length * fmin(2, SLICE_SECONDS / seconds),
                       (double)groups / FEWEST_FOREIGN_SLICES);
    length = larger((int64_t)most / round, 1) * round;
    launch->program->pace =
        fmax(total_seconds * (double)groups / (nominal_seconds * (double)(*done - first)),
             launch->program->earlier_pace);
  }
  return CW_OK;
}

static double nominal_seconds_of(const cw_device *device, const driver_launch *launch) {
  return pace_nominal_seconds(device, launch->flops + launch->other_operations, launch->bytes);
}

bool launch_may_be_long(const cw_device *device, const driver_launch *launch) {
  double nominal_seconds = nominal_seconds_of(device, launch), pace = launch->program->pace;
  if (pace > 0) return nominal_seconds * pace > SLICE_SECONDS;
  return launch->parameters || nominal_seconds * device->pace > trial_seconds;
}

static bool can_be_cut(const cw_device *device, const driver_launch *launch) {
  if (!launch->parameters) return device->has_watchdog;
  int axis = longest_axis(launch);
  return launch->program->is_sliceable &&
         (int64_t)groups_along(launch, axis) > round_length(device, launch, axis);
}

cw_status launch_in_slices(cw_device *device, const driver_launch *launch, size_t *done) {
  if (*done == 0 && !(can_be_cut(device, launch) && launch_may_be_long(device, launch)))
    return enqueue(device, launch, 1);
  return (launch->parameters ? launch_foreign_slices : launch_slices)(
      device, launch, done, nominal_seconds_of(device, launch));
}

/* Checks, keeps and launches the calls of foreign kernels. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/program.h"
#include "support/counters.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"

/* Unless it is brief, nothing says how long a foreign kernel runs, so one of this many work-items
 * is submitted by itself: it starts at once on every driver, and no batch of them meets a watchdog.
 */
enum { LONE_ITEMS = 1 << 14, FLOPS_PER_ITEM = 100 };

struct driver_invocation {
  cw_kernel kernel; /* with no source */
  cw_range range;
  uint64_t kind; /* a hash of what a driver may refuse it for */
  int count;
  struct kept_argument {
    cw_argument_kind kind;
    int operand;
    size_t bytes;
    const void *data;
  } arguments[]; /* followed by their data */
};

static mutex lock;

/* Some drivers abort the process on these. */
static cw_status check_launch(const cw_kernel *kernel, const cw_range *range, int count,
                              double local_bytes) {
  const char *name = kernel->program->name;
  if ((uint32_t)count != kernel->parameter_count) {
    return fail(CW_ERROR_ARGUMENT, "kernel '%s' has %u parameters, but its arguments fill %d", name,
                kernel->parameter_count, count);
  }
  if (local_bytes > (double)kernel->info.device_local_bytes) {
    return fail(
        CW_ERROR_UNSUPPORTED,
        "kernel '%s' needs %.0f bytes of local (shared) memory, and the device has %zu; use "
        "smaller tiles",
        name, local_bytes, (size_t)kernel->info.device_local_bytes);
  }
  double items = 1;
  double groups = 1;
  for (int axis = 0; axis < 3; axis++) {
    items *= (double)range->items[axis];
    groups *= (double)range->groups[axis];
  }
  if (items < 1 || items > (double)kernel->info.device_largest_group || groups > UINT32_MAX) {
    return fail(CW_ERROR_ARGUMENT,
                "kernel '%s' was given %.0f groups (blocks) of %.0f work-items (threads); the "
                "device takes fewer than 2^32 groups, of 1 to %zu",
                name, groups, items, (size_t)kernel->info.device_largest_group);
  }
  return CW_OK;
}

cw_status driver_invocation_new(const cw_kernel *kernel, const cw_range *range, int count,
                                const cw_argument *arguments, const int *operands,
                                driver_invocation **invocation) {
  uint64_t kind = hash_bytes(1, range->items, sizeof range->items);
  double local_bytes = (double)kernel->info.local_bytes;
  size_t data_bytes = 0;
  int parameters = count;
  for (const cw_argument *one = arguments; one < arguments + count; one++) {
    bool is_cell = one->kind != CW_ARGUMENT_BYTES && one->kind != CW_ARGUMENT_LOCAL;
    parameters += is_cell;
    if (one->kind == CW_ARGUMENT_LOCAL) local_bytes += (double)one->bytes;
    if (one->kind == CW_ARGUMENT_BYTES) data_bytes += one->bytes;
    kind = hash_mix(kind, is_cell ? 1 : one->bytes << 3 | one->kind);
  }
  TRY(check_launch(kernel, range, parameters, local_bytes));
  driver_invocation *made =
      malloc(sizeof *made + sizeof *made->arguments * (size_t)count + data_bytes);
  if (!made) return fail_host_memory();
  *made = (driver_invocation){*kernel, *range, kind, count};
  made->kernel.source = NULL;
  char *data = (char *)(made->arguments + count);
  for (int i = 0; i < count; i++) {
    const cw_argument *one = &arguments[i];
    made->arguments[i] = (struct kept_argument){one->kind, operands[i], one->bytes, NULL};
    if (one->kind != CW_ARGUMENT_BYTES) continue;
    made->arguments[i].data = memcpy(data, one->data, one->bytes);
    data += one->bytes;
  }
  program_retain(kernel->program);
  *invocation = made;
  return CW_OK;
}

void driver_invocation_release(driver_invocation *invocation) {
  if (invocation) driver_program_release(invocation->kernel.program);
  free(invocation);
}

static _Atomic uint64_t *acceptance_of(const driver_invocation *invocation) {
  driver_program *program = invocation->kernel.program;
  return &program->accepted[invocation->kind % COUNT_OF(program->accepted)];
}

bool driver_invocation_may_wait(const driver_invocation *invocation) {
  return *acceptance_of(invocation) == invocation->kind && !invocation->kernel.program->prints;
}

static cw_status explain(const cw_kernel *kernel, const driver_launch *launch, cw_status status) {
  const char *name = kernel->program->name;
  const size_t *local = launch->local;
  int code = launch->refusal->code;
  if (launch->refusal->parameter >= 0 && !opencl_is_shortage(code)) {
    return fail(CW_ERROR_ARGUMENT, "parameter %d of kernel '%s' does not take its argument (%s)",
                launch->refusal->parameter, name, opencl_error_name(code));
  }
  if (code == OCL_INVALID_WORK_GROUP_SIZE || code == OCL_INVALID_WORK_ITEM_SIZE ||
      code == OCL_OUT_OF_RESOURCES) {
    return fail(CW_ERROR_ARGUMENT,
                "kernel '%s' cannot run in groups (blocks) of %zu x %zu x %zu (%s); its driver "
                "promises %zu work-items at most",
                name, local[0], local[1], local[2], opencl_error_name(code),
                (size_t)kernel->info.largest_group);
  }
  return fail(status, "kernel '%s': %s", name, cw_last_error());
}

/* Any integer that a kernel is given may count its turns, so its pace is forgotten when one has
 * doubled since it was measured. The types are not known, so all are compared as unsigned words.
 * Two sets of arguments are remembered, since launches that alternate would all be measured. */
static void review_pace(const driver_launch *launch) {
  driver_program *program = launch->program;
  uint32_t words[MAX_WORDS] = {0};
  size_t count = 0;
  for (int i = 0; i < launch->parameter_count; i += 1 + launch->parameters[i].is_buffer) {
    const driver_parameter *parameter = &launch->parameters[i];
    if (parameter->is_buffer || !parameter->data) continue;
    size_t bytes =
        (size_t)smaller((int64_t)parameter->bytes, (int64_t)(sizeof *words * (MAX_WORDS - count)));
    memcpy(words + count, parameter->data, bytes);
    count += (size_t)divide_up((int64_t)bytes, sizeof *words);
  }
  mutex_lock(&lock);
  bool exceeds[2] = {false, false};
  for (size_t i = 0; i < 2 * count; i++)
    exceeds[i % 2] |= words[i / 2] / 2 > program->paced_words[i % 2][i / 2];
  bool was_long = launch_may_be_long(program->device, launch);
  if (was_long || (exceeds[0] && exceeds[1])) {
    memcpy(program->paced_words[1], was_long ? words : program->paced_words[0], sizeof words);
    memcpy(program->paced_words[0], words, sizeof words);
    program->earlier_pace = was_long ? 0 : program->pace;
  }
  if (exceeds[0] && exceeds[1]) program->pace = 0;
  mutex_unlock(&lock);
}

cw_status driver_invoke(const driver_invocation *invocation, const driver_block *operands,
                        bool is_promised) {
  static const driver_block nowhere;
  driver_parameter parameters[DRIVER_ARGUMENT_BYTES], *next = parameters;
  uint64_t offsets[DRIVER_MOST_OPERANDS], *offset = offsets;
  void *buffers[DRIVER_MOST_OPERANDS];
  char label[64] = "";
  driver_launch launch = {.program = invocation->kernel.program,
                          .buffers = buffers,
                          .label = label,
                          .is_promised = is_promised,
                          .parameters = parameters,
                          .refusal = &(refusal){OCL_SUCCESS, -1}};
  for (int i = 0; i < invocation->count; i++) {
    const struct kept_argument *one = &invocation->arguments[i];
    if (one->kind == CW_ARGUMENT_BYTES || one->kind == CW_ARGUMENT_LOCAL) {
      *next++ = (driver_parameter){one->bytes, one->data, false};
      continue;
    }
    const driver_block *block = one->operand < 0 ? &nowhere : &operands[one->operand];
    *offset = block->buffer ? block->offset + one->bytes : 0;
    *next++ = (driver_parameter){sizeof block->buffer, &block->buffer, true};
    *next++ = (driver_parameter){sizeof *offset, offset++, false};
    if (block->buffer) buffers[launch.buffer_count++] = block->buffer;
    launch.bytes += (double)block->bytes;
  }
  launch.parameter_count = (int)(next - parameters);
  double items = 1;
  for (int axis = 0; axis < 3; axis++) {
    launch.local[axis] = invocation->range.items[axis];
    launch.global[axis] = launch.local[axis] * invocation->range.groups[axis];
    items *= (double)launch.global[axis];
  }
  launch.other_operations = FLOPS_PER_ITEM * items;
  cw_device *device = launch.program->device;
  if (device->timing) snprintf(label, sizeof label, "%.0f work-items", items);
  if (launch.program->is_sliceable) review_pace(&launch);
  cw_status status = launch_or_keep(device, &launch);
  if (status != CW_OK) return explain(&invocation->kernel, &launch, status);
  *acceptance_of(invocation) = invocation->kind;
  counter_add(COUNTER_launches, 1);
  /* It is enqueued, so a failure to submit it is for the next submission to report. */
  if (items >= LONE_ITEMS && !launch.program->is_brief) (void)driver_submit(device);
  return CW_OK;
}

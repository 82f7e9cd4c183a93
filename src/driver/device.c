/* Opens the chosen devices, once, and looks after them at fork and exit. */
#include "driver/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/barriers/cure.h"
#include "driver/pace.h"
#include "driver/probing.h"
#include "driver/queue.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"
#include "support/settings.h"

static mutex lock;
static cw_device devices[DRIVER_MAX_DEVICES];
static _Atomic int device_count; /* 0 until they are open */
static int chosen_count;
/* Devices that are open but not in use fill the array from its end. */
static _Atomic int first_extra = DRIVER_MAX_DEVICES;
static bool has_loaded_driver, is_forked, is_abandoned;
static _Atomic uintptr_t exiting_thread;

const char *cw_version(void) { return CW_VERSION; }

static void note_fork(void) {
  if (has_loaded_driver || !mutex_try_lock(&lock)) {
    is_forked = true;
  } else {
    mutex_unlock(&lock);
  }
}

bool device_is_forked(void) { return is_forked; }

cw_status driver_check_process(void) {
  if (exiting_thread && exiting_thread != thread_identity())
    return fail(CW_ERROR_DRIVER, "the process is exiting");
  if (!is_forked) return CW_OK;
  return fail(CW_ERROR_DRIVER,
              "this process was forked after its parent began to use OpenCL, which drivers do not "
              "survive; start workers with multiprocessing's 'spawn' method, or fork earlier");
}

/* A driver's threads crash if its destructors run under them, so other threads may start no more
 * work. Nothing is released, and backlogs are dropped. */
static void wait_for_devices(bool is_exiting) {
  if (is_forked) return;
  if (is_exiting) exiting_thread = thread_identity();
  if (is_abandoned) return;
  builds_stop();
  for (int i = 0; i < DRIVER_MAX_DEVICES; i++) {
    if (i >= device_count && i < first_extra) continue;
    if (!driver_has(&devices[i], TRAIT_IS_SIMULATOR)) queue_drain(&devices[i]);
  }
}

void cw_private_abandon_work(void) { is_abandoned = true; }

__attribute__((constructor)) static void watch_process(void) {
  process_at_fork(NULL, NULL, note_fork);
  process_at_exit(wait_for_devices);
}

/* A card usually drives the desktop too, and overfilling it makes amdgpu and Windows page, not
 * fail. An integrated GPU may claim nearly all of the machine's memory, which the program needs as
 * well. */
uint64_t device_default_budget(const cw_device_info *info) {
  int64_t memory = (int64_t)info->memory_bytes;
  if (info->kind == CW_CPU || info->kind == CW_OTHER_DEVICE) return info->memory_bytes;
  int64_t reserve = smaller(larger(memory / 8, 256 << 20), 1 << 30);
  int64_t budget = memory - smaller(reserve, memory / 4);
  if (info->kind == CW_DISCRETE_GPU) return (uint64_t)budget;
  return (uint64_t)smaller(budget, (int64_t)machine_memory_bytes() / 2);
}

static cw_status find_again(const candidate *found, opencl_device *device) {
  opencl_device listed[OPENCL_MAX_DEVICES];
  device_report now = {0};
  int count = 0;
  if (found->report->shares_llvm) TRY(opencl_check_isolation(found->library));
  vendors_request(found->report->requests);
  has_loaded_driver = true;
  cw_status status = opencl_load(found->library, listed, &count);
  if (found->position < count) report_describe(&listed[found->position], &now);
  if (status == CW_OK && strcmp(now.name, found->info.name) == 0 &&
      strcmp(now.driver_version, found->info.driver_version) == 0) {
    *device = listed[found->position];
    return CW_OK;
  }
  probing_forget(found->library);
  return fail(CW_ERROR_NO_DEVICE, "%s cannot be opened (%s); run the program again to look afresh",
              found->info.name,
              status == CW_OK ? "it has changed since its test" : cw_last_error());
}

/* Takes up where an earlier, failed attempt stopped. */
static cw_status open_device(cw_device *device) {
  if (!device->opencl.id) TRY(find_again(device->found, &device->opencl));
  if (!device->context) TRY(opencl_context_new(&device->opencl, &device->context));
  device->handles =
      (cw_opencl_handles){device->opencl.platform, device->opencl.id, device->context,
                          this_system.opencl_loader ? NULL : *(void **)device->opencl.platform};
  if (!device->queue) TRY(queue_new(device, &device->queue));
  pace_init(device);
  if (!device->backlog) device->backlog = backlog_new();
  if (!device->pool) device->pool = pool_new();
  if (!device->staging) device->staging = staging_new();
  if (!device->programs) device->programs = program_table_new();
  if (!device->prelude) device->prelude = traits_prelude_new(device->found->report->traits);
  return device->backlog && device->pool && device->staging && device->programs && device->prelude
             ? CW_OK
             : fail_host_memory();
}

static cw_status assign(int index, const candidate *found) {
  cw_device *device = &devices[index];
  if (device->found != found) *device = (cw_device){.index = index, .found = found};
  device->first_budget = device_default_budget(&found->info);
  device->is_pooled = true;
  TRY(setting_bytes("CLEARWING_MEMORY_LIMIT", &device->first_budget));
  device->budget = device->first_budget;
  return setting_switch("CLEARWING_POOL", &device->is_pooled);
}

static cw_status choose_devices(void) {
  if (chosen_count > 0) return CW_OK;
  const candidate *chosen[DRIVER_MAX_DEVICES];
  int count = 0;
  TRY(discovery_choose(chosen, &count));
  for (int i = 0; i < count; i++) TRY(assign(i, chosen[i]));
  chosen_count = count;
  return CW_OK;
}

static cw_status open_devices(void) {
  if (device_count > 0) return CW_OK;
  TRY(choose_devices());
  int count = chosen_count;
  chosen_count = 0; /* after a failure, the next attempt may choose others */
  for (int i = 0; i < count; i++) TRY(open_device(&devices[i]));
  device_count = chosen_count = count;
  process_at_exit(wait_for_devices);
  return CW_OK;
}

const cw_device_info *cw_chosen_info(int index) {
  if (driver_check_process() != CW_OK) return NULL;
  mutex_lock(&lock);
  bool exists = choose_devices() == CW_OK && index >= 0 && index < chosen_count;
  const cw_device_info *info = exists ? &devices[index].found->info : NULL;
  mutex_unlock(&lock);
  return info;
}

int cw_device_count(void) {
  if (driver_check_process() != CW_OK) return 0;
  if (device_count == 0) {
    mutex_lock(&lock);
    open_devices();
    mutex_unlock(&lock);
  }
  return device_count;
}

cw_device *cw_device_get(int index) {
  int count = cw_device_count();
  if (index >= 0 && index < count) return &devices[index];
  if (count > 0) {
    fail(CW_ERROR_ARGUMENT,
         "there is no device %d among the %d in use; list several in CLEARWING_DEVICE", index,
         count);
  }
  return NULL;
}

static int list_discovered(const candidate **list) {
  int count = 0;
  if (driver_check_process() != CW_OK) return 0;
  mutex_lock(&lock);
  discovery_list(list, &count);
  mutex_unlock(&lock);
  return count;
}

int cw_discovered_count(void) {
  const candidate *list = NULL;
  return list_discovered(&list);
}

const cw_device_info *cw_discovered_info(int index) {
  const candidate *list = NULL;
  int count = list_discovered(&list);
  if (index >= 0 && index < count) return &list[index].info;
  if (list) fail(CW_ERROR_ARGUMENT, "there is no entry %d among the %d discovered", index, count);
  return NULL;
}

static cw_status open_discovered(const cw_device_info *info, cw_device **device) {
  if (info->problem) return fail(CW_ERROR_NO_DEVICE, "%s: %s", info->name, info->problem);
  TRY(choose_devices());
  for (int i = 0; i < DRIVER_MAX_DEVICES; i++) {
    if ((i >= chosen_count && i < first_extra) || &devices[i].found->info != info) continue;
    *device = &devices[i];
    return i < chosen_count ? open_devices() : CW_OK;
  }
  if (first_extra == chosen_count) {
    return fail(CW_ERROR_UNSUPPORTED, "at most %d devices can be open", DRIVER_MAX_DEVICES);
  }
  /* The description is its candidate's first member. */
  TRY(assign(first_extra - 1, (const candidate *)info));
  TRY(open_device(&devices[first_extra - 1]));
  *device = &devices[--first_extra];
  process_at_exit(wait_for_devices);
  return CW_OK;
}

cw_device *cw_opencl_open(int index) {
  const cw_device_info *info = cw_discovered_info(index);
  if (!info) return NULL;
  cw_device *device = NULL;
  mutex_lock(&lock);
  cw_status status = open_discovered(info, &device);
  mutex_unlock(&lock);
  return status == CW_OK ? device : NULL;
}

const cw_opencl_handles *cw_opencl_describe(const cw_device *device) {
  return device ? &device->handles : NULL;
}

barrier_cure *cw_private_cure_new(const void *device_id, const char *source, const char *options) {
  const cw_device *found = NULL;
  for (const cw_device *device = devices; device < devices + DRIVER_MAX_DEVICES; device++) {
    if (device_id && device->opencl.id == device_id) found = device;
  }
  return barrier_cure_new(found, "", source, options);
}

const cw_device_info *cw_device_describe(const cw_device *device) {
  return device ? &device->found->info : NULL;
}

int driver_device_index(const cw_device *device) { return device->index; }

uint32_t driver_vendor_id(const cw_device *device) { return device->found->report->vendor_id; }

bool driver_has(const cw_device *device, trait which) {
  return device->found->report->traits >> which & 1;
}

cw_status driver_child_start(const cw_device *device, const char *task, child *started) {
  const candidate *found = device->found;
  char position[16];
  snprintf(position, sizeof position, "%d", found->position);
  TRY(child_start(found->library, position, task, started));
  if (task) message_send(started->channel, found->report, sizeof *found->report);
  return CW_OK;
}

void driver_identify(const cw_device *device, text *out) {
  const cw_device_info *info = &device->found->info;
  text_print(out, "%s\n%s\n%s\n%s\n", info->platform, info->name, info->driver_version,
             device->opencl.build_options);
}

int driver_native_vector_width(const cw_device *device) {
  return (int)larger(device->found->report->vector_width, 1);
}

uint64_t driver_memory_budget(const cw_device *device) { return device->budget; }

bool driver_is_pooled(const cw_device *device) { return device->is_pooled; }

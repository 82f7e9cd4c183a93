/* The drivers of Windows, none of which has been run, are given the right kind, profile, budget and
 * rank when they answer as in users' published listings, or for OpenCLOn12 as in its source.
 * The listings are in hashcat's issues 1616, 1662, 3270 and 3275, and John the Ripper's manual. */
#include <string.h>

#include "driver/device.h"
#include "driver/discovery.h"
#include "driver/pace.h"
#include "kernels/profile.h"
#include "support/numbers.h"
#include "support/testing.h"

typedef struct {
  const char *platform, *name;
  uint64_t vendor_id, is_cpu, is_unified, memory_mib, largest_mib;
  int rank; /* lower is preferred */
  cw_device_kind kind;
  const char *profile;
  uint64_t budget_mib;
} listing;

#define AMD "AMD Accelerated Parallel Processing"

static const listing listings[] = {
    {"OpenCLOn12", "Microsoft Basic Render Driver", 0x1414, 0, 1, 2048, 512, 5, CW_CPU, "cpu",
     2048},
    {"OpenCLOn12", "Intel(R) HD Graphics 4400", VENDOR_INTEL, 0, 1, 2048, 512, 3, CW_INTEGRATED_GPU,
     "intel", 1792},
    {"OpenCLOn12", "AMD Radeon RX 7800 XT", VENDOR_AMD, 0, 0, 16384, 1024, 1, CW_DISCRETE_GPU,
     "gcn", 15360},
    {AMD, "Intel(R) Celeron(R) CPU G1840", VENDOR_AMD, 1, 1, 8192, 2048, 4, CW_CPU, "cpu", 8192},
    {"Intel(R) OpenCL", "Intel(R) HD Graphics 4400", VENDOR_INTEL, 0, 1, 1629, 407, 2,
     CW_INTEGRATED_GPU, "intel", 1373},
    {AMD, "gfx902", VENDOR_AMD, 0, 1, 5672, 3081, 2, CW_INTEGRATED_GPU, "gcn", 4963},
    {AMD, "Tonga", VENDOR_AMD, 0, 0, 2048, 1523, 0, CW_DISCRETE_GPU, "gcn", 1792},
    {"NVIDIA CUDA", "GeForce GT 630", VENDOR_NVIDIA, 0, 0, 1024, 256, 0, CW_DISCRETE_GPU, "nvidia",
     768},
};

static int answer(const void *from, size_t bytes, void *to, size_t *size) {
  memcpy(to, from, bytes);
  if (size) *size = bytes;
  return OCL_SUCCESS;
}

static int ask_platform(cl_platform_id id, uint32_t property, size_t room, void *to, size_t *size) {
  (void)property, (void)room;
  const listing *listed = (const listing *)id;
  return answer(listed->platform, strlen(listed->platform) + 1, to, size);
}

static int ask_device(cl_device_id id, uint32_t property, size_t room, void *to, size_t *size) {
  (void)room;
  const listing *listed = (const listing *)id;
  uint64_t number = 0;
  switch (property) {
  case OCL_DEVICE_NAME: return answer(listed->name, strlen(listed->name) + 1, to, size);
  case OCL_DEVICE_TYPE: number = listed->is_cpu ? OCL_DEVICE_TYPE_CPU : OCL_DEVICE_TYPE_GPU; break;
  case OCL_DEVICE_VENDOR_ID: number = listed->vendor_id; break;
  case OCL_DEVICE_HOST_UNIFIED_MEMORY: number = listed->is_unified; break;
  case OCL_DEVICE_GLOBAL_MEM_SIZE: number = listed->memory_mib << 20; break;
  case OCL_DEVICE_MAX_MEM_ALLOC_SIZE: number = listed->largest_mib << 20; break;
  default: break;
  }
  return answer(&number, sizeof number, to, size);
}

static opencl_device device_of(int index) {
  return (opencl_device){{.GetPlatformInfo = ask_platform, .GetDeviceInfo = ask_device},
                         (cl_platform_id)&listings[index],
                         (cl_device_id)&listings[index],
                         ""};
}

static void positions_do_not_depend_on_the_loaders_order(void **state) {
  (void)state;
  enum { COUNT = COUNT_OF(listings) };
  opencl_device forwards[COUNT], backwards[COUNT];
  for (int i = 0; i < COUNT; i++) forwards[i] = backwards[COUNT - 1 - i] = device_of(i);
  opencl_sort(forwards, COUNT);
  opencl_sort(backwards, COUNT);
  for (int i = 0; i < COUNT; i++) assert_ptr_equal(forwards[i].id, backwards[i].id);
}

static void each_gets_its_kind_profile_budget_and_rank(void **state) {
  (void)state;
  static device_report reports[COUNT_OF(listings)];
  environment_set("CLEARWING_PROFILE", NULL);
  environment_set(this_system.settings.variable, "/no tuned profiles");
  for (int i = 0; i < COUNT_OF(listings); i++) {
    const opencl_device device = device_of(i);
    report_describe(&device, &reports[i]);
    assert_ok(discovery_assume("OpenCL.dll", i, &reports[i]));
  }
  const candidate *ranked = NULL;
  assert_ok(discovery_list(&ranked, &(int){0}));
  for (int i = 0; i < COUNT_OF(listings); i++) {
    profile *tuning = NULL;
    const listing *listed = &listings[ranked[i].position];
    int64_t budget = (int64_t)listed->budget_mib << 20;
    if (listed->kind == CW_INTEGRATED_GPU)
      budget = smaller(budget, (int64_t)machine_memory_bytes() / 2);
    assert_true(i == 0 || listings[ranked[i - 1].position].rank <= listed->rank);
    assert_int_equal(ranked[i].info.kind, listed->kind);
    assert_int_equal(device_default_budget(&ranked[i].info), budget);
    assert_int_equal(ranked[i].info.largest_buffer_bytes >> 20, listed->largest_mib);
    cw_device device = {.found = &ranked[i]};
    pace_init(&device);
    assert_int_equal(device.has_watchdog, listed->kind != CW_CPU); /* so long launches are sliced */
    assert_ok(profile_new(&device, &tuning));
    assert_string_equal(profile_name(tuning), listed->profile);
    profile_release(tuning);
  }
  const candidate *chosen[DRIVER_MAX_DEVICES];
  environment_set("CLEARWING_DEVICE", "gpu,gpu,gpu");
  assert_ok(discovery_choose(chosen, &(int){0}));
  assert_int_equal(chosen[2]->info.kind, CW_INTEGRATED_GPU); /* and no card twice */
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(positions_do_not_depend_on_the_loaders_order),
                                     cmocka_unit_test(each_gets_its_kind_profile_budget_and_rank)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Gives a test a folder and drivers of its own. */
#include "processes.h"

int enter_new_folder(void **state) {
  *state = (void *)scratch_folder_new();
  environment_set("CLEARWING_CACHE_DIR", "cache");
  environment_set("CLEARWING_CACHE_LIMIT", NULL);
  environment_set("CLEARWING_MEMORY_LIMIT", NULL);
  environment_set("CLEARWING_POOL", NULL);
  environment_set("CLEARWING_DEVICE", NULL);
  return !folder_enter(*state);
}

int leave_folder(void **state) { return !folder_enter("..") || !remove_all(*state); }

static const char *mock_path(void) {
  static char mock[2 * PATH_BYTES];
  char folder[PATH_BYTES];
  shared_library_own_folder(folder);
  snprintf(mock, sizeof mock, "%s/libmock_driver.so", folder);
  return mock;
}

void use_drivers(const char *faults) {
  if (this_system.opencl_loader) {
    if (faults) skip();
    return;
  }
  environment_set("OCL_ICD_VENDORS", "libpocl.so.2");
  environment_set("OCL_ICD_FILENAMES", faults ? mock_path() : NULL);
  environment_set("MOCK_FAULTS", faults);
}

mock_controls *test_driver(void) {
  static mock_controls *controls;
  if (controls) return controls;
  void *library = shared_library_open(mock_path(), false);
  assert_non_null(library);
  return controls = shared_library_symbol(library, "mock_control");
}

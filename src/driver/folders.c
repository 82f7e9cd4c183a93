/* Chooses and makes the folders of caches. */
#include "driver/folders.h"

#include <string.h>

#include "support/settings.h"

enum { LEAST_FREE_BYTES = 16 << 20 };

static void make_folders(char *path) {
  for (char *slash = path; (slash = strpbrk(slash + 1, "/\\"));) {
    char kept = *slash;
    *slash = '\0';
    folder_make(path);
    *slash = kept;
  }
  folder_make(path);
}

/* Caches hold machine code, so a folder that someone else could write to is not used. */
bool folders_open_cache(const char *name, char path[PATH_BYTES]) {
  char base[PATH_BYTES], chosen[2 * PATH_BYTES];
  if (!setting_path("CLEARWING_CACHE_DIR", base) &&
      !setting_user_folder(&this_system.caches, "clearwing", base)) {
    return false;
  }
  snprintf(chosen, sizeof chosen, "%s/%s", base, name);
  make_folders(chosen);
  return path_resolve(chosen, path) && folder_is_private(path);
}

void folders_house_pocl(void) {
  char path[PATH_BYTES];
  if (environment_get("POCL_CACHE_DIR", path, sizeof path)) return;
  if (setting_user_folder(&this_system.caches, "pocl/kcache", path)) {
    make_folders(path);
    if (folder_room(path) >= LEAST_FREE_BYTES) return;
  }
  if (!folder_temporary("clearwing-pocl", path)) return;
  folder_make(path);
  if (folder_is_private(path)) environment_set("POCL_CACHE_DIR", path);
}

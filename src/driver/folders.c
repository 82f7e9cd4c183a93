/* Chooses and makes the folders of caches. */
#include "driver/folders.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "support/settings.h"

enum { LEAST_FREE_BYTES = 16 << 20 };

static bool in_users_cache(const char *program, const char *name, char *path) {
  char base[PATH_MAX];
  const char *home = getenv("HOME");
  if (setting_text("XDG_CACHE_HOME", base, sizeof base) && base[0] == '/') {
    return snprintf(path, PATH_MAX, "%s/%s/%s", base, program, name) < PATH_MAX;
  }
  return home && *home &&
         snprintf(path, PATH_MAX, "%s/.cache/%s/%s", home, program, name) < PATH_MAX;
}

static bool choose_own(const char *name, char *path) {
  char base[PATH_MAX];
  if (!setting_text("CLEARWING_CACHE_DIR", base, sizeof base)) {
    return in_users_cache("clearwing", name, path);
  }
  /* Outside a shell (a service file, a notebook) nobody has expanded the tilde. */
  const char *home = getenv("HOME");
  bool in_home = home && strncmp(base, "~/", 2) == 0;
  return snprintf(path, PATH_MAX, "%s%s/%s", in_home ? home : "", base + in_home, name) < PATH_MAX;
}

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
  mkdir(path, S_IRWXU);
}

/* Caches hold machine code, so a folder that someone else could write to is not used. */
static bool is_private(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         !(status.st_mode & (S_IWGRP | S_IWOTH));
}

bool folders_open_cache(const char *name, char path[PATH_MAX]) {
  char chosen[PATH_MAX];
  if (!choose_own(name, chosen)) return false;
  make_folders(chosen);
  return realpath(chosen, path) && is_private(path);
}

static bool has_room(char *path) {
  char trial[2 * PATH_MAX];
  struct statvfs disk;
  make_folders(path);
  snprintf(trial, sizeof trial, "%s/trial-XXXXXX", path);
  return mkdtemp(trial) && rmdir(trial) == 0 && statvfs(path, &disk) == 0 &&
         (disk.f_blocks == 0 || disk.f_bavail * disk.f_frsize >= LEAST_FREE_BYTES);
}

void folders_house_pocl(void) {
  char path[PATH_MAX + 32];
  char base[PATH_MAX];
  if (getenv("POCL_CACHE_DIR") || (in_users_cache("pocl", "kcache", path) && has_room(path)))
    return;
  bool has_base = setting_text("TMPDIR", base, sizeof base);
  snprintf(path, sizeof path, "%s/clearwing-pocl-%u", has_base ? base : P_tmpdir, geteuid());
  mkdir(path, S_IRWXU);
  if (is_private(path)) setenv("POCL_CACHE_DIR", path, 0);
}

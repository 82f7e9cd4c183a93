/* systems.h on Windows. With no fork, the program runs again, and is told where the body lies. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <aclapi.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>

#include "support/platform/platform.h"
#include "support/systems.h"

enum { PATIENCE_SECONDS = 300 };

/* NOLINTBEGIN(bugprone-reserved-identifier, performance-no-int-to-ptr) */
/* Wine hands out low addresses, where a pointer that was cut to 32 bits would still work. */
static void take_low_addresses(void) {
  const uintptr_t step = 1 << 16, end = UINT64_C(1) << 32;
  MEMORY_BASIC_INFORMATION region;
  for (uintptr_t at = step; at < end && VirtualQuery((void *)at, &region, sizeof region);) {
    size_t bytes = region.RegionSize < end - at ? region.RegionSize : end - at;
    if (region.State == MEM_FREE) VirtualAlloc((void *)at, bytes, MEM_RESERVE, PAGE_NOACCESS);
    at = (at + bytes + step - 1) / step * step;
  }
}

/* The linker's --wrap puts this before the test's own main. */
int __real_main(int count, char **arguments);

int __wrap_main(int count, char **arguments) {
  take_low_addresses();
  if (count != 2 || strcmp(arguments[0], "body") != 0) return __real_main(count, arguments);
  environment_set("CMOCKA_TEST_ABORT", "1");
  process_limit_life(PATIENCE_SECONDS);
  ((void (*)(void))((intptr_t)__wrap_main + strtoll(arguments[1], NULL, 10)))();
  return EXIT_SUCCESS;
}
/* NOLINTEND(bugprone-reserved-identifier, performance-no-int-to-ptr) */

const bool processes_are_forked = false;

intptr_t body_start(void (*body)(void)) {
  wchar_t program[PATH_BYTES], distance[32];
  GetModuleFileNameW(NULL, program, PATH_BYTES);
  _i64tow((intptr_t)body - (intptr_t)__wrap_main, distance, 10);
  fflush(NULL);
  return _wspawnl(_P_NOWAIT, program, L"body", distance, NULL);
}

bool body_has_passed(intptr_t process) {
  int status = -1;
  return process != -1 && _cwait(&status, process, 0) != -1 && status == 0;
}

typedef struct {
  wchar_t is[PATH_BYTES];
} wide_path;

/* The prefix lets it be long. */
static wide_path wide_path_of(const char *path) {
  char resolved[PATH_BYTES] = "";
  wide_path wide = {L"\\\\?\\"};
  path_resolve(path, resolved);
  for (char *slash = resolved; (slash = strchr(slash, '/'));) *slash = '\\';
  MultiByteToWideChar(CP_UTF8, 0, resolved, -1, wide.is + 4, PATH_BYTES - 4);
  return wide;
}

bool folder_enter(const char *path) { return SetCurrentDirectoryW(wide_path_of(path).is + 4); }

bool folder_remove(const char *path) { return RemoveDirectoryW(wide_path_of(path).is); }

bool folder_open_to_all(const char *path) {
  wide_path wide = wide_path_of(path);
  EXPLICIT_ACCESS_W everyone;
  ACL *rights = NULL;
  BuildExplicitAccessWithNameW(&everyone, L"Everyone", FILE_ALL_ACCESS, GRANT_ACCESS, 0);
  bool is_open = !SetEntriesInAclW(1, &everyone, NULL, &rights) &&
                 !SetNamedSecurityInfoW(wide.is, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL,
                                        NULL, rights, NULL);
  LocalFree(rights);
  return is_open;
}

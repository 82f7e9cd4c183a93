/* Runs the probe program, which lies beside the library, on all untested drivers at once, and keeps
 * its reports for as long as nothing that they depend on changes. */
#include "driver/probing.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "driver/cache.h"
#include "support/numbers.h"

#define PROBE_NAME "clearwing-probe"

/* A failure may pass (a busy card, a full disk), so it is believed only for a while. */
enum { FAILURE_LIFETIME_SECONDS = 600 };

typedef struct {
  char text[REPORT_TEXT_BYTES + 128];
} report_key;

typedef struct {
  pid_t process; /* 0 if none was started */
  int output;
} running_probe;

/* Summed, so that the order of the variables does not matter. */
static uint64_t hash_driver_variables(void) {
  static const char *const prefixes[] = {"LD_LIBRARY_PATH=",
                                         "RUSTICL_",
                                         "MESA_",
                                         "LP_",
                                         "DRI_",
                                         "AMD_",
                                         "GPU_",
                                         "ROCR_",
                                         "HSA_",
                                         "HIP_VISIBLE",
                                         "POCL_",
                                         "NEO",
                                         "IGC_",
                                         "ZE_",
                                         "Override",
                                         "OCLGRIND_",
                                         "CL_CONFIG_",
                                         "CUDA_VISIBLE",
                                         "CUDA_DEVICE_ORDER"};
  uint64_t sum = 0;
  for (char **variable = environ; variable && *variable; variable++) {
    for (int i = 0; i < COUNT_OF(prefixes); i++) {
      if (strncmp(*variable, prefixes[i], strlen(prefixes[i])) != 0) continue;
      sum += hash_bytes(0, *variable, strlen(*variable));
    }
  }
  return sum;
}

static uint64_t hash_reachable_gpus(uint64_t hash) {
  glob_t nodes = {0};
  glob("/dev/{dri/renderD*,nvidia[0-9]*,kfd}", GLOB_BRACE, NULL, &nodes);
  for (size_t i = 0; i < nodes.gl_pathc; i++) {
    const char *node = nodes.gl_pathv[i];
    if (access(node, R_OK | W_OK) == 0) hash = hash_bytes(hash, node, strlen(node));
  }
  globfree(&nodes);
  return hash;
}

/* Changes with a restart (new hardware), an installed package, a permission or a setting. */
static uint64_t hash_machine(void) {
  char boot[64] = "";
  FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
  if (file && !fgets(boot, sizeof boot, file)) boot[0] = '\0';
  if (file) fclose(file);
  uint64_t hash = hash_bytes(report_file_stamp("/etc/ld.so.cache"), boot, strlen(boot));
  return hash_mix(hash_reachable_gpus(hash), hash_driver_variables());
}

/* As it was at discovery: loading a driver can change the environment. */
static uint64_t machine;

static report_key key_of(const char *library) {
  report_key key;
  snprintf(key.text, sizeof key.text, "report %d\n" CW_VERSION "\n%016" PRIx64 "\n%s",
           REPORT_VERSION, hash_mix(machine, report_file_stamp(library)), library);
  return key;
}

static bool is_current(const driver_report *report) {
  if (report->file_stamp != report_file_stamp(report->file)) return false;
  bool has_failure = report->device_count == 0;
  for (int i = 0; i < report->device_count; i++) has_failure |= report->devices[i].problem[0] != 0;
  return !has_failure || llabs(time(NULL) - report->made_at) < FAILURE_LIFETIME_SECONDS;
}

static bool recall(const char *library, driver_report *report) {
  report_key key = key_of(library);
  size_t bytes = 0;
  driver_report *stored = cache_read(key.text, &bytes);
  bool found = stored && bytes == sizeof *stored && is_current(stored);
  if (found) *report = *stored;
  free(stored);
  return found;
}

/* The folder of the shared library, or of the program that this code is linked into. */
static void find_probe(char *path, size_t capacity) {
  char place[PATH_MAX] = ".";
  Dl_info symbol;
  struct link_map *map = NULL;
  if (dladdr1(&machine, &symbol, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0]) {
    dlinfo(map, RTLD_DI_ORIGIN, place);
  } else if (realpath("/proc/self/exe", place)) {
    dirname(place);
  }
  snprintf(path, capacity, "%s/" PROBE_NAME, place);
}

/* Returns an errno value. The probe's alarm and wait need signals as a new process has them. */
static int spawn(char *const *arguments, int output, pid_t *process) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t signals;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGALRM);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  int error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!error) error = posix_spawn(process, arguments[0], &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static running_probe start_probe(const char *library, driver_report *report) {
  char path[PATH_MAX + sizeof PROBE_NAME];
  find_probe(path, sizeof path);
  char *const arguments[] = {path, (char *)library, NULL};
  running_probe probe = {0};
  int ends[2];
  int error = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
  if (!error) {
    error = spawn(arguments, ends[1], &probe.process);
    probe.output = ends[0];
    close(ends[1]);
    if (!error) return probe;
    close(ends[0]);
  }
  snprintf(report->problem, sizeof report->problem,
           "%.800s could not be run to test it (%s); keep that program beside libclearwing.so",
           path, strerror(error));
  return (running_probe){0};
}

static bool read_fully(int file, void *data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t got = read(file, (char *)data + done, bytes - done);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) done += (size_t)got;
  }
  return true;
}

static void finish_probe(running_probe probe, const char *library, driver_report *report) {
  bool answered = read_fully(probe.output, report, sizeof *report);
  close(probe.output);
  while (waitpid(probe.process, NULL, 0) < 0 && errno == EINTR) {
  }
  if (answered && report->version == REPORT_VERSION) {
    report_key key = key_of(library);
    cache_write(key.text, report, sizeof *report);
  } else {
    *report = (driver_report){.problem = PROBE_NAME
                              " gave no report; try again, and then reinstall Clearwing"};
  }
}

void probing_report_all(const vendor_list *vendors, driver_report *reports) {
  running_probe probes[MAX_VENDORS] = {0};
  machine = hash_machine();
  for (int i = 0; i < vendors->count; i++) {
    const char *library = vendors->libraries[i];
    if (!recall(library, &reports[i])) probes[i] = start_probe(library, &reports[i]);
  }
  for (int i = 0; i < vendors->count; i++) {
    if (probes[i].process) finish_probe(probes[i], vendors->libraries[i], &reports[i]);
  }
}

void probing_forget(const char *library) {
  report_key key = key_of(library);
  cache_remove(key.text);
}

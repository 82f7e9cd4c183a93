/* The platform layer on Linux, with glibc. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <gnu/lib-names.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/numbers.h"
#include "support/platform/platform.h"

enum { BILLION = 1000000000 };

_Static_assert(PATH_BYTES >= PATH_MAX, "realpath and dlinfo write up to PATH_MAX");

const system_facts this_system = {
    .library_suffix = ".so",
    .program_suffix = "",
    .home_variable = "HOME",
    .caches = {"XDG_CACHE_HOME", ".cache"},
    .settings = {"XDG_CONFIG_HOME", ".config"},
    .log_viewer = "dmesg",
    .driver_remedy = "install a driver (on Debian or Ubuntu: mesa-opencl-icd for AMD, that or "
                     "intel-opencl-icd for Intel, pocl-opencl-icd for the CPU)"};

/* ---- Threads and locks ---- */

_Static_assert(sizeof(mutex) >= sizeof(pthread_mutex_t), "a mutex needs more room");
_Static_assert(sizeof(condition_variable) >= sizeof(pthread_cond_t), "a condition needs more room");

void mutex_lock(mutex *lock) { pthread_mutex_lock((pthread_mutex_t *)lock); }

bool mutex_try_lock(mutex *lock) { return pthread_mutex_trylock((pthread_mutex_t *)lock) == 0; }

void mutex_unlock(mutex *lock) { pthread_mutex_unlock((pthread_mutex_t *)lock); }

static struct timespec span_of(int64_t nanoseconds) {
  return (struct timespec){nanoseconds / BILLION, nanoseconds % BILLION};
}

static int64_t nanoseconds_of(struct timespec span) {
  return span.tv_sec * (int64_t)BILLION + span.tv_nsec;
}

static int64_t read_clock(clockid_t which) {
  struct timespec now;
  clock_gettime(which, &now);
  return nanoseconds_of(now);
}

bool condition_wait(condition_variable *signal, mutex *lock, int64_t nanoseconds) {
  if (nanoseconds < 0) return !pthread_cond_wait((pthread_cond_t *)signal, (pthread_mutex_t *)lock);
  const struct timespec deadline = span_of(read_clock(CLOCK_REALTIME) + nanoseconds);
  return !pthread_cond_timedwait((pthread_cond_t *)signal, (pthread_mutex_t *)lock, &deadline);
}

void condition_wake_all(condition_variable *signal) {
  pthread_cond_broadcast((pthread_cond_t *)signal);
}

void one_time_run(one_time *once, void (*action)(void)) {
  pthread_once((pthread_once_t *)once, action);
}

bool thread_start(thread_handle *thread, void *(*work)(void *), void *argument,
                  size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_bytes) pthread_attr_setstacksize(&attributes, stack_bytes);
  bool has_started = pthread_create(thread, &attributes, work, argument) == 0;
  pthread_attr_destroy(&attributes);
  return has_started;
}

void thread_join(thread_handle thread) { pthread_join(thread, NULL); }

void thread_detach(thread_handle thread) { pthread_detach(thread); }

uintptr_t thread_identity(void) { return pthread_self(); }

void thread_yield(void) { sched_yield(); }

void thread_sleep(int64_t nanoseconds) {
  const struct timespec span = span_of(nanoseconds);
  nanosleep(&span, NULL);
}

static pthread_key_t freeing_key;

static void make_freeing_key(void) { pthread_key_create(&freeing_key, free); }

void thread_free_at_end(void *memory) {
  static one_time once;
  one_time_run(&once, make_freeing_key);
  pthread_setspecific(freeing_key, memory);
}

bool thread_in_plain_locale(void (*action)(void *), void *argument) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) return false;
  locale_t previous = uselocale(plain);
  action(argument);
  uselocale(previous);
  freelocale(plain);
  return true;
}

/* ---- The machine ---- */

int64_t clock_nanoseconds(void) { return read_clock(CLOCK_MONOTONIC); }

int machine_cores(void) {
  cpu_set_t usable;
  /* That fails on a machine with more cores than the set holds. */
  return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : CPU_SETSIZE;
}

uint64_t machine_memory_bytes(void) {
  return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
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

uint64_t machine_stamp(void) {
  char boot[64] = "";
  FILE *file = file_open("/proc/sys/kernel/random/boot_id", false);
  if (file && !fgets(boot, sizeof boot, file)) boot[0] = '\0';
  if (file) fclose(file);
  file_facts packages;
  file_describe("/etc/ld.so.cache", &packages);
  return hash_reachable_gpus(hash_bytes(packages.stamp, boot, strlen(boot)));
}

bool machine_random(uint64_t *number) { return getentropy(number, sizeof *number) == 0; }

void *aligned_new(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }

void aligned_release(void *memory) { free(memory); }

/* ---- The environment ---- */

bool environment_get(const char *variable, char *value, size_t capacity) {
  const char *found = getenv(variable);
  if (found) snprintf(value, capacity, "%s", found);
  return found != NULL;
}

void environment_set(const char *variable, const char *value) {
  if (value) {
    setenv(variable, value, 1);
  } else {
    unsetenv(variable);
  }
}

void environment_list(void (*visit)(const char *entry, void *context), void *context) {
  for (char **entry = environ; entry && *entry; entry++) visit(*entry, context);
}

/* ---- Files ---- */

bool path_is_absolute(const char *path) { return path[0] == '/'; }

bool path_resolve(const char *path, char resolved[PATH_BYTES]) {
  return realpath(path, resolved) != NULL;
}

bool file_describe(const char *path, file_facts *facts) {
  struct stat status;
  *facts = (file_facts){0};
  if (stat(path, &status) != 0) return false;
  facts->is_regular = S_ISREG(status.st_mode);
  facts->bytes = (uint64_t)status.st_size;
  facts->changed_at = nanoseconds_of(status.st_mtim);
  facts->stamp = hash_mix(hash_mix(status.st_ino, facts->bytes), (uint64_t)facts->changed_at);
  return true;
}

FILE *file_open(const char *path, bool is_for_writing) {
  return fopen(path, is_for_writing ? "we" : "re");
}

void *file_take_up(const char *path, size_t *bytes) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return NULL;
  struct stat status;
  bool is_own = fstat(file, &status) == 0 && status.st_uid == geteuid() && status.st_size > 0;
  void *data = is_own ? malloc((size_t)status.st_size) : NULL;
  if (data && read(file, data, (size_t)status.st_size) == status.st_size) {
    *bytes = (size_t)status.st_size;
    futimens(file, NULL);
  } else {
    free(data);
    data = NULL;
  }
  close(file);
  return data;
}

void file_replace(const char *path, const file_part *parts, int count) {
  char temporary[2 * PATH_BYTES];
  snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
  int file = mkostemp(temporary, O_CLOEXEC);
  if (file < 0) return;
  bool is_written = true;
  for (int i = 0; i < count && is_written; i++) {
    is_written = write(file, parts[i].data, parts[i].bytes) == (ssize_t)parts[i].bytes;
  }
  if (close(file) != 0 || !is_written || rename(temporary, path) != 0) unlink(temporary);
}

void file_remove(const char *path) { unlink(path); }

/* dprintf would leak its buffer when it fails. */
void descriptor_write(int descriptor, const char *string) {
  while (write(descriptor, string, strlen(string)) < 0 && errno == EINTR) {
  }
}

void folder_make(const char *path) { mkdir(path, S_IRWXU); }

bool folder_is_private(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         !(status.st_mode & (S_IWGRP | S_IWOTH));
}

uint64_t folder_room(const char *path) {
  char trial[2 * PATH_BYTES];
  struct statvfs disk;
  snprintf(trial, sizeof trial, "%s/trial-XXXXXX", path);
  if (!mkdtemp(trial) || rmdir(trial) != 0 || statvfs(path, &disk) != 0) return 0;
  return disk.f_blocks == 0 ? UINT64_MAX : disk.f_bavail * disk.f_frsize;
}

bool folder_list(const char *path, void (*visit)(const char *name, void *context), void *context) {
  struct dirent **files = NULL;
  int count = scandir(path, &files, NULL, alphasort);
  for (int i = 0; i < count; i++) {
    visit(files[i]->d_name, context);
    free(files[i]);
  }
  free(files);
  return count >= 0;
}

bool folder_temporary(const char *name, char path[PATH_BYTES]) {
  const char *base = getenv("TMPDIR");
  return snprintf(path, PATH_BYTES, "%s/%s-%u", base && *base ? base : P_tmpdir, name, geteuid()) <
         PATH_BYTES;
}

/* ---- Shared libraries ---- */

/* Isolation would bind a library to libc's free() while libc allocates with a replacement, as under
 * a sanitizer or with tcmalloc preloaded. */
bool shared_libraries_can_be_isolated(void) {
  void *libc = shared_library_find(LIBC_SO);
  return !libc || dlsym(libc, "malloc_usable_size") == dlsym(RTLD_DEFAULT, "malloc_usable_size");
}

void *shared_library_open(const char *name, bool is_isolated) {
  bool binds_deeply = is_isolated && shared_libraries_can_be_isolated();
  return dlopen(name, RTLD_NOW | (binds_deeply ? RTLD_DEEPBIND : 0));
}

const char *shared_library_error(void) { return dlerror(); }

void *shared_library_find(const char *name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }

void *shared_library_symbol(void *library, const char *name) {
  return dlsym(library ? library : RTLD_DEFAULT, name);
}

bool shared_library_path(void *library, char path[PATH_BYTES]) {
  struct link_map *map = NULL;
  return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 &&
         snprintf(path, PATH_BYTES, "%s", map->l_name) < PATH_BYTES;
}

bool shared_library_own_folder(char folder[PATH_BYTES]) {
  Dl_info symbol;
  struct link_map *map = NULL;
  snprintf(folder, PATH_BYTES, ".");
  if (dladdr1(&this_system, &symbol, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0]) {
    return dlinfo(map, RTLD_DI_ORIGIN, folder) == 0;
  }
  if (realpath("/proc/self/exe", folder)) dirname(folder);
  return false;
}

/* ---- Processes ---- */

/* Returns an errno value. The child's alarm and wait need signals as a new process has them, and
 * its own process group keeps a Ctrl-C from looking like a crash. */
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
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  int error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!error) error = posix_spawn(process, arguments[0], &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

const char *process_start(const char *const *arguments, child *started) {
  int ends[2];
  pid_t process = 0;
  *started = (child){0};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return strerror(errno);
  int error = spawn((char *const *)arguments, ends[1], &process);
  close(ends[1]);
  if (error) {
    close(ends[0]);
    return strerror(error);
  }
  *started = (child){process, ends[0]};
  return NULL;
}

process_ending process_finish(child *running) {
  if (!running->process) return (process_ending){0};
  shutdown((int)running->channel, SHUT_RDWR); /* a forked process may hold the socket open */
  close((int)running->channel);
  int status = 0;
  while (waitpid((pid_t)running->process, &status, 0) < 0 && errno == EINTR) {
  }
  running->process = 0;
  if (!WIFSIGNALED(status)) return (process_ending){0};
  int killer = WTERMSIG(status);
  return (process_ending){killer == SIGALRM ? "no answer in time" : strsignal(killer),
                          killer == SIGKILL};
}

static bool move_all(int channel, bool is_sending, char *data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t moved = is_sending ? send(channel, data + done, bytes - done, MSG_NOSIGNAL)
                               : recv(channel, data + done, bytes - done, 0);
    if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
    if (moved > 0) done += (size_t)moved;
  }
  return true;
}

bool channel_send(process_channel channel, const void *data, size_t bytes) {
  return move_all((int)channel, true, (char *)data, bytes);
}

bool channel_receive(process_channel channel, void *data, size_t bytes) {
  return move_all((int)channel, false, data, bytes);
}

bool channel_is_ready(process_channel channel) {
  return poll(&(struct pollfd){(int)channel, POLLIN, 0}, 1, 0) > 0;
}

process_channel process_become_child(void) {
  int channel = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  int nothing = open("/dev/null", O_WRONLY);
  dup2(nothing, STDOUT_FILENO);
  dup2(nothing, STDERR_FILENO);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  return channel;
}

void process_limit_life(int seconds) { alarm((unsigned)seconds); }

void process_leave(bool has_succeeded) { _exit(has_succeeded ? EXIT_SUCCESS : EXIT_FAILURE); }

static void (*exit_action)(bool is_certain);

static void act_at_exit(void) { exit_action(syscall(SYS_gettid) == getpid()); }

static void act_as_thread_ends(void *unused) {
  (void)unused;
  act_at_exit();
}

/* glibc's hook for C++'s thread_local destructors. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *address_in_library);

/* A driver's compiler keeps registering destructors, which exit() runs before any older atexit
 * handler. Only the exiting thread's own destructors come sooner, and the thread that loads the
 * library is nearly always that one; atexit covers the others. */
void process_at_exit(void (*action)(bool is_certain)) {
  if (exit_action) {
    atexit(act_at_exit);
  } else {
    exit_action = action;
    __cxa_thread_atexit_impl(act_as_thread_ends, NULL, (void *)&exit_action);
  }
}

void process_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  pthread_atfork(before, in_parent, in_child);
}

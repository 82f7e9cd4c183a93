/* All that differs between operating systems. The build takes linux.c or windows.c, and no other
 * file includes a system's headers or asks which it is. Front ends link a copy of their own.
 *
 * Paths and other texts are UTF-8, and a path may always be written with forward slashes. */
#ifndef CW_SUPPORT_PLATFORM_PLATFORM_H
#define CW_SUPPORT_PLATFORM_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { PATH_BYTES = 4096 };

/* The folder that a variable names, or else the usual one in the user's home. */
typedef struct {
  const char *variable, *in_home;
} user_folder;

typedef struct {
  const char *library_suffix, *program_suffix;
  const char *home_variable;
  user_folder caches, settings;
  /* The library that has all drivers' devices, or NULL where we load each vendor's ourselves. */
  const char *opencl_loader;
  const char *driver_remedy; /* for a machine with no usable device */
  const char *log_viewer;    /* that shows a GPU's reset */
} system_facts;

extern const system_facts this_system;

/* ---- Threads and locks ---- */

/* Each of these three is ready when it is all zeros, and needs no release. */
typedef struct {
  void *room[6];
} mutex;
typedef struct {
  void *room[6];
} condition_variable;
typedef struct {
  void *room;
} one_time;

void mutex_lock(mutex *lock);
bool mutex_try_lock(mutex *lock);
void mutex_unlock(mutex *lock);
/* Says whether it was woken in time. A negative time is no limit. */
bool condition_wait(condition_variable *signal, mutex *lock, int64_t nanoseconds);
void condition_wake_all(condition_variable *signal);
void one_time_run(one_time *once, void (*action)(void));

typedef uintptr_t thread_handle;

/* With `stack_bytes` 0, it has the usual stack. Join it, or detach it. */
bool thread_start(thread_handle *thread, void *(*work)(void *), void *argument, size_t stack_bytes);
void thread_join(thread_handle thread);
void thread_detach(thread_handle thread);
/* Never 0, and that of no other running thread. */
uintptr_t thread_identity(void);
void thread_yield(void);
void thread_sleep(int64_t nanoseconds);
/* The calling thread's one block to free when it ends, in place of any earlier one. */
void thread_free_at_end(void *memory);
/* Calls `action` with numbers printed and read as C writes them, whatever the program's locale. */
bool thread_in_plain_locale(void (*action)(void *), void *argument);

/* ---- The machine ---- */

/* A monotonic clock. */
int64_t clock_nanoseconds(void);
/* Those that this process may use; at least 1. */
int machine_cores(void);
uint64_t machine_memory_bytes(void);
/* Changes with what could change the devices: a restart, a new driver or a permission. */
uint64_t machine_stamp(void);
bool machine_random(uint64_t *number);

/* `bytes` is a multiple of `alignment`. Only aligned_release may free it. */
void *aligned_new(size_t alignment, size_t bytes);
void aligned_release(void *memory);

/* ---- The environment ---- */

/* False if it is unset. A long value is cut short. */
bool environment_get(const char *variable, char *value, size_t capacity);
/* NULL unsets it. */
void environment_set(const char *variable, const char *value);
/* Gives `visit` each variable, as NAME=VALUE. */
void environment_list(void (*visit)(const char *entry, void *context), void *context);

/* ---- Files ---- */

typedef struct {
  bool is_regular;
  uint64_t bytes;
  int64_t changed_at; /* in nanoseconds, from any start */
  uint64_t stamp;     /* changes when the file does */
} file_facts;

typedef struct {
  const void *data;
  size_t bytes;
} file_part;

bool path_is_absolute(const char *path);
/* The one name of a file that exists, with forward slashes. */
bool path_resolve(const char *path, char resolved[PATH_BYTES]);

bool file_describe(const char *path, file_facts *facts);
/* For bytes as they are, and closed to child processes. Sets errno. */
FILE *file_open(const char *path, bool is_for_writing);
/* The whole of a file that this user made, for the caller to free; or NULL. The file then counts
 * as changed. */
void *file_take_up(const char *path, size_t *bytes);
/* Writes a private file under another name and then moves it here, so it is never seen in part. */
void file_replace(const char *path, const file_part *parts, int count);
void file_remove(const char *path);
/* To a descriptor of the C library's, with no buffer. */
void descriptor_write(int descriptor, const char *string);

/* Makes one folder, for this user alone. */
void folder_make(const char *path);
/* Whether it is a folder that no other user can write to. */
bool folder_is_private(const char *path);
/* The bytes that can be written to it. */
uint64_t folder_room(const char *path);
/* Gives `visit` each name in it, in alphabetical order. False if it cannot be read. */
bool folder_list(const char *path, void (*visit)(const char *name, void *context), void *context);
/* A path among the temporary files, which other users do not get for the same name. */
bool folder_temporary(const char *name, char path[PATH_BYTES]);

/* ---- Shared libraries ---- */

/* Loads one for good. An isolated one prefers its own dependencies to the process's symbols, if
 * shared_libraries_can_be_isolated. */
void *shared_library_open(const char *name, bool is_isolated);
bool shared_libraries_can_be_isolated(void);
/* Why the calling thread's shared_library_open has just failed. */
const char *shared_library_error(void);
/* One that is loaded already, or NULL. */
void *shared_library_find(const char *name);
/* With a NULL library, it looks through the process. */
void *shared_library_symbol(void *library, const char *name);
bool shared_library_path(void *library, char path[PATH_BYTES]);
/* The folder of the file that this code is linked into, and whether that is a shared library. */
bool shared_library_own_folder(char folder[PATH_BYTES]);

/* ---- Processes ---- */

/* One end of a stream of bytes that runs both ways. */
typedef intptr_t process_channel;

typedef struct {
  intptr_t process; /* 0 when none is running */
  process_channel channel;
} child;

typedef struct {
  const char *crash; /* what ended it, or NULL if it left by itself */
  bool was_killed;   /* from outside, as for lack of memory */
} process_ending;

/* Runs the program `arguments[0]`, with the channel as its standard output, and out of Ctrl-C's
 * reach. Returns NULL, or why it could not. */
const char *process_start(const char *const *arguments, child *started);
/* Hangs up and waits. */
process_ending process_finish(child *running);
/* Each moves all the bytes, or returns false since the other end has gone. */
bool channel_send(process_channel channel, const void *data, size_t bytes);
bool channel_receive(process_channel channel, void *data, size_t bytes);
/* Whether there are bytes to receive, or the other end has gone. */
bool channel_is_ready(process_channel channel);

/* For a child: returns its channel, and silences whatever it prints or would show of a crash. */
process_channel process_become_child(void);
/* Makes this process crash unless it ends, or calls again, within that time. */
void process_limit_life(int seconds);
/* Ends this process without running any destructor. */
_Noreturn void process_leave(bool has_succeeded);

/* Has `action` run as the process exits: while other threads still run, and before the destructors
 * of all that is loaded by now. Call it first as the library loads, and always with one action.
 * That may run several times, and also, without `is_certain`, when a thread merely ends. */
void process_at_exit(void (*action)(bool is_certain));
/* Where a process can fork. Any may be NULL. */
void process_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#endif

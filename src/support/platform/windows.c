/* The platform layer on Windows 10 and later, with the universal C runtime. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <aclapi.h>
#include <bcrypt.h>
#include <errno.h>
#include <io.h>
#include <locale.h>
#include <malloc.h>
#include <process.h>
#include <psapi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "support/numbers.h"
#include "support/platform/platform.h"

enum { BILLION = 1000000000, MILLION = 1000000, LONGEST_TEXT = 32768 };

#define SHARED_WITH_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* No header of mingw-w64 10 declares these. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
_CRTIMP _invalid_parameter_handler
    _set_thread_local_invalid_parameter_handler(_invalid_parameter_handler);
NTSYSAPI BOOLEAN NTAPI RtlDllShutdownInProgress(void);
/* NOLINTEND(bugprone-reserved-identifier) */

const system_facts this_system = {
    .library_suffix = ".dll",
    .program_suffix = ".exe",
    .home_variable = "USERPROFILE",
    .caches = {"LOCALAPPDATA", "AppData/Local"},
    .settings = {"APPDATA", "AppData/Roaming"},
    .opencl_loader = "OpenCL.dll",
    .log_viewer = "the Event Viewer",
    .driver_remedy = "install the graphics driver from AMD, Intel or NVIDIA, which includes OpenCL "
                     "(the one from Windows Update may not), or Intel's runtime for CPUs"};

/* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is only a number. */
static HANDLE handle_of(uintptr_t number) { return (HANDLE)number; }

/* ---- Texts ---- */

static bool widen(const char *string, wchar_t *wide, int capacity) {
  return MultiByteToWideChar(CP_UTF8, 0, string, -1, wide, capacity) > 0;
}

/* A long text is cut short, and gives false. */
static bool narrow(const wchar_t *wide, char *string, size_t capacity) {
  memset(string, 0, capacity);
  return !*wide || WideCharToMultiByte(CP_UTF8, 0, wide, (int)wcslen(wide), string,
                                       (int)capacity - 1, NULL, NULL) > 0;
}

static const char *last_error_text(void) {
  static _Thread_local char message[512];
  wchar_t wide[sizeof message / 4] = L"";
  DWORD code = GetLastError();
  const DWORD style =
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  FormatMessageW(style, NULL, code, 0, wide, COUNT_OF(wide), NULL);
  narrow(wide, message, sizeof message);
  snprintf(message + strlen(message), sizeof message - strlen(message), "Error %lu", code);
  return message;
}

/* Empty, and so no file's name, if it is too long. */
typedef struct {
  wchar_t is[PATH_BYTES];
} wide_path;

/* Only a full path with this prefix may pass MAX_PATH. */
static const wchar_t long_prefix[] = L"\\\\?\\", long_network_prefix[] = L"\\\\?\\UNC\\";

static wide_path wide_path_of(const char *path) {
  enum { MOST_UNMARKED = MAX_PATH - 12, MOST = PATH_BYTES - COUNT_OF(long_network_prefix) };
  wide_path given, full;
  DWORD length =
      widen(path, given.is, PATH_BYTES) ? GetFullPathNameW(given.is, MOST, full.is, NULL) : 0;
  if (length == 0 || length >= MOST) return (wide_path){0};
  if (length < MOST_UNMARKED || wcsncmp(full.is, long_prefix, wcslen(long_prefix)) == 0)
    return full;
  bool is_on_network = full.is[0] == L'\\';
  wcscpy(given.is, is_on_network ? long_network_prefix : long_prefix);
  wcscat(given.is, full.is + (is_on_network ? 2 : 0));
  return given;
}

/* It writes over `wide`. */
static bool narrow_path(wchar_t *wide, char path[PATH_BYTES]) {
  if (wcsncmp(wide, long_network_prefix, wcslen(long_network_prefix)) == 0) {
    *(wide += wcslen(long_network_prefix) - 2) = L'\\';
  } else if (wcsncmp(wide, long_prefix, wcslen(long_prefix)) == 0) {
    wide += wcslen(long_prefix);
  }
  for (wchar_t *slash = wide; (slash = wcschr(slash, L'\\'));) *slash = L'/';
  return narrow(wide, path, PATH_BYTES);
}

/* ---- Threads and locks ---- */

void mutex_lock(mutex *lock) { AcquireSRWLockExclusive((SRWLOCK *)lock); }

bool mutex_try_lock(mutex *lock) { return TryAcquireSRWLockExclusive((SRWLOCK *)lock); }

void mutex_unlock(mutex *lock) { ReleaseSRWLockExclusive((SRWLOCK *)lock); }

bool condition_wait(condition_variable *signal, mutex *lock, int64_t nanoseconds) {
  DWORD milliseconds =
      nanoseconds < 0 ? INFINITE : (DWORD)smaller(divide_up(nanoseconds, MILLION), INFINITE - 1);
  return SleepConditionVariableSRW((CONDITION_VARIABLE *)signal, (SRWLOCK *)lock, milliseconds, 0);
}

void condition_wake_all(condition_variable *signal) {
  WakeAllConditionVariable((CONDITION_VARIABLE *)signal);
}

void one_time_run(one_time *once, void (*action)(void)) {
  BOOL is_first = FALSE;
  InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL);
  if (!is_first) return;
  action();
  InitOnceComplete((INIT_ONCE *)once, 0, NULL);
}

typedef struct {
  void *(*work)(void *);
  void *argument;
} thread_task;

static unsigned WINAPI run_task(void *given) {
  thread_task task = *(thread_task *)given;
  free(given);
  task.work(task.argument);
  return 0;
}

bool thread_start(thread_handle *thread, void *(*work)(void *), void *argument,
                  size_t stack_bytes) {
  thread_task *task = malloc(sizeof *task);
  if (!task) return false;
  *task = (thread_task){work, argument};
  *thread = _beginthreadex(NULL, (unsigned)stack_bytes, run_task, task,
                           STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (!*thread) free(task);
  return *thread != 0;
}

void thread_join(thread_handle thread) {
  WaitForSingleObject(handle_of(thread), INFINITE);
  CloseHandle(handle_of(thread));
}

void thread_detach(thread_handle thread) { CloseHandle(handle_of(thread)); }

uintptr_t thread_identity(void) { return GetCurrentThreadId(); }

void thread_yield(void) { SwitchToThread(); }

/* Sleep alone would take a whole tick of 16 ms. */
void thread_sleep(int64_t nanoseconds) {
  enum { HIGH_RESOLUTION = 2 };
  HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
  const LARGE_INTEGER from_now = {.QuadPart = -divide_up(nanoseconds, 100)};
  if (timer && SetWaitableTimer(timer, &from_now, 0, NULL, NULL, FALSE)) {
    WaitForSingleObject(timer, INFINITE);
  } else {
    Sleep((DWORD)divide_up(nanoseconds, MILLION));
  }
  if (timer) CloseHandle(timer);
}

static DWORD freeing_slot;

/* The thread that ends the process may still call the library, from a destructor. */
static void WINAPI free_slot(void *memory) {
  if (!RtlDllShutdownInProgress()) free(memory);
}

static void make_freeing_slot(void) { freeing_slot = FlsAlloc(free_slot); }

void thread_free_at_end(void *memory) {
  static one_time once;
  one_time_run(&once, make_freeing_slot);
  FlsSetValue(freeing_slot, memory);
}

bool thread_in_plain_locale(void (*action)(void *), void *argument) {
  int sharing = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
  wchar_t *previous = _wcsdup(_wsetlocale(LC_NUMERIC, NULL));
  bool is_kept = previous != NULL;
  if (is_kept) {
    _wsetlocale(LC_NUMERIC, L"C");
    action(argument);
    _wsetlocale(LC_NUMERIC, previous);
  }
  free(previous);
  _configthreadlocale(sharing);
  return is_kept;
}

/* ---- The machine ---- */

int64_t clock_nanoseconds(void) {
  LARGE_INTEGER ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks.QuadPart / rate.QuadPart * BILLION +
         ticks.QuadPart % rate.QuadPart * BILLION / rate.QuadPart;
}

/* A process with threads in several groups of processors has no mask. */
int machine_cores(void) {
  DWORD_PTR usable = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &usable, &all);
  return usable ? __builtin_popcountll(usable) : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

uint64_t machine_memory_bytes(void) {
  MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
  GlobalMemoryStatusEx(&memory);
  return memory.ullTotalPhys;
}

static uint64_t hash_registry_value(uint64_t hash, HKEY root, const char *key, const char *name) {
  char value[512];
  DWORD bytes = sizeof value;
  bool exists = RegGetValueA(root, key, name, RRF_RT_ANY, NULL, value, &bytes) == ERROR_SUCCESS;
  return exists ? hash_bytes(hash, value, bytes) : hash;
}

/* The loader finds drivers among the display adapters, and in a list of its own. */
uint64_t machine_stamp(void) {
#define CONTROL "SYSTEM\\CurrentControlSet\\Control\\"
  uint64_t hash = hash_registry_value(
      0, HKEY_LOCAL_MACHINE, CONTROL "Session Manager\\Memory Management\\PrefetchParameters",
      "BootId");
  HKEY key = NULL;
  if (!RegOpenKeyExA(HKEY_LOCAL_MACHINE, CONTROL "Class\\{4d36e968-e325-11ce-bfc1-08002be10318}", 0,
                     KEY_READ, &key)) {
    char adapter[256];
    for (DWORD i = 0; !RegEnumKeyA(key, i, adapter, sizeof adapter); i++) {
      hash = hash_registry_value(hash, key, adapter, "DriverVersion");
    }
    RegCloseKey(key);
  }
  if (!RegOpenKeyExA(HKEY_LOCAL_MACHINE, "SOFTWARE\\Khronos\\OpenCL\\Vendors", 0, KEY_READ, &key)) {
    FILETIME changed = {0};
    RegQueryInfoKeyA(key, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &changed);
    hash = hash_bytes(hash, &changed, sizeof changed);
    RegCloseKey(key);
  }
  return hash;
}

bool machine_random(uint64_t *number) {
  return !BCryptGenRandom(NULL, (UCHAR *)number, sizeof *number, BCRYPT_USE_SYSTEM_PREFERRED_RNG);
}

void *aligned_new(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }

void aligned_release(void *memory) { _aligned_free(memory); }

/* ---- The environment ---- */

enum { VARIABLE_LETTERS = 256 };

bool environment_get(const char *variable, char *value, size_t capacity) {
  wchar_t name[VARIABLE_LETTERS];
  DWORD letters =
      widen(variable, name, COUNT_OF(name)) ? GetEnvironmentVariableW(name, NULL, 0) : 0;
  wchar_t *wide = letters ? calloc(letters, sizeof *wide) : NULL;
  if (!wide) return false;
  GetEnvironmentVariableW(name, wide, letters);
  narrow(wide, value, capacity);
  free(wide);
  return true;
}

/* This changes both the process's environment and the C runtime's copy, which drivers may read. */
void environment_set(const char *variable, const char *value) {
  wchar_t name[VARIABLE_LETTERS], wide[PATH_BYTES];
  if (widen(variable, name, COUNT_OF(name)) && widen(value ? value : "", wide, COUNT_OF(wide))) {
    _wputenv_s(name, wide);
  }
}

void environment_list(void (*visit)(const char *entry, void *context), void *context) {
  wchar_t *entries = GetEnvironmentStringsW();
  for (const wchar_t *wide = entries; wide && *wide; wide += wcslen(wide) + 1) {
    char entry[PATH_BYTES];
    narrow(wide, entry, sizeof entry);
    visit(entry, context);
  }
  if (entries) FreeEnvironmentStringsW(entries);
}

/* ---- Files ---- */

static bool is_slash(char letter) { return letter == '/' || letter == '\\'; }

bool path_is_absolute(const char *path) {
  return is_slash(path[0]) || (path[0] && path[1] == ':' && is_slash(path[2]));
}

/* It opens folders too, and stands in no other process's way. NULL on failure. */
static HANDLE open_existing(const char *path, DWORD access) {
  HANDLE file = CreateFileW(wide_path_of(path).is, access, SHARED_WITH_ALL, NULL, OPEN_EXISTING,
                            FILE_FLAG_BACKUP_SEMANTICS, NULL);
  return file == INVALID_HANDLE_VALUE ? NULL : file;
}

/* Some kinds of drive, such as a RAM disk, cannot give a final name. */
bool path_resolve(const char *path, char resolved[PATH_BYTES]) {
  HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
  if (!file) return false;
  wide_path name;
  DWORD length = GetFinalPathNameByHandleW(file, name.is, PATH_BYTES, 0);
  CloseHandle(file);
  if (length == 0 || length >= PATH_BYTES) name = wide_path_of(path);
  return narrow_path(name.is, resolved);
}

static uint64_t joined(DWORD high, DWORD low) { return (uint64_t)high << 32 | low; }

bool file_describe(const char *path, file_facts *facts) {
  const int64_t ticks_before_1970 = INT64_C(116444736000000000);
  BY_HANDLE_FILE_INFORMATION status;
  HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
  bool exists = file && GetFileInformationByHandle(file, &status);
  if (file) CloseHandle(file);
  *facts = (file_facts){0};
  if (!exists) return false;
  uint64_t ticks =
      joined(status.ftLastWriteTime.dwHighDateTime, status.ftLastWriteTime.dwLowDateTime);
  facts->is_regular = !(status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY);
  facts->bytes = joined(status.nFileSizeHigh, status.nFileSizeLow);
  facts->changed_at = (int64_t)((ticks - ticks_before_1970) * 100);
  facts->stamp =
      hash_mix(hash_mix(joined(status.nFileIndexHigh, status.nFileIndexLow), facts->bytes), ticks);
  return true;
}

FILE *file_open(const char *path, bool is_for_writing) {
  return _wfopen(wide_path_of(path).is, is_for_writing ? L"wbN" : L"rbN");
}

static bool move_all(HANDLE file, bool is_writing, char *data, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    DWORD wanted = (DWORD)smaller((int64_t)(bytes - done), 1 << 30), moved = 0;
    BOOL is_moved = is_writing ? WriteFile(file, data + done, wanted, &moved, NULL)
                               : ReadFile(file, data + done, wanted, &moved, NULL);
    if (!is_moved || moved == 0) return false;
    done += moved;
  }
  return true;
}

/* Only this user can make a file in a private folder. */
void *file_take_up(const char *path, size_t *bytes) {
  HANDLE file = open_existing(path, GENERIC_READ | FILE_WRITE_ATTRIBUTES);
  if (!file && !(file = open_existing(path, GENERIC_READ))) return NULL; /* it may be read-only */
  LARGE_INTEGER size = {0};
  void *data = GetFileSizeEx(file, &size) && size.QuadPart ? malloc((size_t)size.QuadPart) : NULL;
  if (data && move_all(file, false, data, (size_t)size.QuadPart)) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    *bytes = (size_t)size.QuadPart;
  } else {
    free(data);
    data = NULL;
  }
  CloseHandle(file);
  return data;
}

/* Windows refuses to replace a file that another process is reading, and the old one then stays. */
void file_replace(const char *path, const file_part *parts, int count) {
  char name[2 * PATH_BYTES];
  snprintf(name, sizeof name, "%s.%lx", path, GetCurrentThreadId());
  const wide_path temporary = wide_path_of(name);
  HANDLE file = CreateFileW(temporary.is, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
  if (file == INVALID_HANDLE_VALUE) return;
  bool is_written = true;
  for (int i = 0; i < count && is_written; i++) {
    is_written = move_all(file, true, (char *)parts[i].data, parts[i].bytes);
  }
  if (!CloseHandle(file) || !is_written ||
      !MoveFileExW(temporary.is, wide_path_of(path).is, MOVEFILE_REPLACE_EXISTING)) {
    DeleteFileW(temporary.is);
  }
}

void file_remove(const char *path) { DeleteFileW(wide_path_of(path).is); }

static void ignore_bad_argument(const wchar_t *expression, const wchar_t *function,
                                const wchar_t *file, unsigned line, uintptr_t reserved) {
  (void)expression, (void)function, (void)file, (void)line, (void)reserved;
}

/* The C runtime would end the process for a descriptor that has been closed. */
void descriptor_write(int descriptor, const char *string) {
  _invalid_parameter_handler earlier =
      _set_thread_local_invalid_parameter_handler(ignore_bad_argument);
  _write(descriptor, string, (unsigned)strlen(string));
  _set_thread_local_invalid_parameter_handler(earlier);
}

typedef union {
  TOKEN_USER token;
  char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} user_identity;

static PSID identify_user(user_identity *user) {
  HANDLE token = NULL;
  if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) return NULL;
  bool is_known = GetTokenInformation(token, TokenUser, user, sizeof *user, &(DWORD){0});
  CloseHandle(token);
  return is_known ? user->token.User.Sid : NULL;
}

/* It inherits nobody's rights: outside a user's own folders, those let everyone write. */
void folder_make(const char *path) {
  user_identity user;
  union {
    ACL list;
    char room[sizeof(ACL) + sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE];
  } rights;
  SECURITY_DESCRIPTOR security;
  PSID self = identify_user(&user);
  if (self && InitializeAcl(&rights.list, sizeof rights, ACL_REVISION) &&
      AddAccessAllowedAceEx(&rights.list, ACL_REVISION, OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE,
                            FILE_ALL_ACCESS, self) &&
      InitializeSecurityDescriptor(&security, SECURITY_DESCRIPTOR_REVISION) &&
      SetSecurityDescriptorOwner(&security, self, FALSE) &&
      SetSecurityDescriptorDacl(&security, TRUE, &rights.list, FALSE) &&
      SetSecurityDescriptorControl(&security, SE_DACL_PROTECTED, SE_DACL_PROTECTED)) {
    CreateDirectoryW(wide_path_of(path).is,
                     &(SECURITY_ATTRIBUTES){sizeof(SECURITY_ATTRIBUTES), &security, FALSE});
  }
}

static bool is_trusted(PSID who, PSID self) {
  static const WELL_KNOWN_SID_TYPE trusted[] = {WinLocalSystemSid, WinBuiltinAdministratorsSid,
                                                WinCreatorOwnerSid, WinCreatorOwnerRightsSid};
  for (int i = 0; i < COUNT_OF(trusted); i++) {
    if (IsWellKnownSid(who, trusted[i])) return true;
  }
  return EqualSid(who, self);
}

static bool lets_others_write(ACL *rights, PSID self) {
  const DWORD writing = FILE_ADD_FILE | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
  ACCESS_ALLOWED_ACE *entry = NULL;
  for (DWORD i = 0; GetAce(rights, i, (void **)&entry); i++) {
    if (entry->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && (entry->Mask & writing) &&
        !is_trusted(&entry->SidStart, self)) {
      return true;
    }
  }
  return false;
}

bool folder_is_private(const char *path) {
  wide_path wide = wide_path_of(path);
  user_identity user;
  PSID self = identify_user(&user), owner = NULL;
  ACL *rights = NULL;
  PSECURITY_DESCRIPTOR security = NULL;
  DWORD attributes = GetFileAttributesW(wide.is);
  if (!self || attributes == INVALID_FILE_ATTRIBUTES || !(attributes & FILE_ATTRIBUTE_DIRECTORY) ||
      GetNamedSecurityInfoW(wide.is, SE_FILE_OBJECT,
                            OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner, NULL,
                            &rights, NULL, &security) != ERROR_SUCCESS) {
    return false;
  }
  bool is_private = owner && is_trusted(owner, self) && rights && !lets_others_write(rights, self);
  LocalFree(security);
  return is_private;
}

uint64_t folder_room(const char *path) {
  ULARGE_INTEGER room = {0};
  return GetDiskFreeSpaceExW(wide_path_of(path).is, &room, NULL, NULL) ? room.QuadPart : 0;
}

/* NTFS keeps names in order. */
bool folder_list(const char *path, void (*visit)(const char *name, void *context), void *context) {
  char name[2 * PATH_BYTES];
  snprintf(name, sizeof name, "%s/*", path);
  WIN32_FIND_DATAW file;
  HANDLE search = FindFirstFileW(wide_path_of(name).is, &file);
  if (search == INVALID_HANDLE_VALUE) return false;
  do {
    narrow(file.cFileName, name, sizeof name);
    visit(name, context);
  } while (FindNextFileW(search, &file));
  FindClose(search);
  return true;
}

/* Each user has a temporary folder. */
bool folder_temporary(const char *name, char path[PATH_BYTES]) {
  wide_path wide;
  char base[PATH_BYTES];
  return GetTempPathW(PATH_BYTES, wide.is) && narrow_path(wide.is, base) &&
         snprintf(path, PATH_BYTES, "%s%s", base, name) < PATH_BYTES;
}

/* ---- Shared libraries ---- */

/* A DLL names the library of each symbol that it takes. */
bool shared_libraries_can_be_isolated(void) { return true; }

/* A bare name is one of the system's, so that a child finds the same file as its parent. */
void *shared_library_open(const char *name, bool is_isolated) {
  (void)is_isolated;
  if (path_is_absolute(name)) {
    return LoadLibraryExW(wide_path_of(name).is, NULL,
                          LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
  }
  return LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
}

const char *shared_library_error(void) { return last_error_text(); }

void *shared_library_find(const char *name) { return GetModuleHandleA(name); }

void *shared_library_symbol(void *library, const char *name) {
  if (library) return (void *)GetProcAddress(library, name);
  HMODULE loaded[1024];
  DWORD bytes = 0;
  if (!EnumProcessModules(GetCurrentProcess(), loaded, sizeof loaded, &bytes)) return NULL;
  void *symbol = NULL;
  for (int i = 0; i < smaller(bytes / sizeof *loaded, COUNT_OF(loaded)) && !symbol; i++) {
    symbol = (void *)GetProcAddress(loaded[i], name);
  }
  return symbol;
}

bool shared_library_path(void *library, char path[PATH_BYTES]) {
  wide_path wide;
  return GetModuleFileNameW(library, wide.is, PATH_BYTES) && narrow_path(wide.is, path);
}

/* This also pins it, since drivers' threads and the exit handler outlive any FreeLibrary. */
static HMODULE own_module(void) {
  HMODULE module = NULL;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     (const wchar_t *)&this_system, &module);
  return module;
}

bool shared_library_own_folder(char folder[PATH_BYTES]) {
  if (!shared_library_path(own_module(), folder)) snprintf(folder, PATH_BYTES, "./");
  *strrchr(folder, '/') = '\0';
  return own_module() != GetModuleHandleW(NULL);
}

/* ---- Processes ---- */

enum { PIPE_BYTES = 1 << 16, EXIT_LATE = WAIT_TIMEOUT };

/* Anonymous pipes run one way only. With one instance, nobody else can join this one. */
static bool open_pipe(HANDLE *own_end, HANDLE *childs_end) {
  static atomic_uint count;
  char name[64];
  snprintf(name, sizeof name, "\\\\.\\pipe\\clearwing-%lx-%x", GetCurrentProcessId(), count++);
  *own_end = CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                              PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_BYTES, PIPE_BYTES, 0, NULL);
  if (*own_end == INVALID_HANDLE_VALUE) return false;
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
  *childs_end =
      CreateFileA(name, GENERIC_READ | GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, NULL);
  if (*childs_end == INVALID_HANDLE_VALUE) CloseHandle(*own_end);
  return *childs_end != INVALID_HANDLE_VALUE;
}

/* The child inherits its channel and nothing else. A console of its own, with no window, keeps a
 * Ctrl-C from looking like a crash. No argument of ours has a quote or ends in a backslash. */
static HANDLE spawn(const char *const *arguments, HANDLE output) {
  char joined_arguments[2 * PATH_BYTES] = "";
  for (const char *const *argument = arguments; *argument; argument++) {
    size_t length = strlen(joined_arguments);
    snprintf(joined_arguments + length, sizeof joined_arguments - length, "\"%s\" ", *argument);
  }
  wchar_t command[sizeof joined_arguments];
  uint64_t attributes[16];
  STARTUPINFOEXW setup = {
      .StartupInfo = {.cb = sizeof setup, .dwFlags = STARTF_USESTDHANDLES, .hStdOutput = output},
      .lpAttributeList = (LPPROC_THREAD_ATTRIBUTE_LIST)attributes};
  PROCESS_INFORMATION made = {0};
  if (!widen(joined_arguments, command, COUNT_OF(command)) ||
      !InitializeProcThreadAttributeList(setup.lpAttributeList, 1, 0,
                                         &(SIZE_T){sizeof attributes})) {
    return NULL;
  }
  if (UpdateProcThreadAttribute(setup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                &output, sizeof output, NULL, NULL) &&
      CreateProcessW(wide_path_of(arguments[0]).is, command, NULL, NULL, TRUE,
                     CREATE_NO_WINDOW | EXTENDED_STARTUPINFO_PRESENT, NULL, NULL,
                     &setup.StartupInfo, &made)) {
    CloseHandle(made.hThread);
  }
  DeleteProcThreadAttributeList(setup.lpAttributeList);
  return made.hProcess;
}

const char *process_start(const char *const *arguments, child *started) {
  HANDLE own_end = NULL, childs_end = NULL;
  *started = (child){0};
  if (!open_pipe(&own_end, &childs_end)) return last_error_text();
  HANDLE process = spawn(arguments, childs_end);
  const char *problem = process ? NULL : last_error_text();
  CloseHandle(childs_end);
  if (process) {
    *started = (child){(intptr_t)process, (process_channel)own_end};
  } else {
    CloseHandle(own_end);
  }
  return problem;
}

static const char *crash_of(DWORD status) {
  switch (status) {
  case EXIT_SUCCESS:
  case EXIT_FAILURE: return NULL;
  case EXIT_LATE: return "no answer in time";
  case STATUS_ACCESS_VIOLATION: return "access violation";
  case STATUS_STACK_OVERFLOW: return "stack overflow";
  default: return "aborted";
  }
}

/* Windows kills no process for its memory, and one that a user kills looks as if it had left. */
process_ending process_finish(child *running) {
  if (!running->process) return (process_ending){0};
  HANDLE process = handle_of(running->process);
  DWORD status = EXIT_SUCCESS;
  CloseHandle(handle_of(running->channel));
  WaitForSingleObject(process, INFINITE);
  GetExitCodeProcess(process, &status);
  CloseHandle(process);
  running->process = 0;
  return (process_ending){crash_of(status), false};
}

bool channel_send(process_channel channel, const void *data, size_t bytes) {
  return move_all(handle_of(channel), true, (char *)data, bytes);
}

bool channel_receive(process_channel channel, void *data, size_t bytes) {
  return move_all(handle_of(channel), false, data, bytes);
}

bool channel_is_ready(process_channel channel) {
  DWORD bytes = 0;
  return !PeekNamedPipe(handle_of(channel), NULL, 0, NULL, &bytes, NULL) || bytes > 0;
}

static _Noreturn void end_process(DWORD status) {
  for (;;) TerminateProcess(GetCurrentProcess(), status);
}

static LONG WINAPI end_at_crash(EXCEPTION_POINTERS *crash) {
  end_process(crash->ExceptionRecord->ExceptionCode);
}

/* Otherwise a crash would wait for someone to close a dialog. */
process_channel process_become_child(void) {
  HANDLE self = GetCurrentProcess(), channel = NULL;
  DuplicateHandle(self, GetStdHandle(STD_OUTPUT_HANDLE), self, &channel, 0, FALSE,
                  DUPLICATE_SAME_ACCESS);
  freopen("NUL", "w", stdout);
  freopen("NUL", "w", stderr);
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  SetUnhandledExceptionFilter(end_at_crash);
  _set_abort_behavior(0, _WRITE_ABORT_MSG | _CALL_REPORTFAULT);
  return (process_channel)channel;
}

static void CALLBACK end_as_late(void *unused, BOOLEAN is_due) {
  (void)unused, (void)is_due;
  end_process(EXIT_LATE);
}

void process_limit_life(int seconds) {
  static HANDLE timer;
  if (timer) DeleteTimerQueueTimer(NULL, timer, NULL);
  CreateTimerQueueTimer(&timer, NULL, end_as_late, NULL, 1000 * (DWORD)seconds, 0,
                        WT_EXECUTEINTIMERTHREAD);
}

void process_leave(bool has_succeeded) { end_process(has_succeeded ? EXIT_SUCCESS : EXIT_FAILURE); }

static void (*exit_action)(bool is_certain);

static void act_at_exit(void) {
  if (!RtlDllShutdownInProgress()) exit_action(true);
}

/* A DLL's own atexit handlers run after ExitProcess has ended every other thread, and so could
 * wait for ever. The program's run before that. */
void process_at_exit(void (*action)(bool is_certain)) {
  exit_action = action;
  own_module();
  _crt_atexit(act_at_exit);
}

void process_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  (void)before, (void)in_parent, (void)in_child;
}

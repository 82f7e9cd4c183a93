/* What tests need of the system beyond the platform layer. The build takes a file of systems/. */
#ifndef CW_TESTS_SUPPORT_SYSTEMS_H
#define CW_TESTS_SUPPORT_SYSTEMS_H

#include <stdbool.h>
#include <stdint.h>

/* Starts `body` in a new process. */
intptr_t body_start(void (*body)(void));
/* Waits for that process, and says whether it passed its checks and exited cleanly. */
bool body_has_passed(intptr_t process);
/* Only then does that process see what this one has written to its own memory. */
extern const bool processes_are_forked;
bool folder_enter(const char *path);
bool folder_remove(const char *path);
/* Lets every user write to it. */
bool folder_open_to_all(const char *path);

#endif

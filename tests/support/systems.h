/* What tests need of the system beyond the platform layer. The build takes a file of systems/. */
#ifndef CW_TESTS_SUPPORT_SYSTEMS_H
#define CW_TESTS_SUPPORT_SYSTEMS_H

#include <stdbool.h>

/* Whether `body` passes its checks in a new process, which then exits cleanly. */
bool passes_in_process(void (*body)(void));
/* Only then does that process see what this one has written to its own memory. */
extern const bool processes_are_forked;
bool folder_enter(const char *path);
bool folder_remove(const char *path);
/* Lets every user write to it. */
bool folder_open_to_all(const char *path);

#endif

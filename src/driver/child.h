/* Runs the probe program, which lies beside the library, and talks to it over a channel that is its
 * standard output. */
#ifndef CW_DRIVER_CHILD_H
#define CW_DRIVER_CHILD_H

#include "clearwing.h"
#include "support/platform/platform.h"

#define CHILD_PROGRAM "clearwing-probe"

enum { MOST_CHILDREN = 8 };

/* Given a library, it writes that driver's report. Given also the position of one of its devices,
 * it compiles: for each two messages, a kernel's name and source, it answers with one that holds
 * the binary, or nothing if the build failed. Given also a task, it is a checker: see checks.h. End
 * it with process_finish. */
cw_status child_start(const char *library, const char *position, const char *task, child *started);
/* A number that changes when the program does. */
uint64_t child_program_stamp(void);
/* The children, or threads, that it is worth running at once. */
int child_most_at_once(void);

bool message_send(process_channel channel, const void *data, size_t bytes);
/* The next message with a NUL after it, for the caller to free; NULL if the other end has gone. */
void *message_receive(process_channel channel, size_t *bytes);

#endif

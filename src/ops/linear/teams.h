/* Launches the kernels of this folder, which follow the rules of teams.cl. */
#ifndef CW_OPS_LINEAR_TEAMS_H
#define CW_OPS_LINEAR_TEAMS_H

#include "embedded.h"
#include "ops/linear/limits.h"
#include "ops/linear/stacks.h"

/* The multiply-adds that one team may be given. A slow GPU takes some tens of milliseconds over
 * them, which is far from any watchdog. */
enum { TEAM_WORK = 1 << 23 };

typedef struct {
  const char *source, *name;
  const char
      *access;     /* a letter for each stack, R (read) or U (updated), and an i for each integer */
  stack stacks[5]; /* the first gives the scalar type */
  int64_t integers[3];
  int64_t tasks, work; /* about the multiply-adds of each; with none, nothing is launched */
  int64_t width;       /* the work-items that a task can keep busy, if more than one */
} team_launch;

/* Whether they do under the profile of this name, whatever their work: it is a CPU's. */
bool teams_have_one_lane(const char *profile);
void teams_launch(const team_launch *launch);
#define LAUNCH(file, kernel, ...)                                                                  \
  teams_launch(&(team_launch){.source = source_##file, #kernel, __VA_ARGS__})

#endif

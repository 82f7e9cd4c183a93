/* Launches the kernels of this folder, which follow the rules of teams.cl. */
#ifndef CW_OPS_LINEAR_TEAMS_H
#define CW_OPS_LINEAR_TEAMS_H

#include "embedded.h"
#include "ops/linear/limits.h"
#include "ops/linear/stacks.h"

/* The multiply-adds that one team may be given. A slow GPU takes some tens of milliseconds over
 * them, which is far from any watchdog. */
enum { TEAM_WORK = 1 << 23 };

enum { MOST_LANES = 256 };

/* The elements that each lane keeps in registers: HELD_ROWS and HELD_COLUMNS, to a kernel. */
typedef struct {
  int rows, columns;
} held_block;

typedef struct {
  const char *source, *name;
  const char
      *access;     /* a letter for each stack, R (read) or U (updated), and an i for each integer */
  stack stacks[5]; /* the first gives the scalar type */
  int64_t integers[3];
  int64_t tasks, work; /* about the multiply-adds of each; with none, nothing is launched */
  int64_t width;       /* the work-items that a task can keep busy, if more than one */
  held_block held;     /* if it has one, a team has a lane for each of `width` */
} team_launch;

/* Whether they do under the profile of this name, whatever their work: it is a CPU's. */
bool teams_have_one_lane(const char *name);
/* Whether a work-item does each of these tasks alone. */
bool tasks_are_alone(const linear_call *call, int64_t tasks, int64_t width);
/* Whether these matrices are large and few enough to be worth holding in registers. */
bool is_worth_holding(stack a);
/* A lane's share, when the largest team holds a strip of the columns of `a`. It has no columns if
 * they are too tall. */
held_block held_strip(stack a);
/* Whether `a` is best factored a strip at a time. */
static inline bool suits_strips(stack a) { return is_worth_holding(a) && held_strip(a).columns; }
void teams_launch(const team_launch *launch);
#define LAUNCH(file, kernel, ...)                                                                  \
  teams_launch(&(team_launch){.source = source_##file, #kernel, __VA_ARGS__})

#endif

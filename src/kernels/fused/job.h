/* What the planner hands to the kernels, and what it gets back. */
#ifndef CW_KERNELS_FUSED_JOB_H
#define CW_KERNELS_FUSED_JOB_H

#include "driver/driver.h"
#include "kernels/attention/attention.h"
#include "kernels/fused/term.h"

/* A stretch of device memory that a plan uses from its job `first` through its job `last`. */
typedef struct {
  int64_t bytes;
  int first, last;
} slot;

/* The word that takes a slot's offset, or the first that takes a scalar term, when the plan runs.
 */
typedef struct {
  int source, word, word_count;
  bool is_written;
} late_argument;

/* A foreign kernel's has no program. Its buffers are its operands, and its one scalar its term. */
typedef struct {
  driver_launch launch; /* complete, but for its buffers and late words */
  late_argument *buffers, *scalars;
  int scalar_count;
  int job;
  int64_t bytes_written;
  bool may_share; /* though its job is not pointwise */
} planned_launch;

/* Moves its arguments and its label into one allocation, which it then owns. */
cw_status planned_launch_keep(planned_launch *planned);
void planned_launch_release(planned_launch *planned);

typedef struct {
  slot *slots;
  planned_launch *launches;
  size_t slot_count, slot_capacity, launch_count, launch_capacity;
} launch_list;

/* Returns the slot's number, or -1 with an error. */
int launch_list_add_slot(launch_list *list, int64_t bytes, int first_job);
void launch_list_release(launch_list *list);

/* What an earlier job has left of a reduction's first pass: see totals.h. */
typedef struct {
  int slot;
  int64_t parts; /* 0 if nothing */
} handed_totals;

struct job {
  cw_device *device;
  const profile *tuning;
  launch_list *out;
  const term *terms;
  const int *slot_of; /* for each term: its slot, or -1 if it is never in memory */
  const int *job_of;  /* for each term: the job that makes it, or -1 if its readers do */
  int number;         /* its place in the schedule */
  const int *members; /* the terms that it makes, inputs first */
  int member_count;
  /* A row kernel has several stages, each of which reads the results of those before. */
  const int *stage_of;             /* for each term */
  int stage_count, stage;          /* the second: of the code that is being generated */
  const attention_pass *attention; /* if it is one */
  job *follower;                   /* a later one whose first pass this may do, or NULL */
  handed_totals handed;
  /* The launches' worth of time that it may lose to a program that suits any size. It has some if
   * it runs once beside an unrolled loop, whose length its sizes may follow. */
  int slack;
  bool wide;      /* some index may not fit an int */
  bool is_piece;  /* its program is to be that of a shared launch: see pieces.h */
  bool too_large; /* set when it fails only because too much was fused */
  cw_status status;
};

enum { MOST_STAGES = 4 };

/* Whether the member of that number is a reduction of the present stage. */
static inline bool job_reduces(const job *work, int number) {
  int at = work->members[number];
  return work->terms[at].op->kind == TERM_REDUCE && work->stage_of[at] == work->stage;
}

/* Adds the job's launches to its list. */
cw_status job_plan(job *work);

/* The first member that needs a kernel of its own, or else the first member. */
const term *job_anchor(const job *work);
/* Remembers the calling thread's latest failure, unless the job has one. */
void job_fail(job *work);
void job_fail_too_large(job *work);

cw_status pointwise_plan(job *work);
cw_status copy_plan(job *work, int from_slot, int to_slot, const operation *contents);
cw_status reduce_plan(job *work);
/* Whether such rows are best taken whole, as a row kernel takes them. */
bool stages_suit(const cw_device *device, int64_t rows, int64_t length, bool has_running_mean);
/* Whether it reduces rows of so many columns, and would merge totals of this width. */
bool reduce_can_follow(job *work, int64_t columns, int width);

#endif

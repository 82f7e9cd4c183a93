/* Gives one launch to pointwise jobs, or small products with few rows, that have the same program,
 * whatever their sizes.
 *
 * Jobs are taken in the schedule's order, and gathered into parties. A party runs in the place of
 * one of its jobs, so either a newcomer runs early, or the party waits for it. No job passes
 * another that writes what it uses or uses what it writes. The workspaces are packed already, and
 * a job moves only if they have room for its temporaries meanwhile, so this takes no memory. */
#include <stdlib.h>

#include "engine/plan/planner.h"
#include "kernels/fused/pieces.h"
#include "support/error.h"
#include "support/numbers.h"

enum {
  /* A shared launch is another program, which some other plan may not need. */
  FEWEST_SAVED = 3,
  /* Beside this much traffic, the cost of one more launch is nothing. */
  MOST_BYTES = 256 << 20,
  /* Looking for room looks at every slot. This keeps the time of a huge plan linear. */
  MOST_SLOTS_SEEN = 1 << 25,
};

/* The jobs of one program. */
typedef struct {
  const driver_program *program;
  int jobs, saved;
  struct party *open;
} kind;

typedef struct party {
  kind *of;
  int place;    /* the job in whose place it runs */
  int deadline; /* the first job that must run after it */
  int count, room;
  double bytes;
  const planned_launch *pieces[MOST_PIECES];
} party;

typedef struct {
  kind *of; /* NULL if it cannot share */
  party *joined;
  int deadline;
} candidate;

typedef struct {
  planner *p;
  plan *out;
  candidate *jobs;
  int *last_writer; /* for each slot, among the jobs that have been taken, plus one */
  int64_t slots_seen;
} merger;

static int room_of(const merger *m, const planned_launch *planned) {
  const profile *tuning = verdicts_profile(m->p->options->trusted, FAMILY_ELEMENTWISE);
  return (int)smaller(pieces_room(planned->launch.buffer_count, planned->launch.word_count),
                      profile_number(tuning, "fused.pieces", MOST_PIECES));
}

/* Such a job has one launch. A result that the host waits for is not held back. */
static bool can_share(const merger *m, const planned_launch *planned) {
  const planner *p = m->p;
  const group *made = &p->groups[p->schedule[planned->job]];
  for (int i = 0; i < made->member_count; i++) {
    int member = made->members[i];
    bool is_piece = planned->may_share || is_fusable(p->g->terms[member].op->kind);
    if (!is_piece || p->g->roles[member].is_watched) return false;
  }
  return !made->wide && !attention_of(p, made->members[0]);
}

/* `kinds` is an empty hash table with more places than there are launches. */
static void find_kinds(merger *m, kind *kinds, size_t places) {
  const launch_list *list = &m->out->list;
  for (size_t i = 0; i < list->launch_count; i++) {
    const planned_launch *planned = &list->launches[i];
    if (!can_share(m, planned)) continue;
    const driver_program *program = planned->launch.program;
    size_t at = hash_mix(0, (uintptr_t)program) % places;
    while (kinds[at].program && kinds[at].program != program) at = (at + 1) % places;
    kinds[at].program = program;
    kinds[at].jobs++;
    m->jobs[planned->job].of = &kinds[at];
  }
}

/* `next` has, for each slot, the next job to use it and the next to write it. */
static void find_deadlines(merger *m, int (*next)[2]) {
  const launch_list *list = &m->out->list;
  for (size_t i = 0; i < list->slot_count; i++) next[i][0] = next[i][1] = m->out->job_count;
  for (size_t i = list->launch_count; i-- > 0;) {
    const planned_launch *planned = &list->launches[i];
    int deadline = m->out->job_count;
    for (int j = 0; j < planned->launch.buffer_count; j++) {
      const late_argument *buffer = &planned->buffers[j];
      deadline = (int)smaller(deadline, next[buffer->source][!buffer->is_written]);
      next[buffer->source][0] = next[buffer->source][buffer->is_written] = planned->job;
    }
    m->jobs[planned->job].deadline = deadline;
  }
}

/* Whether the launch's temporaries can also be alive in the place of that job. */
static bool make_room(merger *m, const planned_launch *planned, int place) {
  for (int i = 0; i < planned->launch.buffer_count; i++) {
    int number = planned->buffers[i].source;
    const slot *s = &m->out->list.slots[number];
    if (!is_temporary(m->out, (size_t)number) || (s->first <= place && place <= s->last)) continue;
    m->slots_seen += (int64_t)m->out->list.slot_count;
    if (m->slots_seen > MOST_SLOTS_SEEN || !workspace_prolong(m->p, m->out, number, place))
      return false;
  }
  return true;
}

/* A party may yet be broken up, so this must hold whether or not the earlier jobs move. */
static bool run_early(merger *m, const planned_launch *planned, int place) {
  for (int i = 0; i < planned->launch.buffer_count; i++) {
    const late_argument *buffer = &planned->buffers[i];
    int writer = m->last_writer[buffer->source] - 1;
    if (buffer->is_written && (writer >= 0 || m->out->placements[buffer->source].input >= 0))
      return false;
    if (writer < 0) continue;
    const party *moved = m->jobs[writer].joined;
    if (writer >= place || (moved && moved->place >= place)) return false;
  }
  return make_room(m, planned, place);
}

static bool wait_for(merger *m, party *waiting, int place) {
  if (place >= waiting->deadline) return false;
  for (int i = 0; i < waiting->count; i++) {
    if (!make_room(m, waiting->pieces[i], place)) return false;
  }
  waiting->place = place;
  return true;
}

static cw_status join_a_party(merger *m, const planned_launch *planned) {
  candidate *own = &m->jobs[planned->job];
  party *open = own->of->open;
  if (open && open->count < open->room && open->bytes < MOST_BYTES &&
      (run_early(m, planned, open->place) || wait_for(m, open, planned->job))) {
    own->of->saved++;
  } else {
    open = own->of->open = ARENA_ARRAY(&m->p->memory, party, 1);
    if (!open) return fail_host_memory();
    *open = (party){own->of, planned->job, own->deadline, .room = room_of(m, planned)};
  }
  open->deadline = (int)smaller(open->deadline, own->deadline);
  open->bytes += planned->launch.bytes;
  open->pieces[open->count++] = planned;
  own->joined = open;
  return CW_OK;
}

static cw_status form_parties(merger *m) {
  const launch_list *list = &m->out->list;
  for (size_t i = 0; i < list->launch_count; i++) {
    const planned_launch *planned = &list->launches[i];
    const kind *of = m->jobs[planned->job].of;
    if (of && of->jobs > FEWEST_SAVED) TRY(join_a_party(m, planned));
    for (int j = 0; j < planned->launch.buffer_count; j++) {
      if (planned->buffers[j].is_written)
        m->last_writer[planned->buffers[j].source] = planned->job + 1;
    }
  }
  return CW_OK;
}

/* If a kind shares at all, its lone jobs take the shared program too, so that it needs only one. */
static const party *party_of(const merger *m, int number) {
  const party *joined = number < 0 ? NULL : m->jobs[number].joined;
  return joined && joined->of->saved >= FEWEST_SAVED ? joined : NULL;
}

static void renumber(const merger *m, int *number) {
  const party *joined = party_of(m, *number);
  if (joined) *number = joined->place;
}

/* Planning one of its jobs again gives the program. */
static cw_status launch_party(const merger *m, const party *joined, planned_launch *result) {
  launch_list again = {.slots = m->out->list.slots};
  job work = m->p->jobs[joined->place];
  work.out = &again;
  work.is_piece = true;
  cw_status status = job_plan(&work);
  if (status == CW_OK) status = pieces_join(joined->pieces, joined->count, result);
  if (status == CW_OK) {
    result->job = joined->place;
    result->launch.program = again.launches[0].launch.program;
    again.launches[0].launch.program = NULL;
  }
  again.slots = NULL;
  launch_list_release(&again);
  return status;
}

static cw_status replace_launches(const merger *m, planned_launch *shared) {
  launch_list *list = &m->out->list;
  cw_status status = CW_OK;
  for (size_t i = 0; i < list->launch_count && status == CW_OK; i++) {
    const party *joined = party_of(m, list->launches[i].job);
    if (joined && joined->place == list->launches[i].job)
      status = launch_party(m, joined, &shared[i]);
  }
  /* After a failure this only leaves the list fit to be released. */
  size_t kept = 0;
  for (size_t i = 0; i < list->launch_count; i++) {
    if (!party_of(m, list->launches[i].job)) {
      list->launches[kept++] = list->launches[i];
      continue;
    }
    planned_launch_release(&list->launches[i]);
    if (shared[i].launch.program) list->launches[kept++] = shared[i];
  }
  list->launch_count = kept;
  return status;
}

cw_status merge_launches(planner *p, plan *out) {
  size_t launches = out->list.launch_count, slots = out->list.slot_count;
  if (!p->options->fusion || launches <= FEWEST_SAVED) return CW_OK;
  merger m = {.p = p,
              .out = out,
              .jobs = ARENA_ARRAY(&p->memory, candidate, (size_t)out->job_count),
              .last_writer = ARENA_ARRAY(&p->memory, int, slots)};
  kind *kinds = ARENA_ARRAY(&p->memory, kind, 2 * launches);
  int(*next)[2] = arena_allocate(&p->memory, slots, sizeof *next);
  planned_launch *shared = ARENA_ARRAY(&p->memory, planned_launch, launches);
  if (p->memory.failed) return fail_host_memory();
  find_kinds(&m, kinds, 2 * launches);
  find_deadlines(&m, next);
  TRY(form_parties(&m));
  TRY(replace_launches(&m, shared));
  for (int at = 0; at < p->g->count; at++) renumber(&m, &out->origins[at].job);
  for (size_t i = 0; i < slots; i++) {
    if (out->placements[i].first_write < 0) continue;
    renumber(&m, &out->placements[i].first_write);
    renumber(&m, &out->placements[i].last_write);
  }
  return CW_OK;
}

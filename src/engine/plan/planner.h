/* The planner's passes, which fill in one structure in turn. */
#ifndef CW_ENGINE_PLAN_PLANNER_H
#define CW_ENGINE_PLAN_PLANNER_H

#include "engine/plan/plan.h"

/* What computing one element of a term takes, down to the stored terms that it reads. */
typedef struct {
  int ops, cost, sources;
  double bytes;   /* read to compute all its elements */
  bool irregular; /* it checks bounds, which may cost it its vectors */
  bool wide;      /* an index may not fit an int */
} footprint;

/* A stored term that a job reads. It is aligned if each position reads only its own element. */
typedef struct {
  int term;
  bool aligned;
  bool by_rows; /* it has an element for each row of positions, which reads only that */
} source;

/* The stored terms that one job makes. */
typedef struct {
  int *members;
  source *sources; /* made elsewhere; each term once */
  int member_count, source_count;
  bool wide;
} group;

typedef struct {
  const graph *g;
  const planner_options *options;
  int allowance; /* the percentage of the usual limits on a kernel's size */
  bool attends;  /* the graph's passes of attention are to be jobs */
  arena memory;
  /* loops.c */
  bool has_loop;  /* so launches cost more than the work that they do */
  bool *is_state; /* for each term: whether one turn needs it, and then the next */
  int *slack;     /* for each term: see job.h */
  /* store_choice.c, for each term: whether a job makes it or it is an input; otherwise each of its
   * readers computes it. */
  bool *stored;
  footprint *footprints;
  /* grouping.c */
  group *groups;
  int group_count;
  int *group_of, *stage_of;
  /* schedule.c */
  int *schedule; /* groups, in the order of their jobs */
  int *slot_of, *job_of;
  /* plan.c */
  job *jobs; /* in the schedule's order */
  /* workspace.c */
  struct tenant *tenants;
} planner;

static inline bool is_fusable(term_kind kind) { return kind == TERM_SCALAR || is_pointwise(kind); }
static inline bool is_heavy(term_kind kind) { return kind == TERM_MATMUL || kind == TERM_CONV; }

/* Whether each element of the term reads only the same element of its inputs. */
static inline bool keeps_positions(const graph *g, int at) {
  const term *t = &g->terms[at];
  return t->op->kind == TERM_ELEMENTWISE || t->op->kind == TERM_CAST ||
         t->op->kind == TERM_BITCAST ||
         (t->op->kind == TERM_VIEW && is_reshape(t->op, g->terms[t->inputs[0]].op));
}

static inline bool is_swept(const planner *p, int at) {
  return p->attends && p->g->roles[at].is_swept;
}

/* The pass of attention that makes the term, or NULL. */
static inline const attention_pass *attention_of(const planner *p, int at) {
  int number = p->attends ? p->g->roles[at].attention : 0;
  return number ? &p->g->attentions[number - 1] : NULL;
}

static inline bool is_temporary(const plan *p, size_t slot_number) {
  return p->placements[slot_number].input < 0 && p->placements[slot_number].output < 0;
}

static inline int allowed(const planner *p, int usual) { return usual * p->allowance / 100; }

/* Also starts `stored`, with what one turn of a loop carries to the next. */
cw_status find_loops(planner *p);
cw_status choose_stored(planner *p);
cw_status form_groups(planner *p);
/* Also gives each stored term its slot, and says which slots are inputs and outputs. */
cw_status schedule_groups(planner *p, plan *out);
/* Sets the `follower` of each product that has one. */
cw_status find_followers(planner *p);
/* Lays the other slots out in as little memory as their lifetimes allow. */
cw_status pack_workspaces(planner *p, plan *out);
/* Stretches a packed slot's life to take in a job, and moves it if need be. False if the
 * workspaces, at their present sizes, have no room for that. */
bool workspace_prolong(const planner *p, plan *out, int slot_number, int job_number);
/* Lets pointwise jobs of one program share a launch. */
cw_status merge_launches(planner *p, plan *out);

/* recompute.c: a graph with no nodes or key, in which the jobs after the peak of `base` compute
 * some terms again. `origin_of` lies in it, and gives each term's in `g`. Always release it. */
cw_status graph_with_repeats(const graph *g, const plan *base, int segments, graph *out,
                             int **origin_of);

#endif

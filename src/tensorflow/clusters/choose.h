/* Chooses a graph's clusters, in three passes. Each needs those before it. */
#ifndef CW_TENSORFLOW_CLUSTERS_CHOOSE_H
#define CW_TENSORFLOW_CLUSTERS_CHOOSE_H

#include "region.h"

enum { CONTROL = -1, NONE = -1 };
/* Below this many ops on the device, recording them is as quick, and lets them fuse with others. */
enum { FEWEST_OPS = 8, FEWEST_OPS_IN_A_LOOP = 64 };

typedef struct {
  struct vertex *from;
  int port; /* or CONTROL */
  TF_DataType type;
  bool must_be_known;
} edge;

/* A loop, or the branches on one predicate. */
typedef struct construct {
  struct domain *parent, *sides[2];
  span frame;       /* a loop's name */
  edge predicate;   /* of branches */
  bool is_absorbed; /* a walk runs all of it */
  bool may_select;  /* on data, by running both sides */
  bool is_driven;   /* it is a loop that data ends, and a cluster by itself */
  span device;      /* of such a loop */
  bool is_irregular;
  int enter_count, enters_ready;
  struct vertex *first_enter;
  struct construct *next;
} construct;

/* Nodes that run just when each other do. */
typedef struct domain {
  construct *owner; /* NULL for the whole graph */
  int depth;
} domain;

typedef struct vertex {
  node_def *own;
  span definition;
  edge *edges; /* data first */
  int edge_count, data_count, output_count;
  const op_row *row;
  builtin_role role;
  domain *domain;       /* of its control output */
  construct *construct; /* that it is part of the wiring of, or NULL */
  construct *driver;    /* the driven loop that it is in, or NULL */
  struct vertex *next_enter;
  struct vertex *resource;   /* where the resource that it passes on comes from */
  TF_DataType variable_type; /* if it is such a source */
  TF_DataType branch_type;   /* its type, if a branch reads it */
  bool may_be_unset;         /* the graph asks whether it has a value */
  bool is_preserved;         /* TensorFlow will ask for it by name */
  bool is_read_by_name;      /* or fed: a session does that, but a function only waits for it */
  bool is_inside;            /* it may be part of a cluster */
  bool is_free;              /* a constant, of which each cluster has a copy */
  bool varies;               /* its results depend on more than constants and shapes */
  bool is_known;             /* the host computes it */
  bool feeds_only_inside;    /* or else it is better left where it is */
  struct vertex *tie;        /* towards the one that stands for all that must share its stage */
  int waiting, group, earliest, latest, stage;
  int cluster; /* or NONE */
} vertex;

typedef struct {
  const graph_def *whole;
  int count;
  vertex *vertices; /* as the graph has them */
  vertex **order;   /* inputs first, but for a loop's way back; a loop's Enters are together */
  construct *constructs;
  domain root;
  int cluster_count;
  struct allocation *latest;
  bool failed;
} chooser;

/* Zeroed memory that lasts as long as the chooser; NULL, with `failed` set, if there is none. */
void *chooser_allocate(chooser *self, size_t count, size_t size);
#define ALLOCATE(self, type, count) ((type *)chooser_allocate(self, (size_t)(count), sizeof(type)))
void chooser_release(chooser *self);

/* flow.c: links and orders the vertices, and gives each its domain. False if it cannot. */
bool trace_flow(chooser *self);
static inline bool is_way_back(const edge *one) { return one->from->role == BUILTIN_NEXT; }
domain *domain_of(const edge *one);
/* The nearest domain, outwards, that TensorFlow itself will run. */
domain *home_of(domain *inner);

/* How much control flow a cluster may have: also branches on data; the loops, branches and lists
 * that are known; or none. */
typedef enum { FLOW_ON_DATA, FLOW_KNOWN, FLOW_NONE } flow_reach;

/* members.c: finds what may be inside. */
void choose_members(chooser *self, flow_reach reach);
/* Where the resource on an edge comes from, or NULL if that is not sure. */
vertex *resource_behind(const edge *one);
/* Whether it can only run between two instructions of one cluster. */
bool is_private(const edge *one);

/* driven.c, for members.c. Of the loops that are not absorbed, the innermost are proposed, and then
 * those are withdrawn that cannot be. Both say whether there were any. */
bool propose_driven(chooser *self);
bool withdraw_driven(chooser *self);
construct *driver_of(const vertex *v);
bool suits_driver(const vertex *v, bool has_effect);
/* Whether it is its driver's condition; or the Merge of a value that the turns change. */
bool decides(const vertex *v);
bool carries(const vertex *v);
/* Whether an input that otherwise must be known can be data here. */
bool may_vary(const vertex *v, const edge *e);

/* stages.c: cuts that into clusters, with no cycle through any. False if ties forbid it. */
bool choose_stages(chooser *self);

#endif

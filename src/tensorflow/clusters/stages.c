/* Cuts what is inside into clusters. Nodes of one domain and device are a group. Each node gets a
 * stage, which grows along every edge that leaves a group, so a group's nodes of one stage are on
 * no cycle. Where it can, a node takes its group's fullest stage: a cut makes all that crosses it
 * be stored. */
#include "choose.h"

#include <stdlib.h>

/* Ties that lie on a cycle would raise the stages for ever. */
enum { MOST_ROUNDS = 64 };

static vertex *head_of(vertex *v) {
  for (; v->tie; v = v->tie)
    if (v->tie->tie) v->tie = v->tie->tie;
  return v;
}

static void tie(vertex *a, vertex *b) {
  if (head_of(a) != head_of(b)) head_of(a)->tie = head_of(b);
}

static bool is_staged(const vertex *v) { return v->is_inside && !v->is_free; }

static span device_of_vertex(const vertex *v, span first_device) {
  return v->own->is_placed_here ? v->own->device : first_device;
}

/* Returns how many there are. What is known and placed on the CPU joins the first device's. */
static int form_groups(chooser *self, vertex **examples) {
  span first = {0};
  for (int i = self->count; i-- > 0;) first = device_of_vertex(self->order[i], first);
  int count = 0;
  for (int i = 0; i < self->count; i++) {
    vertex *v = self->order[i];
    v->tie = NULL;
    v->earliest = 0;
    v->group = is_staged(v) ? count : NONE;
    for (int known = count; v->group == count && known-- > 0;) {
      const vertex *other = examples[known];
      bool is_beside =
          home_of(other->domain) == home_of(v->domain) &&
          span_compare(device_of_vertex(other, first), device_of_vertex(v, first)) == 0;
      if (other->driver == v->driver && (v->driver || is_beside)) v->group = known;
    }
    if (v->group == count) examples[count++] = v;
  }
  return count;
}

static void make_ties(vertex *v) {
  if (v->role == BUILTIN_ENTER) tie(v, v->construct->first_enter);
  /* A value must not be stored only to be measured later. */
  bool measures = v->role == BUILTIN_MEASURES && v->edge_count == 1 && v->group != NONE;
  for (const edge *e = v->edges; e < v->edges + v->edge_count; e++)
    if (is_private(e) || (measures && e->from->group == v->group)) tie(v, e->from);
}

static int gap_along(const edge *e, const vertex *to) {
  return e->from->group != NONE && e->from->group != to->group;
}

typedef enum { RAISE_EARLIEST, LOWER_LATEST, RAISE_STAGE } relaxation;

static bool relax_inputs(vertex *v, relaxation which) {
  bool has_changed = false;
  vertex *to = head_of(v);
  for (const edge *e = v->edges; e < v->edges + v->edge_count; e++) {
    if (is_way_back(e) && !is_private(e)) continue;
    vertex *from = head_of(e->from);
    int *low = which == RAISE_EARLIEST ? &from->earliest
               : which == RAISE_STAGE  ? &from->stage
                                       : &from->latest;
    int *high = which == RAISE_EARLIEST ? &to->earliest
                : which == RAISE_STAGE  ? &to->stage
                                        : &to->latest;
    if (*low + gap_along(e, v) <= *high) continue;
    if (which == LOWER_LATEST)
      *low = *high - gap_along(e, v);
    else
      *high = *low + gap_along(e, v);
    has_changed = true;
  }
  return has_changed;
}

static bool relax(chooser *self, relaxation which) {
  for (int round = 0; round < MOST_ROUNDS; round++) {
    bool has_changed = false;
    for (int i = 0; i < self->count; i++)
      has_changed |=
          relax_inputs(self->order[which == LOWER_LATEST ? self->count - 1 - i : i], which);
    if (!has_changed) return true;
  }
  return false;
}

/* `changes` has room for each stage and one more. */
static void prefer_fullest(chooser *self, int group, int *changes, int last) {
  for (int stage = 0; stage <= last + 1; stage++) changes[stage] = 0;
  for (vertex *v = self->vertices; v < self->vertices + self->count; v++) {
    changes[head_of(v)->earliest] += v->group == group;
    changes[head_of(v)->latest + 1] -= v->group == group;
  }
  int best = 0;
  for (int stage = 1; stage <= last; stage++) {
    changes[stage] += changes[stage - 1];
    if (changes[stage] > changes[best]) best = stage;
  }
  for (vertex *v = self->vertices; v < self->vertices + self->count; v++) {
    vertex *head = head_of(v);
    if (v->group == group && best > head->stage)
      head->stage = best < head->latest ? best : head->latest;
  }
}

static bool assign_stages(chooser *self, int group_count) {
  if (!relax(self, RAISE_EARLIEST)) return false;
  int last = 0;
  for (int i = 0; i < self->count; i++)
    if (self->vertices[i].earliest > last) last = self->vertices[i].earliest;
  for (vertex *v = self->vertices; v < self->vertices + self->count; v++) {
    v->stage = v->earliest;
    v->latest = last;
  }
  int *changes = ALLOCATE(self, int, last + 2);
  if (!changes || !relax(self, LOWER_LATEST)) return false;
  for (int group = 0; group < group_count; group++) prefer_fullest(self, group, changes, last);
  if (!relax(self, RAISE_STAGE)) return false;
  for (int i = 0; i < self->count; i++)
    self->vertices[i].stage = head_of(&self->vertices[i])->stage;
  return true;
}

static int compare_places(const void *left, const void *right) {
  const vertex *a = *(vertex *const *)left;
  const vertex *b = *(vertex *const *)right;
  return a->group != b->group ? a->group - b->group : a->stage - b->stage;
}

static int fewest_ops(const vertex *v) {
  if (v->driver) return FEWEST_OPS_IN_A_LOOP;
  for (const domain *d = home_of(v->domain); d->owner; d = d->owner->parent)
    if (d->owner->frame.length) return FEWEST_OPS_IN_A_LOOP;
  return FEWEST_OPS;
}

static void number_clusters(chooser *self, vertex **sorted) {
  for (int i = 0; i < self->count; i++) sorted[i] = &self->vertices[i];
  qsort((void *)sorted, self->count, sizeof(vertex *), compare_places);
  for (int first = 0, end = 0; first < self->count; first = end) {
    int ops = 0;
    for (; end < self->count && compare_places(&sorted[first], &sorted[end]) == 0; end++)
      ops += !sorted[end]->is_known && sorted[end]->output_count &&
             !(sorted[end]->driver && sorted[end]->role >= BUILTIN_SWITCH) &&
             sorted[end]->role != BUILTIN_CONSTANT && sorted[end]->role != BUILTIN_PASSES;
    if (sorted[first]->group == NONE || ops < fewest_ops(sorted[first])) continue;
    for (int i = first; i < end; i++) sorted[i]->cluster = self->cluster_count;
    self->cluster_count++;
  }
}

bool choose_stages(chooser *self) {
  vertex **list = ALLOCATE(self, vertex *, self->count);
  if (!list) return false;
  int group_count = form_groups(self, list);
  for (int i = 0; i < self->count; i++) make_ties(self->order[i]);
  if (!assign_stages(self, group_count)) return false;
  number_clusters(self, list);
  return true;
}

/* A program that cuts a value into pieces, writes to some and joins them again, as a transformer
 * does with its cache for each token, would copy the whole. This pass has it write to the value
 * itself, and has the pieces' readers read views of that. */
#include <string.h>

#include "engine/plan/places.h"
#include "engine/primitives/primitives.h"
#include "engine/steps/batcher.h"
#include "kernels/families.h"
#include "support/error.h"

enum { DEEPEST_NESTING = 16 };

/* A write to a piece. */
typedef struct {
  node *place; /* the piece, as a view of the concatenation; NULL for any other term */
  node *moved; /* an update's elements, likewise */
  int version; /* how many of these writes the base has had when this one is done */
} piece_write;

typedef struct {
  batcher *b;
  node *whole, *base;
  piece_write *writes; /* for each term */
  int *earliest;       /* for each term: the version that must exist before it can be computed */
  int *latest;         /* the same for the last kernel that may compute it */
} rejoiner;

/* ---- Places ---- */

static cw_layout plain_layout(const node *place, const node *whole) {
  return place == whole ? place_of_run(whole->op.count, 1) : place_of_view(&place->op);
}

/* Where an update of the piece at `place` writes; NULL unless strides can say that. */
static node *place_within(const rejoiner *r, node *place, const node *update) {
  cw_layout inner = place_of(update, update->inputs[1]);
  node *view = make_view(place, &inner);
  return view && view->op.kind == TERM_VIEW && view->inputs[0] == r->whole ? view : NULL;
}

static const scatter_shape *shape_of_scatter(const node *scatter) {
  return (const scatter_shape *)scatter->op.attributes;
}

/* Turns a place of elements into one of rows. False unless the piece's rows are the whole's. */
static bool count_in_rows(cw_layout *place, int64_t width) {
  int last = place->rank - 1;
  if (width == 1) return true;
  bool fits =
      place->offset % width == 0 && place->strides[last] == 1 && place->shape[last] % width == 0;
  for (int axis = 0; axis < last; axis++) {
    fits &= place->strides[axis] % width == 0;
    place->strides[axis] /= width;
  }
  place->offset /= width;
  place->shape[last] /= width;
  return fits;
}

/* ---- Matching ---- */

static bool note_write(rejoiner *r, node *write, node *place) {
  piece_write *own = &r->writes[write->place];
  own->place = place;
  if (write->op.kind == TERM_UPDATE) return (own->moved = place_within(r, place, write)) != NULL;
  cw_layout rows = plain_layout(place, r->whole);
  int64_t width = shape_of_scatter(write)->width;
  return r->whole->op.count % width == 0 && count_in_rows(&rows, width);
}

/* Whether the piece is the base's elements at that place, but for some writes. */
static bool match(rejoiner *r, node *piece, node *place, int depth) {
  if (!place || depth > DEEPEST_NESTING) return false;
  piece = unshaped(piece);
  for (; is_write(piece->op.kind) && piece->op.kind != TERM_WRITTEN; piece = piece->inputs[0]) {
    r->b->marks[piece->place] = true;
    if (is_part(&piece->op) ? !match(r, piece->inputs[1], place_within(r, place, piece), depth + 1)
                            : !note_write(r, piece, place))
      return false;
  }
  if (piece->op.kind == TERM_EMPTY) return true;
  if (piece->op.kind != TERM_VIEW) return false;
  node *base = unshaped(piece->inputs[0]);
  if (!r->base) r->base = base;
  return base == r->base && base->op.count == r->whole->op.count &&
         places_agree(plain_layout(piece, base), plain_layout(place, r->whole));
}

/* ---- Timing ---- */

static void raise_to(int *number, int least) {
  if (*number < least) *number = least;
}

static bool can_pair(const node *a, const node *b) {
  if (a->op.kind != TERM_SCATTER || b->op.kind != TERM_SCATTER) return false;
  const scatter_shape *x = shape_of_scatter(a), *y = shape_of_scatter(b);
  return x->mode == y->mode && x->width == y->width && x->count == y->count &&
         x->count <= INT32_MAX / 2;
}

/* Writes keep the graph's order. Two scatters in a row are one, unless the second needs the first.
 */
static void number_versions(rejoiner *r) {
  const graph *g = r->b->g;
  const node *single = NULL;
  int versions = 0;
  for (int at = 0; at < g->count; at++) {
    r->earliest[at] = 0;
    for (int i = 0; i < op_at(r->b, at)->input_count; i++)
      raise_to(&r->earliest[at], r->earliest[input_at(r->b, at, i)]);
    if (r->writes[at].place) {
      bool pairs = single && r->earliest[at] < versions && can_pair(single, g->nodes[at]);
      single = pairs ? NULL : g->nodes[at];
      r->writes[at].version = versions += !pairs;
    }
    r->latest[at] = r->earliest[at];
    raise_to(&r->earliest[at], r->writes[at].version);
  }
}

/* Whether no piece is read after the next write, which would then have to copy the whole base. */
static bool are_read_in_time(rejoiner *r) {
  for (int at = r->b->g->count; at-- > 0;) {
    bool is_matched = r->b->marks[at];
    if (is_matched && is_part(op_at(r->b, at))) continue;
    for (int i = is_matched; i < op_at(r->b, at)->input_count; i++) {
      int input = input_at(r->b, at, i);
      if (r->writes[input].place && r->latest[at] > r->writes[input].version) return false;
      if (is_pointwise(op_at(r->b, input)->kind)) raise_to(&r->latest[input], r->latest[at]);
    }
  }
  return true;
}

/* ---- Rewriting ---- */

/* The whole's rows for a scatter's rows of its piece, and -1 for those outside that. */
static node *rows_in_whole(const rejoiner *r, int at) {
  const node *scatter = r->b->g->nodes[at];
  int64_t width = shape_of_scatter(scatter)->width;
  cw_layout place = plain_layout(r->writes[at].place, r->whole);
  count_in_rows(&place, width);
  node *one = make_scalar(scatter->device, CW_INT64, 1);
  node *table = make_view(make_iota(scatter->device, CW_INT64, r->whole->op.count / width), &place);
  table = make_reshape(make_binary(CW_ADD, table, one), 1, &shape_of_scatter(scatter)->rows);
  return make_binary(CW_SUBTRACT, make_gather(table, scatter->inputs[1], 0), one);
}

/* A stack of two that their reader computes. */
static node *pair_of(node *first, node *second) {
  if (!first || !second) return NULL;
  int64_t count = first->op.count;
  node *is_second = make_cast(make_iota(first->device, CW_INT32, 2), CW_BOOL);
  return make_select(make_reshape(is_second, 2, (int64_t[]){2, 1}), make_reshape(second, 1, &count),
                     make_reshape(first, 1, &count));
}

static node *write_to(const rejoiner *r, node *base, int first, int second) {
  node *write = r->b->g->nodes[first];
  if (write->op.kind == TERM_UPDATE) {
    cw_layout place = place_of(r->writes[first].moved, r->writes[first].moved);
    return make_update(base, &place, write->inputs[1]);
  }
  scatter_shape shape = *shape_of_scatter(write);
  node *rows = rows_in_whole(r, first), *order = write->inputs[2], *updates = write->inputs[3];
  if (second != first) {
    node *const *other = r->b->g->nodes[second]->inputs;
    node *skip = make_scalar(base->device, CW_INT64, (double)shape.count);
    rows = pair_of(rows, rows_in_whole(r, second));
    order = pair_of(order, make_binary(CW_ADD, other[2], skip));
    updates = pair_of(updates, other[3]);
  }
  return make_grouped_scatter(shape.mode, base, rows, order, updates);
}

static int next_write(const rejoiner *r, int at) {
  while (at < r->b->g->count && !r->writes[at].place) at++;
  return at;
}

static cw_status replace_by_view(const rejoiner *r, int at, node *of, const node *place) {
  cw_layout layout = place_of(place, place);
  const operation *op = op_at(r->b, at);
  r->b->replacements[at] = make_reshape(make_view(of, &layout), op->rank, op->shape);
  return r->b->replacements[at] ? CW_OK : cw_last_status();
}

static cw_status rewrite(const rejoiner *r) {
  batcher *b = r->b;
  node *base = r->base;
  for (int at = next_write(r, 0), next; at < b->g->count; at = next) {
    next = next_write(r, at + 1);
    int second = next < b->g->count && r->writes[next].version == r->writes[at].version ? next : at;
    if (second != at) next = next_write(r, second + 1);
    base = write_to(r, base, at, second);
    TRY(replace_by_view(r, at, base, r->writes[at].place));
    TRY(replace_by_view(r, second, base, r->writes[second].place));
  }
  node *whole = make_reshape(base, r->whole->op.rank, r->whole->op.shape);
  if (!whole) return cw_last_status();
  b->replacements[r->whole->place] = whole;
  /* So that a view of a view is one view. */
  for (int at = 0; at < b->g->count; at++) {
    node *viewed = op_at(b, at)->kind == TERM_VIEW ? b->replacements[input_at(b, at, 0)] : NULL;
    if (viewed) TRY(replace_by_view(r, at, viewed, b->g->nodes[at]));
  }
  b->has_changed = true;
  return CW_OK;
}

/* Spares the walk for most concatenations. */
static bool may_match(node *whole) {
  while (is_part(&whole->op)) whole = unshaped(whole->inputs[1]);
  while (whole->op.kind == TERM_UPDATE || whole->op.kind == TERM_SCATTER) whole = whole->inputs[0];
  return whole->op.kind == TERM_VIEW;
}

/* One concatenation in a round, the outermost first. */
cw_status rejoin_pieces(batcher *b) {
  size_t count = (size_t)b->g->count;
  rejoiner r = {.b = b,
                .writes = ARENA_ARRAY(b->memory, piece_write, count),
                .earliest = ARENA_ARRAY(b->memory, int, count),
                .latest = ARENA_ARRAY(b->memory, int, count)};
  bool *is_inner = ARENA_ARRAY(b->memory, bool, count);
  if (b->memory->failed) return fail_host_memory();
  for (int at = b->g->count; at-- > 0;) {
    if (!is_part(op_at(b, at))) continue;
    is_inner[input_at(b, at, 0)] = true;
    r.whole = b->g->nodes[at];
    r.base = NULL;
    if (is_inner[at] || !may_match(r.whole)) continue;
    if (match(&r, r.whole, r.whole, 0)) {
      number_versions(&r);
      if (are_read_in_time(&r)) return rewrite(&r);
    }
    memset(r.writes, 0, sizeof *r.writes * count);
    memset(b->marks, 0, sizeof *b->marks * count);
  }
  return CW_OK;
}

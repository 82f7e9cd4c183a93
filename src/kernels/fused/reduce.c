/* Kernels that reduce. One pass computes every reduction of the job and stores its members of the
 * input's size; the members of the result's size follow as an epilogue. When there are too few
 * results to fill the device, the pass is split and a second launch merges the parts. An earlier
 * job may have made those already: see totals.h. */
#include "embedded.h"
#include "kernels/fused/reduction.h"
#include "kernels/items/items.h"
#include "support/error.h"
#include "support/numbers.h"

enum { MOST_CPU_SLOTS = 32, LOCAL_BYTES = 32768 };
/* The last launch has few groups, so very many parts are first merged in runs. */
enum { MOST_LAST_PARTS = 1024, PARTS_IN_A_RUN = 256 };
/* A running mean, or a product, loses accuracy over a long run. */
enum { LONGEST_GPU_RUN = 4096 };

/* The input's address for a position among the kept axes and one among the reduced ones. */
static int input_address(reduction *r, const operation *input, uint32_t axes) {
  affine address = {0};
  for (int reduces = 0; reduces < 2; reduces++) {
    int64_t shape[CW_MAX_RANK];
    int64_t strides[CW_MAX_RANK];
    for (int axis = 0; axis < input->rank; axis++) {
      shape[axis] = (int)(axes >> axis & 1) == reduces ? input->shape[axis] : 1;
      strides[axis] = product(input->rank - axis - 1, input->shape + axis + 1);
    }
    affine coordinate = affine_of(reduces == r->along_rows);
    int part = function_view(r->body, function_address(r->body, &coordinate), input->rank, shape, 0,
                             strides);
    affine_add(r->body, &address, &r->body->forms[part], 1);
  }
  return function_address(r->body, &address);
}

cw_status reduction_lower(reduction *r, int widest) {
  job *work = r->work;
  const term *anchor = job_anchor(work);
  const operation *input = work->terms[anchor->inputs[0]].op;
  uint32_t axes = (uint32_t)anchor->op->attributes[0];
  int innermost = input->rank - 1;
  while (input->shape[innermost] == 1) innermost--;
  r->along_rows = axes >> innermost & 1;
  r->kept = anchor->op->count;
  r->reduced = input->count / r->kept;
  r->body = function_new(work, r->along_rows ? (coordinates){2, {r->kept, r->reduced}}
                                             : (coordinates){2, {r->reduced, r->kept}});
  coordinates results = {1, {r->kept}};
  r->epilogue = function_new(work, results);
  if (!r->body || !r->epilogue) return work->status;

  r->body->has_row_givens = true;
  int address = input_address(r, input, axes);
  for (int i = 0; i < work->member_count; i++) {
    const term *member = &work->terms[work->members[i]];
    if (!job_reduces(work, i)) continue;
    r->elements[i] = function_value(r->body, member->inputs[0], address);
    function_keep(r->body, r->elements[i]);
    r->body->steps[r->elements[i]].is_handed = true;
  }
  function_store_members(r->body, address);
  function_store_members(r->epilogue, function_position(r->epilogue, results));

  bool cpu = profile_is_cpu(work->tuning);
  r->width = (int)smaller(profile_number(work->tuning, "fused.width", cpu ? 16 : 4), widest);
  if (!cpu && accumulators_bytes(work, r->width) * GROUP / 2 > LOCAL_BYTES) r->width = 1;
  r->width = function_choose_width(r->body, r->width);
  r->total_width = function_choose_width(r->epilogue, r->along_rows ? 1 : r->width);
  if (!r->along_rows) r->width = function_choose_width(r->body, r->total_width);
  function_roll(r->body);
  function_roll(r->epilogue);
  return work->status;
}

void reduction_release(reduction *r) {
  function_release(r->body);
  function_release(r->epilogue);
  r->body = r->epilogue = NULL;
}

static int64_t power_of_two_from(int64_t least) {
  int64_t power = 1;
  while (power < least) power *= 2;
  return power;
}

static coverage cover_on_gpu(const reduction *r, int64_t reduced_vectors, bool second) {
  const profile *tuning = r->work->tuning;
  int64_t kept_vectors = r->kept / r->total_width;
  int64_t groups = (int64_t)cw_device_describe(r->work->device)->compute_units *
                   profile_number(tuning, "reduce.groups_per_unit", 4);
  int64_t steps = profile_number(tuning, "reduce.least_steps", 4);
  coverage c = {
      .reduced_vectors = reduced_vectors, .parts = 1, .lanes_first = r->along_rows && !second};
  int64_t useful_lanes = smaller(power_of_two_from(divide_up(reduced_vectors, steps)), GROUP);
  if (c.lanes_first) {
    c.lanes = useful_lanes;
    if (kept_vectors >= 8 * groups) c.lanes = smaller(c.lanes, 64);
    c.slots = GROUP / c.lanes;
  } else {
    int64_t most_slots =
        larger(second ? 4 : profile_number(tuning, "reduce.slots", 32), GROUP / useful_lanes);
    if (kept_vectors >= GROUP * groups) most_slots = GROUP;
    c.slots = divide_up(kept_vectors, divide_up(kept_vectors, most_slots));
    c.lanes = smaller(GROUP / c.slots, useful_lanes);
  }
  if (!second) {
    int64_t to_fill = groups / divide_up(kept_vectors, c.slots);
    c.parts = smaller(to_fill, reduced_vectors / (c.lanes * 4 * steps));
    c.parts = larger(c.parts, divide_up(reduced_vectors, c.lanes * LONGEST_GPU_RUN));
  }
  return c;
}

static coverage cover_on_cpu(const reduction *r, int64_t reduced_vectors) {
  int64_t kept_vectors = r->kept / r->total_width;
  int64_t stretch = profile_number(r->work->tuning, "reduce.stretch", 65536) / r->width;
  coverage c = {.reduced_vectors = reduced_vectors, .lanes = 1, .lanes_first = r->along_rows};
  int64_t most_slots = MOST_CPU_SLOTS;
  if (c.lanes_first) most_slots = smaller(most_slots, divide_up(stretch, reduced_vectors));
  c.slots = divide_up(kept_vectors, divide_up(kept_vectors, most_slots));
  int64_t groups = 4 * (int64_t)cw_device_describe(r->work->device)->compute_units;
  c.parts = smaller(divide_up(groups, divide_up(kept_vectors, c.slots)),
                    reduced_vectors * c.slots / stretch);
  c.parts = larger(c.parts, divide_up(reduced_vectors, 2048));
  return c;
}

coverage reduction_cover(const reduction *r, int64_t reduced_vectors, bool second) {
  coverage c = profile_is_cpu(r->work->tuning) ? cover_on_cpu(r, reduced_vectors)
                                               : cover_on_gpu(r, reduced_vectors, second);
  c.share = round_up(divide_up(reduced_vectors, c.parts), c.lanes);
  c.parts = divide_up(reduced_vectors, c.share);
  return c;
}

void reduction_print_body(const reduction *r, kernel *k) {
  text *out = &k->functions;
  text_print(out, "  const index_t c0 = %s, c1 = %s * %d;\n", r->along_rows ? "vector" : "at",
             r->along_rows ? "at" : "vector", r->width);
  function_print(r->body, k);
  const char *type = r->work->wide ? "long" : "int";
  phrase position = r->along_rows ? phrase_of("(c1 + %s)", lane_numbers(type, r->width).is)
                                  : phrase_of("(%s%s)c0", type, width_suffix(r->width).is);
  for (int i = 0; i < r->work->member_count; i++) {
    if (!job_reduces(r->work, i)) continue;
    accumulators_print_add(k, i, r->width, function_operand(r->body, k, r->elements[i]).is,
                           position.is);
  }
  text_print(out, "}\n");
}

static void print_accumulate(const reduction *r, kernel *k, bool second) {
  text *out = &k->functions;
  text_print(out, "typedef int row_results;\nINLINE void accumulate(PARAMETERS, state *running, "
                  "const row_results *earlier, index_t vector, index_t at, int seen) {\n");
  if (second) {
    text_print(out, "  total part;\n  COPY(part, PARTS[at * KEPT_VECTORS + vector]);\n  "
                    "merge(running, &part);\n}\n");
  } else {
    reduction_print_body(r, k);
  }
}

void reduction_define_lanes(const reduction *r, kernel *k, const coverage *c, bool second) {
  kernel_define(k, "GROUP", GROUP);
  kernel_define(k, "MERGES_PARTS", second);
  kernel_define(k, "LANES_FIRST", c->lanes_first);
  kernel_define(k, "UNROLL", profile_number(r->work->tuning, "reduce.unroll", 2));
  kernel_divisor(k, "SLOTS", c->slots);
  kernel_divisor(k, "LANES", c->lanes);
  kernel_number(k, "REACH", power_of_two_from(c->lanes) / 2);
}

/* `parts` names the scratch that takes the total, or is NULL in the last launch. */
static void print_finish(const reduction *r, kernel *k, const char *parts) {
  text *out = &k->functions;
  text_print(out,
             "INLINE void finish(PARAMETERS, const total *sum, index_t vector, index_t part) {\n");
  if (!parts) {
    text_print(out, "  const index_t c0 = vector * %d;\n", r->total_width);
    accumulators_print_results(k, r->total_width);
    function_print(r->epilogue, k);
  } else {
    text_print(out, "  COPY(%s[part * KEPT_VECTORS + vector], *sum);\n", parts);
  }
  text_print(out, "}\n");
}

/* It merges the parts in the scratch `from`, and leaves its own in `to`. The first launch has -1
 * for the one, and the last for the other. */
static cw_status launch_pass(const reduction *r, const coverage *c, int from, int to) {
  bool second = from >= 0;
  const char *own_parts = to < 0 ? NULL : second ? "MERGED" : "PARTS";
  const profile *tuning = r->work->tuning;
  bool cpu = profile_is_cpu(tuning);
  int64_t kept_vectors = r->kept / r->total_width;
  kernel *k = kernel_new(r->work, second          ? "reduce_parts"
                                  : r->along_rows ? "reduce_rows"
                                                  : "reduce_columns");
  if (second) kernel_buffer(k, "PARTS", "total", from);
  if (own_parts) kernel_buffer(k, own_parts, "total", to);
  accumulators_print(k, second ? r->total_width : r->width, r->total_width);
  kernel_define(k, "CARRY_STEPS", CARRY_STEPS);
  print_accumulate(r, k, second);
  print_finish(r, k, own_parts);
  kernel_index(k, "KEPT_VECTORS", kept_vectors);
  kernel_index(k, "REDUCED_VECTORS", c->reduced_vectors);
  kernel_index(k, "SHARE", c->share);
  if (cpu) {
    kernel_define(k, "MOST_SLOTS", MOST_CPU_SLOTS);
    kernel_number(k, "SLOTS", c->slots);
    kernel_number(k, "RUN", c->lanes_first ? c->share : profile_number(tuning, "reduce.run", 16));
  } else {
    reduction_define_lanes(r, k, c, second);
  }
  int64_t groups = divide_up(kept_vectors, c->slots);
  if (cpu) {
    kernel_number(k, "SLOT_GROUPS", groups);
    return items_launch(r->work, k, source_reduce_cpu, groups * c->parts, 0, 0);
  }
  kernel_include(k, source_reduce_lanes);
  kernel_include(k, source_reduce_gpu);
  return kernel_launch(k, &(launch_shape){.groups = {groups, c->parts}, .local = {GROUP}});
}

static cw_status merge_parts_on_cpu(const reduction *r, int parts, int64_t count) {
  int64_t kept_vectors = r->kept / r->total_width;
  kernel *k = kernel_new(r->work, "reduce_parts");
  kernel_buffer(k, "PARTS", "total", parts);
  accumulators_print(k, r->total_width, r->total_width);
  print_finish(r, k, NULL);
  kernel_index(k, "KEPT_VECTORS", kept_vectors);
  kernel_index(k, "PART_COUNT", count);
  return items_launch(r->work, k, source_reduce_parts_cpu, kept_vectors, 0, 0);
}

static int parts_new(const reduction *r, int64_t count) {
  return job_scratch(r->work, count * (r->kept / r->total_width) *
                                  accumulators_bytes(r->work, r->total_width));
}

static cw_status merge_parts(const reduction *r, int parts, int64_t count) {
  if (profile_is_cpu(r->work->tuning)) return merge_parts_on_cpu(r, parts, count);
  coverage last = reduction_cover(r, count, true);
  return launch_pass(r, &last, parts, -1);
}

static cw_status merge_handed(const reduction *r, const handed_totals *handed) {
  if (handed->parts <= MOST_LAST_PARTS) return merge_parts(r, handed->slot, handed->parts);
  coverage runs = reduction_cover(r, PARTS_IN_A_RUN, true);
  runs.reduced_vectors = handed->parts;
  runs.parts = divide_up(handed->parts, runs.share);
  int merged = parts_new(r, runs.parts);
  TRY(r->work->status);
  TRY(launch_pass(r, &runs, handed->slot, merged));
  return merge_parts(r, merged, runs.parts);
}

/* Beside a loop, the number of passes should not depend on its length: a GPU makes one while the
 * job's slack allows, with as few results to a group as keep its reads whole. */
static coverage cover_first(const reduction *r) {
  enum { STEPS_IN_A_LAUNCH = 16 };
  int64_t reduced_vectors = r->along_rows ? r->reduced / r->width : r->reduced;
  coverage usual = reduction_cover(r, reduced_vectors, false);
  if (usual.parts == 1 || profile_is_cpu(r->work->tuning)) return usual;
  coverage whole = r->along_rows ? usual : reduction_cover(r, reduced_vectors, true);
  whole.parts = 1;
  whole.share = round_up(reduced_vectors, whole.lanes);
  int64_t most_steps = smaller((int64_t)STEPS_IN_A_LAUNCH * r->work->slack, LONGEST_GPU_RUN);
  return whole.share / whole.lanes <= most_steps ? whole : usual;
}

static cw_status plan_passes(reduction *r) {
  TRY(reduction_lower(r, MAX_WIDTH));
  ASSUME(r->width > 0 && r->total_width > 0);
  if (r->work->handed.parts > 0) return merge_handed(r, &r->work->handed);
  coverage first = cover_first(r);
  /* A CPU's runs are too short for that, so it always takes two passes down columns. */
  bool suits_any_length = r->work->slack > 0 && profile_is_cpu(r->work->tuning) && !r->along_rows;
  if (first.parts == 1 && !suits_any_length) return launch_pass(r, &first, -1, -1);
  int parts = parts_new(r, first.parts);
  TRY(r->work->status);
  TRY(launch_pass(r, &first, -1, parts));
  return merge_parts(r, parts, first.parts);
}

/* A failure stays with the job, and comes out when it is planned. */
bool reduce_can_follow(job *work, int64_t columns, int width) {
  const term *anchor = job_anchor(work);
  const operation *input = work->terms[anchor->inputs[0]].op;
  int first_kept = 0;
  while (anchor->op->attributes[0] >> first_kept) first_kept++;
  if (profile_is_cpu(work->tuning) || anchor->op->count != columns ||
      product(input->rank - first_kept, input->shape + first_kept) != columns) {
    return false;
  }
  reduction r = {.work = work};
  bool suits = reduction_lower(&r, MAX_WIDTH) == CW_OK && r.total_width == width;
  reduction_release(&r);
  return suits;
}

cw_status reduce_plan(job *work) {
  if (work->stage_count > 1) return stages_plan(work);
  reduction r = {.work = work};
  cw_status status = plan_passes(&r);
  reduction_release(&r);
  return status;
}

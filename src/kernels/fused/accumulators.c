/* Prints the accumulators of a job's reductions. Member N has up to three fields:
 *
 *                    xN                yN                   zN
 *   ARGMAX, ARGMIN   the extreme       its position
 *   VARIANCE         the mean less zN  squared deviations   the first element
 *   any other        the result
 *
 * Welford's running mean is kept relative to an element, or its own rounding would swamp a spread
 * that is small beside it. */
#include "kernels/fused/accumulators.h"

#include "embedded.h"
#include "support/dtype.h"
#include "support/numbers.h"

typedef struct {
  cw_reduction reduction;
  cw_dtype first, second;
  int fields; /* 0 for a member that is no reduction of this stage */
} accumulator;

static accumulator accumulator_of(const job *work, int member) {
  const term *t = &work->terms[work->members[member]];
  if (!job_reduces(work, member)) return (accumulator){0};
  cw_dtype dtype = work->terms[t->inputs[0]].op->dtype;
  accumulator result = {(cw_reduction)t->op->code, dtype, dtype, 1};
  if (result.reduction == CW_REDUCE_VARIANCE) result.fields = 3;
  if (result.reduction >= CW_REDUCE_ARGMAX) {
    result.fields = 2;
    result.second = work->wide ? CW_INT64 : CW_INT32;
  }
  return result;
}

static bool is_long_sum(accumulator a) {
  return a.fields && a.reduction == CW_REDUCE_SUM && dtype_class_of(a.first) >= CLASS_FLOAT;
}

static phrase field_type(kernel *k, accumulator a, int field, int width) {
  return kernel_type(k, field == 1 ? a.second : a.first, width);
}

static bool counts_elements(const job *work) {
  for (int i = 0; i < work->member_count; i++) {
    if (accumulator_of(work, i).reduction == CW_REDUCE_VARIANCE) return true;
  }
  return false;
}

int64_t accumulators_bytes(const job *work, int width) {
  int64_t fields = counts_elements(work);
  int64_t widest = 4;
  for (int i = 0; i < work->member_count; i++) {
    accumulator a = accumulator_of(work, i);
    fields += a.fields;
    if (a.fields)
      widest = larger(widest, (int64_t)larger((int64_t)cw_dtype_size(a.first),
                                              (int64_t)cw_dtype_size(a.second)));
  }
  return fields * widest * width;
}

static void print_type(kernel *k, const char *name, int width) {
  text *out = &k->functions;
  text_print(out, "typedef struct {\n");
  for (int i = 0; i < k->work->member_count; i++) {
    accumulator a = accumulator_of(k->work, i);
    for (int field = 0; field < a.fields; field++)
      text_print(out, "  %s %c%d;\n", field_type(k, a, field, width).is, "xyz"[field], i);
  }
  text_print(out, "%s} %s;\n", counts_elements(k->work) ? "  index_t count;\n" : "", name);
}

static void print_copy(kernel *k) {
  text *out = &k->functions;
  text_print(out, "#define COPY(to, from) (%s",
             counts_elements(k->work) ? "(to).count = (from).count, " : "");
  for (int i = 0; i < k->work->member_count; i++) {
    for (int field = 0; field < accumulator_of(k->work, i).fields; field++)
      text_print(out, "(to).%c%d = (from).%c%d, ", "xyz"[field], i, "xyz"[field], i);
  }
  text_print(out, "(void)0)\n");
}

static void print_older_sums(kernel *k, int width) {
  text *out = &k->functions;
  text_print(out, "typedef struct {\n  int nothing;\n");
  for (int i = 0; i < k->work->member_count; i++) {
    accumulator a = accumulator_of(k->work, i);
    if (!is_long_sum(a)) continue;
    kernel_library(k, source_long_sums, kernel_type(k, a.first, width).is);
    text_print(out, "  %s s%d;\n", kernel_type(k, a.first, width).is, i);
  }
  text_print(out, "} older_sums;\nINLINE void carry(older_sums *older, state *a) {\n");
  for (int i = 0; i < k->work->member_count; i++) {
    accumulator a = accumulator_of(k->work, i);
    if (!is_long_sum(a)) continue;
    text_print(out, "  carry_%s(&older->s%d, &a->x%d);\n", kernel_type(k, a.first, width).is, i, i);
  }
  text_print(out, "}\n");
}

static phrase extreme(kernel *k, cw_dtype dtype, bool highest) {
  int bits = 8 * (int)cw_dtype_size(dtype);
  if (dtype_is_float(dtype)) return phrase_of("%sINFINITY", highest ? "" : "-");
  phrase type = kernel_type(k, dtype, 1);
  if (dtype_class_of(dtype) == CLASS_UNSIGNED) return phrase_of("(%s)%d", type.is, -(int)highest);
  return phrase_of("(%s)%s(1UL << %d)", type.is, highest ? "~" : "", bits - 1);
}

static phrase identity(kernel *k, accumulator a) {
  switch (a.reduction) {
  case CW_REDUCE_PRODUCT: return phrase_of("%s", dtype_is_complex(a.first) ? "1, 0" : "1");
  case CW_REDUCE_ALL: return (phrase){"-1"};
  case CW_REDUCE_MAX:
  case CW_REDUCE_ARGMAX: return extreme(k, a.first, false);
  case CW_REDUCE_MIN:
  case CW_REDUCE_ARGMIN: return extreme(k, a.first, true);
  default: return (phrase){"0"};
  }
}

static void print_start(kernel *k, int width) {
  text *out = &k->functions;
  text_print(out, "INLINE void start(state *a, older_sums *older) {\n");
  for (int i = 0; i < k->work->member_count; i++) {
    accumulator a = accumulator_of(k->work, i);
    for (int field = 0; field < a.fields; field++) {
      phrase value = field == 0                        ? identity(k, a)
                     : a.reduction >= CW_REDUCE_ARGMAX ? extreme(k, a.second, true)
                                                       : (phrase){"0"};
      text_print(out, "  a->%c%d = (%s)(%s);\n", "xyz"[field], i, field_type(k, a, field, width).is,
                 value.is);
    }
    if (is_long_sum(a)) text_print(out, "  older->s%d = 0;\n", i);
  }
  text_print(out, "%s}\n", counts_elements(k->work) ? "  a->count = 0;\n" : "");
}

/* The names of an accumulator's fields, and of how many elements they stand for. */
typedef struct {
  phrase x, y, z, count;
} fields;

static phrase *field_in(fields *names, int field) {
  return field == 0 ? &names->x : field == 1 ? &names->y : &names->z;
}

static void print_comparison(kernel *k, const char *name, cw_op op, cw_dtype dtype, int width,
                             phrase a, phrase b) {
  text_print(&k->functions, "    const int%s %s = ", width_suffix(width).is, name);
  print_op(k, op, dtype, width, (phrase[]){a, b});
  text_print(&k->functions, ";\n");
}

static void print_choice(kernel *k, cw_dtype dtype, int width, phrase kept, phrase other) {
  text_print(&k->functions, "    %s = ", kept.is);
  print_op(k, CW_SELECT, dtype, width, (phrase[]){{"take"}, other, kept});
  text_print(&k->functions, ";\n");
}

/* NaN beats every number, and among equals the earlier position wins. */
static void print_position_merge(kernel *k, accumulator a, int width, fields into, fields from) {
  cw_op better = a.reduction == CW_REDUCE_ARGMAX ? CW_GREATER : CW_LESS;
  print_comparison(k, "wins", better, a.first, width, from.x, into.x);
  print_comparison(k, "ties", CW_EQUAL, a.first, width, from.x, into.x);
  print_comparison(k, "is_nan", CW_ISNAN, a.first, width, from.x, from.x);
  print_comparison(k, "was_nan", CW_ISNAN, a.first, width, into.x, into.x);
  print_comparison(k, "earlier", CW_LESS, a.second, width, from.y, into.y);
  text_print(&k->functions,
             "    const int%s take = wins | (ties & earlier) | (is_nan & (~was_nan | earlier));\n",
             width_suffix(width).is);
  print_choice(k, a.first, width, into.x, from.x);
  print_choice(k, a.second, width, into.y, from.y);
}

/* Chan's formula for the moments of two sets, either of which may be empty. */
static void print_moment_merge(kernel *k, accumulator a, int width, fields into, fields from) {
  phrase real = kernel_type(k, a.first, 1);
  text_print(&k->functions,
             "    const %s before = %s, added = %s,\n"
             "        share = cw_divide(added, fmax(before + added, (%s)1));\n"
             "    if (before == 0) %s = %s;\n",
             real.is, into.count.is, from.count.is, real.is, into.z.is, from.z.is);
  text_print(&k->functions,
             "    const %s gap = added == 0 ? 0 : (%s - %s) + (%s - %s);\n"
             "    %s += gap * share;\n"
             "    %s += %s + (gap * before) * (gap * share);\n",
             kernel_type(k, a.first, width).is, from.z.is, into.z.is, from.x.is, into.x.is,
             into.x.is, into.y.is, from.y.is);
}

static void print_merge(kernel *k, accumulator a, int width, fields into, fields from) {
  static const cw_op ops[CW_REDUCTION_COUNT] = {
      [CW_REDUCE_SUM] = CW_ADD,        [CW_REDUCE_PRODUCT] = CW_MULTIPLY,
      [CW_REDUCE_MAX] = CW_MAXIMUM,    [CW_REDUCE_MIN] = CW_MINIMUM,
      [CW_REDUCE_ANY] = CW_LOGICAL_OR, [CW_REDUCE_ALL] = CW_LOGICAL_AND};
  text *out = &k->functions;
  if (a.fields == 1) {
    text_print(out, "  %s = ", into.x.is);
    print_op(k, ops[a.reduction], a.first, width, (phrase[]){into.x, from.x});
    text_print(out, ";\n");
    return;
  }
  text_print(out, "  {\n");
  (a.reduction == CW_REDUCE_VARIANCE ? print_moment_merge : print_position_merge)(k, a, width, into,
                                                                                  from);
  text_print(out, "  }\n");
}

static fields fields_of(const char *name, int member) {
  return (fields){phrase_of("%s->x%d", name, member), phrase_of("%s->y%d", name, member),
                  phrase_of("%s->z%d", name, member), phrase_of("%s->count", name)};
}

/* Merges the upper half of the lanes into the lower until `total_width` are left. */
static void print_halving(kernel *k, int member, int state_width, int total_width) {
  text *out = &k->functions;
  accumulator a = accumulator_of(k->work, member);
  fields whole = fields_of("a", member);
  if (is_long_sum(a)) {
    text_print(out, "  const %s sum%d = older->s%d + %s;\n",
               kernel_type(k, a.first, state_width).is, member, member, whole.x.is);
    whole.x = phrase_of("sum%d", member);
  }
  for (int width = state_width / 2; width >= total_width; width /= 2) {
    fields low = {.count = phrase_of("seen * %d", state_width / width / 2)};
    fields high = low;
    for (int field = 0; field < a.fields; field++) {
      const char *both = field_in(&whole, field)->is;
      *field_in(&low, field) = phrase_of("%c%d_%d", "xyz"[field], member, width);
      *field_in(&high, field) = phrase_of("%s.hi", both);
      text_print(out, "  %s %s = %s.lo;\n", field_type(k, a, field, width).is,
                 field_in(&low, field)->is, both);
    }
    print_merge(k, a, width, low, high);
    whole = low;
  }
  for (int field = 0; field < a.fields; field++)
    text_print(out, "  b->%c%d = %s;\n", "xyz"[field], member, field_in(&whole, field) -> is);
}

void accumulators_print(kernel *k, int state_width, int total_width) {
  text *out = &k->functions;
  const job *work = k->work;
  print_type(k, "total", total_width);
  print_copy(k);
  if (state_width == total_width)
    text_print(out, "typedef total state;\n");
  else
    print_type(k, "state", state_width);
  print_older_sums(k, state_width);
  text_print(out, "INLINE void fold(total *b, const state *a, const older_sums *older, "
                  "index_t seen) {\n");
  for (int i = 0; i < work->member_count; i++) {
    if (accumulator_of(work, i).fields) print_halving(k, i, state_width, total_width);
  }
  if (counts_elements(work))
    text_print(out, "  b->count = a->count + seen * %d;\n", state_width / total_width);
  text_print(out, "}\n");
  print_start(k, state_width);
  text_print(out, "INLINE void merge(total *a, const total *b) {\n");
  for (int i = 0; i < work->member_count; i++) {
    accumulator a = accumulator_of(work, i);
    if (a.fields) print_merge(k, a, total_width, fields_of("a", i), fields_of("b", i));
  }
  text_print(out, "%s}\n", counts_elements(work) ? "  a->count += b->count;\n" : "");
}

void accumulators_print_add(kernel *k, int member, int width, const char *element,
                            const char *position) {
  accumulator a = accumulator_of(k->work, member);
  fields into = fields_of("running", member);
  phrase type = kernel_type(k, a.first, width);
  phrase real = kernel_type(k, a.first, 1);
  if (a.reduction == CW_REDUCE_VARIANCE) {
    text_print(&k->functions,
               "  {\n    if (seen == 1) %s = %s;\n    const %s near = %s - %s, gap = near - %s;\n",
               into.z.is, element, type.is, element, into.z.is, into.x.is);
    text_print(&k->functions,
               "    %s += gap * cw_divide((%s)1, (%s)seen);\n    %s += gap * (near - %s);\n  }\n",
               into.x.is, real.is, real.is, into.y.is, into.x.is);
  } else {
    print_merge(k, a, width, into,
                (fields){.x = phrase_of("%s", element), .y = phrase_of("%s", position)});
  }
}

void accumulators_print_results(kernel *k, int width) {
  for (int i = 0; i < k->work->member_count; i++) {
    accumulator a = accumulator_of(k->work, i);
    if (a.fields == 0) continue;
    phrase type = kernel_type(k, k->work->terms[k->work->members[i]].op->dtype, width);
    text_print(&k->functions, "  const %s given_%d = convert_%s(sum->%c%d);\n", type.is, i, type.is,
               a.fields == 1 ? 'x' : 'y', i);
  }
}

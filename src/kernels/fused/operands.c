/* The load and store functions that the hand-written families call: prologues and epilogues. */
#include "kernels/fused/function.h"
#include "support/numbers.h"

enum { MOST_EARLY_READS = 3, MOST_HANDED = MOST_EARLY_READS + 4 };

/* Sets `value` to the step that a load returns. */
static function *operand_function_new(job *work, int operand, coordinates space, int widest,
                                      int *value) {
  function *f = function_new(work, space);
  if (!f) return NULL;
  int position = function_position(f, space);
  if (operand == JOB_RESULT) {
    function_store_members(f, position);
  } else {
    *value = function_value(f, job_anchor(work)->inputs[operand], position);
    function_keep(f, *value);
    term_kind kind = job_anchor(work)->op->kind;
    f->steps[*value].is_moved = kind == TERM_SCATTER || kind == TERM_SORT;
  }
  function_choose_width(f, widest);
  return f;
}

static int finish(function *f) {
  int width = f ? f->width : 1;
  function_release(f);
  return width;
}

int job_width(job *work, int operand, coordinates space, int widest) {
  int value = 0;
  return finish(operand_function_new(work, operand, space, widest, &value));
}

static void print_heading(kernel *k, const char *type, const char *name, coordinates space) {
  text_print(&k->functions, "INLINE %s %s(PARAMETERS", type, name);
  for (int i = 0; i < space.count; i++) text_print(&k->functions, ", index_t c%d", i);
}

static int define_load(kernel *k, const char *function_name, coordinates space, function *f,
                       int value) {
  bool is_bool = f->steps[value].dtype == CW_BOOL;
  phrase type = kernel_type(k, is_bool ? CW_UINT8 : f->steps[value].dtype, f->width);
  phrase result = function_operand(f, k, value);
  if (is_bool) result = phrase_of("convert_%s(%s & 1)", type.is, result.is);
  print_heading(k, type.is, function_name, space);
  text_print(&k->functions, ") {\n");
  function_print(f, k);
  text_print(&k->functions, "  return %s;\n}\n\n", result.is);
  return finish(f);
}

int kernel_load(kernel *k, const char *function_name, int operand, coordinates space, int widest) {
  int value = 0;
  function *f = operand_function_new(k->work, operand, space, widest, &value);
  return f ? define_load(k, function_name, space, f, value) : 1;
}

static void allow_ragged(function *f, int widest) {
  int whole_width = f->width;
  f->is_ragged = true;
  f->is_ragged = function_choose_width(f, widest) > whole_width;
  function_choose_width(f, widest);
}

int job_streamed_width(job *work, int operand, coordinates space, int widest) {
  int value = 0;
  function *f = operand_function_new(work, operand, space, widest, &value);
  if (f) allow_ragged(f, widest);
  return finish(f);
}

int kernel_streamed_load(kernel *k, const char *function_name, int operand, coordinates space,
                         int widest, int64_t ahead) {
  int value = 0;
  function *f = operand_function_new(k->work, operand, space, widest, &value);
  if (!f) return 1;
  allow_ragged(f, widest);
  f->ahead = ahead;
  return define_load(k, function_name, space, f, value);
}

/* Small tensors, such as a scale for each channel, stay in the cache and are not worth the
 * registers that an early read holds. */
static int choose_early_reads(const function *f, int early[MOST_EARLY_READS]) {
  int count = 0;
  for (int at = 0; at < f->step_count && count < MOST_EARLY_READS; at++) {
    const step *s = &f->steps[at];
    if (s->live && s->kind == STEP_LOAD && 2 * f->work->out->slots[s->code].bytes >= f->count)
      early[count++] = at;
  }
  return count;
}

staged_load job_staged_load(job *work, int operand, coordinates space, int widest) {
  int value = 0;
  int early[MOST_EARLY_READS];
  function *f = operand_function_new(work, operand, space, widest, &value);
  int reads = f ? choose_early_reads(f, early) : 0;
  int all = 0;
  for (int at = 0; f && at < f->step_count; at++)
    all += f->steps[at].live && f->steps[at].kind == STEP_LOAD;
  int64_t bytes = 1;
  for (int i = 0; i < reads; i++)
    bytes = larger(bytes, (int64_t)cw_dtype_size(f->steps[early[i]].dtype));
  return (staged_load){finish(f), reads, (int)bytes, all > reads};
}

static void keep_only(function *f, const int *steps, int count) {
  for (int at = 0; at < f->step_count; at++) f->steps[at].live = false;
  for (int i = 0; i < count; i++) function_keep(f, steps[i]);
  function_mark_live(f);
}

static phrase handed_type(const function *f, kernel *k, int at) {
  const step *s = &f->steps[at];
  if (at <= f->lane_coordinate) return (phrase){"index_t"};
  int width = s->lane ? f->width : 1;
  return s->is_encoded ? words_type(width) : kernel_type(k, s->dtype, width);
}

/* The early reads, and the coordinates from which the second stage makes its own. */
static int choose_handed(function *f, int value, int early_count, int handed[MOST_HANDED]) {
  int count = early_count;
  for (int i = 0; i < early_count; i++) f->steps[handed[i]].input_count = 0;
  keep_only(f, &value, 1);
  for (int i = 0; i < early_count; i++) f->steps[handed[i]].input_count = 1;
  for (int at = 0; at <= f->lane_coordinate; at++) {
    if (f->steps[at].live) handed[count++] = at;
  }
  return count;
}

static void print_receipt(const function *f, kernel *k, int at) {
  const step *s = &f->steps[at];
  int width = s->lane ? f->width : 1;
  phrase type = handed_type(f, k, at), field = phrase_of("reads->c%d", at);
  if (s->is_encoded) {
    type = kernel_type(k, s->dtype, width);
    field = coded("decode", s->dtype, width, field.is);
  }
  text_print(&k->functions, "  const %s c%d = %s;\n", type.is, at, field.is);
}

/* Words that were only read go on as they are. */
static phrase encoded_result(const function *f, kernel *k, int value) {
  const step *s = &f->steps[value];
  phrase words = s->is_encoded && (s->lane || f->width == 1)
                     ? phrase_of("reads->c%d", value)
                     : coded("encode", s->dtype, f->width, function_operand(f, k, value).is);
  return phrase_of(f->width == 4 ? "(uint4)(%s, 0, 0)" : "(uint4)(%s)", words.is);
}

/* What is handed over goes field by field: Mesa keeps a structure that is copied whole in scratch
 * memory, or miscompiles the copy. Decoding a read would wait for it, so that is left to the second
 * stage where there is PTX for it. */
static int define_stages(kernel *k, const char *name, int operand, coordinates space, int widest,
                         bool encodes) {
  int value = 0;
  function *f = operand_function_new(k->work, operand, space, widest, &value);
  if (!f) return 1;
  text *out = &k->functions;
  int handed[MOST_HANDED] = {0};
  int early_count = choose_early_reads(f, handed);
  int count = choose_handed(f, value, early_count, handed);
  for (int i = 0; i < early_count; i++) {
    step *read = &f->steps[handed[i]];
    read->is_encoded = has_units_for(k->work->device, read->dtype) && !read->is_moved;
  }
  text_print(out, "typedef struct {\n%s", count ? "" : "  int nothing;\n");
  for (int i = 0; i < count; i++)
    text_print(out, "  %s c%d;\n", handed_type(f, k, handed[i]).is, handed[i]);
  text_print(out, "} %s_reads;\n\n", name);

  keep_only(f, handed, early_count);
  print_heading(k, "void", phrase_of("%s_begin", name).is, space);
  text_print(out, ", %s_reads *reads) {\n", name);
  function_print(f, k);
  for (int i = 0; i < count; i++)
    text_print(out, "  reads->c%d = %c%d;\n", handed[i], i < early_count ? 'v' : 'c', handed[i]);
  text_print(out, "}\n\n");

  /* The second stage is given the early reads, as it is the coordinates. */
  for (int i = 0; i < early_count; i++) {
    f->steps[handed[i]].kind = STEP_COORDINATE;
    f->steps[handed[i]].input_count = 0;
  }
  keep_only(f, &value, 1);
  text_print(out, "INLINE %s %s_end(PARAMETERS, const %s_reads *reads) {\n",
             encodes ? "uint4" : kernel_type(k, f->steps[value].dtype, f->width).is, name, name);
  for (int i = 0; i < count; i++) print_receipt(f, k, handed[i]);
  function_print(f, k);
  text_print(out, "  return %s;\n}\n\n",
             (encodes ? encoded_result : function_operand)(f, k, value).is);
  return finish(f);
}

int kernel_staged_load(kernel *k, const char *name, int operand, coordinates space, int widest) {
  return define_stages(k, name, operand, space, widest, false);
}

int kernel_encoded_load(kernel *k, const char *name, int operand, coordinates space, int widest) {
  return define_stages(k, name, operand, space, widest, true);
}

/* The anchor is a heavy job's first member, and its result is never bool. */
int kernel_store(kernel *k, const char *function_name, coordinates space, int widest) {
  int value = 0;
  function *f = operand_function_new(k->work, JOB_RESULT, space, widest, &value);
  if (!f) return 1;
  print_heading(k, "void", function_name, space);
  text_print(&k->functions, ", %s given_0) {\n",
             kernel_type(k, job_anchor(k->work)->op->dtype, f->width).is);
  function_print(f, k);
  text_print(&k->functions, "}\n\n");
  return finish(f);
}

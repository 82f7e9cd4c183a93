/* The load and store functions that the hand-written families call: prologues and epilogues. */
#include "kernels/fused/function.h"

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

int kernel_load(kernel *k, const char *function_name, int operand, coordinates space, int widest) {
  int value = 0;
  function *f = operand_function_new(k->work, operand, space, widest, &value);
  if (!f) return 1;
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

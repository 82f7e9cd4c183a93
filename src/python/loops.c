/* A ufunc's loops, which are the dtypes that it computes in, and NumPy 2's choice among them. */
#include <stdlib.h>
#include <string.h>

#include "array.h"

/* One loop, such as "ff->f". An output of "!" refuses those inputs. */
static bool parse_loop(ufunc *self, const char *text, size_t length, loop *parsed) {
  int inputs = (int)strcspn(text, "-");
  int outputs = (int)length - inputs - 2;
  if (self->loop_count == 0) {
    self->input_count = inputs;
    self->output_count = outputs;
  }
  if (inputs < 1 || outputs < 1 || inputs + outputs > MOST_OPERANDS ||
      inputs != self->input_count || outputs != self->output_count) {
    return false;
  }
  for (int i = 0; i < inputs + outputs; i++) {
    char letter = text[i < inputs ? i : i + 2];
    parsed->is_refused |= letter == '!';
    parsed->dtypes[i] = letter == '!' ? CW_BOOL : dtype_of_letter(letter);
    if (parsed->dtypes[i] == CW_DTYPE_COUNT) return false;
  }
  return true;
}

bool parse_loops(ufunc *self, const char *text) {
  self->loops = calloc(strlen(text) / 4 + 1, sizeof *self->loops);
  if (!self->loops) return PyErr_NoMemory();
  bool valid = true;
  for (const char *at = text + strspn(text, " "); valid && *at; at += strspn(at, " ")) {
    size_t length = strcspn(at, " ");
    valid = parse_loop(self, at, length, &self->loops[self->loop_count]);
    self->loop_count++;
    at += length;
  }
  if (valid && self->loop_count > 0) return true;
  PyErr_Format(PyExc_ValueError, "'%s' is no list of loops such as 'ff->f dd->d'", text);
  return false;
}

/* A Python number stays weak only beside an operand of its own kind or a wider one. */
static void settle_weak(int count, operand *inputs) {
  cw_dtype strong = CW_BOOL;
  for (int i = 0; i < count; i++) {
    if (!inputs[i].is_weak) strong = cw_promote(strong, inputs[i].dtype);
  }
  for (int i = 0; i < count; i++) {
    if (!inputs[i].is_weak || kind_of(inputs[i].dtype) <= kind_of(strong)) continue;
    inputs[i].is_weak = false;
    if (kind_of(strong) == KIND_FLOAT) inputs[i].dtype = cw_promote(strong, CW_COMPLEX64);
  }
}

static bool accepts(const loop *candidate, int count, const operand *inputs, casting_rule rule) {
  for (int i = 0; i < count; i++) {
    cw_dtype wanted = candidate->dtypes[i];
    bool fits = inputs[i].is_weak
                    ? kind_of(inputs[i].dtype) <= kind_of(wanted) || rule == CASTING_UNSAFE
                    : can_cast(inputs[i].dtype, wanted, rule);
    if (!fits) return false;
  }
  return true;
}

/* bfloat16 takes the loops of float16, unless the two meet. */
static loop loop_for(const ufunc *self, int number, bool is_brain_float) {
  loop result = self->loops[number];
  for (int i = 0; is_brain_float && i < self->input_count + self->output_count; i++) {
    if (result.dtypes[i] == CW_FLOAT16) result.dtypes[i] = CW_BFLOAT16;
  }
  return result;
}

/* `output` is CW_DTYPE_COUNT if any will do. */
static bool find_loop(const ufunc *self, const operand *inputs, cw_dtype output, casting_rule rule,
                      loop *chosen) {
  bool is_brain_float = output == CW_BFLOAT16;
  for (int i = 0; i < self->input_count; i++) is_brain_float |= inputs[i].dtype == CW_BFLOAT16;
  for (int number = 0; number < self->loop_count; number++) {
    *chosen = loop_for(self, number, is_brain_float && output != CW_FLOAT16);
    if (output != CW_DTYPE_COUNT && chosen->dtypes[self->input_count] != output) continue;
    if (accepts(chosen, self->input_count, inputs, rule)) return true;
  }
  return false;
}

static bool refuse_dtypes(const ufunc *self, const operand *inputs, PyObject *output) {
  char names[MOST_OPERANDS * 16] = "";
  size_t length = 0;
  for (int i = 0; i < self->input_count; i++) {
    length += (size_t)snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "",
                               cw_dtype_name(inputs[i].dtype));
  }
  if (output) {
    PyErr_Format(PyExc_TypeError, "ufunc '%S' cannot give %S from (%s) under the casting rule",
                 self->name, output, names);
  } else {
    PyErr_Format(PyExc_TypeError, "ufunc '%S' is not supported for the input types (%s)",
                 self->name, names);
  }
  return false;
}

bool choose_loop(const ufunc *self, const operand *inputs, const ufunc_options *options,
                 loop *chosen) {
  operand settled[MOST_OPERANDS];
  memcpy(settled, inputs, sizeof *inputs * (size_t)self->input_count);
  cw_dtype output = CW_DTYPE_COUNT;
  if (options->dtype && !parse_dtype(options->dtype, &output)) return false;
  settle_weak(self->input_count, settled);
  bool found = find_loop(self, settled, output, CASTING_SAFE, chosen);
  for (casting_rule rule = CASTING_SAME_KIND; options->dtype && rule <= options->casting; rule++) {
    found = found || find_loop(self, inputs, output, rule, chosen);
  }
  if (!found || chosen->is_refused) return refuse_dtypes(self, inputs, options->dtype);
  /* Its loops for integers only say which float they are divided as. */
  if (!self->function && self->op == CW_DIVIDE) {
    chosen->dtypes[0] = chosen->dtypes[1] = chosen->dtypes[2];
  }
  bool is_allowed =
      options->casting != CASTING_NO || accepts(chosen, self->input_count, inputs, CASTING_NO);
  return is_allowed || refuse_dtypes(self, inputs, dtype_object(chosen->dtypes[self->input_count]));
}

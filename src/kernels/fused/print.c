/* Prints a generated function's steps as OpenCL C. A value that is the same in every lane stays a
 * scalar until something that varies uses it. */
#include <string.h>

#include "embedded.h"
#include "kernels/fused/function.h"
#include "kernels/fused/op_table.h"
#include "support/dtype.h"
#include "support/numbers.h"

static int width_of(const function *f, int at) { return f->steps[at].lane ? f->width : 1; }

/* A loop takes the numbers of two turns, however many it has. */
static int number_of(const function *f, int at) {
  int number = at;
  for (const rolled_loop *loop = f->loops; loop < f->loops + f->loop_count; loop++) {
    if (at >= loop_end(loop) - loop->period) number -= (loop->turns - 2) * loop->period;
  }
  return number;
}

static phrase name_of(const function *f, int at) {
  step_kind kind = f->steps[at].kind;
  return phrase_of("%c%d",
                   kind == STEP_COORDINATE ? 'c'
                   : kind <= STEP_ADDRESS  ? 'i'
                                           : 'v',
                   number_of(f, at));
}

static phrase operand_of(const function *f, kernel *k, int at, int width) {
  if (width_of(f, at) == width) return name_of(f, at);
  return phrase_of("(%s)%s", kernel_type(k, f->steps[at].dtype, width).is, name_of(f, at).is);
}

phrase function_operand(const function *f, kernel *k, int value) {
  return operand_of(f, k, value, f->width);
}

phrase lane_numbers(const char *type, int width) {
  phrase list = {"0"};
  for (int lane = 1; lane < width; lane++) list = phrase_of("%s, %d", list.is, lane);
  return phrase_of("(%s%s)(%s)", type, width_suffix(width).is, list.is);
}

phrase words_type(int width) {
  return width == 1 ? (phrase){"ushort"} : phrase_of("uint%s", width_suffix(width / 2).is);
}

phrase coded(const char *way, cw_dtype dtype, int width, const char *argument) {
  return phrase_of("cw_narrow_%s_%s_float%s(%s)", way, cw_dtype_name(dtype), width_suffix(width).is,
                   argument);
}

/* The integer type that a comparison of two vectors of `dtype` gives. */
static phrase mask_type(kernel *k, cw_dtype dtype, int width) {
  size_t size = dtype == CW_BOOL ? 4 : cw_dtype_size(dtype_widened(dtype));
  return kernel_type(k, dtype_with(CLASS_SIGNED, size), width);
}

static phrase placeholder(kernel *k, char letter, cw_dtype dtype, int width) {
  switch (letter) {
  case 'T': return kernel_type(k, dtype, width);
  case 'R': return kernel_type(k, dtype_real(dtype), 1);
  case 'U': return phrase_of("u%s", mask_type(k, dtype, width).is);
  case 'B': return phrase_of("%zu", 8 * cw_dtype_size(dtype));
  default: return width_suffix(width);
  }
}

void print_op(kernel *k, cw_op op, cw_dtype dtype, int width, const phrase *operands) {
  text *out = &k->functions;
  const char *expression = op_expression(op, dtype);
  dtype_rule rule = op_table[op].rule;
  if (rule == RULE_COMPARE) {
    text_print(out, width == 1 ? "-(" : "convert_int%d(", width);
  } else if (dtype_is_integer(dtype) && rule != RULE_PHILOX && rule != RULE_DRAW) {
    text_print(out, "convert_%s(", kernel_type(k, dtype, width).is);
  } else {
    text_print(out, "(");
  }
  for (const char *mark; (mark = strchr(expression, '$')); expression = mark + 2) {
    text_append(out, expression, (size_t)(mark - expression));
    char letter = mark[1];
    if (letter < 'a') {
      text_print(out, "%s", placeholder(k, letter, dtype, width).is);
    } else if (rule == RULE_SELECT && letter == 'a' && width > 1) {
      text_print(out, "convert_%s(%s)", mask_type(k, dtype, width).is, operands[0].is);
    } else {
      text_print(out, operands[letter - 'a'].is[0] == '(' ? "(%s)" : "%s",
                 operands[letter - 'a'].is);
    }
  }
  text_print(out, "%s)", expression);
}

/* Where a driver's scalars and vectors differ, an answer would depend on the size of its array. */
static void print_even_op(kernel *k, cw_op op, cw_dtype dtype, int width, phrase *operands) {
  bool widens =
      width == 1 && op_can_be_uneven(op, dtype) && driver_has(k->work->device, TRAIT_UNEVEN_LANES);
  for (int i = 0; widens && i < op_table[op].arity; i++) {
    operands[i] = phrase_of("(%s)%s", kernel_type(k, dtype, 4).is, operands[i].is);
  }
  print_op(k, op, dtype, widens ? 4 : width, operands);
  if (widens) text_print(&k->functions, ".s0");
}

/* Whether a float32 on the way could be a tie that the number itself was not. No integer is both
 * too long for a float32 and small enough for a float16. */
static bool would_round_twice(cw_dtype from, cw_dtype to) {
  if (dtype_is_integer(from)) return to == CW_BFLOAT16 && cw_dtype_size(from) >= 4;
  return from == CW_FLOAT64 && dtype_is_narrow_float(to);
}

static void print_cast(kernel *k, cw_dtype from, cw_dtype to, int width, phrase x) {
  text *out = &k->functions;
  if (to == CW_BOOL) {
    phrase operands[] = {x, phrase_of("(%s)0", kernel_type(k, from, width).is)};
    print_op(k, CW_NOT_EQUAL, from, width, operands);
    return;
  }
  if (from == CW_BOOL) x = phrase_of("%s & 1", x.is);
  if (dtype_is_complex(from) && !dtype_is_complex(to)) {
    x = phrase_of("%s.x", x.is);
    from = dtype_real(from);
  }
  phrase given = kernel_type(k, from, width);
  phrase type = kernel_type(k, to, width);
  if (dtype_is_complex(to) && !dtype_is_complex(from)) {
    text_print(out, "(%s)(convert_%s(%s), 0)", type.is, kernel_type(k, dtype_real(to), 1).is, x.is);
  } else if (dtype_is_float(from) && dtype_is_integer(to)) {
    text_print(out, "cw_float_to_%s_%s(%s)", kernel_type(k, to, 1).is, given.is, x.is);
  } else if (would_round_twice(from, to)) {
    text_print(out, "cw_odd_float_%s(%s)", given.is, x.is);
  } else {
    text_print(out, "convert_%s(%s)", type.is, x.is);
  }
}

/* The dtype that a load or store sees in memory: for 16-bit floats, often their bits. */
static cw_dtype accessed_dtype(const step *access) {
  bool as_bits = access->dtype == CW_BFLOAT16 || access->is_encoded ||
                 (access->dtype == CW_FLOAT16 && access->is_moved);
  return as_bits ? CW_UINT16 : access->dtype;
}

/* How elements of a dtype lie in memory. */
static phrase memory_type(kernel *k, cw_dtype dtype, int width) {
  if (dtype == CW_FLOAT16) return (phrase){"half"};
  return kernel_type(k, dtype == CW_BOOL ? CW_UINT8 : dtype, width);
}

static phrase pointer_for(const function *f, kernel *k, const step *access) {
  int64_t bytes = smaller(f->count * (int64_t)cw_dtype_size(access->dtype),
                          f->work->out->slots[access->code].bytes);
  return kernel_element(k, access->code, memory_type(k, accessed_dtype(access), 1).is,
                        name_of(f, access->inputs[0]).is, access->kind == STEP_STORE, bytes);
}

/* Reads `width` neighbouring elements at the pointer `place`. */
static void print_read(kernel *k, cw_dtype dtype, int width, bool aligned, const char *place) {
  text *out = &k->functions;
  if (dtype == CW_FLOAT16 && width > 1 && !aligned) {
    kernel_library(k, source_unaligned_halves, width_suffix(width).is);
    text_print(out, "load_halves%d(%s)", width, place);
  } else if (dtype == CW_FLOAT16) {
    text_print(out, "vload%s_half%s(0, %s)", width > 1 ? "a" : "", width_suffix(width).is, place);
  } else if (width == 1) {
    text_print(out, "*(%s)", place);
  } else if (aligned) {
    text_print(out, "*(global const %s *)(%s)", memory_type(k, dtype, width).is, place);
  } else if (width == 16 && cw_dtype_size(dtype) == 1 && !profile_is_cpu(k->work->tuning)) {
    kernel_library(k, source_unaligned_bytes, memory_type(k, dtype, 1).is);
    text_print(out, "load_unaligned_%s(%s)", memory_type(k, dtype, 1).is, place);
  } else {
    text_print(out, "vload%d(0, %s)", width, place);
  }
}

static void print_write(kernel *k, cw_dtype dtype, int width, bool aligned, const char *place,
                        const char *value) {
  text *out = &k->functions;
  if (dtype == CW_FLOAT16 && width > 1 && !aligned) {
    kernel_library(k, source_unaligned_halves, width_suffix(width).is);
    text_print(out, "  store_halves%d(%s, %s);\n", width, value, place);
  } else if (dtype == CW_FLOAT16) {
    text_print(out, "  vstore%s_half%s(%s, 0, %s);\n", width > 1 ? "a" : "", width_suffix(width).is,
               value, place);
  } else if (width == 1) {
    text_print(out, "  *(%s) = %s;\n", place, value);
  } else if (aligned) {
    text_print(out, "  *(global %s *)(%s) = %s;\n", memory_type(k, dtype, width).is, place, value);
  } else {
    text_print(out, "  vstore%d(%s, 0, %s);\n", width, value, place);
  }
}

/* Whether a load or store is of one aligned vector, which PTX converts as words. */
static bool is_in_words(const function *f, const step *access) {
  const step *address = &f->steps[access->inputs[0]];
  return has_units_for(f->work->device, access->dtype) && f->width > 1 && address->lane == 1 &&
         address->aligned;
}

/* Reads a load's elements, as its accessed dtype. */
static void print_elements(const function *f, kernel *k, int at) {
  text *out = &k->functions;
  const step *address = &f->steps[f->steps[at].inputs[0]];
  int width = width_of(f, at);
  phrase place = pointer_for(f, k, &f->steps[at]);
  cw_dtype dtype = accessed_dtype(&f->steps[at]);
  if (address->growth == EVERY_PAIR) {
    print_read(k, dtype, width / 2, false, place.is);
    text_print(out, ".s%.*s", width, "0011223344556677");
    return;
  }
  if (width == 1 || address->lane == 1) {
    print_read(k, dtype, width, address->aligned, place.is);
    return;
  }
  phrase stride = kernel_index_argument(k, address->lane);
  text_print(out, "(%s)(", (dtype == CW_FLOAT16 ? kernel_type : memory_type)(k, dtype, width).is);
  for (int lane = 0; lane < width; lane++) {
    text_print(out, "%s\n      ", lane ? "," : "");
    print_read(k, dtype, 1, false, phrase_of("%s + %d * %s", place.is, lane, stride.is).is);
  }
  text_print(out, ")");
}

static void print_load(const function *f, kernel *k, int at) {
  text *out = &k->functions;
  const step *load = &f->steps[at];
  int width = width_of(f, at);
  phrase suffix = width_suffix(width);
  bool unpacks = load->dtype == CW_FLOAT16 && load->is_moved;
  if (is_in_words(f, load) && !unpacks) {
    phrase words =
        phrase_of("*(global const %s *)(%s)", words_type(width).is, pointer_for(f, k, load).is);
    if (!load->is_encoded) words = coded("decode", load->dtype, width, words.is);
    text_print(out, "%s", words.is);
    return;
  }
  const char *end = ")";
  if (load->is_encoded) {
    text_print(out, "as_%s(", words_type(width).is);
  } else if (unpacks) {
    text_print(out, "cw_narrow_unpack_float16_float%s(", suffix.is);
  } else if (load->dtype == CW_BOOL) {
    text_print(out, "-min(convert_int%s(", suffix.is);
    end = "), 1)";
  } else if (load->dtype == CW_BFLOAT16) {
    text_print(out, "as_float%s(convert_uint%s(", suffix.is, suffix.is);
    end = ") << 16)";
  } else {
    end = "";
  }
  print_elements(f, k, at);
  text_print(out, "%s", end);
}

static void print_store(const function *f, kernel *k, const step *store) {
  const step *address = &f->steps[store->inputs[0]];
  phrase suffix = width_suffix(f->width);
  phrase place = pointer_for(f, k, store);
  phrase value = function_operand(f, k, store->inputs[1]);
  if (is_in_words(f, store) && !store->is_moved) {
    text_print(&k->functions, "  *(global %s *)(%s) = %s;\n", words_type(f->width).is, place.is,
               coded("encode", store->dtype, f->width, value.is).is);
    return;
  }
  if (store->dtype == CW_BOOL) value = phrase_of("convert_uchar%s(%s & 1)", suffix.is, value.is);
  if (store->dtype == CW_BFLOAT16) {
    value = phrase_of("convert_ushort%s(as_uint%s(%s) >> 16)", suffix.is, suffix.is, value.is);
  }
  cw_dtype dtype = accessed_dtype(store);
  if (store->dtype == CW_FLOAT16 && dtype != CW_FLOAT16) {
    value = phrase_of("cw_narrow_pack_float16_float%s(%s)", suffix.is, value.is);
  }
  if (f->width == 1 || address->lane == 1) {
    print_write(k, dtype, f->width, address->aligned, place.is, value.is);
    return;
  }
  phrase stride = kernel_index_argument(k, address->lane);
  for (int lane = 0; lane < f->width; lane++) {
    print_write(k, dtype, 1, false, phrase_of("%s + %d * %s", place.is, lane, stride.is).is,
                phrase_of("(%s).s%x", value.is, lane).is);
  }
}

static void print_form(const function *f, kernel *k, const affine *form) {
  text *out = &k->functions;
  for (int i = 0; i < form->count; i++) {
    text_print(out, "%s%s", i ? " + " : "", name_of(f, form->summands[i].variable).is);
    if (form->summands[i].factor == 1) continue;
    text_print(out, " * %s", kernel_index_argument(k, form->summands[i].factor).is);
  }
  if (form->offset != 0) {
    text_print(out, "%s%s", form->count ? " + " : "", kernel_index_argument(k, form->offset).is);
  } else if (form->count == 0) {
    text_print(out, "0");
  }
}

static void print_index(const function *f, kernel *k, int at) {
  text *out = &k->functions;
  const step *s = &f->steps[at];
  phrase first = name_of(f, s->inputs[0]);
  if (s->kind == STEP_CHECKED || s->kind == STEP_LOOKUP) {
    text_print(out, "  const bool inside%d = %s >= 0 && %s < %s;\n", number_of(f, at), first.is,
               first.is, kernel_index_argument(k, s->size).is);
  }
  text_print(out, "  const index_t %s = ", name_of(f, at).is);
  if (s->kind == STEP_ADDRESS) {
    print_form(f, k, &f->forms[at]);
  } else if (s->kind == STEP_QUOTIENT) {
    text_print(out, "%s", kernel_quotient(k, first.is, s->size).is);
  } else if (s->growth == WITHIN_PAIRS) {
    text_print(out, "0");
  } else if (s->kind == STEP_REMAINDER) {
    text_print(out, "%s - %s * %s", first.is, name_of(f, s->inputs[1]).is,
               kernel_index_argument(k, s->size).is);
  } else {
    text_print(out, "inside%d ? (index_t)%s : 0", number_of(f, at), first.is);
  }
  text_print(out, ";\n");
}

static void print_iota(const function *f, kernel *k, int at) {
  const step *s = &f->steps[at];
  phrase position = name_of(f, s->inputs[0]);
  text_print(&k->functions, "convert_%s(%s", kernel_type(k, s->dtype, width_of(f, at)).is,
             position.is);
  const step *address = &f->steps[s->inputs[0]];
  if (s->lane) {
    text_print(&k->functions, " + %s %s", lane_numbers(f->work->wide ? "long" : "int", f->width).is,
               address->growth == WITHIN_PAIRS
                   ? "% 2"
                   : phrase_of("* %s", kernel_index_argument(k, address->lane).is).is);
  }
  text_print(&k->functions, ")");
}

static int given_number(const function *f, int term_number) {
  const int *givens = f->given_count ? f->givens : f->work->members;
  int number = 0;
  while (givens[number] != term_number) number++;
  return number;
}

/* Whether the lanes are the four words of one block of random numbers. */
static bool is_random_block(const function *f, const step *s) {
  if (s->kind != STEP_OP || f->width != 4) return false;
  if (s->code != CW_PHILOX && s->code != CW_NORMAL) return false;
  const step *position = &f->steps[s->inputs[3]], *address = &f->steps[position->inputs[0]];
  for (int i = 0; i < 3; i++) {
    if (f->steps[s->inputs[i]].lane) return false;
  }
  return position->kind == STEP_IOTA && address->lane == 1 && address->aligned &&
         address->growth == EVERY_LANE;
}

static void print_expression(const function *f, kernel *k, int at) {
  text *out = &k->functions;
  const step *s = &f->steps[at];
  int width = width_of(f, at);
  if (is_random_block(f, s)) {
    text_print(out, "%s(cw_philox_words_ulong(%s, %s, %s, %s.s0))",
               s->code == CW_NORMAL ? "cw_normal_four_float" : "", name_of(f, s->inputs[0]).is,
               name_of(f, s->inputs[1]).is, name_of(f, s->inputs[2]).is,
               name_of(f, s->inputs[3]).is);
    return;
  }
  phrase operands[MAX_INPUTS] = {0};
  for (int i = s->kind == STEP_GUARD; s->kind >= STEP_OP && i < s->input_count; i++) {
    operands[i] = operand_of(f, k, s->inputs[i], width);
  }
  cw_dtype from = s->input_count ? f->steps[s->inputs[s->input_count - 1]].dtype : s->dtype;
  switch (s->kind) {
  case STEP_GIVEN: text_print(out, "given_%d", given_number(f, s->code)); break;
  case STEP_SCALAR: text_print(out, "%s", kernel_scalar_argument(k, s->code).is); break;
  case STEP_IOTA: print_iota(f, k, at); break;
  case STEP_LOAD: print_load(f, k, at); break;
  case STEP_OP:
    /* NVIDIA's own negation and fabs make every NaN the same one. */
    if (s->is_moved && dtype_is_narrow_float(s->dtype) &&
        (s->code == CW_NEGATIVE || s->code == CW_ABS)) {
      text_print(out, "as_float%s(as_uint%s(%s) %s0x80000000U)", width_suffix(width).is,
                 width_suffix(width).is, operands[0].is, s->code == CW_ABS ? "& ~" : "^ ");
      break;
    }
    print_even_op(k, (cw_op)s->code, from, width, operands);
    break;
  case STEP_CAST: print_cast(k, from, s->dtype, width, operands[0]); break;
  case STEP_BITCAST:
    text_print(out, "as_%s(%s)", kernel_type(k, s->dtype, width).is, operands[0].is);
    break;
  case STEP_GUARD:
    /* Mesa 25.0's LLVM can crash or hang on a `?:` of chars. */
    if (width == 1 && s->dtype == CW_INT8) {
      text_print(out, "select(%s, %s, (char)inside%d)", operands[2].is, operands[1].is,
                 number_of(f, s->inputs[0]));
      break;
    }
    text_print(out, "inside%d ? %s : %s", number_of(f, s->inputs[0]), operands[1].is,
               operands[2].is);
    break;
  default: text_print(out, "0");
  }
}

static bool needs_rounding(const function *f, const step *s) {
  if (!dtype_is_narrow_float(s->dtype)) return false;
  bool picks = s->code == CW_SELECT || s->code == CW_MAXIMUM || s->code == CW_MINIMUM;
  if (s->kind == STEP_OP) return !picks && !step_passes_on(f, s, 0);
  return s->kind == STEP_GIVEN || s->kind == STEP_CAST;
}

static void print_value(const function *f, kernel *k, int at) {
  text *out = &k->functions;
  const step *s = &f->steps[at];
  int width = width_of(f, at);
  phrase type = s->is_encoded ? words_type(width) : kernel_type(k, s->dtype, width);
  bool rounds = needs_rounding(f, s);
  text_print(out, "  const %s %s = ", type.is, name_of(f, at).is);
  if (rounds) {
    text_print(out, "cw_narrow_%s_%s_%s(", s->is_moved ? "cast" : "round", cw_dtype_name(s->dtype),
               type.is);
  }
  print_expression(f, k, at);
  text_print(out, rounds ? ");\n" : ";\n");
}

/* A CPU's own prefetcher loses its way among a fused kernel's many streams, and at each page. A
 * row that is broadcast, which one inner index addresses, stays in the cache without help. */
static void print_prefetch(const function *f, kernel *k, const step *access) {
  int ahead = profile_number(f->work->tuning, "cpu_prefetch_bytes", 0);
  const affine *address = &f->forms[access->inputs[0]];
  bool is_row = address->count == 1 && address->summands[0].variable != 0;
  if (ahead == 0 || f->steps[access->inputs[0]].lane != 1 || is_row) return;
  phrase bytes = f->ahead
                     ? kernel_index_argument(k, f->ahead * (int64_t)cw_dtype_size(access->dtype))
                     : phrase_of("%d", ahead);
  text_print(&k->functions, "  PREFETCH(%s, %s);\n", pointer_for(f, k, access).is, bytes.is);
}

static bool is_carried(const function *f, const rolled_loop *loop, int at) {
  const step *second = &f->steps[loop->first + loop->period];
  for (const step *s = second; s < second + loop->period; s++) {
    for (int i = 0; i < s->input_count; i++) {
      if (s->inputs[i] == at) return true;
    }
  }
  return false;
}

/* The second turn is the body, and the first's names hold the turn before. Afterwards the second's
 * names are the last turn's. */
static void print_loop(const function *f, kernel *k, const rolled_loop *loop) {
  text *out = &k->functions;
  int second = loop->first + loop->period;
  for (int at = loop->first; at < second; at++) {
    text_print(out, "  %s %s = %s;\n", kernel_type(k, f->steps[at].dtype, width_of(f, at)).is,
               name_of(f, at).is, is_carried(f, loop, at) ? name_of(f, at - loop->period).is : "0");
  }
  text_print(out, "  for (index_t turn = 0; turn < %s; turn++) {\n",
             kernel_index_argument(k, loop->turns).is);
  for (int at = second; at < second + loop->period; at++) {
    text_print(out, "  ");
    print_value(f, k, at);
  }
  for (int at = loop->first; at < second; at++)
    text_print(out, "    %s = %s;\n", name_of(f, at).is, name_of(f, at + loop->period).is);
  text_print(out, "  }\n");
  for (int at = loop->first; at < second; at++) {
    text_print(out, "  const %s %s = %s;\n", kernel_type(k, f->steps[at].dtype, width_of(f, at)).is,
               name_of(f, at + loop->period).is, name_of(f, at).is);
  }
}

void function_print(const function *f, kernel *k) {
  const rolled_loop *loop = f->loops;
  for (int at = 0; at < f->step_count && f->work->status == CW_OK; at++) {
    const step *s = &f->steps[at];
    if (loop < f->loops + f->loop_count && at == loop->first) {
      print_loop(f, k, loop);
      at = loop_end(loop++) - 1;
      continue;
    }
    if (!s->live || s->kind == STEP_COORDINATE) continue;
    if (s->kind == STEP_LOAD || s->kind == STEP_STORE) print_prefetch(f, k, s);
    if (s->kind <= STEP_ADDRESS) {
      print_index(f, k, at);
    } else if (s->kind == STEP_STORE) {
      print_store(f, k, s);
    } else {
      print_value(f, k, at);
    }
  }
}

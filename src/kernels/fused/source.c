/* Collects a kernel's text and arguments, and turns them into a planned launch. */
#include "kernels/fused/source.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "embedded.h"
#include "kernels/fused/pieces.h"
#include "support/arena.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"

phrase phrase_of(const char *format, ...) {
  phrase result;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(result.is, sizeof result.is, format, arguments);
  va_end(arguments);
  return result;
}

phrase width_suffix(int width) { return width == 1 ? (phrase){""} : phrase_of("%d", width); }

phrase kernel_type(kernel *k, cw_dtype dtype, int width) {
  k->uses_double |= dtype_real(dtype) == CW_FLOAT64;
  return phrase_of("%s%s", dtype_opencl_type(dtype), width_suffix(width).is);
}

/* Takes the calls that follow a failed kernel_new, so that families need not check it. */
static _Thread_local kernel stand_in;

kernel *kernel_new(job *work, const char *name) {
  kernel *k = calloc(1, sizeof *k);
  if (!k) {
    fail_host_memory();
    job_fail(work);
    k = memset(&stand_in, 0, sizeof stand_in);
  }
  k->work = work;
  k->name = phrase_of("%s%s", name, work->is_piece ? "_shared" : "");
  return k;
}

static int add_word(kernel *k, uint32_t value) {
  if (k->word_count == MAX_WORDS) {
    job_fail_too_large(k->work);
    return 0;
  }
  k->words[k->word_count] = value;
  return k->word_count++;
}

static phrase word_at(int word) { return phrase_of("w%d.s%d", word / 4, word % 4); }

static phrase word_of(kernel *k, int64_t value) { return word_at(add_word(k, (uint32_t)value)); }

phrase kernel_index_argument(kernel *k, int64_t value) {
  phrase low = word_of(k, value);
  if (!k->work->wide) return phrase_of("(int)%s", low.is);
  return phrase_of("as_long((uint2)(%s, %s))", low.is, word_of(k, value >> 32).is);
}

phrase kernel_scalar_argument(kernel *k, int scalar_term) {
  cw_dtype dtype = k->work->terms[scalar_term].op->dtype;
  int count = (int)divide_up((int64_t)cw_dtype_size(dtype), 4);
  phrase words = {""};
  int first = k->word_count;
  for (int i = 0; i < count; i++)
    words = phrase_of("%s%s%s", words.is, i ? ", " : "", word_of(k, 0).is);
  if (k->work->status == CW_OK)
    k->scalars[k->scalar_count++] = (late_argument){scalar_term, first, count, false};
  phrase type = kernel_type(k, dtype, 1);
  if (dtype_is_integer(dtype) && count == 1) return phrase_of("(%s)%s", type.is, words.is);
  return phrase_of("as_%s((uint%s)(%s))", type.is, width_suffix(count).is, words.is);
}

static int bits_to_count(int64_t count) {
  int bits = 0;
  while ((INT64_C(1) << bits) < count) bits++;
  return bits;
}

/* n / d is (mul_hi(n, multiplier) + n) >> shift for every n below 2^31. */
static phrase reciprocal_of(kernel *k, int64_t divisor) {
  int shift = bits_to_count(divisor);
  uint64_t excess = (uint64_t)((INT64_C(1) << shift) - divisor);
  phrase multiplier = word_of(k, (int64_t)((excess << 32) / (uint64_t)divisor + 1));
  return phrase_of("(uint2)(%s, %s)", multiplier.is, word_of(k, shift).is);
}

/* Likewise for every n below 2^63. GPUs have no instruction that divides 64 bits. */
static phrase wide_reciprocal_of(kernel *k, int64_t divisor) {
  int shift = bits_to_count(divisor);
  __uint128_t excess = (UINT64_C(1) << shift) - (uint64_t)divisor;
  phrase multiplier = kernel_index_argument(k, (int64_t)((excess << 64) / (uint64_t)divisor + 1));
  return phrase_of("%s, %s", multiplier.is, word_of(k, shift).is);
}

phrase kernel_quotient(kernel *k, const char *dividend, int64_t divisor) {
  if (k->work->wide)
    return phrase_of("wide_quotient(%s, %s)", dividend, wide_reciprocal_of(k, divisor).is);
  return phrase_of("quotient(%s, %s)", dividend, reciprocal_of(k, divisor).is);
}

/* The first three arguments of AT and ELEMENT. */
static phrase place_of(kernel *k, int slot_number, const char *type, bool writes, int64_t bytes) {
  int at = 0;
  while (at < k->buffer_count && k->buffers[at].source != slot_number) at++;
  if (at == MAX_BUFFERS) {
    job_fail_too_large(k->work);
    at = 0;
  } else if (at == k->buffer_count) {
    k->buffers[k->buffer_count++] = (late_argument){slot_number, add_word(k, 0), 1, false};
  }
  k->buffers[at].is_written |= writes;
  int64_t *traffic = writes ? &k->bytes_stored[at] : &k->bytes_loaded[at];
  *traffic = larger(*traffic, bytes);
  return phrase_of("%s%s, b%d, %s", writes ? "" : "const ", type, at,
                   word_at(k->buffers[at].word).is);
}

phrase kernel_element(kernel *k, int slot_number, const char *type, const char *index, bool writes,
                      int64_t bytes) {
  return phrase_of("ELEMENT(%s, %s)", place_of(k, slot_number, type, writes, bytes).is, index);
}

void kernel_library(kernel *k, const char *source, const char *choice) {
  uint64_t key = hash_bytes((uintptr_t)source, choice, strlen(choice));
  for (int i = 0; i < k->included_count; i++) {
    if (k->included[i] == key) return;
  }
  if (k->included_count == MAX_LIBRARIES) {
    job_fail_too_large(k->work);
    return;
  }
  k->included[k->included_count++] = key;
  text_print(&k->libraries, "#define CHOICE %s\n%s#undef CHOICE\n\n", choice, source);
}

void kernel_define(kernel *k, const char *name, int64_t value) {
  text_print(&k->definitions, "#define %s %" PRId64 "\n", name, value);
}

void kernel_number(kernel *k, const char *name, int64_t value) {
  if (value != (int32_t)value && k->work->status == CW_OK) {
    k->work->status = fail(CW_ERROR_UNSUPPORTED,
                           "%s needs %s = %" PRId64 ", past the limit of 2^31; split the operands",
                           k->name.is, name, value);
  }
  text_print(&k->definitions, "#define %s ((int)%s)\n", name, word_of(k, value).is);
}

void kernel_index(kernel *k, const char *name, int64_t value) {
  text_print(&k->definitions, "#define %s (%s)\n", name, kernel_index_argument(k, value).is);
}

void kernel_divisor(kernel *k, const char *name, int64_t value) {
  kernel_number(k, name, value);
  text_print(&k->definitions, "#define %s_RECIPROCAL %s\n", name, reciprocal_of(k, value).is);
}

void kernel_buffer(kernel *k, const char *name, const char *type, int buffer) {
  phrase place = place_of(k, buffer, type, true, 0);
  text_print(&k->definitions, "#define %s AT(%s)\n#define %s_AT(index) ELEMENT(%s, index)\n", name,
             place.is, name, place.is);
}

void kernel_include(kernel *k, const char *source) { text_print(&k->body, "%s\n", source); }

static void print_parameters(const kernel *k, text *out, bool typed) {
  text_print(out, "#define %s", typed ? "PARAMETERS" : "ARGUMENTS");
  for (int i = 0; i < k->buffer_count; i++) {
    const char *type =
        k->buffers[i].is_written ? "global char *restrict " : "global const char *restrict ";
    text_print(out, " %sb%d,", typed ? type : "", i);
  }
  for (int i = 0; i < k->word_count / 4; i++) {
    text_print(out, "%s %sw%d", i ? "," : "", typed ? "uint4 " : "", i);
  }
  if (k->work->is_piece) text_print(out, ", %sfirst_group", typed ? "uint " : "");
  text_print(out, "\n");
}

/* The `scalar` types of the hand-written families. */
static void print_scalar_types(kernel *k, text *out) {
  term_kind kind = job_anchor(k->work)->op->kind;
  if (kind < TERM_SCATTER || kind == TERM_REDUCE) return;
  cw_dtype dtype = job_dtype(k->work);
  if (dtype_is_complex(dtype)) return;
  text_print(out, "#define SCALAR_IS_FLOAT %d\ntypedef %s scalar;\n", dtype_is_float(dtype),
             kernel_type(k, dtype, 1).is);
  for (int width = 1; width <= 16; width *= 2) {
    text_print(out, "typedef %s scalar%d;\n", kernel_type(k, dtype, width).is, width);
  }
}

static void print_source(kernel *k, const size_t *local, text *out) {
  print_scalar_types(k, &k->definitions);
  if (k->uses_double) text_print(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
  text_print(out, "#define NAME %s\n", k->name.is);
  text_print(out, "#define KERNEL kernel __attribute__((reqd_work_group_size(%zu, %zu, %zu)))\n",
             local[0], local[1], local[2]);
  for (int axis = 0; axis < 3; axis++) {
    text_print(out, "#define GROUP_ITEMS_%d %zu\n", axis, local[axis]);
  }
  print_parameters(k, out, true);
  print_parameters(k, out, false);
  text_print(out, "typedef %s index_t;\n%s\n", k->work->wide ? "long" : "int", source_prelude);
  if (k->work->is_piece) text_print(out, "%s\n", source_piece);
  const text *parts[] = {&k->definitions, &k->libraries, &k->functions, &k->body};
  for (int i = 0; i < COUNT_OF(parts); i++) {
    text_print(out, "%s\n", text_string(parts[i]));
    out->failed |= parts[i]->failed;
  }
  if (k->work->is_piece) pieces_print_kernel(k, out);
}

static void print_shape(const operation *op, text *out) {
  for (int axis = 0; axis < op->rank; axis++) {
    text_print(out, "%s%" PRId64, axis ? "x" : "", op->shape[axis]);
  }
  if (op->rank == 0) text_print(out, "1");
}

static void print_label(const job *work, text *out) {
  const attention_pass *pass = work->attention;
  if (pass) {
    text_print(out, "%" PRId64 "x%" PRId64 "x%" PRId64 ", heads of %" PRId64, pass->batch,
               pass->queries, pass->keys, pass->depth);
    return;
  }
  const term *anchor = job_anchor(work);
  for (int i = 0; !is_pointwise(anchor->op->kind) && i < anchor->op->input_count; i++) {
    print_shape(work->terms[anchor->inputs[i]].op, out);
    text_print(out, i + 1 < anchor->op->input_count ? ", " : " -> ");
  }
  print_shape(anchor->op, out);
}

bool arguments_fit(int buffer_count, int word_count) {
  return 8 * round_up(buffer_count, 2) + 4 * (int64_t)word_count <= DRIVER_ARGUMENT_BYTES;
}

static cw_status add_launch(kernel *k, const launch_shape *shape, text *source, text *label) {
  job *work = k->work;
  k->word_count = (int)round_up(larger(k->word_count, 1), 4);
  if (!arguments_fit(k->buffer_count, k->word_count)) job_fail_too_large(work);
  TRY(work->status);
  planned_launch planned = {.buffers = k->buffers,
                            .scalars = k->scalars,
                            .scalar_count = k->scalar_count,
                            .job = work->number,
                            .may_share = shape->may_share,
                            .launch = {.words = k->words,
                                       .buffer_count = k->buffer_count,
                                       .word_count = k->word_count,
                                       .flops = shape->flops,
                                       .bytes = shape->bytes}};
  for (int axis = 0; axis < 3; axis++) {
    planned.launch.local[axis] = (size_t)larger(shape->local[axis], 1);
    planned.launch.global[axis] =
        planned.launch.local[axis] * (size_t)larger(shape->groups[axis], 1);
  }
  for (int i = 0; i < k->buffer_count; i++) {
    planned.launch.bytes += (double)(k->bytes_loaded[i] + k->bytes_stored[i]);
    planned.bytes_written += k->bytes_stored[i];
  }
  print_source(k, planned.launch.local, source);
  print_label(work, label);
  launch_list *list = work->out;
  if (source->failed || !ARRAY_GROW(list->launches, list->launch_count, list->launch_capacity)) {
    return fail_host_memory();
  }
  planned.launch.label = text_string(label);
  TRY(planned_launch_keep(&planned));
  cw_status status =
      driver_program_new(work->device, k->name.is, source->data, &planned.launch.program);
  if (status == CW_OK) {
    list->launches[list->launch_count++] = planned;
  } else {
    free(planned.buffers);
  }
  return status;
}

cw_status kernel_launch(kernel *k, const launch_shape *shape) {
  text source = {0};
  text label = {0};
  cw_status status = add_launch(k, shape, &source, &label);
  text *texts[] = {&source, &label, &k->definitions, &k->libraries, &k->functions, &k->body};
  for (int i = 0; i < COUNT_OF(texts); i++) text_release(texts[i]);
  if (k != &stand_in) free(k);
  return status;
}

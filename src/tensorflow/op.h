/* What an op is written with. An op is a row in its topic's table, and a function that reads
 * inputs, composes cw_* calls and sets outputs. Topics are listed in ops/topics.def.
 *
 * A composition needs no clean-up and no error path. Its values and scratch memory are released
 * when it ends. cw_* calls pass a failure's NULL along, and any function here that takes `call`
 * ends the op, never returning, when it is given NULL or fails itself. */
#ifndef CW_TENSORFLOW_OP_H
#define CW_TENSORFLOW_OP_H

#include "api.h"

typedef struct op_call op_call;

/* ---- Tables ---- */

/* Names in a list are separated by spaces.
 *
 * TensorFlow keeps int32 tensors, which are mostly shapes, in host memory. So when the first type
 * attribute is int32 the op runs on the host, unless a graph feeds it from the device (graph.c)
 * or the row has `int32_host_arguments`. */
typedef struct {
  const char *name;
  void (*compose)(op_call *call);
  const char *type_attributes;      /* each must be one of `dtypes`; NULL if the op has none */
  uint32_t dtypes;                  /* the 64-bit floats are dropped on a device that lacks them */
  const char *host_arguments;       /* inputs and outputs in host memory: shapes, axes, resources */
  int variant;                      /* for a composition that serves several rows */
  const char *int32_host_arguments; /* int32 always runs here, with these in host memory too */
  bool reads_data;                  /* on the host, so it cannot be part of a prepared step */
} op_row;

/* Rows leave out the trailing fields that they do not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* A topic's table ends with a row that has no name. */
#define TOPIC(name) extern const op_row name##_ops[];
#include "ops/topics.def"
#undef TOPIC

/* ---- The call ---- */

int variant(const op_call *call);
cw_device *device_of(const op_call *call);
/* Zeroed memory that lasts until the op ends. */
void *scratch(op_call *call, size_t bytes);

_Noreturn void fail(op_call *call, TF_Code code, const char *format, ...)
    __attribute__((format(__printf__, 3, 4)));
_Noreturn void fail_for_memory(op_call *call);
/* Ends the op with the error that a cw_* call or a check of the shorthand has left. */
_Noreturn void fail_with_last_error(op_call *call);
/* Ends the op with InvalidArgumentError unless the condition holds. */
#define REQUIRE(call, condition, ...)                                                              \
  ((condition) ? (void)0 : fail(call, TF_INVALID_ARGUMENT, __VA_ARGS__))
/* The same for data on the device, where the next read raises the error, so nothing waits. Each
 * integer must be from 0 to bound - 1. The message gets the op's name, and one that is not for
 * "{}".
 */
void require_below(op_call *call, cw_value *numbers, int64_t bound, const char *format, ...)
    __attribute__((format(__printf__, 4, 5)));
#define require_none(call, flags, ...) require_below(call, flags, 1, __VA_ARGS__)
/* Returns `value`, which is then safe to give to cw_value_rank and the like. */
cw_value *checked(op_call *call, cw_value *value);
/* Ends the op by running TensorFlow's CPU kernel, as a reported fallback. */
_Noreturn void fall_back(op_call *call);

/* Adds to a count that starts at zero and lasts as long as the op's node, and returns its earlier
 * value, as a uint64. Stateful random ops keep their place in the stream with it. */
cw_value *advance(op_call *call, uint64_t amount);
/* From the system, once for the op's node. */
uint64_t random_seed(op_call *call);

/* ---- Inputs and outputs. A list argument takes one index for each of its tensors. ---- */

int input_count(const op_call *call);
cw_value *input(op_call *call, int index);
integers input_shape(op_call *call, int index);
cw_dtype input_dtype(op_call *call, int index);
/* False for a host argument, and for an empty tensor. */
bool input_is_on_device(op_call *call, int index);
/* The elements of a host argument. */
const void *input_host_data(op_call *call, int index);
/* These read int32 or int64 host arguments. input_list takes any length. */
const int64_t *input_list(op_call *call, int index, int64_t *count);
integers input_integers(op_call *call, int index);
int64_t input_integer(op_call *call, int index);

int output_count(const op_call *call);
cw_dtype output_dtype(op_call *call, int index);
/* Casts `value` to the output's dtype if it has another. */
void output(op_call *call, int index, cw_value *value);

/* ---- Attributes. One that this TensorFlow's op lacks reads as zero or empty. ---- */

int64_t attribute_integer(const op_call *call, const char *name);
bool attribute_flag(const op_call *call, const char *name);
float attribute_float(const op_call *call, const char *name);
const char *attribute_text(const op_call *call, const char *name);
bool attribute_is(const op_call *call, const char *name, const char *text);
integers attribute_integers(op_call *call, const char *name);
const float *attribute_floats(const op_call *call, const char *name, int *count);
cw_dtype attribute_dtype(op_call *call, const char *name);

/* ---- Variables, named by the index of a resource input that is a host argument ---- */

/* Nothing else updates the variable between this and the op's end. Read each one only once. */
cw_value *read_variable(op_call *call, int index, cw_dtype dtype);
/* The same, but NULL if the variable has no value of that dtype yet. */
cw_value *read_variable_if_set(op_call *call, int index, cw_dtype dtype);
/* The rows that an op is about to assign, or -1 where its branch is not taken: see branches.c. */
cw_value *taken_rows(op_call *call, cw_value *rows);
/* `previous` is what the read gave. */
void assign_variable(op_call *call, int index, cw_value *previous, cw_value *next);

#endif

/* What an op is written with. Its function reads arguments by their places in its row's list, and
 * gives its results in order:
 *
 *   static void triangle(op_call *call) {
 *     give(call, cw_band_part(input(call, 0), integer(call, 1), INT32_MAX));
 *   }
 *   const op_row rows[] = {{"triu", "self diagonal", triangle}, {NULL}};
 *
 * One row serves every overload whose arguments it lists, with the forms that work in place, into
 * `out`, and on lists of tensors. Nothing is written until the function has returned.
 *
 * It has no error path. Whatever it does not expect, or the engine refuses, *declines* the call,
 * which then goes to a decomposition or to the CPU. So a bad call gets PyTorch's own error. */
#ifndef CW_TORCH_OP_H
#define CW_TORCH_OP_H

#include "backend.h"
/* Python's header goes first. */
#include <setjmp.h>

/* Rows and structures leave out the fields that they do not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

enum { MOST_ARGUMENTS = 20, MOST_RESULTS = 9 };

typedef struct op_call op_call;

typedef enum {
  HAS_FOREACH = 1, /* `_foreach_NAME` is this op on each tensor, with the arguments in this order */
  FOR_EACH = 2,    /* the op itself takes lists, and the function one item of each */
  IS_LAYER = 4,    /* its last matrix may be a model's weights: see steps.c */
  IS_STATE = 8,    /* what it stores is a model's state */
  IS_APART = 16    /* PyTorch refuses to write its results over its other operands */
} op_trait;

typedef struct {
  const char *names;     /* of ops, or of single overloads, parted by spaces */
  const char *arguments; /* the same; "a|b" is either */
  void (*function)(op_call *call);
  int variant;
  unsigned traits;
} op_row;

typedef struct {
  cw_value *value;
  order strides;    /* of a new tensor */
  PyObject *object; /* owned; with no value, the result itself */
  int stored;       /* the argument that takes the value instead, or -1 */
} op_result;

struct op_call {
  const op_row *row;
  int device_index;
  cw_device *device;
  operand at[MOST_ARGUMENTS];
  op_result results[MOST_RESULTS];
  int result_count;
  cw_dtype out_dtype; /* of the first `out` tensor, or CW_DTYPE_COUNT */
  bool may_cast;      /* its results, to the dtypes of the tensors that take them */
  void *scratch;      /* freed after the call */
  jmp_buf exit;
};

/* Leaves the function. If an exception is set, or the engine has failed for any other reason than
 * its arguments, the call raises instead. */
_Noreturn void decline(op_call *call);
#define REQUIRE(condition) ((condition) ? (void)0 : decline(call))
/* Declines after the engine's failure. */
cw_value *valid(op_call *call, cw_value *value);
void require_below(op_call *call, cw_value *numbers, int64_t bound, const char *message);

/* ---- arguments.c ---- */

typedef enum { CONTIGUOUS, PRESERVED, CHANNELS_LAST, CHANNELS_LAST_3D } memory_format;

static inline int variant(const op_call *call) { return call->row->variant; }
static inline bool given(const op_call *call, int at) { return call->at[at].kind != ABSENT; }

/* Makes it the call's device, or declines if that is another. */
void use_device(op_call *call, int index);
/* A tensor on the device. */
cw_value *value_of(op_call *call, const operand *self);
static inline cw_value *input(op_call *call, int at) { return value_of(call, &call->at[at]); }
/* The same in a set of dtypes; in that of another value; and so again, or NULL if not given. */
cw_value *input_in(op_call *call, int at, uint32_t dtypes);
cw_value *input_like(op_call *call, int at, cw_value *other);
static inline cw_value *optional_like(op_call *call, int at, cw_value *other) {
  return given(call, at) ? input_like(call, at, other) : NULL;
}
/* As is_yes, but an exception ends the call. */
bool affirms(op_call *call, PyObject *answer);
/* Applies the lazy conjugate and negation that a tensor is marked with, as few ops have to. */
cw_value *with_marks(op_call *call, const operand *self, cw_value *value);
/* A number, a tensor on the device, or one on the host with no axes. */
cw_value *converted(op_call *call, const operand *self, cw_dtype dtype);
/* The same, but the dtype must be able to hold a number. */
cw_value *filler(op_call *call, int at, cw_dtype dtype);
/* A tensor on the host whose elements have no gaps. */
cw_value *uploaded(op_call *call, const operand *self);

int64_t integer(op_call *call, int at);
double real(op_call *call, int at);
static inline double real_or(op_call *call, int at, double otherwise) {
  return given(call, at) ? real(call, at) : otherwise;
}
static inline bool flag(const op_call *call, int at) { return call->at[at].object == Py_True; }
bool text_is(const op_call *call, int at, const char *text);
/* A list, one integer, or nothing. */
integers list(op_call *call, int at);
/* The same, of this length, or of one item that is repeated. */
integers list_of(op_call *call, int at, int count);
int64_t list_length(op_call *call, int at);
operand list_item(op_call *call, int at, int64_t index);
/* An axis may count from the end. A tensor with no axes takes 0 or -1, and gives 0. */
int wrapped(op_call *call, int64_t axis, int rank);
static inline int axis_at(op_call *call, int at, cw_value *x) {
  return wrapped(call, integer(call, at), cw_value_rank(x));
}
/* A bit for each axis that is listed. */
uint32_t axes_at(op_call *call, int at, cw_value *x);
cw_dtype default_dtype(op_call *call);
/* That argument, or else the dtype of `out`. CW_DTYPE_COUNT stands for the default dtype. */
cw_dtype dtype_or(op_call *call, int at, cw_dtype otherwise);
/* A factory's four arguments. It takes the device from them, and gives the dtype. */
#define OPTIONS "dtype layout device pin_memory"
cw_dtype options_at(op_call *call, int first, cw_dtype otherwise);
/* The strides that a memory format asks for; `like` is the tensor whose own may be preserved. */
order format_at(op_call *call, int at, int rank, const operand *like);
/* Channels-last if the tensor is so, as layers' results are. */
order format_of(const operand *self);

void give_strided(op_call *call, cw_value *value, order strides);
static inline void give(op_call *call, cw_value *value) {
  give_strided(call, value, plain_order(value ? cw_value_rank(value) : 0));
}
/* It takes the reference. */
void give_object(op_call *call, PyObject *object);
/* The value, or an undefined tensor unless it is wanted. */
static inline void give_if(op_call *call, bool is_wanted, cw_value *value) {
  is_wanted ? give(call, value) : give_object(call, Py_NewRef(Py_None));
}
void store(op_call *call, int at, cw_value *value);

/* ---- Words that several topics share ---- */

enum {
  INDICES = DTYPE(CW_INT32) | DTYPE(CW_INT64),
  INEXACT = FLOATS | COMPLEXES,
  ORDERED = BOOLEANS | REALS
};

static inline uint32_t all_axes(cw_value *x) { return (1U << cw_value_rank(x)) - 1; }

static inline cw_value *at_least_vector(cw_value *x) {
  return x && cw_value_rank(x) == 0 ? flattened(x) : x;
}

/* The size of an axis, which may count from the end. */
static inline int64_t size_of(op_call *call, cw_value *x, int axis) {
  int rank = cw_value_rank(valid(call, x));
  REQUIRE(rank > 0);
  return cw_value_shape(x)[wrapped(call, axis, rank)];
}

/* The next read fails with this message if any of the flags is true. */
static inline void require_none(op_call *call, cw_value *flags, const char *message) {
  require_below(call, cw_cast(flags, CW_INT32), 1, message);
}

/* ---- ops/pooling.c ---- */

/* For an op on images, the variant counts the spatial axes, and tells a gradient. */
enum { SPATIAL = 3, BACKWARD = 4 };

/* An argument as (batch, spatial..., channels), with a batch of one if it has none. */
cw_value *images_at(op_call *call, int at, uint32_t dtypes);
/* With the rank and the format of the first argument. */
void give_images(op_call *call, cw_value *images);

#define WITH_GRADIENT(name, arguments, function, variant)                                          \
  {name, arguments, function, variant}, {                                                          \
    name "_backward", arguments, function, (variant) | BACKWARD                                    \
  }

/* ---- promotion.c ---- */

/* With a set of dtypes, these make the rule of an elementwise op. */
enum {
  TO_FLOAT = 1 << 16, /* integers become the default float */
  IN_RANGE = 1 << 18, /* a number must be one that the dtype holds */
  NARROW = 1 << 17    /* 16-bit floats are not widened for it */
};

/* The first arguments of an elementwise op, in one dtype and in the engine's order. */
typedef struct {
  cw_value *at[4];
  cw_dtype dtype;
  order by, strides;
} operands;

cw_dtype promoted_pair(cw_dtype a, cw_dtype b);
bool can_cast(cw_dtype from, cw_dtype to);
/* `sharing` has a bit for each that takes part in promotion; the others keep their own dtypes. */
cw_dtype common_dtype(op_call *call, int count, unsigned sharing);
operands promoted(op_call *call, int count, unsigned sharing, uint32_t rule);
void give_elementwise(op_call *call, const operands *from, cw_value *value);

/* ---- generators.c ---- */

/* A stream that nothing else has had, from the generator at that place or else the device's. */
cw_stream next_stream(op_call *call, int generator);
/* Its key and number, as int64 scalars, and the stream of such a pair. */
void next_seeds(op_call *call, int generator, cw_value *seeds[2]);
cw_stream stream_of(cw_value *const seeds[2]);
cw_value *uniform(const cw_stream *stream, cw_dtype dtype, integers shape);

#define TOPIC(name) extern const op_row name##_ops[];
#include "ops/topics.def"
#undef TOPIC

#endif

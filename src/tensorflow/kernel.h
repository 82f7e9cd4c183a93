/* What lies behind op.h: a registered row, its instance for one node, and one run of that. */
#ifndef CW_TENSORFLOW_KERNEL_H
#define CW_TENSORFLOW_KERNEL_H

#include "definitions.h"
#include "op.h"
#include "plugin_abi.h"
#include "support/platform/platform.h"

#include <setjmp.h>

/* The kernel label under which an op's int32 tensors are in device memory. */
#define INT32_LABEL "int32_on_device"

typedef enum {
  ATTRIBUTE_TYPE,
  ATTRIBUTE_INTEGER,
  ATTRIBUTE_FLOAT,
  ATTRIBUTE_FLAG,
  ATTRIBUTE_TEXT,
  ATTRIBUTE_INTEGERS,
  ATTRIBUTE_FLOATS,
  ATTRIBUTE_KIND_COUNT
} attribute_kind;

/* A type or flag is in `integer`. A text or list is `count` elements at `data`. */
typedef struct {
  char name[48];
  attribute_kind kind;
  int64_t integer;
  float number;
  int count;
  void *data;
} attribute;

typedef struct {
  const op_row *row;
  _Atomic uint64_t count, seed; /* for `advance` and `random_seed` */
  void *state;                  /* what its first run left for the later ones, or NULL */
  void (*release_state)(void *state);
  int attribute_count;
  attribute attributes[];
} op_kernel;

/* Both read the attributes that the op's definition lists. NULL if memory runs out. */
op_kernel *op_kernel_new(const op_row *row, TF_OpKernelConstruction *construction);
op_kernel *kernel_of_node(const op_row *row, node_def *source);
span attribute_bytes(const op_call *call, const char *name);
void op_kernel_release(void *kernel);
void kernel_compute(void *kernel, TF_OpKernelContext *context);

/* Something that a call releases when it ends. */
typedef struct {
  void (*release)(void *object);
  void *object;
} holding;

#define INLINE_HOLDINGS 16

struct op_call {
  op_kernel *kernel;
  TF_OpKernelContext *context;
  const abi_device *device;
  TF_Status *status;
  struct inner_op *inner; /* the op of a cluster that has the call for now, or NULL */
  struct fallback_report *reports;
  bool holds_variables;
  int holding_count;
  int holding_capacity;
  holding *holdings;
  holding inline_holdings[INLINE_HOLDINGS];
  jmp_buf end;
};

/* Ends the call, which has failed unless call->status is OK. */
_Noreturn void call_end(op_call *call);
/* End the call if call->status, or `result`, is a failure. */
void call_check(op_call *call);
void call_check_engine(op_call *call, cw_status result);
/* Says whether a part of the call ended well. Either way, all that it held is released. */
bool call_try(op_call *call, void (*part)(op_call *call, void *context), void *context);
/* Releases all but this many of the earliest holdings. */
void call_release_to(op_call *call, int count);
/* Holds a lock until the call ends. */
void call_lock(op_call *call, mutex *lock);
/* These return their object, which lasts until the call ends, and check call->status. */
void *call_hold(op_call *call, void *object, void (*release)(void *));
TF_Tensor *call_hold_tensor(op_call *call, TF_Tensor *tensor);
TFE_TensorHandle *call_hold_handle(op_call *call, TFE_TensorHandle *handle);
TF_Tensor *call_input_tensor(op_call *call, int index);
TF_Tensor *call_new_output(op_call *call, int index, int rank, const int64_t *shape, size_t bytes);
TFE_Op *call_new_eager_op(op_call *call, TFE_Context *context, const char *name);
TFE_TensorHandle **run_eager_op(op_call *call, TFE_Op *op, int count);
bool input_is_variable(op_call *call, int index);

/* ---- fallback.c ---- */

TFE_Context *cpu_context(op_call *call);
void add_host_input(op_call *call, TFE_Op *op, int index);
/* Tells the observer of the call's fallbacks. It is Python, and may use variables itself. */
void call_report_fallbacks(op_call *call);

/* ---- variables.c ---- */

/* Keeps all other ops of ours from the variables, until the call ends. */
void call_lock_variables(op_call *call);
void call_unlock_variables(op_call *call);

typedef struct {
  void *address;
  cw_dtype dtype;
  integers shape;
} tensor_place;

tensor_place place_of(op_call *call, const TF_Tensor *tensor);
cw_value *value_at(op_call *call, const tensor_place *place);
/* Fills in where the variables are that are the call's first inputs, given their dtypes. If it
 * returns true, it has also locked them against TensorFlow's own ops, as a holding, and no tensor
 * shares their memory. */
bool variables_find(op_call *call, int count, tensor_place *places);
/* Moves a variable to memory that no tensor shares. */
void variable_move(op_call *call, int index, tensor_place *place);
/* Gives, for each of some addresses, the position of the first equal one that is not NULL, or else
 * its own. NULL if they all differ. */
const int *find_aliases(op_call *call, int count, void *const *addresses);

/* ---- registry.c ---- */

/* Takes the next off a row's list of names. */
bool next_name(const char **list, span *name);
/* The row for an op that runs on the device, or NULL. */
const op_row *registry_find(span name);
/* Those of a row's dtypes that every device in use has. */
uint32_t registry_dtypes(const op_row *row);
void registry_add_row(const op_row *row);
bool registry_add(const op_row *row, const char *kernel_definition);
/* Defines a stateful op with the attribute "dtype". The inputs end at a NULL, and the output and
 * the other attribute may be NULL. */
void registry_define_op(const char *name, const char *const *inputs, const char *output,
                        const char *other_attribute, TF_Status *status);

/* Defines the ops that only this plugin knows. They never appear in a graph that is saved. */
void variables_define_ops(TF_Status *status);
void exchange_define_ops(TF_Status *status);
void fetching_define_ops(TF_Status *status);
void clusters_define_ops(TF_Status *status);

#endif

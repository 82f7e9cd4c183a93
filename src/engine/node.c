/* The life of nodes: making them, sharing equal ones, and listing those that are pending. */
#include "engine/node.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/arena.h"
#include "support/counters.h"
#include "support/dtype.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform/platform.h"

enum { BUCKETS = 1 << 16, MOST_OPS_IN_A_STEP = 1 << 17, SPARE_LISTS = 4, ROOM_STEP = 5 };
#ifdef __SANITIZE_ADDRESS__
enum { MOST_SPARES = 0 };
#else
enum { MOST_SPARES = 1 << 14 };
#endif

static mutex lock;
static node *buckets[BUCKETS];
static struct {
  node *first, *last;
  size_t count;
} pending[DRIVER_MAX_DEVICES];
/* Dead nodes, for malloc is slow at a step's thousands. Each list's have room for ROOM_STEP more
 * numbers than the last's. */
static node *spares[SPARE_LISTS];
static size_t spare_count;
static node **temporaries;
static size_t temporary_count, temporary_capacity;

static _Thread_local struct {
  uint64_t step;
  int ops;
} preparing;

static void take_lock(void) { mutex_lock(&lock); }
static void give_lock(void) { mutex_unlock(&lock); }
/* A forked child must find the lock free, to reach the driver's error instead of hanging. */
static void guard_forks(void) { process_at_fork(take_lock, give_lock, give_lock); }

void engine_lock(void) {
  static one_time once;
  one_time_run(&once, guard_forks);
  take_lock();
}

void engine_drop_temporaries(void) {
  while (temporary_count > 0) node_release(temporaries[--temporary_count]);
}

void engine_unlock(void) {
  engine_drop_temporaries();
  give_lock();
}

cw_status engine_await_builds(uint64_t ended, double seconds) {
  node **own = temporaries;
  size_t count = temporary_count, capacity = temporary_capacity;
  temporaries = NULL;
  temporary_count = temporary_capacity = 0;
  give_lock();
  cw_status status = driver_builds_await(ended, seconds);
  take_lock();
  free((void *)temporaries);
  temporaries = own;
  temporary_count = count;
  temporary_capacity = capacity;
  return status;
}

node *first_pending(const cw_device *device) { return pending[driver_device_index(device)].first; }

size_t pending_count(const cw_device *device) { return pending[driver_device_index(device)].count; }

static void join_pending(node *value) {
  int device = driver_device_index(value->device);
  value->pending = true;
  value->earlier = pending[device].last;
  *(value->earlier ? &value->earlier->later : &pending[device].first) = value;
  pending[device].last = value;
  pending[device].count++;
  counter_add_alone(COUNTER_ops_pending, 1);
}

void node_leave_pending(node *value) {
  if (!value->pending) return;
  int device = driver_device_index(value->device);
  *(value->earlier ? &value->earlier->later : &pending[device].first) = value->later;
  *(value->later ? &value->later->earlier : &pending[device].last) = value->earlier;
  value->pending = false;
  pending[device].count--;
  counter_add_alone(COUNTER_ops_pending, -1);
}

static void stop_sharing(node *value) {
  if (!value->is_findable) return;
  node **link = &buckets[value->identity % BUCKETS];
  while (*link != value) link = &(*link)->next_in_bucket;
  *link = value->next_in_bucket;
  value->is_findable = false;
}

void node_drop_receipt(node *value) {
  if (value->receipt) driver_receipt_release(value->receipt);
  value->receipt = NULL;
}

void nodes_belong_to(uint64_t step) {
  preparing.step = step;
  preparing.ops = 0;
}

uint64_t nodes_step(void) { return preparing.step; }

cw_status check_outside_steps(const node *value) {
  if (!value->step) return CW_OK;
  return fail(CW_ERROR_UNSUPPORTED,
              "this value only stands in for data of a prepared step; make it an output of that");
}

/* Uploads and scalars are constants, which any step or plan may share. */
static uint64_t step_of(const operation *op) { return op->kind > TERM_SCALAR ? preparing.step : 0; }

static cw_status check_step(const operation *op, node *const *inputs) {
  bool is_misplaced = op->kind == TERM_VERSION || preparing.ops >= MOST_OPS_IN_A_STEP;
  for (int i = 0; i < op->input_count; i++) {
    if (inputs[i]->step != preparing.step) TRY(check_outside_steps(inputs[i]));
    is_misplaced |= inputs[i]->pending;
  }
  if (!is_misplaced || !preparing.step) return CW_OK;
  return fail(
      CW_ERROR_UNSUPPORTED,
      "a prepared step may have %d ops, and no version of a variable or operand that is yet "
      "to be computed; make those its inputs",
      MOST_OPS_IN_A_STEP);
}

cw_status check_shape(int64_t rank, const int64_t *shape) {
  if (rank < 0 || rank > CW_MAX_RANK) {
    return fail(CW_ERROR_UNSUPPORTED,
                "a tensor may have at most %d axes, not %" PRId64 "; merge some", CW_MAX_RANK,
                rank);
  }
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++) {
    if (shape[axis] < 0) {
      return fail(CW_ERROR_ARGUMENT, "axis %d has the negative size %" PRId64, axis, shape[axis]);
    }
    if (__builtin_mul_overflow(count, larger(shape[axis], 1), &count) || count > MAX_ELEMENTS) {
      return fail(CW_ERROR_MEMORY, "a tensor may have at most 2^48 elements; use a smaller shape");
    }
  }
  return CW_OK;
}

static cw_status check_node(const cw_device *device, const operation *op, node *const *inputs) {
  TRY(check_shape(op->rank, op->shape));
  if (dtype_real(op->dtype) == CW_FLOAT64 && !cw_device_describe(device)->has_float64) {
    return fail(CW_ERROR_UNSUPPORTED, "%s has no float64 arithmetic; use float32",
                cw_device_describe(device)->name);
  }
  for (int i = 0; i < op->input_count; i++) {
    if (!inputs[i]) return cw_last_status() == CW_OK ? CW_ERROR_ARGUMENT : cw_last_status();
  }
  return check_step(op, inputs);
}

static uint64_t hash_numbers(uint64_t hash, int count, const int64_t *numbers) {
  for (int i = 0; i < count; i++) hash = hash_mix(hash, (uint64_t)numbers[i]);
  return hash;
}

static uint64_t structure_of(const operation *op) {
  bool scalar = op->kind == TERM_SCALAR;
  uint64_t hash = hash_mix(op->kind << 8 | op->dtype, scalar ? 0 : (uint64_t)op->code);
  hash = hash_numbers(hash, op->rank, op->shape);
  return hash_numbers(hash, scalar ? 0 : op->attribute_count, op->attributes);
}

static bool same_numbers(int count, const int64_t *a, const int64_t *b) {
  return count == 0 || memcmp(a, b, sizeof *a * (size_t)count) == 0;
}

static bool is_equal(const node *known, const operation *op, node *const *inputs) {
  const operation *own = &known->op;
  for (int i = 0; i < op->input_count; i++) {
    if (known->inputs[i] != inputs[i]) return false;
  }
  return own->kind == op->kind && own->dtype == op->dtype && own->code == op->code &&
         own->rank == op->rank && own->attribute_count == op->attribute_count &&
         same_numbers(op->rank, own->shape, op->shape) &&
         same_numbers(op->attribute_count, own->attributes, op->attributes);
}

/* Callers have made room for one more temporary. */
static node *keep(node *value) { return temporaries[temporary_count++] = node_retain(value); }

cw_status node_keep(node *value) {
  if (!ARRAY_GROW(temporaries, temporary_count, temporary_capacity)) return CW_ERROR_MEMORY;
  keep(value);
  return CW_OK;
}

static node *allocate(int list) {
  node *value = list < SPARE_LISTS ? spares[list] : NULL;
  if (!value) return malloc(sizeof *value + sizeof(int64_t) * ROOM_STEP * (size_t)list);
  spares[list] = value->next_in_bucket;
  spare_count--;
  __builtin_prefetch(spares[list], 1);
  return value;
}

static void recycle(node *dead) {
  if (dead->spare_list >= SPARE_LISTS || spare_count == MOST_SPARES) {
    free(dead);
    return;
  }
  dead->next_in_bucket = spares[dead->spare_list];
  spares[dead->spare_list] = dead;
  spare_count++;
}

static node *create(cw_device *device, const operation *op, node *const *inputs,
                    uint64_t structure) {
  int list = (op->rank + op->attribute_count + ROOM_STEP - 1) / ROOM_STEP;
  node *value = allocate(list);
  if (!value) {
    fail_host_memory();
    return NULL;
  }
  *value = (node){.op = *op, .device = device, .structure = structure, .spare_list = list};
  for (int i = 0; i < op->rank; i++) value->numbers[i] = op->shape[i];
  for (int i = 0; i < op->attribute_count; i++) value->numbers[op->rank + i] = op->attributes[i];
  value->op.shape = value->numbers;
  value->op.attributes = value->numbers + op->rank;
  value->op.count = product(op->rank, op->shape);
  for (int i = 0; i < op->input_count; i++) value->inputs[i] = node_retain(inputs[i]);
  if (value->op.count == 0) {
    node_store(value, NULL);
  } else if (step_of(op)) {
    value->step = preparing.step;
    preparing.ops++;
  } else if (op->kind > TERM_SCALAR) {
    join_pending(value);
    counter_add_alone(COUNTER_ops_recorded, op->kind != TERM_AWAITED);
  }
  return keep(value);
}

static bool may_make(const cw_device *device, const operation *op, node *const *inputs) {
  return check_node(device, op, inputs) == CW_OK &&
         ARRAY_GROW(temporaries, temporary_count, temporary_capacity);
}

node *node_make_unique(cw_device *device, const operation *op, node *const *inputs) {
  return may_make(device, op, inputs) ? create(device, op, inputs, structure_of(op)) : NULL;
}

node *node_make(cw_device *device, const operation *op, node *const *inputs) {
  if (!may_make(device, op, inputs)) return NULL;
  uint64_t structure = structure_of(op);
  uint64_t identity = hash_mix(structure, (uintptr_t)device + step_of(op));
  if (op->kind == TERM_SCALAR)
    identity = hash_numbers(identity, op->attribute_count, op->attributes);
  for (int i = 0; i < op->input_count; i++) identity = hash_mix(identity, (uintptr_t)inputs[i]);
  node **bucket = &buckets[identity % BUCKETS];
  for (node *known = *bucket; known; known = known->next_in_bucket) {
    if (known->identity == identity && known->device == device && known->step == step_of(op) &&
        is_equal(known, op, inputs)) {
      known->postponed = false;
      return keep(known);
    }
  }
  node *value = create(device, op, inputs, structure);
  if (value && value->op.kind != TERM_STORED) {
    value->identity = identity;
    value->is_findable = true;
    value->next_in_bucket = *bucket;
    *bucket = value;
  }
  return value;
}

/* Chains may be 100,000 nodes long, so the dead wait on a list and not on the stack. */
void node_release(node *value) {
  if (--value->references > 0) return;
  stop_sharing(value);
  value->next_in_bucket = NULL;
  while (value) {
    node *dead = value;
    value = dead->next_in_bucket;
    for (int i = 0; i < dead->op.input_count; i++) {
      node *input = dead->inputs[i];
      if (--input->references > 0) continue;
      stop_sharing(input);
      input->next_in_bucket = value;
      value = input;
    }
    node_leave_pending(dead);
    node_drop_receipt(dead);
    driver_invocation_release(dead->invocation);
    if (dead->block) driver_block_release(dead->device, dead->block);
    recycle(dead);
  }
}

void node_note_change(node *value) { value->structure = structure_of(&value->op); }

void node_store(node *value, driver_block *block) {
  stop_sharing(value);
  node_leave_pending(value);
  for (int i = 0; i < value->op.input_count; i++) node_release(value->inputs[i]);
  value->op.kind = TERM_STORED;
  value->op.code = value->op.input_count = value->op.attribute_count = 0;
  node_note_change(value);
  value->block = block;
}

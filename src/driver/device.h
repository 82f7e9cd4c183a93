/* An open device, as the files of the driver layer share it. Locks are taken in this order: the
 * pool's, the staging area's, the backlog's, and the queue's or the programs'. */
#ifndef CW_DRIVER_DEVICE_H
#define CW_DRIVER_DEVICE_H

#include "clearwing_opencl.h"
#include "driver/discovery.h"

typedef struct backlog backlog;
typedef struct pool pool;
typedef struct queue queue;
typedef struct staging staging;
typedef struct timing timing;
typedef struct program_table program_table;

struct cw_device {
  int index;
  bool is_pooled;
  const candidate *found;
  opencl_device opencl;
  char *prelude; /* of every program */
  cl_context context;
  cw_opencl_handles handles;
  cl_command_queue side_queue;
  _Atomic uint64_t budget;
  uint64_t first_budget;
  /* While this stands still, equal cl_mem handles are the same buffer. */
  _Atomic uint64_t buffers_released;
  double seconds_per_flop;
  bool has_watchdog;
  _Atomic double pace, seconds_observed;
  _Atomic bool is_behind; /* its backlog has launches */
  backlog *backlog;
  pool *pool;
  queue *queue;
  staging *staging;
  program_table *programs;
  timing *timing; /* NULL unless launches are being timed */
};

/* NULL when the host is out of memory. Each is one allocation until it is first used. */
backlog *backlog_new(void);
pool *pool_new(void);
staging *staging_new(void);
program_table *program_table_new(void);

/* The queue for making memory ready without waiting behind the main one's work; NULL, with a code,
 * on failure. Either way, return it with the code of its command. */
cl_command_queue side_queue_take(cw_device *device, int *code);
void side_queue_return(cw_device *device, int code);

/* Gives idle memory back, unless the pool's lock is taken. It may be called under any lock. */
void pool_shed(cw_device *device);
/* Waits for the programs that are being built, and leaves out those that were to follow. */
void builds_stop(void);

bool device_is_forked(void);
/* For Python, as it leaves after an uncaught Ctrl-C: the exit is to wait for nothing. */
CW_API void cw_private_abandon_work(void);
/* The memory that it may use, unless CLEARWING_MEMORY_LIMIT says otherwise. */
uint64_t device_default_budget(const cw_device_info *info);

#endif

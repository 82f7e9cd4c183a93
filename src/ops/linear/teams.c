/* Chooses the size of a team, and cuts a kernel's tasks into launches. */
#include "ops/linear/teams.h"

#include "engine/node.h"
#include "engine/state.h"
#include "ops/own_kernels.h"

/* With this many tasks, single work-items keep a GPU busy. */
enum { MANY_TASKS = 2048 };

linear_limits *cw_private_linear_limits(void) {
  static linear_limits limits = {.launch_work = 1 << 29, .tallest = 1 << 15, .sweeps = 60};
  return &limits;
}

bool teams_have_one_lane(const char *name) {
  return strncmp(name, "cpu", 3) == 0 && !cw_private_linear_limits()->poses_as_gpu;
}

bool tasks_are_alone(const linear_call *call, int64_t tasks, int64_t width) {
  return call->is_cpu || width <= 1 || (width <= 32 && tasks >= MANY_TASKS);
}

bool is_worth_holding(stack a) {
  return !a.call->is_cpu && a.rows > 64 && a.count < MANY_TASKS / 8;
}

held_block held_strip(stack a) {
  enum { FEWEST = 4, STRIP_BYTES = 64 /* of one row */, MOST_BYTES = 1024 };
  engine_lock();
  const engine_state *state = state_of(a.call->device);
  int64_t bytes = state ? profile_number(state->tuning, "panel_bytes", 256) : 0;
  engine_unlock();
  int64_t size = (int64_t)cw_dtype_size(a.dtype), rows = FEWEST, columns = STRIP_BYTES / size;
  while (rows * MOST_LANES < a.rows) rows *= 2;
  while (columns > 0 && rows * columns * size > smaller(bytes, MOST_BYTES)) columns /= 2;
  return columns < FEWEST ? (held_block){0} : (held_block){(int)rows, (int)columns};
}

static int lanes_for(const team_launch *launch, const linear_call *call) {
  if (launch->held.rows) return launch->width <= 64 ? 64 : MOST_LANES;
  if (tasks_are_alone(call, launch->tasks, launch->width)) return 1;
  return launch->width <= 64 || launch->tasks >= MANY_TASKS / 8 ? 64 : MOST_LANES;
}

/* Kernels that hold blocks have no loop that their work leaves out, so the driver need not time
 * them. It would do that often, and wait, since their sizes change with each launch. */
static void print_macros(own_kernel *wanted, int lanes, held_block held) {
  (void)snprintf(wanted->macros, sizeof wanted->macros,
                 "#define LANES %d\n#define HELD_ROWS %d\n#define HELD_COLUMNS %d\n%s", lanes,
                 held.rows, held.columns, held.rows ? "#define CW_IS_BRIEF\n" : "");
}

void teams_launch(const team_launch *launch) {
  if (launch->tasks == 0 || launch->work == 0) return;
  linear_call *call = launch->stacks[0].call;
  int64_t first = 0, end = 0;
  struct {
    int64_t count, rows, columns, between, down, across;
  } layouts[LENGTH(launch->stacks)];
  int32_t numbers[LENGTH(launch->integers)];
  cw_argument arguments[2 + 2 * LENGTH(layouts) + LENGTH(numbers)] = {
      by_value(&first, sizeof first), by_value(&end, sizeof end)};
  int count = 2, stack_count = (int)strcspn(launch->access, "i");
  for (int i = 0; i < stack_count; i++) {
    stack a = launch->stacks[i];
    int64_t size = (int64_t)cw_dtype_size(a.dtype);
    layouts[i] = (__typeof__(*layouts)){a.count,          a.rows,        a.columns,
                                        a.between * size, a.down * size, a.across * size};
    arguments[count++] =
        (cw_argument){launch->access[i] == 'R' ? CW_ARGUMENT_READ : CW_ARGUMENT_UPDATED, a.dtype,
                      a.rows && a.columns ? a.cell : NULL, .bytes = (size_t)(a.offset * size)};
    arguments[count++] = by_value(&layouts[i], sizeof *layouts);
  }
  for (int i = 0; launch->access[stack_count + i]; i++) {
    numbers[i] = (int32_t)launch->integers[i];
    arguments[count++] = by_value(&numbers[i], sizeof *numbers);
  }
  int lanes = lanes_for(launch, call), items = lanes == 1 && !call->is_cpu ? 64 : lanes;
  own_kernel wanted = {
      call->device, launch->name, {source_teams, launch->source}, launch->stacks[0].dtype, ""};
  print_macros(&wanted, lanes, launch->held);
  /* Fewer tasks than run at once would take no less time. */
  int64_t most_work = cw_private_linear_limits()->launch_work;
  int64_t at_once = lanes == 1 ? 256 : 16, step = larger(most_work / launch->work, at_once);
  linear_release_values(call);
  for (; first < launch->tasks && call->status == CW_OK; first = end) {
    end = smaller(first + step, launch->tasks);
    const cw_range range = {{(size_t)divide_up((end - first) * lanes, items), 1, 1},
                            {(size_t)items, 1, 1}};
    ATTEMPT(call, own_kernel_launch(&wanted, &range, count, arguments));
    /* The driver cannot tell that a few teams run long, and would batch dozens of such launches. */
    call->unflushed_work += launch->work * divide_up(end - first, at_once);
    if (launch->work <= TEAM_WORK / 8 && call->unflushed_work <= most_work / 32) continue;
    call->unflushed_work = 0;
    if (!nodes_step()) ATTEMPT(call, cw_flush(call->device));
  }
}

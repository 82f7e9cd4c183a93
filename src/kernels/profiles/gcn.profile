# AMD GPUs, and any GPU with no profile of its own. Every kernel stays within 128 vector registers
# on GCN, so that two wavefronts share a SIMD. docs/kernels.md explains each line.

#        rows columns depth  item rows, columns  speed  resident
tile_1 = 128 128  8   8 8   66  2
tile_2 = 128  64  8   8 4   58  3
tile_3 =  64  64 16   4 4   48  3
tile_4 = 128  32 16   4 4   42  3
tile_5 =  32  32  8   4 4   32  12
tile_6 = 128  16  8   4 4   30  6
tile_7 =  16 128  8   4 4   30  6
cpu_shape = 0
item_registers = 140
unrolled_depth = 16
direct_speed = 12
direct_elements = 32
tile_overhead = 32
launch_cost = 600000
partial_cost = 40
winograd_cost = 55
totals_tensors = 1
partials_megabytes = 16

depthwise_rows = 2
depthwise_columns = 4
depthwise_strip = 3
depthwise_span = 7
depthwise_groups = 16

slow_float64 = 1
reduce.unroll = 2

# Intel GPUs. The products run 8 wide, which leaves a work-item 128 registers.
# docs/kernels.md explains each line.

#        rows columns depth  item rows, columns  speed  resident
tile_1 = 128 128  8   8 8   62  1
tile_2 = 128  64  8   8 8   57  3
tile_3 =  64  64  8   8 4   48  3
tile_4 = 128  32  8   8 4   44  3
tile_5 =  32  32  8   4 4   30  7
tile_6 = 128  16  8   4 4   28  3
tile_7 =  16 128  8   4 4   28  3
units_per_core = 8
subgroup_width = 8
item_registers = 98
unrolled_depth = 16
direct_speed = 12
direct_elements = 32
tile_overhead = 32
launch_cost = 1000000
partial_cost = 40
winograd_cost = 55
totals_tensors = 1
partials_megabytes = 16

attention_sums_apart = 1

depthwise_rows = 1
depthwise_columns = 4
depthwise_strip = 2
depthwise_groups = 16

slow_float64 = 1
reduce.unroll = 2

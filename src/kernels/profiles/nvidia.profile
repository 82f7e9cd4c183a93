# NVIDIA GPUs. docs/kernels.md explains each line.

#        rows columns depth  item rows, columns  read ahead  speed  resident
tile_1 = 128 128  8   8 8   1   66  2
tile_2 = 128  64 16   8 8   1   62  3
tile_3 =  64  64 16   8 4   1   52  4
tile_4 = 128  32 16   8 4   1   45  4
tile_5 =  32  32 16   4 4   1   30  8
tile_6 = 128  16 16   4 4   1   28  6
tile_7 =  16 128 16   4 4   1   28  6
interleave_rows = 1
tile_overhead = 32
launch_cost = 600000
partial_cost = 8000
winograd_cost = 55
partials_megabytes = 64
launch_gigaflops = 500

depthwise_rows = 2
depthwise_columns = 4
depthwise_strip = 4
depthwise_groups = 8

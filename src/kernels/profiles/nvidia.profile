# NVIDIA GPUs, fitted to timings on an H200. docs/kernels.md explains each line.

#        rows columns depth  item rows, columns  speed  resident
tile_1 =  64 128 16   8  8   73  2
tile_2 = 128  64 16   8  8   73  2
tile_3 =  64  64 16   8  4   66  2
tile_4 = 128  32 16   8  4   64  2
tile_5 =  64  96 16   4 12   66  2
tile_6 =  32  64 16   4  4   57  3
tile_7 =  32  32 16   4  4   43  4
tile_8 = 128  16 16   4  4   47  3
tile_9 =  16 128 16   4  4   48  2

# For matrix units, fitted on an H100.
matrix_tile_1 = 128 128 32   8  8   470  2
matrix_tile_2 = 128  64 32   8  8   410  3
matrix_tile_3 =  64 128 32   8  8   410  3
matrix_tile_4 =  64  64 32   4  8   330  4
matrix_tile_5 =  32  32 64   4  4   130  6
matrix_tile_count = 32
matrix_tile_overhead = 128

interleave_rows = 1
unrolled_depth = 32
unrolled_stores = 1
epilogue_cost = 29
direct_speed = 15
direct_elements = 128
tile_overhead = 24
launch_cost = 1200000
partial_cost = 42
winograd_cost = 55
totals_tensors = 1
partials_megabytes = 64

attention_rows = 8
sort_keys = 16
panel_bytes = 512

depthwise_rows = 2
depthwise_columns = 8
depthwise_strip = 7
depthwise_groups = 4

reduce.unroll = 4

# CPU runtimes: one work-item a group, wide vectors, no barriers.
cpu_shape = 1

# The floats in a vector register; 0 asks the driver.
cpu_vector_floats = 0
# The private arrays of one work-item, which live on a thread's stack and should stay in its cache.
cpu_private_kib = 384
# One group in this many has work, so that the runtime deals the work evenly to its threads.
cpu_group_spacing = 16

# The steps of depth that a matrix product packs at a time.
cpu_gemm_depth = 256
# The rows of its register tile; 0 chooses by the vector width.
cpu_gemm_rows = 0

# How far ahead of each load and store a generated kernel asks for memory; 0 never asks.
cpu_prefetch_bytes = 8192
# The rows that a column sum reads before it moves to the next columns.
reduce.run = 4

"""CuPy's raw bindings to cuBLAS, which Chainer imports. There are none: use `cupy.cublas`."""

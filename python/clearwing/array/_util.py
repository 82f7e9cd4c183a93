"""The one private module of CuPy's that Chainer imports."""


class PerformanceWarning(RuntimeWarning):
    """Something works, but slowly."""

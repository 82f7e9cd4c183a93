"""`cupy.cuda.driver`: the error for a kernel or a symbol that a module lacks."""


class CUDADriverError(RuntimeError):
    """A module has nothing of that name."""

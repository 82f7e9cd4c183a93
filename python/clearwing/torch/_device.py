"""The module `torch.opencl`, which answers as `torch.cuda` does."""

from typing import Any

from clearwing.torch import _current, _memory, _random, _streams

PARTS = (_current, _memory, _random, _streams)
globals().update({name: getattr(part, name) for part in PARTS for name in part.__all__})

# PyTorch looks for these. Without the first, `checkpoint` would not repeat dropout's masks.
_initialized = True
_lazy_init = _current.init


def _is_in_bad_fork() -> bool:
    """Seeding touches no device, so a forked worker may do it."""
    return False


def __getattr__(name: str) -> Any:
    if name == "default_generators":
        return tuple(map(_random.DefaultGenerator, range(_current.device_count())))
    raise AttributeError(f"module 'torch.opencl' has no attribute {name!r}")

"""`cupyx.profiler`: timing a function's work on the device."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from clearwing.array import _absent, _core

__all__ = ["benchmark", "profile", "time_range"]


class _Timings:
    """Seconds for each repeat: `cpu_times` to record it, and `gpu_times` until it is done."""

    def __init__(self, name: str, times: np.ndarray[Any, Any], devices: tuple[int, ...]) -> None:
        self.name = name
        self.cpu_times, self.gpu_times = times[0], times[1:]
        self._devices = devices

    def to_str(self, show_gpu: bool = False) -> str:
        """Return the mean and the spread, in microseconds."""
        rows = [("CPU", self.cpu_times)]
        if show_gpu:
            rows += [
                (f"GPU-{index}", row)
                for index, row in zip(self._devices, self.gpu_times, strict=True)
            ]
        return f"{self.name:<20}:" + "".join(
            f"    {label}: {t.mean():9.3f} us   +/- {t.std():6.3f} "
            f"(min: {t.min():9.3f} / max: {t.max():9.3f}) us"
            for label, t in ((label, row * 1e6) for label, row in rows)
        )

    def __str__(self) -> str:
        return self.to_str(show_gpu=True)

    __repr__ = __str__


def _time_once(call: Callable[[], object], devices: tuple[int, ...]) -> list[float]:
    """Work whose result nobody holds is never done, so every result that was not read is kept."""
    kept: list[object] = []
    outer = _core.keep_unread(kept)
    try:
        start = time.perf_counter()
        kept.append(call())
        times = [time.perf_counter() - start]
    finally:
        _core.keep_unread(outer)
    for index in devices:
        _core.flush(index)
    for index in devices:
        _core.synchronize(index)
        times.append(time.perf_counter() - start)
    return times


def benchmark(
    func: Callable[..., object],
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] | None = None,
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: tuple[int, ...] | None = None,
) -> _Timings:
    """Time a function, until its results have been computed."""
    if not callable(func):
        raise ValueError("`func` should be a callable object.")
    if not isinstance(args, tuple) or not isinstance(kwargs or {}, dict) or n_repeat < 1:
        raise ValueError("`args` should be a tuple, `kwargs` a dict, and `n_repeat` positive.")
    devices = devices or (_core.current_device(),)

    def call() -> object:
        return func(*args, **(kwargs or {}))

    _time_once(lambda: None, devices)
    for _ in range(n_warmup):
        _time_once(call, devices)
    times: list[list[float]] = []
    deadline = time.perf_counter() + max_duration
    while len(times) < n_repeat and (not times or time.perf_counter() < deadline):
        times.append(_time_once(call, devices))
    return _Timings(name or getattr(func, "__name__", repr(func)), np.array(times).T, devices)


@contextlib.contextmanager
def time_range(*labels: Any, sync: bool = False, **options: Any) -> Iterator[None]:
    """With `sync`, wait at each end of a range. CuPy also marks it, for NVIDIA's profilers."""
    if sync:
        _core.synchronize(_core.current_device())
    yield
    if sync:
        _core.synchronize(_core.current_device())


profile = time_range

__getattr__ = _absent.other_names(__name__)

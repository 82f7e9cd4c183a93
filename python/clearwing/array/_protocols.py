"""How other libraries find us: NumPy's dispatch, the Array API, DLPack and Dask."""

import importlib
import sys
from types import ModuleType
from typing import Any

import numpy as np

from clearwing import _aliases, _library
from clearwing.array import _core
from clearwing.array._common import attach
from clearwing.array._core import ndarray
from clearwing.array._creation import asarray, asnumpy, using
from clearwing.array._types import isdtype
from clearwing.array.cuda.device import Device

__all__ = [
    "__array_api_version__",
    "__array_namespace_info__",
    "fromDlpack",
    "from_dlpack",
    "get_array_module",
]

__array_api_version__ = "2025.12"
_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_DLPACK_CPU, _DLPACK_OPENCL = 1, 4


def _namespace() -> ModuleType:
    return sys.modules["clearwing.array"]


def get_array_module(*args: Any) -> ModuleType:
    """Return this namespace if any argument is on the device, and otherwise NumPy."""
    sparse = sys.modules.get("clearwing.array.cupyx.scipy.sparse")
    on_device = any(isinstance(a, ndarray) or (sparse and sparse.issparse(a)) for a in args)
    return _namespace() if on_device else np


def _dispatch_ufunc(self: ndarray, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    ours = getattr(_namespace(), ufunc.__name__, None)
    if ours is None or getattr(np, ufunc.__name__, None) is not ufunc:
        special = importlib.import_module("clearwing.array.cupyx.scipy.special")
        ours = getattr(special, ufunc.__name__, None)
    others = (
        x for x in (*inputs, *options.get("out", ())) if not isinstance(x, ndarray | np.ndarray)
    )
    if not hasattr(ours, method) or any(hasattr(x, "__array_ufunc__") for x in others):
        return NotImplemented
    if len(options.get("out", ())) == 1:
        (options["out"],) = options["out"]
    return getattr(ours, method)(*inputs, **options)


def _dispatch_function(self: ndarray, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    path = [*(function.__module__ or "").split(".")[1:], function.__name__]
    ours: Any = _namespace()
    for name in path:
        ours = getattr(ours, name, None)
    if (
        ours is None
        or ours is function
        or not all(issubclass(t, ndarray | np.ndarray) for t in types)
    ):
        return NotImplemented
    return ours(*args, **kwargs)


def _array_namespace(self: ndarray, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, *_API_VERSIONS):
        raise ValueError(f"version {api_version!r} of the Array API is not supported")
    return _namespace()


class __array_namespace_info__:
    """What the Array API lets a program ask of a library."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 16}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(map(Device, range(len(_library.devices()))))

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        real, pair = ("d", "D") if "float64" in self.dtypes(device=device) else ("f", "F")
        letters = {
            "real floating": real,
            "complex floating": pair,
            "integral": "int64",
            "indexing": "int64",
        }
        return {kind: np.dtype(letter) for kind, letter in letters.items()}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        with using(device):
            has_double = _core.has_float64(Device().id) and _core.device_dtype("d") == "d"
        every = map(
            np.dtype, ["?", "b", "h", "i4", "i8", "B", "H", "u4", "u8", *"fF", *"dD" * has_double]
        )
        return {dtype.name: dtype for dtype in every if kind is None or isdtype(dtype, kind)}


def _export(
    self: ndarray,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: Any = None,
    copy: bool | None = None,
) -> Any:
    """Return a DLPack capsule: of the array's own memory, or of a copy on the host."""
    if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
        if dl_device[0] != _DLPACK_CPU or copy is False:
            raise BufferError("an array is exported on its own device, or as a copy on the CPU")
        host = self.get(order="A")
        return host.__dlpack__(max_version=max_version) if max_version else host.__dlpack__()
    is_versioned = max_version is not None and max_version[0] >= 1
    return _core.to_capsule(self.copy() if copy else self, is_versioned, bool(copy))


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> ndarray:
    """Return an array over another library's OpenCL memory, or a copy of memory on the host."""
    if isinstance(x, ndarray):
        found: Any = x.view()
    elif not hasattr(x, "__dlpack__"):
        found = _core.from_capsule(x)
    elif x.__dlpack_device__()[0] == _DLPACK_OPENCL:
        found = _core.from_capsule(x.__dlpack__())
    elif copy is False:
        raise BufferError("memory that is not on an OpenCL device has to be copied")
    else:
        found = np.from_dlpack(x)
    return asarray(
        found, device=getattr(found, "_device", None) if device is None else device, copy=copy
    )


def fromDlpack(dltensor: Any) -> ndarray:
    """Return the array of a DLPack capsule."""
    return _core.from_capsule(dltensor)


def _mixed(words: ndarray) -> ndarray:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> shift)) * factor
    return words ^ (words >> 31)


def _fingerprint(self: ndarray) -> tuple[Any, ...]:
    """Name the contents for Dask, by 128 bits that the device computes with SplitMix's mixer."""
    words = self.ravel().view(f"u{min(self.itemsize, 8)}").astype(np.uint64)
    places = _core.iota(words.size, np.uint64)
    sums = [_mixed(words + _mixed(2 * places + seed)).sum() for seed in (1, 2)]
    return ("clearwing.array", self.dtype.name, self.shape, *map(int, sums))


def _register_with_dask() -> None:
    importlib.import_module("dask.array").register_chunk_type(ndarray)


def _fill_dask_tables() -> None:
    """Dask fills these for CuPy only when it meets a class from a module of that name."""
    dispatch = importlib.import_module("dask.array.dispatch")

    def count(a: ndarray, **options: Any) -> Any:
        backends = importlib.import_module("dask.array.backends")
        return backends._numel_arraylike(a, **options)

    def percentile(*arguments: Any, **options: Any) -> Any:
        return dispatch.percentile_lookup.dispatch(np.ndarray)(*arguments, **options)

    dispatch.to_numpy_dispatch.register(ndarray, lambda a, **options: asnumpy(a))
    dispatch.to_cupy_dispatch.register((ndarray, np.ndarray), lambda a, **options: asarray(a))
    dispatch.numel_lookup.register(ndarray, count)
    dispatch.percentile_lookup.register(ndarray, percentile)


attach(
    __array_ufunc__=_dispatch_ufunc,
    __array_function__=_dispatch_function,
    __array_namespace__=_array_namespace,
    __dlpack__=_export,
    __dlpack_device__=lambda self: (_DLPACK_OPENCL, self._device),
    toDlpack=_export,
    to_device=lambda self, device, /, *, stream=None: asarray(self, device=device),
    __dask_tokenize__=_fingerprint,
    # Dask weighs its chunks by this.
    __sizeof__=lambda self: object.__sizeof__(self) + self.nbytes,
)
_aliases.after_import("dask.array.dispatch", _fill_dask_tables)
# Under the alias, Dask imports us while it is itself being imported, and registers the type.
if not getattr(getattr(sys.modules.get("dask.array"), "__spec__", None), "_initializing", False):
    _aliases.after_import("dask.array", _register_with_dask)

"""Files of `torch.save` that load anywhere, and CUDA's files here.

Our storages are saved as the CPU's. One more record of the zip, which PyTorch ignores, has the
device of each: {"version": 1, "devices": {storage's key: index}}.
"""

import copyreg
import json
import types
from collections.abc import Callable
from typing import Any

import torch
from torch import serialization

from clearwing.torch import _placement
from clearwing.torch._backend import NAME
from clearwing.torch._patching import Original, comfort, wrap

_RECORD, _VERSION = "clearwing.json", 1
# The places in a storage's persistent id.
_KEY, _LOCATION = 2, 3


def _at(identity: tuple[Any, ...], location: str) -> tuple[Any, ...]:
    return *identity[:_LOCATION], location, *identity[_LOCATION + 1 :]


def _module_with(module: Any, **classes: type) -> Any:
    return types.SimpleNamespace(**{**vars(module), **classes})


def _as_on_cpu(pickle_module: Any, devices: dict[str, int]) -> Any:
    """Return a module whose pickler, once PyTorch has subclassed it, moves devices to `devices`."""

    def moving(identify: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def persistent_id(self: Any, value: Any) -> Any:
            identity = identify(self, value)
            if not (identity and identity[0] == "storage" and identity[_LOCATION].startswith(NAME)):
                return identity
            devices[identity[_KEY]] = torch.device(identity[_LOCATION]).index or 0
            return _at(identity, "cpu")

        return persistent_id

    class Pickler(pickle_module.Pickler):
        def __init_subclass__(cls) -> None:
            cls.persistent_id = moving(cls.persistent_id)

    return _module_with(pickle_module, Pickler=Pickler)


def _as_saved(pickle_module: Any, devices: dict[str, int]) -> Any:
    """Return a module whose unpickler puts those devices back, before `map_location` sees them."""
    kind = "cuda" if "cuda" in _placement.types else NAME

    def restored(identity: Any) -> Any:
        index = devices.get(identity[_KEY])
        return identity if index is None else _at(identity, f"{kind}:{index}")

    class Unpickler(pickle_module.Unpickler):
        persistent_load: Callable[[Any], Any]

        def load(self) -> Any:
            load_storage = self.persistent_load
            self.persistent_load = lambda identity: load_storage(restored(identity))
            return super().load()

    return _module_with(pickle_module, Unpickler=Unpickler)


def _save(original: Original, value: Any, file: Any, module: Any, *rest: Any, **named: Any) -> None:
    devices: dict[str, int] = {}
    original(value, file, _as_on_cpu(module, devices), *rest, **named)
    if devices:
        record = json.dumps({"version": _VERSION, "devices": devices})
        file.write_record(_RECORD, record, len(record))


def _save_without_zip(original: Original, value: Any, file: Any, module: Any, *rest: Any) -> None:
    """A lone storage is how `pickle` carries a tensor, which keeps its device."""
    original(value, file, module if torch.is_storage(value) else _as_on_cpu(module, {}), *rest)


def _load(original: Original, file: Any, where: Any, module: Any, *rest: Any, **named: Any) -> Any:
    record = json.loads(file.get_record(_RECORD)) if file.has_record(_RECORD) else {}
    if record.get("version") == _VERSION:
        module = _as_saved(module, record["devices"])
    return original(file, where, module, *rest, **named)


def _restore_from_cuda(storage: Any, location: str) -> Any:
    """Beside a real CUDA device, that is ours to take only under the alias."""
    if location.partition(":")[0] != "cuda" or torch.cuda.is_available():
        return None
    return serialization.default_restore_location(storage, NAME + location.removeprefix("cuda"))


def _reduce_device(device: torch.device) -> tuple[Any, ...]:
    """Checkpoints often hold a device among their settings. These names parse in any PyTorch."""
    kind = _placement.true_type(device)
    if kind == NAME:
        kind = "cuda" if "cuda" in _placement.types else "privateuseone"
    return torch.device, (kind,) if device.index is None else (kind, device.index)


def install() -> None:
    """Wrap saving and loading."""
    serialization.register_package(19, lambda storage: None, _restore_from_cuda)
    copyreg.pickle(torch.device, _reduce_device)
    with comfort("a checkpoint needs `map_location` where there is no Clearwing"):
        wrap(serialization, "_save")(_save)
        wrap(serialization, "_legacy_save")(_save_without_zip)
        wrap(serialization, "_load")(_load)

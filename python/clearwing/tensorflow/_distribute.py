"""Puts the replicas of `tf.distribute`'s strategies on the devices, by private names of theirs.

TensorFlow's own ring collectives then work on the devices, passing data through the host.
"""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from clearwing.tensorflow._patching import Original, comfort, v1, wrap
from clearwing.tensorflow._plugin import DEVICE_TYPE


def _count() -> int:
    """Return how many devices stand in for GPUs. A TensorFlow 1 session has none."""
    is_eager = v1.executing_eagerly_outside_functions()
    if not is_eager or tf.config.list_logical_devices("GPU"):
        return 0
    return len(tf.config.get_visible_devices(DEVICE_TYPE))


def _names(task: str) -> list[str]:
    return [f"{task}/device:{DEVICE_TYPE}:{index}" for index in range(_count())]


def _meant(name: Any) -> Any:
    """Soft placement would put every "GPU" on the first device."""
    device = tf.DeviceSpec.from_string(getattr(name, "name", name))
    if device.device_type != "GPU" or not _count():
        return name
    if (device.device_index or 0) >= _count():
        raise ValueError(
            f"there is no {name} among the {_count()} in use; list several in CLEARWING_DEVICE"
        )
    return device.replace(device_type=DEVICE_TYPE).to_string()


def _all_local_devices(original: Original, num_gpus: int | None = None) -> Any:
    return _names("")[:num_gpus] or original(num_gpus)


def _initialize(original: Original, self: Any, devices: Iterable[Any]) -> None:
    original(self, [_meant(device) for device in devices])


def _worker_devices(original: Original, self: Any, resolver: Any, worker_device: str) -> Any:
    if names := _names(worker_device):
        return tuple(names), DEVICE_TYPE
    return original(self, resolver, worker_device)


def _all_reduce(original: Original, t: Any, *arguments: Any, **named: Any) -> Any:
    """TensorFlow adds int32 on the host, and would take the device's addresses for the host's."""
    t = tf.convert_to_tensor(t)
    wide = tf.cast(t, tf.int64) if t.dtype == tf.int32 else t
    return tf.cast(original(wide, *arguments, **named), t.dtype)


@comfort("`tf.distribute`'s strategies do not find the devices")
def install() -> None:
    """Apply the patches."""
    from tensorflow.python.distribute import collective_all_reduce_strategy, mirrored_strategy
    from tensorflow.python.ops import collective_ops

    wrap(mirrored_strategy, "all_local_devices")(_all_local_devices)
    wrap(mirrored_strategy.MirroredExtended, "_initialize_strategy")(_initialize)
    workers = collective_all_reduce_strategy.CollectiveAllReduceExtended
    wrap(workers, "_initialize_local_devices")(_worker_devices)
    wrap(collective_ops, "all_reduce_v2")(_all_reduce)

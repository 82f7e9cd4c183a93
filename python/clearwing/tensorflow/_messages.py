"""Keeps TensorFlow from logging lines that only say, at length, that it has a plugin's device."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from clearwing.tensorflow._patching import Original, comfort, replace, v1, wrap
from clearwing.tensorflow._plugin import DEVICE_TYPE

# TensorFlow logs these whatever a plugin does. Old releases do not ask for the NUMA node, and
# abseil's banner comes with the first line of any kind.
_ANNOUNCEMENTS = (
    f"Created TensorFlow device .*:{DEVICE_TYPE}:",
    f"Could not identify NUMA node of platform {DEVICE_TYPE} ",
    f"Plugin optimizer for device_type {DEVICE_TYPE} is enabled",
    "^WARNING: All log messages before absl::InitializeLog",
)
_FILTER = """
import os, re, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
for line in sys.stdin.buffer:
    if not re.search(sys.argv[1].encode(), line):
        os.write(1, line)
"""


@contextlib.contextmanager
def _without_announcements() -> Iterator[None]:
    """Filter standard error, in a process of its own so that even a crash's last words pass."""
    # In a frozen or embedding application, the executable is that application.
    if not os.path.basename(sys.executable or "").lower().startswith("python"):
        yield
        return
    command = [sys.executable, "-I", "-S", "-c", _FILTER, "|".join(_ANNOUNCEMENTS)]
    with contextlib.ExitStack() as afterwards:
        with contextlib.suppress(OSError):  # there may be no standard error
            real = os.dup(2)
            afterwards.callback(os.close, real)
            child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=real, start_new_session=True
            )
            assert child.stdin is not None
            # If another thread starts a process meanwhile, the filter goes on serving that one.
            afterwards.enter_context(contextlib.suppress(subprocess.TimeoutExpired))
            afterwards.callback(child.wait, 1)
            afterwards.callback(os.dup2, real, 2)
            with child.stdin:
                os.dup2(child.stdin.fileno(), 2)
        yield


def _turn_the_memory_optimiser_off(config: Any) -> None:
    """The plugin does that anyway, and TensorFlow protests if the program has not done it too."""
    passes = config.graph_options.rewrite_options
    passes.memory_optimization = passes.NO_MEM_OPT


def _announce_the_graph_pass() -> None:
    """TensorFlow does that just once, for the first graph that has a node on the device."""
    from tensorflow.core.protobuf import device_properties_pb2
    from tensorflow.python.grappler import cluster, tf_optimizer

    saved, config = v1.MetaGraphDef(), v1.ConfigProto()
    saved.graph_def.node.add(name="any", op="NoOp", device=f"/device:{DEVICE_TYPE}:0")
    saved.collection_def["train_op"].node_list.value.append("any")
    _turn_the_memory_optimiser_off(config)
    imaginary = cluster.Cluster(devices=[device_properties_pb2.NamedDevice(name="/device:CPU:0")])
    tf_optimizer.OptimizeGraph(config, saved, cluster=imaginary)


@comfort("TensorFlow logs a few lines about the device")
def _drop_announcements() -> None:
    from tensorflow.python import pywrap_tfe

    @wrap(pywrap_tfe, "TFE_NewContext")
    def _(original: Original, *arguments: Any) -> Any:
        with _without_announcements():
            return original(*arguments)

    with _without_announcements():
        _announce_the_graph_pass()


@comfort("TensorFlow logs a table of its optimisers for each function")
def _agree_on_the_optimisers() -> None:
    from tensorflow.python.eager import context

    original = context.Context.config.fget

    def config(self: Any) -> Any:
        settings = original(self)
        if settings.device_count.get(DEVICE_TYPE):
            _turn_the_memory_optimiser_off(settings)
        return settings

    replace(context.Context, "config", property(config))


@comfort("TensorFlow says that it has no GPU on Windows")
def _drop_the_denial() -> None:
    from tensorflow.python.framework import config

    config._warned_windows_gpu = True


def install() -> None:
    """Apply the patches, once the plugin is loaded."""
    _drop_announcements()
    _drop_the_denial()
    _agree_on_the_optimisers()

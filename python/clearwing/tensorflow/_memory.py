"""Comforts that keep TensorFlow from holding device memory for nothing."""

import gc
import weakref
from typing import Any

import tensorflow as tf

from clearwing import _library
from clearwing.tensorflow import _tensorflow
from clearwing.tensorflow._patching import Original, comfort, on_cpu, v1, wrap


@comfort("the arrays that a dataset is made from pass through the device")
def _keep_datasets_on_the_host() -> None:
    """TensorFlow would copy an array to the device and back just to put it in a dataset."""
    from tensorflow.python.data.util import structure

    wrap(structure, "normalize_element")(on_cpu)


@comfort("a model that has been trained is never freed")
def _let_custom_gradients_die_with_their_graphs() -> None:
    """TensorFlow registers each traced custom gradient for ever, and it holds its graph and so
    that graph's variables. Every Keras training step has one, so no model would ever be freed.
    """
    from tensorflow.python.ops import custom_gradient

    tracer = custom_gradient._graph_mode_decorator.__qualname__

    @wrap(tf.RegisterGradient, "__call__")
    def _(original: Original, self: Any, gradient: Any) -> Any:
        graph = v1.get_default_graph()
        is_traced = getattr(gradient, "__qualname__", "").startswith(f"{tracer}.")
        if not (is_traced and graph.building_function):
            return original(self, gradient)
        while graph.building_function:
            setattr(graph, f"_clearwing_gradient_{id(gradient)}", gradient)
            graph = graph.outer_graph
        original(self, weakref.proxy(gradient))
        return gradient


@comfort("`clear_session` gives no memory back to the driver")
def _release_memory_with_the_session() -> None:
    """Every Keras's `clear_session` ends in this call. A model's objects refer to each other."""
    from tensorflow.python.eager import context

    @wrap(context.Context, "clear_kernel_cache")
    def _(original: Original, self: Any) -> None:
        original(self)
        if _tensorflow.has_started():
            gc.collect()
            for device in _library.devices():
                _library.library.cw_release_idle_memory(device)


def install() -> None:
    """Apply the patches."""
    _keep_datasets_on_the_host()
    _let_custom_gradients_die_with_their_graphs()
    _release_memory_with_the_session()

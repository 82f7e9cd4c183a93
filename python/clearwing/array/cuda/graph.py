"""`cupy.cuda.graph`: work that is captured once, as a prepared step, and launched many times."""

from typing import Any

from clearwing.array import _core


class Graph:
    """What `Stream.end_capture` gives. It keeps the arrays that it reads and writes."""

    def __init__(self, *arguments: Any) -> None:
        raise NotImplementedError("a Graph comes only from Stream.end_capture")

    @classmethod
    def _captured(cls) -> "Graph":
        graph = object.__new__(cls)
        vars(graph)["_step"] = _core.end_capture()
        return graph

    def launch(self, stream: Any = None) -> None:
        """Do the work again, on what the same arrays now hold."""
        _core.launch_captured(vars(self)["_step"])

    def upload(self, stream: Any = None) -> None:
        """Do nothing: the first launch builds the programs."""

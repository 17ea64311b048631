"""The state of one trace: what has been written, and what Python has looked at."""

import threading
from typing import Any, NoReturn

import numpy as np

from . import _graph
from ._convert import Array, as_array
from ._graph import Leaf, Node, Source
from ._views import View, array_after, shape_after


class NeedsIntegers(BaseException):
    """Abandons a trace, to be repeated with some integer arguments as plain values."""


class Trace:
    def __init__(self) -> None:
        self.uses_shapes = False
        self.needed_integers: set[int] = set()
        self._captured: dict[int, Leaf] = {}
        self._capture_count = 0

    def capture(self, value: object) -> Leaf:
        """An array that is no argument. It is copied, as the function may go on to change it."""
        array = as_array(value, "an array in the fused function")
        known = self._captured.get(id(value))
        if known and _same_contents(known.source.value, array):
            return known
        distinct = tuple(slice(None) if stride else slice(1) for stride in array.strides)
        copy = np.broadcast_to(np.copy(array[distinct]), array.shape)
        self._capture_count += 1
        source = Source(f"captured array {self._capture_count}", copy, None)
        self._captured[id(value)] = _graph.leaf(source)
        return self._captured[id(value)]

    def demand_value(self, node: Node, use: str) -> NoReturn:
        """Python wants the node's value, which it can have if that follows from integers alone."""
        nodes = _graph.postorder([node], Node.present_inputs)
        sources = [item.source for item in nodes if isinstance(item, Leaf)]
        if sources and all(isinstance(s.value, int | np.integer | np.bool_) for s in sources):
            self.needed_integers.update(s.index for s in sources if s.index is not None)
            raise NeedsIntegers
        raise TypeError(
            f"{use} needs the value of a traced array or float, which is not known until the "
            "fused function runs; choose between values with lanewise.where(condition, a, b), "
            "and use lanewise's or NumPy's functions in place of those of math"
        )


def _same_contents(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()


class _Active(threading.local):
    trace: Trace | None = None


active = _Active()


class Buffer:
    """The memory of an argument or an intermediate value, which views share."""

    def __init__(self, trace: Trace, node: Node, argument: Any = None) -> None:
        self.trace = trace
        self.original = node
        self.argument: Array | None = argument
        self.is_writable = True
        self.writes: dict[View, Node] = {}
        self._stored: dict[View, Node] = {}
        self._shaped = node  # the latest value that is known to have the buffer's shape

    def check_active(self) -> None:
        if self.trace is not active.trace:
            raise TypeError(
                "a traced value was used outside the fused call that made it; return it, or "
                "assign it into an argument"
            )

    def _view_of(self, node: Node, view: View) -> Node:
        self.trace.uses_shapes |= _graph.view_depends_on_shapes(node, view)
        return _graph.view_of(node, view)

    def _as_stored(self, view: View) -> Node:
        """A written value, with the type and shape that it has in memory."""
        if view not in self._stored:
            value, old = self.writes[view], _graph.view_of(self._shaped, view)
            rounds = self.argument is not None and old.dtype.itemsize == 2
            if rounds or value.weak or value.dtype != old.dtype:
                value = _graph.cast(value, old.dtype)
            self._stored[view] = _graph.spread(value, old)
        return self._stored[view]

    def _meets_write(self, view: View) -> bool:
        if self.argument is None or not self.writes:
            return False
        self.trace.uses_shapes = True
        part = array_after(self.argument, view)
        return any(np.shares_memory(part, array_after(self.argument, w)) for w in self.writes)

    def read(self, view: View) -> Node:
        self.check_active()
        for written in self.writes:
            if view[: len(written)] == written:
                return self._view_of(self._as_stored(written), view[len(written) :])
        if self._meets_write(view):
            raise TypeError(
                "a fused function cannot read elements that it wrote through a different slice; "
                "keep the written value in a variable, or split the function"
            )
        return self._view_of(self.original, view)

    def write(self, view: View, value: Node) -> None:
        self.check_active()
        if not self.is_writable:
            raise TypeError("a fused function cannot assign to .real or .imag; assign the whole")
        shape = shape_after(self.original.shape, view)
        if _graph.broadcast_shapes([shape, value.shape]) != shape:
            raise ValueError(f"cannot write a value of shape {value.shape} into shape {shape}")
        if view and self.argument is None:
            raise TypeError(
                "a fused function can assign to part of an argument, but not of an intermediate "
                "value; use where(), or pass the array in"
            )
        if view and view not in self.writes and self._meets_write(view):
            raise TypeError("a fused function cannot write twice through slices that overlap")
        if not view:
            self._shaped = self._stored.get((), self._shaped)
            self.writes.clear()
        self._stored.pop(view, None)
        self.writes[view] = value

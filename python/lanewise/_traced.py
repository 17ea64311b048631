"""The stand-in for an array or a number while a function is traced."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from . import _core, _graph, _numpy_api
from ._convert import is_scalar
from ._graph import DType, Node, Options
from ._trace import Buffer, Trace
from ._views import Shape, View, index_steps, permutation_steps, shape_after

_PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}


class Traced:
    """A view of a buffer. What it records is run later, as one expression."""

    __slots__ = ("_buffer", "_is_scalar", "_view")

    def __init__(self, buffer: Buffer, view: View = (), is_scalar: bool = False) -> None:
        self._buffer = buffer
        self._view = view
        self._is_scalar = is_scalar

    def _read(self) -> Node:
        return self._buffer.read(self._view)

    def _demand_value(self, use: str) -> NoReturn:
        self._buffer.trace.demand_value(self._read(), use)

    def _traced_shape(self) -> Shape:
        return shape_after(self._buffer.original.shape, self._view)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Lets isinstance() take the branch that it takes for the real value."""
        if self._buffer.original.weak:
            return _PYTHON_TYPES[self.dtype.kind]
        return self.dtype.type if self._is_scalar else np.ndarray

    @property
    def dtype(self) -> DType:
        return self._buffer.original.dtype

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def ndim(self) -> int:
        return len(self._traced_shape())

    @property
    def shape(self) -> Shape:
        self._buffer.trace.uses_shapes |= self.ndim > 0
        return self._traced_shape()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> "Traced":
        return self.transpose()

    @property
    def mT(self) -> "Traced":
        return self.swapaxes(-1, -2)

    @property
    def real(self) -> "Traced":
        return _read_only(compute("real", self)) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> "Traced":
        return _read_only(compute("imag", self))

    def _viewed(self, view: View) -> "Traced":
        if self._is_scalar:
            return wrap(self._buffer.trace, _graph.view_of(_graph.strong(self._read()), view))
        shape_after(self._traced_shape(), view)  # an index out of bounds is reported here
        return Traced(self._buffer, self._view + view)

    def transpose(self, *axes: Any) -> "Traced":
        order = axes[0] if len(axes) == 1 else axes or None
        rank = self.ndim
        order = range(rank)[::-1] if order is None else normalize_axis_tuple(order, rank)
        if len(order) != rank:
            raise ValueError("axes don't match array")
        return self._viewed(permutation_steps(order))

    def swapaxes(self, axis1: int, axis2: int) -> "Traced":
        order = list(range(self.ndim))
        first, second = normalize_axis_tuple((axis1, axis2), self.ndim, allow_duplicate=True)
        order[first], order[second] = second, first
        return self.transpose(order)

    def __getitem__(self, index: Any) -> "Traced":
        items = index if type(index) is tuple else (index,)
        part = self._viewed(index_steps(items, self.ndim))
        if part.ndim == 0 and not any(item is Ellipsis for item in items):
            return wrap(self._buffer.trace, part._read())
        return part

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._is_scalar:
            raise TypeError("a scalar does not support item assignment")
        trace = self._buffer.trace
        node = node_of(value, trace)
        is_mask = isinstance(index, np.ndarray) and index.dtype == np.bool_
        if is_mask and index.ndim == self.ndim and not node.shape:
            chosen = [node_of(index, trace), _graph.cast(node, self.dtype), self._read()]
            self._buffer.write(self._view, _graph.apply("where", chosen))
        else:
            view = index_steps(index if type(index) is tuple else (index,), self.ndim)
            self._buffer.write(self._view + view, node)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return (self[i] for i in range(len(self)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return _numpy_api.call_ufunc(ufunc, method, args, kwargs)

    def __array_function__(self, function: Any, _types: Any, args: Any, kwargs: Any) -> Any:
        return _numpy_api.call_function(function.__name__, args, kwargs, function.__module__)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        self._demand_value("conversion to a NumPy array")

    def __getattr__(self, name: str) -> Any:
        if name in _numpy_api.METHODS:
            return lambda *args, **kwargs: _numpy_api.call_function(name, (self, *args), kwargs)
        if self._is_scalar and not name.startswith("_") and hasattr(self.__class__, name):
            self._demand_value(f".{name}")
        raise AttributeError(f"a traced array has no attribute {name!r}")

    def __divmod__(self, other: Any) -> tuple["Traced", "Traced"]:
        return compute("floor_divide", self, other), compute("remainder", self, other)

    def __rdivmod__(self, other: Any) -> tuple["Traced", "Traced"]:
        return compute("floor_divide", other, self), compute("remainder", other, self)

    def __repr__(self) -> str:
        if self._is_scalar and self.dtype.kind in "iu" and _is_argument(self._buffer.original):
            self._demand_value("repr()")
        return f"<traced {self.dtype} of rank {self.ndim}>"


def _is_argument(node: Node) -> bool:
    return isinstance(node, _graph.Leaf) and not isinstance(node.source.value, np.ndarray)


def _read_only(value: Traced) -> Traced:
    """NumPy would give a view, so a write that did not reach the whole must not pass."""
    value._buffer.is_writable = False
    return value


def wrap(trace: Trace, node: Node) -> Traced:
    return Traced(Buffer(trace, node), is_scalar=not node.shape)


def node_of(value: Any, trace: Trace) -> Node:
    if type(value) is Traced:
        return value._read()
    return _graph.constant(value) if is_scalar(value) else trace.capture(value)


def _trace_of(*values: Any) -> Trace:
    buffer = next(value._buffer for value in values if type(value) is Traced)
    buffer.check_active()
    return buffer.trace


def compute(name: str, *values: Any) -> Traced:
    """A Python operator. On Python numbers alone it gives a Python number, which stays weak."""
    trace = _trace_of(*values)
    node = _graph.apply(name, [node_of(value, trace) for value in values])
    # Python's integers have no limit, and a negative power of one is a float.
    if node.weak and node.dtype.kind == "i" and name in ("pow", "bitwise_left_shift"):
        trace.demand_value(node, name)
    return wrap(trace, node)


def store(target: Any, node: Node) -> Traced:
    """Write as a ufunc's out= does."""
    if type(target) is not Traced or target._is_scalar:
        raise TypeError(
            "a fused function can write a traced value only to its own array arguments and "
            "intermediate values; pass the array as an argument"
        )
    _core.require_cast(node.dtype, target.dtype, "out")
    target._buffer.write(target._view, node)
    return target


def trace_operator(
    operator: _core.Operator, values: tuple[Any, ...], options: tuple[Any, ...], out: Any
) -> Traced:
    """The extension calls this in place of an operator that is given a traced value."""
    trace, name = _trace_of(*values, out), operator.__name__
    inputs = [
        None if value is None and name == "clip" and position else node_of(value, trace)
        for position, value in enumerate(values)
    ]
    node = _graph.strong(_graph.apply(name, inputs, Options(*options)))
    return wrap(trace, node) if out is None else store(out, node)


def _forward(name: str) -> Callable[..., Any]:
    def method(self: Traced, *others: Any) -> Any:
        if others and (others[0] is None or type(others[0]) is str):
            return NotImplemented
        return compute(name, self, *others)

    return method


def _reflected(name: str) -> Callable[..., Traced]:
    def method(self: Traced, other: Any) -> Traced:
        if isinstance(other, list | tuple | str) and self._buffer.original.weak:
            self._demand_value("repeating a sequence")
        return compute(name, other, self)

    return method


def _in_place(name: str) -> Callable[..., Traced]:
    def method(self: Traced, other: Any) -> Traced:
        result = compute(name, self, other)
        return result if self._is_scalar else store(self, result._read())

    return method


def _demanding(use: str) -> Callable[..., NoReturn]:
    def method(self: Traced, *_: Any) -> NoReturn:
        self._demand_value(use)

    return method


_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_OTHER_OPERATORS = {
    "neg": "negative",
    "pos": "positive",
    "abs": "abs",
    "invert": "bitwise_invert",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
_CONVERSIONS = {
    "bool": "'if' or bool()",
    "index": "an index or a count",
    **{name: f"{name}()" for name in ("int", "float", "complex", "hash", "round", "trunc")},
}

for _method, _name in _ARITHMETIC.items():
    setattr(Traced, f"__r{_method}__", _reflected(_name))
    setattr(Traced, f"__i{_method}__", _in_place(_name))
for _method, _name in (_ARITHMETIC | _OTHER_OPERATORS).items():
    setattr(Traced, f"__{_method}__", _forward(_name))
for _method, _use in _CONVERSIONS.items():
    setattr(Traced, f"__{_method}__", _demanding(_use))

"""`prune` and `map_stored`."""

import types
from collections.abc import Callable
from typing import Any

from . import _core
from ._fuse import fuse
from ._operators import OPERATORS
from ._sparse import FORMATS
from ._sparse_kinds import Visited, is_sparse
from ._trace import active

_MAX_FUNCTIONS = 64

_abs, _astype, _where = OPERATORS["abs"], OPERATORS["astype"], OPERATORS["where"]
_fused: dict[tuple[types.CodeType, int], _core.Fused] = {}


@fuse
def prune(x: Any, threshold: Any = 0) -> Any:
    """x with zero where abs(x) <= threshold, so that a sparse result drops those entries.

    It applies to the fill value too, and keeps NaN. Inside a fused function it adds no pass.
    """
    magnitude = _abs(x)
    if magnitude.dtype.kind == "i":  # abs of the lowest integer wraps
        magnitude = _astype(magnitude, f"uint{8 * magnitude.itemsize}")
    return _where(magnitude <= threshold, False, x)


def _as_fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """A lambda is a new object at each call, so one that carries no values is known by its code."""
    if isinstance(function, _core.Operator | _core.Fused):
        return function
    if type(function) is not types.FunctionType or any(
        (function.__closure__, function.__defaults__, function.__kwdefaults__)
    ):
        return fuse(function)
    key = function.__code__, id(function.__globals__)
    if (fused := _fused.get(key)) is None:
        if len(_fused) >= _MAX_FUNCTIONS:
            _fused.clear()
        fused = _fused[key] = fuse(types.FunctionType(function.__code__, function.__globals__))
    return fused


def map_stored(
    function: Callable[..., Any],
    x: Any,
    /,
    *others: Any,
    threshold: float = 0,
    in_place: bool = False,
) -> Any:
    """function(x, *others) at the stored entries of the sparse x alone, stored zeros included.

    The function is traced as by `fuse`, and the other operands broadcast to x. The result has a
    fill value of zero, and keeps the values that are NaN or above the threshold in magnitude.
    With `in_place` it replaces x's entries in x's own arrays, and x is returned.
    """
    if active.trace:
        raise TypeError("a fused function cannot call map_stored; call it outside the function")
    if not is_sparse(x):
        raise TypeError(f"map_stored visits a sparse tensor, not a {type(x).__name__}")
    if in_place and x.format != "coo" and not (x.format in FORMATS and x.ndim == 2):
        raise TypeError("map_stored works in place on COO, and on CSR and CSC matrices")
    return _as_fused(function)(Visited(x, threshold, in_place), *others)

"""What the extension calls to convert SciPy's other formats, and to wrap its results."""

import contextlib
import functools
import sys
from typing import Any

import numpy as np

from ._convert import Array
from ._sparse import FORMATS, Sparse
from ._sparse_kinds import is_sparse_matrix
from ._views import Shape

_COO = FORMATS.index("coo")
_COO_STATE = {"_shape", "coords", "data", "has_canonical_format", "maxprint"}
_COMPRESSED_STATE = {
    *("_shape", "data", "indices", "indptr"),
    *("_has_canonical_format", "_has_sorted_indices", "maxprint"),
}


def plain_form(value: Any) -> Any:
    if isinstance(value, Sparse):
        raise ValueError(f"a Sparse of rank {value.ndim} cannot have the format {value.format!r}")
    return value.tocoo() if value.ndim != 2 or value.format == "dok" else value.tocsr()


def _construct(kind: Any, code: int, shape: Shape, data: Array, indices: tuple[Array, ...]) -> Any:
    result = kind((data, indices) if code == _COO else (data, *indices[::-1]), shape=shape)
    _set_indices(result, indices)  # a *_matrix narrows them
    result.has_canonical_format = True
    return result


def _set_indices(value: Any, indices: tuple[Array, ...]) -> None:
    if value.format == "coo":
        value.coords = indices
    else:
        value.indptr, value.indices = indices


@functools.lru_cache(maxsize=256)
def _usual_state(kind: type, code: int, dtype: np.dtype[Any]) -> dict[str, Any] | None:
    """The attributes of an empty matrix, if a result can be made by replacing those that we know.

    SciPy's constructors take longer than the arithmetic on 10,000 entries, to check what holds.
    """
    format = FORMATS[code]
    module = sys.modules["scipy.sparse"]
    own_classes = getattr(module, f"{format}_array"), getattr(module, f"{format}_matrix")
    if kind not in own_classes or dtype.name.endswith("float16"):
        return None
    empty: Any = kind((1, 1))
    empty.has_canonical_format = True
    return vars(empty) if vars(empty).keys() in (_COO_STATE, _COMPRESSED_STATE) else None


def _as_scipy(model: Any, code: int, shape: Shape, data: Array, indices: tuple[Array, ...]) -> Any:
    if model.format == FORMATS[code] and len(shape) == model.ndim:
        return _construct(type(model), code, shape, data, indices)
    family = "matrix" if is_sparse_matrix(model) and len(shape) == 2 else "array"
    kind = getattr(sys.modules["scipy.sparse"], f"{FORMATS[code]}_{family}")
    result = _construct(kind, code, shape, data, indices)
    if len(shape) != model.ndim or model.format == "coo":
        return result
    if model.format == "bsr" and shape == model.shape:
        result = result.tobsr(model.blocksize)
    return type(model)(result)


def make_result(
    model: Any, code: int, shape: Shape, data: Array, indices: tuple[Array, ...], fill: Any
) -> Any:
    """A result of the model's class where that can hold it. With no model, the parts."""
    if model is None:
        return code, shape, data, indices, fill
    kind: Any = type(model)
    if not isinstance(model, Sparse) and (fill is None or fill == 0):
        state = _usual_state(kind, code, data.dtype)
        if state and len(shape) == 2:
            result = object.__new__(kind)
            result.__dict__ = state = state.copy()
            state["_shape"], state["data"] = shape, data
            if code == _COO:
                state["coords"] = indices
            else:
                state["indptr"], state["indices"] = indices
            return result
        if not data.dtype.name.endswith("float16"):
            with contextlib.suppress(ValueError, TypeError):  # a rank that this SciPy lacks
                return _as_scipy(model, code, shape, data, indices)
    own = kind if isinstance(model, Sparse) else Sparse
    return object.__new__(own)._hold(code, shape, data, indices, fill)


def shrink(value: Any, data: Array, indices: tuple[Array, ...], count: int) -> Any:
    """Has a tensor use the entries that a map in place left at the start of its arrays."""
    pointers = 0 if value.format == "coo" else 1
    value.data = data[:count]
    _set_indices(value, (*indices[:pointers], *(array[:count] for array in indices[pointers:])))
    if isinstance(value, Sparse):
        value.fill_value = data.dtype.type(0)
    else:
        value.has_canonical_format = True
    return value

"""What the extension calls to convert SciPy's other formats, and to wrap its results."""

import contextlib
import sys
from typing import Any

from ._convert import Array
from ._sparse import FORMATS, Sparse
from ._sparse_kinds import ClassTable, is_sparse_matrix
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


def _template(kind: Any) -> tuple[int, dict[str, Any]] | None:
    """The format and attributes of an empty matrix, if the extension knows which to replace.

    SciPy's constructors take longer than the arithmetic on 10,000 entries, to check what holds.
    """
    own: Any = getattr(sys.modules.get("scipy.sparse"), kind.__name__, None)
    format = kind.__name__.removesuffix("_array").removesuffix("_matrix")
    if format not in FORMATS or kind is not own:
        return None
    empty = kind((1, 1))
    empty.has_canonical_format = True
    is_known = vars(empty).keys() == (_COO_STATE if format == "coo" else _COMPRESSED_STATE)
    return (FORMATS.index(format), vars(empty)) if is_known else None


TEMPLATES = ClassTable(_template)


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


def make_result(model: Any, suits_scipy: bool, *parts: Any) -> Any:
    """A result of the model's class where that can hold it. With no model, the parts."""
    if model is None:
        return parts
    if isinstance(model, Sparse):
        return object.__new__(type(model))._hold(*parts)
    if suits_scipy:
        with contextlib.suppress(ValueError, TypeError):  # a rank that this SciPy lacks
            return _as_scipy(model, *parts[:-1])
    return object.__new__(Sparse)._hold(*parts)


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

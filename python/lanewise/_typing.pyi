"""The signatures of the operator functions, for type checkers."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypedDict

from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Unpack

from ._core import Operator
from ._sparse import Sparse

class _SciPySparse(Protocol):
    def tocoo(self) -> Any: ...

_Operand: TypeAlias = ArrayLike | Sparse | _SciPySparse
_Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
_Order: TypeAlias = Literal["K", "C", "F"]
_Bound: TypeAlias = _Operand | None

class _Options(TypedDict, total=False):
    out: NDArray[Any] | None
    dtype: DTypeLike | None
    nan: Literal["propagate", "ignore"]

class _ReductionOptions(_Options, total=False):
    keepdims: bool

class _SpreadOptions(_ReductionOptions, total=False):
    correction: float
    ddof: float

class Unary(Operator):
    def __call__(self, x: _Operand, /, **options: Unpack[_Options]) -> Any: ...

class Binary(Operator):
    def __call__(self, x: _Operand, y: _Operand, /, **options: Unpack[_Options]) -> Any: ...

class Ternary(Operator):
    def __call__(
        self, x: _Operand, y: _Operand, z: _Operand, /, **options: Unpack[_Options]
    ) -> Any: ...

class Clip(Operator):
    def __call__(
        self, x: _Operand, /, min: _Bound = None, max: _Bound = None, **options: Unpack[_Options]
    ) -> Any: ...

class Cast(Operator):
    def __call__(
        self,
        x: _Operand,
        /,
        dtype: DTypeLike,
        *,
        copy: bool = True,
        device: Literal["cpu"] | None = None,
        out: NDArray[Any] | None = None,
        order: _Order = "K",
    ) -> Any: ...

class Copy(Operator):
    def __call__(
        self, x: _Operand, /, *, order: _Order = "K", **options: Unpack[_Options]
    ) -> Any: ...

class Reduction(Operator):
    def __call__(
        self, x: _Operand, /, axis: _Axis = None, **options: Unpack[_ReductionOptions]
    ) -> Any: ...

class Spread(Operator):
    def __call__(
        self, x: _Operand, /, axis: _Axis = None, **options: Unpack[_SpreadOptions]
    ) -> Any: ...

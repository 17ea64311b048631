"""SuiteSparse:GraphBLAS, through python-graphblas."""

from collections.abc import Mapping, Sequence
from typing import Any

import graphblas as gb
import numpy as np

from ..case import Array, Function, Shape
from ..sparse_case import FACTOR, THRESHOLD, Coo, Csr
from .sparse_base import SparsePeer

# Otherwise a call may leave its sorting and merging to whoever reads the result.
gb.init("suitesparse", blocking=True)

# Looked up once, and typed, since that costs as much as a small call.
PLUS, MINUS, TIMES = (getattr(gb.binary, name)["FP32"] for name in ["plus", "minus", "times"])
SUM = gb.monoid.plus["FP32"]
TANH = gb.unary.tanh["FP32"]
ABOVE = gb.select.valuegt["FP32"]
PLUS_FIRST, PLUS_SECOND = gb.semiring.plus_first["FP32"], gb.semiring.plus_second["FP32"]
ANY_TIMES = gb.semiring.any_times["FP32"]
ZERO, TWO, THREE, SCALE, LIMIT = (
    gb.Scalar.from_value(value, "FP32") for value in (0, 2, 3, FACTOR, THRESHOLD)
)


def combine(a: Any, b: Any, c: Any) -> Any:
    total = a.apply(TIMES, TWO).new().ewise_add(b.apply(TIMES, THREE).new(), PLUS).new()
    return total.ewise_union(c, MINUS, ZERO, ZERO).new()


def add_unsorted(b: Any, u: Coo) -> Any:
    built = gb.Matrix("FP32", *b.shape)
    built.build(u.rows, u.columns, u.data, dup_op=PLUS)
    return b.ewise_add(built, PLUS).new()


class GraphBlas(SparsePeer):
    version = f"{'.'.join(map(str, gb.ss.about['library_version']))} ({gb.__version__})"

    def ways(self, shape: Shape) -> Mapping[str, Sequence[Function]]:
        left, right = (gb.Vector.from_scalar(1, extent, "FP32") for extent in shape)
        return {
            "add": [lambda a, b: a.ewise_add(b, PLUS).new()],
            "multiply": [lambda a, b: a.ewise_mult(b, TIMES).new()],
            "combine": [combine],
            "scale": [lambda a: a.apply(TIMES, SCALE).new()],
            "threshold": [lambda a: a.apply(TANH).new().select(ABOVE, LIMIT).new()],
            "scale-rows": [lambda a, w: w.mxm(a, ANY_TIMES).new()],
            "row-sums": [
                lambda a: a.reduce_rowwise(SUM).new(),
                lambda a: a.mxv(right, PLUS_FIRST).new(),
            ],
            "column-sums": [
                lambda a: a.reduce_columnwise(SUM).new(),
                lambda a: left.vxm(a, PLUS_SECOND).new(),
            ],
            "unsorted": [add_unsorted],
        }

    def from_csr(self, matrix: Csr, shape: Shape) -> Any:
        return gb.Matrix.ss.import_csr(
            nrows=shape[0],
            ncols=shape[1],
            indptr=matrix.indptr,
            col_indices=matrix.indices,
            values=matrix.data,
            sorted_cols=True,
            take_ownership=True,
        )

    def from_coo(self, matrix: Coo, shape: Shape) -> Any:
        return Coo(matrix.data, matrix.rows.astype(np.uint64), matrix.columns.astype(np.uint64))

    def from_weights(self, weights: Array, shape: Shape) -> Any:
        return gb.Vector.from_dense(weights).diag()

    def to_scipy(self, result: Any) -> Any:
        return result.to_dense(ZERO) if result.ndim == 1 else gb.io.to_scipy_sparse(result)
